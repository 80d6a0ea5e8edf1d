"""summary.json: what one audit examined, found and proposed."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from kgwork._audit.findings import CHECKS
from kgwork._audit.snapshot import Snapshot, rows
from kgwork._errors import counted
from kgwork._files import now
from kgwork._formats.origin import FORMAT_PROPERTY
from kgwork._graph.changes import DeleteNode
from kgwork._graph.model import GraphInfo
from kgwork._repair.draft import Draft
from kgwork._repair.guard import excesses
from kgwork._repair.plan import KINDS, Plan
from kgwork._repair.planning import Assessment

SUMMARY_VERSION = 1


class Health(Struct):
    """How many trace back to a live source."""

    share: float | None  # of entities and facts together; None if there are none
    entities: int
    facts: int


class CheckSummary(Struct):
    looks_for: str
    examined: int
    found: int


class Summary(Struct):
    version: int
    verdict: str
    passed: bool  # what `--check` goes by
    warnings: list[str]
    created: str
    graph: GraphInfo
    profile: str
    profile_reason: str
    tenant: str | None
    sources: str | None
    imported_as: str | None  # the format of the folder that the graph was imported from
    forget: list[str]
    forget_removes: dict[str, int]
    examined: dict[str, int]
    health: Health
    repairs: dict[str, int]
    findings: dict[str, int]
    checks: dict[str, CheckSummary]
    elsewhere: dict[str, str]  # the stores that the plan leaves out of step, and how to update each
    plan: str  # the digest of plan.json


def summarize(
    assessment: Assessment, plan: Plan, digest: str, *, profile_reason: str, forget: Sequence[str]
) -> Summary:
    snapshot = assessment.draft.snapshot
    kinds = Counter(repair.kind for repair in plan.repairs)
    found = Counter(finding.check for finding in assessment.findings)
    faults = sum(count for name, count in found.items() if CHECKS[name].fails)
    entities, facts = len(snapshot.of_role("entity")), len(snapshot.facts)
    traced = entities - found["untraced_entities"], facts - found["untraced_facts"]
    obstacle = _obstacle(snapshot, entities, has_sources=assessment.has_sources)
    stores = {finding.detail for finding in assessment.findings if finding.check == "not_updated"}
    return Summary(
        version=SUMMARY_VERSION,
        verdict=_verdict(obstacle, len(plan.repairs), faults, entities, forgetting=bool(forget)),
        passed=not (obstacle or plan.repairs or faults or forget or assessment.misfits),
        warnings=[*assessment.misfits, *_warnings(snapshot, plan)],
        created=now(),
        graph=plan.graph,
        profile=plan.profile,
        profile_reason=profile_reason,
        tenant=snapshot.tenant,
        sources=plan.sources,
        imported_as=_imported_as(snapshot),
        forget=list(forget),
        forget_removes=_forget_removes(assessment.draft) if forget else {},
        examined={
            "entities": entities,
            "facts": facts,
            "references": sum(totals.references for totals in plan.totals.values()),
            "chunks": len(snapshot.of_role("chunk")),
            "documents": len(snapshot.of_role("document")),
        },
        health=Health(sum(traced) / (entities + facts) if entities else None, *traced),
        repairs={kind: kinds[kind] for kind in KINDS},
        findings={name: found[name] for name in CHECKS},
        checks={
            name: CheckSummary(CHECKS[name].looks_for, examined, found[name])
            for name, examined in assessment.examined.items()
        },
        elsewhere={each.store: each.how for each in snapshot.profile.elsewhere if each.store in stores},
        plan=digest,
    )


def headline(summary: Summary) -> str | None:
    health, examined = summary.health, summary.examined
    if health.share is None:
        return None
    percent = math.floor(round(health.share * 1000, 6)) / 10  # never rounded up to 100
    return (
        f"{percent:g}% trace back to a live source: "
        f"{health.entities:,} of {counted(examined['entities'], 'entity', 'entities')} "
        f"and {health.facts:,} of {counted(examined['facts'], 'fact')}."
    )


def forget_in_words(summary: Summary) -> str | None:
    plurals = {"document": "documents", "chunk": "chunks", "entity": "entities", "fact": "facts"}
    parts = [counted(n, one, many) for one, many in plurals.items() if (n := summary.forget_removes.get(one))]
    return f"The forget removes {', '.join(parts)}." if parts else None


def _forget_removes(draft: Draft) -> dict[str, int]:
    steps = [repair for repair in draft.repairs if repair.kind == "forget"]
    nodes = [change.node for step in steps for change in step.changes if isinstance(change, DeleteNode)]
    removed = Counter(str(draft.snapshot.roles[node]) for node in nodes)
    return {**removed, "fact": len({fact for step in steps for fact in step.facts})}


def _imported_as(snapshot: Snapshot) -> str | None:
    others = snapshot.nodes.loc[snapshot.nodes["role"].isna(), "properties"]
    return next(filter(None, (each.get(FORMAT_PROPERTY) for each in others)), None)


def _verdict(obstacle: str | None, repairs: int, faults: int, entities: int, *, forgetting: bool) -> str:
    if repairs:
        return " ".join(filter(None, [obstacle, f"{counted(repairs, 'repair')} proposed."]))
    if obstacle:
        return obstacle
    if forgetting:
        return "Nothing in the graph rests on what is to be forgotten. Only stores beside it hold that."
    if faults:
        return f"No repair is proposed, but a person should look at {counted(faults, 'finding')}."
    return f"The graph is sound: {counted(entities, 'entity', 'entities')}, nothing to repair."


def _obstacle(snapshot: Snapshot, entities: int, *, has_sources: bool) -> str | None:
    """Why the audit could not do its whole job."""
    profile = snapshot.profile
    if not snapshot.graph.nodes:
        return "Nothing to examine: the graph is empty."
    if not entities:
        spec = profile.nodes["entity"]
        mark = f"label {' or '.join(spec.labels)}" if spec.labels else f"property {' and '.join(spec.has)}"
        return f"Nothing to examine: no entity has the {mark}, so the profile {profile.name} does not fit."
    if has_sources:
        return None
    if snapshot.outside:
        cause = "It has lost its sources, or --sources names another graph's"
    elif profile.has_outside_sources:
        cause = "It has lost its sources, or needs --sources to find them"
    else:
        cause = "Its sources may be lost or kept elsewhere"
    return (
        f"The graph has {counted(entities, 'entity', 'entities')} but no source at all. "
        f"{cause}, so no prune or delete is planned."
    )


def _warnings(snapshot: Snapshot, plan: Plan) -> Iterator[str]:
    if too_many := excesses(plan.repairs, plan.totals):
        yield (
            f"The whole plan removes {' and '.join(too_many)}. "
            "That is more than a fifth, so apply refuses it without --allow-mass-delete."
        )
    protected = list(rows(snapshot.nodes[snapshot.nodes["protected"]], "labels", "properties"))
    for selector in snapshot.protect[len(snapshot.profile.protect) :]:
        if not any(selector.matches(labels, properties) for _, labels, properties in protected):
            parts = [selector.label, *(f"{name} = {value!r}" for name, value in selector.properties.items())]
            yield f"The `protect` selector {', '.join(filter(None, parts))} matches no node."
