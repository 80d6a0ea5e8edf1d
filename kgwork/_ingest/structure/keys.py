"""Pronunciation keys, which stand before a lyric and have rows that look like labels or verses."""

import re
import unicodedata
from collections.abc import Sequence

from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.labels import LATIN, LabelledLine, labelled, scripts_in

_SIGN = r"[-\u2010-\u2015\u2212=]"
_SPACED_SIGN = re.compile(rf"\s{_SIGN}|{_SIGN}\s|=")
# A consonant that loses its vowel to the next, with which it makes one letter.
_HALF_LETTER = re.compile(r"\w[\u094d\u0bcd\u0c4d\u0ccd\u0d4d]\d?(?=[^\W\d_])")
_BRACKETED = re.compile(r"[(\[].*[)\]]\W*")
_BY_DIGIT = re.compile(rf"\W*\d\s*{_SIGN}")  # as in "2-ख छ ठ", the letters that a digit stands for


def without_keys(texts: Sequence[str], domain: Domain) -> list[str]:
    """After a script's first section a verse of swaras may look like a row, so only a sure one goes."""
    kept, may_be_key = [], True
    for line in labelled(texts, domain):
        if _is_row(line) if may_be_key else _is_sure_row(line.whole):
            continue
        kept.append(line.whole)
        if line.kind in ("script", "section"):
            may_be_key = line.kind == "script"
    return kept


def _is_row(line: LabelledLine) -> bool:
    """Single letters, a dash, and how they are said: as another letter, or in another script."""
    if _is_pairs(line.whole) or _is_sure_row(line.whole):
        return True
    if _BY_DIGIT.match(line.whole) and set(_word_lengths(line.whole)) == {1}:
        return True
    letters, *said = map(_word_lengths, _SPACED_SIGN.split(line.whole))
    if set(letters) != {1} or not any(said):
        return False
    if _BRACKETED.fullmatch(line.whole) or "=" in line.whole:
        return True
    if line.kind == "section" and line.label[:1].isascii() and line.label[:1].isalpha():
        return False  # "C1 - ", with a verse in any script
    is_out_of_turn = (line.number or 1) > 1  # no lyric opens with its third stanza
    return len(scripts_in(line.whole)) > 1 or is_out_of_turn


def _is_sure_row(text: str) -> bool:
    """No verse has single letters of two Indic scripts, or a numbered pair of letters in brackets."""
    if not re.search(_SIGN, text) or set(_word_lengths(re.sub(_SIGN, " ", text))) != {1}:
        return False
    scripts = scripts_in(text) - {LATIN}
    is_numbered_pair = _BRACKETED.fullmatch(text) and any(map(str.isdigit, text)) and _is_pairs(text)
    return len(scripts) > 1 or bool(scripts and is_numbered_pair)


def _is_pairs(text: str) -> bool:
    """One or more, each of a letter, a dash and a letter."""
    sides = [_word_lengths(side) for side in re.split(f"{_SIGN}+", text)]
    return sides == [[1], *[[1, 1]] * (len(sides) - 2), [1]]


def _word_lengths(text: str) -> list[int]:
    """In letters, so that a consonant with its vowel sign and digit is one."""
    words = re.split(r"[\s,;/()]+", _HALF_LETTER.sub("", text))
    lengths = (sum(unicodedata.category(character)[0] == "L" for character in word) for word in words)
    return list(filter(None, lengths))
