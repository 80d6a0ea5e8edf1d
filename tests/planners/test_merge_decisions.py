"""Decisions on pairs are remembered, groups stay small, and committed and real graphs are merged."""

import json
from itertools import pairwise
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import kgwork
from kgwork._matching.grouping import group
from kgwork._matching.records import Match, Matching, Record
from kgwork._runs import folder
from tests.helpers.extractions import assert_clean, commit, facts, gene, hits, nodes, related, result, undated
from tests.helpers.graphs import (
    apply,
    audit,
    content,
    edit,
    found,
    properties,
    remove,
    repair,
    settings,
    skipped,
    undo,
)
from tests.helpers.merges import assert_undone, decide, duplicates, linked, merge_all, merges

pytestmark = pytest.mark.keeps_indexes

BEGADA = ("Begada", "Begada (29.1)")


def groups(names, links, rejected=(), confident=False, **fields):
    records = [
        Record(name, **{field: values[place] for field, values in fields.items()})
        for place, name in enumerate(names)
    ]
    trees, _ = group(
        records, [Match(a, b, 95 if confident else 86, confident, []) for a, b in links], rejected, Matching()
    )
    return [sorted({place for pair in tree for place in pair[:2]}) for tree in trees]


@pytest.mark.parametrize(("confident", "largest"), [(False, 2), (True, 3)])
def test_links_do_not_chain_into_a_giant_group(confident, largest):
    names = [f"name {n}" for n in range(500)]
    assert max(map(len, groups(names, pairwise(range(500)), confident=confident))) == largest
    assert max(map(len, groups(names, [(0, n) for n in range(1, 500)], confident=confident))) == largest


def test_a_third_entity_bridges_no_rejection_and_no_two_external_ids():
    links = [(0, 1), (1, 2)]
    assert groups("aaa", links) == [[0, 1, 2]]
    assert groups("aaa", links, [(0, 2)]) == [[0, 1]]
    assert groups("aaa", links, external_id=["1", "", "2"]) == [[0, 1]]


def test_namesakes_are_shown_with_their_sources_and_a_rejection_outlasts_a_new_ingest(graph):
    def ingest(prefix):
        people = [(f"{prefix}{n}", "Li Wei", f"d{n}") for n in (1, 2)]
        firms = [(f"{prefix}x", "Acme", "d1"), (f"{prefix}y", "Globex", "d2")]
        linked(
            graph,
            *people,
            *firms,
            facts=[(f"{prefix}1", "AT", f"{prefix}x"), (f"{prefix}2", "AT", f"{prefix}y")],
        )

    ingest("a")
    run = duplicates(graph)
    assert list(run.repairs()["unconfirmed"]) == [True]
    assert "<td>Globex</td><td>Acme</td>" in run.write_report().read_text()
    kgwork.approve(run, reject=1, reviewer="test")
    remove(graph, *properties(graph))
    ingest("b")
    assert merges(duplicates(graph)) == {}
    linked(graph, ("c", "Li Wei", "d3"), documents=())
    merge_all(graph)
    assert [values["name"] for values in properties(graph).values() if "name" in values].count("Li Wei") == 2
    assert merges(duplicates(graph)) == {}


def test_a_confirmed_pair_needs_no_second_asking_until_it_is_rejected(graph, command):
    linked(graph, ("a", BEGADA[0], "d1"), ("b", BEGADA[1], "d2"))
    run = duplicates(graph)
    assert "Left to a person: 1 merge" in command("approve", run.path, "--all", "--reviewer", "Ann")[1]
    assert not Path("kgwork-decisions.jsonl").exists()
    kgwork.approve(run, repairs=1, reviewer="Ann")
    again = duplicates(graph)
    assert (len(kgwork.approve(again, all=True, reviewer="cron")), again.repairs()["score"][0]) == (1, 100)
    assert len(Path("kgwork-decisions.jsonl").read_text().splitlines()) == 1
    apply(again, graph)
    kgwork.undo(again, graph, reject=True)
    assert (merges(duplicates(graph)), len(skipped(apply(run, graph)))) == ({}, 1)


