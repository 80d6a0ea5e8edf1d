"""Which entities and facts trace back to a live source."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.support.evidence import Source, SupportEvidence
from kgwork._snapshot.snapshot import Element, GraphSnapshot, ids

ON_LOST_CHUNKS = "its chunks have no document"
_UNCLEAR = "its sources are unknown"
_PLACEHOLDER = "it has a placeholder for a source"
_DEAD = "its sources are gone"
_NONE = "it has no source"


@dataclass(frozen=True)
class Tracing:
    entities: dict[int, str]  # those that do not, each with the reason
    facts: dict[int, str]
    used: set[int]  # the chunks and documents that something came from
    on_chunks: int  # how many entities cite one


class Citations(NamedTuple):
    cited_by: dict[int, list[int]]  # for a node, the entities that are linked to it or cite it
    citing: set[int]  # all those entities


def citations(evidence: LinkEvidence) -> Citations:
    """A source's link to an entity counts too."""
    entities = evidence.entities
    cited_by = defaultdict(list)
    for start, end in evidence.linked:
        if start in entities:
            cited_by[end].append(start)
        elif end in entities:
            cited_by[start].append(end)
    for entity in evidence.to_look_at:
        for _, reference in evidence.references(entity):
            for node in evidence.nodes_named(reference):
                cited_by[node].append(entity)
    return Citations(dict(cited_by), set().union(*cited_by.values()))


def trace_links(evidence: LinkEvidence, citations: Citations) -> Tracing:
    snapshot, entities = evidence.snapshot, evidence.entities
    cited_by, citing = citations
    lost = {chunk for chunk, documents in evidence.documents_of.items() if not documents}
    sources = cited_by.keys() - entities - lost
    traced = _reached(cited_by, sources | snapshot.protected)
    on_lost = _reached(cited_by, lost)
    untraced = {
        entity: ON_LOST_CHUNKS
        if entity in on_lost
        else "it cites only entities that reach no document"
        if entity in citing
        else _why_unlinked(evidence, entity)
        for entity in sorted(entities - traced)
    }
    used = sources | {document for chunk in sources for document in evidence.documents_of.get(chunk, [])}
    on_chunks = {entity for chunk in evidence.documents_of for entity in cited_by.get(chunk, [])}
    facts = _facts_at(snapshot, untraced) | dict.fromkeys(evidence.facts_without(set()), _DEAD)
    return Tracing(untraced, facts, used, len(on_chunks))


def trace_support(evidence: SupportEvidence) -> Tracing:
    snapshot = evidence.snapshot
    # Some writers make no document at all. Their chunks are as far back as anything can be traced.
    roots = set() if len(snapshot.in_any_tenant("document")) else evidence.orphan_chunks
    roots = {chunk for chunk in roots if ("chunk", chunk) not in evidence.sources}

    def sources(elements: Iterable[Element]) -> list[Source]:
        return [source for element in elements for source in evidence.sources.get(element, [])]

    def untraced(listed: Mapping[int, list[Source]]) -> dict[int, str]:
        return {
            number: _why_unsupported(own_sources)
            for number, own_sources in listed.items()
            if not any(
                source.state == "live" or not roots.isdisjoint(source.targets) for source in own_sources
            )
        }

    of_entities = {
        entity: sources(evidence.with_facts(entity)) for entity in sorted(ids(snapshot.of_role("entity")))
    }
    entities = untraced(of_entities)
    if any(rule.on == "fact" for rule in snapshot.profile.references):
        facts = untraced({fact: sources([("fact", fact)]) for fact in snapshot.facts.index.tolist()})
    else:
        facts = _facts_at(snapshot, entities)
    cited = {source for listed in of_entities.values() for source in listed if source.targets}
    used = {node for source in cited for node in (*source.targets, *evidence.documents_of(source))}
    on_chunks = sum(any(s.to == "chunk" and s.targets for s in listed) for listed in of_entities.values())
    return Tracing(entities, facts, used, on_chunks if snapshot.profile.chunks_need_documents else 0)


def _reached(onward: Mapping[int, list[int]], starts: set[int]) -> set[int]:
    reached, layer = set(starts), starts
    while layer:
        layer = set().union(*(onward[node] for node in layer & onward.keys())) - reached
        reached |= layer
    return reached


def _facts_at(snapshot: GraphSnapshot, untraced: Collection[int]) -> dict[int, str]:
    """Where facts have no source of their own, one is traced if both its ends are."""
    facts = snapshot.facts
    at = facts["start"].isin(untraced) | facts["end"].isin(untraced)
    return dict.fromkeys(facts.index[at].tolist(), "an end of it traces to no live source")


def _why_unlinked(evidence: LinkEvidence, entity: int) -> str:
    states = {reference.state for _, reference in evidence.references(entity)}
    if "unknown" in states or entity in evidence.unreadable:
        return _UNCLEAR
    return "its sources are outside the graph" if "foreign" in states else _DEAD if states else _NONE


def _why_unsupported(sources: list[Source]) -> str:
    states = {source.state for source in sources}
    if any(source.targets for source in sources):
        return ON_LOST_CHUNKS
    return (
        _UNCLEAR
        if "unknown" in states
        else _PLACEHOLDER
        if "foreign" in states
        else _DEAD
        if states
        else _NONE
    )
