"""Chunks that share an id. A writer that finds a chunk by its id links what it extracted to all of them."""

from collections import defaultdict

from kgwork._graph.values import is_key
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import GraphSnapshot


def colliding_chunks(snapshot: GraphSnapshot) -> list[list[int]]:
    """In groups, by their key or, where the profile gives them none, by their `id`."""
    groups = defaultdict(list)
    for chunk, tenant, key, properties in rows(snapshot.of_role("chunk"), "tenant", "key", "properties"):
        if is_key(known_as := properties.get("id") if key is None else key):
            groups[tenant, known_as].append(chunk)
    return [group for group in groups.values() if len(group) > 1]
