"""Which of a model's answers about chunks outlast a purge. They were paid for."""

import contextlib
import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import msgspec

from kgwork._frameworks.connect import open_graph
from kgwork._graph.model import Projection
from kgwork._ingest.extractors.kept_answers import chunk_digest, chunk_digest_in
from kgwork._models.answers import erase
from kgwork._provenance.contributions import CHUNK
from kgwork._runs import folder, history
from kgwork._runs.answers import INGEST, answers_folders
from kgwork._runs.purge.related import reports_folders
from kgwork._runs.purge.removed_text import RemovedText


def spared_by_forget(graph: str, run: Path, removed: RemovedText) -> set[Path]:
    """Those about a chunk that the graph still has. That leaves none about an earlier version either.

    A model may add a forgotten name from its own knowledge, so each is searched too.
    """
    if not (files := _files(graph, run)):
        return set()
    with open_graph(graph) as store, store.read() as transaction:
        chunks = transaction.nodes(transaction.labelled(CHUNK), Projection(frozenset(["text"])))
    present = {chunk_digest(str(chunk.properties.get("text"))) for chunk in chunks}
    spared = set()
    for file in files:
        with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeError):
            if chunk_digest_in(file) in present and not removed.is_in(msgspec.json.decode(file.read_bytes())):
                spared.add(file)
    return spared


def purge_ingest_answers(run: Path) -> None:
    """All of its graph's, but for those that another ingest used last. They go with the purge of that one."""
    graph, own = folder.graph_of_run(run), _seconds(folder.read_state(run).started)
    runs = (other for reports in reports_folders(run) for other in history.list_runs(reports))
    starts = [
        _seconds(other.state.started)
        for other in runs
        if other.state.graph == graph and (other.path / folder.INGEST).exists()
    ]
    since = own if any(start < own for start in starts) else 0
    until = min((start for start in starts if start > own), default=math.inf)
    for cache in _caches(graph, run):
        erase(cache, {file for file in _files(graph, run) if not since <= _last_used(file) < until})


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def _caches(graph: str, run: Path) -> Iterable[Path]:
    return (cache / INGEST for cache in answers_folders(graph, run, *reports_folders(run)))


def _files(graph: str, run: Path) -> list[Path]:
    return [file for cache in _caches(graph, run) for file in cache.glob("*.json")]


def _last_used(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:  # an ingest is at work
        return 0
