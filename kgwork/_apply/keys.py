"""Which nodes have a key, as a batch changes them, and what becomes of a node whose key or labels change."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec import structs

from kgwork._graph.model import Lookup, Node
from kgwork._graph.recorder import Recorder
from kgwork._graph.store import Transaction
from kgwork._graph.values import Key, is_key, same
from kgwork._plan.key_search import ScopedKey, find_keys
from kgwork._plan.repair import Identity, Naming


class KeysInUse:
    def __init__(self, transaction: Transaction, graph: Recorder, expected: Collection[ScopedKey]) -> None:
        """The `expected` keys are looked up in bulk. Any other costs a query when it is asked for."""
        self._transaction, self._graph = transaction, graph
        self._asked = set(expected)
        self._stored = find_keys(transaction, expected)
        self._properties = {lookup.property for lookup, _ in expected}
        self._given: dict[tuple[str, Key], set[int]] = defaultdict(set)  # some may have lost it again

    def in_store(self, key: ScopedKey) -> list[int]:
        """The elements that had it when the batch began."""
        if key not in self._asked:
            self._asked.add(key)
            self._stored |= find_keys(self._transaction, [key])
        return self._stored.get(key, [])

    def note(self, node: Node, key_property: str | None) -> None:
        """The batch has created or changed this node."""
        for name in filter(None, {*self._properties, key_property}):
            if is_key(value := node.properties.get(name)):
                self._given[name, value].add(node.id)

    def given(self, key: ScopedKey) -> set[int]:
        """The nodes that the batch has created or changed, and that have it."""
        lookup, value = key
        noted = self._given.get((lookup.property, value))
        return {node for node in noted if self._has(node, key)} if noted else set()

    def holders(self, keys: Iterable[ScopedKey]) -> set[int]:
        """The nodes that have one of these, after the changes so far."""
        found = set()
        for key in keys:
            found |= self.given(key)
            for node in self.in_store(key):
                if self._has(node, key) if node in self._graph.nodes else not self._graph.is_deleted(node):
                    found.add(node)
        return found

    def _has(self, number: int, key: ScopedKey) -> bool:
        (lookup, value), node = key, self._graph.nodes.get(number)
        is_labelled = node is not None and lookup.label in (None, *node.labels)
        return node is not None and is_labelled and same(node.properties.get(lookup.property), value)


def keys_held(identity: Identity, labels: Iterable[str], naming: Naming) -> set[ScopedKey]:
    """Wherever no other node should have this one's key: under its own label, and any of the profile."""
    if not (identity.twins and identity.property and is_key(identity.key)):
        return set()
    others = (Lookup(kin, identity.property) for label in labels for kin in naming.kin.get(label, ()))
    return {(lookup, identity.key) for lookup in (*naming.rivals(identity), *others)}


def following(identity: Identity, node: Node, naming: Naming) -> Identity:
    """The identity of a node with a key, once it is as given."""
    label = identity.label
    if label not in (None, *node.labels):
        label = min(node.labels, key=lambda other: other not in naming.kin, default=None)
    return structs.replace(identity, label=label, key=node.properties.get(identity.property or ""))
