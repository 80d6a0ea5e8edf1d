"""purge: remove the graph's text from a run."""

import contextlib
import logging
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kgwork._api import folder, history, pages
from kgwork._api.arguments import run_folder
from kgwork._api.folder import StrPath
from kgwork._errors import KgworkError
from kgwork._files import plain_os_errors, write_readable_json
from kgwork._repair.state import CUT_OFF, INTERRUPTED, Stage

_NOTEBOOK = re.compile(r"(audit|preview|apply)(-\d+)?\.ipynb")
_KEPT = (folder.SUMMARY, folder.STATE, folder.REPORT)
# The journal of such a run is still needed to put the graph right.
_UNFINISHED: tuple[Stage, ...] = (*CUT_OFF, *INTERRUPTED, "partly undone")

log = logging.getLogger("kgwork")


@plain_os_errors()
def purge(run: StrPath) -> None:
    """Remove the graph's names and text from a run. It can then be neither applied nor undone."""
    path = run_folder(run)
    if not (path / folder.STATE).is_file():
        folder.read_summary(path)
    with folder.locked(path):
        stage = folder.read_state(path).stage
        if CUT_OFF.get(stage, stage) in INTERRUPTED:
            raise KgworkError(
                f"{path} is {CUT_OFF.get(stage, stage)}, and only its journal can put that right. "
                "Finish it with apply or undo, then purge it."
            )
        _purge(path)
    if (history.reports_folder() / pages.INDEX).exists():
        with pages.not_fatal("The index of runs was not updated."):
            pages.write_index()


def purge_expired(days: float) -> None:
    deadline = datetime.now(UTC) - timedelta(days=days)
    for run in history.list_runs():
        if run.state.stage == "purged" or datetime.fromisoformat(run.state.changed) > deadline:
            continue
        with contextlib.suppress(folder.BusyError), folder.locked(run.path, wait=0):
            if folder.read_state(run.path) == run.state and run.state.stage not in _UNFINISHED:
                with pages.not_fatal(f"{run.path} was not purged."):
                    _purge(run.path)
                    log.info("Purged %s, which has not changed for %g days.", run.path, days)


def _purge(path: Path) -> None:
    """The state goes last, so that a purge which is cut off is taken up again."""
    had_report = (path / folder.REPORT).exists()
    for file in sorted(path.iterdir(), key=lambda each: each.name != folder.PLAN):  # the plan ends applying
        unfinished = any(file.name.startswith(f".{name}.") for name in folder.FILES)
        if unfinished or _NOTEBOOK.fullmatch(file.name) or file.name in {*folder.FILES} - {*_KEPT}:
            file.unlink()
    (path / folder.REPORT).unlink(missing_ok=True)
    if (path / folder.SUMMARY).exists():
        summary = folder.read_summary(path)
        summary.forget = ["(purged)"] * len(summary.forget)
        summary.warnings, summary.failures = [], []
        write_readable_json(path / folder.SUMMARY, summary)
    folder.update_state(path, stage="purged", error=None, undecided=0)
    if had_report:
        pages.write_report(path)
