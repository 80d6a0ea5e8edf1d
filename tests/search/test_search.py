"""Search, its index, and disabled sources."""

import sqlite3
from pathlib import Path

import pytest

import kgwork
from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from kgwork._graph.connect import open_store
from tests.commit.test_recommit import FIRST, SECOND
from tests.helpers.extractions import assert_clean, commit, gene, hits, letters, nodes, result
from tests.helpers.graphs import add, content, edit, node, remove, repair, settings, skipped, undo

pytestmark = pytest.mark.keeps_indexes

MODEL = 'embedding_model = "Xenova/all-MiniLM-L6-v2"'
ANIMALS = result(
    "zoo",
    {"name": "Rex", "description": "A dog that barks at the postman"},
    {"name": "Vesuvius", "description": "A volcano near Naples"},
)


def waiting(graph, caplog):
    caplog.clear()
    kgwork.search("anything", graph)
    return "the index lacks" in caplog.text


def test_each_hit_has_its_sentence(graph):
    commit(letters(), graph)
    columns = ["kind", "name", "sentence", "source_name", "chunk_id"]
    assert kgwork.search("byron", graph)[columns].to_numpy().tolist() == [
        ["entity", "Byron", "Ada was Byron's child.", "letters.pdf", "docid-7-c0"],
        ["chunk", "docid-7-c0", "Ada was Byron's child.", "letters.pdf", "docid-7-c0"],
    ]
    assert list(kgwork.search("LOVELACE mathematician", graph)["sentence"]) == [
        "Ada was Byron's child. She wrote."
    ]
    assert (hits(graph, "human", "template"), hits(graph, "Ada Mary")) == (["Person"], [])


def test_any_text_is_words_and_no_operator(graph):
    names = [
        "AC/DC",
        "AND",
        "WAS",
        'say "hi"',
        "C:\\users",
        "BRCA-1",
        "NEAR(x)",
        "हिन्दी",
        "北京大学",
        "Gödel",
        "O'Brien",
    ]
    commit(result("d", *names, "हिन्दू", "BRCA-2"), graph)
    assert [hits(graph, name) for name in names] == [[name] for name in names]
    assert hits(graph, "O\u2019Brien") == ["O'Brien"]
    assert hits(graph, " ".join(f"é'{n}" for n in range(40))) == []
    assert (hits(graph, "北京"), hits(graph, "GÖDEL?")) == (["北京大学"], ["Gödel"])
    assert [hits(graph, text) for text in ("*", '"', "\\", "name:x~2^ OR", "a\0b", "x " + "y" * 5000)] == [
        []
    ] * 6
    assert hits(graph, " ".join(f"w{n}" for n in range(3000))) == []


def test_an_entity_of_that_very_name_comes_first(graph):
    others = [{"name": f"Paris {n}", "description": "Paris Paris Paris"} for n in range(60)]
    commit(result("d", *others, {"name": "Paris", "description": "capital " * 50}), graph)
    assert hits(graph, "paris", limit=3)[0] == "Paris"


def test_the_given_embeddings_are_searched_by_a_vector(graph):
    vectors = {"east": [1, 0], "north-east": [3, 3], "west": [-1, 0], "nowhere": [0, 0]}
    commit(result("d", *({"name": name, "embedding": vector} for name, vector in vectors.items())), graph)
    commit(result("e", "x", chunks=[{"text": "up", "embedding": [0, 0, 1]}]), graph)
    assert hits(graph, "", vector=[1, 0.1]) == ["east", "north-east"]
    assert hits(graph, "", "chunk", vector=[0, 0, 2]) == ["e-c0"]
    assert hits(graph, "", vector=[1, 1, 1, 1]) == []


