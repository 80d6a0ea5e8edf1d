"""GraphRAG's LanceDB tables as a companion. They go by the names that version 3 gives them."""

import json
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_json, replacing_like
from kgwork._frameworks.companions.protocol import (
    EMBEDDED,
    STAND_IN,
    TWINS,
    VECTOR,
    CompanionRow,
    Rows,
    packed_vector,
    vector_in,
)
from kgwork._frameworks.folders.folder_swap import OWN_FOLDER
from kgwork._frameworks.graphrag.project import project_of
from kgwork._graph.store import Vector
from kgwork._graph.values import digest

ENTITY_VECTORS, CHUNK_VECTORS, REPORT_VECTORS = (
    "entity_description",
    "text_unit_text",
    "community_full_content",
)
OLD_NAMES = {
    ENTITY_VECTORS: "default-entity-description",
    CHUNK_VECTORS: "default-text_unit-text",
    REPORT_VECTORS: "default-community-full_content",
}
STAND_INS = f"{OWN_FOLDER}/stand-ins.json"
_KEYS_AT_ONCE = 1_000
_VERSION = 1


class _StandIns(msgspec.Struct):
    """The tables have no column for this. A mark names a vector, and lapses when GraphRAG replaces it."""

    version: int = _VERSION
    tables: dict[str, dict[str, list[str]]] = {}  # by key, the digests of vectors


class LanceTables:
    def __init__(self, output: Path) -> None:
        self.location = str(output)
        project = project_of(output)
        self._folder, self._is_own = project.vectors, project.has(project.vectors)
        self._marks = output / STAND_INS

    def tables(self) -> set[str]:
        return {table for table in OLD_NAMES if self._name_of(table)}

    def scan(self, table: str) -> Rows:
        if not self._name_of(table):
            return {}
        with self._opened(table) as stored:
            columns = [name for name in stored.schema.names if name != "vector"]
            rows = _by_key(stored.search().select(columns).limit(None).to_arrow().to_pylist())
        if marked := self._stand_ins().tables.get(table, {}).keys() & rows.keys():
            for key, row in self.read(table, marked).items():
                if STAND_IN in row:
                    rows[key][STAND_IN] = True
        return rows

    def read(self, table: str, keys: Collection[str]) -> Rows:
        marks = self._stand_ins().tables.get(table, {})
        with self._opened(table) as stored:
            pages = (stored.search().where(among).limit(None).to_arrow() for among in _filters(keys))
            rows = _by_key(row for page in pages for row in page.to_pylist())
        for key in marks.keys() & rows.keys():
            if digest(rows[key].get(VECTOR)) in marks[key]:
                rows[key][STAND_IN] = True
        return rows

    def write(self, table: str, rows: Mapping[str, CompanionRow | None]) -> None:
        marks = {key: [digest(row[VECTOR])] for key, row in rows.items() if row and row.get(STAND_IN)}
        earlier = self._stand_ins().tables.get(table, {})
        # Until the table is written, both the old and the new stand-ins must be known.
        self._mark(table, earlier | {key: earlier.get(key, []) + own for key, own in marks.items()})
        present = self.read(table, rows).keys()
        with self._opened(table) as stored:
            for among in _filters([key for key in present if rows[key] is None]):
                stored.delete(among)
            if replaced := [row for key, row in rows.items() if row and key in present]:
                stored.merge_insert("id").when_matched_update_all().execute(_arrow(replaced, stored.schema))
            if new := [row for key, row in rows.items() if row and key not in present]:
                stored.add(
                    _arrow([*new, *(twin for row in new for twin in row.get(TWINS, ()))], stored.schema)
                )
        self._mark(table, {key: own for key, own in earlier.items() if key not in rows} | marks)

    def vectors(self, table: str) -> Iterator[tuple[str, Vector]]:
        """Each with its key, a page at a time."""
        if not self._name_of(table):
            return
        with self._opened(table) as stored:
            for page in stored.search().select(["id", "vector"]).limit(None).to_batches(_KEYS_AT_ONCE):
                for key, cell in zip(page["id"].to_pylist(), page["vector"], strict=True):
                    if cell.is_valid:
                        yield key, cell.values.to_numpy(zero_copy_only=False)

    def folders(self) -> set[str]:
        """The names of those that GraphRAG searches."""
        return {f"{self._name_of(table)}.lance" for table in self.tables()}

    def drop_old_versions(self) -> None:
        """Leave no byte of a row that was deleted or replaced. An undo takes its rows from the journal."""
        for table in self.tables():
            with self._opened(table) as stored:
                _keep_only_the_present(stored)

    def close(self) -> None:
        """A table is opened for each use, so that it is always the latest version."""

    def _name_of(self, table: str) -> str | None:
        names = (table, OLD_NAMES[table]) if self._is_own else ()
        return next((name for name in names if (self._folder / f"{name}.lance").is_dir()), None)

    @contextmanager
    def _opened(self, table: str) -> Iterator[Any]:
        import lancedb  # it is slow to import

        path = self._folder / f"{self._name_of(table) or table}.lance"
        if not self._is_own:
            raise KgworkError(
                f"{self._folder} is a link, which kgwork does not follow. Put the folder there."
            )
        try:
            stored = lancedb.connect(self._folder).open_table(path.stem)
            if not {"id", "vector"} <= set(stored.schema.names):
                raise KgworkError(f"{path} has no columns id and vector, which GraphRAG's defaults give it.")
            yield stored
        except (ValueError, RuntimeError, OSError, pa.ArrowException) as error:
            raise KgworkError(f"LanceDB cannot use {path}: {error}. Restore it, or rebuild it.") from error

    def _stand_ins(self) -> _StandIns:
        return read_json(self._marks, _StandIns, _VERSION) if self._marks.exists() else _StandIns()

    def _mark(self, table: str, marks: dict[str, list[str]]) -> None:
        known = self._stand_ins()
        if known.tables.get(table, {}) != marks:
            known.tables[table] = marks
            with replacing_like(self._marks, self._marks.with_name("graph.json")) as file:
                file.write(msgspec.json.encode(known))


