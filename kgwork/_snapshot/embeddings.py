"""The lengths of a graph's embeddings, and which are unusable. The store measures them beside other work."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from kgwork._base.stop import with_checkpoints
from kgwork._graph.store import Store
from kgwork._graph.vectors import Measured, joined
from kgwork._snapshot.snapshot import GraphSnapshot, rows


def start_measuring(store: Store, snapshot: GraphSnapshot) -> None:
    of_nodes = [(role, spec.embeddings) for role, spec in snapshot.profile.nodes.items()]
    for role, names in ("fact", snapshot.profile.facts.embeddings), *of_nodes:
        for name in names:
            ids = having(snapshot, role, name)
            if stored := ids[ids >= 0].tolist():  # the others are rows outside the graph
                pages = store.measure_vectors(name, stored, relationships=role == "fact")
                snapshot.measuring[role, name] = cache(partial(joined, with_checkpoints(pages)))


def embeddings_in(snapshot: GraphSnapshot) -> Iterator[tuple[str, str, Measured]]:
    """Each role and property that is in use. The first call needs the store to be open still."""
    return ((role, name, result()) for (role, name), result in snapshot.measuring.items())


def having(snapshot: GraphSnapshot, role: str, name: str) -> NDArray[np.int64]:
    """The examined elements of a role that have this property."""
    every = rows(snapshot.of_role(role), "properties")
    return np.fromiter((element for element, values in every if name in values), np.int64)
