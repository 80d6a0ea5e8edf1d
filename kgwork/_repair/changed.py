"""changed.json: the keys that a run has changed, for a script that keeps another store in step."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    NodeChange,
)
from kgwork._graph.values import Key
from kgwork._repair.journal import Journal
from kgwork._repair.plan import Identity

CHANGED_VERSION = 1

Action = Literal["create", "update", "delete"]


class ChangedNode(Struct, gc=False):
    repair: int
    action: Action
    label: str | None
    key: Key | None
    name: str
    undone: bool


class ChangedRelationship(Struct, gc=False):
    repair: int
    action: Action
    type: str
    key: Key | None
    start: Key  # a node's key, or else its name
    end: Key
    undone: bool


class Changed(Struct):
    version: int
    nodes: list[ChangedNode]
    relationships: list[ChangedRelationship]


def changed_keys(journal: Journal) -> Changed:
    changed, nodes = Changed(CHANGED_VERSION, [], []), journal.nodes
    for repair, change in _made_last_first(journal):
        undone, action = repair not in journal.effects.applied, action_of(change)
        if isinstance(change, NodeChange):
            node = nodes[change.node]
            key = node.key if node.twins else None
            changed.nodes.append(ChangedNode(repair, action, node.label, key, node.name, undone))
        else:
            edge = change.edge
            key = edge.properties[edge.key] if edge.key else None
            ends = _handle(nodes, edge.start), _handle(nodes, edge.end)
            changed.relationships.append(ChangedRelationship(repair, action, edge.type, key, *ends, undone))
    changed.nodes.reverse()
    changed.relationships.reverse()
    return changed


def _made_last_first(journal: Journal) -> Iterator[tuple[int, Change]]:
    for batch in journal.applied_batches_last_first():
        for entry in batch.entries[::-1]:
            yield from ((entry.repair, change) for change in entry.changes[::-1])


def action_of(change: Change) -> Action:
    if isinstance(change, (CreateNode, CreateRelationship)):
        return "create"
    return "delete" if isinstance(change, (DeleteNode, DeleteRelationship)) else "update"


def _handle(nodes: Mapping[int, Identity], name: int) -> Key:
    node = nodes[name]
    return node.key if node.twins and node.key is not None else node.name
