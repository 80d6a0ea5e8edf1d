"""A source that is committed again, forgotten or deleted takes what it gave, and nothing else."""

import json
import os
import random
from pathlib import Path

import pytest

import kgwork
from kgwork._graph.connect import open_store
from kgwork._graph.model import Relationship
from tests.helpers.extractions import (
    assert_clean,
    commit,
    facts,
    gene,
    hits,
    letters,
    nodes,
    related,
    result,
    undated,
)
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    attribute,
    audit,
    content,
    document,
    edit,
    found,
    node,
    planned,
    read,
    remove,
    repair,
    settings,
    skipped,
    undo,
)

pytestmark = pytest.mark.keeps_indexes

FIRST = result(
    "a",
    gene("BRCA1", description="from a", aliases=["RNF53"], embedding=[1.0, 0.0]),
    gene("TP53", 7157),
    "only a",
    facts=[("BRCA1", "binds", "TP53"), ("only a", "near", "BRCA1")],
)
SECOND = result(
    "b",
    gene("breast cancer 1", description="from b", properties={"locus": "17q"}),
    gene("TP53", 7157),
    facts=[("breast cancer 1", "binds", "TP53")],
)


def fresh(*results):
    path = f"{random.random()}.db"
    commit(results, path)
    return undated(path)


def key(graph, name):
    return nodes(graph)[name]["id"]


def test_the_same_again_changes_nothing(graph, monkeypatch):
    commit([letters(), FIRST, SECOND], graph)
    before = content(graph)
    monkeypatch.setattr("kgwork._api.building.committing.now", lambda: "later")
    again = commit([letters(), FIRST, SECOND], graph, reload_callback=pytest.fail)
    assert ({source["outcome"] for source in again["sources"]}, content(graph)) == ({"unchanged"}, before)


def test_a_new_version_replaces_the_old_and_undo_brings_it_back(graph):
    commit([letters(), FIRST], graph)
    before, second = content(graph), result("docid-7", {"name": "Ada", "type": "Person"}, "Mary", chunks=[])
    made = commit(second, graph)
    assert undated(graph) == fresh(FIRST, second)
    assert (hits(graph, "Byron"), hits(graph, "Byron", "chunk"), hits(graph, "Mary")) == ([], [], ["Mary"])
    assert skipped(undo(made["run"], graph)) == {}
    assert (content(graph), hits(graph, "Byron"), hits(graph, "Mary")) == (before, ["Byron"], [])


def test_an_external_id_is_one_entity_whatever_the_order(graph):
    commit([SECOND, FIRST], graph)
    shared = nodes(graph)["BRCA1"]
    assert (shared["description"], shared["aliases"], shared["locus"]) == (
        "from a",
        ["RNF53", "breast cancer 1"],
        "17q",
    )
    assert (undated(graph), facts(graph).count(("BRCA1", "binds", "TP53"))) == (fresh(FIRST, SECOND), 2)
    assert_clean(graph)
    commit(result("c", {"name": "other", "type": "Disease", "external_id": 672}), graph)
    assert "other" in nodes(graph)


def test_another_sources_evidence_survives_and_takes_over(graph):
    commit([FIRST, SECOND], graph)
    commit(result("a", "new"), graph)
    assert undated(graph) == fresh(SECOND, result("a", "new"))
    assert hits(graph, "RNF53") == []


def test_a_forget_leaves_the_graph_as_if_the_source_had_never_come(graph):
    commit([FIRST, SECOND], graph)
    before, run = content(graph), approved(graph, forget="a")
    assert run.summary["forget_removes"] == {"entity": 1, "fact": 2, "chunk": 1, "template": 2, "document": 1}
    assert found(run, "needs_regeneration") == found(run, "forget_leftovers") == []
    assert skipped(kgwork.apply(run, graph, allow_mass_delete=True)) == {}
    assert (undated(graph), hits(graph, "RNF53"), hits(graph, "near", "template")) == (fresh(SECOND), [], [])
    assert skipped(undo(run, graph)) == {}
    assert (content(graph), hits(graph, "RNF53")) == (before, ["BRCA1"])


def test_a_forget_does_not_bring_in_values_that_were_replaced_since_its_audit(graph):
    commit([FIRST, SECOND], graph)
    run = approved(graph, forget="a")
    commit(
        SECOND | {"entities": [{**SECOND["entities"][0], "description": "new"}, SECOND["entities"][1]]}, graph
    )
    before = content(graph)
    assert len(skipped(apply(run, graph))) > 1
    assert content(graph) == before


