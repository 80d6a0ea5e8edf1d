"""Checksums of what an edit reads: one property, a node's labels, the facts of a pair, or a whole node.

They are sums, as in `checksums`, so a run keeps them up to date from its own changes. A part is named
`7.description`, `7:`, `7-9:KNOWS` or `7`. Vectors do not count, since they follow their text.
"""

from collections.abc import Container, Iterable, Iterator

from kgwork._graph.model import Node, Relationship
from kgwork._graph.recorded import (
    NodeCreated,
    NodeDeleted,
    NodeRelabelled,
    NodeUpdated,
    Recorded,
    RelationshipCreated,
    RelationshipUpdated,
)
from kgwork._graph.values import Properties, Value
from kgwork._plan.checksums import property_terms, term
from kgwork._plan.repair import Naming


def pair_part(start: int, type: str, end: int) -> str:
    return f"{min(start, end)}-{max(start, end)}:{type}"


def nodes_of(part: str) -> list[int]:
    """One, or the two of a pair."""
    return [int(node) for node in part.partition(".")[0].partition(":")[0].split("-")]


def node_checksum(node: Node, part: str, naming: Naming) -> int:
    """Without its relationships."""
    number, is_property, name = part.partition(".")
    if is_property:
        return _terms("", {name: node.properties.get(name)}, naming)
    return term(node.labels) + (0 if number.endswith(":") else _terms("", node.properties, naming))


def relationships_checksum(relationships: Iterable[Relationship], naming: Naming) -> int:
    pairs = ((pair_part(r.start, r.type, r.end), r.properties) for r in relationships)
    return sum(term(pair) + _terms(pair, properties, naming) for pair, properties in pairs)


def part_differences(change: Recorded, watched: Container[str], naming: Naming) -> Iterator[tuple[str, int]]:
    """What a change that was made adds to the checksums of these parts."""
    if isinstance(change, NodeCreated):
        node = Node(change.node, change.labels, change.properties)
        parts = str(node.id), f"{node.id}:", *(f"{node.id}.{name}" for name in node.properties)
        yield from ((part, node_checksum(node, part, naming)) for part in parts if part in watched)
    elif isinstance(change, NodeUpdated):
        for name in change.after:
            for part in filter(watched.__contains__, (str(change.node), f"{change.node}.{name}")):
                new, old = (_terms("", {name: side[name]}, naming) for side in (change.after, change.before))
                yield part, new - old
    elif isinstance(change, NodeRelabelled):
        for part in filter(watched.__contains__, (str(change.node), f"{change.node}:")):
            yield part, term(change.after) - term(change.before)
    elif not isinstance(change, NodeDeleted):
        edge = change.edge
        pair = pair_part(edge.start, edge.type, edge.end)
        if touched := [part for part in {pair, str(edge.start), str(edge.end)} if part in watched]:
            if isinstance(change, RelationshipUpdated):
                difference = _terms(pair, change.after, naming) - _terms(pair, change.before, naming)
            else:
                sign = 1 if isinstance(change, RelationshipCreated) else -1
                difference = sign * (term(pair) + _terms(pair, edge.properties, naming))
            yield from ((part, difference) for part in touched)


def _terms(place: str, properties: Properties, naming: Naming) -> int:
    counted = {name: value for name, value in properties.items() if not _is_vector(value)}
    return property_terms(place, counted, naming)


def _is_vector(value: Value) -> bool:
    return type(value) is list and bool(value) and type(value[0]) is float
