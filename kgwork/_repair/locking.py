"""Find, lock and read the part of the graph that a batch works on."""

from collections.abc import Mapping

from kgwork._graph.model import Node, Projection
from kgwork._graph.store import Transaction
from kgwork._provenance.contributions import LINK
from kgwork._repair.footprint import Footprint
from kgwork._repair.identity import Located, has_key, locate, with_their_keys
from kgwork._repair.plan import Identity, Naming
from kgwork._repair.working_set import WorkingSet


def lock_and_read(
    transaction: Transaction, footprint: Footprint, identities: Mapping[int, Identity], naming: Naming
) -> tuple[Located, WorkingSet]:
    located, nodes = _lock_nodes(transaction, footprint, identities, naming)
    ids = {name: node.id for name, node in nodes.items()}

    def ids_of(names: set[int]) -> set[int]:
        return {ids[name] for name in names & ids.keys()}

    whole = ids_of(footprint.whole)
    in_part = ids.keys() - footprint.whole
    between = {(ids[a], ids[b]) for a, b in footprint.pairs if a in in_part and b in in_part}
    return located, WorkingSet(
        [*nodes.values(), *transaction.nodes(whole | ids_of(footprint.holders))],
        [
            *transaction.relationships_at(whole),
            *transaction.relationships_between(between),
            *transaction.relationships_from(ids_of(footprint.shared), LINK),
        ],
    )


def _lock_nodes(
    transaction: Transaction, footprint: Footprint, identities: Mapping[int, Identity], naming: Naming
) -> tuple[Located, dict[int, Node]]:
    """Also the node of each name that has exactly one."""
    keys = {identity.property for identity in identities.values() if identity.property}
    wanted = Projection(frozenset(keys | footprint.properties))
    keyed = {name: identity for name, identity in identities.items() if not identity.signature}
    # Most nodes still have the id of the audit, so those are locked while the search finds out which.
    by_key, at_hints = transaction.meanwhile(
        lambda other: with_their_keys(other, keyed),
        lambda: transaction.nodes({identity.hint for identity in keyed.values()}, wanted),
    )
    locked = {node.id: node for node in at_hints}
    located = locate(transaction, identities, by_key, naming, strictly=footprint.subjects)
    ids = {name: found[0] for name, found in located.items() if len(found) == 1}
    locked |= {node.id: node for node in transaction.nodes(set(ids.values()) - locked.keys(), wanted)}
    nodes = {}
    for name, number in ids.items():
        if number in locked and has_key(locked[number], identities[name]):
            nodes[name] = locked[number]
        else:
            located[name] = []
    return located, nodes
