"""The runs so far, and how an audit compares with the one before it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec import structs

from kgwork._base.errors import KgworkError
from kgwork._base.quotes import without_quotes
from kgwork._checks.losses import LOSSES
from kgwork._checks.registry import CHECKS
from kgwork._graph.connect import default_graph, locate
from kgwork._runs import folder
from kgwork._runs.files import Findings, Listed
from kgwork._runs.lifecycle import present_state
from kgwork._runs.places import registered
from kgwork._runs.settings import reports_folder
from kgwork._runs.summary import Since, Summary, Turnover
from kgwork._snapshot.findings import Finding


def list_runs(reports: Path | None = None) -> list[Listed]:
    return runs_and_damaged(reports)[0]


def runs_and_damaged(reports: Path | None = None) -> tuple[list[Listed], list[KgworkError]]:
    """The runs, newest first, and why others cannot be read.

    A folder that is gone, or is not the user's to read, is left out.
    """
    reports = reports or reports_folder()
    paths = [*registered(reports), *(state.parent for state in reports.glob(f"*/{folder.STATE}"))]
    runs, damaged = [], []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            if (path / folder.STATE).is_file():
                summary = folder.read_summary(path) if (path / folder.SUMMARY).exists() else None
                runs.append(Listed(path, present_state(path), summary, (path / folder.REPORT).exists()))
        except KgworkError as error:
            damaged.append(error)
        except OSError:
            continue
    return sorted(runs, key=lambda run: run.state.started, reverse=True), damaged


def graph_to_look_at(graph: folder.StrPath | None) -> str:
    """With no graph and no NEO4J_URI, the newest run's file."""
    if not (graph or default_graph()):
        used = (run.state.graph for run in list_runs() if run.summary or run.state.applied)
        graph = next((location for location in used if "://" not in location), None)
    return locate(graph)


def compare_with_last(
    summary: Summary, findings: Findings, last: Listed, turnover: Mapping[str, Turnover]
) -> None:
    """Fill in what is new and what is fixed. A loss is new whenever it is found, and is never fixed."""
    assert last.summary
    checks = (summary.checks.keys() & last.summary.checks.keys()) - {*LOSSES}
    try:
        before = folder.read_findings(last.path).findings
    except (KgworkError, OSError):  # purged, so that only its counts are left
        now, then = (
            Counter({name: audited.findings[name] for name in checks}) for audited in (summary, last.summary)
        )
        new, fixed = now - then, then - now
    else:
        findings.new, gone = differences(findings.findings, before, checks)
        # The text that such a finding quoted may be gone from the graph.
        findings.fixed = [
            structs.replace(before[place], detail=without_quotes(before[place].detail)) for place in gone
        ]
        new = Counter(findings.findings[place].check for place in findings.new)
        fixed = Counter(finding.check for finding in findings.fixed)
    findings.new += [place for place, finding in enumerate(findings.findings) if finding.check in LOSSES]
    new += Counter({name: summary.findings[name] for name in LOSSES})
    summary.since = Since(
        str(last.path), last.summary.created, last.summary.health.share, dict(new), dict(fixed), **turnover
    )


_FAULTS = {name for name, check in CHECKS.items() if check.fails}


def differences(
    now: Sequence[Finding], before: Sequence[Finding], checks: Collection[str]
) -> tuple[list[int], list[int]]:
    """Among these checks, the places of the findings that are only in `now`, and only in `before`."""
    # A hub with one more neighbour is the same hub, but another dead reference is another fault.
    ours, theirs = (
        [(f.check, f.subject, f.detail if f.check in _FAULTS else "") for f in findings]
        for findings in (now, before)
    )
    return _unmatched(ours, theirs, checks), _unmatched(theirs, ours, checks)


def _unmatched(
    identities: list[tuple[str, str, str]], others: list[tuple[str, str, str]], checks: Collection[str]
) -> list[int]:
    left, places = dict(Counter(others)), []
    for place, identity in enumerate(identities):
        if count := left.get(identity):
            left[identity] = count - 1
        elif identity[0] in checks:
            places.append(place)
    return places
