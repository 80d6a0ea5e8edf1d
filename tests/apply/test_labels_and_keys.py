"""A run changes labels, keys and the types of relationships. No planner does, so the tests plan them."""

import json

import pytest

from kgwork._graph.changes import RelabelNode, RetypeRelationship, UpdateNode
from kgwork._graph.connect import open_store
from kgwork._graph.model import Lookup
from kgwork._plan.seal import seal
from tests.apply.test_interruptions import command, kill
from tests.helpers.extractions import commit, hits, result
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    content,
    edges,
    edit,
    entity,
    ids,
    properties,
    read,
    renumber,
    settings,
    skipped,
    undo,
)
from tests.helpers.merges import assert_undone, linked

BATCHES = pytest.mark.parametrize("batch_size", [1, 100], ids=["a batch each", "one batch"])


@pytest.fixture
def plan(monkeypatch):
    """An approved run with these repairs. Each is a change, a list of them, or a function of the draft."""

    def planned(graph, *repairs):
        def with_repairs(draft, store):
            for number, given in enumerate(repairs, 1):
                made = given(draft) if callable(given) else given
                changes = made if isinstance(made, list) else [made]
                draft.add("prune", min(ids(graph).values()), "A test.", changes, subject=str(number))
            return seal(draft, store)

        monkeypatch.setattr("kgwork._api.reading.seal", with_repairs)
        return approved(graph)

    return planned


def people(graph):
    """Also the element ids, by key."""
    entities = [(key, key.upper(), "d1") for key in "abc"]
    return linked(graph, *entities, facts=[("a", "KNOWS", "b", {"text": "long " * 999})]), ids(graph)


def rekey(node, before, after):
    return UpdateNode(node, {"id": before}, {"id": after})


def note(node, text="x"):
    return UpdateNode(node, {"note": None}, {"note": text})


def labels(graph):
    return {stored.properties.get("id"): stored.labels for stored in read(graph)[0]}


def retype(type):
    return lambda draft: RetypeRelationship(draft.edge(*draft.snapshot.fact.values()), type)


@BATCHES
def test_later_repairs_and_the_undo_find_a_node_under_its_new_key_and_labels(graph, plan, batch_size):
    settings(f"batch_size = {batch_size}")
    original, node = people(graph)
    run = plan(
        graph,
        rekey(node["a"], "a", "z"),
        RelabelNode(node["a"], ("Entity",), ("Person", "Author")),
        rekey(node["b"], "b", "a"),
        rekey(node["a"], "z", "b"),
        note(node["a"]),
        retype("LOVES"),
    )
    renumber(graph)
    assert skipped(apply(run, graph)) == {}
    assert (labels(graph)["b"], properties(graph)["b"]["note"]) == (("Author", "Person"), "x")
    assert [edge for edge in edges(graph) if edge[1] != "SOURCE"] == [("b", "LOVES", "a")]
    renumber(graph)
    assert_undone(run, graph, original)


@BATCHES
def test_a_key_that_is_taken_is_a_skip(graph, plan, batch_size):
    settings(f"batch_size = {batch_size}")
    _, node = people(graph)
    add(graph, [(("Topic",), {"id": "a", "tag": "topic"})])
    original, topic = content(graph), ids(graph)["topic"]
    run = plan(
        graph,
        rekey(node["a"], "a", "b"),
        rekey(node["b"], "b", "z"),
        rekey(node["c"], "c", "z"),
        RelabelNode(topic, ("Topic",), ("Innovator", "Topic")),
        rekey(node["c"], "c", None),
        [rekey(node["c"], "c", "y"), RelabelNode(node["c"], ("Other",), ())],
        note(node["c"]),
    )
    reasons = skipped(apply(run, graph))
    assert (list(reasons), reasons["1"]) == (
        list("13456"),
        "Another node has the id 'b', so A cannot have it.",
    )
    assert (properties(graph)["c"]["note"], "z" in properties(graph)) == ("x", True)
    assert_undone(run, graph, original)


def test_undo_does_not_give_back_a_key_that_is_in_use_again(graph, plan):
    original, node = people(graph)
    apply(run := plan(graph, rekey(node["a"], "a", "z")), graph)
    edit(graph, "c", id="a")
    before = content(graph)
    assert (list(skipped(undo(run, graph))), content(graph)) == (["1"], before)
    edit(graph, "a", id="c")
    assert_undone(run, graph, original)


@BATCHES
def test_one_of_two_twins_gets_a_key_of_its_own_and_gives_it_back(graph, plan, batch_size):
    settings(f"batch_size = {batch_size}")
    people(graph)
    add(graph, [entity("a", "doc://d1", tag="twin")], [("twin", "SOURCE", "d1")])
    original, twin = content(graph), ids(graph)["twin"]
    run = plan(graph, note(twin), rekey(twin, "a", "z"), UpdateNode(twin, {"note": "x"}, {"note": "y"}))
    assert (skipped(apply(run, graph)), properties(graph)["twin"]["id"]) == ({}, "z")
    assert_undone(run, graph, original)


