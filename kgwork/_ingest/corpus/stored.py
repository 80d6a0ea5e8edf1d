"""What the graph holds of its corpora: their documents, where they came from, and their text.

The graph is the only record of which documents are done, so no other can disagree with it.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter, itemgetter
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from kgwork._base.text import as_json
from kgwork._commit.input.version import OWN_NAMES
from kgwork._graph.model import Lookup, Node, Projection
from kgwork._graph.store import Store, Transaction
from kgwork._graph.values import Properties
from kgwork._ingest.job import source_id
from kgwork._ingest.structure.passages import Passage, Span
from kgwork._ingest.urls import is_url, with_digest, without_secrets
from kgwork._provenance.checksums import rechecked
from kgwork._provenance.contributions import (
    CHUNK,
    CODE,
    DOCUMENT,
    ENABLED,
    ERASED,
    OWNER,
    contributions_in,
    is_disabled,
    owner_of,
)

OPTIONS = "corpus_options"
OWN_OPTIONS = "document_options"  # of a file that was ingested alone, with others than its corpus's
_ON_DOCUMENTS = ("id", "corpus", "corpus_location", "document_id", "path", "fingerprint", "extractor")
_OPTIONAL = (OPTIONS, OWN_OPTIONS, "ingested_at")


class StoredDocument(NamedTuple):
    """Only its `source` may hold a URL's token, where it was stored with one."""

    source: str
    corpus: str
    location: str
    id: str
    place: str
    fingerprint: str
    extractor: str
    options: str
    own_options: str
    ingested_at: str
    is_disabled: bool = False
    has_secret: bool = False  # in its source's id
    outdated: Mapping[str, str] = {}  # what some of its properties are to become
    moved_from: str = ""  # its id before this run, if its file has moved

    @property
    def shown(self) -> str:
        """A name for it that `--forget` takes, and that may be written down."""
        return with_digest(self.source.partition(":")[2]) if self.has_secret else self.source


class Traces(NamedTuple):
    """What documents tell of the options that they were ingested with."""

    models: set[str]
    has_metadata: bool  # which only a domain gives
    has_listed_names: bool


class Sources(NamedTuple):
    corpora: dict[str, dict[str, StoredDocument]]  # the documents of each, by their id there
    others: set[str]  # the ids of those that no ingest made
    erased: set[str]  # the fingerprints of the files that have a forgotten entity


def read_corpora(store: Store) -> Sources:
    with store.read() as transaction:
        wanted = Projection(frozenset([*_ON_DOCUMENTS, *_OPTIONAL, ENABLED, ERASED]))
        nodes = transaction.nodes(transaction.labelled(DOCUMENT), wanted)
    corpora: dict[str, dict[str, StoredDocument]] = defaultdict(dict)
    others = set()
    for node in nodes:
        if all(type(node.properties.get(name)) is str for name in _ON_DOCUMENTS):
            values = (str(node.properties.get(name, "")) for name in (*_ON_DOCUMENTS, *_OPTIONAL))
            document = StoredDocument(*values)._replace(is_disabled=is_disabled(node.properties))  # type: ignore[arg-type]
            document = _without_secrets(document) if is_url(document.place) else document
            own = corpora[document.corpus]
            # The undo of a move may give back a path that another has taken. Content then tells them apart.
            if (other := own.get(document.id)) and not is_url(document.place):
                older, document = sorted((other, document), key=attrgetter("ingested_at", "source"))
                own[older.shown] = older._replace(id=older.shown)
            own[document.id] = document
        else:
            others.add(str(node.properties.get("id")))
    erased = {str(node.properties[ERASED]) for node in nodes if ERASED in node.properties}
    return Sources(dict(corpora), others, erased)


def _without_secrets(stored: StoredDocument) -> StoredDocument:
    given, url = stored.source.removeprefix(source_id(stored.corpus, "")), without_secrets(stored.place)
    has_secret = is_url(given) and without_secrets(given) != given
    document = stored._replace(
        id=with_digest(given) if has_secret else given if is_url(given) else stored.id,
        place=url,
        fingerprint=stored.fingerprint.replace(stored.place, url),
        has_secret=has_secret,
    )
    path = document.shown if has_secret else url
    is_current = (path, document.fingerprint) == (stored.place, stored.fingerprint)
    return (
        document
        if is_current
        else document._replace(outdated={"path": path, "fingerprint": document.fingerprint})
    )


