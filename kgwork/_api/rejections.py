"""Rejections that outlast a run: recording them, and asking for those that came after an approval."""

from collections.abc import Collection
from pathlib import Path

from kgwork._apply.journal import Journal
from kgwork._base.errors import listing
from kgwork._base.files import not_fatal
from kgwork._plan.repair import Plan
from kgwork._review.approval import (
    Approval,
    Rejection,
    Rejections,
    Review,
    standing_rejections,
)
from kgwork._review.decisions import (
    joining_the_rejected,
    lines_to_add,
    record,
    rejected_in,
)
from kgwork._runs import folder


def rejected_since(
    path: Path, graph: str, plan: Plan, approval: Approval, journal: Journal
) -> dict[int, str]:
    """The repairs that were rejected after this approval, as in another run, and by whom."""
    files = folder.decision_files(path, graph)
    remembered = rejected_in(plan, *files)
    standing = standing_rejections(approval.reviews, remembered)
    direct = {
        number: listing(rejection.reviewer for rejection in theirs) for number, theirs in standing.items()
    }
    approved = set(approval.approved) - direct.keys()
    twins = approved & remembered.keys()
    return direct | joining_the_rejected(plan, journal.effects.applied, approved, twins, *files)


def reject_undone(path: Path, numbers: Collection[int], comment: str) -> None:
    plan = folder.read_plan(path, folder.read_summary(path).plan)
    review = Review(reviewer="kgwork undo", at="", recorded=folder.exactly_now())
    earlier = rejected_in(plan, *folder.decision_files(path))
    rejection = Rejection(review.reviewer, review.recorded, comment)
    remember(
        path, plan, review, {number: earlier.get(number, [rejection]) for number in numbers}, set(numbers)
    )


def remember(path: Path, plan: Plan, review: Review, standing: Rejections, new: set[int]) -> None:
    """Beside the graph too, where a job that runs from that folder will look."""
    own, *beside = folder.decision_files(path)
    record(own, lines_to_add(own, plan, review, standing, new))
    graph = Path(folder.read_summary(path).graph.location)
    for file in beside:
        if graph.is_file() and (file.exists() or file.parent == graph.parent):
            with not_fatal("These decisions were not recorded beside the graph."):
                mode = graph.stat().st_mode & 0o666  # for whoever may read the graph
                record(file, lines_to_add(file, plan, review, standing, new), mode)