@pytest.mark.slow
def test_a_real_model_finds_by_meaning_and_leaves_the_graph_as_it_is(graph, caplog):
    first = commit(ANIMALS, graph)
    before = content(graph)
    settings(MODEL)
    assert (waiting(graph, caplog), hits(graph, "puppy")) == (True, [])
    kgwork.maintain(graph, once=True, report=False)
    assert (waiting(graph, caplog), content(graph)) == (False, before)
    assert (hits(graph, "puppy")[0], hits(graph, "lava eruption")[0]) == ("Rex", "Vesuvius")
    assert not any(
        "kgwork" in name for values in kgwork.snapshot(graph).entities["properties"] for name in values
    )

    swapped = [
        {"name": "Rex", "description": "A mountain that erupts"},
        {"name": "Vesuvius", "description": "A dog"},
    ]
    second = commit(result("zoo", *swapped), graph)
    assert hits(graph, "puppy")[0] == "Vesuvius"
    assert (skipped(undo(second["run"], graph)), hits(graph, "puppy")[0]) == ({}, "Rex")
    kgwork.rebuild_search(graph)
    assert (hits(graph, "puppy")[0], skipped(undo(first["run"], graph)), hits(graph, "puppy")) == (
        "Rex",
        {},
        [],
    )


def test_a_model_that_fails_stops_neither_the_commit_nor_the_words(graph, caplog):
    Path("empty").mkdir()
    settings('embedding_model = "empty"')
    assert commit([ANIMALS, letters()], graph)["indexed"] is False
    assert caplog.text.count("The model empty cannot be loaded") == 1
    with pytest.raises(kgwork.KgworkError, match="cannot be loaded"):
        kgwork.rebuild_search(graph)
    assert (hits(graph, "Rex"), hits(graph, "Byron")) == (["Rex"], ["Byron"])
    assert "Only the words were searched" in caplog.text


@pytest.mark.parametrize("failing", ["create", "catch_up"])
@pytest.mark.keeps_indexes(False)
def test_what_could_not_be_indexed_waits_for_maintain(graph, monkeypatch, caplog, failing):
    with open_store(graph) as store, monkeypatch.context() as patch:
        patch.setattr(type(store.search_index()), failing, lambda _: 1 / 0)
        assert commit(letters(), graph)["indexed"] is False
    assert ("Some items wait" in caplog.text, sorted(nodes(graph))) == (True, ["Ada", "Byron"])
    kgwork.maintain(graph, once=True, report=False)
    assert (hits(graph, "Byron"), waiting(graph, caplog)) == (["Byron"], False)


def test_a_damaged_index_fails_no_commit_and_is_rebuilt(embedded_graph, command):
    commit(letters(), embedded_graph)
    with sqlite3.connect(embedded_graph) as db:
        db.execute("UPDATE search_text_data SET block = x'ff'")
    assert commit(ANIMALS, embedded_graph)["indexed"] is False
    assert "search --rebuild" in command("search", "Rex", "--graph", embedded_graph)[1]
    assert command("search", "--rebuild", "--graph", embedded_graph)[0] == 0
    assert (hits(embedded_graph, "Rex"), hits(embedded_graph, "Byron")) == (["Rex"], ["Byron"])


def test_an_entry_that_waits_is_never_shown(embedded_graph, caplog):
    commit(letters(), embedded_graph)
    edit(embedded_graph, nodes(embedded_graph)["Byron"]["id"], description="A poet")
    assert (hits(embedded_graph, "Byron"), waiting(embedded_graph, caplog)) == ([], True)


def test_it_follows_repairs_and_their_undo(graph):
    commit([letters(), ANIMALS], graph)
    remove(graph, "zoo")
    run = repair(graph)
    assert kgwork.search("Rex", graph).empty
    undo(run, graph)
    assert hits(graph, "Rex") == ["Rex"]


@pytest.mark.keeps_indexes(False)
def test_an_imported_graph_gets_its_index_on_request(graph):
    commit(letters(), "first.db")
    kgwork.export_graph("out.json", "first.db")
    kgwork.import_graph("out.json", graph)
    assert hits(graph, "Lovelace") == ["Ada"]
    with pytest.raises(kgwork.KgworkError, match=r"no search index\. Make one"):
        kgwork.search("Ada", graph, vector=[1.0])
    kgwork.rebuild_search(graph)
    assert (hits(graph, "Lovelace"), commit(letters(), graph)["sources"][0]["outcome"]) == (
        ["Ada"],
        "unchanged",
    )


