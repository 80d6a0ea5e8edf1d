"""The words of one source's text. Most names need only its stems, so the rest is worked out on demand."""

import re
from functools import cached_property
from itertools import filterfalse

from anyascii import anyascii

from kgwork._base.stems import stem
from kgwork._base.words import FUNCTION_WORDS, TITLES, words_of

_CAPITALISED = r"[^\W\d_a-z]\w*"  # beyond ASCII, `_capitalised` looks again
_RUN = re.compile(rf"\b{_CAPITALISED}(?:[ -]{_CAPITALISED})*")
_ACRONYM = re.compile(r"[A-Z](?<!\w.)(?:[.&]?[A-Z])+(?=s?\b)")
_NUMBER = re.compile(r" (\d+)(?:st|nd|rd|th)?(?= )")
_LETTERS = re.compile(r"[^\W\d_]+")
ENDING = 3  # letters that a case or a plural may add
SHORTEST_ROOT = 4


class Passage:
    def __init__(self, text: str) -> None:
        self.text, self.in_order = text, words_of(text)
        self.words = set(self.in_order)
        self._asked: dict[str, bool] = {}  # many names share a word

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.words))

    @cached_property
    def spaced(self) -> str:
        """Its words, each between spaces."""
        return f" {' '.join(self.in_order)} "

    @cached_property
    def joined(self) -> str:
        return "".join(self.in_order)

    def has_word(self, word: str) -> bool:
        """In any form."""
        if word not in self._asked:
            self._asked[word] = _has_word(self, word)
        return self._asked[word]

    def has_number(self, number: str) -> bool:
        """However its digits are grouped."""
        return number in self.words or re.sub("[,.]", "", number) in self.joined

    @cached_property
    def numbers(self) -> set[str]:
        """With the ordinal ones."""
        return set(_NUMBER.findall(self.spaced))

    @cached_property
    def in_latin(self) -> set[str]:
        """The stems of the words beyond ASCII, as they would be written in it."""
        return {stem(anyascii(word).lower()) for word in filterfalse(str.isascii, self.words)}

    @cached_property
    def proper_names(self) -> set[frozenset[str]]:
        """The stems of each run of capitalised words."""
        runs = (_capitalised(run) for run in set(_RUN.findall(self.text)))
        return {frozenset(map(stem, words)) for run in runs for words in run if words}

    @cached_property
    def acronyms(self) -> set[str]:
        return {re.sub("[.&]", "", found).lower() for found in _ACRONYM.findall(self.text)}

    @cached_property
    def initials(self) -> str:
        """The first letter of each word as it is written: with the function words, and then without."""
        words = _LETTERS.findall(self.text)
        telling = [word[0] for word in words if word.lower() not in FUNCTION_WORDS]
        return "".join([*(word[0] for word in words), " ", *telling])


def _capitalised(run: str) -> list[list[str]]:
    """The run's words, parted wherever one is in lower case after all."""
    names: list[list[str]] = [[]]
    for word in run.split():
        if word[0].isupper():
            names[-1] += [
                part for part in words_of(word) if part not in FUNCTION_WORDS and part not in TITLES
            ]
        else:
            names.append([])
    return names


def _has_word(passage: Passage, word: str) -> bool:
    root = stem(word)
    if root in passage.stems or root in passage.in_latin:
        return True
    if not word.isascii():
        # Korean, Hebrew, Arabic and others have no case, and join particles to a name.
        if word.upper() == word and word in passage.spaced:
            return True
        if stem(anyascii(word).lower()) in passage.stems:
            return True
    if word.isdigit():
        return word.lstrip("0") in passage.numbers
    return len(root) >= SHORTEST_ROOT and _is_inflected(passage.spaced, root)


def _is_inflected(spaced: str, root: str) -> bool:
    at = -1
    while (at := spaced.find(f" {root}", at + 1)) >= 0:
        ending = spaced[at + 1 + len(root) : spaced.find(" ", at + 1)]
        if len(ending) <= ENDING and ending.isalpha():
            return True
    return False
