"""Plan the repairs of the `links` rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

import numpy as np

from kgwork._base.arrays import joined, numbers, run_starts
from kgwork._base.errors import counted, listing
from kgwork._graph.changes import Change, CreateRelationship, DeleteRelationship, Edge, UpdateNode
from kgwork._graph.model import Lookup, Relationship
from kgwork._graph.values import Key, Properties, digest
from kgwork._plan.conditions import Condition, Linked, PropertyUnchanged, Unprotected
from kgwork._plan.draft import NO_SIGN_OF_A_SOURCE, Draft, mark_unconfirmed
from kgwork._plan.repair import Repair
from kgwork._provenance.attributes import attribute_name, prune_attribute
from kgwork._provenance.references import Reference
from kgwork._rules.follow_ups import note_prose, note_sourceless_facts
from kgwork._rules.forget_names import Forgetting
from kgwork._rules.links.committed_sources import remove_facts, remove_leftover_parts, withdraw_values
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.links.impact import EntityImpact, LinkImpact, impact_of_forgetting
from kgwork._snapshot.columns import relationships_of
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element


def plan_links(evidence: LinkEvidence, forgetting: Forgetting, kept: Collection[Element]) -> Asking[Draft]:
    """Only a forget deletes what is `kept`."""
    planner, forgotten = _LinkPlanner(evidence, forgetting, kept), forgetting.documents
    planner.normalize()
    planner.link()
    if evidence.has_sources:
        planner.delete()
        remove_facts(planner.draft, evidence, forgotten, planner.to_delete, kept)
        remove_leftover_parts(planner.draft, evidence)
        planner.prune()
    if forgetting:
        planner.draft.forget_elements(forgetting.elements)
        yield from planner.forget()
    return planner.draft


class _LinkPlanner:
    def __init__(self, evidence: LinkEvidence, forgetting: Forgetting, kept: Collection[Element]) -> None:
        self.evidence = evidence
        self.snapshot = snapshot = evidence.snapshot
        self.link_type = snapshot.profile.links[0].type
        self.forgotten, self.reasons = forgetting.documents, forgetting.elements
        if forgetting:
            entities = {number for role, number in forgetting.elements if role == "entity"}
            self.impact = impact_of_forgetting(evidence, forgetting.documents | forgetting.chunks, entities)
        else:
            self.impact = LinkImpact(evidence, set(), pruning=evidence.has_sources)
        self.touched = self.impact.touched() if forgetting else set()
        self.draft = Draft(snapshot, evidence.table.holders, {})

        by_hand = (number for role, number in kept if role == "entity")
        staying = numbers([*snapshot.protected, *self.impact.undeletable, *by_hand])
        is_unsourced = ~np.isin(evidence.entities, joined([staying, *self.impact.surviving_links()]))
        self.to_delete = set(evidence.entities[is_unsourced].tolist())
        self.to_delete.update(filter(evidence.is_entity, self.impact.to_forget))
        self.linked_by: dict[tuple[int, int], int] = {}  # the repair that will make the link
        self.deleted_by: dict[int, int] = {}
        self.pruned_by: dict[int, Repair] = {}
        self._conditions_for = lru_cache(4096)(self._new_conditions)  # many rest on one missing document

    def normalize(self) -> None:
        to_forget, names = self.impact.to_forget, self.snapshot.names
        moving: dict[tuple[int, int], list[Relationship]] = defaultdict(list)
        for link in relationships_of(self.evidence.to_chunks):
            documents = self.evidence.documents_of.get(link.end, [])
            if (
                self.evidence.is_entity(link.start)
                and len(documents) == 1
                and to_forget.isdisjoint([link.start, *documents])
            ):
                moving[link.start, documents[0]].append(link)
        for (entity, document), links in moving.items():
            changes: list[Change] = []
            for link in links:
                changes.append(DeleteRelationship(self.draft.edge(link)))
                changes.append(CreateRelationship(Edge(None, entity, link.type, document, link.properties)))
            reason = (
                f"It is linked to {counted(len(links), 'passage')} of {names[document]}, "
                "and should be linked to the document itself."
            )
            repair = self.draft.add(self._kind("normalize", entity), entity, reason, changes)
            self.linked_by[entity, document] = repair.id
            self._pack()

    def link(self) -> None:
        unlinked = zip(*(side.tolist() for side in self.evidence.unlinked), strict=True)
        for entity in dict.fromkeys(pair[0] for pair in unlinked if pair not in self.linked_by):
            if entity in self.snapshot.protected or entity in self.to_delete:
                continue
            outcome = self.impact.of(entity)
            pruned = self._pruned(entity, outcome)
            for target, (name, _) in outcome.cites.items():
                if (entity, target) in self.linked_by or self.evidence.is_linked(entity, target):
                    continue
                states = [self.snapshot.properties[entity][name]]
                if target not in outcome.from_dropped and name in pruned:
                    states.append(pruned[name])
                repair = self.draft.add(
                    self._kind("link", entity),
                    entity,
                    f"Its {attribute_name(name)} cites {self.snapshot.names[target]}, "
                    "but the link to that source is missing.",
                    [CreateRelationship(Edge(None, entity, self.link_type, target), unless="any")],
                    conditions=[
                        Unprotected(entity),
                        PropertyUnchanged(entity, name, [digest(state) for state in states]),
                    ],
                )
                self.linked_by[entity, target] = repair.id
            self._pack()

    def delete(self) -> None:
        self.draft.prepare_deletions(self.to_delete)
        cited_by_protected = {
            target: self.snapshot.names[entity]
            for entity in self.evidence.holders_of(self.to_delete)
            if entity in self.snapshot.protected
            for target in (*self.impact.of(entity).cites, *self.impact.of(entity).to_forget)
        }
        for entity in sorted(self.to_delete):
            references = list(self.evidence.references(entity))
            dead = [reference.text for reference in references if reference.state == "dead"]
            if entity in self.impact.to_forget:
                reason = self.reasons.get(("entity", entity), "Only what is forgotten supports it.")
            elif dead:
                reason = f"It is linked to no source, and what it cites is gone: {listing(dead)}."
            else:
                reason = "It is linked to no source, and cites nothing in this graph."
            kind = "forget" if entity in self.impact.to_forget else "delete"
            repair = self.draft.delete(kind, entity, reason, conditions=self._still_dead(references))
            self.deleted_by[entity] = repair.id
            if why := self._doubt(entity, references):
                mark_unconfirmed(repair, why)
                self.draft.possibly_curated.add(entity)
            if entity in cited_by_protected:
                mark_unconfirmed(repair, f"the protected entity {cited_by_protected[entity]} cites it")
            self._pack()

    def _doubt(self, entity: int, references: list[Reference]) -> str | None:
        """Why some of what the entity holds may not have come from a source that is gone."""
        if foreign := [reference.text for reference in references if reference.state == "foreign"]:
            which = "some of its" if len(foreign) < len(references) else "all its"
            return (
                f"{which} sources are outside this graph, where kgwork cannot check them: {listing(foreign)}"
            )
        if entity in self.impact.to_forget:
            return None
        if not references:
            return NO_SIGN_OF_A_SOURCE
        attributes = self.evidence.attributes(entity).items()
        if unsourced := [name for name, entries in attributes for entry in entries if not entry.references]:
            names = listing(map(attribute_name, unsourced))
            return f"its {names} has a value with no source, so a person may have added it"
        return None

    def prune(self) -> None:
        table = self.evidence.table
        holders = table.holders[table.are("dead") | np.isin(table.holders, list(self.impact.affected))]
        for entity in holders[run_starts(holders)].tolist():
            if entity in self.to_delete or not (
                after := self._pruned(entity, outcome := self.impact.of(entity))
            ):
                continue
            dead = [reference for reference in outcome.removed if self.impact.is_dead(reference)]
            conditions = [Unprotected(entity), *self._still_dead(dead)]
            needs = [self.deleted_by[node] for node in sorted(outcome.to_forget) if node in self.deleted_by]
            for target in sorted(outcome.from_dropped):
                conditions.append(Linked(Edge(None, entity, self.link_type, target)))
                if not self.evidence.is_linked(entity, target):
                    needs.append(self.linked_by[entity, target])
            properties = self.snapshot.properties[entity]
            before = {name: properties[name] for name in after}
            gone = "forgotten or gone" if outcome.to_forget else "gone"
            repair = self.draft.add(
                self._kind("prune", entity),
                entity,
                f"It still cites what is {gone}: {listing(reference.text for reference in dead)}.",
                [UpdateNode(entity, before, after)],
                conditions=conditions,
                needs=needs,
                references=len(outcome.removed),
            )
            if entity in self.touched:
                self.pruned_by[entity] = repair
            self._pack()

    def _pack(self) -> None:
        if not self.impact.to_forget:  # a forget comes back to its steps
            self.draft.repairs.pack()

    def forget(self) -> Asking[None]:
        parts = self.impact.to_forget - self.forgotten - self.to_delete
        self.draft.forgotten_chunks, self.draft.forgotten_documents = parts, self.forgotten
        names, survivors = self.snapshot.names, self.touched - self.to_delete
        restated = yield from withdraw_values(
            self.draft, self.evidence, self.forgotten, self.pruned_by, survivors
        )
        sources = defaultdict(list)
        starts, ends = self.impact.surviving_links()
        own = np.isin(starts, list(survivors))
        for start, end in zip(starts[own].tolist(), ends[own].tolist(), strict=True):
            sources[start].append(names[end])
        for entity in sorted(survivors):
            check, why = self._why_it_stays(entity, sources[entity])
            self.draft.note(check, ("entity", entity), why, subject=names[entity])
            self.draft.losing.add(("entity", entity))
            if entity not in restated:
                note_prose(self.draft, ("entity", entity), forgotten=True)
        note_sourceless_facts(self.draft, survivors, sourced=self.evidence.fact_owners)

    def _why_it_stays(self, entity: int, sources: list[str]) -> tuple[str, str]:
        if entity in self.snapshot.protected:
            return "forget_leftovers", "It is protected, so its attributes stay as they are."
        if other := self.snapshot.supported_elsewhere.get(("entity", entity)):
            return "forget_survivors", f"The profile {other} supports it."
        if entity in self.impact.undeletable:
            why = "Another entity has its key, or one of its values or sources cannot be read, so it stays."
            return "forget_leftovers", why
        return (
            "forget_survivors",
            f"Supported by {listing(sources)}." if sources else "An entity that stays cites it.",
        )

    def _kind(self, kind: str, entity: int) -> str:
        return "forget" if entity in self.touched else kind

    def _pruned(self, entity: int, outcome: EntityImpact) -> Properties:
        properties = self.snapshot.properties[entity]
        pruned = {
            name: prune_attribute(properties[name], drop, self.evidence.resolver, self.impact.is_dead)
            for name, drop in outcome.drop.items()
        }
        return {name: after for name, after in pruned.items() if after != properties[name]}

    def _still_dead(self, references: Iterable[Reference]) -> list[Condition]:
        revivers = tuple(
            (reference.role, reference.revived_by) for reference in references if reference.revived_by
        )
        return list(self._conditions_for(revivers))

    def _new_conditions(self, revivers: tuple[tuple[str, tuple[str, ...]], ...]) -> list[Condition]:
        keys: dict[str, list[Key]] = defaultdict(list)
        for role, ids in revivers:
            keys[role] += [*ids, *(int(key) for key in ids if _reads_as_integer(key))]
        return [
            condition
            for role, spec in self.snapshot.profile.nodes.items()
            for condition in self.draft.missing(
                (Lookup(label, name) for label in spec.labels for name in spec.key), keys[role]
            )
        ]


def _reads_as_integer(key: str) -> bool:
    return key.isascii() and key.isdigit() and len(key) < 19 and str(int(key)) == key
