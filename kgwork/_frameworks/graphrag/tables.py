"""Microsoft GraphRAG's parquet folder, in and out with no row or column lost.

A row of `relationships` becomes a relationship and any other row a node, with its position in `__row__`.
A `__Table__` node keeps each table's schema. Before version 2 the files were named `create_final_*`, and
before version 1 an entity had a `name` in place of a `title`.
"""

import json
import math
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kgwork._base.errors import KgworkError
from kgwork._frameworks.companions.protocol import POSITION
from kgwork._frameworks.graphrag.cells import as_bytes, to_column, to_values
from kgwork._frameworks.graphrag.counts import Miscounts, miscounts_in, recount
from kgwork._frameworks.origin import ENTITY_LEVEL, OF_ENTITY, left_out
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import Properties, Value, digest, from_native, to_native

LABELS = {
    "entities": "__Entity__",
    "text_units": "__Chunk__",
    "documents": "__Document__",
    "covariates": "__Covariate__",
    "communities": "__Community__",
    "community_reports": "__CommunityReport__",
    "nodes": ENTITY_LEVEL,
}
_TABLE = "__Table__"
FACT = "RELATED"
_COPIES_SOURCES = "__copies_sources__"
_DIFFERS_FROM = "__differs_from__"  # a digest of its entity's description, where a level has another
_OWN = "__own__"  # which of the columns that a level copies from its entity differ from that
_COPIED = "id", "human_readable_id", "type", "title"
_MARKS = OF_ENTITY, _COPIES_SOURCES, _DIFFERS_FROM, _OWN
_REQUIRED = {"entities": ("text_unit_ids",), "relationships": ("source", "target", "text_unit_ids")}
_PANDAS_INDEX = "__index_level_0__"
_MISCOUNTS = "miscounts"  # JSON, on the table of entities. An import by kgwork 0.1 has none.
_ADDED = {b"added_by": b"kgwork"}  # on a column, which goes again once it is empty
_OLD_PREFIX = "create_final_"
_TABLES = (*LABELS, "relationships")

FILES = frozenset(f"{prefix}{name}.parquet" for prefix in ("", _OLD_PREFIX) for name in _TABLES)
OLD_FILES = frozenset(name for name in FILES if name.startswith(_OLD_PREFIX))


def read_graphrag(
    folder: Path, loose_ends: Iterable[str] = (), miscounts: Miscounts | None = None
) -> Subgraph:
    paths = table_paths(folder)
    tables = {name: _read_table(path, _REQUIRED.get(name, ())) for name, path in paths.items()}
    title = _title_column(tables["entities"].column_names)
    if title not in tables["entities"].column_names:
        raise KgworkError(
            f"{paths['entities']} has no column title. Give the tables as GraphRAG writes them."
        )
    graph = Subgraph([], [])
    by_title: dict[Any, int] = {}

    def add(label: str, properties: Properties) -> int:
        graph.nodes.append(Node(len(graph.nodes), (label,), properties))
        return len(graph.nodes) - 1

    def entity_titled(text: Any) -> int:
        if text not in by_title:  # a stub keeps the relationship
            by_title[text] = add(LABELS["entities"], {} if text is None else {title: text})
        return by_title[text]

    rows = {name: list(_rows(table)) for name, table in tables.items()}
    if "nodes" in tables:
        _tie_to_entities(
            rows["nodes"], rows["entities"], title, "description" in tables["nodes"].column_names
        )
    miscounts = miscounts_in(
        rows, {name: table.column_names for name, table in tables.items()}, miscounts or {}
    )
    for name, table in tables.items():
        schema = from_native(bytes(table.schema.serialize()))
        own = {_MISCOUNTS: json.dumps(miscounts)} if name == "entities" else {}
        add(_TABLE, {"name": name, "file": paths[name].name, "schema": schema} | own)
        for row in rows[name]:
            if name == "relationships":
                start, end = entity_titled(row.pop("source", None)), entity_titled(row.pop("target", None))
                graph.relationships.append(Relationship(0, FACT, start, end, row))
                continue
            number = add(LABELS[name], row)
            if name == "entities":
                by_title.setdefault(row.get(title), number)
    for name in loose_ends:
        entity_titled(name)
    return graph


