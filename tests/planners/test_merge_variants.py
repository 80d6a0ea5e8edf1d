"""Duplicates whose types differ, and short names that fit several full ones."""

import json

import pytest

import kgwork
from kgwork._matching.records import Matching, Record
from kgwork._matching.resolver import find_matches
from tests.helpers.extractions import assert_clean, commit, nodes, result
from tests.helpers.frameworks import STORIES
from tests.helpers.graphs import add, apply, content, handle, properties, read, skipped
from tests.helpers.merges import assert_undone, decide, duplicates, linked, merge_all, merges


def typed(graph, *entities, document="d1", **options):
    """Each is a name and a type."""
    rows = [
        (f"e{n}", name, document, {"type": kind} if kind else {}) for n, (name, kind) in enumerate(entities)
    ]
    return linked(graph, *rows, **options)


def people(graph, *names):
    return typed(graph, *((name, "Person") for name in names))


def names_in(graph):
    return sorted(values["name"] for key, values in properties(graph).items() if key.startswith("e"))


def in_bulk(run):
    return list(run.repairs().query("kind == 'merge' and not unconfirmed")["subject"])


def test_another_type_lowers_a_pair_and_hides_none():
    for names in (
        ("Ada Lovelace", "Ada Lovelace"),
        ("Scrooge", "Ebenezer Scrooge"),
        ("Jonathan Li", "Jonathon Li"),
    ):
        same, other = (
            [Record(name, kind, sources=frozenset("d")) for name, kind in zip(names, kinds, strict=True)]
            for kinds in (("person", "Person"), ("person", "role"))
        )
        (high,), (low,) = (find_matches(pair, Matching(), across_types=True) for pair in (same, other))
        assert (low.score < high.score, low.confident) == (True, False)
        assert low.reasons[-1] == "Their types differ: person and role."
        assert find_matches(other, Matching()) == []


def test_spellings_with_different_types_are_one_group_to_review(embedded_graph):
    spellings = [("Night Nurse", "person"), ("night nurse", "role"), ("NightNurse", "concept")]
    original = typed(embedded_graph, *spellings, ("NIGHT NURSE", "UNKNOWN"))
    run = duplicates(embedded_graph)
    assert (len(merges(run)), in_bulk(run), set(run.repairs()["survivor"])) == (3, [], {"Night Nurse"})
    run = merge_all(embedded_graph)
    assert (names_in(embedded_graph), properties(embedded_graph)["e0"]["type"]) == (["Night Nurse"], "person")
    assert_undone(run, embedded_graph, original)


def test_an_entity_without_a_type_is_confident_only_of_one_type(embedded_graph):
    typed(
        embedded_graph, ("Paris", "City"), ("Paris", "Person"), ("Paris", ""), ("Oslo", "City"), ("Oslo", "")
    )
    run = duplicates(embedded_graph)
    assert (len(merges(run)), in_bulk(run)) == (3, ["Oslo (no type) and Oslo (City)"])


def retyped(story, labels, values, name, kind):
    """A copy of an entity under another name and type, where that framework keeps them."""
    values = {key: name if value == "Ada" else value for key, value in values.items()}
    values |= {key: f"{key} of {name}" for key in ("id", "uuid") if values.get(key, name) != name}
    if story in ("lightrag", "graphrag"):
        values["entity_type" if story == "lightrag" else "type"] = kind
    if story == "graphiti":
        values["labels"] = ["Entity", kind]
    return tuple(sorted({*labels, kind} - {"Thing"})), values | {"tag": kind}


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("story", STORIES)
@pytest.mark.long_on_neo4j
def test_in_every_profile_the_survivor_keeps_its_own_type(graph, story, swap):
    every, relationships = STORIES[story]()
    ada = next(node for node in every if handle(node[1]) == "Ada")
    twins = [retyped(story, *ada, "Mary Shelley", "Author"), retyped(story, *ada, "mary shelley", "Person")]
    for kind in ("Author", "Person"):
        relationships += [
            tuple(kind if part == "Ada" else part for part in r)
            for r in relationships
            if "Ada" in r and (len(r) == 3 or story == "lightrag")
        ]
    add(graph, [*every, *twins], relationships)
    original = content(graph)
    run = duplicates(graph)
    (number,) = merges(run).values()
    assert in_bulk(run) == []
    kgwork.approve(run, repairs=number, swap=[number] * swap, reviewer="test")
    assert skipped(apply(run, graph)) == {}
    (survivor,) = (node for node in read(graph)[0] if node.properties.get("tag") in ("Author", "Person"))
    (labels, values), other = twins[swap], twins[not swap][1]["tag"]
    assert tuple(sorted(survivor.labels)) == labels
    assert all(survivor.properties.get(key) == values.get(key) for key in ("type", "entity_type", "labels"))
    assert other in survivor.properties["merged_from"]
    assert_undone(run, graph, original)


