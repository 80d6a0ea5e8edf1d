"""What is particular to each framework: what it leaves unrecorded, and what it writes on purpose."""

import json
from pathlib import Path

import pytest

import kgwork
from tests.helpers import frameworks, lightrag_folders
from tests.helpers.frameworks import chunk_id, episode, joined, lightrag_sources, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    audit,
    edges,
    edit,
    found,
    node,
    planned,
    properties,
    remove,
    repair,
    skipped,
    undo,
)


def test_an_unfinished_node_is_left_to_its_writer(graph):
    add(graph, *frameworks.neo4j_graphrag())
    add(graph, [node("__Entity__", name="late", __tmp_internal_id="7"), node("__Entity__", name="lost")])
    assert planned(audit(graph)) == [("delete", "lost")]


@pytest.mark.parametrize(("typed", "untyped"), [("__Entity__:Thing", "__Entity__"), ("Thing", "Thing")])
def test_langchains_unlisted_ends_are_reported_and_stay(graph, typed, untyped):
    add(graph, *frameworks.langchain(typed))
    add(graph, [node(untyped, "Unlisted"), node("Session", "chat")], [("Carl", "OWNS", "Unlisted")])
    run = audit(graph)
    assert (planned(run), found(run, "entities_without_source")) == ([], ["Unlisted"])
    assert found(audit(graph, forget="old.txt"), "forget_leftovers") == ["Ada → Carl", "Carl → Unlisted"]


def test_an_unlisted_end_goes_with_its_last_neighbour(embedded_graph):
    add(embedded_graph, *frameworks.langchain())
    add(embedded_graph, [node("__Entity__", "Unlisted")], [("Byron", "OWNS", "Unlisted")])
    repair(embedded_graph, forget="old.txt")
    assert "Unlisted" not in properties(embedded_graph)


def test_the_second_look_spares_what_a_surviving_text_names(graph):
    add(graph, *frameworks.llamaindex())
    remove(graph, "old chunk")
    edit(graph, "new chunk", text="ADA met\ncarl, who built an Engine.")
    run = repair(graph)
    assert found(run, "found_in_text") == ["entity Ada", "fact Ada → Carl"]
    assert properties(graph)["Ada"]["triplet_source_id"] == "old chunk"
    assert properties(graph)["Carl"]["triplet_source_id"] == "new chunk"


def test_a_text_that_spells_a_name_with_an_accent_saves_it(embedded_graph):
    add(embedded_graph, *frameworks.llamaindex())
    remove(embedded_graph, "old chunk")
    add(embedded_graph, [node("__Node__:Chunk", "other", text="Lord BYRÓN wrote.")])
    assert "entity Byron" in found(audit(embedded_graph), "found_in_text")


def test_a_text_that_comes_after_the_audit_saves_what_it_names(graph):
    add(graph, *frameworks.llamaindex())
    remove(graph, "old chunk")
    run = approved(graph)
    add(graph, [node("__Node__:Chunk", "later", text="Lord Byron wrote.")])
    assert skipped(apply(run, graph)) == {"Byron": "A text that came after the audit names Byron."}


def test_an_empty_node_that_stands_for_a_chunk_confirms_nothing(embedded_graph):
    add(embedded_graph, *frameworks.llamaindex())
    add(embedded_graph, [node("__Node__", "x"), node("__Node__:__Entity__", "Zed", triplet_source_id="x")])
    run = audit(embedded_graph)
    assert (planned(run), found(run, "unknown_references")) == ([], ["entity Zed"])


def test_a_missing_episode_that_one_fact_cites_is_unknown(embedded_graph):
    add(embedded_graph, *frameworks.graphiti())
    add(embedded_graph, [person("X"), person("Y")], [relates("X", "Y", "never existed")])
    run = audit(embedded_graph)
    assert (planned(run), found(run, "unknown_references")) == ([], ["fact X —KNOWS→ Y"])