def test_a_document_deleted_by_hand_is_cleaned_up_by_an_audit(graph):
    commit([FIRST, SECOND], graph)
    remove(graph, "a")
    assert found(audit(graph), "facts_with_dead_sources") == ["BRCA1 → TP53", "only a → BRCA1"]
    repair(graph)
    assert (facts(graph), list(nodes(graph, "Chapter"))) == ([("BRCA1", "binds", "TP53")], ["b-c0"])
    assert_clean(graph)


def test_a_document_deleted_by_hand_is_not_doubled_by_a_commit(graph):
    commit([FIRST, SECOND], graph)
    remove(graph, "a")
    third = result(
        "a", gene("BRCA1", description="new", aliases=["X"], embedding=[1.0, 0.0]), gene("TP53", 7157)
    )
    commit(third, graph)
    assert (sorted(nodes(graph)), facts(graph)) == (["BRCA1", "TP53"], [("BRCA1", "binds", "TP53")])
    assert nodes(graph)["BRCA1"]["description"] == "new"
    assert_clean(graph)


def test_a_lost_link_is_restored_by_an_audit_and_filled_by_a_commit(graph):
    commit(letters(), graph)
    with open_store(graph) as store, store.write() as transaction:
        transaction.delete_relationships(
            [relationship.id for relationship in read(graph)[1] if relationship.type == "SOURCE"]
        )
    assert planned(repair(graph)) == [("link", "Ada"), ("link", "Byron")]
    second = letters(entities=[{"name": "Ada", "type": "Person", "description": "new", "aliases": "L"}])
    commit(second, graph)
    assert undated(graph) == fresh(second)


def test_what_people_added_or_edited_stays(graph):
    commit(
        result(
            "d", {"name": "a", "description": "old", "aliases": ["x", "y"]}, "b", facts=[("a", "is", "b")]
        ),
        graph,
    )
    edit(graph, key(graph, "a"), description="mine", curated=True, aliases=["y", "mine"])
    with open_store(graph) as store, store.write() as transaction:
        transaction.update_relationships(
            {relationship.id: {"checked": True} for relationship in read(graph)[1]}
        )
    kgwork.disable_source("d", graph)
    given = result(
        "d", "b", {"name": "a", "description": "new", "aliases": ["x", "z"]}, facts=[("a", "is", "b")]
    )
    given["relationships"][0]["confidence"] = 0.5
    commit(given, graph)
    assert (
        nodes(graph)["a"].items()
        >= {"description": "mine", "curated": True, "aliases": ["z", "mine"]}.items()
    )
    assert [row[3]["checked"] for row in related(graph)] == [True] * 3
    assert nodes(graph, "Document")["d"]["enabled"] is False


def test_an_entity_that_others_hold_is_not_removed(graph):
    settings('[[protect]]\nproperties = { name = "protected" }')
    commit(result("d", "linked", "cited", "related", "protected", "free"), graph)
    add(graph, [document("e")], [(key(graph, "linked"), "SOURCE", "e"), ("e", "TAGS", key(graph, "related"))])
    edit(graph, key(graph, "cited"), **{"[note]": attribute("doc://e")})
    before, made = content(graph), commit(result("d", "new"), graph)
    assert sorted(made["sources"][0]["kept"]) == ["cited", "linked", "protected", "related"]
    assert sorted(nodes(graph)) == ["cited", "linked", "new", "protected", "related"]
    assert planned(audit(graph)) == [("delete", "related"), ("link", "cited")]
    undo(made["run"], graph)
    assert content(graph) == before