def test_a_disabled_source_is_hidden_and_its_references_are_live(graph, command, caplog):
    commit([FIRST, SECOND], graph)
    before = content(graph)
    assert command("source", "disable", "a", "--graph", graph)[0] == 0
    listed = [line.split()[:5] for line in command("source", "list", "--graph", graph)[1].splitlines()[1:]]
    assert listed == [["a", "a", "disabled", "3", "2"], ["b", "b", "enabled", "2", "1"]]
    assert [text for text in ("only", "RNF53", "near") if not kgwork.search(text, graph).empty] == []
    assert list(kgwork.search("TP53", graph)["sentence"]) == ["TP53 is in b."] * 2
    assert (hits(graph, "cancer"), waiting(graph, caplog)) == (["breast cancer 1"], False)

    seen, explored = kgwork.snapshot(graph), Exploration(graph, Scope())
    assert (list(seen.facts["name"]), list(seen.chunks["key"])) == (["breast cancer 1 → TP53"], ["b-c0"])
    assert {values.get("description") for values in seen.entities["properties"]} == {"from b", None}
    shared, _ = explored.search("")
    assert [neighbour.name for neighbour in explored.neighbours(shared)] == ["TP53"]
    assert ([path[0].name for path in explored.paths_of(shared)], list(explored.documents)) == (["b"], ["b"])
    assert_clean(graph)
    assert (kgwork.enable_source("a", graph), kgwork.enable_source("a", graph)) == (True, False)
    assert (content(graph), hits(graph, "RNF53")) == (before, ["BRCA1"])


def test_a_disabled_source_does_not_crowd_out_the_others(graph):
    crowd = result("crowd", *(f"kinase {n}" for n in range(200)))
    commit([crowd, result("d", gene("x", description="a word among many others is kinase"))], graph)
    kgwork.disable_source("crowd", graph)
    assert hits(graph, "kinase", limit=1) == ["x"]


def test_a_source_is_named_by_its_id_or_by_a_name_of_its_own(embedded_graph):
    commit([letters(), letters(source={"id": 8, "name": "letters.pdf"})], embedded_graph)
    for name, message in ("letters.pdf", "names 2 sources: docid-7, 8"), ("docid7", "The nearest: 'docid-7'"):
        with pytest.raises(kgwork.KgworkError, match=message):
            kgwork.disable_source(name, embedded_graph)
    assert kgwork.disable_source("8", embedded_graph)


def test_a_documents_text_cannot_steer_the_terminal(embedded_graph, command):
    commit(result("d", "evil \x1b[2J\nname"), embedded_graph)
    assert " 1. evil  [2J name (entity)\n" in command("search", "evil", "--graph", embedded_graph)[1]


@pytest.mark.keeps_indexes(False)
@pytest.mark.parametrize(
    ("labels", "refusal"),
    [(["__Entity__", "__Document__"], "a graph of graphrag"), (["Person"], "no node labelled Entity or")],
)
def test_another_schema_is_searched_and_gets_no_index(graph, command, labels, refusal):
    add(graph, [node(label, label, name="Scrooge", title=f"Scrooge {label}") for label in labels])
    status, said = command("search", "--rebuild", "scrooge", "--graph", graph)
    assert (status, refusal in said) == (1, True)
    assert kgwork.search("scrooge", graph)["kind"].tolist() == ["entity"]
    with open_store(graph) as store:
        assert not store.search_index().exists()


def test_a_search_says_what_it_passed_over(embedded_graph, caplog):
    add(embedded_graph, [node("Entity", "a", name="Ada"), node("Passage", "b", text="Byron")])
    kgwork.rebuild_search(embedded_graph)
    assert kgwork.search(" ".join("abcdefghijklm"), embedded_graph).empty
    assert "may be missing: Passage." in caplog.text
    assert "Only the first 12 words" in caplog.text
