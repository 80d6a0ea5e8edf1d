"""The `links` rules: an entity lists its references in attributes, and is linked to each source."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from kgwork._base.arrays import Numbers, unpaired
from kgwork._plan.draft import Draft
from kgwork._rules.forget_names import Forgetting, resolve_names
from kgwork._rules.links import tracing
from kgwork._rules.links.checks import check_links
from kgwork._rules.links.cited_text import CitedText
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.links.planner import plan_links
from kgwork._rules.protocol import Faults, SourceReference
from kgwork._rules.tracing import SourcePath, Tracing
from kgwork._snapshot.citations import ByRole, Citations, sources_of
from kgwork._snapshot.comparison import Comparison
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot


@dataclass(frozen=True)
class LinkRules:
    snapshot: GraphSnapshot

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.snapshot,)  # a user may pickle a snapshot, which reads texts through this

    @cached_property
    def _evidence(self) -> LinkEvidence:
        return LinkEvidence(self.snapshot)

    @property
    def has_sources(self) -> bool:
        return self._evidence.has_sources

    @cached_property
    def tracing(self) -> Tracing:
        return tracing.trace_links(self._evidence)

    @cached_property
    def faults(self) -> Faults:
        return check_links(self._evidence, self.tracing)

    @property
    def comparison(self) -> Comparison:
        return Comparison()  # kgwork keeps nothing beside its own graphs

    def documents_named(self, names: Sequence[str]) -> Asking[Forgetting]:
        return resolve_names(self.snapshot, names)

    def plan(self, forgetting: Forgetting, edited: Collection[Element] = ()) -> Asking[Draft]:
        return plan_links(self._evidence, forgetting, {*edited, *self.snapshot.by_hand})

    def memberships(self) -> Iterator[tuple[Element, Element]]:
        return iter(())

    def fact_has_source(self, fact: int) -> bool:
        return bool(self._evidence.fact_owners.get(fact)) or ("fact", fact) in self.snapshot.by_hand

    def doubt_about_fact(self, fact: int, other_end: str) -> str | None:
        if (owner := self._evidence.fact_owners.get(fact)) and self._evidence.documents_with(owner):
            return f"the source {owner} is still there, and states its fact with {other_end}"
        return None

    def sources_of(self, elements: Collection[Element]) -> Asking[Mapping[Element, Collection[int]]]:
        return sources_of(self.citations, elements)

    def citations(self, elements: ByRole) -> Asking[Citations]:
        return self._cited_text.citations(elements)

    @cached_property
    def _cited_text(self) -> CitedText:
        return CitedText(self._evidence, self._chunks_by_document)

    def paths_of(self, entity: int) -> list[SourcePath]:
        return tracing.paths_of(self._evidence, entity)

    def source_references(self) -> Iterator[SourceReference]:
        evidence, prefix = self._evidence, self.snapshot.profile.attribute_prefix or ""
        table, (citing, cited) = evidence.table, evidence.cited.pairs()
        backward = [(end, start) for start, end in _as_tuples(*unpaired(evidence.linked))]
        for entity, source in (*_as_tuples(citing, cited), *backward):
            if evidence.is_entity(entity):
                yield SourceReference(entity, False, source, True)
        for supports, states in (True, table.are("unknown")), (False, table.are("dead", "foreign")):
            for entity in table.holders[states].tolist():
                yield SourceReference(entity, False, prefix, supports)
        for entity in table.unreadable:
            yield SourceReference(entity, False, prefix, True)
        for chunk, documents in evidence.documents_of.items():
            yield from (SourceReference(chunk, False, document, True) for document in documents)
        for fact, owner in evidence.fact_owners.items():
            yield from (
                SourceReference(fact, True, document, True) for document in evidence.documents_with(owner)
            )

    def origins(self) -> Mapping[int, Collection[int]]:
        origins, roles = defaultdict[int, set[int]](set), self.snapshot.roles
        for start, end in _as_tuples(*unpaired(self._evidence.linked)):
            if roles[end] in ("document", "chunk"):
                origins[start].update(self._evidence.documents_of.get(end) or [end])
        return origins

    def chunks_by_document(self) -> Mapping[int, Collection[int]]:
        return self._chunks_by_document

    @cached_property
    def _chunks_by_document(self) -> dict[int, list[int]]:
        chunks = defaultdict(list)
        for chunk, documents in self._evidence.documents_of.items():
            for document in documents:
                chunks[document].append(chunk)
        return dict(chunks)

    def referrers(self) -> Iterator[tuple[int, int]]:
        table = self._evidence.table
        at, nodes = table.named(table.to_entities[table.references])
        return _as_tuples(nodes, table.holders[at])

    def keys_in_text(self) -> list[str]:
        return sorted(self._evidence.targets("entity"))


def _as_tuples(firsts: Numbers, seconds: Numbers) -> Iterator[tuple[int, int]]:
    return zip(firsts.tolist(), seconds.tolist(), strict=True)
