"""The sources of each entity, fact, claim and chunk, under the `support` rules."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from msgspec import Struct, structs

from kgwork._audit.snapshot import Snapshot, ids, relationships_of, rows
from kgwork._graph.values import Key, Value, is_key
from kgwork._provenance.profile import Citation, Link
from kgwork._provenance.references import State

# A role and an id. The role is needed because a node and a relationship can have the same id.
Element: TypeAlias = tuple[str, int]


class Source(Struct, frozen=True, gc=False):
    state: State
    rule: Citation | Link
    value: Value  # what is cited; None for a link
    targets: tuple[int, ...]  # the elements of role `rule.to` that it reaches


@dataclass(frozen=True)
class SupportEvidence:
    snapshot: Snapshot
    sources: dict[Element, list[Source]]
    back_references: dict[Element, list[Source]]
    homeless: set[int]  # chunks without a document
    facts_of: dict[int, list[int]]  # by entity
    ends: dict[int, tuple[int, int]]  # by fact

    def name(self, element: Element) -> str:
        role, number = element
        return self.snapshot.fact_name(*self.ends[number]) if role == "fact" else self.snapshot.names[number]

    def with_facts(self, entity: int) -> list[Element]:
        """An entity and its facts: all that can support it."""
        return [("entity", entity), *(("fact", fact) for fact in self.facts_of.get(entity, []))]

    def has_sources(self) -> bool:
        snapshot = self.snapshot
        if snapshot.profile.every_chunk_has_document or "chunk" not in snapshot.profile.nodes:
            return not snapshot.of_role("document").empty
        return not snapshot.of_role("chunk").empty


def read_support_evidence(snapshot: Snapshot) -> SupportEvidence:
    profile = snapshot.profile
    sources, back_references = defaultdict(list), defaultdict(list)
    for citation in profile.references:
        for element, source in _cited(snapshot, citation):
            sources[element].append(source)
    for link in profile.links:
        for element, source in _linked(snapshot, link):
            sources[element].append(source)
    for citation in profile.back_references:
        for element, source in _cited(snapshot, citation):
            back_references[element].append(source)

    chunks = ids(snapshot.of_role("chunk")) if "document" in profile.nodes else set()
    homeless = {
        chunk for chunk in chunks if not any(each.targets for each in sources.get(("chunk", chunk), []))
    }
    for listed in sources.values():
        listed[:] = [_doubt_if_homeless(source, homeless) for source in listed]

    ends = {fact: (start, end) for fact, start, end in rows(snapshot.facts, "start", "end")}
    facts_of = defaultdict(list)
    for fact, pair in ends.items():
        for entity in set(pair):
            facts_of[entity].append(fact)
    return SupportEvidence(snapshot, dict(sources), dict(back_references), homeless, dict(facts_of), ends)


def as_list(value: Value) -> list[Value]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _properties_by_id(snapshot: Snapshot, role: str) -> Iterator[tuple[int, dict[str, Value]]]:
    return rows(snapshot.facts if role == "fact" else snapshot.of_role(role), "properties")


def _cited(snapshot: Snapshot, rule: Citation) -> Iterator[tuple[Element, Source]]:
    targets: dict[Key, list[int]] = defaultdict(list)
    for target, properties in _properties_by_id(snapshot, rule.to):
        if is_key(key := properties.get(rule.by)):
            targets[key].append(target)
    judged = {key: Source("live", rule, key, tuple(found)) for key, found in targets.items()}
    has_shape = re.compile(rule.shape).fullmatch
    for number, properties in _properties_by_id(snapshot, rule.on):
        for value in as_list(properties.get(rule.property)):
            source = judged.get(value) if is_key(value) else None
            if source is None:
                # With no target at all, the list of them is unavailable, which proves nothing.
                dead = bool(targets) and is_key(value) and has_shape(str(value))
                source = Source("dead" if dead else "unknown", rule, value, ())
            yield (rule.on, number), source


def _linked(snapshot: Snapshot, rule: Link) -> Iterator[tuple[Element, Source]]:
    frame = snapshot.relationships
    for link in relationships_of(frame[frame["type"] == rule.type]):
        node, target = (link.end, link.start) if rule.from_source else (link.start, link.end)
        if (snapshot.roles[node], snapshot.roles[target]) == (rule.on, rule.to):
            yield (rule.on, node), Source("live", rule, None, (target,))


def _doubt_if_homeless(source: Source, homeless: set[int]) -> Source:
    if source.rule.to == "chunk" and source.targets and homeless.issuperset(source.targets):
        return structs.replace(source, state="unknown")
    return source
