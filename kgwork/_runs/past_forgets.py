"""The counts of each applied forget, kept in the reports folder in case its run is deleted.

Without them, the next audit would take what the forget removed for a loss, and name it. Each is a folder
like that of a purged run.
"""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from kgwork._base.files import write_readable_json
from kgwork._graph.store import Store
from kgwork._runs import folder, history
from kgwork._runs.files import Listed
from kgwork._runs.lifecycle import update_state
from kgwork._runs.purge.related import reports_folders
from kgwork._runs.purge.run_files import without_names
from kgwork._runs.settings import reports_folder
from kgwork._runs.state import Tally

FOLDER = ".forgets"


def record(run: Path, tally: Tally | None) -> None:
    """With no tally, nothing of the forget is in force."""
    state, place = folder.read_state(run), _place_of(run)
    if tally is None:
        shutil.rmtree(place, ignore_errors=True)
        return
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_readable_json(place / folder.SUMMARY, without_names(folder.read_summary(run)))
    write_readable_json(
        place / folder.STATE, structs.replace(state, stage="applied", error=None, tally=tally)
    )


def mark_purged(run: Path) -> None:
    if (place := _place_of(run)).is_dir():
        update_state(place, stage="purged")


def _place_of(run: Path) -> Path:
    started = folder.read_state(run).started
    return reports_folders(run)[0] / FOLDER / hashlib.sha256(started.encode()).hexdigest()[:16]


def profile_before_emptied(store: Store) -> str | None:
    """Of the latest forget that left this graph without an entity, and so without a sign of its profile."""
    summaries = [run.summary for run in history.list_runs(reports_folder() / FOLDER) if run.summary]
    emptying = [one for one in summaries if one.forget_removes.get("entity", 0) >= one.examined["entities"]]
    graph = store.info(counting=False).id if emptying else None
    return next((summary.profile for summary in emptying if summary.graph.id == graph), None)


def deleted_forgets(reports: Path, runs: Iterable[Listed]) -> list[Listed]:
    """Those that are not among these runs."""
    present = {run.state.started for run in runs}
    return [run for run in history.list_runs(reports / FOLDER) if run.state.started not in present]
