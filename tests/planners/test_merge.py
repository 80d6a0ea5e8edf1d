"""What a merge keeps, and that it is checked and undone like any repair."""

import gc
import json
import os
import random
from collections import Counter

import networkx as nx
import pytest

import kgwork
from kgwork._apply.batch import BatchRun
from kgwork._graph.connect import open_store
from kgwork._runs import folder
from tests.helpers import frameworks
from tests.helpers.extractions import commit, result
from tests.helpers.frameworks import STORIES, episode, joined, lightrag_sources, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    attribute,
    audit,
    chunk,
    content,
    document,
    edges,
    edit,
    entity,
    found,
    node,
    planned,
    properties,
    read,
    related,
    remove,
    renumber,
    settings,
    sha,
    skipped,
    titled,
    undo,
)
from tests.helpers.merges import assert_undone, decide, duplicates, linked, merge_all, merges


def values_on(graph, name):
    return sorted(
        (relationship.properties for relationship in read(graph)[1] if relationship.type == name), key=str
    )


def test_it_keeps_both_sources_their_facts_and_the_other_spelling(graph):
    facts = [("a", "ORBIT", "x"), ("y", "EMIT", "b"), ("a", "LIKE", "b")]
    others = [("x", "Nucleus", "d1"), ("y", "Cathode", "d2")]
    one = {"charge": -1, "description": "one", "tags": ["p"], "embedding": [1.0, 0.0], "mass": 1}
    other = {
        "spin": 0.5,
        "description": "other",
        "tags": ["q"],
        "embedding": [0.9, 0.1],
        "charge": -1,
        "mass": [1],
    }
    original = linked(
        graph, ("a", "Electrons", "d1", one), ("b", "electrons", "d2", other), *others, facts=facts
    )
    run = duplicates(graph)
    assert list(run.repairs()["reason"]) == ["The graph has both electrons and Electrons. Are they the same?"]
    assert (content(graph), planned(audit(graph))) == (original, [])
    kgwork.approve(run, all=True, reviewer="test")
    assert skipped(kgwork.apply(run, graph)) == {}
    merged = properties(graph)["a"]
    assert json.loads(merged.pop("merged_from"))[0]["conflicts"] == {"mass": [1]}
    assert merged == one | {"id": "a", "name": "Electrons", "aliases": ["electrons"], "spin": 0.5} | {
        "description": "one\nother",
        "tags": ["p", "q"],
        "[a]": attribute("doc://d1", "doc://d2"),
    }
    assert [edge for edge in edges(graph) if "a" in edge] == [
        ("a", "ORBIT", "x"),
        ("a", "SOURCE", "d1"),
        ("a", "SOURCE", "d2"),
        ("y", "EMIT", "a"),
    ]
    assert (planned(duplicates(graph)), audit(graph).summary["passed"]) == ([], True)
    assert_undone(run, graph, original)


@pytest.mark.parametrize("swap", [False, True])
def test_a_fact_between_members_goes_and_their_own_self_loops_stay(graph, swap):
    entities = [("a", "ACME", "d1"), ("b", "Acme", "d1"), ("c", "acme", "d1")]
    between = [("a", "LIKE", "b"), ("c", "LIKE", "a"), ("b", "OWNS", "c", {"note": "only here"})]
    original = linked(graph, *entities, facts=[*between, ("b", "FUNDS", "b"), ("a", "LIKE", "a")])
    run = merge_all(graph, swap=swap)
    assert sorted(name for start, name, end in edges(graph) if start == end) == ["FUNDS", "LIKE"]
    assert b"only here" in (run.path / folder.JOURNAL).read_bytes()
    assert_undone(run, graph, original)


def test_no_list_goes_on_citing_a_fact_between_the_two(graph):
    ids = {name: sha(name)[:32] for name in ("ACMEAcme", "AcmeX")}
    nodes = [node("__Document__", "doc"), chunk("c", "doc", relationship_ids=list(ids.values()))]
    nodes += [titled(name, "c") for name in ("ACME", "Acme", "X")]
    add(graph, nodes, [related("ACME", "Acme", "c"), related("Acme", "X", "c")])
    original, run = content(graph), merge_all(graph)
    assert (properties(graph)["c"]["relationship_ids"], planned(audit(graph))) == ([ids["AcmeX"]], [])
    assert_undone(run, graph, original)


