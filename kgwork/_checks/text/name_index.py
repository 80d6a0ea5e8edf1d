"""Settle most names by lookups: those that a source has word for word, and those of which it has no trace.

What lies between is left to `Name.is_in`. A trace is whatever one of its rules needs a passage to have.
"""

import re
import string
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice

import ahocorasick
import numpy as np
from anyascii import anyascii

from kgwork._base.arrays import Mask, Numbers, Places, joined, numbers, pages
from kgwork._base.stems import stem
from kgwork._base.words import words_of
from kgwork._checks.text.names import LONGEST_ACRONYM, SHORTEST_JOINED, is_one_form, main_words
from kgwork._checks.text.passage import ENDING, SHORTEST_ROOT, Passage
from kgwork._checks.text.prompt_examples import prompt_of
from kgwork._checks.text.term_index import TermIndex

_SOURCES_AT_ONCE = 100
_INITIALS = string.digits + string.ascii_lowercase
_NO_WORDS: list[str] = []
_ORDINAL = re.compile(r"\d+(?=st|nd|rd|th)")


class NameIndex:
    """The names come in pages, and each is known by its place. One that is never asked about may be empty."""

    def __init__(
        self, names: Iterable[Sequence[str]], has_aliases: Mask, texts: Iterable[tuple[int, str]]
    ) -> None:
        self._words, self._traces = TermIndex(exact=True), TermIndex(exact=False)
        self._beginnings = ahocorasick.Automaton()
        self._has_traces, self.initials = ~has_aliases, np.empty(len(has_aliases), np.int64)
        for page, some in zip(pages(len(has_aliases)), names, strict=True):
            counts, self.initials[page] = self._add_names(some)
            self._has_traces[page] &= counts > 0
        self._beginnings.make_automaton()
        texts = ((source, text) for source, text in texts if text.strip())
        found = map(self._add_sources, iter(lambda: list(islice(texts, _SOURCES_AT_ONCE)), []))
        self.sources = Places(joined(found))  # those that have a text

    def can_be_plain(self, names: Numbers) -> Mask:
        found: Mask = self._words.all_occur[names]
        return found

    def can_be_traced(self, names: Numbers) -> Mask:
        found: Mask = self._traces.some_occur[names] | ~self._has_traces[names]
        return found

    def is_plain(self, names: Numbers, sources: Numbers) -> Mask:
        """Whether each source has all the main words of its name."""
        return self._words.has_all(names, sources)

    def may_be_in(self, names: Numbers, sources: Numbers) -> Mask:
        found: Mask = ~self._has_traces[names] | self._traces.has_any(names, sources)
        return found

    def _add_names(self, names: Sequence[str]) -> tuple[Numbers, Numbers]:
        """Returns how many traces each has, and its initials."""
        every = [words_of(name) if name else _NO_WORDS for name in names]
        # An example from a prompt must stand in the text as one name.
        main = [_NO_WORDS if prompt_of(words) else main_words(words) for words in every]
        traces = list(map(self._traces_of, names, every, main))
        self._words.add_names(main)
        self._traces.add_names(traces)
        return numbers(map(len, traces)), initials_of(every)

    def _traces_of(self, name: str, words: list[str], main: list[str]) -> list[str]:
        """None are given for a short name, a name beyond ASCII, or one that has another in brackets."""
        letters = "".join(words)
        if not (main and len(letters) > LONGEST_ACRONYM and letters.isascii() and is_one_form(name)):
            return _NO_WORDS
        self._beginnings.add_word(beginning := letters[:SHORTEST_JOINED], beginning)
        traces = [*map(_root, main), beginning]
        if len(main) > 1:
            traces += f"{words[0][0]}.{words[1][0]}", f"{main[0][0]}.{main[1][0]}"
        return traces

    def _add_sources(self, texts: Sequence[tuple[int, str]]) -> Numbers:
        sources, passages = numbers(source for source, _ in texts), [Passage(text) for _, text in texts]
        self._words.add_sources(sources, [passage.words for passage in passages])
        self._traces.add_sources(sources, list(map(self._traces_in, passages)))
        return sources

    def _traces_in(self, passage: Passage) -> set[str]:
        traces = set(chain.from_iterable(map(_roots_in, passage.words)))
        traces.update(f"{acronym[0]}.{acronym[1]}" for acronym in passage.acronyms)
        if len(self._beginnings):
            traces.update([beginning for _, beginning in self._beginnings.iter(passage.joined)])
        return traces


def initials_of(texts: Sequence[Collection[str]]) -> Numbers:
    """For the words of each text, a bit for each first letter. All beyond ASCII share one."""
    letters = numbers([_INITIALS.find(word[0]) + 1 for words in texts for word in words])
    initials = np.zeros(len(texts), np.int64)
    np.bitwise_or.at(initials, np.arange(len(texts)).repeat(numbers(map(len, texts))), 1 << letters)
    return initials


def _root(word: str) -> str:
    return word.lstrip("0") if word.isdigit() else stem(word)


@lru_cache(maxsize=50_000)
def _roots_in(word: str) -> tuple[str, ...]:
    """Those of the names' words that this word of a text may be a form of."""
    if word.isdigit() and word.isascii():
        return (_root(word),)
    cut = (word[:length] for length in range(max(len(word) - ENDING, SHORTEST_ROOT), len(word)))
    ordinal = _ORDINAL.match(word)
    return _root(word), _root(anyascii(word).lower()), *cut, *([_root(ordinal[0])] if ordinal else [])
