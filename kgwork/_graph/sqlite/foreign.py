"""Another program's SQLite file, such as a framework's cache."""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import Any

_JOURNAL_MODE = slice(18, 20)  # in the header


def rows_in(content: bytes) -> Iterator[tuple[Any, ...]]:
    """Every row of every table. It works on a copy in memory, so the file and its locks are left alone."""
    copy = bytearray(content)
    copy[_JOURNAL_MODE] = b"\1\1"  # a database in memory can have no write-ahead log
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(copy)
        database.text_factory = bytes
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        for (name,) in database.execute(query).fetchall():
            quoted = name.decode().replace('"', '""')
            yield from database.execute(f'SELECT * FROM "{quoted}"')
