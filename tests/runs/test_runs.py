"""Runs as an operator sees them: their state, their index, what is new, and purging."""

import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._runs import folder
from tests.apply.test_interruptions import KILLED
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    audit,
    content,
    damaged,
    document,
    entity,
    remove,
    settings,
)


@pytest.fixture
def graph(embedded_graph):
    damaged(embedded_graph)
    return embedded_graph


def test_an_audit_says_what_is_new_and_what_is_fixed(graph, command):
    assert audit(graph).summary["since"] is None
    remove(graph, "unlinked")
    add(graph, [entity("late", "doc://docid-1")])
    kgwork.export_graph("copy.json", graph)
    kgwork.import_graph("copy.json", "other.db")
    audit("other.db")
    _, printed = command("audit", "--graph", graph, "--no-report", "--run", "outside/second")
    run = kgwork.Run()
    assert run.path == Path("outside/second").resolve()
    new = run.findings().query("new")
    is_loss = new["check"] == "lost_entities"
    assert (set(new["subject"][~is_loss]), list(new["subject"][is_loss])) == ({"late"}, ["unlinked"])
    assert set(run.fixed()["subject"]) == {"unlinked"}
    assert f": {len(run.fixed()) + 1} new findings, {len(run.fixed())} fixed." in printed
    assert run.summary["since"]["fixed"]["missing_links"] == 1

    kgwork.purge(run)
    remove(graph, "late")
    assert audit(graph).summary["since"]["fixed"]["missing_links"] == 1


def test_status_shows_what_is_open_and_drops_what_a_newer_audit_replaces(graph, command):
    assert command("status") == (0, "There is no run in reports.\n")
    older, newer = audit(graph), audit(graph)
    assert command("status")[1].startswith(f"{newer.path}: waiting")
    assert f"{older.path}:" not in command("status")[1]
    kgwork.approve(older, reviewer="test", all=True)
    assert f"Next: kgwork apply {older.path} --graph {graph}" in command("status")[1]
    apply(older, graph)
    assert (older.state, audit(graph).state) == ("applied", "nothing to repair")
    assert command("status")[1].startswith("No run waits or is half applied, of 3.\n")


def test_a_killed_apply_shows_as_half_applied_and_cannot_be_purged(graph, command):
    settings("batch_size = 2")
    run = kgwork.audit(graph)
    kgwork.approve(run, reviewer="test", all=True)
    script = KILLED.replace("main(sys.argv[2:])", "import kgwork; kgwork.apply(sys.argv[2])")
    assert subprocess.call([sys.executable, "-c", script, "Batch", run.path]) == -signal.SIGKILL
    assert "An apply began after this page was written" in (run.path / "report.html").read_text()
    with folder.locked(run.path):
        assert run.state == "applying"
    assert f"{run.path}: half applied" in command("status")[1]
    assert ">half applied<" in Path("reports/index.html").read_text()
    assert "<h1>This run was interrupted." in (run.path / "report.html").read_text()
    (run.path / "state.json").unlink()
    with pytest.raises(KgworkError, match="is half applied"):
        kgwork.purge(run)
    kgwork.apply(run, graph)
    assert run.state == "applied"
    assert "An apply began" not in (run.path / "report.html").read_text()


def test_a_failed_audit_leaves_a_report_that_says_so(graph, command):
    Path(graph).rename("away.db")
    assert command("audit", "--graph", graph, "--run", "nightly")[0] == 1
    report = Path("nightly/report.html").read_text()
    assert "<h1>This audit failed.</h1>" in report
    assert "There is no graph file" in report
    assert ">failed<" in Path("reports/index.html").read_text()
    assert "nightly: failed" in command("status")[1]
    Path("away.db").rename(graph)
    assert audit(graph, run="nightly").state == "waiting"


