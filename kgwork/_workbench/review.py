"""A form that approves, applies and undoes a run's repairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import ipywidgets as widgets
from msgspec import structs

from kgwork._api.approving import decisions_in, left_out_in_words, record_review, survivors_in_words
from kgwork._api.repairing import apply, undo
from kgwork._base.errors import KgworkError, counted
from kgwork._base.text import fold_for_search
from kgwork._plan.kinds import CUT, EDIT, FORGET, KINDS
from kgwork._plan.mass_delete import excesses
from kgwork._plan.repair import Repair, needs_a_person
from kgwork._plan.subsets import with_needs_of_forget
from kgwork._report import pages
from kgwork._report.details import deleted_nodes, details_of
from kgwork._report.rendering import templates
from kgwork._report.room import Room
from kgwork._report.rows import cuts_first, row_of
from kgwork._report.words import cuts_in_words, forget_title
from kgwork._review.approval import review_by
from kgwork._runs import folder
from kgwork._runs.folder import StrPath
from kgwork._verify.receipt import RECEIPT_HTML, read_receipt
from kgwork._workbench.draft_review import DraftReview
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

_ROOM = Room(2_000, 200, 20)


class ReviewForm:
    def __init__(
        self, path: Path, graph: StrPath | None, on_changed: Callable[[], object] = lambda: None
    ) -> None:
        self._path, self._graph, self._on_changed = path, graph, on_changed
        self._reviewer = widgets.Text(placeholder="Your name")
        self._load()
        kinds = [(f"{kind} ({count:,})", kind) for kind, count in self._run.summary.repairs.items() if count]
        for_a_person = [kind for _, kind in kinds if KINDS[kind].unattended == "never"]
        asked_for = [kind for kind in (FORGET, EDIT) if self._run.summary.repairs.get(kind)]
        first = next(iter([*asked_for, *for_a_person]), "")
        if CUT in for_a_person:
            first = f"{CUT} {FORGET}"
            kinds.insert(0, (f"{CUT} and {FORGET}", first))
        self._search = widgets.Text(placeholder="Search repairs")
        self._kind = widgets.Dropdown(options=[("All kinds", ""), *kinds], value=first)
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
        on_change(self._reviewer, self._rename)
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
        self._run = pages.read_run(self._path)
        self._deleted = deleted_nodes(self._run.plan)
        self._draft = DraftReview(self._run, self._reviewer.value)

    def _rename(self) -> None:
        if self._draft.review_as(self._reviewer.value):
            self._redraw()

    def _filter(self) -> None:
        words = fold_for_search(self._search.value).split()
        kinds = self._kind.value.split() or KINDS
        self._cards.show(
            cuts_first(
                r
                for r in self._run.plan.repairs
                if r.kind in kinds
                and all(word in fold_for_search(f"{r.subject} {r.file} {r.reason}") for word in words)
            )
        )
        self._refresh()

    def _draw(self, page: Sequence[Repair]) -> Iterator[Widget]:
        article = vars(templates().get_template("repair.html").module)["article"]
        survivors = self._draft.survivors()
        for repair in page:
            line = row_of(repair, self._run, _ROOM, survivors)
            shown = article(line, details_of(repair, self._run, self._deleted, _ROOM))
            choices = [self._choices(repair)] if self._draft.is_open(repair) else []
            yield column(html(shown), *choices, style="repair")

    def _swap(self, repair: Repair) -> None:
        self._draft.swap(repair)
        self._redraw()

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
                self._cards.redraw()
            self._refresh()

        def note() -> None:
            draft.comments[number] = comment.value

        buttons = {
            True: button("Approve", partial(decide, True), "approve"),
            False: button("Reject", partial(decide, False), "reject"),
        }
        comment = widgets.Text(draft.comment(number), placeholder="Comment")
        on_change(comment, note)
        mark()
        swap = [button("Swap the survivor", partial(self._swap, repair))] if repair.merge else []
        return row(*buttons.values(), *swap, comment)

    def _decide_shown(self, approves: bool) -> None:
        rejected = self._draft.decide_in_bulk(self._in_reach(approves), approves)
        kept = f"Left as rejected: {rejected:,}, which you can approve one by one."
        self._message.value = text(kept) if rejected and approves else ""
        self._redraw()

    def _in_reach(self, approves: bool) -> list[Repair]:
        shown = self._cards.items
        return [
            repair
            for repair in (with_needs_of_forget(self._run.plan, shown) if approves else shown)
            if self._draft.is_open(repair) and not (approves and needs_a_person(repair))
        ]

    def _refresh(self) -> None:
        run, (approved, rejected) = self._run, self._draft.outcome()
        warnings = [] if run.journal.header else run.summary.warnings
        forgetting = forget_title(run.summary, run.plan.forgotten)
        heading, *verdict = filter(None, [forgetting, run.progress or run.summary.verdict])
        cuts = None if run.journal.header else cuts_in_words(run.summary)
        self._title.value = text(heading, "heading") + "".join(
            [
                *map(text, filter(None, [*verdict, cuts])),
                *(text(warning, "warning") for warning in warnings),
                text(f"Run {self._path}", "quiet"),
            ]
        )
        unsaved, undecided = self._draft.is_changed(), len(run.plan.repairs) - len(approved | rejected)
        tally = f"{len(approved):,} approved, {len(rejected):,} rejected, {undecided:,} undecided."
        self._tally.value = "" if run.journal.undoing else text(tally + " Not recorded yet." * unsaved)
        unfinished = run.journal.header is not None and not run.journal.closed
        waiting = unfinished or any(status.word == "approved" for status in run.statuses.values())
        self._apply.disabled = unsaved or not waiting or run.journal.undoing
        self._undo.disabled = not (run.journal.effects.applied or unfinished)
        self._record.disabled = not any(map(self._draft.is_open, run.plan.repairs))
        for control, verb in zip(self._bulk.children, ("Approve", "Reject"), strict=True):
            control.description = f"{verb} all {len(self._in_reach(verb == 'Approve')):,}"
        show_if(self._bulk, not self._record.disabled)
        show_if(self._reject, not self._undo.disabled)
        chosen = (repair for repair in run.plan.repairs if repair.id in approved)
        show_if(self._mass, not self._apply.disabled and excesses(chosen, run.plan.totals))

    def _approve(self) -> None:
        with working(self._message, "Recording…"):
            reviewer = decisions_in(self._path, None, self._reviewer.value).reviewer
            run = pages.read_run(self._path, self._run.plan)
            if review_by(reviewer, run.approval) != self._draft.recorded:
                self._run, self._draft = run, self._draft.carried_over(run)
                self._redraw()
                raise KgworkError(f"{reviewer} has decided elsewhere meanwhile. Check, and record again.")
            recorded = record_review(self._path, structs.replace(self._draft.as_file(), reviewer=reviewer))
            self._reload()
            own = set(recorded.review.approved).intersection(recorded.run.approval.approved)
            self._message.value = text(
                f"Approved {counted(len(own - self._run.journal.effects.applied), 'repair')}. "
                "The graph changes only at Apply."
            )
            if left_out := recorded.left_out:
                way_out = "To overrule that, approve the repair again."
                self._message.value += text(f"{left_out_in_words(left_out)} {way_out}", "warning")
            self._message.value += "".join(text(line, "warning") for line in survivors_in_words(recorded))

    def _make(self) -> None:
        if pages.read_run(self._path, self._run.plan).approval != self._run.approval:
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
            if receipt := read_receipt(self._path):
                verdict, *details = str(receipt).split("\n")
                self._message.value += text(verdict, "" if receipt.clean else "bad")
                self._message.value += "".join(map(text, details))
                self._message.value += text(f"The receipt is {self._path / RECEIPT_HTML}.")
            self._on_changed()

    def _reload(self) -> None:
        self._load()
        self._redraw()

    def _redraw(self) -> None:
        self._cards.redraw()
        self._refresh()
