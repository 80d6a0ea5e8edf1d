"""The two sides of a companion: the store that holds its rows, and the framework that gives them meaning."""

import base64
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from kgwork._frameworks.companions.forgotten import Extracted, Forgotten
from kgwork._graph.model import Lookup
from kgwork._graph.store import Vector
from kgwork._graph.values import Properties

if TYPE_CHECKING:
    from kgwork._frameworks.companions.editor import RowEditor

T = TypeVar("T")
CompanionRow: TypeAlias = dict[str, Any]  # plain JSON
Rows: TypeAlias = dict[str, CompanionRow]  # by key

# The fields that kgwork adds to a row. Each store keeps them in its own way.
VECTOR = "__vector__"  # float32, as base64
STAND_IN = "__stand_in__"  # true if no model made that vector of the row's text
EMBEDDED = "__embedded__"  # the text of a new vector, for a store that may or may not have a column for it
TWINS = "__twins__"  # where a key can be repeated: the further rows that have it
CONTENT = "__content__"  # of a row that is a file. Its hash is compared in its place.
POSITION = "__row__"  # where order is kept: its place in the table, so that undo can put it back there


class Companion(Protocol):
    """Tables of rows, each row with a key.

    One on a server may also have `misfit`, `usual_rows` and `require_tenant`, as `PostgresTables` does.
    """

    location: str  # it holds no password

    def tables(self) -> set[str]:
        """Those that exist."""

    def scan(self, table: str) -> Rows:
        """Every row as it is now, without its vector and its position. A table that is not there has none.

        The caller must not change them.
        """

    def read(self, table: str, keys: Collection[str]) -> Rows:
        """Those of these rows that exist, whole. It raises if the table could not be written."""

    def write(self, table: str, rows: Mapping[str, CompanionRow | None]) -> None:
        """Put these rows, and delete those given as None. A kill leaves each row as it was, or written."""

    def close(self) -> None: ...


class Item(NamedTuple):
    """A node or a fact, with at least the properties that its framework asks for."""

    labels: tuple[str, ...]  # of a fact, its type
    properties: Properties
    ends: tuple[Properties, ...] = ()


class VectorPlace(NamedTuple):
    """Where an item's vector belongs."""

    table: str
    key: str  # that of a new row
    handle: Hashable  # what tells an existing row of this item, whatever its key
    holders: Lookup | None = None  # how to find the nodes with this key, if several may share the vector


class Lost(NamedTuple):
    """What a row says of an item that the graph lacks."""

    names: tuple[str, ...]  # an entity's, or those of a fact's ends; none for anything else
    sources: list[tuple[str, str]]  # each a role and a key
    has_text: bool = False  # so it may be the last copy
    item: Item | None = None  # as it could be put back


class Framework(Protocol):
    """A module that knows which rows belong to which part of a graph."""

    PROPERTIES: frozenset[str]  # all that it reads of a node
    VECTOR_TABLES: tuple[str, ...]
    FACT_TYPE: str

    def sign_of_work(self, companion: Companion) -> str | None:
        """A sentence that says how the framework is seen to be writing, and what to do."""

    def vector_place(self, item: Item) -> VectorPlace | None:
        """It needs only the item's keys. None if such items have no vector."""

    def vector_handle(self, table: str, key: str, row: CompanionRow) -> Hashable: ...

    def vector_row(self, item: Item) -> tuple[str, CompanionRow]:
        """The text that the framework embeds, and the other fields of the row."""

    def near(self, editor: "RowEditor", item: Item) -> Iterable[list[tuple[str, str]]]:
        """Groups of vectors, by table and key, whose mean can stand in for its own. The best comes first."""

    def samples(self, editor: "RowEditor", table: str) -> Iterable[tuple[str, str]]:
        """The keys of rows of a vector table, each with the text that was embedded for it."""

    def follow(self, editor: "RowEditor", before: Sequence[Item], after: Sequence[Item]) -> None:
        """Bring all but the vectors into step. Several items `before` were merged, the survivor first."""

    def follow_row(self, editor: "RowEditor", table: str, key: str, before: CompanionRow) -> None:
        """The same, after a repair has itself changed or deleted a row."""

    def item_in_row(self, table: str, key: str, row: CompanionRow) -> Item | None:
        """For a row that is a source of the graph, and has a vector like a node."""

    def lost_rows(self, rows: "RowReader", items: Iterable[Item]) -> Iterable[tuple[str, str, Lost]]:
        """The table and key of each row that belongs to none of these items."""


class Cache(NamedTuple):
    """A table that a forget cleans, as the reviewer sees it."""

    title: str
    reason: str  # what goes from it, and what stays


class Leftover(NamedTuple):
    """A row that holds something forgotten."""

    key: str
    edits: Properties | None = None  # without any, the row goes


class Caches(Protocol):
    """A module that knows where a framework keeps text outside its graph and its vectors. It only reads."""

    def caches(self, companion: Companion) -> dict[str, Cache]:
        """By table, those that exist."""

    def leftovers(self, companion: Companion, table: str, forgotten: Forgotten) -> Iterable[Leftover]:
        """An audit counts them, and the apply asks again, before or after the graph has changed."""

    def extractions(
        self, companion: Companion, chunks: Collection[str], forgotten: Forgotten
    ) -> dict[str, list[Extracted]]:
        """By key, for those of these chunks whose answers are cached and are certainly their own."""


class RowReader(Protocol):
    def __call__(self, table: str, /) -> Rows: ...


def packed_vector(vector: Any) -> str:
    return base64.b64encode(np.asarray(vector, "<f4").tobytes()).decode()


def vector_in(row: CompanionRow) -> Vector:
    return np.frombuffer(base64.b64decode(row[VECTOR]), "<f4")


def in_place(kept: Iterable[T], new: Iterable[tuple[int | None, T]]) -> list[T]:
    """Each new one at its position, or else at the end. That is where it was before the deletion."""
    new = list(new)
    placed = sorted(((at, entry) for at, entry in new if at is not None), key=lambda pair: pair[0])
    ordered: list[T] = []
    rest = iter(kept)
    for at, entry in placed:
        ordered += (other for _, other in zip(range(at - len(ordered)), rest, strict=False))
        ordered.append(entry)
    return [*ordered, *rest, *(entry for at, entry in new if at is None)]
