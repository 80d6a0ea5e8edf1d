"""Purge a forget from what kgwork keeps outside the runs: decisions, answers, and a framework's folder."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from kgwork._base.errors import KgworkError, counted
from kgwork._review.purging import purge_decisions
from kgwork._runs import folder, history
from kgwork._runs.answers import erase_answers
from kgwork._runs.exports import Export, latest_exports
from kgwork._runs.purge.ingest_answers import spared_by_forget
from kgwork._runs.purge.related import reports_folders
from kgwork._runs.purge.survey import Survey
from kgwork._runs.settings import decision_files

_MOVED = "The folder that was at %s is gone. If it was moved, its .kgwork may still hold forgotten names."


def purge_elsewhere(run: Path, reached: str | None, found: Survey) -> Iterator[str]:
    """Gives what it has done, in sentences. `reached` is None if the run's graph is not at its place."""
    summary, removed, exports = folder.read_summary(run), found.removed, latest_exports(run)
    graph = reached or folder.graph_of_run(run)
    # Whether each still is the folder that the forget changed
    folders = {place: _is_still_there(export) for place, export in exports.items()}
    folders |= {graph: reached is not None} if summary.graph.store == "folder" else {}
    for place, is_there in folders.items():
        if is_there:
            yield from _purge_folder(place, found)
        else:
            logging.getLogger("kgwork").warning(_MOVED, place)
    if summary.imported_as and not exports:
        yield "The folder that the graph was imported from keeps the text until you export the graph to it."
    files = [*folder.decision_files(run), *decision_files(graph)]
    for other in found.others:
        with contextlib.suppress(KgworkError):
            files += folder.decision_files(other.path) if other.summary else ()
    for file in dict.fromkeys(files):
        if lines := purge_decisions(file, removed.is_in_text):
            yield f"Took the names out of {counted(lines, 'decision')} in {file}. They still hold."
    own = {graph, folder.graph_of_run(run), *(other.state.graph for other in found.others)} - {""}
    reports = reports_folders(run)
    others = {other.state.graph for place in reports for other in history.list_runs(place)} - {""}
    spared = spared_by_forget(reached, run, removed) if reached else set()
    for cache in erase_answers(own, others, run, *reports, spared=spared):
        but = ", except those about chunks that the graph still has" if cache.exists() else ""
        yield f"Removed the cached answers of models in {cache}{but}."


def _is_still_there(export: Export) -> bool:
    from kgwork._frameworks.forget_export.not_imported import id_of_folder  # pyarrow is slow to import

    return id_of_folder(Path(export.folder)) == export.id


def _purge_folder(graph: str, found: Survey) -> Iterator[str]:
    from kgwork._frameworks.folders.folder_store import FolderStore

    ends = {name for fact in found.removed.facts for name in fact}
    with contextlib.closing(FolderStore(Path(graph), writing=True)) as store:
        store.purge(lambda name: name in ends or found.removed.is_in_text(name))
        if drop_old_versions := getattr(store.companion(), "drop_old_versions", None):
            drop_old_versions()
            yield f"Removed the old versions of the vector tables of {graph}."
