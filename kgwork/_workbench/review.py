"""A form that approves, applies and undoes a run's repairs."""

import contextlib
import logging.handlers
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import ipywidgets as widgets
from msgspec import structs

from kgwork._api.approving import decisions_in, left_out_in_words, record_review, survivors_in_words
from kgwork._api.outcomes import has_made, has_skipped, left_after_apply, left_after_undo, outcomes_in_words
from kgwork._api.repairing import apply_run, undo_run
from kgwork._base.errors import KgworkError, counted
from kgwork._plan.kinds import CUT, FORGET, MERGE
from kgwork._plan.mass_delete import excesses
from kgwork._plan.repair import Repair, needs_a_person
from kgwork._plan.subsets import with_needs_of_forget
from kgwork._report import pages
from kgwork._report.first_screen import first_screen
from kgwork._report.run_names import run_title
from kgwork._review.approval import review_by
from kgwork._runs import folder
from kgwork._runs.files import RunFiles
from kgwork._runs.folder import StrPath
from kgwork._verify.receipt import RECEIPT_HTML
from kgwork._workbench.draft_review import keep, open_draft
from kgwork._workbench.parts import button, column, html, on_change, row, show_if, text, working
from kgwork._workbench.review_list import RepairList, decisions_among

_CUTS = "A sentence that may or may not mean the entity stays, unless you approve its cut. These come first."


