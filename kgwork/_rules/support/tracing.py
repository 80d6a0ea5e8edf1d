"""Under the `support` rules: follow entities, facts and claims to their sources."""

from collections.abc import Iterable, Iterator, Mapping

from kgwork._base.arrays import lists_of, numbers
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
    step_to,
)
from kgwork._snapshot.citations import ByRole, Citations, with_ends
from kgwork._snapshot.columns import ids
from kgwork._snapshot.snapshot import Element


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


def citations(evidence: SupportEvidence, elements: ByRole) -> Citations:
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

    def of(role: str, number: int) -> list[int]:
        own = cited((role, number))
        return sorted(own if own or role != "entity" else cited(*evidence.with_facts(number)))

    sourceless = numbers(()) if snapshot.profile.facts_cite_sources else elements.get("fact", numbers(()))
    asked = with_ends(snapshot, elements, sourceless).items()
    own = {role: lists_of({n: of(role, n) for n in every.tolist()}) for role, every in asked}
    return Citations(snapshot, own, sourceless)
