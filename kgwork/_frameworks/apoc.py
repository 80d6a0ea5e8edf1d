"""APOC JSON, as `apoc.export.json.all` writes it: four layouts in, JSON Lines out."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import replacing, require_size, too_deep
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import AXES, NON_FINITE, SRIDS, Properties, Value, from_native, plain

APOC_BEGINS = r'\{"type": ?"(node|relationship)", ?"id":'

_NOT_SPACE = re.compile(r"\S")
_NUMBER_SPELT = {text: float(text) for text in NON_FINITE.values()}
_KINDS = {
    "duration": "duration",
    "bytes": "byte string",
    "float": "non-finite number",
    "unsupported": "unknown value",
}


class _ApocNode(msgspec.Struct):
    id: str | int
    labels: list[str] | None = None
    properties: dict[str, Any] | None = None


class _ApocEdge(msgspec.Struct):
    label: str
    start: _ApocNode
    end: _ApocNode
    properties: dict[str, Any] | None = None


def read_apoc(path: Path) -> Subgraph:
    graph = Subgraph([], [])
    numbers: dict[str, int] = {}
    listed: set[str] = set()

    def number_of(node: _ApocNode) -> int:
        """An end that the file does not list as a node is kept, as the relationship describes it."""
        if str(node.id) not in numbers:
            numbers[str(node.id)] = len(graph.nodes)
            graph.nodes.append(_node(len(graph.nodes), node))
        return numbers[str(node.id)]

    for position, element in enumerate(_elements(path), 1):
        try:
            kind = element.get("type") if isinstance(element, dict) else None
            if kind == "node":
                node = msgspec.convert(element, _ApocNode)
                if str(node.id) in listed:
                    raise ValueError(f"the node id {node.id} is used twice")
                listed.add(str(node.id))
                number = number_of(node)
                graph.nodes[number] = _node(number, node)
            elif kind == "relationship":
                found = msgspec.convert(element, _ApocEdge)
                ends = number_of(found.start), number_of(found.end)
                graph.relationships.append(
                    Relationship(0, _name(found.label), *ends, _properties(found.properties))
                )
            else:
                raise ValueError('its "type" is neither "node" nor "relationship"')
            msgspec.json.encode(element)  # refuses half of a surrogate pair, as both stores would
        except (msgspec.ValidationError, ValueError, OverflowError) as error:
            raise KgworkError(
                f"{path}, element {position}: {error}. Correct it, or export again with apoc.export.json.all."
            ) from error
    return graph


def _elements(path: Path) -> Iterator[Any]:
    for value in _json_values(path):
        if isinstance(value, dict) and "type" not in value and value and value.keys() <= {"nodes", "rels"}:
            for part in value.values():
                yield from (
                    part.values() if isinstance(part, dict) else part if isinstance(part, list) else [part]
                )
        else:
            yield from value if isinstance(value, list) else [value]


def _json_values(path: Path) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    try:
        require_size(path, 16 * 1024)
        text = path.read_text(encoding="utf-8-sig")
        while start := _NOT_SPACE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            yield value
    except UnicodeDecodeError as error:
        raise KgworkError(
            f"{path} is not UTF-8 text. Save the export as UTF-8, or name a GraphRAG or LightRAG folder."
        ) from error
    except RecursionError as error:
        raise too_deep(path) from error
    except ValueError as error:
        raise KgworkError(
            f"{path} is not valid JSON: {error}. If it was cut short, export it again."
        ) from error


def _name(name: str) -> str:
    if not name or "\0" in name:
        raise ValueError(f"{name!r} cannot be a label, a type or a property name")
    return name


def _node(number: int, node: _ApocNode) -> Node:
    return Node(
        number, tuple(sorted({_name(label) for label in node.labels or ()})), _properties(node.properties)
    )


def _properties(properties: dict[str, Any] | None) -> Properties:
    return {
        _name(name): _value(name, value) for name, value in (properties or {}).items() if value is not None
    }


def _value(name: str, value: Any) -> Value:
    if not isinstance(value, list):
        return _scalar(name, value)
    kinds = set(map(type, value))
    if str in kinds and len(kinds) > 1:
        value = list(map(_as_number, value))
        kinds = set(map(type, value))
    if kinds in ({float}, {int, float}):  # Neo4j stores such a list as floats
        return from_native(list(map(float, value)))
    if len(kinds) > 1:
        raise ValueError(f"{name} mixes types in a list, which a graph cannot store")
    return [_scalar(name, item) for item in value]


def _as_number(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as text. Among numbers, that text is a number."""
    return _NUMBER_SPELT.get(value, value) if isinstance(value, str) else value


