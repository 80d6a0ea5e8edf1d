"""Take a snapshot: read what the profile needs of the graph, and of the sources outside it."""

from __future__ import annotations

import dataclasses
import sys
from array import array
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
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
from kgwork._graph.model import GraphInfo, Node, Projection, Relationship, Subgraph
from kgwork._graph.store import RUN_MARK, Store
from kgwork._graph.values import Properties
from kgwork._profiles.embedded import stand_in_mark
from kgwork._profiles.schema import EDITED, MERGED_FROM, Profile, Selector
from kgwork._provenance.contributions import ENABLED, OWNER
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._snapshot.roles import describe_nodes, tenants_of
from kgwork._snapshot.snapshot import Element, GraphSnapshot, Shares, rows


class _Relationships:
    """As columns, since an object for each would take five times the memory."""

    def __init__(self) -> None:
        self.ids, self.starts, self.ends = array("q"), array("q"), array("q")
        self.types: list[str] = []
        self.properties: list[Properties] = []
        self._none: Properties = {}  # shared by the many that have none

    def add(self, page: Sequence[Relationship]) -> None:
        self.ids.extend([element.id for element in page])
        self.starts.extend([element.start for element in page])
        self.ends.extend([element.end for element in page])
        self.types += [sys.intern(element.type) for element in page]
        self.properties += [element.properties or self._none for element in page]

    def frame(self) -> pd.DataFrame:
        ids, starts, ends = map(np.asarray, (self.ids, self.starts, self.ends))
        columns = {"type": self.types, "start": starts, "end": ends, "properties": self.properties}
        return _frame(ids, columns, start=int, end=int)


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
    nodes, relationships = _read(store, graph, profile, protect)
    if outside:
        nodes += _outside_nodes(outside, profile, nodes, wanted_properties(profile, protect)[0])
    frame = _node_frame(nodes, profile, protect)
    if companion and tenant is not None and "://" not in companion.location:
        _require_own_sources(frame, profile, Path(companion.location), tenant)
    frame = _hold_to(frame, tenant)
    if require_tenant := getattr(companion, "require_tenant", None):
        for own in set(frame.loc[frame["examined"] & (frame["role"] == "entity"), "tenant"]):
            require_tenant(own)
    snapshot = GraphSnapshot(
        graph, profile, protect, frame, _with_roles(relationships, frame, profile), outside, tenant
    )
    # An imported graph carries its own rows, and a folder that it came from is written by an export.
    is_imported = any(FORMAT_PROPERTY in node.properties for node in nodes if ORIGIN in node.labels)
    if is_imported or not (kept := beside(companion, profile.companions)):
        return snapshot
    with store.read() as transaction:
        is_half_applied = any(map(RUN_MARK.fullmatch, transaction.marks()))
    sign = kept.framework.sign_of_work(kept.companion)
    return dataclasses.replace(snapshot, beside=kept, sign_of_work=sign, is_half_applied=is_half_applied)


def with_shares(snapshot: GraphSnapshot, shares: Shares) -> GraphSnapshot:
    """The same snapshot, in which the nodes that only other profiles describe have no role."""
    nodes = [Node(*row) for row in rows(snapshot.nodes, "labels", "properties")]
    frame = _node_frame(nodes, snapshot.profile, snapshot.protect, shares.left_out)
    frame = _hold_to(frame, snapshot.tenant)
    relationships = _with_roles(snapshot.relationships, frame, snapshot.profile)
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
    nodes, relationships = _read(store, graph, profile, profile.protect)
    frame = _hold_to(_node_frame(nodes, profile, profile.protect), None)
    return GraphSnapshot(graph, profile, profile.protect, frame, _with_roles(relationships, frame, profile))


def snapshot_of(graph: GraphInfo, profile: Profile, part: Subgraph) -> GraphSnapshot:
    """Of elements that have been read already, in a graph with no tenants and no sources outside it."""
    relationships = _Relationships()
    relationships.add(part.relationships)
    frame = _hold_to(_node_frame(part.nodes, profile, ()), None)
    return GraphSnapshot(graph, profile, (), frame, _with_roles(relationships.frame(), frame, profile))


def _shared(shares: Shares, nodes: pd.DataFrame, relationships: pd.DataFrame) -> dict[Element, str]:
    """What another profile supports, of the elements that have a role in this one."""
    with_role = nodes[nodes.index.isin(shares.nodes) & nodes["role"].notna()]
    facts = relationships.index[relationships["fact"] & relationships.index.isin(shares.facts)]
    shared = {(role, node): shares.nodes[node] for node, role in rows(with_role, "role")}
    return shared | {("fact", fact): shares.facts[fact] for fact in facts.tolist()}


