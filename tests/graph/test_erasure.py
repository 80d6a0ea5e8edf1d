"""What leaves the graph leaves the bytes of its file too."""

import contextlib
import random
import shutil
import sqlite3
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kgwork
from kgwork._api.upkeep import scrub_graph
from kgwork._graph.connect import open_store
from kgwork._graph.sqlite import store
from tests.helpers.extractions import commit, gene, hits, result
from tests.helpers.graphs import content, ids, repair, undo
from tests.helpers.lightrag_folders import write_folder

GRAPH = "graph.db"
# The index keeps a word in lower case, and without the letters that it shares with the word before.
SECRETS = (b"ebra7731", b"pilepsy")
COMPLAINT = result("complaint", {"name": "Zebra7731", "description": "Has epilepsy"}, gene("BRCA1"))
MINUTES = result("minutes", "Harrow Mill", gene("BRCA1"))


def left(secrets=SECRETS):
    """Read by another process, since closing a file drops this one's locks on it."""
    files = [str(path) for path in Path().glob(f"{GRAPH}*")]
    read = "import sys; [sys.stdout.buffer.write(open(name, 'rb').read()) for name in sys.argv[1:]]"
    raw = subprocess.run([sys.executable, "-c", read, *files], capture_output=True, check=True).stdout
    return [secret for secret in secrets if secret in raw]


def connected():
    return contextlib.closing(sqlite3.connect(GRAPH, isolation_level=None))


def leave_copies_in_free_pages():
    """As a SQLite without `secure_delete` does."""
    with connected() as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("CREATE TABLE earlier AS SELECT 'Zebra7731 has epilepsy' || zeroblob(900000)")
        db.execute("INSERT INTO earlier SELECT zeroblob(900000) || 'Zebra7731 has epilepsy'")
        db.execute("DROP TABLE earlier")


@pytest.fixture
def second_run():
    """With the file open elsewhere, as in a dashboard, so that closing it never empties the log."""
    commit(MINUTES, GRAPH)
    with open_store(GRAPH):
        run = commit(COMPLAINT, GRAPH)["run"]
        leave_copies_in_free_pages()
        assert left() == list(SECRETS)
        yield run


@pytest.mark.parametrize(
    "remove",
    [
        lambda run: repair(GRAPH, forget=["complaint"]),
        lambda run: undo(run, GRAPH),
        lambda run: kgwork.purge(commit(result("complaint", "Nobody"), GRAPH)["run"]),
    ],
    ids=["forget", "undo", "purge of a new version"],
)
def test_no_byte_is_left(second_run, remove, caplog):
    remove(second_run)
    assert (left(), hits(GRAPH, "harrow"), "WARNING" in caplog.text) == ([], ["Harrow Mill"], False)


def test_a_description_that_a_forget_rewrites_leaves_no_byte():
    commit(result("complaint", gene("BRCA1", description="Zebra7731 has epilepsy. " * 400)), GRAPH)
    commit(result("minutes", gene("BRCA1", description="A gene")), GRAPH)
    with open_store(GRAPH):
        assert hits(GRAPH, "epilepsy") == ["BRCA1"]
        repair(GRAPH, forget=["complaint"])
        assert (left(), hits(GRAPH, "gene")) == ([], ["BRCA1"])


def test_an_ingested_version_that_only_rewords_leaves_no_byte():
    Path("notes").mkdir()
    for text in "Zebra7731 has epilepsy.", "It is withdrawn.":
        Path("notes/a.txt").write_text(text)
        kgwork.ingest("notes", GRAPH, report=False)
    assert left() == []


def test_the_forget_can_still_be_undone_and_its_vectors_are_gone(second_run):
    before, vector = content(GRAPH), np.array([0.6, 0.8] * 4, "<f4") / 2
    with connected() as db:
        db.execute("INSERT INTO search_vectors VALUES (?, 'model', ?)", [ids(GRAPH)["complaint-c0"], vector])
    assert left([vector.tobytes()])
    run = repair(GRAPH, forget=["complaint"])
    assert not left([vector.tobytes()])
    undo(run, GRAPH)
    assert (content(GRAPH), hits(GRAPH, "epilepsy")) == (before, ["Zebra7731"])


def test_a_reader_that_holds_the_old_pages_is_reported_and_the_next_command_finishes(
    second_run, monkeypatch, caplog
):
    monkeypatch.setattr(store, "_READER_WAIT_SECONDS", 0)
    with connected() as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM nodes").fetchone()
        repair(GRAPH, forget=["complaint"])
        assert left()
        assert "Removed text may still be in the file" in caplog.text
    kgwork.maintain(GRAPH, once=True, report=False)
    assert left() == []


def test_a_purge_clears_what_an_older_release_left(second_run, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(store.SqliteTransaction, "note_removal", lambda self: None)
        older.setattr(store.SqliteStore, "scrub", lambda self, always: None)
        run = repair(GRAPH, forget=["complaint"])
    assert left()
    kgwork.purge(run, yes=True)
    assert left() == []


def test_a_purge_says_if_the_graph_file_is_not_there(caplog):
    run = commit(COMPLAINT, GRAPH)["run"]
    shutil.move(GRAPH, "moved.db")
    kgwork.purge(run)
    assert "There is no graph file" in caplog.text


def test_an_imported_folder_leaves_no_byte():
    kgwork.import_graph(write_folder(), GRAPH)
    with open_store(GRAPH):
        repair(GRAPH, forget=["a.txt"])
        assert left([b"Marzipan", b"Engines"]) == [b"Engines"]


def test_adding_a_source_does_not_rewrite_the_file():
    commit(result("minutes", gene("BRCA1", description="A gene")), GRAPH)
    leave_copies_in_free_pages()
    commit(
        result("agenda", gene("Brca1", description="Another view"), "Ada", facts=[("Ada", "has", "Brca1")]),
        GRAPH,
    )
    scrub_graph(GRAPH)
    with connected() as db:
        assert db.execute("PRAGMA freelist_count").fetchone()[0]


def test_random_versions_leave_none_of_their_words():
    chance, gone, words = random.Random(1), [], {}
    for _ in range(12):
        source = f"source{chance.randrange(4)}"
        gone += words.get(source, [])
        words[source] = [
            "".join(chance.choices(string.ascii_lowercase, k=14)) for _ in range(chance.randrange(1, 400))
        ]
        commit(result(source, chunks=[{"text": " ".join(words[source])}]), GRAPH, match=False)
        scrub_graph(GRAPH)
        assert left([word[4:].encode() for word in gone]) == []


@pytest.mark.parametrize("fate", ["purged", "journal removed", "state removed"])
def test_a_purge_clears_the_file_whatever_is_left_of_the_run(second_run, fate):
    run = repair(GRAPH, forget=["complaint"])
    if fate == "purged":
        kgwork.purge(run, yes=True)
    else:
        (run.path / ("state.json" if fate == "state removed" else "journal.jsonl")).unlink()
    leave_copies_in_free_pages()
    kgwork.purge(run, yes=True)
    assert left() == []


def test_purging_an_ingest_clears_what_an_older_release_left():
    Path("a.txt").write_text("It is withdrawn.")
    run = kgwork.ingest("a.txt", GRAPH, report=False)["run"]
    leave_copies_in_free_pages()
    kgwork.purge(run)
    assert left() == []
