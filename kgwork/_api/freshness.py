"""Whether a graph is still as it was read. Both stores reuse ids, so an old one may mean another element."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn, cast

from kgwork._base.errors import KgworkError
from kgwork._base.files import stamp_of
from kgwork._frameworks.connect import is_folder, open_graph
from kgwork._frameworks.folders.layouts import layout_in
from kgwork._graph.model import Node, Projection, Relationship
from kgwork._graph.store import Store, Transaction
from kgwork._snapshot.columns import relationships_of
from kgwork._snapshot.scan import wanted_properties
from kgwork._snapshot.snapshot import GraphSnapshot, is_outside

CHANGED = "The graph has changed since it was read. Press Read again."


class StaleError(KgworkError):
    def __init__(self) -> None:
        super().__init__(CHANGED)


def stamp_of_graph(graph: str, store: Store | None = None) -> object:
    """It changes with the graph. In a folder, the stores beside the graph count too."""
    if is_folder(graph):
        folder, layout = layout_in(Path(graph).expanduser())
        # A framework adds to its cache whenever it answers a question.
        return [stamp_of(folder / name) for name in sorted(layout.store_files) if "cache" not in name]
    with contextlib.nullcontext(store) if store else open_graph(graph) as opened:
        return opened.revision()


class Freshness:
    """`stamp` is from before the snapshot. `documents_of` gives each chunk's, which may get disabled."""

    def __init__(
        self,
        graph: str,
        stamp: object,
        snapshot: GraphSnapshot,
        documents_of: Callable[[], Mapping[int, Collection[int]]],
    ) -> None:
        self._graph, self._stamp, self._snapshot, self._documents_of = graph, stamp, snapshot, documents_of
        self._on_nodes, self._on_relationships = wanted_properties(snapshot.profile, snapshot.protect)
        self._is_stale = False
        self.on_stale: Callable[[], object] = lambda: None

    def is_stale(self, store: Store | None = None) -> bool:
        if not self._is_stale and stamp_of_graph(self._graph, store) != self._stamp:
            self.expire()
        return self._is_stale

    def expire(self) -> None:
        self._is_stale = True
        self.on_stale()

    def require(self) -> None:
        if self.is_stale():
            raise StaleError

    @contextlib.contextmanager
    def indexing(self) -> Iterator[None]:
        """A search may write its index into the graph, which changes nothing that was read."""
        self.is_stale()
        yield
        if self._snapshot.profile.is_own_schema:  # no other graph gets one
            self._stamp = stamp_of_graph(self._graph)

    @contextlib.contextmanager
    def open_store(self) -> Iterator[Store]:
        """It refuses only the elements that have changed, so a graph in use can still be explored."""
        with open_graph(self._graph) as store:
            # The text of sources outside the graph is in memory, and may have been forgotten since.
            if self.is_stale(store) and self._snapshot.outside:
                self._refuse()
            yield cast(Store, _CheckedStore(store, self))

    def require_nodes(self, transaction: Transaction, ids: Collection[int]) -> None:
        snapshot = self._snapshot
        if snapshot.profile.is_own_schema:
            chunks = (node for node in ids if snapshot.roles.get(node) == "chunk")
            ids = [*ids, *(document for chunk in chunks for document in self._documents_of().get(chunk, ()))]
        inside = {node for node in ids if not is_outside(node)}
        now = {node.id: (node.labels, node.properties) for node in transaction.nodes(inside, self._on_nodes)}
        if now != {node: (snapshot.labels.get(node), snapshot.properties.get(node)) for node in inside}:
            self._refuse()

    def require_relationships(self, transaction: Transaction, ids: Collection[int]) -> None:
        frame = self._snapshot.relationships
        before = {element.id: element for element in relationships_of(frame[frame.index.isin(ids)])}
        now = {element.id: element for element in transaction.relationships(ids, self._on_relationships)}
        if now != before:
            self._refuse()
        self.require_nodes(transaction, [end for each in now.values() for end in (each.start, each.end)])

    def _refuse(self) -> NoReturn:
        self.expire()
        raise StaleError


class _CheckedStore:
    def __init__(self, store: Store, freshness: Freshness) -> None:
        self._store, self._freshness = store, freshness

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    @contextlib.contextmanager
    def read(self) -> Iterator["_CheckedTransaction"]:
        with self._store.read() as transaction:
            yield _CheckedTransaction(transaction, self._freshness)


class _CheckedTransaction:
    def __init__(self, transaction: Transaction, freshness: Freshness) -> None:
        self._transaction, self._freshness = transaction, freshness

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transaction, name)

    def nodes(self, ids: Collection[int], wanted: Projection | None = None) -> list[Node]:
        self._freshness.require_nodes(self._transaction, ids)
        return self._transaction.nodes(ids, wanted)

    def relationships(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        self._freshness.require_relationships(self._transaction, ids)
        return self._transaction.relationships(ids, wanted)

    def relationships_at(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        found = self._transaction.relationships_at(ids, wanted)
        self._freshness.require_relationships(self._transaction, [element.id for element in found])
        return found
