"""Find and lock the part of the graph that a batch works on, change it in memory, and write it in bulk."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, TypeVar

from kgwork._graph.model import Node, Projection, Relationship
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, same
from kgwork._plan.footprint import Footprint
from kgwork._plan.repair import Identity, Naming
from kgwork._plan.signatures import Located, has_key, locate, with_their_keys
from kgwork._provenance.contributions import LINK

Element = TypeVar("Element", Node, Relationship)


class DriftError(Exception):
    """The graph is not as the repair expects. The message is the reason for the skip."""


class WorkingSet:
    def __init__(self, nodes: Iterable[Node], relationships: Iterable[Relationship]) -> None:
        self._stored_nodes = {node.id: node for node in nodes}
        self._stored_relationships = {relationship.id: relationship for relationship in relationships}
        self.nodes = dict(self._stored_nodes)
        self._relationships = dict(self._stored_relationships)
        # These two only grow. What was deleted is left out when they are read.
        self._at: dict[int, set[int]] = defaultdict(set)
        self._between: dict[tuple[int, str, int], dict[int, None]] = defaultdict(dict)
        self._new_ids = count(-1, -1)
        self._since_savepoint: list[tuple[dict[int, Any], int, Any]] = []
        for relationship in self._relationships.values():
            self._index(relationship)

    def new_id(self) -> int:
        return next(self._new_ids)

    def at(self, node: int) -> list[Relationship]:
        return [self._relationships[number] for number in self._at[node] if number in self._relationships]

    def between(self, start: int, name: str, end: int) -> list[Relationship]:
        return [
            self._relationships[number]
            for number in self._between[start, name, end]
            if number in self._relationships
        ]

    def put(self, element: Node | Relationship) -> None:
        if isinstance(element, Relationship):
            self._index(element)
        self._remember(element)[element.id] = element

    def remove(self, element: Node | Relationship) -> None:
        del self._remember(element)[element.id]

    def savepoint(self) -> None:
        self._since_savepoint.clear()

    def roll_back(self) -> None:
        while self._since_savepoint:
            elements, number, earlier = self._since_savepoint.pop()
            elements.pop(number, None)
            if earlier is not None:
                elements[number] = earlier

    def write(self, transaction: Transaction) -> dict[int, int]:
        """Write the difference, and return the ids that the store gave to new nodes."""
        # Deletions go first: a uniqueness constraint is checked at each write.
        transaction.delete_relationships(self._stored_relationships.keys() - self._relationships.keys())
        transaction.delete_nodes(self._stored_nodes.keys() - self.nodes.keys())
        transaction.update_nodes(_edits(self._stored_nodes, self.nodes))
        transaction.update_relationships(_edits(self._stored_relationships, self._relationships))
        new = [node for node in self.nodes.values() if node.id < 0]
        ids = dict(zip((node.id for node in new), transaction.create_nodes(new), strict=True))
        transaction.create_relationships(
            [
                Relationship(r.id, r.type, ids.get(r.start, r.start), ids.get(r.end, r.end), r.properties)
                for r in self._relationships.values()
                if r.id < 0
            ]
        )
        return ids

    def _remember(self, element: Node | Relationship) -> dict[int, Any]:
        elements: dict[int, Any] = self.nodes if isinstance(element, Node) else self._relationships
        self._since_savepoint.append((elements, element.id, elements.get(element.id)))
        return elements

    def _index(self, relationship: Relationship) -> None:
        self._at[relationship.start].add(relationship.id)
        self._at[relationship.end].add(relationship.id)
        self._between[relationship.start, relationship.type, relationship.end][relationship.id] = None


def _edits(stored: Mapping[int, Element], current: Mapping[int, Element]) -> dict[int, Properties]:
    edits = {}
    for number, element in current.items():
        if number >= 0 and element is not stored[number]:
            before, after = stored[number].properties, element.properties
            edits[number] = {n: after.get(n) for n in before | after if not same(before.get(n), after.get(n))}
    return edits


def lock_and_read(
    transaction: Transaction, footprint: Footprint, identities: Mapping[int, Identity], naming: Naming
) -> tuple[Located, WorkingSet]:
    located, nodes = _lock_nodes(transaction, footprint, identities, naming)
    ids = {name: node.id for name, node in nodes.items()}

    def ids_of(names: set[int]) -> set[int]:
        return {ids[name] for name in names & ids.keys()}

    whole = ids_of(footprint.whole)
    in_part = ids.keys() - footprint.whole
    between = {(ids[a], ids[b]) for a, b in footprint.pairs if a in in_part and b in in_part}
    return located, WorkingSet(
        [*nodes.values(), *transaction.nodes(whole | ids_of(footprint.holders))],
        [
            *transaction.relationships_at(whole),
            *transaction.relationships_between(between),
            *transaction.relationships_from(ids_of(footprint.shared), LINK),
        ],
    )


def _lock_nodes(
    transaction: Transaction, footprint: Footprint, identities: Mapping[int, Identity], naming: Naming
) -> tuple[Located, dict[int, Node]]:
    """Also the node of each name that has exactly one."""
    keys = {identity.property for identity in identities.values() if identity.property}
    wanted = Projection(frozenset(keys | footprint.properties))
    keyed = {name: identity for name, identity in identities.items() if not identity.signature}
    # Most nodes still have the id of the audit, so those are locked while the search finds out which.
    by_key, at_hints = transaction.meanwhile(
        lambda other: with_their_keys(other, keyed),
        lambda: transaction.nodes({identity.hint for identity in keyed.values()}, wanted),
    )
    locked = {node.id: node for node in at_hints}
    located = locate(transaction, identities, by_key, naming, strictly=footprint.subjects)
    ids = {name: found[0] for name, found in located.items() if len(found) == 1}
    locked |= {node.id: node for node in transaction.nodes(set(ids.values()) - locked.keys(), wanted)}
    nodes = {}
    for name, number in ids.items():
        if number in locked and has_key(locked[number], identities[name]):
            nodes[name] = locked[number]
        else:
            located[name] = []
    return located, nodes
