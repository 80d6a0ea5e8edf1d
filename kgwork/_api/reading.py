"""Read a graph, for an audit or for a look."""

from __future__ import annotations

import logging
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kgwork._api.arguments import require_paths
from kgwork._base.files import plain_os_errors
from kgwork._checks.custom import findings_of, load_checks, run_checks
from kgwork._checks.health import check_health
from kgwork._frameworks.folder_swap import require_finished
from kgwork._frameworks.load import require_no_import
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node
from kgwork._graph.store import Store
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Plan
from kgwork._plan.seal import seal
from kgwork._planners.assess import assess
from kgwork._planners.merge.planner import plan_merges
from kgwork._profiles.detect import choose_profile
from kgwork._review.decisions import rejected_in, verdicts_in
from kgwork._rules.other_profiles import shares_of
from kgwork._rules.protocol import Evidence, read_evidence
from kgwork._rules.support.impact import Look
from kgwork._runs import history
from kgwork._runs.files import Findings
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import Settings, decision_files, read_settings
from kgwork._runs.summary import Measured, Summary, measure, summarize
from kgwork._snapshot import frames
from kgwork._snapshot.disabled_sources import hidden_in
from kgwork._snapshot.scan import take_snapshot
from kgwork._snapshot.snapshot import GraphSnapshot
from kgwork._snapshot.source_text import text_matches, texts_of


class Scope(NamedTuple):
    """How to read a graph, and which part of it."""

    profile: StrPath | None = None
    sources: StrPath | None = None
    tenant: str | None = None


def read_graph(
    store: Store, scope: Scope, settings: Settings, *, for_checks: bool = True
) -> tuple[GraphSnapshot, str]:
    """With the reason for its profile."""
    require_no_import(store)
    profile, reason = choose_profile(store, scope.profile or settings.profile)
    sources = Path(scope.sources) if scope.sources else None
    taken = take_snapshot(
        store,
        profile,
        settings.protect,
        shares_of=shares_of,
        sources=sources,
        tenant=scope.tenant,
        for_checks=for_checks,
    )
    if taken.outside:
        require_finished(taken.outside.folder)
    return taken, reason


def source_text_search(store: Store, snapshot: GraphSnapshot) -> Look:
    return partial(text_matches, store, snapshot.outside, texts_of(snapshot.profile))


def read_whole(store: Store, ids: Collection[int]) -> list[Node]:
    with store.read() as transaction:
        return transaction.nodes(ids)


@plain_os_errors()
def snapshot(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
) -> frames.Snapshot:
    """Read a graph into pandas frames. The arguments are those of `audit`, and no run is left.

    With no graph and no NEO4J_URI, it takes the newest run's file. Disabled sources are left out.
    """
    require_paths(graph=graph, profile=profile, sources=sources, tenant=tenant)
    location = history.graph_to_look_at(graph)
    if not graph and "://" not in location:
        logging.getLogger("kgwork").warning("No graph was named, so this is %s.", location)
    with open_store(location) as store:
        taken, _ = read_graph(
            store, Scope(profile, sources, tenant), read_settings(location), for_checks=False
        )
        return frames.view_of(taken, store, hidden_in(taken))


def examine(
    path: Path, graph: str, scope: Scope, forget: list[str], settings: Settings, *, duplicates: bool
) -> tuple[Plan, Findings, Summary]:
    """Its snapshot is freed on return, which leaves room to encode the plan."""
    checks, decisions = load_checks(settings.checks), decision_files(graph)

    def add_merges(draft: Draft, evidence: Evidence) -> None:
        with store.read() as transaction:
            plan_merges(draft, evidence, transaction, settings.matching, verdicts_in(*decisions))

    with open_store(graph) as store:
        snapshot, reason = read_graph(store, scope, settings)
        assessment = assess(
            snapshot,
            forget,
            source_text_search(store, snapshot),
            partial(read_whole, store),
            add_merges if duplicates else None,
        )
        plan = seal(assessment.draft, store)
        own = run_checks(checks, snapshot, store)
    summary = summarize(
        assessment,
        plan,
        profile_reason=reason,
        forget=forget,
        own=own,
        thresholds=settings.thresholds,
        rejected=len(rejected_in(plan, *decisions)),
        run=path,
        decisions=decisions,
    )
    return plan, Findings([*assessment.findings, *findings_of(own)]), summary


def measure_again(graph: str, plan: Plan) -> Measured:
    with open_store(graph) as store:
        sources = Path(plan.sources) if plan.sources else None
        snapshot = take_snapshot(
            store, plan.profile, plan.protect, shares_of=shares_of, sources=sources, tenant=plan.tenant
        )
        return measure(snapshot, check_health(read_evidence(snapshot)).findings)
