"""Which documents a run takes on: the corpus as it is, against the graph and the run before."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Literal, NamedTuple, TypeAlias

from msgspec import structs

from kgwork._ingest.corpus.listing import Listing
from kgwork._ingest.corpus.moves import Files
from kgwork._ingest.corpus.stored import Sources, StoredDocument
from kgwork._ingest.job import CorpusKind, Item, Result, id_digest, source_id

Mode: TypeAlias = Literal["new", "retry", "reprocess", "rescore"]


class Query(NamedTuple):
    wanted: list[Item]
    unreadable: list[Result]
    still_aside: list[Result]  # from earlier runs, and not tried in this one
    unchanged: list[StoredDocument]
    gone: list[str]  # sources, as `--forget` takes them


def query(
    listing: Listing,
    kind: CorpusKind,
    mode: Mode,
    stored: Mapping[str, StoredDocument],
    aside: Sequence[Result],
) -> Query:
    is_whole = kind in ("folder", "manifest")  # only then does an absence mean anything
    gone = sorted(
        document.shown
        for key, document in stored.items()
        if is_whole and key not in listing.present and key not in listing.skipped
    )
    failed = {result.id: result for result in aside if result.id in listing.present or not is_whole}
    wanted, unchanged = [], []
    for item in _candidates(listing, kind, mode, stored, failed):
        before, failure = stored.get(item.id), failed.get(item.id)
        force = mode in ("reprocess", "rescore") or (mode == "retry" and failure is not None)
        is_known = item.fingerprint is not None and not force
        is_stored = is_known and before is not None and before.fingerprint == item.fingerprint
        if (
            is_known
            and failure
            and failure.fingerprint == item.fingerprint
            and (failure.lasting or is_stored)
        ):
            continue
        failed.pop(item.id, None)
        if before and is_stored:
            unchanged.append(before)
        else:
            is_renamed = before and before.source != source_id(before.corpus, item.id)
            wanted.append(
                structs.replace(
                    item,
                    stored=before.fingerprint if before else None,
                    force=force,
                    is_signed=item.id in listing.signed,
                    known_as=id_digest(before.source) if before and is_renamed else "",
                )
            )
    unreadable = [Result(key, "set aside", reason=reason) for key, reason in listing.unreadable.items()]
    still_aside = [result for result in failed.values() if result.id not in listing.unreadable]
    return Query(wanted, unreadable, still_aside, unchanged, gone)


def placed_among(
    wanted: Sequence[Item], own: Mapping[str, StoredDocument], files: Files, sources: Sources
) -> list[Item]:
    """A new document gets an id that is free. And a copy of a disabled one must not show its text again."""
    everything = [document for corpus in sources.corpora.values() for document in corpus.values()]
    taken = {document.source for document in everything} | sources.others
    by_content = {document.fingerprint: document for document in everything if document.is_disabled}

    def placed(item: Item) -> Item:
        before, usual = own.get(item.id), source_id(files.corpus, item.id)
        if before and (before.is_disabled or before.fingerprint == item.fingerprint):
            return item
        alike = by_content.get(item.fingerprint or "") if files.kind != "logic" else None
        source = ""
        if not before and usual in taken and usual not in sources.others:
            source = next(key for number in count(2) if (key := f"{usual}~{number}") not in taken)
        return structs.replace(item, source=source, like_disabled=alike.shown if alike else "")

    return list(map(placed, wanted))


def _candidates(
    listing: Listing,
    kind: CorpusKind,
    mode: Mode,
    stored: Mapping[str, StoredDocument],
    failed: Mapping[str, Result],
) -> list[Item]:
    listed = {item.id: item for item in listing.items}
    in_graph = {
        key: Item(key, document.place, document.fingerprint) for key, document in sorted(stored.items())
    }
    if mode == "rescore":
        return [item for item in in_graph.values() if item.id in listed or not listing.is_partial]
    if kind == "logic" and mode == "reprocess" and not listing.is_partial:  # it lists only what is new
        listed = in_graph | listed
    if kind == "logic" or mode == "retry":  # wherever the date range has moved on to
        again = (
            Item(key, listing.places.get(key, old.place), old.fingerprint)
            for key, old in failed.items()
            if old.place
        )
        listed = {item.id: item for item in again} | listed
    return list(listed.values())
