"""From matched pairs to groups that can be merged. One link is never enough to join two crowds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kgwork._base.deferred import nx
from kgwork._base.text import fold_name
from kgwork._matching.records import Match, Record

MOST_MEMBERS = 200  # each merge journals all that the survivor has gathered so far
MOST_NAMES = 20
CERTAIN = 100  # a person's word, or one external id


class Grouping(NamedTuple):
    # Each group as a tree from its best member outwards. In each match, `left` is to be merged into `right`.
    trees: list[list[Match]]
    left_over: list[Match]  # between groups that stay apart, for lack of agreement among the others


@dataclass
class _Group:
    members: set[int]
    names: set[str]
    types: set[str]
    external_ids: set[str]
    barred: set[int]  # by a rejection


def group(
    records: Sequence[Record], matches: Sequence[Match], rejected: Collection[tuple[int, int]]
) -> Grouping:
    """The records are in the order of their fitness to survive. The strongest links are taken first."""
    names = {place: fold_name(records[place].name) for match in matches for place in match[:2]}
    alike = {frozenset((names[match.left], names[match.right])) for match in matches}
    barred = defaultdict(set)
    for one, other in rejected:
        barred[one].add(other)
        barred[other].add(one)
    groups = {place: _alone(place, records[place], name, barred[place]) for place, name in names.items()}

    forest: nx.Graph[int] = nx.Graph()
    apart = []
    for match in sorted(matches, key=lambda pair: (not pair.confident, -pair.score, sorted(pair[:2]))):
        small, large = sorted(
            (groups[match.left], groups[match.right]),
            key=lambda candidate_group: len(candidate_group.members),
        )
        if small is large or _exclude_each_other(small, large):
            continue
        if not _agree(small, large, match, alike):
            apart.append(match)
            continue
        forest.add_edge(match.left, match.right, match=match)
        for field, values in vars(small).items():
            getattr(large, field).update(values)
        groups |= dict.fromkeys(small.members, large)
    heads = sorted(min(members) for members in nx.connected_components(forest))
    trees = [
        [
            forest[near][far]["match"]._replace(left=far, right=near)
            for near, far in nx.bfs_edges(forest, head)
        ]
        for head in heads
    ]
    return Grouping(trees, [pair for pair in apart if groups[pair.left] is not groups[pair.right]])


def _alone(place: int, record: Record, name: str, barred: set[int]) -> _Group:
    return _Group({place}, {name}, {fold_name(record.type)} - {""}, {record.external_id} - {""}, set(barred))


def _exclude_each_other(small: _Group, large: _Group) -> bool:
    """An entity with no type or no external id must not bridge two that differ in it."""
    differ = len(small.types | large.types) > 1 or len(small.external_ids | large.external_ids) > 1
    return differ or not small.barred.isdisjoint(large.members)


def _agree(small: _Group, large: _Group, link: Match, alike: set[frozenset[str]]) -> bool:
    """A weak link needs every name of one group to match every name of the other; a confident one, half."""
    if len(small.members) + len(large.members) > MOST_MEMBERS:
        return False
    if link.score >= CERTAIN:
        return True
    if len(small.names | large.names) > MOST_NAMES:
        return False
    matching = [a == b or frozenset((a, b)) in alike for a in small.names for b in large.names]
    return 2 * sum(matching) >= len(matching) if link.confident else all(matching)