@pytest.mark.keeps_indexes
@pytest.mark.parametrize(("swap", "kind"), [(False, "Author"), (True, "Person")])
def test_a_commit_proposes_another_type_and_merges_it_once_confirmed(embedded_graph, swap, kind):
    first = result("b", {"name": "Ada Lovelace", "type": "Person"})
    second = result("a", {"name": "Ada Lovelace", "type": "Author"})
    commit(first, embedded_graph)
    assert [match["band"] for match in commit(second, embedded_graph)["matches"]] == ["review"]
    merge_all(embedded_graph, swap=swap)
    assert [values["type"] for values in nodes(embedded_graph).values()] == [kind]
    assert_clean(embedded_graph)
    commit(first, "again.db")
    assert [match["band"] for match in commit(second, "again.db")["matches"]] == ["confirmed"]
    assert [values["type"] for values in nodes("again.db").values()] == [kind]


def test_a_rejection_follows_an_entity_into_one_of_another_type(embedded_graph):
    typed(embedded_graph, ("Mercury", "Planet"), ("mercury", "Element"))
    merge_all(embedded_graph)
    linked(embedded_graph, ("x", "MERCURY", "d1", {"type": "Planet"}), documents=())
    assert len(merges(duplicates(embedded_graph))) == 1
    line = {
        "version": 1,
        "decision": "rejected",
        "repair": "",
        "kind": "merge",
        "subject": "",
        "reviewer": "Ann",
    }
    pair = [{"name": "MERCURY", "type": "Planet"}, {"name": "mercury", "type": "Element"}]
    with open("kgwork-decisions.jsonl", "a") as file:
        print(json.dumps(line | {"at": "", "pair": pair}), file=file)
    assert merges(duplicates(embedded_graph)) == {}


@pytest.mark.parametrize("short", ["Fezziwig", "J. Fezziwig"])
@pytest.mark.parametrize("chosen", ["John Fezziwig", "Julia Fezziwig"])
def test_a_short_name_is_approved_with_one_of_its_full_forms_alone(embedded_graph, short, chosen):
    full = ["John Fezziwig", "Julia Fezziwig"]
    original = people(embedded_graph, short, *full)
    run = duplicates(embedded_graph)
    assert (sorted(merges(run)), in_bulk(run)) == ([(short, name) for name in full], [])
    assert f"does not join that with “{chosen}”, but approving both would." in run.write_report().read_text()
    kgwork.approve(run, repairs=merges(run)[short, chosen], reviewer="test")
    assert skipped(apply(run, embedded_graph)) == {}
    left = [values for key, values in properties(embedded_graph).items() if key.startswith("e")]
    joined = sorted(sorted([values["name"], *values.get("aliases", [])]) for values in left)
    assert joined == sorted([[short, chosen], *([name] for name in full if name != chosen)])
    assert_undone(run, embedded_graph, original)


def test_an_alias_is_not_confident_if_it_fits_another_name_too(embedded_graph):
    linked(embedded_graph, ("a", "Jacob Marley", "d1", {"aliases": ["Marley"]}), ("b", "Marley", "d1"))
    assert len(in_bulk(duplicates(embedded_graph))) == 1
    linked(embedded_graph, ("c", "Rita Marley", "d1"), documents=())
    run = duplicates(embedded_graph)
    assert (len(merges(run)), in_bulk(run)) == (2, [])


def test_in_capitals_each_part_of_a_name_is_paired_with_the_whole(embedded_graph):
    people(embedded_graph, "JACOB", "MARLEY", "JACOB MARLEY", "GHOST OF JACOB MARLEY")
    assert {("JACOB", "JACOB MARLEY"), ("JACOB MARLEY", "MARLEY")} <= merges(
        duplicates(embedded_graph)
    ).keys()


def test_full_names_that_were_told_apart_are_not_joined_through_a_short_one(embedded_graph):
    people(embedded_graph, "Fezziwig", "John Fezziwig", "Julia Fezziwig")
    decide("John Fezziwig", "Julia Fezziwig", "rejected")
    assert len(merges(duplicates(embedded_graph))) == 1
