"""Under the `support` rules: follow entities, facts and claims to their sources."""

from collections.abc import Iterable, Iterator

import numpy as np

from kgwork._base.arrays import Mask, joined
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._rules.support.source_table import BY_HAND, Source, Test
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
from kgwork._snapshot.snapshot import Element


def trace_support(evidence: SupportEvidence) -> Tracing:
    snapshot = evidence.snapshot
    # Some writers make no document at all. Their chunks are as far back as anything can be traced.
    roots = set() if len(snapshot.in_any_tenant("document")) else evidence.orphan_chunks
    roots = {chunk for chunk in roots if ("chunk", chunk) not in evidence.sources}

    table, every = evidence.sources, np.sort(snapshot.of_role("entity").index)

    def is_traced(source: Source) -> bool:
        return source.state == "live" or source is BY_HAND or not roots.isdisjoint(source.targets)

    def passes(test: Test) -> Mask:
        """Of each entity, whether it or one of its facts has such a source."""
        return np.isin(
            every, joined([table.having("entity", test), *snapshot.ends_of(table.having("fact", test))])
        )

    def why(elements: Iterable[Element]) -> str:
        return _why_unsupported([source for element in elements for source in table.get(element, [])])

    entities = {entity: why(evidence.with_facts(entity)) for entity in every[~passes(is_traced)].tolist()}
    if snapshot.profile.facts_cite_sources:
        untraced = snapshot.facts.index[~np.isin(snapshot.facts.index, table.having("fact", is_traced))]
        facts = {fact: why([("fact", fact)]) for fact in untraced.tolist()}
    else:
        facts = facts_at(snapshot, entities)
    own = table.of_each("entity", every), table.of_each("fact", np.unique(evidence.facts_of.values_of(every)))
    cited = (table.sources[place] for place in np.unique(joined(places for _, places in own)).tolist())
    used = {node for source in cited for node in (*source.targets, *evidence.documents_of(source))}
    on_chunks = int(passes(lambda source: source.to == "chunk" and source.targets).sum())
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
