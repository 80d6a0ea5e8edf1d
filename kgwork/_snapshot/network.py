"""The network that some relationships make, without their directions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kgwork._base.arrays import Numbers, Places, distinct, joined, narrow, pages, paired, run_starts, unpaired
from kgwork._base.deferred import pd
from kgwork._snapshot.columns import ends_of


class Network(NamedTuple):
    entities: Numbers  # the ids of those that have a relationship, sorted
    # Each pair of neighbours once, as places in `entities`.
    low: Numbers
    high: Numbers


def network_of(facts: pd.DataFrame) -> Network:
    return network_between(*ends_of(facts))


def network_between(starts: Numbers, ends: Numbers) -> Network:
    entities = distinct(np.sort(joined([starts, ends]))).astype(np.int64)
    pairs = paired(np.minimum(starts, ends), np.maximum(starts, ends))[starts != ends]
    pairs.sort()
    pairs, places = pairs[run_starts(pairs)], Places(entities)
    low, high = (joined(places.of(unpaired(pairs[page])[n]) for page in pages(len(pairs))) for n in (0, 1))
    return Network(entities, low, high)


def neighbour_counts(network: Network) -> pd.Series[int]:
    counts = sum(np.bincount(ends, minlength=len(network.entities)) for ends in (network.low, network.high))
    return pd.Series(counts, network.entities)


def components(network: Network) -> list[Numbers]:
    """The connected components, largest first, each sorted."""
    leaders, low, high = narrow(np.arange(len(network.entities))), network.low, network.high
    while len(low):
        # Each leader follows its lowest neighbouring one, and then each member its leader's leader.
        np.minimum.at(leaders, np.maximum(low, high), np.minimum(low, high))
        while (leaders != (further := leaders[leaders])).any():
            leaders = further
        low, high = leaders[low], leaders[high]
        low, high = low[apart := low != high], high[apart]
    order = np.argsort(leaders, kind="stable")
    found = np.split(network.entities[order], np.flatnonzero(run_starts(leaders[order])))[1:]
    return sorted(found, key=len, reverse=True)
