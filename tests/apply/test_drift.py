"""The graph changes between audit and apply, or between apply and undo. Nothing may be lost."""

import pytest

import kgwork
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    attribute,
    chunk,
    content,
    document,
    edges,
    edit,
    entity,
    node,
    properties,
    related,
    remove,
    repair,
    settings,
    sha,
    skipped,
    titled,
    undo,
)

D1, GONE = "doc://docid-1", "doc://docid-9"


@pytest.fixture(autouse=True)
def _damaged(graph):
    add(
        graph,
        [document("docid-1"), entity("orphan", GONE), entity("stale", D1, GONE), entity("unlinked", D1)],
        [("stale", "SOURCE", "docid-1"), ("orphan", "KNOWS", "stale", {"since": 1})],
    )


def test_a_document_ingested_again_stops_what_rested_on_its_absence(graph):
    run = approved(graph)
    add(graph, [document("docid-9")])
    reason = "docid-9 was missing at the audit, and exists now."
    assert skipped(apply(run, graph)) == {"orphan": reason, "stale": reason}
    assert properties(graph)["stale"]["[a]"] == attribute(D1, GONE)
    assert {("orphan", "KNOWS", "stale"), ("unlinked", "SOURCE", "docid-1")} <= set(edges(graph))


def test_a_returning_id_with_spaces_stops_the_cut(graph):
    edit(graph, "stale", **{"[a]": attribute(("see kg://ada lovelace, the mathematician", D1))})
    run = approved(graph)
    add(graph, [entity("ada lovelace", D1)])
    assert list(skipped(apply(run, graph))) == ["stale"]


@pytest.mark.parametrize(
    "relationship", [("orphan", "SOURCE", "docid-1"), ("orphan", "KNOWS", "stale", {"since": 1})]
)
def test_a_relationship_added_after_planning_stops_the_deletion_whole(graph, relationship):
    run = approved(graph)
    add(graph, relationships=[relationship])
    assert "has gained a relationship" in skipped(apply(run, graph))["orphan"]
    assert len([edge for edge in edges(graph) if edge[0] == "orphan"]) == 2


def test_any_edit_stops_a_deletion_but_only_what_it_read_stops_a_prune(graph):
    run = approved(graph)
    edit(graph, "orphan", embedding=[0.5])
    edit(graph, "stale", embedding=[0.5])
    edit(graph, "unlinked", **{"[a]": "[]"})
    assert set(skipped(apply(run, graph))) == {"orphan", "unlinked"}
    assert properties(graph)["stale"] == {"id": "stale", "[a]": attribute(D1), "embedding": [0.5]}


def test_a_key_that_is_now_repeated_is_ambiguous(graph):
    run = approved(graph)
    add(graph, [entity("unlinked", D1)])
    reason = "unlinked cannot be told from another node with the id 'unlinked'."
    assert skipped(apply(run, graph)) == {"unlinked": reason}


def test_nodes_that_have_swapped_their_keys_are_not_taken_for_each_other(graph):
    run = approved(graph)
    for old, new in ("unlinked", "between"), ("docid-1", "unlinked"), ("between", "docid-1"):
        edit(graph, old, id=new)
    assert skipped(apply(run, graph))["unlinked"] == "unlinked is gone: no Entity has the id 'unlinked'."
    assert edges(graph) == [("stale", "SOURCE", "unlinked")]


def test_a_link_that_someone_else_made_is_neither_doubled_nor_undone(graph):
    run = approved(graph)
    add(graph, relationships=[("unlinked", "SOURCE", "docid-1")])
    before = content(graph)
    apply(run, graph)
    assert edges(graph).count(("unlinked", "SOURCE", "docid-1")) == 1
    undo(run, graph)
    assert content(graph) == before


def test_protection_given_after_planning_holds(graph):
    run = approved(graph)
    settings('[[protect]]\nproperties = {id = ["orphan", "stale"]}')
    assert skipped(apply(run, graph)) == {name: f"{name} is protected now." for name in ("orphan", "stale")}


def test_a_keyless_node_is_known_by_its_content_and_neighbours(graph):
    add(graph, [entity(None, D1, name="same")], [("same", "KNOWS", "stale")])
    run = approved(graph)
    remove(graph, "same")
    add(graph, [entity(None, D1, name="same")], [("same", "KNOWS", "unlinked")])
    assert skipped(apply(run, graph)) == {"same": "same has changed or is gone."}


def test_a_forget_does_not_start_if_its_document_has_changed(graph):
    run = kgwork.audit(graph, forget="docid-1", report=False)
    kgwork.approve(run, kinds="forget", reviewer="test")
    edit(graph, "docid-1", version=2)
    before = content(graph)
    assert set(skipped(apply(run, graph))) == {"docid-1", "stale", "unlinked"}
    assert content(graph) == before


