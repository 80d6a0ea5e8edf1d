"""Between two tables, where a row usually has one partner: weigh each pair against its rivals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kgwork._identity.candidates import Pair
from kgwork._identity.corpus import Corpus, Entry
from kgwork._identity.evidence import weigh_evidence
from kgwork._identity.records import Match, Matching
from kgwork._identity.scoring import below_confident, likeness_of, may_match

_CLEAR = 0.02  # the lead in closeness that makes a best match clear
_OUTDONE = 0.1  # the lead by which a rival puts a doubtful pair out
_LEAST_WHOLE, _LEAST_NAME = 0.35, 0.25
_LONG = 3  # words


class Closeness(NamedTuple):
    """Cosines, from 0 to 1."""

    name: float
    whole: float  # of the name and the properties together

    @property
    def mean(self) -> float:
        return (self.name + self.whole) / 2


def against_rivals(
    matches: Sequence[Match], closeness: Mapping[Pair, Closeness], corpus: Corpus, settings: Matching
) -> list[Match]:
    """Add the clear mutual best matches, and drop doubtful pairs of which a row has a far better one."""
    entries = corpus.entries
    ranked: dict[int, list[tuple[float, Pair]]] = defaultdict(list)
    for pair, close in closeness.items():
        if may_match(entries[pair[0]], entries[pair[1]]):
            for place in pair:
                ranked[place].append((close.mean, pair))
    for rivals in ranked.values():
        rivals.sort(reverse=True)
    known = {(each.left, each.right) for each in matches}
    mutual = (
        _as_match(pair, closeness[pair], corpus, settings) for pair in _mutual(ranked) if pair not in known
    )
    proposed = [*matches, *filter(None, mutual)]
    best: dict[int, float] = defaultdict(float)
    for left, right, *_ in proposed:
        for place in (left, right):
            best[place] = max(best[place], closeness[left, right].mean)

    def outdone(match: Match) -> bool:
        leads = [best[place] - closeness[match.left, match.right].mean for place in match[:2]]
        return not match.confident and (max(leads) >= _OUTDONE or min(leads) > 0)

    return sorted(each for each in proposed if not outdone(each))


def _mutual(ranked: Mapping[int, Sequence[tuple[float, Pair]]]) -> Iterator[Pair]:
    def clear_best(place: int) -> Pair | None:
        rivals = ranked[place]
        return rivals[0][1] if len(rivals) == 1 or rivals[0][0] - rivals[1][0] >= _CLEAR else None

    for place in ranked:
        if (pair := clear_best(place)) and place == pair[0] and clear_best(pair[1]) == pair:
            yield pair


def _as_match(pair: Pair, close: Closeness, corpus: Corpus, settings: Matching) -> Match | None:
    """Being the best of what there is makes no match of Austria and Australia."""
    one, other = corpus.entries[pair[0]], corpus.entries[pair[1]]
    if close.whole < _LEAST_WHOLE or close.name < _LEAST_NAME:
        return None
    evidence = weigh_evidence(one, other, corpus)
    likeness = likeness_of(one, other, corpus)
    if likeness.score < settings.with_metadata and not _could_be_noise(one, other, len(evidence.agreeing)):
        return None
    low, high = settings.with_metadata, below_confident(settings)
    score = round(min(low + 10 * close.mean, high), 1)
    reason = f"Each is clearly the other's best match in the two tables (cosine {close.mean:.2f})."
    return Match(*pair, score, False, [reason, *evidence.reasons])


def _could_be_noise(one: Entry, other: Entry, agreeing: int) -> bool:
    """Whether the names may be two wordings of one thing, and not two things of a series."""
    ours, theirs = ({word.stem: word for word in each.names[0].words} for each in (one, other))
    left = [word for stem, word in ours.items() if stem not in theirs]
    right = [word for stem, word in theirs.items() if stem not in ours]
    shared = len(ours) - len(left)
    if not shared:
        return False
    if all(word.kind != "word" for word in (*left, *right)) and (left and right):
        return False
    if not left or not right:
        return agreeing > 0 or shared >= 2
    return min(len(ours), len(theirs)) >= _LONG or agreeing >= 2
