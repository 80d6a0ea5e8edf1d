"""The whole graph as groups of entities: its own communities, computed ones, or types."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import pandas as pd

from kgwork._api.exploring import Exploration
from kgwork._api.network import Network, network_of
from kgwork._base.louvain import louvain
from kgwork._rules.support.communities import reports_by_community
from kgwork._snapshot.columns import rows

Key = TypeVar("Key", bound=Hashable)


class Group(NamedTuple):
    title: str
    members: list[int]  # the best-connected first
    summary_in: int | None = None  # the community or report that says what it is about


def own_communities(exploration: Exploration) -> list[Group]:
    """Those at the top of the graph's hierarchy, or none. The largest come first, here and below."""
    snapshot, network = exploration.snapshot, network_of(exploration)
    home, reports = _homes(exploration, network), reports_by_community(snapshot)
    members, rest = _members(network, home)
    groups = []
    for community, own in members.items():
        told = reports.get(community, [community])[0]
        name = snapshot.names[told]
        # A bare key or number says less than the members do.
        is_title = name != snapshot.keys[told] and not name.removeprefix("Community ").isdigit()
        groups.append(Group(name if is_title else _named_after(network, own), own, told))
    return _with_rest(groups, "In no community", rest) if groups else []


def computed_communities(exploration: Exploration) -> list[Group]:
    network = network_of(exploration)
    linked = network.degrees.index[network.degrees > 0]
    starts, ends = (linked.get_indexer(pd.Index(network.facts[side])) for side in ("start", "end"))
    labels = louvain(len(linked), starts, ends).tolist()
    members, rest = _members(network, dict(zip(linked.tolist(), labels, strict=True)))
    groups = [Group(_named_after(network, own), own) for own in members.values()]
    return _with_rest(groups, "Without facts", rest)


def types(exploration: Exploration) -> list[Group]:
    network = network_of(exploration)
    members, rest = _members(network, network.types)
    return _with_rest([Group(name, own) for name, own in members.items()], "No type", rest)


def facts_between(network: Network, groups: Sequence[Group]) -> pd.DataFrame:
    """The facts that join two of the groups, with the places of those as `first` and `second`."""
    place = {entity: number for number, group in enumerate(groups) for entity in group.members}
    ends = pd.DataFrame({side: network.facts[side].map(place) for side in ("start", "end")}).dropna()
    ends = ends[ends["start"] != ends["end"]].astype(int)
    return pd.DataFrame({"first": ends.min(axis=1), "second": ends.max(axis=1)})


def _homes(exploration: Exploration, network: Network) -> dict[int, int]:
    """Each entity's topmost community. Older GraphRAG lists only facts, and there most of them decide."""
    memberships = list(exploration.assessment.rules.memberships())
    parents = {member: community for (role, member), (_, community) in memberships if role == "community"}
    listed = [(n, community) for (role, n), (_, community) in memberships if role == "entity"]
    if memberships and not listed:
        ends = {fact: pair for fact, *pair in rows(network.facts, "start", "end")}
        facts = ((n, community) for (role, n), (_, community) in memberships if role == "fact")
        listed = [(end, community) for fact, community in facts for end in ends.get(fact, ())]
    votes = Counter((entity, _top(community, parents)) for entity, community in listed)
    sizes = Counter(community for _, community in votes)
    return dict(sorted(votes, key=lambda pair: (votes[pair], sizes[pair[1]])))


def _top(community: int, parents: dict[int, int]) -> int:
    seen = set()
    while community in parents and community not in seen:
        seen.add(community)
        community = parents[community]
    return community


def _members(network: Network, home: dict[int, Key]) -> tuple[dict[Key, list[int]], list[int]]:
    members, rest = defaultdict[Key, list[int]](list), list[int]()
    for entity in network.degrees.index.tolist():
        (members[home[entity]] if entity in home else rest).append(entity)
    return members, rest


def _named_after(network: Network, members: list[int]) -> str:
    return ", ".join(network.names[entity] for entity in members[:2])


def _with_rest(groups: Iterable[Group], title: str, rest: list[int]) -> list[Group]:
    every = [*groups, Group(title, rest)] if rest else groups
    return sorted(every, key=lambda group: -len(group.members))
