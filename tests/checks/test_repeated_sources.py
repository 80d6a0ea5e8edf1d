"""A document that is stored twice, two of one name, and chunks that share an id."""

import copy
import re

import pytest

import kgwork
from kgwork._snapshot.source_values import shown_date
from tests.helpers import frameworks
from tests.helpers.frameworks import TEXTS, episode
from tests.helpers.graphs import (
    add,
    audit,
    content,
    document,
    edit,
    entity,
    found,
    node,
    planned,
    properties,
    repair,
    settings,
    sha,
    undo,
)
from tests.helpers.lightrag_folders import change_json, write_folder

MARCH = "2026-03-01T10:00:00+00:00", "2026-03-03T10:00:00+00:00"


def details(run, check):
    return list(run.findings().query("check == @check")["detail"])


def with_texts(graph, story):
    add(graph, *frameworks.STORIES[story]())
    for name, text in TEXTS.items() if story in ("graphiti", "graphrag") else ():
        edit(graph, *([name] if story == "graphiti" else [f"{name} chunk"]), content=text, text=text)


def again(story, name, text):
    """One more document, as that framework stores it."""
    return {
        "neo4j-graphrag": (
            [node("Document", tag="d", path=f"texts/{name}"), node("Chunk", tag="c", index=0, text=text)],
            [("c", "FROM_DOCUMENT", "d")],
        ),
        "graph-builder": (
            [node("Document", tag="d", fileName=name), node("Chunk", "c", text=text)],
            [("c", "PART_OF", "d")],
        ),
        "langchain": ([node("Document", "c", text=text, source=name)], []),
        "llamaindex": ([node("__Node__:Chunk", "c", text=text, file_name=name)], []),
        "graphiti": ([node("Episodic", uuid="d", name=name, group_id="g", content=text)], []),
        "graphrag": (
            [node("__Document__", "d", tag="d", title=name), node("__Chunk__", sha("c"), tag="c", text=text)],
            [("c", "PART_OF", "d")],
        ),
    }[story]


@pytest.mark.parametrize(
    "story", ["neo4j-graphrag", "graph-builder", "langchain", "llamaindex", "graphiti", "graphrag"]
)
def test_the_same_text_twice_is_only_reported(embedded_graph, story):
    with_texts(embedded_graph, story)
    assert found(audit(embedded_graph), "repeated_documents") == []
    add(embedded_graph, *again(story, "copy.txt", TEXTS["old"]))
    run = audit(embedded_graph)
    assert [name.removeprefix("texts/") for name in found(run, "repeated_documents")] == [
        "copy.txt",
        "old.txt",
    ]
    assert (found(run, "document_versions"), planned(run), run.summary["passed"]) == ([], [], True)
    settings("[thresholds]\nrepeated_documents = 0")
    assert audit(embedded_graph).summary["failures"] == ["Repeated documents: 2."]


@pytest.mark.parametrize("story", ["neo4j-graphrag", "graphiti", "graphrag"])
@pytest.mark.parametrize(
    ("text", "check"), [(TEXTS["old"], "repeated_documents"), ("Ada met nobody.", "document_versions")]
)
def test_two_of_one_name_are_reported_and_refused_with_their_dates(graph, story, text, check):
    with_texts(graph, story)
    nodes, links = again(story, "old.txt", text)
    date = {"neo4j-graphrag": "createdAt", "graphiti": "created_at", "graphrag": "creation_date"}[story]
    nodes[0][1][date] = {"datetime": MARCH[1]} if story == "graphiti" else MARCH[1]
    add(graph, nodes, links)
    edit(graph, "old", **{date: MARCH[0]})
    run = audit(graph)
    counts = {name: run.summary["findings"][name] for name in ("repeated_documents", "document_versions")}
    assert (counts, run.summary["passed"]) == (dict.fromkeys(counts, 0) | {check: 2}, True)
    dated = r"((?:id of )?\S+) \(2026-03-01 10:00:00 UTC\).* (\S+) \(2026-03-03 10:00:00 UTC\)"
    keys = re.search(dated, details(run, check)[0]).groups()
    with pytest.raises(kgwork.KgworkError) as refusal:
        audit(graph, forget="old.txt")
    assert re.search(dated, str(refusal.value)).groups() == keys
    assert audit(graph, forget=keys[0]).summary["forget_removes"]["entity"] == 1


