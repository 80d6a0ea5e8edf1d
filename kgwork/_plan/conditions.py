"""What must still hold when a repair is applied."""

from typing import TypeAlias

from kgwork._graph.changes import Edge, Stored
from kgwork._graph.values import Key
from kgwork._snapshot.requests import SoughtNames


class Missing(Stored, tag="missing"):
    """What was dead is still dead: nothing has one of these keys."""

    lookup: int  # its place in the plan's `lookups`
    keys: tuple[Key, ...]


class Present(Stored, tag="present"):
    node: int
    part_of: str = ""  # its documents, for the reviewer


class Unprotected(Stored, tag="unprotected"):
    node: int


class PropertyUnchanged(Stored, tag="holds"):
    """A property that the repair read is as it was, or as this plan's own prune leaves it."""

    element: int | Edge
    property: str
    digests: list[str]


class Linked(Stored, tag="linked"):
    edge: Edge


class Unlinked(Stored, tag="unlinked"):
    """No such relationship joins its ends, either way round."""

    edge: Edge


class NoNewMention(Stored, tag="unseen"):
    """The second look finds these names together in no more chunks than it did, all of which go."""

    names: SoughtNames
    chunks: int


class CompanionUnchanged(Stored, tag="outside"):
    """Some rows of a file outside the graph are as they were: one field of them, or which of them exist."""

    file: str
    keys: tuple[str, ...]
    field: str | None
    digest: str
    inverse: bool = False  # it is about the rows whose field lists these keys


class OtherSourcesUnchanged(Stored, tag="others"):
    """The values that a shared entity has from all but these sources are as they were."""

    node: int
    sources: tuple[str, ...]
    digest: str


class NoNewFact(Stored, tag="no new fact"):
    """These committed sources state no facts of an entity but those with these ids."""

    node: int
    sources: tuple[str, ...]
    facts: tuple[str, ...]


Condition: TypeAlias = (
    Missing
    | Present
    | Unprotected
    | PropertyUnchanged
    | Linked
    | Unlinked
    | NoNewMention
    | CompanionUnchanged
    | OtherSourcesUnchanged
    | NoNewFact
)
