"""commit.json: what became of each source."""

from typing import Any, Literal

from msgspec import Struct, structs

from kgwork._commit.matches import Proposal
from kgwork._commit.notes import COUNTERS, Notes
from kgwork._commit.steps import Replacement
from kgwork._commit.version import Version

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
        return sum(each.outcome in ("new", "replaced") for each in self.sources)

    @property
    def failures(self) -> list[str]:
        return [f"{each.place}: {each.error}" for each in self.sources if each.error]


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
    every, latest = done.sources, {each.source: each for each in done.sources}.values()
    return {
        **{
            part: list(dict.fromkeys(key for each in latest for key in getattr(each, part)))
            for part in _PARTS
        },
        "removed": {part: [key for each in every for key in each.removed[part]] for part in _PARTS},
        "sources": [
            {
                "source": each.source,
                "outcome": each.outcome,
                "entities": len(set(each.nodes)),
                "facts": len(each.edges),
                "templates": len(each.templates),
                "removed": sum(map(len, each.removed.values())),
                "kept": each.kept,
                "kept_edits": each.kept_edits,
            }
            for each in every
        ],
        "notes": [
            {"source": each.source, "counter": name, "item": item, "reason": COUNTERS[name].why}
            for each in every
            for name, items in each.notes.items()
            for item in items
        ],
        "matches": [
            {"source": each.source, **structs.asdict(match)} for each in every for match in each.matches
        ],
        "run": done.run,
        "indexed": done.indexed,
    }
