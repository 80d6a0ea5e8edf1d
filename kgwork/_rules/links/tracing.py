"""Under the `links` rules: follow entities and facts to their sources."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from kgwork._graph.model import Subgraph
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import citations_in
from kgwork._provenance.uris import parse_reference_uri
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.tracing import (
    ALL_GONE,
    NO_SOURCE,
    ON_LOST_CHUNKS,
    UNCLEAR,
    SourcePath,
    Step,
    Tracing,
    facts_at,
    paths_onward,
    reachable,
    sources_of_ends,
    step_to,
)
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import Element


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
    for entity in evidence.suspects:
        for _, reference in evidence.references(entity):
            for node in evidence.nodes_named(reference):
                cited_by[node].append(entity)
    return Citations(dict(cited_by), set().union(*cited_by.values()))


def trace_links(evidence: LinkEvidence, citations: Citations) -> Tracing:
    snapshot, entities = evidence.snapshot, evidence.entities
    cited_by, citing = citations
    lost = {chunk for chunk, documents in evidence.documents_of.items() if not documents}
    sources = cited_by.keys() - entities - lost
    by_hand = {number for role, number in snapshot.by_hand if role == "entity"}
    traced = _resting_on(evidence, cited_by, sources | snapshot.protected | by_hand)
    on_lost = _resting_on(evidence, cited_by, lost)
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
    facts = facts_at(snapshot, untraced) | dict.fromkeys(evidence.facts_without(set()), ALL_GONE)
    return Tracing(untraced, facts, used, len(on_chunks))


def _resting_on(evidence: LinkEvidence, cited_by: Mapping[int, list[int]], sources: set[int]) -> set[int]:
    """Most entities cite a source themselves, so only the few others need a search."""
    direct = sources.union(*(cited_by.get(source, ()) for source in sources))
    cited = cited_by.keys() & evidence.entities
    return reachable(((node, by) for node in cited for by in cited_by[node] if by not in direct), direct)


def _why_unlinked(evidence: LinkEvidence, entity: int) -> str:
    states = {reference.state for _, reference in evidence.references(entity)}
    if "unknown" in states or entity in evidence.unreadable:
        return UNCLEAR
    return "its sources are outside the graph" if "foreign" in states else ALL_GONE if states else NO_SOURCE


def paths_of(evidence: LinkEvidence, entity: int) -> list[SourcePath]:
    snapshot = evidence.snapshot
    reached: dict[int, SourcePath] = {entity: ()}
    waiting, paths = deque([entity]), []
    while waiting:
        node = waiting.popleft()
        if node == entity or (node in evidence.entities and node not in snapshot.protected):
            cited = [
                target for _, named in evidence.references(node) for target in evidence.nodes_named(named)
            ]
            linked = (
                link.end if link.start == node else link.start for link in evidence.links_of.get(node, [])
            )
            for target in (*linked, *cited):
                if target not in reached:
                    reached[target] = (*reached[node], step_to(snapshot, target))
                    waiting.append(target)
        else:
            documents = [step_to(snapshot, document) for document in evidence.documents_of.get(node, [])]
            paths += paths_onward(reached[node], documents, lost=node in evidence.documents_of)
    # An entity that it cites is shown even if it adds no source.
    firsts = {path[0] for path in paths}
    paths += [path for path in reached.values() if len(path) == 1 and path[0] not in firsts]
    unfound = (reference for _, reference in evidence.references(entity) if reference.state != "live")
    paths += [(Step(reference.text, "reference", state=reference.state),) for reference in unfound]
    return list(dict.fromkeys(paths))


def sources_of(evidence: LinkEvidence, elements: Collection[Element]) -> Asking[dict[Element, set[int]]]:
    """An audit's scan leaves out which chunks a committed fact cites, so it asks for those facts."""
    snapshot, owners = evidence.snapshot, evidence.fact_owners
    committed = [number for role, number in elements if role == "fact" and number in owners]
    read: Subgraph = (yield ReadElements(relationships=committed)) if committed else Subgraph([], [])
    stated = {
        fact.id: _chunk_keys(fact.properties)
        for fact in read.relationships
        if fact.properties.get("id") == snapshot.fact[fact.id].properties["id"]  # or its id was used again
    }

    @cache
    def of_entity(entity: int) -> set[int]:
        links = evidence.links_of.get(entity, [])
        nodes = [link.end if link.start == entity else link.start for link in links]
        named = {key for link in links for key in _chunk_keys(link.properties)}
        for _, reference in evidence.references(entity):
            nodes += evidence.nodes_named(reference)
            named.add((parse_reference_uri(reference.text) or ("", reference.text))[1])
        return _cited_parts(evidence, nodes, named)

    def of_fact(fact: int) -> set[int]:
        if fact in owners:
            return _cited_parts(evidence, evidence.documents_with(owners[fact]), stated.get(fact, set()))
        return sources_of_ends(snapshot.fact[fact], of_entity)

    return {(role, number): (of_fact if role == "fact" else of_entity)(number) for role, number in elements}


def _chunk_keys(link_or_fact: Properties) -> set[str]:
    return {str(citation["chunk_id"]) for citation in citations_in(link_or_fact) if "chunk_id" in citation}


def _cited_parts(evidence: LinkEvidence, nodes: Collection[int], named: set[str]) -> set[int]:
    """Of each document, the chunks that are named or linked to, with their paragraphs; or else all of it."""
    keys, roles = evidence.snapshot.keys, evidence.snapshot.roles
    found = {node for node in nodes if roles[node] == "chunk"}
    named = named | {str(keys[chunk]) for chunk in found}
    documents = {node for node in nodes if roles[node] == "document"}
    for document in documents.union(*(evidence.documents_of[chunk] for chunk in found)):
        parts = evidence.chunks_of.get(document, {})
        cited = [chunk for key in named for chunk in parts.get(key, ())]
        found.update(cited or [chunk for chunks in parts.values() for chunk in chunks] or [document])
    return found
