"""The changes that a plan can ask for. Once made, each is kept in the form that `recorded` gives it.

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
    """It can change the node's key too. It is then skipped if more than `beside` others have the new one."""

    node: int
    before: Properties  # None stands for a property that is not there
    after: Properties
    beside: int = 0


class RelabelNode(Stored, tag="relabel node"):
    """It is skipped if more than `beside` others have the node's key under a new label."""

    node: int
    before: tuple[str, ...]  # all its labels
    after: tuple[str, ...]
    beside: int = 0


class CreateRelationship(Stored, tag="create relationship"):
    edge: Edge
    # Nothing is to do if more than `beside` relationships are there already:
    # any of this type between these nodes, or those with equal properties.
    unless: Literal["any", "equal"] = "equal"
    beside: int = 0


class DeleteRelationship(Stored, tag="delete relationship"):
    edge: Edge


class UpdateRelationship(Stored, tag="update relationship"):
    edge: Edge
    before: Properties
    after: Properties


class RetypeRelationship(Stored, tag="retype relationship"):
    edge: Edge
    after: str  # its new type


NodeChange: TypeAlias = CreateNode | DeleteNode | UpdateNode | RelabelNode
RelationshipChange: TypeAlias = (
    CreateRelationship | DeleteRelationship | UpdateRelationship | RetypeRelationship
)
Change: TypeAlias = NodeChange | RelationshipChange
