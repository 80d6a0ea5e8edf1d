"""The words that a person typed, in every form that a graph has of them."""

import re
from collections.abc import Collection
from typing import NamedTuple

import Stemmer

from kgwork._base.words import UNSPACED, words_of

_POSSESSIVE = re.compile("(?<=\\w)['\u2019]s\\W*$", re.IGNORECASE)
# Hebrew, Arabic and Korean join their particles to a word, and the others set no spaces at all.
_JOINING = re.compile(f"[\u05d0-\u05ea\u0620-\u06d3\uac00-\ud7a3{UNSPACED}]")


class Term(NamedTuple):
    """What stood between two spaces. The parts of BRCA-1 or node.js must follow each other."""

    typed: str  # as `spaced` gives it
    pattern: re.Pattern[str]  # of any of its forms, in a text that is `spaced`
    forms: frozenset[str]  # of each part


def spaced(text: str) -> str:
    """Its folded words, each between spaces."""
    return f" {' '.join(words_of(text))} "


def terms_in(text: str, vocabulary: Collection[str]) -> list[Term]:
    """None at all if a word is in no form in the vocabulary, since a hit needs every one."""
    terms = []
    for typed in dict.fromkeys(spaced(_POSSESSIVE.sub("", word)) for word in text.split()):
        parts = []
        for word in typed.split():
            parts.append(_forms(word, vocabulary))
            if not parts[-1]:
                return []
        if parts:
            pattern = "".join(f" (?:{'|'.join(map(re.escape, forms))})" for forms in parts)
            terms.append(Term(typed, re.compile(f"{pattern}(?= )"), frozenset().union(*parts)))
    return terms


def _forms(word: str, vocabulary: Collection[str]) -> list[str]:
    if _JOINING.match(word):
        return [other for other in vocabulary if word in other]
    if not (word.isascii() and word.isalpha()):
        return [word] * (word in vocabulary)
    stem = Stemmer.Stemmer("english", 0).stemWord  # one may not be shared between threads
    wanted = stem(word)
    return [other for other in vocabulary if other[0] == word[0] and stem(other) == wanted]
