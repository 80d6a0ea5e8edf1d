"""The `support` rules: an element stays while a reference of its own, or of a fact of it, is not dead."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from kgwork._base.arrays import distinct, joined, paired, unpaired
from kgwork._base.errors import KgworkError
from kgwork._plan.draft import Draft
from kgwork._profiles.schema import Citation
from kgwork._rules.forget_names import Forgetting, resolve_names
from kgwork._rules.protocol import Faults, SourceReference
from kgwork._rules.support import tracing
from kgwork._rules.support.checks import check_support
from kgwork._rules.support.cited_text import CitedText
from kgwork._rules.support.collisions import discount_collisions, note_collisions
from kgwork._rules.support.evidence import SupportEvidence, read_support_evidence
from kgwork._rules.support.follow_ups import note_survivors
from kgwork._rules.support.impact import SupportImpact
from kgwork._rules.support.planner import plan_support
from kgwork._rules.tracing import (
    SourcePath,
    Tracing,
)
from kgwork._snapshot.citations import ByRole, Citations, sources_of
from kgwork._snapshot.comparison import Comparison, compare
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot


@dataclass(frozen=True)
class SupportRules:
    snapshot: GraphSnapshot

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.snapshot,)  # a user may pickle a snapshot, which reads texts through this

    @cached_property
    def _evidence(self) -> SupportEvidence:
        return read_support_evidence(self.snapshot)

    @property
    def has_sources(self) -> bool:
        return self._evidence.has_sources

    @cached_property
    def tracing(self) -> Tracing:
        return tracing.trace_support(self._evidence)

    @cached_property
    def faults(self) -> Faults:
        return check_support(self._evidence)

    @cached_property
    def comparison(self) -> Comparison:
        # Sources that nothing cites are more likely another graph's, unless they share its folder.
        is_own = self.has_sources or self.snapshot.graph.store == "folder"
        return compare(self.snapshot) if is_own else Comparison()

    def documents_named(self, names: Sequence[str]) -> Asking[Forgetting]:
        if names and not self.has_sources and len(self.snapshot.of_role("entity")):
            raise KgworkError(
                "The graph has entities but no source at all, so what rests on a document cannot be told. "
                "Restore its chunks, or give --sources, before you forget one."
            )
        return resolve_names(self.snapshot, names, self._evidence.loose_chunks)

    def plan(self, forgetting: Forgetting, edited: Collection[Element] = ()) -> Asking[Draft]:
        impact = SupportImpact(self._evidence, forgetting)
        doubted = yield from discount_collisions(impact)
        draft = yield from plan_support(impact, edited)
        yield from note_survivors(impact, draft)
        note_collisions(impact, draft, doubted)
        return draft

    def memberships(self) -> Iterator[tuple[Element, Element]]:
        return self._evidence.memberships()

    def fact_has_source(self, fact: int) -> bool:
        return ("fact", fact) in self._evidence.sources

    def doubt_about_fact(self, fact: int, other_end: str) -> str | None:
        """If it has sources, all are dead, or they would support the entity."""
        if self.snapshot.profile.facts_cite_sources and not self.fact_has_source(fact):
            return f"its fact with {other_end} names no source, so a person may have added it"
        return None

    def sources_of(self, elements: Collection[Element]) -> Asking[Mapping[Element, Collection[int]]]:
        return sources_of(self.citations, elements)

    def citations(self, elements: ByRole) -> Asking[Citations]:
        yield from ()  # the snapshot has all that it needs
        return self._cited_text.citations(elements)

    @cached_property
    def _cited_text(self) -> CitedText:
        return CitedText(self._evidence)

    def paths_of(self, entity: int) -> list[SourcePath]:
        return tracing.paths_of(self._evidence, entity)

    def source_references(self) -> Iterator[SourceReference]:
        for (role, number), sources in self._evidence.sources.items():
            for source in sources:
                named_in = source.rule.property if isinstance(source.rule, Citation) else source.state
                for target in source.targets or (named_in,):
                    yield SourceReference(number, role == "fact", target, source.state != "dead")

    def origins(self) -> Mapping[int, Collection[int]]:
        origins, evidence, table = defaultdict[int, set[int]](set), self._evidence, self._evidence.sources
        entities = self.snapshot.of_role("entity").index.to_numpy()
        ends, facts = evidence.facts_of.items(entities)
        at, of_facts = table.of_each("fact", facts)
        places, sources = unpaired(
            distinct(joined([paired(*table.of_each("entity", entities)), paired(ends[at], of_facts)]))
        )
        leading_to = [evidence.documents_of(source) or source.targets for source in table.sources]
        for entity, source in zip(entities[places].tolist(), sources.tolist(), strict=True):
            origins[entity].update(leading_to[source])
        return origins

    def chunks_by_document(self) -> Mapping[int, Collection[int]]:
        return self._evidence.chunks_of

    def referrers(self) -> Iterator[tuple[int, int]]:
        evidence = self._evidence
        tables = evidence.back_references, evidence.sources
        listing = (
            (own, table[own])
            for table in tables
            for own in table.with_any(lambda s: s.to in ("fact", "entity"))
        )
        for (role, holder), listed in listing:
            for to, target in (
                reached for source in listed if role != "fact" for reached in source.reaches()
            ):
                if to == "fact":
                    yield self.snapshot.fact[target].start, holder
                    yield self.snapshot.fact[target].end, holder
                elif to == "entity":
                    yield target, holder

    def keys_in_text(self) -> list[str]:
        return []