def test_the_reviewer_chooses_the_survivor(graph):
    original = linked(graph, ("a", "Electrons", "d1", {"born": 1}), ("b", "electrons", "d2", {"born": 2}))
    decide("Electrons", "electrons")
    run = merge_all(graph, swap=True)
    assert (properties(graph)["b"]["born"], properties(graph)["b"]["aliases"]) == (2, ["Electrons"])
    assert "They conflict in born" in run.repairs()["notes"][0]
    assert_undone(run, graph, original)


def test_generic_headings_go_to_a_person_and_keep_all_their_sources(graph):
    original = linked(graph, *((f"n{n}", "Next steps", f"d{n}") for n in (1, 2, 3)))
    run = duplicates(graph)
    assert (len(run.repairs()), len(kgwork.approve(run, all=True, reviewer="test"))) == (2, 0)
    run = merge_all(graph)
    assert (edges(graph), found(audit(graph), "documents_without_entities")) == (
        [("n1", "SOURCE", f"d{n}") for n in (1, 2, 3)],
        [],
    )
    assert_undone(run, graph, original)


def test_facts_with_other_values_both_stay_and_equal_ones_become_one(graph):
    facts = [
        ("a", "OWNS", "x", {"share": 1}),
        ("b", "OWNS", "x", {"share": 2}),
        ("a", "IN", "x"),
        ("b", "IN", "x"),
    ]
    original = linked(graph, ("a", "Acme", "d1"), ("b", "ACME", "d1"), ("x", "Thing", "d1"), facts=facts)
    run = merge_all(graph)
    assert (values_on(graph, "OWNS"), len(values_on(graph, "IN")), len(values_on(graph, "SOURCE"))) == (
        [{"share": 1}, {"share": 2}],
        1,
        2,
    )
    assert_undone(run, graph, original)


def test_a_lightrag_fact_cites_both_chunks_with_the_summed_weight(graph):
    nodes = [
        node("base", tag=name, entity_id=name, **joined(value))
        for name, value in [("Acme", "old"), ("ACME", "new"), ("X", "old")]
    ]
    facts = [("Acme", "DIRECTED", "X", joined("old") | {"weight": 1.0, "odd": 1})]
    add(graph, nodes, [*facts, ("X", "DIRECTED", "ACME", joined("new") | {"weight": 1.0, "odd": 2})])
    original, run = content(graph), merge_all(graph, sources=lightrag_sources())
    (fact,) = values_on(graph, "DIRECTED")
    assert (fact["weight"], len(fact["source_id"].split("<SEP>")), '"odd":' in fact["merged_from"]) == (
        2.0,
        2,
        True,
    )
    assert properties(graph)["ACME"]["aliases"] == "Acme"
    forget = audit(graph, sources="sources", forget="old.txt").findings().query("check == 'forget_leftovers'")
    assert "It was merged with Acme. These may have come from the forgotten document: aliases" in " ".join(
        forget["detail"]
    )
    assert_undone(run, graph, original)


def test_graphiti_keeps_parallel_facts_repoints_them_and_stays_in_its_group(graph):
    ends = {"source_node_uuid": "uuid of ada", "target_node_uuid": "uuid of Carl"}
    nodes = [
        person("Ada"),
        person("ada"),
        person("Carl"),
        person("ADA", "other"),
        episode("e"),
        episode("f", "other"),
    ]
    links = [("e", "MENTIONS", name, {"uuid": name}) for name in ("Ada", "ada", "Carl")]
    add(
        graph,
        nodes,
        [*links, ("f", "MENTIONS", "ADA"), relates("Ada", "Carl", "e"), relates("ada", "Carl", "e", **ends)],
    )
    original, run = content(graph), merge_all(graph)
    assert (list(merges(run)), len(values_on(graph, "MENTIONS"))) == ([("Ada", "ada")], 3)
    assert [values.get("source_node_uuid") for values in values_on(graph, "RELATES_TO")].count(
        "uuid of Ada"
    ) == 1
    assert len(values_on(graph, "RELATES_TO")) == 2
    assert_undone(run, graph, original)


