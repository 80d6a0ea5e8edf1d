"""exports.json: what exports have changed in a framework's folder for a run's forget.

An export after the undo takes it back. It holds forgotten text, so `purge` removes it.
"""

import contextlib
from pathlib import Path

import msgspec

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_json, write_whole
from kgwork._frameworks.companions.changes import RecordedRow
from kgwork._frameworks.lightrag.rows import Carried
from kgwork._frameworks.origin import Forget
from kgwork._runs import folder
from kgwork._runs.places import registered
from kgwork._runs.settings import reports_folder

_VERSION = 1


class Export(msgspec.Struct):
    id: str  # of the folder
    folder: str
    at: str  # in the form of `State.started`
    rows: list[RecordedRow] = []
    unowned: list[Carried] = []  # removed, of the rows that an import by kgwork 0.1 left in the folder


class _Exports(msgspec.Struct):
    version: int
    exports: list[Export]


def exports_of(run: Path) -> list[Export]:
    path = run / folder.EXPORTS
    return read_json(path, _Exports, _VERSION).exports if path.exists() else []


def record_export(run: Path, export: Export) -> None:
    """Before the rows are written, so that a kill loses none. The caller holds the run's lock."""
    earlier = exports_of(run)
    if export.rows or export.unowned or all(other.folder != export.folder for other in earlier):
        write_whole(run / folder.EXPORTS, msgspec.json.encode(_Exports(_VERSION, [*earlier, export])))


def latest_exports(run: Path) -> dict[str, Export]:
    """By folder. It may since have been moved or deleted, and another may have taken its place."""
    return {export.folder: export for export in exports_of(run)}


def run_of(forget: Forget) -> Path | None:
    """It may have been renamed, or moved with the reports folder. Of two copies, the applied one counts."""
    reports = reports_folder()
    states = (state for parent in (Path(forget.runs), reports) for state in parent.glob(f"*/{folder.STATE}"))
    for run in (*sorted(state.parent for state in states), *registered(reports)):
        with contextlib.suppress(KgworkError, OSError):  # another's run, or a damaged one
            state = folder.read_state(run)
            if state.started == forget.started and (
                (run / folder.JOURNAL).exists() or state.stage == "purged"
            ):
                return run.resolve()
    return None
