"""index.html: the runs, and each graph's health over time."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from kgwork._base.files import now
from kgwork._report.rendering import render
from kgwork._runs.files import Listed, scope_of
from kgwork._runs.superseding import needing_attention

_CHARTED_RUNS = 200


class _Point(NamedTuple):
    x: float  # percent of the chart
    y: float
    share: float
    run: Listed
    after: bool  # measured after the run's repairs


class _Chart(NamedTuple):
    points: list[_Point]
    floor: float  # the share at the bottom


def render_index(reports: Path, runs: Sequence[Listed]) -> str:
    by_scope = defaultdict(list)
    for run in runs:
        if run.summary and run.summary.health.share is not None:
            by_scope[scope_of(run.summary)].append(run)
    return render(
        "index.html",
        runs=runs,
        needing={run.path for run in needing_attention(runs)},
        graphs=[
            (runs_of_graph[0].summary, _chart(runs_of_graph[:_CHARTED_RUNS]))
            for runs_of_graph in by_scope.values()
        ],
        link=lambda run: quote(
            os.fsencode(os.path.relpath(run.path.resolve() / "report.html", reports.resolve()))
        ),
        written=now(),
    )


def _chart(runs: Sequence[Listed]) -> _Chart:
    measured = []
    for run in runs[::-1]:
        for health, after in (run.summary, False), (run.state.after, True):
            if health and health.health.share is not None:
                measured.append((datetime.fromisoformat(run.state.started), health.health.share, run, after))
    first, span = measured[0][0], measured[-1][0] - measured[0][0]
    floor = min(math.floor(min(share for _, share, *_ in measured) * 10) / 10, 0.9)
    points = [
        _Point(
            100 * ((at - first) / span) if span else 50, 100 * (1 - share) / (1 - floor), share, run, after
        )
        for at, share, run, after in measured
    ]
    return _Chart(points, floor)
