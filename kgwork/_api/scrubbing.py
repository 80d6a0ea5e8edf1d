"""Clear the graph's file of what was removed from the graph."""

import logging

from kgwork._errors import KgworkError
from kgwork._graph.connect import open_store

log = logging.getLogger("kgwork")


def scrub_graph(graph: str, *, always: bool = False) -> None:
    """The work that came before stands whatever goes wrong here, so a failure is a warning."""
    if "://" in graph:
        return
    try:
        with open_store(graph) as store:
            store.scrub(always=always)
    except KgworkError as error:
        retry = "The next apply, undo, ingest, purge or round of `maintain` tries again."
        log.warning("Removed text may still be in the file %s. %s %s", graph, error, retry)
