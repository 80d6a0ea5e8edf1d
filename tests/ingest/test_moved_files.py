import os
import re
import shutil
from pathlib import Path

import pytest

import kgwork
from tests.helpers.corpora import edit_source, ingest, labelled, names, outcomes, reasons, sources, write
from tests.helpers.extractions import hits
from tests.helpers.graphs import apply, approved, audit, content, undo

ADA = "We met Ada Lovelace and Charles Babbage."
ALAN, GRACE = "We met Alan Turing.", "We met Grace Hopper."


def paths(graph):
    return {document["id"]: document["path"] for document in labelled(graph, "Document")}


def moves(result):
    return {move["from"]: move["id"] for move in result["moved"]}


@pytest.mark.long_on_neo4j
def test_a_moved_file_stays_disabled_and_keeps_what_people_added(graph, command):
    ingest(write({"a.txt": ADA, "other.txt": ALAN}), graph)
    kgwork.disable_source("docs:a.txt", graph)
    edit_source(graph, "docs:a.txt", owner="Legal")
    entities = labelled(graph, "Entity")
    os.renames("docs/a.txt", "docs/old/b.txt")
    said = command("ingest", "docs", "--graph", graph)[1]
    assert "Moved, and still the same document: a.txt to old/b.txt" in said
    assert "Gone" not in said
    (moved,) = [document for document in labelled(graph, "Document") if document["id"] == "docs:a.txt"]
    assert [moved[name] for name in ("path", "name", "title", "owner")] == [
        "old/b.txt",
        "b.txt",
        "b",
        "Legal",
    ]
    assert (hits(graph, "Lovelace"), labelled(graph, "Entity")) == ([], entities)
    again = ingest("docs", graph)
    assert (again["unchanged"], again["moved"], again["gone"]) == (2, [], [])

    changed = ingest(write({"old/b.txt": GRACE}), graph)
    assert (outcomes(changed), changed["documents"][0]["kept_edits"]) == ({"old/b.txt": "replaced"}, [])
    assert (names(graph), hits(graph, "Hopper")) == (["Alan Turing", "Grace Hopper"], [])


def test_a_new_file_at_the_old_path_is_another_document(embedded_graph):
    ingest(write({"a.txt": ADA}), embedded_graph)
    shutil.move("docs/a.txt", "docs/b.txt")
    ingest("docs", embedded_graph)
    assert outcomes(ingest(write({"a.txt": ALAN}), embedded_graph)) == {"a.txt": "new"}
    assert outcomes(ingest(write({"a.txt": GRACE}), embedded_graph)) == {"a.txt": "replaced"}
    assert paths(embedded_graph) == {"docs:a.txt": "b.txt", "docs:a.txt~2": "a.txt"}
    assert names(embedded_graph) == ["Ada Lovelace", "Charles Babbage", "Grace Hopper"]
    assert audit(embedded_graph).repairs().empty


def test_an_undone_move_to_a_path_that_is_taken_loses_neither_document(embedded_graph):
    ingest(write({"a.txt": ADA}), embedded_graph)
    kgwork.disable_source("docs:a.txt", embedded_graph)
    shutil.move("docs/a.txt", "docs/b.txt")
    move = ingest("docs", embedded_graph)["run"]
    ingest(write({"a.txt": ALAN}), embedded_graph)
    undo(move, embedded_graph)
    assert outcomes(ingest("docs", embedded_graph)) == {}
    assert paths(embedded_graph) == {"docs:a.txt": "b.txt", "docs:a.txt~2": "a.txt"}
    assert hits(embedded_graph, "Lovelace") == []


@pytest.mark.parametrize(
    ("before", "after", "moved", "read"),
    [
        ({"1": ADA, "2": ALAN}, {"1": ALAN, "2": ADA}, {"1": "2", "2": "1"}, {}),
        ({"1": ADA, "2": ALAN}, {"2": ADA, "3": ALAN}, {"1": "2", "2": "3"}, {}),
        ({"1": ADA}, {"1": ADA, "copy": ADA}, {}, {"copy": "new"}),
        ({"1": ADA}, {"1": f"{ADA} {ALAN}", "backup": ADA}, {}, {"1": "replaced", "backup": "new"}),
        ({"1": ADA}, {"1": ALAN, "2025": ADA}, {"1": "2025"}, {"1": "new"}),
        ({"1": ADA, "2": ALAN}, {"2": ADA}, {}, {"2": "replaced"}),
        ({"x/b": ADA, "y/a": ADA}, {"z/a": ADA, "z/b": ADA}, {"x/b": "z/b", "y/a": "z/a"}, {}),
        ({"b": ADA}, {"a": ADA, "z/b": ADA}, {"b": "z/b"}, {"a": "new"}),
        ({"a": ADA, "b": ADA}, {"c": ADA}, {}, {"c": "new"}),
    ],
)
def test_content_tells_which_document_a_file_is(embedded_graph, before, after, moved, read):
    ingest(write({f"{name}.txt": text for name, text in before.items()}), embedded_graph)
    shutil.rmtree("docs")
    done = ingest(write({f"{name}.txt": text for name, text in after.items()}), embedded_graph, corpus="docs")
    assert moves(done) == {f"{old}.txt": f"{new}.txt" for old, new in moved.items()}
    assert outcomes(done) == {f"{name}.txt": outcome for name, outcome in read.items()}


