"""Where a graph's cache of answers lies. It holds what a model wrote from that graph's text."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Set
from pathlib import Path
from urllib.parse import urlsplit

from kgwork._base.errors import KgworkError
from kgwork._frameworks.connect import is_folder
from kgwork._graph.connect import written_as
from kgwork._models.answers import erase
from kgwork._runs import settings

ANSWERS = "answers"  # in the reports folder
INGEST = "ingest"  # in a graph's cache: the answers about chunks
_LOOPBACK = ("127.0.0.1", "::1")
_BOLT_PORT = 7687
_NAME_LENGTH = 16


def answers_folder(location: str, reports: Path | None = None) -> Path:
    """It need not exist."""
    name = hashlib.sha256(os.fsencode(_one_spelling(location))).hexdigest()[:_NAME_LENGTH]
    return (reports or settings.reports_folder()) / ANSWERS / name


def answers_folders(location: str, run: Path, *reports: Path) -> list[Path]:
    """Those that exist: this folder's, and the one beside a run that is named from another folder."""
    folders = (answers_folder(location, place) for place in (None, run.resolve().parent, *reports))
    return list(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()))


def erase_answers(
    own: Iterable[str], others: Iterable[str], run: Path, *reports: Path, spared: Set[Path] = frozenset()
) -> list[Path]:
    """All but the `spared`, since nothing tells what an audit's answer drew on. Returns the folders.

    A cache goes by its graph's place. So one that none of the `others` can still use may be this graph's
    from before it was moved, and goes too.
    """
    folders = [folder for location in own for folder in answers_folders(location, run, *reports)]
    used = {answers_folder(location).name for location in others if not is_gone(location)}
    caches = (cache for place in reports for cache in (place / ANSWERS).glob("[0-9a-f]" * _NAME_LENGTH))
    folders += (cache.resolve() for cache in caches if cache.name not in used and cache.is_dir())
    for folder in folders:
        erase(folder, spared)
    return sorted(set(folders))


def is_gone(location: str) -> bool:
    return bool(location) and "://" not in location and not os.path.exists(location)


def _one_spelling(location: str) -> str:
    """A purge must find the answers of an audit that named the graph in another way."""
    if "://" in location:
        parts = urlsplit(location)
        return f"{'localhost' if parts.hostname in _LOOPBACK else parts.hostname}:{parts.port or _BOLT_PORT}"
    path = Path(written_as(location))
    if is_folder(location):
        from kgwork._frameworks.folders.layouts import layout_in  # pyarrow is slow to import

        with contextlib.suppress(KgworkError):
            path = layout_in(path)[0].resolve()
    return str(path.parent if path.name == "output" else path)  # a GraphRAG project, even if it is gone
