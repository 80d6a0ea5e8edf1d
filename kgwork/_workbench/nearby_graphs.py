"""The graphs that a person may want to open. Looking for them opens no store, and calls no server."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kgwork._base.errors import KgworkError
from kgwork._frameworks.folders.layouts import LAYOUTS
from kgwork._frameworks.lightrag.files import GRAPH
from kgwork._graph.connect import default_graph, locate
from kgwork._graph.sqlite.store import is_graph_file
from kgwork._runs import history

# A home folder may hold millions of files.
_DEEPEST, _MOST_FOLDERS, _MOST_IN_A_FOLDER, _MOST_ENTRIES = 4, 2_000, 2_000, 50_000
# GraphRAG keeps copies of its tables in update_output.
_SKIPPED = frozenset({"node_modules", "site-packages", "__pycache__", "lancedb", "update_output"})
_SIGNS = {
    name: f"{layout.title} folder"
    for layout in LAYOUTS
    for name in layout.files
    if name == GRAPH or name.endswith("entities.parquet")
}
_FILE = "graph file"


class Found(NamedTuple):
    location: str
    kind: str
    has_runs: bool = False


def nearby_graphs() -> list[Found]:
    """The configured server, then the graphs of earlier runs, newest first, then the others, nearest first.

    Never a run's server: a run must not decide where a login goes.
    """
    here = Path.cwd()
    found = {path: Found(str(path), kind, True) for path, kind in _of_runs()}
    for path, kind in (*_below(here), *_beside(here)):
        found.setdefault(path.resolve(), Found(str(path.resolve()), kind))
    return [*_configured(), *found.values()]


def short_name(location: str) -> str:
    """From the working folder, if it is near."""
    if "://" in location:
        return location
    path, here = Path(os.path.abspath(os.path.expanduser(location))), Path.cwd()
    return os.path.relpath(path) if path != here and path.is_relative_to(here.parent) else str(path)


def _configured() -> Iterator[Found]:
    with contextlib.suppress(KgworkError):  # none is set, or it holds a password
        yield Found(locate(default_graph()), "Neo4j, from NEO4J_URI")


def _of_runs() -> Iterator[tuple[Path, str]]:
    used = (run.state.graph for run in history.list_runs() if run.summary or run.state.applied)
    for location in dict.fromkeys(used):
        if location and "://" not in location and (kind := _kind_of(Path(location))):
            yield Path(location).resolve(), kind


def _below(top: Path) -> Iterator[tuple[Path, str]]:
    """Level by level, so that the bounds cut off what is farthest. It goes down no link."""
    waiting, seen = deque([(top, 0)]), 0
    for _ in range(_MOST_FOLDERS):
        if not waiting or seen > _MOST_ENTRIES:
            return
        folder, depth = waiting.popleft()
        if kind := _kind_of(folder):
            yield folder, kind
        seen += len(entries := _entries(folder))
        for path in entries:
            if os.path.isdir(path) and not os.path.islink(path):
                waiting += [(path, depth + 1)] * (depth < _DEEPEST)
            elif kind := _kind_of(path):
                yield path, kind


def _beside(here: Path) -> Iterator[tuple[Path, str]]:
    """Notebooks are often kept in a folder of their own, next to the data."""
    for entry in _entries(here.parent):
        for path in entry, entry / "output":
            if kind := _kind_of(path):
                yield path, kind


def _entries(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as scan:
            names = sorted(entry.name for entry in islice(scan, _MOST_IN_A_FOLDER))
    except OSError:
        return []
    # A widget cannot carry a name that is not valid UTF-8, and such a name is not printable.
    return [folder / name for name in names if name.isprintable() and name[0] != "." and name not in _SKIPPED]


def _kind_of(path: Path) -> str | None:
    if os.path.isdir(path):
        return next((kind for name, kind in _SIGNS.items() if os.path.exists(path / name)), None)
    return _FILE if is_graph_file(path) else None
