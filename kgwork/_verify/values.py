"""The text and the vectors in a value, however deeply it nests them."""

import base64
import contextlib
import re
from typing import Any, NamedTuple

import msgspec
import numpy as np

from kgwork._verify.words import unescaped

_SHORTEST_VECTOR = 4
_SMALLEST_NUMBER = 100_000  # a smaller one is a count or a position
_LARGEST_NUMBER = 1e18
_BASE64 = re.compile(r"[A-Za-z0-9+/]{64}[A-Za-z0-9+/\r\n]*+=*\s*")
_LONGEST_KEY = 128  # characters: longer base64 that is no text is a vector, and would give words by chance
_TRIED = 64  # characters of base64, to tell text from a vector


class Content(NamedTuple):
    texts: list[str]
    vectors: list[Any]


def content_of(value: Any, fields: set[str] | None = None) -> Content:
    """The names of its fields are added to `fields`."""
    content = Content([], [])
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            if (nested := _nested(value)) is None:
                content.texts.append(unescaped(value))
            else:
                waiting.append(nested)
        elif isinstance(value, dict):
            if fields is not None:
                fields.update(value)
            waiting += value.values()
        elif isinstance(value, list | tuple):
            if _is_vector(value):
                content.vectors.append(value)
            else:
                waiting += value
        elif isinstance(value, np.ndarray):
            content.vectors.append(value)
        elif isinstance(value, bytes):
            waiting.append(value.decode(errors="replace"))
        elif (
            type(value) in (int, float)
            and _SMALLEST_NUMBER <= abs(value) < _LARGEST_NUMBER
            and value == int(value)
        ):
            content.texts.append(str(int(value)))
    return content


def _is_vector(values: list[Any] | tuple[Any, ...]) -> bool:
    if len(values) < _SHORTEST_VECTOR or type(values[0]) not in (int, float):
        return False
    types = set(map(type, values))
    return types == {float} or (types == {int, float} and max(map(abs, values)) < _LARGEST_NUMBER)


def _nested(text: str) -> Any:
    """What a text holds as JSON or as base64. None if it is plain."""
    if text[:1] in ("{", "["):
        with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            value = msgspec.json.decode(text)
            return [*value, *value.values()] if isinstance(value, dict) else value
    elif _BASE64.fullmatch(text) and not text[:_TRIED].islower():
        try:
            base64.b64decode(text[:_TRIED])[:-3].decode("utf-8")
        except UnicodeError:
            return [] if len(text) > _LONGEST_KEY else None
        digits = "".join(text.split()).rstrip("=")  # it may be cut short
        return base64.b64decode(digits[: -1 if len(digits) % 4 == 1 else None] + "==")
    return None
