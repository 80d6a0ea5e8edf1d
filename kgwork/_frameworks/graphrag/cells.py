"""Parquet cells as property values, and back without loss.

A graph stores simple values and lists of them. Any other cell is kept as JSON text or, where JSON would
not bring it back exactly, as Arrow's own bytes. The column's type tells which it is.
"""

import base64
import json
from functools import partial
from typing import Any

import pyarrow as pa

from kgwork._graph.values import Value, from_native, to_native

_SCALARS = (
    pa.null(),
    pa.bool_(),
    pa.float32(),
    pa.float64(),
    pa.string(),
    pa.large_string(),
    pa.string_view(),
)


def to_values(column: Any) -> list[Value]:
    if _is_simple(column.type):
        return [from_native(cell) for cell in column.to_pylist()]
    if _is_list(column.type) and _is_json_scalar(column.type.value_type):
        return [
            json.dumps(cell) if cell and None in cell else from_native(cell) for cell in column.to_pylist()
        ]
    if _is_like_json(column.type):
        # Sorted, so that what a repair writes is read back the same, in any order of the column's fields.
        as_text = partial(json.dumps, ensure_ascii=False, sort_keys=True)
        return [None if cell is None else as_text(cell) for cell in column.to_pylist()]
    return [from_native(_serialized(column.slice(row, 1))) for row in range(len(column))]


def to_column(values: list[Value], kind: Any) -> Any:
    """A `kind` of None is inferred."""
    cells = [to_native(value) for value in values]
    if kind is None or _is_simple(kind):
        return pa.array([_as_its_type(cell, kind) for cell in cells], kind)
    if _is_like_json(kind):
        decoded = (json.loads(cell) if isinstance(cell, str) else _as_its_type(cell, kind) for cell in cells)
        return pa.array(list(decoded), kind)
    streams = (None if cell is None else pa.ipc.open_stream(as_bytes(cell)) for cell in cells)
    pieces = [pa.nulls(1, kind) if stream is None else stream.read_all()[0] for stream in streams]
    return pa.chunked_array([chunk for piece in pieces for chunk in getattr(piece, "chunks", [piece])], kind)


def as_bytes(cell: bytes | str) -> bytes:
    """On the way through an APOC export, bytes become text."""
    return base64.b64decode(cell, validate=True) if isinstance(cell, str) else cell


def _as_its_type(cell: Any, kind: Any) -> Any:
    """So do a NaN and an infinity."""
    if isinstance(cell, list) and kind is not None and _is_list(kind) and str in map(type, cell):
        if pa.types.is_string(kind.value_type):  # lists of ids, which are the bulk of the cells
            return cell
        return [_as_its_type(item, kind.value_type) for item in cell]
    if kind is None or not isinstance(cell, str):
        return cell
    return as_bytes(cell) if _is_binary(kind) else float(cell) if pa.types.is_floating(kind) else cell


def _serialized(cell: Any) -> bytes | None:
    if cell.null_count:
        return None
    table, sink = pa.table({"cell": cell}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())


def _is_binary(kind: Any) -> bool:
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _is_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _is_simple(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_simple(kind.value_type)
    return kind in _SCALARS or _is_binary(kind) or (pa.types.is_integer(kind) and kind != pa.uint64())


def _is_json_scalar(kind: Any) -> bool:
    return _is_simple(kind) and not _is_binary(kind)


def _is_like_json(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return all(_is_like_json(field.type) for field in kind)
    return _is_like_json(kind.value_type) if _is_list(kind) else _is_json_scalar(kind)
