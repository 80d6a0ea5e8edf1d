"""A forget where chunks share an id: a tie to the one that survives may only be the writer's mistake.

So the texts decide. What the forgotten chunk names, and its namesakes do not, is not supported by them.
"""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from kgwork._base.errors import listing
from kgwork._graph.changes import DeleteNode, DeleteRelationship
from kgwork._plan.draft import Draft, mark_unconfirmed
from kgwork._plan.repair import Repair
from kgwork._rules.colliding_chunks import colliding_chunks
from kgwork._rules.support.impact import SupportImpact
from kgwork._rules.support.source_table import Source
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element


def discount_collisions(impact: SupportImpact) -> Asking[dict[Element, set[int]]]:
    """Returns what is tied to a forgotten chunk and to namesakes that do not name it, with those."""
    groups = map(set, colliding_chunks(impact.snapshot) if impact.chunks else ())
    namesakes = {chunk: group - impact.chunks for group in groups for chunk in group & impact.chunks}
    tied: dict[Element, set[int]] = {}
    for element, sources in impact.evidence.sources.items() if any(namesakes.values()) else ():
        cited = {chunk for source in sources if source.to == "chunk" for chunk in source.targets}
        others = cited & set[int]().union(*(namesakes.get(chunk, ()) for chunk in cited))
        if others and element[0] in ("entity", "fact"):
            tied[element] = others
    naming = yield from impact.chunks_with_names(tied)
    doubted = {element: others for element, others in tied.items() if others.isdisjoint(naming[element])}
    for element, others in doubted.items():
        if not impact.chunks.isdisjoint(naming[element]):
            impact.discounted[element] = list(_without(impact.sources(element), others))
    for fact in [impact.snapshot.fact[number] for role, number in doubted if role == "fact"]:
        for end in ("entity", fact.start), ("entity", fact.end):  # which it supports
            if end not in tied:
                doubted[end] = doubted.get(end, set()) | doubted["fact", fact.id]
    return doubted


def _without(sources: Iterable[Source], chunks: set[int]) -> Iterator[Source]:
    for source in sources:
        if source.to != "chunk" or chunks.isdisjoint(source.targets):
            yield source
        elif rest := tuple(chunk for chunk in source.targets if chunk not in chunks):
            yield structs.replace(source, targets=rest)


def note_collisions(impact: SupportImpact, draft: Draft, doubted: Mapping[Element, set[int]]) -> None:
    """What only such a namesake keeps is not said to be supported."""
    if not doubted:
        return
    removals: dict[tuple[str, int | None], Repair] = {}
    for repair in (repair for repair in draft.repairs if repair.changes):
        if isinstance(last := repair.changes[-1], DeleteNode):
            removals["entity", last.node] = repair
        elif isinstance(last, DeleteRelationship):
            removals["fact", last.edge.id] = repair
    leftovers = set()
    for element, others in doubted.items():
        shared = listing(impact.snapshot.names[chunk] for chunk in others)
        own = impact.evidence.with_facts(element[1]) if element[0] == "entity" else [element]
        live = [source for part in own for source in impact.sources(part) if impact.is_live(source)]
        if element in removals:
            why = f"another chunk has the id {shared} too, but its text does not name this"
            mark_unconfirmed(removals[element], why)
        elif live and all(others.issuperset(impact.surviving(source)) for source in live):
            leftovers.add(element)
            why = f"All that keeps it is another chunk with the id {shared}, whose text does not name it."
            draft.note("forget_leftovers", element, f"{why} It may have come from the forgotten text alone.")
    draft.findings[:] = [
        finding
        for finding in draft.findings
        if not (finding.check == "forget_survivors" and finding.element in leftovers)
    ]
