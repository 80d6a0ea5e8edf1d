"""`match`: tables in, pairs out."""

from pathlib import Path

import pandas as pd
import pytest

from benchmarks.matching_data import dblp_acm, quality
from kgwork import KgworkError
from kgwork._api.matching import match
from kgwork._cli import exploring as command
from kgwork._matching import tables
from kgwork._runs import folder
from tests.helpers.extractions import commit, result
from tests.helpers.merges import decide

PLAIN = "id,name,city\n007,Electrons,Oslo\n8,electrons,Oslo\n9,Begada,\n10,Begada (29.1),\n"
PAIRS = "left,right,score,band\n007,8,99.0,confident\n9,10,86.0,review\n"


def saved(text, name="names.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def bands(frame):
    return {(row.left, row.right): row.band for row in frame.itertuples()}


def test_the_command_writes_the_pairs(capsys):
    assert command.match.callback(saved(PLAIN), None, "pairs.csv", reasons=False) == 0
    assert Path("pairs.csv").read_text() == PAIRS
    assert capsys.readouterr().out.splitlines() == [
        "The names are in the column `name`.",
        "Wrote 2 pairs to pairs.csv: 1 confident, 1 to review.",
    ]
    command.match.callback("names.csv", None, "pairs.csv", reasons=True)
    assert pd.read_csv("pairs.csv")["reasons"][0].endswith("They agree on city.")


@pytest.mark.parametrize(
    "text",
    [
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "%", "|", ", ")),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("id,name", " ID ,Name"),
        "Names, as of May\n\n" + PLAIN.replace("\n9", "\n\n,,\n9"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace(",\n", "\n"),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(PLAIN.splitlines())),
        PLAIN.replace("Begada (29.1)", '"Begada\n(29.1)"'),
    ],
)
def test_a_file_is_read_as_people_save_it(text):
    match(saved(text), out="pairs.csv")
    assert Path("pairs.csv").read_text() == PAIRS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with an `id` column"),
        ("key,name\n1,Ada\n", "no header with an `id` column"),
        ("id,type\n1,Person\n", "no column of names"),
        ("id,name,Name\n1,a,b\n", "several columns called name"),
        ("id,name\n1,Ada\n\n1,Byron\n", "line 4 repeats the id '1' of line 2"),
        ("id,name\n,Ada\n", "line 2 has no id"),
        ("id,name\n1,Lovelace, Ada\n", "line 2 has more cells"),
        ('id,name\n1,"Ada\n2,Byron\n', "line 2 cannot be read"),
        ("id,name\n1,Gödel\n".encode("utf-16")[:-1], "not text in UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, message):
    with pytest.raises(KgworkError, match=message):
        match(saved(text), out="pairs.csv")
    assert not Path("pairs.csv").exists()


def test_bad_arguments_are_refused(monkeypatch):
    saved(PLAIN)
    for arguments, out, message in [
        (["absent.csv"], None, "No such file"),
        ([7], None, "path of a CSV file or a DataFrame"),
        (["names.csv"], Path.cwd() / "names.csv", "is an input"),
        (["names.csv"], ".", "is a folder"),
        (["names.csv"], "absent/pairs.csv", "no folder absent"),
    ]:
        with pytest.raises(KgworkError, match=message):
            match(*arguments, out=out)
    assert Path("names.csv").read_text() == PLAIN
    monkeypatch.setattr(tables, "MOST_ROWS", 3)
    with pytest.raises(KgworkError, match="more than 3 rows"):
        match("names.csv")


def test_no_pairs_is_a_header_alone():
    match(saved("id,name\n"), out="pairs.csv")
    assert Path("pairs.csv").read_text() == "left,right,score,band\n"


def test_na_is_a_name_and_an_empty_cell_is_none(caplog):
    found = match(saved("id,name\nNA,NA\nnull,NA\n3,null\n4,null\n5,\n6,\n"))
    assert bands(found).keys() == {("NA", "null"), ("3", "4")}
    assert "2 rows with no name" in caplog.text


@pytest.mark.parametrize("heading", ["name", "Full_Name", "title", "CompanyName", "label", "firm"])
@pytest.mark.parametrize("first", ["2020-01-05", "5 Jan 2020", "2020-01-05T09:30:00Z", "$1,200.50"])
def test_a_first_column_of_dates_or_numbers_is_not_the_name(first, heading):
    table = saved(f"id;first;{heading}\n1;{first};Acme\n2;{first};Globex\n3;{first};ACME\n")
    assert bands(match(table)) == {("1", "3"): "confident"}


@pytest.mark.parametrize(
    ("left", "right", "said"),
    [
        ("city,title,name", None, "`name`."),
        ("city,company name", None, "`company name`."),
        ("product,brand name", None, "`product`."),
        ("record id,firm", None, "`firm`."),
        ("city,name", "name,city", "`name`."),
        ("title,name", "name,title", "`name`."),
        ("firm,city", "city,firm", "`firm`."),
        ("title,city", "name,title", "`title`."),
        ("city,name", "city,firm", "`name` of the first table, and `firm` of the second."),
        ("city,firm", "city,name", "`firm` of the first table, and `name` of the second."),
    ],
)
def test_the_command_says_which_column_has_the_names(left, right, said, capsys):
    paths = [
        header and saved(f"id,{header}\n1{',word' * len(header.split(','))}\n", name)
        for header, name in ((left, "left.csv"), (right, "right.csv"))
    ]
    command.match.callback(*paths, "pairs.csv", reasons=False)
    assert capsys.readouterr().out.splitlines()[0] == f"The names are in the column {said}"


def test_a_guess_is_noted_and_dates_alone_are_never_confident(caplog):
    assert bands(match(saved("id,firm,city\n1,Acme,Oslo\n2,Acme,Oslo\n"))) == {("1", "2"): "confident"}
    assert "`firm`, which is a guess" in caplog.text
    assert bands(match(saved("id,day\n1,2020-01-05\n2,2020-01-05\n"))) == {("1", "2"): "review"}
    assert "no words in `day`" in caplog.text


def test_the_pairs_replace_earlier_pairs_and_nothing_else(embedded_graph):
    run = commit(result("a", "Ada"), embedded_graph)["run"]
    for path in map(Path, (embedded_graph, Path(run, folder.JOURNAL), saved("mine", "notes.txt"))):
        before = path.read_bytes()
        with pytest.raises(KgworkError, match="Name another file"):
            match(saved(PLAIN), out=path)
        assert path.read_bytes() == before
    command.match.callback("names.csv", None, "pairs.csv", reasons=True)
    match("names.csv", out="pairs.csv")
    assert Path("pairs.csv").read_text() == PAIRS


def test_a_placeholder_is_no_evidence_and_a_type_is_read_loosely():
    found = match(saved("id,name,type,born\n1,Ada,Caf\u00e9,n/a\n2,Ada,cafe\u0301.,1815\n"))
    assert found["reasons"].tolist() == ["The names are equal."]


def test_no_id_becomes_a_formula():
    found = match(saved("id,name\n=1+1,Ada\n-5,Ada\n"), out="pairs.csv")
    assert bands(found).keys() == {("=1+1", "-5")}
    assert Path("pairs.csv").read_text().splitlines()[1] == "'=1+1,-5,100.0,confident"


def test_type_restricts_and_sources_support():
    text = "type,sources,id,name\nP,a|b,1,J. Smith\nP,b,2,John Smith\nFirm,b,3,John Smith\nP,c,4,Jo Smyth\n"
    assert bands(match(saved(text))) == {("1", "2"): "review"}


def test_two_tables_go_by_their_headings(caplog):
    left = saved("id,name,city\n1,Li Wei,Oslo\n2,Li Wei,Lima\n", "left.csv")
    right = saved("City;Id;Name;phone\nLima;1;Li Wei;5\nOslo;2;Li Wei;6\n", "right.csv")
    assert bands(match(left, right)) == {("1", "2"): "confident", ("2", "1"): "confident"}
    assert "Only one table has phone" in caplog.text
    assert bands(match(left, saved("id,title,city\n9,Li Wei,Lima\n"))) == {("2", "9"): "confident"}


def test_frames_are_read_like_files():
    left = pd.DataFrame({"id": [1, 2], "name": ["Ada", None], "born": [1815, None], "sources": [["a"], []]})
    right = pd.DataFrame({"name": ["Ada"], "born": ["1815"], "sources": ["a|b"]}, pd.Index(["x"], name="id"))
    (row,) = match(left, right).itertuples(index=False)
    assert row == ("1", "x", 100, "confident", "The names are equal. They agree on born. Both come from a.")


def test_settings_are_read():
    Path("kgwork.toml").write_text("[matching]\nby_name = 87\n")
    assert bands(match(saved(PLAIN))).keys() == {("007", "8")}


def test_a_confirmation_binds_only_the_rows_of_its_documents():
    decide("Begada", "Begada (29.1)", "rejected")
    decide(("Begada", "a"), ("Bombay", "b"))
    assert bands(match(saved(PLAIN + "11,Bombay,\n"))) == {("007", "8"): "confident", ("9", "11"): "review"}
    left = saved("id,name,sources\n1,Begada,a\n2,Begada,c\n")
    right = saved("id,name,sources\nx,Bombay,b\n", "right.csv")
    assert bands(match(left, right)) == {("1", "x"): "confident", ("2", "x"): "review"}


def test_a_rejected_pair_is_not_joined_through_a_third():
    decide("data base", "Data-Base", "rejected")
    found = match(saved("id,name\n1,data base\n2,data/base\n3,Data-Base\n"))
    assert bands(found) == {("1", "2"): "confident", ("2", "3"): "review"}
    assert found["score"].tolist() == [97, 89]


def test_quality_on_dblp_acm(shared_data):
    left, right, truth = dblp_acm(shared_data)
    assert quality(set(bands(match(left, right))), truth)[2] >= 0.98
