"""A run's repairs as cards, with a search and a filter by kind."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import ipywidgets as widgets

from kgwork._base.errors import counted
from kgwork._base.text import fold_for_search
from kgwork._plan.kinds import CUT, EDIT, FORGET, KINDS, MERGE, RETRACT
from kgwork._plan.repair import Repair
from kgwork._report.details import deleted_nodes, details_of
from kgwork._report.rendering import templates
from kgwork._report.room import Room
from kgwork._report.rows import cuts_first, row_of
from kgwork._runs.summary import Summary
from kgwork._workbench.draft_review import DraftReview
from kgwork._workbench.parts import Pages, Widget, button, column, html, on_change, row, text

_ROOM = Room(2_000, 200, 20)


class RepairList:
    def __init__(self, draft: DraftReview, on_changed: Callable[[], object]) -> None:
        self._draft, self._on_changed, self._deleted = draft, on_changed, deleted_nodes(draft.run.plan)
        options, first = _kinds(draft.run.summary)
        self._search = widgets.Text(placeholder="Search repairs")
        self._kind = widgets.Dropdown(options=options, value=first)
        self._others, self._cards = html(), Pages(self._draw, 5, "No repair matches.")
        self.filters, self.widget = row(self._search, self._kind, self._others), self._cards.widget
        self.redraw = self._cards.redraw
        self.filter()
        for control in self._search, self._kind:
            on_change(control, self.filter)
            on_change(control, on_changed)

    def filter(self) -> None:
        words, repairs = fold_for_search(self._search.value).split(), self._draft.run.plan.repairs
        kinds = self._kind.value.split() or KINDS
        self.shown = cuts_first(
            r
            for r in repairs
            if r.kind in kinds
            and all(word in fold_for_search(f"{r.subject} {r.file} {r.reason}") for word in words)
        )
        others = len(repairs) - len(self.shown)
        self._others.value = text(f"Not shown: {counted(others, 'other repair')}.", "quiet") * bool(others)
        self._cards.show(self.shown)

    def _draw(self, page: Sequence[Repair]) -> Iterator[Widget]:
        article = vars(templates().get_template("repair.html").module)["article"]
        survivors, run = self._draft.survivors(), self._draft.run
        for repair in page:
            shown = article(
                row_of(repair, run, _ROOM, survivors), details_of(repair, run, self._deleted, _ROOM)
            )
            choices = [self._choices(repair)] if self._draft.is_open(repair) else []
            yield column(html(shown), *choices, style="repair")

    def _swap(self, repair: Repair) -> None:
        self._draft.swap(repair)
        self.redraw()
        self._on_changed()

    def _choices(self, repair: Repair) -> Widget:
        draft, number = self._draft, repair.id

        def mark() -> None:
            for approves, choice in buttons.items():
                (choice.add_class if draft.decision(number) is approves else choice.remove_class)("chosen")

        def decide(approves: bool) -> None:
            before = draft.survivors() if repair.merge else None
            draft.toggle(number, approves)
            mark()
            if repair.merge and draft.survivors() != before:
                self.redraw()
            self._on_changed()

        def note() -> None:
            had_any = draft.has_unrecorded()
            draft.comments[number] = comment.value
            if draft.has_unrecorded() != had_any:
                self._on_changed()

        buttons = {
            True: button("Approve", partial(decide, True), "approve"),
            False: button("Reject", partial(decide, False), "reject"),
        }
        comment = widgets.Text(draft.comment(number), placeholder="Comment")
        on_change(comment, note)
        mark()
        swap = [button("Swap the survivor", partial(self._swap, repair))] if repair.merge else []
        return row(*buttons.values(), *swap, comment)


def _kinds(summary: Summary) -> tuple[list[tuple[str, str]], str]:
    """The filter's choices, and the first: what the run was asked for, even if it found none of that."""
    counts = {kind: count for kind, count in summary.repairs.items() if count}
    wanted = {
        FORGET: summary.forgets,
        MERGE: summary.duplicates,
        RETRACT: summary.facts,
        EDIT: EDIT in counts,
    }
    asked_for = [kind for kind, is_wanted in wanted.items() if is_wanted]
    asked_for[:0] = [CUT] * (CUT in counts)
    options = [(f"{kind} ({counts.get(kind, 0):,})", kind) for kind in dict.fromkeys([*asked_for, *counts])]
    if asked_for[1:]:
        options.insert(0, (" and ".join(asked_for), " ".join(asked_for)))
    for_a_person = (kind for kind in counts if KINDS[kind].unattended == "never")
    return [("All kinds", ""), *options], " ".join(asked_for) or next(for_a_person, "")
