"""Add the planned edits to a draft, as its last repairs."""

from collections.abc import Collection, Iterator

from msgspec import structs

from kgwork._graph.changes import (
    Change,
    CreateNode,
    DeleteNode,
    RelabelNode,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Node, Relationship
from kgwork._graph.values import Properties, Value, are_keys
from kgwork._plan.draft import Draft, mark_unconfirmed
from kgwork._plan.kinds import EDIT
from kgwork._plan.seal import abridged
from kgwork._planners.edit.planner import PlannedEdits
from kgwork._planners.edit.preview import Step
from kgwork._planners.edit.reach import Reach
from kgwork._profiles.embedded import stand_in_mark
from kgwork._profiles.schema import EDITED
from kgwork._rules.protocol import Rules
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import Element

NOT_PLANNED = "edits_not_planned"
_LONG_LIST = 20
_KEEPS_VECTOR = (
    "With no [embedding_service] in kgwork.toml, a changed text keeps its old vector, and a new one takes "
    "that of what is nearest. Audits list these until they are computed."
)


def add_edits(draft: Draft, rules: Rules, planned: PlannedEdits, *, can_embed: bool) -> None:
    snapshot, numbers = draft.snapshot, dict[Step, int]()
    reach = Reach(rules, planned.read, draft) if draft.repairs else None
    vectors = {*snapshot.profile.facts.embeddings, *snapshot.profile.nodes["entity"].embeddings}
    touched: set[Element] = set()
    for step in planned.steps:
        edit, row = step.edit, step.row
        if waiting := [other for other in step.needs if other not in numbers]:
            planned.messages.setdefault(
                row.number, f"It needs row {waiting[0].row.number}, which is not planned."
            )
            continue
        if reach:  # the repairs before the edits may bring further neighbours
            reach.fill_in(edit, is_whole=bool(edit.whole))
            reach.note(edit)
        author = f", by {row.by}" if row.by else ""
        origin = f"{planned.file.place_of(row.number)} of {planned.file.name}{author}"
        node = next((node for node in (*edit.entities, *edit.ends()) if node in snapshot.names), None)
        repair = draft.add(
            EDIT,
            node,
            f"{step.reason} {origin}{f': {row.reason}' if row.reason else '.'}",
            [_shown(change, vectors) for change in step.changes],
            subject=step.subject,
            edit=edit,
            notes=step.notes,
            needs=[numbers[other] for other in step.needs],
            kilobytes=step.kilobytes,
        )
        numbers[step], changed = repair.id, list(_changed(draft, step))
        draft.changed_by_edits += changed
        touched.update(element for _, element in changed)
        if edit.action == "remove":
            repair.entities = sum(action == "delete" and role == "entity" for action, (role, _) in changed)
            repair.facts = draft.facts_among(
                n for action, (role, n) in changed if (action, role) == ("delete", "fact")
            )
        if step.doubt:
            mark_unconfirmed(repair, step.doubt)
        if not can_embed and (edit.texts or (_has_vectors_beside(draft) and _changes_text(draft, step))):
            repair.notes.append(_KEEPS_VECTOR)
    draft.new_nodes |= planned.new_nodes
    _note_reports(draft, rules, touched)
    draft.findings += [
        Finding(NOT_PLANNED, planned.file.place_of(number), message)
        for number, message in sorted(planned.messages.items())
    ]


def _changed(draft: Draft, step: Step) -> Iterator[tuple[str, Element]]:
    """What it deletes or rewrites of the entities and facts that the audit found."""
    snapshot = draft.snapshot
    for old, new in step.sides:
        action = "rewrite" if new else "delete"
        if isinstance(old, Relationship) and old.id in snapshot.fact:
            yield action, ("fact", old.id)
        elif isinstance(old, Node) and old.id in step.edit.entities and old.id in snapshot.roles:
            yield action, ("entity", old.id)


def _has_vectors_beside(draft: Draft) -> bool:
    beside = draft.snapshot.beside
    return beside is not None and not beside.companion.tables().isdisjoint(beside.framework.VECTOR_TABLES)


def _changes_text(draft: Draft, step: Step) -> bool:
    edit, profile = step.edit, draft.snapshot.profile
    if edit.facts and profile.companions == "graphrag":  # which embeds no fact
        return False
    if edit.action == "set":
        return not edit.values.keys().isdisjoint(profile.prose_of("fact" if edit.facts else "entity"))
    return edit.action not in ("retype", "remove")


def _note_reports(draft: Draft, rules: Rules, touched: Collection[Element]) -> None:
    snapshot = draft.snapshot
    members = rules.memberships() if touched and snapshot.profile.prose_of("community") else ()
    for community in sorted({community for member, community in members if member in touched}):
        why = "An edit changes a member of it. What a model wrote of the community stays as it is."
        draft.note("needs_regeneration", community, why)


def _shown(change: Change, vectors: Collection[str]) -> Change:
    """Enough for a reviewer. Apply works the changes out again."""

    def brief(values: Properties) -> Properties:
        hidden = {EDITED, *vectors, *map(stand_in_mark, vectors)}
        return abridged({name: value for name, value in values.items() if name not in hidden})

    if isinstance(change, RelabelNode):
        return change
    if isinstance(change, CreateNode | DeleteNode):
        return structs.replace(change, properties=brief(change.properties))
    if isinstance(change, UpdateNode | UpdateRelationship):
        before, after = (
            _only_what_differs(change.before, change.after),
            _only_what_differs(change.after, change.before),
        )
        change = structs.replace(change, before=brief(before), after=brief(after))
    if isinstance(change, UpdateNode):
        return change
    return structs.replace(
        change, edge=structs.replace(change.edge, properties=brief(change.edge.properties))
    )


def _only_what_differs(values: Properties, others: Properties) -> Properties:
    """A community's list may have thousands of ids, of which one changes."""
    shown = dict(values)
    for name, value in values.items():
        if type(value) is type(other := others[name]) is list and _is_long(value, other):
            common = set(other)
            shown[name] = [item for item in value if item not in common]
    return shown


def _is_long(one: list[Value], other: list[Value]) -> bool:
    return max(len(one), len(other)) > _LONG_LIST and are_keys([*one, *other])