def test_a_rejection_of_two_spellings_holds_in_any_document_and_for_no_other_spelling(embedded_graph):
    linked(embedded_graph, ("a", "Turkey", "d1"), ("b", "turkey", "d2"))
    kgwork.approve(duplicates(embedded_graph), reject=1, reviewer="test")
    remove(embedded_graph, "a", "b")
    linked(embedded_graph, ("c", "Turkey", "d3"), ("d", "turkey", "d3"), ("e", "Turkey", "d1"), documents=())
    assert list(merges(duplicates(embedded_graph))) == [("Turkey", "Turkey")]


def test_a_late_rejection_is_not_joined_through_a_third(embedded_graph):
    linked(embedded_graph, ("a", "Alpha", "d1"), ("b", "Borneo", "d1"), ("c", "Cedar", "d1"))
    decide(("Alpha", "d1"), ("Borneo", "d1"))
    decide(("Borneo", "d1"), ("Cedar", "d1"))
    run = duplicates(embedded_graph)
    kgwork.approve(run, all=True, reviewer="test")
    decide("Alpha", "Cedar", "rejected")
    assert list(apply(run, embedded_graph)["outcome"]).count("applied") == 1
    assert merges(duplicates(embedded_graph)) == {}


@pytest.mark.parametrize("pair", [("Alpha", "Cedar"), ("Alpha", "Borneo"), ("Alpha", "Alias")])
def test_a_late_rejection_binds_a_second_round_too(embedded_graph, pair):
    linked(
        embedded_graph,
        ("a", "Alpha", "d1"),
        ("b", "Borneo", "d1", {"aliases": ["Alias"]}),
        ("c", "Cedar", "d1"),
    )
    decide(("Alpha", "d1"), ("Borneo", "d1"))
    decide(("Borneo", "d1"), ("Cedar", "d1"))
    run = duplicates(embedded_graph)
    kgwork.approve(run, repairs=merges(run)["Borneo", "Cedar"], reviewer="test")
    apply(run, embedded_graph)
    kgwork.approve(run, repairs=merges(run)["Alpha", "Borneo"], reviewer="test")
    decide(*pair, "rejected")
    assert list(skipped(apply(run, embedded_graph)).values()) == [
        "It was rejected by Ann after this approval."
    ]


def test_commit_does_not_join_a_rejected_pair_in_a_third(embedded_graph):
    commit(result("a", "John Smith"), embedded_graph)
    decide(("J. Smith", "b"), ("John Smith", "a"))
    decide(("Johnny Smith", "b"), ("John Smith", "a"))
    decide("J. Smith", "Johnny Smith", "rejected")
    commit(result("b", "J. Smith", "Johnny Smith"), embedded_graph)
    assert len(nodes(embedded_graph)) == 3


@pytest.mark.parametrize("swap", [False, True])
def test_what_was_written_by_hand_outlasts_a_source_that_said_the_same(embedded_graph, swap):
    commit(
        result("s", {"name": "acme", "description": "same"}, "Thing", facts=[("acme", "OWNS", "Thing")]),
        embedded_graph,
    )
    thing = nodes(embedded_graph)["Thing"]["id"]
    linked(
        embedded_graph,
        ("a", "Acme", "d1", {"description": "same"}),
        facts=[("a", "OWNS", thing, {"note": 1}), (thing, "SOURCE", "d1")],
    )
    merge_all(embedded_graph, swap=swap)
    repair(embedded_graph, forget="s")
    (survivor,) = [values for name, values in nodes(embedded_graph).items() if name != "Thing"]
    assert (survivor["description"], [row[3] for row in related(embedded_graph) if row[1] == "OWNS"]) == (
        "same",
        [{"note": 1}],
    )


def test_a_confirmed_spelling_does_not_draw_in_a_later_namesake(embedded_graph):
    commit([result("d1", "Li Wei"), result("d2", "LI WEI")], embedded_graph)
    merge_all(embedded_graph)
    assert commit(result("d1", "Li Wei", "new"), embedded_graph)["matches"] == []
    commit(result("d3", "Li Wei"), embedded_graph)
    assert sorted(nodes(embedded_graph)) == ["LI WEI", "Li Wei", "new"]


