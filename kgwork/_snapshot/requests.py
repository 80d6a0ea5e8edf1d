"""How a pure function gets the little that a snapshot lacks.

It is a generator that yields a request and is sent the answer. `reader.answer` does the reading.
"""

from collections.abc import Callable, Collection, Generator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from kgwork._graph.model import Projection

T = TypeVar("T")

SoughtNames: TypeAlias = tuple[str, ...]  # an entity's name, or both of a fact's
ChunkId: TypeAlias = int | str  # its id in the graph, or its key outside


class ReadElements(NamedTuple):
    """The answer is a `Subgraph` of those that still exist."""

    nodes: Collection[int] = ()
    wanted: Projection | None = None  # of the nodes' properties; None means all
    relationships: Collection[int] = ()
    relationships_at: Collection[int] = ()


class FindNames(NamedTuple):
    """The answer is a mapping from each of these to the chunks whose text holds all its names."""

    names: Collection[SoughtNames]
    whole_words: bool = False


class ReadTexts(NamedTuple):
    """The answer is a mapping from each of these chunks and documents to its text, if it has one."""

    sources: Sequence[int]


class FindValues(NamedTuple):
    """The answer is a `Subgraph` of the elements that have such a text, with only the properties that do."""

    has: Callable[[str], bool]


Request: TypeAlias = ReadElements | FindNames | ReadTexts | FindValues
Asking: TypeAlias = Generator[Request, Any, T]
