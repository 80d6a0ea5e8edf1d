"""Know a node that no key singles out, by a hash of its content and its neighbours."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from kgwork._graph.model import Node, Projection
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, digest, is_key
from kgwork._plan.key_search import with_their_keys
from kgwork._plan.repair import Identity, Naming

UNSIGNED = "not signed yet"  # as a signature: it matches no node, and `describe` replaces it
_LONGEST_ANCHOR = 200
_CANDIDATES_AT_ONCE = 1_000


class Signature(NamedTuple):
    content: str
    whole: str  # with the neighbours


def content_digest(labels: Sequence[str], properties: Properties, naming: Naming) -> str:
    return digest([labels, naming.content(properties)])


def describe(transaction: Transaction, known: Mapping[int, Identity], naming: Naming) -> dict[int, Identity]:
    """Identities for nodes that no key singles out, given by id with what is known of them."""
    nodes = transaction.nodes(known)
    signatures = _signatures(transaction, nodes, naming)
    described = {}
    for node in nodes:
        identity = structs.replace(known[node.id], hint=node.id, signature=signatures[node.id].whole)
        if not identity.twins:
            candidates = (
                name
                for name in (*naming.properties, *sorted(naming.content(node.properties)))
                if name.isidentifier()
            )
            identity.property = next(
                (name for name in candidates if _is_anchor(node.properties.get(name))), None
            )
            identity.label = node.labels[0] if node.labels else None
            identity.key = node.properties.get(identity.property or "")
        described[node.id] = identity
    for number, found in with_their_keys(transaction, described).items():
        described[number].content = signatures[number].content if found == [number] else None
    return described


def _is_anchor(value: object) -> bool:
    return is_key(value) and len(str(value)) <= _LONGEST_ANCHOR


def signatures_of(transaction: Transaction, ids: Collection[int], naming: Naming) -> dict[int, Signature]:
    ordered = sorted(ids)
    signatures: dict[int, Signature] = {}
    for first in range(0, len(ordered), _CANDIDATES_AT_ONCE):
        nodes = transaction.nodes(ordered[first : first + _CANDIDATES_AT_ONCE])
        signatures |= _signatures(transaction, nodes, naming)
    return signatures


def _signatures(transaction: Transaction, nodes: Sequence[Node], naming: Naming) -> dict[int, Signature]:
    """A neighbour counts by its labels and names. A batch that changes those describes the node again."""
    around: dict[int, list[str]] = {node.id: [] for node in nodes}
    relationships = transaction.relationships_at(around, Projection())
    ends = {end for relationship in relationships for end in (relationship.start, relationship.end)}
    known = {
        n.id: content_digest(n.labels, n.properties, naming)
        for n in transaction.nodes(ends, Projection(frozenset(naming.properties)))
    }
    for relationship in relationships:
        if relationship.start in around:
            around[relationship.start].append(f"{relationship.type} to {known.get(relationship.end)}")
        if relationship.end in around:
            around[relationship.end].append(f"{relationship.type} from {known.get(relationship.start)}")
    contents = {node.id: content_digest(node.labels, node.properties, naming) for node in nodes}
    return {node: Signature(own, digest([own, sorted(around[node])])) for node, own in contents.items()}
