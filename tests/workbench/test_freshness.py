"""A dashboard whose graph another program changes."""

import pytest

import kgwork
from kgwork._api.exploring import Exploration
from kgwork._api.freshness import CHANGED
from kgwork._api.reading import Scope
from tests.helpers import lightrag_folders
from tests.helpers.board import Board
from tests.helpers.extractions import commit, letters
from tests.helpers.graphs import add, audit, chunk, edit, node, related, renumber, repair, titled


def test_nothing_is_read_by_an_id_that_has_come_to_mean_another_element(graph):
    chunks = [chunk("c1", "d1", text="A met B."), chunk("c2", "d1", text="B met C.")]
    nodes = [node("__Document__", "d1"), *chunks, titled("A", "c1"), titled("B", "c1"), titled("C", "c2")]
    add(graph, nodes, [related("A", "B", "c1"), related("B", "C", "c2")])
    seen = Exploration(graph, Scope())
    entity = seen.search("A")[0]
    (neighbour,), ((source, _),) = seen.neighbours(entity), seen.paths_of(entity)
    reads = [
        lambda: seen.properties(entity),
        lambda: seen.fact_properties(neighbour.fact),
        lambda: seen.fact_descriptions([neighbour.fact]),
        lambda: seen.source_texts.text_of(source.node),
        lambda: seen.excerpts([("fact", neighbour.fact)]),
        lambda: seen.what_if_forgotten("d1"),
    ]
    assert all(read() for read in reads)
    audit(graph)
    assert not seen.freshness.is_stale()
    add(graph, [titled("D", "c2")])
    assert seen.properties(entity)["title"] == "A"  # a graph in use can still be explored
    assert seen.freshness.is_stale()
    edit(graph, "A", title="Z")
    renumber(graph)
    for read in reads:
        with pytest.raises(kgwork.KgworkError, match=CHANGED):
            read()


def test_a_source_that_is_disabled_meanwhile_is_not_quoted(embedded_graph):
    commit([letters()], embedded_graph)
    seen = Exploration(embedded_graph, Scope())
    byron = ("entity", seen.search("Byron")[0])
    assert seen.excerpts([byron])[byron]
    kgwork.disable_source("letters.pdf", embedded_graph)
    with pytest.raises(kgwork.KgworkError, match=CHANGED):
        seen.excerpts([byron])


def test_a_folder_whose_last_document_is_forgotten_is_shown_as_out_of_date_and_then_as_empty():
    lightrag_folders.write_folder("in")
    board, seen = Board("in"), Exploration("in", Scope())
    repair("in", forget=list(seen.documents))
    with pytest.raises(kgwork.KgworkError, match=CHANGED):
        seen.source_texts.text_of(seen.snapshot.of_role("chunk").index[0])
    assert CHANGED not in board.text
    board.come_back()
    assert CHANGED in board.text
    board.click("Read again")
    for text in board.text, Board("in").text:
        assert "None is left" in text
        assert "100%<" not in text
        assert CHANGED not in text
