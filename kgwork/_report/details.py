"""The details of a repair as a reviewer reads them: its evidence, and its before and after."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from msgspec import Struct, structs

from kgwork._base.errors import counted, listing
from kgwork._base.excerpts import Excerpt
from kgwork._frameworks.companions.changes import CleanTable
from kgwork._frameworks.lightrag.rows import CHUNK_IDS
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
from kgwork._plan.kinds import CUT, KINDS
from kgwork._plan.repair import Merge, Plan, Repair, Side, removes
from kgwork._report.changes import Shown, as_text, edge_name, is_bookkeeping, show_all, type_name, visible
from kgwork._report.edit_preview import condensed
from kgwork._report.edits import Edit, edit_of, joiner
from kgwork._report.room import Room, clipped, clipped_line
from kgwork._report.words import brief, shortened
from kgwork._runs.files import RunFiles

Pairs: TypeAlias = list[tuple[str, str]]

# The frameworks' texts, each with the properties that only repeat it.
_REPEATED_IN = {"full_content": ("summary", "findings", "full_content_json"), "content": ("content_summary",)}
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
    remarks: list[str] = []  # on changes that have no before and after of their own
    cut: tuple[str, str, str] | None = None  # its reason, with the sentence that goes in the middle
    support: tuple[str, str] | None = None  # of a retraction: the claim, and its best sentence
    # Of a deletion: the node, or the start of the fact, and what is cut from it.
    centre: str | None = None
    centre_goes: bool = False
    around: list[ShownNeighbour] = []
    more: int = 0  # relationships that there was no room for
    comparison: Comparison | None = None
    excerpts: list[tuple[str, Excerpt]] = []  # each with the name of what it is about


def deleted_nodes(plan: Plan) -> set[int]:
    return {
        repair.changes[-1].node
        for repair in plan.repairs
        if repair.changes
        and isinstance(repair.changes[-1], DeleteNode)
        and not repair.merge
        and removes(repair)
    }


def details_of(repair: Repair, run: RunFiles, deleted: set[int], room: Room) -> Details:
    details = _of_changes(repair, run.plan, deleted, room)
    details.excerpts = [
        (clipped(name, room), structs.replace(excerpt, document=clipped(excerpt.document, room)))
        for name, excerpt in run.excerpts.repairs.get(repair.id, ())[: room.items]
    ]
    return details


def _of_changes(repair: Repair, plan: Plan, deleted: set[int], room: Room) -> Details:
    if repair.merge:
        reasons = [clipped_line(line, room) for line in repair.merge.reasons]
        return Details(reasons, comparison=_comparison(repair.merge, plan.profile.merge.separator, room))
    evidence = list(dict.fromkeys(_evidence(repair, plan)))
    details = Details([clipped_line(line, room) for line in _some(evidence, room.items)])
    changes, remarks = condensed(repair.edit, repair.changes, plan) if repair.edit else (repair.changes, [])
    if support := repair.support:
        details.support = clipped_line(support.claim, room), clipped_line(support.sentence, room)
        changes = [change for change in changes if isinstance(change, DeleteRelationship)]
        remarks = list(_with_a_retraction(repair, plan))
    last = next(reversed(changes), None)
    if isinstance(last, DeleteNode | DeleteRelationship) and repair.kind != CUT and removes(repair):
        centre = last.node if isinstance(last, DeleteNode) else last.edge.start
        edges = [change.edge for change in changes if isinstance(change, DeleteRelationship)]
        details.centre = clipped(plan.nodes[centre].name, room)
        details.centre_goes = isinstance(last, DeleteNode)
        details.around = [
            _neighbour(edge, centre, plan, deleted, room) for edge in edges[: room.relationships]
        ]
        details.more = len(edges) - len(details.around)
        changes = changes if repair.edit and not details.centre_goes else [last]
    rows = [row for row in repair.rows if not isinstance(row, CleanTable)]
    details.remarks = [_cleaning(row) for row in repair.rows if isinstance(row, CleanTable)]
    details.remarks += (clipped_line(line, room) for line in _some(remarks, room.relationships))
    every = list(show_all(structs.replace(repair, changes=changes, rows=rows), plan.nodes))
    updates = [shown for shown in every if shown.action == "update"]
    elements = [shown for shown in every if shown.action != "update"]
    if repair.kind == CUT:
        _add_cut(details, repair.reason, updates, room)
    else:
        _add_edits(details, updates, plan, room, rewrites=KINDS[repair.kind].erases or bool(repair.edit))
    for shown in elements[: room.relationships]:
        properties = shown.after if shown.action == "create" else shown.before
        pairs = _properties(_prose(properties, plan) if details.cut else properties, plan, room)
        details.elements.append(ShownElement(shown.action, clipped_line(shown.name, room), pairs))
    if left := len(elements) - len(details.elements):
        details.remarks.insert(0, f"… and {left:,} more.")
    return details


def _with_a_retraction(repair: Repair, plan: Plan) -> Iterator[str]:
    for change in repair.changes:
        if isinstance(change, DeleteNode):
            yield f"{plan.nodes[change.node].name} is only a name in facts, and goes with the last of them."
    if repair.renames:
        yield "The sources and communities that list it are brought into step."


def _add_cut(details: Details, reason: str, updates: list[Shown], room: Room) -> None:
    """Each source that has the sentence, or a part of it, has an update for it. The others are of lists."""
    sentence = max((as_text(shown.before) for shown in updates if shown.after == ""), key=len, default="")
    opening, _, closing = reason.rpartition(sentence) if sentence and sentence in reason else (reason, "", "")
    details.cut = clipped_line(opening, room), clipped_line(sentence, room), clipped_line(closing, room)
    if any(shown.after == [] for shown in updates):
        details.remarks.append("The sources and communities that list these are brought into step.")


def _add_edits(details: Details, updates: list[Shown], plan: Plan, room: Room, *, rewrites: bool) -> None:
    repeating = _repeating(map(_field, updates))
    for shown in updates:
        name = _field(shown)
        # The full list of an element's chunks is the framework's own, and may be all that a repair changes.
        if name not in repeating and (name == CHUNK_IDS or not is_bookkeeping(name)):
            details.edits.append(edit_of(shown, plan.profile, room, rewrites=rewrites))
    if repeating:
        details.remarks.append(f"Rebuilt from the same text too: {', '.join(repeating)}.")


def _cleaning(cache: CleanTable) -> str:
    found = counted(cache.found, "entry", "entries") if cache.found else "no entry"
    return f"The audit found {found} to clean in {cache.table}. Apply looks again, for any added since."


def _field(shown: Shown) -> str:
    """An imported row's is followed by its file."""
    return (shown.property or "").partition(" in ")[0]


