"""Property values, held in memory in the same exact form that kgwork stores.

Booleans, integers, finite floats, strings and lists are themselves. A graph cannot store a map, so
a one-key dict is free to tag the rest:

    {"datetime": "2024-03-31T02:30+02:00[Europe/Berlin]"}   likewise the other TEMPORAL_TAGS
    {"point": [4326, 13.4, 52.5]}                           the SRID, then the coordinates
    {"bytes": "AAE="}
    {"float": "nan"}                                        or "inf", "-inf"
    {"unsupported": "..."}                                  seen, but cannot be written back
"""

import base64
import hashlib
import math
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, TypeGuard

import msgspec

Value: TypeAlias = Any
Properties: TypeAlias = dict[str, Value]
Key: TypeAlias = str | int

UNREAD = {"unread": True}  # in a scan, for a value of which only the presence matters
TEMPORAL_TAGS = ("date", "time", "localtime", "datetime", "localdatetime", "duration")
SRIDS = {"wgs-84": 4326, "wgs-84-3d": 4979, "cartesian": 7203, "cartesian-3d": 9157}
AXES = {"wgs": ("longitude", "latitude", "height"), "car": ("x", "y", "z")}
NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}

_canonical = msgspec.json.Encoder(order="sorted").encode


def same(left: Value, right: Value) -> bool:
    """Equal in type too: 1, 1.0 and true all differ, as do 0.0 and -0.0."""
    return left == right if type(left) is str else _canonical(left) == _canonical(right)


def digest(value: Value) -> str:
    return _OF_NO_PROPERTIES if value == {} else _hashed(value)


def _hashed(value: Value) -> str:
    return hashlib.sha256(_canonical(value)).hexdigest()[:32]


_OF_NO_PROPERTIES = _hashed({})  # as most relationships have


def texts_in(value: Value) -> Iterator[str]:
    """The strings in it, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner) if isinstance(inner, str | list | dict) else ()


def byte_size(value: Value) -> int:
    return len(_canonical(value))


def rough_size(properties: Properties) -> int:
    """In bytes. It spares an embedding the time that spelling out its numbers takes."""
    return sum(
        20 * len(value) if type(value) is list and value and type(value[0]) is float else byte_size(value)
        for value in properties.values()
    )


def is_key(value: Value) -> TypeGuard[Key]:
    """Whether a node or relationship can be looked up by this value."""
    return type(value) is str or type(value) is int


def are_keys(values: Iterable[Value]) -> bool:
    """For a long list, this is several times as fast as asking of each item."""
    return {*map(type, values)} <= {str, int}


def tag_of(value: Value) -> str | None:
    """The tag of a tagged value, or of the items of a list."""
    if type(value) is list and value:
        value = value[0]
    return next(iter(value)) if type(value) is dict else None


def unwritable(properties: Properties) -> str | None:
    """The name of a property whose value could not be written back."""
    for name, value in properties.items():
        if type(value) in (dict, list) and tag_of(value) == "unsupported":
            return name
    return None


def from_native(value: Any) -> Value:
    """Tag the plain Python values that JSON cannot hold."""
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if isinstance(value, bytes | bytearray):
        return {"bytes": base64.b64encode(value).decode()}
    # One sum spares an embedding the test of each item.
    if isinstance(value, list) and value and isinstance(value[0], float) and not math.isfinite(sum(value)):
        return [from_native(item) for item in value]
    return value


def to_native(value: Value) -> Any:
    """The inverse of `from_native`. Other tags stay."""
    if type(value) is list and dict in map(type, value):
        return [to_native(item) for item in value]
    match value:
        case {"float": text}:
            return float(text)
        case {"bytes": text}:
            return base64.b64decode(text)
    return value


def plain(value: Value) -> Any:
    """As plain JSON, the way APOC writes it. Times, durations and bytes become strings."""
    match value:
        case list() if dict in map(type, value):
            return [plain(item) for item in value]
        case {"point": [srid, *coordinates]}:
            crs = next(name for name, number in SRIDS.items() if number == srid)
            return {"crs": crs, **dict(zip(AXES[crs[:3]], [*plain(coordinates), None], strict=False))}
        case {"float": text}:
            return NON_FINITE[text]
        case dict():
            return next(iter(value.values()))
    return value