def test_graphrags_lists_and_claims_follow_the_survivor(graph):
    ids = {name: sha(name)[:32] for name in ("ACME", "Acme", "X", "ACMEX", "AcmeX")}
    unit = chunk("c", "doc", entity_ids=[ids["Acme"], ids["X"], ids["ACME"]], relationship_ids=[ids["AcmeX"]])
    claim = node("__Covariate__", "claim", subject_id="X", object_id="Acme", text_unit_id=sha("c"))
    nodes = [node("__Document__", "doc"), unit, claim, *(titled(name, "c") for name in ("ACME", "Acme", "X"))]
    add(graph, nodes, [related("ACME", "X", "c"), related("Acme", "X", "c")])
    original, run, after = content(graph), merge_all(graph), properties(graph)
    assert (after["c"]["entity_ids"], after["c"]["relationship_ids"]) == (
        [ids["ACME"], ids["X"]],
        [ids["ACMEX"]],
    )
    assert (after["claim"]["object_id"], audit(graph).summary["passed"]) == ("ACME", True)
    assert_undone(run, graph, original)


def test_references_to_the_merged_entity_are_rewritten_and_no_others(graph):
    text = "See kg://ada/name, kg://ada lovelace and kg://ada."
    citing = {"[see]": attribute((text, "kg://ada"))}
    entities = [
        ("A", "Ada", "d1"),
        ("ada", "ada", "d1"),
        ("ada lovelace", "Countess", "d2"),
        ("x", "Other", "d2", citing),
    ]
    original = linked(graph, *entities)
    run = merge_all(graph)
    assert properties(graph)["x"]["[see]"] == attribute(
        ("See kg://A/name, kg://ada lovelace and kg://A.", "kg://A")
    )
    assert (("x", "SOURCE", "A") in edges(graph), audit(graph).summary["passed"]) == (True, True)
    assert_undone(run, graph, original)


def test_a_longer_id_in_the_survivors_own_text_is_left_alone(embedded_graph):
    citing = {"[see]": attribute(("See kg://AC/DC", "doc://d1")), "description": "P1\n\nP2"}
    linked(
        embedded_graph,
        ("A", "Acme", "d1", citing),
        ("AC", "acme", "d1", {"description": "CFO:\nP2"}),
        ("AC/DC", "Band", "d1"),
    )
    merge_all(embedded_graph)
    assert properties(embedded_graph)["A"].items() >= (citing | {"description": "P1\n\nP2\nCFO:\nP2"}).items()


def test_a_survivor_that_took_over_the_key_gives_it_back(graph):
    linked(graph, ("b", "acme", "d1"))
    add(graph, [entity(None, "doc://d1", name="Acme")], [("Acme", "SOURCE", "d1")])
    original, run = content(graph), merge_all(graph)
    assert properties(graph)["b"]["name"] == "Acme"
    assert_undone(run, graph, original)


@pytest.mark.parametrize(("change", "skips"), [("removed", 0), ("protected", 1)])
def test_what_refers_to_an_entity_is_checked_too(embedded_graph, change, skips):
    linked(
        embedded_graph,
        ("a", "Acme", "d1"),
        ("b", "acme", "d1"),
        ("x", "X", "d1", {"[see]": attribute("kg://b")}),
    )
    run = duplicates(embedded_graph)
    kgwork.approve(run, repairs=merges(run).values(), reviewer="test")
    remove(embedded_graph, "x") if change == "removed" else settings('[[protect]]\nproperties = { id = "x" }')
    assert len(skipped(apply(run, embedded_graph))) == skips


def test_a_uniqueness_constraint_holds_through_merge_and_undo(neo4j_graph, cypher):
    cypher("CREATE CONSTRAINT FOR ()-[r:HAS]-() REQUIRE r.key IS UNIQUE")
    cypher("CREATE CONSTRAINT FOR (e:Entity) REQUIRE e.code IS UNIQUE")
    entities = [("a", "Acme", "d1"), ("b", "acme", "d1", {"code": 7}), ("x", "Thing", "d1")]
    original = linked(neo4j_graph, *entities, facts=[("b", "HAS", "x", {"key": 1}), ("a", "IS", "x")])
    run = merge_all(neo4j_graph)
    assert (properties(neo4j_graph)["a"]["code"], ("a", "HAS", "x") in edges(neo4j_graph)) == (7, True)
    assert_undone(run, neo4j_graph, original)


@pytest.mark.parametrize("change", ["a value", "a relationship", "a fact's value", "protection"])
def test_a_merge_is_skipped_if_either_side_has_changed(graph, change):
    linked(graph, ("a", "Acme", "d1"), ("b", "acme", "d1"), ("x", "Thing", "d1"), facts=[("b", "IS", "x")])
    run = duplicates(graph)
    kgwork.approve(run, repairs=1, reviewer="test")
    if change == "a value":
        edit(graph, "a", late=1)
    elif change == "a relationship":
        add(graph, relationships=[("x", "LATE", "b")])
    elif change == "protection":
        settings('[[protect]]\nproperties = { id = "a" }')
    else:
        with open_store(graph) as store, store.write() as transaction:
            transaction.update_relationships({r.id: {"late": 1} for r in read(graph)[1] if r.type == "IS"})
    before = content(graph)
    assert (len(skipped(apply(run, graph))), content(graph)) == (1, before)


