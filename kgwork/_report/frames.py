"""A run as pandas frames. Their columns are public."""

from collections.abc import Iterable

import pandas as pd

from kgwork._audit.findings import Finding
from kgwork._repair.journal import Action, Entry
from kgwork._repair.plan import Plan
from kgwork._repair.summary import Summary
from kgwork._report.changes import Shown, show

DONE = {"apply": "applied", "undo": "undone"}


def repairs_frame(plan: Plan) -> pd.DataFrame:
    rows = [
        (r.id, r.kind, r.subject, r.reason, " ".join(r.notes), r.needs, r.unconfirmed) for r in plan.repairs
    ]
    return pd.DataFrame(
        rows, columns=["repair", "kind", "subject", "reason", "notes", "needs", "unconfirmed"]
    )


def changes_frame(plan: Plan) -> pd.DataFrame:
    rows = [
        (r.id, *shown) for r in plan.repairs for change in r.changes for shown in show(change, plan.nodes)
    ]
    return pd.DataFrame(rows, columns=["repair", *Shown._fields])


def findings_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    rows = [(finding.check, finding.subject, finding.detail) for finding in findings]
    return pd.DataFrame(rows, columns=["check", "subject", "detail"])


def checks_frame(summary: Summary) -> pd.DataFrame:
    rows = [(name, each.looks_for, each.examined, each.found) for name, each in summary.checks.items()]
    return pd.DataFrame(rows, columns=["check", "looks_for", "examined", "found"])


def outcomes_frame(action: Action, entries: Iterable[Entry]) -> pd.DataFrame:
    rows = [
        (e.repair, e.kind, e.subject, "skipped" if e.skipped else DONE[action], e.skipped or "")
        for e in entries
    ]
    return pd.DataFrame(rows, columns=["repair", "kind", "subject", "outcome", "reason"])
