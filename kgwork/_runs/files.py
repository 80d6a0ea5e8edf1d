"""What the pages are drawn from."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kgwork._apply.journal import Journal
from kgwork._base.errors import counted
from kgwork._graph.model import GraphInfo
from kgwork._plan.mass_delete import excesses, excesses_with_forget
from kgwork._plan.repair import Plan
from kgwork._review.approval import Approval, Rejection, Rejections, approvers, standing_rejections
from kgwork._review.survivors import survivors
from kgwork._runs.excerpts import Excerpts
from kgwork._runs.state import State
from kgwork._runs.summary import Summary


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
    read_excerpts: Callable[[], Excerpts]
    approval: Approval
    journal: Journal
    remembered: Rejections
    read_at: str

    @cached_property
    def excerpts(self) -> Excerpts:
        return self.read_excerpts()

    @cached_property
    def rejections(self) -> dict[int, list[Rejection]]:
        """Those that stand, by this run's reviewers or in another run."""
        return standing_rejections(self.approval.reviews, self.remembered)

    @cached_property
    def statuses(self) -> dict[int, Status]:
        approval, journal = self.approval, self.journal
        undecided = Status("not approved" if approval.reviews else "proposed")
        statuses = dict.fromkeys((repair.id for repair in self.plan.repairs), undecided)
        statuses |= dict.fromkeys(approval.approved, Status("approved"))
        statuses |= dict.fromkeys(self.rejections, Status("rejected earlier"))
        statuses |= dict.fromkeys(approval.rejected, Status("rejected"))
        for number, entry in journal.latest["apply"].items():
            statuses[number] = Status("skipped", entry.skipped) if entry.skipped else Status("applied")
        for number, entry in journal.latest["undo"].items():
            statuses[number] = Status("not undone", entry.skipped) if entry.skipped else Status("undone")
        return statuses

    @cached_property
    def approved_by(self) -> dict[int, list[str]]:
        return approvers(self.approval) | self.journal.approved_by

    @cached_property
    def swapped(self) -> set[int]:
        return set(self.approval.swapped)

    @cached_property
    def survivors(self) -> dict[int, int]:
        """For each merge, the node that is left: as it was applied, or else as the decisions stand."""
        if not self.plan.groups:
            return {}
        approved = (number for number, status in self.statuses.items() if status.word == "approved")
        return self.survivors_if(approved, self.swapped)

    def survivors_if(self, approved: Iterable[int], swapped: Collection[int]) -> dict[int, int]:
        effects = self.journal.effects
        merged = {n: entry.merged[1] for n, entry in self.journal.latest["apply"].items() if entry.merged}
        planned = survivors(self.plan, {*approved, *merged}, swapped, effects.now)
        return planned | {number: effects.now(node) for number, node in merged.items()}

    def excesses(self, numbers: Collection[int]) -> list[str]:
        """Why the suggested apply of these lifts the guard: they forget, or the guard has had its say."""
        if self.state.refused == "mass delete" or (self.state.mass_delete and not self.summary.forgets):
            wanted = set(numbers)
            return excesses((repair for repair in self.plan.repairs if repair.id in wanted), self.plan.totals)
        return excesses_with_forget(self.plan, numbers)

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


AuditScope: TypeAlias = tuple[str, str, str | None]


def scope_of(summary: Summary) -> AuditScope:
    return scope_in(summary.graph, summary.profile, summary.tenant)


def scope_in(graph: GraphInfo, profile: str, tenant: str | None) -> AuditScope:
    """Audits of one scope can be compared. A file goes by its place, since a new import renews its id."""
    return graph.id if "://" in graph.location else graph.location, profile, tenant
