"""Whole files as the rows of a companion."""

import os
import stat

import pytest

from kgwork import KgworkError
from kgwork._frameworks.companions import files
from kgwork._frameworks.companions.changes import RowChanged, without_vectors
from kgwork._frameworks.companions.files import FileTable, file_row

CONTENTS = {"a/b/text": "é\r\n".encode(), "a/bytes": b"\xff\x00", "empty": b"", "long": b"line\n" * 10**5}


def state(root):
    return {
        path: (stat.S_IMODE(path.stat().st_mode), path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


@pytest.fixture
def table(tmp_path):
    for key, content in CONTENTS.items():
        (tmp_path / "root" / key).parent.mkdir(parents=True, exist_ok=True, mode=0o750)
        (tmp_path / "root" / key).write_bytes(content)
    (tmp_path / "root/a/bytes").chmod(0o640)
    return FileTable(tmp_path / "root", lambda key: key != "settings")


def test_files_and_their_folders_come_back_as_they_were(table):
    before, rows = state(table.root), table.read([*CONTENTS, "absent"])
    assert table.scan() == {key: {"size": len(content)} for key, content in CONTENTS.items()}
    table.write(dict.fromkeys(CONTENTS) | {"empty": rows["empty"] | file_row(b"new")})
    assert os.listdir(table.root) == ["empty"]
    assert table.content("empty") == b"new"
    table.write(rows)
    assert state(table.root) == before


def test_a_large_file_is_cheap_or_refused(table, monkeypatch):
    row = table.read(["long"])["long"]
    assert len(str(row)) < row["size"] / 50
    assert len(str(without_vectors(RowChanged("files", "long", row, None)))) < 300
    monkeypatch.setattr(files, "MOST_MEBIBYTES", 0.25)
    with pytest.raises(KgworkError, match=r"The largest is .*long"):
        table.read(CONTENTS)


@pytest.mark.parametrize("key", ["../other", "a/../../other", "/other", "settings", "link", "up/other"])
def test_nothing_outside_the_table_is_read_or_written(table, tmp_path, key):
    (tmp_path / "other").write_text("theirs")
    (table.root / "settings").write_text("theirs")
    (table.root / "link").symlink_to(tmp_path / "other")
    (table.root / "up").symlink_to(tmp_path)
    assert table.scan().keys() == CONTENTS.keys()
    for use in table.read, table.write:
        with pytest.raises(KgworkError, match=r"is no file of|is a link"):
            use({key: None})
    assert (tmp_path / "other").read_text() == (table.root / "settings").read_text() == "theirs"
