"""The built-in corpora: which documents a folder or a manifest holds, within a date range."""

import contextlib
import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words
from kgwork._ingest.corpus.manifests import read_manifest
from kgwork._ingest.job import CorpusKind, Item
from kgwork._ingest.readers.bare_files import is_bare, is_prose
from kgwork._ingest.readers.document import LARGEST_FILE
from kgwork._ingest.readers.files import SUFFIXES
from kgwork._ingest.urls import is_url, with_digest, without_secrets


class Period(NamedTuple):
    since: datetime | None = None
    until: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.since or self.until)

    def holds(self, moment: datetime) -> bool:
        return (self.since or moment) <= moment <= (self.until or moment)


def period_of(since: str | date | None, until: str | date | None) -> Period:
    """A day as `until` counts whole."""
    period = Period(
        read_date(str(since), "since") if since else None,
        read_date(str(until), "until", time.max) if until else None,
    )
    if period.since and period.until and period.since > period.until:
        raise KgworkError(f"since ({since}) is later than until ({until}). Swap them.")
    return period


def read_date(text: str, what: str, by_default: time = time.min) -> datetime:
    """In local time, unless it names a zone. One that could mean several days is refused."""
    from dateutil import parser

    readings = set()
    with contextlib.suppress(ValueError, OverflowError):
        for year, day_first in (2000, False), (2004, not re.match(r"\d{4}", text)):
            default = datetime.combine(date(year, 1, 1 + year % 10), by_default)
            readings.add(parser.parse(text, default=default, dayfirst=day_first).astimezone())
    if len(readings) != 1:
        problem = "may mean several days" if readings else "is no date"
        raise KgworkError(f"{what}, {text!r:.60}, {problem}. Write it as 2026-12-31.")
    return readings.pop()


_LONGEST_ID = 800  # with its corpus and a chunk's number, Neo4j can still index it


@dataclass
class Listing:
    items: list[Item] = field(default_factory=list)  # within the date range
    present: set[str] = field(default_factory=set)  # the ids of all, whatever their date
    places: dict[str, str] = field(default_factory=dict)  # of those, by id
    signed: set[str] = field(default_factory=set)  # the ids of those whose URL has a secret
    signed_ids: dict[str, str] = field(default_factory=dict)  # each id that is a URL, by its `with_digest`
    unreadable: dict[str, str] = field(default_factory=dict)  # why, by id
    skipped: set[str] = field(default_factory=set)  # the ids that files of other formats would have
    other_formats: Counter[str] = field(default_factory=Counter)
    is_partial: bool = False  # a date range or one file was asked for

    def leave_out(self, key: str, place: str) -> None:
        self.present.add(key)
        self.places[key] = place

    def add(self, item: Item) -> None:
        self.present.add(item.id)
        self.places[item.id] = item.place
        if len(item.id) > _LONGEST_ID or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", item.id + item.place):
            reason = "Its id is too long, holds a control character or is not UTF-8. Rename it."
            self.unreadable[ascii(item.id)[1:_LONGEST_ID].rstrip("'")] = reason
        else:
            self.items.append(item)

    def refuse(self, ids: Collection[str], reason: str) -> None:
        self.items = [item for item in self.items if item.id not in ids]
        self.unreadable |= dict.fromkeys(ids, reason)


def kind_of(path: Path) -> CorpusKind:
    if re.match("https?:/", path.as_posix(), re.IGNORECASE):  # the message below would repeat its token
        raise KgworkError("To ingest a URL, list it in a CSV manifest, in a column called url.")
    if not path.exists():
        raise KgworkError(f"There is no {path}. Name a folder, a CSV manifest or a Python file of logic.")
    if path.is_dir():
        return "folder"
    suffix = path.suffix.lower()
    return "manifest" if suffix in (".csv", ".tsv") else "logic" if suffix == ".py" else "file"


def list_files(path: Path, root: Path, period: Period, ours: Collection[Path]) -> Listing:
    """Of the folder `root`, or of one file in it. `ours` are folders of reports, which are no documents."""
    listing = Listing()
    for file in _walk(path, ours) if path.is_dir() else [path]:
        key = file.relative_to(root).as_posix()
        if file == path or _is_document(file):
            _add_file(listing, key, file, period, None)
        else:
            listing.skipped.add(key)
            listing.other_formats["no suffix" if is_bare(file) else file.suffix.lower()] += 1
    return listing


def list_manifest(path: Path, period: Period) -> Listing:
    listing = Listing()
    for key, row in read_manifest(path).items():
        date = read_date(row.date, f"{path}: the date of {key}") if period and row.date else None
        if is_url(row.given_id):
            listing.signed_ids[with_digest(row.given_id)] = key
        if not is_url(row.place):
            _add_file(listing, key, path.parent / os.path.expanduser(row.place), period, date)
            continue
        if (url := without_secrets(row.place)) != row.place.partition("#")[0]:
            listing.signed.add(key)
        if date and not period.holds(date):
            listing.leave_out(key, url)
        else:
            listing.add(Item(key, url, f"{row.version} of {url}" if row.version else None))
    return listing


def fingerprint_of(path: Path) -> str:
    """By content: a copy or a checkout renews every date."""
    if not path.is_file():  # reading a pipe would never end
        path.stat()
        raise KgworkError("It is no ordinary file.")
    if (size := path.stat().st_size) > LARGEST_FILE:
        return f"{size} bytes"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _walk(folder: Path, ours: Collection[Path]) -> Iterator[Path]:
    """A folder that cannot be read is an error, or its documents would seem to have left."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "~$")) or entry in ours or entry.name == "__MACOSX":
            continue
        if not entry.is_dir():
            yield entry
        elif not (entry.is_symlink() or _is_of_saved_page(entry)):
            yield from _walk(entry, ours)


def _is_document(file: Path) -> bool:
    with contextlib.suppress(OSError):  # such as a key that only its owner may read
        return is_prose(file) if is_bare(file) else file.suffix.lower() in SUFFIXES
    return False


def _is_of_saved_page(folder: Path) -> bool:
    """A browser saves a page's frames and advertisements beside it."""
    page = folder.name.removesuffix("_files")
    return page != folder.name and any(
        folder.with_name(page + suffix).exists() for suffix in (".html", ".htm")
    )


def _add_file(listing: Listing, key: str, file: Path, period: Period, date: datetime | None) -> None:
    try:
        if period and not period.holds(date or datetime.fromtimestamp(file.stat().st_mtime).astimezone()):
            listing.leave_out(key, str(file))
        else:
            listing.add(Item(key, str(file), fingerprint_of(file)))
    except (KgworkError, OSError, ValueError) as error:
        listing.add(Item(key, str(file)))
        if listing.items and listing.items[-1].id == key:
            listing.unreadable[listing.items.pop().id] = in_words(error)
