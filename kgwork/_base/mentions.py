"""Where a text names someone, however it spells the letter case, the accents and the spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from kgwork._base.text import fold_for_search

Span = tuple[int, int]

_GAP = r"(?:\s+|(?:[\W_]|\\[nrt]){0,3}\s*)"  # also of a file name, an address, or a line break in JSON
_INDIC = "\u0900-\u0963\u0970-\u0dff"
_SPACED = f"\u05d0-\u05ea\u0620-\u065f\u066e-\u06d3{_INDIC}"  # with Hebrew and Arabic: no case, but spaces
_PART = re.compile(rf"(?:[^\W_]|[{_INDIC}\u0e31-\u0e4e])+")  # with the vowel signs, which are no letters
_ENDS_INSIDE, _STARTS_INSIDE = re.compile(f"[{_SPACED}]{{2}}"), re.compile(f"[{_INDIC}]{{2}}")
_LAST_VOWEL = re.compile("(?<=...)[aeiouy\u0430\u044f\u0438\u044c]$")
_SHORT_NAME = 4  # characters: so few may begin any word
_SHORT_RUN = 6  # letters: so few may spell another word, as those of U.S. and An Na do


class Mentions:
    """`capitalised` are names that are also common words, and do not count in lower case.

    A name that is part of one of the `longer` names does not count either: Ann Arbor is not Ann. The
    `inflected` names count with any ending on each word, as many languages set one.
    """

    def __init__(
        self,
        names: Iterable[str],
        capitalised: Iterable[str] = (),
        longer: Iterable[str] = (),
        inflected: Iterable[str] = (),
    ):
        own = _folded_names(names)
        self._names = _any_of([*map(_inflections, _folded_names(inflected)), *map(_spellings, own)])
        self._runs = {run for name in own if len(run := "".join(_PART.findall(name))) <= _SHORT_RUN} - {*own}
        self._longer = _any_of(map(_spellings, _folded_names(longer)))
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
            is_another_word = self._is_another_word(folded[start:end], text[slice(*span)])
            if not (is_another_word or any(first <= start and end <= last for first, last in others)):
                yield span

    def replaced(self, text: str, by: str) -> str:
        for start, end in reversed(list(self.spans(text))):
            text = text[:start] + by + text[end:]
        return text

    def _is_another_word(self, folded: str, written: str) -> bool:
        is_common_word = folded in self._capitalised and written.islower()
        return is_common_word or (folded in self._runs and folded.isalpha() and written[1:].islower())


def _folded_names(names: Iterable[str]) -> list[str]:
    """The longest first."""
    return sorted({fold_for_search(name).strip("\"' ") for name in names} - {""}, key=len, reverse=True)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str] | None:
    return re.compile(joined) if (joined := "|".join(filter(None, patterns))) else None


def _inflections(name: str) -> str:
    stems = (_LAST_VOWEL.sub("", part) for part in _PART.findall(name))
    return r"\s+".join(rf"{re.escape(stem)}\w{{0,4}}" for stem in stems)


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
        start = match.start()
        while match and _ends_inside_a_word(folded, *match.span()):  # a shorter name may begin there too
            match = pattern.match(folded, start, match.end() - 1)
        if match and not _starts_inside_a_word(folded, *match.span()):
            at = match.end()
            yield start, at
        else:
            at = start + 1


def _starts_inside_a_word(folded: str, start: int, end: int) -> bool:
    """Hebrew and Arabic set their prepositions in front of a name."""
    if not start or folded[max(start - 2, 0) : start] in ("\\n", "\\r", "\\t"):
        return False
    return is_joined(folded, start) or bool(
        end - start <= _SHORT_NAME and _STARTS_INSIDE.match(folded, start - 1)
    )


def _ends_inside_a_word(folded: str, start: int, end: int) -> bool:
    return is_joined(folded, end) or bool(end - start <= _SHORT_NAME and _ENDS_INSIDE.match(folded, end - 1))


def is_joined(folded: str, at: int) -> bool:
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
    if char == "\u00ad":  # a soft hyphen
        return ""
    is_space = char.isspace() or char in "\u2122\u2120"
    return " " if is_space else fold_for_search(unicodedata.normalize("NFKD", char))
