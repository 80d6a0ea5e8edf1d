"""Between two tables, where a row usually has one partner: weigh each pair against its rivals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kgwork._base.text import fold_name
from kgwork._matching.evidence import compare_properties, weigh_evidence
from kgwork._matching.names.parsing import ParsedName
from kgwork._matching.record_set import RecordSet
from kgwork._matching.records import Match, Matching, Pair
from kgwork._matching.scoring import below_confident, may_match, similarity_of

_CLEAR = 0.02  # the lead in closeness that makes a best match clear
_OUTDONE = 0.1  # the lead by which a rival puts a doubtful pair out
_LEAST, _LEAST_NAME = 0.25, 0.2
_PROPERTY = 0.04  # what one that agrees or conflicts is worth, in closeness
_LONG = 3  # words
_CODE = 6  # characters


class Closeness(NamedTuple):
    """Cosines, from 0 to 1."""

    name: float
    whole: float  # of the name and the properties together

    @property
    def mean(self) -> float:
        return (self.name + self.whole) / 2


def with_best_matches(
    matches: Sequence[Match], closeness: Mapping[Pair, Closeness], record_set: RecordSet, settings: Matching
) -> list[Match]:
    """Add the clear mutual best matches, and drop doubtful pairs of which a row has a far better one."""
    entries = record_set.entries
    ranked: dict[int, list[tuple[float, Pair]]] = defaultdict(list)
    for pair, close in closeness.items():
        if may_match(entries[pair[0]], entries[pair[1]], record_set):
            for place in pair:
                ranked[place].append((close.mean, pair))
    for rivals in ranked.values():
        rivals.sort(reverse=True)
    known = {(match.left, match.right) for match in matches}
    mutual = (
        _as_match(pair, closeness[pair], record_set, settings)
        for pair in _mutual(ranked)
        if pair not in known
    )
    return sorted(_not_outdone([*matches, *filter(None, mutual)], closeness, record_set))


def _not_outdone(
    matches: Sequence[Match], closeness: Mapping[Pair, Closeness], record_set: RecordSet
) -> Iterator[Match]:
    def standing(left: int, right: int) -> float:
        records = record_set.entries[left].record, record_set.entries[right].record
        agreeing, conflicting = compare_properties(*records, record_set.rules)
        return closeness[left, right].mean + _PROPERTY * (len(agreeing) - len(conflicting))

    standings = [standing(match.left, match.right) for match in matches]
    best: dict[int, float] = defaultdict(float)
    for match, own in zip(matches, standings, strict=True):
        for place in match[:2]:
            best[place] = max(best[place], own)
    for match, own in zip(matches, standings, strict=True):
        least, most = sorted(best[place] - own for place in match[:2])
        # A table can have duplicates of its own, so a confident pair yields only if both rows do better.
        if least < _CLEAR and (match.confident or most < _OUTDONE):
            yield match


def _mutual(ranked: Mapping[int, Sequence[tuple[float, Pair]]]) -> Iterator[Pair]:
    def clear_best(place: int) -> Pair | None:
        rivals = ranked[place]
        return rivals[0][1] if len(rivals) == 1 or rivals[0][0] - rivals[1][0] >= _CLEAR else None

    for place in ranked:
        if (pair := clear_best(place)) and place == pair[0] and clear_best(pair[1]) == pair:
            yield pair


def _as_match(pair: Pair, close: Closeness, record_set: RecordSet, settings: Matching) -> Match | None:
    """Being the best of what there is makes no match of Austria and Australia."""
    one, other = record_set.entries[pair[0]], record_set.entries[pair[1]]
    evidence = weigh_evidence(one, other, record_set)
    alike = similarity_of(one, other, record_set).score >= settings.with_metadata
    names = one.names[0], other.names[0]
    near = (close.mean >= _LEAST and close.name >= _LEAST_NAME) or _share_a_code(*names)
    if not alike and not (near and _could_be_noise(*names, len(evidence.agreeing))):
        return None
    low, high = settings.with_metadata, below_confident(settings)
    score = round(min(low + 10 * close.mean, high), 1)
    reason = f"Each is the other's best match in the two tables, with {close.mean:.0%} in common."
    return Match(*pair, score, False, [reason, *evidence.reasons])


def _share_a_code(one: ParsedName, other: ParsedName) -> bool:
    """Such as a model number, however it is hyphenated."""
    ours, theirs = (
        {"".join(filter(str.isalnum, part)) for part in fold_name(name.text).split()} for name in (one, other)
    )
    return any(len(part) >= _CODE and any(map(str.isdigit, part)) for part in ours & theirs)


def _could_be_noise(one: ParsedName, other: ParsedName, agreeing: int) -> bool:
    """Whether the names may be two wordings of one thing, and not two things of a series."""
    ours, theirs = ({word.stem for word in name.words} for name in (one, other))
    shared, left, right = len(ours & theirs), ours - theirs, theirs - ours
    if not shared or _marked(one, left) & _marked(other, right):
        return False
    extra = [word for word in (*one.words, *other.words) if word.stem in left | right]
    if all(word.kind != "word" for word in extra) and (shared < _LONG or (left and right)):
        return False
    if not left or not right:
        return agreeing > 0 or shared >= 2
    if len(left) == len(right) == 1:  # one word for another is what sets siblings apart
        return agreeing >= 2 or shared >= 2 * _LONG
    return min(len(ours), len(theirs)) >= _LONG or agreeing >= 2


def _marked(name: ParsedName, unshared: set[str]) -> set[str]:
    """The words after which only this name has a certain number or symbol: Windows, in Windows 10."""
    return {
        word.stem
        for word, mark in pairwise(name.words)
        if mark.kind in ("number", "symbol") and mark.stem in unshared
    }