@pytest.mark.parametrize("way", ["one file", "out of range", "another corpus", "moved folder", "manifest"])
def test_a_move_is_seen_by_every_kind_of_run(embedded_graph, way):
    write({"a.txt": ADA, "list.csv": "path\na.txt"})
    source, options = "docs/list.csv" if way == "manifest" else "docs", {}
    ingest(source, embedded_graph)
    (known,), target = sources(embedded_graph), "docs/b.txt"
    if way == "one file":
        source = target
    elif way == "out of range":
        options = {"until": "2000-01-01"}
    elif way == "another corpus":
        source, target = "archive", "archive/b.txt"
    write({"list.csv": "path\nb.txt"})
    os.renames("docs/a.txt", target)
    if way == "moved folder":
        source = shutil.move("docs", "papers")
    done = ingest(source, embedded_graph, **options)
    assert (list(moves(done).values()), done["documents"], done["gone"]) == (["b.txt"], [], [])
    assert {key: Path(path).name for key, path in paths(embedded_graph).items()} == {known: "b.txt"}
    assert ingest(source, embedded_graph)["unchanged"] == 1


def test_a_corpus_may_move_into_another(embedded_graph):
    ingest(write({"c.txt": GRACE}, "archive"), embedded_graph)
    ingest(write({"a.txt": ADA, "b.txt": ALAN}), embedded_graph)
    shutil.move("docs", "archive")
    done = ingest("archive", embedded_graph)
    assert (moves(done), done["documents"]) == ({"docs:a.txt": "docs/a.txt", "docs:b.txt": "docs/b.txt"}, [])


def test_what_may_be_a_disabled_document_is_disabled(embedded_graph, command):
    ingest(write({"a.txt": ADA, "b.txt": ALAN}), embedded_graph)
    for source in ("docs:a.txt", "docs:b.txt"):
        kgwork.disable_source(source, embedded_graph)
    Path("docs/b.txt").unlink()
    write({"copy.txt": ADA, "c.txt": ALAN + " He was late.", "new.txt": GRACE})
    said = command("ingest", "docs", "--graph", embedded_graph)[1]
    assert "c.txt (like docs:b.txt), copy.txt (like docs:a.txt)" in said
    assert [hits(embedded_graph, name) for name in ("Lovelace", "Turing")] == [[], []]
    assert hits(embedded_graph, "Hopper") == ["Grace Hopper"]
    kgwork.enable_source("docs:copy.txt", embedded_graph)
    ingest("docs", embedded_graph, reprocess=True)
    assert hits(embedded_graph, "Lovelace") == ["Ada Lovelace"]


@pytest.mark.parametrize(
    "file_names",
    [["a", "a", "b"], ["Ada Lovelace", "Ada Lovelace", "b"], ["a", "Ada Lovelace", "Ada Lovelace"]],
)
def test_a_move_does_not_bring_back_an_erased_entity(embedded_graph, file_names):
    first, at_the_forget, last = (f"docs/{name}.txt" for name in file_names)
    ingest(write({Path(first).name: f"{ADA} {ALAN}"}), embedded_graph)
    os.rename(first, at_the_forget)
    ingest("docs", embedded_graph)
    apply(approved(embedded_graph, forget_entity=["Ada Lovelace"]), embedded_graph)
    os.rename(at_the_forget, last)
    shutil.copy(last, "docs/copy.txt")
    assert "would bring that back" in reasons(ingest("docs", embedded_graph))["copy.txt"]
    assert "Lovelace" not in str(content(embedded_graph))


def test_a_document_that_turns_up_in_another_corpus_is_no_longer_to_be_forgotten(embedded_graph, command):
    ingest(write({"a.txt": ADA, "b.txt": ALAN}), embedded_graph)
    os.renames("docs/a.txt", "archive/a.txt")
    gone = Path(ingest("docs", embedded_graph)["run"], "gone.txt")
    assert (gone.read_text(), "--forget-from" in command("status")[1]) == ("docs:a.txt\n", True)
    ingest("archive", embedded_graph)
    assert (gone.read_text(), "--forget-from" in command("status")[1]) == ("", False)


def test_a_purge_leaves_no_name_that_a_file_has_had(embedded_graph):
    ingest(write({"quixley.txt": ADA, "other.txt": ALAN}), embedded_graph)
    for old, new in ("quixley", "diagnosis"), ("diagnosis", "case-17"):
        os.rename(f"docs/{old}.txt", f"docs/{new}.txt")
        ingest("docs", embedded_graph)
    Path("docs/case-17.txt").unlink()
    apply(run := approved(embedded_graph, forget=["case-17.txt"]), embedded_graph)
    kgwork.purge(run, yes=True)
    files = (file for file in Path().rglob("*") if file.is_file())
    assert [file for file in files if re.search(rb"quixley|diagnosis|case-17", file.read_bytes())] == []
