"""Plan the repairs of the `support` rules: an element stays while something supports it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from kgwork._audit.snapshot import ids, relationships_of
from kgwork._audit.support_evidence import Element, Source, SupportEvidence, as_list
from kgwork._errors import counted
from kgwork._graph.changes import (
    Change,
    CreateRelationship,
    DeleteRelationship,
    Edge,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Lookup
from kgwork._graph.values import Properties, digest
from kgwork._provenance.profile import Citation, Link
from kgwork._repair.draft import Draft, listing
from kgwork._repair.plan import Condition, Holds, Kind, Present, Repair, Unprotected


def plan_support(evidence: SupportEvidence, forgotten: set[int]) -> Draft:
    planner = _Planner(evidence, forgotten)
    planner.link()
    if evidence.has_sources():
        planner.delete()
        planner.prune()
    if forgotten:
        planner.forget()
    return planner.draft


class _Planner:
    def __init__(self, evidence: SupportEvidence, documents: set[int]) -> None:
        self.evidence = evidence
        self.snapshot = snapshot = evidence.snapshot
        self.facts = {fact.id: fact for fact in relationships_of(snapshot.facts)}
        cited = {
            each: sum(s.value is not None for s in sources) for each, sources in evidence.sources.items()
        }
        self.draft = Draft(
            snapshot,
            {number: count for (role, number), count in cited.items() if role != "fact"},
            {number: count for (role, number), count in cited.items() if role == "fact"},
        )
        # A new link takes the form that the graph's other entities use most.
        uses = Counter(source.rule for sources in evidence.sources.values() for source in sources)
        rules: list[Citation | Link] = [*snapshot.profile.references, *snapshot.profile.links]
        self.ways_to_cite = sorted(
            (rule for rule in rules if rule.on == "entity"), key=lambda rule: -uses[rule]
        )
        self.documents = documents
        self.gone: set[Element] = {("document", document) for document in documents}
        self.forgotten = set(self.gone)  # what goes because of the forget
        self.deleted_by: dict[Element, int] = {}
        self.edits: dict[Element, tuple[int, Properties]] = {}  # the last repair to change it, and the result

        chunks = ids(snapshot.of_role("chunk")) - snapshot.protected
        self.chunks = {each for each in chunks - evidence.homeless if self._lost_all_sources(("chunk", each))}
        self.forgotten |= {("chunk", chunk) for chunk in self.chunks}
        strict = snapshot.profile.every_chunk_has_document and evidence.has_sources()
        homeless = chunks & evidence.homeless if strict else set()
        self.homeless = {each for each in homeless if not self._supported([("chunk", each)])}
        self.gone |= {("chunk", chunk) for chunk in self.chunks | self.homeless}

    def link(self) -> None:
        """Give an entity that has no source of its own the live sources of its facts."""
        for entity, facts in self.evidence.facts_of.items():
            if entity in self.snapshot.protected or self._supported([("entity", entity)]):
                continue
            cited = {fact: list(filter(self._is_live, self._sources(("fact", fact)))) for fact in facts}
            cited = {fact: sources for fact, sources in cited.items() if sources}
            distinct = list({source.targets: source for each in cited.values() for source in each}.values())
            changes = self._linking(entity, distinct)
            if not changes:
                continue
            conditions: list[Condition] = [Unprotected(entity), *(Present(self._target(s)) for s in distinct)]
            conditions += [held for fact in cited for held in self._still_cites(fact)]
            names = listing(self.evidence.name(("fact", fact)) for fact in cited)
            reason = (
                f"It has no source of its own, and gains the {counted(len(distinct), 'source')} "
                f"of its {counted(len(cited), 'fact')}: {names}."
            )
            kind = self._kind("link", self.evidence.with_facts(entity))
            repair = self.draft.add(kind, entity, reason, changes, conditions=conditions)
            if isinstance(changes[0], UpdateNode):
                self.edits["entity", entity] = repair.id, self.snapshot.properties[entity] | changes[0].after

    def delete(self) -> None:
        snapshot, evidence = self.snapshot, self.evidence
        entities = ids(snapshot.of_role("entity")) - snapshot.protected - snapshot.repeated
        entities = {entity for entity in entities if not self._supported(evidence.with_facts(entity))}
        claims = ids(snapshot.of_role("claim")) - snapshot.protected
        claims = {claim for claim in claims if self._lost_all_sources(("claim", claim))}
        self.draft.prepare_deletions(entities | claims | self.homeless)
        for chunk in sorted(self.homeless):
            self._delete_node(
                [("chunk", chunk)], "It has no document, and the profile says every chunk has one."
            )
        for claim in sorted(claims):
            self._delete_node([("claim", claim)], "Every source of this claim is gone.")
        for entity in sorted(entities):
            elements = evidence.with_facts(entity)
            if any(map(self._sources, elements)):
                self._delete_node(elements, "Every source that it or its facts cite is gone.")
                continue
            repair = self._delete_node(elements, "Neither it nor any fact of it has a source.")
            if len(elements) > 1:
                repair.unconfirmed = True
                repair.notes.append("Unconfirmed: it has facts, and no source of it is known to be gone.")
        for fact in self.facts.values():
            element = ("fact", fact.id)
            if element not in self.gone and self._lost_all_sources(element):
                repair = self.draft.add(
                    self._kind("delete", [element]),
                    fact.start,
                    "Every source of this fact is gone.",
                    [DeleteRelationship(self.draft.edge(fact))],
                    subject=evidence.name(element),
                    facts=self.draft.facts_among([fact.id]),
                    **self._grounds(self._sources(element)),
                )
                self._note_deleted([element], repair)

    def prune(self) -> None:
        sources, back_references = self.evidence.sources, self.evidence.back_references
        for element in dict.fromkeys([*sources, *back_references]):
            role, number = element
            if element in self.gone or (role != "fact" and number in self.snapshot.protected):
                continue
            # A chunk that has lost every document keeps the record of which they were.
            own = [] if role == "chunk" and number in self.evidence.homeless else self._sources(element)
            back = back_references.get(element, [])
            dead = [each for each in (*own, *back) if isinstance(each.rule, Citation) and self._is_dead(each)]
            # Apart, so that a forget never waits for a repair that is no part of it.
            self._prune(element, "forget", [each for each in dead if self._is_forgotten(each)], own)
            self._prune(element, "prune", [each for each in dead if not self._is_forgotten(each)], own)

    def forget(self) -> None:
        self.draft.forget(self.chunks, self.documents)
        profile = self.snapshot.profile
        texts = {str(role): spec.text for role, spec in profile.nodes.items()} | {"fact": profile.facts.text}
        listed = (*self.evidence.sources.items(), *self.evidence.back_references.items())
        touched = [element for element, sources in listed if any(map(self._is_forgotten, sources))]
        for element in dict.fromkeys(each for each in touched if each not in self.gone):
            role, number = element
            if role != "fact" and number in self.snapshot.protected:
                why = "It is protected, so it stays as it is."
            elif role == "community":
                why = "Its summary and its report may repeat the forgotten text. Generate them again."
            elif role == "chunk":
                why = "Another document shares it, or it listed something that goes."
            else:
                why = "Another source supports it." if self._supported([element]) else "It cannot be deleted."
                why += f" Its {listing(texts[role])} may repeat the forgotten text." if texts[role] else ""
            self.draft.leave(f"{role} {self.evidence.name(element)}", why)

    def _sources(self, element: Element) -> list[Source]:
        return self.evidence.sources.get(element, [])

    def _reaches(self, source: Source) -> list[Element]:
        return [(source.rule.to, target) for target in source.targets]

    def _target(self, source: Source) -> int:
        return next(number for role, number in self._reaches(source) if (role, number) not in self.gone)

    def _is_dead(self, source: Source) -> bool:
        return source.state == "dead" or (
            bool(source.targets) and self.gone.issuperset(self._reaches(source))
        )

    def _is_live(self, source: Source) -> bool:
        return source.state == "live" and not self._is_dead(source)

    def _is_forgotten(self, source: Source) -> bool:
        return self._is_dead(source) and not self.forgotten.isdisjoint(self._reaches(source))

    def _supported(self, elements: Iterable[Element]) -> bool:
        return any(not self._is_dead(source) for element in elements for source in self._sources(element))

    def _lost_all_sources(self, element: Element) -> bool:
        return bool(self._sources(element)) and not self._supported([element])

    def _kind(self, kind: Kind, elements: Iterable[Element]) -> Kind:
        sources = (source for element in elements for source in self._sources(element))
        return "forget" if self.forgotten and any(map(self._is_forgotten, sources)) else kind

    def _linking(self, entity: int, sources: list[Source]) -> list[Change]:
        for rule in self.ways_to_cite:
            fitting = [source for source in sources if source.rule.to == rule.to]
            if fitting and isinstance(rule, Citation):
                before = self.snapshot.properties[entity].get(rule.property)
                after = [*as_list(before), *(source.value for source in fitting)]
                return [UpdateNode(entity, {rule.property: before}, {rule.property: after})]
            if fitting and isinstance(rule, Link):
                pairs = [
                    (entity, self._target(source))[:: -1 if rule.from_source else 1] for source in fitting
                ]
                return [CreateRelationship(Edge(None, a, rule.type, b), unless="any") for a, b in pairs]
        return []

    def _still_cites(self, fact: int) -> list[Holds]:
        properties, sources = self.facts[fact].properties, self._sources(("fact", fact))
        pruned = properties | _without(properties, filter(self._is_dead, sources))
        return [
            Holds(self.draft.edge(self.facts[fact]), name, [digest(properties[name]), digest(pruned[name])])
            for name in dict.fromkeys(
                each.rule.property for each in sources if isinstance(each.rule, Citation)
            )
        ]

    def _grounds(self, dead: Iterable[Source]) -> dict[str, Any]:
        """The conditions and the repairs on which it rests that these sources are dead."""
        missing = defaultdict(list)
        needs: set[int] = set()
        for source in dead:
            needs.update(self.deleted_by[each] for each in self._reaches(source) if each in self.deleted_by)
            if not source.targets and isinstance(source.rule, Citation):
                missing[source.rule].append(source.value)
        conditions = [
            each for rule, keys in missing.items() for each in self.draft.missing(self._by(rule), keys)
        ]
        return {"conditions": conditions, "needs": sorted(needs)}

    def _by(self, rule: Citation) -> list[Lookup]:
        if rule.to == "fact":
            return [Lookup(None, rule.by, relationships=True)]
        return [Lookup(label, rule.by) for label in self.snapshot.profile.nodes[rule.to].labels]

    def _delete_node(self, elements: list[Element], reason: str) -> Repair:
        """Delete the first of these. The others are its facts."""
        kind = self._kind("delete", elements)
        grounds = self._grounds(source for element in elements for source in self._sources(element))
        reason = "It rests on a forgotten document alone." if kind == "forget" else reason
        repair = self.draft.delete(kind, elements[0][1], reason, **grounds)
        self._note_deleted(elements, repair)
        return repair

    def _note_deleted(self, elements: list[Element], repair: Repair) -> None:
        self.gone.update(elements)
        for element in elements:
            if repair.kind == "forget":
                self.forgotten.add(element)
                self.deleted_by[element] = repair.id
            self.deleted_by.setdefault(element, repair.id)

    def _prune(self, element: Element, kind: Kind, dead: list[Source], own: list[Source]) -> None:
        if not dead:
            return
        role, number = element
        fact = self.facts[number] if role == "fact" else None
        grounds = self._grounds(dead)
        properties = fact.properties if fact else self.snapshot.properties[number]
        if element in self.edits:
            earlier, properties = self.edits[element]
            grounds["needs"].append(earlier)
        after = _without(properties, dead)
        before = {name: properties[name] for name in after}
        change = (
            UpdateRelationship(self.draft.edge(fact), before, after)
            if fact
            else UpdateNode(number, before, after)
        )
        if not fact:
            grounds["conditions"].append(Unprotected(number))
        gone = "forgotten" if kind == "forget" else "gone, or deleted by this plan"
        repair = self.draft.add(
            kind,
            fact.start if fact else number,
            f"This {role} lists {counted(len(dead), 'id')} of what is {gone}.",
            [change],
            subject=self.evidence.name(element),
            references=sum(each in own for each in dead),
            **grounds,
        )
        self.edits[element] = repair.id, properties | after


def _without(properties: Properties, dead: Iterable[Source]) -> Properties:
    """The properties that cite these sources, with the sources taken out."""
    by_property = defaultdict(set)
    for source in dead:
        if isinstance(source.rule, Citation):
            by_property[source.rule.property].add(source.value)
    return {
        name: [key for key in properties[name] if key not in keys]
        if isinstance(properties[name], list)
        else None
        for name, keys in by_property.items()
    }
