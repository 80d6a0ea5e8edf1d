"""What each committed source gave the graph, and what is left without it.

Committing a source again and forgetting it both go by this. A chunk, a template and a fact belong to one
source. An entity can be shared, so the link to each source records the values that this source gave it,
and the entity's own properties follow from those records.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec

from kgwork._base.text import as_json
from kgwork._graph.model import Probe, Relationship
from kgwork._graph.store import Store
from kgwork._graph.values import Properties, Value, digest, same
from kgwork._profiles.embedded import stand_in_mark
from kgwork._profiles.schema import MERGED_FROM

DOCUMENT, CHUNK, TEMPLATE, ENTITY, LINK = "Document", "Chapter", "Template", "Entity", "SOURCE"
OWNER = "source_document_id"
# What a new version no longer has is kept for a person's sake under these, so that it cites nothing.
REMOVED_FROM = "removed from: "  # before the source's id, as the OWNER of a fact, chunk or template
FORMER_LINK = "FORMER_SOURCE"
ENABLED = "enabled"
COMMITTED = "total_content_length"  # every source that was committed has it
VERSION = "version_digest"
# On a source that a forgotten entity was erased from: the fingerprint or digest of what had it.
ERASED = "kgwork_erased"
OF_AN_INGEST = (
    "corpus",
    "corpus_location",
    "corpus_options",
    "document_options",
    "document_id",
    "path",
    "fingerprint",
)
CODE = "code_spans"  # JSON, on an ingested chunk: for each sentence, the offsets of what is set as code
MOST_CITATIONS = 10  # that an ingest keeps of one entity or fact, in one document
FURTHER_CITATIONS = "further_citations"  # JSON, on a link or a fact that a source states again
VALUES = "values"  # on a link, as JSON. An embedding is there by its digest.
# Among a link's values, if a person chose its entity to survive and a commit merged that into another's node.
# It maps that node's id to a rank, and the highest wins. The node keeps its id, since others may cite it.
SURVIVOR = "__survivor"
# The attribute of references. It names only the sources whose values show, so it stays short on an entity
# that thousands of sources mention.
SOURCES = "[sources]"
LISTS = ("aliases", "nicknames", "tags", "also_known_as", "descriptors")
# These describe one source, so they are never mixed.
TRACKING = (OWNER, "source_document_name", "source_type", "ingested_at", "template_id")

_OWN_ID = re.compile("(?:fact|template)-[0-9a-f]{24}")
_CHUNK_SUFFIX = re.compile("-c[0-9]+")
_SCHEME = "doc://"
_decode_entries = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_citations = msgspec.json.Decoder(list[dict[str, Value]]).decode
_decode_values = msgspec.json.Decoder(dict).decode


class Contribution(NamedTuple):
    source: str
    entity: str  # the id under which it was committed, which a merge does not change
    values: Properties


class OnRecord(msgspec.Struct):
    """An entry of `merged_from`."""

    name: str = ""
    mixed: list[str] = []  # the properties that the two did not share
    held: list[str] = []  # those that someone wrote by hand, and a committed source gave too


def merges_in(properties: Properties) -> list[OnRecord]:
    try:
        return msgspec.json.decode(properties.get(MERGED_FROM, "[]"), type=list[OnRecord])
    except (TypeError, msgspec.DecodeError):
        return []


def owner_of(properties: Properties) -> str | None:
    """The source of a chunk, template or fact that a commit wrote. Another writer's is not ours to judge."""
    source, key = properties.get(OWNER), properties.get("id")
    if type(source) is not str or type(key) is not str:
        return None
    source = source.removeprefix(REMOVED_FROM)
    is_ours = _OWN_ID.fullmatch(key) or (key.startswith(source) and _CHUNK_SUFFIX.fullmatch(key, len(source)))
    return source if is_ours else None


def nameless_id(key: str) -> str:
    """What an id becomes that spells a forgotten name. A later commit of that source finds it by this."""
    return f"renamed-{digest(key)[:16]}"


def was_removed(properties: Properties) -> bool:
    """Whether its source no longer has it. It still goes when that source is forgotten."""
    return str(properties.get(OWNER)).startswith(REMOVED_FROM)


def facts_stated(relationships: Iterable[Relationship], sources: Collection[str]) -> dict[str, str]:
    """By its id, the source of each of these relationships that is a fact of one of these sources."""
    owned = ((fact.properties, owner_of(fact.properties)) for fact in relationships)
    return {values["id"]: source for values, source in owned if source and source in sources}


def is_disabled(document: Properties) -> bool:
    return document.get(ENABLED) is False


def contribution_in(link: Properties) -> Contribution | None:
    try:
        values = _decode_values(link[VALUES])
        found = Contribution(values[OWNER], link["entity_id"], values)
    except (KeyError, TypeError, msgspec.DecodeError):
        return None
    return found if type(found.source) is str and type(found.entity) is str else None


def contributions_in(links: Iterable[Relationship]) -> list[Contribution]:
    return [given for link in links if link.type == LINK and (given := contribution_in(link.properties))]


def citations_in(link: Properties) -> list[Properties]:
    try:
        return [link, *_decode_citations(link.get(FURTHER_CITATIONS, "[]"))]
    except (TypeError, msgspec.DecodeError):
        return [link]


def sources_shown(entity: Properties) -> list[str]:
    entries = (msgspec.json.decode(entry) for entry in entries_of(entity.get(SOURCES)) or ())
    cited = (entry.get("source_id") for entry in entries if isinstance(entry, dict) and len(entry) == 1)
    return [
        reference.removeprefix(_SCHEME)
        for reference in cited
        if isinstance(reference, str) and reference.startswith(_SCHEME)
    ]


