"""Situations that users of the frameworks have reported, each with its right outcome."""

import json
from pathlib import Path

import pytest

import kgwork
from kgwork._apply.journal import Batch, Journal
from tests.apply.test_interruptions import fail_at
from tests.helpers import frameworks
from tests.helpers.frameworks import chunk_id, episode, lightrag_sources, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    audit,
    chunk,
    content,
    edges,
    found,
    ids,
    node,
    planned,
    properties,
    read,
    remove,
    repair,
    settings,
    sha,
    skipped,
    titled,
    undo,
)


def episodes_by_fact(graph):
    return {
        relationship.properties["uuid"]: relationship.properties["episodes"]
        for relationship in read(graph)[1]
        if relationship.type == "RELATES_TO"
    }


def test_entities_that_never_got_a_mention(graph):
    nodes = [episode("P1", created_at="then"), person("E1"), person("E2"), person("E3")]
    add(graph, nodes, [("P1", "MENTIONS", "E3"), relates("E2", "E3", "P1")])
    assert planned(repair(graph)) == [("delete", "E1"), ("link", "E2")]
    (link,) = [relationship for relationship in read(graph)[1] if relationship.end == ids(graph)["E2"]]
    assert (link.type, sorted(link.properties)) == ("MENTIONS", ["created_at", "group_id", "uuid"])


def test_only_the_episode_node_was_deleted(graph):
    add(graph, [episode("P2"), person("A"), person("B")], [("P2", "MENTIONS", name) for name in "AB"])
    cited = {"F1": ["P1"], "F2": ["P1", "P2"], "F3": []}
    add(graph, [], [relates("A", "B", *episodes, uuid=name) for name, episodes in cited.items()])
    repair(graph)
    assert episodes_by_fact(graph) == {"F2": ["P2"], "F3": []}


def test_a_shared_summary_is_rebuilt_from_the_episode_that_stays(graph):
    nodes = [episode("P1", content="Eve is ill."), episode("P2", content="It rains. Eve sings.")]
    add(
        graph,
        [*nodes, person("Eve", summary="An ailing singer.")],
        [(p, "MENTIONS", "Eve") for p in ("P1", "P2")],
    )
    run = repair(graph, forget="P1")
    assert properties(graph)["Eve"]["summary"] == "Eve sings."
    assert found(run, "needs_regeneration") == []


def test_tracking_rows_go_with_their_entity_and_vectors_out_of_reach_are_named(graph):
    add(graph, *frameworks.lightrag())
    sources = lightrag_sources(["new"], entity_chunks={"Byron": {"chunk_ids": [chunk_id("old")]}})
    run = repair(graph, sources=sources)
    rows = run.findings().query("check == 'not_updated' and subject == 'entity Byron'")
    assert list(rows["detail"]) == ["vdb_entities, vdb_relationships"]
    assert all(run.summary["elsewhere"][store] for store in rows["detail"])
    changed = json.loads((run.path / "changed.json").read_text())["nodes"]
    assert [key["key"] for key in changed if key["action"] == "delete"] == ["Byron"]
    assert json.loads(Path(sources, "kv_store_entity_chunks.json").read_text()) == {}


def test_a_deleted_document_still_answers_through_its_triplets(graph):
    cites = {"E1": "C1", "E2": "C1", "E3": "C2"}
    nodes = [node("__Node__:__Entity__", name, triplet_source_id=source) for name, source in cites.items()]
    facts = [
        (a, "KNOWS", b, {"triplet_source_id": source})
        for a, b, source in [("E1", "E2", "C1"), ("E2", "E3", "C2")]
    ]
    add(graph, [*nodes, node("__Node__:Chunk", "C2", text="Something else.")], facts)
    repair(graph)
    assert (set(properties(graph)), edges(graph)) == ({"C2", "E2", "E3"}, [("E2", "KNOWS", "E3")])


def test_documents_that_left_the_corpus(graph, tmp_path):
    nodes = [node("__Document__", key) for key in ("D1", "D2")]
    add(graph, [*nodes, chunk("C1", "D1"), chunk("C2", "D2"), titled("E1", "C1"), titled("E2", "C1", "C2")])
    (tmp_path / "retired.txt").write_text("D1\n")
    repair(graph, forget_from="retired.txt")
    assert set(properties(graph)) == {"D2", "C2", "E2"}
    assert properties(graph)["E2"]["text_unit_ids"] == [sha("C2")]


