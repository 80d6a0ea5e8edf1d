"""The edits that earlier runs have planned for a graph. A framework may drop its own record of them."""

import contextlib
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo
from kgwork._plan.kinds import EDIT
from kgwork._planners.edit.past import Past
from kgwork._runs import folder, history
from kgwork._runs.summary import Summary


def past_edits(graph: GraphInfo) -> Past:
    applied, told_apart = [], set[str]()
    for path, state, summary, _ in history.list_runs():
        if (
            summary
            and summary.edits
            and (summary.graph.id == graph.id or summary.graph.location == graph.location)
        ):
            told_apart.update(summary.edits.told_apart)
            if state.applied and summary.repairs.get(EDIT):
                applied.append((path, summary))
    return Past(cache(partial(_rows_applied, tuple(applied))), told_apart)


def _rows_applied(runs: tuple[tuple[Path, Summary], ...]) -> set[str]:
    return {row for run in runs for row in _rows_of(*run)}


def _rows_of(run: Path, summary: Summary) -> Iterator[str]:
    with contextlib.suppress(KgworkError, OSError):  # a purged run tells nothing
        applied = Journal(run / folder.JOURNAL).effects.applied
        repairs = folder.read_plan(run, summary.plan).repairs
        yield from (repair.edit.row for repair in repairs if repair.edit and repair.id in applied)
