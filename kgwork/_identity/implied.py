"""Pairs that follow from two others: what is like a name is like its other spellings and its abbreviation.

Only one step is taken, and only for review, so weak links do not chain.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kgwork._identity.abbreviations import is_short_form
from kgwork._identity.corpus import ParsedRecord, RecordSet
from kgwork._identity.evidence import compare_properties
from kgwork._identity.records import Match, Matching
from kgwork._identity.scoring import below_confident, likeness_of, may_match

_MOST_PARTNERS = 8


def implied_matches(matches: Sequence[Match], corpus: RecordSet, settings: Matching) -> list[Match]:
    entries = corpus.entries
    partners: dict[int, dict[int, float]] = defaultdict(dict)
    for left, right, score, *_ in matches:
        partners[left][right] = partners[right][left] = score
    found: dict[tuple[int, int], Match] = {}
    for middle, twin, third in _steps(partners, entries):
        pair = min(twin, third), max(twin, third)
        score = min(partners[middle][twin], partners[middle][third], below_confident(settings))
        if pair not in found and _compatible(entries[twin], entries[third], corpus):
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
            if abbreviates or (name.stems == other.stems and name.text != other.text):
                yield from (
                    (middle, twin, third) for third in linked if third != twin and third not in partners[twin]
                )


def _compatible(one: ParsedRecord, other: ParsedRecord, corpus: RecordSet) -> bool:
    return (
        may_match(one, other)
        and not likeness_of(one, other, corpus).clash
        and not compare_properties(one.record, other.record, corpus.rules)[1]
    )
