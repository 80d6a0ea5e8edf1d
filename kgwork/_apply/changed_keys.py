"""changed.json: the keys that a run has changed, for a script that keeps another store in step."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field, structs

from kgwork._apply.journal import Entry
from kgwork._graph.changes import Change, CreateNode, CreateRelationship, DeleteNode, DeleteRelationship
from kgwork._graph.recorded import (
    NodeCreated,
    NodeDeleted,
    NodeRelabelled,
    NodeUpdated,
    Recorded,
    RecordedOfRelationship,
    RelationshipCreated,
    RelationshipDeleted,
)
from kgwork._graph.values import Key
from kgwork._plan.repair import Identity

CHANGED_VERSION = 1

Action = Literal["create", "update", "delete"]

_ACTIONS: dict[type, Action] = {
    **dict.fromkeys([CreateNode, CreateRelationship, NodeCreated, RelationshipCreated], "create"),
    **dict.fromkeys([DeleteNode, DeleteRelationship, NodeDeleted, RelationshipDeleted], "delete"),
}


class ChangedNode(Struct, gc=False):
    repair: int
    action: Action
    label: str | None
    key: Key | None
    name: str
    undone: bool = False
    # Only where the change is one of its key, or of its labels.
    old_key: Key | UnsetType = UNSET
    old_labels: tuple[str, ...] | UnsetType = UNSET
    labels: tuple[str, ...] | UnsetType = UNSET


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
        """`nodes` are as the batch left them. So it goes back from there, for the keys at each change."""
        earlier: dict[int, Identity] = {}
        of_nodes, of_relationships = [], []
        for entry in reversed(entries):
            for change in reversed(entry.changes):
                action = action_of(change)
                if isinstance(change, RecordedOfRelationship):
                    edge = change.edge
                    key = edge.properties[edge.key] if edge.key else None
                    start = _handle(earlier.get(edge.start) or nodes[edge.start])
                    end = _handle(earlier.get(edge.end) or nodes[edge.end])
                    of_relationships.append(
                        ChangedRelationship(entry.repair, action, edge.type, key, start, end)
                    )
                    continue
                node = earlier.get(change.node) or nodes[change.node]
                row = ChangedNode(
                    entry.repair, action, node.label, node.key if node.twins else None, node.name
                )
                if type(change) is NodeRelabelled:
                    row.old_labels, row.labels = change.before, change.after
                elif type(change) is NodeUpdated and node.twins and node.property in change.before:
                    row.old_key = change.before[node.property]
                    earlier[change.node] = structs.replace(node, key=row.old_key)
                of_nodes.append(row)
        self.nodes += reversed(of_nodes)
        self.relationships += reversed(of_relationships)

    def mark_undone(self, in_force: Collection[int]) -> None:
        for rows in self.nodes, self.relationships:
            for row in rows:
                row.undone = row.repair not in in_force


def action_of(change: Change | Recorded) -> Action:
    return _ACTIONS.get(type(change), "update")


def _handle(node: Identity) -> Key:
    return node.key if node.twins and node.key is not None else node.name
