"""The interfaces that both stores keep: the graph, and its search index."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo, Lookup, Node, Probe, Projection, Relationship, Subgraph
from kgwork._graph.values import Key, Properties
from kgwork._graph.vectors import Measured
from kgwork._graph.words import WordIndex

Vector: TypeAlias = NDArray[np.float32]
NamedNode: TypeAlias = tuple[int, list[str]]  # a node, with its name and aliases

LABELS = ("Entity", "Chapter", "Paragraph", "Template")
NAMES = ("name", "aliases", "nicknames", "also_known_as", "external_id")
BODY = ("type", "description", "tags", "descriptors", "text")
TEXT = Projection(frozenset([*NAMES, *BODY]))
STEM = 5
RESEMBLING = 6  # nodes for one way of asking
_STEMS = 3
WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")  # marks belong to a word, and `\w` would split at them

# Only vectors of one origin can be compared, so each has a space: this one, and one for each model.
GIVEN = "embedding"  # the property that came with the input


def text_of(properties: Properties, names: Sequence[str] = (*NAMES, *BODY)) -> str:
    parts: list[str] = []
    for name in names:
        if type(value := properties.get(name)) is str:
            parts.append(value)
        elif type(value) is list:
            parts += [item for item in value if type(item) is str]
    return "\n".join(parts)


def stems_in(name: str) -> list[str]:
    """How its longest words begin, which are likely its rarest. A shorter one than `STEM` is a whole word."""
    words = [word for word in WORD.findall(name) if any(map(str.isalnum, word)) and word.isprintable()]
    return list(dict.fromkeys(word[:STEM] for word in sorted(words, key=len, reverse=True)[:_STEMS]))


def still_as_embedded(nodes: Sequence[Node], texts: Mapping[int, str]) -> list[int]:
    """A model takes its time, and another writer may have changed a text meanwhile."""
    return [node.id for node in nodes if text_of(node.properties) == texts[node.id]]


class SearchIndex(Protocol):
    """Names, for a commit to match against, and vectors, for a search by meaning.

    It can always be made again from the graph, so no journal and no export holds any of it.
    """

    def exists(self) -> bool: ...

    def create(self) -> None:
        """Make it, if it is missing or incomplete. Every node then waits."""

    def drop(self) -> None: ...

    def catch_up(self) -> None:
        """Bring the text and the given vectors of the nodes that wait into step."""

    def unembedded(self, space: str, among: Collection[int] | None) -> list[int]:
        """The nodes without a vector in a model's space. A change to its text takes a node's away."""

    def set_vectors(self, space: str, texts: Mapping[int, str], vectors: Mapping[int, Vector]) -> None:
        """For those nodes that still have these texts."""

    def named(self, name: str, limit: int) -> list[int]:
        """The nodes that have this very name or alias, in any letter case."""

    def resembling(self, names: Sequence[str]) -> list[list[NamedNode]]:
        """For each name, a few nodes that bear it, or have its `stems_in`. A common word costs no more."""

    def nearest(self, space: str, vector: Vector, limit: int) -> list[int]:
        """The nodes whose vector has this length and a positive cosine with it, nearest first."""


T = TypeVar("T")
U = TypeVar("U")

KEYS = "kgwork_key"  # how the names of what `create_keys` makes begin
RUN_MARK = re.compile("kgwork_[0-9a-f]{32}")  # the name of the mark that a run keeps while it writes
PAGE_SIZE = 10_000
WHOLE_PAGE_SIZE = 1_000  # a page with all its properties may hold embeddings and text


def whole_pages(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + WHOLE_PAGE_SIZE] for first in range(0, len(items), WHOLE_PAGE_SIZE))


class WriteRejectedError(KgworkError):
    """The store rolled a transaction back for what it held: a constraint, a deadlock or its size."""


class TooLargeToIndexError(WriteRejectedError):
    """A value cannot be written while its property is indexed."""


class Transaction(Protocol):
    """A write transaction locks each node and relationship before it reads it."""

    def scan(self, on_nodes: Projection | None, on_relationships: Projection | None) -> Iterator[Subgraph]:
        """The whole graph in pages, for a read transaction. A relationship may come before its ends."""

    def scan_nodes(self, wanted: Projection) -> Iterator[list[Node]]:
        """Every node, in pages that are small enough to hold text."""

    def exists(self, probe: Probe) -> bool: ...

    def nodes(self, ids: Collection[int], wanted: Projection | None = None) -> list[Node]:
        """Those of these nodes that exist."""

    def relationships(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        """Those of these relationships that exist."""

    def relationships_at(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        """Each relationship that starts or ends at one of these nodes, once."""

    def relationships_from(
        self, ids: Collection[int], type: str | None = None, having: tuple[str, str] | None = None
    ) -> list[Relationship]:
        """Those that start at one of these nodes: of this type, and with this (property, value)."""

    def relationships_between(self, pairs: Collection[tuple[int, int]]) -> list[Relationship]:
        """The relationships of these (start, end) pairs."""

    def find(self, lookup: Lookup, keys: Collection[Key]) -> list[tuple[Key, int]]:
        """The (key, id) of each element that has one of these keys. It locks nothing."""

    def meanwhile(self, search: Callable[["Transaction"], T], work: Callable[[], U]) -> tuple[T, U]:
        """Both results. Where the store can, the search runs beside the work, and misses our own writes."""

    def labelled(self, label: str) -> list[int]:
        """The ids of the nodes with this label. It locks nothing."""

    def take_turn(self) -> None:
        """Wait until no other transaction that called this is open. It needs `Store.create_keys`."""

    def create_nodes(self, nodes: Sequence[Node]) -> list[int]:
        """Create the nodes, ignoring their ids, and return the new ones in order."""

    def create_relationships(self, relationships: Sequence[Relationship]) -> None: ...

    def update_nodes(self, edits: Mapping[int, Properties]) -> None:
        """Set some properties. None removes one."""

    def set_labels(self, labels: Mapping[int, Sequence[str]]) -> None:
        """Give each node these labels, and no others."""

    def update_relationships(self, edits: Mapping[int, Properties]) -> None: ...

    def delete_nodes(self, ids: Collection[int]) -> None:
        """Never detaches: the transaction is rejected if one still has a relationship."""

    def delete_relationships(self, ids: Collection[int]) -> None: ...

    def mark(self, name: str) -> int | None:
        """Read a bookkeeping record. Scans and counts leave these out."""

    def marks(self) -> list[str]:
        """The names of the bookkeeping records."""

    def set_mark(self, name: str, value: int | None) -> None:
        """Write a bookkeeping record. None removes it."""


class Store(Protocol):
    def info(self, *, counting: bool = True) -> GraphInfo:
        """Counting takes longer as a graph grows. Without it, both counts are 0."""

    def revision(self) -> object:
        """It differs after any program's write, and now and then without one. It is quick to get."""

    def vocabulary(self) -> tuple[set[str], set[str]]:
        """The labels and the relationship types in use."""

    def read(self) -> AbstractContextManager[Transaction]: ...

    def write(self) -> AbstractContextManager[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""

    def measure_vectors(self, name: str, ids: Sequence[int], *, relationships: bool) -> Iterator[Measured]:
        """Of those that have this property, now or in the last scan. Take the pages before `close`."""

    def create_indexes(self, prefix: str, lookups: Collection[Lookup]) -> None:
        """Speed up these lookups, if the account may and no index does already."""

    def drop_indexes(self, prefix: str) -> None: ...

    def has_keys(self) -> bool: ...

    def create_keys(self, lookups: Collection[Lookup]) -> None:
        """Index these lookups for good, and make ready for `Transaction.take_turn`."""

    def users_schema(self) -> list[str]:
        """The names of the indexes and constraints that neither kgwork nor the database itself made."""

    def scrub(self, *, always: bool = False) -> None:
        """Leave no byte in the store's files of what was deleted or overwritten, where the store can.

        It takes time only if something was since the last scrub, or if `always`. If it raises, it stays due.
        """

    def search_index(self) -> SearchIndex: ...

    def word_index(self) -> WordIndex: ...

    def close(self) -> None: ...
