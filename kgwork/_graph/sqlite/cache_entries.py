"""The table in which GraphRAG keeps its cache in SQLite. An entry's key is `<namespace>/<key>`."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from kgwork._base.errors import KgworkError

_ONE = "cache_entries WHERE namespace = ? AND key = ?"


def entry_keys(path: Path) -> list[str]:
    with _opened(path) as database:
        return [key for (key,) in database.execute("SELECT namespace || '/' || key FROM cache_entries")]


def entry_sizes(path: Path, keys: Iterable[str]) -> Iterator[tuple[str, int]]:
    with _opened(path) as database:
        query = f"SELECT length(CAST(value_json AS BLOB)) FROM {_ONE}"
        yield from ((key, size) for key in keys for (size,) in database.execute(query, _place(key)))


def entries(path: Path, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    with _opened(path) as database:
        query = f"SELECT CAST(value_json AS BLOB) FROM {_ONE}"
        yield from ((key, value) for key in keys for (value,) in database.execute(query, _place(key)))


def write_entries(path: Path, values: Mapping[str, bytes | None]) -> None:
    """None deletes. No byte of an old value stays in the file."""
    with _opened(path, writing=True) as database:
        database.execute("PRAGMA secure_delete = ON")
        with database:
            for key, value in values.items():
                database.execute(f"DELETE FROM {_ONE}", _place(key))
                if value is not None:
                    row = *_place(key), value
                    database.execute("INSERT INTO cache_entries VALUES (?, ?, CAST(? AS TEXT))", row)
        database.execute("VACUUM")  # pages that GraphRAG has freed may hold the same text
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def _opened(path: Path, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
    # A plain reader would leave a write-ahead log and its index beside the file.
    has_log = path.with_name(f"{path.name}-wal").exists()
    mode = "mode=rw" if writing else "mode=ro" if has_log else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise KgworkError(f"SQLite cannot use {path}: {error}. Restore it, or delete it.") from error


def _place(key: str) -> tuple[str, str]:
    namespace, _, name = key.rpartition("/")
    return namespace, name
