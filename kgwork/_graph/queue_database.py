"""The database under the ingest queue: a file, or PostgreSQL with a record of which workers are alive."""

import contextlib
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path

import sqlalchemy as sa
from dbos import error as dbos_errors

from kgwork._base.errors import KgworkError

_SILENT_SECONDS = 60  # after which the server takes a worker for dead, as when its machine loses power
_KEY = "hashtextextended(:name, 0)"


def is_shared(url: str) -> bool:
    return not url.startswith("sqlite")


def file_queue(path: Path) -> str:
    try:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA journal_mode = WAL")  # twice as fast
    except sqlite3.Error as error:
        raise KgworkError(f"The queue {path} cannot be used: {error}. Delete it, and run again.") from error
    return sa.URL.create("sqlite", database=str(path.resolve())).render_as_string()


def shared_queue(given: str, variable: str) -> str:
    """No message repeats the address, which may hold a password."""
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not (url and url.get_backend_name() in ("postgres", "postgresql") and url.database):
        raise KgworkError(f"{variable} must look like postgresql://user:password@host:5432/database.")
    url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
    return url.render_as_string(hide_password=False)


@contextlib.contextmanager
def queue_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.SQLAlchemyError, dbos_errors.DBOSException) as error:
        said = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        if password := sa.make_url(url).password:
            said = said.replace(password, "…")
        which = "in PostgreSQL" if is_shared(url) else "in the run's folder"
        raise KgworkError(f"The queue {which} cannot be used: {said:.300}") from None


class Presence:
    """A worker holds a lock on its name, which the server frees when the connection ends or falls silent."""

    def __init__(self, url: str, name: str) -> None:
        self._name = name
        self._db = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect()
        self._db.execute(sa.text(f"SET idle_session_timeout = '{_SILENT_SECONDS}s'"))
        self._call("pg_advisory_lock", name)

    def absent(self, names: Collection[str]) -> list[str]:
        """Calling this is also the sign of life."""
        self._db.execute(sa.text("SELECT 1"))
        free = [name for name in names if name != self._name and self._call("pg_try_advisory_lock", name)]
        for name in free:
            self._call("pg_advisory_unlock", name)
        return free

    def close(self) -> None:
        self._db.close()

    def _call(self, function: str, name: str) -> bool:
        return bool(self._db.execute(sa.text(f"SELECT {function}({_KEY})"), {"name": name}).scalar())
