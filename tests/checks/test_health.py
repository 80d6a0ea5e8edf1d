"""The health checks: each lists exactly what offends, and says how much it examined."""

import itertools
import random

import networkx as nx
import pandas as pd
import pytest

import kgwork
from kgwork._checks.registry import CHECKS
from kgwork._report.words import headline
from kgwork._runs.summary import Health
from kgwork._snapshot.network import components, neighbour_counts, network_of
from tests.helpers import frameworks
from tests.helpers.frameworks import person, relates
from tests.helpers.graphs import (
    add,
    audit,
    chunk,
    document,
    edit,
    entity,
    found,
    node,
    planned,
    remove,
    titled,
)

D1 = "doc://docid-1"


@pytest.fixture
def built(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    return embedded_graph


def test_every_check_says_what_it_looks_for_and_whether_it_had_anything_to_examine(built):
    run = audit(built)
    checks = run.checks().set_index("check")
    assert list(checks.index) == [name for name, check in CHECKS.items() if check.among]
    assert all(checks["looks_for"])
    wanted = ["entities_without_source", "self_loops", "empty_communities", "mixed_embeddings"]
    assert list(checks.loc[wanted, "examined"]) == [4, 3, 0, 0]
    assert "nothing to examine" in run.write_report().read_text()


def test_an_entity_whose_chunk_lost_its_document_is_found(built):
    remove(built, "old")
    run = audit(built)
    assert found(run, "entities_on_lost_chunks") == found(run, "untraced_entities") == ["Byron"]
    assert (found(run, "chunks_without_document"), found(run, "untraced_facts")) == (
        ["old chunk"],
        ["Ada → Byron"],
    )
    assert run.summary["health"] == {"share": 5 / 7, "entities": 3, "facts": 2}
    assert (planned(run), run.summary["passed"]) == ([], False)


def test_sources_in_a_list_count_and_every_offender_is_listed(embedded_graph):
    lost = sorted(f"lost {n}" for n in range(350))
    nodes = [node("__Document__", "d"), chunk("c", "d"), titled("listed", "gone", "c")]
    add(embedded_graph, [*nodes, *(titled(name, "gone") for name in lost)])
    run = audit(embedded_graph)
    assert found(run, "entities_without_source") == lost
    assert run.write_report().read_text().count("<td>lost 349</td>") >= 1


def test_groups_that_cite_only_each_other(embedded_graph):
    cites = {
        "a": D1,
        "near": "kg://a",
        "b": "kg://c",
        "c": "kg://b",
        "self": "kg://self",
        "lost": "kg://on chunk",
    }
    nodes = [document("docid-1"), node("Chapter", "docid-9-c0"), entity("on chunk")]
    add(
        embedded_graph,
        [*nodes, *(entity(*pair) for pair in cites.items())],
        [("on chunk", "SOURCE", "docid-9-c0")],
    )
    run = audit(embedded_graph)
    assert found(run, "closed_groups") == ["b", "c", "self"]
    assert found(run, "entities_on_lost_chunks") == ["lost", "on chunk"]
    assert run.summary["health"]["entities"] == 2


def test_documents_without_entities_and_empty_communities(built):
    nodes = [node("Document", tag="blank", fileName="blank.txt")]
    nodes += [node("__Community__", name) for name in ("full", "above full", "empty", "above empty")]
    parents = [(name, "PARENT_COMMUNITY", f"above {name}") for name in ("full", "empty")]
    add(built, nodes, [("Ada", "IN_COMMUNITY", "full"), *parents])
    run = audit(built)
    assert found(run, "documents_without_entities") == ["blank.txt"]
    assert found(run, "empty_communities") == ["above empty", "empty"]


def test_repeated_keys_relationships_and_self_loops(built):
    add(built, [], [("Ada", "KNOWS", "Carl"), ("Carl", "KNOWS", "Ada"), ("Ada", "IS", "Ada")])
    add(built, [node("__Entity__", "Byron")])
    run = audit(built)
    assert found(run, "repeated_keys") == ["Byron", "Byron"]
    assert found(run, "repeated_relationships") == ["Ada —KNOWS→ Carl"]
    assert found(run, "self_loops") == ["Ada → Ada"]


def test_embeddings_that_are_missing_or_of_another_length(graph):
    add(graph, *frameworks.graphiti())
    for name, length in ("Ada", 3), ("Byron", 3), ("Carl", 2):
        edit(graph, name, name_embedding=[0.5] * length)
    run = audit(graph)
    assert (found(run, "missing_embeddings"), found(run, "mixed_embeddings")) == (
        ["entity Engine"],
        ["entity Carl"],
    )


def test_types_that_differ_only_in_spelling(embedded_graph):
    add(embedded_graph, *frameworks.graphiti())
    labels = {"1": "Organization", "2": "Organization", "3": "ORGANISATIONS", "4": "C++", "5": "C#"}
    nodes = [node(f"Entity:{label}", **person(name)[1]) for name, label in labels.items()]
    add(embedded_graph, nodes, [relates("1", "2", name="knows"), relates("2", "3", name="KNEW")])
    assert found(audit(embedded_graph), "type_spellings") == ["entity 3", "fact 1 —knows→ 2"]


def test_hubs_and_islands(built):
    spokes = [f"spoke {n}" for n in range(30)]
    add(
        built,
        [node("__Entity__", name) for name in ("hub", *spokes)],
        [("hub", "HAS", spoke) for spoke in spokes],
    )
    run = audit(built)
    assert (found(run, "hubs"), found(run, "islands")) == (["hub"], sorted(frameworks.ENTITIES))


def test_the_headline_is_never_rounded_up_to_all(built):
    summary = audit(built)._summary
    summary.health = Health(0.99999, 4, 3)
    assert headline(summary)[0].startswith("References intact: 99.9% trace back")


@pytest.mark.parametrize(
    ("folder", "profile", "repairs"),
    [
        ("graphrag-verbs", "graphrag", {"link": 17}),
        ("graphrag-dulce", "graphrag", {"link": 2, "prune": 1}),  # its document lists another run's chunks
        ("graphrag-legacy", "graphrag", {}),
        ("lightrag-nano-carol", "lightrag", {}),
    ],
)
def test_public_graphs_trace_back_whole_and_lose_nothing(shared_data, folder, profile, repairs):
    kgwork.import_graph(shared_data / folder, "graph.db")
    summary = audit("graph.db").summary
    assert (summary["profile"], summary["health"]["share"]) == (profile, 1)
    assert {kind: count for kind, count in summary["repairs"].items() if count} == repairs


def test_a_public_graph_with_empty_stores_has_lost_its_sources(shared_data):
    kgwork.import_graph(shared_data / "lightrag-nano-carol-empty-stores", "graph.db")
    run = audit("graph.db")
    assert planned(run) == []
    assert run.summary["verdict"].startswith(
        "The graph has 694 entities but no source at all. It has lost its"
    )


@pytest.mark.parametrize("seed", range(20))
def test_components_and_neighbours_are_those_that_networkx_finds_unaided(seed):
    chance = random.Random(seed)
    entities = chance.sample(range(10_000), 400)
    pairs = [*itertools.pairwise(entities[:200]), *(chance.choices(entities[150:], k=2) for _ in range(120))]
    network, graph = network_of(pd.DataFrame(pairs, columns=["start", "end"])), nx.Graph(pairs)
    assert sorted(own.tolist() for own in components(network)) == sorted(
        map(sorted, nx.connected_components(graph))
    )
    assert neighbour_counts(network).to_dict() == {item: len(set(graph[item]) - {item}) for item in graph}
