"""What each entity cites and is linked to, under the `links` rules."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from kgwork._base.arrays import (
    Lists,
    Mask,
    Numbers,
    Places,
    among,
    distinct,
    in_order,
    joined,
    lists_by,
    paired,
    unpaired,
)
from kgwork._base.deferred import pd
from kgwork._provenance.attributes import AttributeEntry, read_attribute
from kgwork._provenance.contributions import OWNER, owner_of
from kgwork._provenance.references import Reference, Resolver
from kgwork._provenance.uris import root_document_id
from kgwork._rules.links.reference_table import read_references
from kgwork._snapshot.columns import ends_of, having, labelled, rows
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot


class LinkEvidence:
    """Tables say which entities need a closer look. Only those have their attributes read into objects."""

    def __init__(self, snapshot: GraphSnapshot) -> None:
        self.snapshot, self._prefix = snapshot, snapshot.profile.attribute_prefix or ""
        self.targets = cache(partial(_targets, snapshot))  # most graphs have no reference to an entity
        self.resolver = Resolver(self.targets("document"), _keys(self.targets, "entity"))
        self.attributes = lru_cache(maxsize=64)(self._attributes)
        self.documents_of = {
            chunk: self.documents_with(root_document_id(key or ""))
            for chunk, key in rows(snapshot.in_any_tenant("chunk"), "key")
        }
        entities = snapshot.of_role("entity")
        self.entities = in_order(entities.index.to_numpy())
        self._entity_places = Places(self.entities)
        self.table = read_references(entities, self._prefix, self.resolver, self.nodes_named)
        links = self.links()
        self.link_count, self.linked = len(links), distinct(paired(*ends_of(links)))
        self.to_chunks = links[links["end"].isin(snapshot.in_any_tenant("chunk").index)]

    def links(self) -> pd.DataFrame:
        frame = self.snapshot.relationships
        return frame[frame["type"] == self.snapshot.profile.links[0].type]

    def is_entity(self, node: int) -> bool:
        return node in self._entity_places

    def are_entities(self, nodes: Numbers) -> Mask:
        return self._entity_places.has(nodes)

    def is_linked(self, start: int, end: int) -> bool:
        pair = (start << 32) + end
        return bool(
            len(self.linked) and self.linked.take(self.linked.searchsorted(pair), mode="clip") == pair
        )

    @cached_property
    def cited(self) -> Lists:
        """By node, all that it cites or is linked to. A source's link to an entity counts as the entity's."""
        (starts, ends), (at, named) = unpaired(self.linked), self.table.named()
        backward = paired(ends, starts)[~self.are_entities(starts)]
        holders, nodes = unpaired(
            distinct(joined([self.linked, backward, paired(self.table.holders[at], named)]))
        )
        return lists_by(holders, nodes.astype(np.int32))

    def citations_by_entities(self) -> tuple[Numbers, Numbers]:
        """Each entity, with each node of `cited`."""
        citing, cited = self.cited.pairs()
        is_entity = self.are_entities(citing)
        return citing[is_entity], cited[is_entity]

    @cached_property
    def unlinked(self) -> tuple[Numbers, Numbers]:
        """Each entity that cites one node alone by some reference and has no link to it, with that node."""
        at, nodes = self.table.named(self.table.target_counts() == 1)
        lacking = ~among(paired(self.table.holders[at], nodes), self.linked)
        return self.table.holders[at[lacking]], nodes[lacking]

    def holders_of(self, nodes: Collection[int]) -> list[int]:
        """The entities with a reference to one of these."""
        at, named = self.table.named()
        return list(dict.fromkeys(self.table.holders[at[np.isin(named, list(nodes))]].tolist()))

    def _attributes(self, entity: int) -> dict[str, list[AttributeEntry]]:
        """Those that are readable."""
        properties = self.snapshot.properties[entity]
        return {
            name: entries
            for name in sorted(properties)
            if name.startswith(self._prefix)
            if (entries := read_attribute(properties[name], self.resolver)) is not None
        }

    def references(self, entity: int) -> Iterator[Reference]:
        for entries in self.attributes(entity).values():
            for entry in entries:
                yield from entry.references

    def nodes_named(self, reference: Reference) -> Sequence[int]:
        return self.targets(reference.role)[reference.key] if reference.state == "live" else ()

    def documents_with(self, key: str) -> Sequence[int]:
        return self.targets("document").get(key, ())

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


def _owners(frame: pd.DataFrame) -> dict[int, str]:
    owned = rows(having(frame, OWNER), "properties")
    return {number: sys.intern(owner) for number, values in owned if (owner := owner_of(values))}


def _targets(snapshot: GraphSnapshot, role: str) -> dict[str, list[int]]:
    """By id, its nodes. By label and not by role: a node with both labels answers to `doc://` and `kg://`."""
    by_key, spec = (
        defaultdict(list),
        next(own for name, own in snapshot.profile.nodes.items() if name == role),
    )
    for node, properties in rows(snapshot.nodes[labelled(snapshot.nodes, *spec.labels)], "properties"):
        if key := first_key(properties, spec.key):
            by_key[str(key[1])].append(node)
    return dict(by_key)


def _keys(targets: Callable[[str], Iterable[str]], role: str) -> Iterator[str]:
    yield from targets(role)
