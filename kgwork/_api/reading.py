"""Read a graph, for an audit or for a look."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kgwork._api.arguments import checked
from kgwork._checks.check import Examined
from kgwork._checks.custom import Function, load_checks, run_own_checks
from kgwork._checks.registry import run_checks
from kgwork._frameworks.address import from_run
from kgwork._frameworks.connect import open_companion, open_graph
from kgwork._frameworks.load import require_no_import
from kgwork._graph.store import Store
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Plan
from kgwork._plan.seal import seal
from kgwork._planners.edit.file import EditsFile, stored_texts, texts_of
from kgwork._planners.edit.forgetting import TAKE_OUT
from kgwork._planners.edit.planner import PlannedEdits, plan_edits
from kgwork._planners.forget.imported import record_forget
from kgwork._planners.forget.planner import ToForget
from kgwork._planners.repairs import plan_repairs
from kgwork._planners.retract.cases import read_cases
from kgwork._profiles.detect import DRAFTED, choose_profile, other_profiles
from kgwork._profiles.schema import Profile, Selector
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._review.decisions import rejected_in, verdicts_in
from kgwork._rules.engines import rules_for
from kgwork._rules.other_profiles import shares_of
from kgwork._rules.protocol import Rules
from kgwork._rules.source_names import names_for_ids
from kgwork._runs import history
from kgwork._runs.assessment import Assessment
from kgwork._runs.edit_summary import count_edits
from kgwork._runs.excerpts import find_excerpts
from kgwork._runs.findings_file import Findings
from kgwork._runs.folder import SUPPORT, StrPath, read_state, write_excerpts
from kgwork._runs.past_edits import past_edits
from kgwork._runs.past_forgets import profile_before_emptied
from kgwork._runs.settings import Settings, asker, decision_files, read_settings
from kgwork._runs.summarizing import summarize
from kgwork._runs.summary import Summary
from kgwork._runs.support import count_facts, support_rows, write_support
from kgwork._runs.turnover import Compared, compare_names
from kgwork._runs.verdicts import judge_facts, judge_of
from kgwork._snapshot import frames
from kgwork._snapshot.disabled_sources import hidden_in
from kgwork._snapshot.embeddings import start_measuring
from kgwork._snapshot.findings import Found
from kgwork._snapshot.reader import SourceTexts, answer
from kgwork._snapshot.scan import as_seen_by, take_snapshot, with_shares
from kgwork._snapshot.snapshot import GraphSnapshot
from kgwork._verify.later import still_retrievable, with_forgotten_text


class Scope(NamedTuple):
    """How to read a graph, and which part of it."""

    profile: StrPath | None = None
    sources: StrPath | None = None
    tenant: str | None = None


class Audited(NamedTuple):
    plan: Plan
    found: Found
    head: Findings  # what is stored with the findings
    summary: Summary
    compared: Compared


def profile_of(store: Store, named: StrPath | None, *, or_draft: bool = False) -> tuple[Profile, str]:
    return choose_profile(
        store, named, or_draft=or_draft, earlier=None if named else profile_before_emptied(store)
    )


def read_graph(
    store: Store, scope: Scope, settings: Settings, *, for_checks: bool = True
) -> tuple[GraphSnapshot, str]:
    """With the reason for its profile."""
    require_no_import(store)
    profile, reason = profile_of(store, scope.profile or settings.profile)
    taken = _take(store, profile, settings.protect, scope)
    if for_checks:
        start_measuring(store, taken)
    return taken, reason


def _take(store: Store, profile: Profile, protect: Sequence[Selector], scope: Scope) -> GraphSnapshot:
    """Where other profiles fit the graph too, it leaves them their share."""
    sources = os.fspath(scope.sources) if scope.sources else None
    taken = take_snapshot(store, profile, protect, sources=sources, tenant=scope.tenant)
    if others := other_profiles(store, profile):
        return with_shares(
            taken, shares_of((as_seen_by(store, taken.graph, other) for other in others), taken)
        )
    return taken


def read_to_look(store: Store, location: str, scope: Scope) -> tuple[Rules, SourceTexts, list[str]]:
    """With notes. No repair can follow from a look, so a draft will do where no profile fits."""
    require_no_import(store)
    settings = read_settings(location)
    profile, reason = profile_of(store, scope.profile or settings.profile, or_draft=True)
    taken = _take(store, profile, settings.protect, scope)
    rules, notes = rules_for(taken), []
    if reason == DRAFTED:
        notes.append("No profile fits, so this goes by a draft. `kgwork profile` prints it.")
    if profile.has_outside_sources and not rules.has_sources and len(taken.of_role("entity")):
        way_out = "" if taken.graph.store == "folder" else " If they are kept elsewhere, give --sources."
        notes.append(f"The graph's chunks and documents were not found.{way_out}")
    return (
        rules,
        SourceTexts(taken, rules.sources_of, lambda: nullcontext(store), hidden_in(taken).nodes),
        notes,
    )


def assess(
    store: Store,
    rules: Rules,
    draft: Draft,
    own_checks: Mapping[str, Function],
    compared: Compared | None = None,
) -> Assessment:
    graph = _examined(store, rules)
    graph = graph._replace(lost=compared.lost) if compared else graph
    graph = graph._replace(forgotten=still_retrievable(store, rules.snapshot), may_quote=not draft.forgotten)
    return Assessment(rules, draft, run_checks(graph), run_own_checks(own_checks, store, graph.source_texts))


def _examined(store: Store, rules: Rules) -> Examined:
    return Examined(
        rules.snapshot, rules, SourceTexts(rules.snapshot, rules.sources_of, lambda: nullcontext(store))
    )


@checked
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
    location = history.graph_to_look_at(graph)
    if not graph and "://" not in location:
        logging.getLogger("kgwork").warning("No graph was named, so this is %s.", location)
    with open_graph(location) as store:
        taken, _ = read_graph(
            store, Scope(profile, sources, tenant), read_settings(location), for_checks=False
        )
        if taken.outside:  # without the rows that were read, which hold all the text
            afresh = open_companion(store, taken.outside.companion.location)
            taken = dataclasses.replace(
                taken, outside=OutsideSources(afresh) if afresh else None, beside=None
            )
        hidden = hidden_in(taken)
        # The text is read later, when a notebook may be in another folder.
        location = location if "://" in location else os.path.abspath(location)
        texts = SourceTexts(taken, rules_for(taken).sources_of, partial(open_graph, location), hidden.nodes)
        return frames.view_of(store, texts, hidden)


def examine(
    path: Path,
    graph: str,
    scope: Scope,
    forget: ToForget,
    settings: Settings,
    *,
    duplicates: bool,
    edits: EditsFile | None,
    facts: bool,
    report: bool,
) -> Audited:
    checks, decisions = load_checks(settings.checks), decision_files(graph)
    merging = (settings.matching, verdicts_in(*decisions)) if duplicates else ()
    judge = judge_of(settings, graph) if facts else None
    with open_graph(graph) as store:
        snapshot, reason = read_graph(store, scope, settings)
        started = read_state(path).started
        compared, rules = compare_names(snapshot, started), rules_for(snapshot)
        can_embed = settings.embedding_service is not None
        planned = _plan_edits(store, rules, edits) if edits else None
        judged = None
        if judge:
            cited = answer(store, snapshot, read_cases(rules))
            judged = judge_facts(snapshot, cited, judge, settings.facts.limit, graph)
        draft = answer(
            store,
            snapshot,
            plan_repairs(
                rules,
                forget,
                *merging,
                can_embed=can_embed,
                ask=asker(settings, graph),
                edits=planned,
                judged=judged,
            ),
        )
        record_forget(draft, started, path)
        assessment = assess(store, rules, draft, checks, compared)
        plan, found = seal(draft, store), assessment.found()  # last, when the checks have freed their memory
        if report:
            write_excerpts(path, answer(store, snapshot, find_excerpts(rules, draft, found)))
    summary = summarize(
        assessment,
        plan,
        profile_reason=reason,
        forget=forget,
        edits=count_edits(planned) if planned else None,
        can_embed=can_embed,
        thresholds=settings.thresholds,
        rejected=rejected_in(plan, *decisions),
        run=path,
        decisions=decisions,
    )
    summary.duplicates = duplicates
    if judged:
        summary.facts = count_facts(judged)
        write_support(path / SUPPORT, support_rows(snapshot, judged))
    return Audited(
        plan, found, Findings(called=names_for_ids(rules, plan, found), findings=[]), summary, compared
    )


def _plan_edits(store: Store, rules: Rules, file: EditsFile) -> PlannedEdits:
    """No row brings back what an earlier forget has removed, and no message names it."""
    snapshot = rules.snapshot
    writing = with_forgotten_text(snapshot, {row.number: stored_texts(row) for row in file.rows})
    file = file._replace(rows=[row for row in file.rows if row.number not in writing])
    planned = answer(store, snapshot, plan_edits(rules, file, past_edits(snapshot.graph)))
    refused = {row.number: texts_of(row) for row in file.rows if row.number in planned.messages}
    refused |= {number: [message] for number, message in file.mistakes.items()}
    planned.messages |= dict.fromkeys(
        writing | with_forgotten_text(snapshot, refused, as_names=True), TAKE_OUT
    )
    return planned


def read_as_planned(store: Store, plan: Plan) -> Examined:
    """The graph as it is now, seen as that plan's audit saw it."""
    scope = Scope(sources=from_run(plan.sources), tenant=plan.tenant)
    return _examined(store, rules_for(_take(store, plan.profile, plan.protect, scope)))