def test_a_killed_audit_leaves_a_report_too(graph, command):
    Path("fatal.py").write_text("import os\ndef die(snapshot):\n    os.kill(os.getpid(), 9)\n")
    settings('[checks]\ndie = "fatal.py:die"')
    script = "import kgwork, sys; kgwork.audit(sys.argv[1], run='killed')"
    assert subprocess.call([sys.executable, "-c", script, graph]) == -signal.SIGKILL
    assert "This audit has not finished." in Path("killed/report.html").read_text()
    assert "killed: failed" in command("status")[1]
    assert "Its process was killed." in Path("killed/report.html").read_text()


def test_a_failed_apply_says_so_in_the_report(graph):
    run = approved(graph)
    with pytest.raises(KgworkError):
        kgwork.apply(run, "absent.db")
    assert "The latest apply failed. There is no graph file" in (run.path / "report.html").read_text()
    assert run.state == "approved"


@pytest.mark.slow
def test_overlapping_audits_each_get_a_run_and_all_are_listed(graph):
    script = "import kgwork, sys; kgwork.audit(sys.argv[1], run=sys.argv[2] or None)"
    started = [
        subprocess.Popen([sys.executable, "-c", script, graph, run], stderr=subprocess.PIPE)
        for run in ("", "", "shared", "shared")
    ]
    errors = [process.communicate()[1] for process in started]
    assert sorted(b"already holds a run" in error for error in errors) == [False, False, False, True]
    index = Path("reports/index.html").read_text()
    assert [index.count(text) for text in (">waiting for review<", ">superseded<", "<circle")] == [1, 2, 3]
    assert kgwork.Run("shared").state == "waiting"


def test_the_index_charts_health_before_and_after(graph):
    run = kgwork.audit(graph, run="a #1/run")
    kgwork.approve(run, reviewer="test", all=True)
    kgwork.apply(run)
    index = Path("reports/index.html").read_text()
    assert "95.4% → 100%" in index
    assert "100% after its repairs" in index
    assert 'href="../a%20%231/run/report.html"' in index


@pytest.mark.slow
def test_purge_leaves_no_text_and_ends_undo(embedded_graph, command):
    secret = "Zanzibar"
    damaged(embedded_graph)
    add(embedded_graph, [document(secret), entity(f"{secret} spy", (secret, f"doc://{secret}"))])
    Path("run").mkdir(mode=0o755)
    command("audit", "--graph", embedded_graph, "--run", "run", "--forget", secret)
    kgwork.approve("run", reviewer="test", all=True, comments={1: secret})
    kgwork.apply("run")
    assert {path.stat().st_mode & 0o077 for path in (Path("run"), *Path("run").iterdir())} == {0}
    Path("run/mine.txt").write_text("stays")
    Path("run/.plan.json.k1ll3d").write_text(secret)
    after = content(embedded_graph)

    assert command("purge", "run")[0] == 0
    left = {path.name: path.read_text() for path in Path("run").iterdir()}
    of_verify = {"receipt.html", "receipt.json", "sought.json"}
    assert left.keys() == {".lock", "mine.txt", "report.html", "state.json", "summary.json", *of_verify}
    assert secret not in "".join(left.values()) + Path("reports/index.html").read_text()
    for arguments in ("undo run", "apply run", "approve run --all --reviewer test"):
        assert command(*arguments.split()) == (
            1,
            "kgwork: run was purged, so nothing of it can be shown, applied or undone any more.\n",
        )
    assert (command("purge", "run")[0], command("purge", ".")[0], content(embedded_graph)) == (0, 1, after)


def test_purging_a_run_that_never_wrote_leaves_the_graph_file_as_it_is(graph):
    run, before = audit(graph), Path(graph).read_bytes()
    kgwork.purge(run)
    assert (run.state, Path(graph).read_bytes()) == ("purged", before)


def test_retention_purges_old_runs_but_none_that_is_unfinished(graph):
    old, interrupted, recent = audit(graph), audit(graph), audit(graph)
    for run, stage in (old, "applied"), (interrupted, "applying"):
        state = json.loads((run.path / "state.json").read_text())
        (run.path / "state.json").write_text(
            json.dumps(state | {"stage": stage, "changed": "2020-01-01T00:00:00+00:00"})
        )
    audit(graph)
    assert old.state == "applied"
    settings("retention_days = 30")
    audit(graph)
    assert [run.state for run in (old, interrupted, recent)] == ["purged", "half applied", "waiting"]


