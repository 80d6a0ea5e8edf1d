"""The eight steps that put a version of a source in the place of the one before, in one transaction.

Only the difference is written. So whatever others attached to a node that stays is never touched, and an
unchanged source changes nothing. The steps work in memory, and the store is written once, after the last.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from kgwork._base.text import as_json
from kgwork._commit.edits import Kept, edited_values, shown, was_worked_on
from kgwork._commit.erased import Erased, erased_from
from kgwork._commit.input.notes import COUNTERS
from kgwork._commit.input.version import ON_FACTS, Claim, Version, cited
from kgwork._commit.parts import differences, emptied, in_place_of, is_edited_part, rewritten
from kgwork._commit.previous import SourceRefusedError, read_previous
from kgwork._commit.relationships import Relationships
from kgwork._graph.model import Node, Projection, Relationship
from kgwork._graph.recorder import Recorder, UnrestorableError
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, is_key, same
from kgwork._plan.conditions import Condition, OtherSourcesUnchanged
from kgwork._plan.repair import Identity
from kgwork._profiles.embedded import stand_in_mark
from kgwork._profiles.schema import Selector
from kgwork._provenance.contributions import (
    CHUNK,
    COMMITTED,
    DOCUMENT,
    ENABLED,
    ENTITY,
    ERASED,
    LINK,
    OWNER,
    SOURCES,
    SURVIVOR,
    TEMPLATE,
    TRACKING,
    VALUES,
    VERSION,
    Contribution,
    combined,
    contribution_in,
    contributions_in,
    new_entity,
    others_digest,
    rank_in,
    restated,
)
from kgwork._provenance.other_sources import others_contributions

STEPS = (
    "Reading the previous version",
    "Writing templates",
    "Writing the source and its chunks",
    "Comparing entities",
    "Writing entities and their citations",
    "Writing facts and their citations",
    "Removing what is gone",
    "Recording the statistics",
)

_STAND_IN = stand_in_mark("embedding")
_ON_LINKS = {*ON_FACTS, VALUES, "entity_id"}


class _NodeNames:
    """Gives each node that a commit changes a name in its run, and an identity by which undo finds it."""

    def __init__(self, free_names: Iterator[int]) -> None:
        self.identities: dict[int, Identity] = {}  # by name
        self._free_names = free_names
        self._names: dict[int, int] = {}

    def name_of(self, node: Node) -> int:
        if node.id not in self._names:
            if not is_key(key := node.properties.get("id")):
                raise SourceRefusedError(
                    f"The node {shown(node)} has lost its id, so undo could not find it. Give it one."
                )
            ours = (label for label in (DOCUMENT, CHUNK, ENTITY, TEMPLATE) if label in node.labels)
            label = next(ours, None) or next(iter(node.labels), None)
            self._names[node.id] = name = next(self._free_names)
            self.identities[name] = Identity(shown(node), node.id, label, "id", key)
        return self._names[node.id]


class Replacement:
    def __init__(
        self,
        transaction: Transaction,
        version: Version,
        free_names: Iterator[int],
        protect: Sequence[Selector],
        now: str,
    ) -> None:
        self._transaction, self._version, self._protect, self._now = transaction, version, protect, now
        self._names = _NodeNames(free_names)
        self._recorder = Recorder(self._names.name_of)
        self._kept = Kept()
        self._worked_on: set[int] = set()  # entities that no source claims any more
        self.is_new = False
        self.erased: Erased | None = None
        self.removed: dict[str, list[str]] = {"nodes": [], "edges": [], "templates": []}
        self.kept, self.kept_edits = self._kept.elements, self._kept.edits
        self.written: list[int] = []  # the ids of the nodes that were created or updated
        # For the journal.
        self.changes, self.identities = self._recorder.changes, self._names.identities
        self.to_undo: list[Condition] = []

    def run(self, on_step: Callable[[int], object], *, writing: bool = True) -> None:
        """Without `writing` it only records, for a dry run."""
        try:
            self._take_steps(on_step)
        except UnrestorableError as name:
            raise SourceRefusedError(
                f"`{name}` of the previous version holds a type that undo could not write back."
            ) from name
        if writing:
            ids = self._recorder.write(self._transaction)
            self.written = list(ids.values())
            for identity in self.identities.values():
                identity.hint = ids.get(identity.hint, identity.hint)

    def entity_ids(self) -> list[str]:
        """An entity that was merged goes by the id of the one that it became."""
        node_of = self._previous.node_of
        nodes = (
            self._recorder.nodes[node_of[claim.id]] for claim in self._version.claims if claim.id in node_of
        )
        return [node.properties.get("id", "") for node in nodes]

    def _take_steps(self, on_step: Callable[[int], object]) -> None:
        version, recorder = self._version, self._recorder
        on_step(1)
        self._previous = previous = read_previous(self._transaction, version, self._protect)
        recorder.load(previous.nodes(), [*previous.links, *previous.facts])
        recorder.load(self._transaction.nodes({fact.end for fact in previous.facts} - recorder.nodes.keys()))
        self.erased = erased_from(self._transaction, version, previous.document)
        if self.erased and self.erased.is_same_version:
            return
        self.is_new = previous.document is None
        # Then only what is missing is written, and no edit by hand is lost.
        self._is_same = bool(
            previous.document and previous.document.properties.get(VERSION) == version.digest
        )
        on_step(2)
        for row in version.templates:
            self._put(TEMPLATE, row, previous.parts[TEMPLATE].get(row["id"]))
        on_step(3)
        enabled = previous.document.properties.get(ENABLED, True) if previous.document else True
        document = self._put(DOCUMENT, {ENABLED: enabled} | version.document, previous.document)
        if self.erased and previous.document:
            self._update(document, {ERASED: None})
        for row in version.chunks:
            self._put(CHUNK, row, previous.parts[CHUNK].get(row["id"]))
        on_step(4)
        edits, unclaimed = self._compare_entities()
        on_step(5)
        relationships = Relationships(recorder, version.source, self._kept, is_same_version=self._is_same)
        self._write_entities(edits)
        self._write_links(relationships, document)
        on_step(6)
        self._write_facts(relationships)
        on_step(7)
        self._remove(unclaimed, edits)
        on_step(8)
        self._record_statistics(document)

    def _create(self, label: str, properties: Properties) -> int:
        self._recorder.create_node(node := Node(self._recorder.new_id(), (label,), properties))
        return node.id

    def _update(self, node: int, edits: Properties) -> None:
        if "embedding" in edits and _STAND_IN in self._recorder.nodes[node].properties:
            edits = edits | {_STAND_IN: None}
        if edits:
            self._recorder.update_node(node, edits)

    def _put(self, label: str, row: Properties, stored: Node | None) -> int:
        if stored is None:
            return self._create(label, in_place_of({}, row))
        if not self._is_same:
            self._update(stored.id, rewritten(stored, row, self._kept))
        return stored.id

    def _compare_entities(self) -> tuple[dict[int, Properties], list[Node]]:
        """The edits of the entities that are there, and those that no source claims any more."""
        previous, source = self._previous, self._version.source
        before: dict[int, list[Contribution]] = defaultdict(list)
        for link in previous.links:
            before[link.start] += filter(None, [contribution_in(link.properties)])
        after: dict[int, list[Contribution]] = defaultdict(list)
        embeddings: dict[int, list[float] | None] = {}
        for claim in self._version.claims:
            if (node := previous.node_of.get(claim.id)) is None:
                claim.values["ingested_at"] = self._now
                continue
            self._rank(claim, previous.entities[node], before[node])
            self._date(claim, before[node])
            after[node].append(Contribution(source, claim.id, claim.values))
            embeddings[node] = embeddings.get(node) or claim.embedding
        altered = [
            node
            for node in previous.entities.values()
            if not _alike(before[node.id], after[node.id])
            or (
                embeddings.get(node.id)
                and ("embedding" not in node.properties or _STAND_IN in node.properties)
            )
        ]
        others = others_contributions(self._transaction, source, altered)
        edits, unclaimed = {}, []
        for entity in altered:
            old = before[entity.id] or _as_it_stands(entity, source, after[entity.id])
            rest = others.get(entity.id, [])
            key, new = entity.properties.get("id"), after[entity.id] + rest
            edits[entity.id] = restated(entity.properties, old + rest, new, embeddings.get(entity.id))
            if new:
                name = self._names.name_of(entity)
                self.to_undo.append(OtherSourcesUnchanged(name, (source,), others_digest(key, rest, ())))
                held = edited_values(entity.properties, old + rest)
                self._kept.note_edits(shown(entity), held, combined(after[entity.id], key))
            else:
                unclaimed.append(entity)
                if was_worked_on(entity, old, edits[entity.id]):
                    self._worked_on.add(entity.id)
        return edits, unclaimed

    def _rank(self, claim: Claim, node: Node, earlier: Sequence[Contribution]) -> None:
        """A confirmed survivor comes before all that the node has, and keeps its rank in later versions."""
        for _, key, values in earlier:
            if key == claim.id and SURVIVOR in values:
                claim.values[SURVIVOR] = values[SURVIVOR]
        if claim.id in self._version.surviving:
            key = str(node.properties.get("id"))
            others = contributions_in(self._transaction.relationships_from([node.id], LINK))
            claim.values[SURVIVOR] = {key: 1 + max((rank_in(other, key) for other in others), default=0)}

    def _date(self, claim: Claim, earlier: Sequence[Contribution]) -> None:
        """Values that have not changed keep their date."""
        for _, key, values in earlier:
            claim.values["ingested_at"] = values.get("ingested_at")
            if key == claim.id and same(claim.values, values):
                return
        claim.values["ingested_at"] = self._now

    def _write_entities(self, edits: dict[int, Properties]) -> None:
        """Takes the edits of the entities that this version claims out of `edits`."""
        version, node_of = self._version, self._previous.node_of
        for claim in version.claims:
            if claim.id in node_of:
                self._update(node_of[claim.id], edits.pop(node_of[claim.id], {}))
            else:
                properties = new_entity(claim.id, version.source, claim.values, claim.embedding)
                node_of[claim.id] = self._create(ENTITY, properties)

    def _write_links(self, relationships: Relationships, document: int) -> None:
        links = []
        for claim in self._version.claims:
            properties = cited(claim.citations, self._version.method)
            properties["entity_id"], properties[VALUES] = claim.id, as_json(claim.values)
            links.append(Relationship(0, LINK, self._previous.node_of[claim.id], document, properties))
        relationships.put(links, self._previous.links, "entity_id", _ON_LINKS)

    def _write_facts(self, relationships: Relationships) -> None:
        node_of = self._previous.node_of
        facts = [
            Relationship(0, fact.type, node_of[fact.start], node_of[fact.end], fact.properties)
            for fact in self._version.facts
            if fact.start == fact.end or node_of[fact.start] != node_of[fact.end]  # as a merge leaves it
        ]
        if gone := relationships.put(facts, self._previous.facts, "id", ON_FACTS):
            stated = {fact.properties["id"] for fact in facts}
            self.removed["edges"] = list({fact.properties["id"] for fact in gone} - stated)

    def _remove(self, unclaimed: list[Node], edits: dict[int, Properties]) -> None:
        """A node goes only if nothing else holds it, and nobody has worked on it."""
        version, recorder, parts = self._version, self._recorder, self._previous.parts
        wanted = {row["id"] for row in (*version.chunks, *version.templates)}
        leaving = [node for by_key in parts.values() for key, node in by_key.items() if key not in wanted]
        leaving += unclaimed
        recorder.load((), self._transaction.relationships_at([node.id for node in leaving], Projection()))
        for node in leaving:
            left = edits.pop(node.id, {})
            is_held = node.id in self._worked_on or recorder.at(node.id) or is_edited_part(node)
            if any(selector.matches(node.labels, node.properties) for selector in self._protect):
                left = {SOURCES: left[SOURCES]} if SOURCES in left else {}
            elif not is_held and not _has_other_evidence(node, left):
                recorder.delete_node(node.id)
                if CHUNK not in node.labels:
                    part = "templates" if TEMPLATE in node.labels else "nodes"
                    self.removed[part].append(node.properties["id"])
                continue
            elif node.id not in self._previous.entities:
                left = emptied(node, version.source)
            self._update(node.id, left)
            self.kept.append(shown(node))
        for number, left in edits.items():  # of the entities that only other sources still claim
            self._update(number, left)

    def _record_statistics(self, document: int) -> None:
        version = self._version
        citations = sum(len(claim.citations) for claim in version.claims)
        citations += sum(len(fact.citations) for fact in version.facts)
        figures: Properties = {
            VERSION: version.digest,
            COMMITTED: sum(len(chunk["text"]) for chunk in version.chunks),
            "chunks_created": len(version.chunks),
            "nodes_created": len(version.claims),
            "edges_created": len(version.facts),
            "templates_created": len(version.templates),
            "citations_created": citations,
            **{name: len(version.notes.get(name, ())) for name in COUNTERS},
        }
        node = self._recorder.nodes[document]
        # It may have been stored before one of the counters existed.
        compared = {name: value for name, value in figures.items() if value or name in node.properties}
        if self._recorder.changes or differences(node, compared):
            self._update(document, differences(node, figures | {"ingested_at": self._now}))


def _alike(before: list[Contribution], after: list[Contribution]) -> bool:
    by_entity = attrgetter("entity")
    return bool(before) and same(sorted(before, key=by_entity), sorted(after, key=by_entity))


def _as_it_stands(entity: Node, source: str, arriving: Sequence[Contribution]) -> list[Contribution]:
    """An entity that has lost its link to this source has lost the record of what that gave it."""
    properties = entity.properties
    if properties.get(OWNER) != source:
        return []
    names = {*TRACKING, *(name for contribution in arriving for name in contribution.values)} - {"embedding"}
    values = {name: properties[name] for name in names if name in properties}
    return [Contribution(source, properties.get("id", ""), values)]


def _has_other_evidence(node: Node, edits: Properties) -> bool:
    return any(name.startswith("[") and edits.get(name, True) is not None for name in node.properties)
