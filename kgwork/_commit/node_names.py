"""Give each node that a commit changes a name in its run, and an identity by which undo finds it."""

from collections.abc import Iterator

from kgwork._base.errors import KgworkError
from kgwork._graph.model import Node
from kgwork._graph.values import is_key
from kgwork._plan.repair import Identity
from kgwork._provenance.contributions import CHUNK, DOCUMENT, ENTITY, TEMPLATE


class SourceRefusedError(KgworkError):
    """Something in the graph is in the way of this source, and of no other."""


class NodeNames:
    def __init__(self, free_names: Iterator[int]) -> None:
        self.identities: dict[int, Identity] = {}  # by name
        self._free_names = free_names
        self._names: dict[int, int] = {}

    def name_of(self, node: Node) -> int:
        if node.id not in self._names:
            if not is_key(key := node.properties.get("id")):
                raise SourceRefusedError(
                    f"The node {shown(node)} has lost its id, so undo could not find it. Give it one."
                )
            ours = (label for label in (DOCUMENT, CHUNK, ENTITY, TEMPLATE) if label in node.labels)
            label = next(ours, None) or next(iter(node.labels), None)
            self._names[node.id] = name = next(self._free_names)
            self.identities[name] = Identity(shown(node), node.id, label, "id", key)
        return self._names[node.id]


def shown(node: Node) -> str:
    return str(node.properties.get("name", node.properties.get("id")))
