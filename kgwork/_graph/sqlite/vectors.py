"""Pass over vectors in an element's JSON, and measure them there. To parse one takes many times as long."""

import re
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Container, Sequence
from typing import TypeAlias

import msgspec
import numpy as np

from kgwork._base.text import as_json
from kgwork._graph.vectors import Measured, measured

LONG = 1_000  # characters. A shorter list is as quick to parse.

_NOT_ZERO = re.compile("[1-9]")  # the exponent of a zero is never written
_INFINITIES = [{"float": "inf"}, {"float": "-inf"}]
_decode_lazily = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

_Place: TypeAlias = tuple[str, str]  # a table and a property


def split_off_vectors(text: str) -> tuple[dict[str, msgspec.Raw], dict[str, str]]:
    """An element's properties as JSON, with null for each long list of numbers; and those lists."""
    kept, vectors, done, at = list[str](), {}, 0, 0
    while (colon := text.find('":[', at)) > 0:
        # Inside a text a quote is escaped, so this shape is a key.
        quote, first, at = text.rfind('"', 0, colon), colon + 2, colon + 3
        if text[quote - 1] in "{," and (name := text[quote + 1 : colon]).isidentifier():
            vector = text[first : text.find("]", first) + 1]
            if len(vector) >= LONG and _has_only_numbers(vector):
                kept += text[done:first], "null"
                vectors[name], done, at = vector, first + len(vector), first + len(vector)
    stored = _decode_lazily("".join([*kept, text[done:]]))
    if all(bytes(stored.get(name, b"")) == b"null" for name in vectors):
        return stored, vectors
    return _decode_lazily(text), {}  # one was inside another value


class Measurements:
    """A scan has each vector at hand, so it measures them, and an audit need not read them again."""

    def __init__(self) -> None:
        self._scanned: dict[_Place, tuple[array[int], array[int]]] = defaultdict(
            lambda: (array("q"), array("i"))
        )

    def clear(self) -> None:
        self._scanned.clear()

    def add(self, table: str, element: int, vectors: dict[str, str], wanted: Container[str]) -> None:
        for name, vector in vectors.items():
            if name in wanted:
                ids, lengths = self._scanned[table, name]
                ids.append(element)
                lengths.append(_signed_length(vector))

    def among(self, table: str, name: str, ids: Sequence[int]) -> tuple[Measured, list[int]]:
        """Those that the scan has measured, and the ids of the others."""
        scanned, lengths = map(np.array, self._scanned[table, name])
        asked = np.asarray(ids, np.int64)
        is_asked = np.isin(scanned, asked)
        return measured(scanned[is_asked], lengths[is_asked]), asked[~np.isin(asked, scanned)].tolist()


def measure(db: sqlite3.Connection, table: str, name: str, ids: Sequence[int]) -> Measured:
    query = f"SELECT id, properties FROM {table} WHERE id IN (SELECT value FROM json_each(?))"
    lengths = {}
    for element, text in db.execute(query, [as_json(list(ids))]):
        stored, vectors = split_off_vectors(text)
        if name in vectors:
            lengths[element] = _signed_length(vectors[name])
        elif name in stored:
            lengths[element] = _signed_length_of(msgspec.json.decode(stored[name]))
    return measured(list(lengths), list(lengths.values()))


def _has_only_numbers(listed: str) -> bool:
    """The signs are those of a text or a tagged value, of false, of true or null, and of an inner list."""
    return not ('"' in listed or "l" in listed or "u" in listed or listed.find("[", 1) > 0)


def _signed_length(numbers: str) -> int:
    length = int(np.count_nonzero(np.frombuffer(numbers.encode(), np.uint8) == ord(","))) + 1
    return length if _NOT_ZERO.search(numbers) else -length


def _signed_length_of(value: object) -> int:
    if not isinstance(value, list):
        return 0
    is_usable = any(value) and all(type(item) in (int, float) or item in _INFINITIES for item in value)
    return len(value) if is_usable else -len(value)