def test_a_merge_outlasts_a_new_version(graph):
    commit(
        [result("a", "Ada"), result("b", "Lovelace", "Byron", facts=[("Byron", "fathered", "Lovelace")])],
        graph,
    )
    every, relationships = read(graph)
    ada, lovelace = (
        next(n.id for n in every if n.properties.get("name") == name) for name in ("Ada", "Lovelace")
    )
    with open_store(graph) as store, store.write() as transaction:
        moving = [
            relationship
            for relationship in relationships
            if lovelace in (relationship.start, relationship.end)
        ]
        transaction.delete_relationships([relationship.id for relationship in moving])
        transaction.delete_nodes([lovelace])
        ends = [
            [ada if end == lovelace else end for end in (relationship.start, relationship.end)]
            for relationship in moving
        ]
        transaction.create_relationships(
            [
                Relationship(0, relationship.type, *pair, relationship.properties)
                for relationship, pair in zip(moving, ends, strict=True)
            ]
        )
    commit(result("b", "Byron", "Lovelace", facts=[("Lovelace", "outlived", "Byron")]), graph)
    assert (sorted(nodes(graph)), facts(graph)) == (["Ada", "Byron"], [("Ada", "outlived", "Byron")])
    commit(result("a", "Mary"), graph)
    assert facts(graph) == [("Lovelace", "outlived", "Byron")]
    assert_clean(graph)


def test_undo_does_not_take_an_entity_from_a_later_source(graph):
    first, second = commit(FIRST, graph), commit(SECOND, graph)
    before = content(graph)
    assert (list(skipped(undo(first["run"], graph))), content(graph)) == (["a"], before)
    assert skipped(undo(second["run"], graph)) == skipped(undo(first["run"], graph)) == {}
    assert content(graph) == {}


def said(source, text=None):
    return result(source, gene("g", description=text or source))


def test_undo_out_of_order_never_leaves_the_wrong_sources_values(graph):
    _, middle, _ = (commit(said(source), graph)["run"] for source in "zam")
    before = content(graph)
    assert (skipped(undo(middle, graph)), content(graph)) == (
        {"a": "What other sources say of g has changed."},
        before,
    )


def test_a_forget_is_skipped_once_another_source_would_take_the_place(graph):
    commit([said("a"), said("c")], graph)
    run = approved(graph, forget="a")
    commit(said("b"), graph)
    before = content(graph)
    assert (len(skipped(apply(run, graph))), content(graph)) == (3, before)


def test_a_middle_version_is_not_undone_under_a_later_one(graph, monkeypatch):
    monkeypatch.setattr("kgwork._api.building.committing.now", lambda: "one second")
    _, middle, _ = (commit(result("d", *names, chunks=[]), graph)["run"] for names in ("ab", "ac", "dc"))
    assert list(skipped(undo(middle, graph))) == ["d"]


def test_another_writers_values_on_a_document_or_chunk_outlast_every_commit(graph):
    mine = [node("Document", "d", name="Mine.pdf", type="pdf"), node("Chapter", "d-c0", embedding=[1.0])]
    add(graph, mine)
    for name in "aab":
        commit(result("d", name), graph)
        chunk = nodes(graph, "Chapter")["d-c0"]
        assert (nodes(graph, "Document")["Mine.pdf"]["type"], chunk["embedding"]) == ("pdf", [1.0])
        assert chunk["sentences"] == [f"{name} is in d."]


def test_an_unchanged_source_keeps_an_edited_citation_and_undo_restores_a_twin(graph):
    commit(letters(), graph)
    with open_store(graph) as store, store.write() as transaction:
        transaction.update_relationships(
            {relationship.id: {"confidence": 0.1} for relationship in read(graph)[1]}
        )
    assert commit(letters(), graph)["sources"][0]["outcome"] == "unchanged"
    with open_store(graph) as store, store.write() as transaction:
        transaction.create_relationships(
            [relationship for relationship in read(graph)[1] if relationship.type == "parent_of"]
        )
    before, made = content(graph), commit(letters(), graph)
    assert (made["removed"]["edges"], skipped(undo(made["run"], graph)), content(graph)) == ([], {}, before)


def test_a_source_that_is_committed_again_gives_its_embedding_back(graph):
    other = result("z", gene("BRCA1", embedding=[0.0, 1.0]))
    commit([other, FIRST], graph)
    repair(graph, forget="a")
    commit(other, graph)
    assert undated(graph) == fresh(other)


def test_an_entity_that_was_kept_learns_its_next_name(graph):
    commit([result("a", gene("OLD")), result("x", "y")], graph)
    add(graph, relationships=[("x", "TAGS", key(graph, "OLD"))])
    commit([result("a", "other"), result("b", gene("NEW"))], graph)
    assert hits(graph, "NEW") == ["OLD"]


