"""From matched pairs to groups that can be merged. One link is never enough to join two crowds."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from kgwork._base.deferred import nx
from kgwork._base.text import fold_name
from kgwork._matching.cannot_link import CannotLink
from kgwork._matching.names.abbreviations import are_short_and_full
from kgwork._matching.names.parsing import parse_name
from kgwork._matching.names.spelling import load_rules
from kgwork._matching.records import Match, Matching, Pair, Record

MOST_MEMBERS = 200  # each merge journals all that the survivor has gathered so far
MOST_NAMES = 20
CERTAIN = 100  # a person's word, or one external id


class Grouping(NamedTuple):
    # Each group as a tree from its best member outwards. In each match, `left` is to be merged into `right`.
    trees: list[list[Match]]
    left_over: list[Match]  # between groups that stay apart, for lack of agreement among the others


@dataclass
class _Cluster:
    size: int
    names: set[str]
    external_ids: set[str]

    def __or__(self, other: _Cluster) -> _Cluster:
        return _Cluster(
            self.size + other.size, self.names | other.names, self.external_ids | other.external_ids
        )


def group(
    records: Sequence[Record], matches: Sequence[Match], rejected: Collection[Pair], settings: Matching
) -> Grouping:
    """The records are in the order of their fitness to survive. The strongest links are taken first."""
    names = {place: fold_name(records[place].name) for match in matches for place in match[:2]}
    alike = {frozenset((names[match.left], names[match.right])) for match in matches}
    groups = {place: _alone(records[place], name) for place, name in names.items()}
    joined = CannotLink(rejected)
    forest: nx.Graph[int] = nx.Graph()
    # A doubtful link at the duplicate of a confident pair could make that duplicate the survivor.
    duplicates = {max(match[:2]) for match in matches if match.confident}
    rules = load_rules(settings.rules)

    def order(match: Match) -> tuple[object, ...]:
        is_late = not match.confident and not duplicates.isdisjoint(match[:2])
        return not match.confident, is_late, -match.score, sorted(match[:2])

    def link(links: Iterable[Match], fits: Callable[[_Cluster, _Cluster, Match], bool]) -> list[Match]:
        """Returns those that do not fit."""
        apart = []
        for match in links:
            one, other = (groups[joined.group_of(place)] for place in match[:2])
            if one is other or _exclude_each_other(one, other) or joined.rejected_between(*match[:2]):
                continue
            if one.size + other.size > MOST_MEMBERS or not fits(one, other, match):
                apart.append(match)
                continue
            forest.add_edge(match.left, match.right, match=match)
            joined.join(match.left, match.right)
            groups[joined.group_of(match.left)] = one | other
        return apart

    def shortens(one: _Cluster, other: _Cluster, match: Match) -> bool:
        return (
            not match.confident
            and duplicates.isdisjoint(match[:2])
            and len(one.names | other.names) <= MOST_NAMES
            and are_short_and_full(*(parse_name(records[place].name, rules) for place in match[:2]))
        )

    apart = link(sorted(matches, key=order), partial(_agree, alike=alike))
    # A short name may fit several full ones. Each link needs an approval of its own, so a person can choose.
    apart = link(apart, shortens)
    heads = sorted(min(members) for members in nx.connected_components(forest))
    trees = [
        [
            forest[near][far]["match"]._replace(left=far, right=near)
            for near, far in nx.bfs_edges(forest, head)
        ]
        for head in heads
    ]
    return Grouping(
        trees, [pair for pair in apart if joined.group_of(pair.left) != joined.group_of(pair.right)]
    )


def _alone(record: Record, name: str) -> _Cluster:
    return _Cluster(1, {name}, {record.external_id} - {""})


def _exclude_each_other(one: _Cluster, other: _Cluster) -> bool:
    """An entity with no external id must not bridge two that differ in it."""
    return len(one.external_ids | other.external_ids) > 1


def _agree(one: _Cluster, other: _Cluster, link: Match, alike: set[frozenset[str]]) -> bool:
    """A weak link needs every name of one group to match every name of the other; a confident one, half."""
    if link.score >= CERTAIN:
        return True
    if len(one.names | other.names) > MOST_NAMES:
        return False
    matching = [a == b or frozenset((a, b)) in alike for a in one.names for b in other.names]
    return 2 * sum(matching) >= len(matching) if link.confident else all(matching)
