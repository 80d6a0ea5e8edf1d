"""Adding the dashboard's edits to a file."""

from pathlib import Path

import pytest

from kgwork import KgworkError
from kgwork._planners.edit.file import read_edits, row_from
from kgwork._workbench.edit_file import append_edits

EDITS = [
    {"action": "rename", "entity": 'A "b", \\ 组织 😀', "to": "=1+1"},
    {"action": "set", "fact": ["a | b", "😀"], "property": "description", "value": "One.\nTwo;\tthree."},
    {"action": "add", "fact": ["a", "KNOWS", "b"], "properties": {"a name": 'It says "so".'}},
]


@pytest.mark.parametrize("name", ["edits.toml", "edits.csv", "new/edits.tsv"])
def test_a_new_file_reads_back_and_a_second_save_repeats_nothing(name):
    assert [append_edits(Path(name), edits) for edits in (EDITS[:1], EDITS, EDITS)] == [1, 2, 0]
    assert read_edits(name).rows == [row_from(number, cells) for number, cells in enumerate(EDITS, 1)]


def test_comments_and_rows_with_mistakes_stay_and_a_link_stays_a_link():
    own = b'\xef\xbb\xbf# mine\r\n[[edit]]\r\naction = "renam" # later'
    Path("shared.toml").write_bytes(own)
    Path("edits.toml").symlink_to("shared.toml")
    append_edits(Path("edits.toml"), [{"action": "remove", "entity": "a"}])
    added = b'\r\n\r\n[[edit]]\r\naction = "remove"\r\nentity = "a"\r\n'
    assert Path("shared.toml").read_bytes() == own + added


def test_a_csv_file_keeps_its_separator_and_gets_the_missing_columns():
    path = Path("edits.csv")
    path.write_text("Our corrections\nEntity;Action\nb;remove")
    append_edits(path, [{"action": "rename", "entity": "a", "to": "=1+1"}])
    assert path.read_text() == 'Our corrections\nEntity;Action;to\nb;remove\n"a";"rename";"\'=1+1"\n'


@pytest.mark.parametrize("name", ["edits.toml", "edits.csv"])
def test_a_blank_file_is_filled(name):
    Path(name).write_text("\n")
    assert append_edits(Path(name), EDITS) == len(read_edits(name).rows) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("edits.toml", b"[[edit]\n", "has a mistake"),
        ("edits.toml", b"edit = []\n", "cannot be added"),
        ("edits.toml", b"# caf\xe9\n", "not UTF-8"),
        ("edits.csv", b"name,to\na,b\n", "no header"),
        ("edits.csv", b'action,entity\nremove,"a', "cannot be added"),
    ],
)
def test_a_damaged_file_is_never_written(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(KgworkError, match=message):
        append_edits(Path(name), EDITS)
    assert Path(name).read_bytes() == content