def random_result(rng, source):
    def entity():
        values = {"description": rng.choice(["p", "q"]), "aliases": rng.sample("uvw", 2)}
        values |= {"properties": {rng.choice("km"): rng.choice([1, 1.0, True, "", "1"])}}
        some = {name: value for name, value in values.items() if rng.random() < 0.5}
        return gene(rng.choice("uvxyz"), rng.choice([None, 1, 2, 3]), **some)

    given = result(source, *(entity() for _ in range(rng.randint(1, 5))), inverse_relationships={"r": "s"})
    places = range(len(given["entities"]))
    given["relationships"] = [
        {"source": rng.choice(places), "target": rng.choice(places), "type": rng.choice("rst")}
        | {"properties": {rng.choice("km"): rng.randint(1, 2)}}
        for _ in range(rng.randint(0, 4))
    ]
    required = [{"name": "Gene", "properties": [{"name": "k", "required": True}]}]
    return given | {"suggested_templates": rng.choice([[], required])}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", "3"))))
@pytest.mark.long_on_neo4j
def test_any_history_gives_the_graph_of_its_latest_versions_and_can_be_undone(graph, seed):
    rng, latest, history = random.Random(seed), {}, []
    for _ in range(10):
        source, before = rng.choice("abcd"), content(graph)
        if source in latest and len(latest) > 1 and rng.random() < 0.3:
            run = repair(graph, forget=source)
            del latest[source]
        else:
            latest[source] = random_result(rng, source)
            run = commit(latest[source], graph)["run"]
        history.append((run, before))
        assert undated(graph) == fresh(*rng.sample(list(latest.values()), len(latest)))
    assert_clean(graph)
    for run, before in history[::-1]:
        assert (skipped(undo(run, graph)), content(graph)) == ({}, before)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", "10"))))
def test_undo_in_any_order_leaves_the_graph_of_the_versions_in_force(embedded_graph, seed):
    rng, history = random.Random(seed), []
    for source in rng.choices("abcde", k=7):
        history.append((given := random_result(rng, source), commit(given, embedded_graph)["run"]))
    for version in rng.sample(history, 6):
        if not skipped(undo(version[1], embedded_graph)):
            history.remove(version)
        latest = {given["source"]["id"]: given for given, _ in history}
        assert undated(embedded_graph) == fresh(*latest.values())


def edit_relationships(graph, type, **properties):
    chosen = [relationship.id for relationship in read(graph)[1] if relationship.type == type]
    with open_store(graph) as store, store.write() as transaction:
        transaction.update_relationships(dict.fromkeys(chosen, properties))


def rename(graph, key, name):
    chosen = next(stored.id for stored in read(graph)[0] if stored.properties["id"] == key)
    with open_store(graph) as store, store.write() as transaction:
        transaction.update_nodes({chosen: {"name": name}})


def add_label(graph, key, label):
    old = next(stored for stored in read(graph)[0] if stored.properties["id"] == key)
    with open_store(graph) as store, store.write() as transaction:
        transaction.set_labels({old.id: [*old.labels, label]})


def test_an_entity_that_a_person_worked_on_outlasts_its_source(graph):
    described = {"name": "described", "description": "given"}
    first = result("d", "added", described, "renamed", "labelled", "aliased", {**described, "name": "free"})
    commit(first, graph)
    edit(graph, key(graph, "added"), phone="555")
    edit(graph, key(graph, "described"), description="mine")
    edit(graph, key(graph, "aliased"), aliases=["mine"])
    rename(graph, key(graph, "renamed"), "Renamed")
    add_label(graph, key(graph, "labelled"), "Checked")
    before, made = content(graph), commit(result("d", "new"), graph)
    kept = ["Renamed", "added", "aliased", "described", "labelled"]
    assert (made["sources"][0]["kept"], sorted(nodes(graph))) == (kept, [*kept, "new"])
    assert nodes(graph)["added"] == {"id": key(graph, "added"), "name": "added", "phone": "555"}
    assert (nodes(graph)["described"]["description"], nodes(graph)["aliased"]["aliases"]) == (
        "mine",
        ["mine"],
    )
    assert (skipped(undo(made["run"], graph)), content(graph)) == ({}, before)

    commit(result("d", "new"), graph)
    back = commit(first, graph)["sources"][0]
    assert (nodes(graph)["added"]["phone"], len(nodes(graph))) == ("555", 6)
    assert back["kept_edits"] == ["description of described", "name of Renamed"]
    assert_clean(graph)


