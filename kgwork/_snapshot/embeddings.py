"""The lengths of a graph's embeddings, and which are unusable. The store measures them beside other work."""

from collections.abc import Iterator
from functools import cache, partial

from kgwork._base.stop import with_checkpoints
from kgwork._graph.store import Store
from kgwork._graph.vectors import Measured, joined
from kgwork._snapshot.columns import having
from kgwork._snapshot.snapshot import GraphSnapshot


def start_measuring(store: Store, snapshot: GraphSnapshot) -> None:
    of_nodes = [(role, spec.embeddings) for role, spec in snapshot.profile.nodes.items()]
    for role, names in ("fact", snapshot.profile.facts.embeddings), *of_nodes:
        for name in names:
            ids = having(snapshot.of_role(role), name).index
            if stored := ids[ids >= 0].tolist():  # the others are rows outside the graph
                pages = store.measure_vectors(name, stored, relationships=role == "fact")
                snapshot.measuring[role, name] = cache(partial(joined, with_checkpoints(pages)))


def embeddings_in(snapshot: GraphSnapshot) -> Iterator[tuple[str, str, Measured]]:
    """Each role and property that is in use. The first call needs the store to be open still."""
    return ((role, name, result()) for (role, name), result in snapshot.measuring.items())