class ReviewForm:
    def __init__(
        self,
        path: Path,
        graph: StrPath | None,
        on_changed: Callable[[bool], object] = lambda _: None,
        reviewer: str = "",
    ) -> None:
        """`on_changed` is told whether the graph may have changed, or only the run."""
        self._path, self._graph, self._on_changed = path, graph, on_changed
        self._draft = open_draft(pages.read_run(path), reviewer)
        self._reviewer = widgets.Text(self._draft.reviewer, placeholder="Your name")
        self._mass = widgets.Checkbox(description="Allow mass delete", indent=False)
        self._reject = widgets.Checkbox(description="Remember them as rejected", indent=False)
        self._title, self._tally, self._singly, self._message = html(), html(), html(), html()
        self._list = RepairList(self._draft, self._refresh)
        self._bulk = row(
            button("Approve", partial(self._decide_shown, True), "approve"),
            button("Reject", partial(self._decide_shown, False), "reject"),
        )
        self._record = button("Record approval", self._approve, button_style="primary")
        self._apply = button("Apply", self._make, button_style="primary")
        self._undo = button("Undo", self._take_back)
        on_change(self._reviewer, self._rename)
        on_change(self._reject, self._refresh)
        steps = row(self._reviewer, self._record, self._apply, self._mass, self._undo, self._reject)
        controls = column(row(self._bulk, self._tally), self._singly, steps, self._message, style="controls")
        form = column(self._list.filters, controls, self._list.widget)
        show_if(form, self._run.plan.repairs)
        self.widget = column(self._title, form)
        self._refresh()

    @property
    def reviewer(self) -> str:
        return self._draft.reviewer

    @property
    def _run(self) -> RunFiles:
        return self._draft.run

    def read_again(self) -> None:
        """With what was decided, applied or purged elsewhere. What is not recorded yet stays."""
        is_same = folder.read_summary(self._path).plan == self._run.summary.plan
        before = self._run.journal.effects.applied
        self._draft.carry_over(pages.read_run(self._path, self._run.plan if is_same else None))
        if self._run.journal.effects.applied != before:  # what it said of an apply or an undo holds no more
            self._message.value = ""
        if not is_same:  # the purge of a forget has taken text out of it
            self._list.read_plan()
        self._redraw()

    def _redraw(self) -> None:
        self._list.redraw()
        self._refresh()

    def _rename(self) -> None:
        if self._draft.review_as(self._reviewer.value):
            self._redraw()

    def _decide_shown(self, approves: bool) -> None:
        rejected = self._draft.decide_in_bulk(self._in_reach(approves), approves)
        kept = f"Left as rejected: {rejected:,}, which you can approve one by one."
        self._message.value = text(kept) if rejected and approves else ""
        self._list.cards.changed()

    def _in_reach(self, approves: bool) -> list[Repair]:
        shown = self._list.shown
        return [
            repair
            for repair in (with_needs_of_forget(self._run.plan, shown) if approves else shown)
            if self._draft.is_open(repair) and not (approves and needs_a_person(repair))
        ]

    def _refresh(self) -> None:
        run, approved, rejected = self._run, self._list.cards.approved, self._list.cards.rejected
        keep(self._draft)
        self._title.value = "".join(_heading(run))
        unsaved, tally = self._draft.is_changed(), _tally(run, approved, rejected)
        unrecorded = " Not recorded yet." * self._draft.has_unrecorded()
        self._tally.value = text(tally + unrecorded)
        unfinished = run.journal.header is not None and not run.journal.closed
        waiting = unfinished or any(status.word == "approved" for status in run.statuses.values())
        self._apply.disabled = unsaved or not waiting or run.journal.undoing
        in_force = bool(run.journal.effects.applied or unfinished)
        self._undo.disabled = not (in_force or (run.journal.undoing and self._reject.value))
        self._record.disabled = not any(map(self._draft.is_open, run.plan.repairs))
        self._refresh_bulk()
        for control in self._bulk, self._tally:
            show_if(control, not self._record.disabled)
        show_if(self._reject, in_force or run.journal.undoing)
        at_hand = approved | run.journal.effects.applied
        chosen = (repair for repair in run.plan.repairs if repair.id in at_hand)
        show_if(self._mass, not self._apply.disabled and excesses(chosen, run.plan.totals))

    def _refresh_bulk(self) -> None:
        for control, verb in zip(self._bulk.children, ("Approve", "Reject"), strict=True):
            count = decisions_among(self._in_reach(verb == "Approve"))
            control.description = f"{verb} all {count:,}" if count else f"{verb} all"
            control.disabled = not count
        approve, cards = self._bulk.children[0], self._list.cards
        doubtful = {repair.id for repair in self._in_reach(False) if needs_a_person(repair)}
        none_in_bulk, waiting = doubtful and approve.disabled, doubtful - cards.approved - cards.rejected
        which = "These" if none_in_bulk else f"{len(waiting):,} of these"
        self._singly.value = text(
            f"{which} can only be approved one by one, since kgwork may be wrong.", "quiet"
        )
        show_if(approve, not none_in_bulk)
        show_if(self._singly, none_in_bulk or waiting)

    def _approve(self) -> None:
        with working(self._message, "Recording…"):
            reviewer = decisions_in(self._path, None, self._reviewer.value).reviewer
            if (
                review_by(reviewer, pages.read_run(self._path, self._run.plan).approval)
                != self._draft.recorded
            ):
                self.read_again()
                raise KgworkError(f"{reviewer} has decided elsewhere meanwhile. Check, and record again.")
            recorded = record_review(self._path, structs.replace(self._draft.as_file(), reviewer=reviewer))
            self._draft.start_anew(pages.read_run(self._path, self._run.plan))
            self._redraw()
            own = set(recorded.review.approved).intersection(recorded.run.approval.approved)
            approved = _in_words(self._run, own - self._run.journal.effects.applied)
            warnings = list(survivors_in_words(recorded))
            if left_out := recorded.left_out:
                warnings.insert(
                    0, f"{left_out_in_words(left_out)} To overrule that, approve the repair again."
                )
            self._message.value = text(f"Approved {approved}. The graph changes only at Apply.")
            self._message.value += as_lines(warnings, "warning")
            self._on_changed(False)

    def _make(self) -> None:
        self._change("Applying…", self._applying())

    def _take_back(self) -> None:
        self._change("Undoing…", self._undoing())

    def _applying(self) -> Iterator[str]:
        path = self._path
        if pages.read_run(path, self._run.plan).approval != self._run.approval:
            raise KgworkError("The approval was changed elsewhere. Check it, and apply again.")
        entries, verified = apply_run(path, self._graph, allow_mass_delete=self._mass.value, report=True)
        receipt = verified.stored if verified else None
        yield as_lines(outcomes_in_words("apply", entries), "bad" if has_skipped(entries) else "")
        yield as_lines(left_after_apply(path, self._graph, entries, receipt), "warning")
        if receipt:
            verdict, *details = str(receipt).split("\n")
            yield text(verdict, "good" if receipt.clean else "bad") + as_lines(details)
            yield text(f"The receipt is {path / RECEIPT_HTML}.", "quiet")
        if has_made(entries):
            yield text(f"The keys that changed are in {path / folder.CHANGED}.", "quiet")

    def _undoing(self) -> Iterator[str]:
        entries = undo_run(self._path, self._graph, reject=self._reject.value, report=True)
        yield as_lines(outcomes_in_words("undo", entries), "bad" if has_skipped(entries) else "")
        yield as_lines(
            left_after_undo(self._path, self._graph, entries, reject=self._reject.value), "warning"
        )

    def _change(self, doing: str, work: Iterator[str]) -> None:
        """One that fails may have done a part, so the run and the graph are then read again too."""
        with working(self._message, doing):
            before = self._run.journal.effects.applied
            try:
                with logged() as warnings:
                    said = "".join(work) + as_lines((record.getMessage() for record in warnings), "warning")
            finally:
                self.read_again()
                self._on_changed(self._run.journal.effects.applied != before)
            self._message.value = said + text(f"The report is {self._path / folder.REPORT}.", "quiet")


