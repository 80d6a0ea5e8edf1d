"""The eight steps that put a version of a source in the place of the one before, in one transaction.

Only the difference is written. So whatever others attached to a node that stays is never touched, and an
unchanged source changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from kgwork._commit.notes import COUNTERS
from kgwork._commit.previous import others_contributions, read_previous
from kgwork._commit.recording import Recorder
from kgwork._commit.version import ON_FACTS, OWN_NAMES, Claim, Version, cited
from kgwork._graph.model import Node, Relationship, Wanted
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, same
from kgwork._provenance.contributions import (
    CHUNK,
    COMMITTED,
    DOCUMENT,
    ENABLED,
    ENTITY,
    LINK,
    OWNER,
    SOURCES,
    TEMPLATE,
    TRACKING,
    VALUES,
    Contribution,
    as_json,
    contribution_in,
    new_entity,
    others_digest,
    restated,
)
from kgwork._provenance.profile import Selector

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
OnStep: TypeAlias = Callable[[int], object]

_VERSION = "version_digest"
# What another writer may have stored too, on a document or a chunk. Its value then holds.
_YIELDING = (
    "name",
    "type",
    "metadata",
    "sentences",
    "section",
    "script",
    "embedding",
    "description",
    "properties",
    # Of an ingest. They go when a plain commit takes the source over.
    *(
        "corpus",
        "corpus_location",
        "document_id",
        "path",
        "title",
        "address",
        "fingerprint",
        "extractor",
        "mentions",
    ),
)
_ON_LINKS = {*ON_FACTS, VALUES, "entity_id"}


class Replacement:
    def __init__(
        self,
        transaction: Transaction,
        version: Version,
        recorder: Recorder,
        protect: Sequence[Selector],
        now: str,
    ) -> None:
        self._transaction, self._version, self._recorder = transaction, version, recorder
        self._protect, self._now = protect, now
        self.is_new = False
        self.removed: dict[str, list[str]] = {"nodes": [], "edges": [], "templates": []}
        self.kept: list[str] = []  # the names of what the source no longer has, but others still use

    def run(self, on_step: OnStep) -> None:
        version = self._version
        on_step(1)
        self._previous = previous = read_previous(self._transaction, version, self._protect)
        self._recorder.nodes |= {node.id: node for node in previous.nodes()}
        self.is_new = previous.document is None
        # Then only what is missing is written, and no edit by hand is lost.
        self._is_same = bool(
            previous.document and previous.document.properties.get(_VERSION) == version.digest
        )
        on_step(2)
        self._put(TEMPLATE, version.templates, previous.parts[TEMPLATE])
        on_step(3)
        document = self._put_document()
        self._put(CHUNK, version.chunks, previous.parts[CHUNK])
        on_step(4)
        edits, unclaimed = self._compare_entities()
        on_step(5)
        stale = self._write_entities(edits, document)
        on_step(6)
        stale += self._write_facts()
        on_step(7)
        self._remove(stale, unclaimed, edits)
        on_step(8)
        self._record_statistics(document)

    def entity_ids(self) -> list[str]:
        """An entity that was merged goes by the id of the one that it became."""
        nodes = (self._recorder.nodes[self._previous.node_of[claim.id]] for claim in self._version.claims)
        return [node.properties.get("id", "") for node in nodes]

    def _put(self, label: str, rows: Sequence[Properties], stored: dict[str, Node]) -> list[int]:
        known = [(stored[row["id"]], row) for row in rows if row["id"] in stored and not self._is_same]
        self._recorder.update_nodes(
            {node.id: _differences(node, _in_place_of(node.properties, row)) for node, row in known}
        )
        return self._recorder.create_nodes(
            label, [_in_place_of({}, row) for row in rows if row["id"] not in stored]
        )

    def _put_document(self) -> int:
        given, stored = self._version.document, self._previous.document
        if stored is None:
            return self._put(DOCUMENT, [given | {ENABLED: True}], {})[0]
        self._put(DOCUMENT, [given | {ENABLED: stored.properties.get(ENABLED, True)}], {given["id"]: stored})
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
            self._date(claim, before[node])
            after[node].append(Contribution(source, claim.id, claim.values))
            embeddings[node] = embeddings.get(node) or claim.embedding
        altered = [
            node
            for node in previous.entities.values()
            if not _alike(before[node.id], after[node.id])
            or (embeddings.get(node.id) and "embedding" not in node.properties)
        ]
        others = others_contributions(self._transaction, source, altered)
        edits, unclaimed = {}, []
        for each in altered:
            old = before[each.id] or _as_it_stands(each, source, after[each.id])
            rest = others.get(each.id, [])
            if after[each.id] or rest:
                self._recorder.note_others(
                    each.id, source, others_digest(each.properties.get("id"), rest, ())
                )
            else:
                unclaimed.append(each)
            edits[each.id] = restated(
                each.properties, old + rest, after[each.id] + rest, embeddings.get(each.id)
            )
        return edits, unclaimed

    def _date(self, claim: Claim, earlier: Sequence[Contribution]) -> None:
        """Values that have not changed keep their date."""
        for _, key, values in earlier:
            claim.values["ingested_at"] = values.get("ingested_at")
            if key == claim.id and same(claim.values, values):
                return
        claim.values["ingested_at"] = self._now

    def _write_entities(self, edits: dict[int, Properties], document: int) -> list[Relationship]:
        version, node_of = self._version, self._previous.node_of
        claimed = {node_of[claim.id] for claim in version.claims if claim.id in node_of}
        self._recorder.update_nodes({node: edits.pop(node) for node in claimed & edits.keys()})
        new = [claim for claim in version.claims if claim.id not in node_of]
        rows = [new_entity(claim.id, version.source, claim.values, claim.embedding) for claim in new]
        node_of.update(
            zip((claim.id for claim in new), self._recorder.create_nodes(ENTITY, rows), strict=True)
        )
        links = []
        for claim in version.claims:
            properties = cited(claim.citations, version.method)
            properties["entity_id"], properties[VALUES] = claim.id, as_json(claim.values)
            links.append(Relationship(0, LINK, node_of[claim.id], document, properties))
        return self._put_relationships(links, self._previous.links, "entity_id", _ON_LINKS)

    def _write_facts(self) -> list[Relationship]:
        node_of, stored = self._previous.node_of, self._previous.facts
        facts = [
            Relationship(0, f.type, node_of[f.start], node_of[f.end], f.properties)
            for f in self._version.facts
        ]
        gone = self._put_relationships(facts, stored, "id", ON_FACTS)
        self.removed["edges"] = list(
            {each.properties["id"] for each in gone} - {f.properties["id"] for f in facts} if gone else ()
        )
        return gone

    def _put_relationships(
        self, wanted: list[Relationship], stored: list[Relationship], key: str, own: Collection[str]
    ) -> list[Relationship]:
        """Returns the stored ones that have no successor."""
        by_key = {each.properties.get(key): each for each in stored}
        missing, replaced, succeeded = [], [], set()
        for each in wanted if stored else ():
            if old := by_key.get(each.properties[key]):
                succeeded.add(old.id)
                ours = {*own, *old.properties.get(OWN_NAMES, ())}
                each.properties = {n: v for n, v in old.properties.items() if n not in ours} | each.properties
                if (old.start, old.type, old.end) == (each.start, each.type, each.end) and (
                    self._is_same or same(old.properties, each.properties)
                ):
                    continue
                replaced.append(old)
            missing.append(each)
        self._recorder.delete_relationships(replaced)
        self._recorder.create_relationships(missing if stored else wanted)
        return [each for each in stored if each.id not in succeeded]

    def _remove(self, stale: list[Relationship], unclaimed: list[Node], edits: dict[int, Properties]) -> None:
        """A node goes only if nothing else holds it."""
        version, parts = self._version, self._previous.parts
        self._recorder.delete_relationships(stale)
        wanted = {row["id"] for row in (*version.chunks, *version.templates)}
        leaving = [node for by_key in parts.values() for key, node in by_key.items() if key not in wanted]
        leaving += unclaimed
        gone = {each.id for each in stale}  # a dry run still sees these
        around = self._transaction.relationships_at([node.id for node in leaving], Wanted())
        held = {end for each in around if each.id not in gone for end in (each.start, each.end)}
        going = []
        for node in leaving:
            if any(each.matches(node.labels, node.properties) for each in self._protect):
                edits[node.id] = (
                    {SOURCES: edits[node.id][SOURCES]} if SOURCES in edits.get(node.id, ()) else {}
                )
            elif node.id not in held and not _has_other_evidence(node, edits.get(node.id, {})):
                edits.pop(node.id, None)
                going.append(node)
                continue
            self.kept.append(str(node.properties.get("name", node.properties.get("id"))))
        self._recorder.update_nodes(edits)
        self._recorder.delete_nodes(going)
        for node in going:
            if CHUNK not in node.labels:
                self.removed["templates" if TEMPLATE in node.labels else "nodes"].append(
                    node.properties["id"]
                )

    def _record_statistics(self, document: int) -> None:
        version = self._version
        citations = sum(len(c.citations) for c in version.claims) + sum(
            len(f.citations) for f in version.facts
        )
        figures: Properties = {
            _VERSION: version.digest,
            COMMITTED: sum(len(chunk["text"]) for chunk in version.chunks),
            "chunks_created": len(version.chunks),
            "nodes_created": len(version.claims),
            "edges_created": len(version.facts),
            "templates_created": len(version.templates),
            "citations_created": citations,
            **{name: len(version.notes.get(name, ())) for name in COUNTERS},
        }
        node = self._recorder.nodes[document]
        if self._recorder.changes or _differences(node, figures):
            self._recorder.update_nodes({document: _differences(node, figures | {"ingested_at": self._now})})


def _in_place_of(stored: Properties, row: Properties) -> Properties:
    """The properties to set on a document, chunk or template. Only what a commit wrote is replaced."""
    ours = stored.get(OWN_NAMES, [])
    given = {n: value for n, value in row.items() if n not in _YIELDING or n in ours or n not in stored}
    own = [name for name in given if name in _YIELDING]
    return dict.fromkeys(ours) | given | ({OWN_NAMES: own or None} if own or ours else {})


def _differences(node: Node, wanted: Properties) -> Properties:
    return {name: value for name, value in wanted.items() if not same(node.properties.get(name), value)}


def _alike(before: list[Contribution], after: list[Contribution]) -> bool:
    return bool(before) and same(
        sorted(before, key=lambda c: c.entity), sorted(after, key=lambda c: c.entity)
    )


def _as_it_stands(entity: Node, source: str, arriving: Sequence[Contribution]) -> list[Contribution]:
    """An entity that has lost its link to this source has lost the record of what that gave it."""
    properties = entity.properties
    if properties.get(OWNER) != source:
        return []
    names = {*TRACKING, *(name for each in arriving for name in each.values)} - {"embedding"}
    return [
        Contribution(
            source, properties.get("id", ""), {name: properties[name] for name in names if name in properties}
        )
    ]


def _has_other_evidence(node: Node, edits: Properties) -> bool:
    return any(name.startswith("[") and edits.get(name, True) is not None for name in node.properties)
