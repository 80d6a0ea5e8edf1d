"""The text that an entity, a fact or a claim cites."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest

import kgwork
from tests.helpers import frameworks
from tests.helpers.extractions import commit, result
from tests.helpers.frameworks import ENTITIES, FACTS, STORIES, TEXTS
from tests.helpers.graphs import (
    add,
    audit,
    chunk,
    document,
    edit,
    entity,
    found,
    node,
    related,
    remove,
    settings,
    titled,
)


def cited(snapshot, part):
    """By the name of each entity, fact or claim, its texts."""
    frame = getattr(snapshot, part)
    texts = {number: [] for number in frame.index}
    for source in snapshot.source_texts(**{part: frame.index}):
        for number in getattr(source, part):
            texts[number].append(source.text)
    return {frame["name"][number].replace("—KNOWS", ""): sorted(own) for number, own in texts.items()}


@pytest.mark.parametrize("story", STORIES)
def test_each_framework_s_entities_and_facts_have_their_own_texts(graph, story):
    add(graph, *STORIES[story]())
    for name, text in TEXTS.items():
        if story == "graphiti":
            edit(graph, name, content=text)
        elif story == "graphrag":
            edit(graph, f"{name} chunk", text=text)
    snapshot = kgwork.snapshot(graph, sources=frameworks.lightrag_sources() if story == "lightrag" else None)

    def texts(sources):
        return sorted(TEXTS[name] for name in sources[: 1 if story == "llamaindex" else None])

    assert cited(snapshot, "entities") == {name: texts(own) for name, own in ENTITIES.items()}
    assert cited(snapshot, "facts") == {f"{a} → {b}": texts(own) for (a, b), own in FACTS.items()}


def test_a_commit_s_entities_and_facts_have_the_chunks_that_they_cite_or_else_all(graph):
    extraction = {
        "source": {"id": "letters"},
        "chunks": [{"text": "one"}, {"text": "two"}, {"text": "three"}],
        "entities": [{"name": "Ada", "chunk_index": 0}, {"name": "Ada", "chunk_index": 2}, {"name": "Byron"}],
        "relationships": [
            {"from": "Ada", "to": "Byron", "type": "met", "chunk_index": 1},
            {"from": "Byron", "to": "Ada", "type": "knew"},
        ],
    }
    commit(extraction, graph)
    snapshot, every = kgwork.snapshot(graph), ["one", "three", "two"]
    assert cited(snapshot, "entities") == {"Ada": ["one", "three"], "Byron": every}
    assert cited(snapshot, "facts") == {"Ada → Byron": ["two"], "Byron → Ada": every}


def test_a_reference_names_a_paragraph_a_chapter_or_a_whole_document(embedded_graph):
    nodes = [document("docid-1"), node("Chapter", "docid-1-c0"), node("Chapter", "docid-1-c1", text="c1")]
    nodes += [node("Paragraph", f"docid-1-c0-p{number}", text=f"p{number}") for number in (0, 1)]
    nodes += [entity("paragraph", "doc://docid-1-c0-p1"), entity("chapter", "doc://docid-1-c0")]
    nodes += [entity("whole", "doc://docid-1"), entity("linked"), entity("dead", "doc://docid-2,kg://whole")]
    links = [("paragraph", "SOURCE", "docid-1"), ("linked", "SOURCE", "docid-1-c1")]
    add(embedded_graph, nodes, [*links, ("paragraph", "KNOWS", "chapter")])
    snapshot = kgwork.snapshot(embedded_graph)
    assert cited(snapshot, "entities") == {
        "paragraph": ["p1"],
        "chapter": ["p0", "p1"],
        "whole": ["c1", "p0", "p1"],
        "linked": ["c1"],
        "dead": [],
    }
    assert cited(snapshot, "facts") == {"paragraph → chapter": ["p1"]}


def test_a_disabled_source_gives_no_text(embedded_graph):
    ada = {"name": "Ada", "type": "Person", "external_id": 1}
    commit([result("a", ada), result("b", ada)], embedded_graph)
    kgwork.disable_source("a", embedded_graph)
    assert cited(kgwork.snapshot(embedded_graph), "entities") == {"Ada": ["Ada is in b."]}


@pytest.fixture
def two_chunks(embedded_graph):
    nodes = [node("__Document__", "d"), chunk("c1", "d", text="A met B."), chunk("c2", "d", text="B left.")]
    add(embedded_graph, [titled("A"), titled("B", "c1", "c2"), *nodes], [related("A", "B", "c1")])
    return embedded_graph


def test_an_entity_without_a_source_has_those_of_its_facts(two_chunks):
    assert cited(kgwork.snapshot(two_chunks), "entities")["A"] == ["A met B."]


def test_text_is_read_on_request_and_never_from_a_node_that_took_a_source_s_id(two_chunks, caplog):
    stored = pickle.dumps(kgwork.snapshot(two_chunks))
    assert b"A met B." not in stored
    snapshot = pickle.loads(stored)
    remove(two_chunks, "c2")
    add(two_chunks, [chunk("c3", "d", text="Something else.")])
    assert cited(snapshot, "entities")["B"] == ["A met B."]
    assert "the text of 1 source is left out" in caplog.text


def test_one_id_will_do_from_any_folder(two_chunks, monkeypatch):
    snapshot = kgwork.snapshot(Path(two_chunks).name)
    monkeypatch.chdir("..")
    (fact,), chunks = snapshot.facts.index, snapshot.chunks
    (source,) = snapshot.source_texts(facts=fact)
    assert source == (chunks.index[0], "chunk", chunks["name"].iloc[0], "A met B.", [], [fact], [])


def test_what_is_no_id_is_refused_at_once(two_chunks):
    snapshot = kgwork.snapshot(two_chunks)
    entities = snapshot.entities
    for wrong in ("A", None, 99, entities, entities["name"] == "A", snapshot.chunks.index):
        with pytest.raises(kgwork.KgworkError, match=r"is not in `snapshot\.entities\.index`"):
            snapshot.source_texts(entities=wrong)


def test_an_own_check_reads_the_text(graph):
    nodes = [node("__Document__", "d"), chunk("c", "d", text="Ada wrote."), titled("Ada", "c")]
    add(graph, [*nodes, titled("Invented", "c")])
    Path("mine.py").write_text(
        "def check(snapshot):\n"
        "    names = snapshot.entities['name']\n"
        "    sources = snapshot.source_texts(entities=names.index)\n"
        "    seen = {id for source in sources for id in source.entities if names[id] in source.text}\n"
        "    return snapshot.entities.drop(list(seen))\n"
    )
    settings('[checks]\nunseen = "mine.py:check"')
    assert found(audit(graph), "unseen") == ["Invented"]


@pytest.mark.parametrize(("part", "table"), [("facts", "relationships"), ("claims", "covariates")])
def test_the_texts_are_those_of_graphrag_s_own_tables(embedded_graph, shared_data, part, table):
    folder = shared_data / "graphrag-dulce"
    kgwork.import_graph(folder, embedded_graph)
    texts = pd.read_parquet(folder / "text_units.parquet").set_index("id")["text"]
    rows = pd.read_parquet(folder / f"{table}.parquet").set_index("id")
    units = rows["text_unit_ids" if part == "facts" else "text_unit_id"].explode()
    snapshot = kgwork.snapshot(embedded_graph)
    keys = getattr(snapshot, part)["properties"].str.get("id")
    sources = snapshot.source_texts(**{part: keys.index})
    read = {(keys[number], source.text) for source in sources for number in getattr(source, part)}
    assert read == {(key, texts[unit]) for key, unit in units.items()} != set()


def test_the_texts_are_those_of_lightrag_s_own_store(embedded_graph, shared_data):
    folder = shared_data / "lightrag-nano-carol"
    kgwork.import_graph(folder, embedded_graph)
    chunks = json.loads((folder / "kv_store_text_chunks.json").read_text())
    snapshot = kgwork.snapshot(embedded_graph)
    assert cited(snapshot, "entities") == {
        name: sorted(chunks[key]["content"] for key in set(properties["source_id"].split("<SEP>")))
        for name, properties in snapshot.entities[["name", "properties"]].to_numpy()
    }
