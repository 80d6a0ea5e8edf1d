"""Microsoft GraphRAG's parquet folder, in and out with no row or column lost.

A row of `relationships` becomes a relationship and any other row a node, with its position in `__row__`.
A `__Table__` node keeps each table's schema.
"""

import contextlib
import hashlib
import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kgwork._errors import KgworkError
from kgwork._files import replacing
from kgwork._formats.cells import to_column, to_values
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import Properties, from_native, to_native

_LABELS = {
    "entities": "__Entity__",
    "text_units": "__Chunk__",
    "documents": "__Document__",
    "covariates": "__Covariate__",
    "communities": "__Community__",
    "community_reports": "__CommunityReport__",
}
_TABLE = "__Table__"
_FACT = "RELATED"
_ROW = "__row__"
_REQUIRED = {"entities": ("title", "text_unit_ids"), "relationships": ("source", "target", "text_unit_ids")}
_EXPORTED = b"kgwork.exported"  # in a written file's metadata: the digest of its rows


def read_graphrag(folder: Path) -> Subgraph:
    for name in _REQUIRED:
        if not (folder / f"{name}.parquet").is_file():
            older = (folder / "create_final_entities.parquet").exists()
            way_out = (
                "Its create_final_* layout is too old to read" if older else "Name GraphRAG's output folder"
            )
            raise KgworkError(f"{folder} has no {name}.parquet. {way_out}.")
    graph = Subgraph([], [])
    by_title: dict[Any, int] = {}

    def add(label: str, properties: Properties) -> int:
        graph.nodes.append(Node(len(graph.nodes), (label,), properties))
        return len(graph.nodes) - 1

    def entity_titled(title: Any) -> int:
        if title not in by_title:  # a stub keeps the relationship
            by_title[title] = add(_LABELS["entities"], {} if title is None else {"title": title})
        return by_title[title]

    for name in (*_LABELS, "relationships"):
        path = folder / f"{name}.parquet"
        if not path.is_file():
            continue
        table = _read_table(path, _REQUIRED.get(name, ()))
        schema = from_native(bytes(table.schema.serialize()))
        add(_TABLE, {"name": name, "schema": schema, "sha256": _file_digest(path)})
        for row in _rows(table):
            if name == "relationships":
                start, end = entity_titled(row.pop("source", None)), entity_titled(row.pop("target", None))
                graph.relationships.append(Relationship(0, _FACT, start, end, row))
                continue
            number = add(_LABELS[name], row)
            if name == "entities":
                by_title.setdefault(row.get("title"), number)
    return graph


def _read_table(path: Path, required: Iterable[str]) -> Any:
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read()
    except (pa.ArrowException, OSError) as error:
        raise KgworkError(f"{path} is not a readable parquet file. Copy or write it again.") from error
    names = table.column_names
    if absent := [name for name in required if name not in names]:
        raise KgworkError(f"{path} has no column {absent[0]}. Give the tables as GraphRAG writes them.")
    if unusable := [name for name in names if name in ("", _ROW) or names.count(name) > 1]:
        raise KgworkError(
            f"{path} has a column named {unusable[0]!r}, which is repeated or reserved. Rename it."
        )
    return table


def _rows(table: Any) -> Iterable[Properties]:
    for position, cells in enumerate(zip(*map(to_values, table.columns), strict=True)):
        row = {name: cell for name, cell in zip(table.column_names, cells, strict=True) if cell is not None}
        yield row | {_ROW: position}


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_graphrag(pages: Iterable[Subgraph], folder: Path) -> None:
    nodes: dict[str, dict[int, Properties]] = defaultdict(dict)
    relationships: list[Relationship] = []
    for page in pages:
        relationships += page.relationships
        for node in page.nodes:
            for label in node.labels:
                nodes[label][node.id] = node.properties
    recorded = {each["name"]: each for each in nodes[_TABLE].values()}
    if not recorded:
        raise KgworkError("This graph was not imported from a GraphRAG folder. Export it with --format apoc.")

    entities = nodes[_LABELS["entities"]]
    facts = [each for each in relationships if each.start in entities and each.end in entities]
    rows = {name: list(nodes[label].values()) for name, label in _LABELS.items()}
    rows["entities"] = _entity_rows(entities, facts, _schema(recorded["entities"]).names)
    rows["relationships"] = [
        each.properties
        | {"source": entities[each.start].get("title"), "target": entities[each.end].get("title")}
        for each in facts
    ]
    tables = {name: _table(name, rows[name], _schema(recorded[name])) for name in rows if name in recorded}
    for name in tables:
        _refuse_to_lose(folder / f"{name}.parquet", recorded[name]["sha256"])
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:  # no file takes its place until all are written
        for name, table in tables.items():
            file = stack.enter_context(replacing(folder / f"{name}.parquet"))
            with pq.ParquetWriter(file, table.schema) as writer:
                writer.write_table(table)
                writer.add_key_value_metadata({_EXPORTED: _rows_digest(table)})
            file.flush()


