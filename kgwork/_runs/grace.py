"""The grace period: `maintain` removes only what the graph's audits have been proposing for a while.

A writer that has stored an entity and not yet its source looks like damage, but not for long.
"""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError
from kgwork._plan.conditions import Missing
from kgwork._plan.kinds import only_adds
from kgwork._plan.repair import Plan, Repair, removes
from kgwork._review.decisions import fingerprinter
from kgwork._runs import folder, history
from kgwork._runs.files import scope_of
from kgwork._runs.summary import Summary


class _Event(NamedTuple):
    at: datetime
    is_apply: bool  # or else it is the end of an audit
    started: str
    path: Path
    summary: Summary


def in_grace(path: Path, plan: Plan, numbers: Collection[int], seconds: float) -> dict[int, datetime]:
    """Those of these repairs that remove something and must wait, each with the time until which."""
    fingerprint, grace = fingerprinter(plan), timedelta(seconds=seconds)
    removals = {r.id: fingerprint(r) for r in plan.repairs if seconds and r.id in numbers and _removes(r)}
    summary, began = folder.read_summary(path), datetime.fromisoformat(folder.read_state(path).started)
    since = dict.fromkeys(removals.values(), datetime.fromisoformat(summary.created))
    unbroken = set(since)  # proposed by every audit from this one back
    for event in _events_before(path, summary) if removals else ():
        try:
            named = _fingerprints(event)
        except (KgworkError, OSError):  # purged, so it tells nothing
            continue
        if event.is_apply:  # what is here again after its removal was written anew
            unbroken -= named
        else:
            since |= dict.fromkeys(unbroken & named, event.at)
            if not event.summary.forgets:  # a forget's plan leaves out what goes with its document
                unbroken &= named
        unbroken = {key for key in unbroken if since[key] + grace > began}
        if not unbroken:
            break
    return {number: since[key] + grace for number, key in removals.items() if since[key] + grace > began}


def _removes(repair: Repair) -> bool:
    """A link does too, where it takes the place of a dead id."""
    if repair.edit:
        return removes(repair)
    return not only_adds(repair.kind) or any(
        isinstance(condition, Missing) for condition in repair.conditions
    )


def _events_before(path: Path, summary: Summary) -> list[_Event]:
    """The other audits of this graph and their applies, the latest first."""

    def events() -> Iterator[_Event]:
        for run in history.list_runs():
            if run.summary and scope_of(run.summary) == scope_of(summary) and not run.path.samefile(path):
                started = run.state.started
                yield _Event(
                    datetime.fromisoformat(run.summary.created), False, started, run.path, run.summary
                )
                if (run.path / folder.JOURNAL).exists():
                    yield _Event(
                        datetime.fromisoformat(run.state.changed), True, started, run.path, run.summary
                    )

    return sorted(events(), key=lambda event: event[:3], reverse=True)


def _fingerprints(event: _Event) -> set[str]:
    """Of the repairs that an audit proposed, or that an apply made."""
    plan = folder.read_plan(event.path, event.summary.plan)
    repairs = plan.repairs
    if event.is_apply:
        tried = Journal(event.path / folder.JOURNAL).latest["apply"]
        repairs = [repair for repair in repairs if repair.id in tried and not tried[repair.id].skipped]
    return set(map(fingerprinter(plan), filter(_removes, repairs)))
