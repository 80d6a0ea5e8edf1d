"""The part of a graph that edits work on. The audit has it in memory, and apply under its lock."""

from collections.abc import Callable, Iterable

from kgwork._graph.changes import Edge, UpdateNode
from kgwork._graph.model import Node, Relationship
from kgwork._graph.recorder import Recorder
from kgwork._graph.values import Properties, same
from kgwork._plan.checksums import MODULUS
from kgwork._plan.edit import Statement
from kgwork._plan.part_checksums import node_checksum, nodes_of, relationships_checksum
from kgwork._plan.repair import Naming
from kgwork._profiles.schema import Profile


class Region:
    """It shows each change as soon as that is made. Every node goes by its name in the run."""

    def __init__(
        self,
        profile: Profile,
        graph: Recorder,
        find: Callable[[int], Node | None],
        name_of: Callable[[int], int],
    ) -> None:
        """`find` gives None for a node that the run has deleted, or has not created."""
        self.profile, self._graph, self._find, self._name_of = profile, graph, find, name_of

    def has(self, name: int) -> bool:
        return self._find(name) is not None

    def node(self, name: int) -> Node:
        node = self._find(name)
        assert node
        return Node(name, node.labels, node.properties)

    def present(self, names: Iterable[int]) -> list[Node]:
        return [self.node(name) for name in names if self.has(name)]

    def at(self, name: int) -> list[Relationship]:
        node = self._find(name)
        found = map(self._named, self._graph.at(node.id) if node else ())
        return sorted(found, key=lambda found: (found.start, found.type, found.end))

    def between(self, start: int, type: str, end: int, *, both_ways: bool) -> list[Relationship]:
        first, second = self._find(start), self._find(end)
        if not (first and second):
            return []
        found = self._graph.between(first.id, type, second.id)
        found += self._graph.between(second.id, type, first.id) if both_ways and start != end else []
        return list(map(self._named, found))

    def facts(self, statement: Statement) -> list[Relationship]:
        spec = self.profile.facts
        found = self.between(*statement[:3], both_ways=spec.undirected)
        return [fact for fact in found if statement.predicate in (None, fact.properties.get(spec.type or ""))]

    def checksum(self, part: str, naming: Naming) -> int:
        node, *other = nodes_of(part)
        if other:
            found = self.between(node, part.partition(":")[2], other[0], both_ways=True)
            return relationships_checksum(found, naming) % MODULUS
        if not self.has(node):
            return 0
        around = relationships_checksum(self.at(node), naming) if part.isdigit() else 0
        return (node_checksum(self.node(node), part, naming) + around) % MODULUS

    def _named(self, found: Relationship) -> Relationship:
        start, end = self._name_of(found.start), self._name_of(found.end)
        return Relationship(found.id, found.type, start, end, found.properties)


def edge_of(relationship: Relationship) -> Edge:
    return Edge(None, relationship.start, relationship.type, relationship.end, relationship.properties)


def differing(before: Properties, edits: Properties) -> tuple[Properties, Properties]:
    """Of those edits that change something, the old values and the new."""
    names = [name for name in edits if not same(before.get(name), edits[name])]
    return {name: before.get(name) for name in names}, {name: edits[name] for name in names}


def updating(node: Node, edits: Properties) -> list[UpdateNode]:
    """None, or one."""
    before, after = differing(node.properties, edits)
    return [UpdateNode(node.id, before, after)] if after else []
