"""Keep two records that a person has told apart from being joined through others."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from kgwork._base.deferred import nx
from kgwork._matching.records import Match, Matching, Pair
from kgwork._matching.scoring import below_confident

_REASON = "With other confident pairs, it would join two that a reviewer kept apart."


class CannotLink:
    """Groups that grow by joining, and the rejected pairs that lie between them."""

    def __init__(self, rejected: Iterable[Pair]) -> None:
        self._groups: Any = nx.utils.UnionFind()
        self._rejected: dict[int, set[Pair]] = defaultdict(set)  # by group, those with an end in it
        for pair in rejected:
            for end in pair:
                self._rejected[end].add(pair)

    def group_of(self, member: int) -> int:
        return int(self._groups[member])

    def rejected_between(self, one: int, other: int) -> set[Pair]:
        """The rejected pairs that would come together if the groups of these two were joined."""
        ours, theirs = self.group_of(one), self.group_of(other)
        return set() if ours == theirs else self._rejected[ours] & self._rejected[theirs]

    def join(self, one: int, other: int) -> None:
        both = (self._rejected.pop(self.group_of(member), set()) for member in (one, other))
        few, many = sorted(both, key=len)
        many.update(few)
        self._groups.union(one, other)
        self._rejected[self.group_of(one)] = many


def keep_apart(matches: Iterable[Match], rejected: Sequence[Pair], settings: Matching) -> list[Match]:
    """Join the strongest first. The link that would bring a rejected pair together goes to review."""
    if not rejected:
        return list(matches)
    joined, kept = CannotLink(rejected), []
    for match in sorted(matches, key=lambda pair: (-pair.score, pair[:2])):
        if match.confident and joined.rejected_between(match.left, match.right):
            match = Match(*match[:2], below_confident(settings), False, [*match.reasons, _REASON])
        elif match.confident:
            joined.join(match.left, match.right)
        kept.append(match)
    return kept
