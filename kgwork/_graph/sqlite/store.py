"""The embedded store: one SQLite file."""

import contextlib
import sqlite3
import uuid
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tenacity

from kgwork._base.errors import KgworkError
from kgwork._base.files import require_version, stamp_of
from kgwork._graph.model import GraphInfo, Lookup
from kgwork._graph.sqlite.queries import SCRUB_DUE, SqliteTransaction, extracted, labels_in, table_of
from kgwork._graph.sqlite.search import SqliteSearch
from kgwork._graph.sqlite.vectors import Measurements, measure
from kgwork._graph.sqlite.words import SqliteWords
from kgwork._graph.store import KEYS, WriteRejectedError, whole_pages
from kgwork._graph.values import digest
from kgwork._graph.vectors import Measured

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"kgwk")
_LOCK_WAIT_SECONDS = 60
_READER_WAIT_SECONDS = 10  # other writers wait too, meanwhile
_WRITING_CACHE_KIBIBYTES = 65_536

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


def is_graph_file(path: Path) -> bool:
    """By its header alone, since a connection would put files beside it."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size % 512 == 0:  # SQLite writes whole pages
            with path.open("rb") as file:
                header = file.read(72)
            return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == _APPLICATION_ID
    return False


class SqliteStore:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self._path = path.resolve()
        if not create and not path.exists():
            raise KgworkError(
                f"There is no graph file {path}, and no such folder. Check the path. "
                "Name a graph that has moved with --graph; import or commit to create a new one."
            )
        if path.is_dir():
            raise KgworkError(
                f"{path} is a folder, and kgwork builds a graph only in a file or on Neo4j. "
                "Name one of those. A framework's folder can be audited, searched and repaired where it is."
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
        self._measurements = Measurements()
        if create and self._one("PRAGMA schema_version") == 0:
            self._use_write_ahead_log()
            with self._transaction("BEGIN IMMEDIATE", "COMMIT"):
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

    def revision(self) -> object:
        stamps = map(stamp_of, [self._path, Path(f"{self._path}-wal")])
        # A reader makes an empty log, and may renew a file's owner, which is the last part of a stamp.
        return [stamp[:-1] for stamp in stamps if stamp and stamp[1]]

    def vocabulary(self) -> tuple[set[str], set[str]]:
        with self.read():
            labels = self._db.execute("SELECT DISTINCT labels FROM nodes").fetchall()
            types = self._db.execute("SELECT DISTINCT type FROM relationships").fetchall()
        return {label for (text,) in labels for label in labels_in(text)}, {name for (name,) in types}

    def read(self) -> contextlib.AbstractContextManager[SqliteTransaction]:
        return self._transaction("BEGIN", "ROLLBACK")

    def write(self) -> contextlib.AbstractContextManager[SqliteTransaction]:
        with self._plain_errors():  # a batch comes back to its pages several times, which a scan never does
            self._db.execute(f"PRAGMA cache_size = -{_WRITING_CACHE_KIBIBYTES}")
        return self._transaction("BEGIN IMMEDIATE", "COMMIT")  # one lock, on the whole file

    def measure_vectors(self, name: str, ids: Sequence[int], *, relationships: bool) -> Iterator[Measured]:
        table = table_of(Lookup(None, name, relationships))
        scanned, others = self._measurements.among(table, name, ids)
        yield scanned
        for page in whole_pages(others):
            with self.read():
                measured = measure(self._db, table, name, page)
            yield measured

    def create_indexes(self, prefix: str, lookups: Collection[Lookup]) -> None:
        with self.write():
            for lookup in lookups:
                target = f"{table_of(lookup)} ({extracted(lookup.property)})"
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
            due = transaction.mark(SCRUB_DUE)
        if due is None and not always:
            return
        if due is None:
            with self.write() as transaction:
                transaction.note_removal()
                due = transaction.mark(SCRUB_DUE)
        if (index := self.search_index()).exists():
            index.catch_up()
            index.drop_removed_words()
        self.word_index().drop_removed_words()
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
            self._db.execute("DELETE FROM marks WHERE name = ? AND value = ?", [SCRUB_DUE, due])

    def search_index(self) -> SqliteSearch:
        return SqliteSearch(self, self._db)

    def word_index(self) -> SqliteWords:
        return SqliteWords(self, self._db)

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    def _not_a_graph(self) -> KgworkError:
        return KgworkError(
            f"{self._path} is not a kgwork graph file. To make one from an export, use `kgwork import`."
        )

    @contextlib.contextmanager
    def _transaction(self, begin: str, end: str) -> Iterator[SqliteTransaction]:
        with self._plain_errors():
            self._db.execute(begin)
            try:
                yield SqliteTransaction(self._db, self._measurements)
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
