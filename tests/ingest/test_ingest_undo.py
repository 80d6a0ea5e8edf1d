"""An ingest is taken back exactly, also one that was cut off, replaced, or shared among workers."""

import shutil
from pathlib import Path

import pytest

import kgwork
from devtools import postgres_server
from kgwork._api.building.queueing import shared_url
from kgwork._apply.journal import read_header
from kgwork._graph.connect import open_store
from kgwork._graph.store import WriteRejectedError
from kgwork._ingest.job import HaltError
from kgwork._ingest.queue import batches, commits
from kgwork._runs.folder import read_state
from tests.conftest import unavailable
from tests.helpers.board import Board
from tests.helpers.corpora import edit_source, ingest, letters, outcomes, reasons, sources, write
from tests.helpers.extractions import commit, hits, result
from tests.helpers.graphs import age_runs, apply, approved, audit, content, edit, settings, skipped, undo

TOKEN = "Tok3n9fQ2xLmW7"


def marks(graph):
    with open_store(graph) as store, store.read() as transaction:
        return transaction.marks()


def holders(text, folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [str(path) for path in files if text.encode() in path.read_bytes()]


def cut_off(source, graph, **options):
    """Once its documents are committed."""

    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingest(source, graph, progress=interrupt, **options)


@pytest.mark.keeps_indexes
@pytest.mark.parametrize(
    "graph", ["embedded", pytest.param("neo4j", marks=pytest.mark.stress)], indirect=True
)
def test_ingests_are_undone_exactly_and_last_first(graph):
    Path("names.csv").write_text("name,type\nAda Lovelace,Person\nMary Somerville,Person")
    commit(result("by hand", "Grace Hopper"), graph)
    before = [content(graph)]
    runs = [ingest(letters(3), graph, names="names.csv")["run"]]

    before.append(content(graph))
    write({"000.txt": "Mary Somerville met Emmy Noether.", "new.txt": "Ada Lovelace met Sophie Germain."})
    runs.append(ingest("docs", graph, timeout=9)["run"])

    before.append(content(graph))
    Path("docs/002.txt").rename("docs/renamed.txt")
    runs.append(ingest(Path("docs").rename("moved"), graph)["run"])

    assert (len(set(runs)), content(graph) in before, hits(graph, "Noether")) == (3, False, ["Emmy Noether"])
    for run in runs[::-1]:
        assert (skipped(undo(run, graph)), content(graph)) == ({}, before.pop())
        assert read_state(Path(run)).stage == "undone"
    assert (marks(graph), hits(graph, "Noether"), undo(runs[0], graph).empty) == ([], [], True)
    assert list(outcomes(ingest("moved", graph)).values()) == ["new"] * 4


def test_the_commands_say_how_to_undo_and_what_was_left(embedded_graph, command):
    write({"a.txt": "We met Ada Lovelace.", "b.txt": "We met Alan Turing.", "empty.txt": ""})
    said = command("ingest", "docs", "--graph", embedded_graph, "--run", "one")[1]
    words = ["undo", "one", "--graph", embedded_graph]
    assert f"To take it back: kgwork {' '.join(words)}" in said
    assert "take it back" not in command("ingest", "docs", "--graph", embedded_graph)[1]
    idle = ingest("docs", embedded_graph)["run"]
    assert (undo(idle, embedded_graph).empty, len(list(Path("reports").glob("*-ingest*")))) == (True, 1)
    assert "kgwork undo" in command("status")[1]
    assert "kgwork undo" in Path("reports/index.html").read_text()
    assert "no repair to reject" in command(*words, "--reject")[1]

    edit_source(embedded_graph, "docs:a.txt", reviewed=True)
    status, said = command(*words)
    assert (status, sources(embedded_graph)) == (4, ["docs:a.txt"])
    assert said.startswith("1 commit undone, 1 skipped:\n  1 (commit docs:a.txt): The labels or properties")
    assert "one: partly undone" in (said := command("status")[1])
    assert "1 document in force." in said

    edit_source(embedded_graph, "docs:a.txt", reviewed=None)
    board = Board(embedded_graph)
    board.tab("Review")
    (runs,) = (box for box in board.shown(object) if "an earlier run" in str(getattr(box, "options", "")))
    runs.index = 1
    board.click("Undo")
    assert ("1 commit undone." in board.text, content(embedded_graph)) == (True, {})


def test_a_run_that_was_cut_off_is_undone_whole_and_one_that_was_replaced_apart(embedded_graph, command):
    graph = embedded_graph
    cut_off(letters(1), graph, run="replaced")
    before = content(graph)
    cut_off(letters(2), graph, run="begun", reprocess=True, timeout=9)
    said = command("ingest", letters(3), "--graph", graph, "--run", "finished", "--reprocess")[1]
    assert "had committed too: kgwork undo" in said
    assert (undo("begun", graph).empty, len(sources(graph))) == (True, 3)
    assert (skipped(undo("finished", graph)), content(graph)) == ({}, before)
    assert (skipped(undo("replaced", graph)), content(graph), marks(graph)) == ({}, {}, [])

    cut_off("docs", graph, run="unfinished")
    assert (skipped(undo("unfinished", graph)), content(graph)) == ({}, {})
    assert ("No run waits" in command("status")[1], list(Path().rglob("queue.db*"))) == (True, [])


def test_the_purge_of_a_forget_ends_the_undo_of_the_ingest_that_has_its_text(embedded_graph, command):
    graph, secret = embedded_graph, "Emmy Noether owes money to everybody in town."
    first = Path(ingest(write({"a.txt": secret, "empty.txt": ""}), graph)["run"])
    second = ingest(write({"b.txt": "We met Alan Turing."}, "others"), graph)["run"]
    Path("docs/a.txt").unlink()
    apply(forget := approved(graph, forget="docs:a.txt"), graph)
    receipt = kgwork.verify(forget, graph)
    assert (receipt.clean, first.name in str(receipt)) == (True, True)

    status, said = command("purge", forget.path)
    assert (status, f"This ends the undo of {first.resolve()}," in said) == (1, True), said
    assert "It can no longer be undone" in command("purge", forget.path, "--yes")[1]
    assert holders("Noether") == []
    assert "its journal held forgotten text" in command("undo", first)[1]
    assert "its journal held forgotten text" in command("status")[1]
    assert (list(reasons(ingest("docs", graph))), skipped(undo(second, graph))) == (["empty.txt"], {})

    age_runs(days=9)
    settings("retention_days = 7")
    audit(graph)
    assert (holders("Turing", "reports"), "was purged" in command("undo", second)[1]) == ([], True)


def test_an_ingest_of_the_release_says_why_it_has_no_undo(command):
    shutil.copytree(Path(__file__).parents[1] / "formats/version-1", ".", dirs_exist_ok=True)
    status, said = command("undo", "reports/ingest", "--graph", "graph.db")
    assert (status, "kept no journal" in said, "kept no journal" in command("status")[1]) == (1, True, True)


def test_a_token_in_a_stored_id_is_restored_and_is_in_no_file_of_the_run(embedded_graph, service):
    service.answer = lambda _: (200, {"Content-Type": "text/plain"}, b"We met Ada Lovelace.")
    graph, url = embedded_graph, f"{service.url}/a?sig={TOKEN}"
    commit(result(f"list:{url}", "Old Name"), graph)
    own = {"corpus": "list", "corpus_location": str(Path("list.csv").resolve()), "document_id": url}
    own |= {"path": url, "fingerprint": "old", "extractor": "names"}
    edit(graph, f"list:{url}", **own, extracted_properties=["name", *own])
    shutil.rmtree("reports")
    Path("list.csv").write_text(f"url\n{url}")
    before, run = content(graph), ingest("list.csv", graph)["run"]
    edit(graph, f"list:{url}-c0", text="Edited")
    assert TOKEN not in str(skipped(undo(run, graph)) or TOKEN)
    edit(graph, f"list:{url}-c0", text="We met Ada Lovelace.")
    assert (skipped(undo(run, graph)), content(graph), holders(TOKEN, "reports")) == ({}, before, [])


@pytest.mark.slow
def test_only_what_workers_have_committed_is_collected_and_an_undo_stops_them(embedded_graph, monkeypatch):
    """Each document's first try leaves its batch in the queue, and then fails."""
    if not postgres_server.programs():
        unavailable("the tests of workers need PostgreSQL")
    graph, keep, kept = embedded_graph, commits.keep, []

    def keep_and_fail(client, key, text):
        keep(client, key, text)
        kept.append(key)
        if len(kept) % 2:
            raise WriteRejectedError("A deadlock.")

    monkeypatch.setattr(commits, "keep", keep_and_fail)
    monkeypatch.setattr("kgwork._api.building.queueing._WATCH_SECONDS", 3600)
    with postgres_server.running() as url:
        monkeypatch.setenv("KGWORK_QUEUE_URL", url)
        cut_off(letters(3), graph, run="run")
        queue = read_header(Path("run/journal.jsonl")).queue
        assert (len(kept), len(sources(graph)), holders("Lovelace", "run")) == (6, 3, [])

        forget = approved(graph, forget="docs:000.txt")
        apply(forget, graph)
        assert "The queue in PostgreSQL of" in str(kgwork.verify(forget, graph))
        with pytest.raises(kgwork.KgworkError, match="is half ingested"):
            kgwork.purge(forget, yes=True)
        undo(forget, graph)

        monkeypatch.delenv("KGWORK_QUEUE_URL")
        with pytest.raises(kgwork.KgworkError, match="Set KGWORK_QUEUE_URL to that queue"):
            undo("run", graph)
        monkeypatch.setenv("KGWORK_QUEUE_URL", url)
        with batches.connected(shared_url(), "any", None) as client, open_store(graph) as store:
            with pytest.raises(HaltError, match="The run has ended"):
                commits.QueuedCommits(client, url, queue).transact(store, None)
            assert list(undo("run", graph)["subject"]) == [f"docs:00{n}.txt" for n in (2, 1, 0)]
            assert (content(graph), marks(graph), client.list_workflows()) == ({}, [], [])
