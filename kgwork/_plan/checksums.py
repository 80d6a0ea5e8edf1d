"""A checksum of a node with its relationships, which a run can keep up to date from its own changes alone.

It is a sum with a term for each property and each relationship. So whatever it is off by is someone
else's change, however many of the plan's repairs have touched the node before.
"""

from collections.abc import Collection, Iterable, Iterator

from kgwork._graph.model import Node, Relationship
from kgwork._graph.recorded import (
    NodeRelabelled,
    NodeUpdated,
    Recorded,
    RelationshipCreated,
    RelationshipDeleted,
    RelationshipUpdated,
)
from kgwork._graph.values import Properties, digest
from kgwork._plan.repair import Naming

MODULUS = 2**62


def checksum(node: Node, relationships: Iterable[Relationship], naming: Naming) -> int:
    total = term(node.labels) + property_terms("", node.properties, naming)
    for relationship in relationships:
        for way in _ways(node.id, relationship.start, relationship.type, relationship.end, naming):
            total += term(way) + property_terms(way, relationship.properties, naming)
    return total % MODULUS


def differences(change: Recorded, watched: Collection[int], naming: Naming) -> Iterator[tuple[int, int]]:
    """What a change that was made adds to the checksums of these nodes."""
    if isinstance(change, NodeUpdated) and change.node in watched:
        yield (
            change.node,
            property_terms("", change.after, naming) - property_terms("", change.before, naming),
        )
    elif isinstance(change, NodeRelabelled) and change.node in watched:
        yield change.node, term(change.after) - term(change.before)
    elif isinstance(change, RelationshipCreated | RelationshipDeleted | RelationshipUpdated):
        edge = change.edge
        for node in (node for node in {edge.start, edge.end} if node in watched):
            for way in _ways(node, edge.start, edge.type, edge.end, naming):
                if isinstance(change, RelationshipUpdated):
                    yield (
                        node,
                        property_terms(way, change.after, naming)
                        - property_terms(way, change.before, naming),
                    )
                else:
                    sign = 1 if isinstance(change, RelationshipCreated) else -1
                    yield node, sign * (term(way) + property_terms(way, edge.properties, naming))


def _ways(node: int, start: int, name: str, end: int, naming: Naming) -> list[str]:
    ways = ("at", "at") if naming.undirected else ("from", "to")
    return [f"{way} {name}" for way, at in zip(ways, (start, end), strict=True) if at == node]


def property_terms(place: str, properties: Properties, naming: Naming) -> int:
    content = naming.content(properties).items()
    return sum(term([place, name, value]) for name, value in content if value is not None)


def term(value: object) -> int:
    return int(digest(value)[:15], 16)
