"""Nodes and relationships, as both stores hand them out."""

from msgspec import Struct

from kgwork._graph.values import UNREAD, Properties


class Node(Struct, gc=False):
    id: int  # a hint only: both stores reuse the ids of deleted elements
    labels: tuple[str, ...]  # sorted
    properties: Properties


class Relationship(Struct, gc=False):
    id: int
    type: str
    start: int
    end: int
    properties: Properties


class Subgraph(Struct):
    nodes: list[Node]
    relationships: list[Relationship]


class Projection(Struct, frozen=True):
    """Which properties to read. Where one is asked for, None means all of them."""

    names: frozenset[str] = frozenset()
    prefix: str | None = None
    whole_types: frozenset[str] = frozenset()  # relationships that are read with all their properties
    noted: frozenset[str] = frozenset()  # too large to read, so each comes as UNREAD
    without: frozenset[str] = frozenset()  # exceptions to the prefix

    def covers(self, name: str) -> bool:
        prefixed = self.prefix is not None and name.startswith(self.prefix)
        return name in self.names or (prefixed and name not in self.without)

    def view(self, properties: Properties) -> Properties:
        """What a scan gives of these properties."""
        return {
            name: value if self.covers(name) else UNREAD
            for name, value in properties.items()
            if name in self.noted or self.covers(name)
        }


class Lookup(Struct, frozen=True):
    """A way to find elements: by one property, under a node label or a relationship type."""

    label: str | None
    property: str
    relationships: bool = False


class Probe(Struct, frozen=True, forbid_unknown_fields=True):
    """A node to look for: with this label and these properties, where a relationship of this type starts."""

    label: str | None = None
    has: tuple[str, ...] = ()
    starts: str | None = None


class GraphInfo(Struct, omit_defaults=True):
    id: str  # stays the same when the graph is moved
    store: str
    version: str
    location: str
    nodes: int
    relationships: int
    content: str = ""  # a hash of a folder's files, which has no id of its own until its first apply


def edited(properties: Properties, edits: Properties) -> Properties:
    """The properties after some edits, where None removes one."""
    merged = properties | edits
    if None not in merged.values():
        return merged
    return {name: value for name, value in merged.items() if value is not None}
