"""report.html: one file, with no script and nothing to fetch."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2

from kgwork._audit.findings import CHECKS, Finding
from kgwork._errors import counted
from kgwork._graph.changes import DeleteNode, DeleteRelationship
from kgwork._repair.approval import Approval
from kgwork._repair.journal import Journal
from kgwork._repair.plan import KINDS, Plan, Repair
from kgwork._repair.summary import Summary, headline
from kgwork._report.changes import as_items, show, visible

_MEANINGS = {
    "normalize": "Moves a link from a chapter or paragraph to its document.",
    "link": "Ties an entity to a live source that it, or a fact of it, cites.",
    "prune": "Takes dead references out of a property.",
    "delete": "Removes what no source supports, with its relationships.",
    "forget": "Removes a document and all that rests on it alone. Its steps are approved together.",
}
_LONG_HASH = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{28,}\b")


class _Status(NamedTuple):
    word: str
    reason: str = ""


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "quote": shlex.quote,
        "when": lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %Z}",
        "brief": lambda text: _LONG_HASH.sub(r"\1…", text),
        "as_items": as_items,
        "visible": visible,
    }
    environment.globals |= {"counted": counted, "headline": headline, "checks": CHECKS, "meanings": _MEANINGS}
    return environment


def render_card(path: Path, summary: Summary) -> str:
    """The summary, for a notebook."""
    return _templates().get_template("card.html").render(path=str(path), summary=summary)


def render_report(
    path: Path,
    summary: Summary,
    plan: Plan,
    findings: Sequence[Finding],
    approval: Approval | None,
    journal: Journal,
) -> Iterator[str]:
    statuses = _statuses(plan, approval, journal)
    by_check = defaultdict(list)
    for finding in findings:
        by_check[finding.check].append(finding)
    by_kind = {kind: [repair for repair in plan.repairs if repair.kind == kind] for kind in KINDS}
    by_store = defaultdict(list)
    for finding in by_check.pop("not_updated", []):
        by_store[finding.detail].append(Finding(finding.check, finding.subject))
    return (
        _templates()
        .get_template("report.html")
        .generate(
            path=str(path),
            summary=summary,
            progress=_progress(journal, statuses),
            applied=bool(journal.effects.applied),
            started=journal.header is not None,
            approval=approval,
            statuses=statuses,
            skipped=[repair for repair in plan.repairs if statuses[repair.id].reason],
            repairs={kind: repairs for kind, repairs in by_kind.items() if repairs},
            forget_parts={
                "What goes": [step for step in by_kind["forget"] if _removes(step)],
                "What is trimmed": [step for step in by_kind["forget"] if not _removes(step)],
            },
            by_store=by_store,
            findings={name: by_check[name] for name in CHECKS if name in by_check},
            shown=lambda repair: [each for change in repair.changes for each in show(change, plan.nodes)],
        )
    )


def _removes(repair: Repair) -> bool:
    return isinstance(repair.changes[-1], DeleteNode | DeleteRelationship)


def _statuses(plan: Plan, approval: Approval | None, journal: Journal) -> dict[int, _Status]:
    statuses = {repair.id: _Status("not approved" if approval else "proposed") for repair in plan.repairs}
    statuses |= dict.fromkeys(approval.approved if approval else (), _Status("approved"))
    for number, entry in journal.latest["apply"].items():
        statuses[number] = _Status("skipped", entry.skipped) if entry.skipped else _Status("applied")
    for number, entry in journal.latest["undo"].items():
        statuses[number] = _Status("not undone", entry.skipped) if entry.skipped else _Status("undone")
    return statuses


def _progress(journal: Journal, statuses: dict[int, _Status]) -> str | None:
    """The verdict, once there is more to say than the audit did."""
    if journal.header is None:
        return None
    if journal.closed is None:
        return "This run was interrupted. Run the same command again to finish it, or undo it."
    words = Counter(status.word for status in statuses.values())
    first, *others = ["undone", "not undone"] if journal.undoing else ["applied", "skipped", "not approved"]
    parts = [f"{counted(words[first], 'repair')} {first}", *(f"{words[w]:,} {w}" for w in others if words[w])]
    return f"{', '.join(parts)}."
