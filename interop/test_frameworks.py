"""The same life of a graph under every framework: ingest, remove a document, repair."""

import pytest

from interop.corpus import DOCUMENTS, REMOVED, TRIPLETS, ends
from interop.graphs import found, planned, repair

pytestmark = pytest.mark.only(ingests=True)


def facts_of(document):
    return [fact for chunk in DOCUMENTS[document] for fact in chunk.facts]


def surviving(graph, removed=REMOVED):
    """What the other documents state. Where facts have no source, one between two survivors stays too."""
    stated = graph.stated_by(DOCUMENTS.keys() - {removed})
    if graph.setup.facts_have_sources:
        return stated
    # LangChain links no end that a chunk does not list. Such an end lasts as long as its fact's other end.
    listed = {name for chunks in DOCUMENTS.values() for chunk in chunks for name in chunk.entities}
    unlinked = set(ends(facts_of(removed))) - listed if graph.setup.framework == "langchain" else set()
    kept = [fact for fact in facts_of(removed) if set(ends([fact])) - unlinked <= stated.entities]
    return stated.plus(facts=kept)


def test_a_fresh_graph_is_detected_and_gets_no_repair(graph):
    run = graph.audit()

    assert run.summary["profile"] == graph.setup.framework
    assert planned(run) == []
    assert run.summary["examined"]["entities"] == len(graph.stated_by(DOCUMENTS).entities)


@pytest.mark.only(has_own_delete=True)
def test_what_the_frameworks_own_delete_leaves_is_removed(graph):
    graph.own_delete(REMOVED)

    repair(graph)

    assert graph.knowledge() == surviving(graph)


def test_what_a_detach_delete_leaves_is_removed(graph):
    ids = graph.detach_delete(REMOVED)

    run = repair(graph)

    assert run.summary["repairs"]["delete"]
    if graph.setup.name == "langchain-no-base-label":
        # These look like the ends that LangChain leaves unlinked on purpose, so they are only reported.
        assert graph.knowledge() == surviving(graph).plus(facts=facts_of(REMOVED))
        assert {"North Light", "Pilot Boat", "Rope Yard"} <= set(found(run, "entities_without_source"))
    else:
        assert graph.knowledge() == surviving(graph)
    if graph.setup.framework == "llamaindex":
        # It recorded only the first source of this fact, which the text of a later document states too.
        assert "fact Salt quay → Old mill" in found(run, "found_in_text")
    else:
        assert graph.holders_of(*ids) == []


@pytest.mark.only(framework="neo4j-graphrag")
def test_chunks_that_lost_their_document_are_reported_and_keep_their_entities(graph):
    graph.detach_delete(REMOVED, chunks=False)

    run = graph.audit()

    assert planned(run) == []
    assert len(found(run, "chunks_without_document")) == len(DOCUMENTS[REMOVED])


@pytest.mark.only(name="llamaindex-implicit-paths")
def test_deleting_only_the_stub_of_a_document_loses_nothing(graph):
    graph.detach_delete(REMOVED, chunks=False)

    assert planned(graph.audit()) == []


@pytest.mark.parametrize(
    "delete", [pytest.param("own_delete", marks=pytest.mark.only(has_own_delete=True)), "detach_delete"]
)
def test_nothing_is_lost_after_deleting_and_ingesting_again(graph, delete):
    getattr(graph, delete)(REMOVED)
    graph.ingest(REMOVED)

    run = repair(graph)

    assert graph.knowledge() == graph.stated_by(DOCUMENTS)
    if graph.setup.framework == "llamaindex":
        # What existed already still cites the deleted chunks alone.
        assert "entity North light" in found(run, "found_in_text")
    if (graph.setup.framework, delete) == ("graphiti", "detach_delete"):
        assert run.summary["repairs"]["prune"] == sum(len(chunk.facts) for chunk in DOCUMENTS[REMOVED])


@pytest.mark.parametrize("document", DOCUMENTS)
def test_forget_removes_what_only_that_document_states(graph, document):
    run = repair(graph, forget=[document])

    assert {kind for kind, _ in planned(run)} == {"forget"}
    assert graph.knowledge() == graph.stated_by(DOCUMENTS.keys() - {document})
    assert graph.holders_of(document) == []


def test_a_forgotten_document_can_be_ingested_again(graph):
    graph.apply(graph.audit(forget=[REMOVED]))

    graph.ingest(REMOVED)

    assert graph.knowledge() == graph.stated_by(DOCUMENTS)
    # LlamaIndex adds no source to an entity that exists, so one that only its name kept gains that of a fact.
    expected = [("link", "Salt quay")] if graph.setup.framework == "llamaindex" else []
    assert planned(graph.audit()) == expected


@pytest.mark.only(adds_facts_by_hand=True)
def test_facts_added_without_a_document_are_kept(graph):
    # Graphiti takes one a second time, and then makes it cite an episode that never existed.
    for fact in TRIPLETS + TRIPLETS[:1] if graph.setup.framework == "graphiti" else TRIPLETS:
        graph.call("add_triplet", fact=fact)
    assert planned(graph.audit()) == []

    repair(graph, forget=[REMOVED])

    assert graph.knowledge() == surviving(graph).plus(facts=TRIPLETS)


@pytest.mark.only(framework="graphiti")
@pytest.mark.parametrize("delete", ["own_delete", "detach_delete"])
def test_a_saga_no_longer_points_at_a_deleted_episode(empty_graph, delete):
    graph, last = empty_graph, list(DOCUMENTS)[-1]
    graph.ingest(*DOCUMENTS, saga="estuary")
    assert planned(graph.audit()) == []
    ((uuid,),) = graph.cypher("MATCH (n:Saga) RETURN n.last_episode_uuid")
    getattr(graph, delete)(last)
    assert graph.holders_of(uuid)

    repair(graph)

    assert graph.holders_of(uuid) == []
    assert graph.cypher("MATCH (:Saga)-[r:HAS_EPISODE]->() RETURN count(r)") == [[2]]
    assert graph.knowledge() == surviving(graph, last)
