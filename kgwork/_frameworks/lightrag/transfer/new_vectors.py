"""The vectors that a forget or an edit has outdated in an imported graph. An export makes them first."""

import base64
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.protocol import POSITION, STAND_IN, VECTOR, CompanionRow, Item, Rows
from kgwork._frameworks.companions.vectors import Embed, Vectors
from kgwork._frameworks.lightrag import companions, files
from kgwork._frameworks.lightrag.stores.json_stores import JsonStores, second_copy
from kgwork._graph.store import Transaction

VectorRow = tuple[files.JsonRow, bytes]
Wanted = tuple[Item, bytes]  # with its old vector, if that may stand in


class _Unwritten:
    """The files of vectors that are about to be written, as a companion."""

    location = ""

    def __init__(self, stores: Mapping[str, Sequence[VectorRow]]) -> None:
        self._tables = {
            table: {str(row["__id__"]): (row, vector) for row, vector in own} for table, own in stores.items()
        }

    def tables(self) -> set[str]:
        return set(self._tables)

    def scan(self, table: str) -> Rows:
        return {key: row for key, (row, _) in self._tables.get(table, {}).items()}

    def read(self, table: str, keys: Collection[str]) -> Rows:
        found = {key: self._tables[table][key] for key in keys if key in self._tables[table]}
        return {key: row | {VECTOR: base64.b64encode(raw).decode()} for key, (row, raw) in found.items()}

    def write(self, table: str, rows: Mapping[str, CompanionRow | None]) -> None:
        raise NotImplementedError("The export writes these files itself.")

    def close(self) -> None: ...


def new_vectors(
    wanted: Sequence[Wanted],
    stores: Mapping[str, Sequence[VectorRow]],
    headers: Mapping[str, files.JsonRow],
    folder: Path,
    transaction: Transaction,
    embed: Embed | None,
) -> list[VectorRow]:
    """A row for each item. `stores` has the other vectors, and `folder` may have an earlier export."""
    editor = RowEditor(_Unwritten(stores), transaction)
    vectors, earlier = Vectors(editor, companions, embed), JsonStores(folder)
    items = [item for item, _ in wanted]
    places = [place for item in items if (place := companions.vector_place(item))]
    for (item, old), place in zip(wanted, places, strict=True):
        text, fields = companions.vector_row(item)
        known = earlier.scan(place.table).get(place.key, {})
        if known.get("content") == text and STAND_IN not in known:  # it was paid for
            editor.put(place.table, place.key, earlier.read(place.table, [place.key])[place.key] | fields)
        elif old:
            editor.put(
                place.table, place.key, fields | {VECTOR: base64.b64encode(old).decode(), STAND_IN: True}
            )
    for item, place in zip(items, places, strict=True):
        vectors.renew(item, headers[place.table]["embedding_dim"])
    vectors.compute()
    # With no row left to go by, it is as today's LightRAG writes it.
    has_copies = {t: not own or any(files.SECOND_COPY in row for row, _ in own) for t, own in stores.items()}
    made = ((place.table, editor.get(place.table, place.key) or {}) for place in places)
    return [_stored(row, has_copy=has_copies[table]) for table, row in made]


def _stored(row: CompanionRow, *, has_copy: bool) -> VectorRow:
    vector = base64.b64decode(row[VECTOR])
    fields = {name: value for name, value in row.items() if name not in (VECTOR, POSITION)}
    return fields | ({files.SECOND_COPY: second_copy(vector)} if has_copy else {}), vector
