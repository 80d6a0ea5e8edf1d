"""Find the records that may stand for one thing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kgwork._matching.candidates.best_match import Closeness, with_best_matches
from kgwork._matching.candidates.keys import keyed_pairs
from kgwork._matching.candidates.screening import screened
from kgwork._matching.evidence import compare_properties
from kgwork._matching.names.abbreviations import is_initials, is_short_form
from kgwork._matching.record_set import ParsedRecord, RecordSet, record_set_of
from kgwork._matching.records import Match, Matching, Pair, Pairs, Record
from kgwork._matching.scoring import below_confident, judge, may_match, similarity_of


def find_matches(
    records: Sequence[Record],
    settings: Matching,
    others: Sequence[Record] | None = None,
    *,
    across_types: bool = False,
) -> list[Match]:
    """In order of place. Within one list, left < right. With `others`, right is a place in those.

    `across_types` is for types that a model assigned. A pair whose types differ then goes to review.
    """
    if not records or (others is not None and not others):
        return []
    record_set = record_set_of([*records, *(others or ())], settings, across_types=across_types)
    if others is None:
        return _within(record_set, settings)
    split = len(records)
    return [pair._replace(right=pair.right - split) for pair in _between(record_set, split, settings)]


def judge_pairs(
    records: Sequence[Record],
    pairs: Iterable[tuple[int, int]],
    settings: Matching,
    *,
    across_types: bool = False,
) -> list[Match]:
    """Score pairs that were found elsewhere. Those that pass keep their order, and that of their sides."""
    distinct = [(a, b) for a, b in dict.fromkeys(pairs) if a != b]
    if not distinct:
        return []
    return _judged(distinct, record_set_of(records, settings, across_types=across_types), settings)


def _judged(pairs: Iterable[tuple[int, int]], record_set: RecordSet, settings: Matching) -> list[Match]:
    return [match for a, b in pairs if (match := judge(a, b, record_set, settings))]


def _within(record_set: RecordSet, settings: Matching) -> list[Match]:
    from kgwork._matching.candidates import features, nearest  # scipy is slow to import

    near = nearest.nearest_pairs(features.name_matrix(record_set), record_set, None, most=8, budget=500)
    pairs = _distinct(keyed_pairs(record_set, None), near)
    matches = _judged(_listed(screened(pairs, record_set, settings)), record_set, settings)
    return sorted(matches + implied_matches(matches, record_set, settings))


def _between(record_set: RecordSet, split: int, settings: Matching) -> list[Match]:
    from kgwork._matching.candidates import features, nearest

    matrices = features.name_matrix(record_set), features.record_matrix(record_set)
    near = (nearest.nearest_pairs(matrix, record_set, split, most=5, budget=1500) for matrix in matrices)
    pairs = _distinct(keyed_pairs(record_set, split), *near)
    closeness = map(Closeness, *(nearest.cosines(matrix, pairs) for matrix in matrices))
    matches = _judged(_listed(screened(pairs, record_set, settings)), record_set, settings)
    return with_best_matches(matches, dict(zip(_listed(pairs), closeness, strict=True)), record_set, settings)


def _distinct(*found: Pairs) -> Pairs:
    """Sorted."""
    pairs = np.concatenate(found)
    numbers = np.sort(pairs[:, 0] << 32 | pairs[:, 1])
    return np.column_stack(np.divmod(numbers[np.diff(numbers, prepend=-1) > 0], 2**32))


def _listed(pairs: Pairs) -> Iterator[Pair]:
    return zip(pairs[:, 0].tolist(), pairs[:, 1].tolist(), strict=True)


_MOST_PARTNERS = 8


def implied_matches(matches: Sequence[Match], record_set: RecordSet, settings: Matching) -> list[Match]:
    entries = record_set.entries
    partners: dict[int, dict[int, float]] = defaultdict(dict)
    for left, right, score, *_ in matches:
        partners[left][right] = partners[right][left] = score
    found: dict[tuple[int, int], Match] = {}
    for middle, twin, third in _steps(partners, entries):
        pair = min(twin, third), max(twin, third)
        score = min(partners[middle][twin], partners[middle][third], below_confident(settings))
        if pair not in found and _compatible(entries[twin], entries[third], record_set):
            found[pair] = Match(*pair, score, False, [f"Both match “{entries[middle].record.name}”."])
    return list(found.values())


def _steps(
    partners: dict[int, dict[int, float]], entries: Sequence[ParsedRecord]
) -> Iterator[tuple[int, int, int]]:
    """A record, one that stands for it, and a third that matches only the first."""
    for middle, linked in partners.items():
        name = entries[middle].names[0]
        if len(linked) > _MOST_PARTNERS:
            continue
        for twin in linked:
            other = entries[twin].names[0]
            # Not the other way round: PD stands for Parkinson's disease, and for panic disorder.
            abbreviates = is_short_form(other) and len(name.key) > 2 * len(other.key)
            if name.text.isupper():  # capitals then mark no abbreviation: JACOB is none of JACOB MARLEY
                abbreviates = abbreviates and is_initials(other, name)
            if abbreviates or (name.stems == other.stems and name.text != other.text):
                yield from (
                    (middle, twin, third) for third in linked if third != twin and third not in partners[twin]
                )


def _compatible(one: ParsedRecord, other: ParsedRecord, record_set: RecordSet) -> bool:
    return (
        may_match(one, other, record_set)
        and not similarity_of(one, other, record_set).clash
        and not compare_properties(one.record, other.record, record_set.rules)[1]
    )