def test_what_is_protected_or_planned_to_go_is_not_merged(embedded_graph):
    linked(embedded_graph, ("a", "Acme", "d1"))
    add(embedded_graph, [entity("i", labels="Entity:Innovator", name="acme"), entity("orphan", name="ACME")])
    assert planned(duplicates(embedded_graph)) == [("delete", "ACME")]


def with_a_double(story):
    """Carl again, in lower case, with his relationships."""
    nodes, relationships = STORIES[story]()
    (labels, carl), again = next(item for item in nodes if "Carl" in item[1].values()), {"Carl": "carl"}
    double = {n: v.replace("Carl", "carl") if isinstance(v, str) else v for n, v in carl.items()}
    double |= {"id": sha("carl")[:32]} if story == "graphrag" else {}
    more = [
        (again.get(a, a), name, again.get(b, b), {n: v for n, v in dict(*values).items() if n != "uuid"})
        for a, name, b, *values in relationships
        if "Carl" in (a, b)
    ]
    return [*nodes, (labels, double)], [*relationships, *more]


@pytest.mark.parametrize("story", STORIES)
def test_every_frameworks_graph_can_be_merged_and_undone(graph, story):
    add(graph, *with_a_double(story))
    options = {"sources": lightrag_sources()} if story == "lightrag" else {}
    original, before = content(graph), audit(graph, **options).summary
    run = merge_all(graph, **options)
    after = audit(graph, **options).summary
    assert (list(merges(run)), after["examined"]["entities"]) == (
        [("Carl", "carl")],
        len(frameworks.ENTITIES),
    )
    assert (after["health"]["share"], after["failures"]) == (before["health"]["share"], [])
    renumber(graph)
    assert_undone(run, graph, original)


def random_graph(rng, keyless):
    names = [
        spelling
        for name in ("Alpha", "Borneo", "Cedar")
        for spelling in (name, name, name.upper(), name.lower())
    ]
    names = rng.sample(names, rng.randint(6, len(names)))
    keys = [f"e{n}" for n in range(len(names))]
    facts = [
        (rng.choice(keys), rng.choice("RS"), rng.choice(keys), {"fact": n}) for n in range(rng.randint(0, 14))
    ]
    if keyless:
        nodes = [
            node("__KGBuilder__:__Entity__", tag=key, name=name)
            for key, name in zip(keys, names, strict=True)
        ]
        nodes += [node("Chunk", tag=f"c{n}", index=n, text="text") for n in range(2)]
        links = [(key, "FROM_CHUNK", rng.choice(["c0", "c1"])) for key in keys]
        return [*nodes, node("Document", tag="d", path="d")], [
            *facts,
            *links,
            *((f"c{n}", "FROM_DOCUMENT", "d") for n in range(2)),
        ]
    sources = ["doc://d1", "doc://d2", "doc://gone", *(f"kg://{key}" for key in keys[:3])]
    nodes = [
        entity(key, "doc://d1", rng.choice(sources), name=name) for key, name in zip(keys, names, strict=True)
    ]
    return [document("d1"), document("d2"), *nodes], [*facts, *((key, "SOURCE", "d1") for key in keys[::2])]


