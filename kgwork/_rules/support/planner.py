"""Plan the repairs of the `support` rules: an element stays while something supports it."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from kgwork._base.arrays import joined
from kgwork._base.errors import listing
from kgwork._base.nouns import NOUNS, some
from kgwork._graph.changes import Change
from kgwork._graph.model import edited
from kgwork._graph.values import Properties
from kgwork._plan.draft import NO_SIGN_OF_A_SOURCE, Draft, mark_unconfirmed
from kgwork._plan.kinds import NEW_ENTITY
from kgwork._plan.repair import Repair
from kgwork._profiles.schema import Citation, Link
from kgwork._rules.support import edits
from kgwork._rules.support.community_planner import delete_empty_communities, put_back_members
from kgwork._rules.support.impact import SupportImpact
from kgwork._rules.support.source_table import Source
from kgwork._rules.support.steps import Steps
from kgwork._snapshot.columns import ids
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, is_outside


def plan_support(impact: SupportImpact, edited: Collection[Element]) -> Asking[Draft]:
    planner = _SupportPlanner(impact, edited)
    planner.erase()
    yield from planner.link()
    if impact.evidence.has_sources:
        yield from planner.delete()
        delete_empty_communities(planner)
        planner.prune()
    planner.draft.forgotten_chunks, planner.draft.forgotten_documents = impact.chunks, impact.documents
    return planner.draft


class _SupportPlanner(Steps):
    def __init__(self, impact: SupportImpact, edited: Collection[Element]) -> None:
        super().__init__(impact)
        self._edited = edited
        self.spared: set[Element] = set()  # left alone, since a surviving text or an edit names them

    def erase(self) -> None:
        """Delete what goes with a forgotten entity."""
        reasons = self.impact.erased
        nodes = sorted(element for element in reasons if element[0] != "fact")
        self.draft.prepare_deletions({node for _, node in nodes})
        for role, node in nodes:
            own = self.evidence.with_facts(node) if role == "entity" else [(role, node)]
            self.note_deleted(own, self.draft.delete("forget", node, reasons[role, node]))
        for fact in sorted(reasons.keys() - self.impact.gone):
            self.note_deleted([fact], self.draft.delete_fact("forget", fact[1], reasons[fact]))

    def link(self) -> Asking[None]:
        """Give an entity that has no source of its own the live sources of its facts."""
        impact, ways = self.impact, edits.ways_to_cite(self.evidence)
        facts_of = self.evidence.facts_of
        unsourced = {
            entity: [fact for fact in facts_of.of(entity).tolist() if ("fact", fact) not in impact.erased]
            for entity in facts_of.keys[~np.isin(facts_of.keys, impact.surely_supported("entity"))].tolist()
            if ("entity", entity) not in self.untouchable and not impact.supported([("entity", entity)])
        }
        naming = yield from impact.chunks_naming(edits.missing_ends(self.snapshot, unsourced, ways))
        for entity, facts in unsourced.items():
            element = ("entity", entity)
            cited = {fact: list(filter(impact.is_live, impact.sources(("fact", fact)))) for fact in facts}
            cited = {fact: sources for fact, sources in cited.items() if sources}
            if entity in naming:
                cited = _stated_in(cited, naming[entity])
            # In an order that does not depend on element ids, so that another audit plans the same.
            gained = sorted(
                {(s.to, impact.surviving(s)[0]) for listed in cited.values() for s in listed},
                key=self._by_key,
            )
            after: Properties = {}
            changes: list[Change] = []
            for rule in ways:
                targets = [number for role, number in gained if role == rule.to]
                if isinstance(rule, Link):
                    changes += [edits.linking(impact, entity, rule, target) for target in targets]
                else:
                    after |= edits.citing(impact, entity, rule, targets)
            if not (after or changes):
                continue
            # A property that holds a single id loses its dead one to the new.
            replaced = [s for s in impact.sources(element) if isinstance(s.rule, Citation) and s.rule.single]
            details = self.conditions.of_dead(replaced)
            details["conditions"] += [
                *map(self.conditions.still_there, gained),
                *self.conditions.still_citing(cited),
            ]
            names = listing(self.snapshot.name(("fact", fact)) for fact in cited)
            sources = f"the {'source' if len(gained) == 1 else f'{len(gained):,} sources'}"
            sources += f" of its {'fact' if len(cited) == 1 else f'{len(cited):,} facts'}: {names}"
            if entity in naming:
                reason = f"This creates a new entity. The graph lacks it, although its name is in {sources}."
                repair = self.edit(element, "link", reason, after, details, changes)
                repair.subject += NEW_ENTITY
                mark_unconfirmed(repair, "someone may have removed this entity on purpose")
            else:
                kind = self._kind("link", self.evidence.with_facts(entity))
                reason = f"It has no source of its own, and gains {sources}."
                self.edit(element, kind, reason, after, details, changes)

    def delete(self) -> Asking[None]:
        snapshot, evidence, impact = self.snapshot, self.evidence, self.impact
        kept = snapshot.protected | {number for role, number in impact.erased if role != "fact"}
        sure = joined([impact.surely_supported("entity"), *snapshot.ends_of(impact.surely_supported("fact"))])
        every = snapshot.of_role("entity").index
        entities = set(every[~np.isin(every, sure)].tolist()) - kept - snapshot.repeated
        entities = {entity for entity in entities if not impact.supported(evidence.with_facts(entity))}
        claims = set(impact.without_sources_left("claim")) - kept
        facts = [
            ("fact", fact)
            for fact in impact.without_sources_left("fact")
            if ("fact", fact) not in impact.gone
        ]
        self.draft.prepare_deletions(entities | claims | impact.orphan_chunks)
        sourceless = set(filter(self._is_meant_to_be_sourceless, entities))
        entities -= sourceless
        yield from impact.search_source_text(
            [*facts, *(e for entity in entities for e in evidence.with_facts(entity))]
        )

        for chunk in sorted(loose for loose in impact.orphan_chunks if not is_outside(loose)):
            self._delete_node([("chunk", chunk)], "The document that this passage came from is gone.")
        for claim in sorted(claims):
            self._delete_node([("claim", claim)], "Every source of this claim is gone.")
        for entity in sorted(entities):
            if not self._spare(evidence.with_facts(entity)):
                self._delete_entity(entity)
        for entity in sorted(sourceless):
            if ("entity", entity) not in self._edited:
                self._delete_with_its_neighbours(entity)
        for fact in facts:
            if fact not in impact.gone and not self._spare([fact]):
                self._delete_fact(fact)

    def prune(self) -> None:
        impact, back_references = self.impact, self.evidence.back_references
        names = edits.forgotten_file_names(impact) if impact.forgotten else set()
        roles = {role for rule in self.snapshot.profile.file_names for role in rule.on} if names else ()
        naming = [
            (role, element_id)
            for role in sorted(roles)
            for element_id in self.snapshot.of_role(role).index.tolist()
        ]
        tables = self.evidence.sources, back_references
        wanted = {
            *naming,
            *impact.discounted,
            *(own for table in tables for own in table.with_any(impact.is_dead)),
        }
        wanted |= {("community", node) for node in ids(self.snapshot.of_role("community"))}
        for element in dict.fromkeys([*(own for table in tables for own in table.in_order(wanted)), *naming]):
            role, number = element
            if element in impact.gone or element in self.untouchable:
                continue
            if is_outside(number) and not self.snapshot.beside:
                continue
            listed = (*impact.sources(element), *back_references.get(element, []))
            dead = [source for source in listed if source.editable and impact.is_dead(source)]
            if element in self.spared:
                dead = []
            elif role == "chunk" and number in self.evidence.orphan_chunks:
                # It keeps the record of its documents.
                dead = [source for source in dead if source.to != "document"]
            # Apart, so that a forget never waits for a repair that is no part of it.
            self._prune(element, "forget", [source for source in dead if impact.is_forgotten(source)], names)
            if role == "community":
                put_back_members(self, element)
            self._prune(
                element, "prune", [source for source in dead if not impact.is_forgotten(source)], set()
            )

    def _by_key(self, source: Element) -> tuple[str, Element]:
        return self.snapshot.keys.get(source[1]) or "", source

    def _kind(self, kind: str, elements: list[Element]) -> str:
        sources = self.impact.sources_and_matches(elements)
        is_erased = not self.impact.erased.keys().isdisjoint(elements) and self._is_cited(elements)
        return "forget" if is_erased or any(map(self.impact.is_forgotten, sources)) else kind

    def _is_cited(self, elements: list[Element]) -> bool:
        """Whether one has, or had, a source that is known."""
        sources = (source for element in elements for source in self.impact.sources(element))
        return any(source.state == "live" or self.impact.is_dead(source) for source in sources)

    def _is_meant_to_be_sourceless(self, entity: int) -> bool:
        """Its writer makes such entities on purpose, it has a neighbour, and no source of it is gone."""
        profile = self.snapshot.profile
        if not profile.sourceless_by_design or self.impact.sources_and_matches(
            self.evidence.with_facts(entity)
        ):
            return False
        spec, labels = profile.nodes["entity"], set(self.snapshot.labels[entity])
        own = labels & {*spec.role_labels, spec.marker}
        traits = {"all": True, "untyped": labels == own, "unmarked": not own}
        return any(traits[trait] for trait in profile.sourceless_by_design) and bool(
            self.draft.neighbours(entity)
        )

    def _spare(self, elements: list[Element]) -> bool:
        if elements[0] in self._edited and self._kind("delete", elements) != "forget":
            self.spared.add(elements[0])
            return True
        if chunks := self.impact.seen_in(elements):
            self.spared.add(elements[0])
            where = listing(self.snapshot.names[chunk] for chunk in chunks)
            what = "Its name" if self.impact.seen_in(elements[:1]) else "A fact of it"
            what = "Both its names are" if elements[0][0] == "fact" else f"{what} is"
            self.draft.note("found_in_text", elements[0], f"{what} in {where}.")
        return bool(chunks)

    def _delete_entity(self, entity: int) -> None:
        elements = self.evidence.with_facts(entity)
        if self._is_cited(elements):
            self._delete_node(elements, "Every source that it or its facts came from is gone.")
            return
        repair = self._delete_node(elements, "Neither it nor any fact of it has a source.")
        mark_unconfirmed(repair, NO_SIGN_OF_A_SOURCE)
        self.draft.possibly_curated.add(entity)

    def _delete_with_its_neighbours(self, entity: int) -> None:
        neighbours = [("entity", neighbour) for neighbour in self.draft.neighbours(entity)]
        if all(neighbour in self.deleted_by for neighbour in neighbours):
            kind: str = "forget" if self.impact.forgotten.issuperset(neighbours) else "delete"
            reason = "It has no source, and all its facts go with their other ends."
            needs = sorted({self.deleted_by[neighbour] for neighbour in neighbours})
            repair = self.draft.delete(kind, entity, reason, needs=needs)
            self.note_deleted([("entity", entity)], repair)
            if kind == "delete":
                mark_unconfirmed(repair, NO_SIGN_OF_A_SOURCE)

    def _delete_node(self, elements: list[Element], reason: str) -> Repair:
        """Delete the first of these. The others are its facts."""
        kind = self._kind("delete", elements)
        reason = "Only a forgotten document supports it." if kind == "forget" else reason
        repair = self.draft.delete(kind, elements[0][1], reason, **self.conditions.to_delete(elements))
        self.note_deleted(elements, repair)
        return repair

    def _delete_fact(self, element: Element) -> None:
        kind = self._kind("delete", [element])
        reason = (
            "Only a forgotten document supports it."
            if kind == "forget"
            else "Every source of this fact is gone."
        )
        repair = self.draft.delete_fact(kind, element[1], reason, **self.conditions.to_delete([element]))
        self.note_deleted([element], repair)

    def _prune(self, element: Element, kind: str, dead: list[Source], file_names: set[str]) -> None:
        if not (dead or file_names):
            return
        role, properties = element[0], self.properties(element)
        after = edits.trimmed(self.impact, element, properties, dead)
        is_gone = all(source.state == "dead" for source in dead)
        gone = "forgotten" if kind == "forget" else "gone" if is_gone else "gone or is to be deleted"
        reasons = [f"still lists what is {gone}: {_counts(dead)}"] if after else []
        if unnamed := edits.without_file_names(self.impact, role, edited(properties, after), file_names):
            reasons.insert(0, "names a forgotten file")
        if reasons:
            own = self.impact.sources(element)
            details = self.conditions.of_dead(dead) | {
                "references": len({s.value for s in dead if s in own and after})
            }
            self.edit(
                element, kind, f"This {NOUNS[role][0]} {' and '.join(reasons)}.", after | unnamed, details
            )


def _counts(sources: list[Source]) -> str:
    roles = Counter(role for role, _ in dict.fromkeys((source.to, str(source.value)) for source in sources))
    return ", ".join(some(count, role) for role, count in roles.items())


def _stated_in(cited: dict[int, list[Source]], chunks: set[int]) -> dict[int, list[Source]]:
    """By fact, those of its sources that are among these chunks. A fact with none is left out."""
    kept = {
        fact: [source for source in sources if not chunks.isdisjoint(source.targets)]
        for fact, sources in cited.items()
    }
    return {fact: sources for fact, sources in kept.items() if sources}
