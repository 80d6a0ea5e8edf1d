"""Which of the graph's corpora a folder or a manifest is, and which of its documents each listed one is.

A guess never overwrites a document.
"""

import os
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kgwork._base.errors import KgworkError, counted, listing
from kgwork._ingest.corpus.listing import Listing
from kgwork._ingest.corpus.moves import Files, with_moves
from kgwork._ingest.corpus.stored import StoredDocument
from kgwork._ingest.job import CorpusKind
from kgwork._ingest.urls import is_url, without_secrets

Documents: TypeAlias = Mapping[str, StoredDocument]  # by their id in the corpus


class _Differences(NamedTuple):
    """The ids of a corpus's documents, by what is there under that id."""

    same: list[str]
    changed: list[str]
    absent: list[str]


def corpus_name(
    wanted: str, location: str, kind: CorpusKind, found: Listing, corpora: Mapping[str, Documents]
) -> str:
    """Two folders called docs are two corpora, unless one is the other after a move."""
    share = {
        name: sum(document.location == location for document in own.values()) / len(own)
        for name, own in corpora.items()
    }
    if share.get(wanted):
        return wanted
    if mostly_here := [name for name in sorted(corpora) if share[name] > 0.5]:
        return mostly_here[0]
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    free = next(name for name in names if name not in corpora)
    alike = {}
    for name, own in sorted(corpora.items()):
        moved = as_listed({document.id: document for document in moved_away(own, location)}, found)
        files = Files(name, location, kind, found)
        if 2 * len((compared := _compare(with_moves(moved, (), files), files)).same) > len(own):
            alike[name] = compared
    for name, (same, changed, absent) in alike.items():
        if len(alike) > 1 or changed or absent or 2 * len(same) < len(found.present):
            raise KgworkError(
                f"{location} may be the corpus {name}, whose place is gone: of its documents, {len(same):,} "
                f"are the same here, {len(changed):,} differ and {len(absent):,} are missing. "
                f"If it is, give --corpus {name}. If not, give --corpus {free}."
            )
    return next(iter(alike), free)


def require_same_corpus(own: Documents, files: Files, gone: Collection[str]) -> None:
    """Another folder may have been put at a corpus's path. So a run that would overwrite a document asks
    first, if some have left and more than half are changed or have left. Edits alone are no sign of it.

    `gone` are those that had left by the last run, and do not count.
    """
    name, location = files.corpus, files.location
    known = (item for item in files.found.items if item.id in own)
    differing = [item.id for item in known if not _is_as_stored(own[item.id], item.place, item.fingerprint)]
    if files.kind == "logic" or not differing:
        return
    same, changed, absent = _compare(own, files)
    if foreign := [key for key in differing if own[key].location != location]:
        raise KgworkError(
            f"The corpus {name} has {listing(foreign)} from {own[foreign[0]].location}, with other content. "
            f"To overwrite that, give --corpus {name}. To keep both, give --corpus another name."
        )
    left = [key for key in absent if own[key].location == location and own[key].shown not in gone]
    if left and len(changed) + len(left) > len(same):
        raise KgworkError(
            f"{location} may no longer be the corpus {name}: of its documents, {len(left):,} are missing and "
            f"{len(same):,} are the same. If it is, --corpus {name} overwrites "
            f"{counted(len(changed), 'document')} ({listing(changed)}). If not, give --corpus another name."
        )


def as_listed(own: Documents, found: Listing) -> dict[str, StoredDocument]:
    """By their ids in the listing. A stored id may hold a token, be it the present one or an earlier one."""
    keyed = {key: document for key, document in own.items() if key in found.present}
    others = [document for key, document in own.items() if key not in keyed]
    others.sort(key=lambda document: (document.id in found.signed_ids, document.ingested_at), reverse=True)
    for document in others:
        key = found.signed_ids.get(document.id, document.id)
        if key not in found.present and document.has_secret:
            key = without_secrets(key)
        key = key if key in found.present and key not in keyed else document.id
        keyed[key] = document._replace(id=key)
    return keyed


def folder_holding(file: Path, corpora: Mapping[str, Documents]) -> Path:
    """The nearest above it that was ingested, or else its own."""
    locations = {document.location for own in corpora.values() for document in own.values()}
    return next((folder for folder in file.parents if str(folder) in locations), file.parent)


def moved_away(own: Documents, location: str) -> list[StoredDocument]:
    """Those that came from another place, which is gone."""
    elsewhere = {document.location for document in own.values()} - {location}
    vanished = {place for place in elsewhere if not os.path.exists(place)}
    return [document for document in own.values() if document.location in vanished]


def moved_here(own: Documents, location: str, found: Listing) -> list[StoredDocument]:
    """A place may be gone for now only, as on a drive. So all its documents count only if most are here."""
    moved = moved_away(own, location)
    here = [document for document in moved if document.id in found.present]
    return moved if 2 * len(here) >= len(moved) else here


def _compare(own: Documents, files: Files) -> _Differences:
    compared = _Differences([], [], [])
    for key, document in own.items():
        if not (place := files.place(key)):
            compared.absent.append(key)
        elif _is_as_stored(document, place, files.fingerprint(key)):
            compared.same.append(key)
        else:
            compared.changed.append(key)
    return compared


def _is_as_stored(document: StoredDocument, place: str, fingerprint: str | None) -> bool:
    return place == document.place if is_url(place) else fingerprint == document.fingerprint
