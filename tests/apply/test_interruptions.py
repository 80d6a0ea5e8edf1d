"""Apply and undo are killed at each point of a batch, run twice at once, or meet a damaged journal."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

import kgwork
from kgwork._apply.changed_keys import Changed
from kgwork._apply.journal import Batch, Closed, Finished, Journal, Settled
from kgwork._runs.folder import read_state
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    audit,
    content,
    damaged,
    document,
    entity,
    planned,
    settings,
    skipped,
    undo,
)

# Runs a command, and dies by SIGKILL in its second batch: with the batch journaled, or with it committed.
KILLED = """
import os, signal, sys
from kgwork._cli.main import main
from kgwork._apply.journal import Journal
append, seen = Journal.append, []
def append_or_die(self, record):
    seen.append(type(record).__name__)
    if seen.count("Settled") == 1 and seen[-1] == sys.argv[1] == "Batch":
        append(self, record)
        os.kill(os.getpid(), signal.SIGKILL)
    if seen.count("Settled") == 2 and seen[-1] == sys.argv[1] == "Settled":
        os.kill(os.getpid(), signal.SIGKILL)
    append(self, record)
Journal.append = append_or_die
main(sys.argv[2:])
"""


@pytest.fixture
def original(graph):
    settings("batch_size = 4")
    names = [f"orphan {n}" for n in range(6)]
    nodes = [document("docid-1"), entity(None, "doc://docid-1", "doc://gone", name="keyless")]
    nodes += [entity(name if n % 2 else None, name=name) for n, name in enumerate(names)]
    add(
        graph,
        nodes,
        [(name, "KNOWS", other) for name, other in zip(names, [*names[1:], "keyless"], strict=True)],
    )
    return content(graph)


def command(name, run, graph):
    return [
        name,
        str(run.path),
        "--graph",
        graph,
        "--no-report",
        *["--allow-mass-delete"] * (name == "apply"),
    ]


def kill(moment, arguments):
    assert subprocess.call([sys.executable, "-c", KILLED, moment, *arguments]) == -signal.SIGKILL


def fail_at(monkeypatch, kind, count=1):
    """The disk fills up, with half of that record written."""
    append, seen = Journal.append, []

    def append_or_fail(self, record):
        seen.append(type(record))
        if isinstance(record, kind) and seen.count(kind) == count:
            with self.path.open("ab") as file:
                file.write(b'{"crc32":1,"record":{"type":"ba')
            raise OSError(28, "No space left on device")
        append(self, record)

    monkeypatch.setattr(Journal, "append", append_or_fail)


def changed(run):
    listed = json.loads((run.path / "changed.json").read_text())
    return listed["nodes"] + listed["relationships"]


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["Batch", "Settled"], ids=["before the commit", "after the commit"])
def test_a_killed_apply_and_a_killed_undo_both_finish(graph, original, moment):
    run = approved(graph)
    kill(moment, command("apply", run, graph))
    assert "interrupted" in run.write_report().read_text()
    outcomes = apply(run, graph)
    assert (len(outcomes), skipped(outcomes), planned(audit(graph))) == (8, {}, [])
    made = changed(run)
    assert {(outcome["repair"], outcome["undone"]) for outcome in made} == {(n, False) for n in range(1, 9)}
    assert sum(outcome["action"] == "delete" for outcome in made) == 12  # six orphans and their six facts

    kill(moment, command("undo", run, graph))
    with pytest.raises(kgwork.KgworkError, match="was undone"):
        apply(run, graph)
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == original
    assert changed(run) == [outcome | {"undone": True} for outcome in made]


def test_ctrl_c_while_a_batch_is_counted_leaves_true_books(embedded_graph, monkeypatch):
    damaged(embedded_graph)
    run = approved(embedded_graph)

    def interrupt(*_):
        monkeypatch.setattr(Changed, "add", add_keys)
        raise KeyboardInterrupt

    add_keys = Changed.add
    monkeypatch.setattr(Changed, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        apply(run, embedded_graph)
    assert {(key["repair"], key["undone"]) for key in changed(run)} == {(n, False) for n in range(1, 5)}
    assert read_state(run.path).applied == 4


@pytest.mark.parametrize(
    ("kind", "count"), [(Batch, 1), (Batch, 3), (Settled, 2), (Finished, 1), (Closed, 1)]
)
@pytest.mark.parametrize("finish", [True, False])
def test_after_a_full_disk_apply_finishes_and_undo_works(graph, original, monkeypatch, kind, count, finish):
    run = approved(graph)
    fail_at(monkeypatch, kind, count)
    with pytest.raises(kgwork.KgworkError, match="No space left"):
        apply(run, graph)
    if finish:
        assert (skipped(apply(run, graph)), planned(audit(graph))) == ({}, [])
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == original


@pytest.mark.slow
def test_two_applies_at_once(graph, original):
    first, second = approved(graph), approved(graph)
    commands = [
        [sys.executable, "-m", "kgwork", *command("apply", run, graph)] for run in (first, first, second)
    ]
    assert {process.wait() for process in [subprocess.Popen(command) for command in commands]} <= {0, 4}
    # Either run may have got to a repair first, and each can go back only as far as the other has.
    for run in (first, second) * 8:
        undo(run, graph)
    assert content(graph) == original


def test_a_journal_damaged_in_the_middle_is_refused(graph, original):
    run = approved(graph)
    apply(run, graph)
    applied, journal = content(graph), run.path / "journal.jsonl"
    journal.write_text(journal.read_text().replace("KNOWS", "KNEWS", 1))
    with pytest.raises(kgwork.KgworkError, match="damaged at line"):
        undo(run, graph)
    assert content(graph) == applied


def test_an_undo_from_a_journal_that_lost_its_end_does_not_pass_for_whole(graph, original):
    run = approved(graph)
    apply(run, graph)
    journal = run.path / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:3]))
    with pytest.raises(kgwork.KgworkError, match="may not be all"):
        undo(run, graph)


@pytest.mark.parametrize("graph", ["graph.db"])
@pytest.mark.parametrize("backed_up_after", [0, 1])
def test_an_interrupted_apply_does_not_go_on_in_a_restored_backup(
    embedded_graph, graph, original, monkeypatch, backed_up_after
):
    run = approved(graph)
    for stop in range(2):
        if stop == backed_up_after:
            shutil.copy(graph, "backup.db")
        with monkeypatch.context() as patch:
            fail_at(patch, Batch, 2)
            with pytest.raises(kgwork.KgworkError, match="No space left"):
                apply(run, graph)
    shutil.copy("backup.db", graph)
    restored = content(graph)
    with pytest.raises(kgwork.KgworkError, match="a copy or was restored"):
        apply(run, graph)
    assert content(graph) == restored
