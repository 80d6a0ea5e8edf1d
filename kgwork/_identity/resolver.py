"""Find the records that may stand for one thing."""

from collections.abc import Iterable, Sequence

from kgwork._identity.candidates import keyed_pairs
from kgwork._identity.corpus import Corpus, read_corpus
from kgwork._identity.records import Match, Matching, Record
from kgwork._identity.scoring import judge


def find_matches(
    records: Sequence[Record], settings: Matching, others: Sequence[Record] | None = None
) -> list[Match]:
    """In order of place. Within one list, left < right. With `others`, right is a place in those."""
    from kgwork._identity import nearest  # scipy is slow to import

    if not records or (others is not None and not others):
        return []
    split = None if others is None else len(records)
    corpus = read_corpus([*records, *(others or ())], settings)
    pairs = keyed_pairs(corpus.entries, split)
    pairs |= nearest.nearest_pairs(nearest.name_matrix(corpus), corpus.entries, split, each=8, budget=500)
    matches = _judged(sorted(pairs), corpus, settings)
    return [each._replace(right=each.right - (split or 0)) for each in matches]


def judge_pairs(
    records: Sequence[Record], pairs: Iterable[tuple[int, int]], settings: Matching
) -> list[Match]:
    """Score pairs that were found elsewhere. Those that pass keep their order, and that of their sides."""
    distinct = [(a, b) for a, b in dict.fromkeys(pairs) if a != b]
    return _judged(distinct, read_corpus(records, settings), settings) if distinct else []


def _judged(pairs: Iterable[tuple[int, int]], corpus: Corpus, settings: Matching) -> list[Match]:
    return [match for a, b in pairs if (match := judge(a, b, corpus, settings))]
