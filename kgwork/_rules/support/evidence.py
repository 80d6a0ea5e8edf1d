"""The sources of each entity, fact, claim and chunk, under the `support` rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, starmap
from operator import attrgetter

import numpy as np
from msgspec import structs

from kgwork._base.arrays import Lists, joined, lists_by, lists_of, numbers
from kgwork._graph.values import Key, Properties, Value, is_key
from kgwork._profiles.schema import Citation, Link
from kgwork._provenance.edit_records import edits_in
from kgwork._provenance.id_lists import read_ids
from kgwork._provenance.references import ReferenceState
from kgwork._rules.support.source_table import BY_HAND, Source, SourceRows, SourceTable, source_rows
from kgwork._rules.support.unfinished import Unfinished
from kgwork._snapshot.columns import ends_of, having, ids, labelled, rows, values_of
from kgwork._snapshot.snapshot import Element, GraphSnapshot


@dataclass(frozen=True)
class SupportEvidence:
    snapshot: GraphSnapshot
    sources: SourceTable
    back_references: SourceTable
    orphan_chunks: set[int]  # chunks without a document
    standalone_chunks: set[int]  # those that have none, and never had
    facts_of: Lists  # by entity
    cut: set[Element]  # their list of sources may be cut, and no full one is known
    full_lists: dict[Element, Properties]  # those in the companion, each as if it were a property

    def properties_of(self, element: Element) -> Properties:
        return self.snapshot.properties_of(element) | self.full_lists.get(element, {})

    def with_facts(self, entity: int) -> list[Element]:
        """An entity and its facts: all that can support it."""
        return [("entity", entity), *(("fact", fact) for fact in self.facts_of.of(entity).tolist())]

    def is_incomplete(self, element: Element) -> bool:
        return element[0] in self.snapshot.profile.incomplete or element in self.cut

    def documents_of(self, source: Source) -> list[int]:
        """The documents that a source leads to."""
        if source.to != "chunk":
            return list(source.targets) if source.to == "document" else []
        owners = (owner for chunk in source.targets for owner in self.sources.get(("chunk", chunk), []))
        return [document for owner in owners if owner.to == "document" for document in owner.targets]

    def memberships(self) -> Iterator[tuple[Element, Element]]:
        """Each member with its community. A member may be a community itself."""
        snapshot, frame = self.snapshot, self.snapshot.relationships
        for rule in snapshot.profile.members:
            for _, start, end in rows(frame[frame["type"] == rule.type], "start", "end"):
                member, community = (end, start) if rule.from_community else (start, end)
                if snapshot.roles[community] == "community":
                    yield snapshot.element(member), ("community", community)
        if hierarchy := snapshot.profile.hierarchy:
            numbered = snapshot.community_numbered
            for node in numbered.values():
                if (parent := str(snapshot.properties[node].get(hierarchy.parent))) in numbered:
                    yield ("community", node), ("community", numbered[parent])
        communities = {("community", number) for number in self.back_references.having("community").tolist()}
        for holder in self.back_references.in_order(communities):
            for source in self.back_references[holder]:
                if source.to != "chunk":
                    yield from ((member, holder) for member in source.reaches())

    @property
    def loose_chunks(self) -> set[int]:
        """Those that no document holds in place."""
        if self.snapshot.profile.chunks_need_documents:
            return self.orphan_chunks | self.standalone_chunks
        return ids(self.snapshot.of_role("chunk"))

    @cached_property
    def chunks_of(self) -> dict[int, set[int]]:
        """By document."""
        chunks = defaultdict(set)
        for chunk in ids(self.snapshot.of_role("chunk")):
            for source in self.sources.get(("chunk", chunk), []):
                for document in self.documents_of(source):
                    chunks[document].add(chunk)
        return dict(chunks)

    @cached_property
    def has_sources(self) -> bool:
        profile = self.snapshot.profile
        role = "document" if profile.every_chunk_has_document else profile.source_role
        if not profile.has_outside_sources:
            return not self.snapshot.in_any_tenant(role).empty
        # A store that has none of the cited ids is more likely another graph's than this one's.
        found = any(
            np.isin(self.snapshot.of_role(own).index, self.sources.having(own, attrgetter("targets"))).any()
            for own in ("entity", "fact")
        )
        return found and not self.snapshot.in_any_tenant(role).empty


def read_support_evidence(snapshot: GraphSnapshot) -> SupportEvidence:
    profile = snapshot.profile
    parts: list[SourceRows] = []
    back_references: list[SourceRows] = []
    cut: set[Element] = set()
    full_lists: dict[Element, Properties] = {}
    unfinished = Unfinished(snapshot)
    for rule in profile.references:
        parts.append(_cited(snapshot, rule, _stored(snapshot, rule), unfinished, editable=True))
        complete: set[int] = set()
        if full := rule.in_full():
            outside = _kept_outside(snapshot, rule)
            full_lists |= {
                (rule.on, n): {full.property: listed} for n, listed in outside.items() if snapshot.beside
            }
            for lists, editable in (_stored(snapshot, full), True), (outside, snapshot.beside is not None):
                parts.append(_cited(snapshot, full, lists, unfinished, editable=editable))
                complete |= {number for number, listed in lists.items() if listed}
        cut |= {(rule.on, number) for number in _cut(snapshot, rule) - complete}
        if rule.on == "fact":
            parts.append(_cited_by_half_facts(snapshot, rule, unfinished))
    parts += (_linked(snapshot, link) for link in profile.links)
    for rule in profile.back_references:
        back_references.append(_cited(snapshot, rule, _stored(snapshot, rule), unfinished, editable=True))
        if rule.owns:
            parts.append(_owned(rule, back_references[-1]))

    chunks = ids(snapshot.in_any_tenant("chunk")) if profile.chunks_need_documents else set()
    owned = (part.holders[part.passing(attrgetter("targets"))] for part in parts if part.role == "chunk")
    orphan_chunks = chunks.difference(joined(owned).tolist())
    standalone = {
        chunk for chunk in orphan_chunks if profile.nodes["chunk"].standalone in snapshot.properties[chunk]
    }
    orphan_chunks -= standalone
    # What such a chunk has for a document's id is only a label.
    parts = [
        own.only(~np.isin(own.holders, list(standalone))) if own.role == "chunk" else own for own in parts
    ]
    if orphan_chunks:
        parts = [
            part._replace(sources=[_doubt_if_orphaned(source, orphan_chunks) for source in part.sources])
            for part in parts
        ]
    sources = SourceTable(_with_edits(snapshot, [*parts, *_marked(snapshot)]))
    return SupportEvidence(
        snapshot,
        sources,
        SourceTable(back_references),
        orphan_chunks,
        standalone,
        _facts_by_end(snapshot),
        cut,
        full_lists,
    )


def _marked(snapshot: GraphSnapshot) -> Iterator[SourceRows]:
    """What its writer has not finished, and what another profile supports."""
    profile = snapshot.profile
    for node, role in rows(having(snapshot.nodes, profile.unfinished), "role"):
        yield source_rows(role, {node: Source("unknown", role, value=profile.unfinished)})
    by_role = defaultdict[str, dict[int, Source]](dict)
    for (role, number), other in snapshot.supported_elsewhere.items():
        by_role[role][number] = Source("foreign", profile.source_role, value=other)
    yield from starmap(source_rows, by_role.items())


def _with_edits(snapshot: GraphSnapshot, parts: list[SourceRows]) -> Iterator[SourceRows]:
    """An edit counts as a source, in place of the placeholder that it wrote."""
    added = [
        own for own in snapshot.by_hand if any(row.added for row in edits_in(snapshot.properties_of(own)))
    ]
    for part in parts:
        is_added = np.isin(part.holders, [number for role, number in added if role == part.role])
        yield part.only(~(is_added & part.passing(lambda own: own.state == "foreign"))) if added else part
    for role in "entity", "fact":
        yield source_rows(role, {number: BY_HAND for own, number in sorted(snapshot.by_hand) if own == role})


def _facts_by_end(snapshot: GraphSnapshot) -> Lists:
    facts = snapshot.in_any_tenant("fact")
    starts, ends = ends_of(facts)
    is_new = np.stack([np.ones(len(facts), bool), starts != ends], axis=1)
    return lists_by(
        np.stack([starts, ends], axis=1)[is_new], facts.index.to_numpy().repeat(2)[is_new.ravel()]
    )


def _stored(snapshot: GraphSnapshot, rule: Citation) -> dict[int, list[Value]]:
    stored = values_of(snapshot.in_any_tenant(rule.on), rule.property)
    return {number: read_ids(value, rule.separator) for number, value in stored}


def _kept_outside(snapshot: GraphSnapshot, rule: Citation) -> dict[int, list[Value]]:
    if not (snapshot.outside and rule.full_list):
        return {}
    stored, field = snapshot.outside.rows(rule.full_list.file), rule.full_list.field
    keys = {number: snapshot.row_key((rule.on, number), rule) for number in ids(snapshot.of_role(rule.on))}
    return {number: read_ids(stored[key].get(field), None) for number, key in keys.items() if key in stored}


def _cut(snapshot: GraphSnapshot, rule: Citation) -> set[int]:
    if rule.cut_mark is None:
        return set()
    return {
        number
        for number, properties in rows(
            having(snapshot.in_any_tenant(rule.on), rule.property, rule.cut_mark.property), "properties"
        )
        if properties.get(rule.cut_mark.property) or is_at_limit(properties.get(rule.property), rule)
    }


def is_at_limit(value: Value, rule: Citation) -> bool:
    return rule.limit is not None and len(read_ids(value, rule.separator)) >= rule.limit


def _cited(
    snapshot: GraphSnapshot,
    rule: Citation,
    lists: dict[int, list[Value]],
    unfinished: Unfinished,
    *,
    editable: bool,
) -> SourceRows:
    targets: dict[Key, list[int]] = defaultdict(list)
    for target, key in values_of(snapshot.in_any_tenant(rule.to), rule.by) if lists else ():
        if is_key(key):
            targets[key].append(target)
    citers = Counter(key for listed in lists.values() for key in set(filter(is_key, listed)))
    stand_ins = _stand_ins(snapshot, rule)
    has_shape = re.compile(rule.shape).fullmatch

    def state_of(key: Key) -> ReferenceState:
        if key in targets:
            return "live"
        if key in rule.placeholders:
            return "foreign"
        if rule.to == "chunk" and unfinished.may_yet_come(key):
            return "unknown"
        # With no target at all, the list of them is unavailable, which proves nothing.
        confirmed = targets and key not in stand_ins and citers[key] >= rule.dead_from_citers
        return "dead" if confirmed and has_shape(str(key)) else "unknown"

    def source_of(key: Key) -> Source:
        state = state_of(key)
        documents = unfinished.documents_of(key) if (state, rule.to) == ("unknown", "chunk") else ()
        return Source(state, rule.to, tuple(targets.get(key, ())), rule, key, editable, documents)

    sources, known = list(map(source_of, citers)), {key: place for place, key in enumerate(citers)}

    def other(source: Source) -> int:
        sources.append(source)
        return len(sources) - 1

    nothing = [other(Source("foreign", rule.to))] if "" in rule.placeholders else []
    places = [
        [known[own] if is_key(own) else other(Source("unknown", rule.to, (), rule, own)) for own in listed]
        or nothing
        for listed in lists.values()
    ]
    holders = numbers(lists).repeat(numbers(map(len, places)))
    return SourceRows(rule.on, holders, numbers(chain.from_iterable(places)), sources)


def _owned(rule: Citation, listing: SourceRows) -> SourceRows:
    """What is listed, with its lister as its source."""
    at, owned = lists_of(dict(enumerate(source.targets for source in listing.sources))).items(listing.places)
    owners, places = np.unique(listing.holders[at], return_inverse=True)
    return SourceRows(
        rule.to, owned, places, [Source("live", rule.on, (owner,)) for owner in owners.tolist()]
    )


def _cited_by_half_facts(snapshot: GraphSnapshot, rule: Citation, unfinished: Unfinished) -> SourceRows:
    """A writer may end a relation at a node that is no entity. Its live source supports the other end."""
    frame, links = snapshot.relationships, [link.type for link in snapshot.profile.links]
    others = having(frame[~frame["fact"] & ~frame["type"].isin(links)], rule.property)
    lists: dict[int, list[Value]] = defaultdict(list)
    for _, start, end, properties in rows(others, "start", "end", "properties"):
        for node in start, end:
            if snapshot.roles[node] == "entity":
                lists[node] += read_ids(properties[rule.property], rule.separator)
    cited = _cited(snapshot, structs.replace(rule, on="entity"), lists, unfinished, editable=False)
    return cited.only(cited.passing(attrgetter("targets")))


def _stand_ins(snapshot: GraphSnapshot, rule: Citation) -> set[Key]:
    marked = snapshot.nodes[labelled(snapshot.nodes, *rule.stand_ins)]
    return {key for _, key in values_of(marked, rule.by) if is_key(key)}


def _linked(snapshot: GraphSnapshot, rule: Link) -> SourceRows:
    frame, roles = snapshot.relationships, snapshot.nodes["role"]
    holders, targets = ends_of(frame[frame["type"] == rule.type])[:: -1 if rule.from_source else 1]
    fits = (roles == rule.on).to_numpy()[snapshot.places.of(holders)]
    fits &= (roles == rule.to).to_numpy()[snapshot.places.of(targets)]
    reached, places = np.unique(targets[fits], return_inverse=True)
    sources = [Source("live", rule.to, (target,), rule) for target in reached.tolist()]
    return SourceRows(rule.on, holders[fits], places, sources)


def _doubt_if_orphaned(source: Source, orphan_chunks: set[int]) -> Source:
    if source.to == "chunk" and source.targets and orphan_chunks.issuperset(source.targets):
        return structs.replace(source, state="unknown")
    return source
