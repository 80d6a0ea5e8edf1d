"""The dashboard's tables and charts, through its widgets and without a browser."""

import pytest

import kgwork
from kgwork._api.freshness import CHANGED
from tests.helpers.board import Board
from tests.helpers.extractions import commit, result
from tests.helpers.graphs import add, audit, chunk, document, edit, entity, node, related, renumber, titled


@pytest.fixture
def board(embedded_graph):
    """Ada meets seven guests in one chunk each of a.txt. Only she is in b.txt too."""
    guests = [f"Guest {letter}" for letter in "GFEDCBA"]
    nodes = [node("__Document__", f"d{name}", title=f"{name}.txt") for name in "ab"]
    nodes += [chunk(guest, "da", text=f"It rained. Ada met {guest} there.") for guest in guests]
    nodes += [
        chunk("alone", "db", text="Ada <b>wrote</b>."),
        titled("Ada", *guests, "alone", "gone", type="POET"),
    ]
    nodes += [titled(guest, guest, type="GUEST") for guest in guests]
    add(embedded_graph, nodes, [related("Ada", guest, guest) for guest in guests])
    return Board(embedded_graph)


def names(board, table=0):
    return [row[0] for row in board.rows(table)]


def test_facts_and_sources_have_their_sentences_and_their_own_pagers(board):
    board.tab("Entities")
    facts, sources = board.rows(1), board.rows(2)
    assert facts[0][:3] == ["Ada", "Guest A", "It rained. Ada met Guest A there. a.txt"]
    assert "<mark>Ada</mark> met <mark>Guest B</mark>" in board.text
    assert (sources[0][1], sources[1][0]) == ("It is gone.", "a.txt")
    board.click("Next", 0)
    assert ([row[1] for row in board.rows(1)], board.rows(2)) == (["Guest G"], sources)
    board.field("Filter sources").value = "b.t"
    assert board.rows(2) == [["b.txt", "Ada <b>wrote</b>. b.txt", "Whole passage"]]
    assert len(board.rows(1)) == 1
    board.click("Whole passage")
    assert "<blockquote><mark>Ada</mark> <b>wrote</b>.</blockquote>" in board.text


def test_a_table_sorts_and_filters_and_puts_the_very_name_first(board):
    board.tab("Entities")
    assert board.rows()[0][:4] == ["Ada", "POET", "7", "a.txt and 1 more"]
    board.field("Search entities").value = "GUÉST a"
    assert names(board)[0] == "Guest A"
    board.field("Search entities").value = "guest"
    board.click("Sort by name")
    assert names(board) == [f"Guest {letter}" for letter in "ABCDEFG"]
    board.click("Sort by name")
    assert (names(board)[0], "7 of 8 entities" in board.text) == ("Guest G", True)
    board.field("Search entities").value = "nobody"
    assert "No entity matches." in board.text


def test_a_bar_leads_to_its_rows_and_an_audit_adds_to_the_history(board, embedded_graph):
    for bar, rows in ("POET: 1", 1), ("4 to 7 facts: 1", 1), ("a.txt: 8, 7 in it alone", 8), ("1 fact: 7", 7):
        board.tab("Charts")
        board.click(bar)
        assert len(board.rows()) == rows
    board.click("Show all")
    assert len(board.rows()) == 8
    audit(embedded_graph)
    board.tab("Charts")
    assert board.text.count("% references intact</title>") == 2
    board.tab("What if")
    assert board.rows() == [["a.txt", "8", "7", "7"], ["b.txt", "1", "0", "0"]]


def test_what_stays_after_a_forget_is_shown_with_a_sentence_that_stays(board):
    board.tab("What if")
    board.click("a.txt")
    assert [
        "Guest G",
        "Only a forgotten document supports it. It rained. Ada met Guest G there. a.txt",
    ] in board.rows(1)
    assert board.rows(3)[0][1].endswith("Ada <b>wrote</b>. b.txt")
    board.field("Filter rows").value = "→"
    assert "7 of 22 rows" in board.text  # the facts that go with their entities


def test_a_what_if_is_of_the_graph_as_it_now_is(board, embedded_graph):
    board.tab("What if")
    edit(embedded_graph, "Guest A", title="A host")
    add(embedded_graph, [titled("A poem", "alone")])
    renumber(embedded_graph)
    board.click("b.txt")
    assert "as it is now" in board.text
    assert "removes 1 document, 1 passage, 1 entity." in board.text
    board.click("A poem")
    assert "Press Read again to open this entity." in board.text
    board.click("Ada")
    assert "POET · 7 facts" in board.text
    assert board.text.count(CHANGED) == 1


def test_a_long_description_can_be_read_to_its_end(embedded_graph):
    nodes = [
        node("__Document__", "d"),
        chunk("c", "d"),
        titled("Ada", "c", description="So. " * 300 + "<End>"),
    ]
    add(embedded_graph, nodes)
    board = Board(embedded_graph)
    board.tab("Entities")
    assert "So. <End></p></details>" in board.text


def test_namesakes_are_told_apart_and_keep_their_findings_and_their_place(embedded_graph):
    nodes = [
        entity("e1", "doc://gone", name="Paris", type="City"),
        entity("e2", "doc://docid-1", name="Paris", type="City"),
    ]
    add(embedded_graph, [document("docid-1", name="atlas.pdf"), *nodes], [("e2", "SOURCE", "docid-1")])
    board = Board(embedded_graph)
    assert names(board) == ["Paris City · e1"]
    board.tab("Entities")
    assert [(row[0], row[3]) for row in board.rows()] == [("Paris e1", ""), ("Paris e2", "atlas.pdf")]
    assert "doc://gone" in board.text
    board.click("Paris", 1)
    board.click("Read again")
    assert ("doc://gone" in board.text, "1 document · e2" in board.text) == (False, True)


def test_no_table_or_chart_shows_a_disabled_source(embedded_graph):
    secret = result("secret", "Ada", "Covert", facts=[("Ada", "HIDES", "Covert")])
    commit([result("open", "Ada", "Byron", facts=[("Ada", "KNOWS", "Byron")]), secret], embedded_graph)
    kgwork.disable_source("secret", embedded_graph)
    board = Board(embedded_graph)
    for title in "Charts", "Entities", "Facts", "Types", "What if":
        board.tab(title)
        shown = board.text.split("</style>")[1]
        assert "KNOWS" in shown or "open" in shown
        assert not any(word in shown for word in ("secret", "Covert", "HIDES"))
