"""What an audit proposes under the `graphrag` profile."""

from pathlib import Path

import pytest

import kgwork
from kgwork._profiles import schema
from tests.helpers.graphs import (
    add,
    apply,
    audit,
    chunk,
    edges,
    found,
    node,
    planned,
    properties,
    related,
    remove,
    repair,
    sha,
    skipped,
    titled,
)


@pytest.fixture
def graph(embedded_graph):
    documents = [node("__Document__", "d1", tag="d1", title="one.txt"), node("__Document__", "d2")]
    add(embedded_graph, [*documents, chunk("c1", "d1"), chunk("c2", "d2")])
    return embedded_graph


def test_a_fact_goes_only_when_it_had_sources_and_all_are_dead(graph):
    facts = [related("A", "B", "gone"), related("B", "A", "gone", "c1"), related("A", "A")]
    add(graph, [titled("A", "c1"), titled("B", "c1")], facts)
    assert planned(repair(graph)) == [("delete", "A → B"), ("prune", "B → A")]
    assert edges(graph) == [("A", "RELATED", "A"), ("B", "RELATED", "A")]


def test_an_entity_is_supported_by_its_facts_and_never_by_a_neighbour(graph):
    entities = [
        titled("A", "c1"),
        titled("BY FACT", "gone"),
        titled("BY NEIGHBOUR", "gone"),
        titled("NO FACTS", "c1"),
    ]
    add(graph, entities, [related("A", "BY FACT", "c2"), related("A", "BY NEIGHBOUR")])
    run = repair(graph)
    assert planned(run) == [("delete", "BY NEIGHBOUR"), ("link", "BY FACT"), ("prune", "BY FACT")]
    assert properties(graph)["BY FACT"]["text_unit_ids"] == [sha("c2")]
    assert found(run, "entities_without_facts") == ["NO FACTS"]


def test_deleting_an_entity_with_no_dead_source_is_unconfirmed(graph):
    add(graph, [titled("A", "c1"), titled("WITH FACT"), titled("BARE")], [related("A", "WITH FACT")])
    repairs = audit(graph).repairs()
    assert dict(zip(repairs["subject"], repairs["unconfirmed"], strict=True)) == {
        "WITH FACT": True,
        "BARE": True,
    }


def test_an_id_of_another_shape_is_unknown(graph):
    add(graph, [node("__Entity__", title="A", text_unit_ids=["by hand", sha("gone")])])
    assert found(repair(graph), "unknown_references") == ["entity A"]
    assert properties(graph)["A"]["text_unit_ids"] == ["by hand"]


def test_a_chunk_without_a_document_is_unknown_unless_the_profile_says_otherwise(graph):
    add(graph, [titled("A", "c1"), titled("B", "c1", "c2")])
    remove(graph, "d1")
    run = audit(graph)
    assert (planned(run), found(run, "chunks_without_document")) == ([], [sha("c1")])

    built_in = Path(schema.__file__).with_name("builtin") / "graphrag.toml"
    Path("strict.toml").write_text("every_chunk_has_document = true\n" + built_in.read_text())
    repair(graph, profile="strict.toml")
    assert set(properties(graph)) == {"d2", "c2", "B"}
    assert properties(graph)["B"]["text_unit_ids"] == [sha("c2")]


def test_back_references_are_pruned_and_support_nothing(graph):
    a, b = (sha(title)[:32] for title in "AB")
    add(graph, [chunk("c3", "d1", entity_ids=[a, b]), titled("A", "c3"), titled("B", "gone")])
    run = audit(graph)
    kgwork.approve(run, kinds="prune", reviewer="test")
    assert "needs repair 1" in skipped(apply(run, graph))[sha("c3")]
    repair(graph)
    assert properties(graph)["c3"]["entity_ids"] == [a]


def test_a_list_whose_table_is_absent_is_left_alone(graph):
    add(graph, [chunk("c3", "d1", covariate_ids=[sha("claim")[:32]]), titled("A", "c3")])
    assert planned(audit(graph)) == []


def test_a_graph_that_lost_all_its_chunks_is_not_emptied(graph):
    add(graph, [titled("A", "c1"), titled("B")])
    remove(graph, "c1", "c2")
    run = audit(graph)
    assert planned(run) == []
    assert "no source at all" in run.summary["verdict"]


def test_forget_keeps_what_another_document_supports_and_says_what_it_leaves(graph):
    community = node("__Community__", "k", entity_ids=[sha(title)[:32] for title in ("ALONE", "BOTH")])
    claim = node("__Covariate__", "claim", text_unit_id=sha("c1"))
    add(
        graph,
        [
            chunk("shared", "d1", "d2"),
            titled("ALONE", "c1"),
            titled("BOTH", "c1", "c2"),
            titled("SHARED", "shared"),
            community,
            claim,
        ],
        [
            related("ALONE", "BOTH", "c1"),
            related("BOTH", "SHARED", "c1"),
            related("SHARED", "BOTH", "c1", "c2"),
        ],
    )
    run = repair(graph, forget="one.txt")
    after = properties(graph)
    assert set(run.repairs()["kind"]) == {"forget"}
    assert set(after) == {"d2", "c2", "shared", "BOTH", "SHARED", "k"}
    assert edges(graph) == [("SHARED", "RELATED", "BOTH")]
    assert (after["shared"]["document_ids"], after["BOTH"]["text_unit_ids"]) == (["d2"], [sha("c2")])
    assert after["k"]["entity_ids"] == [sha("BOTH")[:32]]
    assert {"entity BOTH", "fact SHARED → BOTH"} <= set(found(run, "forget_survivors"))


def test_the_neo4j_import_is_read_and_repaired_by_its_links(embedded_graph):
    nodes = [node("__Document__", "d"), node("__Chunk__", sha("c"), tag="c")]
    nodes += [node("__Entity__", name=name) for name in ("LINKED", "BY FACT", "NO FACTS")]
    links = [("c", "PART_OF", "d"), ("c", "HAS_ENTITY", "LINKED"), ("c", "HAS_ENTITY", "NO FACTS")]
    add(embedded_graph, nodes, [*links, related("LINKED", "BY FACT", "c")])
    assert planned(repair(embedded_graph)) == [("link", "BY FACT")]
    assert ("c", "HAS_ENTITY", "BY FACT") in edges(embedded_graph)
