"""What a graph needs after a change: its file cleared of what was removed, and its search index in step."""

import logging

from kgwork._base.errors import KgworkError
from kgwork._frameworks.connect import is_folder, open_graph
from kgwork._runs.settings import read_settings
from kgwork._search.indexing import (
    should_have_index,
    try_to_update_index,
)

log = logging.getLogger("kgwork")


def keep_index_in_step(graph: str) -> None:
    """After a change: clear the file of what was removed, and index what waits if the graph is searched."""
    if is_folder(graph):
        return
    scrub_graph(graph)
    with open_graph(graph) as store:
        if should_have_index(store):
            try_to_update_index(store, read_settings().embedding_model)


def scrub_graph(graph: str, *, always: bool = False) -> None:
    """The work that came before stands whatever goes wrong here, so a failure is a warning."""
    if "://" in graph or is_folder(graph):
        return
    try:
        with open_graph(graph) as store:
            store.scrub(always=always)
    except KgworkError as error:
        retry = "The next apply, undo, ingest, purge or round of `maintain` tries again."
        log.warning("Removed text may still be in the file %s. %s %s", graph, error, retry)