@BATCHES
def test_a_node_without_a_key_is_still_known_when_its_neighbour_is_renamed(graph, plan, batch_size):
    settings(f"batch_size = {batch_size}")
    _, node = people(graph)
    alike = [entity(None, "doc://d1", name="same") for _ in "ab"]
    for keyless, neighbour in zip(alike, "ab", strict=True):
        add(graph, [keyless], [("same", "SOURCE", "d1"), ("same", "NEAR", neighbour)])
    original = content(graph)
    (near_a,) = (edge.start for edge in read(graph)[1] if (edge.type, edge.end) == ("NEAR", node["a"]))
    run = plan(
        graph,
        note(near_a),
        rekey(node["a"], "a", "z"),
        RelabelNode(node["a"], ("Entity",), ("Entity", "Person")),
        RelabelNode(near_a, ("Entity",), ("Thing",)),
    )
    renumber(graph)
    assert (skipped(apply(run, graph)), labels(graph)["z"]) == ({}, ("Entity", "Person"))
    assert_undone(run, graph, original)


def test_a_key_that_the_run_gives_is_no_longer_missing(embedded_graph, plan):
    _, node = people(embedded_graph)

    def needing_it_gone(draft):
        draft.repairs[-1].conditions += draft.missing([Lookup("Entity", "id")], ["z"])
        return note(node["c"])

    run = plan(embedded_graph, rekey(node["a"], "a", "z"), note(node["b"]), needing_it_gone)
    assert skipped(apply(run, embedded_graph)) == {"2": "z was missing at the audit, and exists now."}


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["Batch", "Settled"], ids=["before the commit", "after the commit"])
def test_a_killed_apply_and_a_killed_undo_find_the_node(graph, plan, moment):
    settings("batch_size = 1")
    original, node = people(graph)
    relabel = RelabelNode(node["a"], ("Entity",), ("Person",))
    run = plan(graph, rekey(node["a"], "a", "y"), [relabel, rekey(node["a"], "y", "z")], note(node["a"]))
    kill(moment, command("apply", run, graph))
    assert (skipped(apply(run, graph)), labels(graph)["z"]) == ({}, ("Person",))
    kill(moment, command("undo", run, graph))
    assert_undone(run, graph, original)


def test_a_uniqueness_constraint_holds_on_the_way(neo4j_graph, cypher, plan):
    original, node = people(neo4j_graph)
    cypher("CREATE CONSTRAINT one_each FOR (x:Entity) REQUIRE x.id IS UNIQUE")
    try:
        run = plan(
            neo4j_graph, [RelabelNode(node["a"], ("Entity",), ("Person",)), rekey(node["a"], "a", "b")]
        )
        assert skipped(apply(run, neo4j_graph)) == {}
        assert_undone(run, neo4j_graph, original)
    finally:
        cypher("DROP CONSTRAINT one_each")


@pytest.mark.keeps_indexes
def test_search_follows_the_labels(graph, plan):
    commit(result("d", "Ada"), graph)
    (ada,) = (stored.id for stored in read(graph)[0] if stored.properties.get("name") == "Ada")
    apply(run := plan(graph, RelabelNode(ada, ("Entity",), ("Archived",))), graph)
    with open_store(graph) as store:
        (index := store.search_index()).catch_up()
        assert ada not in index.named("Ada", 10)
    undo(run, graph)
    assert hits(graph, "Ada") == ["Ada"]


def test_they_are_shown_in_the_changes_the_report_and_changed_json(embedded_graph, plan):
    _, node = people(embedded_graph)
    relabel = RelabelNode(node["a"], ("Entity",), ("Entity", "Person"))
    run = plan(embedded_graph, retype("LOVES"), relabel, rekey(node["a"], "a", "z"))
    assert run.changes()[["name", "property", "before", "after"]].to_numpy().tolist() == [
        ["A —KNOWS→ B", "(type)", "KNOWS", "LOVES"],
        ["A", "(labels)", ["Entity"], ["Entity", "Person"]],
        ["A", "id", "a", "z"],
    ]
    page = run.write_report().read_text()
    assert all(word in page for word in ("(labels)", "Person", "(type)", "LOVES"))
    apply(run, embedded_graph)
    changed = json.loads((run.path / "changed.json").read_text())
    usual = {"action": "update", "label": "Entity", "name": "A", "undone": False}
    assert changed["nodes"] == [
        usual | {"repair": 2, "key": "a", "old_labels": ["Entity"], "labels": ["Entity", "Person"]},
        usual | {"repair": 3, "key": "z", "old_key": "a"},
    ]
    assert [(row["action"], row["type"], row["start"]) for row in changed["relationships"]] == [
        ("delete", "KNOWS", "a"),
        ("create", "LOVES", "a"),
    ]
