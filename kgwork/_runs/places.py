"""Where a new run goes, and the list of runs that lie outside the reports folder."""

import contextlib
import itertools
from datetime import datetime
from pathlib import Path

import msgspec

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_utf8
from kgwork._runs import settings
from kgwork._runs.folder import (
    APPROVAL,
    ELSEWHERE,
    FILES,
    INGEST,
    JOURNAL,
    STATE,
    SUMMARY,
    StrPath,
    read_state,
)


class _Elsewhere(msgspec.Struct):
    run: str
    version: int = 1


def new_folder(run: StrPath | None, suffix: str = "") -> Path:
    """The folder for a run. Only its owner can read it, since it will hold deleted text."""
    if run:
        folder = Path(run)
        require_unused(folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # papermill may have begun its notebook there. Anything else makes it the user's folder.
        if all(file.suffix == ".ipynb" for file in folder.iterdir()):
            with contextlib.suppress(PermissionError):
                folder.chmod(0o700)
        return folder
    stem = Path(settings.reports_folder(), f"{datetime.now():%Y-%m-%d_%H%M%S}{suffix}")
    for attempt in itertools.count(1):
        folder = stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
            break
    return folder


def require_unused(folder: Path) -> None:
    if any((folder / name).exists() for name in (SUMMARY, APPROVAL, JOURNAL, INGEST)):
        raise KgworkError(f"{folder} already holds a run, which is never overwritten. Name a new folder.")
    try:
        ours = (folder / STATE).exists() and bool(read_state(folder))  # of an audit that failed here
    except KgworkError:
        ours = False
    if not ours and (taken := [name for name in FILES if (folder / name).exists()]):
        raise KgworkError(f"{folder} holds a {taken[0]}, which a run would overwrite. Name a new folder.")


def register(folder: Path) -> None:
    """Note a run that lies outside the reports folder, so that it is listed with the others."""
    reports, place = settings.reports_folder(), folder.resolve()
    if place.parent != reports.resolve() and place not in registered(reports):
        reports.mkdir(parents=True, exist_ok=True)
        with (reports / ELSEWHERE).open("ab") as file:
            file.write(msgspec.json.encode(_Elsewhere(str(place))) + b"\n")


def registered(reports: Path) -> list[Path]:
    folders = []
    for line in read_utf8(reports / ELSEWHERE).split("\n") if (reports / ELSEWHERE).exists() else ():
        with contextlib.suppress(msgspec.DecodeError):  # blank, or torn by a full disk
            folders.append(Path(msgspec.json.decode(line, type=_Elsewhere).run))
    return folders
