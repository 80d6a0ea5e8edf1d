"""Under the `support` rules: what goes, what stays, and why."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from kgwork._base.arrays import Numbers
from kgwork._rules.forget_names import Forgetting
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._rules.support.source_table import BY_HAND, Source
from kgwork._snapshot.columns import ids, rows
from kgwork._snapshot.requests import Asking, ChunkId, FindNames, SoughtNames
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import Element, is_outside


class SupportImpact:
    """It starts with the sources that go. The planner adds what it deletes because of them."""

    def __init__(self, evidence: SupportEvidence, forgetting: Forgetting) -> None:
        self.evidence = evidence
        self.snapshot = snapshot = evidence.snapshot
        self.documents = set(forgetting.documents)
        self.erased = forgetting.elements  # they go whatever supports them
        self.gone: set[Element] = {("document", document) for document in self.documents}
        self.forgotten: set[Element] = set()  # what goes because of the forget
        self.text_matches: dict[Element, Source] = {}  # the chunks whose text names each
        self.discounted: dict[Element, list[Source]] = {}  # their sources, less a writer's mistakes

        chunks = ids(snapshot.of_role("chunk")) - snapshot.protected
        owned = chunks - evidence.orphan_chunks if forgetting else set()
        self.chunks = forgetting.chunks | {
            chunk for chunk in owned if self.lost_all_sources(("chunk", chunk))
        }
        if snapshot.profile.documents_are_optional:
            self.documents |= self._left_without_chunks()
        self.forgotten |= {("chunk", chunk) for chunk in self.chunks}
        self.forgotten |= {("document", document) for document in self.documents}
        strict = snapshot.profile.every_chunk_has_document and evidence.has_sources
        orphan_chunks = (chunks & evidence.orphan_chunks) - self.chunks if strict else set()
        self.orphan_chunks = {chunk for chunk in orphan_chunks if not self.supported([("chunk", chunk)])}
        self.gone |= self.forgotten | {("chunk", chunk) for chunk in self.orphan_chunks}

    def sources(self, element: Element) -> list[Source]:
        return self.discounted.get(element) or self.evidence.sources.get(element, [])

    def sources_and_matches(self, elements: Iterable[Element]) -> list[Source]:
        """All that could keep these: their recorded sources, and the chunks whose text names them."""
        found = []
        for element in elements:
            found += self.sources(element)
            if element in self.text_matches:
                found.append(self.text_matches[element])
        return found

    def is_dead(self, source: Source) -> bool:
        return source.state == "dead" or bool(
            self.gone and (reached := source.reaches()) and self.gone.issuperset(reached)
        )

    def is_live(self, source: Source) -> bool:
        return source.state == "live" and not self.is_dead(source)

    def is_forgotten(self, source: Source) -> bool:
        return (
            bool(self.forgotten) and self.is_dead(source) and not self.forgotten.isdisjoint(source.reaches())
        )

    def surviving(self, source: Source) -> list[int]:
        return [number for role, number in source.reaches() if (role, number) not in self.gone]

    def supported(self, elements: Iterable[Element]) -> bool:
        """That a person edited it does not hold against a forget."""
        sources = [
            source for element in elements if element not in self.erased for source in self.sources(element)
        ]
        if any(not (self.is_dead(source) or source is BY_HAND) for source in sources):
            return True
        return BY_HAND in sources and not any(map(self.is_forgotten, sources))

    def surely_supported(self, role: str) -> Numbers:
        """Nearly all that are `supported`, found without a look at each."""
        found = self.evidence.sources.having(role, lambda own: not (self.is_dead(own) or own is BY_HAND))
        doubtful = [number for own, number in (*self.erased, *self.discounted) if own == role]
        return found[~np.isin(found, doubtful)]

    def without_sources_left(self, role: str) -> list[int]:
        """The examined elements that have `lost_all_sources`."""
        cited = np.intersect1d(
            self.evidence.sources.having(role), self.snapshot.of_role(role).index, assume_unique=True
        )
        doubtful = cited[~np.isin(cited, self.surely_supported(role))]
        return [number for number in doubtful.tolist() if self.lost_all_sources((role, number))]

    def lost_all_sources(self, element: Element) -> bool:
        return bool(self.sources(element)) and not self.supported([element])

    def seen_in(self, elements: Iterable[Element]) -> list[int]:
        """The surviving chunks whose text names one of these."""
        seen = (self.text_matches[element] for element in elements if element in self.text_matches)
        return [chunk for source in seen for chunk in self.surviving(source)]

    def names(self, element: Element) -> SoughtNames:
        role, number = element
        fact = self.snapshot.fact[number] if role == "fact" else None
        return tuple(map(self._as_written, (fact.start, fact.end) if fact else (number,)))

    def _as_written(self, entity: int) -> str:
        """A number is shown with its label, which no text has."""
        spec = self.snapshot.profile.nodes["entity"]
        name = first_key(self.snapshot.properties[entity], (*spec.name, *spec.key))
        return str(name[1]) if name else self.snapshot.names[entity]

    def search_source_text(self, to_delete: Iterable[Element]) -> Asking[None]:
        doubtful = {
            element: self.names(element) for element in to_delete if self.evidence.is_incomplete(element)
        }
        if not doubtful:
            return
        role = self.snapshot.profile.source_role
        found = yield FindNames(set(doubtful.values()))
        for element, names in doubtful.items():
            chunks = found[names]
            self.text_matches[element] = Source("unknown", role, self._nodes(chunks), value=len(chunks))

    def chunks_naming(self, entities: Iterable[int]) -> Asking[dict[int, set[int]]]:
        """For each entity, the chunks that have its name as whole words."""
        names = {entity: self.names(("entity", entity)) for entity in entities}
        found = (yield FindNames(set(names.values()), whole_words=True)) if names else {}
        return {entity: set(self._nodes(found[name])) for entity, name in names.items()}

    def chunks_with_names(self, elements: Iterable[Element]) -> Asking[dict[Element, set[int]]]:
        """For each entity or fact, the chunks that have its names, if only as parts of words."""
        names = {element: self.names(element) for element in elements}
        found = (yield FindNames(set(names.values()))) if names else {}
        return {element: set(self._nodes(found[name])) for element, name in names.items()}

    def _nodes(self, chunks: Iterable[ChunkId]) -> tuple[int, ...]:
        """A chunk that is in the graph as well as outside it has been seen there."""
        nodes = (chunk if isinstance(chunk, int) else self._outside_chunks.get(chunk) for chunk in chunks)
        return tuple(node for node in nodes if node is not None)

    @cached_property
    def _outside_chunks(self) -> dict[str, int]:
        chunks = self.snapshot.in_any_tenant(self.snapshot.profile.source_role)
        return {key: node for node, key in rows(chunks, "key") if is_outside(node)}

    def _left_without_chunks(self) -> set[int]:
        return {
            document for document, chunks in self.evidence.chunks_of.items() if chunks <= self.chunks
        } - self.snapshot.protected
