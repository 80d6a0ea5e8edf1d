"""A forget is undone whole or not at all, and a later vector is not in its way."""

from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._apply.writer import Writer
from tests.frameworks.test_forget_by_export import forget, with_a_pronoun
from tests.frameworks.test_lightrag_in_place import embedding_service  # noqa: F401
from tests.helpers.graphs import apply, audit, content, settings, skipped, undo
from tests.helpers.lightrag_index import Folder, assert_in_step, insert, new_index
from tests.planners.test_forget_profiles import moves, use


@pytest.fixture
def place():
    return Folder().save(new_index())


def refused(place, run, why):
    before, journal = place.exactly(), (run.path / "journal.jsonl").read_bytes()
    with pytest.raises(KgworkError, match=f"(?s)Nothing was undone.*{why}"):
        kgwork.undo(run, reject=True, report=False)
    assert (place.exactly(), (run.path / "journal.jsonl").read_bytes()) == (before, journal)
    assert (run.state, list(Path().rglob("kgwork-decisions.jsonl"))) == ("applied", [])


@pytest.mark.parametrize("batch_size", [1, 10_000])
def test_the_wrong_order_is_refused_and_the_right_one_is_exact(place, batch_size):
    settings(f"batch_size = {batch_size}")
    before = place.exactly()
    first, second = forget(place.graph, forget="weir.txt"), forget(place.graph, forget_entity="Slate Canal")
    refused(place, first, "Undo that run first")
    (first.path / "journal.jsonl").touch()  # as in a copy
    place.undo(second)
    place.undo(first)
    assert place.exactly() == before


def test_a_document_that_came_since_is_in_the_way_only_of_what_it_touches(place):
    run = forget(place.graph, forget="weir.txt")
    after = place.load()
    place.change(insert, "eels.txt", [("Eels", "pass", "Amber Weir")])
    refused(place, run, "of Amber Weir has changed.*index the forgotten sources again.*plan.json")
    place.save(after).change(insert, "cork.txt", [("Cork Bales", "reach", "Lisbon")])
    place.undo(run)
    assert_in_step(index := place.load())
    assert {"Nia Holt", "Lisbon"} <= index["nodes"].keys()


def test_an_undo_that_was_cut_off_is_finished_with_the_cuts(monkeypatch):
    settings("batch_size = 2")
    place = Folder().save(with_a_pronoun())
    before, commit = place.exactly(), Writer.commit
    run = forget(place.graph, ("forget", "cut"), forget_entity="Nia Holt")

    def once(*arguments):
        commit(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Writer, "commit", once)
        undo(run, place.graph)
    assert run.state == "half undone"
    place.undo(run)
    assert place.exactly() == before


def test_vectors_that_the_framework_wrote_since_are_not_in_the_way(place):
    before = place.load()
    run = forget(place.graph, forget="weir.txt")
    index = place.load()
    for row in index["vdb_entities"].values():
        row["content"] += " " * row.pop("__stand_in__", False)
    place.save(index).undo(run)
    assert place.load() == before


def embed(graph):
    kgwork.approve(run := audit(graph), kinds="embed", reviewer="test")
    assert set(apply(run, graph)["outcome"]) == {"applied"}


def test_nor_are_those_of_embed_repairs(place, embedding_service):  # noqa: F811
    before, run = place.exactly(), forget(place.graph, forget="weir.txt")
    embedding_service.use("right")
    embed(place.graph)
    place.undo(run)
    assert place.exactly() == before


def test_nor_are_those_inside_the_graph(embedded_graph, service):
    moves(graph := embedded_graph)
    before, run = content(graph), forget(graph, forget="two")
    use(service)
    embed(graph)
    assert (skipped(undo(run, graph)), content(graph)) == ({}, before)


def test_a_forget_that_is_skipped_whole_gives_its_reason_once(place, command):
    kgwork.approve(run := place.audit(forget="weir.txt"), kinds="forget", reviewer="test")
    place.change(insert, "eels.txt", [("Eels", "pass", "Amber Weir")])
    said = str(command("apply", run.path, "--allow-mass-delete", "--no-report"))
    assert said.count("skipped whole") == said.count("steps of the forget") == 1