def table_paths(folder: Path) -> dict[str, Path]:
    """A folder that was upgraded holds both layouts, and the newer one counts."""
    is_old = not (folder / "entities.parquet").exists() and any(folder.glob(f"{_OLD_PREFIX}*.parquet"))
    paths = {name: folder / f"{_OLD_PREFIX if is_old else ''}{name}.parquet" for name in _TABLES}
    for name in _REQUIRED:
        if not paths[name].is_file():
            raise KgworkError(f"{folder} has no {paths[name].name}. Name GraphRAG's output folder.")
    return {name: path for name, path in paths.items() if path.is_file()}


def _title_column(columns: list[str]) -> str:
    return "name" if "name" in columns and "title" not in columns else "title"


def _tie_to_entities(
    levels: list[Properties], entities: list[Properties], title: str, has_descriptions: bool
) -> None:
    """Note each row's entity, so that export can tell a deleted entity from one that never was there.

    A row does not keep its copy of the entity's description, which would outlast a new one.
    """
    by_id = {str(row["id"]): row for row in reversed(entities) if "id" in row}
    by_title = {str(row[title]): row for row in reversed(entities) if title in row}
    for row in levels:
        if entity := by_id.get(str(row.get("id"))) or by_title.get(row.get("title", "")):
            row[OF_ENTITY] = entity[POSITION]
            copies = entity | {"title": entity.get(title)}
            if own := [name for name in _COPIED if name in row and row[name] != copies.get(name)]:
                row[_OWN] = own
            if _has_sources_of(row, entity):
                row[_COPIES_SOURCES] = True
            if row.get("description") == entity.get("description"):
                row.pop("description", None)
            elif has_descriptions:
                row[_DIFFERS_FROM] = digest(entity.get("description"))


def _has_sources_of(level: Properties, entity: Properties) -> bool:
    joined = level.get("source_id")
    return isinstance(joined, str) and set(joined.split(",")) == set(entity.get("text_unit_ids", ()))


def read_columns(path: Path, wanted: Collection[str] | None = None) -> Any:
    """Those of these that it has, or else all."""
    try:
        with path.open("rb") as file:
            stored = pq.ParquetFile(file)
            return stored.read(wanted and [name for name in stored.schema_arrow.names if name in wanted])
    except (pa.ArrowException, OSError) as error:
        raise KgworkError(f"{path} is not a readable parquet file. Copy or write it again.") from error


def _read_table(path: Path, required: Iterable[str]) -> Any:
    table = read_columns(path)
    names = table.column_names
    if absent := [name for name in required if name not in names]:
        raise KgworkError(f"{path} has no column {absent[0]}. Give the tables as GraphRAG writes them.")
    if "text_unit_ids" in required and any(
        isinstance(cell, str) for cell in table["text_unit_ids"].to_pylist()
    ):
        raise KgworkError(f"{path} has text in text_unit_ids, where GraphRAG writes lists. Make them lists.")
    if unusable := [name for name in names if name in ("", POSITION, *_MARKS) or names.count(name) > 1]:
        raise KgworkError(
            f"{path} has a column named {unusable[0]!r}, which is repeated or reserved. Rename it."
        )
    return table


def _rows(table: Any) -> Iterable[Properties]:
    for position, cells in enumerate(zip(*map(to_values, table.columns), strict=True)):
        row = {name: cell for name, cell in zip(table.column_names, cells, strict=True) if cell is not None}
        yield row | {POSITION: position}