def _repeating(names: Iterable[str]) -> list[str]:
    own = set(names)
    return [name for text, copies in _REPEATED_IN.items() if text in own for name in copies if name in own]


def _prose(properties: Properties, plan: Plan) -> Properties:
    specs = (plan.profile.facts.prose, *(spec.prose for spec in plan.profile.nodes.values()))
    return {name: value for name, value in properties.items() if any(name in prose for prose in specs)}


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
    predicate = edge.properties.get(plan.profile.facts.type or "", type_name(edge))
    properties = _properties(edge.properties, plan, room) if room.items > 1 else []
    return ShownNeighbour(
        name, clipped(str(predicate), room), edge.start != centre, other in deleted, properties
    )


def _properties(properties: Properties, plan: Plan, room: Room) -> Pairs:
    repeating = _repeating(properties)
    pairs = [pair for pair in visible(properties, joiner(plan.profile)) if pair[0] not in repeating]
    more = [("…", f"and {len(pairs) - room.items:,} more")] if len(pairs) > room.items else []
    return [(name, clipped(text, room)) for name, text in pairs[: room.items]] + more


def _some(lines: list[str], count: int) -> list[str]:
    return lines if len(lines) <= count + 1 else [*lines[:count], f"… and {len(lines) - count:,} more."]
