"""What a reviewer has decided in the form and not yet recorded. The report's script keeps the same."""

import copy
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from kgwork._plan.repair import Repair, needs_a_person
from kgwork._plan.subsets import with_needs_of_forget
from kgwork._review.approval import ApprovalFile, Review, hand_in, review_by
from kgwork._review.survivors import choosing
from kgwork._runs.files import RunFiles
from kgwork._runs.folder import exactly_now

_OPEN = ("proposed", "not approved", "approved", "rejected", "rejected earlier")


class DraftReview:
    """A decision is True to approve and False to reject. What is not touched here holds as recorded."""

    def __init__(self, run: RunFiles, reviewer: str) -> None:
        self.reviewer = reviewer
        self.start_anew(run)

    def start_anew(self, run: RunFiles) -> None:
        self.run = run
        self._touched: dict[int, bool | None] = {}
        self._in_bulk: set[int] = set()  # another bulk decision may change these
        self._for_the_forget: set[int] = set()
        self._swapped = set(run.swapped)
        self.ticked: set[int] = set()  # members of groups, by hand. A tick decides nothing until an approval.
        self.comments: dict[int, str] = {}
        self.recorded: Review | None = None
        self.review_as(self.reviewer)

    def review_as(self, reviewer: str) -> bool:
        """Whether that name has another recorded review than the one before."""
        before, self.recorded = self.recorded, review_by(reviewer, self.run.approval)
        self.reviewer = reviewer
        self._as_recorded: dict[int, bool] = {}
        if self.recorded:
            self._as_recorded = dict.fromkeys(self.recorded.approved, True)
            self._as_recorded |= dict.fromkeys(self.recorded.rejected, False)
        return self.recorded is not before

    def carry_over(self, run: RunFiles) -> None:
        """To the run as it is now. What was rejected meanwhile is the reviewer's to approve again."""
        before, self.run = self.run, run
        self._touched = {
            n: approves
            for n, approves in self._touched.items()
            if run.statuses[n].word in _OPEN
            and (approves is False or run.rejections.get(n) == before.rejections.get(n))
        }
        self._swapped = (run.swapped | (self._swapped - before.swapped)) - (before.swapped - self._swapped)
        self.review_as(self.reviewer)

    def is_open(self, repair: Repair) -> bool:
        return self.run.statuses[repair.id].word in _OPEN and not self.run.journal.undoing

    def decision(self, number: int) -> bool | None:
        """A recorded approval that a rejection holds back shows as none, so that it can be given again."""
        if number in self._touched:
            return self._touched[number]
        recorded = self._as_recorded.get(number)
        return None if recorded and number in self.run.rejections else recorded

    def comment(self, number: int) -> str:
        return self.comments.get(number, self.recorded.comments.get(number, "") if self.recorded else "")

    def decide(self, repairs: Sequence[Repair], approves: bool | None) -> None:
        numbers = [repair.id for repair in repairs]
        self._untick(repairs if approves is False else ())
        self._touched |= dict.fromkeys(numbers, approves)
        self._in_bulk.difference_update(numbers)

    def _untick(self, repairs: Iterable[Repair]) -> None:
        for merge in filter(None, (repair.merge for repair in repairs)):
            self.ticked -= {merge.duplicate, merge.survivor}

    def decide_forget(self, steps: Sequence[Repair], approves: bool | None) -> None:
        """Its approval takes the undecided repairs that it needs, and they go with that approval too."""
        self.decide(steps, approves)
        for number in self._for_the_forget & self._in_bulk:
            self._touched.pop(number, None)
        needs = with_needs_of_forget(self.run.plan, steps) if approves else []
        taken = [
            r for r in needs if self.is_open(r) and self.decision(r.id) is None and not needs_a_person(r)
        ]
        self.decide_in_bulk(taken, True)
        self._for_the_forget = {repair.id for repair in taken}

    def decide_in_bulk(self, repairs: Sequence[Repair], approves: bool) -> int:
        """Approving many at once overrules no rejection of one. Returns how many it left rejected."""
        numbers, ended = {repair.id for repair in repairs}, self.recorded.overruled if self.recorded else {}
        singly = {n for n in numbers - self._in_bulk if self.decision(n) is not None}
        rejected = {n for n in singly if self.decision(n) is False}
        if approves:
            standing = (n for n in numbers if n in self.run.rejections or n in ended)
            rejected.update(n for n in standing if not self.decision(n))
        changed = numbers - rejected - (singly if approves else set())
        self._touched |= dict.fromkeys(changed, approves)
        self._untick(() if approves else repairs)
        self._in_bulk |= changed
        self._for_the_forget -= changed
        return len(rejected)

    def choose_survivor(self, repair: Repair, node: int, merges: Collection[int]) -> None:
        """`node` is one of the two of this merge, and is to be left once these merges are made."""
        self._swapped = choosing(self.run.plan, merges, self._swapped, repair.id, node)

    def is_changed(self) -> bool:
        overrules = any(approves and n in self.run.rejections for n, approves in self._touched.items())
        differs = any(approves is not self._as_recorded.get(n) for n, approves in self._touched.items())
        return overrules or differs or self._swapped != self.run.swapped

    def has_unrecorded(self) -> bool:
        """A comment too, though it does not hold up an apply."""
        recorded = self.recorded.comments if self.recorded else {}
        return self.is_changed() or any(said != recorded.get(n, "") for n, said in self.comments.items())

    def as_file(self) -> ApprovalFile:
        run = self.run
        decisions = self._as_recorded | self._touched
        own = self.recorded or Review(reviewer="", at="", recorded="")
        singly = [
            number for number, approves in self._touched.items() if approves and number not in self._in_bulk
        ]
        return ApprovalFile(
            plan=run.summary.plan,
            reviewer=self.reviewer,
            seen=run.read_at,
            approved=[number for number, approves in decisions.items() if approves],
            rejected=[number for number, approves in decisions.items() if approves is False],
            overrules=[number for number in singly if number in run.rejections],
            singly=singly,
            comments=own.comments | self.comments,
            swapped=sorted(self._swapped - run.swapped.difference(own.swapped)),
            unswapped=sorted(run.swapped.union(own.unswapped) - self._swapped),
        )

    def outcome(self) -> tuple[set[int], set[int]]:
        """What would be approved and what rejected, by all reviewers, if this were recorded."""
        run = self.run
        approval, rejections = hand_in(
            self.as_file(),
            run.approval,
            run.remembered,
            run.plan,
            audited=run.state.started,
            now=exactly_now(),
        )
        return set(approval.approved), set(rejections)

    def survivors(self, approved: set[int]) -> dict[int, int]:
        if not self.run.plan.groups:
            return {}
        tried = self.run.journal.latest["apply"]
        return self.run.survivors_if(approved - tried.keys(), self._swapped)


# By run and its start. They outlive their forms, so that opening another run or graph loses nothing.
_DRAFTS: dict[tuple[Path, str], DraftReview] = {}


def keep(draft: DraftReview) -> None:
    key = draft.run.path.resolve(), draft.run.state.started
    if draft.has_unrecorded():
        _DRAFTS[key] = draft
    elif _DRAFTS.get(key) is draft:
        del _DRAFTS[key]


def open_draft(run: RunFiles, reviewer: str) -> DraftReview:
    """It begins with what an earlier form of this run has not recorded."""
    kept = _DRAFTS.get((run.path.resolve(), run.state.started))
    if kept is None:
        return DraftReview(run, reviewer)
    draft = copy.deepcopy(kept, {id(kept.run): kept.run})  # that form may still be open
    draft.reviewer = kept.reviewer or reviewer
    draft.carry_over(run)
    return draft
