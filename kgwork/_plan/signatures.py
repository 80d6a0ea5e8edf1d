"""Find the nodes of a plan again. Ids are reused, so an id alone proves nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from msgspec import structs

from kgwork._graph.model import Lookup, Node, Projection
from kgwork._graph.store import Transaction
from kgwork._graph.values import Key, Properties, digest, is_key, same
from kgwork._plan.repair import Identity, Naming

Located: TypeAlias = dict[int, list[int]]  # for each name, the ids of the nodes that fit it

_LONGEST_ANCHOR = 200
_CANDIDATES_AT_ONCE = 1_000


class _Signature(NamedTuple):
    content: str
    whole: str  # with the neighbours


def content_digest(labels: Sequence[str], properties: Properties) -> str:
    return digest([labels, properties])


def describe(transaction: Transaction, known: Mapping[int, Identity], naming: Naming) -> dict[int, Identity]:
    """Identities for nodes that no key singles out, given by id with what is known of them."""
    nodes = transaction.nodes(known)
    signatures = _signatures(transaction, nodes, naming)
    described = {}
    for node in nodes:
        identity = structs.replace(known[node.id], hint=node.id, signature=signatures[node.id].whole)
        if not identity.twins:
            candidates = (
                name for name in (*naming.properties, *sorted(node.properties)) if name.isidentifier()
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


def locate(
    transaction: Transaction,
    identities: Mapping[int, Identity],
    by_key: Located,
    naming: Naming,
    strictly: Collection[int],
) -> Located:
    """Add to `by_key` the nodes that are known by a signature. Anything but one id is a reason to skip."""
    keyless = {name: identity for name, identity in identities.items() if identity.signature}
    at_hint = _signed(transaction, {identity.hint for identity in keyless.values()}, naming)
    located = {
        name: [identity.hint]
        for name, identity in keyless.items()
        if identity.hint in at_hint and at_hint[identity.hint].whole == identity.signature
    }

    candidates = with_their_keys(
        transaction, {n: identity for n, identity in keyless.items() if n not in located}
    )
    taken = {node for nodes in located.values() for node in nodes}
    signed = _signed(transaction, {node for nodes in candidates.values() for node in nodes} - taken, naming)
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


def with_their_keys(transaction: Transaction, identities: Mapping[int, Identity]) -> Located:
    """The nodes that have each identity's key, in one query for each way of looking up."""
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


def has_key(node: Node, identity: Identity) -> bool:
    """The search for a key takes no lock, so the key is checked again under it."""
    labelled = identity.label is None or identity.label in node.labels
    return labelled and (
        identity.property is None or same(node.properties.get(identity.property), identity.key)
    )


def find_keys(
    transaction: Transaction, wanted: Collection[tuple[Lookup | None, Key | None]]
) -> dict[tuple[Lookup | None, Key | None], list[int]]:
    """The elements with each key, in one query for each way of looking up."""
    keys = defaultdict(set)
    for lookup, key in wanted:
        if lookup is not None and key is not None:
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


def _is_anchor(value: object) -> bool:
    return is_key(value) and len(str(value)) <= _LONGEST_ANCHOR


def _signed(transaction: Transaction, ids: Collection[int], naming: Naming) -> dict[int, _Signature]:
    ordered = sorted(ids)
    signatures: dict[int, _Signature] = {}
    for first in range(0, len(ordered), _CANDIDATES_AT_ONCE):
        nodes = transaction.nodes(ordered[first : first + _CANDIDATES_AT_ONCE])
        signatures |= _signatures(transaction, nodes, naming)
    return signatures


def _signatures(transaction: Transaction, nodes: Sequence[Node], naming: Naming) -> dict[int, _Signature]:
    """A neighbour counts by its labels and names, which no repair changes."""
    around: dict[int, list[str]] = {node.id: [] for node in nodes}
    relationships = transaction.relationships_at(around, Projection())
    ends = {end for relationship in relationships for end in (relationship.start, relationship.end)}
    known = {
        n.id: content_digest(n.labels, n.properties)
        for n in transaction.nodes(ends, Projection(frozenset(naming.properties)))
    }
    for relationship in relationships:
        if relationship.start in around:
            around[relationship.start].append(f"{relationship.type} to {known.get(relationship.end)}")
        if relationship.end in around:
            around[relationship.end].append(f"{relationship.type} from {known.get(relationship.start)}")
    contents = {node.id: content_digest(node.labels, node.properties) for node in nodes}
    return {node: _Signature(own, digest([own, sorted(around[node])])) for node, own in contents.items()}
