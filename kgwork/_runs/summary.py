"""summary.json: what one audit examined, found and proposed."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from kgwork._base.errors import counted
from kgwork._base.files import now
from kgwork._checks.check import Threshold, allowed
from kgwork._checks.custom import OwnResult
from kgwork._checks.in_source import DESCRIPTIONS, FACTS, NAMES
from kgwork._checks.registry import CHECKS
from kgwork._frameworks.origin import FORMAT_PROPERTY
from kgwork._graph.model import GraphInfo
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import KINDS
from kgwork._plan.mass_delete import excesses, excesses_with_forget
from kgwork._plan.repair import Plan, needs_a_person
from kgwork._plan.subsets import forget_alone
from kgwork._planners.edit.repairs import NOT_PLANNED
from kgwork._planners.forget.planner import ToForget
from kgwork._rules.protocol import Rules
from kgwork._runs.edit_summary import EditCounts
from kgwork._runs.forget_summary import forget_removes, forget_rewrites, stand_in_warnings, to_be_forgotten
from kgwork._runs.support import FactCounts
from kgwork._snapshot.findings import Checked, Finding, findings_of
from kgwork._snapshot.markers import markers_in
from kgwork._snapshot.snapshot import GraphSnapshot, rows

SUMMARY_VERSION = 1
_ROWS_SHOWN = 30


class Assessment(NamedTuple):
    """What the planners and the checks made of one snapshot."""

    rules: Rules
    draft: Draft
    checked: dict[str, Checked]
    own: dict[str, OwnResult]

    @property
    def warnings(self) -> list[str]:
        rows = [
            f"{row.subject} of the edits: {row.detail}"
            for row in self.draft.findings
            if row.check == NOT_PLANNED
        ]
        if (more := len(rows) - _ROWS_SHOWN) > 0:
            rows[_ROWS_SHOWN:] = [
                f"The findings have {counted(more, 'more row')} of the edits that need attention."
            ]
        errors = (result.error for result in self.own.values() if result.error)
        return [*self.draft.profile_doubts, *errors, *rows]

    def findings(self) -> list[Finding]:
        own = {name: result.checked for name, result in self.own.items()}
        return [*findings_of(self.checked), *self.draft.findings, *findings_of(own)]


class Health(Struct):
    """How many trace back to a live source."""

    share: float | None  # of entities and facts together; None if there are none
    entities: int
    facts: int


class InText(Struct):
    """How many are found in the text that they cite, of those that have one to compare with."""

    share: float | None  # of names and facts together; None if there are none
    names: int
    facts: int
    names_examined: int
    facts_examined: int


class Measured(Struct):
    """A graph's health at one time."""

    examined: dict[str, int]
    health: Health
    findings: dict[str, int]
    in_text: InText | None = None  # release 0.1 did not compare


class CheckSummary(Struct):
    title: str
    looks_for: str
    among: str
    examined: int
    found: int
    allowed: int | None  # more than this fails `--check`

    @property
    def failed(self) -> bool:
        return self.allowed is not None and self.found > self.allowed


class Turnover(Struct):
    """What became of the entities, or of the facts. kgwork's own doing is neither gained nor lost."""

    gained: int
    lost: int
    forgotten: int
    removed_by_repairs: int  # or merged into another, or moved to it
    added_by_repairs: int  # or put back by an undo
    lost_names: list[str] = []  # the first of them
    by_name: bool = True  # or else only the totals were compared, so that a gain hides a loss


class Since(Struct):
    """How the findings differ from those of the audit before, as counts by check."""

    run: str
    created: str
    share: float | None
    new: dict[str, int]
    fixed: dict[str, int]
    entities: Turnover | None = None
    facts: Turnover | None = None


class Summary(Measured, kw_only=True):
    version: int
    verdict: str
    obstacle: str | None  # why the audit could not do its whole job
    passed: bool  # what `--check` goes by
    failures: list[str]  # why it did not pass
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
    repairs: dict[str, int]
    rejected_earlier: int
    run: str  # its folder, at the audit
    decisions: str  # the file that holds the rejections
    checks: dict[str, CheckSummary]
    elsewhere: dict[str, str]  # the stores that the plan leaves out of step, and how to update each
    plan: str  # the digest of plan.json
    merges_to_review: int = 0  # those that are not confident
    left_to_a_person: int = 0  # with those merges, all that is never approved in bulk
    since: Since | None = None
    decisions_beside: list[str] = []  # the files beside the graph whose rejections count too
    forget_entities: list[str] = []
    forget_rewrites: dict[str, int] = {}  # what it changes in what stays
    sign_of_work: str | None = None  # how the framework was seen to be writing
    edits: EditCounts | None = None
    facts: FactCounts | None = None  # with `--facts`

    @property
    def forgets(self) -> bool:
        """A document or an entity."""
        return bool(self.forget or self.forget_entities)


