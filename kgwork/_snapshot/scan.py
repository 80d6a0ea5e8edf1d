"""Take a snapshot: read what the profile needs of the graph, and of the sources outside it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, listing
from kgwork._base.progress import progress
from kgwork._base.stop import with_checkpoints
from kgwork._frameworks.address import address_in
from kgwork._frameworks.companions.protocol import Companion
from kgwork._frameworks.connect import beside, open_companion, open_database
from kgwork._frameworks.folders.folder_swap import require_finished
from kgwork._frameworks.origin import FORMAT_PROPERTY, ORIGIN, WHOLE_PROPERTY
from kgwork._graph.model import GraphInfo, Node, Projection, Subgraph
from kgwork._graph.store import RUN_MARK, Store
from kgwork._graph.values import Properties
from kgwork._profiles.embedded import stand_in_mark
from kgwork._profiles.schema import EDITED, MERGED_FROM, Profile, Selector
from kgwork._provenance.contributions import ENABLED, OWNER
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._snapshot.columns import having, labelled, rows, values_of
from kgwork._snapshot.snapshot import Element, GraphSnapshot, Shares
from kgwork._snapshot.tables import Gathered, described, held_to, with_roles


def wanted_properties(profile: Profile, protect: Sequence[Selector]) -> tuple[Projection, Projection]:
    """What an audit reads of nodes, and of relationships."""
    used: set[tuple[str, str | None]] = {("fact", profile.facts.key), ("fact", profile.facts.type)}
    for rule in (*profile.references, *profile.back_references):
        used |= {(rule.on, rule.property), (rule.to, rule.by)}
        used |= {(rule.on, place.property) for place in (rule.cut_mark, rule.full_list) if place}
    if profile.is_own_schema:  # what a commit writes
        used |= {("fact", "id"), ("fact", OWNER), ("chunk", OWNER), ("document", ENABLED)}
    used |= {("entity", name) for name in ALIAS_PROPERTIES}
    used |= {("fact", EDITED), ("fact", MERGED_FROM if profile.merge.one_fact else None)}
    used |= {
        (role, name) for naming in profile.file_names for role in naming.on for name in naming.properties
    }
    on_facts = {name for role, name in used if role == "fact"}
    on_nodes = {name for role, name in used if role != "fact"} | {
        profile.tenant,
        profile.unfinished,
        FORMAT_PROPERTY,
        WHOLE_PROPERTY,
    }
    if status := profile.document_status:
        on_nodes |= {status.property, status.original}
    if hierarchy := profile.hierarchy:
        on_nodes |= {*hierarchy.number, hierarchy.parent, hierarchy.children}
    on_nodes.add(profile.short_id)
    on_facts.add(profile.short_id)
    on_nodes |= {name for link in profile.links for name in link.copies}
    on_nodes |= {name for selector in protect for name in selector.properties}
    noted: set[str] = set()
    for spec in profile.nodes.values():
        on_nodes |= {*spec.key, *spec.name, *spec.stub_lacks, spec.type, spec.standalone}
        noted |= {*spec.has, *spec.lacks, *spec.prose, *spec.embeddings, *map(stand_in_mark, spec.embeddings)}
        noted |= {spec.text} if spec.text else set()
    vectors = profile.facts.embeddings
    # A link that is moved takes its properties along.
    moved = frozenset(link.type for link in profile.links if profile.is_own_schema)
    return (
        Projection(frozenset(filter(None, on_nodes)), profile.attribute_prefix, noted=frozenset(noted)),
        Projection(
            frozenset(filter(None, on_facts)),
            whole_types=moved,
            noted=frozenset([*profile.facts.prose, *vectors, *map(stand_in_mark, vectors)]),
        ),
    )


def take_snapshot(
    store: Store,
    profile: Profile,
    protect: Sequence[Selector] = (),
    *,
    sources: str | None = None,
    tenant: str | None = None,
) -> GraphSnapshot:
    if tenant is not None and not (profile.tenant or profile.tenant_is_label):
        raise KgworkError(f"The profile {profile.name} has no tenants. Leave out --tenant.")
    protect, graph = (*profile.protect, *protect), store.info()
    if sources and graph.store == "folder":
        raise KgworkError(f"{graph.location} holds its own sources. Leave out --sources.")
    companion = _open_sources(store, profile, sources, tenant) if sources else open_companion(store, None)
    outside = OutsideSources(companion) if companion and profile.has_outside_sources else None
    gathered = _read(store, graph, profile, protect)
    if outside:
        wanted, _ = wanted_properties(profile, protect)
        gathered.add_nodes(_outside_nodes(outside, profile, gathered.nodes(), wanted))
    frame, relationships = described(gathered.nodes(), profile, protect), gathered.relationships()
    if companion and tenant is not None and "://" not in companion.location:
        _require_own_sources(frame, profile, Path(companion.location), tenant)
    frame = held_to(frame, tenant)
    if require_tenant := getattr(companion, "require_tenant", None):
        for own in set(frame.loc[frame["examined"] & (frame["role"] == "entity"), "tenant"]):
            require_tenant(own)
    snapshot = GraphSnapshot(
        graph, profile, protect, frame, with_roles(relationships, frame, profile), outside, tenant
    )
    # An imported graph carries its own rows, and a folder that it came from is written by an export.
    is_imported = any(ORIGIN in labels for labels in having(frame, FORMAT_PROPERTY)["labels"])
    if is_imported or not (kept := beside(companion, profile.companions)):
        return snapshot
    with store.read() as transaction:
        is_half_applied = any(map(RUN_MARK.fullmatch, transaction.marks()))
    sign = kept.framework.sign_of_work(kept.companion)
    return dataclasses.replace(snapshot, beside=kept, sign_of_work=sign, is_half_applied=is_half_applied)


def with_shares(snapshot: GraphSnapshot, shares: Shares) -> GraphSnapshot:
    """The same snapshot, in which the nodes that only other profiles describe have no role."""
    frame = described(snapshot.nodes, snapshot.profile, snapshot.protect, shares.left_out)
    frame = held_to(frame, snapshot.tenant)
    relationships = with_roles(snapshot.relationships, frame, snapshot.profile)
    return dataclasses.replace(
        snapshot,
        nodes=frame,
        relationships=relationships,
        left_out=shares.left_out,
        supported_elsewhere=_shared(shares, frame, relationships),
    )


def as_seen_by(store: Store, graph: GraphInfo, profile: Profile) -> GraphSnapshot:
    """The whole graph, whatever its tenants."""
    profile = structs.replace(profile, tenant=None, tenant_is_label=False)
    return _whole(_read(store, graph, profile, profile.protect), graph, profile, profile.protect)


def snapshot_of(graph: GraphInfo, profile: Profile, part: Subgraph) -> GraphSnapshot:
    """Of elements that have been read already, in a graph with no tenants and no sources outside it."""
    gathered = Gathered()
    gathered.add_nodes(part.nodes)
    gathered.add_relationships(part.relationships)
    return _whole(gathered, graph, profile, ())


def _whole(
    gathered: Gathered, graph: GraphInfo, profile: Profile, protect: tuple[Selector, ...]
) -> GraphSnapshot:
    nodes = held_to(described(gathered.nodes(), profile, protect), None)
    return GraphSnapshot(graph, profile, protect, nodes, with_roles(gathered.relationships(), nodes, profile))


def _shared(shares: Shares, nodes: pd.DataFrame, relationships: pd.DataFrame) -> dict[Element, str]:
    """What another profile supports, of the elements that have a role in this one."""
    with_role = nodes[nodes.index.isin(shares.nodes) & nodes["role"].notna()]
    facts = relationships.index[relationships["fact"] & relationships.index.isin(shares.facts)]
    shared = {(role, node): shares.nodes[node] for node, role in rows(with_role, "role")}
    return shared | {("fact", fact): shares.facts[fact] for fact in facts.tolist()}


def _read(store: Store, graph: GraphInfo, profile: Profile, protect: Sequence[Selector]) -> Gathered:
    on_nodes, on_relationships = wanted_properties(profile, protect)
    gathered = Gathered()
    with (
        store.read() as transaction,
        progress("Reading", graph.nodes + graph.relationships, "elements") as bar,
    ):
        for page in with_checkpoints(transaction.scan(on_nodes, on_relationships)):
            gathered.add_nodes(page.nodes)
            gathered.add_relationships(page.relationships)
            bar.update(len(page.nodes) + len(page.relationships))
    return gathered


def _open_sources(store: Store, profile: Profile, sources: str, tenant: str | None) -> Companion | None:
    if not profile.has_outside_sources:
        raise KgworkError(f"The profile {profile.name} keeps its sources in the graph. Leave out --sources.")
    if address := address_in(sources):
        if profile.companions != "lightrag":
            raise KgworkError(f"The profile {profile.name} reads its sources from files. Name their folder.")
        return open_database(address, tenant)
    folder = Path(sources)
    folder = folder / tenant if tenant and (folder / tenant).is_dir() else folder
    companion = open_companion(store, str(folder))
    files = profile.nodes[profile.source_role].files
    if not any((folder / file).is_file() for file in files):
        below = sorted(path.parent.name for file in files for path in folder.glob(f"*/{file}"))
        way_out = f"Name one of its subfolders: {listing(below)}" if below else "Check --sources"
        raise KgworkError(f"{sources} has no {' or '.join(files)}. {way_out}.")
    require_finished(folder)
    return companion


def _require_own_sources(nodes: pd.DataFrame, profile: Profile, folder: Path, tenant: str) -> None:
    """Another tenant's sources would make this one's references look dead."""
    tenants = set(nodes.loc[nodes["role"] == "entity", "tenant"])
    is_default = tenant == profile.default_tenant and folder.name not in tenants
    if tenant in tenants and len(tenants) > 1 and folder.name != tenant and not is_default:
        raise KgworkError(
            f"{folder} may hold another tenant's sources. "
            f"Give --sources the folder named {tenant!r}, or the one above it."
        )


def _outside_nodes(
    outside: OutsideSources, profile: Profile, inside: pd.DataFrame, wanted: Projection
) -> list[Node]:
    nodes: list[Node] = []
    for spec in profile.nodes.values():
        merged: dict[str, Properties] = {}
        for file in spec.files:
            for key, row in outside.rows(file).items():
                given = {name: value for name, value in row.items() if value is not None}
                merged.setdefault(key, {}).update(wanted.view(given), **{spec.key[0]: key})
        if merged:
            label, name = spec.labels[0], spec.key[0]
            imported = {str(key) for _, key in values_of(inside[labelled(inside, label)], name)}
            for key in sorted(merged.keys() - imported):
                nodes.append(Node(-1 - len(nodes), (label,), merged[key]))
    return nodes
