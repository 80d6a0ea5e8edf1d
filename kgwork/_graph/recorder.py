"""Change a part of the graph in memory, record each change with its before-image, and write it in bulk.

Apply, undo and commit all write through this, so nothing reaches a store that was not recorded.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any, TypeVar

from kgwork._graph.changes import Edge
from kgwork._graph.model import Node, Relationship, edited
from kgwork._graph.recorded import (
    NodeCreated,
    NodeDeleted,
    NodeRelabelled,
    NodeUpdated,
    Recorded,
    RelationshipCreated,
    RelationshipDeleted,
    RelationshipUpdated,
    WholeEdge,
)
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, digest, same, unwritable

Element = TypeVar("Element", Node, Relationship)


class UnrestorableError(Exception):
    """Undo could not write a value back. The message is the name of its property."""


class Recorder:
    """What is deleted must have been read whole. A new element has a negative id until it is written."""

    def __init__(
        self, name_of: Callable[[Node], int], digest_of: Callable[[Properties], str] = digest
    ) -> None:
        self.nodes: dict[int, Node] = {}  # as the changes leave them
        self.changes: list[Recorded] = []
        self._name_of = name_of  # a node's name in the run
        self._digest_of = digest_of  # by which the run knows a relationship again
        self._relationships: dict[int, Relationship] = {}
        self._stored_nodes: dict[int, Node] = {}
        self._stored_relationships: dict[int, Relationship] = {}
        # These two only grow. What was deleted is left out when they are asked.
        self._at: dict[int, set[int]] = defaultdict(set)  # filled only then
        self._between: dict[tuple[int, str, int], list[int]] = defaultdict(list)
        self._not_in_at: list[Relationship] = []
        self._new_ids = count(-1, -1)
        self._savepoint = 0
        self._since_savepoint: list[tuple[dict[int, Any], int, Any]] = []

    def load(self, nodes: Iterable[Node] = (), relationships: Iterable[Relationship] = ()) -> None:
        """Take in what was read from the store. Of two readings of an element, the first counts."""
        for node in nodes:
            if node.id not in self._stored_nodes:
                self.nodes[node.id] = self._stored_nodes[node.id] = node
        for read in relationships:
            if read.id not in self._stored_relationships:
                self._relationships[read.id] = self._stored_relationships[read.id] = read
                self._index(read)

    def is_deleted(self, node: int) -> bool:
        return node in self._stored_nodes and node not in self.nodes

    def at(self, node: int) -> list[Relationship]:
        for relationship in self._not_in_at:
            self._at[relationship.start].add(relationship.id)
            self._at[relationship.end].add(relationship.id)
        self._not_in_at.clear()
        return [self._relationships[number] for number in self._at[node] if number in self._relationships]

    def between(self, start: int, type: str, end: int) -> list[Relationship]:
        numbers = self._between.get((start, type, end), ())
        return [self._relationships[number] for number in numbers if number in self._relationships]

    def new_id(self) -> int:
        return next(self._new_ids)

    def create_node(self, node: Node) -> None:
        """Its id comes from `new_id`."""
        self._set(self.nodes, node.id, node)
        self.changes.append(NodeCreated(self._name_of(node), node.labels, node.properties))

    def update_node(self, number: int, edits: Properties, beside: int = 0) -> None:
        node = self.nodes[number]
        self.changes.append(NodeUpdated(self._name_of(node), _before(node, edits), edits, beside))
        self._set(self.nodes, number, Node(number, node.labels, edited(node.properties, edits)))

    def relabel_node(self, number: int, labels: tuple[str, ...], beside: int = 0) -> None:
        node = self.nodes[number]
        self.changes.append(NodeRelabelled(self._name_of(node), node.labels, labels, beside))
        self._set(self.nodes, number, Node(number, labels, node.properties))

    def delete_node(self, number: int) -> None:
        node = self.nodes[number]
        self.changes.append(NodeDeleted(self._name_of(node), node.labels, _restorable(node.properties)))
        self._set(self.nodes, number, None)

    def create_relationship(self, new: Relationship, planned: Edge | None = None) -> None:
        """Its id is ignored. Here and below, `planned` gives its name in the run, and which is its key."""
        new = Relationship(self.new_id(), new.type, new.start, new.end, new.properties)
        self.changes.append(RelationshipCreated(self._edge(new, planned)))
        self._set(self._relationships, new.id, new)
        self._index(new)

    def update_relationship(self, old: Relationship, edits: Properties, planned: Edge) -> None:
        new = Relationship(old.id, old.type, old.start, old.end, edited(old.properties, edits))
        key = planned.key if planned.key in new.properties else None
        shown = {key: new.properties[key]} if key else {}
        edge = Edge(
            planned.id, planned.start, new.type, planned.end, shown, key, self._digest_of(new.properties)
        )
        self.changes.append(RelationshipUpdated(edge, _before(old, edits), edits))
        self._set(self._relationships, old.id, new)

    def delete_relationship(self, old: Relationship, beside: int, planned: Edge | None = None) -> None:
        _restorable(old.properties)
        self.changes.append(RelationshipDeleted(self._edge(old, planned), beside))
        self._set(self._relationships, old.id, None)

    def savepoint(self) -> None:
        self._savepoint = len(self.changes)
        self._since_savepoint.clear()

    def since_savepoint(self) -> list[Recorded]:
        return self.changes[self._savepoint :]

    def differences(self) -> list[tuple[Any, Any]]:
        """Each node or relationship as it was at the savepoint and as it is now. None stands for absence."""
        sides: dict[tuple[int, int], tuple[Any, Any]] = {}
        for elements, number, earlier in self._since_savepoint:
            sides.setdefault((id(elements), number), (earlier, elements.get(number)))
        return list(sides.values())

    def last_seen(self, node: int) -> Node:
        """Even if it is deleted."""
        earlier = (was for held, n, was in self._since_savepoint if held is self.nodes and n == node and was)
        return self.nodes.get(node) or self._stored_nodes.get(node) or next(earlier)

    def roll_back(self) -> None:
        del self.changes[self._savepoint :]
        while self._since_savepoint:
            elements, number, earlier = self._since_savepoint.pop()
            elements.pop(number, None)
            if earlier is not None:
                elements[number] = earlier

    def write(self, transaction: Transaction) -> dict[int, int]:
        """Write the difference, once. Returns the id in the store of each node that is new or changed."""
        # A uniqueness constraint is checked at each write. So what goes comes first, also among labels.
        transaction.delete_relationships(self._stored_relationships.keys() - self._relationships.keys())
        transaction.delete_nodes(self._stored_nodes.keys() - self.nodes.keys())
        changed = _changed(self._stored_nodes, self.nodes)
        relabelled = [(old, new) for old, new in changed if old.labels != new.labels]
        transaction.set_labels({old.id: sorted({*old.labels} & {*new.labels}) for old, new in relabelled})
        transaction.update_nodes(_edits(changed))
        transaction.set_labels({new.id: new.labels for _, new in relabelled})
        transaction.update_relationships(_edits(_changed(self._stored_relationships, self._relationships)))
        created = [node for node in self.nodes.values() if node.id < 0]
        ids = dict(zip((node.id for node in created), transaction.create_nodes(created), strict=True))
        transaction.create_relationships(
            [
                Relationship(0, r.type, ids.get(r.start, r.start), ids.get(r.end, r.end), r.properties)
                for r in self._relationships.values()
                if r.id < 0
            ]
        )
        return ids | {node.id: node.id for node, _ in changed}

    def _set(self, elements: dict[int, Element], number: int, element: Element | None) -> None:
        self._since_savepoint.append((elements, number, elements.get(number)))
        if element is None:
            del elements[number]
        else:
            elements[number] = element

    def _edge(self, whole: Relationship, planned: Edge | None) -> WholeEdge:
        start, end = self._name_of(self.nodes[whole.start]), self._name_of(self.nodes[whole.end])
        name, key = (planned.id, planned.key) if planned else (None, None)
        return WholeEdge(name, start, whole.type, end, whole.properties, key)

    def _index(self, relationship: Relationship) -> None:
        self._between[relationship.start, relationship.type, relationship.end].append(relationship.id)
        self._not_in_at.append(relationship)


def _before(element: Node | Relationship, edits: Properties) -> Properties:
    return _restorable({name: element.properties.get(name) for name in edits})


def _restorable(properties: Properties) -> Properties:
    if name := unwritable(properties):
        raise UnrestorableError(name)
    return properties


def _changed(stored: Mapping[int, Element], current: Mapping[int, Element]) -> list[tuple[Element, Element]]:
    return [(stored[n], element) for n, element in current.items() if n >= 0 and element is not stored[n]]


def _edits(changed: Iterable[tuple[Element, Element]]) -> dict[int, Properties]:
    edits = {}
    for old, new in changed:
        before, after = old.properties, new.properties
        touched = (name for name in before | after if before.get(name) is not after.get(name))
        if edit := {name: after.get(name) for name in touched if not same(before.get(name), after.get(name))}:
            edits[old.id] = edit
    return edits
