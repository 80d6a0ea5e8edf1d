"""What a line is, by a domain's rules: a section's label, a header of a script or of metadata, or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from kgwork._ingest.structure.domain import Domain

LineKind: TypeAlias = Literal["text", "section", "script", "metadata", "untyped"]

LATIN = "latin"

_LEAD = r"[\s\-\u2013\u2014•*=#_>(\[]*"
_CLOSE = r"[\s\-\u2013\u2014*=#_:.)\]]*"
# A name ends where no letter or mark follows. `\b` would end it at a vowel sign.
_END = r"(?![^\W\d_]|[\u0900-\u0963\u0971-\u0dff])"
_NUMBER = r"(?:[\s\-:(]*\d{1,2}(?!\w))?"
_ALONE_OR_BEFORE_TEXT = r"[\s*=_)\]]*(?:$|[:\u2013\u2014]|-(?=\s|$)|\.$)[\s:\-*=_]*"


class LabelledLine(NamedTuple):
    kind: LineKind
    name: str  # of the section, script or kind of metadata
    text: str  # what follows the label
    whole: str
    of_a_script: bool = False  # as "Tamil - Word Division" is

    @property
    def label(self) -> str:
        return self.whole[: len(self.whole) - len(self.text)].strip()

    @property
    def number(self) -> int | None:
        return int(found[0]) if (found := re.search(r"\d+(?=[\W_]*$)", self.label)) else None


@lru_cache(maxsize=8192)
def _script_of_letter(letter: str) -> str:
    is_letter = unicodedata.category(letter)[0] == "L"
    return unicodedata.name(letter, "").partition(" ")[0].lower() if is_letter else ""


def scripts_in(text: str) -> set[str]:
    return set(map(_script_of_letter, text)) - {""}


def script_of(text: str) -> str:
    """The one that has most of its letters, in lower case. Empty if it has none."""
    scripts: Counter[str] = Counter()
    for letter, count in Counter(text).items():
        scripts[_script_of_letter(letter)] += count
    return max((script for script in scripts if script), key=scripts.__getitem__, default="")


def labelled(texts: Sequence[str], domain: Domain) -> list[LabelledLine]:
    rules = domain.sections
    sections = _Labels({name: (*rule.names, name) for name, rule in rules.items()})
    scripts, metadata, untyped = (
        _Labels(domain.scripts),
        _Labels(domain.metadata),
        _Labels({"": domain.untyped}),
    )
    letters = _Labels({name: rule.letters for name, rule in rules.items()}, exact=True)
    numbered = _Labels({name: rule.letters for name, rule in rules.items() if rule.numbered}, exact=True)
    # "A" and "P" also begin ordinary lines, so they count only in a text that has the like of "C1".
    inline = any(numbered.starting(text, r"\d{0,2}[.:)]?\s+(?=\S)") for text in texts)

    languages = "|".join(re.escape(name) for some in domain.scripts.values() for name in some)
    headers = "|".join(re.escape(name) for some in domain.metadata.values() for name in some)
    # "Meaning in English", or a header with its own translation in brackets
    header_end = rf"(?: in (?i:{languages})|\s*\((?i:{headers})\))?{_ALONE_OR_BEFORE_TEXT}"

    def line(text: str) -> LabelledLine:
        script = scripts.starting(text, r"[\s:\-\u2013(]+")
        if script and (about := metadata.starting(script[1], _ALONE_OR_BEFORE_TEXT)):
            return LabelledLine("metadata", *about, text, of_a_script=True)
        letter = letters.starting(text, rf"{_NUMBER}{_CLOSE}$") or numbered.starting(
            text, r"\d{1,2}[.:)]?\s+"
        )
        if not letter and (inline or not text.lstrip("([")[:1].isascii()):
            letter = letters.starting(text, r"\d{0,2}[.:)]?\s+" if text[:1].isascii() else r"\d{0,2}\.\s*")
        readings: list[tuple[LineKind, tuple[str, str] | None]] = [
            ("metadata", metadata.starting(text, header_end)),
            ("script", scripts.starting(text, rf"(?:\s+(?:script|version|lyrics?))?{_CLOSE}$")),
            ("untyped", untyped.starting(text, _CLOSE)),
            ("section", sections.starting(text, _NUMBER + _CLOSE) or letter),
        ]
        return next(
            (LabelledLine(kind, *read, text) for kind, read in readings if read),
            LabelledLine("text", "", text, text),
        )

    return _with_verses_restored(list(map(line, texts)))


def _with_verses_restored(lines: list[LabelledLine]) -> list[LabelledLine]:
    """A verse may begin with a section's name: right after a label, or before that section's own."""
    ahead: set[tuple[str, str]] = set()  # the labels that stand alone, up to the next metadata
    for place, line in reversed(list(enumerate(lines))):
        label = line.label
        if line.kind == "metadata":
            ahead.clear()
        elif line.kind == "section" and not line.text:
            ahead.add((line.name, script_of(label)))
        elif line.kind == "section" and len(label) > 2 and unicodedata.category(label[-1])[0] in "LM":
            follows_label = place > 0 and lines[place - 1].kind == "section" and not lines[place - 1].text
            if follows_label or (line.name, script_of(label)) in ahead:
                lines[place] = LabelledLine("text", "", line.whole, line.whole)
    return lines


class _Labels:
    """The spellings of some labels. The longest that fits is taken."""

    def __init__(self, spellings: Mapping[str, Iterable[str]], *, exact: bool = False) -> None:
        pairs = [
            (_unaccented(spelling), name)
            for name, some in spellings.items()
            for spelling in some
            if spelling.strip()
        ]
        self._pairs = sorted(pairs, key=lambda pair: -len(pair[0]))
        groups = (r"[\s_-]*".join(map(re.escape, re.split(r"[\s_]+", label))) for label, _ in self._pairs)
        self._start = f"{_LEAD}(?:{'|'.join(f'({group})' for group in groups) or '(?!)'}){_END}"
        self._flags = 0 if exact else re.IGNORECASE

    def starting(self, text: str, then: str) -> tuple[str, str] | None:
        """The label with which the text starts, and the rest of the text."""
        found = re.match(self._start + then, _unaccented(text), self._flags)
        return (
            (self._pairs[found.lastindex - 1][1], text[found.end() :]) if found and found.lastindex else None
        )


@lru_cache(maxsize=16)
def _unaccented(text: str) -> str:
    """Letter for letter, so that a place in it is a place in the text."""
    return re.sub(
        "[\u00c0-\u024f\u1e00-\u1eff]", lambda letter: unicodedata.normalize("NFD", letter[0])[0], text
    )
