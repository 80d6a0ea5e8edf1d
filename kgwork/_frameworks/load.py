"""Write a graph that was read from a file into an empty store."""

import contextlib

from kgwork._base.errors import KgworkError, counted
from kgwork._base.progress import progress
from kgwork._graph.model import Relationship, Subgraph
from kgwork._graph.store import Store, whole_pages

# Set while an import runs. Half a graph looks like a damaged one, so it must never be audited.
_IMPORTING = "kgwork_import"


def require_no_import(store: Store) -> None:
    with store.read() as transaction:
        if transaction.mark(_IMPORTING) is not None:
            raise KgworkError(
                "An import into this graph is running, or was cut short. "
                "Wait for it; or delete the graph file, or every node in Neo4j, and import again."
            )


def load(store: Store, graph: Subgraph) -> None:
    require_no_import(store)
    if nodes := store.info().nodes:
        raise KgworkError(
            f"The graph already has {counted(nodes, 'node')}. Import into a new file or an empty database."
        )
    with store.write() as transaction:
        transaction.set_mark(_IMPORTING, 1)
    ids: list[int] = []
    try:
        _write(store, graph, ids)
    except (KgworkError, KeyboardInterrupt):
        with contextlib.suppress(KgworkError):  # then the mark stays, and tells
            _take_back(store, ids)
        raise
    with store.write() as transaction:
        transaction.set_mark(_IMPORTING, None)


def _write(store: Store, graph: Subgraph, ids: list[int]) -> None:
    with progress("Importing", len(graph.nodes) + len(graph.relationships), "elements") as bar:
        for nodes in whole_pages(graph.nodes):
            with store.write() as transaction:
                created = transaction.create_nodes(nodes)
            ids += created
            bar.update(len(created))
        for page in whole_pages(graph.relationships):
            with store.write() as transaction:
                transaction.create_relationships(
                    [
                        Relationship(0, edge.type, ids[edge.start], ids[edge.end], edge.properties)
                        for edge in page
                    ]
                )
            bar.update(len(page))


def _take_back(store: Store, ids: list[int]) -> None:
    for page in whole_pages(ids):
        with store.write() as transaction:
            transaction.delete_relationships(
                [relationship.id for relationship in transaction.relationships_at(page)]
            )
            transaction.delete_nodes(page)
    with store.write() as transaction:
        transaction.set_mark(_IMPORTING, None)
