"""What each entity cites and is linked to, under the `links` rules."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, KeysView
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product

from kgwork._base.deferred import pd
from kgwork._graph.model import Relationship
from kgwork._graph.values import Value
from kgwork._provenance.attributes import AttributeEntry, only_source_ids, read_attribute
from kgwork._provenance.contributions import OWNER, owner_of
from kgwork._provenance.references import Reference, Resolver
from kgwork._provenance.uris import root_document_id
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot, relationships_of, rows


@dataclass(frozen=True)
class LinkEvidence:
    snapshot: GraphSnapshot
    resolver: Resolver
    targets: dict[str, dict[str, list[int]]]  # by role and id, the nodes that have it
    documents_of: dict[int, list[int]]  # of every chunk
    link_count: int
    linked: set[tuple[int, int]]  # the (start, end) of each link
    to_chunks: list[Relationship]  # those that end at a chunk
    counts: dict[int, int] = field(default_factory=dict)  # every entity, with how many references it has
    attribute_counts: list[int] = field(default_factory=list)
    unreadable: dict[int, list[str]] = field(default_factory=dict)
    # The other entities are linked to all that they cite, and can be passed over.
    suspects: list[int] = field(default_factory=list)
    _read: dict[int, dict[str, list[AttributeEntry]]] = field(default_factory=dict)

    @property
    def entities(self) -> KeysView[int]:
        return self.counts.keys()

    @cached_property
    def links(self) -> list[Relationship]:
        """With their properties, which an ordinary audit does without."""
        return relationships_of(_links_in(self.snapshot))

    @cached_property
    def links_of(self) -> dict[int, list[Relationship]]:
        """By node. A source's link to an entity counts as the entity's too."""
        links = defaultdict(list)
        for link in self.links:
            links[link.start].append(link)
            if link.start not in self.entities:
                links[link.end].append(link)
        return dict(links)

    @cached_property
    def chunks_of(self) -> dict[int, dict[str, list[int]]]:
        """By document, then by the key that cites them. A chapter's key cites its paragraphs too."""
        chunks: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for chunk, documents in self.documents_of.items():
            key = str(self.snapshot.keys[chunk])
            for document, cited_as in product(documents, {key, re.sub("-p[0-9]+$", "", key)}):
                chunks[document][cited_as].append(chunk)
        return dict(chunks)

    def attributes(self, entity: int) -> dict[str, list[AttributeEntry]]:
        """Those that are readable."""
        if entity not in self._read:
            self._read[entity] = read = {}
            properties = self.snapshot.properties[entity]
            prefix = self.snapshot.profile.attribute_prefix or ""
            for name in sorted(name for name in properties if name.startswith(prefix)):
                if (entries := read_attribute(properties[name], self.resolver)) is None:
                    self.unreadable.setdefault(entity, []).append(name)
                else:
                    read[name] = entries
        return self._read[entity]

    def references(self, entity: int) -> Iterator[tuple[str, Reference]]:
        for name, entries in self.attributes(entity).items():
            for entry in entries:
                for reference in entry.references:
                    yield name, reference

    def nodes_named(self, reference: Reference) -> list[int]:
        return self.targets[reference.role][reference.key] if reference.state == "live" else []

    def documents_with(self, key: str) -> list[int]:
        return self.targets["document"].get(key, [])

    @cached_property
    def part_owners(self) -> dict[int, str]:
        """The source of each chunk and template that a commit wrote."""
        return _owners(self.snapshot.of_role("chunk")) | _owners(self.snapshot.of_role("template"))

    @cached_property
    def fact_owners(self) -> dict[int, str]:
        return _owners(self.snapshot.facts)

    def facts_without(self, documents: set[int]) -> dict[int, str]:
        """The committed facts whose source is gone, or would be without these documents."""
        owners = self.fact_owners
        gone = {owner for owner in set(owners.values()) if documents.issuperset(self.documents_with(owner))}
        return {fact: source for fact, source in owners.items() if source in gone} if gone else {}

    @property
    def has_sources(self) -> bool:
        return not self.snapshot.in_any_tenant("document").empty


def read_link_evidence(snapshot: GraphSnapshot) -> LinkEvidence:
    profile = snapshot.profile
    targets = _targets(snapshot)
    resolver = Resolver(targets["document"], targets["entity"])
    documents_of = {
        chunk: targets["document"].get(root_document_id(key or ""), [])
        for chunk, key in rows(snapshot.in_any_tenant("chunk"), "key")
    }
    links = _links_in(snapshot)
    linked = set(zip(links["start"].tolist(), links["end"].tolist(), strict=True))
    to_chunks = relationships_of(links[links["end"].isin(list(documents_of))])
    evidence = LinkEvidence(snapshot, resolver, targets, documents_of, len(links), linked, to_chunks)
    _read_entities(evidence, profile.attribute_prefix or "")
    return evidence


def _links_in(snapshot: GraphSnapshot) -> pd.DataFrame:
    return snapshot.relationships[snapshot.relationships["type"] == snapshot.profile.links[0].type]


def _owners(frame: pd.DataFrame) -> dict[int, str]:
    return {
        n: owner for n, values in rows(frame, "properties") if OWNER in values and (owner := owner_of(values))
    }


def _read_entities(evidence: LinkEvidence, prefix: str) -> None:
    """Most entities are in order, and are only skimmed: this is where a large audit spends its time."""
    linked, counts = evidence.linked, evidence.counts

    @cache
    def named(source_id: str) -> list[int | None]:
        """For each token, the one node that it names."""
        found = map(evidence.nodes_named, evidence.resolver.in_source_id(source_id))
        return [nodes[0] if len(nodes) == 1 else None for nodes in found]

    def skimmed(entity: int, attributes: list[Value]) -> int | None:
        """Its references, if it is linked to all that they name."""
        count = 0
        for source_ids in map(only_source_ids, attributes):
            if source_ids is None:
                return None
            for targets in map(named, source_ids):
                count += len(targets)
                for target in targets:
                    if (entity, target) not in linked:
                        return None
        return count

    for entity, properties in rows(evidence.snapshot.of_role("entity"), "properties"):
        attributes = [properties[name] for name in properties if name.startswith(prefix)]
        evidence.attribute_counts.append(len(attributes))
        count = skimmed(entity, attributes)
        if count is None:
            evidence.suspects.append(entity)
            count = sum(
                len(entry.references) for entries in evidence.attributes(entity).values() for entry in entries
            )
        counts[entity] = count


def _targets(snapshot: GraphSnapshot) -> dict[str, dict[str, list[int]]]:
    """By label and not by role: a node with both labels answers to `doc://` and to `kg://`."""
    targets: dict[str, dict[str, list[int]]] = {"document": {}, "entity": {}}
    for role, spec in snapshot.profile.nodes.items():
        if (by_key := targets.get(role)) is None:
            continue
        wanted = set(spec.labels)
        for (node, properties), labels in zip(
            snapshot.properties.items(), snapshot.nodes["labels"].tolist(), strict=True
        ):
            if not wanted.isdisjoint(labels) and (key := first_key(properties, spec.key)):
                by_key.setdefault(str(key[1]), []).append(node)
    return targets
