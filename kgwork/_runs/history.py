"""The runs so far, and how an audit compares with the one before it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from msgspec import structs

from kgwork._base.arrays import Numbers, joined, numbers, places_in_pages
from kgwork._base.errors import KgworkError
from kgwork._base.quotes import without_quotes
from kgwork._checks.losses import LOSSES
from kgwork._checks.registry import CHECKS
from kgwork._graph.connect import default_graph, locate
from kgwork._runs import folder
from kgwork._runs.files import Listed
from kgwork._runs.findings_file import Findings
from kgwork._runs.lifecycle import present_state
from kgwork._runs.places import registered
from kgwork._runs.settings import reports_folder
from kgwork._runs.summary import Since, Summary, Turnover
from kgwork._snapshot.findings import Finding, Found, pages_of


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
    summary: Summary, head: Findings, found: Found, last: Listed, turnover: Mapping[str, Turnover]
) -> None:
    """Fill in what is new and what is fixed. A loss is new whenever it is found, and is never fixed."""
    assert last.summary
    checks = (summary.checks.keys() & last.summary.checks.keys()) - {*LOSSES}
    try:
        places, gone = differences(pages_of(found), folder.findings_in_pages(last.path)[1], checks)
        earlier = _at(gone, folder.findings_in_pages(last.path)[1])
        # The text that such a finding quoted may be gone from the graph.
        head.fixed = [structs.replace(finding, detail=without_quotes(finding.detail)) for finding in earlier]
    except (KgworkError, OSError):  # purged, so that only its counts are left
        now, then = (
            Counter({name: audited.findings[name] for name in checks}) for audited in (summary, last.summary)
        )
        new, fixed = now - then, then - now
        places = numbers(())
    else:
        new, fixed = Counter[str](), Counter(finding.check for finding in head.fixed)
    first, losses = 0, list[int]()
    for name, rows in found:
        new[name] += int(places.searchsorted(first + len(rows)) - places.searchsorted(first))
        losses += range(first, first + len(rows)) if name in LOSSES else ()
        first += len(rows)
    head.new = [*places.tolist(), *losses]
    new += Counter({name: summary.findings[name] for name in LOSSES})
    summary.since = Since(
        str(last.path), last.summary.created, last.summary.health.share, dict(+new), dict(fixed), **turnover
    )


_FAULTS = {name for name, check in CHECKS.items() if check.fails}


def differences(
    now: Iterable[list[Finding]], before: Iterable[list[Finding]], checks: Collection[str]
) -> tuple[Numbers, Numbers]:
    """Among these checks, the places of the findings that are only in `now`, and only in `before`."""
    ours, theirs = (joined(_identities(page, checks) for page in pages) for pages in (now, before))
    return _unmatched(ours, theirs), _unmatched(theirs, ours)


def _identities(findings: list[Finding], checks: Collection[str]) -> Numbers:
    """A hash of each, or 0 if it is not compared."""
    # A hub with one more neighbour is the same hub, but another dead reference is another fault.
    return numbers(
        [
            hash((f.check, f.subject, f.detail if f.check in _FAULTS else "")) if f.check in checks else 0
            for f in findings
        ]
    )


def _unmatched(identities: Numbers, others: Numbers) -> Numbers:
    """Of several that are alike, the last ones."""
    order, others, found = np.argsort(identities, kind="stable"), np.sort(others), []
    ordered = identities[order]
    for places in places_in_pages(len(order)):
        own = ordered[places]
        matches = others.searchsorted(own, "right") - others.searchsorted(own)
        found.append(order[places[(places - ordered.searchsorted(own) >= matches) & (own != 0)]])
    return np.sort(joined(found))


def _at(places: Numbers, pages: Iterable[list[Finding]]) -> Iterator[Finding]:
    first = 0
    for page in pages if len(places) else ():
        own = places[slice(*places.searchsorted([first, first + len(page)]))] - first
        yield from map(page.__getitem__, own.tolist())
        first += len(page)
