"""Where a text names someone, however it spells the letter case, the accents and the spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from kgwork._base.text import fold_for_search

Span = tuple[int, int]

_GAP = r"(?:\s+|(?:[\W_]|\\[nrt]){0,3}\s*)"  # also of a file name, an address, or a line break in JSON
_PART = re.compile(r"[^\W_]+")


class Mentions:
    """`capitalised` are names that are also common words, and do not count in lower case.

    A name that is part of one of the `longer` names does not count either: Ann Arbor is not Ann.
    """

    def __init__(self, names: Iterable[str], capitalised: Iterable[str] = (), longer: Iterable[str] = ()):
        self._names, self._longer = _pattern(names), _pattern(longer)
        self._capitalised = set(map(fold_for_search, capitalised))

    def __call__(self, text: str) -> bool:
        return next(self.spans(text), None) is not None

    def spans(self, text: str) -> Iterator[Span]:
        if not self._names:
            return
        folded, places = _folded(text)
        others: list[Span] | None = None
        for start, end in _whole_words(self._names, folded):
            if others is None:
                others = list(_whole_words(self._longer, folded)) if self._longer else []
            span = (places[start], places[end]) if places else (start, end)
            is_common_word = folded[start:end] in self._capitalised and text[slice(*span)].islower()
            if not (is_common_word or any(first <= start and end <= last for first, last in others)):
                yield span

    def replaced(self, text: str, by: str) -> str:
        for start, end in reversed(list(self.spans(text))):
            text = text[:start] + by + text[end:]
        return text


def _pattern(names: Iterable[str]) -> re.Pattern[str] | None:
    folded = sorted({fold_for_search(name).strip("\"' ") for name in names} - {""}, key=len, reverse=True)
    return re.compile("|".join(map(_spellings, folded))) if folded else None


def _spellings(name: str) -> str:
    """A sign at its end belongs to the name, so that C++ is not C."""
    parts = list(_PART.finditer(name))
    if not parts:
        return re.escape(name)
    before, after = name[: parts[0].start()], name[parts[-1].end() :].rstrip(".")
    return re.escape(before) + _GAP.join(re.escape(part[0]) for part in parts) + re.escape(after)


def _whole_words(pattern: re.Pattern[str], folded: str) -> Iterator[Span]:
    at = 0
    while match := pattern.search(folded, at):
        start, end = match.span()
        follows_escape = folded[max(start - 2, 0) : start] in ("\\n", "\\r", "\\t")
        if (_is_joined(folded, start) and not follows_escape) or _is_joined(folded, end):
            at = start + 1
        else:
            at = end
            yield start, end


def _is_joined(folded: str, at: int) -> bool:
    """Only digits and letters that have a case join: other scripts may set no space between words."""
    pair = folded[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and all(char.islower() or char.isdigit() for char in pair)


def _folded(text: str) -> tuple[str, list[int] | None]:
    """With the place in the text of each character, unless that is its own."""
    if text.isascii():
        return text.lower(), None
    pieces = list(map(_folded_character, text))
    folded = "".join(pieces)
    if len(folded) == len(text) and "" not in pieces:
        return folded, None
    return folded, [*(place for place, piece in enumerate(pieces) for _ in piece), len(text)]


@cache
def _folded_character(char: str) -> str:
    """A trade mark's sign would unfold into letters, and so join the name before it."""
    return (
        " "
        if char.isspace() or char in "\u2122\u2120"
        else fold_for_search(unicodedata.normalize("NFKD", char))
    )
