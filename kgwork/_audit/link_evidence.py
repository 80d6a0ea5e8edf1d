"""What each entity cites and is linked to, under the `links` rules."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kgwork._audit.roles import first_key
from kgwork._audit.snapshot import Snapshot, relationships_of, rows
from kgwork._graph.model import Relationship
from kgwork._provenance.attributes import Entry, read_attribute
from kgwork._provenance.references import Reference, Resolver
from kgwork._provenance.uris import root_document_id


@dataclass(frozen=True)
class LinkEvidence:
    snapshot: Snapshot
    resolver: Resolver
    targets: dict[tuple[str, str], list[int]]  # (role, id) -> the nodes that have it
    attributes: dict[int, dict[str, list[Entry]]]  # of every entity
    counts: dict[int, int]  # its references
    unreadable: dict[int, list[str]]
    documents_of: dict[int, list[int]]  # of every chunk
    links: list[Relationship]
    linked: set[tuple[int, int]]  # their (start, end)
    in_order: set[int]  # entities that are linked to all that they cite, and so can be passed over

    def references(self, entity: int) -> Iterator[tuple[str, Reference]]:
        for name, entries in self.attributes[entity].items():
            for entry in entries:
                for reference in entry.references():
                    yield name, reference

    def nodes_named(self, reference: Reference) -> list[int]:
        return self.targets[reference.role, reference.key] if reference.state == "live" else []

    @property
    def has_sources(self) -> bool:
        return not self.snapshot.in_any_tenant("document").empty


def read_link_evidence(snapshot: Snapshot) -> LinkEvidence:
    profile = snapshot.profile
    targets = _targets(snapshot)
    resolver = Resolver(
        (key for role, key in targets if role == "document"),
        (key for role, key in targets if role == "entity"),
    )
    attributes: dict[int, dict[str, list[Entry]]] = {}
    unreadable: dict[int, list[str]] = {}
    for entity, properties in rows(snapshot.of_role("entity"), "properties"):
        attributes[entity] = {}
        for name in sorted(properties):
            if not name.startswith(profile.attribute_prefix or ""):
                continue
            entries = read_attribute(properties[name], resolver)
            if entries is None:
                unreadable.setdefault(entity, []).append(name)
            else:
                attributes[entity][name] = entries
    documents_of = {
        chunk: targets.get(("document", root_document_id(key or "")), [])
        for chunk, key in rows(snapshot.in_any_tenant("chunk"), "key")
    }
    relationships = snapshot.relationships
    links = relationships_of(relationships[relationships["type"] == profile.links[0].type])
    linked = {(link.start, link.end) for link in links}
    only = {name: nodes[0] for name, nodes in targets.items() if len(nodes) == 1}
    out_of_order = {
        entity
        for entity, read in attributes.items()
        for entries in read.values()
        for entry in entries
        for each in entry.references()
        if each.state != "live" or (entity, only.get((each.role, each.key))) not in linked
    }
    in_order = attributes.keys() - out_of_order - unreadable.keys()
    counts = {
        entity: sum(len(entry.sources) + len(entry.mentions) for each in read.values() for entry in each)
        for entity, read in attributes.items()
    }
    return LinkEvidence(
        snapshot, resolver, targets, attributes, counts, unreadable, documents_of, links, linked, in_order
    )


def _targets(snapshot: Snapshot) -> dict[tuple[str, str], list[int]]:
    """By label and not by role: a node with both labels answers to `doc://` and to `kg://`."""
    targets = defaultdict(list)
    for role, spec in snapshot.profile.nodes.items():
        if role not in ("document", "entity"):
            continue
        wanted = set(spec.labels)
        for node, labels, properties in rows(snapshot.nodes, "labels", "properties"):
            if not wanted.isdisjoint(labels) and (key := first_key(properties, spec.key)):
                targets[str(role), str(key[1])].append(node)
    return dict(targets)
