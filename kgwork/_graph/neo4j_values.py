"""Property values on their way to and from Neo4j.

The driver changes some temporal values: it reads offset `Z` as zone `[UTC]`, drops the seconds of an
offset, and cannot read years past 9999. So these cross the wire as the server's own text.
"""

import re
from sys import intern
from typing import Any

from neo4j.spatial import CartesianPoint, Point, WGS84Point

from kgwork._graph.values import TEMPORAL_TAGS, UNREAD, Properties, Value, from_native, tag_of, to_native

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

_EXACT = f"""CASE
    WHEN v IS :: {_TEMPORAL} THEN {_AS_TEXT.format("v")}
    WHEN v IS :: {_TEMPORAL_LIST} AND size(v) > 0 THEN [item IN v | {_AS_TEXT.format("item")}]
    ELSE v END"""
# Cypher for the property `k` of all `elements`. Most columns are text, which one test tells.
READ_COLUMN = f"""[column IN [[x IN elements | x[k]]] |
    CASE WHEN column IS :: LIST<STRING> THEN column ELSE [v IN column | {_EXACT}] END][0]"""

# Cypher that gives `x` the properties of a `row` made by `to_row`.
WRITE_CLAUSE = f"""SET x += row.plain
    FOREACH (t IN row.temporal |
        SET x[t.name] = [parsed IN [[p IN t.parts | {_PARSE}]] |
            CASE WHEN t.many THEN parsed ELSE parsed[0] END][0])"""


def from_columns(names: list[str], columns: list[list[Any] | None], count: int) -> list[Properties]:
    """The properties of `count` elements, from a READ_COLUMN for each name, or None where it was not read."""
    elements: list[Properties] = [{} for _ in range(count)]
    for name, column in zip(map(intern, names), columns, strict=True):
        if column is None:
            for properties in elements:
                properties[name] = UNREAD
            continue
        for properties, value in zip(elements, column, strict=True):
            if value is not None:  # or else another writer removed it while it was being read
                properties[name] = value if type(value) is str else _read(value)
    return elements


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


def to_row(properties: Properties) -> dict[str, Any]:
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
    return {"plain": plain, "temporal": temporal}


def _parts(tag: str, text: str) -> list[str | None]:
    zoned = _ZONED.fullmatch(text) if tag in ("datetime", "time") else None
    return list(zoned.groups()) if zoned else [text]


def _point(value: Value) -> Point:
    srid, *coordinates = value["point"]
    return (WGS84Point if srid in _WGS84_SRIDS else CartesianPoint)(to_native(coordinates))
