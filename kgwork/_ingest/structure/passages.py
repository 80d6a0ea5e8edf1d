"""A document's text in passages, each of which becomes a chunk."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from kgwork._ingest.readers.document import Block, Structure, TextSection
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.line_breaks import paragraphs_in

TITLE = "title"
LONGEST = 2_000  # characters, which a small model can take at once

Span: TypeAlias = tuple[int, int]  # of characters
_Sentence: TypeAlias = tuple[str, frozenset[str]]  # with the words that its paragraph sets as code


class Passage(NamedTuple):
    sentences: list[str]
    text: str
    section: str | None = None
    script: str | None = None
    mentions: list[list[Any]] | None = None  # for each sentence, those that a user's logic gave with it
    code: list[list[Span]] | None = None  # for each sentence, the stretches that are set as code

    def code_in(self, number: int) -> list[Span]:
        """Someone may have edited the sentences since."""
        return self.code[number] if self.code and len(self.code) == len(self.sentences) else []


def passages_of(structure: Structure, domain: Domain, blocks: Sequence[Block] = ()) -> list[Passage]:
    """A title is one only where the domain looks for names in it. `blocks` tell what is code."""
    passages = list(_in_passages(_plain([structure.title]), "\n", TITLE)) if domain.mentions else []
    separator = "\n" if domain.sections else " "
    with_code = [block for block in blocks if block.code and not domain.sections]
    code = {_letters(text): block.code for block in with_code for text in paragraphs_in(block.text)}
    for variant in structure.variants:
        for section in variant.sections:
            sentences = _with_code(section, code)
            passages += _in_passages(sentences, separator, section.heading or section.type, variant.script)
    for kind, text in structure.metadata.items():
        passages += _in_passages(_plain(text.split("\n")), "\n", kind)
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


def _plain(sentences: Sequence[str]) -> list[_Sentence]:
    return [(sentence, frozenset()) for sentence in sentences]


def _letters(paragraph: str) -> str:
    """What a block still has in common with its paragraph, once its lines and broken words are joined."""
    return re.sub(r"\W+", "", paragraph)


def _with_code(section: TextSection, code: Mapping[str, frozenset[str]]) -> list[_Sentence]:
    if not code:
        return _plain([sentence.text for sentence in section.sentences])
    paragraphs = list(re.finditer(".+", section.text))
    starts = [paragraph.start() for paragraph in paragraphs]
    words = [code.get(_letters(paragraph[0]), frozenset()) for paragraph in paragraphs]
    return [
        (sentence.text, words[bisect_right(starts, sentence.start) - 1]) for sentence in section.sentences
    ]


def _spans(sentence: str, code: frozenset[str]) -> list[Span]:
    runs = groupby(re.finditer(r"\w+", sentence), lambda word: word[0] in code) if code else ()
    stretches = [list(words) for is_code, words in runs if is_code]
    return [(words[0].start(), words[-1].end()) for words in stretches]


def _in_passages(
    sentences: Sequence[_Sentence], separator: str, section: str, script: str | None = None
) -> Iterator[Passage]:
    """A text with no full stop would otherwise be cited whole, for each of its names."""
    parts, spans = [], []
    for sentence, code in sentences:
        for part in [sentence] if len(sentence) <= LONGEST else textwrap.wrap(sentence, LONGEST // 2):
            parts.append(part)
            spans.append(_spans(part, code))
    for group in groups_of(parts):
        own = spans[group] if any(spans[group]) else None
        yield Passage(parts[group], separator.join(parts[group]), section, script, code=own)
