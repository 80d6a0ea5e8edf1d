"""What the dashboard asks of a graph, and the frames and networks that analysts get."""

import pytest

import kgwork
from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from kgwork._runs.forget_summary import forget_removes
from tests.helpers import frameworks
from tests.helpers.graphs import (
    add,
    audit,
    chunk,
    damaged,
    document,
    edit,
    entity,
    node,
    related,
    sha,
    titled,
)


def paths(graph, name):
    seen = Exploration(graph, Scope())
    found = seen.paths_of(seen.search(name)[0])
    return sorted((*(step.name for step in path), path[-1].state) for path in found)


def test_paths_lead_through_entities_and_chunks_and_show_what_is_gone(embedded_graph):
    nodes = [
        document("docid-1"),
        document("docid-2"),
        node("Chapter", "docid-2-c0"),
        node("Chapter", "docid-9-c0"),
    ]
    nodes += [
        entity("ab"),
        entity("a", "kg://b,kg://c,doc://gone,https://x.org"),
        entity("b", "doc://docid-1,kg://a"),
    ]
    add(
        embedded_graph,
        [*nodes, entity("c", "kg://a")],
        [("a", "SOURCE", "docid-2-c0"), ("a", "SOURCE", "docid-9-c0")],
    )
    assert paths(embedded_graph, "A") == [
        ("b", "docid-1", "live"),
        ("c", "live"),
        ("doc://gone", "dead"),
        ("docid-2-c0", "docid-2", "live"),
        ("docid-9-c0", "no document", "unknown"),
        ("https://x.org", "foreign"),
    ]


def test_a_source_that_only_a_fact_cites_is_reached_through_it(embedded_graph):
    nodes = [
        node("__Document__", "d1"),
        chunk("c1", "d1"),
        chunk("c2", "d1"),
        titled("A", "c1", "gone"),
        titled("B"),
    ]
    add(embedded_graph, nodes, [related("A", "B", "c1", "c2")])
    expected = [(sha("c1"), "d1", "live"), ("A → B", sha("c2"), "d1", "live"), (sha("gone"), "dead")]
    assert paths(embedded_graph, "A") == sorted(expected)


@pytest.mark.parametrize("name", ["neo4j_graphrag", "graph_builder", "langchain", "llamaindex", "graphiti"])
def test_what_if_agrees_with_the_audit_for_each_document(embedded_graph, name):
    add(embedded_graph, *getattr(frameworks, name)())
    seen = Exploration(embedded_graph, Scope())
    assert len(seen.documents) == 2
    assert all(seen.paths_of(hit) for hit in seen.search(""))
    for key in seen.documents:
        removes = forget_removes(seen.what_if_forgotten(key))
        assert removes == audit(embedded_graph, forget=key).summary["forget_removes"]
        assert removes.get("chunk") or removes["document"]


def test_a_snapshot_has_every_property_but_embeddings_and_chunk_text(graph):
    nodes = [node("__Document__", "d1"), chunk("c1", "d1", text="long"), titled("A", "c1"), titled("B", "c1")]
    add(graph, nodes, [related("A", "B", "c1")])
    edit(graph, "A", description="first", born={"date": "1815-12-10"}, description_embedding=[0.5])
    seen = kgwork.snapshot(graph)
    own = seen.entities.set_index("name").loc["A", "properties"]
    assert (own["description"], own["born"], "description_embedding" in own) == ("first", "1815-12-10", False)
    assert "text" not in seen.chunks["properties"].iloc[0]
    assert repr(seen) == "<Snapshot: 2 entities, 1 fact, 1 chunk, 1 document>"
    network = seen.to_networkx()
    named = [
        (network.nodes[a]["name"], kind, network.nodes[b]["name"])
        for a, b, kind in network.edges(data="type")
    ]
    assert named == [("A", "RELATED", "B")]


def test_a_run_converts_to_the_network_of_its_changes(embedded_graph):
    damaged(embedded_graph)
    network = audit(embedded_graph).to_networkx()
    names = dict(network.nodes(data="name"))
    touched = {names[number]: action for number, action in network.nodes(data="action") if action != "keep"}
    assert touched == {"orphan": "delete", "stale": "update"}
    assert sorted((names[a], names[b], action) for a, b, action in network.edges(data="action")) == [
        ("deep", "docid-1-c0", "delete"),
        ("deep", "letters.pdf", "create"),
        ("orphan", "stale", "delete"),
        ("unlinked", "letters.pdf", "create"),
    ]


def test_a_chunk_s_text_and_a_fact_s_description_are_read_on_request(graph):
    start, name, end, values = related("A", "B", "c1")
    nodes = [
        node("__Document__", "d1"),
        chunk("c1", "d1", text="A met B."),
        titled("A", "c1"),
        titled("B", "c1"),
    ]
    add(graph, nodes, [(start, name, end, values | {"description": "They met."})])
    seen = Exploration(graph, Scope())
    entity = seen.search("A")[0]
    (neighbour,), ((source, _),) = seen.neighbours(entity), seen.paths_of(entity)
    assert (neighbour.name, seen.fact_descriptions([neighbour.fact])) == ("B", {neighbour.fact: "They met."})
    assert seen.source_texts.text_of(source.node) == "A met B."


def test_a_snapshot_with_no_graph_named_is_of_the_newest_run(embedded_graph, caplog):
    damaged(embedded_graph)
    with pytest.raises(kgwork.KgworkError, match="`graph` in Python"):
        kgwork.snapshot()
    kgwork.audit(embedded_graph, report=False)
    assert len(kgwork.snapshot().entities) == 24
    assert f"this is {embedded_graph}" in caplog.text
