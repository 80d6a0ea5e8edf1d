"""One version of a source: all that an extraction result puts into a graph. No store is needed to make it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from kgwork._base.text import as_json, fold_name
from kgwork._commit.input import templates
from kgwork._commit.input.ends import Ends, Named
from kgwork._commit.input.extraction import Entity, ExtractedRelationship, Extraction
from kgwork._commit.input.notes import Notes
from kgwork._commit.input.properties import CITED, EXTRACTION_METHOD, Citer, storable, stored_value
from kgwork._commit.input.templates import FromTemplate, derived_id
from kgwork._graph.values import Properties, digest
from kgwork._provenance.contributions import FURTHER_CITATIONS, LINK, LISTS, OWNER, TRACKING

OWN_NAMES = "extracted_properties"  # which of its optional properties came with the input
ON_ENTITIES = {"id", "entity_id", "name", "type", "external_id", "embedding", *TRACKING}
ON_FACTS = {
    "id",
    OWNER,
    "template_id",
    "inverse_of",
    "extraction_method",
    FURTHER_CITATIONS,
    OWN_NAMES,
    *CITED,
}
_NO_ID = {"-", "?", "n/a", "na", "nan", "nil", "none", "null", "unknown", "-1"}
_FROM_THE_TEXT = ("definition", "content", "description")  # required properties that can be filled


class Claim(Struct, gc=False):
    """What a source says of one entity."""

    id: str
    values: Properties
    embedding: list[float] | None
    citations: list[Properties]


class Fact(Struct, gc=False):
    start: str  # the id of a claim
    type: str
    end: str
    citations: list[Properties]  # each with the properties that came with it
    inverse_of: str | None = None
    properties: Properties = {}


class Pipeline(NamedTuple):
    """What an ingest records beyond the extraction result."""

    method: str = EXTRACTION_METHOD
    document: Mapping[str, str] = {}
    chunks: Mapping[int, Properties] = {}  # by index


@dataclass
class Version:
    source: str
    document: Properties
    chunks: list[Properties]
    templates: list[Properties]
    claims: list[Claim]
    facts: list[Fact]
    notes: Notes
    method: str
    digest: str = ""
    is_rescored: bool = False  # its text was read from the graph
    resolved: dict[str, str] = field(default_factory=dict)  # the entity that a person said a claim is, by id
    surviving: set[str] = field(default_factory=set)  # those of them whose name and values are to show
    apart: set[str] = field(default_factory=set)  # claims that leave the entity they were merged into


def version_of(
    extraction: Extraction,
    skipped: Notes | None = None,
    *,
    drop_orphans: bool = False,
    pipeline: Pipeline | None = None,
) -> Version:
    source, (method, on_document, on_chunks) = str(extraction.source.id), pipeline or Pipeline()
    notes: Notes = defaultdict(list, {name: list(items) for name, items in (skipped or {}).items()})
    document = {"id": source, "name": extraction.source.name or source, "type": extraction.source.type}
    document["metadata"] = (extraction.source.metadata and as_json(extraction.source.metadata)) or None
    document |= on_document
    citer = Citer(source, extraction.chunks, notes)

    ids = list(_entity_ids(source, extraction.entities, notes))
    facts = _facts(extraction, ids, citer, notes)
    mentions = [(place, ids[place], entity) for place, entity in enumerate(extraction.entities)]
    if drop_orphans:
        mentions = _without_orphans(mentions, facts, notes)
    for_entities, matched = templates.node_templates(source, extraction.suggested_templates, notes)
    tracking = {OWNER: source, "source_document_name": document["name"], "source_type": document["type"]}
    claims = _claims(mentions, matched, _present(tracking), citer, notes)

    facts += _inverses(facts, extraction.inverse_relationships)
    types = dict.fromkeys(fact.type for fact in facts)
    for_facts, by_type = templates.edge_templates(source, types, extraction.suggested_edge_templates, notes)
    for fact in facts:
        _complete(fact, source, by_type[fact.type], method)
    counted = {name: items for name, items in notes.items() if items}
    chunks = [chunk | on_chunks.get(index, {}) for index, chunk in enumerate(_chunks(source, extraction))]
    every_template = [*for_entities, *for_facts]
    version = Version(source, _present(document), chunks, every_template, claims, facts, counted, method)
    content = [version.document, chunks, version.templates, claims, [fact.properties for fact in facts]]
    version.digest = hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:32]
    return version


def cited(citations: Sequence[Properties], method: str) -> Properties:
    """As properties of a link or a fact. The first is spelt out, for a query to read."""
    properties = {**citations[0], "extraction_method": method}
    if len(citations) > 1:
        properties[FURTHER_CITATIONS] = as_json(citations[1:])
    return properties


def _present(properties: dict[str, Any]) -> Properties:
    return {name: value for name, value in properties.items() if value is not None}


def _chunks(source: str, extraction: Extraction) -> Iterator[Properties]:
    for index, chunk in enumerate(extraction.chunks):
        node = {"id": f"{source}-c{index}", OWNER: source, "chunk_index": index, "status": "active"}
        node |= {"text": chunk.text or " ".join(chunk.sentences or ()), "sentences": chunk.sentences or None}
        node |= {"section": chunk.section, "script": chunk.script, "embedding": chunk.embedding or None}
        yield _present(node)


def _external_id(entity: Entity) -> str:
    given = "" if entity.external_id is None else str(entity.external_id).strip()
    return "" if fold_name(given) in _NO_ID else given


def _entity_ids(source: str, entities: Sequence[Entity], notes: Notes) -> Iterator[str]:
    """An external id makes an entity the same in every source.

    A name does so only within its own, and not where the extractor has told two apart by their ids.
    """
    kind = cache(fold_name)
    namesakes: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for place, entity in enumerate(entities):
        external = _external_id(entity)
        parts: tuple[str, ...] = (
            kind(entity.type or ""),
            *(("", external) if external else (source, fold_name(entity.name))),
        )
        if entity.external_id not in (None, "") and not external:
            notes["external_ids_invalid"].append(f"entities[{place}] ({entity.external_id})")
        if entity.id is not None and not external:
            earlier = namesakes[parts].setdefault(str(entity.id), len(namesakes[parts]))
            parts = (*parts, str(earlier)) if earlier else parts
        yield derived_id("entity", *parts)


def _facts(extraction: Extraction, ids: Sequence[str], citer: Citer, notes: Notes) -> list[Fact]:
    ends = Ends([Named(entity.name, entity.id, entity.aliases) for entity in extraction.entities])

    @cache
    def meant(position_or_id: int | str | None, name: str | None) -> list[str]:
        return list({ids[place] for place in ends.places(position_or_id, name)})

    facts: dict[tuple[str, str, str], Fact] = {}
    for place, relationship in enumerate(extraction.relationships):
        starts = meant(relationship.source, relationship.from_)
        stops = meant(relationship.target, relationship.to)
        if len(starts) != 1 or len(stops) != 1:
            counter = "relationships_ambiguous" if starts and stops else "relationships_unresolved"
            notes[counter].append(_in_words(relationship, place))
            continue
        citation = citer.cite(relationship, "relationships", place)
        if relationship.justification:
            citation["justification"] = relationship.justification
        if relationship.properties:
            citation |= storable(relationship.properties, ON_FACTS, f"relationships[{place}]", notes)
        if relationship.type == LINK:  # between two entities it would read as evidence
            notes["names_reserved"].append(f"relationships[{place}].type, now {LINK.lower()}")
        key = starts[0], _fact_type(relationship.type), stops[0]
        if key in facts:
            facts[key].citations.append(citation)
            notes["relationships_joined"].append(_in_words(relationship, place))
        else:
            facts[key] = Fact(*key, [citation])
    return list(facts.values())


def _fact_type(name: str) -> str:
    return name.lower() if name == LINK else name


def _in_words(relationship: ExtractedRelationship, place: int) -> str:
    start, end = relationship.from_ or relationship.source, relationship.to or relationship.target
    return f"relationships[{place}] ({start} —{relationship.type}→ {end})"


def _without_orphans(
    mentions: list[tuple[int, str, Entity]], facts: Sequence[Fact], notes: Notes
) -> list[tuple[int, str, Entity]]:
    """The ends are resolved by now, and repeats of an entity count as one."""
    kept = {end for fact in facts for end in (fact.start, fact.end)}
    orphans: dict[str, str] = {}
    for _, key, entity in mentions:
        if key not in kept:
            orphans.setdefault(key, entity.name)
    notes["orphan_entities_filtered"] += orphans.values()
    return [mention for mention in mentions if mention[1] in kept]


def _claims(
    mentions: Sequence[tuple[int, str, Entity]],
    matched: dict[str, FromTemplate],
    tracking: Properties,
    citer: Citer,
    notes: Notes,
) -> list[Claim]:
    claims: dict[str, Claim] = {}
    for place, key, entity in mentions:
        values, citation = _values(entity, place, notes), citer.cite(entity, "entities", place)
        if key in claims:
            _join(claims[key], values, entity.embedding, citation)
            notes["entities_joined"].append(f"entities[{place}] ({entity.name})")
        else:
            claims[key] = Claim(key, values, entity.embedding or None, [citation])

    template_of = cache(lambda kind: matched.get(fold_name(kind), templates.DEFAULT_FOR_ENTITIES))
    for claim in claims.values():
        values = claim.values
        template = template_of(values.get("type", ""))
        if template is templates.DEFAULT_FOR_ENTITIES:
            notes["entities_without_template"].append(values["name"])
        for name in template.required:
            if name not in values and name not in ON_ENTITIES:
                _fill(values, name, notes)
        values.update(tracking, template_id=template.id)
        if claim.embedding:
            values["embedding"] = digest(claim.embedding)
    return list(claims.values())


def _values(entity: Entity, place: int, notes: Notes) -> Properties:
    values: Properties = {"name": entity.name.strip()}
    if entity.type and not entity.type.isspace():
        values["type"] = entity.type.strip()
    if entity.description:
        values["description"] = entity.description
    if external := _external_id(entity):
        values["external_id"] = external
    if entity.properties:
        others = {name: value for name, value in entity.properties.items() if values.get(name) != value}
        values |= storable(others, ON_ENTITIES | values.keys(), f"entities[{place}]", notes)
    for name, items in ("aliases", entity.aliases), ("descriptors", entity.descriptors):
        if items and (stored := stored_value(name, items)):
            values[name] = list(dict.fromkeys([*stored, *values[name]])) if name in values else stored
    if values["name"] in values.get("aliases", ()):
        values["aliases"].remove(values["name"])
    return values if values.get("aliases", True) else {n: v for n, v in values.items() if n != "aliases"}


def _join(claim: Claim, values: Properties, embedding: list[float] | None, citation: Properties) -> None:
    """The first value holds. One that differs stays with its citation."""
    first = claim.values
    spellings = [
        spelling for spelling in (values.pop("name"), *values.get("aliases", ())) if spelling != first["name"]
    ]
    differing = {}
    for name, value in (values | {"aliases": spellings}).items():
        if name in LISTS:
            first |= {name: list(dict.fromkeys([*first.get(name, ()), *value]))} if value else {}
        elif first.setdefault(name, value) != value:
            differing[name] = value
    claim.citations.append(citation | {"values": differing} if differing else citation)
    claim.embedding = claim.embedding or embedding or None


def _fill(values: Properties, name: str, notes: Notes) -> None:
    if name == "title" or name in _FROM_THE_TEXT:
        values[name] = values["name"] if name == "title" else values.get("description") or values["name"]
    else:
        values |= storable({name: ""}, (), "a template", notes)
        notes["required_properties_empty"].append(f"{name} of {values['name']}")


def _inverses(facts: Sequence[Fact], inverse_types: dict[str, str]) -> list[Fact]:
    """None for a symmetric type, and none where the source states the inverse itself."""
    inverse_of = {
        _spelt_alike(name): _fact_type(inverse.strip())
        for name, inverse in inverse_types.items()
        if _spelt_alike(name) != _spelt_alike(inverse)
    }
    if not inverse_of:
        return []
    type_of = cache(lambda name: inverse_of.get(_spelt_alike(name)))
    stated = {(fact.start, fact.type, fact.end) for fact in facts}
    inverses = []
    for fact in facts:
        if (name := type_of(fact.type)) and (key := (fact.end, name, fact.start)) not in stated:
            stated.add(key)
            inverses.append(Fact(*key, fact.citations, inverse_of=fact.type))
    return inverses


def _spelt_alike(fact_type: str) -> str:
    return fold_name(fact_type.replace("_", " "))


def _complete(fact: Fact, source: str, template: str, method: str) -> None:
    fact.properties = properties = cited(fact.citations, method)
    if not ON_FACTS.issuperset(properties):
        properties[OWN_NAMES] = [name for name in properties if name not in ON_FACTS]
    properties["id"] = derived_id("fact", source, fact.start, fact.type, fact.end)
    properties[OWNER], properties["template_id"] = source, template
    if fact.inverse_of:
        properties["inverse_of"] = fact.inverse_of