def _keep_only_the_present(stored: Any) -> None:
    """Compaction spares a file with few deleted rows, and an index keeps its copies. So all are made anew.

    Each step is a commit that leaves the table whole.
    """
    import lancedb.index

    indexes = [(index, stored.index_stats(index.name)) for index in stored.list_indices()]
    stored.update(values_sql={"id": "id"})
    for index, stats in indexes:
        stored.drop_index(index.name)  # a search without it is exact
        # GraphRAG's own index is made before there are rows, and covers none.
        if stats and stats.num_indexed_rows and (kind := getattr(lancedb.index, index.index_type, None)):
            config = kind(distance_type=stats.distance_type) if stats.distance_type else kind()
            with suppress(RuntimeError, ValueError):  # too few rows are left to train one
                stored.create_index(index.columns[0], config=config, name=index.name)
    with warnings.catch_warnings(action="ignore"):  # that a search which is running now may fail
        stored.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)


def _filters(keys: Collection[str]) -> Iterator[str]:
    quoted = ["'" + key.replace("'", "''") + "'" for key in keys]
    for first in range(0, len(quoted), _KEYS_AT_ONCE):
        yield f"id IN ({', '.join(quoted[first : first + _KEYS_AT_ONCE])})"


def _by_key(stored: Any) -> Rows:
    rows: Rows = {}
    for cells in stored:
        vector = cells.pop("vector", None)
        row = {name: cell for name, cell in cells.items() if cell is not None}
        row |= {} if vector is None else {VECTOR: packed_vector(vector)}
        if (first := rows.setdefault(str(row.get("id")), row)) is not row and vector is not None:
            first.setdefault(TWINS, []).append(row)
    return rows


def _arrow(rows: list[CompanionRow], schema: Any) -> Any:
    """Before version 3 a row also had its text, and attributes that GraphRAG decodes."""

    def cells(row: CompanionRow) -> CompanionRow:
        new = {"text": row[EMBEDDED], "attributes": json.dumps({})} if EMBEDDED in row else {}
        return new | row | {"vector": vector_in(row) if VECTOR in row else None}

    return pa.Table.from_pylist(list(map(cells, rows)), schema)
