"""From an assessment and its plan to a summary, with its verdict and its warnings."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from kgwork._base.errors import counted
from kgwork._base.files import now
from kgwork._checks.check import Threshold, allowed
from kgwork._checks.in_source import DESCRIPTIONS, FACTS, NAMES
from kgwork._checks.registry import CHECKS
from kgwork._frameworks.origin import FORMAT_PROPERTY
from kgwork._plan.kinds import CUT, FORGET, KINDS
from kgwork._plan.mass_delete import excesses, excesses_with_forget
from kgwork._plan.repair import Plan, Repair, count_unconfirmed, needs_a_person
from kgwork._plan.subsets import forget_alone, offered_sentences
from kgwork._planners.edit.repairs import NOT_PLANNED
from kgwork._planners.forget.planner import ToForget
from kgwork._runs.assessment import Assessment, measure, obstacle_in, summarize_checks
from kgwork._runs.edit_summary import EditCounts
from kgwork._runs.forget_summary import (
    forget_files,
    forget_removes,
    forget_rewrites,
    stand_in_warnings,
    to_be_forgotten,
)
from kgwork._runs.summary import SUMMARY_VERSION, CheckSummary, Measured, Summary
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import GraphSnapshot


def summarize(
    assessment: Assessment,
    plan: Plan,
    *,
    profile_reason: str,
    forget: ToForget,
    edits: EditCounts | None,
    can_embed: bool,
    thresholds: Mapping[str, Threshold],
    rejected: Collection[int],
    run: Path,
    decisions: Sequence[Path],
) -> Summary:
    snapshot, notes, own = assessment.rules.snapshot, assessment.draft.findings, assessment.own
    kinds, counts = _count(plan.repairs, rejected)
    steps = forget_alone(plan) if kinds[FORGET] else []
    by_forget = excesses_with_forget(plan, steps) if steps else None
    measured, checks = measure(snapshot, assessment.checked, notes), summarize_checks(assessment, thresholds)
    faults = sum(
        check.found for name, check in checks.items() if name in own or CHECKS[name].fails or check.failed
    )
    # With these, the verdict asks for a person.
    faults += len(assessment.draft.profile_doubts) + measured.findings[NOT_PLANNED]
    obstacle = obstacle_in(assessment)
    failures = [
        *filter(None, [obstacle, to_be_forgotten(forget)]),
        *assessment.warnings,
        *_excess(measured, checks, counts["failing"], thresholds),
    ]
    verdict = _verdict(obstacle, len(plan.repairs), faults, measured, forgetting=any(forget))
    if not (snapshot.profile.records_sources or obstacle):
        outcome = verdict if plan.repairs or faults else "The other checks found no fault."
        verdict = f"The graph records no sources, so none was checked. {outcome}"
    stores = {finding.detail for finding in notes if finding.check == "not_updated"}
    return Summary(
        version=SUMMARY_VERSION,
        verdict=verdict,
        obstacle=obstacle,
        sign_of_work=snapshot.sign_of_work,
        edits=edits,
        passed=not failures,
        failures=failures,
        warnings=[
            *assessment.warnings,
            *_warnings(snapshot, plan, by_forget),
            *([] if can_embed else stand_in_warnings(assessment.draft)),
        ],
        created=now(),
        graph=plan.graph,
        profile=plan.profile.name,
        profile_reason=profile_reason,
        tenant=snapshot.tenant,
        sources=plan.sources,
        imported_as=_imported_as(snapshot),
        forget=list(forget.documents),
        forget_files=forget_files(forget, plan.forgotten),
        forget_entities=list(forget.entities),
        forget_removes=forget_removes(assessment.draft) if any(forget) else {},
        forget_rewrites=forget_rewrites(assessment.draft),
        examined=measured.examined
        | {"references": sum(totals.references for totals in plan.totals.values())},
        health=measured.health,
        in_text=measured.in_text,
        repairs={kind: kinds[kind] for kind in KINDS},
        rejected_earlier=len(rejected),
        run=str(run.resolve()),
        decisions=str(decisions[0]),
        decisions_beside=list(map(str, decisions[1:])),
        findings=measured.findings | {name: checks[name].found for name in own},
        checks=checks,
        elsewhere={
            elsewhere.store: elsewhere.how
            for elsewhere in snapshot.profile.elsewhere
            if elsewhere.store in stores
        },
        plan="",  # its digest, once it is written
        merges_to_review=counts["merges to review"],
        left_to_a_person=counts["left to a person"],
        unconfirmed=counts["unconfirmed"],
        sentences_to_decide=len(offered_sentences(plan)) if kinds[CUT] else 0,
        forget_excesses=by_forget,
    )


def _count(repairs: Iterable[Repair], rejected: Collection[int]) -> tuple[Counter[str], Counter[str]]:
    """By kind, and by what a summary tells apart. It takes one pass, since they may be packed."""
    kinds, counts = Counter[str](), Counter[str]()
    for repair in repairs:
        kinds[repair.kind] += 1
        counts["failing"] += KINDS[repair.kind].fails and repair.id not in rejected
        if repair.unconfirmed:
            counts["unconfirmed"] += count_unconfirmed([repair])
        if needs_a_person(repair):
            counts["left to a person"] += 1
            counts["merges to review"] += bool(repair.merge)
    return kinds, counts


def _excess(
    measured: Measured, checks: Mapping[str, CheckSummary], repairs: int, thresholds: Mapping[str, Threshold]
) -> Iterator[str]:
    counts = [(check.title, check.found, check.allowed) for check in checks.values()]
    entities = measured.examined["entities"]
    # Whoever tolerates ten dead references tolerates their repairs too.
    if "repairs" in thresholds or not thresholds:
        counts.append(("Repairs", repairs, allowed(thresholds.get("repairs", 0), entities)))
    if "untraced" in thresholds and measured.health.share is not None:
        every = entities + measured.examined["facts"]
        untraced = every - measured.health.entities - measured.health.facts
        counts.append(("Untraced entities and facts", untraced, allowed(thresholds["untraced"], every)))
    for title, count, limit in counts:
        if limit is not None and count > limit:
            yield f"{title}: {count:,}" + (f", above the limit of {limit:,}." if limit else ".")


def _imported_as(snapshot: GraphSnapshot) -> str | None:
    others = snapshot.nodes.loc[snapshot.nodes["role"].isna(), "properties"]
    return next(filter(None, (other.get(FORMAT_PROPERTY) for other in others)), None)


def _verdict(obstacle: str | None, repairs: int, faults: int, measured: Measured, *, forgetting: bool) -> str:
    if repairs:
        return " ".join(filter(None, [obstacle, f"{counted(repairs, 'repair')} proposed."]))
    if obstacle:
        return obstacle
    if forgetting:
        return "Nothing in the graph rests on what is to be forgotten. Only stores beside it hold that."
    if faults:
        return f"No repair is proposed, but a person should look at {counted(faults, 'finding')}."
    entities = counted(measured.examined["entities"], "entity", "entities")
    return f"Nothing to repair in the references of {entities}. {_about_the_text(measured)}"


def _about_the_text(measured: Measured) -> str:
    if not measured.in_text or measured.in_text.share is None:
        return "There is no text to compare them with."
    nouns = {NAMES: "name", FACTS: "fact", DESCRIPTIONS: "description"}
    missing = [counted(count, noun) for check, noun in nouns.items() if (count := measured.findings[check])]
    said = (
        f"Not found in their text: {', '.join(missing)}." if missing else "No name is missing from its text."
    )
    opposed = measured.findings["contradicting_facts"]
    return said + f" Contradicted by another: {counted(opposed, 'fact')}." * bool(opposed)


def _warnings(snapshot: GraphSnapshot, plan: Plan, by_forget: list[str] | None) -> Iterator[str]:
    if too_many := by_forget or excesses(plan.repairs, plan.totals):
        yield (
            f"The {'forget' if by_forget else 'whole plan'} removes {' and '.join(too_many)}. "
            "That is more than a fifth, so apply refuses it without --allow-mass-delete."
        )
    if snapshot.sign_of_work:
        yield f"The stores were not compared, and apply would refuse. {snapshot.sign_of_work}"
    if snapshot.is_half_applied:
        yield "Another run's apply or undo is at work, or was cut off. Finish it before you apply this run."
    for other, count in Counter(snapshot.left_out.values()).items():
        yield f"Not examined: {counted(count, 'node')} of the profile {other}, which also fits this graph."
    protected = list(rows(snapshot.nodes[snapshot.nodes["protected"]], "labels", "properties"))
    for selector in snapshot.protect[len(snapshot.profile.protect) :]:
        if not any(selector.matches(labels, properties) for _, labels, properties in protected):
            parts = [selector.label, *(f"{name} = {value!r}" for name, value in selector.properties.items())]
            yield f"The `protect` selector {', '.join(filter(None, parts))} matches no node."
