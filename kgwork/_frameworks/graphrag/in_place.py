"""The tables of an output folder as a graph that is repaired where it is."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import msgspec
import pyarrow as pa

from kgwork._frameworks.companions.protocol import POSITION, in_place
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.counts import Miscounts
from kgwork._frameworks.graphrag.tables import LABELS
from kgwork._frameworks.origin import OF_ENTITY
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import Properties

# Before version 2, an entity had a row of `nodes` at each level. Held by the entity, these go to the journal
# with it.
_LEVELS = "__levels__"


class _Notes(msgspec.Struct):
    """What the tables no longer show, and an undo must find again."""

    loose_ends: list[str] = []  # names that only removed facts had
    miscounts: Miscounts = {}


def read_graph(folder: Path, notes: str) -> Subgraph:
    known = msgspec.json.decode(notes or "{}", type=_Notes)
    graph = tables.read_graphrag(folder, known.loose_ends, known.miscounts)
    pa.default_memory_pool().release_unused()  # or else Arrow keeps as much as the tables took
    levels = defaultdict(list)
    kept: dict[int, Node] = {}
    for node in graph.nodes:
        if OF_ENTITY in node.properties:
            levels[node.properties.pop(OF_ENTITY)].append(node.properties)
        else:
            kept[node.id] = Node(len(kept), node.labels, node.properties)
    for node in kept.values():
        if LABELS["entities"] in node.labels and (own := levels.get(node.properties.get(POSITION))):
            node.properties[_LEVELS] = json.dumps(own)
    facts = [
        Relationship(0, r.type, kept[r.start].id, kept[r.end].id, r.properties) for r in graph.relationships
    ]
    return Subgraph(list(kept.values()), facts)


def graph_files(graph: Subgraph, before: Subgraph, folder: Path) -> tuple[list[tuple[str, bytes]], str]:
    """The files that change. The elements of `graph` are in the order of their rows."""
    nodes = []
    levels = [node.properties for node in graph.nodes if LABELS["nodes"] in node.labels]
    for position, node in enumerate(node for node in graph.nodes if LABELS["nodes"] not in node.labels):
        properties = {name: value for name, value in node.properties.items() if name != _LEVELS}
        if own := _levels_of(node):
            properties[POSITION] = -1 - position  # an entity that is put back may have another's
            levels += [level | {OF_ENTITY: properties[POSITION]} for level in own]
        nodes.append(Node(node.id, node.labels, properties))
    stored = {_level_key(level) for node in before.nodes for level in _levels_of(node)}
    kept = [level for level in levels if OF_ENTITY not in level or _level_key(level) in stored]
    new = [
        (level[POSITION], level) for level in levels if OF_ENTITY in level and _level_key(level) not in stored
    ]
    ordered = in_place(sorted(kept, key=lambda level: level[POSITION]), new)
    nodes += [Node(-1 - number, (LABELS["nodes"],), level) for number, level in enumerate(ordered)]
    files, miscounts = tables.changed_files(Subgraph(nodes, graph.relationships), folder)
    return files, msgspec.json.encode(_Notes(tables.loose_ends(graph), miscounts)).decode()


def purged_notes(notes: str, is_forgotten: Callable[[str], bool]) -> str:
    known = msgspec.json.decode(notes, type=_Notes)
    known.loose_ends = [name for name in known.loose_ends if not is_forgotten(name)]
    return msgspec.json.encode(known).decode()


def _levels_of(node: Node) -> list[Properties]:
    levels: list[Properties] = json.loads(node.properties.get(_LEVELS, "[]"))
    return levels


def _level_key(level: Properties) -> tuple[object, ...]:
    return level.get("id"), level.get("title"), level.get("level"), level[POSITION]
