"""A fact that is stored twice, and its join."""

import pytest

import kgwork
from kgwork._graph.connect import open_store
from tests.helpers import frameworks
from tests.helpers.frameworks import episode, joined, lightrag_sources, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    audit,
    content,
    damaged,
    edit,
    found,
    node,
    number,
    planned,
    properties,
    read,
    settings,
    sha,
    skipped,
    undo,
)

SAID = {"fact": "Orla runs the Mill.", "name": "RUNS"}
TWIN = "Orla —RUNS→ Mill"


def twins(graph, first=None, second=None):
    """Two Graphiti episodes, each of which lists its own copy of one fact."""
    nodes = [person("Orla"), person("Mill"), *(episode(f"p{n}", entity_edges=[f"f{n}"]) for n in (1, 2))]
    facts = [
        relates(
            "Orla", "Mill", f"p{n}", uuid=f"f{n}", **SAID, created_at={"datetime": f"2026-01-0{n}T00:00Z"}
        )
        for n in (2, 1)
    ]
    for (*_, values), more in zip(facts, (second, first), strict=True):
        values |= {"fact_embedding": [0.1 * len(values["uuid"]), 0.5], **(more or {})}
    add(graph, nodes, [*facts, *((p, "MENTIONS", e) for p in ("p1", "p2") for e in ("Orla", "Mill"))])


def facts_in(graph, of_type="RELATES_TO"):
    return [fact.properties for fact in read(graph)[1] if fact.type == of_type]


def approve(run, *numbers):
    kgwork.approve(run, repairs=list(numbers or run.repairs()["repair"]), reviewer="test")
    return run


def change_fact(graph, pick, edits):
    fact = next(fact for fact in read(graph)[1] if pick(fact))
    with open_store(graph) as store, store.write() as transaction:
        if edits:
            transaction.update_relationships({fact.id: edits})
        else:
            transaction.delete_relationships([fact.id])


def test_the_oldest_stays_with_every_source_and_takes_the_others_place_in_lists(graph):
    twins(graph)
    edit(graph, "p1", entity_edges=["f2", "f1"])
    original, run = content(graph), audit(graph)
    assert (found(run, "repeated_facts"), planned(run)) == ([TWIN], [("join", TWIN)])
    assert skipped(kgwork.apply(approve(run), graph)) == {}
    assert [(fact["uuid"], fact["episodes"]) for fact in facts_in(graph)] == [("f1", ["p1", "p2"])]
    assert [properties(graph)[name]["entity_edges"] for name in ("p1", "p2")] == [["f1"], ["f1"]]
    assert audit(graph).summary["verdict"].startswith("Nothing to repair")
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def test_a_join_passes_the_check_and_is_never_made_in_bulk_or_unattended(embedded_graph):
    twins(embedded_graph)
    original, run = content(embedded_graph), audit(embedded_graph)
    assert run.summary["passed"]
    kgwork.approve(run, reviewer="test", all=True)
    with pytest.raises(kgwork.KgworkError, match="never approved in bulk"):
        kgwork.approve(run, reviewer="test", kinds=["join"])
    assert apply(run, embedded_graph).empty
    settings("[maintain]\ngrace = 0\nunconfirmed = true")
    kgwork.maintain(embedded_graph, once=True, report=False)
    assert content(embedded_graph) == original
    settings('[maintain]\nkinds = ["join"]')
    with pytest.raises(kgwork.KgworkError, match="but not join"):
        audit(embedded_graph)


@pytest.mark.parametrize(
    ("second", "detail"),
    [
        ({"fact": "Orla ran the Mill."}, None),
        ({"name": "OWNS"}, None),
        ({"episodes": []}, None),  # made by hand
        ({"valid_at": "2020"}, None),  # she came back
        ({"episodes": ["p1"], "invalid_at": "2021"}, "they differ in invalid_at, so no join is proposed"),
    ],
)
def test_facts_that_say_something_else_are_not_joined(embedded_graph, second, detail):
    twins(embedded_graph, second=second)
    run = audit(embedded_graph)
    listed = list(run.findings().query("check == 'repeated_facts'")["detail"])
    assert (planned(run), listed) == ([], [f"2 times, but {detail}"] * bool(detail))


@pytest.mark.parametrize("story", ["neo4j-graphrag", "graph-builder", "langchain", "llamaindex", "links"])
def test_equal_facts_without_a_key(graph, story):
    if story == "links":
        damaged(graph)
        extra = ("sound 0", "KNOWS", "sound 1")
    else:
        nodes, relationships = frameworks.STORIES[story]()
        add(graph, nodes, relationships)
        extra = next(fact for fact in relationships if fact[:3] == ("Ada", "KNOWS", "Byron"))
    once = content(graph)
    add(graph, relationships=[extra, extra])
    original, run = content(graph), audit(graph)
    join = number(run, "join", f"{extra[0]} → {extra[2]}")
    assert (skipped(apply(approve(run, join), graph)), content(graph)) == ({}, once)
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def test_the_last_copy_is_never_removed(graph):
    add(graph, *frameworks.graph_builder())
    add(graph, relationships=[("Ada", "KNOWS", "Byron")])
    run, byron = (
        approve(audit(graph)),
        next(n.id for n in read(graph)[0] if n.properties.get("id") == "Byron"),
    )
    change_fact(graph, lambda fact: (fact.type, fact.end) == ("KNOWS", byron), None)
    before = content(graph)
    assert (list(skipped(apply(run, graph))), content(graph)) == (["Ada → Byron"], before)


