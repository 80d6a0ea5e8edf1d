"""Which paths an output that the user names may take."""

import contextlib
import os
import re
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._runs import folder, settings

_BESIDE_A_DATABASE = re.compile(r"(.+)-(?:wal|shm|journal)")
_IN_ANY_FOLDER = (settings.FILE.name, settings.DECISIONS, ".env")
_IN_A_RUN = {*folder.FILES, folder.LOCK} - {folder.FINDINGS_CSV}
_IN_REPORTS = (folder.INDEX, folder.ELSEWHERE)


def require_replaceable(path: Path, kind: str, begins: str, graph: str | None = None) -> None:
    """Refuse a file, unless it is new, empty, or an earlier output of this kind. Call it before the work.

    `kind` names the output in the refusal. `begins` is a regular expression for how such a file begins,
    after any byte order mark.
    """
    require_unreserved(path, graph)
    if not path.exists():
        return
    if not path.is_file():
        raise KgworkError(f"{path} is not an ordinary file. Name a file.")
    with path.open("rb") as file:
        start = file.read(1024).decode("utf-8-sig", errors="replace")
    if start and not re.match(begins, start):
        raise KgworkError(f"{path} is not an earlier {kind}, and would be lost. Name another file.")


def require_unreserved(path: Path, graph: str | None = None) -> None:
    """Some names are taken even while their file is empty or absent, also for a folder on the way."""
    real, decisions = Path(os.path.realpath(path)), []
    with contextlib.suppress(KgworkError):  # a mistake in the settings need not stop a backup
        decisions = settings.decision_files(graph)
    for new in (place for place in (real, *real.parents) if not place.is_dir()):
        name = new.name.lower()  # as macOS and Windows compare
        if (beside := _BESIDE_A_DATABASE.fullmatch(new.name)) and new.with_name(beside[1]).is_file():
            raise KgworkError(f"{path} is part of the database {beside[1]}. Name another file.")
        if (
            name in _IN_ANY_FOLDER
            or new in decisions
            or (name in _IN_A_RUN and new.with_name(folder.STATE).exists())
            or (name in _IN_REPORTS and new.parent == settings.reports_folder().resolve())
        ):
            raise KgworkError(f"kgwork keeps a file of its own at {new}. Name another file.")
