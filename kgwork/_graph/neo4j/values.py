"""Property values on their way to and from Neo4j.

The driver changes some temporal values: it reads offset `Z` as zone `[UTC]`, drops the seconds of an
offset, and cannot read years past 9999. So these cross the wire as the server's own text.
"""

import re
from itertools import repeat
from sys import intern
from typing import Any, TypeAlias

from neo4j.spatial import CartesianPoint, Point, WGS84Point

from kgwork._graph.values import TEMPORAL_TAGS, UNREAD, Properties, Value, from_native, tag_of, to_native

# A property's name, the ids of the elements that have it, and its READ_COLUMN unless it was left unread.
Column: TypeAlias = tuple[str, list[int], list[Any] | None]

_TAG_BY_TYPE = {
    "DATE": "date",
    "ZONED TIME": "time",
    "LOCAL TIME": "localtime",
    "ZONED DATETIME": "datetime",
    "LOCAL DATETIME": "localdatetime",
    "DURATION": "duration",
}
_WGS84_SRIDS = (4326, 4979)

_TEMPORAL = " | ".join(_TAG_BY_TYPE)
_TEMPORAL_LIST = " | ".join(f"LIST<{name}>" for name in _TAG_BY_TYPE)
_AS_TEXT = "{{type: valueType({0}), text: toString({0})}}"

# The server cannot parse its own text when an offset has seconds, as in any zone before about 1900.
# So a zoned value is put together from its local part, its offset and its zone.
_ZONED = re.compile(r"(.*:[\d.]+?)(Z|[+-][\d:]+)(?:\[(.+)\])?")
_AT_OFFSET = "datetime({datetime: localdatetime(p[0]), timezone: p[1]})"
_PARSE = f"""CASE t.tag
    WHEN 'datetime' THEN datetime({{datetime: {_AT_OFFSET}, timezone: coalesce(p[2], p[1])}})
    WHEN 'time' THEN time({{time: localtime(p[0]), timezone: p[1]}})
    WHEN 'date' THEN date(p[0])
    WHEN 'localtime' THEN localtime(p[0])
    WHEN 'localdatetime' THEN localdatetime(p[0])
    WHEN 'duration' THEN duration(p[0]) END"""

# Null is of every type, so it is settled with the texts.
_EXACT = f"""CASE
    WHEN v IS :: STRING THEN v
    WHEN v IS :: {_TEMPORAL} THEN {_AS_TEXT.format("v")}
    WHEN v IS :: {_TEMPORAL_LIST} AND size(v) > 0 THEN [item IN v | {_AS_TEXT.format("item")}]
    ELSE v END"""
# Cypher for the property `k` of all `elements`. Most columns are text, which one test tells.
READ_COLUMN = f"""[column IN [[x IN elements | x[k]]] |
    CASE WHEN column IS :: LIST<STRING> THEN column ELSE [v IN column | {_EXACT}] END][0]"""

_SET_TEMPORAL = f"""FOREACH (t IN row[1] |
    SET x[t.name] = [parsed IN [[p IN t.parts | {_PARSE}]] |
        CASE WHEN t.many THEN parsed ELSE parsed[0] END][0])"""


def from_columns(ids: list[int], columns: list[Column]) -> tuple[list[Properties], set[int]]:
    """The properties of these elements, and those that lost one between the reading of its name and value."""
    by_id: dict[int, Properties] = {element: {} for element in ids}
    torn = set()
    for name, having, values in columns:
        name = intern(name)
        for element, value in zip(having, repeat(UNREAD) if values is None else values, strict=False):
            if type(value) is str or value is UNREAD:
                by_id[element][name] = value
            elif value is None:
                torn.add(element)
            else:
                by_id[element][name] = _read(value)
    return [by_id[element] for element in ids], torn


def _read(value: Any) -> Value:
    if isinstance(value, dict):
        return {_TAG_BY_TYPE[value["type"].removesuffix(" NOT NULL")]: value["text"]}
    if isinstance(value, Point):
        return {"point": [value.srid, *map(from_native, value)]}
    if isinstance(value, list) and value and isinstance(value[0], dict | Point):
        return [_read(item) for item in value]
    if isinstance(value, int | float | list | bytes | bytearray):
        return from_native(value)
    return {"unsupported": repr(value)}


def write_clause(rows: list[list[Any]]) -> str:
    """Cypher that gives `x` the properties of a `row` of these. Times are rare, and slow to plan."""
    return "SET x += row[0] " + (_SET_TEMPORAL if any(row[1] for row in rows) else "")


def to_row(properties: Properties, *others: Any) -> list[Any]:
    """The plain values, the times, and then the `others`. A list is much cheaper to send than a map."""
    plain, temporal = {}, []
    for name, value in properties.items():
        if type(value) not in (dict, list):
            plain[name] = value
            continue
        tag = tag_of(value)
        if tag in TEMPORAL_TAGS:
            many = isinstance(value, list)
            parts = [_parts(tag, item[tag]) for item in (value if many else [value])]
            temporal.append({"name": name, "tag": tag, "parts": parts, "many": many})
        elif tag == "point":
            plain[name] = [_point(item) for item in value] if isinstance(value, list) else _point(value)
        else:
            plain[name] = to_native(value)
    return [plain, temporal or None, *others]


def _parts(tag: str, text: str) -> list[str | None]:
    zoned = _ZONED.fullmatch(text) if tag in ("datetime", "time") else None
    return list(zoned.groups()) if zoned else [text]


def _point(value: Value) -> Point:
    srid, *coordinates = value["point"]
    return (WGS84Point if srid in _WGS84_SRIDS else CartesianPoint)(to_native(coordinates))
