"""The edits that earlier runs have applied to a graph. A framework may drop its own record of them."""

import contextlib

from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo
from kgwork._plan.kinds import EDIT
from kgwork._runs import folder, history


def applied_edits(graph: GraphInfo) -> dict[str, list[str]]:
    """By the digest of its row, each with the spellings that it spared."""
    found: dict[str, list[str]] = {}
    for path, state, summary, _ in history.list_runs():
        if not (summary and state.applied and summary.repairs.get(EDIT)):
            continue
        if summary.graph.id == graph.id or summary.graph.location == graph.location:
            with contextlib.suppress(KgworkError, OSError):  # a purged run tells nothing
                applied = Journal(path / folder.JOURNAL).effects.applied
                for repair in folder.read_plan(path, summary.plan).repairs:
                    if repair.edit and repair.id in applied:
                        found.setdefault(repair.edit.row, []).extend(repair.edit.spared)
    return found
