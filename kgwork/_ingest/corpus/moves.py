"""A file that was moved or renamed is the same document. Its content tells, since nothing else can."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from kgwork._base.errors import KgworkError
from kgwork._ingest.corpus.listing import Listing, fingerprint_of
from kgwork._ingest.corpus.overlap import are_versions, shingles_of
from kgwork._ingest.corpus.stored import StoredDocument
from kgwork._ingest.job import CorpusKind, source_id
from kgwork._ingest.readers.files import read_document
from kgwork._ingest.urls import is_url


class Files:
    """What is under each id now. Also what the run leaves out, by a date range or since it is of one file."""

    def __init__(self, corpus: str, location: str, kind: CorpusKind, found: Listing) -> None:
        self.corpus, self.location, self.kind, self.found = corpus, location, kind, found
        self._fingerprints = {item.id: item.fingerprint for item in found.items}

    def place(self, key: str) -> str | None:
        return self.found.places.get(key) or (_beside(self.location, key) if self.kind == "file" else None)

    def fingerprint(self, key: str) -> str | None:
        if key not in self._fingerprints:
            self._fingerprints[key] = None
            if (place := self.place(key)) and not is_url(place):
                with contextlib.suppress(KgworkError, OSError):
                    self._fingerprints[key] = fingerprint_of(Path(place))
        return self._fingerprints[key]


def with_moves(
    own: Mapping[str, StoredDocument], elsewhere: Iterable[StoredDocument], files: Files
) -> dict[str, StoredDocument]:
    """The corpus's documents by their ids of today, with those from `elsewhere` that have moved into it."""
    if files.kind == "logic":
        return dict(own)
    candidates = [document for document in (*own.values(), *elsewhere) if _has_checksum(document)]
    contents = {document.fingerprint for document in candidates}
    listed = {item.id: item.fingerprint for item in files.found.items}
    arrived = {item.fingerprint: item.place for item in files.found.items if item.id not in own}
    # A new corpus has been told apart from those whose folder is gone.
    come_along = _folders_that_came(candidates, arrived.keys()) if own else set()

    def has_left(document: StoredDocument) -> bool:
        if own.get(document.id) is not document or _is_away(document, files):
            return document.location in come_along or has_left_its_folder(document)
        if not (place := files.place(document.id)):
            return True
        if (now := listed.get(document.id)) in (None, document.fingerprint):
            return False
        # Other content at its place is an edit, unless that is another document's, as after a renumbering.
        # If the old content is in a new file, the text tells a backup from a file that has made way.
        kept = arrived.get(document.fingerprint)
        return now in contents or bool(kept and _are_unrelated(Path(place), Path(kept)))

    if not (left := list(filter(has_left, candidates))):
        return dict(own)
    vacated = {document.id for document in left if own.get(document.id) is document}
    free = [key for key in sorted(files.found.places) if key not in own or key in vacated]
    moves = _pairs(left, {key: content for key in free if (content := files.fingerprint(key))})
    while True:  # none may take the place of one that turns out to stay
        moving = {document.source for document in moves.values()}
        if not (taken := [key for key in moves if key in own and own[key].source not in moving]):
            break
        moves = {key: document for key, document in moves.items() if key not in taken}
    staying = {key: document for key, document in own.items() if document.source not in moving}
    return staying | {key: _at(key, document, files) for key, document in moves.items()}


def _folders_that_came(documents: Iterable[StoredDocument], arrived: Collection[str | None]) -> set[str]:
    """Those that are gone from their place, and most of whose documents have arrived here."""
    balance: Counter[str] = Counter()
    for document in documents:
        balance[document.location] += 1 if document.fingerprint in arrived else -1
    return {folder for folder, lead in balance.items() if lead > 0 and not os.path.exists(folder)}


def _are_unrelated(*paths: Path) -> bool:
    try:
        texts = [[block.text for block in read_document(path).blocks] for path in paths]
    except (KgworkError, OSError):
        return False
    return not are_versions(*map(shingles_of, texts))


def _pairs(documents: Sequence[StoredDocument], contents: Mapping[str, str]) -> dict[str, StoredDocument]:
    """By their new ids. Copies are told apart by their file names. If fewer have come than have left, those
    that remain could be any of them, and are none.
    """
    left: dict[str, list[StoredDocument]] = defaultdict(list)
    for document in sorted(documents, key=lambda document: document.source):
        left[document.fingerprint].append(document)
    come: dict[str, list[str]] = defaultdict(list)
    for key, content in contents.items():
        come[content].append(key)
    pairs = {}
    for content, copies in left.items():
        by_name = defaultdict(list)
        for document in copies:
            by_name[_file_name(document.id)].append(document)
        renamed = []
        for key in come[content]:
            if namesakes := by_name[_file_name(key)]:
                pairs[key] = namesakes.pop(0)
            else:
                renamed.append(key)
        if len(others := [document for rest in by_name.values() for document in rest]) <= len(renamed):
            pairs.update(zip(renamed, others, strict=False))
    return pairs


def _file_name(key: str) -> str:
    return PurePosixPath(key).name


def _at(key: str, document: StoredDocument, files: Files) -> StoredDocument:
    place = files.found.places[key]
    path = place if files.kind == "manifest" else key
    edits = {"corpus": files.corpus, "corpus_location": files.location, "document_id": key, "path": path}
    before = document.id if document.corpus == files.corpus else source_id(document.corpus, document.id)
    return document._replace(
        corpus=files.corpus, location=files.location, id=key, place=path, outdated=edits, moved_from=before
    )


def _has_checksum(document: StoredDocument) -> bool:
    """A URL, or what a user's logic lists, may have a mere version for its fingerprint."""
    return len(document.fingerprint) == 64 and not is_url(document.place) and document.extractor != "logic"


def _is_away(document: StoredDocument, files: Files) -> bool:
    """It came from another place, which is still there."""
    return document.location != files.location and os.path.exists(document.location)


def has_left_its_folder(document: StoredDocument) -> bool:
    """A folder that is gone altogether may be so for now only, as on a drive."""
    return os.path.isdir(document.location) and not os.path.lexists(Path(document.location, document.place))


def _beside(folder: str, key: str) -> str | None:
    file = Path(folder, key)
    is_within = file.is_relative_to(folder) and ".." not in PurePosixPath(key).parts
    return str(file) if is_within and os.path.isfile(file) else None
