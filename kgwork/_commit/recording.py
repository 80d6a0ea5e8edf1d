"""Write to the graph, and keep each change with its before-image for the journal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from kgwork._base.errors import KgworkError
from kgwork._graph.changes import (
    ALWAYS,
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    UpdateNode,
)
from kgwork._graph.model import Node, Relationship
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, is_key, unwritable
from kgwork._plan.conditions import Condition, OtherSourcesUnchanged
from kgwork._plan.repair import Identity
from kgwork._provenance.contributions import CHUNK, DOCUMENT, ENTITY, TEMPLATE


class SourceRefusedError(KgworkError):
    """Something in the graph is in the way of this source, and of no other."""


class Recorder:
    """With `writing` off it only records, for a dry run."""

    def __init__(self, transaction: Transaction, names: Iterator[int], *, writing: bool) -> None:
        self.changes: list[Change] = []
        self.to_undo: list[Condition] = []
        self.identities: dict[int, Identity] = {}  # by a node's name in the run
        self.written: list[int] = []  # the ids of the nodes that were created or updated
        self.nodes: dict[int, Node] = {}  # those that were read or created, by id
        self._transaction, self._writing = transaction, writing
        self._free_names = names
        self._names: dict[int, int] = {}
        self._pretended_ids = count(-1, -1)

    def create_nodes(self, label: str, rows: Sequence[Properties]) -> list[int]:
        labels = (label,)
        nodes = [Node(0, labels, properties) for properties in rows]
        ids = self._transaction.create_nodes(nodes) if self._writing else self._pretended_ids
        for node, new, name in zip(nodes, ids, self._free_names, strict=False):
            node.id, key = new, node.properties["id"]
            self.nodes[new], self._names[new] = node, name
            self.identities[name] = Identity(str(node.properties.get("name", key)), new, label, "id", key)
            self.changes.append(CreateNode(name, labels, node.properties))
        self.written += (created := [node.id for node in nodes])
        return created

    def update_nodes(self, edits: Mapping[int, Properties]) -> None:
        edits = {node: edit for node, edit in edits.items() if edit}
        for node, edit in edits.items():
            before = {name: self.nodes[node].properties.get(name) for name in edit}
            self.changes.append(UpdateNode(self._name(node), _restorable(before), edit))
        self.written += edits
        if self._writing:
            self._transaction.update_nodes(edits)

    def delete_nodes(self, nodes: Sequence[Node]) -> None:
        self.changes += [DeleteNode(self._name(n.id), n.labels, _restorable(n.properties)) for n in nodes]
        if self._writing:
            self._transaction.delete_nodes([node.id for node in nodes])

    def create_relationships(self, relationships: Sequence[Relationship]) -> None:
        self.changes += map(CreateRelationship, self._edges(relationships))
        if self._writing:
            self._transaction.create_relationships(relationships)

    def delete_relationships(self, relationships: Sequence[Relationship]) -> None:
        for relationship in relationships:
            _restorable(relationship.properties)
        self.changes += [DeleteRelationship(edge, beside=ALWAYS) for edge in self._edges(relationships)]
        if self._writing:
            self._transaction.delete_relationships([relationship.id for relationship in relationships])

    def note_others(self, node: int, source: str, digest: str) -> None:
        self.to_undo.append(OtherSourcesUnchanged(self._name(node), (source,), digest))

    def _edges(self, relationships: Sequence[Relationship]) -> list[Edge]:
        ends = {relationship.start for relationship in relationships} | {
            relationship.end for relationship in relationships
        }
        self.nodes |= {node.id: node for node in self._transaction.nodes(ends - self.nodes.keys())}
        name = {node: self._name(node) for node in ends}
        return [
            Edge(
                None,
                name[relationship.start],
                relationship.type,
                name[relationship.end],
                relationship.properties,
            )
            for relationship in relationships
        ]

    def _name(self, number: int) -> int:
        if number not in self._names:
            node = self.nodes[number]
            label = next(
                (label for label in (DOCUMENT, CHUNK, ENTITY, TEMPLATE) if label in node.labels), None
            )
            key, shown = (
                node.properties.get("id"),
                str(node.properties.get("name", node.properties.get("id"))),
            )
            if not is_key(key):
                raise SourceRefusedError(
                    f"The node {shown} has lost its id, so undo could not find it. Give it one."
                )
            self._names[number] = name = next(self._free_names)
            self.identities[name] = Identity(shown, number, label or next(iter(node.labels), None), "id", key)
        return self._names[number]


def _restorable(properties: Properties) -> Properties:
    if name := unwritable(properties):
        raise SourceRefusedError(
            f"`{name}` of the previous version holds a type that undo could not write back."
        )
    return properties
