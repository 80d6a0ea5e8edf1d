"""Under the `links` rules: which entries, links and entities stay."""

from collections.abc import Collection
from dataclasses import dataclass, field

from kgwork._provenance.attributes import AttributeEntry
from kgwork._provenance.references import Reference
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.tracing import reachable

_NONE: set[int] = set()


@dataclass(slots=True)
class EntityImpact:
    """An entity's references, sorted by what becomes of them."""

    cites: dict[int, tuple[str, Reference]] = field(default_factory=dict)  # nodes to be linked to, and why
    from_dropped: set[int] = field(default_factory=set)  # those of them that a dropped entry cites
    from_forgotten: set[int] = field(default_factory=set)  # cited by an entry that a forget drops
    drop: dict[str, list[bool]] = field(default_factory=dict)  # the entries that go, by attribute to prune
    removed: list[Reference] = field(default_factory=list)
    to_forget: set[int] = field(default_factory=set)  # cited nodes that are being forgotten
    undeletable: bool = False  # it is unclear, or another profile supports it


class LinkImpact:
    """What follows when the nodes in `to_forget` are gone."""

    def __init__(
        self,
        evidence: LinkEvidence,
        to_forget: set[int],
        erased: Collection[int] = (),
        *,
        pruning: bool = True,
    ) -> None:
        """An entry that speaks of one of the `erased` entities goes whole."""
        self._erased = set(erased)
        self.evidence = evidence
        self.to_forget = to_forget
        self._pruning = pruning
        entities = evidence.entities
        shared = {number for role, number in evidence.snapshot.supported_elsewhere if role == "entity"}
        self._never_deleted = evidence.snapshot.repeated | shared
        to_read = entities if to_forget else [*evidence.suspects, *(self._never_deleted & entities)]
        self.by_entity = dict.fromkeys(entities, EntityImpact())
        self.by_entity.update((entity, self._read(entity)) for entity in to_read)

    def is_forgotten(self, reference: Reference) -> bool:
        return reference.state == "live" and self.to_forget.issuperset(self.evidence.nodes_named(reference))

    def is_dead(self, reference: Reference) -> bool:
        return reference.state == "dead" or (bool(self.to_forget) and self.is_forgotten(reference))

    def surviving_links(self) -> list[tuple[int, int]]:
        """As (start, end), once the plan is applied. Some are listed twice."""
        pairs = list(self.evidence.linked)
        for entity, outcome in self.by_entity.items():
            if outcome.cites and entity not in self.evidence.snapshot.protected:
                pairs += [(entity, target) for target in outcome.cites]
        if self.to_forget:
            return [pair for pair in pairs if self.to_forget.isdisjoint(pair)]
        return pairs

    def touched(self) -> set[int]:
        """The entities that cite, or are linked to, what is forgotten, and those that its entries cite."""
        touched = {entity for entity, outcome in self.by_entity.items() if outcome.to_forget}
        touched.update(target for outcome in self.by_entity.values() for target in outcome.from_forgotten)
        pairs = list(self.evidence.linked)
        pairs += [
            (entity, target)
            for entity in self.to_forget & set(self.by_entity)
            for target in self._cited(entity)
        ]
        touched.update(node for pair in pairs if not self.to_forget.isdisjoint(pair) for node in pair)
        return touched & set(self.by_entity)

    def _cited(self, entity: int) -> set[int]:
        references = self.evidence.references(entity)
        return {node for _, reference in references for node in self.evidence.nodes_named(reference)}

    def _read(self, entity: int) -> EntityImpact:
        evidence = self.evidence
        outcome = EntityImpact(undeletable=entity in evidence.unreadable or entity in self._never_deleted)
        pruning = self._pruning and entity not in evidence.snapshot.protected
        for name, entries in evidence.attributes(entity).items():
            removed = len(outcome.removed)
            drop = [self._read_entry(name, entry, outcome, pruning) for entry in entries]
            if len(outcome.removed) > removed:
                outcome.drop[name] = drop
        # Most of these stay empty, and an empty set of its own would take 200 bytes.
        outcome.from_dropped, outcome.from_forgotten, outcome.to_forget = (
            nodes or _NONE for nodes in (outcome.from_dropped, outcome.from_forgotten, outcome.to_forget)
        )
        return outcome

    def _read_entry(self, name: str, entry: AttributeEntry, outcome: EntityImpact, pruning: bool) -> bool:
        """Note the entry's references, and say whether it is dropped."""
        references = entry.references
        named = list(map(self.evidence.nodes_named, references))
        if not self.to_forget and list(map(len, named)).count(1) == len(named):  # all are live, as in most
            for reference, nodes in zip(references, named, strict=True):
                outcome.cites.setdefault(nodes[0], (name, reference))
            return False
        unclear = (
            any(reference.state == "unknown" for reference in references)
            or max(map(len, named), default=0) > 1
        )
        outcome.undeletable |= unclear
        lost = entry.lost_its_sources(self.is_dead)
        if self._erased and any(
            self._erased.intersection(self.evidence.nodes_named(m)) for m in entry.mentions
        ):
            lost = True
        dropped = pruning and lost and not unclear
        forgotten = dropped and any(map(self.is_forgotten, entry.sources))
        for reference, nodes in zip(references, named, strict=True):
            if self.to_forget.issuperset(nodes):
                outcome.to_forget.update(nodes)
            elif len(nodes) == 1:
                if forgotten:
                    outcome.from_forgotten.add(nodes[0])
                    continue
                outcome.cites.setdefault(nodes[0], (name, reference))
                if dropped:
                    outcome.from_dropped.add(nodes[0])
        if dropped:
            outcome.removed += references
        elif pruning:
            outcome.removed += filter(self.is_dead, entry.mentions if lost else references)
        return dropped


def impact_of_forgetting(
    evidence: LinkEvidence, documents: Collection[int], erased: Collection[int]
) -> LinkImpact:
    """Widen what is forgotten to the documents' parts, and to the entities that rest on them alone."""
    protected = evidence.snapshot.protected
    to_forget = {*documents, *erased}
    to_forget |= {
        chunk
        for chunk, owners in evidence.documents_of.items()
        if owners and to_forget.issuperset(owners) and chunk not in protected
    }
    to_forget |= {
        part
        for part, source in evidence.part_owners.items()
        if (owners := evidence.documents_with(source))
        and to_forget.issuperset(owners)
        and part not in protected
    }
    while True:
        impact = LinkImpact(evidence, to_forget, erased)
        unsupported = impact.touched() - to_forget - _still_supported(impact)
        if not unsupported:
            return impact
        to_forget = to_forget | unsupported


def _still_supported(impact: LinkImpact) -> set[int]:
    """The entities that reach a surviving source or a protected node, and those that these still cite."""
    snapshot, by_entity = impact.evidence.snapshot, impact.by_entity
    anchors = {entity for entity, outcome in by_entity.items() if outcome.undeletable} | snapshot.protected
    leads_to = set()
    for start, end in impact.surviving_links():
        if start in by_entity and end in by_entity:
            leads_to.add((start, end))
        else:
            anchors.update((start, end))
    supported = reachable(((end, start) for start, end in leads_to), anchors)
    # A link that was drawn from a forgotten entry stays in the graph, but keeps nothing alive.
    leads_to.difference_update(
        (entity, target)
        for entity, outcome in by_entity.items()
        for target in outcome.from_forgotten - set(outcome.cites)
    )
    return reachable(leads_to, supported)
