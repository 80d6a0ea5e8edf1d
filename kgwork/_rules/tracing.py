"""What both engines use to follow an element to its sources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

from kgwork._provenance.references import ReferenceState
from kgwork._snapshot.snapshot import GraphSnapshot

T = TypeVar("T")

# Why something traces to no live source.
ON_LOST_CHUNKS = "its chunks have no document"
UNCLEAR = "its sources are unknown"
ALL_GONE = "its sources are gone"
NO_SOURCE = "it has no source"


@dataclass(frozen=True)
class Tracing:
    """Which entities and facts trace back to a live source."""

    entities: dict[int, str]  # those that do not, each with the reason
    facts: dict[int, str]
    used: set[int]  # the chunks and documents that something came from
    on_chunks: int  # how many entities cite one


def facts_at(snapshot: GraphSnapshot, untraced: Collection[int]) -> dict[int, str]:
    """Where facts have no source of their own, one is traced if both its ends are."""
    facts = snapshot.facts
    at = facts["start"].isin(untraced) | facts["end"].isin(untraced)
    return dict.fromkeys(facts.index[at].tolist(), "an end of it traces to no live source")


def reachable(edges: Iterable[tuple[T, T]], starts: Iterable[T]) -> set[T]:
    """The starts, and all that the edges lead to from them."""
    onward = defaultdict(list)
    for start, end in edges:
        onward[start].append(end)
    reached = set(starts)
    waiting = list(reached.intersection(onward))
    while waiting:
        new = set(onward.pop(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached


class Step(NamedTuple):
    name: str
    role: str
    node: int | None = None  # None for a fact, and for what is not in the graph
    state: ReferenceState = "live"


SourcePath: TypeAlias = tuple[Step, ...]


def step_to(snapshot: GraphSnapshot, node: int) -> Step:
    return Step(snapshot.names[node], snapshot.roles[node] or "node", node)


def paths_onward(path: SourcePath, documents: list[Step], *, lost: bool) -> list[SourcePath]:
    return [(*path, document) for document in documents] or [
        (*path, Step("no document", "document", state="unknown")) if lost else path
    ]
