"""Look up many keys, in one query for each way of looking up. It locks nothing."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TypeAlias

from kgwork._graph.model import Lookup
from kgwork._graph.store import Transaction
from kgwork._graph.values import Key
from kgwork._plan.repair import Identity

Located: TypeAlias = dict[int, list[int]]  # for each name, the ids of the nodes that fit it
ScopedKey: TypeAlias = tuple[Lookup, Key]  # a key, and where to look for it


def with_their_keys(transaction: Transaction, identities: Mapping[int, Identity]) -> Located:
    """The nodes that have each identity's key."""
    keys: dict[tuple[str | None, str], dict[int, Key]] = defaultdict(dict)
    located: Located = {}
    for name, identity in identities.items():
        if identity.property is None or identity.key is None:
            located[name] = []
        else:
            keys[identity.label, identity.property][name] = identity.key
    for lookup, by_name in keys.items():
        found = _find(transaction, Lookup(*lookup), set(by_name.values()))
        located |= {name: found.get(key, []) for name, key in by_name.items()}
    return located


def find_keys(transaction: Transaction, wanted: Collection[ScopedKey]) -> dict[ScopedKey, list[int]]:
    """The elements with each key that any has."""
    keys = defaultdict(set)
    for lookup, key in wanted:
        keys[lookup].add(key)
    return {
        (lookup, key): elements
        for lookup, values in keys.items()
        for key, elements in _find(transaction, lookup, values).items()
    }


def _find(transaction: Transaction, lookup: Lookup, keys: Collection[Key]) -> dict[Key, list[int]]:
    found: dict[Key, list[int]] = {}
    for key, element in transaction.find(lookup, keys):
        if key not in found:
            found[key] = [element]
        elif element not in found[key]:  # an index can give it twice while it is being changed
            found[key].append(element)
    return found
