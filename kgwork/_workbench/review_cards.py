"""The card of one repair, and what every card has."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from html import escape
from typing import Any

import ipywidgets as widgets

from kgwork._plan.repair import Repair
from kgwork._report.details import Details, deleted_nodes, details_of
from kgwork._report.forget import ForgetView, forget_view
from kgwork._report.plain import Wording
from kgwork._report.rendering import templates
from kgwork._report.room import Room
from kgwork._report.rows import RepairRow, row_of
from kgwork._report.stored_findings import wording_of
from kgwork._workbench.draft_review import DraftReview
from kgwork._workbench.parts import Pages, Widget, button, column, html, on_change, refill, row

_ROOM = Room(2_000, 200, 20)


class Cards:
    """Makes cards, and keeps those in view in step with the draft. Drawing them anew would move the page."""

    def __init__(self, draft: DraftReview, on_changed: Callable[[], object]) -> None:
        self.draft, self._on_changed, self._deleted = draft, on_changed, deleted_nodes(draft.run.plan)
        self._updates: dict[Widget, Callable[[], object]] = {}
        self._unfolded: set[object] = set()
        self.read_draft()

    @cached_property
    def forget(self) -> ForgetView | None:
        return forget_view(self.draft.run, self._wording)

    @cached_property
    def _wording(self) -> Wording:
        return wording_of(self.draft.run)

    def read_findings(self) -> None:
        """A purge may have changed them."""
        for name in "forget", "_wording":
            vars(self).pop(name, None)

    def read_draft(self) -> None:
        """Once for all cards, since it goes through the whole plan."""
        self.approved, self.rejected = self.draft.outcome()
        self._survivors = self.draft.survivors(self.approved)

    def follow(self, widget: Widget, update: Callable[[], object]) -> Widget:
        """`update` runs now, and after each decision until the widget is closed."""
        self._updates[widget] = update
        update()
        return widget

    def changed(self) -> None:
        self.read_draft()
        self._updates = {widget: update for widget, update in self._updates.items() if widget.comm}
        for update in list(self._updates.values()):
            update()
        self._on_changed()

    def row(self, repair: Repair) -> RepairRow:
        return row_of(repair, self.draft.run, self._wording, _ROOM, self._survivors)

    def details(self, repair: Repair) -> Details:
        return details_of(repair, self.draft.run, self._wording, self._deleted, _ROOM)

    def repair(self, repair: Repair) -> Widget:
        shown, details = html(), self.details(repair)
        self.follow(shown, lambda: setattr(shown, "value", macro("article")(self.row(repair), details)))
        return column(shown, *self.choices([repair]), style="repair")

    def title(self, words: str, repairs: Sequence[Repair]) -> str:
        """With how they stand as recorded."""
        statuses = dict.fromkeys(self.draft.run.statuses[repair.id].word for repair in repairs)
        badges = "".join(f'<span class="badge">{status}</span>' for status in statuses)
        return f'<div class="title"><strong>{escape(words)}</strong>{badges}</div>'

    def choices(
        self,
        repairs: Sequence[Repair],
        to_approve: Callable[[], Sequence[Repair]] | None = None,
        decide: Callable[[Sequence[Repair], bool | None], object] | None = None,
    ) -> list[Widget]:
        """Approve, Reject and a comment for all that are open. Of several, Approve takes `to_approve`."""
        draft, still_open = self.draft, [repair for repair in repairs if self.draft.is_open(repair)]
        if not still_open:
            return []

        def meant(approves: bool) -> Sequence[Repair]:
            return to_approve() if approves and to_approve and still_open[1:] else still_open

        def is_chosen(approves: bool) -> bool:
            return {draft.decision(repair.id) for repair in meant(approves)} == {approves}

        def toggle(approves: bool) -> None:
            (decide or draft.decide)(meant(approves), None if is_chosen(approves) else approves)
            self.changed()

        def choice(label: str, approves: bool) -> Widget:
            which = f"{label} repair {repairs[0].id}" if len(repairs) == 1 else f"{label} it as a whole"
            made = button(label, partial(toggle, approves), label.lower(), toggles=True, tooltip=which)
            return self.follow(made, partial(refresh, made, approves))

        def refresh(made: Widget, approves: bool) -> None:
            made.disabled = not meant(approves)
            mark(made, "chosen", is_chosen(approves))

        # A group's comment goes with each merge, so that a rejection of any is remembered with it.
        comment = self._comment(still_open if repairs[0].merge else still_open[:1])
        return [row(choice("Approve", True), choice("Reject", False), comment)]

    def _comment(self, repairs: Sequence[Repair]) -> Widget:
        def note() -> None:
            had_any = self.draft.has_unrecorded()
            self.draft.comments |= {repair.id: comment.value for repair in repairs}
            if self.draft.has_unrecorded() != had_any:
                self._on_changed()

        said = dict.fromkeys(filter(None, (self.draft.comment(repair.id) for repair in repairs)))
        comment = widgets.Text(" ".join(said), placeholder="Comment").add_class("comment")
        on_change(comment, note)
        return comment

    def fold(self, label: str, key: object, make: Callable[[], Widget]) -> Widget:
        """What it holds is made when it is opened. By its key it stays open when the card is drawn anew."""
        body = column(style="folded")

        def show() -> None:
            mark(opener, "open", key in self._unfolded)
            refill(body, [make()] if key in self._unfolded else [])

        def turn() -> None:
            self._unfolded ^= {key}
            show()

        opener = button(label, turn, "link-button", "opener")
        show()
        return column(opener, body)


def paged(items: Sequence[Any], draw: Callable[[Any], Widget], size: int) -> Widget:
    pages = Pages(lambda page: map(draw, page), size)
    pages.show(items)
    return pages.widget


def macro(name: str) -> Any:
    """One of those by which the report shows a repair where no script runs."""
    return vars(templates().get_template("repair.html").module)[name]


def mark(widget: Widget, style: str, wanted: bool) -> None:
    (widget.add_class if wanted else widget.remove_class)(style)
