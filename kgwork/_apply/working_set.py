"""The part of the graph that a batch has locked, by the names that its run has for nodes and edges."""

from collections import ChainMap
from collections.abc import Mapping

from kgwork._apply.journal import Effects
from kgwork._apply.locate import lock_and_read, signed_neighbours
from kgwork._graph.changes import Edge
from kgwork._graph.model import Node, Relationship
from kgwork._graph.recorded import NodeRelabelled, NodeUpdated
from kgwork._graph.recorder import Recorder
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, same
from kgwork._plan.footprint import Footprint
from kgwork._plan.repair import Identity, Naming
from kgwork._plan.signatures import describe


class DriftError(Exception):
    """The graph is not as the repair expects. The message is the reason for the skip."""


class WorkingSet:
    def __init__(
        self,
        transaction: Transaction,
        footprint: Footprint,
        planned: Mapping[int, Identity],
        journaled: dict[int, Identity],
        naming: Naming,
        effects: Effects,
    ) -> None:
        """The identities are those of the whole run."""
        self.naming, self.effects = naming, effects
        # The journal's come first, since the run's own changes alter keys and signatures.
        self.identities = {name: journaled.get(name) or planned[name] for name in footprint.nodes}
        self._transaction, self._of_the_run = transaction, ChainMap(journaled, planned)  # type: ignore[arg-type]  # it writes only to the first
        footprint.properties.update(known.property for known in self.identities.values() if known.property)
        # A deleted node is not looked for: whatever has its key now is another node.
        present = {
            name: known for name, known in self.identities.items() if name not in effects.deleted_nodes
        }
        footprint.pairs |= {(end, start) for start, end in footprint.pairs if naming.undirected}
        self.located, read = lock_and_read(transaction, footprint, present, naming)
        self.names = names = {found[0]: name for name, found in self.located.items() if len(found) == 1}
        self._ids = {name: found[0] for name, found in self.located.items() if len(found) == 1}
        self.graph = Recorder(lambda node: names[node.id], naming.digest)
        self.graph.load(read.nodes, read.relationships)
        self._at_savepoint: dict[int, Identity] = {}

    def find(self, name: int) -> Node | None:
        return self.graph.nodes.get(self._ids[name]) if name in self._ids else None

    def node(self, name: int) -> Node:
        try:
            return self.graph.nodes[self._ids[name]]
        except KeyError:
            raise self._missing(name) from None

    def _missing(self, name: int) -> DriftError:
        identity, is_unclear = self.identities[name], len(self.located.get(name, ())) > 1
        if name in self.effects.deleted_nodes:
            why = "was deleted by this run, and is not restored"
        elif identity.signature:
            why = "cannot be told from another node" if is_unclear else "has changed or is gone"
        elif is_unclear:
            why = f"cannot be told from another node with the {identity.property} {identity.key!r}"
        else:
            why = f"is gone: no {identity.label or 'node'} has the {identity.property} {identity.key!r}"
        return DriftError(f"{self.shown(name)} {why}.")

    def at(self, name: int) -> list[Relationship]:
        return self.graph.at(self.node(name).id)

    def between(self, edge: Edge) -> list[Relationship]:
        """Those of its type between its ends."""
        start, end = self.node(edge.start).id, self.node(edge.end).id
        found = self.graph.between(start, edge.type, end)
        if self.naming.undirected and start != end:
            found += self.graph.between(end, edge.type, start)
        return found

    def equal_to(self, edge: Edge) -> list[Relationship]:
        """Those with its content, as the run's own changes have left that."""
        own = None if edge.id is None else self.effects.edge_digests.get(edge.id)
        expected = own or edge.digest or self.naming.digest(edge.properties)
        return [found for found in self.between(edge) if self.naming.digest(found.properties) == expected]

    def relationship(self, edge: Edge) -> Relationship:
        """By its key, or else by its content. Among equal ones it makes no difference which."""
        if key := edge.key:
            wanted = edge.properties[key]
            found = [other for other in self.between(edge) if same(other.properties.get(key), wanted)]
        else:
            found = self.equal_to(edge)[:1]
        if len(found) != 1:
            why = "cannot be told from another relationship" if found else "has changed or is gone"
            raise DriftError(f"{self.shown(edge)} {why}.")
        return found[0]

    def shown(self, element: int | Edge) -> str:
        if isinstance(element, int):
            return self.identities[element].name
        return f"the relationship {self.shown(element.start)} -{element.type}→ {self.shown(element.end)}"

    def create_node(self, name: int, labels: tuple[str, ...], properties: Properties) -> Node:
        node = Node(self.graph.new_id(), labels, properties)
        self.located[name], self._ids[name], self.names[node.id] = [node.id], node.id, name
        self.graph.create_node(node)
        return node

    def know_as(self, name: int, identity: Identity) -> None:
        """Later batches and the undo will look for the node by this."""
        self._at_savepoint.setdefault(name, self.identities[name])
        self.identities[name] = identity

    def savepoint(self) -> None:
        self.graph.savepoint()
        self._at_savepoint.clear()

    def roll_back(self) -> None:
        self.graph.roll_back()
        self.identities |= self._at_savepoint

    def write(self) -> dict[int, Identity]:
        """Returns the identities of the nodes as they then are."""
        around = self._around_the_renamed()
        ids = self.graph.write(self._transaction)
        signed = {
            ids.get(node.id, node.id): name
            for name, identity in self.identities.items()
            if identity.signature and (node := self.find(name))
        }
        signed |= around
        identities = {name: self._of_the_run[name] for name in around.values()} | self.identities
        described = describe(
            self._transaction, {n: identities[name] for n, name in signed.items()}, self.naming
        )
        return identities | {name: described[node] for node, name in signed.items()}

    def _around_the_renamed(self) -> dict[int, int]:
        """By id, the run's other nodes whose signature counts a label or a name that has changed."""
        names = set(self.naming.properties)
        renamed = {
            self._ids[made.node]
            for made in self.graph.changes
            if type(made) is NodeRelabelled
            or (type(made) is NodeUpdated and not names.isdisjoint(made.after))
        }
        if not renamed:
            return {}
        others = {
            name: identity
            for name, identity in self._of_the_run.items()
            if identity.signature and name not in self.identities and name not in self.effects.deleted_nodes
        }
        found = signed_neighbours(self._transaction, {n for n in renamed if n >= 0}, others, self.naming)
        return {node: name for node, name in found.items() if node not in self.names}
