"""LightRAG goes on working with what kgwork changed."""

from pathlib import Path

import pytest

import kgwork
from interop.corpus import DOCUMENTS, REMOVED, SURVIVORS
from interop.graphs import found, planned, repair
from interop.writers import model
from tests.helpers.corpora import serving

pytestmark = pytest.mark.only(framework="lightrag")
in_place = pytest.mark.only(in_place=True)
on_neo4j = pytest.mark.only(on_neo4j=True)

CACHES = {"kv_store_llm_response_cache.json", "lightrag_llm_cache"}
VECTOR_CHECKS = "missing_embeddings", "stale_vectors", "stand_in_vectors"


def assert_retrieves(graph, documents):
    texts = sorted(chunk.text for document in documents for chunk in DOCUMENTS[document])
    assert graph.retrieved() == (graph.stated_by(documents), texts)


def test_it_no_longer_retrieves_a_forgotten_document_and_can_ingest_it_again(graph):
    assert_retrieves(graph, DOCUMENTS)
    ids = graph.ids_of(REMOVED)

    graph.apply(graph.audit(forget=[REMOVED]))

    texts = [chunk.text for chunk in DOCUMENTS[REMOVED]]
    assert graph.stores_holding(*ids, REMOVED, *texts) == set()
    assert graph.holders_of(*texts) == []
    assert_retrieves(graph, SURVIVORS)
    graph.ingest(REMOVED)
    assert_retrieves(graph, DOCUMENTS)
    assert planned(graph.audit()) == []


def test_undo_brings_a_forgotten_document_back_to_every_store(graph):
    before, run = graph.stores(), graph.audit(forget=[REMOVED])
    graph.apply(run)

    graph.undo(run)

    assert graph.stores() == before
    assert_retrieves(graph, DOCUMENTS)


def test_its_own_delete_still_works_after_a_forget(graph):
    graph.apply(graph.audit(forget=[REMOVED]))

    graph.own_delete("mills.txt")

    assert_retrieves(graph, ["bridges.txt"])
    assert planned(graph.audit()) == []


def test_dead_ids_that_its_delete_leaves_once_the_cache_is_cleared_are_pruned(graph):
    graph.clear_cache()
    ids = graph.ids_of(REMOVED)
    assert graph.stores_holding(*ids).isdisjoint(CACHES)
    graph.own_delete(REMOVED)
    assert graph.holders_of(*ids)

    repair(graph)

    assert graph.holders_of(*ids) == []
    assert graph.knowledge() == graph.stated_by(SURVIVORS)


def test_a_renamed_entity_that_its_delete_misses_is_removed(graph):
    graph.call("rename", old="Rope Yard", new="Rope Walk")
    graph.own_delete(REMOVED)
    assert "Rope Walk" in graph.knowledge().entities

    repair(graph)

    assert graph.knowledge() == graph.stated_by(SURVIVORS)


def test_forget_goes_by_the_full_lists_where_source_ids_are_cut_short(empty_graph):
    graph = empty_graph
    graph.ingest(*DOCUMENTS, max_source_ids_per_entity=1, max_source_ids_per_relation=1)
    ids = graph.ids_of(REMOVED)
    assert graph.holders_of("KEEP")
    assert planned(graph.audit()) == []

    repair(graph, forget=[REMOVED])

    assert graph.knowledge() == graph.stated_by(SURVIVORS)
    assert graph.holders_of(*ids) == []


@on_neo4j
def test_forget_in_one_workspace_leaves_another_alone(graph):
    graph.ingest(REMOVED, workspace="other")
    other = graph.holders_of("['other']")
    assert other

    repair(graph, tenant="base", forget=[REMOVED])

    assert sorted(graph.holders_of("['other']")) == sorted(other)
    graph.cypher("MATCH (n:other) DETACH DELETE n")
    assert graph.knowledge() == graph.stated_by(SURVIVORS)


def with_two_spellings(graph):
    graph.ingest("bridges.txt")
    graph.call("rename", old="Teal River", new="Teal-River")
    graph.ingest(REMOVED)
    return approved_merge(graph)


def approved_merge(graph):
    run = graph.audit(duplicates=True)
    assert [kind for kind, _ in planned(run)] == ["merge"]
    kgwork.approve(run, repairs=run.repairs()["repair"], reviewer="a person")
    return run


def spelling(graph):
    (name,) = (name for name in graph.descriptions() if name.startswith("Teal"))
    return name


@in_place
def test_it_retrieves_a_merge_by_its_stand_ins_and_its_next_write_clears_the_mark(empty_graph):
    graph, documents = empty_graph, ["bridges.txt", REMOVED]
    run, before = with_two_spellings(graph), graph.stores()
    graph.apply(run)

    assert graph.retrieved()[0] == graph.knowledge()
    assert len(graph.knowledge().facts) == len(graph.stated_by(documents).facts)
    assert found(graph.audit(), "stand_in_vectors")
    graph.undo(run)
    assert graph.stores() == before

    graph.apply(approved_merge(graph))
    graph.call("describe", name=spelling(graph), description="A river.")
    assert f"entity {spelling(graph)}" not in found(graph.audit(), "stand_in_vectors")
    graph.ingest("mills.txt")
    assert planned(graph.audit()) == []


@in_place
def test_it_finds_a_merged_entity_by_the_vector_that_the_service_computed(empty_graph, monkeypatch):
    def answer(request):
        rows = [{"embedding": model.embed(text)} for text in request.json["input"]]
        return 200, {"Content-Type": "application/json"}, {"data": rows}

    graph = empty_graph
    run = with_two_spellings(graph)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as service:
        service.answer = answer
        Path("kgwork.toml").write_text(f'[embedding_service]\nurl = "{service.url}"\nmodel = "toy"')
        graph.apply(run)

    name = spelling(graph)
    assert graph.call("nearest", text=f"{name}\n{graph.descriptions()[name]}") == name
    assert graph.retrieved()[0] == graph.knowledge()
    assert sum(graph.audit().summary["findings"][check] for check in VECTOR_CHECKS) == 0


def test_its_custom_graph_is_sound_and_can_be_forgotten(graph):
    graph.call("custom_kg", fact=("Sea Wall", "SHELTERS", "Ferry Steps"))
    assert graph.audit().summary["failures"] == []

    repair(graph, forget=["notes.txt"])

    assert graph.stores_holding("Sea Wall") == set()
    assert_retrieves(graph, DOCUMENTS)


def test_its_records_of_refused_uploads_go_with_their_document(graph):
    ids = graph.ids_of(REMOVED)
    graph.ingest(REMOVED)
    graph.ingest(REMOVED, name="copy.txt")
    assert graph.stores_holding("copy.txt")
    assert graph.audit().summary["examined"]["documents"] == len(DOCUMENTS)

    repair(graph, forget=[REMOVED])

    assert graph.stores_holding(*ids, REMOVED, "copy.txt", "DUPLICATE") == set()
