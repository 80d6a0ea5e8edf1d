"""A forget wins over the edits file: find the rows that name what it removes, or bring its text back."""

from kgwork._graph.changes import UpdateNode, UpdateRelationship
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.edit.file import EditRow, new_texts, texts_of
from kgwork._planners.edit.planner import PlannedEdits
from kgwork._planners.forget.edits import edited_element
from kgwork._planners.forget.stated import kept_text_of, lost_text, words_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element

TAKE_OUT = "It has something that is forgotten. Take it out of the file."


def yield_to_forget(draft: Draft, rules: Rules, planned: PlannedEdits) -> Asking[None]:
    assert draft.forgotten
    removed, mentions, lost = draft.removed(FORGET), draft.forgotten.mentions(), lost_text(draft).words
    rewritten = {
        (edited_element(draft.snapshot, change), name)
        for repair in draft.repairs
        for change in (repair.changes if repair.kind == FORGET else ())
        if isinstance(change, UpdateNode | UpdateRelationship)
        for name in change.after
    }
    gone = {
        draft.snapshot.name(element).casefold() for element in removed if element[0] in ("entity", "document")
    }
    in_force = planned.about.keys() - {step.row.number for step in planned.steps}
    borrowed = {row.number: words_of(new_texts(row)) & lost for row in planned.file.rows}
    doubted = {
        e for number, own in planned.about.items() for e in own if borrowed[number] and e[0] == "entity"
    }
    kept = yield from kept_text_of(draft, rules, doubted - removed)

    def has_forgotten(row: EditRow, about: list[Element]) -> bool:
        said = set[str]().union(*(kept[element].words for element in about if element in kept))
        is_touched = any(element in draft.outdated | draft.losing for element in about)
        return (
            not removed.isdisjoint(about)
            or any(mentions(text) or text.casefold() in gone for text in texts_of(row))
            or (
                row.number in in_force
                and any((e, name) in rewritten for e in about for name in (row.property, *row.properties))
            )
            or bool(is_touched and borrowed[row.number] - said)
        )

    for row in planned.file.rows:
        if has_forgotten(row, planned.about.get(row.number, [])):
            planned.messages[row.number] = TAKE_OUT
    for step in planned.steps:
        if step.edit.division and planned.messages.get(step.row.number) != TAKE_OUT:
            planned.messages[step.row.number] = "A split waits until the forget is applied."
    refused = {number for number, message in planned.messages.items() if message == TAKE_OUT}
    planned.steps = [
        step for step in planned.steps if step.row.number not in refused and not step.edit.division
    ]
