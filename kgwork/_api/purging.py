"""purge: remove the graph's text from a run."""

import contextlib
import logging
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kgwork._api.arguments import checked, run_folder
from kgwork._api.searching import scrub_graph
from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError
from kgwork._base.files import not_fatal, write_readable_json
from kgwork._report import pages
from kgwork._runs import folder, history
from kgwork._runs.answers import erase_ingest_answers
from kgwork._runs.folder import StrPath
from kgwork._runs.lifecycle import CUT_OFF, INTERRUPTED, stage_of, working
from kgwork._runs.settings import reports_folder
from kgwork._runs.state import Stage
from kgwork._runs.turnover import tally_before_purge

_NOTEBOOK = re.compile(r"(audit|preview|apply|commit|ingest)(-\d+)?(-checkpoint)?\.ipynb")
_KEPT = (folder.SUMMARY, folder.STATE, folder.REPORT)
# Such a run is still needed: to put the graph right, or to do what was decided.
_UNFINISHED: tuple[Stage, ...] = (*CUT_OFF, *INTERRUPTED, "partly undone", "approved")
_ONLY_READ: tuple[Stage, ...] = ("failed", "nothing to repair", "waiting", "reviewed", "approved")

log = logging.getLogger("kgwork")


@checked
def purge(run: StrPath) -> None:
    """Remove the graph's names and text from a run. It can then be neither applied nor undone.

    What was deleted from the run's graph file is cleared from its bytes too.
    """
    path = run_folder(run)
    if not (path / folder.STATE).is_file():
        folder.read_summary(path)
    with folder.locked(path):
        has_written = _may_have_written(path)
        _purge(path)
    graph = folder.read_state(path).graph
    if graph and (has_written or Path(graph).is_file()):
        scrub_graph(graph, always=has_written)  # an older release may have left the text in free pages
    if (reports_folder() / folder.INDEX).exists():
        pages.update_index()


def purge_expired(days: float) -> None:
    deadline = datetime.now(UTC) - timedelta(days=days)
    changed_graphs = set()
    for run in history.list_runs():
        if run.state.stage == "purged" or datetime.fromisoformat(run.state.changed) > deadline:
            continue
        if run.summary and run.summary.forget and run.state.stage == "waiting":
            continue
        with contextlib.suppress(folder.BusyError), folder.locked(run.path, wait=0):
            if (
                folder.read_state(run.path).changed == run.state.changed
                and run.state.stage not in _UNFINISHED
            ):
                with not_fatal(f"{run.path} was not purged."):
                    if _may_have_written(run.path):
                        changed_graphs.add(run.state.graph)
                    _purge(run.path)
                    log.warning("Purged %s, which has not changed for %g days.", run.path, days)
    for graph in filter(None, changed_graphs):
        scrub_graph(graph, always=True)


def _may_have_written(path: Path) -> bool:
    """An ingest has no journal, and an earlier purge, even one that was cut off, has removed it."""
    state = folder.read_state(path)
    return (path / folder.JOURNAL).exists() or bool(state.applied) or state.stage not in _ONLY_READ


def _purge(path: Path) -> None:
    """The state goes last, so that a purge which is cut off is taken up again."""
    journal, had_report = Journal(path / folder.JOURNAL), (path / folder.REPORT).exists()
    stage = (
        stage_of(journal, None) if journal.header and not journal.closed else folder.read_state(path).stage
    )
    if (stage := CUT_OFF.get(stage, stage)) == "half ingested":
        raise KgworkError(f"{path} is {stage}. Run the same ingest again to finish it, first.")
    if stage in INTERRUPTED:
        raise KgworkError(
            f"{path} is {stage}, and only its journal can put that right. Finish it, or undo it, first."
        )
    with working(path, "purge", undecided=0, graph=folder.graph_of_run(path), tally=tally_before_purge(path)):
        if (path / folder.INGEST).exists():
            erase_ingest_answers(folder.graph_of_run(path), path)
        _remove_text(path)
    if had_report:
        pages.write_report(path)


def _remove_text(path: Path) -> None:
    (path / folder.PLAN).unlink(missing_ok=True)  # first, since that ends applying
    for file in [*path.iterdir(), *path.glob(".ipynb_checkpoints/*")]:
        unfinished = any(file.name.startswith(f".{name}.") for name in folder.FILES)
        if unfinished or file.name in {*folder.FILES} - {*_KEPT} or _is_executed_notebook(file):
            file.unlink()
    (path / folder.REPORT).unlink(missing_ok=True)
    if (path / folder.SUMMARY).exists():
        summary = folder.read_summary(path)
        summary.forget = ["(purged)"] * len(summary.forget)
        summary.warnings, summary.failures = [], []
        for turnover in filter(None, (summary.since.entities, summary.since.facts) if summary.since else ()):
            turnover.lost_names = []
        write_readable_json(path / folder.SUMMARY, summary)


def _is_executed_notebook(file: Path) -> bool:
    """The user's own copy has the same name."""
    return bool(_NOTEBOOK.fullmatch(file.name)) and b'"injected-parameters"' in file.read_bytes()
