"""The sources of each entity, fact, claim and chunk, under the `support` rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct, structs

from kgwork._graph.values import Key, Properties, Value, is_key
from kgwork._profiles.schema import Citation, Link
from kgwork._provenance.edit_records import edits_in
from kgwork._provenance.id_lists import read_ids
from kgwork._provenance.references import ReferenceState
from kgwork._rules.support.unfinished import Unfinished
from kgwork._snapshot.columns import ids, relationships_of, rows
from kgwork._snapshot.snapshot import Element, GraphSnapshot


class Source(Struct, frozen=True, gc=False):
    """One sign of where an element came from. A placeholder is "foreign"."""

    state: ReferenceState
    to: str
    targets: tuple[int, ...] = ()  # the elements of the role `to` that it reaches
    rule: Citation | Link | None = None
    value: Value = None  # what a citation cites
    editable: bool = False  # the value stands in a property of the element, which a prune can edit
    unfinished: tuple[int, ...] = ()  # of a chunk that is not stored yet: its documents, with which it goes

    def reaches(self) -> list[Element]:
        if self.unfinished:
            return [("document", document) for document in self.unfinished]
        return [(self.to, target) for target in self.targets]


BY_HAND = Source("foreign", "document", value="an edit")


@dataclass(frozen=True)
class SupportEvidence:
    snapshot: GraphSnapshot
    sources: dict[Element, list[Source]]
    back_references: dict[Element, list[Source]]
    orphan_chunks: set[int]  # chunks without a document
    standalone_chunks: set[int]  # those that have none, and never had
    facts_of: dict[int, list[int]]  # by entity
    cut: set[Element]  # their list of sources may be cut, and no full one is known
    full_lists: dict[Element, Properties]  # those in the companion, each as if it were a property

    def properties_of(self, element: Element) -> Properties:
        return self.snapshot.properties_of(element) | self.full_lists.get(element, {})

    def with_facts(self, entity: int) -> list[Element]:
        """An entity and its facts: all that can support it."""
        return [("entity", entity), *(("fact", fact) for fact in self.facts_of.get(entity, []))]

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
        for holder, listed in self.back_references.items():
            for source in listed if holder[0] == "community" else ():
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
        citing = [
            (citer_role, n)
            for citer_role in ("entity", "fact")
            for n in ids(self.snapshot.of_role(citer_role))
        ]
        found = any(source.targets for holder in citing for source in self.sources.get(holder, []))
        return found and not self.snapshot.in_any_tenant(role).empty


def read_support_evidence(snapshot: GraphSnapshot) -> SupportEvidence:
    profile = snapshot.profile
    sources: dict[Element, list[Source]] = defaultdict(list)
    back_references: dict[Element, list[Source]] = defaultdict(list)
    cut: set[Element] = set()
    full_lists: dict[Element, Properties] = {}
    unfinished = Unfinished(snapshot)
    for rule in profile.references:
        _file(sources, _cited(snapshot, rule, _stored(snapshot, rule), unfinished, editable=True))
        complete: set[int] = set()
        if full := rule.in_full():
            outside = _kept_outside(snapshot, rule)
            full_lists |= {
                (rule.on, n): {full.property: listed} for n, listed in outside.items() if snapshot.beside
            }
            for lists, editable in (_stored(snapshot, full), True), (outside, snapshot.beside is not None):
                _file(sources, _cited(snapshot, full, lists, unfinished, editable=editable))
                complete |= {number for number, listed in lists.items() if listed}
        cut |= {(rule.on, number) for number in _cut(snapshot, rule) - complete}
        if rule.on == "fact":
            _file(sources, _cited_by_half_facts(snapshot, rule, unfinished))
    for link in profile.links:
        _file(sources, _linked(snapshot, link))
    for rule in profile.back_references:
        for element, source in _cited(snapshot, rule, _stored(snapshot, rule), unfinished, editable=True):
            back_references[element].append(source)
            for owned in source.targets if rule.owns else ():
                sources[rule.to, owned].append(Source("live", rule.on, (element[1],)))

    chunks = ids(snapshot.in_any_tenant("chunk")) if profile.chunks_need_documents else set()
    orphan_chunks = {
        chunk for chunk in chunks if not any(owner.targets for owner in sources.get(("chunk", chunk), []))
    }
    standalone = {
        chunk for chunk in orphan_chunks if profile.nodes["chunk"].standalone in snapshot.properties[chunk]
    }
    orphan_chunks -= standalone
    for chunk in standalone:  # what it has for a document's id is only a label
        sources.pop(("chunk", chunk), None)
    if orphan_chunks:
        for listed in sources.values():
            listed[:] = [_doubt_if_orphaned(source, orphan_chunks) for source in listed]
    if profile.unfinished:
        for node, role, properties in rows(snapshot.nodes, "role", "properties"):
            if profile.unfinished in properties:
                sources[role, node].append(Source("unknown", role, value=profile.unfinished))
    for element, other_profile in snapshot.supported_elsewhere.items():
        sources[element].append(Source("foreign", profile.source_role, value=other_profile))

    for element in snapshot.by_hand:
        is_added = any(record.added for record in edits_in(snapshot.properties_of(element)))
        own = (source for source in sources[element] if not (is_added and source.state == "foreign"))
        sources[element] = [*own, BY_HAND]  # in place of the placeholder that the edit wrote
    facts_of = defaultdict(list)
    for fact in snapshot.fact.values():
        for entity in {fact.start, fact.end}:
            facts_of[entity].append(fact.id)
    return SupportEvidence(
        snapshot,
        dict(sources),
        dict(back_references),
        orphan_chunks,
        standalone,
        dict(facts_of),
        cut,
        full_lists,
    )


def _file(by_element: dict[Element, list[Source]], found: Iterable[tuple[Element, Source]]) -> None:
    for element, source in found:
        by_element[element].append(source)


def _stored(snapshot: GraphSnapshot, rule: Citation) -> dict[int, list[Value]]:
    holders = rows(snapshot.in_any_tenant(rule.on), "properties")
    return {
        number: read_ids(properties[rule.property], rule.separator)
        for number, properties in holders
        if rule.property in properties
    }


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
        for number, properties in rows(snapshot.in_any_tenant(rule.on), "properties")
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
) -> Iterator[tuple[Element, Source]]:
    targets: dict[Key, list[int]] = defaultdict(list)
    for target, properties in rows(snapshot.in_any_tenant(rule.to), "properties") if lists else ():
        if is_key(key := properties.get(rule.by)):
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

    judged = {key: source_of(key) for key in citers}
    for number, listed in lists.items():
        if not listed and "" in rule.placeholders:
            yield (rule.on, number), Source("foreign", rule.to)
        for value in listed:
            source = judged[value] if is_key(value) else Source("unknown", rule.to, (), rule, value)
            yield (rule.on, number), source


def _cited_by_half_facts(
    snapshot: GraphSnapshot, rule: Citation, unfinished: Unfinished
) -> Iterator[tuple[Element, Source]]:
    """A writer may end a relation at a node that is no entity. Its live source supports the other end."""
    frame, links = snapshot.relationships, [link.type for link in snapshot.profile.links]
    others = frame[~frame["fact"] & ~frame["type"].isin(links)]
    lists: dict[int, list[Value]] = defaultdict(list)
    for _, start, end, properties in rows(others, "start", "end", "properties"):
        for node in (start, end) if rule.property in properties else ():
            if snapshot.roles[node] == "entity":
                lists[node] += read_ids(properties[rule.property], rule.separator)
    cited = _cited(snapshot, structs.replace(rule, on="entity"), lists, unfinished, editable=False)
    return ((element, source) for element, source in cited if source.targets)


def _stand_ins(snapshot: GraphSnapshot, rule: Citation) -> set[Key]:
    labelled = set(rule.stand_ins)
    return {
        key
        for _, labels, properties in (rows(snapshot.nodes, "labels", "properties") if labelled else ())
        if not labelled.isdisjoint(labels) and is_key(key := properties.get(rule.by))
    }


def _linked(snapshot: GraphSnapshot, rule: Link) -> Iterator[tuple[Element, Source]]:
    frame = snapshot.relationships
    for link in relationships_of(frame[frame["type"] == rule.type]):
        node, target = (link.end, link.start) if rule.from_source else (link.start, link.end)
        if (snapshot.roles[node], snapshot.roles[target]) == (rule.on, rule.to):
            yield (rule.on, node), Source("live", rule.to, (target,), rule)


def _doubt_if_orphaned(source: Source, orphan_chunks: set[int]) -> Source:
    if source.to == "chunk" and source.targets and orphan_chunks.issuperset(source.targets):
        return structs.replace(source, state="unknown")
    return source
