"""Under the `support` rules: what apply must find unchanged, and applied, before it makes a repair."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kgwork._base.errors import listing
from kgwork._graph.model import Lookup
from kgwork._graph.values import Key, digest
from kgwork._plan.conditions import CompanionUnchanged, Condition, NoNewMention, Present, PropertyUnchanged
from kgwork._plan.draft import Draft
from kgwork._profiles.schema import Citation
from kgwork._rules.support import edits
from kgwork._rules.support.impact import SupportImpact
from kgwork._rules.support.source_table import Source
from kgwork._rules.support.unfinished import chunk_lists, document_in_id
from kgwork._snapshot.snapshot import Element, is_outside


class Conditions:
    def __init__(self, impact: SupportImpact, draft: Draft, deleted_by: Mapping[Element, int]) -> None:
        self.impact = impact
        self.snapshot = impact.snapshot
        self.draft = draft
        self.deleted_by = deleted_by

    def still_there(self, source: Element) -> Condition:
        role, node = source
        if not is_outside(node):
            documents = (
                self.impact.evidence.documents_of(Source("live", role, (node,))) if role == "chunk" else []
            )
            return Present(node, listing(self.snapshot.names[document] for document in documents))
        return self._outside(self._files(role)[0], [str(self.snapshot.keys[node])])

    def still_citing(self, facts: Iterable[int]) -> Iterable[PropertyUnchanged]:
        for number in facts:
            element, fact = ("fact", number), self.snapshot.fact[number]
            sources = self.impact.sources(element)
            pruned = edits.trimmed(
                self.impact,
                element,
                self.impact.evidence.properties_of(element),
                filter(self.impact.is_dead, sources),
            )
            cited_in = {s.rule.property: 1 for s in sources if s.editable and isinstance(s.rule, Citation)}
            for name in (name for name in cited_in if name in fact.properties):
                states = fact.properties[name], pruned.get(name, fact.properties[name])
                yield PropertyUnchanged(self.draft.edge(fact), name, list(map(digest, states)))

    def of_dead(self, dead: Iterable[Source]) -> dict[str, Any]:
        """The conditions and the repairs on which it rests that these sources are dead."""
        missing: dict[Citation, list[Key]] = defaultdict(list)
        needs: set[int] = set()
        outside_chunks: set[int] = set()
        for source in dead:
            outside_chunks.update(filter(is_outside, source.targets) if source.to == "chunk" else ())
            needs.update(self.deleted_by[target] for target in source.reaches() if target in self.deleted_by)
            if source.state == "dead" and isinstance(source.rule, Citation):
                missing[source.rule].append(source.value)
        conditions: list[Condition] = list(self._same_outside(outside_chunks)) if outside_chunks else []
        for rule, keys in missing.items():
            conditions += self.draft.missing(self._lookups(rule), keys)
            conditions += [self._outside(file, map(str, keys)) for file in self._files(rule.to)]
            conditions += self._not_being_written(keys) if rule.to == "chunk" else ()
        return {"conditions": conditions, "needs": sorted(needs)}

    def to_delete(self, elements: list[Element]) -> dict[str, Any]:
        """A new source can also show only in a chunk's text, or in a list outside the graph."""
        details, seen = self.of_dead(self.impact.sources_and_matches(elements)), self.impact.text_matches
        details["conditions"] += [
            NoNewMention(self.impact.names(element), seen[element].value)
            for element in elements
            if element in seen
        ]
        for rule in self.snapshot.profile.references if self.snapshot.outside else ():
            keys = [self.snapshot.row_key(element, rule) for element in elements if element[0] == rule.on]
            if keys and rule.full_list:
                details["conditions"].append(self._outside(rule.full_list.file, keys, rule.full_list.field))
        return details

    def _not_being_written(self, chunks: list[Key]) -> Iterator[CompanionUnchanged]:
        """No document that these missing chunks could belong to has been taken up since."""
        status = self.snapshot.profile.document_status
        if not (status and self.snapshot.outside):
            return
        documents = [document_in_id(status, chunk) for chunk in chunks]
        if any(documents):
            yield self._outside(status.file, filter(None, documents), status.field)
        if not all(documents):
            yield self._outside(status.file, status.working, status.field, inverse=True)
        for rule in chunk_lists(self.snapshot.profile):
            yield self._outside(status.file, map(str, chunks), rule.property, inverse=True)

    def _same_outside(self, chunks: Iterable[int]) -> Iterator[CompanionUnchanged]:
        """Chunks outside the graph have the same text and the same documents."""
        profile = self.snapshot.profile
        keys = sorted(str(self.snapshot.keys[chunk]) for chunk in chunks)
        fields = [profile.nodes["chunk"].text, *(r.property for r in profile.references if r.on == "chunk")]
        for file in self._files("chunk"):
            yield from (self._outside(file, keys, field) for field in fields if field)
        for rule in profile.back_references:
            for file in self._files(rule.on) if rule.owns and rule.to == "chunk" else ():
                yield self._outside(file, keys, rule.property, inverse=True)

    def _lookups(self, rule: Citation) -> list[Lookup]:
        if rule.to == "fact":
            return [Lookup(None, rule.by, relationships=True)]
        labels = self.snapshot.profile.nodes[rule.to].labels or (None,)
        return [Lookup(label, rule.by) for label in (*labels, *rule.stand_ins)]

    def _files(self, role: str) -> tuple[str, ...]:
        specs = self.snapshot.profile.nodes.items() if self.snapshot.outside else ()
        return tuple(file for name, spec in specs if name == role for file in spec.files)

    def _outside(
        self, file: str, keys: Iterable[str], field: str | None = None, *, inverse: bool = False
    ) -> CompanionUnchanged:
        assert self.snapshot.outside
        listed = tuple(dict.fromkeys(keys))
        now = self.snapshot.outside.digest(file, listed, field, inverse=inverse)
        return CompanionUnchanged(file, listed, field, now, inverse)
