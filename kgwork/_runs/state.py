"""state.json: how far a run has come, so that listing the runs reads no plan and no journal."""

from typing import Literal, TypeAlias

from msgspec import Struct

from kgwork._runs.summary import Remeasured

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
Refusal: TypeAlias = Literal["apply", "mass delete", "undo"]
# Why an ingest has no journal, by what its state says of that.
WITHOUT_JOURNAL = {
    "none": "an earlier kgwork made this ingest, and kept no journal",
    "kept": "its journal.jsonl is missing",
    "purged": "its journal held forgotten text, and was purged with that forget",
}


class Tally(Struct):
    """What a purged run did to its graph, for the next audit, which can no longer read its journal."""

    at: str
    counts: dict[str, list[int]]  # of entities and of facts: forgotten, otherwise removed, added


class State(Struct, kw_only=True):
    version: int = STATE_VERSION
    stage: Stage
    started: str  # to the microsecond, since runs are ordered by it
    changed: str
    graph: str = ""
    error: str | None = None  # why the latest command failed
    refused: Refusal | None = None  # if that command changed nothing, and would fail again as it stands
    of_commit: bool = False
    unattended: bool = False
    mass_delete: bool = False  # the latest apply was allowed one, or the approved forget needs that
    undecided: int = 0  # repairs that nobody has approved or rejected
    applied: int = 0  # repairs in force, or the sources of a commit or an ingest
    skipped: int = 0  # approved repairs that the apply did not make
    # What the apply did with the run's forget. Release 0.1 did not record it.
    forget: Literal["made", "skipped", "not approved"] | None = None
    corpus: str | None = None  # of an ingest
    journal: Literal["none", "kept", "purged"] = "none"  # Release 0.1 kept none, and a forget may purge it.
    updated: int = 0  # documents that it did not read, and gave new options or a new place
    set_aside: int = 0  # documents
    gone: int = 0  # documents that have left the corpus
    after: Remeasured | None = None  # the graph after the latest apply
    after_at: str = ""  # when that was measured
    tally: Tally | None = None
    reports: str = ""  # the folder that lists it, where a purge from elsewhere finds the other runs
    without_plan: bool = False  # the purge of a forget has removed that, and left the journal

    @property
    def is_in_force(self) -> bool:
        return bool(self.applied or self.updated)

    @property
    def has_forgotten(self) -> bool:
        """Of a run that forgets."""
        return bool(self.applied) and self.forget in ("made", None)


class Progress(Struct):
    """progress.json, while a commit or an ingest runs"""

    source: str
    step: int
    steps: int
    title: str
    version: int = 1