@pytest.mark.parametrize("keyless", [False, True])
@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", "4"))))
@pytest.mark.long_on_neo4j
def test_any_subset_with_any_survivors_loses_nothing_and_is_undone(graph, seed, keyless):
    rng = random.Random(seed)
    add(graph, *random_graph(rng, keyless))
    facts = [relationship for relationship in read(graph)[1] if "fact" in relationship.properties]
    settings(f"batch_size = {rng.choice([1, 20, 10_000])}")
    original, run = content(graph), duplicates(graph)
    rows, before = run.repairs(), kgwork.snapshot(graph)
    chosen = [number for number in rows.query("kind == 'merge'")["repair"] if rng.random() < 0.8]
    others = list(rows.query("kind != 'merge'")["repair"])
    kgwork.approve(
        run, repairs=others + chosen, swap=[n for n in chosen if rng.random() < 0.4], reviewer="test"
    )
    assert skipped(apply(run, graph)) == {}

    def stated(snapshot):
        return Counter(
            (name.casefold(), values["fact"])
            for name, values in zip(snapshot.facts["name"], snapshot.facts["properties"], strict=True)
        )

    after = kgwork.snapshot(graph)
    spellings = {
        name
        for values in after.entities["properties"]
        for name in (values["name"], *values.get("aliases", ()))
    }
    plan, groups = folder.read_plan(run.path, folder.read_summary(run.path).plan), nx.utils.UnionFind()
    for merge in (repair.merge for repair in plan.repairs if repair.id in chosen):
        groups.union(merge.duplicate, merge.survivor)
    within = {
        fact.properties["fact"]
        for fact in facts
        if fact.start != fact.end and groups[fact.start] == groups[fact.end]
    }
    kept = Counter(fact for fact in stated(before).elements() if fact[1] not in within)
    assert (len(after.entities), stated(after)) == (len(before.entities) - len(chosen), kept)
    assert (spellings, audit(graph).summary["passed"]) == (set(before.entities["name"]), True)
    assert_undone(run, graph, original)


def test_an_undo_does_not_overwrite_a_later_edit_of_the_survivor(graph):
    linked(graph, ("a", "Acme", "d1"), ("b", "acme", "d2"))
    run = merge_all(graph)
    edit(graph, "a", aliases=["mine"])
    before = content(graph)
    assert (len(skipped(undo(run, graph))), content(graph)) == (1, before)


@pytest.mark.parametrize(("cited", "skips"), [("kg://b", 1), ("kg://a", 0), ("kg://b/c", 0)])
def test_a_reference_that_came_after_the_audit_is_not_left_dead(graph, cited, skips):
    known = "y", "Y", "d1", {"[see]": attribute("kg://b")}
    linked(graph, ("a", "Acme", "d1"), ("b", "acme", "d1"), ("b/c", "C", "d1"), ("x", "X", "d1"), known)
    run = duplicates(graph)
    kgwork.approve(run, repairs=merges(run).values(), reviewer="test")
    edit(graph, "x", **{"[see]": attribute((f"See {cited}.", "doc://d1"))})
    assert (
        list(skipped(apply(run, graph)).values()) == ["X has come to refer to acme since the audit."] * skips
    )
    assert found(audit(graph), "dead_references") == []


def test_a_merge_that_promised_a_self_loop_does_not_remove_the_fact(embedded_graph, monkeypatch):
    entities = ("a", "Acme", "d1"), ("b", "acme", "d1"), ("c", "Zenith", "d1"), ("d", "zenith", "d1")
    linked(embedded_graph, *entities, facts=[("a", "OWNS", "b")])
    monkeypatch.setattr("kgwork._plan.seal.PLAN_VERSION", 1)
    run = duplicates(embedded_graph)
    kgwork.approve(run, repairs=merges(run).values(), reviewer="test")
    (reason,) = skipped(apply(run, embedded_graph)).values()
    assert "promised to keep a fact between the two as a self-loop" in reason
    assert (("a", "OWNS", "b") in edges(embedded_graph), "d" in properties(embedded_graph)) == (True, False)


def test_a_merge_is_not_undone_under_a_later_fact_of_the_duplicate(graph):
    def stating(*types):
        return result("d2", "acme", "Bob", facts=[("Bob", type, "acme") for type in types], chunks=[])

    commit([result("d1", "Acme", "Ann", "Al", facts=[("Acme", "has", "Ann"), ("Acme", "has", "Al")])], graph)
    commit(stating("joined"), graph)
    original, run = content(graph), merge_all(graph)
    later = commit(stating("joined", "left"), graph)["run"]
    before = content(graph)
    (reason,) = skipped(undo(run, graph)).values()
    assert (reason.startswith("d2 was committed again"), content(graph)) == (True, before)
    assert skipped(undo(later, graph)) == {}
    assert_undone(run, graph, original)


def test_no_batch_stays_in_memory_while_the_cycle_collector_is_off(embedded_graph):
    linked(embedded_graph, ("a", "Ada Lovelace", "d1"), ("b", "ada lovelace", "d2"))
    gc.collect()
    gc.disable()
    try:
        merge_all(embedded_graph)
        assert [instance for instance in gc.get_objects() if type(instance) is BatchRun] == []
    finally:
        gc.enable()
