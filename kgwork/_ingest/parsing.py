"""Get a document's text: from a file, from a URL, from a user's logic, or from the graph."""

import hashlib
import tempfile
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from kgwork._base.errors import KgworkError
from kgwork._commit.input.extraction import ExtractedSource
from kgwork._graph.store import Store
from kgwork._ingest import web
from kgwork._ingest.corpus.listing import fingerprint_of
from kgwork._ingest.corpus.manifests import url_to_fetch
from kgwork._ingest.corpus.stored import read_stored
from kgwork._ingest.job import Item, Job, PassingError, source_id
from kgwork._ingest.logic import logic_passages
from kgwork._ingest.protocol import PipelineLogic
from kgwork._ingest.readers.files import SUFFIXES, read_document, stem_of, suffix_of
from kgwork._ingest.structure.passages import Passage, passages_of
from kgwork._ingest.structure.sections import structure_of
from kgwork._ingest.urls import is_url, without_secrets

_KEPT = ("path", "title", "address", "fingerprint")
_SUFFIX_OF = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/markdown": ".md",
    "text/plain": ".txt",
}


class Parsed(NamedTuple):
    source: ExtractedSource
    properties: dict[str, str]  # some of `_KEPT`
    passages: list[Passage]
    warnings: tuple[str, ...] = ()


def from_file(job: Job, item: Item) -> Parsed:
    path = Path(item.place)
    # Before the reading: if it changes meanwhile, the next run finds it changed.
    return _parsed(job, item, path, path.name, fingerprint_of(path))


def from_url(job: Job, item: Item) -> Parsed | None:
    """None if it is as the graph has it."""
    answer = web.fetch(url_to_fetch(job.location, item), job.timeout)
    fingerprint = item.fingerprint or hashlib.sha256(answer.body).hexdigest()
    if fingerprint == item.stored and not item.force:
        return None
    header = Message()
    for field in ("Content-Type", "Content-Disposition"):
        header[field] = answer.headers.get(field, "")
    name = header.get_filename() or unquote(PurePosixPath(urlsplit(item.place).path).name) or item.place
    suffix, content = _as_file(header, answer.body, PurePosixPath(name).suffix.lower())
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, f"page{suffix}")).write_bytes(content)
        return _parsed(job, item, path, name, fingerprint)


def from_logic(job: Job, item: Item, logic: PipelineLogic) -> Parsed:
    properties = {"path": item.place, "fingerprint": item.fingerprint or ""}
    return Parsed(
        ExtractedSource(source_id(job.corpus, item.id), item.id), properties, logic_passages(logic, item)
    )


def from_graph(key: str, store: Store) -> Parsed:
    if not (stored := read_stored(store, key)):
        raise PassingError("The graph no longer has all its text. --reprocess reads it again.")
    document, passages = stored
    metadata = msgspec.json.decode(document.get("metadata", "null"))
    source = ExtractedSource(key, document.get("name"), document.get("type"), metadata)
    return Parsed(source, {name: document[name] for name in _KEPT if name in document}, passages)


def _as_file(header: Message, content: bytes, suffix: str) -> tuple[str, bytes]:
    """Servers call Markdown plain text, and much else a stream of bytes."""
    kind = header.get_content_type()
    named = _SUFFIX_OF.get(kind, "")
    if named and not (named == ".txt" and suffix in SUFFIXES):
        suffix = named
    if suffix not in SUFFIXES:
        raise KgworkError(f"Its server sends {kind}, which kgwork does not read.")
    if suffix not in (".pdf", ".docx") and (charset := header.get_content_charset()):
        try:
            content = content.decode(charset).removeprefix("\ufeff").encode("utf-8-sig")
        except (LookupError, UnicodeError) as error:
            raise KgworkError(f"It is not in the encoding that its server names, {charset}.") from error
    return suffix, content


def _parsed(job: Job, item: Item, path: Path, name: str, fingerprint: str) -> Parsed:
    try:
        document = read_document(path)
    except KgworkError as error:
        raise KgworkError(str(error).replace(str(path), "It", 1)) from error
    if document.title == stem_of(path):
        document.title = stem_of(PurePosixPath(name))
    structure = structure_of(document, job.domain)
    source = ExtractedSource(source_id(job.corpus, item.id), name, suffix_of(path)[1:], structure.metadata)
    place = item.place if is_url(item.place) or job.kind == "manifest" else item.id
    address = without_secrets(document.address)
    properties = dict(zip(_KEPT, (place, structure.title, address, fingerprint), strict=True))
    return Parsed(
        source,
        {name: value for name, value in properties.items() if value},
        passages_of(structure, job.domain, document.blocks),
        tuple(structure.warnings),
    )
