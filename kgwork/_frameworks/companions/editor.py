"""Change a companion's rows in memory, and record each change with its before-image."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from kgwork._frameworks.companions.changes import (
    ListChanged,
    RecordedRow,
    RowChanged,
    change_row,
    reversed_rows,
)
from kgwork._frameworks.companions.protocol import CONTENT, Companion, CompanionRow, Leftover, Rows
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, same

Handles = Callable[[str, str, CompanionRow], Iterable[Hashable]]  # of a table, a key and its row


class RowEditor:
    """One batch's view of a companion. A table that does not exist is never written."""

    def __init__(self, companion: Companion, transaction: Transaction) -> None:
        self.transaction = transaction  # on the graph as the batch found it
        self.tables = companion.tables()
        self.changes: list[RecordedRow] = []
        self._companion = companion
        self._rows: dict[str, Rows] = defaultdict(dict)
        self._read: dict[str, set[str]] = defaultdict(set)
        self._scans: dict[str, Rows] = {}
        self._indexes: dict[str, dict[Handles, dict[Hashable, dict[str, None]]]] = defaultdict(dict)

    def scan(self, table: str) -> Rows:
        """As the batch found them, and without their vectors."""
        if table not in self._scans:
            self._scans[table] = self._companion.scan(table)
        return self._scans[table]

    def fetch(self, table: str, keys: Collection[str]) -> None:
        """Read many rows at once, before they are asked for."""
        if table in self.tables and (unread := set(keys) - self._read[table]):
            self._rows[table] |= self._companion.read(table, unread)
            self._read[table] |= unread

    def get(self, table: str, key: str) -> CompanionRow | None:
        self.fetch(table, [key])
        return self._rows[table].get(key)

    def find(self, table: str, handles: Handles, handle: Hashable) -> list[str]:
        """The keys of the rows that have this among their `handles`, or had it earlier in the batch."""
        if handles not in self._indexes[table]:
            index = self._indexes[table][handles] = defaultdict(dict)
            for key, row in (*self.scan(table).items(), *self._rows[table].items()):
                for found in handles(table, key, row):
                    index[found][key] = None
        keys = self._indexes[table][handles].get(handle, ())
        return [key for key in keys if self.get(table, key) is not None]

    def put(self, table: str, key: str, row: CompanionRow) -> None:
        self.delete(table, key)
        self.make(RowChanged(table, key, None, row))

    def delete(self, table: str, key: str) -> None:
        if (row := self.get(table, key)) is not None:
            self.make(RowChanged(table, key, row, None))

    def update(self, table: str, key: str, edits: Properties) -> None:
        """None removes a field. A row that is not there stays away."""
        row = self.get(table, key) or {}
        if row and (names := [name for name in edits if not same(row.get(name), edits[name])]):
            before = {name: row[name] for name in names if name in row}
            after = {name: edits[name] for name in names if edits[name] is not None}
            self.make(RowChanged(table, key, before, after))

    def clean(self, table: str, leftovers: Iterable[Leftover]) -> None:
        found, first = list(leftovers), len(self.changes)
        self.fetch(table, [key for key, _ in found])
        for key, edits in found:
            if edits is None:
                self.delete(table, key)
            else:
                self.update(table, key, edits)
        for change in self.changes[first:]:
            assert isinstance(change, RowChanged)
            change.in_cache = True

    def replace_entry(self, table: str, key: str, field: str, old: Any, new: Any, counter: str) -> None:
        """In a row's list. With None as `new` it is removed, and with None as `old` one is added."""
        listed = (self.get(table, key) or {}).get(field)
        if not isinstance(listed, list) or (old is not None and old not in listed):
            return
        index = len(listed) if old is None else listed.index(old)
        if old is not None:
            self.make(ListChanged(table, key, field, index, old, False, counter))
        if new is not None and self.make(ListChanged(table, key, field, index, new, True, counter)):
            self._index(table, key)

    def make(self, change: RecordedRow) -> bool:
        """False if the row is not as the change expects."""
        self.fetch(change.table, [change.key])
        if change.table not in self.tables or not change_row(self._rows[change.table], change):
            return False
        self.changes.append(change)
        if isinstance(change, RowChanged) and change.before is None:
            self._index(change.table, change.key)
        return True

    def put_back(self, change: RowChanged) -> None:
        """For the undo of a cache's row that is not as the forget left it.

        If the same question was asked again, the old answer wins. A file that the framework has written anew
        stays, and so does a row that was only edited: a later forget may have cleaned it.
        """
        if change.in_cache and change.before is None and change.after and CONTENT not in change.after:
            self.put(change.table, change.key, change.after)

    @contextmanager
    def all_or_nothing(self) -> Iterator[list[RecordedRow]]:
        """The list gets the changes of the block, once that has ended well."""
        first, made = len(self.changes), list[RecordedRow]()
        try:
            yield made
        except Exception:
            for change in reversed_rows(self.changes[first:]):
                change_row(self._rows[change.table], change)
            del self.changes[first:]
            raise
        made += self.changes[first:]

    def _index(self, table: str, key: str) -> None:
        for handles, index in self._indexes[table].items():
            for handle in handles(table, key, self._rows[table][key]):
                index[handle][key] = None