@contextlib.contextmanager
def logged() -> Iterator[list[logging.LogRecord]]:
    """The warnings that a command would print. From a button they reach only JupyterLab's log."""
    log, handler = logging.getLogger("kgwork"), logging.handlers.BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)


def _heading(run: RunFiles) -> Iterator[str]:
    summary, journal = run.summary, run.journal
    yield text(run_title(run.state, summary), "heading")
    if journal.header and not journal.closed:
        yield text(f"This run was interrupted. Press {'Undo' if journal.undoing else 'Apply'} to finish it.")
    elif summary.repairs.get(FORGET):
        yield as_lines(first_screen(run).lines)
    elif summary.duplicates and not summary.repairs.get(MERGE):
        yield as_lines(filter(None, [summary.obstacle or "No duplicates were found.", run.progress]))
    else:
        yield text(run.progress or summary.verdict)
    if not journal.header:
        yield text(_CUTS) * bool(summary.repairs.get(CUT)) + as_lines(summary.warnings, "warning")
    yield text(f"Run {run.path}", "quiet")


def _tally(run: RunFiles, approved: set[int], rejected: set[int]) -> str:
    steps = {repair.id for repair in run.plan.repairs if repair.kind == FORGET}
    others = {repair.id for repair in run.plan.repairs} - steps
    counts = len(others & approved), len(others & rejected), len(others - approved - rejected)
    tally = "{:,} approved, {:,} rejected, {:,} undecided.".format(*counts)
    if not steps:
        return tally
    state = "rejected" if steps & rejected else "approved" if steps <= approved else "undecided"
    return f"The forget is {state}." + f" Other repairs: {tally}" * bool(others)


def _in_words(run: RunFiles, numbers: set[int]) -> str:
    others = sum(repair.id in numbers and repair.kind != FORGET for repair in run.plan.repairs)
    if others == len(numbers):
        return counted(others, "repair")
    return "the forget" + f" and {counted(others, 'other repair')}" * bool(others)


def as_lines(lines: Iterable[str], style: str = "") -> str:
    return "".join(text(line, style) for line in lines)
