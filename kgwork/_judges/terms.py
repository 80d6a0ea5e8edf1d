"""The terms by which a claim is compared with a text: stems, and numbers however they are written."""

import re
from functools import lru_cache

from kgwork._base.stems import stem, stems
from kgwork._base.words import FUNCTION_WORDS, TITLES

Terms = frozenset[str]

_NUMBER = re.compile(r"[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?")
_DOTTED = re.compile(r"\b(?:[A-Z]\.){2,}")
_WORD = re.compile(r"[^\W\d_]+")
_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_TENS = "ten twenty thirty forty fifty sixty seventy eighty ninety hundred"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_MONTHS = "january february march april may june july august september october november december"
_VALUES = {
    word: str(place * step)
    for words, step in ((_COUNTS, 1), (_TENS, 10), (_ORDINALS, 1), (_MONTHS, 1))
    for place, word in enumerate(words.split(), 1)
}
_ROOT = 4  # letters
_TITLES = frozenset(map(stem, TITLES))


def terms_of(text: str) -> Terms:
    """U.S. is US, 1,200.0 is 1200, and both "three" and "March" are 3."""
    text = _DOTTED.sub(lambda letters: letters[0].replace(".", ""), text)
    spelt = _VALUES.keys() & _WORD.findall(text.lower())
    words = stems(_NUMBER.sub(" ", text)) - set(map(stem, spelt))
    return frozenset(words | numbers_in(text) | {_VALUES[word] for word in spelt})


def numbers_in(text: str) -> set[str]:
    """Those that are written in digits."""
    plain = (number.replace(",", "").lstrip("0") for number in _NUMBER.findall(text))
    return {(number.rstrip("0").rstrip(".") if "." in number else number) or "0" for number in plain}


@lru_cache(maxsize=4096)
def forms_of(name: str, aliases: tuple[str, ...]) -> tuple[Terms, ...]:
    """The terms of each way to name an end: its name first, then its aliases and its initials."""
    forms = [terms - _TITLES or terms for terms in map(terms_of, (name, *aliases))]
    initials = "".join(word[0] for word in _WORD.findall(name.lower()) if word not in FUNCTION_WORDS)
    return (*forms, terms_of(initials)) if len(initials) > 1 else tuple(forms)


def share(sought: Terms, found: Terms) -> float:
    return len(sought & found) / len(sought) if sought else 0.0


def among(sought: Terms, found: Terms) -> Terms:
    """A term that begins another counts as that one, so that India is found in "Indian"."""
    beginnings = {term[:_ROOT] for term in found}
    near = (term for term in sought - found if term[:_ROOT] in beginnings and term.isalpha())
    derived = {
        term
        for term in near
        if any(len(other) >= _ROOT and (other.startswith(term) or term.startswith(other)) for other in found)
    }
    return (sought & found) | derived