def test_namesakes_that_one_source_tells_apart_go_to_a_person(embedded_graph):
    commit(result("d", {"name": "John Adams", "id": "a"}, {"name": "John Adams", "id": "b"}), embedded_graph)
    assert list(duplicates(embedded_graph).repairs()["unconfirmed"]) == [True]


def test_the_thresholds_and_affinity_are_settings(embedded_graph):
    commit(
        [result("a", BEGADA[0]) | {"source": {"id": "a", "name": "ragas.csv"}}, result("b", BEGADA[1])],
        embedded_graph,
    )
    plain = duplicates(embedded_graph).repairs()["score"][0]
    settings(f'[[matching.affinity]]\nsource = "ragas.*"\nentity = "{BEGADA[1]}"')
    assert duplicates(embedded_graph).repairs()["score"][0] > plain
    settings("[matching]\nwith_metadata = 99\nby_name = 99\nconfident = 99")
    assert merges(duplicates(embedded_graph)) == {}


def test_commit_proposes_matches_and_resolves_a_confirmed_one(graph, command):
    commit(result("a", BEGADA[1], "Kalyani", "Austria"), graph)
    Path("b.json").write_text(json.dumps(result("b", BEGADA[0], "Australia")))
    assert commit("b.json", graph, dry_run=True, match=False)["matches"] == []
    said = command("commit", "b.json", "--graph", graph)[1]
    assert "1 entity may be in the graph already: Begada and Begada (29.1)" in said
    merge_all(graph)
    decide(("Mecha", "c"), ("Kalyani", "a"))
    decide((BEGADA[0], "c"), (BEGADA[1], "a"))
    before, made = (
        content(graph),
        commit(result("c", BEGADA[0], "Mecha", facts=[("Mecha", "is", BEGADA[0])]), graph),
    )
    assert [pair["band"] for pair in made["matches"]] == ["confirmed"] * 2
    assert (facts(graph), hits(graph, "Mecha")) == ([("Kalyani", "is", BEGADA[1])], ["Kalyani"])
    assert_clean(graph)
    assert_undone(made["run"], graph, before)
    decide("Kalyani", "kalyāṇi", "rejected")
    assert commit(result("d", "kalyāṇi"), graph)["matches"] == []


ADA = result(
    "a",
    {"name": "Ada Lovelace", "description": "from a", "properties": {"born": 1815}},
    "Byron",
    facts=[("Byron", "fathered", "Ada Lovelace")],
)
LOVELACE = result(
    "b",
    {"name": "A. Lovelace", "description": "from b", "aliases": ["AAL"]},
    "Engine",
    facts=[("A. Lovelace", "studied", "Engine")],
)


@pytest.mark.parametrize("swap", [False, True])
def test_forgetting_one_document_of_a_merged_entity_takes_all_that_it_gave(graph, swap):
    commit([ADA, LOVELACE], graph)
    decide("Ada Lovelace", "A. Lovelace")
    original, merged = content(graph), merge_all(graph, swap=swap)
    survivor = nodes(graph)["A. Lovelace" if swap else "Ada Lovelace"]
    assert (survivor["description"], survivor["born"]) == ("from b" if swap else "from a", 1815)
    assert hits(graph, "AAL") == [survivor["name"]]
    assert [source["outcome"] for source in commit([ADA, LOVELACE], graph)["sources"]] == ["unchanged"] * 2
    assert_clean(graph)
    forgotten = repair(graph, forget="b")
    assert [
        row.replace(survivor["id"], "")
        for row in undated(graph)
        if "from b" in row or "AAL" in row or "A. Lov" in row
    ] == []
    assert (nodes(graph)["Ada Lovelace"]["description"], facts(graph)) == (
        "from a",
        [("Byron", "fathered", "Ada Lovelace")],
    )
    assert_clean(graph)
    undo(forgotten, graph)
    assert_undone(merged, graph, original)


