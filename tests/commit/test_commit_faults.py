"""A commit fails at each step, is killed, is watched, and meets another."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kgwork
from kgwork._apply.journal import Batch, Settled
from kgwork._graph.connect import open_store
from tests.apply.test_interruptions import fail_at
from tests.helpers.extractions import assert_clean, commit, gene, hits, letters, nodes, result, undated
from tests.helpers.graphs import content, skipped, undo

pytestmark = pytest.mark.keeps_indexes

NEXT = result("docid-7", {"name": "Ada", "type": "Person"}, "Mary", facts=[("Ada", "met", "Mary")])

# Dies by SIGKILL at a step, or on either side of the transaction's commit.
KILLED = """
import os, signal, sys, kgwork
from kgwork._apply.journal import Journal
def die_at(moment):
    if str(moment) == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
append = Journal.append
def append_or_die(self, record):
    die_at(f"before {type(record).__name__}")
    append(self, record)
    die_at(f"after {type(record).__name__}")
Journal.append = append_or_die
kgwork.commit("next.json", sys.argv[2], run="killed", progress=lambda source, step, *_: die_at(step))
"""


def marks(graph):
    with open_store(graph) as store, store.read() as transaction:
        return transaction.marks()


def test_a_failure_at_each_step_leaves_the_previous_version_whole(graph):
    commit(letters(), graph)
    before = content(graph)
    for failing in range(1, 9):

        def fail(source, step, *_, failing=failing):
            if step == failing:
                raise RuntimeError("injected")

        with pytest.raises(RuntimeError, match="injected"):
            commit(NEXT, graph, progress=fail, reload_callback=pytest.fail)
        assert (content(graph), marks(graph)) == (before, [])
    assert (hits(graph, "Byron"), hits(graph, "Mary")) == (["Byron"], [])


@pytest.mark.parametrize("moment", ["7", "after Batch", "before Settled"])
def test_a_kill_leaves_one_whole_version_and_a_way_back(graph, command, moment):
    commit(letters(), graph)
    before = content(graph)
    Path("next.json").write_text(json.dumps(NEXT))
    assert subprocess.call([sys.executable, "-c", KILLED, moment, graph]) == -signal.SIGKILL
    assert (content(graph) == before) == (moment != "before Settled")
    assert "killed: half committed" in command("status")[1]
    again = commit(NEXT, graph)
    assert again["sources"][0]["outcome"] == ("unchanged" if moment == "before Settled" else "replaced")
    assert (marks(graph), hits(graph, "Mary"), "half committed" in command("status")[1]) == (
        [],
        ["Mary"],
        False,
    )
    assert skipped(undo(again["run"], graph)) == skipped(undo("killed", graph)) == {}
    assert content(graph) == before


@pytest.mark.parametrize(("kind", "left"), [(Batch, ["a"]), (Settled, ["a", "b"])])
def test_a_full_disk_keeps_the_sources_before_it_and_their_undo(graph, monkeypatch, kind, left):
    fail_at(monkeypatch, kind, 2)
    with pytest.raises(kgwork.KgworkError, match="No space left"):
        commit([result(name, name) for name in "abc"], graph, run="run")
    assert (sorted(nodes(graph)), marks(graph)) == (left, [])
    assert (skipped(undo("run", graph)), content(graph)) == ({}, {})


def test_its_progress_is_seen_while_it_runs_and_then_the_hooks_fire(graph, command, monkeypatch):
    events = []

    def watch(source, step, steps, title):
        events.append((source, step, steps))
        if step == 6:
            assert "docid-7: step 6 of 8, writing facts and their citations" in command("status")[1]

    monkeypatch.setattr(
        "kgwork._api.building.committing.notify", lambda event, *_, **more: events.append(event)
    )
    commit(letters(), graph, progress=watch, reload_callback=lambda: events.append(hits(graph, "Lovelace")))
    assert events == [*(("docid-7", step, 8) for step in range(1, 9)), ("", 0, 0), ["Ada"], "commit"]


def test_a_failing_reload_does_not_fail_the_commit(embedded_graph, caplog):
    assert commit(letters(), embedded_graph, reload_callback=lambda: 1 / 0)["nodes"]
    assert "reload_callback failed after the commit, which stands" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("store", ["embedded", "neo4j"])
@pytest.mark.keeps_indexes(False)
@pytest.mark.long_on_neo4j
def test_first_commits_at_once_leave_one_copy(request, store):
    graph = "new.db" if store == "embedded" else request.getfixturevalue("neo4j_graph")
    versions = [result("same", gene("g"), f"only {n}", facts=[("g", "is", f"only {n}")]) for n in range(3)]
    other, start = result("other", gene("g")), threading.Barrier(4)

    def at_once(given):
        start.wait()
        return commit(given, graph)

    with ThreadPoolExecutor(4) as threads:
        made = list(threads.map(at_once, [*versions, other]))
    assert sorted(outcome["sources"][0]["outcome"] for outcome in made) == [
        "new",
        "new",
        "replaced",
        "replaced",
    ]
    (last,) = [version for version in versions if version["entities"][1]["name"] in nodes(graph)]
    commit([last, other], "alone.db")
    assert (undated(graph), all(outcome["indexed"] for outcome in made)) == (undated("alone.db"), True)
    assert_clean(graph)


def test_a_commit_waits_for_one_that_is_under_way(graph):
    with ThreadPoolExecutor(1) as thread:
        second = []

        def start_another(source, step, *_):
            if step == 8:
                second.append(thread.submit(commit, NEXT, graph))
                with pytest.raises(TimeoutError):
                    second[0].result(timeout=1)

        commit(letters(), graph, progress=start_another)
    assert (second[0].result()["sources"][0]["outcome"], sorted(nodes(graph))) == (
        "replaced",
        ["Ada", "Mary"],
    )


def test_a_source_that_neo4j_rejects_holds_up_no_other(neo4j_graph, cypher):
    cypher("CREATE CONSTRAINT mine FOR (e:Entity) REQUIRE e.name IS UNIQUE")
    with pytest.raises(kgwork.KgworkError, match=r"Result 2: Neo4j rejected.*\n2 other sources"):
        commit([result("a", "x"), result("b", "x", "y"), result("c", "z")], neo4j_graph)
    assert (sorted(nodes(neo4j_graph)), sorted(nodes(neo4j_graph, "Document"))) == (["x", "z"], ["a", "c"])
    own = cypher("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' AND name <> 'mine' RETURN name")
    assert all(name.startswith("kgwork_") for (name,) in own)


def test_the_commands_undo_and_purge_a_commit(graph, command):
    Path("in.json").write_text(json.dumps(letters()))
    assert command("commit", "in.json", "--graph", graph, "--run", "run")[0] == 0
    assert "Commit of 1 document" in Path("reports/index.html").read_text()
    assert "needs no approval" in command("apply", "run", "--graph", graph)[1]
    assert "never overwritten" in command("commit", "in.json", "--graph", graph, "--run", "run")[1]
    assert command("undo", "run", "--graph", graph) == (0, "1 commit undone.\n")
    assert (command("purge", "run")[0], content(graph)) == (0, {})
    assert not any(b"Byron" in file.read_bytes() for file in Path("run").iterdir())
