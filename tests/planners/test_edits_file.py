"""An edits file as people save it gives the same rows as a clean one, or a message that names the cause."""

import datetime as dt
from pathlib import Path

import pandas as pd
import pytest

import kgwork
from kgwork._planners.edit.file import read_edits
from tests.helpers import frameworks, graphs

TOML = """
[[edit]]
action = "rename"
entity = "1843"
to = "=Ada, Countess"

[[edit]]
action = "add"
fact = ["Ada", "KNOWS", "Carl"]
properties = { note = "x" }

[[edit]]
action = "set"
entity = "Ada"
property = "note"
"""
CSV = """action,entity,to,fact,properties,property,value
rename,1843,"'=Ada, Countess",,,,
add,,,Ada | KNOWS | Carl,"{""note"": ""x""}",,
set,Ada,,,,note,
"""
SAVED_BY_HAND = """\ufeffCorrections for May\r
\r
Action; Entity;To;Fact;Properties;Property;Value;\r
Rename;1843 ;=Ada, Countess;;;;;\r
;;;;;;;\r
ADD;;;['Ada', 'KNOWS', 'Carl'];"{""note"": ""x""}";;;\r
set;Ada;;;;note\r
"""


def written(name, text):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return name


def test_every_form_gives_the_same_rows():
    expected = read_edits(written("e.toml", TOML))
    assert [(row.action, row.entity) for row in expected.rows] == [
        ("rename", "1843"),
        ("add", ""),
        ("set", "Ada"),
    ]
    rows = [
        {"action": "rename", "entity": 1843, "to": "=Ada, Countess"},
        {"action": "add", "fact": ("Ada", "KNOWS", "Carl"), "properties": {"note": "x"}},
        {"action": "set", "entity": "Ada", "property": "note"},
    ]
    for source in written("a.csv", CSV), written("B.CSV", SAVED_BY_HAND), rows, pd.DataFrame(rows):
        assert read_edits(source)[1:3] == (expected.rows, {})
    assert read_edits("B.CSV").place_of(2) == "Row 2 (line 6)"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("e.toml", "[edit]\naction = 'remove'", r"must begin with a line \[\[edit\]\]"),
        ("e.toml", "[[edit]]\naction = remove", "line 2"),
        ("e.csv", "what,entity\nremove,Ada", "no header with a `action` column"),
        ("e.csv", "action,to,To\nremove,a,b", "two columns called to"),
        ("e.xlsx", "PK", "neither TOML nor CSV"),
    ],
)
def test_a_file_that_cannot_be_read_stops_the_audit(name, text, cause):
    with pytest.raises(kgwork.KgworkError, match=cause):
        read_edits(written(name, text))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"action": "delete", "entity": "Ada"}, "'delete' is no action"),
        ({"action": "remove"}, "needs `entity` or `fact`."),
        ({"action": "remove", "entity": "Ada", "fact": ["a", "b"]}, "only one of them"),
        ({"action": "remove", "fact": "Ada knows Carl"}, "start | type | end"),
        ({"action": "rename", "entity": "Ada", "to": "A\x00"}, "control character"),
        ({"action": "add", "fact": ["a", "b"], "properties": "weight=2"}, "must be a table"),
        ("remove Ada", "not a table"),
    ],
)
def test_a_bad_row_costs_only_itself(row, cause):
    read = read_edits([row, {"action": "remove", "entity": "Ada"}])
    assert (cause in read.mistakes[1], [own.number for own in read.rows]) == (True, [2])


def test_the_command_plans_a_file_and_says_what_became_of_its_rows(embedded_graph, command):
    graphs.add(embedded_graph, *frameworks.langchain())
    written("e.csv", "action,entity,to\nrename,Ada,Ada King\nremove,Nobody,\nretype,Bryon,Poet")
    status, output = command("audit", "--graph", embedded_graph, "--edits", "e.csv", "--no-report", "--check")
    assert status == 3
    assert "Edits: 1 proposed, 1 in force, 1 not planned. Check the spelling" in output
    assert "the graph does not have: 2." in output
    assert (
        "Row 3 (line 4) of the edits: No entity has the name or key 'Bryon'. The nearest: 'Byron'." in output
    )
    assert "--kind edit" in output


def test_a_timestamp_of_pandas_is_a_plain_time():
    row = {"action": "set", "entity": "Ada", "property": "born", "value": pd.Timestamp("1815-12-10")}
    assert type(read_edits(pd.DataFrame([row])).rows[0].value) is dt.datetime
