"""A graph's health after an apply. It is always measured on the graph, which is read again for that."""

from collections.abc import Collection

from kgwork._api.reading import read_as_planned
from kgwork._checks import provenance
from kgwork._checks.check import allowed
from kgwork._checks.forgotten import FORGOTTEN_TEXT
from kgwork._checks.in_source import FACTS, NAMES
from kgwork._checks.losses import LOSSES
from kgwork._checks.registry import CHECKS, run_checks
from kgwork._frameworks.connect import open_graph
from kgwork._plan.repair import Plan
from kgwork._runs.assessment import measure
from kgwork._runs.settings import read_settings
from kgwork._runs.summary import Remeasured, Summary
from kgwork._snapshot.embeddings import start_measuring
from kgwork._snapshot.findings import Checked

_LARGE = 50_000  # entities and facts. Below that, all checks together take about a second.
_OF_REFERENCES = {"normalize", "link", "prune", "delete"}
_ON_REFERENCES = {name: check for name, check in CHECKS.items() if vars(provenance).get(name) is check}
_ONLY_IN_AN_AUDIT = {*LOSSES, FORGOTTEN_TEXT}  # which reads the earlier runs


def measure_again(graph: str, plan: Plan, summary: Summary, applied: Collection[int]) -> Remeasured:
    thresholds = read_settings(graph).thresholds
    only_references = _references_will_do(plan, summary, applied, thresholds)
    with open_graph(graph) as store:
        examined = read_as_planned(store, plan)._replace(may_quote=False)
        if only_references:
            checked = {
                name: check.function(examined) for name, check in _ON_REFERENCES.items() if check.function
            }
        else:
            start_measuring(store, examined.snapshot)
            checked = run_checks(examined)
        measured = measure(examined.snapshot, {NAMES: Checked(), FACTS: Checked()} | checked)
    names = checked.keys() - _ONLY_IN_AN_AUDIT
    return Remeasured(
        measured.examined,
        measured.health,
        {name: found for name, found in measured.findings.items() if name in names},
        None if only_references else measured.in_text,
        {name: allowed(limit, checked[name].examined) for name, limit in thresholds.items() if name in names},
        only_references,
    )


def _references_will_do(
    plan: Plan, summary: Summary, applied: Collection[int], limited: Collection[str]
) -> bool:
    """Where the other checks would be slow, no repair was about them, and no verdict waits for one."""
    others = summary.checks.keys() & CHECKS.keys() - _ON_REFERENCES.keys() - _ONLY_IN_AN_AUDIT
    return (
        summary.examined["entities"] + summary.examined["facts"] >= _LARGE
        and all(plan.repairs[number - 1].kind in _OF_REFERENCES for number in applied)
        and not any(summary.checks[name].failed or name in limited for name in others)
    )
