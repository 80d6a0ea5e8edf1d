"""Under the `support` rules: follow entities, facts and claims to their sources."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from kgwork._rules.support.evidence import BY_HAND, Source, SupportEvidence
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
    sources_of_ends,
    step_to,
)
from kgwork._snapshot.snapshot import Element, ids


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
                source.state == "live" or source is BY_HAND or not roots.isdisjoint(source.targets)
                for source in own_sources
            )
        }

    of_entities = {
        entity: sources(evidence.with_facts(entity)) for entity in sorted(ids(snapshot.of_role("entity")))
    }
    entities = untraced(of_entities)
    if snapshot.profile.facts_cite_sources:
        facts = untraced({fact: sources([("fact", fact)]) for fact in snapshot.facts.index.tolist()})
    else:
        facts = facts_at(snapshot, entities)
    cited = {source for listed in of_entities.values() for source in listed if source.targets}
    used = {node for source in cited for node in (*source.targets, *evidence.documents_of(source))}
    on_chunks = sum(any(s.to == "chunk" and s.targets for s in listed) for listed in of_entities.values())
    return Tracing(entities, facts, used, on_chunks if snapshot.profile.chunks_need_documents else 0)


def _why_unsupported(sources: list[Source]) -> str:
    states = {source.state for source in sources}
    if any(source.targets for source in sources):
        return ON_LOST_CHUNKS
    if "unknown" in states:
        return UNCLEAR
    return "it has a placeholder for a source" if "foreign" in states else ALL_GONE if states else NO_SOURCE


def paths_of(evidence: SupportEvidence, entity: int) -> list[SourcePath]:
    """What only a fact of the entity cites is reached through that fact."""
    before: dict[SourcePath, SourcePath] = {}
    for element in evidence.with_facts(entity):
        through = (Step(evidence.snapshot.name(element), "fact"),) if element[0] == "fact" else ()
        for source in evidence.sources.get(element, []):
            for path in _followed(evidence, source):
                before.setdefault(path, through)
    return [(*through, *path) for path, through in before.items()]


def _followed(evidence: SupportEvidence, source: Source) -> Iterator[SourcePath]:
    snapshot = evidence.snapshot
    if not source.targets:
        yield (Step(str(source.value or "no source"), source.to, state=source.state),)
    for role, target in source.reaches():
        step = Step(snapshot.name((role, target)), role, None if role == "fact" else target)
        documents = evidence.documents_of(Source("live", role, (target,))) if role == "chunk" else []
        yield from paths_onward(
            (step,),
            [step_to(snapshot, document) for document in documents],
            lost=role == "chunk" and target in evidence.orphan_chunks,
        )


def sources_of(evidence: SupportEvidence, elements: Collection[Element]) -> dict[Element, set[int]]:
    snapshot = evidence.snapshot

    def cited(*citers: Element) -> set[int]:
        sources = [source for citer in citers for source in evidence.sources.get(citer, [])]
        chunks = {chunk for source in sources if source.to == "chunk" for chunk in source.targets}
        documents = {node for source in sources if source.to == "document" for node in source.targets}
        if not (documents and "chunk" in snapshot.profile.nodes):
            return chunks | documents
        # A document stands for its chunks, unless one of them is cited.
        parts = (evidence.chunks_of.get(document, {document}) for document in documents)
        return chunks.union(*filter(chunks.isdisjoint, parts))

    @cache
    def of_entity(entity: int) -> set[int]:
        return cited(("entity", entity)) or cited(*evidence.with_facts(entity))

    def of(role: str, number: int) -> set[int]:
        if role == "fact" and not snapshot.profile.facts_cite_sources:
            return sources_of_ends(snapshot.fact[number], of_entity)
        return of_entity(number) if role == "entity" else cited((role, number))

    return {element: of(*element) for element in elements}