def document_updates(
    transaction: Transaction, edits: Mapping[str, Properties]
) -> list[tuple[Node, Properties]]:
    """The documents of these sources, each with all that its edit sets. That counts as the ingest's own."""
    updates = []
    for node in transaction.nodes([node for _, node in transaction.find(Lookup(DOCUMENT, "id"), edits)]):
        if edit := edits.get(node.properties.get("id", "")):
            own = list(dict.fromkeys([*node.properties.get(OWN_NAMES, ()), *edit]))
            updates.append((node, edit | {OWN_NAMES: own} | _renamed(node.properties, edit)))
    return updates


def _renamed(stored: Properties, edit: Properties) -> Properties:
    """The name and the title follow a moved file's, unless a person or the document itself gave them."""
    if "document_id" not in edit:
        return {}
    old, new = (PurePosixPath(str(values["path"])) for values in (stored, edit))
    following = {"name": (old.name, new.name), "title": (old.stem, new.stem)}
    edits: Properties = {
        name: now for name, (was, now) in following.items() if stored.get(name) == was != now
    }
    return edits | rechecked(stored, edits)


def traces_of_options(store: Store, sources: Collection[str]) -> Traces:
    with store.read() as transaction:
        found = transaction.find(Lookup(DOCUMENT, "id"), sources)
        documents = transaction.nodes([node for _, node in found])
        links = transaction.relationships_at([document.id for document in documents])
        facts = transaction.relationships_from({link.start for link in links})
    own = set(sources)
    models = {fact.properties.get("model_version") for fact in facts if owner_of(fact.properties) in own}
    return Traces(
        {model for model in models if type(model) is str},
        any("metadata" in document.properties.get(OWN_NAMES, ()) for document in documents),
        any("external_id" in given.values for given in contributions_in(links)),
    )


def entity_names(store: Store, source: str) -> list[str]:
    """As this source gave them."""
    with store.read() as transaction:
        found = transaction.find(Lookup(DOCUMENT, "id"), [source])
        links = transaction.relationships_at([node for _, node in found])
    return [str(given.values.get("name", "")) for given in contributions_in(links)]


def beside_the_text(passage: Passage) -> Properties:
    """What a chunk keeps of each of its sentences, for a rescore."""
    lists: dict[str, Sequence[object] | None] = {"mentions": passage.mentions, CODE: passage.code}
    return {name: as_json(values) for name, values in lists.items() if any(values or ())}


def _code_of(chunk: Properties) -> list[list[Span]] | None:
    """Another writer may have used that name first."""
    try:
        return msgspec.json.decode(chunk[CODE], type=list[list[Span]])
    except (KeyError, TypeError, msgspec.DecodeError):
        return None


def read_stored(store: Store, source: str) -> tuple[Properties, list[Passage]] | None:
    """A document's properties and its passages. None if it has left the graph."""
    with store.read() as transaction:
        documents, chunks = (
            transaction.nodes([node for _, node in transaction.find(Lookup(label, name), [source])])
            for label, name in ((DOCUMENT, "id"), (CHUNK, OWNER))
        )
    own = sorted(
        (chunk.properties for chunk in chunks if owner_of(chunk.properties)), key=itemgetter("chunk_index")
    )
    # Beyond these are the chunks of an earlier version that were kept.
    size = documents[0].properties.get("chunks_created") if documents else None
    if type(size) is not int:
        return None
    own = [chunk for chunk in own if chunk["chunk_index"] < size]
    # A forget removes a chunk whose every sentence named the entity.
    if [chunk["chunk_index"] for chunk in own] != list(range(size)) and ERASED not in documents[0].properties:
        return None
    return documents[0].properties, [
        Passage(
            chunk["sentences"],
            chunk["text"],
            chunk.get("section"),
            chunk.get("script"),
            msgspec.json.decode(chunk.get("mentions", "null")),
            _code_of(chunk),
        )
        for chunk in own
    ]
