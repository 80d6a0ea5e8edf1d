"""The eight steps that put a version of a source in the place of the one before, in one transaction.

Only the difference is written. So whatever others attached to a node that stays is never touched, and an
unchanged source changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from kgwork._commit.edits import (
    CHECKSUMS,
    by_hand,
    edited_values,
    is_as_written,
    overruled,
    persons_work,
    was_worked_on,
    with_checksums,
)
from kgwork._commit.input.notes import COUNTERS
from kgwork._commit.input.version import ON_FACTS, OWN_NAMES, Claim, Version, cited
from kgwork._commit.previous import others_contributions, read_previous
from kgwork._commit.recording import Recorder
from kgwork._graph.model import Node, Projection, Relationship, edited
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties, same
from kgwork._profiles.schema import Selector
from kgwork._provenance.contributions import (
    CHUNK,
    COMMITTED,
    DOCUMENT,
    ENABLED,
    ENTITY,
    FORMER_LINK,
    LINK,
    OWNER,
    REMOVED_FROM,
    SOURCES,
    TEMPLATE,
    TRACKING,
    VALUES,
    Contribution,
    as_json,
    combined,
    contribution_in,
    new_entity,
    others_digest,
    restated,
)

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
        "corpus_options",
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
_ON_PARTS = ("id", OWNER, "chunk_index", "status", "text", "kind")  # of chunks and templates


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
        self.kept: list[str] = []  # what the source no longer has, but someone uses or has worked on
        self.kept_edits: list[str] = []  # a person's values that hold against this version's
        self._worked_on: set[int] = set()  # entities that no source claims any more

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
        self._recorder.update_nodes({node.id: self._rewritten(node, row) for node, row in known})
        return self._recorder.create_nodes(
            label, [_in_place_of({}, row) for row in rows if row["id"] not in stored]
        )

    def _rewritten(self, node: Node, row: Properties) -> Properties:
        """The edits that give a document, chunk or template its new version."""
        wanted = _in_place_of(node.properties, row)
        held = by_hand(node.properties, wanted) if CHECKSUMS in node.properties else {}
        self._note_edits(_name_of(node), held, wanted)
        if any(same(value, wanted.get(name)) for name, value in held.items()):
            # A rescore reads an edit back from the graph, and it is still the person's.
            given = with_checksums({n: v for n, v in wanted.items() if n not in held and n != CHECKSUMS})
            both = f"{node.properties[CHECKSUMS]} {given[CHECKSUMS]}"
            wanted[CHECKSUMS] = " ".join(dict.fromkeys(both.split()))
        if "text" in overruled(held, wanted) and not is_as_written(node.properties, "text", wanted["text"]):
            # The correction is of a text that has gone, and must not hide the one that is cited.
            _set_aside(held, "text")
        return _differences(node, wanted | held)

    def _note_edits(self, name: str, by_person: Properties, given: Properties) -> None:
        self.kept_edits += [f"{edit} of {name}" for edit in overruled(by_person, given)]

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
        for element in altered:
            old = before[element.id] or _as_it_stands(element, source, after[element.id])
            rest = others.get(element.id, [])
            key, new = element.properties.get("id"), after[element.id] + rest
            edits[element.id] = restated(element.properties, old + rest, new, embeddings.get(element.id))
            if new:
                self._recorder.note_others(element.id, source, others_digest(key, rest, ()))
                held = edited_values(element.properties, old + rest)
                self._note_edits(_name_of(element), held, combined(after[element.id], key))
            else:
                unclaimed.append(element)
                if was_worked_on(element, old, edits[element.id]):
                    self._worked_on.add(element.id)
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
            if f.start == f.end or node_of[f.start] != node_of[f.end]  # as a merge of its ends leaves it
        ]
        gone = self._put_relationships(facts, stored, "id", ON_FACTS)
        self.removed["edges"] = list(
            {element.properties["id"] for element in gone} - {f.properties["id"] for f in facts}
            if gone
            else ()
        )
        return gone

    def _put_relationships(
        self, wanted: list[Relationship], stored: list[Relationship], key: str, own: Collection[str]
    ) -> list[Relationship]:
        """Returns the stored ones that have no successor, and nothing of a person's."""
        by_key = {element.properties.get(key): element for element in stored}
        missing, replaced, succeeded = [], [], set()
        for relationship in wanted:
            if old := by_key.get(relationship.properties[key]):
                succeeded.add(old.id)
            is_in_place = old and (old.start, old.end) == (relationship.start, relationship.end)
            if is_in_place and self._is_same:
                continue
            relationship.properties = with_checksums(relationship.properties)
            if old:
                held = by_hand(old.properties, own)
                if overruled(held, relationship.properties):
                    self._note_edits(self._in_words(old), held, relationship.properties)
                # A fact's id stands for the type that the source gave it, so another is a person's.
                relationship.type = LINK if old.type == FORMER_LINK else old.type
                relationship.properties |= held
                if is_in_place and same(old.properties, relationship.properties):
                    continue
                replaced.append(old)
            missing.append(relationship)
        stale = []
        for old in (element for element in stored if element.id not in succeeded):
            if not (held := persons_work(old.properties, own)):
                stale.append(old)
                continue
            # It loses what the source said, and keeps what lets a later version or a forget find it.
            left = {key: old.properties.get(key), OWNER: REMOVED_FROM + self._version.source, CHECKSUMS: ""}
            name = FORMER_LINK if old.type == LINK else old.type
            kept = Relationship(0, name, old.start, old.end, edited(left, held))
            self.kept.append(self._in_words(kept))
            if not same(kept.properties, old.properties):
                replaced.append(old)
                missing.append(kept)
        self._recorder.delete_relationships(replaced)
        self._recorder.create_relationships(missing)
        return stale

    def _in_words(self, relationship: Relationship) -> str:
        ends, nodes = (relationship.start, relationship.end), self._recorder.nodes
        nodes |= {node.id: node for node in self._transaction.nodes(set(ends) - nodes.keys())}
        return f" —{relationship.type}→ ".join(_name_of(nodes[end]) for end in ends)

    def _remove(self, stale: list[Relationship], unclaimed: list[Node], edits: dict[int, Properties]) -> None:
        """A node goes only if nothing else holds it, and nobody has worked on it."""
        version, parts = self._version, self._previous.parts
        self._recorder.delete_relationships(stale)
        wanted = {row["id"] for row in (*version.chunks, *version.templates)}
        leaving = [node for by_key in parts.values() for key, node in by_key.items() if key not in wanted]
        leaving += unclaimed
        gone = {relationship.id for relationship in stale}  # a dry run still sees these
        around = self._transaction.relationships_at([node.id for node in leaving], Projection())
        held = {
            end
            for relationship in around
            if relationship.id not in gone
            for end in (relationship.start, relationship.end)
        }
        held |= self._worked_on | {node.id for node in leaving if _is_edited_part(node)}
        going = []
        for node in leaving:
            if any(selector.matches(node.labels, node.properties) for selector in self._protect):
                edits[node.id] = (
                    {SOURCES: edits[node.id][SOURCES]} if SOURCES in edits.get(node.id, ()) else {}
                )
            elif node.id not in held and not _has_other_evidence(node, edits.get(node.id, {})):
                edits.pop(node.id, None)
                going.append(node)
                continue
            elif node.id not in self._previous.entities:
                edits[node.id] = _emptied(node, version.source)
            self.kept.append(_name_of(node))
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
    return dict.fromkeys(ours) | with_checksums(given) | ({OWN_NAMES: own or None} if own or ours else {})


