"""What the pages are drawn from."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from kgwork._audit.findings import Finding
from kgwork._errors import counted
from kgwork._repair.approval import Approval
from kgwork._repair.journal import Journal
from kgwork._repair.plan import Plan
from kgwork._repair.rejections import Decision
from kgwork._repair.state import State
from kgwork._repair.summary import Summary

FINDINGS_VERSION = 1


class Findings(Struct):
    findings: list[Finding]
    new: list[int] = []  # the places of those that the audit before did not have
    fixed: list[Finding] = []  # those that it had, and this one has not
    version: int = FINDINGS_VERSION


class Listed(NamedTuple):
    path: Path
    state: State
    summary: Summary | None
    has_report: bool


class Status(NamedTuple):
    word: str
    reason: str = ""  # why it was skipped


@dataclass(frozen=True)
class RunFiles:
    path: Path
    state: State
    summary: Summary
    plan: Plan
    findings: Findings
    approval: Approval | None
    journal: Journal
    rejected: dict[int, Decision]  # by this run's reviewer, or earlier

    @cached_property
    def statuses(self) -> dict[int, Status]:
        approval, journal = self.approval, self.journal
        undecided = Status("not approved" if approval else "proposed")
        statuses = dict.fromkeys((repair.id for repair in self.plan.repairs), undecided)
        statuses |= dict.fromkeys(self.rejected, Status("rejected earlier"))
        if approval:
            statuses |= dict.fromkeys(approval.rejected, Status("rejected"))
            statuses |= dict.fromkeys(approval.approved, Status("approved"))
        for number, entry in journal.latest["apply"].items():
            statuses[number] = Status("skipped", entry.skipped) if entry.skipped else Status("applied")
        for number, entry in journal.latest["undo"].items():
            statuses[number] = Status("not undone", entry.skipped) if entry.skipped else Status("undone")
        return statuses

    @cached_property
    def approved_by(self) -> dict[int, str]:
        standing = dict.fromkeys(self.approval.approved, self.approval.reviewer) if self.approval else {}
        return standing | self.journal.approved_by

    @cached_property
    def swapped(self) -> set[int]:
        """As the merges were made, or else as they are approved."""
        tried, approved = self.journal.latest["apply"], set(self.approval.swapped if self.approval else ())
        return (approved - tried.keys()) | {number for number, entry in tried.items() if entry.swapped}

    @property
    def progress(self) -> str | None:
        """The verdict, once there is more to say than the audit did."""
        if self.journal.header is None:
            return None
        if self.journal.closed is None:
            return "This run was interrupted. Run the same command again to finish it, or undo it."
        words = Counter(status.word for status in self.statuses.values())
        words["rejected"] += words["rejected earlier"]
        applying = ["applied", "skipped", "approved", "rejected", "not approved"]
        first, *others = ["undone", "not undone"] if self.journal.undoing else applying
        parts = [
            f"{counted(words[first], 'repair')} {first}",
            *(f"{words[w]:,} {w}" for w in others if words[w]),
        ]
        return f"{', '.join(parts)}."


def scope_of(summary: Summary) -> tuple[str, str, str | None]:
    """Audits of one scope can be compared. A file goes by its place, since a new import renews its id."""
    graph = summary.graph
    return graph.location if graph.store == "embedded" else graph.id, summary.profile, summary.tenant
