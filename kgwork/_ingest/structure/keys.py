"""Pronunciation keys, which stand before a lyric and have rows that look like labels or verses."""

import re
import unicodedata
from collections.abc import Sequence

from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.labels import LabelledLine, labelled, scripts_in

_EQUALS = re.compile(r"\s[-\u2013\u2014=]|[-\u2013\u2014=]\s")


def without_keys(texts: Sequence[str], domain: Domain) -> list[str]:
    """A key is sought only before a script's first section, where no verse of swaras can be taken for one."""
    kept, may_be_key, first_type = [], True, next(iter(domain.sections))
    for line in labelled(texts, domain):
        if may_be_key and line.name != first_type and _is_row(line):
            continue
        kept.append(line.whole)
        if line.kind in ("script", "section"):
            may_be_key = line.kind == "script"
    return kept


def _is_row(line: LabelledLine) -> bool:
    """Single letters, a dash, and how they are said: as another letter, or in another script."""
    letters, *said = map(_word_lengths, _EQUALS.split(line.whole))
    if set(letters) != {1} or not any(said):
        return False
    if line.kind == "section" and line.label[:1].isascii() and line.label[:1].isalpha():
        return False  # "C1 - ", with a verse in any script
    is_out_of_turn = (line.number or 1) > 1  # no lyric opens with its third stanza
    return [letters, *said] == [[1], [1]] or len(scripts_in(line.whole)) > 1 or is_out_of_turn


def _word_lengths(text: str) -> list[int]:
    """In letters, so that a consonant with its vowel sign and digit is one."""
    words = re.split(r"[\s,/]+", text)
    lengths = (sum(unicodedata.category(character)[0] == "L" for character in word) for word in words)
    return list(filter(None, lengths))
