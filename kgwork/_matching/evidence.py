"""What speaks for and against a pair, besides the names."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from kgwork._base.errors import counted, listing
from kgwork._base.text import fold_name
from kgwork._matching.names.abbreviations import is_initials, is_short_form
from kgwork._matching.names.parsing import ParsedName, parse_name
from kgwork._matching.names.spelling import NameRules
from kgwork._matching.record_set import ParsedRecord, RecordSet
from kgwork._matching.records import Pairs, Record

CROWD = 150  # a document or a neighbour that more records share says nothing about two of them
_PROSE = 12  # words; two texts can describe one thing and share nothing
_AMOUNT = re.compile(r"[$€£]?\s*(-?\d+(?:\.\d+)?)")
_CLOSE_MEANING = 0.9
_ALIKE_PROSE = 0.4
# The points for a source in common, and the most for neighbours, embeddings, affinity and properties.
_SOURCE, _NEIGHBOURS, _EMBEDDINGS, _FAVOURED, _PROPERTIES = 0.5, 1.5, 1, 10, 6
UNKNOWN = frozenset({"", "-", "?", "n/a", "#n/a", "nan", "none", "null", "unknown"})


class PairEvidence(NamedTuple):
    points: float  # to add to the names' score
    agrees: bool  # on the whole
    agreeing: list[str]  # properties
    telling: int  # how many of those have a value that few records have
    conflicting: list[str]
    reasons: list[str]


def weigh_evidence(one: ParsedRecord, other: ParsedRecord, record_set: RecordSet) -> PairEvidence:
    a, b = one.record, other.record
    agreeing, conflicting = compare_properties(a, b, record_set.rules)
    signs: list[tuple[float, str]] = []
    if sources := sorted(source for source in a.sources & b.sources if record_set.sources[source] <= CROWD):
        signs.append((_SOURCE, f"Both come from {listing(sources)}."))
    shared = sum(record_set.neighbours[neighbour] <= CROWD for neighbour in a.neighbours & b.neighbours)
    if shared and shared * 4 >= min(len(a.neighbours), len(b.neighbours)):
        signs.append((min(shared / 2, _NEIGHBOURS), f"They share {counted(shared, 'neighbour')}."))
    if (closeness := cosine(a, b)) >= _CLOSE_MEANING:
        signs.append((_EMBEDDINGS, f"Their embeddings are close (cosine {closeness:.2f})."))
    if favoured := _favoured(one, other) or _favoured(other, one):
        signs.append((_FAVOURED, f"A source of one favours “{favoured}”."))
    telling = sum(not _is_commonplace(name, a, record_set) for name in agreeing)
    agrees = bool(signs or telling) and len(signs) + len(agreeing) > len(conflicting)
    if agreeing:
        points = min(2 * telling + (len(agreeing) - telling) / 2, _PROPERTIES)
        signs.insert(0, (points, f"They agree on {listing(agreeing)}."))
    signs += [
        (-3, f"They differ in {name}: “{a.properties[name][:60]}” and “{b.properties[name][:60]}”.")
        for name in conflicting
    ]
    reasons = [why for _, why in signs]
    return PairEvidence(sum(points for points, _ in signs), agrees, agreeing, telling, conflicting, reasons)


def most_points(entries: Sequence[ParsedRecord], pairs: Pairs) -> NDArray[np.float64]:
    """That `weigh_evidence` can give each pair."""
    has_properties = np.array([bool(entry.record.properties) for entry in entries])[pairs].all(axis=1)
    has_affinity = np.array([bool(entry.favours) for entry in entries])[pairs].any(axis=1)
    return np.asarray(
        _SOURCE + _NEIGHBOURS + _EMBEDDINGS + _PROPERTIES * has_properties + _FAVOURED * has_affinity
    )


def neighbours_agree(one: Record, other: Record, record_set: RecordSet) -> bool:
    """Most neighbours of one are the other's too. A story's hero is next to everything, so he is left out."""
    hub = min(CROWD, max(10, len(record_set.entries) / 10))
    ours, theirs = (
        {neighbour for neighbour in record.neighbours if record_set.neighbours[neighbour] <= hub}
        for record in (one, other)
    )
    shared = len(ours & theirs)
    return 2 * shared > min(len(ours), len(theirs)) and (shared > 1 or ours == theirs)


def descriptions_agree(one: ParsedRecord, other: ParsedRecord, record_set: RecordSet) -> bool:
    """By the cosine of their words, weighed by rarity."""
    ours, theirs = record_set.description_of(one), record_set.description_of(other)
    shared = sum(weight**2 for word, weight in ours.items() if word in theirs)
    return shared > _ALIKE_PROSE * math.hypot(*ours.values()) * math.hypot(*theirs.values())


def compare_properties(one: Record, other: Record, rules: NameRules) -> tuple[list[str], list[str]]:
    """Those that agree and those that conflict. Values that are partly alike do neither."""
    verdicts = {
        name: _agree(one.properties[name].strip(), other.properties[name].strip(), rules)
        for name in sorted(one.properties.keys() & other.properties.keys())
    }
    return (
        [name for name, verdict in verdicts.items() if verdict],
        [name for name, verdict in verdicts.items() if verdict is False],
    )


def cosine(one: Record, other: Record) -> float:
    a, b = one.embedding, other.embedding
    if a is None or b is None or a.shape != b.shape:
        return 0
    lengths = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float(a @ b) / lengths if 0 < lengths < math.inf else 0


def _is_commonplace(name: str, record: Record, record_set: RecordSet) -> bool:
    return record_set.values[name, record.properties[name]] > min(CROWD, max(10, len(record_set.entries) / 3))


def _favoured(one: ParsedRecord, other: ParsedRecord) -> str:
    named = one.favours and any(name.key in one.favours for name in other.names)
    return other.record.name if named else ""


@lru_cache(maxsize=20_000)
def parsed_value(text: str, rules: NameRules) -> ParsedName:
    return parse_name(text, rules)


def _agree(one: str, other: str, rules: NameRules) -> bool | None:
    if fold_name(one) in UNKNOWN or fold_name(other) in UNKNOWN:
        return None
    if one == other:
        return True
    if (x := _AMOUNT.fullmatch(one)) and (y := _AMOUNT.fullmatch(other)):
        return float(x[1]) == float(y[1]) if len(x[1]) < 16 else x[1] == y[1]
    a, b = parsed_value(one, rules), parsed_value(other, rules)
    if a.stems.replace(" ", "") == b.stems.replace(" ", ""):
        return True
    if any(is_short_form(short) and is_initials(short, long) for short, long in ((a, b), (b, a))):
        return True
    return _agree_in_words(a, b)


def _agree_in_words(one: ParsedName, other: ParsedName) -> bool | None:
    ours, theirs = ({word.stem for word in name.words} for name in (one, other))
    if not ours or not theirs:
        return None
    prose = max(len(ours), len(theirs)) > _PROSE
    extra = ours - theirs, theirs - ours
    if not prose and all(any(stem[0].isdigit() for stem in stems) for stems in extra):
        return False
    fewer, more = sorted(extra, key=len)
    unmatched = sum(not any(_is_variant(stem, variant) for variant in more) for stem in fewer)
    smaller = min(len(ours), len(theirs))
    if unmatched <= smaller / 4:
        return True if smaller * 2 >= max(len(ours), len(theirs)) else None
    return None if prose else False


def _is_variant(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one) or fuzz.ratio(one, other) >= 85
