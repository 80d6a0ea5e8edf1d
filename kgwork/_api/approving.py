"""approve: record what a reviewer decided."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from kgwork._api import folder, pages
from kgwork._api.arguments import as_numbers, as_texts, require_flags, run_folder
from kgwork._api.collector import not_collecting
from kgwork._api.folder import StrPath
from kgwork._deferred import pd
from kgwork._errors import KgworkError
from kgwork._files import now, plain_os_errors
from kgwork._identity.remembered import fingerprint_of
from kgwork._repair.approval import APPROVAL_VERSION, Approval, require_known, require_valid, self_contained
from kgwork._repair.journal import Journal
from kgwork._repair.plan import KINDS, Plan, needs_a_person
from kgwork._repair.rejections import (
    Decision,
    fingerprinter,
    joining_the_rejected,
    record,
    rejected_in,
    verdicts_in,
)
from kgwork._repair.state import stage_of
from kgwork._report.frames import repairs_frame


@plain_os_errors()
@not_collecting()
def approve(
    run: StrPath,
    *,
    reviewer: str | None = None,
    all: bool = False,
    kinds: str | Iterable[str] | None = None,
    repairs: int | Iterable[int] | None = None,
    file: StrPath | None = None,
    reject: int | Iterable[int] = (),
    comments: Mapping[int, str] | None = None,
    swap: int | Iterable[int] = (),
) -> pd.DataFrame:
    """Approve `all` repairs, some `kinds`, some `repairs` by number, or those in an approval `file`.

    `reject` takes numbers too, and `comments` a text for each number. A rejection is remembered: `all` and
    `kinds` leave that repair out until it is approved by its number. This replaces any earlier approval of
    the run, and returns the approved rows of `Run.repairs()`.

    `all` and `kinds` also leave out the merges that are not confident. One that is approved by its number is
    remembered as confirmed. `swap` numbers the merges in which the other entity is to survive.
    """
    require_flags(all=all)
    rejected = as_numbers("reject", reject)
    ways = all + sum(choice is not None for choice in (kinds, repairs, file))
    if ways > 1 or not (ways or rejected):
        raise KgworkError("Say what to approve, in one way: all, kinds, repairs or file.")
    path = run_folder(run)
    summary = folder.read_summary(path)
    with folder.locked(path):
        plan, journal = folder.read_plan(path, summary.plan), Journal(path / folder.JOURNAL)
        if journal.undoing:
            raise KgworkError("This run was undone, and cannot be applied again. Start a new audit.")
        decisions = folder.decisions_file(path)
        earlier = rejected_in(plan, decisions)
        if file is not None:
            approval = folder.read_approval(Path(file), summary.plan)
        else:
            approval = Approval(version=APPROVAL_VERSION, plan=summary.plan, approved=[])
        rejected.update(approval.rejected)
        if repairs is not None:
            approval.approved = list(as_numbers("repairs", repairs))
        elif all or kinds is not None:
            approval.overrules = []
            approval.approved = _without(
                plan, _of_kinds(plan, KINDS if all else as_texts("kinds", kinds)), rejected
            )
        approval.swapped = sorted({*approval.swapped, *as_numbers("swap", swap)})
        _complete(approval, plan, reviewer, rejected, comments or {})
        approval.approved = _without(
            plan, set(approval.approved), _binding(earlier, approval, file is not None)
        )
        require_valid(approval.approved, plan)

        confirmed = [] if all or kinds is not None else _newly_confirmed(plan, approval, decisions)
        record(decisions, _decisions(plan, approval, earlier, confirmed))
        # Two repairs can be so alike that the rejection of one stands for the other, which was approved.
        approval.overrules = sorted(rejected_in(plan, decisions).keys() & approval.approved)
        folder.write_approval(path, approval)
        undecided = len(plan.repairs) - len(
            {*approval.approved, *rejected, *earlier, *journal.latest["apply"]}
        )
        folder.update_state(path, stage=stage_of(journal, approval), undecided=undecided, error=None)
        if (path / folder.REPORT).exists():
            pages.update_pages(path, plan, journal)
    frame = repairs_frame(plan, {})
    return frame[frame["repair"].isin(approval.approved)].reset_index(drop=True)


def rejected_since(path: Path, plan: Plan, approval: Approval) -> dict[int, str]:
    """The repairs that were rejected after this approval, by another run or reviewer, and by whom."""
    standing = rejected_in(plan, folder.decisions_file(path))
    overruled = set(approval.overrules or ())
    direct = {number: each.reviewer for number, each in standing.items() if number not in overruled}
    applied = Journal(path / folder.JOURNAL).effects.applied if plan.groups else ()
    approved = set(approval.approved) - direct.keys()
    return direct | joining_the_rejected(plan, applied, approved, overruled, folder.decisions_file(path))


def reject_undone(path: Path, numbers: Collection[int], comment: str) -> None:
    summary = folder.read_summary(path)
    plan, decisions = folder.read_plan(path, summary.plan), folder.decisions_file(path)
    new = set(numbers) - rejected_in(plan, decisions).keys()
    record(decisions, _lines(plan, "rejected", new, "kgwork undo", dict.fromkeys(new, comment)))


def _binding(earlier: Mapping[int, Decision], approval: Approval, from_file: bool) -> set[int]:
    """The rejections that this approval does not overrule. A reviewer's file overrules their own."""
    if approval.overrules is None:
        return set()
    others = {n for n, each in earlier.items() if not from_file or each.reviewer != approval.reviewer}
    return others - set(approval.overrules)


