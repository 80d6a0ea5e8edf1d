"""A run as pandas frames. Their columns are public."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from kgwork._apply.changed_keys import action_of
from kgwork._apply.journal import Action, Entry
from kgwork._base.deferred import nx, pd
from kgwork._base.files import replacing
from kgwork._base.text import csv_cell
from kgwork._graph.changes import NodeChange
from kgwork._plan.repair import Plan
from kgwork._report.changes import Shown, show_all
from kgwork._review.approval import Rejections
from kgwork._runs.summary import Summary
from kgwork._runs.support import SupportRow
from kgwork._snapshot.findings import Finding

DONE = {"apply": "applied", "undo": "undone"}


def repairs_frame(plan: Plan, rejected: Rejections, survivors: Mapping[int, int]) -> pd.DataFrame:
    rows = [
        (r.id, r.kind, r.subject, r.reason, " ".join(r.notes), r.needs, r.unconfirmed) for r in plan.repairs
    ]
    frame = pd.DataFrame(
        rows, columns=["repair", "kind", "subject", "reason", "notes", "needs", "unconfirmed"]
    )
    comments = [
        " ".join(filter(None, (rejection.comment for rejection in rejected.get(r.id, ()))))
        for r in plan.repairs
    ]
    return frame.assign(
        rejected=frame["repair"].isin(rejected.keys()),
        comment=comments,
        score=pd.Series(
            [scored and scored.score for scored in (r.merge or r.support for r in plan.repairs)],
            dtype="float64",
        ),
        survivor=[plan.nodes[survivors[r.id]].name if r.merge else "" for r in plan.repairs],
    )


def changes_frame(plan: Plan) -> pd.DataFrame:
    rows = [(r.id, *shown) for r in plan.repairs for shown in show_all(r, plan.nodes)]
    return pd.DataFrame(rows, columns=["repair", *Shown._fields])


def findings_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    rows = [(finding.check, finding.subject, finding.detail) for finding in findings]
    return pd.DataFrame(rows, columns=["check", "subject", "detail"])


def support_frame(rows: Iterable[SupportRow]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=list(SupportRow._fields))
    return frame.assign(score=pd.Series([float(score or "nan") for score in frame["score"]], dtype="float64"))


def checks_frame(summary: Summary) -> pd.DataFrame:
    rows = [(name, check.looks_for, check.examined, check.found) for name, check in summary.checks.items()]
    return pd.DataFrame(rows, columns=["check", "looks_for", "examined", "found"])


def outcomes_frame(action: Action, entries: Iterable[Entry]) -> pd.DataFrame:
    rows = [
        (e.repair, e.kind, e.subject, "skipped" if e.skipped else DONE[action], e.skipped or "")
        for e in entries
    ]
    return pd.DataFrame(rows, columns=["repair", "kind", "subject", "outcome", "reason"])


def plan_network(plan: Plan) -> nx.MultiDiGraph[int]:
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    for node, identity in plan.nodes.items():
        graph.add_node(node, name=identity.name, label=identity.label or "", action="keep")
    for repair in plan.repairs:
        for change in repair.changes:
            marks = {"action": action_of(change), "repair": repair.id}
            if isinstance(change, NodeChange):
                graph.add_node(change.node, **marks)
            else:  # one that goes with both its ends is listed twice, under one id
                edge = change.edge
                key = f"new {graph.number_of_edges(edge.start, edge.end)}" if edge.id is None else edge.id
                graph.add_edge(edge.start, edge.end, key, type=edge.type, **marks)
    return graph


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """With a byte order mark, by which Excel knows UTF-8."""
    with replacing(path) as file:
        frame.map(csv_cell).to_csv(file, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_ALL)