def _is_edited_part(node: Node) -> bool:
    return ENTITY not in node.labels and (
        len(node.labels) > 1 or bool(persons_work(node.properties, _ON_PARTS))
    )


def _emptied(part: Node, source: str) -> Properties:
    """The edits that leave of a chunk or a template only what tells which it was, and a person's work."""
    stored, held = part.properties, persons_work(part.properties, _ON_PARTS)
    for name in held.keys() & {"text", "sentences"}:  # corrected, and still the words that have gone
        _set_aside(held, name)
    row: Properties = {name: stored[name] for name in ("id", "chunk_index", "name", "kind") if name in stored}
    row |= {OWNER: REMOVED_FROM + source} | ({"status": "removed"} if "status" in stored else {})
    given = {name: value for name, value in row.items() if name not in held}
    return _differences(part, dict.fromkeys(stored) | _in_place_of({}, given) | held)


def _set_aside(held: Properties, name: str) -> None:
    """Move a person's version of a text to where it is neither searched nor cited."""
    earlier, value = held.get(f"edited_{name}"), held.pop(name)
    held[f"edited_{name}"] = f"{earlier}\n\n{value}" if earlier else value


def _name_of(node: Node) -> str:
    return str(node.properties.get("name", node.properties.get("id")))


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
    names = {*TRACKING, *(name for contribution in arriving for name in contribution.values)} - {"embedding"}
    return [
        Contribution(
            source, properties.get("id", ""), {name: properties[name] for name in names if name in properties}
        )
    ]


def _has_other_evidence(node: Node, edits: Properties) -> bool:
    return any(name.startswith("[") and edits.get(name, True) is not None for name in node.properties)
