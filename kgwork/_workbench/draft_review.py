"""What a reviewer has decided in the form and not yet recorded. The report's script keeps the same."""

from collections.abc import Iterable

from kgwork._plan.repair import Repair
from kgwork._review.approval import ApprovalFile, Review, hand_in, review_by
from kgwork._review.survivors import choosing
from kgwork._runs.files import RunFiles
from kgwork._runs.folder import exactly_now

_OPEN = ("proposed", "not approved", "approved", "rejected", "rejected earlier")


class DraftReview:
    """A decision is True to approve and False to reject. What is not touched here holds as recorded."""

    def __init__(self, run: RunFiles, reviewer: str) -> None:
        self._run = run
        self._touched: dict[int, bool | None] = {}
        self._in_bulk: set[int] = set()  # another bulk decision may change these
        self._swapped = set(run.swapped)
        self.comments: dict[int, str] = {}
        self.recorded: Review | None = None
        self.review_as(reviewer)

    def review_as(self, reviewer: str) -> bool:
        """Whether that name has another recorded review than the one before."""
        before, self.recorded = self.recorded, review_by(reviewer, self._run.approval)
        self._reviewer = reviewer
        self._as_recorded: dict[int, bool] = {}
        if self.recorded:
            self._as_recorded = dict.fromkeys(self.recorded.approved, True)
            self._as_recorded |= dict.fromkeys(self.recorded.rejected, False)
        return self.recorded is not before

    def carried_over(self, run: RunFiles) -> "DraftReview":
        """For the run as it is now. What was rejected meanwhile is the reviewer's to approve again."""
        draft, seen = DraftReview(run, self._reviewer), self._run.rejections
        draft._touched = {
            n: approves for n, approves in self._touched.items() if run.rejections.get(n) == seen.get(n)
        }
        draft._in_bulk = self._in_bulk
        draft.comments, draft._swapped = self.comments, draft._swapped ^ (self._swapped ^ self._run.swapped)
        return draft

    def is_open(self, repair: Repair) -> bool:
        return self._run.statuses[repair.id].word in _OPEN and not self._run.journal.undoing

    def decision(self, number: int) -> bool | None:
        """A recorded approval that a rejection holds back shows as none, so that it can be given again."""
        if number in self._touched:
            return self._touched[number]
        recorded = self._as_recorded.get(number)
        return None if recorded and number in self._run.rejections else recorded

    def comment(self, number: int) -> str:
        return self.comments.get(number, self.recorded.comments.get(number, "") if self.recorded else "")

    def toggle(self, number: int, approves: bool) -> None:
        """A second click clears it."""
        self._touched[number] = None if self.decision(number) is approves else approves
        self._in_bulk.discard(number)

    def decide_in_bulk(self, repairs: Iterable[Repair], approves: bool) -> int:
        """Approving many at once overrules no rejection of one. Returns how many it left rejected."""
        numbers, ended = {repair.id for repair in repairs}, self.recorded.overruled if self.recorded else {}
        singly = {n for n in numbers - self._in_bulk if self.decision(n) is not None}
        rejected = {n for n in singly if self.decision(n) is False}
        if approves:
            standing = (n for n in numbers if n in self._run.rejections or n in ended)
            rejected.update(n for n in standing if not self.decision(n))
        changed = numbers - rejected - (singly if approves else set())
        self._touched |= dict.fromkeys(changed, approves)
        self._in_bulk |= changed
        return len(rejected)

    def swap(self, repair: Repair) -> None:
        assert repair.merge
        duplicate, survivor = repair.merge.duplicate, repair.merge.survivor
        other = survivor if self.survivors()[repair.id] == duplicate else duplicate
        self._swapped = choosing(self._run.plan, self.outcome()[0], self._swapped, repair.id, other)

    def is_changed(self) -> bool:
        overrules = any(approves and n in self._run.rejections for n, approves in self._touched.items())
        differs = any(approves is not self._as_recorded.get(n) for n, approves in self._touched.items())
        return overrules or differs or self._swapped != self._run.swapped

    def as_file(self) -> ApprovalFile:
        run = self._run
        decisions = self._as_recorded | self._touched
        own = self.recorded or Review(reviewer="", at="", recorded="")
        singly = [
            number for number, approves in self._touched.items() if approves and number not in self._in_bulk
        ]
        return ApprovalFile(
            plan=run.summary.plan,
            reviewer=self._reviewer,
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
        run = self._run
        approval, rejections = hand_in(
            self.as_file(),
            run.approval,
            run.remembered,
            run.plan,
            audited=run.state.started,
            now=exactly_now(),
        )
        return set(approval.approved), set(rejections)

    def survivors(self) -> dict[int, int]:
        if not self._run.plan.groups:
            return {}
        tried = self._run.journal.latest["apply"]
        return self._run.survivors_if(self.outcome()[0] - tried.keys(), self._swapped)
