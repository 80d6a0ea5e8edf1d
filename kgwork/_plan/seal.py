"""From a draft to a plan that can be checked again later."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TypeVar

import numpy as np
from msgspec import structs

from kgwork._base.arrays import Numbers, joined, numbers, pages
from kgwork._base.progress import progress
from kgwork._base.stop import with_checkpoints
from kgwork._frameworks.companions.changes import DeleteRow
from kgwork._graph.changes import DeleteNode, Edge
from kgwork._graph.model import Lookup
from kgwork._graph.store import Store, Transaction, whole_pages
from kgwork._graph.values import Key, Properties, Value, byte_size, is_key, rough_size, same
from kgwork._plan.draft import Draft
from kgwork._plan.footprint import footprint_of
from kgwork._plan.packing import Identities
from kgwork._plan.repair import PLAN_VERSION, Identity, Naming, Plan, Repair, edges_named
from kgwork._plan.signatures import content_digest, describe
from kgwork._snapshot.columns import labelled, properties_in, rows, values_of
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.scan import wanted_properties
from kgwork._snapshot.snapshot import GraphSnapshot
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
    named = [numbers(group.nodes()) for group in draft.groups]
    with store.read() as transaction, progress("Recording", len(draft.repairs), "repairs") as bar:
        for page in draft.repairs.edit():
            unsealed = [repair for repair in page if not repair.edit]  # which has checksums of its own
            _seal_deleted_nodes(transaction, snapshot, unsealed, naming)
            _seal_edges(transaction, snapshot, unsealed, naming)
            for deletion in (row for repair in page for row in repair.rows if isinstance(row, DeleteRow)):
                deletion.shown = abridged(deletion.shown)
            named.append(numbers(footprint_of(page).nodes))
            bar.update(len(page))
        stored = np.setdiff1d(joined(named), numbers(draft.new_nodes))
        nodes = Identities(
            chain(_identities(transaction, snapshot, stored, naming), draft.new_nodes.values())
        )
    draft.repairs.is_sealed = True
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
        nodes=nodes,
        repairs=draft.repairs,
        groups=draft.groups,
        framework=snapshot.beside.name if snapshot.beside else None,
        forgotten=draft.forgotten,
        samples=draft.samples,
    )


def _pages(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return with_checkpoints(whole_pages(items))


def _seal_deleted_nodes(
    transaction: Transaction, snapshot: GraphSnapshot, repairs: list[Repair], naming: Naming
) -> None:
    wanted, _ = wanted_properties(snapshot.profile, snapshot.protect)
    deletions = [(r, change) for r in repairs for change in r.changes if isinstance(change, DeleteNode)]
    for page in _pages(deletions):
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
    every = ((repair, edge) for repair in repairs for edge in edges_named(repair))
    edges = [(repair, edge, edge.id) for repair, edge in every if edge.id is not None]
    every_one, wanted_ids = snapshot.relationships, numbers(number for *_, number in edges)
    stored = properties_in(every_one).take(every_one.index.to_numpy().searchsorted(wanted_ids))
    scanned = dict(zip(wanted_ids.tolist(), stored, strict=True))
    for repair, edge, number in edges:
        if edge.type in wanted.whole_types:  # the scan has read all there is
            _record(repair, edge, scanned[number], naming)
    unread = [edge for edge in edges if edge[1].type not in wanted.whole_types]
    for page in _pages(unread):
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
    edge.digest, edge.properties = naming.digest(properties), properties and abridged(properties, edge.key)
    if properties:
        repair.kilobytes += rough_size(properties) // 1024


def _identities(
    transaction: Transaction, snapshot: GraphSnapshot, named: Numbers, naming: Naming
) -> Iterator[Identity]:
    wanted, _ = wanted_properties(snapshot.profile, snapshot.protect)
    for identities in _by_key(snapshot, named, naming):
        for page in _pages([node for node, identity in identities.items() if identity.signature]):
            described = describe(transaction, {node: identities[node] for node in page}, naming)
            for node in transaction.nodes(described, wanted):
                if same(node.properties, snapshot.properties[node.id]):
                    identities[node.id] = described[node.id]
        yield from identities.values()


def _by_key(snapshot: GraphSnapshot, named: Numbers, naming: Naming) -> Iterator[dict[int, Identity]]:
    """In pages."""
    nodes = snapshot.nodes

    @cache
    def used(lookup: Lookup) -> Numbers:
        """The hash of each node's key, sorted."""
        alike = nodes[["properties"]][
            (nodes.index >= 0) & (lookup.label is None or labelled(nodes, lookup.label))
        ]
        return np.sort(numbers(_hashed(key) for _, key in values_of(alike, lookup.property) if is_key(key)))

    specs = snapshot.profile.nodes
    # A node outside the profile, such as a user or a topic, often has a key of the same name as those in it.
    usual = [name for spec in specs.values() for name in spec.key]
    columns = "name", "role", "label", "labels", "properties"
    for page in pages(len(named)):
        found, roles, alike = [], [], defaultdict(list)
        for node, name, role, label, labels, properties in rows(
            nodes.iloc[snapshot.places.of(named[page])], *columns
        ):
            key = first_key(properties, specs[role].key if role else usual)
            found.append(Identity(name, node, label or next(iter(labels), None), *key or ()))
            roles.append(role)
            alike[found[-1].label, found[-1].property].append(found[-1])
        for kind in alike.values():
            hashes, twins = numbers(_hashed(identity.key) for identity in kind), np.zeros(len(kind), int)
            for every in map(used, naming.rivals(kind[0])):
                twins += every.searchsorted(hashes, "right") - every.searchsorted(hashes)
            for identity, count in zip(kind, twins.tolist(), strict=True):
                identity.twins = count
        yield {identity.hint: _marked(identity, role) for identity, role in zip(found, roles, strict=True)}


def _marked(identity: Identity, role: str | None) -> Identity:
    """One that its key does not single out needs a signature."""
    if identity.property is None or (role is None and identity.twins > 1):
        identity = Identity(identity.name, identity.hint, twins=0)
    return identity if identity.twins == 1 else structs.replace(identity, signature=_CHANGED)


def _hashed(key: Key | None) -> int:
    return hash(repr(key))  # 1 is not "1", and Python gives -1 the hash of -2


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
