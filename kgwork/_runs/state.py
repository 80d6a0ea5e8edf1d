"""state.json: how far a run has come, so that listing the runs reads no plan and no journal."""

from typing import Literal, TypeAlias

from msgspec import Struct

from kgwork._apply.journal import Journal
from kgwork._review.approval import Approval
from kgwork._runs.summary import Measured

STATE_VERSION = 1

Stage: TypeAlias = Literal[
    "auditing",
    "failed",
    "stopped",
    "nothing to repair",
    "waiting",
    "reviewed",
    "approved",
    "applying",
    "half applied",
    "applied",
    "committing",
    "half committed",
    "committed",
    "ingesting",
    "half ingested",
    "ingested",
    "undoing",
    "half undone",
    "partly undone",
    "undone",
    "purged",
]

# What a run is left as when the process that worked on it dies.
CUT_OFF: dict[Stage, Stage] = {
    "auditing": "failed",
    "applying": "half applied",
    "committing": "half committed",
    "ingesting": "half ingested",
    "undoing": "half undone",
}
INTERRUPTED: tuple[Stage, ...] = ("half applied", "half committed", "half ingested", "half undone")


class State(Struct, kw_only=True):
    version: int = STATE_VERSION
    stage: Stage
    started: str  # to the microsecond, since runs are ordered by it
    changed: str
    graph: str = ""
    error: str | None = None  # why the latest command failed
    of_commit: bool = False
    unattended: bool = False
    mass_delete: bool = False  # the latest apply was allowed one
    undecided: int = 0  # repairs that nobody has approved or rejected
    applied: int = 0  # repairs in force, or the sources of a commit or an ingest
    corpus: str | None = None  # of an ingest
    set_aside: int = 0  # documents
    gone: int = 0  # documents that have left the corpus
    after: Measured | None = None  # the graph after the latest apply


def stage_of(journal: Journal, approval: Approval | None) -> Stage:
    """Of a run that has an approval or a journal, and that nobody is working on."""
    of_commit = journal.header is not None and journal.header.of_commit
    if journal.header and not journal.closed:
        return "half undone" if journal.undo_begun else "half committed" if of_commit else "half applied"
    if journal.undoing:
        return "partly undone" if journal.effects.applied else "undone"
    if of_commit:
        return "committed"
    if approval and set(approval.approved) - journal.latest["apply"].keys():
        return "approved"
    return "applied" if journal.latest["apply"] else "reviewed"
