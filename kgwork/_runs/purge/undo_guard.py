"""An undo must not bring back what a later run has forgotten."""

import logging
from collections.abc import Callable
from pathlib import Path

from kgwork._apply.journal import Entry, Journal
from kgwork._base.files import not_fatal
from kgwork._frameworks.companions.changes import RowChanged
from kgwork._graph.store import Store
from kgwork._runs import folder
from kgwork._runs.own_changes import last_written
from kgwork._runs.past_forgets import deleted_forgets
from kgwork._runs.purge.forget import keep_what_stays, old_values, removed_by, steps_in_force
from kgwork._runs.purge.related import related_runs, reports_folders
from kgwork._runs.purge.removed_text import RemovedText

log = logging.getLogger("kgwork")


def undo_guard(run: Path, journal: Journal, store: Store) -> Callable[[Entry], str | None]:
    """It gives the reason why an entry is not to be undone. A purged forget has left no such entry."""
    forgets: dict[Path, RemovedText] = {}
    if journal.header and journal.effects.applied:
        with not_fatal("This undo was not checked against later forgets, so it may bring their text back."):
            forgets = _later_forgets(run, journal, store)

    def objection(entry: Entry) -> str | None:
        rows = [row.before for row in entry.rows if isinstance(row, RowChanged)]
        for forget, removed in forgets.items():
            if removed.is_in([old_values(entry), rows], is_older=True):
                return f"It would bring back what {forget} has forgotten. Undo that run first."
        return None

    return objection


def _came_first(other: Path, journal: Journal) -> bool:
    """Of two forgets, only one may wait for the other. A file's time does not tell which, in a copy."""
    assert journal.header
    theirs = Journal(other / folder.JOURNAL).header if steps_in_force(journal) else None
    return theirs is not None and theirs.begun < journal.header.begun


def _later_forgets(run: Path, journal: Journal, store: Store) -> dict[Path, RemovedText]:
    assert journal.header
    has_state = (run / folder.STATE).exists() and not folder.damage_to_state(run)
    own, graph = folder.state_to_undo(run), journal.header.graph
    since = own.started if has_state else ""
    runs = related_runs(run, None, graph).runs
    forgets = {}
    for other in runs:
        is_later = other.summary and other.summary.forgets and (last_written(other) or "") > since
        if is_later and not _came_first(other.path, journal) and (removed := removed_by(other.path)):
            keep_what_stays(removed, store)
            forgets[other.path] = removed
    for reports in reports_folders(run):
        for gone in deleted_forgets(reports, runs):
            is_later = gone.state.started != own.started and (last_written(gone) or "") > since
            if (
                is_later
                and gone.state.stage != "purged"
                and gone.summary
                and gone.summary.graph.id == graph.id
            ):
                log.warning(
                    "This undo may bring back what %s has forgotten, since that run was deleted without a "
                    "purge. Search the graph for it, and forget it again.",
                    gone.summary.run,
                )
    return forgets
