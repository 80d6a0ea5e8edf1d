"""The rule for what is approved. The command line, the dashboard and the report's script all follow it.

Each reviewer has one standing review of a run, and the reviews add up. A repair is approved if someone
approves it and nobody's rejection stands. A rejection ends only when someone approves that very repair,
knowing of it. Undecided means not approved.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from msgspec import Struct, structs

from kgwork._base.errors import KgworkError
from kgwork._plan.repair import Plan
from kgwork._plan.subsets import without

APPROVAL_VERSION = 2
APPROVAL_FILE_VERSION = 1
MAINTAIN = "kgwork maintain"  # the reviewer of an unattended run


class ApprovalFile(Struct, forbid_unknown_fields=True, kw_only=True):
    """What one reviewer hands in."""

    version: int = APPROVAL_FILE_VERSION
    plan: str  # the plan's digest
    reviewer: str = ""
    at: str = ""  # when they decided
    seen: str = ""  # when the page that they decided on was written
    recorded_by: str = ""  # who handed it in for them
    approved: list[int]
    rejected: list[int] = []
    singly: list[int] | None = None  # those that they approved one by one, and not in bulk; by default all
    overrules: list[int] | None = None  # approved although known to be rejected
    comments: dict[int, str] = {}
    swapped: list[int] = []  # the merges whose first entity is to survive
    unswapped: list[int] = []  # someone else's swaps that they take back


class Rejection(Struct, frozen=True):
    reviewer: str
    at: str  # when it was recorded
    comment: str = ""


Rejections: TypeAlias = Mapping[int, Sequence[Rejection]]  # by a repair's number


class Review(Struct, kw_only=True):
    """One reviewer's standing decisions."""

    reviewer: str
    at: str
    recorded: str
    recorded_by: str = ""
    approved: list[int] = []
    rejected: list[int] = []  # less those that were overruled since
    overruled: dict[int, list[Rejection]] = {}  # the rejections that this review ended
    twins: list[int] = []  # approved, and so like one that it rejects that the decisions file takes both
    comments: dict[int, str] = {}
    swapped: list[int] = []
    unswapped: list[int] = []


class Approval(Struct, kw_only=True):
    """A run's reviews, in the order of their recording, and what they came to at the last one."""

    version: int = APPROVAL_VERSION
    plan: str
    approved: list[int] = []
    rejected: list[int] = []
    swapped: list[int] = []
    reviews: list[Review] = []


def sole_approval(file: ApprovalFile) -> Approval:
    """For a run with one reviewer and nothing to overrule. Version 1 stored every approval as such a file."""
    review = Review(
        reviewer=file.reviewer,
        at=file.at,
        recorded=file.at,
        recorded_by=file.recorded_by,
        approved=file.approved,
        rejected=file.rejected,
        twins=file.overrules or [],
        comments=file.comments,
        swapped=file.swapped,
    )
    return Approval(
        plan=file.plan, approved=file.approved, rejected=file.rejected, swapped=file.swapped, reviews=[review]
    )


def review_by(reviewer: str, approval: Approval) -> Review | None:
    return next((review for review in approval.reviews if same_reviewer(review.reviewer, reviewer)), None)


def same_reviewer(one: str, other: str) -> bool:
    return one.lower().split() == other.lower().split()


def approvers(approval: Approval) -> dict[int, list[str]]:
    """Who approved each repair that is approved."""
    names: dict[int, list[str]] = {number: [] for number in approval.approved}
    for review in approval.reviews:
        for number in names.keys() & review.approved:
            names[number].append(review.reviewer)
    return names


def standing_rejections(reviews: Sequence[Review], remembered: Rejections) -> dict[int, list[Rejection]]:
    """Those of this run's reviews, and those that the decisions file remembers."""
    by_reviewer: dict[int, dict[str, Rejection]] = defaultdict(dict)
    for review in reviews:
        for number in review.rejected:
            rejection = Rejection(review.reviewer, review.recorded, review.comments.get(number, ""))
            by_reviewer[number][review.reviewer.lower()] = rejection
    twins = {(number, review.reviewer) for review in reviews for number in review.twins}
    overruled = {(n, ended) for review in reviews for n in review.overruled for ended in review.overruled[n]}
    for number, rejections in remembered.items():
        for rejection in rejections:
            if (number, rejection.reviewer) not in twins and (number, rejection) not in overruled:
                by_reviewer[number][rejection.reviewer.lower()] = rejection
    return {number: list(rejections.values()) for number, rejections in by_reviewer.items()}


