"""The dashboard's edits, through its widgets and without a browser."""

from pathlib import Path

import ipywidgets as widgets
import pytest

from tests.helpers import frameworks
from tests.helpers.board import Board
from tests.helpers.extractions import commit, result
from tests.helpers.graphs import (
    add,
    audit,
    chunk,
    document,
    entity,
    found,
    node,
    related,
    settings,
    sha,
    titled,
)


@pytest.fixture
def board(embedded_graph):
    ada = {"name": "Ada", "type": "Person", "external_id": 1, "description": "A mathematician"}
    facts = [("Byron", "PARENT_OF", "Ada")]
    commit([result("a", ada, "Byron", facts=facts), result("b", ada, "Babbage")], embedded_graph)
    board = Board(embedded_graph)
    board.open("Ada")
    return board


def test_each_action_becomes_its_row(board):
    board.edit("Rename", {"New name": "Ada King", "Reason": "Her married name"})
    board.edit("Retype", {"New type": "Writer"})
    board.edit("Set a property", {"Value": ""})
    board.edit("Add a fact", {"Type of": "KNOWS"}, other="Babbage")
    board.edit("Merge", other="Byron")
    board.edit("Split", {"Name of the new": "Ada II"}, tick=0)
    board.edit("Remove")
    board.edit("Retype", {"New type": "FATHER_OF"}, place=1)
    board.edit("Set a property", {"Value": "by hand"}, place=1)
    board.edit("Remove", place=1)
    fact = ["Byron", "PARENT_OF", "Ada"]
    assert board.saved() == [
        {"action": "rename", "entity": "Ada", "to": "Ada King", "reason": "Her married name"},
        {"action": "retype", "entity": "Ada", "to": "Writer"},
        {"action": "set", "entity": "Ada", "property": "description"},
        {"action": "add", "fact": ["Ada", "KNOWS", "Babbage"]},
        {"action": "merge", "entities": ["Ada", "Byron"], "into": "Byron"},
        {"action": "split", "entity": "Ada", "documents": ["a"], "to": "Ada II"},
        {"action": "remove", "entity": "Ada"},
        {"action": "retype", "fact": fact, "to": "FATHER_OF"},
        {"action": "set", "fact": fact, "property": "extraction_method", "value": "by hand"},
        {"action": "remove", "fact": fact},
    ]


@pytest.mark.parametrize(
    ("action", "typed", "message"),
    [
        ("Rename", {}, "Give a new name."),
        ("Rename", {"New name": "a\x00b"}, "It has a control character."),
        ("Set a property", {}, "Give a new value."),
        ("Merge", {}, "Search for the other entity, and click it."),
        ("Split", {"Name of the new": "Ada II"}, "Tick the documents"),
    ],
)
def test_a_form_says_what_is_missing_and_stays_open(board, action, typed, message):
    board.edit(action, typed)
    assert message in board.text
    assert board.buttons("Add to the list")
    assert not board.buttons("Save")


def test_the_list_outlasts_a_new_reading_a_new_dashboard_and_a_damaged_file(board, embedded_graph):
    board.edit("Remove")
    board.edit("Rename", {"New name": "Adda"})
    board.edit("Rename", {"New name": "Ada King"})
    board.click("Read again")
    board = Board(embedded_graph)
    assert "2 edits not saved yet." in board.text
    board.click("Take off")
    Path("edits.toml").write_text("[[edit")
    board.click("Save and review")
    assert "edits.toml has a mistake" in board.text
    Path("edits.toml").write_text("# mended\n")
    assert board.saved() == [{"action": "rename", "entity": "Ada", "to": "Ada King"}]
    assert "edits.toml has 1 edit." in board.text


def test_namesakes_are_told_apart_and_a_protected_entity_has_no_actions(embedded_graph):
    named = [("e1", "Paris", "City"), ("e2", "Paris", "Person"), ("e3", "Paris", "Person")]
    nodes = [entity(key, "doc://docid-1", name=name, type=kind) for key, name, kind in named]
    add(embedded_graph, [document("docid-1"), *nodes, node("Innovator", "boss")], [("boss", "IN", "e1")])
    settings('edits = "ours.toml"')
    board = Board(embedded_graph)
    for key in "e1", "e2":
        board.open(key)
        board.edit("Remove")
    assert board.saved("ours.toml") == [
        {"action": "remove", "entity": "Paris", "type": "City"},
        {"action": "remove", "entity": "e2"},
    ]
    board.open("boss")
    assert "This entity is protected" in board.text
    assert not board.buttons("Remove")


