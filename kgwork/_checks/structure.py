"""Checks on the shape of the network that the facts make."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from kgwork._base.errors import counted, listing
from kgwork._checks.check import Examined, check
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.network import components, neighbour_counts, network_of

_HUB_NEIGHBOURS = 20
_HUB_TIMES_THE_MEAN = 10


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
        for island in map(np.ndarray.tolist, islands):
            detail = f"in a group of {len(island):,}: {listing(snapshot.names[member] for member in island)}"
            found += [snapshot.row(member, detail) for member in island]
    return Checked(len(network.entities), found)