def test_a_chunk_that_is_back_saves_its_entities_and_facts(graph):
    nodes = [
        node("__Document__", "d"),
        chunk("c", "d"),
        titled("A", "c"),
        titled("B", "c"),
        titled("C", "back"),
    ]
    add(graph, nodes, [related("A", "B", "back"), related("B", "A", "back", "c")])
    run = approved(graph, profile="graphrag")
    add(graph, [chunk("back", "d")])
    assert set(skipped(apply(run, graph))) == {"C", "A → B", "B → A"}


def test_undo_never_overwrites_a_later_edit_and_can_be_retried(graph):
    original = content(graph)
    run = repair(graph)
    edit(graph, "stale", **{"[a]": "later"})
    add(graph, [entity("orphan", D1)])
    assert skipped(undo(run, graph)) == {
        "stale": "[a] of stale has changed.",
        "orphan": "The key orphan is in use again.",
    }
    assert properties(graph)["stale"]["[a]"] == "later"

    edit(graph, "stale", **{"[a]": attribute(D1)})
    remove(graph, "orphan")
    assert sorted(undo(run, graph)["outcome"]) == ["undone", "undone"]
    assert content(graph) == original


def test_a_stand_in_for_a_lost_neighbour_lets_undo_bring_an_entity_back(graph):
    run = repair(graph)
    remove(graph, "stale")
    assert skipped(undo(run, graph))["orphan"] == "stale is gone: no Entity has the id 'stale'."
    add(graph, [entity("stale")])
    assert "orphan" not in skipped(undo(run, graph))
    assert ("orphan", "KNOWS", "stale") in edges(graph)


def test_undo_keeps_a_link_while_the_prune_that_needed_it_stands(graph):
    add(graph, [entity("a", (D1, GONE))])
    run = repair(graph)
    edit(graph, "a", **{"[a]": "later"})
    assert "still rests on it" in skipped(undo(run, graph))["a"]
    assert ("a", "SOURCE", "docid-1") in edges(graph)


def test_several_runs_are_undone_newest_first(graph):
    add(graph, [entity(None, D1, name="keyless")])
    original = content(graph)
    first = repair(graph)
    between = content(graph)
    second = repair(graph, forget="docid-1")
    assert len(skipped(undo(first, graph))) == 4
    assert (skipped(undo(second, graph)), content(graph)) == ({}, between)
    assert (skipped(undo(first, graph)), content(graph)) == ({}, original)


@pytest.mark.parametrize("hub", [node("User", "hub"), node("Topic", name="hub")], ids=["keyed", "keyless"])
def test_a_busy_neighbour_outside_the_profile_stops_neither_apply_nor_undo(graph, hub):
    add(graph, [hub], [("hub", "LIKES", "orphan")])
    run = approved(graph)
    add(graph, [entity("new 1")], [("hub", "LIKES", "new 1")])
    assert skipped(apply(run, graph)) == {}
    add(graph, [entity("new 2")], [("hub", "LIKES", "new 2")])
    assert skipped(undo(run, graph)) == {}
    assert ("hub", "LIKES", "orphan") in edges(graph)


def test_a_prune_checks_the_link_that_an_earlier_apply_made_for_it(graph):
    add(graph, [entity("a", (D1, GONE))])
    run = kgwork.audit(graph, report=False)
    kgwork.approve(run, kinds="link", reviewer="test")
    apply(run, graph)
    remove(graph, "docid-1")
    add(graph, [document("docid-1")])
    kgwork.approve(run, all=True, reviewer="test")
    assert "is gone" in skipped(apply(run, graph))["a"]


def test_a_forget_does_not_start_if_a_step_that_needs_another_would_be_skipped(graph):
    nodes = [node("__Document__", "d"), chunk("c", "d"), titled("A", "c")]
    add(graph, [*nodes, node("__Community__", "k", entity_ids=[sha("A")[:32]])])
    run = approved(graph, profile="graphrag", forget="d")
    assert [row.needs for row in run.repairs().itertuples() if row.subject == "k"] == [[1]]
    edit(graph, "k", entity_ids=[])
    before = content(graph)
    assert len(skipped(apply(run, graph))) == 4
    assert content(graph) == before


def test_undo_does_not_double_a_key_under_another_label_of_the_role(graph):
    run = repair(graph)
    add(graph, [entity("orphan", labels="Innovator")])
    assert skipped(undo(run, graph)) == {"orphan": "The key orphan is in use again."}


@pytest.mark.parametrize("ingested_again", [False, True])
def test_undo_restores_a_repeated_key_unless_it_has_been_written_since(graph, ingested_again):
    twins = [node("__Chunk__", sha("same"), tag=f"of {letter}", document_id=letter) for letter in "de"]
    add(graph, [node("__Document__", "d"), node("__Document__", "e"), *twins, titled("A", "same")])
    run = repair(graph, profile="graphrag", forget="d")
    add(graph, twins[:ingested_again])
    if ingested_again:
        before = content(graph)
        with pytest.raises(kgwork.KgworkError, match=f"The key {sha('same')} is in use again"):
            undo(run, graph)
        assert content(graph) == before
    else:
        assert skipped(undo(run, graph)) == {}