def test_namesakes_without_a_key_of_their_own_go_by_type_or_are_merged_as_a_pair(embedded_graph):
    nodes = [node(f"__Entity__:{kind}", "Paris", tag=kind) for kind in ("City", "Person")]
    add(embedded_graph, [*nodes, node("__Entity__:Land", "France")], [("City", "IN", "France")])
    board = Board(embedded_graph)
    board.open("Paris")
    board.edit("Remove", place=1)
    board.click("Merge")
    board.field("Search for the other").value = "Paris"
    board.click("Paris (Person · #2)")
    board.click("Add to the list")
    board.click("Rename")
    board.field("New name").value = "france"
    assert "Another entity has this name." in board.text
    assert board.saved() == [
        {"action": "remove", "fact": ["Paris", "IN", "France"], "type": "City"},
        {"action": "merge", "entities": ["Paris", "Paris"], "into": "Paris"},
    ]
    run = audit(embedded_graph, edits="edits.toml")
    assert (run.summary["repairs"]["edit"], found(run, "edits_not_planned")) == (2, [])


def test_the_button_opens_the_run_and_lists_what_cannot_be_planned(board, embedded_graph):
    Path("edits.toml").write_text('[[edit]]\naction = "rename"\nentity = "Babage"\nto = "Charles"\n')
    board.edit("Rename", {"New name": "Ada King"})
    board.click("Save and review")
    assert all(words in board.text for words in ("1 edit cannot be planned.", "Row 1", "'Babbage'"))
    board.click("Approve all 1")
    board.field("Your name").value = "Analyst"
    board.click("Record approval")
    board.click("Apply")
    board.open("Ada")
    assert board.buttons("Ada King")


def test_graphrag_s_facts_have_no_type_and_its_entities_split_by_chunk(embedded_graph):
    nodes = [
        node("__Document__", "d1"),
        chunk("c1", "d1", text="So long. " * 50 + "The <i>girl</i> sang."),
        chunk("c2", "d1", text="A girl ran."),
        titled("GIRL", "c1", "c2", description="Two girls", type="PERSON", degree=1, note="n"),
        titled("BOB", "c1"),
    ]
    add(embedded_graph, nodes, [related("GIRL", "BOB", "c1")])
    board = Board(embedded_graph, edits="mine.toml")
    board.open("GIRL")
    assert len(board.buttons("Retype")) == 1
    board.click("Set a property")
    (offered,) = board.shown(widgets.Dropdown)
    assert [name for _, name in offered.options] == ["description", "note", ""]
    assert board.field("Value").value == "Two girls"
    board.click("Split")
    assert "The <i> girl </i> sang." in board.rows(1)[0][2]
    board.edit("Split", {"Name of the new": "SINGER"}, tick=0)
    board.edit("Add a fact", {"Description": "They met."}, other="BOB")
    assert board.saved("mine.toml") == [
        {"action": "split", "entity": "GIRL", "chunks": [sha("c1")], "to": "SINGER"},
        {"action": "add", "fact": ["GIRL", "BOB"], "properties": {"description": "They met."}},
    ]


def test_graphiti_s_rows_have_the_tenant_and_the_fact_s_name(embedded_graph):
    nodes = [frameworks.episode("one"), *map(frameworks.person, "AB"), frameworks.person("C", "other")]
    add(embedded_graph, nodes, [frameworks.relates("A", "B", "one")])
    board = Board(embedded_graph)
    board.open("A")
    board.edit("Remove", place=1)
    board.tab("Types")
    board.tick(0)
    board.field("The type to keep").value = "MET"
    board.click("Join the ticked types")
    assert board.saved() == [
        {"action": "remove", "fact": ["A", "KNOWS", "B"], "tenant": "g"},
        {"action": "retype", "from": "KNOWS", "to": "MET", "tenant": "g"},
    ]


@pytest.mark.parametrize("as_label", [True, False])
def test_types_are_counted_and_joined_into_the_most_used(embedded_graph, as_label):
    kinds = enumerate(["Firm", "Firm", "firms", "组织", "Place"])
    nodes = [
        node(f"__Entity__:{kind}", f"e{n}") if as_label else entity(f"e{n}", type=kind) for n, kind in kinds
    ]
    add(embedded_graph, nodes, [("e0", "OWNS", "e1")])
    board = Board(embedded_graph)
    board.tab("Types")
    assert all(words in board.text for words in ("4 types", "2 entities", "OWNS", "1 fact"))
    board.click("Join the ticked types")
    assert "Tick the types to join" in board.text
    for place in 1, 0, 3:
        board.tick(place)
    board.click("Join the ticked types")
    assert board.saved() == [{"action": "retype", "from": kind, "to": "Firm"} for kind in ("firms", "组织")]
