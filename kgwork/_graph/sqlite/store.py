"""The embedded store: one SQLite file."""

import contextlib
import secrets
import sqlite3
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import tenacity

from kgwork._base.errors import KgworkError
from kgwork._base.files import require_version
from kgwork._graph.model import GraphInfo, Lookup, Node, Probe, Projection, Relationship, Subgraph, edited
from kgwork._graph.sqlite.search import SqliteSearch
from kgwork._graph.store import KEYS, WHOLE_PAGE_SIZE, T, U, WriteRejectedError, whole_pages
from kgwork._graph.values import UNREAD, Key, Properties, digest

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"kgwk")
_LOCK_WAIT_SECONDS = 60
_READER_WAIT_SECONDS = 10  # other writers wait too, meanwhile
_SCRUB_DUE = "kgwork_scrub"  # a mark that commits with each removal, and gets a new value every time

_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE graph (id TEXT NOT NULL)",
    "CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
    "CREATE TABLE nodes (id INTEGER PRIMARY KEY, labels TEXT NOT NULL, properties TEXT NOT NULL)",
    """CREATE TABLE relationships (
        id INTEGER PRIMARY KEY,
        type TEXT NOT NULL,
        start_id INTEGER NOT NULL REFERENCES nodes,
        end_id INTEGER NOT NULL REFERENCES nodes,
        properties TEXT NOT NULL)""",
    "CREATE INDEX relationships_by_start ON relationships (start_id, end_id)",
    "CREATE INDEX relationships_by_end ON relationships (end_id)",
)

_NODES = "SELECT id, labels, properties FROM nodes"
_RELATIONSHIPS = "SELECT r.id, r.type, r.start_id, r.end_id, r.properties FROM relationships AS r"
_GIVEN = "(SELECT value FROM json_each(?1))"

