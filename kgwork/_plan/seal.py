"""From a draft to a plan that can be checked again later."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypeVar

from msgspec import structs

from kgwork._base.progress import progress
from kgwork._base.stop import with_checkpoints
from kgwork._frameworks.companions.changes import DeleteRow
from kgwork._graph.changes import DeleteNode, Edge
from kgwork._graph.model import Lookup
from kgwork._graph.store import Store, Transaction, whole_pages
from kgwork._graph.values import Key, Properties, Value, byte_size, is_key, rough_size, same
from kgwork._plan.draft import Draft
from kgwork._plan.footprint import footprint_of
from kgwork._plan.repair import PLAN_VERSION, Identity, Naming, Plan, Repair, edges_named
from kgwork._plan.signatures import content_digest, describe
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.scan import wanted_properties
from kgwork._snapshot.snapshot import GraphSnapshot, rows
from kgwork._snapshot.source_text import texts_of

T = TypeVar("T")

# Matches no content, so that apply skips a repair whose grounds moved between the scan and now.
_CHANGED = "changed during the audit"
_SHOWN_CHARACTERS = 2_000
_SHOWN_ITEMS = 20


def seal(draft: Draft, store: Store) -> Plan:
    """Read whole the elements that the repairs touch, to know them again."""
    snapshot, profile = draft.snapshot, draft.snapshot.profile
    naming, companion = draft.naming, snapshot.outside and snapshot.outside.companion
    with store.read() as transaction:
        unsealed = [repair for repair in draft.repairs if not repair.edit]  # which has checksums of its own
        _seal_deleted_nodes(transaction, snapshot, unsealed, naming)
        _seal_edges(transaction, snapshot, unsealed, naming)
        nodes = _identities(
            transaction,
            snapshot,
            footprint_of(draft.repairs).nodes.union(*(group.nodes() for group in draft.groups))
            - draft.new_nodes.keys(),
            naming,
        )
    for deletion in (row for repair in draft.repairs for row in repair.rows if isinstance(row, DeleteRow)):
        deletion.shown = abridged(deletion.shown)
    return Plan(
        version=PLAN_VERSION,
        graph=snapshot.graph,
        profile=profile,
        tenant=snapshot.tenant,
        protect=snapshot.protect,
        naming=naming,
        sources=companion.location if companion and snapshot.graph.store != "folder" else None,
        texts=texts_of(profile),
        totals=draft.totals(),
        lookups=list(draft.lookups),
        nodes=nodes | draft.new_nodes,
        repairs=draft.repairs,
        groups=draft.groups,
        framework=snapshot.beside.name if snapshot.beside else None,
        forgotten=draft.forgotten,
        samples=draft.samples,
    )


def _pages(items: Sequence[T], description: str) -> Iterator[Sequence[T]]:
    with progress(description, len(items), "elements") as bar:
        for page in with_checkpoints(whole_pages(items)):
            yield page
            bar.update(len(page))


def _seal_deleted_nodes(
    transaction: Transaction, snapshot: GraphSnapshot, repairs: list[Repair], naming: Naming
) -> None:
    wanted, _ = wanted_properties(snapshot.profile, snapshot.protect)
    deletions = [(r, change) for r in repairs for change in r.changes if isinstance(change, DeleteNode)]
    for page in _pages(deletions, "Recording nodes"):
        nodes = {node.id: node for node in transaction.nodes([change.node for _, change in page])}
        for repair, change in page:
            change.labels, change.digest = snapshot.labels[change.node], _CHANGED
            if node := nodes.get(change.node):
                seen = wanted.view(node.properties)
                if same([node.labels, seen], [change.labels, snapshot.properties[node.id]]):
                    change.digest = content_digest(node.labels, node.properties, naming)
                change.properties = abridged(node.properties)
                repair.kilobytes += rough_size(node.properties) // 1024


def _seal_edges(
    transaction: Transaction, snapshot: GraphSnapshot, repairs: list[Repair], naming: Naming
) -> None:
    _, wanted = wanted_properties(snapshot.profile, snapshot.protect)
    edges: list[tuple[Repair, Edge, int]] = [
        (repair, edge, edge.id) for repair in repairs for edge in edges_named(repair) if edge.id is not None
    ]
    scanned = dict(rows(snapshot.relationships.loc[list({number for *_, number in edges})], "properties"))
    for repair, edge, number in edges:
        if edge.type in wanted.whole_types:  # the scan has read all there is
            _record(repair, edge, scanned[number], naming)
    unread = [edge for edge in edges if edge[1].type not in wanted.whole_types]
    for page in _pages(unread, "Recording relationships"):
        current = {
            relationship.id: relationship
            for relationship in transaction.relationships({number for *_, number in page})
        }
        for repair, edge, number in page:
            edge.digest, edge.properties = _CHANGED, scanned[number]
            found = current.get(number)
            if not found or (found.start, found.type, found.end) != (edge.start, edge.type, edge.end):
                continue
            if same(wanted.view(found.properties), scanned[number]):
                _record(repair, edge, found.properties, naming)


def _record(repair: Repair, edge: Edge, properties: Properties, naming: Naming) -> None:
    edge.digest, edge.properties = naming.digest(properties), abridged(properties, edge.key)
    repair.kilobytes += rough_size(properties) // 1024


def _identities(
    transaction: Transaction, snapshot: GraphSnapshot, named: set[int], naming: Naming
) -> dict[int, Identity]:
    identities = dict(_by_key(snapshot, named, naming))
    wanted, _ = wanted_properties(snapshot.profile, snapshot.protect)
    for page in _pages(
        [node for node, identity in identities.items() if identity.signature], "Recording neighbours"
    ):
        described = describe(transaction, {node: identities[node] for node in page}, naming)
        for node in transaction.nodes(described, wanted):
            if same(node.properties, snapshot.properties[node.id]):
                identities[node.id] = described[node.id]
    return identities


def _by_key(snapshot: GraphSnapshot, named: set[int], naming: Naming) -> Iterator[tuple[int, Identity]]:
    """A node that its key does not single out is marked as needing a signature."""

    by_labels = defaultdict(list)
    for _, labels, values in rows(snapshot.nodes[snapshot.nodes.index >= 0], "labels", "properties"):
        by_labels[labels].append(values)

    @cache
    def uses(lookup: Lookup) -> Counter[Key]:
        alike = (every for labels, every in by_labels.items() if lookup.label in (None, *labels))
        return Counter(filter(is_key, [values.get(lookup.property) for every in alike for values in every]))

    specs = snapshot.profile.nodes
    # A node outside the profile, such as a user or a topic, often has a key of the same name as those in it.
    usual = [name for spec in specs.values() for name in spec.key]
    columns = "name", "role", "label", "labels", "properties"
    for node, name, role, label, labels, properties in rows(snapshot.nodes.loc[sorted(named)], *columns):
        key = first_key(properties, specs[role].key if role else usual)
        identity = Identity(name, node, label or next(iter(labels), None), *key) if key else None
        if key and identity:
            identity.twins = sum(uses(lookup)[key[1]] for lookup in naming.rivals(identity))
        if identity is None or (role is None and identity.twins > 1):
            yield node, Identity(name, node, signature=_CHANGED, twins=0)
        else:
            yield node, identity if identity.twins == 1 else structs.replace(identity, signature=_CHANGED)


def abridged(properties: Properties, keep: str | None = None) -> Properties:
    """Enough for a reviewer. The journal takes the whole, under the lock."""
    return {name: value if name == keep else _shortened(value) for name, value in sorted(properties.items())}


def _shortened(value: Value) -> Value:
    if isinstance(value, list) and len(value) > _SHOWN_ITEMS:
        return f"a list of {len(value):,} values"
    if isinstance(value, dict) and byte_size(value) > _SHOWN_CHARACTERS:
        return f"a large value of type {next(iter(value))}"
    if isinstance(value, str) and len(value) > _SHOWN_CHARACTERS:
        return f"{value[:_SHOWN_CHARACTERS]}… ({len(value):,} characters)"
    return value
