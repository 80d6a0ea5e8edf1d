"""The details of a repair as a reviewer reads them: its evidence, and its before and after."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct, structs

from kgwork._base.errors import counted
from kgwork._base.excerpts import Excerpt
from kgwork._frameworks.companions.changes import CleanTable
from kgwork._frameworks.lightrag.rows import CHUNK_IDS
from kgwork._graph.changes import Change, CreateNode, CreateRelationship, DeleteNode, DeleteRelationship, Edge
from kgwork._graph.values import Properties
from kgwork._plan.kinds import CUT, KINDS
from kgwork._plan.repair import Plan, Repair, removes
from kgwork._report.changes import Shown, as_text, is_bookkeeping, show, show_all, show_rows
from kgwork._report.comparison import Comparison, comparison_of
from kgwork._report.edit_preview import condensed
from kgwork._report.edits import Edit, as_stored, edit_of
from kgwork._report.evidence import evidence_in_words, technical_evidence
from kgwork._report.plain import Wording
from kgwork._report.room import Room, clipped, clipped_line
from kgwork._report.rows import title_of
from kgwork._runs.files import RunFiles

Pairs: TypeAlias = list[tuple[str, str]]

# The frameworks' texts, each with the properties that only repeat it.
_REPEATED_IN = {"full_content": ("summary", "findings", "full_content_json"), "content": ("content_summary",)}
_CREATE_OR_DELETE = {CreateNode, DeleteNode, CreateRelationship, DeleteRelationship}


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
    technical: Pairs = []  # for an engineer, on a click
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


def details_of(repair: Repair, run: RunFiles, wording: Wording, deleted: set[int], room: Room) -> Details:
    details = _of_changes(repair, run.plan, wording, deleted, room)
    details.excerpts = [
        (clipped(name, room), structs.replace(excerpt, document=clipped(excerpt.document, room)))
        for name, excerpt in run.excerpts.repairs.get(repair.id, ())[: room.items]
    ]
    return details


def _of_changes(repair: Repair, plan: Plan, wording: Wording, deleted: set[int], room: Room) -> Details:
    if repair.merge:
        reasons = [clipped_line(wording.line(line), room) for line in repair.merge.reasons]
        return Details(reasons, comparison=comparison_of(repair.merge, wording, room))
    details = Details(_lines(evidence_in_words(repair, plan, wording), room))
    details.technical = [("checked", line) for line in _lines(technical_evidence(repair, plan), room)]
    changes, remarks = condensed(repair.edit, repair.changes, plan) if repair.edit else (repair.changes, [])
    if support := repair.support:
        details.support = clipped_line(support.claim, room), clipped_line(support.sentence, room)
        changes = [change for change in changes if isinstance(change, DeleteRelationship)]
        remarks = list(_with_a_retraction(repair, plan))
    last = next(reversed(changes), None)
    if isinstance(last, DeleteNode | DeleteRelationship) and repair.kind != CUT and removes(repair):
        centre = last.node if isinstance(last, DeleteNode) else last.edge.start
        edges = [change.edge for change in changes if isinstance(change, DeleteRelationship)]
        details.centre = clipped(wording.node(plan.nodes[centre]), room)
        details.centre_goes = isinstance(last, DeleteNode)
        details.around = [
            _neighbour(edge, centre, plan, wording, deleted, room) for edge in edges[: room.relationships]
        ]
        details.more = len(edges) - len(details.around)
        changes = changes if repair.edit and not details.centre_goes else [last]
    for row in repair.rows:
        if isinstance(row, CleanTable):
            details.technical.append((row.table, _cleaning(row)))
    for line in _some(remarks, room.relationships):
        details.remarks.append(clipped_line(wording.line(line), room))
    updates = _updates(repair, changes, plan)
    if repair.kind == CUT:
        _add_cut(details, repair.reason, updates, room)
    elif updates:
        _add_edits(details, updates, repair, wording, room)
    elements = list(_elements(repair, changes, plan, wording))
    for shown, name, title in elements[: room.relationships]:
        properties = shown.after if shown.action == "create" else shown.before
        readable, technical = _properties(
            _prose(properties, plan) if details.cut else properties, name, wording, room
        )
        details.technical += [(shown.action, clipped_line(shown.name, room)), *technical]
        if title:
            details.elements.append(ShownElement(shown.action, clipped_line(title, room), readable))
    if left := len(elements[room.relationships :]):
        details.remarks.insert(0, f"… and {left:,} more.")
    return details


def _updates(repair: Repair, changes: list[Change], plan: Plan) -> list[Shown]:
    if not (repair.rows or repair.vectors) and _CREATE_OR_DELETE.issuperset(map(type, changes)):
        return []
    rows = [row for row in repair.rows if not isinstance(row, CleanTable)]
    every = show_all(structs.replace(repair, changes=changes, rows=rows), plan.nodes)
    return [shown for shown in every if shown.action == "update"]


def _elements(
    repair: Repair, changes: list[Change], plan: Plan, wording: Wording
) -> Iterator[tuple[Shown, str, str]]:
    """What is created or deleted, each with its name and its title. Further copies in rows have no title."""
    for change in changes:
        if isinstance(change, CreateNode | DeleteNode):
            node = plan.nodes[change.node]
            yield next(show(change, plan.nodes)), node.name, wording.node(node)
        elif isinstance(change, CreateRelationship | DeleteRelationship):
            yield (
                next(show(change, plan.nodes)),
                wording.type(change.edge),
                wording.edge(change.edge, plan.nodes),
            )
    rows = (shown for shown in show_rows(repair.rows) if shown.action != "update") if repair.rows else ()
    for place, shown in enumerate(rows):
        yield shown, repair.subject, "" if place or changes else title_of(repair, wording)


def _with_a_retraction(repair: Repair, plan: Plan) -> Iterator[str]:
    for change in repair.changes:
        if isinstance(change, DeleteNode):
            yield f"{plan.nodes[change.node].name} is only a name in facts, and goes with the last of them."
    if repair.renames:
        yield "It is taken off the lists of its passages and communities."


def _add_cut(details: Details, reason: str, updates: list[Shown], room: Room) -> None:
    """Each source that has the sentence, or a part of it, has an update for it. The others are of lists."""
    sentence = max((as_text(shown.before) for shown in updates if shown.after == ""), key=len, default="")
    opening, _, closing = reason.rpartition(sentence) if sentence and sentence in reason else (reason, "", "")
    opening = opening.rstrip().removesuffix("It reads:").rstrip()
    details.cut = (
        clipped_line(opening, room),
        clipped_line(" ".join(sentence.split()), room),
        clipped_line(closing, room),
    )
    if any(shown.after == [] for shown in updates):
        details.remarks.append("These are taken off the lists of their passages and communities.")


def _add_edits(details: Details, updates: list[Shown], repair: Repair, wording: Wording, room: Room) -> None:
    repeating, rewrites = _repeating(map(_field, updates)), KINDS[repair.kind].erases or bool(repair.edit)
    for shown in updates:
        name = _field(shown)
        # The full list of an element's chunks is the framework's own, and may be all that a repair changes.
        if name in repeating or (name != CHUNK_IDS and is_bookkeeping(name)):
            continue
        is_technical = not (repair.edit or wording.listed_in(name)) and wording.is_technical(
            name, shown.before or shown.after
        )
        edit = None if is_technical else edit_of(shown, wording, room, rewrites=rewrites)
        if edit and edit not in details.edits:
            details.edits.append(edit)
        if not (edit and edit.is_text):
            details.technical.append(
                (shown.property or "", clipped_line(as_stored(shown, wording, room), room))
            )
    if repeating:
        details.technical.append(("rebuilt from the same text", ", ".join(repeating)))


def _cleaning(cache: CleanTable) -> str:
    found = counted(cache.found, "entry", "entries") if cache.found else "no entry"
    return f"The audit found {found} to clean. Apply looks again, for any added since."


def _field(shown: Shown) -> str:
    """An imported row's is followed by its file."""
    return (shown.property or "").partition(" in ")[0]