def hand_in(
    file: ApprovalFile,
    approval: Approval,
    remembered: Rejections,
    plan: Plan,
    *,
    audited: str,
    now: str,
    overrule: Collection[int] = (),
    twins: Collection[int] = (),
) -> tuple[Approval, dict[int, list[Rejection]]]:
    """The approval with this file in the place of its reviewer's earlier one, and the rejections that stand.

    `audited` is when the run began. In `overrule`, the reviewer ends every rejection, known or not.
    """
    earlier = review_by(file.reviewer, approval)
    others = [review for review in approval.reviews if review is not earlier and review.reviewer != MAINTAIN]
    review = Review(
        reviewer=file.reviewer,
        at=_time_of(file, earlier, now),
        recorded=now,
        recorded_by=file.recorded_by,
        approved=sorted(set(file.approved)),
        rejected=sorted(set(file.rejected)),
        comments=file.comments,
        twins=sorted(twins),
        swapped=sorted(set(file.swapped)),
        unswapped=sorted(set(file.unswapped)),
    )
    standing = standing_rejections(approval.reviews, remembered)
    # What the earlier review overruled comes back, unless this one overrules it again.
    for number, ended in earlier.overruled.items() if earlier else ():
        since = standing.setdefault(number, [])
        since += [old for old in ended if not _includes(since, old.reviewer)]
    knew = _knowledge(file, review, earlier, others, audited)
    for number in sorted(standing.keys() & review.approved):
        if known := [
            rejection for rejection in standing[number] if number in overrule or knew(number, rejection)
        ]:
            review.overruled[number] = known
            standing[number] = [rejection for rejection in standing[number] if rejection not in known]
    for number in review.rejected:
        own = Rejection(review.reviewer, now, review.comments.get(number, ""))
        standing[number] = _with(own, standing.get(number, []))

    reviews = [*(_still_rejecting(other, standing) for other in others), review]
    standing = {number: rejections for number, rejections in standing.items() if rejections}
    swapped: set[int] = set()
    for standing_review in reviews:
        swapped = swapped.difference(standing_review.unswapped).union(standing_review.swapped)
    combined = Approval(
        plan=approval.plan,
        approved=without(plan, {n for review in reviews for n in review.approved}, standing.keys()),
        rejected=sorted({number for review in reviews for number in review.rejected}),
        swapped=sorted(swapped),
        reviews=reviews,
    )
    return combined, standing


def _time_of(file: ApprovalFile, earlier: Review | None, now: str) -> str:
    """A file with no time is the newest, also where the reviewer's clock runs ahead."""
    if not file.at:
        just_after = [_moment(earlier.at) + timedelta(microseconds=1)] if earlier else []
        return max([_moment(now), *just_after]).isoformat()
    if earlier and _moment(file.at) < _moment(earlier.at):
        raise KgworkError(
            f"These decisions are of {file.at}, and {earlier.reviewer} has newer ones on this run, of "
            f"{earlier.at}. Nothing was recorded. To change them, decide again in the run's present report."
        )
    return _moment(file.at).isoformat()


def _knowledge(
    file: ApprovalFile, review: Review, earlier: Review | None, others: Sequence[Review], audited: str
) -> Callable[[int, Rejection], bool]:
    """Whether the reviewer, in approving a repair, knew of this rejection of it."""
    decided = {(number, other.reviewer): other.at for other in others for number in other.rejected}
    singly = set(review.approved if file.singly is None else file.singly)
    overrules = singly if file.overrules is None else set(file.overrules)
    replaced, ended = (singly.intersection(earlier.rejected), earlier.overruled) if earlier else (set(), {})

    def knew(number: int, rejection: Rejection) -> bool:
        is_own = same_reviewer(rejection.reviewer, review.reviewer)
        if (is_own and number in replaced) or rejection in ended.get(number, ()):
            return True
        if number not in overrules:
            return False
        if file.seen:
            return _moment(rejection.at) <= _moment(file.seen)
        if file.overrules is None and not is_own:  # a bare number: its audit showed what was rejected by then
            return _moment(rejection.at) <= _moment(audited)
        if at := decided.get((number, rejection.reviewer)):
            return _moment(at) <= _moment(review.at)
        return _moment(rejection.at) <= max(_moment(review.at), _moment(audited))

    return knew


def _with(own: Rejection, rejections: Sequence[Rejection]) -> list[Rejection]:
    """A rejection that stands already keeps its time, and its comment unless there is a new one."""
    theirs = [rejection for rejection in rejections if same_reviewer(rejection.reviewer, own.reviewer)]
    if theirs and own.comment in ("", theirs[0].comment):
        return list(rejections)
    return [*(rejection for rejection in rejections if rejection not in theirs), own]


def _still_rejecting(review: Review, standing: Rejections) -> Review:
    return structs.replace(
        review, rejected=[n for n in review.rejected if _includes(standing[n], review.reviewer)]
    )


def _includes(rejections: Sequence[Rejection], reviewer: str) -> bool:
    return any(same_reviewer(rejection.reviewer, reviewer) for rejection in rejections)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise KgworkError(
            f"The time {text!r} of a decision cannot be read. Write it as 2026-01-05T09:30:00+00:00."
        ) from error
    return moment if moment.tzinfo else moment.astimezone(UTC)
