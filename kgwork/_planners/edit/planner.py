"""Plan the rows of an edits file, in their order. One that is in force plans nothing."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import structs

from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint
from kgwork._plan.repair import Identity
from kgwork._planners.edit.entity_rows import EntityRows
from kgwork._planners.edit.file import EditRow, EditsFile, RowError, row_digest
from kgwork._planners.edit.names import Names, Superseded
from kgwork._planners.edit.past import Past
from kgwork._planners.edit.preview import Preview, Step
from kgwork._planners.edit.reading import Read, read_for
from kgwork._planners.edit.value_rows import ValueRows
from kgwork._planners.edit.values import Values
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._profiles.schema import Profile
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element


@dataclass
class PlannedEdits:
    file: EditsFile
    read: Read = field(default_factory=Read)
    steps: list[Step] = field(default_factory=list)
    new_nodes: dict[int, Identity] = field(default_factory=dict)
    messages: dict[int, str] = field(default_factory=dict)  # by row, why it is not planned, or not wholly
    found_nothing: list[int] = field(default_factory=list)  # the rows that are in force, or else misspelt
    about: dict[int, list[Element]] = field(default_factory=dict)  # by row, what it names
    told_apart: list[str] = field(default_factory=list)  # see `Past`

    def to_keep(self) -> set[Element]:
        """What a person is about to edit, so that no other repair of this audit deletes it."""
        rows = {step.row.number for step in self.steps if step.edit.action != "remove"}
        return {element for number in rows for element in self.about[number]}


def plan_edits(rules: Rules, file: EditsFile, past: Past) -> Asking[PlannedEdits]:
    profile, tenant = rules.snapshot.profile, rules.snapshot.tenant
    rows = [_as_meant(profile, row) for row in file.rows if tenant is None or row.tenant in ("", tenant)]
    conflicts = _given_two_names(rows)
    read = yield from read_for(rules, rows)
    while True:  # a row that conflicts is planned with neither of its values, so the others are planned again
        planned = PlannedEdits(file, read, messages=file.mistakes | conflicts)
        found = yield from _plan(rules, planned, [row for row in rows if row.number not in conflicts], past)
        if not found:
            planned.told_apart = sorted(past.seen_apart)
            return planned
        conflicts |= found


def _plan(
    rules: Rules, planned: PlannedEdits, rows: Sequence[EditRow], past: Past
) -> Asking[Mapping[int, str]]:
    """Returns the rows that conflict."""
    preview = Preview(rules, planned.read)
    names, values = Names(preview, rows, past), Values(preview)
    entities = EntityRows(preview, names, values, past)
    of_values = ValueRows(preview, names, values, entities, past, rows)

    def plan(row: EditRow) -> Asking[list[int]]:
        match row.action:
            case "split":
                return (yield from entities.split(row))
            case "set":
                return (yield from of_values.set(row))
            case "add":
                return (yield from of_values.add(row))
            case "remove":
                return (of_values if row.fact else entities).remove(row)
        return {"rename": entities.rename, "merge": entities.merge, "retype": of_values.retype}[row.action](
            row
        )

    with progress("Planning edits", len(rows), "edits") as bar:
        for row in rows:
            checkpoint()
            try:
                nodes = {
                    *(yield from plan(row)),
                    *entities.sources.get(row.number, ()),
                } & rules.snapshot.roles.keys()
                facts = (("fact", fact.id) for fact in of_values.facts.get(row.number, ()) if fact.id >= 0)
                planned.about[row.number] = [*map(rules.snapshot.element, sorted(nodes)), *facts]
            except Superseded:
                pass
            except RowError as error:
                planned.messages[row.number] = str(error)
            bar.update()
    silent = (
        row for row in rows if row.number in entities.found_nothing and row.number not in planned.messages
    )
    planned.found_nothing = [row.number for row in silent if row_digest(row) not in past.applied()]
    if not (conflicts := dict(of_values.conflicts)):
        yield from _restate_after_merges(preview, [row for row in rows if row.number in planned.about], plan)
    planned.messages = entities.remarks | planned.messages
    planned.steps, planned.new_nodes = preview.steps, preview.new_nodes
    return conflicts


def _restate_after_merges(
    preview: Preview, rows: Sequence[EditRow], plan: Callable[[EditRow], Asking[list[int]]]
) -> Asking[None]:
    """A merge or a split may take back what an earlier row did. The file says what should hold in the end."""
    made = len(preview.steps)
    last = max(
        (step.row.number for step in preview.steps if step.edit.action in ("merge", "split")), default=0
    )
    for row in rows:
        if row.number < last and (row.action == "set" or row.fact):
            with suppress(Superseded, RowError):
                yield from plan(row)
    for step in preview.steps[made:]:
        step.reason += " A later row would otherwise take that back."


def _as_meant(profile: Profile, row: EditRow) -> EditRow:
    """To set the property that has a name or a type is to rename or to retype."""
    spec = profile.nodes["entity"]
    if row.action != "set" or not (isinstance(row.value, str) and row.value.strip()):
        return row
    is_type = row.property == (profile.facts.type if row.fact else spec.type)
    if is_type or (row.entity and row.property in (spec.name or spec.key)[:1]):
        action = "retype" if is_type else "rename"
        return structs.replace(row, action=action, to=row.value.strip(), property="", value=None)
    return row


def _given_two_names(rows: Sequence[EditRow]) -> dict[int, str]:
    """Once the first of two such rows is made, the second finds nothing, so the graph cannot show this."""
    conflicts, first = {}, dict[tuple[str, str], dict[tuple[str, ...], EditRow]]()
    for row in rows:
        what = "type" if row.action == "retype" else "name"
        if old := row.from_type or (row.entity if row.action == "rename" else ""):
            other = first.setdefault((what, fold_unquoted(old)), {}).setdefault(
                (old, row.type, row.tenant), row
            )
            for own, rival in [(row, other), (other, row)] if other.to != row.to else ():
                conflicts[own.number] = (
                    f"Row {rival.number} gives {old!r} the {what} {rival.to!r}. Keep one of the two."
                )
        if what == "name" and fold_unquoted(row.to) != fold_unquoted(old):  # from here on, another has it
            first.pop((what, fold_unquoted(row.to)), None)
    return conflicts