def test_a_conflict_between_two_committed_sources_is_shown(embedded_graph):
    commit([ADA, result("b", {"name": "ADA LOVELACE", "properties": {"born": 1816}})], embedded_graph)
    decide("Ada Lovelace", "ADA LOVELACE")
    assert "They conflict in born." in duplicates(embedded_graph).repairs()["notes"][0]


def test_commit_finds_the_very_name_among_many_that_begin_with_it(graph):
    crowd = [f"insulin receptor {n}" for n in range(25)]
    commit(result("a", *crowd, {"name": "Insulin", "description": "a hormone " * 30}), graph)
    assert [pair["existing_name"] for pair in commit(result("b", "insulin", "+"), graph)["matches"]] == [
        "Insulin"
    ]


def test_a_value_that_no_source_recorded_is_kept_and_flagged(embedded_graph):
    commit([ADA, LOVELACE], embedded_graph)
    edit(embedded_graph, nodes(embedded_graph)["A. Lovelace"]["id"], born=1816, note="mine")
    decide("Ada Lovelace", "A. Lovelace")
    merge_all(embedded_graph)
    survivor = nodes(embedded_graph)["Ada Lovelace"]
    assert (survivor["note"], json.loads(survivor["merged_from"])[0]["conflicts"]) == ("mine", {"born": 1816})
    assert found(audit(embedded_graph, forget="b"), "forget_leftovers") == ["entity Ada Lovelace"]


def test_an_external_id_still_finds_an_entity_that_was_merged_away(graph):
    commit([result("a", gene("BRCA1")), result("b", {"name": "brca1", "type": "Gene"})], graph)
    merge_all(graph, swap=True)
    commit(result("c", gene("RNF53")), graph, match=False)
    assert {name: values["aliases"] for name, values in nodes(graph).items()} == {"brca1": ["BRCA1", "RNF53"]}


def exported(graph, out, format):
    kgwork.export_graph(out, graph, format=format)
    return {path.name: path.read_bytes() for path in Path(out).glob("*.*") if path.is_file()}


@pytest.mark.parametrize(
    ("data", "format"),
    [("lightrag-nano-carol", "lightrag"), ("graphrag-verbs", "graphrag"), ("graphrag-legacy", "graphrag")],
)
@pytest.mark.long_on_neo4j
def test_duplicates_in_a_real_graph_are_merged_exported_and_undone(graph, shared_data, data, format):
    kgwork.import_graph(shared_data / data, graph)
    before, original = kgwork.snapshot(graph), exported(graph, "before", format)
    run = merge_all(graph)
    merged = run.summary["repairs"]["merge"]
    exported(graph, "after", format)
    kgwork.import_graph("after", "again.db")
    again = audit("again.db").summary
    assert (again["examined"]["entities"], any(again["repairs"].values())) == (
        len(before.entities) - merged,
        False,
    )
    # graphrag-verbs has facts whose ends no text names, which no repair mends.
    unmended = {"Entities without a source", "Relationships that name a missing entity"}
    assert {line.partition(":")[0] for line in again["failures"]} == (
        unmended if data == "graphrag-verbs" else set()
    )
    if format == "lightrag":
        networks = [
            nx.read_graphml(Path(folder, "graph_chunk_entity_relation.graphml"))
            for folder in ("before", "after")
        ]
        old, new = (nx.to_pandas_edgelist(network) for network in networks)
    else:
        old, new = (
            pd.read_parquet(next(Path(folder).glob("*relationships.parquet")))
            for folder in ("before", "after")
        )
    groups = nx.utils.UnionFind()
    for planned in folder.read_plan(run.path, folder.read_summary(run.path).plan).repairs:
        groups.union(*(side.name for side in planned.merge.sides) if planned.merge else ())
    within = [a != b and groups[a] == groups[b] for a, b in zip(old["source"], old["target"], strict=True)]
    assert new["weight"].sum() == pytest.approx(old["weight"].sum() - old["weight"][within].sum())
    assert (new["source"] == new["target"]).sum() <= (old["source"] == old["target"]).sum()
    assert (skipped(undo(run, graph)), exported(graph, "undone", format)) == ({}, original)
