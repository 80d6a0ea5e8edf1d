"""Unattended maintenance."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import kgwork
from kgwork._apply.journal import Journal, Settled
from tests.apply.test_interruptions import kill
from tests.helpers import frameworks
from tests.helpers.graphs import (
    add,
    attribute,
    audit,
    content,
    damaged,
    document,
    edit,
    entity,
    node,
    planned,
    properties,
)

LINKS = [("link", "unlinked"), ("normalize", "deep")]
REMOVALS = [("delete", "orphan"), ("prune", "stale")]


class Rounds(threading.Event):
    """A stop that stands in for the wait between rounds: it does one step there, and stops after the last."""

    def __init__(self, *steps):
        super().__init__()
        self.steps = list(steps)

    def wait(self, timeout=None):
        if timeout and timeout > 100:
            self.steps.pop(0)() if self.steps else self.set()
        return self.is_set()


@pytest.fixture(autouse=True)
def _no_grace(_isolated):
    settings("")


def settings(text):
    Path("kgwork.toml").write_text(f"{text}\n[maintain]\ngrace = 0\n")


def after_batch(monkeypatch, number, act):
    append = Journal.append

    def append_and_act(self, record):
        append(self, record)
        if isinstance(record, Settled) and record.number == number:
            act()

    monkeypatch.setattr(Journal, "append", append_and_act)


def test_a_round_repairs_and_its_undo_is_remembered_as_a_rejection(graph, command):
    damaged(graph)
    original = content(graph)
    status, printed = command("maintain", "--graph", graph, "--once")
    run = kgwork.Run()
    assert (status, run.state, planned(audit(graph))) == (0, "applied", [])
    assert printed.endswith(f"{run.path}: 4 repairs applied.\n")
    assert "kgwork maintain approved 4 repairs" in (run.path / "report.html").read_text()

    assert "remembered as rejected" in command("undo", run.path, "--graph", graph)[1]
    assert "0 repairs applied, 4 rejected earlier." in command("maintain", "--graph", graph, "--once")[1]
    assert content(graph) == original


def test_it_keeps_to_the_kinds_of_its_policy(embedded_graph, command):
    damaged(embedded_graph)
    Path("kgwork.toml").write_text('[maintain]\ngrace = 0\nkinds = ["link", "prune"]')
    kgwork.maintain(embedded_graph, once=True)
    assert "2 applied by maintain. 2 undecided." in command("status")[1]
    assert planned(audit(embedded_graph)) == [("delete", "orphan"), ("normalize", "deep")]


def test_it_leaves_an_unconfirmed_deletion_to_a_person(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    known = kgwork.snapshot(embedded_graph).entities["key"].iloc[0]
    add(embedded_graph, [node("__Entity__:Thing", "unsure")], [("unsure", "NEAR", known)])
    run = kgwork.maintain(embedded_graph, once=True)
    assert (list(run.repairs()["unconfirmed"]), run.state) == ([True], "waiting")


def test_it_makes_an_unconfirmed_deletion_if_its_settings_say_so(embedded_graph):
    damaged(embedded_graph)
    add(embedded_graph, [entity("never had a source")])
    kgwork.maintain(embedded_graph, once=True)
    assert planned(audit(embedded_graph)) == [("delete", "never had a source")]
    Path("kgwork.toml").write_text("[maintain]\ngrace = 0\nunconfirmed = true")
    kgwork.maintain(embedded_graph, once=True)
    assert planned(audit(embedded_graph)) == []


def test_it_refuses_a_mass_deletion_whole(embedded_graph, command):
    damaged(embedded_graph, sound=0)
    original = content(embedded_graph)
    status, printed = command("maintain", "--graph", embedded_graph, "--once")
    assert (status, content(embedded_graph)) == (1, original)
    assert "more than a fifth" in printed
    assert "more than a fifth, so maintain changed nothing" in command("status")[1]


@pytest.mark.parametrize(("batch", "left"), [(1, sorted([LINKS[0], *REMOVALS])), (2, REMOVALS)])
def test_no_removal_follows_a_stop_in_the_link_phase(graph, monkeypatch, batch, left):
    damaged(graph)
    settings("batch_size = 1")
    original, stop = content(graph), threading.Event()
    with monkeypatch.context() as patch:
        after_batch(patch, batch, stop.set)
        run = kgwork.maintain(graph, once=True, stop=stop)
    assert (planned(audit(graph)), run.state) == (left, "applied")
    kgwork.undo(run, graph)
    assert content(graph) == original


def test_no_removal_follows_a_link_that_failed(graph, monkeypatch, command):
    damaged(graph)
    settings("batch_size = 1")
    after_batch(
        monkeypatch, 1, lambda: edit(graph, "unlinked", **{"[a]": attribute(("new", "doc://docid-1"))})
    )
    status, printed = command("maintain", "--graph", graph, "--once")
    assert (status, planned(audit(graph))) == (4, sorted([LINKS[0], *REMOVALS]))
    assert "a link was skipped, so this round removes nothing" in printed


@pytest.mark.parametrize("step", ["audit", "excesses"])
def test_no_apply_begins_after_a_stop(embedded_graph, monkeypatch, step):
    damaged(embedded_graph)
    stop, original = threading.Event(), getattr(kgwork._api.maintenance, step)

    def then_stop(*given, **named):
        result = original(*given, **named)
        stop.set()
        return result

    monkeypatch.setattr(kgwork._api.maintenance, step, then_stop)
    kgwork.maintain(embedded_graph, stop=stop)
    (plan,) = Path("reports").glob("*/plan.json")
    assert kgwork.Run(plan.parent).state == "waiting"
    assert not (plan.parent / "journal.jsonl").exists()


def test_a_stop_ends_an_audit_and_a_pause(embedded_graph, monkeypatch):
    damaged(embedded_graph)
    stop, assess = threading.Event(), kgwork._api.reading.assess
    with monkeypatch.context() as patch:
        patch.setattr("kgwork._api.reading.assess", lambda *given: stop.set() or assess(*given))
        assert kgwork.maintain(embedded_graph, stop=stop) is None
    assert not list(Path("reports").glob("*/plan.json"))

    stop, paused = threading.Event(), threading.Event()
    after_batch(monkeypatch, 1, paused.set)
    options = {"once": True, "pause": 3600, "stop": stop}
    thread = threading.Thread(target=kgwork.maintain, args=[embedded_graph], kwargs=options)
    thread.start()
    assert paused.wait(120)
    stop.set()
    thread.join()
    assert planned(audit(embedded_graph)) == REMOVALS


def test_a_loop_outlives_a_failed_round(embedded_graph, caplog):
    damaged(embedded_graph)
    Path(embedded_graph).rename("away.db")
    kgwork.maintain(embedded_graph, stop=Rounds(lambda: Path("away.db").rename(embedded_graph)))
    assert "This round failed" in caplog.text
    assert planned(audit(embedded_graph)) == []


@pytest.mark.slow
def test_the_next_round_closes_one_that_was_killed(graph):
    damaged(graph)
    settings("batch_size = 1")
    original = content(graph)
    kill("Settled", ["maintain", "--graph", graph, "--once", "--no-report"])
    killed = kgwork.Run()
    assert killed.state == "half applied"
    second = kgwork.maintain(graph, once=True)
    assert (killed.state, planned(second)) == ("applied", REMOVALS)
    kgwork.undo(second, graph)
    kgwork.undo(killed, graph)
    assert content(graph) == original


def test_the_command_stops_cleanly_on_a_signal(embedded_graph):
    add(embedded_graph, [document("docid-1"), entity("a", "doc://docid-1")])
    arguments = [sys.executable, "-m", "kgwork", "maintain", "--graph", embedded_graph]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert "1 repair applied" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert "a" in properties(embedded_graph)


def test_a_rejection_in_the_middle_of_a_round_is_honoured(embedded_graph, monkeypatch):
    damaged(embedded_graph)
    settings("batch_size = 1")
    other = audit(embedded_graph)
    after_batch(monkeypatch, 1, lambda: kgwork.approve(other, reviewer="test", reject=3))
    run = kgwork.maintain(embedded_graph, once=True)
    assert ("orphan" in properties(embedded_graph), run.state) == (True, "applied")


def test_a_graph_that_has_lost_its_sources_fails_the_round(embedded_graph, command):
    add(embedded_graph, [entity("a", "doc://gone")])
    status, printed = command("maintain", "--graph", embedded_graph, "--once")
    assert (status, "no source at all" in printed) == (1, True)
