"""Under the `links` rules: which entries, links and entities stay."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from kgwork._base.arrays import Mask, Numbers, distinct, joined, numbers, paired, unpaired
from kgwork._provenance.attributes import AttributeEntry
from kgwork._provenance.references import Reference
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.tracing import reachable


@dataclass(slots=True)
class EntityImpact:
    """An entity's references, sorted by what becomes of them."""

    cites: dict[int, tuple[str, Reference]] = field(default_factory=dict)  # nodes to be linked to, and why
    from_dropped: set[int] = field(default_factory=set)  # those of them that a dropped entry cites
    from_forgotten: set[int] = field(default_factory=set)  # cited by an entry that a forget drops
    drop: dict[str, list[bool]] = field(default_factory=dict)  # the entries that go, by attribute to prune
    removed: list[Reference] = field(default_factory=list)
    to_forget: set[int] = field(default_factory=set)  # cited nodes that are being forgotten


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
        snapshot, table = evidence.snapshot, evidence.table
        unclear = table.holders[table.are("unknown") | (table.target_counts() > 1)].tolist()
        shared = {number for role, number in snapshot.supported_elsewhere if role == "entity"}
        self.undeletable = {
            *unclear,
            *table.unreadable,
            *filter(evidence.is_entity, snapshot.repeated | shared),
        }
        self.affected = {entity: self._read(entity) for entity in evidence.holders_of(to_forget)}

    def of(self, entity: int) -> EntityImpact:
        return self.affected.get(entity) or self._read(entity)

    def is_forgotten(self, reference: Reference) -> bool:
        return reference.state == "live" and self.to_forget.issuperset(self.evidence.nodes_named(reference))

    def is_dead(self, reference: Reference) -> bool:
        return reference.state == "dead" or (bool(self.to_forget) and self.is_forgotten(reference))

    def surviving_links(self) -> tuple[Numbers, Numbers]:
        """Their starts and ends, once the plan is applied."""
        evidence, protected = self.evidence, self.evidence.snapshot.protected
        entities, nodes = evidence.unlinked
        new = paired(entities, nodes)[~np.isin(entities, [*self.affected, *protected])]
        cited = [(n, node) for n, own in self.affected.items() if n not in protected for node in own.cites]
        rest = paired(numbers(entity for entity, _ in cited), numbers(node for _, node in cited))
        starts, ends = unpaired(distinct(joined([evidence.linked, new, rest])))
        stays = ~self._at_forgotten(starts, ends)
        return starts[stays], ends[stays]

    def touched(self) -> set[int]:
        """The entities that cite, or are linked to, what is forgotten, and those that its entries cite."""
        evidence = self.evidence
        touched = {entity for entity, outcome in self.affected.items() if outcome.to_forget}
        touched.update(target for outcome in self.affected.values() for target in outcome.from_forgotten)
        starts, ends = unpaired(evidence.linked)
        at = self._at_forgotten(starts, ends)
        touched.update(starts[at].tolist(), ends[at].tolist())
        for entity in filter(evidence.is_entity, self.to_forget):
            if cited := evidence.cited.of(entity).tolist():
                touched.update([entity], cited)
        return set(filter(evidence.is_entity, touched))

    def _at_forgotten(self, starts: Numbers, ends: Numbers) -> Mask:
        forgotten = numbers(self.to_forget)
        return np.isin(starts, forgotten) | np.isin(ends, forgotten)

    def _read(self, entity: int) -> EntityImpact:
        evidence = self.evidence
        outcome = EntityImpact()
        pruning = self._pruning and entity not in evidence.snapshot.protected
        for name, entries in evidence.attributes(entity).items():
            removed = len(outcome.removed)
            drop = [self._read_entry(name, entry, outcome, pruning) for entry in entries]
            if len(outcome.removed) > removed:
                outcome.drop[name] = drop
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
    evidence, (starts, ends) = impact.evidence, impact.surviving_links()
    inner = evidence.are_entities(starts) & evidence.are_entities(ends)
    leads_to = set(zip(starts[inner].tolist(), ends[inner].tolist(), strict=True))
    anchors = {
        *impact.undeletable,
        *evidence.snapshot.protected,
        *starts[~inner].tolist(),
        *ends[~inner].tolist(),
    }
    supported = reachable(((end, start) for start, end in leads_to), anchors)
    # A link that was drawn from a forgotten entry stays in the graph, but keeps nothing alive.
    leads_to.difference_update(
        (entity, target)
        for entity, outcome in impact.affected.items()
        for target in outcome.from_forgotten - set(outcome.cites)
    )
    return reachable(leads_to, supported)
