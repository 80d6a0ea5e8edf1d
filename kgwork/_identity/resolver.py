"""Find the records that may stand for one thing."""

from collections.abc import Iterable, Sequence

from kgwork._identity.candidates import keyed_pairs
from kgwork._identity.corpus import RecordSet, read_corpus
from kgwork._identity.implied import implied_matches
from kgwork._identity.records import Match, Matching, Record
from kgwork._identity.rivals import Closeness, against_rivals
from kgwork._identity.scoring import judge


def find_matches(
    records: Sequence[Record], settings: Matching, others: Sequence[Record] | None = None
) -> list[Match]:
    """In order of place. Within one list, left < right. With `others`, right is a place in those."""
    if not records or (others is not None and not others):
        return []
    corpus = read_corpus([*records, *(others or ())], settings)
    if others is None:
        return _within(corpus, settings)
    split = len(records)
    return [pair._replace(right=pair.right - split) for pair in _between(corpus, split, settings)]


def judge_pairs(
    records: Sequence[Record], pairs: Iterable[tuple[int, int]], settings: Matching
) -> list[Match]:
    """Score pairs that were found elsewhere. Those that pass keep their order, and that of their sides."""
    distinct = [(a, b) for a, b in dict.fromkeys(pairs) if a != b]
    return _judged(distinct, read_corpus(records, settings), settings) if distinct else []


def _judged(pairs: Iterable[tuple[int, int]], corpus: RecordSet, settings: Matching) -> list[Match]:
    return [match for a, b in pairs if (match := judge(a, b, corpus, settings))]


def _within(corpus: RecordSet, settings: Matching) -> list[Match]:
    from kgwork._identity import nearest  # scipy is slow to import

    pairs = keyed_pairs(corpus.entries, None)
    pairs |= nearest.nearest_pairs(nearest.name_matrix(corpus), corpus.entries, None, most=8, budget=500)
    matches = _judged(sorted(pairs), corpus, settings)
    return sorted(matches + implied_matches(matches, corpus, settings))


def _between(corpus: RecordSet, split: int, settings: Matching) -> list[Match]:
    from kgwork._identity import nearest

    matrices = nearest.name_matrix(corpus), nearest.record_matrix(corpus)
    found = keyed_pairs(corpus.entries, split)
    for matrix in matrices:
        found |= nearest.nearest_pairs(matrix, corpus.entries, split, most=5, budget=1500)
    pairs = sorted(found)
    closeness = map(Closeness, *(nearest.cosines(matrix, pairs) for matrix in matrices))
    matches = _judged(pairs, corpus, settings)
    return against_rivals(matches, dict(zip(pairs, closeness, strict=True)), corpus, settings)
