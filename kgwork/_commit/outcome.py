"""commit.json: what became of each source."""

from typing import Any, Literal

from msgspec import Struct, structs

from kgwork._commit.input.notes import COUNTERS, Notes
from kgwork._commit.input.version import Version
from kgwork._commit.matches import Proposal
from kgwork._commit.steps import Replacement

COMMIT_VERSION = 1
_PARTS = ("nodes", "edges", "templates")


class Outcome(Struct):
    place: str  # the file, and the line
    outcome: Literal["new", "replaced", "unchanged", "failed"]
    source: str | None = None
    error: str | None = None
    # The ids of all that this version has.
    nodes: list[str] = []
    edges: list[str] = []
    templates: list[str] = []
    removed: dict[str, list[str]] = {}
    kept: list[str] = []
    kept_edits: list[str] = []
    notes: Notes = {}
    matches: list[Proposal] = []


class Committed(Struct):
    dry_run: bool
    run: str | None = None
    sources: list[Outcome] = []
    indexed: bool = True
    version: int = COMMIT_VERSION

    @property
    def changed(self) -> int:
        return sum(source.outcome in ("new", "replaced") for source in self.sources)

    @property
    def failures(self) -> list[str]:
        return [f"{source.place}: {source.error}" for source in self.sources if source.error]


def outcome_of(place: str, version: Version, done: Replacement, *, changed: bool) -> Outcome:
    return Outcome(
        place,
        "new" if done.is_new else "replaced" if changed else "unchanged",
        version.source,
        nodes=done.entity_ids(),
        edges=[fact.properties["id"] for fact in version.facts],
        templates=[template["id"] for template in version.templates],
        removed={part: sorted(ids, key=str) for part, ids in done.removed.items()},
        kept=sorted(done.kept),
        kept_edits=sorted(done.kept_edits),
        notes=version.notes,
    )


def as_result(done: Committed) -> dict[str, Any]:
    """What `kgwork.commit` returns. Its keys are public."""
    every, latest = done.sources, {source.source: source for source in done.sources}.values()
    return {
        **{
            part: list(dict.fromkeys(key for outcome in latest for key in getattr(outcome, part)))
            for part in _PARTS
        },
        "removed": {part: [key for outcome in every for key in outcome.removed[part]] for part in _PARTS},
        "sources": [
            {
                "source": outcome.source,
                "outcome": outcome.outcome,
                "entities": len(set(outcome.nodes)),
                "facts": len(outcome.edges),
                "templates": len(outcome.templates),
                "removed": sum(map(len, outcome.removed.values())),
                "kept": outcome.kept,
                "kept_edits": outcome.kept_edits,
            }
            for outcome in every
        ],
        "notes": [
            {"source": outcome.source, "counter": name, "item": item, "reason": COUNTERS[name].why}
            for outcome in every
            for name, items in outcome.notes.items()
            for item in items
        ],
        "matches": [
            {"source": outcome.source, **structs.asdict(match)}
            for outcome in every
            for match in outcome.matches
        ],
        "run": done.run,
        "indexed": done.indexed,
    }
