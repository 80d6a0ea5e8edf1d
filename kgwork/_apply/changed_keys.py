"""changed.json: the keys that a run has changed, for a script that keeps another store in step."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct, field

from kgwork._apply.journal import Entry
from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    NodeChange,
)
from kgwork._graph.values import Key
from kgwork._plan.repair import Identity

CHANGED_VERSION = 1

Action = Literal["create", "update", "delete"]


class ChangedNode(Struct, gc=False):
    repair: int
    action: Action
    label: str | None
    key: Key | None
    name: str
    undone: bool = False


class ChangedRelationship(Struct, gc=False):
    repair: int
    action: Action
    type: str
    key: Key | None
    start: Key  # a node's key, or else its name
    end: Key
    undone: bool = False


class Changed(Struct):
    version: int = CHANGED_VERSION
    nodes: list[ChangedNode] = field(default_factory=list)
    relationships: list[ChangedRelationship] = field(default_factory=list)

    def add(self, entries: list[Entry], nodes: Mapping[int, Identity]) -> None:
        for entry in entries:
            for change in entry.changes:
                made = entry.repair, action_of(change)
                if isinstance(change, NodeChange):
                    node = nodes[change.node]
                    key = node.key if node.twins else None
                    self.nodes.append(ChangedNode(*made, node.label, key, node.name))
                else:
                    edge = change.edge
                    key = edge.properties[edge.key] if edge.key else None
                    ends = _handle(nodes[edge.start]), _handle(nodes[edge.end])
                    self.relationships.append(ChangedRelationship(*made, edge.type, key, *ends))

    def mark_undone(self, in_force: Collection[int]) -> None:
        for rows in self.nodes, self.relationships:
            for row in rows:
                row.undone = row.repair not in in_force


def action_of(change: Change) -> Action:
    if isinstance(change, (CreateNode, CreateRelationship)):
        return "create"
    return "delete" if isinstance(change, (DeleteNode, DeleteRelationship)) else "update"


def _handle(node: Identity) -> Key:
    return node.key if node.twins and node.key is not None else node.name
