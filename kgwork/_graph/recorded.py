"""Changes that were made, as the journal holds them. Each has its whole before-image, and so an inverse."""

from typing import TypeAlias, assert_never

from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    RelabelNode,
    Stored,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.values import Properties


class WholeEdge(Stored):
    """An `Edge` with all its properties."""

    id: int | None
    start: int
    type: str
    end: int
    properties: Properties
    key: str | None = None


class NodeCreated(Stored, tag="create node"):
    node: int
    labels: tuple[str, ...]
    properties: Properties


class NodeDeleted(Stored, tag="delete node"):
    node: int
    labels: tuple[str, ...]
    properties: Properties


class NodeUpdated(Stored, tag="update node"):
    node: int
    before: Properties  # None stands for a property that is not there
    after: Properties
    beside: int = 0  # if it gave up a key: how many other nodes had that too


class NodeRelabelled(Stored, tag="relabel node"):
    node: int
    before: tuple[str, ...]
    after: tuple[str, ...]
    beside: int = 0  # how many other nodes had its key, under the labels that it gave up


class RelationshipCreated(Stored, tag="create relationship"):
    edge: WholeEdge


class RelationshipDeleted(Stored, tag="delete relationship"):
    edge: WholeEdge
    beside: int = 0  # how many equal ones it left


class RelationshipUpdated(Stored, tag="update relationship"):
    edge: Edge  # enough to find it as the change left it
    before: Properties
    after: Properties


RecordedOfNode: TypeAlias = NodeCreated | NodeDeleted | NodeUpdated | NodeRelabelled
RecordedOfRelationship: TypeAlias = RelationshipDeleted | RelationshipCreated | RelationshipUpdated
Recorded: TypeAlias = RecordedOfNode | RecordedOfRelationship


def inverse(made: Recorded) -> Change:
    """The change that takes it back. Like any planned change, it is checked before it is made."""
    match made:
        case NodeCreated():
            return DeleteNode(made.node, made.labels, made.properties)
        case NodeDeleted():
            return CreateNode(made.node, made.labels, made.properties)
        case NodeUpdated():
            return UpdateNode(made.node, made.after, made.before, made.beside)
        case NodeRelabelled():
            return RelabelNode(made.node, made.after, made.before, made.beside)
        case RelationshipCreated():
            return DeleteRelationship(_as_edge(made.edge))
        case RelationshipDeleted():
            return CreateRelationship(_as_edge(made.edge), beside=made.beside)
        case RelationshipUpdated():
            return UpdateRelationship(made.edge, made.after, made.before)
    assert_never(made)


def _as_edge(edge: WholeEdge) -> Edge:
    return Edge(edge.id, edge.start, edge.type, edge.end, edge.properties, edge.key)