_decode = msgspec.json.decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_lazily = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class SqliteStore:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self._path = path.resolve()
        if not create and not path.exists():
            raise KgworkError(
                f"There is no graph file {path}. Check the path, or import or commit to create it."
            )
        if path.is_dir():
            raise KgworkError(
                f"{path} is a folder, not a graph file. Bring it in with `kgwork import` first."
            )
        if create:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._plain_errors():
            self._db = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            try:
                self._prepare(create)
            except BaseException:
                self._db.close()
                raise

    def _prepare(self, create: bool) -> None:
        if create and self._one("PRAGMA schema_version") == 0:
            self._use_write_ahead_log()
            with self.write():
                if self._one("PRAGMA schema_version") == 0:  # or else another process came first
                    for statement in _SCHEMA:
                        self._db.execute(statement)
                    self._db.execute("INSERT INTO graph VALUES (?)", [uuid.uuid4().hex])
        if self._one("PRAGMA application_id") != _APPLICATION_ID:
            raise self._not_a_graph()
        require_version(self._one("PRAGMA user_version"), FORMAT_VERSION, self._path)
        self._db.execute("PRAGMA foreign_keys = ON")
        self._db.execute("PRAGMA synchronous = FULL")  # the journal takes a commit as durable
        self._db.execute("PRAGMA fullfsync = ON")  # on macOS a plain flush stops at the drive's cache
        self._db.execute("PRAGMA checkpoint_fullfsync = ON")
        self._db.execute("PRAGMA secure_delete = ON")  # builds differ. It clears most, and `scrub` the rest.

    def _use_write_ahead_log(self) -> None:
        """It lets an audit read while an apply writes. Of two that ask at once, SQLite refuses one."""
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_message("database is locked"),
            wait=tenacity.wait_random(0, 0.05),
            stop=tenacity.stop_after_delay(_LOCK_WAIT_SECONDS),
            reraise=True,
        )(self._db.execute, "PRAGMA journal_mode = WAL")

    def info(self, *, counting: bool = True) -> GraphInfo:
        with self.read():
            return GraphInfo(
                id=self._one("SELECT id FROM graph"),
                store="embedded",
                version=f"format {FORMAT_VERSION}, SQLite {sqlite3.sqlite_version}",
                location=str(self._path),
                nodes=self._one("SELECT count(*) FROM nodes") if counting else 0,
                relationships=self._one("SELECT count(*) FROM relationships") if counting else 0,
            )

    def vocabulary(self) -> tuple[set[str], set[str]]:
        with self.read():
            labels = self._db.execute("SELECT DISTINCT labels FROM nodes").fetchall()
            types = self._db.execute("SELECT DISTINCT type FROM relationships").fetchall()
        return {label for (text,) in labels for label in _labels(text)}, {name for (name,) in types}

    def read(self) -> contextlib.AbstractContextManager["_Transaction"]:
        return self._transaction("BEGIN", "ROLLBACK")

    def write(self) -> contextlib.AbstractContextManager["_Transaction"]:
        return self._transaction("BEGIN IMMEDIATE", "COMMIT")  # one lock, on the whole file

    def lengths(self, name: str, ids: Sequence[int], *, relationships: bool) -> Iterator[dict[int, int]]:
        query = f"SELECT id, properties FROM {_table(Lookup(None, name, relationships))} WHERE id IN {_GIVEN}"
        for page in whole_pages(ids):
            with self.read():
                stored = [
                    (element, _decode_lazily(text))
                    for element, text in self._db.execute(query, [_json(page)])
                ]
            yield {element: _length(properties[name]) for element, properties in stored if name in properties}

    def create_indexes(self, prefix: str, lookups: Collection[Lookup]) -> None:
        with self.write():
            for lookup in lookups:
                target = f"{_table(lookup)} ({_extract(lookup.property)})"
                self._db.execute(f'CREATE INDEX IF NOT EXISTS "{prefix}_{digest(target)[:8]}" ON {target}')

    def drop_indexes(self, prefix: str) -> None:
        with self.write():
            for (name,) in self._db.execute("SELECT name FROM sqlite_master WHERE type = 'index'").fetchall():
                if name.startswith(prefix):
                    self._db.execute(f'DROP INDEX "{name}"')

    def has_keys(self) -> bool:
        with self.read():
            return bool(self._one(f"SELECT count(*) FROM sqlite_master WHERE name GLOB '{KEYS}_*'"))

    def create_keys(self, lookups: Collection[Lookup]) -> None:
        self.create_indexes(KEYS, lookups)

    def users_schema(self) -> list[str]:
        return []

    def scrub(self, *, always: bool = False) -> None:
        with self.read() as transaction:
            due = transaction.mark(_SCRUB_DUE)
        if due is None and not always:
            return
        if due is None:
            with self.write() as transaction:
                transaction.note_removal()
                due = transaction.mark(_SCRUB_DUE)
        if (index := self.search_index()).exists():
            index.catch_up()
            index.drop_removed_words()
        with self._plain_errors():
            # Old copies lie in free pages and between the cells of live ones. Only a rewrite leaves none.
            self._db.execute("VACUUM")
            self._db.execute(f"PRAGMA busy_timeout = {_READER_WAIT_SECONDS * 1000}")
            try:
                is_blocked = self._one("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self._db.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
        if is_blocked:
            raise KgworkError("Another program is in the middle of reading it. Let that finish.")
        with self.write():  # what another writer has removed meanwhile stays due
            self._db.execute("DELETE FROM marks WHERE name = ? AND value = ?", [_SCRUB_DUE, due])

    def search_index(self) -> SqliteSearch:
        return SqliteSearch(self, self._db)

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    def _not_a_graph(self) -> KgworkError:
        return KgworkError(
            f"{self._path} is not a kgwork graph file. To make one from an export, use `kgwork import`."
        )

    @contextlib.contextmanager
    def _transaction(self, begin: str, end: str) -> Iterator["_Transaction"]:
        with self._plain_errors():
            self._db.execute(begin)
            try:
                yield _Transaction(self._db)
                self._db.execute(end)
            finally:
                self._db.rollback()

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except msgspec.DecodeError as error:
            raise KgworkError(f"The graph file {self._path} is damaged. Restore it from a copy.") from error
        except sqlite3.IntegrityError as error:
            raise WriteRejectedError(f"The graph file rejected the change: {error}.") from error
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_NOTADB:
                raise self._not_a_graph() from error
            if code == sqlite3.SQLITE_CORRUPT_VTAB:
                raise KgworkError(
                    f"The search index of {self._path} is damaged. Run `kgwork search --rebuild`."
                ) from error
            damaged = code == sqlite3.SQLITE_CORRUPT
            way_out = (
                "Restore it from a copy" if damaged else "Check its permissions, free space and other users"
            )
            raise KgworkError(f"The graph file {self._path} cannot be used: {error}. {way_out}.") from error


class _Transaction:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._created: set[int] = set()

    def scan(self, on_nodes: Projection | None, on_relationships: Projection | None) -> Iterator[Subgraph]:
        for nodes in self.scan_nodes(on_nodes):
            yield Subgraph(nodes, [])
        cursor = self._db.execute(_RELATIONSHIPS)
        while rows := cursor.fetchmany(WHOLE_PAGE_SIZE):
            yield Subgraph([], _relationships(rows, on_relationships))

    def scan_nodes(self, wanted: Projection | None) -> Iterator[list[Node]]:
        cursor = self._db.execute(_NODES)
        while rows := cursor.fetchmany(WHOLE_PAGE_SIZE):
            yield _nodes(rows, wanted)

    def exists(self, probe: Probe) -> bool:
        tests = [
            "(?1 IS NULL OR ?1 IN (SELECT value FROM json_each(labels)))",
            "(?2 IS NULL OR EXISTS (SELECT 1 FROM relationships WHERE start_id = nodes.id AND type = ?2))",
            *(f"{_extract(name)} IS NOT NULL" for name in probe.has),
        ]
        query = f"SELECT 1 FROM nodes WHERE {' AND '.join(tests)} LIMIT 1"
        return self._db.execute(query, [probe.label, probe.starts]).fetchone() is not None

    def nodes(self, ids: Collection[int], wanted: Projection | None = None) -> list[Node]:
        return _nodes(self._given(f"{_NODES} WHERE id IN {_GIVEN}", ids), wanted)

    def relationships(self, ids: Collection[int]) -> list[Relationship]:
        return _relationships(self._given(f"{_RELATIONSHIPS} WHERE id IN {_GIVEN}", ids), None)

    def relationships_at(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        query = f"{_RELATIONSHIPS} WHERE start_id IN {_GIVEN} OR end_id IN {_GIVEN}"
        return _relationships(self._given(query, ids), wanted)

    def relationships_from(
        self, ids: Collection[int], type: str | None = None, having: tuple[str, str] | None = None
    ) -> list[Relationship]:
        # The `+` makes it go by the property's index, since a busy node has many more relationships.
        tests = f"+start_id IN {_GIVEN} AND {_extract(having[0])} = ?3" if having else f"start_id IN {_GIVEN}"
        query = f"{_RELATIONSHIPS} WHERE {tests} AND (?2 IS NULL OR type = ?2)"
        return _relationships(self._given(query, ids, type, *(having or ())[1:]), None)

    def relationships_between(self, pairs: Collection[tuple[int, int]]) -> list[Relationship]:
        query = f"{_RELATIONSHIPS} WHERE start_id = ? AND end_id = ?"
        return _relationships([row for pair in pairs for row in self._db.execute(query, pair)], None)

    def find(self, lookup: Lookup, keys: Collection[Key]) -> list[tuple[Key, int]]:
        key, kind = _extract(lookup.property), "type" if lookup.relationships else "labels"
        query = f"SELECT {key}, id, {kind} FROM {_table(lookup)} WHERE {key} IN {_GIVEN}"
        return [
            (value, element)
            for value, element, text in self._given(query, keys)
            if lookup.label is None or lookup.label in ((text,) if lookup.relationships else _labels(text))
        ]

    def meanwhile(self, search: Callable[["_Transaction"], T], work: Callable[[], U]) -> tuple[T, U]:
        return search(self), work()

    def labelled(self, label: str) -> list[int]:
        return [
            node for node, text in self._db.execute("SELECT id, labels FROM nodes") if label in _labels(text)
        ]

    def take_turn(self) -> None:
        """A write transaction already has the file to itself."""

    def create_nodes(self, nodes: Sequence[Node]) -> list[int]:
        (first,) = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM nodes").fetchone()
        rows = [
            (new, _json(sorted(node.labels)), _json(node.properties)) for new, node in enumerate(nodes, first)
        ]
        self._db.executemany("INSERT INTO nodes VALUES (?, ?, ?)", rows)
        self._created.update(row[0] for row in rows)
        return [row[0] for row in rows]

    def create_relationships(self, relationships: Sequence[Relationship]) -> None:
        rows = [
            (relationship.type, relationship.start, relationship.end, _json(relationship.properties))
            for relationship in relationships
        ]
        self._db.executemany("INSERT INTO relationships VALUES (NULL, ?, ?, ?, ?)", rows)

    def update_nodes(self, edits: Mapping[int, Properties]) -> None:
        # A source that is added restates the entities that it shares, and loses nothing by that.
        earlier = self._given(f"SELECT labels FROM nodes WHERE id IN {_GIVEN}", edits.keys() - self._created)
        if any("Entity" not in _labels(labels) for (labels,) in earlier):
            self.note_removal()
        self._update("nodes", edits)

    def set_labels(self, labels: Mapping[int, Sequence[str]]) -> None:
        if labels:
            # The search index's trigger goes by the new labels, and must hear of a node that leaves it too.
            self._given(f"UPDATE nodes SET labels = labels WHERE id IN {_GIVEN}", labels)
            rows = [(_json(sorted(names)), node) for node, names in labels.items()]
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
        self.set_mark(_SCRUB_DUE, secrets.randbits(63))

    def mark(self, name: str) -> int | None:
        row = self._db.execute("SELECT value FROM marks WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def marks(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM marks WHERE name != ?", [_SCRUB_DUE])]

    def set_mark(self, name: str, value: int | None) -> None:
        if value is None:
            self._db.execute("DELETE FROM marks WHERE name = ?", [name])
        else:
            self._db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", [name, value])

    def _given(self, query: str, values: Collection[Any], *others: object) -> list[Any]:
        return self._db.execute(query, [_json(list(values)), *others]).fetchall()

    def _delete(self, table: str, ids: Collection[int]) -> None:
        if ids:
            self.note_removal()
            self._given(f"DELETE FROM {table} WHERE id IN {_GIVEN}", ids)

    def _update(self, table: str, edits: Mapping[int, Properties]) -> None:
        stored = self._given(f"SELECT id, properties FROM {table} WHERE id IN {_GIVEN}", edits)
        rows = [(_json(edited(_decode(text), edits[element])), element) for element, text in stored]
        self._db.executemany(f"UPDATE {table} SET properties = ? WHERE id = ?", rows)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _table(lookup: Lookup) -> str:
    return "relationships" if lookup.relationships else "nodes"


def _extract(name: str) -> str:
    # The path is a literal, or an index on the expression would not be used.
    path = f"$.{_json(name)}".replace("'", "''")
    return f"json_extract(properties, '{path}')"


@lru_cache(maxsize=4096)
def _labels(text: str) -> tuple[str, ...]:
    return tuple(_decode(text))


def _properties(text: str, wanted: Projection | None) -> Properties:
    if text == "{}":
        return {}
    if wanted is None:
        return _decode(text, type=dict)
    stored = _decode_lazily(text).items()
    return {
        name: _decode(raw) if covered else UNREAD
        for name, raw in stored
        if (covered := wanted.covers(name)) or name in wanted.noted
    }


def _length(raw: msgspec.Raw) -> int:
    return len(_decode_items(raw)) if bytes(raw).startswith(b"[") else 0


def _nodes(rows: list[Any], wanted: Projection | None) -> list[Node]:
    return [Node(node, _labels(labels), _properties(text, wanted)) for node, labels, text in rows]


def _relationships(rows: list[Any], wanted: Projection | None) -> list[Relationship]:
    whole = wanted.whole_types if wanted else frozenset()
    return [
        Relationship(element, name, start, end, _properties(text, None if name in whole else wanted))
        for element, name, start, end, text in rows
    ]
