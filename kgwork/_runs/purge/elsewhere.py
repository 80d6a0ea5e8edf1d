"""Purge a forget from what kgwork keeps outside the runs: decisions, answers, and a framework's folder."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from kgwork._base.errors import KgworkError, counted
from kgwork._frameworks.connect import is_folder
from kgwork._review.purging import purge_decisions
from kgwork._runs import folder
from kgwork._runs.answers import erase_answers
from kgwork._runs.exports import exported_folders
from kgwork._runs.purge.related import reports_folders
from kgwork._runs.purge.survey import Survey
from kgwork._runs.settings import decision_files


def purge_elsewhere(run: Path, graph: str, found: Survey) -> Iterator[str]:
    """Gives what it has done, in sentences."""
    summary, removed = folder.read_summary(run), found.removed
    own = [graph] if summary.graph.store == "folder" else []
    for place in (*own, *map(str, exported_folders(run))):
        yield from _purge_folder(place, found)
    if summary.imported_as and not exported_folders(run):
        yield "The folder that the graph was imported from keeps the text until you export the graph to it."
    files = [*folder.decision_files(run), *decision_files(graph)]
    for other in found.others:
        with contextlib.suppress(KgworkError):
            files += folder.decision_files(other.path) if other.summary else ()
    for file in dict.fromkeys(files):
        if lines := purge_decisions(file, removed.is_in_text):
            yield f"Took the names out of {counted(lines, 'decision')} in {file}. They still hold."
    for place in sorted(
        {graph, folder.graph_of_run(run), *(other.state.graph for other in found.others)} - {""}
    ):
        for cache in erase_answers(place, run, *reports_folders(run)):
            yield f"Removed the cached answers of models in {cache}."


def _purge_folder(graph: str, found: Survey) -> Iterator[str]:
    from kgwork._frameworks.folders.folder_store import FolderStore  # pyarrow is slow to import

    if not is_folder(graph):
        said = "There is no folder %s. If it was moved, what it keeps for an undo may still hold the text."
        logging.getLogger("kgwork").warning(said, graph)
        return
    ends = {name for fact in found.removed.facts for name in fact}
    with contextlib.closing(FolderStore(Path(graph), writing=True)) as store:
        store.purge(lambda name: name in ends or found.removed.is_in_text(name))
        if drop_old_versions := getattr(store.companion(), "drop_old_versions", None):
            drop_old_versions()
            yield f"Removed the old versions of the vector tables of {graph}."