def test_two_versions_in_a_lightrag_folder():
    folder = write_folder()

    def rename(name):
        for store in "doc_status", "full_docs":
            change_json(
                folder / f"kv_store_{store}.json",
                lambda rows: [
                    row.update(file_path=name, created_at=date)
                    for row, date in zip(rows.values(), MARCH, strict=True)
                ],
            )

    rename("mill.txt")
    assert details(audit(folder), "document_versions")[0] == (
        "doc-a (2026-03-01 10:00:00 UTC) has the same name as doc-b (2026-03-03 10:00:00 UTC)."
    )
    with pytest.raises(kgwork.KgworkError, match=r"doc-a \(2026-03-01 .*\), doc-b \(2026-03-03 "):
        audit(folder, forget="mill.txt")
    rename("unknown_source")  # as LightRAG calls every text that came without a path
    assert found(audit(folder), "document_versions") == []


def test_kgworks_own_documents_go_by_their_chapters_and_their_paths(embedded_graph):
    texts = {"a": ["One.", "Two."], "b": ["One.", "Two."], "c": ["One."], "d": ["Three."]}
    paths = {"a": "a/notes.md", "b": "b/notes.md", "c": "c/notes.md", "d": "c/notes.md"}
    nodes = [document(key, name="notes.md", path=path) for key, path in paths.items()]
    nodes += [node("Chapter", f"{key}-c{n}", text=text) for key in texts for n, text in enumerate(texts[key])]
    add(embedded_graph, [*nodes, entity("e", "doc://a")], [("e", "SOURCE", "a")])
    run = audit(embedded_graph)
    assert details(run, "repeated_documents") == ["a has the same text as b.", "b has the same text as a."]
    assert details(run, "document_versions") == ["c has the same name as d.", "d has the same name as c."]


def test_other_tenants_and_empty_texts_are_no_repeats(embedded_graph):
    with_texts(embedded_graph, "graphiti")
    elsewhere = node("Episodic", uuid="x", name="old.txt", group_id="h", content=TEXTS["old"])
    add(embedded_graph, [elsewhere, episode("blank", content=" "), episode("void", content=" ")])
    run = audit(embedded_graph)
    assert found(run, "repeated_documents") == found(run, "document_versions") == []


@pytest.mark.parametrize(
    "stored",
    [1772359200, 1772359200_000, "2026-03-01 11:00:00 +0100", {"datetime": "2026-03-01T11:00+01:00[CET]"}],
)
def test_each_frameworks_dates_are_shown_alike(stored):
    assert (shown_date(stored), shown_date("last spring")) == ("2026-03-01 10:00:00 UTC", "last spring")


@pytest.fixture
def colliding(graph):
    """Early neo4j-graphrag numbered each document's chunks from 0, and linked an entity by that id."""
    nodes, relationships = copy.deepcopy(frameworks.neo4j_graphrag())
    nodes.append(node("__KGBuilder__:__Entity__", name="The poet"))  # in no text
    for labels, values in nodes:
        values |= {"id": ":0"} if "Chunk" in labels else {}
    names = [values["name"] for labels, values in nodes if "__Entity__" in labels]
    links = [(name, "FROM_CHUNK", f"{text} chunk") for name in names for text in TEXTS]
    add(graph, nodes, [*links, *(edge for edge in relationships if edge[1] != "FROM_CHUNK")])
    return graph


def test_a_repeated_chunk_id_is_reported(colliding):
    run = audit(colliding)
    assert details(run, "repeated_chunk_ids") == ["2 chunks have this id, in texts/new.txt, texts/old.txt."]
    assert run.summary["passed"]


def test_a_forget_does_not_take_a_chunks_namesake_for_a_source(colliding):
    original, run = content(colliding), repair(colliding, forget="old.txt")
    assert {"Byron", "Ada", "Engine", "The poet"} - properties(colliding).keys() == {"Byron"}
    assert "does not name this" in run.repairs().set_index("subject").loc["Byron", "notes"]
    assert found(run, "forget_survivors") == ["entity Ada", "entity Carl", "entity Engine"]
    assert "entity The poet" in found(run, "forget_leftovers")
    undo(run, colliding)
    assert content(colliding) == original


@pytest.mark.parametrize("is_named", [True, False])
def test_what_cites_a_key_of_two_chunks_goes_or_is_listed(embedded_graph, is_named):
    with_texts(embedded_graph, "graphrag")
    add(embedded_graph, *again("graphrag", "other.txt", "Nothing of note."))
    edit(embedded_graph, "c", id=sha("old"))
    edit(embedded_graph, "old chunk", text=TEXTS["old"] if is_named else "She knows the poet.")
    run = repair(embedded_graph, forget="old.txt")
    left = [name for name in found(run, "forget_leftovers") if "Byron" in name]
    assert left == ([] if is_named else ["entity Byron", "fact Ada → Byron"])
    assert ("Byron" in properties(embedded_graph)) != is_named
    assert not [name for name in found(run, "forget_survivors") if "Byron" in name]
