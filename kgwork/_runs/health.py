"""A graph's health over time, and which checks still fail once a run is applied."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from kgwork._graph.model import GraphInfo
from kgwork._runs import history
from kgwork._runs.files import AuditScope, Listed, scope_in, scope_of
from kgwork._runs.summary import Remeasured, Summary


class HealthPoint(NamedTuple):
    at: datetime
    references_intact: float | None  # a share; None if there is no entity, or no source is recorded
    found_in_text: float | None  # likewise; None if there is no text to compare with
    entities: int
    facts: int
    documents: int
    after_repairs: bool  # or else it was measured by the audit
    run: Listed


def health_over_time(graph: GraphInfo, profile: str, tenant: str | None) -> list[HealthPoint]:
    """At each audit of this graph, and after its repairs. The oldest comes first."""
    return health_by_scope(history.list_runs()).get(scope_in(graph, profile, tenant), [])


def health_by_scope(runs: Sequence[Listed]) -> dict[AuditScope, list[HealthPoint]]:
    points = defaultdict(list)
    for run in runs:
        state, summary = run.state, run.summary
        if summary is None:
            continue
        for measured, at in (summary, state.started), (state.after, state.after_at or state.started):
            if measured:
                shares = measured.health.share, measured.in_text.share if measured.in_text else None
                entities, facts, documents = (
                    measured.examined[n] for n in ("entities", "facts", "documents")
                )
                points[scope_of(summary)].append(
                    HealthPoint(
                        datetime.fromisoformat(at),
                        *shares,
                        entities,
                        facts,
                        documents,
                        measured is not summary,
                        run,
                    )
                )
    return {scope: sorted(some, key=lambda point: point.at) for scope, some in points.items()}


def failing_checks(summary: Summary, after: Remeasured | None) -> list[str]:
    """One that only an audit can make counts as the audit left it."""
    found, limits = (after.findings, after.allowed) if after else ({}, {})
    return [
        name
        for name, check in summary.checks.items()
        if (limit := limits.get(name, check.allowed)) is not None and found.get(name, check.found) > limit
    ]