def _schema(recorded: Properties) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(to_native(recorded["schema"])))


def _entity_rows(
    entities: dict[int, Properties], facts: list[Relationship], columns: list[str]
) -> list[Properties]:
    """A stub is no row until it has sources. Then it gets the other columns that GraphRAG needs."""
    rows = [row for row in entities.values() if _ROW in row or "id" in row]
    degrees = Counter(end for fact in facts for end in (fact.start, fact.end))
    numbers = [row["human_readable_id"] for row in rows if isinstance(row.get("human_readable_id"), int)]
    linked = [
        (n, row)
        for n, row in entities.items()
        if row.keys() & {_ROW, "id", "text_unit_ids"} == {"text_unit_ids"}
    ]
    for number, (node, row) in enumerate(sorted(linked, key=lambda each: each[1].get("title", "")), 1):
        filled = {
            "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"kg://{row.get('title')}")),
            "human_readable_id": max(numbers, default=-1) + number,
            "type": "",
            "description": "",
            "frequency": len(row["text_unit_ids"]),
            "degree": degrees[node],
        }
        rows.append({name: value for name, value in filled.items() if name in columns} | row)
    return rows


def _table(name: str, rows: list[Properties], schema: Any) -> Any:
    rows = sorted(rows, key=lambda row: row.get(_ROW, float("inf")))
    added = sorted({column for row in rows for column in row} - {_ROW, *schema.names})
    fields, columns = [], []
    for column in (*schema.names, *added):
        field = schema.field(column) if column in schema.names else None
        values = [row.get(column) for row in rows]
        untyped = field is None or (field.type == pa.null() and any(value is not None for value in values))
        try:
            columns.append(to_column(values, None if untyped or field is None else field.type))
        except (pa.ArrowException, ValueError, TypeError) as error:
            raise KgworkError(
                f"{column} does not fit its column in {name}.parquet ({error}). "
                "Correct it, or use --format apoc."
            ) from error
        fields.append(pa.field(column, columns[-1].type) if untyped else field)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, _metadata(schema, len(rows))))


def _metadata(schema: Any, length: int) -> dict[bytes, bytes]:
    metadata = {name: value for name, value in (schema.metadata or {}).items() if name != _EXPORTED}
    if pandas := schema.pandas_metadata:
        for index in pandas.get("index_columns", []):
            if isinstance(index, dict):  # a RangeIndex, which records the number of rows
                index["stop"] = index["start"] + index["step"] * length
        metadata[b"pandas"] = json.dumps(pandas).encode()
    return metadata


def _rows_digest(table: Any) -> bytes:
    digest = hashlib.sha256()
    for row in _rows(table):
        digest.update(json.dumps(row).encode())
    return digest.hexdigest().encode()


def _refuse_to_lose(path: Path, imported: str) -> None:
    """Only the file that was imported, or an export that nobody has changed, may be replaced."""
    if not path.exists() or _file_digest(path) == imported:
        return
    table = _read_table(path, ())
    with path.open("rb") as file:
        marked = (pq.read_metadata(file).metadata or {}).get(_EXPORTED)
    if marked != _rows_digest(table):
        raise KgworkError(
            f"{path} is not the file that was imported, and would be lost. Export to a new folder."
        )
