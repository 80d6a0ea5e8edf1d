"""Changes to a companion's rows: those that a plan asks for, and those that the journal records."""

from collections import defaultdict
from collections.abc import Iterable, MutableMapping
from typing import Any, TypeAlias

from msgspec import structs

from kgwork._frameworks.companions.protocol import (
    CONTENT,
    EMBEDDED,
    POSITION,
    STAND_IN,
    TWINS,
    VECTOR,
    Companion,
    CompanionRow,
)
from kgwork._graph.changes import Edge, Stored
from kgwork._graph.values import Properties, digest, same

_UNCOMPARED = VECTOR, STAND_IN, POSITION, EMBEDDED, TWINS, CONTENT, "vector"  # the last is LightRAG's copy


class DeleteRow(Stored, tag="delete row"):
    table: str
    key: str
    shown: Properties  # enough for a reviewer
    digest: str


class UpdateRow(Stored, tag="update row"):
    table: str
    key: str
    before: Properties  # None stands for a field that is not there
    after: Properties


class EmbedRow(Stored, tag="embed row"):
    """Give an item its vector. The row is made at the apply, from the item as it is then."""

    table: str
    key: str
    of: int | Edge | str  # a node, a fact, or the table that has its row under this key


class CleanTable(Stored, tag="clean table"):
    """Take what the plan forgets out of a cache. Its rows are chosen at the apply, since it keeps growing."""

    table: str
    key: str  # a hash of what is forgotten, so that a rejection binds no other forget
    found: int  # how many there were at the audit


RowChange: TypeAlias = DeleteRow | UpdateRow | EmbedRow | CleanTable


class RowChanged(Stored, tag="row"):
    """With one side None, the other is the whole row. Otherwise both have only the fields that differ."""

    table: str
    key: str
    before: CompanionRow | None
    after: CompanionRow | None
    in_cache: bool = False  # which the framework may write again at any time


class ListChanged(Stored, tag="list"):
    """One entry of a long list, which thousands of repairs may each change."""

    table: str
    key: str
    field: str
    index: int
    entry: Any
    added: bool
    counter: str | None = None  # a field that counts the entries


RecordedRow: TypeAlias = RowChanged | ListChanged


def reversed_rows(changes: Iterable[RecordedRow]) -> list[RecordedRow]:
    """The changes that take these back."""
    return [
        structs.replace(change, added=not change.added)
        if isinstance(change, ListChanged)
        else structs.replace(change, before=change.after, after=change.before)
        for change in reversed(list(changes))
    ]


def puts_stand_in(change: RecordedRow) -> bool:
    return isinstance(change, RowChanged) and change.before is None and STAND_IN in (change.after or ())


def row_digest(row: CompanionRow) -> str:
    return digest(compared(row))


def without_vectors(change: RecordedRow) -> RecordedRow:
    if isinstance(change, ListChanged):
        return change
    before, after = (row and compared(row) for row in (change.before, change.after))
    return RowChanged(change.table, change.key, before, after)


def compared(row: CompanionRow) -> CompanionRow:
    """What a scan and a whole reading share. A framework may also save a vector with other last digits."""
    return {name: value for name, value in row.items() if name not in _UNCOMPARED}


def change_row(rows: MutableMapping[str, CompanionRow], change: RecordedRow) -> bool:
    """Make it, if the row is as the change expects. So it does no harm to make a change twice.

    A row is replaced and never edited, since others may hold it.
    """
    row = rows.get(change.key)
    if isinstance(change, ListChanged):
        if row is None or (listed := _with_entry(row.get(change.field), change)) is None:
            return False
        row = row | {change.field: listed}
        if change.counter and type(row.get(change.counter)) is int:
            row[change.counter] += 1 if change.added else -1
    elif change.before is None:
        if row is not None:
            return False
        row = change.after
    elif row is None or not _has(row, change.before, change.after):
        return False
    elif change.after is None:
        row = None
    else:
        removed = change.before.keys() - change.after.keys()
        row = {name: value for name, value in (row | change.after).items() if name not in removed}
    if row is None:
        del rows[change.key]
    else:
        rows[change.key] = row
    return True


def _has(row: CompanionRow, before: CompanionRow, after: CompanionRow | None) -> bool:
    """A store may add fields to a row that kgwork put, such as the time."""
    names = {*before, *(after or ())}.difference(_UNCOMPARED)
    return all(same(row.get(name), before.get(name)) for name in names)


def _with_entry(listed: Any, change: ListChanged) -> list[Any] | None:
    if not isinstance(listed, list):
        return None
    if change.added:
        is_there = change.entry in listed
        return None if is_there else [*listed[: change.index], change.entry, *listed[change.index :]]
    if listed[change.index : change.index + 1] == [change.entry]:
        index = change.index
    elif change.entry in listed:
        index = listed.index(change.entry)
    else:
        return None
    return listed[:index] + listed[index + 1 :]


def write_rows(companion: Companion, changes: Iterable[RecordedRow]) -> None:
    """Make the changes of a batch that the graph has committed. After a kill, call it again."""
    by_table = defaultdict(list)
    for change in changes:
        by_table[change.table].append(change)
    for table, own in by_table.items():
        keys = dict.fromkeys(change.key for change in own)
        stored = companion.read(table, keys)
        rows = dict(stored)
        for change in own:
            change_row(rows, change)
        if changed := {key: rows.get(key) for key in keys if rows.get(key) != stored.get(key)}:
            companion.write(table, changed)
