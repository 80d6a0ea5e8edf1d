"""From a snapshot to findings and a plan that can be checked again later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from kgwork._audit.checks import check_links, check_support
from kgwork._audit.findings import Finding
from kgwork._audit.link_evidence import read_link_evidence
from kgwork._audit.snapshot import Snapshot, first_key, rows, wanted_properties
from kgwork._audit.support_evidence import read_support_evidence
from kgwork._graph.changes import DeleteNode, Edge
from kgwork._graph.store import WHOLE_PAGE_SIZE, Store, Transaction
from kgwork._graph.values import Properties, Value, byte_size, digest, same
from kgwork._progress import progress
from kgwork._repair.draft import Draft, documents_named
from kgwork._repair.identity import content_digest, describe
from kgwork._repair.link_planner import plan_links
from kgwork._repair.plan import PLAN_VERSION, Identity, Plan, Repair, edges_named, nodes_named
from kgwork._repair.support_planner import plan_support

T = TypeVar("T")

# Matches no content, so that apply skips a repair whose grounds moved between the scan and now.
_CHANGED = "changed during the audit"
_SHOWN_CHARACTERS = 2_000
_SHOWN_ITEMS = 20


@dataclass(frozen=True)
class Assessment:
    draft: Draft
    findings: list[Finding]
    has_sources: bool


def assess(snapshot: Snapshot, forget: Sequence[str] = ()) -> Assessment:
    """The pure part of an audit."""
    forgotten = documents_named(snapshot, forget)
    if snapshot.profile.rules == "links":
        links = read_link_evidence(snapshot)
        draft = plan_links(links, forgotten)
        return Assessment(draft, [*check_links(links), *draft.leftovers], links.has_sources())
    support = read_support_evidence(snapshot)
    draft = plan_support(support, forgotten)
    return Assessment(draft, [*check_support(support), *draft.leftovers], support.has_sources())


def seal(draft: Draft, store: Store) -> Plan:
    """Read whole the elements that the repairs touch, to know them again."""
    snapshot, profile = draft.snapshot, draft.snapshot.profile
    naming = tuple(dict.fromkeys(name for spec in profile.nodes.values() for name in (*spec.key, *spec.name)))
    with store.read() as transaction:
        _seal_deleted_nodes(transaction, snapshot, draft.repairs)
        _seal_edges(transaction, snapshot, draft.repairs)
        nodes = _identities(transaction, snapshot, nodes_named(draft.repairs), naming)
    return Plan(
        version=PLAN_VERSION,
        graph=snapshot.graph,
        profile=profile.name,
        protect=snapshot.protect,
        naming=naming,
        totals=draft.totals(),
        lookups=list(draft.lookups),
        nodes=nodes,
        repairs=draft.repairs,
    )


def _pages(items: Sequence[T], description: str) -> Iterator[Sequence[T]]:
    with progress(description, len(items), "elements") as bar:
        for first in range(0, len(items), WHOLE_PAGE_SIZE):
            yield (page := items[first : first + WHOLE_PAGE_SIZE])
            bar.update(len(page))


def _seal_deleted_nodes(transaction: Transaction, snapshot: Snapshot, repairs: list[Repair]) -> None:
    wanted, _ = wanted_properties(snapshot.profile, snapshot.protect)
    labels = dict(rows(snapshot.nodes, "labels"))
    deletions = [(r, change) for r in repairs for change in r.changes if isinstance(change, DeleteNode)]
    for page in _pages(deletions, "Recording nodes"):
        nodes = {node.id: node for node in transaction.nodes([change.node for _, change in page])}
        for repair, change in page:
            change.labels, change.digest = labels[change.node], _CHANGED
            if node := nodes.get(change.node):
                seen = {name: value for name, value in node.properties.items() if wanted.covers(name)}
                if same([node.labels, seen], [change.labels, snapshot.properties[node.id]]):
                    change.digest = content_digest(node.labels, node.properties)
                change.properties = _abridged(node.properties)
                repair.kilobytes += byte_size(node.properties) // 1024


def _seal_edges(transaction: Transaction, snapshot: Snapshot, repairs: list[Repair]) -> None:
    _, wanted = wanted_properties(snapshot.profile, snapshot.protect)
    edges: list[tuple[Repair, Edge, int]] = [
        (repair, edge, edge.id) for repair in repairs for edge in edges_named(repair) if edge.id is not None
    ]
    scanned = dict(rows(snapshot.relationships.loc[list({number for *_, number in edges})], "properties"))
    for page in _pages(edges, "Recording relationships"):
        current = {each.id: each for each in transaction.relationships({number for *_, number in page})}
        for repair, edge, number in page:
            edge.digest, edge.properties = _CHANGED, scanned[number]
            found = current.get(number)
            if not found or (found.start, found.type, found.end) != (edge.start, edge.type, edge.end):
                continue
            whole = found.type in wanted.whole_types
            seen = {name: value for name, value in found.properties.items() if whole or wanted.covers(name)}
            if same(seen, scanned[number]):
                edge.digest, edge.properties = digest(found.properties), _abridged(found.properties, edge.key)
                repair.kilobytes += byte_size(found.properties) // 1024


def _identities(
    transaction: Transaction, snapshot: Snapshot, named: set[int], naming: Sequence[str]
) -> dict[int, Identity]:
    identities, keyless = {}, []
    frame = snapshot.nodes.loc[sorted(named)]
    for node, name, role, labels, properties, repeated in rows(
        frame, "name", "role", "labels", "properties", "repeated"
    ):
        spec = snapshot.profile.nodes.get(role)
        if spec and not repeated and (key := first_key(properties, spec.key)):
            label = next(label for label in spec.labels if label in labels)
            identities[node] = Identity(name, node, label, *key)
        else:
            identities[node] = Identity(name, node, signature=_CHANGED)
            keyless.append(node)
    wanted, _ = wanted_properties(snapshot.profile, snapshot.protect)
    for page in _pages(keyless, "Recording neighbours"):
        described = describe(transaction, {node: snapshot.names[node] for node in page}, naming)
        for node in transaction.nodes(described, wanted):
            if same(node.properties, snapshot.properties[node.id]):
                identities[node.id] = described[node.id]
    return identities


def _abridged(properties: Properties, keep: str | None = None) -> Properties:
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
