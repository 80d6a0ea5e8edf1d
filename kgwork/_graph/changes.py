"""The six changes that can be made to a graph, each with its inverse.

A change names a node by the id that it had when the plan was made. That number is the node's name for
the whole run; apply and undo find out which node bears it now.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

from kgwork._graph.values import Properties

ALWAYS = 2**31  # as `beside`: however many equal relationships there are


class Stored(Struct, omit_defaults=True, gc=False):
    """A part of a plan or a journal, which hold many."""


class Edge(Stored):
    """A relationship. Among those of one type between two nodes, its key or its digest picks it out."""

    id: int | None  # its name in the run; None if the run creates it
    start: int
    type: str
    end: int
    properties: Properties = {}
    key: str | None = None  # which of the properties is its key
    digest: str | None = None  # of all its properties, where `properties` shows only some


class CreateNode(Stored, tag="create node"):
    node: int
    labels: tuple[str, ...]
    properties: Properties


class DeleteNode(Stored, tag="delete node"):
    node: int
    labels: tuple[str, ...] = ()
    properties: Properties = {}
    digest: str | None = None  # as for an Edge, and of its labels too


class UpdateNode(Stored, tag="update node"):
    node: int
    before: Properties  # None stands for a property that is not there
    after: Properties


class CreateRelationship(Stored, tag="create relationship"):
    edge: Edge
    # Nothing is to do if more than `beside` relationships are there already:
    # any of this type between these nodes, or those with equal properties.
    unless: Literal["any", "equal"] = "equal"
    beside: int = 0


class DeleteRelationship(Stored, tag="delete relationship"):
    edge: Edge
    beside: int = 0  # once made: how many equal ones it left


class UpdateRelationship(Stored, tag="update relationship"):
    edge: Edge
    before: Properties
    after: Properties


NodeChange: TypeAlias = CreateNode | DeleteNode | UpdateNode
RelationshipChange: TypeAlias = CreateRelationship | DeleteRelationship | UpdateRelationship
Change: TypeAlias = NodeChange | RelationshipChange


def inverse(change: Change) -> Change:
    """The change that takes back one that was made. A planned deletion has only a digest, and no inverse."""
    match change:
        case CreateNode():
            return DeleteNode(change.node, change.labels, change.properties)
        case DeleteNode(digest=None):
            return CreateNode(change.node, change.labels, change.properties)
        case UpdateNode():
            return UpdateNode(change.node, change.after, change.before)
        case CreateRelationship():
            return DeleteRelationship(change.edge)
        case DeleteRelationship(edge=Edge(digest=None)):
            return CreateRelationship(change.edge, beside=change.beside)
        case UpdateRelationship():
            return UpdateRelationship(change.edge, change.after, change.before)
    raise ValueError(f"{change} has no before-image")
