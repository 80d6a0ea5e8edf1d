"""Checks on the shape of the network that the facts make."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgwork._base.deferred import nx, pd
from kgwork._base.errors import counted, listing
from kgwork._checks.check import Examined, check
from kgwork._snapshot.findings import Checked, Row

_HUB_NEIGHBOURS = 20
_HUB_TIMES_THE_MEAN = 10
_CONTRACTIONS = 4


@check("Hubs", "Entities with 20 neighbours or more, and ten times the mean.", among="related entities")
def hubs(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    neighbours = neighbour_counts(network_of(snapshot.facts))
    least = max(_HUB_NEIGHBOURS, _HUB_TIMES_THE_MEAN * neighbours.sum() / (len(neighbours) or 1))
    hubs = neighbours[neighbours >= least].sort_values(ascending=False, kind="stable")
    found = [
        snapshot.row(hub, counted(count, "neighbour"))
        for hub, count in zip(hubs.index.tolist(), hubs.tolist(), strict=True)
    ]
    return Checked(len(neighbours), found)


@check(
    "Islands", "Entities whose facts do not reach the largest connected component.", among="related entities"
)
def islands(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    network, by_tenant = network_of(snapshot.facts), defaultdict(list)
    for component in components(network):
        by_tenant[snapshot.tenants[component[0]]].append(component)
    found: list[Row] = []
    for _, *islands in by_tenant.values():
        for island in islands:
            detail = f"in a group of {len(island):,}: {listing(snapshot.names[member] for member in island)}"
            found += [snapshot.row(member, detail) for member in island]
    return Checked(len(network.entities), found)


class Network(NamedTuple):
    entities: NDArray[np.int64]  # the ids of those that have a fact, sorted
    # Each pair of neighbours once, as places in `entities`.
    low: NDArray[np.int64]
    high: NDArray[np.int64]


def network_of(facts: pd.DataFrame) -> Network:
    entities, places = np.unique(np.concatenate([facts["start"], facts["end"]]), return_inverse=True)
    return Network(entities, *_distinct_pairs(places[: len(facts)], places[len(facts) :]))


def neighbour_counts(network: Network) -> pd.Series[int]:
    ends = np.concatenate([network.low, network.high])
    return pd.Series(np.bincount(ends, minlength=len(network.entities)), network.entities)


def components(network: Network) -> list[list[int]]:
    """The connected components, largest first, each sorted."""
    # networkx pays for each edge, so neighbours first fold into a leader from their own component.
    leaders = np.arange(len(network.entities))
    for _ in range(_CONTRACTIONS):
        np.minimum.at(leaders, network.low, leaders[network.high])
        np.minimum.at(leaders, network.high, leaders[network.low])
        leaders = leaders[leaders]
    led = defaultdict(list)
    for leader, entity in zip(leaders.tolist(), network.entities.tolist(), strict=True):
        led[leader].append(entity)
    low, high = _distinct_pairs(leaders[network.low], leaders[network.high])
    graph: nx.Graph[int] = nx.empty_graph(list(led))
    graph.add_edges_from(zip(low.tolist(), high.tolist(), strict=True))
    found = [
        sorted(member for leader in group for member in led[leader])
        for group in nx.connected_components(graph)
    ]
    return sorted(found, key=lambda members: (-len(members), members[0]))


def _distinct_pairs(
    a: NDArray[np.int64], b: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    pairs = pd.DataFrame({"low": np.minimum(a, b), "high": np.maximum(a, b)})[a != b].drop_duplicates()
    return pairs["low"].to_numpy(), pairs["high"].to_numpy()
