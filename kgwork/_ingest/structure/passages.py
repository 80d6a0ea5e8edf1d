"""A document's text in passages, each of which becomes a chunk."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kgwork._ingest.readers.document import Structure
from kgwork._ingest.structure.domain import Domain

TITLE = "title"
LONGEST = 2_000  # characters, which a small model can take at once


class Passage(NamedTuple):
    sentences: list[str]
    text: str
    section: str | None = None
    script: str | None = None
    mentions: list[list[Any]] | None = None  # for each sentence, those that a user's logic gave with it


def passages_of(structure: Structure, domain: Domain) -> list[Passage]:
    """A title is one only where the domain looks for names in it."""
    passages = list(_in_passages([structure.title], "\n", TITLE)) if domain.mentions else []
    separator = "\n" if domain.sections else " "
    for variant in structure.variants:
        for section in variant.sections:
            sentences = [sentence.text for sentence in section.sentences]
            passages += _in_passages(sentences, separator, section.heading or section.type, variant.script)
    for kind, text in structure.metadata.items():
        passages += _in_passages(text.split("\n"), "\n", kind)
    return passages


def groups_of(sentences: Sequence[str]) -> Iterator[slice]:
    first, size = 0, 0
    for place, sentence in enumerate(sentences):
        if size + len(sentence) > LONGEST and place > first:
            yield slice(first, place)
            first, size = place, 0
        size += len(sentence) + 1
    if sentences:
        yield slice(first, len(sentences))


def _in_passages(
    sentences: Sequence[str], separator: str, section: str, script: str | None = None
) -> Iterator[Passage]:
    """A text with no full stop would otherwise be cited whole, for each of its names."""
    parts = [
        part
        for sentence in sentences
        for part in ([sentence] if len(sentence) <= LONGEST else textwrap.wrap(sentence, LONGEST // 2))
    ]
    return (
        Passage(parts[group], separator.join(parts[group]), section, script) for group in groups_of(parts)
    )
