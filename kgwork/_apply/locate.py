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
    wanted = Projection(frozenset(footprint.properties))
    keyed = {name: identity for name, identity in identities.items() if not identity.signature}
    locked: dict[int, Node] = {}

    def lock(ids: dict[int, int]) -> dict[int, Node]:
        """By name, those that have their key. The search for it takes no lock, so it is checked again."""
        locked.update((node.id, node) for node in transaction.nodes({*ids.values()} - locked.keys(), wanted))
        return {
            name: node
            for name, number in ids.items()
            if (node := locked.get(number)) and _has_key(node, identities[name])
        }

    def read_at_hints() -> Subgraph | None:
        nodes = lock({name: identity.hint for name, identity in keyed.items()})
        return _read_around(transaction, footprint, nodes) if len(nodes) == len(identities) else None

    # Most nodes still have the id of the audit. So the work goes ahead, while the search looks for others.
    by_key, read = transaction.meanwhile(lambda other: with_their_keys(other, keyed), read_at_hints)
    located = locate(transaction, identities, by_key, naming, strictly=footprint.subjects)
    if read and all(located[name] == [identity.hint] for name, identity in keyed.items()):
        return located, read
    ids = {name: found[0] for name, found in located.items() if len(found) == 1}
    nodes = lock(ids)
    located |= {name: [] for name in ids.keys() - nodes.keys()}
    return located, _read_around(transaction, footprint, nodes)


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


def _read_around(transaction: Transaction, footprint: Footprint, nodes: Mapping[int, Node]) -> Subgraph:
    """These locked nodes, which are given by name, and the rest of the footprint."""

    def ids_of(names: set[int]) -> set[int]:
        return {nodes[name].id for name in names if name in nodes}

    whole, in_part = ids_of(footprint.whole), nodes.keys() - footprint.whole
    between = {(nodes[a].id, nodes[b].id) for a, b in footprint.pairs if a in in_part and b in in_part}
    return Subgraph(
        [*transaction.nodes(whole | ids_of(footprint.holders)), *nodes.values()],
        [
            *transaction.relationships_at(whole),
            *transaction.relationships_between(between),
            *transaction.relationships_from(ids_of(footprint.shared), LINK),
        ],
    )


def _has_key(node: Node, identity: Identity) -> bool:
    labelled = identity.label is None or identity.label in node.labels
    return labelled and (
        identity.property is None or same(node.properties.get(identity.property), identity.key)
    )
