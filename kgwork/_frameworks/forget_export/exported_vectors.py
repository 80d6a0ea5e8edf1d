"""The vectors that an import leaves in LanceDB or FAISS, as the export of a forget changes them.

One that no forget concerns is left as it is, as by any export.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from kgwork._frameworks.companions.changes import RecordedRow
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.protocol import STAND_IN, VECTOR, Item, VectorPlace, vector_in
from kgwork._frameworks.companions.vectors import Embed, Vectors
from kgwork._frameworks.connect import Beside
from kgwork._frameworks.origin import Forget
from kgwork._graph.model import Subgraph
from kgwork._graph.store import Transaction

_KEYS = "id", "title", "name", "entity_id", "community"


class Reach(NamedTuple):
    """What one forget may have changed."""

    keys: Collection[object] | None  # of nodes. Without the run's journal, it may be any.
    is_pending: bool  # no export of it to this folder has ended

    def has(self, item: Item) -> bool:
        named = (values.get(name) for values in item.ends or [item.properties] for name in _KEYS)
        return self.keys is None or any(isinstance(key, str | int) and key in self.keys for key in named)


def vector_changes(
    stores: Beside,
    transaction: Transaction,
    tables: set[str],
    graphs: tuple[Subgraph, Subgraph],
    forgets: Mapping[Forget, Reach],
    restored: Collection[tuple[str, str]],
    embed: Embed | None,
) -> dict[Forget, list[RecordedRow]]:
    """From the graph that the folder shows to the new one. Each change is the oldest concerned forget's.

    The `restored` rows were just put back for an undo, so they are not of the text that the folder shows.
    """
    editor = RowEditor(stores.companion, transaction)
    editor.tables = tables
    vectors, newest = Vectors(editor, stores.framework, embed), list(forgets)[-1]
    old, new = ({place: item for place, item in _items(stores, g) if place.table in tables} for g in graphs)
    owners: dict[VectorPlace, Forget] = {}
    for place, item in (new | old).items():
        is_restored = (place.table, place.key) in restored
        concerned = (
            f for f, reach in forgets.items() if reach.has(item) and (reach.is_pending or not is_restored)
        )
        if owner := next(concerned, None):
            owners[place] = owner
    lengths, changes = _lengths(editor), defaultdict[Forget, list[RecordedRow]](list)
    with editor.all_or_nothing() as made:
        for table in sorted(tables):
            editor.fetch(table, [place.key for place in owners if place.table == table])
            # Each GraphRAG index draws new ids, and an earlier one's vectors may be of the same text.
            known = {place.key for place in (*old, *new) if place.table == table}
            stale = sorted(editor.scan(table).keys() - known) if stores.name == "graphrag" else []
            editor.fetch(table, stale)
            for key in stale:
                editor.delete(table, key)
    changes[newest] += made
    for place, owner in owners.items():
        with editor.all_or_nothing() as made:
            if (place.table, place.key) in restored or place not in new:
                vectors.follow([old.get(place) or new[place]], [])
            elif place in old:
                vectors.follow([old[place]], [new[place]], afresh=True)
            if place in new and place.table in lengths:
                vectors.renew(new[place], lengths[place.table])
        changes[owner] += made
    with editor.all_or_nothing() as made:  # an earlier stand-in may draw on a vector that has gone since
        for place, item in new.items() if any(reach.is_pending for reach in forgets.values()) else ():
            if (
                STAND_IN in editor.scan(place.table).get(place.key, ())
                and (place.table, place.key) not in restored
            ):
                vectors.drop_stand_in(item)
    changes[newest] += made
    vectors.compute()
    return changes


def _items(stores: Beside, graph: Subgraph) -> Iterator[tuple[VectorPlace, Item]]:
    ends = {node.id: node.properties for node in graph.nodes}
    items = [Item(node.labels, node.properties) for node in graph.nodes]
    items += (Item((r.type,), r.properties, (ends[r.start], ends[r.end])) for r in graph.relationships)
    return ((place, item) for item in items if (place := stores.framework.vector_place(item)))


def _lengths(editor: RowEditor) -> dict[str, int]:
    """Of the vectors in each table. An empty one is not one that the framework uses."""
    lengths = {}
    for table in editor.tables:
        rows = (editor.get(table, key) or {} for key in editor.scan(table))
        if row := next((row for row in rows if VECTOR in row), None):
            lengths[table] = len(vector_in(row))
    return lengths
