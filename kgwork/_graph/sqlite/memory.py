"""The embedded store without its file, for a graph that is kept in other files."""

import sqlite3
from pathlib import Path
from typing import Any

from kgwork._graph.model import Relationship, Subgraph
from kgwork._graph.sqlite.store import SqliteStore


class MemoryStore(SqliteStore):
    def __init__(self, name: Path) -> None:
        self._path = name
        self._db = _connect()
        self._prepare(create=True)

    def fill(self, graph: Subgraph) -> None:
        """The nodes are numbered from 0, in their order."""
        with self._transaction("BEGIN", "COMMIT") as transaction:
            ids = transaction.create_nodes(graph.nodes)
            transaction.create_relationships(
                [Relationship(0, r.type, ids[r.start], ids[r.end], r.properties) for r in graph.relationships]
            )

    def serialized(self) -> bytes:
        return self._db.serialize()

    def restore(self, serialized: bytes) -> None:
        self._db.close()  # its prepared statements would outlive their tables, and crash the process
        self._db = _connect()
        self._db.deserialize(serialized)
        self._prepare(create=False)

    def stored_rows(self) -> list[Any]:
        """A quick way to tell whether a transaction has changed the graph."""
        return [self._db.execute(f"SELECT * FROM {table}").fetchall() for table in ("nodes", "relationships")]


def _connect() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.execute("PRAGMA temp_store = MEMORY")  # or else a large sort would leave text on the disk
    return connection