def new_entity(key: str, source: str, values: Properties, embedding: list[float] | None) -> Properties:
    """The quick way to what `restated` makes of one contribution."""
    properties = {"id": key, **values, SOURCES: f"[{_entry(source)}]"}
    return properties | {"embedding": embedding} if embedding else properties


def restated(
    entity: Properties,
    before: Collection[Contribution],
    after: Collection[Contribution],
    embedding: list[float] | None = None,
) -> Properties:
    """The edits that take an entity from these contributions to those. What someone else wrote stays.

    `before` may leave out contributions that do not show, unless `after` lacks or alters one that does.
    """
    old, new = combined(before, entity.get("id")), combined(after, entity.get("id"))
    edits: Properties = {}
    held = {name for merge in merges_in(entity) for name in merge.held}
    old = {name: value for name, value in old.items() if name not in held}
    for name in (old | new).keys() - {"aliases"}:
        was, becomes, now = old.get(name), new.get(name), entity.get(name)
        if name == "embedding":  # only the arriving source's own is at hand
            is_stand_in = bool(embedding) and stand_in_mark(name) in entity
            if now is None or is_stand_in or (was != becomes and digest(now) == was):
                edits[name] = embedding if embedding and digest(embedding) == becomes else None
        elif same(was, becomes) or (becomes is None and name in ("name", "type")):
            continue
        elif name == SOURCES:
            if (entries := entries_of(now)) is not None:
                entries = _merged(entries, was or [], becomes or [])
                edits[name] = f"[{', '.join(entries)}]" if entries else None
        elif name in LISTS and isinstance(now, list):
            edits[name] = _merged(now, was or [], becomes or []) or None
        elif now is None or same(now, was):
            edits[name] = becomes
    if isinstance(entity.get("aliases", []), list) and spellings_in(old) != spellings_in(new):
        spellings = _merged(spellings_in(entity), spellings_in(old), spellings_in(new))
        shown = (entity | edits).get("name")
        edits["aliases"] = [spelling for spelling in spellings if spelling != shown] or None
    return {name: edits[name] for name in sorted(edits) if not same(edits[name], entity.get(name))}


def others_digest(entity: Value, contributions: Iterable[Contribution], sources: Collection[str]) -> str:
    """Of what would show without these sources. While that stays, so does the way to take them out."""
    return digest(combined((given for given in contributions if given.source not in sources), entity))


def spellings_in(values: Properties) -> list[str]:
    return [spelling for spelling in (values.get("name"), *values.get("aliases", ())) if spelling is not None]


def without_sources(
    entity: Properties, links: Sequence[Relationship], documents: Collection[int]
) -> Properties:
    """The edits that take from an entity what these documents gave it. `links` are all of its own."""
    if not any(link.end in documents for link in links):
        return {}
    given = [(link.end, contribution) for link in links if (contribution := contribution_in(link.properties))]
    left = [contribution for end, contribution in given if end not in documents]
    return restated(entity, [contribution for _, contribution in given], left)


def combined(contributions: Iterable[Contribution], entity: Value) -> Properties:
    """Each value from the first source, by id, that has one. So the order of commits makes no difference.

    What was given to the survivor comes before what a merge brought to it. That is this `entity` itself,
    unless a contribution says otherwise.
    """
    values: Properties = {}
    shown: dict[str, None] = {}
    for source, _, given in sorted(
        contributions,
        key=lambda contribution: (
            -rank_in(contribution, entity),
            contribution.entity != entity,
            *contribution[:2],
        ),
    ):
        added = _added(values, given) if values else given
        values |= added
        if added:
            shown[_entry(source)] = None
    values.pop(SURVIVOR, None)
    return values | {SOURCES: list(shown)} if shown else {}


def rank_in(contribution: Contribution, entity: Value) -> int:
    return int(contribution.values.get(SURVIVOR, {}).get(str(entity), 0))


def _added(values: Properties, given: Properties) -> Properties:
    added = {}
    aliases = [spelling for spelling in spellings_in(given) if spelling != values.get("name")]
    for name, value in (given | {"aliases": aliases}).items():
        if name in LISTS:
            if more := [item for item in value if item not in values.get(name, ())]:
                added[name] = [*values.get(name, ()), *more]
        elif name not in (*TRACKING, SURVIVOR) and (
            name not in values or (values[name] == "" and value != "")
        ):
            added[name] = value
    return added


def _merged(now: Sequence[Value], was: Sequence[Value], becomes: Sequence[Value]) -> list[Value]:
    """What someone added stays, and what someone took out stays out."""
    return [
        *(item for item in becomes if item in now or item not in was),
        *(item for item in now if item not in was and item not in becomes),
    ]


def _entry(source: str) -> str:
    return as_json({"source_id": _SCHEME + source})


def entries_of(attribute: Value) -> list[str] | None:
    """Each as it is spelt. None if the attribute cannot be read."""
    try:
        return [] if attribute is None else [bytes(entry).decode() for entry in _decode_entries(attribute)]
    except (TypeError, msgspec.DecodeError, RecursionError):
        return None


def was_committed_to(store: Store) -> bool:
    if not store.has_keys():  # which spares any other graph the search
        return False
    with store.read() as transaction:
        return transaction.exists(Probe(DOCUMENT, (COMMITTED,)))
