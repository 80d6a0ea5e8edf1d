"""Find the nodes of a run again, and lock them. Ids are reused, so an id alone proves nothing."""

from collections import Counter
from collections.abc import Collection, Mapping

from kgwork._graph.model import Node, Projection, Subgraph
from kgwork._graph.store import Transaction
from kgwork._graph.values import same
from kgwork._plan.footprint import Footprint
from kgwork._plan.key_search import Located, with_their_keys
from kgwork._plan.repair import Identity, Naming
from kgwork._plan.signatures import signatures_of
from kgwork._provenance.contributions import LINK


def lock_and_read(
    transaction: Transaction, footprint: Footprint, identities: Mapping[int, Identity], naming: Naming
) -> tuple[Located, Subgraph]:
    """`footprint.properties` must hold the keys. A node that is read whole comes before its part."""
    located, nodes = _lock_nodes(transaction, footprint, identities, naming)
    ids = {name: node.id for name, node in nodes.items()}

    def ids_of(names: set[int]) -> set[int]:
        return {ids[name] for name in names & ids.keys()}

    whole = ids_of(footprint.whole)
    in_part = ids.keys() - footprint.whole
    between = {(ids[a], ids[b]) for a, b in footprint.pairs if a in in_part and b in in_part}
    return located, Subgraph(
        [*transaction.nodes(whole | ids_of(footprint.holders)), *nodes.values()],
        [
            *transaction.relationships_at(whole),
            *transaction.relationships_between(between),
            *transaction.relationships_from(ids_of(footprint.shared), LINK),
        ],
    )


def locate(
    transaction: Transaction,
    identities: Mapping[int, Identity],
    by_key: Located,
    naming: Naming,
    strictly: Collection[int],
) -> Located:
    """Add to `by_key` the nodes that are known by a signature. Anything but one id is a reason to skip."""
    keyless = {name: identity for name, identity in identities.items() if identity.signature}
    at_hint = signatures_of(transaction, {identity.hint for identity in keyless.values()}, naming)
    located = {
        name: [identity.hint]
        for name, identity in keyless.items()
        if identity.hint in at_hint and at_hint[identity.hint].whole == identity.signature
    }

    candidates = with_their_keys(
        transaction, {n: identity for n, identity in keyless.items() if n not in located}
    )
    taken = {node for nodes in located.values() for node in nodes}
    signed = signatures_of(
        transaction, {node for nodes in candidates.values() for node in nodes} - taken, naming
    )
    for name, nodes in candidates.items():
        located[name] = [n for n in nodes if n in signed and signed[n].whole == keyless[name].signature]
        # Any ingest gives a busy node new neighbours. One with no look-alike is known without them.
        if not located[name] and len(nodes) == 1 and name not in strictly:
            located[name] = [n for n in nodes if n in signed and signed[n].content == keyless[name].content]

    # Two names for one node: it is unclear which of them it is.
    located |= by_key
    claims = Counter([nodes[0] for nodes in located.values() if len(nodes) == 1])
    if claims.total() == len(claims):
        return located
    return {name: nodes * claims[nodes[0]] if len(nodes) == 1 else nodes for name, nodes in located.items()}


def signed_neighbours(
    transaction: Transaction, nodes: Collection[int], signed: Mapping[int, Identity], naming: Naming
) -> dict[int, int]:
    """By id, the names of those `signed` nodes that are next to these nodes, and as they were described."""
    relationships = transaction.relationships_at(nodes, Projection()) if signed else []
    around = {end for relationship in relationships for end in (relationship.start, relationship.end)}
    near = {
        name: signed[name]
        for name, found in with_their_keys(transaction, signed).items()
        if not around.isdisjoint([signed[name].hint, *found])
    }
    located = locate(transaction, near, {}, naming, strictly=near)
    return {found[0]: name for name, found in located.items() if len(found) == 1 and found[0] in around}


def _lock_nodes(
    transaction: Transaction, footprint: Footprint, identities: Mapping[int, Identity], naming: Naming
) -> tuple[Located, dict[int, Node]]:
    """Also the node of each name that has exactly one."""
    wanted = Projection(frozenset(footprint.properties))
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
        if number in locked and _has_key(locked[number], identities[name]):
            nodes[name] = locked[number]
        else:
            located[name] = []
    return located, nodes


def _has_key(node: Node, identity: Identity) -> bool:
    """The search for a key takes no lock, so the key is checked again under it."""
    labelled = identity.label is None or identity.label in node.labels
    return labelled and (
        identity.property is None or same(node.properties.get(identity.property), identity.key)
    )
