"""approve: record what a reviewer decided."""

from __future__ import annotations

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from kgwork._api.arguments import checked, listed, run_folder
from kgwork._api.rejections import remember
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, listing
from kgwork._plan.kinds import KINDS
from kgwork._plan.repair import Plan, Repair
from kgwork._plan.subsets import begun_with, in_bulk, require_known, require_valid, without
from kgwork._report import pages
from kgwork._report.frames import repairs_frame
from kgwork._review.approval import (
    ApprovalFile,
    Rejection,
    Review,
    hand_in,
    review_by,
)
from kgwork._review.decisions import (
    confirmations_to_add,
    record,
    twins_among,
)
from kgwork._runs import folder
from kgwork._runs.files import RunFiles
from kgwork._runs.folder import StrPath
from kgwork._runs.lifecycle import stage_of, working

log = logging.getLogger("kgwork")


class Recorded(NamedTuple):
    run: RunFiles  # as it stands afterwards
    review: Review
    before: RunFiles

    @property
    def replaced(self) -> bool:
        """Whether it took the place of an earlier review by the same reviewer."""
        return review_by(self.review.reviewer, self.before.approval) is not None

    @property
    def other_survivors(self) -> list[int]:
        """The merges whose survivor is not the one that a reviewer of them chose, now that all add up."""
        run, own = self.run, set(self.review.approved)
        alone = run.survivors_if(own, self.review.swapped) if run.plan.groups else {}
        others = {n for review in run.approval.reviews[:-1] for n in review.approved}
        return [
            number
            for number in sorted((alone.keys() & run.approval.approved) - run.journal.effects.applied)
            if (number in own and run.survivors[number] != alone[number])
            or (number in others and run.survivors[number] != self.before.survivors[number])
        ]

    @property
    def left_out(self) -> dict[int, list[Rejection]]:
        """What the reviewer approved, and a rejection that they did not know of holds back."""
        return {n: self.run.rejections[n] for n in self.review.approved if n in self.run.rejections}


@checked
def approve(
    run: StrPath,
    *,
    reviewer: str | None = None,
    all: bool = False,
    kinds: str | Iterable[str] | None = None,
    repairs: int | Iterable[int] | None = None,
    file: StrPath | None = None,
    reject: int | Iterable[int] = (),
    overrule: int | Iterable[int] = (),
    comments: Mapping[int, str] | None = None,
    swap: int | Iterable[int] = (),
) -> pd.DataFrame:
    """Approve `all` repairs, some `kinds`, some `repairs` by number, or those in an approval `file`.

    This takes the place of the reviewer's earlier decisions on the run, and adds to other reviewers'. It
    returns the rows of `Run.repairs()` that are now approved, by anyone.

    `reject` takes numbers too, and `comments` a text for each number. A rejection is remembered. Approving
    a repair by its number ends the reviewer's own rejection, and those that were there at the audit.
    `overrule` approves repairs whoever has rejected them.

    `all` and `kinds` leave out what is rejected, and the merges that are not confident. A merge that is
    approved by its number is remembered as confirmed. `swap` numbers the merges whose first entity is to
    survive.
    """
    reject, overrule = set(listed(reject)), set(listed(overrule))
    ways = all + sum(choice is not None for choice in (kinds, repairs, file))
    if ways > 1 or not (ways or reject or overrule):
        raise KgworkError("Say what to approve, in one way: all, kinds, repairs or file.")
    path = run_folder(run)
    decided = decisions_in(path, file, reviewer)
    decided.approved += [*overrule, *set(listed(repairs))]
    decided.rejected += reject
    decided.swapped += set(listed(swap))
    decided.comments |= comments or {}
    bulk: list[str] | None = list(KINDS) if all else None if kinds is None else listed(kinds)
    recorded = record_review(path, decided, bulk, overrule)
    if left_out := recorded.left_out:
        log.warning("%s To approve that all the same, name it in `overrule`.", left_out_in_words(left_out))
    for line in survivors_in_words(recorded):
        log.warning("%s", line)
    frame = repairs_frame(recorded.run.plan, recorded.run.rejections, recorded.run.survivors)
    return frame[frame["repair"].isin(recorded.run.approval.approved)].reset_index(drop=True)


def decisions_in(path: Path, file: StrPath | None, reviewer: str | None) -> ApprovalFile:
    """Those of a file, or none yet. A name in the file is the reviewer's, and the other hands it in."""
    digest = folder.read_summary(path).plan
    decided = (
        ApprovalFile(plan=digest, approved=[])
        if file is None
        else folder.read_approval_file(Path(file), digest)
    )
    names = [
        _as_name(name) for name in (decided.reviewer, reviewer) if name is not None and str(name).strip()
    ]
    if not names:
        raise KgworkError("An approval needs the reviewer's name.")
    return structs.replace(decided, reviewer=names[0], recorded_by="" if names[-1] == names[0] else names[-1])


