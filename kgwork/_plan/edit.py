"""An edit in a plan. Apply works out its changes under the lock, so any of a file's edits can be left out."""

from typing import Literal, NamedTuple

from msgspec import field

from kgwork._graph.changes import Stored
from kgwork._graph.values import Key, Properties


class Statement(NamedTuple):
    """All the facts of one type between two entities."""

    start: int
    type: str  # of the relationship
    end: int
    predicate: str | None = None  # where a property has the type of a fact


class Division(Stored):
    """What a split moves."""

    new: int  # the node that it creates
    sources: list[int]  # the chunks, documents and claims that go over to it
    moved: dict[str, list[Key]]  # the ids of those sources, by the property that has them
    kept: dict[str, list[Key]]  # and those of the entity's other sources
    files: tuple[list[str], list[str]]  # the names that only the kept sources have, and only the moved
    texts: dict[str, tuple[str, str]]  # by the digest of a description, what is kept and what moves
    neighbours: list[int]  # a fact that records no source moves if it is with one of these
    numbers: tuple[int, int]  # the short ids that are free for the entity, and from there on for facts


class Edit(Stored):
    action: Literal["rename", "retype", "set", "remove", "add", "merge", "split"]
    row: str  # the digest of its row
    entities: list[int] = field(default_factory=list)  # of a merge, the survivor first
    facts: list[Statement] = field(default_factory=list)
    to: str = ""
    old_type: str = ""  # if only that one is replaced
    values: Properties = field(default_factory=dict)  # to set. Of a split, the new entity's keys.
    defaults: Properties = field(default_factory=dict)  # the other properties of a new fact
    vector_lengths: dict[str, int] = field(default_factory=dict)  # of a new fact
    is_recorded: bool = False  # of a retype, which an earlier row would otherwise take back
    division: Division | None = None
    # What apply must lock and read, whichever of the earlier edits were made.
    whole: list[int] = field(default_factory=list)  # with every relationship
    neighbours: list[int] = field(default_factory=list)  # the entities next to those
    others: list[int] = field(default_factory=list)  # and the other nodes
    holders: list[int] = field(default_factory=list)  # their properties refer to its entities or facts
    cited: list[str] = field(default_factory=list)  # the ids that begin as one of its entities' does
    checksums: dict[str, int] = field(default_factory=dict)  # of the parts that the reviewer saw
    texts: list[str] = field(default_factory=list)  # that need a vector, as far as the plan can tell

    def ends(self) -> set[int]:
        return {end for fact in self.facts for end in (fact.start, fact.end)}
