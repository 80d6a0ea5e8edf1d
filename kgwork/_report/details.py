"""The details of a repair as a reviewer reads them: its evidence, and its before and after."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple, TypeAlias

from msgspec import Struct, structs

from kgwork._base.errors import listing
from kgwork._graph.changes import CreateRelationship, DeleteNode, DeleteRelationship, Edge
from kgwork._graph.values import Key, Properties, Value
from kgwork._plan.conditions import (
    CompanionUnchanged,
    Linked,
    Missing,
    NoNewMention,
    Present,
    PropertyUnchanged,
)
from kgwork._plan.repair import Merge, Plan, Repair, Side
from kgwork._report.changes import Shown, as_items, as_text, edge_name, show_all, visible
from kgwork._report.words import brief, shortened

Pairs: TypeAlias = list[tuple[str, str]]
Items: TypeAlias = list[tuple[str, bool]]  # each with whether it changes


class Room(NamedTuple):
    """How much of one repair is shown."""

    characters: int  # of one value
    items: int  # of one list, or properties of one element
    relationships: int  # that go with one node


AMPLE = Room(2_000, 200, 1_000)
_COMPARED = 600  # characters of a value, in a narrow column
# What a merge makes of two values, in the order in which they are shown.
HOW = {
    "conflict": "Conflict: the survivor's holds",
    "joined": "Joined",
    "sum": "Added up",
    "min": "The smaller",
    "max": "The larger",
    "filled": "Kept",
    "kept": "The survivor's",
}


class Edit(Struct, gc=False):
    property: str
    before: Items
    after: Items


class ShownElement(Struct, omit_defaults=True, gc=False):
    action: str
    name: str
    properties: Pairs = []


class ShownNeighbour(Struct, omit_defaults=True, gc=False):
    name: str
    type: str
    incoming: bool = False
    goes: bool = False  # this plan deletes it too
    properties: Pairs = []


class Difference(Struct, gc=False):
    property: str
    found: str
    present: str
    how: str


class Comparison(Struct, gc=False):
    sides: tuple[Side, Side]
    differences: list[Difference]
    equal: Pairs


class Details(Struct, omit_defaults=True, gc=False):
    evidence: list[str] = []
    elements: list[ShownElement] = []
    edits: list[Edit] = []
    # Of a deletion: the node, or the start of the fact, and what is cut from it.
    centre: str | None = None
    centre_goes: bool = False
    around: list[ShownNeighbour] = []
    more: int = 0  # relationships that there was no room for
    comparison: Comparison | None = None


def deleted_nodes(plan: Plan) -> set[int]:
    return {
        repair.changes[-1].node
        for repair in plan.repairs
        if repair.changes and isinstance(repair.changes[-1], DeleteNode) and not repair.merge
    }


def details_of(repair: Repair, plan: Plan, deleted: set[int], room: Room) -> Details:
    if repair.merge:
        reasons = [clipped_line(line, room) for line in repair.merge.reasons]
        return Details(reasons, comparison=_comparison(repair.merge, plan.profile.merge.separator, room))
    evidence = list(dict.fromkeys(_evidence(repair, plan)))
    details = Details([clipped_line(line, room) for line in _some(evidence, room.items)])
    last, changes = next(reversed(repair.changes), None), repair.changes
    if isinstance(last, DeleteNode | DeleteRelationship):
        centre = last.node if isinstance(last, DeleteNode) else last.edge.start
        edges = [change.edge for change in changes if isinstance(change, DeleteRelationship)]
        details.centre = clipped(plan.nodes[centre].name, room)
        details.centre_goes = isinstance(last, DeleteNode)
        details.around = [
            _neighbour(edge, centre, plan, deleted, room) for edge in edges[: room.relationships]
        ]
        details.more, changes = len(edges) - len(details.around), [last]
    for shown in show_all(structs.replace(repair, changes=changes), plan.nodes):
        if shown.action == "update":
            details.edits.append(_edit(shown, plan, room))
        else:
            properties = _properties(shown.after if shown.action == "create" else shown.before, room)
            details.elements.append(ShownElement(shown.action, clipped_line(shown.name, room), properties))
    return details


def _comparison(merge: Merge, separator: str, room: Room) -> Comparison:
    def shown(value: Value) -> str:
        text = "" if value is None else as_text(value).replace(separator, "\n")
        return shortened(brief(text), min(room.characters, _COMPARED))

    def side(whole: Side) -> Side:
        lists = {
            name: [clipped(item, room) for item in getattr(whole, name)[: room.items]]
            for name in ("sources", "neighbours")
        }
        return structs.replace(whole, name=clipped(whole.name, room), **lists)

    compared = [value for value in merge.compared if not value.property.startswith("__")]
    differing = sorted(
        (value for value in compared if value.how != "same"), key=lambda value: list(HOW).index(value.how)
    )
    return Comparison(
        (side(merge.sides[0]), side(merge.sides[1])),
        [
            Difference(value.property, shown(value.found), shown(value.present), HOW[value.how])
            for value in differing[: room.items]
        ],
        [(value.property, shown(value.present)) for value in compared if value.how == "same"][: room.items],
    )


def _evidence(repair: Repair, plan: Plan) -> Iterator[str]:
    """What the audit established, and apply checks again."""
    missing: dict[tuple[Key, ...], list[str]] = {}
    for condition in repair.conditions:
        match condition:
            case Missing():
                lookup = plan.lookups[condition.lookup]
                label = None if plan.profile.tenant_is_label else lookup.label  # a workspace names no kind
                what = label or ("relationship" if lookup.relationships else "node")
                missing.setdefault(condition.keys, []).append(what)
            case Present():
                where = f", in {condition.part_of}" if condition.part_of else ""
                yield f"The source {plan.nodes[condition.node].name} exists{where}."
            case PropertyUnchanged(element=Edge() as fact):
                yield f"{edge_name(fact, plan.nodes)} cites the source in {condition.property}."
            case Linked():
                yield f"It keeps its source {plan.nodes[condition.edge.end].name}."
            case NoNewMention():
                yield f"No surviving text names {' together with '.join(condition.names)}."
            case CompanionUnchanged():
                yield f"Checked against {condition.file}."
    for keys, labels in missing.items():
        shown = _stems(keys) if plan.profile.is_own_schema else keys
        yield f"No {' or '.join(dict.fromkeys(labels))} has the key {listing(shown)}."
    for change in repair.changes:
        if isinstance(change, CreateRelationship) and plan.profile.is_own_schema:
            target = plan.nodes[change.edge.end]
            yield f"The {target.label or 'node'} {target.name} exists."


def _stems(keys: Sequence[Key]) -> list[str]:
    """The end of an id in a text is uncertain, so the longer readings are looked up too."""
    stems: list[str] = []
    for key in sorted(map(str, keys)):
        if not (stems and key.startswith(stems[-1]) and not key[len(stems[-1]) :][:1].isalnum()):
            stems.append(key)
    return stems


def _neighbour(edge: Edge, centre: int, plan: Plan, deleted: set[int], room: Room) -> ShownNeighbour:
    other = edge.end if edge.start == centre else edge.start
    name = clipped(plan.nodes[other].name, room)
    predicate = edge.properties.get(plan.profile.facts.type or "", edge.type)
    properties = _properties(edge.properties, room) if room.items > 1 else []
    return ShownNeighbour(
        name, clipped(str(predicate), room), edge.start != centre, other in deleted, properties
    )


def _edit(shown: Shown, plan: Plan, room: Room) -> Edit:
    rules = (*plan.profile.references, *plan.profile.back_references)
    separator = next((rule.separator for rule in rules if rule.property == shown.property), None)

    def items(value: Value) -> list[str]:
        return value.split(separator) if separator and isinstance(value, str) else as_items(value)

    before, after = items(shown.before), items(shown.after)
    return Edit(shown.property or "", _marked(before, after, room), _marked(after, before, room))


def _marked(items: list[str], others: list[str], room: Room) -> Items:
    """Where not all fit, those that change are shown."""
    own, other = set(items), set(others)
    chosen = sorted(sorted(range(len(items)), key=lambda place: items[place] in other)[: room.items])
    new = [item for item in others if item not in own][: room.items]
    marked = [(_near_difference(items[place], new, room), items[place] not in other) for place in chosen]
    changed = sum(item not in other for item in items) - sum(changes for _, changes in marked)
    if left := len(items) - len(marked):
        marked.append((f"… and {left:,} more" + (f", of which {changed:,} change" if changed else ""), False))
    return marked


def _near_difference(item: str, others: list[str], room: Room) -> str:
    """A long value is shown from just before the place where it changes."""
    if len(item) <= room.characters:
        return brief(item)
    same = max((sum(takewhile(bool, map(eq, item, other))) for other in others), default=0)
    start = min(max(same - room.characters // 3, 0), len(item) - room.characters)
    return ("…" if start else "") + clipped(item[start:], room)


def _properties(properties: Properties, room: Room) -> Pairs:
    pairs = visible(properties)
    more = [("…", f"and {len(pairs) - room.items:,} more")] if len(pairs) > room.items else []
    return [(name, clipped(text, room)) for name, text in pairs[: room.items]] + more


def _some(lines: list[str], count: int) -> list[str]:
    return lines if len(lines) <= count + 1 else [*lines[:count], f"… and {len(lines) - count:,} more."]


def clipped(text: str, room: Room) -> str:
    return shortened(brief(text), room.characters)


def clipped_line(text: str, room: Room) -> str:
    """A sentence has the room of three values."""
    return shortened(brief(text), 3 * room.characters)
