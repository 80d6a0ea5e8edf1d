"""The words that a person typed, in every form that a graph has of them."""

import re
from collections.abc import Collection
from typing import NamedTuple

from kgwork._base.words import words_of
from kgwork._graph.words import is_form_of

_POSSESSIVE = re.compile("(?<=\\w)['\u2019]s\\W*$", re.IGNORECASE)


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
    for typed in _typed(text):
        parts = []
        for word in typed.split():
            parts.append(list(filter(is_form_of(word), vocabulary)))
            if not parts[-1]:
                return []
        if parts:
            pattern = "".join(f" (?:{'|'.join(map(re.escape, forms))})" for forms in parts)
            terms.append(Term(typed, re.compile(f"{pattern}(?= )"), frozenset().union(*parts)))
    return terms


def words_asked(text: str) -> list[str]:
    return list(dict.fromkeys("".join(_typed(text)).split()))


def _typed(text: str) -> list[str]:
    return list(dict.fromkeys(spaced(_POSSESSIVE.sub("", word)) for word in text.split()))
