"""What the readers hand to the search: places, and the records in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

# Where a record stands decides what is evidence in it.
Setting: TypeAlias = Literal[
    "document",
    "chunk",
    "element",  # any other node or relationship
    "row",  # of a table beside the graph
    "cache",  # a framework's file of answers, or its snapshot
    "copy",  # a file whose content is also read as the graph
    "prompt",
    "log",  # also settings, statistics, and the names of fields
    "stray",  # a file that the framework does not know
    "new value",  # what the apply wrote
]
SOURCES: tuple[Setting, ...] = ("document", "chunk")
# Why a place may hold the text, and still not fail the check.
Keeper: TypeAlias = Literal["input", "run", "other run", "answers", "versions", "record"]


@dataclass(eq=False)
class Place:
    name: str
    unit: str  # what it is counted in
    keeper: Keeper | None = None
    count: int = 0
    is_read: bool = True


class Record(NamedTuple):
    place: Place
    where: str
    setting: Setting
    texts: list[str]
    vectors: list[Any]
    names: tuple[str, ...] = ()  # a node's key, those of a relationship's ends, or the chunk that a row is of
    properties: Mapping[str, Any] = {}  # of a node


class Unread(NamedTuple):
    place: str
    why: str
    is_fault: bool = True  # it should have been readable, so the check is incomplete


@dataclass
class Survey:
    """Where the readers note what they have been to."""

    places: dict[str, Place] = field(default_factory=dict)
    unread: list[Unread] = field(default_factory=list)

    def place(self, name: str, unit: str, keeper: Keeper | None = None) -> Place:
        return self.places.setdefault(name, Place(name, unit, keeper))
