"""The search index that both stores keep: what it covers, and its interface."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kgwork._graph.model import Node, Projection
from kgwork._graph.values import Properties

Vector: TypeAlias = NDArray[np.float32]
NamedNode: TypeAlias = tuple[int, list[str]]  # a node, with its name and aliases

LABELS = ("Entity", "Chapter", "Paragraph", "Template")
NAMES = ("name", "aliases", "nicknames", "also_known_as", "external_id")  # these weigh more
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
    """It can always be made again from the graph, so no journal and no export holds any of it."""

    def exists(self) -> bool: ...

    def create(self) -> None:
        """Make it, if it is missing or incomplete. Every node then waits."""

    def drop(self) -> None: ...

    def catch_up(self) -> None:
        """Bring the text and the given vectors of the nodes that wait into step."""

    def waiting(self, space: str | None) -> int:
        """How many nodes wait, for that or for a vector in a model's space."""

    def unembedded(self, space: str, among: Collection[int] | None) -> list[int]:
        """The nodes without a vector in a model's space. A change to its text takes a node's away."""

    def set_vectors(self, space: str, texts: Mapping[int, str], vectors: Mapping[int, Vector]) -> None:
        """For those nodes that still have these texts."""

    def matching(self, words: Sequence[str], limit: int) -> list[int]:
        """The nodes that have all these words, best first. No character is an operator."""

    def named(self, name: str, limit: int) -> list[int]:
        """The nodes that have this very name or alias, in any letter case."""

    def resembling(self, names: Sequence[str]) -> list[list[NamedNode]]:
        """For each name, a few nodes that bear it, or have its `stems_in`. A common word costs no more."""

    def nearest(self, space: str, vector: Vector, limit: int) -> list[int]:
        """The nodes whose vector has this length and a positive cosine with it, nearest first."""
