"""Measure vectors in their JSON. Turning each value into a float would take many times as long."""

import re
import sqlite3
from collections.abc import Sequence

import msgspec
import numpy as np

from kgwork._base.text import as_json
from kgwork._graph.vectors import Measured, measured

_NOT_ZERO = re.compile(b"[1-9]")  # the exponent of a zero is never written
_decode_lazily = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def measure(db: sqlite3.Connection, name: str, ids: Sequence[int], *, relationships: bool) -> Measured:
    table = "relationships" if relationships else "nodes"
    query = f"SELECT id, CAST(properties AS BLOB) FROM {table} WHERE id IN (SELECT value FROM json_each(?))"
    stored = ((element, _decode_lazily(text)) for element, text in db.execute(query, [as_json(list(ids))]))
    lengths = {element: _signed_length(bytes(values[name])) for element, values in stored if name in values}
    return measured(list(lengths), list(lengths.values()))


def _signed_length(value: bytes) -> int:
    if not value.startswith(b"[") or value == b"[]":
        return 0
    # The signs of a text or a tagged float such as NaN, of false, of true or null, and of a list.
    if any(value.find(sign, 1) > 0 for sign in b'"lu['):
        return -len(_decode_items(value))
    length = int(np.count_nonzero(np.frombuffer(value, np.uint8) == ord(","))) + 1
    return length if _NOT_ZERO.search(value) else -length
