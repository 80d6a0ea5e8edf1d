"""Search, its index, and disabled sources."""

import sqlite3
from pathlib import Path
from unittest import mock

import pytest

import kgwork
from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from kgwork._api.searching import Searcher
from kgwork._graph.connect import open_store
from kgwork._search.catalog import Catalog
from tests.commit.test_recommit import FIRST, SECOND
from tests.helpers.extractions import assert_clean, commit, gene, hits, letters, nodes, result
from tests.helpers.frameworks import STORIES
from tests.helpers.graphs import add, content, edit, ids, node, remove, repair, settings, skipped, undo

pytestmark = pytest.mark.keeps_indexes

MODEL = 'embedding_model = "Xenova/all-MiniLM-L6-v2"'
ANIMALS = result(
    "zoo",
    {"name": "Rex", "description": "A dog that barks at the postman"},
    {"name": "Vesuvius", "description": "A volcano near Naples"},
)


def test_each_hit_has_its_sentence(graph):
    commit(letters(), graph)
    columns = ["kind", "name", "sentence", "source_name", "chunk_id"]
    first, *rest = kgwork.search("byron", graph)[columns].to_numpy().tolist()
    cited = ["Ada was Byron's child.", "letters.pdf", "docid-7-c0"]
    assert first == ["entity", "Byron", *cited]
    assert sorted(rest) == [
        ["chunk", "docid-7-c0", *cited],
        ["fact", "Ada → Byron", *cited],
        ["fact", "Ada → Byron", *cited],
        ["fact", "Byron → Ada", *cited],
    ]
    assert list(kgwork.search("LOVELACE mathematicians", graph)["sentence"]) == [
        "Ada was Byron's child. She wrote."
    ]
    assert (hits(graph, "human", "template"), hits(graph, "Ada Mary")) == (["Person"], [])
    assert hits(graph, "Ada's parents", "fact") == ["Byron → Ada"]


def test_an_edit_is_found_and_a_fact_by_hand_has_only_the_nearest_sentence(embedded_graph):
    commit(letters(), embedded_graph)
    rename = '[[edit]]\naction = "rename"\nentity = "Byron"\nto = "George"\n'
    Path("e.toml").write_text(rename + '[[edit]]\naction = "add"\nfact = ["Ada", "admired", "George"]')
    repair(embedded_graph, edits="e.toml")
    found = [kgwork.search(text, embedded_graph).iloc[0] for text in ("George", "admires")]
    assert [(hit["name"], hit["sentence"], hit["named"]) for hit in found] == [
        ("George", "Ada was Byron's child.", True),
        ("Ada → George", "Ada was Byron's child.", False),
    ]


def test_what_was_committed_is_searched_beside_a_frameworks_graph(embedded_graph, caplog):
    commit(result("d", "Quillon"), embedded_graph)
    add(embedded_graph, *STORIES["graphiti"]())
    assert (hits(embedded_graph, "Quillon"), "--profile graphiti" in caplog.text) == (["Quillon"], True)
    assert hits(embedded_graph, "Byron", profile="graphiti") == ["Byron"]


def test_an_english_word_is_found_and_marked_in_any_form(embedded_graph):
    text = "It rained. The companies were dying, and Ada studied them. Christian left."
    commit({"source": {"id": "d"}, "chunks": [{"text": text}], "entities": []}, embedded_graph)
    ((hit,), _, _) = Searcher(embedded_graph, Scope()).find("company dies studying", 5)
    assert [hit.sentence[start:end] for start, end in hit.excerpt.marks] == ["companies", "dying", "studied"]
    assert (hit.excerpt.before, hit.excerpt.after) == ("It rained.", "Christian left.")
    assert [
        word for word in ("Christmas", "compare", "rai") if len(kgwork.search(word, embedded_graph))
    ] == []


def test_any_text_is_words_and_no_operator(embedded_graph):
    graph = embedded_graph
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
        "Москва",
        "서울은",
        "والقاهرة",
    ]
    commit(result("d", *names, "हिन्दू", "BRCA-2"), graph)
    assert [hits(graph, name) for name in names] == [[name] for name in names]
    assert hits(graph, "O\u2019Brien") == ["O'Brien"]
    assert hits(graph, " ".join(f"é'{n}" for n in range(40))) == []
    parts = {"北京": "北京大学", "学": "北京大学", "GODEL?": "Gödel", "서울": "서울은", "القاهرة": "والقاهرة"}
    assert [hits(graph, part) for part in parts] == [[name] for name in parts.values()]
    assert [hits(graph, text) for text in ("*", '"', "\\", "name:x~2^ OR", "a\0b", "x " + "y" * 5000)] == [
        []
    ] * 6
    assert hits(graph, " ".join(f"w{n}" for n in range(3000))) == []


def test_the_very_name_comes_first_and_then_the_best_connected(embedded_graph):
    others = [{"name": f"Paris {n}", "description": "Paris Paris Paris"} for n in range(60)]
    named = [{"name": "Paris", "description": "capital " * 50}, {"name": "Lutetia", "aliases": ["Paris"]}]
    commit(result("d", *others, *named, "Seine", facts=[("Seine", "in", "Paris 40")]), embedded_graph)
    assert hits(embedded_graph, "paris", limit=3) == ["Paris", "Lutetia", "Paris 40"]