def test_parallel_facts_are_told_apart_by_their_keys(graph):
    add(graph, [episode("a"), episode("b"), person("X"), person("Y")], [("b", "MENTIONS", n) for n in "XY"])
    add(graph, [], [relates("X", "Y", *cited, uuid="".join(cited)) for cited in ("a", "ab", "b")])
    run = repair(graph, forget="a")
    assert edges(graph).count(("X", "RELATES_TO", "Y")) == 2
    assert found(run, "repeated_relationships") == []
    changed = json.loads((run.path / "changed.json").read_text())
    assert [(key["action"], key["key"]) for key in changed["relationships"]] == [
        ("delete", "a"),
        ("update", "ab"),
    ]


@pytest.fixture
def lightrag(graph):
    add(graph, *frameworks.lightrag())
    return graph


def entity_of(name, **values):
    return node("base", tag=name, entity_id=name, **values)


@pytest.mark.parametrize("sources", [None, [], ["another graph's"]])
def test_without_its_sources_nothing_is_dead(lightrag, sources):
    run = audit(lightrag, sources=None if sources is None else lightrag_sources(sources))
    assert planned(run) == []
    assert "no source at all" in run.summary["verdict"]
    assert "--sources" in run.summary["verdict"]


def test_placeholders_and_other_words_are_never_dead(lightrag):
    words = ["manual_creation", "UNKNOWN", "", "my notes"]
    add(lightrag, [entity_of(f"by {word}", source_id=word) for word in words])
    run = audit(lightrag, sources=lightrag_sources())
    assert (planned(run), found(run, "unknown_references")) == ([], ["entity by my notes"])


@pytest.mark.parametrize("cut", [{"truncate": "FIFO 1/2"} | joined("gone"), joined(*map(str, range(200)))])
def test_a_cut_list_gets_a_second_look_unless_its_full_one_is_known(lightrag, cut):
    add(lightrag, [entity_of("built", **cut), entity_of("unseen", **cut), entity_of("listed", **cut)])
    full = {"listed": {"chunk_ids": [chunk_id("gone"), chunk_id("new")]}}
    run = repair(lightrag, sources=lightrag_sources(entity_chunks=full))
    assert planned(run) == [("delete", "unseen"), ("prune", "listed")]
    assert found(run, "found_in_text") == ["entity built"]
    assert properties(lightrag)["listed"]["source_id"] == chunk_id("new")


def test_outside_sources_are_read_again_at_apply(lightrag):
    run = approved(lightrag, sources=lightrag_sources(["new"]))
    lightrag_sources(["old", "new"])
    outcomes = apply(run, lightrag)
    assert set(outcomes["outcome"]) == {"skipped"}
    assert "kv_store_text_chunks.json" in skipped(outcomes)["Byron"]


def test_outside_sources_that_cannot_be_read_stop_the_apply(lightrag):
    run = approved(lightrag, sources=lightrag_sources(["new"]))
    Path("sources/kv_store_text_chunks.json").write_text('{"chunk-')
    with pytest.raises(kgwork.KgworkError, match="cannot be read"):
        apply(run, lightrag)
    assert "Byron" in properties(lightrag)


def test_one_workspaces_sources_never_judge_another(lightrag):
    add(lightrag, [node("other", tag="Zed", entity_id="Byron", **joined("elsewhere"))])
    lightrag_sources(["new"], "sources/base")
    with pytest.raises(kgwork.KgworkError, match="--tenant one of 'base', 'other'"):
        audit(lightrag, sources="sources/base")
    repair(lightrag, sources="sources", tenant="base")
    assert set(properties(lightrag)) == {"Ada", "Carl", "Engine", "Zed"}


def test_a_forget_reaches_every_store_of_a_folder_and_undo_brings_it_back(graph):
    original = lightrag_folders.parsed(folder := lightrag_folders.write_folder())
    kgwork.import_graph(folder, graph)
    run = repair(graph, forget="a.txt")
    kgwork.export_graph(folder, graph, format="lightrag")
    after = lightrag_folders.parsed(folder)
    assert [word for word in ("Byron", "Marzipan", "doc-a", "a.txt", "'a0'") if word in str(after)] == []
    assert (set(after["nodes"]), set(after["text_chunks"])) == ({"Ada", "Carl"}, {"b0", "both"})
    assert "The input files" in run.summary["elsewhere"]
    undo(run, graph)
    kgwork.export_graph(folder, graph, format="lightrag")
    assert lightrag_folders.parsed(folder) == original


