"""From a snapshot to its health and a draft of the repairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kgwork._base.errors import KgworkError
from kgwork._checks.health import check_health
from kgwork._checks.validate import validate_profile
from kgwork._plan.draft import Draft, mark_unconfirmed
from kgwork._planners.confirmation import doubt_side_effects
from kgwork._rules.follow_ups import not_updated, note_survivors
from kgwork._rules.forget_names import resolve_names
from kgwork._rules.links.committed_sources import ReadWhole
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.links.planner import plan_links
from kgwork._rules.protocol import Evidence, read_evidence
from kgwork._rules.support.impact import Look, SupportImpact
from kgwork._rules.support.planner import plan_support
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import GraphSnapshot, ids


@dataclass(frozen=True)
class Assessment:
    evidence: Evidence
    draft: Draft
    findings: list[Finding]
    examined: dict[str, int]  # by check
    profile_doubts: list[str]


def assess(
    snapshot: GraphSnapshot,
    forget: Sequence[str],
    look: Look,
    read: ReadWhole,
    add_merges: Callable[[Draft, Evidence], None] | None = None,
) -> Assessment:
    """The pure part of an audit. `look` and `read` are asked only about the few elements that need more."""
    evidence = read_evidence(snapshot)
    draft, profile_doubts = draft_repairs(evidence, forget, look, read), list(validate_profile(snapshot))
    doubt_side_effects(draft, evidence)
    if add_merges:
        add_merges(draft, evidence)
    for repair in draft.repairs if profile_doubts else ():
        mark_unconfirmed(repair, "a part of the profile matches nothing in the graph")
    health = check_health(evidence)
    findings = [*health.findings, *draft.findings, *not_updated(draft)]
    return Assessment(evidence, draft, findings, health.examined, profile_doubts)


def draft_repairs(evidence: Evidence, forget: Sequence[str], look: Look, read: ReadWhole) -> Draft:
    snapshot = evidence.snapshot
    if isinstance(evidence, LinkEvidence):
        return plan_links(evidence, resolve_names(snapshot, forget).documents, read)
    if forget and not evidence.has_sources and len(snapshot.of_role("entity")):
        raise KgworkError(
            "The graph has entities but no source at all, so what rests on a document cannot be told. "
            "Restore its chunks, or give --sources, before you forget one."
        )
    loose = (
        evidence.orphan_chunks if snapshot.profile.chunks_need_documents else ids(snapshot.of_role("chunk"))
    )
    impact = SupportImpact(evidence, resolve_names(snapshot, forget, loose))
    draft = plan_support(impact, look)
    note_survivors(impact, draft, look)
    return draft
