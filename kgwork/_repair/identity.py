"""Find the nodes of a plan again. Ids are reused, so an id alone proves nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from kgwork._graph.model import Lookup, Node, Wanted
from kgwork._graph.store import Transaction
from kgwork._graph.values import Key, Properties, digest, is_key, same
from kgwork._repair.plan import Identity, Naming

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
    found = find_keys(transaction, [(each.lookup(), each.key) for each in described.values()])
    for number, identity in described.items():
        alone = found.get((identity.lookup(), identity.key)) == [number]
        identity.content = signatures[number].content if alone else None
    return described


def locate(
    transaction: Transaction, identities: Mapping[int, Identity], naming: Naming, strictly: Collection[int]
) -> dict[int, list[int]]:
    """The ids of the nodes that fit each identity now. Anything but one is a reason to skip."""
    keyless = {name: identity for name, identity in identities.items() if identity.signature}
    at_hint = _signed(transaction, {identity.hint for identity in keyless.values()}, naming)
    located = {
        name: [each.hint]
        for name, each in keyless.items()
        if each.hint in at_hint and at_hint[each.hint].whole == each.signature
    }

    searched = {name: identity for name, identity in identities.items() if name not in located}
    found = find_keys(transaction, [(each.lookup(), each.key) for each in searched.values()])
    candidates = {name: found.get((each.lookup(), each.key), []) for name, each in searched.items()}
    taken = {node for nodes in located.values() for node in nodes}
    signed = _signed(transaction, {n for name in keyless for n in candidates.get(name, [])} - taken, naming)
    for name, identity in searched.items():
        located[name] = nodes = candidates[name]
        if name in keyless:
            located[name] = [n for n in nodes if n in signed and signed[n].whole == identity.signature]
            # Any ingest gives a busy node new neighbours. One with no look-alike is known without them.
            if not located[name] and len(nodes) == 1 and name not in strictly:
                located[name] = [n for n in nodes if n in signed and signed[n].content == identity.content]

    # Two names for one node: it is unclear which of them it is.
    claims = Counter(nodes[0] for nodes in located.values() if len(nodes) == 1)
    return {name: nodes * claims[nodes[0]] if len(nodes) == 1 else nodes for name, nodes in located.items()}


def has_key(node: Node, identity: Identity) -> bool:
    """Keys are looked up before the lock is taken, so they are checked again under it."""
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
    found: dict[tuple[Lookup | None, Key | None], list[int]] = {}
    for lookup, values in keys.items():
        # An index can give an element twice while it is being changed.
        for key, element in dict.fromkeys(transaction.find(lookup, values)):
            found.setdefault((lookup, key), []).append(element)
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
    relationships = transaction.relationships_at(around, Wanted())
    ends = {end for each in relationships for end in (each.start, each.end)}
    known = {
        n.id: content_digest(n.labels, n.properties)
        for n in transaction.nodes(ends, Wanted(frozenset(naming.properties)))
    }
    for each in relationships:
        if each.start in around:
            around[each.start].append(f"{each.type} to {known.get(each.end)}")
        if each.end in around:
            around[each.end].append(f"{each.type} from {known.get(each.start)}")
    contents = {node.id: content_digest(node.labels, node.properties) for node in nodes}
    return {node: _Signature(own, digest([own, sorted(around[node])])) for node, own in contents.items()}