def test_a_fact_that_a_person_worked_on_outlasts_its_source(graph):
    def stating(*types, **more):
        given = result("d", "a", "b", facts=[("a", type, "b") for type in types])
        return given | {"relationships": [fact | more for fact in given["relationships"]]}

    commit(stating("noted", "edited", "free", sent_ref="S1", confidence=0.5, properties={"year": 1}), graph)
    edit_relationships(graph, "noted", checked=True)
    edit_relationships(graph, "edited", confidence=1.0, year=1843)
    second = stating("noted", "edited", "free", sent_ref="S2", confidence=0.6, properties={"year": 2})
    assert commit(second, graph)["sources"][0]["kept_edits"] == [
        "confidence of a —edited→ b",
        "year of a —edited→ b",
    ]
    shown = {
        type: (own["confidence"], own["year"], own["sent_ref"])
        for _, type, _, own in related(graph)
        if type != "SOURCE"
    }
    assert shown == {"edited": (1.0, 1843, "S2"), "noted": (0.6, 2, "S2"), "free": (0.6, 2, "S2")}

    before, made = content(graph), commit(result("d", "new"), graph)
    assert made["sources"][0]["kept"] == ["a", "a —edited→ b", "a —noted→ b", "b"]
    left = {type: own for _, type, _, own in related(graph)}
    assert (left["noted"]["checked"], left["edited"]["year"], "free" in left) == (True, 1843, False)
    assert "context_snippet" not in left["noted"]
    assert commit(result("d", "new"), graph)["sources"][0]["outcome"] == "unchanged"
    assert (skipped(undo(made["run"], graph)), content(graph)) == ({}, before)

    commit([result("d", "new"), second], graph)
    assert facts(graph) == [("a", type, "b") for type in ("edited", "free", "noted")]
    assert {own.get("year") for *_, own in related(graph)} == {None, 2, 1843}


def test_a_citation_that_a_person_worked_on_is_kept_and_cites_nothing(graph):
    commit([result("d", "a"), result("other", "z")], graph)
    edit_relationships(graph, "SOURCE", checked=True)
    for _ in range(2):
        assert commit(result("d", "b"), graph)["sources"][0]["kept"] == ["a", "a —FORMER_SOURCE→ d"]
    assert list(kgwork.search("a", graph).query("kind == 'entity'")["source"]) == [""]
    run = audit(graph)
    assert (planned(run), list(run.repairs()["unconfirmed"])) == ([("delete", "a")], [True])
    commit(result("d", "a"), graph)
    assert [(start, type, own["checked"]) for start, type, end, own in related(graph) if end == "d"] == [
        ("a", "SOURCE", True)
    ]
    commit(result("d", "b"), graph)
    repair(graph, forget="d")
    assert list(nodes(graph)) == ["z"]


def test_a_kept_fact_claims_no_source_and_goes_with_a_forget(graph):
    stated, retracted = (
        result("d", gene("a", 1), gene("b", 2), facts=some) for some in ([("a", "defrauded", "b")], [])
    )

    def owners():
        return [own["source_document_id"] for _, type, _, own in related(graph) if type == "defrauded"]

    commit([stated, result("other", gene("a", 1), gene("b", 2))], graph)
    edit_relationships(graph, "defrauded", weight=1)
    commit(retracted, graph)
    assert (owners(), planned(audit(graph))) == (["removed from: d"], [])
    commit(stated, graph)
    assert owners() == ["d"]
    commit(retracted, graph)
    repair(graph, forget="d")
    assert (owners(), sorted(nodes(graph))) == ([], ["a", "b"])
    with pytest.raises(kgwork.KgworkError, match="which kgwork uses"):
        commit(result("removed from: d", "a"), graph)


def test_a_vector_is_no_reason_to_keep_anything(graph):
    commit(result("d", "a", "b", facts=[("a", "is", "b")], chunks=[{"text": "x"}, {"text": "secret"}]), graph)
    every, relationships = read(graph)
    with open_store(graph) as store, store.write() as transaction:
        added = {"embedding": [0.1, 0.2], "fast_rp": [0.5] * 64}
        transaction.update_nodes({stored.id: added for stored in every})
        transaction.update_relationships({stored.id: added for stored in relationships})
    before, made = content(graph), commit(result("d", "new", chunks=[{"text": "y"}]), graph)
    assert (made["sources"][0]["kept"], list(nodes(graph)), facts(graph)) == ([], ["new"], [])
    assert (list(nodes(graph, "Chapter")), hits(graph, "secret", "chunk")) == (["d-c0"], [])
    assert (skipped(undo(made["run"], graph)), content(graph)) == ({}, before)


