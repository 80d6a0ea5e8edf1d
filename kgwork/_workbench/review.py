"""A form that approves, applies and undoes a run's repairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import ipywidgets as widgets

from kgwork._api import folder, pages
from kgwork._api.approving import approve
from kgwork._api.folder import StrPath
from kgwork._api.repairing import apply, undo
from kgwork._errors import KgworkError, counted, listing
from kgwork._repair.guard import excesses
from kgwork._repair.plan import Repair, needs_a_person
from kgwork._repair.rejections import rejected_in
from kgwork._report.cards import Room, deleted_nodes, details_of, row_of
from kgwork._report.rendering import templates
from kgwork._workbench.parts import (
    Pages,
    Widget,
    button,
    column,
    html,
    on_change,
    row,
    show_if,
    text,
    working,
)

_ROOM = Room(400, 20, 20)
_OPEN = ("proposed", "not approved", "approved", "rejected", "rejected earlier")


class Review:
    def __init__(
        self, path: Path, graph: StrPath | None, on_changed: Callable[[], object] = lambda: None
    ) -> None:
        self._path, self._graph, self._on_changed = path, graph, on_changed
        self._load()
        kinds = [(f"{kind} ({count:,})", kind) for kind, count in self._run.summary.repairs.items() if count]
        self._search = widgets.Text(placeholder="Search repairs")
        self._kind = widgets.Dropdown(
            options=[("All kinds", ""), *kinds],
            value=next((kind for _, kind in kinds if kind in ("forget", "merge")), ""),
        )
        self._reviewer = widgets.Text(placeholder="Your name")
        self._mass = widgets.Checkbox(description="Allow mass delete", indent=False)
        self._reject = widgets.Checkbox(description="Remember them as rejected", indent=False)
        self._title, self._tally, self._message = html(), html(), html()
        self._cards = Pages(self._draw, 5, "No repair matches.")
        self._bulk = row(
            button("Approve", partial(self._decide_shown, True), "approve"),
            button("Reject", partial(self._decide_shown, False), "reject"),
        )
        self._record = button("Record approval", self._approve, button_style="primary")
        self._apply = button("Apply", self._make, button_style="primary")
        self._undo = button("Undo", self._take_back)
        for control in (self._search, self._kind):
            on_change(control, self._filter)
        form = column(
            row(self._search, self._kind, self._bulk),
            self._cards.widget,
            row(self._tally, style="ruled"),
            row(self._reviewer, self._record, self._apply, self._mass, self._undo, self._reject),
        )
        show_if(form, self._run.plan.repairs)
        self.widget = column(self._title, form, self._message)
        self._filter()

    def _load(self) -> None:
        self._run = run = pages.read_run(self._path)
        self._deleted = deleted_nodes(run.plan)
        self._recorded = dict.fromkeys(run.approval.rejected if run.approval else (), False)
        self._recorded |= dict.fromkeys(run.approved_by, True)
        self._decisions = dict(self._recorded)  # True approves, False rejects
        self._swapped = set(run.swapped)
        self._in_bulk: set[int] = set()  # rejected, and another bulk decision may change that
        self._comments = dict(run.approval.comments) if run.approval else {}

    def _is_open(self, repair: Repair) -> bool:
        return self._run.statuses[repair.id].word in _OPEN and not self._run.journal.undoing

    def _filter(self) -> None:
        words = self._search.value.casefold().split()
        of_kind = (repair for repair in self._run.plan.repairs if self._kind.value in ("", repair.kind))
        self._cards.show(
            [r for r in of_kind if all(word in f"{r.subject} {r.reason}".casefold() for word in words)]
        )
        self._refresh()

    def _draw(self, page: Sequence[Repair]) -> Iterator[Widget]:
        article = vars(templates().get_template("repair.html").module)["article"]
        for repair in page:
            line = row_of(repair, self._run, _ROOM)
            line.swapped = repair.id in self._swapped
            shown = article(line, details_of(repair, self._run.plan, self._deleted, _ROOM))
            yield column(
                html(shown), *([self._choices(repair)] if self._is_open(repair) else []), style="repair"
            )

    def _swap(self, number: int) -> None:
        self._swapped ^= {number}
        self._cards.redraw()
        self._refresh()

    def _choices(self, repair: Repair) -> Widget:
        number = repair.id

        def mark() -> None:
            for approves, each in buttons.items():
                (each.add_class if self._decisions.get(number) is approves else each.remove_class)("chosen")

        def decide(approves: bool) -> None:
            if self._decisions.pop(number, None) is not approves:  # a second click clears it
                self._decisions[number] = approves
            self._in_bulk.discard(number)
            mark()
            self._refresh()

        buttons = {
            True: button("Approve", partial(decide, True), "approve"),
            False: button("Reject", partial(decide, False), "reject"),
        }
        comment = widgets.Text(self._comments.get(number, ""), placeholder="Comment")
        on_change(comment, lambda: self._comments.update({number: comment.value}))
        mark()
        swap = [button("Swap the survivor", partial(self._swap, number))] if repair.merge else []
        return row(*buttons.values(), *swap, comment)

    def _decide_shown(self, approves: bool) -> None:
        """As in the report, approving many at once overrules no single rejection."""
        numbers = {repair.id for repair in self._in_reach(approves)}
        rejected = {
            n for n in numbers - self._in_bulk if not self._decisions.get(n, n not in self._run.rejected)
        }
        self._decisions |= dict.fromkeys(numbers - rejected, approves)
        self._in_bulk = self._in_bulk - numbers if approves else self._in_bulk | (numbers - rejected)
        kept = f"Left as rejected: {len(rejected):,}, which you can approve one by one."
        self._message.value = text(kept) if rejected and approves else ""
        self._cards.redraw()
        self._refresh()

    def _in_reach(self, approves: bool) -> list[Repair]:
        return [
            each
            for each in self._cards.items
            if self._is_open(each) and not (approves and needs_a_person(each))
        ]

    def _refresh(self) -> None:
        run, approved = self._run, self._numbers(True)
        warnings = [] if run.journal.header else run.summary.warnings
        self._title.value = text(run.progress or run.summary.verdict, "heading") + "".join(
            [*(text(each, "warning") for each in warnings), text(f"Run {self._path}", "quiet")]
        )
        unsaved = self._decisions != self._recorded or self._swapped != run.swapped
        undecided = len(run.plan.repairs) - len(self._decisions.keys() | run.rejected.keys())
        rejected = len(run.plan.repairs) - len(approved) - undecided
        tally = f"{len(approved):,} approved, {rejected:,} rejected, {undecided:,} undecided."
        self._tally.value = "" if run.journal.undoing else text(tally + " Not recorded yet." * unsaved)
        unfinished = run.journal.header is not None and not run.journal.closed
        waiting = unfinished or any(status.word == "approved" for status in run.statuses.values())
        self._apply.disabled = unsaved or not waiting or run.journal.undoing
        self._undo.disabled = not (run.journal.effects.applied or unfinished)
        self._record.disabled = not any(map(self._is_open, run.plan.repairs))
        for each, verb in zip(self._bulk.children, ("Approve", "Reject"), strict=True):
            each.description = f"{verb} all {len(self._in_reach(verb == 'Approve')):,}"
        show_if(self._bulk, not self._record.disabled)
        show_if(self._reject, not self._undo.disabled)
        chosen = (repair for repair in run.plan.repairs if self._decisions.get(repair.id))
        show_if(self._mass, not self._apply.disabled and excesses(chosen, run.plan.totals))

    def _numbers(self, approves: bool) -> list[int]:
        return [number for number, decision in self._decisions.items() if decision is approves]

    def _approve(self) -> None:
        with working(self._message, "Recording…"):
            if (
                late := rejected_in(self._run.plan, folder.decisions_file(self._path)).keys()
                - self._run.rejected
            ):
                decisions, comments = (
                    {n: each for n, each in self._decisions.items() if n not in late},
                    self._comments,
                )
                self._load()
                self._decisions, self._comments = self._decisions | decisions, self._comments | comments
                self._cards.redraw()
                self._refresh()
                raise KgworkError(
                    f"Rejected elsewhere meanwhile: repair {listing(sorted(late))}. Check, and record again."
                )
            approved, rejected = self._numbers(True), self._numbers(False)
            approve(
                self._path,
                reviewer=self._reviewer.value,
                repairs=approved,
                reject=rejected,
                comments=self._comments,
                swap=self._swapped,
            )
            self._reload()
            self._message.value = text(
                f"Approved {counted(len(approved), 'repair')}. The graph changes only at Apply."
            )

    def _make(self) -> None:
        if folder.standing_approval(self._path) != self._run.approval:
            self._reload()
            self._message.value = text(
                "The approval was changed elsewhere. Check it, and apply again.", "bad"
            )
            return
        self._change("Applying…", lambda: apply(self._path, self._graph, allow_mass_delete=self._mass.value))

    def _take_back(self) -> None:
        self._change("Undoing…", lambda: undo(self._path, self._graph, reject=self._reject.value))

    def _change(self, doing: str, change: Callable[[], object]) -> None:
        with working(self._message, doing):
            try:
                change()
            finally:
                self._reload()
            self._message.value = text(f"{self._run.progress} The report is {self._path / folder.REPORT}.")
            self._on_changed()

    def _reload(self) -> None:
        self._load()
        self._cards.redraw()
        self._refresh()