def _without(plan: Plan, chosen: set[int], unwanted: set[int]) -> list[int]:
    """And without those that need them."""
    if chosen.isdisjoint(unwanted) and not any(unwanted.intersection(each.needs) for each in plan.repairs):
        return sorted(chosen)
    others = {repair.id for repair in plan.repairs} - chosen - unwanted
    return sorted(self_contained(plan, chosen - unwanted, given=others))


def _of_kinds(plan: Plan, kinds: Iterable[str]) -> set[int]:
    wanted = set(kinds)
    if unknown := wanted - set(KINDS):
        raise KgworkError(f"{min(unknown)} is no kind of repair. The kinds are {', '.join(KINDS)}.")
    return {repair.id for repair in plan.repairs if repair.kind in wanted and not needs_a_person(repair)}


def _complete(
    approval: Approval, plan: Plan, reviewer: str | None, rejected: set[int], comments: Mapping[int, str]
) -> None:
    """The name in a file is the reviewer's. Whoever hands the file in is recorded beside it."""
    if not isinstance(comments, Mapping) or not all(isinstance(text, str) for text in comments.values()):
        raise KgworkError("comments must give a text for each repair's number.")
    names = [
        _as_name(name) for name in (approval.reviewer, reviewer) if name is not None and str(name).strip()
    ]
    if not names:
        raise KgworkError("An approval needs the reviewer's name.")
    approval.reviewer, approval.at = names[0], now()
    approval.recorded_by = "" if names[-1] == names[0] else names[-1]
    approval.approved, approval.rejected = sorted(set(approval.approved)), sorted(rejected)
    require_known(
        {*approval.approved, *rejected, *approval.comments, *as_numbers("The keys of comments", comments)},
        plan,
    )
    if others := set(approval.swapped) - {repair.id for repair in plan.repairs if repair.merge}:
        raise KgworkError(f"Repair {min(others)} is no merge, so it has no survivor to swap.")
    approval.comments = {
        int(n): text.strip() for n, text in {**approval.comments, **comments}.items() if text.strip()
    }
    if both := rejected.intersection(approval.approved):
        raise KgworkError(f"Repair {min(both)} is both approved and rejected. Decide it one way.")


def _as_name(name: object) -> str:
    """Names are spelt with wide and no-break spaces and with joiners, which Python calls unprintable."""
    if isinstance(name, str):
        plain = "".join(" " if unicodedata.category(each) == "Zs" else each for each in name.strip())
        if all(each.isprintable() or each in "\u200c\u200d" for each in plain):
            return plain
    raise KgworkError(f"The reviewer's name {name!r} is not one line of text. Type it again.")


def _newly_confirmed(plan: Plan, approval: Approval, decisions: Path) -> list[int]:
    known, approved = (
        {fingerprint_of(each.pair) for each in verdicts_in(decisions) if each.same},
        set(approval.approved),
    )
    return [
        r.id
        for r in plan.repairs
        if r.merge and r.id in approved and fingerprint_of(r.merge.pair) not in known
    ]


def _decisions(
    plan: Plan, approval: Approval, earlier: Mapping[int, Decision], confirmed: Collection[int]
) -> list[Decision]:
    """Only what the file does not say already."""
    comments, reviewer = approval.comments, approval.reviewer
    repeated = {n for n, each in earlier.items() if comments.get(n, each.comment) == each.comment}
    refused = {each.repair for each in _lines(plan, "rejected", set(approval.rejected), reviewer, {})}
    lifted = _lines(
        plan, "approved", (earlier.keys() & approval.approved).union(confirmed), reviewer, comments
    )
    return [
        *(each for each in lifted if each.repair not in refused),
        *_lines(plan, "rejected", set(approval.rejected) - repeated, reviewer, comments),
    ]


def _lines(
    plan: Plan,
    decision: Literal["approved", "rejected"],
    numbers: Collection[int],
    reviewer: str,
    comments: Mapping[int, str],
) -> list[Decision]:
    fingerprint, at = fingerprinter(plan), now()
    return [
        Decision(
            decision=decision,
            repair=fingerprint(repair),
            kind=repair.kind,
            subject=repair.subject,
            reviewer=reviewer,
            at=at,
            comment=comments.get(repair.id, ""),
            pair=repair.merge.pair if repair.merge else msgspec.UNSET,
        )
        for repair in plan.repairs
        if repair.id in numbers
    ]
