"""A run's repairs as cards, with a search and a filter by kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import ipywidgets as widgets

from kgwork._base.errors import counted
from kgwork._base.text import fold_for_search
from kgwork._plan.kinds import CUT, EDIT, FORGET, KINDS, MERGE, RETRACT
from kgwork._plan.repair import Repair
from kgwork._report.rows import cuts_first
from kgwork._runs.summary import Summary
from kgwork._workbench.draft_review import DraftReview
from kgwork._workbench.parts import Pages, Widget, html, on_change, row, text
from kgwork._workbench.review_cards import Cards
from kgwork._workbench.review_forget import forget_card
from kgwork._workbench.review_group import GroupCard


class RepairList:
    def __init__(self, draft: DraftReview, on_changed: Callable[[], object]) -> None:
        self._draft, self._on_changed = draft, on_changed
        options, first = _kinds(draft.run.summary)
        self._search = widgets.Text(placeholder="Search repairs")
        self._kind = widgets.Dropdown(options=options, value=first)
        self._others, self._pages = html(), Pages(self._draw, 5, "No repair matches.")
        self.filters, self.widget = row(self._search, self._kind, self._others), self._pages.widget
        self.read_plan()
        for control in self._search, self._kind:
            on_change(control, self._filter)
            on_change(control, on_changed)

    def read_plan(self) -> None:
        self.cards = Cards(self._draft, self._on_changed)
        self._filter()

    def _filter(self) -> None:
        """A forget or a group is shown whole if any part of it matches."""
        words, kinds = fold_for_search(self._search.value).split(), self._kind.value.split() or KINDS

        def matches(repair: Repair) -> bool:
            return repair.kind in kinds and all(
                word in fold_for_search(f"{repair.subject} {repair.file} {repair.reason}") for word in words
            )

        cards: dict[object, list[Repair]] = {}
        for repair in cuts_first(self._draft.run.plan.repairs):
            key = (
                FORGET
                if repair.kind == FORGET
                else (MERGE, repair.merge.group)
                if repair.merge
                else repair.id
            )
            cards.setdefault(key, []).append(repair)
        matching = [repairs for repairs in cards.values() if any(map(matches, repairs))]
        self.shown = [repair for repairs in matching for repair in repairs]
        others = decisions_among(self._draft.run.plan.repairs) - decisions_among(self.shown)
        self._others.value = text(f"Not shown: {counted(others, 'other repair')}.", "quiet") * bool(others)
        self._pages.show(matching)

    def redraw(self) -> None:
        self.cards.read_findings()
        self.cards.read_draft()
        self._pages.redraw()

    def _draw(self, page: Sequence[list[Repair]]) -> Iterator[Widget]:
        for repairs in page:
            if repairs[0].merge:
                yield GroupCard(repairs, self.cards).widget
            elif repairs[0].kind == FORGET:
                yield forget_card(repairs, self.cards, self._search.value)
            else:
                yield self.cards.repair(repairs[0])


def decisions_among(repairs: Iterable[Repair]) -> int:
    """The steps of a forget count as one."""
    return len({FORGET if repair.kind == FORGET else repair.id for repair in repairs})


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
    options = [(_label(kind, counts.get(kind, 0)), kind) for kind in dict.fromkeys([*asked_for, *counts])]
    if asked_for[1:]:
        options.insert(
            0, (" and ".join(KINDS[kind].label or kind for kind in asked_for), " ".join(asked_for))
        )
    for_a_person = (kind for kind in counts if KINDS[kind].unattended == "never")
    return [("All kinds", ""), *options], " ".join(asked_for) or next(for_a_person, "")


def _label(kind: str, count: int) -> str:
    return (KINDS[kind].label or kind) + f" ({count:,})" * (kind != FORGET)
