"""Whether a run's report may mark its graph as sound."""

import contextlib
from pathlib import Path

import msgspec

from kgwork._checks.in_source import IN_SOURCE
from kgwork._plan.kinds import RETRACT
from kgwork._runs.files import RunFiles
from kgwork._runs.folder import RECEIPTS
from kgwork._runs.health import failing_checks
from kgwork._runs.summary import Measured


class _Receipt(msgspec.Struct):
    outcome: str
    verdict: str  # it names nothing that was forgotten


def failed_check(run: Path) -> str | None:
    """The verdict of the latest `verify`, if that found forgotten text or could not read all."""
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        receipt = msgspec.json.decode((run / RECEIPTS[0]).read_bytes(), type=_Receipt)
        return receipt.verdict if receipt.outcome in ("found", "incomplete") else None
    return None


def is_sound(run: RunFiles) -> bool:
    """After an apply, only a new measurement can say so. Of a forget, only its receipt can."""
    summary, state = run.summary, run.state
    if run.journal.header is None:
        return summary.passed and not (_has_doubts(summary) or summary.repairs.get(RETRACT))
    is_whole = run.journal.closed and not (run.journal.undoing or state.skipped or state.undecided)
    if not (is_whole and (after := state.after)) or summary.forgets or summary.obstacle:
        return False
    if after.only_references:
        return False
    is_traced = summary.passed or after.health.share in (1, None)
    return is_traced and not (failing_checks(summary, after) or _has_doubts(after))


def _has_doubts(measured: Measured) -> bool:
    """Of what the graph says. None of these fails an audit."""
    return any(map(measured.findings.get, (*IN_SOURCE, "contradicting_facts")))