@pytest.mark.parametrize("reason", ["note", "correction", "relationship"])
def test_a_kept_chunk_loses_the_words_that_its_source_removed(graph, reason):
    removed = {"text": "A secret.", "sentences": ["A secret."]}
    longer, shorter = (result("d", "a", chunks=[{"text": "x"}, *more]) for more in ([removed], []))
    commit([longer, result("other", "z", chunks=[])], graph)
    own = {"note": {"note": "mine"}, "correction": {"text": "The secret."}, "relationship": {}}[reason]
    edit(graph, "d-c1", embedding=[0.1, 0.2], **own)
    add(graph, relationships=[("d-c0", "NEXT", "d-c1")] * (reason == "relationship"))
    before, made = content(graph), commit(shorter, graph)
    left = {n: value for n, value in nodes(graph, "Chapter")["d-c1"].items() if n != "kgwork_checksums"}
    marks = {"id": "d-c1", "chunk_index": 1, "status": "removed", "source_document_id": "removed from: d"}
    assert left == marks | ({"edited_text": "The secret."} if reason == "correction" else own)
    assert (made["sources"][0]["kept"], hits(graph, "secret", "chunk")) == (["d-c1"], [])
    assert commit(shorter, graph)["sources"][0]["outcome"] == "unchanged"
    assert (skipped(undo(made["run"], graph)), content(graph)) == ({}, before)

    commit([shorter, longer], graph)
    assert (nodes(graph, "Chapter")["d-c1"]["status"], hits(graph, "secret", "chunk")) == ("active", ["d-c1"])
    commit(shorter, graph)
    repair(graph, forget="d")
    assert nodes(graph, "Chapter") == {}


def test_what_a_person_did_to_a_chunk_or_a_document_stays(graph):
    def version(*texts, name):
        return {
            "source": {"id": "d", "name": name},
            "chunks": [{"text": text} for text in texts],
            "entities": [],
        }

    commit(version("teh same", "teh old", "noted", "labelled", "free", name="1.pdf"), graph)
    rename(graph, "d", "Mine.pdf")
    edit(graph, "d-c0", text="the same")
    edit(graph, "d-c1", text="the old")
    edit(graph, "d-c2", note="mine")
    add_label(graph, "d-c3", "Checked")
    before, made = content(graph), commit(version("teh same", "new", name="2.pdf"), graph)
    (outcome,), chunks = made["sources"], nodes(graph, "Chapter")
    assert outcome["kept"] == ["d-c2", "d-c3"]
    assert outcome["kept_edits"] == ["name of Mine.pdf", "text of d-c0", "text of d-c1"]
    assert [chunks[key].get("text") for key in sorted(chunks)] == ["the same", "new", None, None]
    assert (chunks["d-c1"]["edited_text"], chunks["d-c2"]["note"]) == ("the old", "mine")
    assert (skipped(undo(made["run"], graph)), content(graph)) == ({}, before)


def test_additions_to_what_has_no_checksums_stay(graph):
    commit(result("d", "a", "b", facts=[("a", "noted", "b"), ("a", "free", "b")]), graph)
    for type in "noted", "free", "SOURCE":
        edit_relationships(graph, type, kgwork_checksums=None)
    edit_relationships(graph, "noted", checked=True)
    edit(graph, "d-c0", kgwork_checksums=None)
    made = commit(result("d", "new", chunks=[]), graph)
    assert (made["sources"][0]["kept"], nodes(graph, "Chapter")) == (["a", "a —noted→ b", "b"], {})


def test_the_command_says_what_it_kept(embedded_graph, command):
    commit(result("d", "a", {"name": "b", "description": "old"}), embedded_graph)
    for name in "ab":
        edit(embedded_graph, key(embedded_graph, name), description="mine")
    Path("new.json").write_text(json.dumps(result("d", {"name": "b", "description": "new"})))
    said = command("commit", "new.json", "--graph", embedded_graph)[1]
    assert "has edited it: a. Edits that were kept: description of b." in said