def test_a_name_that_looks_like_a_formula_stays_text_in_csv(embedded_graph):
    names = ["=1+1", "+1", "-1-A1", "@SUM(A1)", "\t=1", 'a,"b";=c\n=d', "é"]
    add(embedded_graph, [document("docid-1"), *map(entity, names)])
    run = kgwork.audit(embedded_graph)
    run.export_findings("mine.csv")
    assert Path("mine.csv").read_bytes() == (run.path / "findings.csv").read_bytes()
    with open("mine.csv", encoding="utf-8-sig", newline="") as file:
        found = [row["subject"] for row in csv.DictReader(file) if row["check"] == "untraced_entities"]
    assert found == [*(f"'{name}" for name in names[:5]), *names[5:]]


def test_a_run_leaves_the_user_s_own_files_alone(graph):
    Path("findings.csv").write_text("mine")
    with pytest.raises(KgworkError, match=r"holds a findings\.csv"):
        audit(graph, run=".")
    Path("findings.csv").rename("audit.ipynb")
    kgwork.purge(audit(graph, run="."))
    assert Path("audit.ipynb").read_text() == "mine"


def test_neither_a_damaged_state_nor_a_damaged_env_file_hides_what_was_done(graph, command):
    original, run = content(graph), approved(graph)
    Path(".env").write_bytes(b"\xff")
    status, printed = command("apply", run.path, "--no-report")
    assert (status, "4 repairs applied." in printed) == (0, True)
    (run.path / "state.json").write_text("{")
    assert (command("undo", run.path, "--graph", graph)[0], content(graph)) == (0, original)
    assert (run.path / "state.json").read_text() == "{"


@pytest.mark.parametrize(("damage", "flags"), [(b"{", []), (b"", ["--reject"]), (b"\xff", [])])
def test_a_damaged_state_is_named_by_status_and_once_by_undo(embedded_graph, command, damage, flags):
    damaged(embedded_graph)
    original, run = content(embedded_graph), approved(embedded_graph)
    kgwork.apply(run)
    (run.path / "state.json").write_bytes(damage)
    _, said = command("status")
    assert (said.count("state.json"), "1 open of 1 run." in said) == (1, True)
    files = {file.name: file.read_bytes() for file in run.path.iterdir()}
    for verb, *rest in ("apply", "--no-report"), ("approve", "--all", "--reviewer", "Bo"), ("purge",):
        status, said = command(verb, run.path, *rest)
        assert (status, said.count("state.json")) == (1, 1)
    assert {file.name: file.read_bytes() for file in run.path.iterdir()} == files
    status, said = command("undo", run.path, *flags)
    assert (status, said.count("state.json"), content(embedded_graph)) == (0, 1, original)


def test_undo_refuses_the_run_of_a_newer_release_and_leaves_its_state(embedded_graph, command):
    damaged(embedded_graph)
    run = approved(embedded_graph)
    kgwork.apply(run)
    state, before = run.path / "state.json", content(embedded_graph)
    state.write_text('{"version": 99, "stage": "something new"}')
    status, printed = command("undo", run.path, "--graph", embedded_graph)
    assert (status, "Upgrade kgwork" in printed, content(embedded_graph)) == (1, True, before)
    assert "something new" in state.read_text()


def test_an_undone_run_stays_undone_in_the_books_when_an_apply_is_refused(embedded_graph):
    damaged(embedded_graph)
    run = approved(embedded_graph)
    kgwork.apply(run)
    assert folder.read_state(run.path).after
    kgwork.undo(run)
    with pytest.raises(kgwork.KgworkError, match="was undone"):
        kgwork.apply(run)
    state = folder.read_state(run.path)
    assert (state.stage, state.error, state.after) == ("undone", None, None)
