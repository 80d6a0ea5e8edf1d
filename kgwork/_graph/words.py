"""What both stores index for a search by words, and which forms of a word an index must find."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

import Stemmer

from kgwork._base.words import UNSPACED

WITH_WORDS = ("Entity", "Innovator", "Chapter", "Paragraph", "Template")
IN_NAMES = ("name", "aliases", "nicknames", "also_known_as", "external_id", "merged_from")
IN_NODES = ("type", "kind", "description", "summary", "tags", "descriptors", "text")
IN_FACTS = ("description", "justification")
# Hebrew, Arabic and Korean join their particles to a word, and the others set no spaces at all.
JOINING = re.compile(f"[\u05d0-\u05ea\u0620-\u06d3\uac00-\ud7a3{UNSPACED}]")


class Candidates(NamedTuple):
    nodes: set[int]
    facts: set[int]


class WordIndex(Protocol):
    """It narrows a search of a committed graph. It may give too much, and never too little."""

    def update(self, *, in_haste: bool = False) -> None:
        """Make what is missing, and catch up. If nothing waits, it writes nothing.

        In haste, it fails soon if another writer is in its way.
        """

    def drop(self) -> None: ...

    def is_complete(self) -> bool:
        """Whether it answers for the graph as it is now."""

    def having(self, word: str, limit: int) -> Candidates | None:
        """What has a form of this folded word. A fact has the names of its ends. None if too many have."""

    def in_use(self, labels: Collection[str], types: Collection[str]) -> tuple[set[str], set[str]]:
        """Those of these labels and relationship types that the graph has."""

    def disabled(self) -> list[int]:
        """The documents that are."""

    def shared_by(self, documents: Collection[int]) -> list[int]:
        """The nodes that are linked to one of these, and to something else."""

    def chunks_under(self, prefixes: Collection[str]) -> list[int]:
        """Those whose id begins with one of these."""

    def linked_to(self, nodes: Collection[int]) -> list[int]:
        """The nodes with a link to one of these."""


def stemmer() -> Callable[[str], str]:
    """Of a folded word. Only English ones change. One may not be shared between threads."""
    stem = Stemmer.Stemmer("english", 0).stemWord
    return lambda word: stem(word) if word.isascii() and word.isalpha() else word


def is_form_of(word: str) -> Callable[[str], bool]:
    if JOINING.match(word):
        return lambda other: word in other
    stem = stemmer()
    wanted = stem(word)
    return lambda other: other[0] == word[0] and stem(other) == wanted