def _scalar(name: str, value: Any) -> Value:
    if isinstance(value, dict) and (crs := str(value.get("crs")).lower()) in SRIDS:
        coordinates = [
            _as_number(value.get(axis)) for axis in AXES[crs[:3]][: 3 if crs.endswith("3d") else 2]
        ]
        if all(type(coordinate) in (int, float) for coordinate in coordinates):
            return {"point": [SRIDS[crs], *(from_native(float(coordinate)) for coordinate in coordinates)]}
    if value is None or isinstance(value, dict | list):
        raise ValueError(f"{name} holds nested JSON, which a graph can store only as a string")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError(f"{name} holds an integer of more than 64 bits")
    return from_native(value)


def write_apoc(pages: Iterable[Subgraph], path: Path) -> list[str]:
    """Returns notes on the values that an import will not bring back as they were."""
    as_text: Counter[tuple[str, str]] = Counter()
    ends: dict[int, msgspec.Raw] = {}
    relationships: list[Relationship] = []  # they go last
    with replacing(path) as file:
        for page in pages:
            relationships += page.relationships
            for node in page.nodes:
                as_text.update(_turned_into_text(node.properties))
                described = _described({"id": str(len(ends)), "labels": node.labels}, node.properties)
                ends[node.id] = msgspec.Raw(msgspec.json.encode(described))
                file.write(msgspec.json.encode({"type": "node", **described}) + b"\n")
        for number, relationship in enumerate(relationships):
            if relationship.start not in ends or relationship.end not in ends:
                raise KgworkError("The graph changed while it was being exported. Export it again.")
            as_text.update(_turned_into_text(relationship.properties))
            head = {"type": "relationship", "id": str(number), "label": relationship.type}
            described = _described(head, relationship.properties)
            described |= {"start": ends[relationship.start], "end": ends[relationship.end]}
            file.write(msgspec.json.encode(described) + b"\n")
    return _notes(as_text)


def _turned_into_text(properties: Properties) -> Iterator[tuple[str, str]]:
    """The kind and the property of each such value. Points come back, as does a NaN among finite numbers."""
    for name, value in properties.items():
        items = value if type(value) is list else [value]
        if items and type(items[0]) is dict and all(type(item) is dict for item in items):
            tags = (tag for item in items for tag in item if tag != "point")
            yield from ((_KINDS.get(tag, "date or time"), name) for tag in tags)


def _notes(as_text: Counter[tuple[str, str]]) -> list[str]:
    parts = []
    for kind in sorted({kind for kind, _ in as_text}):
        counts = {name: count for (its_kind, name), count in sorted(as_text.items()) if its_kind == kind}
        plural = "dates and times" if kind == "date or time" else f"{kind}s"
        parts.append(f"{counted(sum(counts.values()), kind, plural)} ({listing(counts)})")
    said = "This is not an exact backup. JSON holds these as text, and an import leaves them so"
    return [f"{said}: {', '.join(parts)}."] if parts else []


def _described(head: dict[str, Any], properties: Properties) -> dict[str, Any]:
    """APOC leaves out empty labels and properties."""
    head["properties"] = {name: plain(value) for name, value in sorted(properties.items())}
    return {name: value for name, value in head.items() if value}