def test_the_given_embeddings_are_searched_by_a_vector(graph):
    vectors = {"east": [1, 0], "north-east": [3, 3], "west": [-1, 0], "nowhere": [0, 0]}
    commit(result("d", *({"name": name, "embedding": vector} for name, vector in vectors.items())), graph)
    commit(result("e", "x", chunks=[{"text": "up", "embedding": [0, 0, 1]}]), graph)
    assert hits(graph, "", vector=[1, 0.1]) == ["east", "north-east"]
    assert hits(graph, "", "chunk", vector=[0, 0, 2]) == ["e-c0"]
    assert hits(graph, "", vector=[1, 1, 1, 1]) == []


@pytest.mark.slow
@pytest.mark.long_on_neo4j
def test_a_real_model_finds_by_meaning_and_leaves_the_graph_as_it_is(graph, caplog):
    first = commit(ANIMALS, graph)
    before = content(graph)
    settings(MODEL)
    assert (hits(graph, "puppy")[0], hits(graph, "lava eruption")[0]) == ("Rex", "Vesuvius")
    assert (caplog.text, content(graph)) == ("", before)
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


@pytest.mark.slow
def test_meaning_follows_another_programs_rewording(neo4j_graph, cypher):
    settings(MODEL)
    commit(ANIMALS, neo4j_graph)
    cypher("MATCH (x:Entity {name: 'Rex'}) SET x.description = 'A violin'")
    cypher("MATCH (x:Entity {name: 'Vesuvius'}) SET x.description = 'A young hound'")
    assert hits(neo4j_graph, "puppy")[0] == "Vesuvius"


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
    assert hits(graph, "Byron") == ["Byron"]
    kgwork.maintain(graph, once=True, report=False)
    with open_store(graph) as store:
        assert store.search_index().named("Byron", 2) == [ids(graph)[nodes(graph)["Byron"]["id"]]]


def test_a_damaged_index_fails_no_commit_and_is_rebuilt(embedded_graph, command, caplog):
    commit(letters(), embedded_graph)
    with sqlite3.connect(embedded_graph) as db:
        db.execute("UPDATE search_text_data SET block = x'ff'")
    assert commit(ANIMALS, embedded_graph)["indexed"] is False
    assert (hits(embedded_graph, "Rex"), hits(embedded_graph, "Byron")) == (["Rex"], ["Byron"])
    assert "search --rebuild" in caplog.text
    assert command("search", "--rebuild", "--graph", embedded_graph)[0] == 0
    assert commit(result("d", "Ida"), embedded_graph)["indexed"] is True


def test_a_searcher_without_an_index_reads_the_graph_again_after_any_write_and_only_then(graph, monkeypatch):
    monkeypatch.setattr("kgwork._api.searching.current_words", lambda _: None)
    commit([letters(), ANIMALS], graph)
    searcher = Searcher(graph, Scope())

    def found(text):
        return [hit.name for hit in searcher.find(text, 5, kinds=["entity"]).hits]

    with mock.patch("kgwork._api.searching.Catalog", wraps=Catalog) as reading:
        assert (found("poets"), found("barking"), reading.call_count) == ([], ["Rex"], 1)
    edit(graph, nodes(graph)["Byron"]["id"], description="A poet")
    assert found("poets") == ["Byron"]
    remove(graph, "zoo")
    run = repair(graph)
    assert found("barking") == []
    undo(run, graph)
    assert found("barking") == ["Rex"]
    kgwork.disable_source("letters.pdf", graph)
    assert found("poets") == []


@pytest.mark.keeps_indexes(False)
def test_an_imported_graph_gets_its_index_when_it_is_needed(graph):
    commit([letters(), result("d", {"name": "east", "embedding": [1, 0]})], "first.db")
    kgwork.export_graph("out.json", "first.db")
    kgwork.import_graph("out.json", graph)
    assert hits(graph, "", vector=[1, 0.1]) == ["east"]
    assert (hits(graph, "Lovelace"), commit(letters(), graph)["sources"][0]["outcome"]) == (
        ["Ada"],
        "unchanged",
    )


def test_a_disabled_source_is_hidden_and_its_references_are_live(graph, command):
    commit([FIRST, SECOND], graph)
    before = content(graph)
    assert command("source", "disable", "a", "--graph", graph)[0] == 0
    listed = [line.split()[:5] for line in command("source", "list", "--graph", graph)[1].splitlines()[1:]]
    assert listed == [["a", "a", "disabled", "3", "2"], ["b", "b", "enabled", "2", "1"]]
    assert [text for text in ("only", "RNF53", "near") if not kgwork.search(text, graph).empty] == []
    assert list(kgwork.search("TP53", graph)["sentence"]) == ["TP53 is in b."] * 3
    assert (hits(graph, "cancer"), hits(graph, "TP53", "fact")) == (
        ["breast cancer 1"],
        ["breast cancer 1 → TP53"],
    )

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
@pytest.mark.parametrize("labels", [["__Entity__", "__Document__"], ["Person"], ["Entity"]])
def test_a_graph_that_kgwork_did_not_write_is_searched_and_gets_no_index(graph, command, caplog, labels):
    add(graph, [node(label, label, name="Scrooge", title=f"Scrooge {label}") for label in labels])
    settings(MODEL)
    status, said = command("search", "--rebuild", "scrooge", "--graph", graph)
    assert (status, "kgwork did not write this graph" in said) == (1, True)
    assert kgwork.search("scrooge", graph)["kind"].tolist() == ["entity"]
    assert "searched only by words" in caplog.text
    with open_store(graph) as store:
        assert (store.search_index().exists(), store.word_index().is_complete()) == (False, False)