@pytest.mark.parametrize("key", ["f1", "f2"])
def test_a_fact_that_was_invalidated_since_the_audit_is_left(embedded_graph, key):
    twins(embedded_graph)
    run = approve(audit(embedded_graph))
    change_fact(embedded_graph, lambda fact: fact.properties.get("uuid") == key, {"invalid_at": "2027"})
    before = content(embedded_graph)
    assert (list(skipped(apply(run, embedded_graph))), content(embedded_graph)) == ([TWIN], before)


@pytest.mark.parametrize("batch_size", [1, 100])
def test_joins_that_share_a_list_are_approved_apart(embedded_graph, batch_size):
    settings(f"batch_size = {batch_size}")
    twins(embedded_graph)
    back = [relates("Mill", "Orla", "p2", uuid=f"g{n}", created_at=f"202{n}") for n in (1, 2)]
    add(embedded_graph, relationships=back)
    edit(embedded_graph, "p2", entity_edges=["f2", "g2", "g1"])
    original, run = content(embedded_graph), audit(embedded_graph)
    assert skipped(apply(approve(run, number(run, "join", "Mill —KNOWS→ Orla")), embedded_graph)) == {}
    assert properties(embedded_graph)["p2"]["entity_edges"] == ["f2", "g1"]
    assert skipped(apply(approve(run), embedded_graph)) == {}
    assert properties(embedded_graph)["p2"]["entity_edges"] == ["f1", "g1"]
    assert (skipped(undo(run, embedded_graph)), content(embedded_graph)) == ({}, original)


def test_a_join_follows_the_prunes_and_goes_before_the_merges_of_its_plan(embedded_graph):
    twins(embedded_graph, {"episodes": ["gone", "p1"]}, {"episodes": ["p2", "gone"]})
    edit(embedded_graph, "p2", entity_edges=["f2", "lost"])
    add(embedded_graph, [person("ORLA")], [("p1", "MENTIONS", "ORLA")])
    original, run = content(embedded_graph), audit(embedded_graph, duplicates=True)
    assert [kind for kind, _ in planned(run)] == ["join", "merge", "prune", "prune", "prune"]
    assert skipped(apply(approve(run), embedded_graph)) == {}
    assert [fact["episodes"] for fact in facts_in(embedded_graph)] == [["p1", "p2"]]
    assert properties(embedded_graph)["p2"]["entity_edges"] == ["f1"]
    assert (skipped(undo(run, embedded_graph)), content(embedded_graph)) == ({}, original)


def test_what_a_forget_removes_is_not_joined(embedded_graph):
    twins(embedded_graph)
    assert {kind for kind, _ in planned(audit(embedded_graph, forget="p1"))} == {"forget"}


@pytest.mark.parametrize("name", ["Orla", "p2.txt"])
def test_nothing_of_a_protected_node_is_joined(embedded_graph, name):
    twins(embedded_graph)
    run = approve(audit(embedded_graph))
    settings(f'[[protect]]\nproperties = {{ name = "{name}" }}')
    assert "is protected now" in skipped(apply(run, embedded_graph))[TWIN]
    later = audit(embedded_graph)
    assert (found(later, "repeated_facts"), planned(later)) == ([TWIN], [])


def test_graphrag_adds_the_weights_and_mends_text_units_and_communities(embedded_graph):
    add(embedded_graph, *frameworks.graphrag())
    keys = {text: sha(f"fact of {text}")[:32] for text in ("old", "new")}
    facts = [
        (*ends, {"id": keys[text], "text_unit_ids": [sha(text)], "description": "Built.", "weight": 2.0})
        for text, ends in (("old", ("Ada", "BUILT", "Engine")), ("new", ("Engine", "BUILT", "Ada")))
    ]
    add(embedded_graph, [node("__Community__", "0", relationship_ids=list(keys.values()))], facts)
    for text, key in keys.items():
        edit(embedded_graph, f"{text} chunk", relationship_ids=[key])
    original, run = content(embedded_graph), audit(embedded_graph)
    assert (
        skipped(apply(approve(run, *run.repairs().query("kind == 'join'")["repair"]), embedded_graph)) == {}
    )
    (fact,) = facts_in(embedded_graph, "BUILT")
    assert (sorted(fact["text_unit_ids"]), fact["weight"]) == (sorted([sha("old"), sha("new")]), 4.0)
    lists = [properties(embedded_graph)[name]["relationship_ids"] for name in ("old chunk", "new chunk", "0")]
    assert lists == [[fact["id"]]] * 3
    assert (skipped(undo(run, embedded_graph)), content(embedded_graph)) == ({}, original)


@pytest.mark.parametrize("sources", [("old",), ("new",)])
def test_lightrag_keeps_the_row_that_both_directions_share(embedded_graph, tmp_path, sources):
    add(embedded_graph, *frameworks.lightrag())
    add(embedded_graph, relationships=[("Byron", "DIRECTED", "Ada", joined(*sources))])
    cited = sorted({frameworks.chunk_id(text) for text in ("old", *sources)})
    folder = lightrag_sources(relation_chunks={"Ada<SEP>Byron": {"chunk_ids": cited, "count": len(cited)}})
    original, run = content(embedded_graph), audit(embedded_graph, sources=folder)
    assert skipped(apply(approve(run), embedded_graph)) == {}
    assert sorted(
        map(sorted, (fact["source_id"].split("<SEP>") for fact in facts_in(embedded_graph, "DIRECTED")))
    ) == sorted(
        [cited, *(sorted(map(frameworks.chunk_id, texts)) for texts in list(frameworks.FACTS.values())[1:])]
    )
    stored = (tmp_path / folder / "kv_store_relation_chunks.json").read_text()
    assert all(key in stored for key in ("Ada<SEP>Byron", *cited))
    assert (skipped(undo(run, embedded_graph)), content(embedded_graph)) == ({}, original)
