"""Keep confident pairs from joining, through others, two records that a person has told apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from kgwork._matching.records import Match, Matching
from kgwork._matching.scoring import below_confident

_REASON = "With other confident pairs, it would join two that a reviewer kept apart."


def keep_apart(
    matches: Sequence[Match], rejected: Iterable[tuple[int, int]], settings: Matching
) -> list[Match]:
    """Join the strongest first. The link that would close such a chain goes to review."""
    barred: dict[int, set[int]] = defaultdict(set)  # by a group's leader, the records it may not take in
    for a, b in rejected:
        barred[a].add(b)
        barred[b].add(a)
    if not barred:
        return list(matches)
    leaders: dict[int, int] = {}
    members: dict[int, set[int]] = {}
    kept = []
    for match in sorted(matches, key=lambda pair: (-pair.score, pair[:2])):
        ends = (leaders.get(place, place) for place in match[:2])
        small, large = sorted(ends, key=lambda leader: len(members.setdefault(leader, {leader})))
        if match.confident and small != large:
            if barred[small].isdisjoint(members[large]):
                leaders.update(dict.fromkeys(members[small], large))
                members[large] |= members.pop(small)
                barred[large] |= barred.pop(small)
            else:
                match = Match(*match[:2], below_confident(settings), False, [*match.reasons, _REASON])
        kept.append(match)
    return kept
