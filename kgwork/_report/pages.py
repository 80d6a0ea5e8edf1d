"""Keep a run's report, and the index of all runs, true to what has happened."""

import contextlib
from functools import partial
from pathlib import Path

from kgwork._apply.journal import Journal
from kgwork._base.files import not_fatal, replacing, write_whole
from kgwork._plan.repair import Plan
from kgwork._report.content import earlier_content, new_content
from kgwork._report.index import render_index
from kgwork._report.report import render_commit, render_report, render_without_plan, with_notice
from kgwork._report.stored_findings import pages_in, wording_of, writing_csv
from kgwork._review.approval import Approval
from kgwork._review.decisions import rejected_in
from kgwork._runs import folder, history
from kgwork._runs.files import Listed, RunFiles
from kgwork._runs.lifecycle import CUT_OFF, update_state
from kgwork._runs.settings import reports_folder


def read_run(path: Path, plan: Plan | None = None, journal: Journal | None = None) -> RunFiles:
    """A caller that already holds the plan or the journal spares them a second reading."""
    summary = folder.read_summary(path)
    plan = plan or folder.read_plan(path, summary.plan)
    approval, read_at = folder.standing_approval(path), folder.exactly_now()
    remembered = rejected_in(plan, *folder.decision_files(path))
    return RunFiles(
        path=path,
        state=folder.read_state(path),
        summary=summary,
        plan=plan,
        read_excerpts=partial(folder.read_excerpts, path),
        approval=approval or Approval(plan=summary.plan),
        journal=journal or Journal(path / folder.JOURNAL),
        remembered=remembered,
        read_at=read_at,
    )


def write_report(
    path: Path, plan: Plan | None = None, journal: Journal | None = None, *, afresh: bool = True
) -> Path:
    """Unless `afresh`, it takes over from the last version what is still true."""
    state = folder.read_state(path)
    if state.of_commit and state.stage != "purged":
        write_whole(path / folder.REPORT, render_commit(path, state).encode())
        return path / folder.REPORT
    finished = (path / folder.SUMMARY).exists()
    if (
        state.stage == "purged"
        or state.without_plan
        or (state.stage in ("auditing", "failed", "stopped") and not finished)
    ):
        summary = folder.read_summary(path) if finished else None
        write_whole(path / folder.REPORT, render_without_plan(path, state, summary).encode())
        return path / folder.REPORT
    run = read_run(path, plan, journal)
    wording, csv = wording_of(run), path / folder.FINDINGS_CSV
    content = earlier_content(run, wording) if csv.exists() and not afresh else None
    content = content or new_content(run, wording, pages_in(path) if csv.exists() else writing_csv(path, csv))
    with replacing(path / folder.REPORT) as file:
        file.writelines(part.encode() for part in render_report(run, wording, content))
    return path / folder.REPORT


def write_index(reports: Path | None = None) -> None:
    reports = reports or reports_folder()
    reports.mkdir(parents=True, exist_ok=True)
    with folder.locked(reports):  # or an older listing could be the last to be written
        write_whole(reports / folder.INDEX, render_index(reports, history.list_runs(reports)).encode())


def update_pages(path: Path, plan: Plan | None = None, journal: Journal | None = None) -> None:
    with not_fatal("The report was not updated."):
        if not (path / folder.INGEST).exists():  # which has none
            write_report(path, plan, journal, afresh=False)
    update_index()


def update_index(reports: Path | None = None) -> None:
    with not_fatal("The index of runs was not updated."):
        write_index(reports)


def record_kill(run: Listed) -> None:
    """Write down for a run that was killed what it could not."""
    with (
        not_fatal("The report was not updated."),
        contextlib.suppress(folder.BusyError),
        folder.locked(run.path, 0),
    ):
        if stage := CUT_OFF.get(folder.read_state(run.path).stage):
            update_state(run.path, stage=stage, error=run.state.error)
            if run.has_report:
                write_report(run.path, afresh=False)


def announce_work(path: Path, notice: str) -> None:
    """A process that is killed cannot say so afterwards."""
    with not_fatal("The report was not updated."):
        if (report := path / folder.REPORT).exists():
            write_whole(report, with_notice(report.read_bytes(), notice))
        write_index()