def _read(
    store: Store, graph: GraphInfo, profile: Profile, protect: Sequence[Selector]
) -> tuple[list[Node], pd.DataFrame]:
    on_nodes, on_relationships = wanted_properties(profile, protect)
    nodes: list[Node] = []
    relationships = _Relationships()
    with (
        store.read() as transaction,
        progress("Reading", graph.nodes + graph.relationships, "elements") as bar,
    ):
        for page in with_checkpoints(transaction.scan(on_nodes, on_relationships)):
            nodes += page.nodes
            relationships.add(page.relationships)
            bar.update(len(page.nodes) + len(page.relationships))
    return nodes, relationships.frame()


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
    outside: OutsideSources, profile: Profile, inside: list[Node], wanted: Projection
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
            imported = {str(node.properties.get(name)) for node in inside if label in node.labels}
            for key in sorted(merged.keys() - imported):
                nodes.append(Node(-1 - len(nodes), (label,), merged[key]))
    return nodes


def _frame(index: Any, columns: Mapping[str, Any], **dtypes: type) -> pd.DataFrame:
    at = pd.Index(index, dtype="int64", name="id")
    frame = pd.DataFrame(
        {name: pd.Series(values, at, dtype=dtypes.get(name, object)) for name, values in columns.items()}
    )
    # A busy writer can free an id and have it used again between two pages.
    return frame if at.is_unique else frame[~at.duplicated(keep="last")]


def _node_frame(
    nodes: list[Node], profile: Profile, protect: Sequence[Selector], left_out: Container[int] = ()
) -> pd.DataFrame:
    columns = describe_nodes(nodes, profile, left_out)
    protected = {
        node.id for selector in protect for node in nodes if selector.matches(node.labels, node.properties)
    }
    columns |= {
        "labels": [node.labels for node in nodes],
        "properties": [node.properties for node in nodes],
        "tenant": tenants_of(nodes, columns["role"], profile),
        "protected": [node.id in protected for node in nodes],
    }
    if profile.tenant_is_label:
        pairs = zip(columns["tenant"], columns["label"], strict=True)
        columns["label"] = [tenant or label for tenant, label in pairs]
    frame = _frame([node.id for node in nodes], columns, protected=bool)
    repeated = frame["key"].notna() & frame.duplicated(["scope", "tenant", "key"], keep=False)
    return frame.drop(columns="scope").assign(repeated=repeated)


def _hold_to(nodes: pd.DataFrame, tenant: str | None) -> pd.DataFrame:
    shared = nodes["tenant"].isna() | (nodes.index < 0)
    tenants = sorted(nodes.loc[~shared & nodes["role"].notna(), "tenant"].unique())
    choices = ", ".join(map(repr, tenants))
    if tenant is not None and tenant not in tenants:
        raise KgworkError(f"The graph has no tenant {tenant!r}. Give --tenant one of {choices or 'none'}.")
    sources_have_no_tenant = (shared & nodes["role"].notna()).any()
    if tenant is None and len(tenants) > 1 and sources_have_no_tenant:
        # The sources of one tenant would make every reference of the others look dead.
        raise KgworkError(f"These sources are those of one tenant. Give --tenant one of {choices}.")
    owner = tenant if tenant is not None else tenants[0] if len(tenants) == 1 else ""
    nodes = nodes.assign(tenant=nodes["tenant"].where(~shared, owner))
    return nodes.assign(examined=tenant is None or nodes["tenant"] == tenant)


def _with_roles(frame: pd.DataFrame, nodes: pd.DataFrame, profile: Profile) -> pd.DataFrame:
    """The relationships, with the columns `fact` and `examined`."""
    # An end that was created during the scan is not in it. Apply meets such a relationship as drift.
    frame = frame[frame["start"].isin(nodes.index) & frame["end"].isin(nodes.index)]
    entities, examined = nodes.index[nodes["role"] == "entity"], nodes.index[nodes["examined"]]
    # Where an entity can be a source, a link between two is no fact.
    links = [link.type for link in profile.links if link.to == "entity" or profile.is_own_schema]
    return frame.assign(
        fact=frame["start"].isin(entities) & frame["end"].isin(entities) & ~frame["type"].isin(links),
        examined=frame["start"].isin(examined) & frame["end"].isin(examined),
    )
