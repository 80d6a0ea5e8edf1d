"""Changes as a reviewer reads them: each as a before and an after."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from kgwork._base.text import as_json
from kgwork._frameworks.companions.changes import CleanTable, DeleteRow, RowChange, UpdateRow
from kgwork._frameworks.lightrag.rows import ROWS
from kgwork._frameworks.lightrag.transfer.carried_text import TEXT, changed_fields
from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    RelabelNode,
    RetypeRelationship,
    UpdateNode,
)
from kgwork._graph.values import Properties, Value, plain
from kgwork._plan.repair import Identity, Repair


class Shown(NamedTuple):
    action: str  # create, delete or update
    element: str  # node, relationship or row
    name: str
    property: str | None
    before: Value
    after: Value


def show(change: Change, nodes: Mapping[int, Identity]) -> Iterator[Shown]:
    match change:
        case CreateNode():
            yield Shown("create", "node", _node_name(change, nodes), None, None, change.properties)
        case DeleteNode():
            yield Shown("delete", "node", _node_name(change, nodes), None, change.properties, None)
        case CreateRelationship(edge=edge):
            yield Shown("create", "relationship", edge_name(edge, nodes), None, None, edge.properties)
        case DeleteRelationship(edge=edge):
            yield Shown("delete", "relationship", edge_name(edge, nodes), None, edge.properties, None)
        case UpdateNode(node=node):
            for edit in _edits(change.before, change.after):
                yield Shown("update", "node", nodes[node].name, *edit)
        case RelabelNode(node=node):
            yield Shown("update", "node", nodes[node].name, "(labels)", [*change.before], [*change.after])
        case RetypeRelationship(edge=edge):
            yield Shown("update", "relationship", edge_name(edge, nodes), "(type)", edge.type, change.after)
        case _:
            subject = edge_name(change.edge, nodes)
            for edit in _edits(change.before, change.after):
                yield Shown("update", "relationship", subject, *edit)


def _edits(before: Properties, after: Properties) -> Iterator[tuple[str, Value, Value]]:
    """Of the rows that an imported element carries, only the fields that no property shows."""
    yield from ((name, value, after[name]) for name, value in before.items() if name != ROWS)
    if before.keys() == {ROWS}:  # a cut has only its sentence there
        yield from changed_fields(before, after) if after[ROWS] else [(TEXT, before[ROWS], "")]


def show_rows(rows: Iterable[RowChange]) -> Iterator[Shown]:
    for row in rows:
        name = row.table if isinstance(row, CleanTable) else f"{row.key} ({row.table})"
        match row:
            case CleanTable():
                yield Shown("update", "row", name, "rows with forgotten text", row.found, 0)
            case DeleteRow():
                yield Shown("delete", "row", name, None, row.shown, None)
            case UpdateRow():
                for field, before in row.before.items():
                    yield Shown("update", "row", name, field, before, row.after[field])
            case _:
                yield Shown("create", "row", name, None, None, {})


def show_all(repair: Repair, nodes: Mapping[int, Identity]) -> Iterator[Shown]:
    yield from (shown for change in repair.changes for shown in show(change, nodes))
    for vector in repair.vectors:
        change = repair.changes[vector.change]
        element, name = (
            ("node", nodes[change.node].name)
            if isinstance(change, UpdateNode)
            else ("relationship", repair.subject)
        )
        sides = (
            ("the vector of its old text", "a new vector")
            if vector.stand_in
            else ("a stand-in", "its own vector")
        )
        yield Shown("update", element, name, vector.property, *sides)
    yield from show_rows(repair.rows)


def as_text(value: Value) -> str:
    shown = plain(value)
    return shown if isinstance(shown, str) else as_json(shown)


def as_items(value: Value) -> list[str]:
    """The items of a list, or of a JSON array in a string, so that the changed ones can be marked."""
    if value is None:
        return []
    if isinstance(value, list):
        return [as_text(item) for item in value]
    try:
        return [bytes(item).decode() for item in msgspec.json.decode(as_text(value), type=list[msgspec.Raw])]
    except msgspec.DecodeError:
        return [as_text(value)]


def is_bookkeeping(name: str) -> bool:
    """An import adds it."""
    return name.startswith("__") and name.endswith("__")


def visible(properties: Properties, separator: str | None) -> list[tuple[str, str]]:
    """The parts of a value that `separator` joins get a line each."""
    return [
        (name, as_text(value).replace(separator or "\n", "\n"))
        for name, value in properties.items()
        if not is_bookkeeping(name)
    ]


def _node_name(change: CreateNode | DeleteNode, nodes: Mapping[int, Identity]) -> str:
    return f"{nodes[change.node].name} ({', '.join(change.labels) or 'no label'})"


def type_name(edge: Edge) -> str:
    """LightRAG calls every fact DIRECTED, although none has a direction."""
    return "related" if edge.type == "DIRECTED" else edge.type


def edge_name(edge: Edge, nodes: Mapping[int, Identity]) -> str:
    return f"{nodes[edge.start].name} —{type_name(edge)}→ {nodes[edge.end].name}"
