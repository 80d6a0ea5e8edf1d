"""LightRAG goes on working with what kgwork changed, and the report's advice about its stores holds."""

import pytest

from interop.corpus import DOCUMENTS, REMOVED, SURVIVORS
from interop.graphs import found, planned, repair

pytestmark = pytest.mark.only(framework="lightrag")
in_folder = pytest.mark.only(name="lightrag-folder")
on_neo4j = pytest.mark.only(name="lightrag-neo4j")

CACHE = "kv_store_llm_response_cache.json"
TRACKING = {"kv_store_entity_chunks.json", "kv_store_relation_chunks.json"}


def assert_retrieves(graph, documents):
    texts = sorted(chunk.text for document in documents for chunk in DOCUMENTS[document])
    assert graph.retrieved() == (graph.stated_by(documents), texts)


@in_folder
def test_it_no_longer_retrieves_a_forgotten_document_and_can_ingest_it_again(graph):
    assert_retrieves(graph, DOCUMENTS)
    ids = graph.ids_of(REMOVED)

    run = graph.audit(forget=[REMOVED])
    graph.apply(run)

    assert graph.stores_holding(*ids, REMOVED) == {CACHE}
    repeating = graph.descriptions_holding(*(chunk.text for chunk in DOCUMENTS[REMOVED]))
    assert repeating
    assert {f"entity {name}" for name in repeating} <= set(found(run, "needs_regeneration"))
    assert_retrieves(graph, SURVIVORS)
    graph.ingest(REMOVED)
    assert_retrieves(graph, DOCUMENTS)
    assert planned(graph.audit()) == []


@in_folder
def test_undo_brings_a_forgotten_document_back_to_every_store(graph):
    before, run = graph.stores(), graph.audit(forget=[REMOVED])
    graph.apply(run)

    graph.undo(run)

    assert graph.stores() == before
    assert_retrieves(graph, DOCUMENTS)


@in_folder
def test_its_own_delete_still_works_after_a_forget(graph):
    graph.apply(graph.audit(forget=[REMOVED]))

    graph.own_delete("mills.txt")

    assert_retrieves(graph, ["bridges.txt"])
    assert planned(graph.audit()) == []


def test_dead_ids_that_its_delete_leaves_once_the_cache_is_cleared_are_pruned(graph):
    graph.call("clear_cache")
    assert graph.rows("llm_response_cache") == {}
    ids = graph.ids_of(REMOVED)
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


@on_neo4j
def test_its_own_functions_finish_a_forget_on_neo4j(graph):
    ids, before = graph.ids_of(REMOVED), graph.knowledge()
    graph.apply(graph.audit(forget=[REMOVED]))
    after = graph.knowledge()
    assert DOCUMENTS[REMOVED][0].text in graph.retrieved()[1]

    graph.own_delete(REMOVED, delete_llm_cache=True)
    # That passes over whatever is no longer in the graph.
    assert graph.stores_holding(*ids) == TRACKING | {"vdb_entities.json", "vdb_relationships.json"}
    entities, facts = list(before.entities - after.entities), list(before.facts - after.facts)
    graph.call("delete_tracking_rows", entities=entities, facts=facts)
    graph.call("rebuild_vectors")

    assert graph.stores_holding(*ids, REMOVED) == set()
    assert_retrieves(graph, SURVIVORS)
    assert planned(graph.audit()) == []
    graph.ingest(REMOVED)
    assert_retrieves(graph, DOCUMENTS)
