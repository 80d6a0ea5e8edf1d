"""Keep vectors in step with their items: drop them, move them, and compute them or find a stand-in."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from kgwork._base.errors import KgworkError
from kgwork._frameworks.companions.changes import RecordedRow, RowChanged
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.protocol import (
    POSITION,
    STAND_IN,
    VECTOR,
    CompanionRow,
    Framework,
    Item,
    VectorPlace,
    packed_vector,
    vector_in,
)
from kgwork._graph.store import Vector
from kgwork._graph.values import digest

Embed: TypeAlias = Callable[[Sequence[str]], list[Vector]]

_TEXT = "__text__"  # on a new row, until it has its vector
_MEAN_OF = 200  # rows of a table
_SAMPLES = 3  # a text may have been edited since it was embedded, so one miss proves little
_SAME_MODEL = 0.98  # the cosine; a service does not answer twice with the very same digits


class Vectors:
    def __init__(
        self, editor: RowEditor, framework: Framework, embed: Embed | None, old: Container[str] = ()
    ) -> None:
        """No stand-in draws on the `old` vectors, which a later batch may have yet to remove."""
        self._editor, self._framework, self._embed, self._old = editor, framework, embed, old
        # By table and text, the item and the length of its vector.
        self._afresh: dict[tuple[str, str], tuple[Item, int]] = {}

    def follow(self, before: Sequence[Item], after: Sequence[Item], *, afresh: bool = False) -> None:
        """The items `before` have become those `after`. With `afresh`, a new text owes nothing to the old."""
        editor = self._editor
        old = [(item, place, self._keys(place)) for item in before if (place := self._place(item))]
        inherited = [row for _, place, keys in old for key in keys if (row := editor.get(place.table, key))]
        new = {place: item for item in after if (place := self._place(item))}
        for _, place, keys in old:
            for key in keys if place not in new else ():
                editor.delete(place.table, key)
        earlier = {place: self._framework.vector_row(item) for item, place, _ in old}
        for place, item in new.items():
            text, fields = self._framework.vector_row(item)
            if place in earlier and earlier[place][0] == text:
                was = earlier[place][1]
                edits = {name: fields.get(name) for name in was | fields if was.get(name) != fields.get(name)}
                for key in self._keys(place):
                    row = editor.get(place.table, key) or {}
                    editor.update(place.table, key, {name: edits[name] for name in edits if name in row})
            elif afresh and old:
                self._put_afresh(place, item, inherited)
            elif not self._keys(place) or (old and not self._has_row(place, fields)):
                self._put(place, item, inherited)  # an item that is put back keeps the row that it left

    def fill(self, item: Item) -> str | None:
        """Give an item the vector that it lacks. Returns why not, if that cannot be done."""
        place = self._place(item)
        if place is None:
            return "Its table of vectors is gone."
        rows = [row for key in self._keys(place) if (row := self._editor.get(place.table, key))]
        if any(_is_computed(row) for row in rows):
            return "It has got a vector since the audit."
        if (self._embed or not any(VECTOR in row for row in rows)) and self._put(place, item, []):
            return None
        return "It needs an embedding service. Set [embedding_service] in kgwork.toml, and apply again."

    def drop_stand_in(self, item: Item) -> None:
        """It gets another at the end of the batch, or a true vector."""
        if place := self._place(item):
            rows = [row for key in self._keys(place) if (row := self._editor.get(place.table, key))]
            if all(STAND_IN in row and VECTOR in row for row in rows):
                self._put_afresh(place, item, rows)

    def renew(self, item: Item, length: int) -> None:
        """For an item whose old vector is gone already. A stand-in gives way to the service's vector."""
        if place := self._place(item):
            rows = [row for key in self._keys(place) if (row := self._editor.get(place.table, key))]
            if not any(_is_computed(row) or (STAND_IN in row and not self._embed) for row in rows):
                self._await_vector(place, item, length)

    def fits(self, change: RecordedRow) -> bool:
        """False for a journal's vector whose table is gone, or was made again with another length.

        The run goes on without it, and an audit then finds the vector missing.
        """
        editor, table = self._editor, change.table
        if table not in self._framework.VECTOR_TABLES or not isinstance(change, RowChanged):
            return True
        sample = editor.get(table, next(iter(editor.scan(table)), ""))
        lengths = {len(row[VECTOR]) for row in (sample, change.before, change.after) if row and VECTOR in row}
        return table in editor.tables and len(lengths) < 2

    def compute(self) -> None:
        """Give the batch's new rows their vectors, all at once."""
        changes = [change for change in self._editor.changes if isinstance(change, RowChanged)]
        waiting = [(change.table, row) for change in changes for row in (change.before, change.after) if row]
        waiting = [(table, row) for table, row in waiting if _TEXT in row]
        if not (waiting and self._embed):
            self._find_stand_ins(waiting)
            return
        self._require_same_model(self._embed, {table for table, _ in waiting})
        texts = list(dict.fromkeys(row[_TEXT] for _, row in waiting))
        vectors = dict(zip(texts, self._embed(texts), strict=True))
        for _, row in waiting:
            if _TEXT in row:  # two changes may hold one row
                row[VECTOR] = packed_vector(_unit(vectors[row.pop(_TEXT)]))

    def _place(self, item: Item) -> VectorPlace | None:
        place = self._framework.vector_place(item)
        return place if place and place.table in self._editor.tables else None

    def _keys(self, place: VectorPlace) -> list[str]:
        return self._editor.find(place.table, self._handles, place.handle)

    def _has_row(self, place: VectorPlace, fields: CompanionRow) -> bool:
        rows = (self._editor.get(place.table, key) or {} for key in self._keys(place))
        return all(fields.items() <= row.items() and _is_computed(row) for row in rows)

    def _handles(self, table: str, key: str, row: CompanionRow) -> Iterable[Hashable]:
        return [self._framework.vector_handle(table, key, row)]

    def _put(self, place: VectorPlace, item: Item, inherited: list[CompanionRow]) -> bool:
        text, row = self._framework.vector_row(item)
        if self._embed:
            row[_TEXT] = text
        elif (mean := _mean(inherited)) is not None or (mean := _mean(self._near(item))) is not None:
            row |= {VECTOR: packed_vector(mean), STAND_IN: True}
        else:
            return False
        self._replace(place, row)
        return True

    def _put_afresh(self, place: VectorPlace, item: Item, old: list[CompanionRow]) -> None:
        """Its stand-in waits for the end of the batch, when no old vector is left near it."""
        lengths = [len(vector_in(was)) for was in old if VECTOR in was]
        lengths += [
            self._afresh[place.table, was[_TEXT]][1]
            for was in old
            if (place.table, was.get(_TEXT)) in self._afresh
        ]
        if lengths:  # or else it had none, and a repair of its own gives it one
            self._await_vector(place, item, lengths[0])

    def _await_vector(self, place: VectorPlace, item: Item, length: int) -> None:
        text, row = self._framework.vector_row(item)
        self._afresh[place.table, text] = item, length
        self._replace(place, row | {_TEXT: text} | ({} if self._embed else {STAND_IN: True}))

    def _find_stand_ins(self, waiting: list[tuple[str, CompanionRow]]) -> None:
        """One that is found helps to find the next. The last resort is the mean of its table."""
        while waiting := [(table, row) for table, row in waiting if _TEXT in row]:
            items = [self._afresh[table, row[_TEXT]] for table, row in waiting]
            means = [_mean(self._near(item, nearest_only=True)) for item, _ in items]
            if all(mean is None for mean in means):
                means = [_mean(self._near(item)) for item, _ in items]
            if all(mean is None for mean in means):
                table, (_, length) = waiting[0][0], items[0]
                keys = list(islice(self._editor.scan(table), _MEAN_OF))
                self._editor.fetch(table, keys)
                mean = _mean(self._usable((table, key) for key in keys))
                means = [
                    (_unit(np.ones(length, np.float32)) if mean is None else mean) if own == table else None
                    for own, _ in waiting
                ]
            for (_, row), mean in zip(waiting, means, strict=True):
                if mean is not None and row.pop(_TEXT, None) is not None:
                    row[VECTOR] = packed_vector(mean)

    def _replace(self, place: VectorPlace, row: CompanionRow) -> None:
        for key in self._keys(place):
            replaced = self._editor.get(place.table, key) or {}
            row |= {POSITION: replaced[POSITION]} if POSITION in replaced else {}
            self._editor.delete(place.table, key)
        self._editor.put(place.table, place.key, row)

    def _near(self, item: Item, *, nearest_only: bool = False) -> list[CompanionRow]:
        """The rows of the nearest group that has any vector."""
        for group in islice(self._framework.near(self._editor, item), 1 if nearest_only else None):
            for table in {table for table, _ in group}:
                self._editor.fetch(table, [key for own, key in group if own == table])
            if rows := list(self._usable(group)):
                return rows
        return []

    def _usable(self, places: Iterable[tuple[str, str]]) -> Iterator[CompanionRow]:
        for table, key in places:
            if VECTOR in (row := self._editor.get(table, key) or {}) and (
                STAND_IN in row
                or not self._old
                or vector_name(table, self._framework.vector_handle(table, key, row)) not in self._old
            ):
                yield row

    def _require_same_model(self, embed: Embed, tables: set[str]) -> None:
        """Vectors of two models cannot be compared, and nothing would show it later."""
        others = [table for table in self._framework.VECTOR_TABLES if table not in tables]
        samples = (
            (text, vector_in(row))
            for table in (*sorted(tables), *others)
            for key, text in self._framework.samples(self._editor, table)
            if VECTOR in (row := self._editor.get(table, key) or {}) and STAND_IN not in row
        )
        if not (known := list(islice(samples, _SAMPLES))):
            raise KgworkError(
                "No vector is left by which to tell that the embedding service has the right model. "
                "Let the framework rebuild its vectors."
            )
        require_same_model(embed, known)


def vector_name(table: str, handle: Hashable) -> str:
    return digest(f"{table} {handle}")


def is_same_model(embed: Embed, known: Sequence[tuple[str, Vector]]) -> bool:
    """`known` are some texts with their stored vectors."""
    pairs = zip(embed([text for text, _ in known]), (vector for _, vector in known), strict=True)
    return any(new.shape == old.shape and _unit(new) @ _unit(old) >= _SAME_MODEL for new, old in pairs)


def require_same_model(embed: Embed, known: Sequence[tuple[str, Vector]]) -> None:
    if not is_same_model(embed, known):
        raise KgworkError(
            "The embedding service does not give the vectors that are stored, so it has another model. "
            "In [embedding_service], name the model that built the index. Then apply again."
        )


def _is_computed(row: CompanionRow) -> bool:
    return STAND_IN not in row and (_TEXT in row or VECTOR in row)


def _mean(rows: Iterable[CompanionRow]) -> Vector | None:
    vectors = [_unit(vector_in(row)) for row in rows if VECTOR in row]
    return _unit(np.mean(vectors, axis=0)) if len({len(vector) for vector in vectors}) == 1 else None


def _unit(vector: Vector) -> Vector:
    return vector / (np.linalg.norm(vector) or np.float32(1))
