"""Tables in PostgreSQL whose key is a workspace and an id. Values come and go as JSON has them."""

import contextlib
import json
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import psycopg
from psycopg.sql import SQL, Composable, Identifier, Placeholder

from kgwork._base.errors import AtWorkError, KgworkError

Record: TypeAlias = dict[str, Any]  # by column. It lacks one that is NULL, and has None for JSON's null.

_CATALOG = """
SELECT c.relname, a.attname, t.typname, a.atttypmod
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
WHERE starts_with(c.relname, %s) AND c.relkind IN ('r', 'p') AND pg_table_is_visible(c.oid)
    AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY c.relname, a.attnum
"""
_MAY_WRITE = """
SELECT NOT current_setting('transaction_read_only')::boolean
    AND bool_and(has_table_privilege(quote_ident(%s), p))
FROM unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) AS p
"""
_VARCHAR_HEADER = 4  # the catalog adds it to a length


class Column(NamedTuple):
    is_json: bool
    longest: int | None  # in characters, also of an array's entries


class Database:
    """`login` has libpq's keywords. `shown` is the address for messages."""

    def __init__(self, login: Mapping[str, Any], shown: str, prefix: str) -> None:
        self._login, self._shown = login, shown
        self._connection: psycopg.Connection[Any] | None = None
        self._versions: dict[tuple[str, str], str] = {}  # of the rows that were read, by table and id
        self.columns: dict[str, dict[str, Column]] = {}  # of the tables that have this prefix
        for table, name, kind, modifier in self._query(SQL(_CATALOG), [prefix]):
            longest = modifier - _VARCHAR_HEADER if kind.endswith("varchar") and modifier > 0 else None
            self.columns.setdefault(table, {})[name] = Column(kind in ("json", "jsonb"), longest)

    def workspaces(self, table: str) -> list[str]:
        query = SQL("SELECT DISTINCT workspace FROM {} ORDER BY 1").format(Identifier(table))
        return [workspace for (workspace,) in self._query(query, [])]

    def has_rows(self, table: str, workspace: str) -> bool:
        query = SQL("SELECT 1 FROM {} WHERE workspace = %s LIMIT 1").format(Identifier(table))
        return bool(self._query(query, [workspace]))

    def may_write(self, table: str) -> bool:
        return bool(self._query(SQL(_MAY_WRITE), [table])[0][0])

    def scan(self, table: str, workspace: str, *, without: str) -> dict[str, Record]:
        """`without` is a column that is not read."""
        names = [name for name in self._values(table) if name != without]
        query = _select(table, names) + SQL(' ORDER BY id COLLATE "C"')
        return {key: _record(names, texts) for key, _, *texts in self._query(query, [workspace])}

    def whole_rows(self, table: str, workspace: str) -> dict[str, Record]:
        """Of a table of any form. One that has no workspace is read whole."""
        query = SQL("SELECT row_to_json(t)::text FROM {} t").format(Identifier(table))
        if "workspace" in self.columns[table]:
            found = self._query(query + SQL(" WHERE workspace = %s"), [workspace])
        else:
            found = self._query(query, [])
        rows: dict[str, Record] = {}
        for number, (text,) in enumerate(found):
            key = str((record := json.loads(text)).get("id", number))
            rows[f"{key} ({number})" if key in rows else key] = record
        return rows

    def read(self, table: str, workspace: str, keys: Collection[str]) -> dict[str, Record]:
        names = self._values(table)
        possible = [key for key in keys if "\0" not in key]
        found = self._query(_select(table, names) + SQL(" AND id = ANY(%s)"), [workspace, possible])
        self._versions |= {(table, key): "" for key in keys}
        self._versions |= {(table, key): version for key, version, *_ in found}
        return {key: _record(names, texts) for key, _, *texts in found}

    def write(self, table: str, workspace: str, records: Mapping[str, Record | None]) -> None:
        """In one transaction, and only if nobody has changed these rows since they were read."""
        names, columns = self._values(table), self.columns[table]
        chosen = SQL("FROM {} WHERE workspace = %s AND id = ANY(%s)").format(Identifier(table))
        upsert = SQL(
            "INSERT INTO {} (workspace, id, {}) VALUES (%s, %s, {}) "
            "ON CONFLICT (workspace, id) DO UPDATE SET {}"
        ).format(
            Identifier(table),
            SQL(", ").join(map(Identifier, names)),
            SQL(", ").join(Placeholder() * len(names)),
            SQL(", ").join(SQL("{0} = EXCLUDED.{0}").format(Identifier(name)) for name in names),
        )

        def value(record: Record, name: str) -> Any:
            return json.dumps(record[name]) if columns[name].is_json and name in record else record.get(name)

        with self._cursor() as cursor, cursor.connection.transaction():
            locking = SQL("SELECT id, xmin::text {} FOR UPDATE").format(chosen)
            versions = dict(cursor.execute(locking, [workspace, list(records)]).fetchall())
            if any(versions.get(key, "") != self._versions[table, key] for key in records):
                raise AtWorkError(f"{table} changed while it was being written. Stop what writes there.")
            deleted = [key for key, record in records.items() if record is None]
            cursor.execute(SQL("DELETE {}").format(chosen), [workspace, deleted])
            cursor.executemany(
                upsert,
                (
                    [workspace, key, *(value(record, name) for name in names)]
                    for key, record in records.items()
                    if record is not None
                ),
            )

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _values(self, table: str) -> list[str]:
        return [name for name in self.columns[table] if name not in ("workspace", "id")]

    def _query(self, query: Composable, parameters: Sequence[Any]) -> list[Any]:
        """A notebook may hold a connection for longer than the server does, so a lost one is made anew."""
        with self._cursor() as cursor:
            try:
                return cursor.execute(query, parameters).fetchall()  # type: ignore[call-overload, no-any-return]
            except psycopg.OperationalError:
                if not cursor.connection.broken:
                    raise
        with self._cursor() as cursor:
            return cursor.execute(query, parameters).fetchall()  # type: ignore[call-overload, no-any-return]

    @contextlib.contextmanager
    def _cursor(self) -> Iterator[psycopg.Cursor[Any]]:
        try:
            if self._connection is None or self._connection.closed:
                # A pooler such as PgBouncer may not keep prepared statements.
                self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._login)
                weakref.finalize(self, self._connection.close)
            with self._connection.cursor() as cursor:
                yield cursor
        except psycopg.Error as error:
            said = str(error).strip().partition("\n")[0].rstrip(".")  # later lines may quote a row
            is_connected = self._connection is not None and not self._connection.closed
            way_out = "" if is_connected else " Check the server, the address and PGPASSWORD."
            raise KgworkError(f"{self._shown} cannot be used: {said:.300}.{way_out}") from None


def _select(table: str, names: Sequence[str]) -> Composable:
    """As JSON text, a time keeps all its digits whatever the server's style of dates."""
    texts = SQL(", ").join(SQL("to_json({})::text").format(Identifier(name)) for name in names)
    return SQL("SELECT id, xmin::text, {} FROM {} WHERE workspace = %s").format(texts, Identifier(table))


def _record(names: Sequence[str], texts: Sequence[str | None]) -> Record:
    return {name: json.loads(text) for name, text in zip(names, texts, strict=True) if text is not None}