def graphrag_export(graph: Subgraph) -> tuple[Iterator[tuple[str, bytes]], list[str]]:
    """Each file with its content, and notes on what the files lack."""
    nodes = sorted(graph.nodes, key=lambda node: node.properties.get(POSITION, math.inf))
    facts = sorted(graph.relationships, key=lambda fact: fact.properties.get(POSITION, math.inf))
    made, notes, _ = _tables(Subgraph(nodes, facts))
    return ((file, _parquet(table)) for file, table in made), notes


def changed_files(graph: Subgraph, folder: Path) -> tuple[list[tuple[str, bytes]], Miscounts]:
    """Of a graph whose elements are in the order of their rows."""
    made, _, unused = _tables(graph)
    changed = ((file, table) for file, table in made if not table.equals(_read_table(folder / file, ())))
    return [(file, _parquet(table)) for file, table in changed], unused


def entity_id(entity: Properties) -> Value:
    """The id that its row has or will get. A stub has no row."""
    return entity.get("id", _id_of_stub(entity)) if _is_row(entity) else None


def loose_ends(graph: Subgraph) -> list[str]:
    """The stubs that no fact names any more."""
    named = {end for fact in graph.relationships for end in (fact.start, fact.end)}
    entities = (n.properties for n in graph.nodes if LABELS["entities"] in n.labels and n.id not in named)
    return [name for row in entities if not _is_row(row) and (name := row.get("title", row.get("name")))]


def _tables(graph: Subgraph) -> tuple[Iterator[tuple[str, Any]], list[str], Miscounts]:
    nodes: dict[str, dict[int, Properties]] = defaultdict(dict)
    for node in graph.nodes:
        for label in node.labels:
            nodes[label][node.id] = dict(node.properties)
    recorded = {table.get("name"): table for table in nodes[_TABLE].values() if table.get("file") in FILES}
    if not recorded.keys() >= _REQUIRED.keys():
        raise KgworkError(f"A {_TABLE} node, which export needs, is gone. Restore it, or use --format apoc.")

    entities, columns = nodes[LABELS["entities"]], _schema(recorded["entities"]).names
    title = _title_column(columns)
    facts = [
        relationship
        for relationship in graph.relationships
        if relationship.start in entities and relationship.end in entities
    ]
    rows = {name: list(nodes[label].values()) for name, label in LABELS.items()}
    rows["entities"] = _entity_rows(entities, facts, columns)
    is_described = "nodes" in recorded and "description" in _schema(recorded["nodes"]).names
    rows["nodes"] = list(_level_rows(rows["nodes"], rows["entities"], is_described))
    rows["relationships"] = [
        fact.properties | {"source": entities[fact.start].get(title), "target": entities[fact.end].get(title)}
        for fact in facts
    ]
    for name in "entities", "relationships":
        _index_new_rows(rows[name])
    labels = {_TABLE, *(label for name, label in LABELS.items() if name in recorded)}
    files = {name: recorded[name]["file"] for name in _TABLES if name in recorded}
    schemas, unused = {name: _schema(recorded[name]) for name in files}, {}
    if miscounts := recorded["entities"].get(_MISCOUNTS):
        unused = recount(
            rows, {name: schema.names for name, schema in schemas.items()}, json.loads(miscounts)
        )
    made = ((file, _table(file, rows[name], schemas[name])) for name, file in files.items())
    return made, left_out(graph, labels, len(facts), "graphrag"), unused


def _parquet(table: Any) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return bytes(sink.getvalue())


def untouched_stores(folder: Path) -> set[str]:
    """The tables, snapshots and vectors in a folder, whether or not a graph has them."""
    return {path.name for pattern in ("*.parquet", "*.graphml", "lancedb") for path in folder.glob(pattern)}


