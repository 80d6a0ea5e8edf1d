"""index.html: the runs, and each graph's health over time."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from kgwork._base.files import now
from kgwork._report.next_steps import next_steps
from kgwork._report.rendering import render
from kgwork._runs.files import Listed
from kgwork._runs.health import HealthPoint, failing_checks, health_by_scope
from kgwork._runs.superseding import needing_attention, successors

_CHARTED_POINTS = 400


class _Point(NamedTuple):
    x: float  # percent of the chart
    y: float
    share: float
    measured: HealthPoint


class _Chart(NamedTuple):
    points: list[_Point]
    floor: float  # the share at the bottom


def render_index(reports: Path, runs: Sequence[Listed]) -> str:
    steps = {run.path: next_steps(run, runs) for run in needing_attention(runs)}
    graphs = sorted(health_by_scope(runs).values(), key=lambda points: points[-1].at, reverse=True)
    return render(
        "index.html",
        open_runs=[run for run in runs if run.path in steps],
        other_runs=[run for run in runs if run.path not in steps],
        steps=steps,
        successors=successors(runs),
        charts=[chart for points in graphs if (chart := _chart(points[-_CHARTED_POINTS:]))],
        doubts=[(points[-1].run, doubts) for points in graphs if (doubts := _doubts(points[-1]))],
        link=lambda run: quote(
            os.fsencode(os.path.relpath(run.path.resolve() / "report.html", reports.resolve()))
        ),
        written=now(),
    )


def _doubts(latest: HealthPoint) -> list[str]:
    """The titles of the checks that failed when a graph was last measured."""
    state, summary = latest.run.state, latest.run.summary
    assert summary
    failing = failing_checks(summary, state.after if latest.after_repairs else None)
    return [summary.checks[name].title for name in failing]


def _chart(measured: Sequence[HealthPoint]) -> _Chart | None:
    shares = [(point, point.references_intact) for point in measured if point.references_intact is not None]
    if not shares:
        return None
    first, span = shares[0][0].at, shares[-1][0].at - shares[0][0].at
    floor = min(math.floor(min(share for _, share in shares) * 10) / 10, 0.9)
    points = [
        _Point(
            100 * ((point.at - first) / span) if span else 50, 100 * (1 - share) / (1 - floor), share, point
        )
        for point, share in shares
    ]
    return _Chart(points, floor)
