"""`match`: tables in, pairs out."""

from pathlib import Path

import pandas as pd
import pytest

from benchmarks.matching_data import dblp_acm, quality
from kgwork import KgworkError
from kgwork._api.matching import match
from kgwork._cli import matching as command
from kgwork._identity import tables
from kgwork._identity.remembered import Known
from kgwork._repair.rejections import Decision, record

PLAIN = "id,name,city\n007,Electrons,Oslo\n8,electrons,Oslo\n9,Begada,\n10,Begada (29.1),\n"
PAIRS = "left,right,score,band\n007,8,99.0,confident\n9,10,86.0,review\n"


def saved(text, name="names.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def bands(frame):
    return {(row.left, row.right): row.band for row in frame.itertuples()}


def decide(decision, one, other):
    pair = Known(one), Known(other)
    line = Decision(decision=decision, repair="", kind="merge", subject="", reviewer="Ada", at="", pair=pair)
    record(Path("kgwork-decisions.jsonl"), [line])


def test_the_command_writes_the_pairs(capsys):
    assert command.match(saved(PLAIN), None, "pairs.csv", reasons=False) == 0
    assert Path("pairs.csv").read_text() == PAIRS
    assert capsys.readouterr().out == "Wrote 2 pairs to pairs.csv: 1 confident, 1 to review.\n"
    command.match("names.csv", None, "pairs.csv", reasons=True)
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
        ("id,name\n1,Gödel\n".encode("latin-1"), "not UTF-8"),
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


def test_the_first_column_is_the_name_and_a_doubt_is_noted(caplog):
    assert len(match(saved("id,city,name\n1,Oslo,Ada\n2,Lima,Ada\n"))) == 0
    assert "is matched by city" in caplog.text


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


def test_decisions_are_remembered():
    decide("rejected", "Begada", "Begada (29.1)")
    decide("approved", "Begada", "Bombay")
    assert bands(match(saved(PLAIN + "11,Bombay,\n"))) == {
        ("007", "8"): "confident",
        ("9", "11"): "confident",
    }
    assert bands(match("names.csv", saved("id,name\nx,Bombay\n", "right.csv"))).keys() == {
        ("9", "x"),
        ("11", "x"),
    }


def test_a_rejected_pair_is_not_joined_through_a_third():
    decide("rejected", "data base", "databases")
    found = match(saved("id,name\n1,data base\n2,database\n3,databases\n"))
    assert bands(found) == {("1", "2"): "confident", ("2", "3"): "review"}
    assert found["score"].tolist() == [97, 89]


def test_quality_on_dblp_acm(shared_data):
    left, right, truth = dblp_acm(shared_data)
    assert quality(set(bands(match(left, right))), truth)[2] >= 0.98
