"""What the graph knows that an ingest needs: its corpora, its names, and a document's text.

The graph is the only record of which documents are done, so no other can disagree with it.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from kgwork._graph.model import Lookup, Node, Wanted
from kgwork._graph.store import Store
from kgwork._graph.values import Properties
from kgwork._identity.tables import read_table
from kgwork._ingest.job import Item, Thing
from kgwork._ingest.passages import Passage
from kgwork._provenance.contributions import CHUNK, DOCUMENT, ENTITY, LINK, OWNER, owner_of
from kgwork._provenance.profile import MERGED_FROM, Selector

_ON_DOCUMENTS = ("id", "corpus", "corpus_location", "document_id", "path", "fingerprint", "extractor")
_ON_ENTITIES = ("id", "name", "type", "external_id", "aliases", OWNER, MERGED_FROM)


class Stored(NamedTuple):
    source: str
    corpus: str
    location: str
    id: str
    place: str
    fingerprint: str
    extractor: str


def read_corpora(store: Store) -> dict[str, dict[str, Stored]]:
    """The documents of each, by their id there."""
    with store.read() as transaction:
        nodes = transaction.nodes(transaction.labelled(DOCUMENT), Wanted(frozenset(_ON_DOCUMENTS)))
    corpora: dict[str, dict[str, Stored]] = defaultdict(dict)
    for node in nodes:
        if all(type(node.properties.get(name)) is str for name in _ON_DOCUMENTS):
            each = Stored(*(node.properties[name] for name in _ON_DOCUMENTS))
            corpora[each.corpus][each.id] = each
    return dict(corpora)


def corpus_name(
    wanted: str, location: str, items: Sequence[Item], corpora: Mapping[str, Mapping[str, Stored]]
) -> str:
    """Two folders called docs are two corpora, unless one is the other after a move."""
    here = sorted(name for name, own in corpora.items() if any(e.location == location for e in own.values()))
    if here:
        return wanted if wanted in here else here[0]
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in corpora or _has_moved(corpora[name], items))


def _has_moved(stored: Mapping[str, Stored], items: Sequence[Item]) -> bool:
    same = sum(e.id in stored and e.fingerprint in (None, stored[e.id].fingerprint) for e in items)
    return 2 * same >= len(stored) and not any(
        Path(each).exists() for each in {e.location for e in stored.values()}
    )


def names_in_table(path: Path) -> list[Thing]:
    """A row's id is its external id. With none, its name is."""
    table = read_table(path, "names", headed=("name",))
    name = "name" if "name" in table.columns else table.columns[0]
    things = (
        Thing(
            row[name],
            row.get("type", ""),
            row.get("external_id") or row.get("id") or row[name],
            tuple(filter(None, map(str.strip, row.get("aliases", "").split("|")))),
        )
        for row in table.rows
        if name in row
    )
    return list(dict.fromkeys(things))


def names_in_graph(store: Store, ingested: set[str], protect: Sequence[Selector]) -> list[Thing]:
    """Not the rule's own guesses, until a person has merged one: a wrong guess would spread."""
    wanted = Wanted(frozenset([*_ON_ENTITIES, *(name for each in protect for name in each.properties)]))
    with store.read() as transaction:
        nodes = transaction.nodes(transaction.labelled(ENTITY), wanted)
        foreign = {node.id for node in nodes if OWNER not in node.properties}
        plain = {node.id for node in nodes if _is_plain(node.properties, ingested)}
        links = Counter(link.start for link in transaction.relationships_from(foreign | plain, LINK))
    unsourced, guesses = foreign - links.keys(), {node for node in plain if links[node] < 2}
    ids = Counter(_text(node.properties, "id") for node in nodes)

    def may_join(node: Node) -> bool:
        """An ingest changes no protected entity. Nor does it adopt one that a forget would then remove."""
        is_protected = any(each.matches(node.labels, node.properties) for each in protect)
        return ids[_text(node.properties, "id")] == 1 and node.id not in unsourced and not is_protected

    things = (
        _thing(node.properties, _text(node.properties, "id") if may_join(node) else "")
        for node in nodes
        if _text(node.properties, "name") and node.id not in guesses
    )
    return sorted(set(things), key=msgspec.structs.astuple)


def _is_plain(entity: Properties, ingested: set[str]) -> bool:
    return _text(entity, OWNER) in ingested and {"type", "external_id", MERGED_FROM}.isdisjoint(entity)


def _thing(entity: Properties, key: str) -> Thing:
    given = entity.get("aliases")
    aliases = tuple(each for each in given if type(each) is str) if type(given) is list else ()
    return Thing(_text(entity, "name"), _text(entity, "type"), _text(entity, "external_id"), aliases, key)


def _text(properties: Properties, name: str) -> str:
    return value.strip() if type(value := properties.get(name)) is str else ""


def read_stored(store: Store, source: str) -> tuple[Properties, list[Passage]] | None:
    """A document's properties and its passages. None if it has left the graph."""
    with store.read() as transaction:
        documents, chunks = (
            transaction.nodes([node for _, node in transaction.find(Lookup(label, name), [source])])
            for label, name in ((DOCUMENT, "id"), (CHUNK, OWNER))
        )
    own = sorted((e.properties for e in chunks if owner_of(e.properties)), key=lambda e: e["chunk_index"])
    if not documents or len(own) != documents[0].properties.get("chunks_created"):
        return None
    return documents[0].properties, [
        Passage(
            each["sentences"],
            each["text"],
            each.get("section"),
            each.get("script"),
            msgspec.json.decode(each.get("mentions", "null")),
        )
        for each in own
    ]