def test_only_the_default_workspace_is_judged_by_the_folder_above_the_others(embedded_graph):
    add(embedded_graph, *frameworks.lightrag())
    add(embedded_graph, [node("other", tag=name, entity_id=name, **joined(name)) for name in ("new", "Zed")])
    with pytest.raises(kgwork.KgworkError, match="may hold another tenant's sources"):
        audit(embedded_graph, sources=lightrag_sources(), tenant="other")
    with pytest.raises(kgwork.KgworkError, match="may hold another tenant's sources"):
        audit(embedded_graph, sources=lightrag_sources(folder="other"), tenant="base")
    assert planned(audit(embedded_graph, sources=lightrag_sources(), tenant="base")) == []


@pytest.mark.parametrize(
    "stores",
    [
        {"doc_status": {"doc-new": {"chunks_list": [chunk_id("old")]}}},
        {"text_chunks": {chunk_id("old"): {"content": frameworks.TEXTS["old"], "full_doc_id": "doc-new"}}},
        {"text_chunks": {chunk_id("old"): {"content": "A new version.", "full_doc_id": "doc-old"}}},
    ],
)
def test_a_forget_is_skipped_if_its_outside_chunk_has_changed(embedded_graph, stores):
    add(embedded_graph, *frameworks.lightrag())
    run = approved(embedded_graph, sources=lightrag_sources(), forget="old.txt")
    lightrag_sources(**stores)
    assert set(apply(run, embedded_graph)["outcome"]) == {"skipped"}


def test_a_prune_never_leaves_what_reads_as_made_by_hand(embedded_graph):
    add(embedded_graph, *frameworks.lightrag())
    add(
        embedded_graph, [entity_of("X", **joined("gone"))], [("X", "DIRECTED", "Ada", {"source_id": "notes"})]
    )
    run = audit(embedded_graph, sources=lightrag_sources())
    assert (planned(run), found(run, "dead_references")) == ([], ["entity X"])


def test_an_empty_full_list_supports_nothing(embedded_graph):
    add(embedded_graph, *frameworks.lightrag())
    sources = lightrag_sources(entity_chunks={"Byron": {"chunk_ids": []}})
    repair(embedded_graph, sources=sources, forget="old.txt")
    assert "Byron" not in properties(embedded_graph)


def test_what_a_forgotten_chunk_mentions_goes_or_is_named(embedded_graph):
    add(embedded_graph, *frameworks.langchain())
    edit(embedded_graph, "Byron", text="A quotation.")
    add(embedded_graph, [node("Thing", "unmarked")], [("old chunk", "MENTIONS", "unmarked")])
    run = repair(embedded_graph, forget="old.txt")
    assert "Byron" not in properties(embedded_graph)
    assert [subject for subject in found(run, "forget_leftovers") if subject.startswith("Thing #")]


def test_a_relation_that_ends_at_a_stub_supports_its_entity(embedded_graph):
    add(embedded_graph, *frameworks.llamaindex())
    wrote = "Byron", "WROTE", "Poetry", {"triplet_source_id": "new chunk"}
    add(embedded_graph, [node("__Node__:Chunk", "Poetry")], [wrote])
    repair(embedded_graph, forget="old.txt")
    assert wrote[:3] in edges(embedded_graph)


def test_a_forget_is_not_approved_without_a_repair_that_it_needs(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    add(embedded_graph, [node("Chunk", "loose", text="x")], [("loose", "HAS_ENTITY", "Byron")])
    Path("strict.toml").write_text('extends = "graph-builder"\nevery_chunk_has_document = true')
    run = audit(embedded_graph, profile="strict.toml", forget="old.txt")
    with pytest.raises(kgwork.KgworkError, match="The forget needs repair 1"):
        kgwork.approve(run, repairs=run.repairs().query("kind == 'forget'")["repair"], reviewer="test")
    assert 1 in set(kgwork.approve(run, kinds="forget", reviewer="test")["repair"])
