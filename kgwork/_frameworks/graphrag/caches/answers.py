"""The rows of GraphRAG's cache: what a model answered, in the shape that each version gives it."""

import html
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from kgwork._frameworks.companions.forgotten import Extracted, Names
from kgwork._frameworks.companions.traces import text_in
from kgwork._graph.store import Vector

COMPLETE = "<|COMPLETE|>"
_FIELDS = "<|>"
# A model may leave out the delimiter between two lines.
_BETWEEN = re.compile(r'##|<\|COMPLETE\|>|\n(?=\("(?:entity|relationship)"<\|>)')
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_CLAIM_FIELDS = 7
_VECTOR = re.compile(rb'"embedding": ?\[|\[(?=-?[0-9])')
_IS_EMBEDDING = re.compile(rb'"embedding": ?\[|^\{"result": ?\[\[')
_HEAD_BYTES, _HEAD_VALUES = 400, 8
_REQUEST = "input", "history"  # before version 3, a row had its request too


class Record(NamedTuple):
    """A line of an extraction."""

    line: str
    items: tuple[Names, ...]  # the entity or the fact; of a claim, its subject and its object
    description: str
    extracted: Extracted | None = None  # a claim has none


class Answer(NamedTuple):
    stored: dict[str, Any]
    text: str
    records: list[Record]

    @property
    def request(self) -> str:
        return text_in([self.stored.get(name) for name in _REQUEST])

    def rewritten(self, records: list[Record]) -> bytes:
        """With only these lines, and without its request, which GraphRAG never reads."""
        text = self.text
        if records != self.records:
            text = "\n##\n".join(record.line for record in records) + COMPLETE * (COMPLETE in text)
        stored = {name: value for name, value in self.stored.items() if name not in _REQUEST}
        return json.dumps(_replaced(stored, self.text, text), ensure_ascii=False).encode()


def is_cached(content: bytes) -> bool:
    return content.startswith(b'{"result"')


def is_embedding(content: bytes) -> bool:
    return _IS_EMBEDDING.search(content, 0, _HEAD_BYTES) is not None


def answer_in(content: bytes) -> Answer | None:
    """None for a row that was cut short, or that has no text where a known version puts it."""
    try:
        stored = msgspec.json.decode(content)
        result = stored["result"]
        if isinstance(result, list):  # the noun phrases that the fast method found
            phrases = [Record(phrase, ((name_of(phrase),),), "") for phrase in result]
            return Answer(stored, "\n".join(result), phrases)
        if not isinstance(result, str):
            result = result.get("response", result)["choices"][0]["message"]["content"] or ""
        return Answer(stored, result, list(_records(result)) if _FIELDS in result else [])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, LookupError, TypeError, AttributeError):
        return None


@lru_cache(maxsize=2**16)  # a cache repeats each name many times
def name_of(text: str) -> str:
    """As GraphRAG stores it. Its first versions kept the quotes that a model put around a name."""
    return _clean(text.upper()).strip('" ')


def fingerprint(vector: Vector) -> bytes:
    """The first values tell the dense vectors of a model apart, and are far quicker to read than all."""
    head = vector[:_HEAD_VALUES]
    return (head if len(set(head.tolist())) == _HEAD_VALUES else vector).astype("<f4").tobytes()


def fingerprints_in(content: bytes) -> Iterator[bytes]:
    """Of a row of embeddings. An empty one stands for a vector that cannot be read."""
    at = 0
    while (start := _VECTOR.search(content, at)) and (at := content.find(b"]", start.end())) > 0:
        try:
            head = content[start.end() : min(at, start.end() + _HEAD_BYTES)].split(b",")[:_HEAD_VALUES]
            values = np.array(list(map(float, head)), "<f4")
            if len(set(values.tolist())) < _HEAD_VALUES:
                values = np.array(list(map(float, content[start.end() : at].split(b","))), "<f4")
            yield fingerprint(values)
        except ValueError:
            yield b""
    if at <= 0:
        yield b""


def _records(text: str) -> Iterator[Record]:
    lines = [line.strip() for line in _BETWEEN.split(text)]
    # GraphRAG takes the end mark for a part of the last line, and so cannot read that line's weight.
    is_joined = COMPLETE in text and not text.partition(COMPLETE)[0].rstrip().endswith("##")
    records = [line for line in lines if _FIELDS in line]
    for line in records:
        fields = line.removeprefix("(").removesuffix(")").split(_FIELDS)
        kind, *names = (name_of(field) for field in fields[:3])
        if kind.endswith("ENTITY") and len(fields) >= 4:
            found = Extracted((names[0],), _clean(fields[3]), type=names[1])
        elif kind.endswith("RELATIONSHIP") and len(fields) >= 5:
            weight = 1.0 if is_joined and line is records[-1] else _weight(fields[-1])
            found = Extracted(tuple(sorted(names)), _clean(fields[3]), weight=weight)
        elif len(fields) >= _CLAIM_FIELDS:
            yield Record(
                line, tuple((name,) for name in (kind, names[0]) if name != "NONE"), fields[6].strip()
            )
            continue
        else:
            yield Record(line, (), line)
            continue
        yield Record(line, (found.names,), found.description, found)


def _weight(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        return 1.0


def _clean(text: str) -> str:
    text = html.unescape(text.strip())
    return text if text.isprintable() else _CONTROLS.sub("", text)


def _replaced(value: Any, old: str, new: str) -> Any:
    """A response has its text in several places."""
    if isinstance(value, dict):
        return {name: _replaced(part, old, new) for name, part in value.items()}
    if isinstance(value, list):
        return [_replaced(part, old, new) for part in value]
    return new if value == old else value
