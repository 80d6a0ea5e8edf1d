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
    out_of_order: list[int]  # the other entities are linked to all that they cite, and can be passed over

    def references(self, entity: int) -> Iterator[tuple[str, Reference]]:
        for name, entries in self.attributes[entity].items():
            for entry in entries:
                for reference in entry.references:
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
    documents_of = {
        chunk: targets.get(("document", root_document_id(key or "")), [])
        for chunk, key in rows(snapshot.in_any_tenant("chunk"), "key")
    }
    relationships = snapshot.relationships
    links = relationships_of(relationships[relationships["type"] == profile.links[0].type])
    linked = {(link.start, link.end) for link in links}
    evidence = LinkEvidence(snapshot, resolver, targets, {}, {}, {}, documents_of, links, linked, [])
    _read_attributes(evidence, profile.attribute_prefix or "")
    return evidence


def _read_attributes(evidence: LinkEvidence, prefix: str) -> None:
    """One pass, since this is where an audit of a large graph spends its time."""
    only = {name: nodes[0] for name, nodes in evidence.targets.items() if len(nodes) == 1}
    linked, resolver = evidence.linked, evidence.resolver
    for entity, properties in rows(evidence.snapshot.of_role("entity"), "properties"):
        read, count, in_order = {}, 0, True
        for name in sorted(properties):
            if not name.startswith(prefix):
                continue
            entries = read_attribute(properties[name], resolver)
            if entries is None:
                evidence.unreadable.setdefault(entity, []).append(name)
                in_order = False
                continue
            read[name] = entries
            for entry in entries:
                for each in entry.references:
                    count += 1
                    if each.state != "live" or (entity, only.get((each.role, each.key))) not in linked:
                        in_order = False
        evidence.attributes[entity], evidence.counts[entity] = read, count
        if not in_order:
            evidence.out_of_order.append(entity)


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