def measure(
    snapshot: GraphSnapshot, checked: Mapping[str, Checked], notes: Sequence[Finding] = ()
) -> Measured:
    found = Counter(note.check for note in notes)
    found.update({name: result.found for name, result in checked.items()})
    entities, facts = len(snapshot.of_role("entity")), len(snapshot.facts)
    traced = entities - found["untraced_entities"], facts - found["untraced_facts"]
    share = sum(traced) / (entities + facts) if entities else None
    return Measured(
        examined={
            "entities": entities,
            "facts": facts,
            "chunks": len(snapshot.of_role("chunk")),
            "documents": len(snapshot.of_role("document")) - len(markers_in(snapshot)),
        },
        health=Health(share, *traced) if snapshot.profile.records_sources else Health(None, 0, 0),
        findings={name: found[name] for name in CHECKS},
        in_text=_in_text(checked[NAMES], checked[FACTS]),
    )


def _in_text(names: Checked, facts: Checked) -> InText:
    found, examined = (
        (names.examined - names.found, facts.examined - facts.found),
        names.examined + facts.examined,
    )
    return InText(sum(found) / examined if examined else None, *found, names.examined, facts.examined)


def summarize_checks(assessment: Assessment, thresholds: Mapping[str, Threshold]) -> dict[str, CheckSummary]:
    results = {name: (CHECKS[name], checked) for name, checked in assessment.checked.items()}
    results |= {name: (result.check, result.checked) for name, result in assessment.own.items()}
    checks = {}
    for name, (check, result) in results.items():
        examined, found = result.examined, result.found
        limit = allowed(thresholds.get(name, 0), examined) if check.fails or name in thresholds else None
        checks[name] = CheckSummary(check.title, check.looks_for, check.among, examined, found, limit)
    return checks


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
    kinds = Counter(repair.kind for repair in plan.repairs)
    measured, checks = measure(snapshot, assessment.checked, notes), summarize_checks(assessment, thresholds)
    faults = sum(
        check.found for name, check in checks.items() if name in own or CHECKS[name].fails or check.failed
    )
    # With these, the verdict asks for a person.
    faults += len(assessment.draft.profile_doubts) + measured.findings[NOT_PLANNED]
    obstacle = obstacle_in(assessment)
    failing = sum(KINDS[repair.kind].fails and repair.id not in rejected for repair in plan.repairs)
    failures = [
        *filter(None, [obstacle, to_be_forgotten(forget)]),
        *assessment.warnings,
        *_excess(measured, checks, failing, thresholds),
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
            *_warnings(snapshot, plan),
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
        merges_to_review=sum(needs_a_person(repair) for repair in plan.repairs if repair.merge),
        left_to_a_person=sum(map(needs_a_person, plan.repairs)),
    )


def obstacle_in(assessment: Assessment) -> str | None:
    """Why the audit could not do its whole job."""
    snapshot = assessment.draft.snapshot
    profile, entities = snapshot.profile, len(snapshot.of_role("entity"))
    if not snapshot.graph.nodes:
        return "Nothing to examine: the graph is empty."
    if not entities:
        spec = profile.nodes["entity"]
        mark = f"label {' or '.join(spec.labels)}" if spec.labels else f"property {' and '.join(spec.has)}"
        cause = f"None is left, or the profile {profile.name} does not fit."
        return f"Nothing to examine: no entity has the {mark}. {cause}"
    if assessment.rules.has_sources or not profile.records_sources:
        return None
    if snapshot.graph.store == "folder":
        files = profile.nodes[profile.source_role].files
        cause = f"{files[0]} is missing, or has none that it cites" if files else "It has lost its sources"
    elif snapshot.outside:
        cause = "It has lost its sources, or --sources names another graph's"
    elif profile.has_outside_sources:
        cause = "It has lost its sources, or needs --sources to find them"
    else:
        cause = "Its sources may be lost or kept elsewhere"
    return (
        f"The graph has {counted(entities, 'entity', 'entities')} but no source at all. "
        f"{cause}, so no prune or delete is planned."
    )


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


def _warnings(snapshot: GraphSnapshot, plan: Plan) -> Iterator[str]:
    by_forget = excesses_with_forget(plan, forget_alone(plan))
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
