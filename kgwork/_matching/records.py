"""What the resolver is given, what it answers, and its settings."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from kgwork._graph.store import Vector

Score: TypeAlias = Annotated[float, Meta(ge=0, le=100)]
Pair: TypeAlias = tuple[int, int]  # the places of two records, the lower first
Pairs: TypeAlias = NDArray[np.int64]  # a row for each


class Record(Struct, gc=False):
    """An entity of a graph, or a row of a table."""

    name: str
    type: str = ""  # an empty one is unknown
    tenant: str = ""  # two that differ never match
    aliases: Sequence[str] = ()
    external_id: str = ""  # within a type, equal ones are one thing and different ones are two
    sources: frozenset[str] = frozenset()  # the documents that it came from
    neighbours: frozenset[Hashable] = frozenset()
    properties: Mapping[str, str] = {}
    embedding: Vector | None = None
    description: str = ""
    digests: Mapping[str, str] | None = None  # of its sources' text, among others. A table has no text.


class Match(NamedTuple):
    left: int  # places in the records that were given
    right: int
    score: float  # 0 to 100
    confident: bool
    reasons: list[str]  # whole sentences


class Affinity(Struct, forbid_unknown_fields=True, frozen=True):
    """This source favours that entity."""

    source: str  # a document's id or name, with * and ? as in a shell
    entity: str  # a name


class Matching(Struct, forbid_unknown_fields=True, frozen=True):
    """[matching] in kgwork.toml."""

    with_metadata: Score = 75
    by_name: Score = 85
    confident: Score = 90
    affinity: tuple[Affinity, ...] = ()
    rules: tuple[str, ...] = ()  # files of spelling rules, read after the built-in ones
