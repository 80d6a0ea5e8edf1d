"""What a transaction on the embedded store reads and writes."""

import secrets
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from kgwork._base.text import as_json
from kgwork._graph.model import Lookup, Node, Probe, Projection, Relationship, Subgraph, edited
from kgwork._graph.sqlite.vectors import LONG, Measurements, split_off_vectors
from kgwork._graph.store import WHOLE_PAGE_SIZE, T, U
from kgwork._graph.values import UNREAD, Key, Properties

SCRUB_DUE = "kgwork_scrub"  # a mark that commits with each removal, and gets a new value every time

_NODES = "SELECT id, labels, properties FROM nodes"
_RELATIONSHIPS = "SELECT r.id, r.type, r.start_id, r.end_id, r.properties FROM relationships AS r"
_GIVEN = "(SELECT value FROM json_each(?1))"

_decode = msgspec.json.decode
_decode_lazily = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class SqliteTransaction:
    def __init__(self, db: sqlite3.Connection, measurements: Measurements) -> None:
        self._db, self._measurements = db, measurements
        # The ids of deleted elements are used again, so only these tell what is new.
        self.new_nodes: set[int] = set()
        self.new_relationships: set[int] = set()

    def scan(self, on_nodes: Projection | None, on_relationships: Projection | None) -> Iterator[Subgraph]:
        for nodes in self.scan_nodes(on_nodes):
            yield Subgraph(nodes, [])
        cursor = self._db.execute(_RELATIONSHIPS)
        while rows := cursor.fetchmany(WHOLE_PAGE_SIZE):
            yield Subgraph([], _relationships(rows, on_relationships, self._measurements))

    def scan_nodes(self, wanted: Projection | None) -> Iterator[list[Node]]:
        self._measurements.clear()
        cursor = self._db.execute(_NODES)
        while rows := cursor.fetchmany(WHOLE_PAGE_SIZE):
            yield _nodes(rows, wanted, self._measurements)

    def exists(self, probe: Probe) -> bool:
        tests = [
            "(?1 IS NULL OR ?1 IN (SELECT value FROM json_each(labels)))",
            "(?2 IS NULL OR EXISTS (SELECT 1 FROM relationships WHERE start_id = nodes.id AND type = ?2))",
            *(f"{extracted(name)} IS NOT NULL" for name in probe.has),
        ]
        query = f"SELECT 1 FROM nodes WHERE {' AND '.join(tests)} LIMIT 1"
        return self._db.execute(query, [probe.label, probe.starts]).fetchone() is not None

    def nodes(self, ids: Collection[int], wanted: Projection | None = None) -> list[Node]:
        return _nodes(self._given(f"{_NODES} WHERE id IN {_GIVEN}", ids), wanted)

    def relationships(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        return _relationships(self._given(f"{_RELATIONSHIPS} WHERE id IN {_GIVEN}", ids), wanted)

    def relationships_at(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        query = f"{_RELATIONSHIPS} WHERE start_id IN {_GIVEN} OR end_id IN {_GIVEN}"
        return _relationships(self._given(query, ids), wanted)

    def relationships_from(
        self, ids: Collection[int], type: str | None = None, having: tuple[str, str] | None = None
    ) -> list[Relationship]:
        # The `+` makes it go by the property's index, since a busy node has many more relationships.
        tests = (
            f"+start_id IN {_GIVEN} AND {extracted(having[0])} = ?3" if having else f"start_id IN {_GIVEN}"
        )
        query = f"{_RELATIONSHIPS} WHERE {tests} AND (?2 IS NULL OR type = ?2)"
        return _relationships(self._given(query, ids, type, *(having or ())[1:]), None)

    def relationships_between(self, pairs: Collection[tuple[int, int]]) -> list[Relationship]:
        query = f"{_RELATIONSHIPS} WHERE start_id = ? AND end_id = ?"
        return _relationships([row for pair in sorted(pairs) for row in self._db.execute(query, pair)], None)

    def find(self, lookup: Lookup, keys: Collection[Key]) -> list[tuple[Key, int]]:
        key, kind = extracted(lookup.property), "type" if lookup.relationships else "labels"
        query = f"SELECT {key}, id, {kind} FROM {table_of(lookup)} WHERE {key} IN {_GIVEN}"
        return [
            (value, element)
            for value, element, text in self._given(query, keys)
            if lookup.label is None or lookup.label in ((text,) if lookup.relationships else labels_in(text))
        ]

    def meanwhile(self, search: Callable[["SqliteTransaction"], T], work: Callable[[], U]) -> tuple[T, U]:
        return search(self), work()

    def labelled(self, label: str) -> list[int]:
        rows = self._db.execute("SELECT id, labels FROM nodes")
        return [node for node, text in rows if label in labels_in(text)]

    def take_turn(self) -> None:
        """A write transaction already has the file to itself."""

    def create_nodes(self, nodes: Sequence[Node]) -> list[int]:
        (first,) = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM nodes").fetchone()
        rows = [
            (new, as_json(sorted(node.labels)), as_json(node.properties))
            for new, node in enumerate(nodes, first)
        ]
        self._db.executemany("INSERT INTO nodes VALUES (?, ?, ?)", rows)
        self.new_nodes.update(row[0] for row in rows)
        return [row[0] for row in rows]

    def create_relationships(self, relationships: Sequence[Relationship]) -> None:
        (first,) = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM relationships").fetchone()
        rows = [
            (new, relationship.type, relationship.start, relationship.end, as_json(relationship.properties))
            for new, relationship in enumerate(relationships, first)
        ]
        self._db.executemany("INSERT INTO relationships VALUES (?, ?, ?, ?, ?)", rows)
        self.new_relationships.update(row[0] for row in rows)

    def update_nodes(self, edits: Mapping[int, Properties]) -> None:
        # A source that is added restates the entities that it shares, and loses nothing by that.
        earlier = self._given(f"SELECT labels FROM nodes WHERE id IN {_GIVEN}", edits.keys() - self.new_nodes)
        if any("Entity" not in labels_in(labels) for (labels,) in earlier):
            self.note_removal()
        self._update("nodes", edits)

    def set_labels(self, labels: Mapping[int, Sequence[str]]) -> None:
        if labels:
            # The search index's trigger goes by the new labels, and must hear of a node that leaves it too.
            self._given(f"UPDATE nodes SET labels = labels WHERE id IN {_GIVEN}", labels)
            rows = [(as_json(sorted(names)), node) for node, names in labels.items()]
            self._db.executemany("UPDATE nodes SET labels = ? WHERE id = ?", rows)

    def update_relationships(self, edits: Mapping[int, Properties]) -> None:
        if edits:
            self.note_removal()
        self._update("relationships", edits)

    def delete_nodes(self, ids: Collection[int]) -> None:
        self._delete("nodes", ids)

    def delete_relationships(self, ids: Collection[int]) -> None:
        self._delete("relationships", ids)

    def note_removal(self) -> None:
        self.set_mark(SCRUB_DUE, secrets.randbits(63))

    def mark(self, name: str) -> int | None:
        row = self._db.execute("SELECT value FROM marks WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def marks(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM marks WHERE name != ?", [SCRUB_DUE])]

    def set_mark(self, name: str, value: int | None) -> None:
        if value is None:
            self._db.execute("DELETE FROM marks WHERE name = ?", [name])
        else:
            self._db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", [name, value])

    def _given(self, query: str, values: Collection[Any], *others: object) -> list[Any]:
        return self._db.execute(query, [as_json(list(values)), *others]).fetchall()

    def _delete(self, table: str, ids: Collection[int]) -> None:
        if ids:
            self.note_removal()
            self._given(f"DELETE FROM {table} WHERE id IN {_GIVEN}", ids)

    def _update(self, table: str, edits: Mapping[int, Properties]) -> None:
        stored = self._given(f"SELECT id, properties FROM {table} WHERE id IN {_GIVEN}", edits)
        rows = [(as_json(edited(_decode(text), edits[element])), element) for element, text in stored]
        self._db.executemany(f"UPDATE {table} SET properties = ? WHERE id = ?", rows)


def table_of(lookup: Lookup) -> str:
    return "relationships" if lookup.relationships else "nodes"


def extracted(name: str) -> str:
    # The path is a literal, or an index on the expression would not be used.
    path = f"$.{as_json(name)}".replace("'", "''")
    return f"json_extract(properties, '{path}')"


@lru_cache(maxsize=4096)
def labels_in(text: str) -> tuple[str, ...]:
    return tuple(_decode(text))


def _properties(
    table: str, element: int, text: str, wanted: Projection | None, measurements: Measurements | None
) -> Properties:
    if text == "{}":
        return {}
    if wanted is None:
        return _decode(text, type=dict)
    if len(text) < LONG:
        whole: Properties = _decode(text)
        return whole if _covers(wanted, *whole) else wanted.view(whole)
    others, vectors = split_off_vectors(text)
    stored: dict[str, msgspec.Raw | str] = {**others, **vectors}
    if measurements:
        measurements.add(table, element, vectors, wanted.noted)
    return {
        name: _decode(raw) if covered else UNREAD
        for name, raw in stored.items()
        if (covered := wanted.covers(name)) or name in wanted.noted
    }


@lru_cache(maxsize=4096)
def _covers(wanted: Projection, *names: str) -> bool:
    return all(map(wanted.covers, names))


def _nodes(
    rows: list[Any], wanted: Projection | None, measurements: Measurements | None = None
) -> list[Node]:
    return [
        Node(node, labels_in(labels), _properties("nodes", node, text, wanted, measurements))
        for node, labels, text in rows
    ]


def _relationships(
    rows: list[Any], wanted: Projection | None, measurements: Measurements | None = None
) -> list[Relationship]:
    whole = wanted.whole_types if wanted else frozenset()
    return [
        Relationship(
            element,
            name,
            start,
            end,
            _properties("relationships", element, text, None if name in whole else wanted, measurements),
        )
        for element, name, start, end, text in rows
    ]