def _level_rows(
    levels: list[Properties], entities: list[Properties], is_described: bool
) -> Iterator[Properties]:
    by_position = {row[POSITION]: row for row in entities if POSITION in row}
    for level in levels:
        row = {name: value for name, value in level.items() if name not in _MARKS}
        if OF_ENTITY not in level:
            yield row
        elif entity := by_position.get(level[OF_ENTITY]):
            copies = entity | {"title": entity.get("title", entity.get("name"))}
            followed = (name for name in _COPIED if name in row and name not in level.get(_OWN, ()))
            row |= {name: copies[name] for name in followed if copies.get(name) is not None}
            if _COPIES_SOURCES in level and not _has_sources_of(level, entity):
                row["source_id"] = ",".join(entity.get("text_unit_ids", ()))
            if is_described and level.get(_DIFFERS_FROM) != digest(entity.get("description")):
                row["description"] = entity.get("description")
            yield row


def _schema(recorded: Properties) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(as_bytes(to_native(recorded["schema"]))))


def _entity_rows(
    entities: dict[int, Properties], facts: list[Relationship], columns: list[str]
) -> list[Properties]:
    """A stub is no row until it has sources. Then it gets the other columns that GraphRAG needs."""
    rows = [row for row in entities.values() if _is_row(row) and (POSITION in row or "id" in row)]
    title = _title_column(columns)
    degrees = Counter(end for fact in facts for end in (fact.start, fact.end))
    numbers = [row["human_readable_id"] for row in rows if isinstance(row.get("human_readable_id"), int)]
    linked = [
        (n, row)
        for n, row in entities.items()
        if row.keys() & {POSITION, "id", "text_unit_ids"} == {"text_unit_ids"}
    ]
    for number, (node, row) in enumerate(sorted(linked, key=lambda pair: pair[1].get(title, "")), 1):
        filled = {
            "id": _id_of_stub(row),
            "human_readable_id": max(numbers, default=-1) + number,
            "type": "",
            "description": "",
            "frequency": len(row["text_unit_ids"]),
            "degree": degrees[node],
        }
        rows.append({name: value for name, value in filled.items() if name in columns} | row)
    return rows


def _index_new_rows(rows: list[Properties]) -> None:
    """Where pandas has stored its index, an empty cell would turn that into floats."""
    if indexes := [row[_PANDAS_INDEX] for row in rows if isinstance(row.get(_PANDAS_INDEX), int)]:
        for number, row in enumerate((row for row in rows if _PANDAS_INDEX not in row), max(indexes) + 1):
            row[_PANDAS_INDEX] = number


def _is_row(entity: Properties) -> bool:
    """A stub that was given sources, and has lost them again to an undo, is a stub once more."""
    return "text_unit_ids" in entity or (
        not entity.keys().isdisjoint({POSITION, "id"}) and entity.get("id") != _id_of_stub(entity)
    )


def _id_of_stub(entity: Properties) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"kg://{entity.get('title', entity.get('name'))}"))


def _table(file: str, rows: list[Properties], schema: Any) -> Any:
    added = sorted({column for row in rows for column in row} - {POSITION, *schema.names})
    fields, columns = [], []
    for column in (*schema.names, *added):
        field = schema.field(column) if column in schema.names else None
        values = [row.get(column) for row in rows]
        is_used = any(value is not None for value in values)
        if field is not None and field.metadata == _ADDED and not is_used:
            continue
        untyped = field is None or (field.type == pa.null() and is_used)
        try:
            columns.append(to_column(values, None if untyped or field is None else field.type))
        except (pa.ArrowException, ValueError, TypeError) as error:
            raise KgworkError(
                f"{column} does not fit its column in {file} ({error}). Correct it, or use --format apoc."
            ) from error
        metadata = _ADDED if field is None else None
        fields.append(pa.field(column, columns[-1].type, metadata=metadata) if untyped else field)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, _metadata(schema, len(rows))))


def _metadata(schema: Any, length: int) -> dict[bytes, bytes]:
    metadata = dict(schema.metadata or {})
    if pandas := schema.pandas_metadata:
        for index in pandas.get("index_columns", []):
            if isinstance(index, dict):  # a RangeIndex, which records the number of rows
                index["stop"] = index["start"] + index["step"] * length
        metadata[b"pandas"] = json.dumps(pandas).encode()
    return metadata
