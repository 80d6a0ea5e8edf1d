"""Communities by the Louvain method, on sparse matrices. networkx visits each node in Python, and is slow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Numbers = NDArray[np.intp]

_LEVELS, _ROUNDS = 10, 12


def louvain(size: int, starts: Numbers, ends: Numbers) -> Numbers:
    """The community of each of the nodes 0 to `size` - 1. The same edges always give the same result."""
    weights = sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(size, size))
    weights, found, chance = weights + weights.T, np.arange(size), np.random.default_rng(0)
    for _ in range(_LEVELS if len(starts) else 0):
        kept, labels = np.unique(_moved(weights, chance), return_inverse=True)
        if len(kept) == len(labels):
            break
        members = _members(labels, len(kept))
        weights, found = (members.T @ weights @ members).tocsr(), labels[found]
    return found


def _members(labels: Numbers, communities: int) -> Any:
    size = len(labels)
    return sparse.csr_array((np.ones(size), labels, np.arange(size + 1)), shape=(size, communities))


def _moved(weights: Any, chance: np.random.Generator) -> Numbers:
    """Nodes join the neighbouring community that adds most to modularity."""
    size, degrees = weights.shape[0], weights.sum(axis=1)
    shares, labels = degrees / degrees.sum(), np.arange(size)
    weights = (weights - sparse.diags_array(weights.diagonal())).tocsr()
    for _ in range(_ROUNDS):
        # Only some move at once, or two neighbours would swap places for ever.
        for moving in np.array_split(chance.permutation(size), 4):
            totals, own = np.bincount(labels, degrees, size), labels[moving]
            links = (weights[moving] @ _members(labels, size)).tocoo()
            stays = links.col == own[links.row]
            staying = np.bincount(links.row[stays], links.data[stays], len(moving))
            staying = staying - shares[moving] * (totals[own] - degrees[moving])
            gains = links.data - shares[moving[links.row]] * totals[links.col] - staying[links.row]
            best = np.full(len(moving), 1e-9)
            np.maximum.at(best, links.row, gains)
            chosen = gains == best[links.row]
            labels[moving[links.row[chosen]]] = links.col[chosen]
    return labels
