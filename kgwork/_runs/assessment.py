"""What the checks found in one snapshot, and the health that follows from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kgwork._base.errors import counted
from kgwork._checks.check import Threshold, allowed
from kgwork._checks.custom import OwnResult
from kgwork._checks.in_source import FACTS, NAMES
from kgwork._checks.registry import CHECKS
from kgwork._plan.draft import Draft
from kgwork._planners.edit.repairs import NOT_PLANNED
from kgwork._rules.protocol import Rules
from kgwork._runs.summary import CheckSummary, Health, InText, Measured
from kgwork._snapshot.findings import Checked, Finding, Found, as_found
from kgwork._snapshot.markers import markers_in
from kgwork._snapshot.snapshot import GraphSnapshot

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

    def found(self) -> Found:
        return [
            *((name, checked.rows) for name, checked in self.checked.items()),
            *as_found(self.draft.findings),
            *((name, result.checked.rows) for name, result in self.own.items()),
        ]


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