def record_review(
    path: Path, decided: ApprovalFile, kinds: Sequence[str] | None = None, overrule: Collection[int] = ()
) -> Recorded:
    """`kinds` are approved in bulk, beside what was decided."""
    singly_only = [kind for kind in kinds or () if kind in KINDS and KINDS[kind].in_bulk == "never"]
    if kinds and len(singly_only) == len(kinds) and not (decided.approved or decided.rejected):
        raise KgworkError(
            f"A repair of the kind {' or '.join(dict.fromkeys(singly_only))} is never approved in bulk, so "
            f"nothing was recorded, and earlier decisions stand. Decide each in {path / folder.REPORT}, and "
            "hand in its file with --from. In Python, give their numbers as `repairs`."
        )
    with folder.locked(path):
        run = pages.read_run(path)
        plan = run.plan
        if run.journal.undoing:
            raise KgworkError("This run was undone, and cannot be applied again. Start a new audit.")
        tried = run.journal.latest["apply"].keys()
        singly = set(decided.approved if decided.singly is None else decided.singly) - tried
        approved = {
            *decided.approved,
            *in_bulk(plan, _of_kinds(plan, kinds or ()), {*run.rejections, *decided.rejected}),
        }
        approved |= begun_with(plan, approved, run.journal.effects.applied)
        comments = {number: text.strip() for number, text in decided.comments.items() if text.strip()}
        decided = structs.replace(decided, approved=sorted(approved), comments=comments)
        _require_sense(decided, plan)
        approval, standing = hand_in(
            decided,
            run.approval,
            run.remembered,
            plan,
            audited=run.state.started,
            now=folder.exactly_now(),
            overrule=overrule,
            twins=twins_among(plan, approved, set(decided.rejected)),
        )
        review = approval.reviews[-1]
        changed = {number for number in standing if standing[number] != run.rejections.get(number)}
        remember(path, plan, review, standing, changed.union(review.rejected))
        own = folder.decision_files(path)[0]
        left = run.survivors_if(approval.approved, set(approval.swapped))
        waiting = {number: left[number] for number in (left.keys() - tried) & set(approval.approved)}
        record(own, confirmations_to_add(own, plan, review, singly, waiting))
        undecided = len(plan.repairs) - len({*approval.approved, *standing, *tried})
        too_many = run.excesses({*approval.approved, *run.journal.effects.applied})
        is_allowed = run.state.mass_delete and run.journal.header is not None  # by an earlier apply
        with working(path, "approve", undecided=undecided, mass_delete=bool(too_many) or is_allowed) as state:
            folder.write_approval(path, approval)
            state.stage = stage_of(run.journal, approval)
        if (path / folder.REPORT).exists():
            pages.update_pages(path, plan, run.journal)
        return Recorded(pages.read_run(path, plan, run.journal), review, run)


def left_out_in_words(left_out: Mapping[int, Sequence[Rejection]]) -> str:
    names = (rejection.reviewer for rejections in left_out.values() for rejection in rejections)
    return f"Left out: repair {listing(sorted(left_out))}, which {listing(names)} rejected."


def survivors_in_words(recorded: Recorded) -> Iterator[str]:
    run, by_survivor = recorded.run, defaultdict(list)
    for number in recorded.other_survivors:
        by_survivor[run.survivors[number]].append(number)
    for survivor, numbers in by_survivor.items():
        yield (
            f"With all reviewers' decisions, {run.plan.nodes[survivor].name} is the survivor of repair "
            f"{listing(numbers)}. A reviewer had another. Check the report before you apply."
        )


def _of_kinds(plan: Plan, kinds: Iterable[str]) -> list[Repair]:
    wanted = set(kinds)
    if unknown := wanted - set(KINDS):
        raise KgworkError(f"{min(unknown)} is no kind of repair. The kinds are {', '.join(KINDS)}.")
    return [repair for repair in plan.repairs if repair.kind in wanted]


def _require_sense(decided: ApprovalFile, plan: Plan) -> None:
    require_known({*decided.approved, *decided.rejected, *decided.comments}, plan)
    if others := set(decided.swapped) - {repair.id for repair in plan.repairs if repair.merge}:
        raise KgworkError(f"Repair {min(others)} is no merge, so it has no survivor to swap.")
    if both := set(decided.rejected).intersection(decided.approved):
        raise KgworkError(f"Repair {min(both)} is both approved and rejected. Decide it one way.")
    require_valid(without(plan, set(decided.approved), decided.rejected), plan)


def _as_name(name: object) -> str:
    """Names are spelt with wide and no-break spaces and with joiners, which Python calls unprintable."""
    if isinstance(name, str):
        plain = "".join(" " if unicodedata.category(char) == "Zs" else char for char in name.strip())
        if all(char.isprintable() or char in "\u200c\u200d" for char in plain):
            return plain
    raise KgworkError(f"The reviewer's name {name!r} is not one line of text. Type it again.")