def test_a_chunk_that_two_documents_share(graph):
    nodes = [node("Document", tag=name, fileName=name) for name in ("D1", "D2")]
    nodes += [node("Chunk", "C", fileName="D2"), node("__Entity__", "E")]
    add(graph, nodes, [("C", "PART_OF", "D1"), ("C", "PART_OF", "D2"), ("C", "HAS_ENTITY", "E")])
    assert planned(repair(graph, forget="D1")) == [("forget", "D1")]
    assert edges(graph) == [("C", "HAS_ENTITY", "E"), ("C", "PART_OF", "D2")]


def test_a_sweep_keeps_to_its_tenant_and_yields_to_an_ingest(graph):
    nodes = [episode("P", "A"), person("E1", "A"), person("E2", "B"), person("E3", "A")]
    add(graph, [*nodes, node("Community", uuid="k", name="K", group_id="A")], [("K", "HAS_MEMBER", "E1")])
    run = approved(graph, tenant="A")
    add(graph, [], [("P", "MENTIONS", "E3")])
    assert list(skipped(apply(run, graph))) == ["E3"]
    assert set(properties(graph)) == {"P", "E2", "E3"}  # the community goes with its only member
    assert "E2" not in run.findings().to_string()


def test_a_whole_batch_of_entities_lost_its_links(graph):
    add(graph, *frameworks.neo4j_graphrag())
    batch = [f"new {n}" for n in range(5)]
    add(graph, [node("__KGBuilder__:__Entity__", name=name) for name in batch], [("new 0", "KNOWS", "new 1")])
    run, before = approved(graph), content(graph)
    assert (found(run, "entities_without_source"), run.summary["repairs"]["link"]) == (batch, 0)
    with pytest.raises(kgwork.KgworkError, match="5 of 9 entities"):
        kgwork.apply(run, graph, report=False)
    assert content(graph) == before


def test_text_input_made_no_documents(graph):
    add(graph, *frameworks.neo4j_graphrag())
    remove(graph, "old", "new")
    run = audit(graph)
    assert (planned(run), run.summary["health"]["share"]) == ([], 1)


def test_the_model_typed_an_entity_as_a_document(graph):
    add(graph, *frameworks.graph_builder())
    nodes = [node("__Entity__:Document", "The Treaty"), node("Chunk", "stray"), node("__Entity__", "Clause")]
    links = [("new chunk", "HAS_ENTITY", "The Treaty"), ("stray", "PART_OF", "The Treaty")]
    add(graph, nodes, [*links, ("Clause", "PART_OF", "The Treaty")])
    run = audit(graph)
    assert (found(run, "label_clashes"), found(run, "chunks_without_document")) == (["The Treaty"], ["stray"])
    assert (run.summary["examined"]["documents"], found(run, "untraced_entities")) == (2, ["Clause"])
    with pytest.raises(kgwork.KgworkError, match="no document"):
        audit(graph, forget="The Treaty")


def test_an_element_id_now_belongs_to_another_node(graph):
    add(graph, *frameworks.neo4j_graphrag())
    add(
        graph,
        [
            node("__Entity__", name="orphan"),
            node("__Entity__", name="twin"),
            node("__Entity__", name="moved"),
        ],
    )
    run = approved(graph)
    remove(graph, "orphan", "twin", "moved")
    add(graph, [node("__Entity__", name=name) for name in ("a", "b", "c", "twin", "twin", "moved")])
    outcomes = skipped(apply(run, graph))
    assert outcomes["orphan"] == "orphan has changed or is gone."
    assert {"a", "b", "c", "twin"} <= set(properties(graph))
    assert "moved" not in properties(graph)


def test_many_orphans_and_a_hub_go_in_bounded_batches_that_survive_an_interruption(graph, monkeypatch):
    settings("batch_size = 50")
    names, tags = [f"orphan {n}" for n in range(300)], [f"tag {n}" for n in range(120)]
    add(graph, *frameworks.graph_builder())
    add(
        graph,
        [*(node("__Entity__:Thing", name) for name in ("hub", *names)), *(node("Tag", tag) for tag in tags)],
        [("hub", "HAS", tag) for tag in tags],
    )
    original, run = content(graph), approved(graph)
    fail_at(monkeypatch, Batch, 4)
    with pytest.raises(kgwork.KgworkError, match="No space left"):
        apply(run, graph)
    assert skipped(apply(run, graph)) == {}
    batches = Journal(run.path / "journal.jsonl").applied_batches_last_first()
    *others, hub = sorted(sum(len(entry.changes) for entry in batch.entries) for batch in batches)
    assert (max(others), hub) == (50, 121)  # a repair is never split
    undo(run, graph)
    assert content(graph) == original
