"""Under the `links` rules: which entries, links and entities stay."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from kgwork._provenance.attributes import AttributeEntry
from kgwork._provenance.references import Reference
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.tracing import reachable

_NONE: set[int] = set()


@dataclass(slots=True)
class Reading:
    """An entity's references, sorted by what becomes of them."""

    cites: dict[int, tuple[str, Reference]] = field(default_factory=dict)  # nodes to be linked to, and why
    drawn: set[int] = field(default_factory=set)  # those of them that a dropped entry cites
    forgone: set[int] = field(default_factory=set)  # cited by an entry that goes with a forgotten document
    drop: dict[str, list[bool]] = field(default_factory=dict)  # the entries that go, by attribute to prune
    removed: list[Reference] = field(default_factory=list)
    going: set[int] = field(default_factory=set)  # cited nodes that are being forgotten
    held: bool = False  # it is unclear, or another profile supports it, so it is never deleted


class LinkImpact:
    """What follows when the nodes in `going` are gone."""

    def __init__(self, evidence: LinkEvidence, going: set[int], *, pruning: bool = True) -> None:
        self.evidence = evidence
        self.going = going
        self._pruning = pruning
        entities = evidence.entities
        shared = {number for role, number in evidence.snapshot.supported_elsewhere if role == "entity"}
        self._never_deleted = evidence.snapshot.repeated | shared
        to_read = entities if going else [*evidence.to_look_at, *(self._never_deleted & entities)]
        self.readings = dict.fromkeys(entities, Reading())
        self.readings.update((entity, self._read(entity)) for entity in to_read)

    def is_going(self, reference: Reference) -> bool:
        return reference.state == "live" and self.going.issuperset(self._nodes(reference))

    def is_dead(self, reference: Reference) -> bool:
        return reference.state == "dead" or (bool(self.going) and self.is_going(reference))

    def surviving_links(self) -> list[tuple[int, int]]:
        """As (start, end), once the plan is applied. Some are listed twice."""
        pairs = list(self.evidence.linked)
        for entity, reading in self.readings.items():
            if reading.cites and entity not in self.evidence.snapshot.protected:
                pairs += [(entity, target) for target in reading.cites]
        if self.going:
            return [pair for pair in pairs if self.going.isdisjoint(pair)]
        return pairs

    def touched(self) -> set[int]:
        """The entities that cite, or are linked to, what is going, and those that its entries cite."""
        touched = {entity for entity, reading in self.readings.items() if reading.going}
        touched.update(target for reading in self.readings.values() for target in reading.forgone)
        pairs = list(self.evidence.linked)
        pairs += [
            (entity, target) for entity in self.going & set(self.readings) for target in self._cited(entity)
        ]
        touched.update(node for pair in pairs if not self.going.isdisjoint(pair) for node in pair)
        return touched & set(self.readings)

    def _cited(self, entity: int) -> set[int]:
        return {node for _, reference in self.evidence.references(entity) for node in self._nodes(reference)}

    def _nodes(self, reference: Reference) -> list[int]:
        return self.evidence.nodes_named(reference)

    def _read(self, entity: int) -> Reading:
        evidence = self.evidence
        reading = Reading(held=entity in evidence.unreadable or entity in self._never_deleted)
        pruning = self._pruning and entity not in evidence.snapshot.protected
        for name, entries in evidence.attributes(entity).items():
            removed = len(reading.removed)
            drop = [self._read_entry(name, entry, reading, pruning) for entry in entries]
            if len(reading.removed) > removed:
                reading.drop[name] = drop
        # Most of these stay empty, and an empty set of its own would take 200 bytes.
        reading.drawn, reading.forgone, reading.going = (
            nodes or _NONE for nodes in (reading.drawn, reading.forgone, reading.going)
        )
        return reading

    def _read_entry(self, name: str, entry: AttributeEntry, reading: Reading, pruning: bool) -> bool:
        """Note the entry's references, and say whether it is dropped."""
        references = entry.references
        named = list(map(self.evidence.nodes_named, references))
        if not self.going and list(map(len, named)).count(1) == len(named):  # all are live, as in most
            for reference, nodes in zip(references, named, strict=True):
                reading.cites.setdefault(nodes[0], (name, reference))
            return False
        unclear = (
            any(reference.state == "unknown" for reference in references)
            or max(map(len, named), default=0) > 1
        )
        reading.held |= unclear
        lost = entry.lost_its_sources(self.is_dead)
        dropped = pruning and lost and not unclear
        forgotten = dropped and any(map(self.is_going, entry.sources))
        for reference, nodes in zip(references, named, strict=True):
            if self.going.issuperset(nodes):
                reading.going.update(nodes)
            elif len(nodes) == 1:
                if forgotten:
                    reading.forgone.add(nodes[0])
                    continue
                reading.cites.setdefault(nodes[0], (name, reference))
                if dropped:
                    reading.drawn.add(nodes[0])
        if dropped:
            reading.removed += references
        elif pruning:
            reading.removed += filter(self.is_dead, entry.mentions if lost else references)
        return dropped


def settle_forgetting(evidence: LinkEvidence, documents: Collection[int]) -> LinkImpact:
    """Widen what is going to the documents' parts, and to the entities that rest on them alone."""
    protected = evidence.snapshot.protected
    going = set(documents)
    going |= {
        chunk
        for chunk, owners in evidence.documents_of.items()
        if owners and going.issuperset(owners) and chunk not in protected
    }
    going |= {
        part
        for part, source in evidence.part_owners.items()
        if (owners := evidence.documents_with(source)) and going.issuperset(owners) and part not in protected
    }
    while True:
        impact = LinkImpact(evidence, going)
        stranded = impact.touched() - going - _grounded(impact)
        if not stranded:
            return impact
        going = going | stranded


def _grounded(impact: LinkImpact) -> set[int]:
    """The entities that reach a surviving source or a protected node, and those that these still cite."""
    snapshot, readings = impact.evidence.snapshot, impact.readings
    anchors = {entity for entity, reading in readings.items() if reading.held} | snapshot.protected
    leads_to = set()
    for start, end in impact.surviving_links():
        if start in readings and end in readings:
            leads_to.add((start, end))
        else:
            anchors.update((start, end))
    grounded = reachable(((end, start) for start, end in leads_to), anchors)
    # A link that was drawn from a forgotten entry stays in the graph, but keeps nothing alive.
    leads_to.difference_update(
        (entity, target)
        for entity, reading in readings.items()
        for target in reading.forgone - set(reading.cites)
    )
    return reachable(leads_to, grounded)
