"""Where a lyric ends and a translation in its own script begins, when no header says so."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from kgwork._ingest.structure.domain import Domain

_REFRAIN_SCORE, _REFRAIN_LENGTH = 85, 1.25  # how like a part of the opening it is, and how much longer
_TRAILER_LINES, _TRAILER_CHARACTERS = 2, 40


@dataclass
class LabelledPassage:
    """The lines of one script under one label. With no type, it stood before any."""

    type: str | None
    number: int | None  # in its label
    label: int  # the place of that label, or of the script's header
    announced: bool  # it follows its script's header
    is_unlabelled: bool = False  # it has its type from being the first
    lines: list[str] = field(default_factory=list)
    parts: list[tuple[str, int]] = field(default_factory=list)  # each with the number of its first line

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def second_pass(passages: Sequence[LabelledPassage], domain: Domain) -> int | None:
    """The place at which the first two labels come again, with other words.

    A refrain between the stanzas is followed by a further stanza, and not by the second label.
    """
    # A translation may lack the opening label as its lyric does.
    starts = (0, 1) if passages and passages[0].is_unlabelled else (0,)
    for place in range(1, len(passages)):
        if any(_begins_again(passages[start:place], passages[place:], domain) for start in starts):
            return place
    return None


def _begins_again(
    before: Sequence[LabelledPassage], after: Sequence[LabelledPassage], domain: Domain
) -> bool:
    pairs = list(zip(before[:2], after, strict=False))
    if not pairs or not _is_sole(before[0], domain) or any(_label(old) != _label(new) for old, new in pairs):
        return False
    if len(pairs) == 1 and (before[0].type != next(iter(domain.sections)) or len(after) > 1):
        return False  # one label twice running is a slip, unless it is all that a lyric has
    is_recurring = _letters(after[0]) in map(_letters, [*before[1:], *after[1:]])
    return not is_recurring and any(_is_sole(old, domain) and not _is_refrain(new, old) for old, new in pairs)


def _label(passage: LabelledPassage) -> tuple[str | None, int]:
    return passage.type, passage.number or 1


def _is_sole(passage: LabelledPassage, domain: Domain) -> bool:
    """Whether a lyric has only one section with this label."""
    rule = domain.sections.get(passage.type or "")
    return bool(rule and (passage.number or not rule.numbered))


def without_repeats(passages: Sequence[LabelledPassage], domain: Domain) -> list[LabelledPassage]:
    """Stanzas may differ in one word, so only the refrain may differ at all."""
    kept: dict[tuple[tuple[str | None, int], str], LabelledPassage] = {}
    for passage in passages:
        opening = passages[0]
        is_sung_again = kept and _label(passage) == _label(opening) and _is_sole(opening, domain)
        if not (is_sung_again and _is_refrain(passage, opening)):
            kept.setdefault((_label(passage), _letters(passage)), passage)
    return list(kept.values())


def _is_refrain(passage: LabelledPassage, opening: LabelledPassage) -> bool:
    """It may be cut short after its first words, and be spelt a little differently."""
    ours, theirs = _letters(passage), _letters(opening)
    return (
        len(ours) <= _REFRAIN_LENGTH * len(theirs) and fuzz.ratio(ours, theirs[: len(ours)]) >= _REFRAIN_SCORE
    )


def _letters(passage: LabelledPassage) -> str:
    return "".join(letter for letter in passage.text.lower() if unicodedata.category(letter)[0] in "LM")


def trailer_start(
    lyric: Sequence[LabelledPassage], others: Sequence[Sequence[LabelledPassage]], domain: Domain
) -> int | None:
    """The line of the last section at which a translation with no labels begins."""
    *lengths, last = (len(passage.lines) for passage in lyric)
    shapes = ([len(passage.lines) for passage in other] for other in others)
    # Other scripts that break their lines alike show where the lyric ends.
    ends = Counter(shape[-1] for shape in shapes if shape[:-1] == lengths)
    usual, agreeing = ends.most_common(1)[0] if ends else (0, 0)
    signed = [
        place
        for place, line in enumerate(lyric[-1].lines, 1)
        if domain.lyric_sign and re.search(domain.lyric_sign, line)
    ]
    if lengths and agreeing > 1 and 2 * (last - usual) >= sum(lengths) + usual:
        start = usual
    else:
        start = max(usual, signed[-1]) if signed else last
    trailer = lyric[-1].lines[start:]
    return start if len(trailer) >= _TRAILER_LINES and sum(map(len, trailer)) >= _TRAILER_CHARACTERS else None
