"""summary.json: what one audit examined, found and proposed."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from kgwork._audit.findings import CHECKS, Finding
from kgwork._errors import counted
from kgwork._files import now
from kgwork._graph.model import GraphInfo
from kgwork._repair.plan import KINDS, Plan

SUMMARY_VERSION = 1


class Summary(Struct):
    version: int
    verdict: str
    passed: bool  # what `--check` goes by
    created: str
    graph: GraphInfo
    profile: str
    profile_reason: str
    forget: list[str]
    examined: dict[str, int]
    repairs: dict[str, int]
    findings: dict[str, int]
    plan: str  # the digest of plan.json


def summarize(
    plan: Plan,
    digest: str,
    findings: Sequence[Finding],
    *,
    examined: dict[str, int],
    warning: str | None,
    profile_reason: str,
    forget: Sequence[str],
) -> Summary:
    """A `warning` says why the audit could not do its whole job. It leads the verdict."""
    kinds = Counter(repair.kind for repair in plan.repairs)
    found = Counter(finding.check for finding in findings)
    faults = sum(count for name, count in found.items() if CHECKS[name].fails)
    if plan.repairs:
        outcome = f"{counted(len(plan.repairs), 'repair')} proposed."
    elif warning:
        outcome = ""
    elif faults:
        outcome = f"No repair is proposed, but a person should look at {counted(faults, 'finding')}."
    else:
        outcome = (
            f"The graph is sound: {counted(examined['entities'], 'entity', 'entities')}, nothing to repair."
        )
    return Summary(
        version=SUMMARY_VERSION,
        verdict=" ".join(filter(None, [warning, outcome])),
        passed=not (warning or plan.repairs or faults),
        created=now(),
        graph=plan.graph,
        profile=plan.profile,
        profile_reason=profile_reason,
        forget=list(forget),
        examined=examined,
        repairs={kind: kinds[kind] for kind in KINDS},
        findings={name: found[name] for name in CHECKS},
        plan=digest,
    )