def _repeating(names: Iterable[str]) -> list[str]:
    own = set(names)
    return [name for text, copies in _REPEATED_IN.items() if text in own for name in copies if name in own]


def _prose(properties: Properties, plan: Plan) -> Properties:
    specs = (plan.profile.facts.prose, *(spec.prose for spec in plan.profile.nodes.values()))
    return {name: value for name, value in properties.items() if any(name in prose for prose in specs)}


def _neighbour(
    edge: Edge, centre: int, plan: Plan, wording: Wording, deleted: set[int], room: Room
) -> ShownNeighbour:
    other = edge.end if edge.start == centre else edge.start
    name, predicate = clipped(wording.node(plan.nodes[other]), room), clipped(wording.type(edge), room)
    properties = (
        _properties(edge.properties, predicate, wording, room)[0]
        if room.items > 1 and not wording.is_link(edge)
        else []
    )
    return ShownNeighbour(name, predicate, edge.start != centre, other in deleted, properties)


def _properties(properties: Properties, name: str, wording: Wording, room: Room) -> tuple[Pairs, Pairs]:
    """Those for any reader, without the `name` that heads them, and the technical ones as they are stored."""
    if not properties:
        return [], []
    repeating, readable, technical = _repeating(properties), [], []
    for own, value in properties.items():
        if is_bookkeeping(own) or own in repeating or value in (name, "NONE"):  # as GraphRAG writes no value
            continue
        is_technical = wording.is_technical(own, value)
        if is_technical or wording.listed_in(own):
            technical.append(
                (own, "\n".join(wording.ids(own, value)) if wording.listed_in(own) else as_text(value))
            )
        if not is_technical and (items := wording.items(own, value)):
            readable.append((wording.label(own), (", " if wording.listed_in(own) else "\n").join(items)))
    return _fitted(readable, room), _fitted(technical, room)


def _fitted(pairs: Pairs, room: Room) -> Pairs:
    if not pairs:
        return pairs
    more = [("…", f"and {len(pairs) - room.items:,} more")] if len(pairs) > room.items else []
    return [(name, clipped(text, room)) for name, text in pairs[: room.items]] + more


def _lines(lines: Iterable[str], room: Room) -> list[str]:
    distinct = list(dict.fromkeys(lines))
    return distinct and [clipped_line(line, room) for line in _some(distinct, room.items)]


def _some(lines: list[str], count: int) -> list[str]:
    return lines if len(lines) <= count + 1 else [*lines[:count], f"… and {len(lines) - count:,} more."]
