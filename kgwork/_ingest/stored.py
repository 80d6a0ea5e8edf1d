"""What the graph holds of its corpora: their documents, where they came from, and their text.

The graph is the only record of which documents are done, so no other can disagree with it.
"""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from kgwork._graph.model import Lookup, Wanted
from kgwork._graph.store import Store
from kgwork._graph.values import Properties
from kgwork._ingest.job import Item
from kgwork._ingest.passages import Passage
from kgwork._provenance.contributions import CHUNK, DOCUMENT, OWNER, owner_of

_ON_DOCUMENTS = ("id", "corpus", "corpus_location", "document_id", "path", "fingerprint", "extractor")


class Stored(NamedTuple):
    source: str
    corpus: str
    location: str
    id: str
    place: str
    fingerprint: str
    extractor: str


def read_corpora(store: Store) -> tuple[dict[str, dict[str, Stored]], set[str]]:
    """The documents of each, by their id there. And the ids of the sources that no ingest made."""
    with store.read() as transaction:
        nodes = transaction.nodes(transaction.labelled(DOCUMENT), Wanted(frozenset(_ON_DOCUMENTS)))
    corpora: dict[str, dict[str, Stored]] = defaultdict(dict)
    others = set()
    for node in nodes:
        if all(type(node.properties.get(name)) is str for name in _ON_DOCUMENTS):
            each = Stored(*(node.properties[name] for name in _ON_DOCUMENTS))
            corpora[each.corpus][each.id] = each
        else:
            others.add(str(node.properties.get("id")))
    return dict(corpora), others


def corpus_name(
    wanted: str, location: str, items: Sequence[Item], corpora: Mapping[str, Mapping[str, Stored]]
) -> str:
    """Two folders called docs are two corpora, unless one is the other after a move."""
    share = {
        name: sum(e.location == location for e in own.values()) / len(own) for name, own in corpora.items()
    }
    if share.get(wanted):
        return wanted
    if mostly_here := [name for name in sorted(corpora) if share[name] > 0.5]:
        return mostly_here[0]
    if moved := [name for name in sorted(corpora) if _has_moved(corpora[name], items)]:
        return wanted if wanted in moved else moved[0]
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in corpora)


def folder_holding(file: Path, corpora: Mapping[str, Mapping[str, Stored]]) -> Path:
    """The nearest above it that was ingested, or else its own."""
    locations = {each.location for own in corpora.values() for each in own.values()}
    return next((each for each in file.parents if str(each) in locations), file.parent)


def moved_away(stored: Mapping[str, Stored], location: str) -> list[Stored]:
    """Those that came from another place, which is gone."""
    vanished = {
        each for each in {e.location for e in stored.values()} - {location} if not os.path.exists(each)
    }
    return [each for each in stored.values() if each.location in vanished]


def relocate(store: Store, documents: Sequence[Stored], location: str) -> None:
    """Or another folder at the old place would be taken for their corpus."""
    with store.write() as transaction:
        found = transaction.find(Lookup(DOCUMENT, "id"), [each.source for each in documents])
        transaction.update_nodes({node: {"corpus_location": location} for _, node in found})


def _has_moved(stored: Mapping[str, Stored], items: Sequence[Item]) -> bool:
    moved = {each.id: each for each in moved_away(stored, "")}
    same = sum(
        item.place == old.place if "://" in item.place else item.fingerprint == old.fingerprint
        for item in items
        if (old := moved.get(item.id))
    )
    return 2 * same >= len(stored)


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
