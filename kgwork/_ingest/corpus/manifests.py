"""The rows of a manifest. Only the request for a document sees its URL as it stands there."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words
from kgwork._ingest.job import HaltError, Item, PassingError
from kgwork._ingest.urls import is_url, with_plain_urls, without_secrets
from kgwork._matching.tables import read_table

_PLACES = ("path", "url", "file", "location")
_ANY_URL = re.compile(r"\w+://|.*\?[^/]*=")  # also one that lacks its scheme


class ManifestRow(NamedTuple):
    given_id: str  # as it stands, like the place
    place: str
    date: str | None
    version: str | None


def read_manifest(path: Path) -> dict[str, ManifestRow]:
    """By the id of each document."""
    try:
        table = read_table(path, "manifest", headed=_PLACES)
    except KgworkError as error:
        raise KgworkError(with_plain_urls(str(error))) from None
    if not (columns := [name for name in _PLACES if name in table.columns]):
        raise KgworkError(f"{path} has no column called path or url. Rename the one that holds them.")
    rows: dict[str, ManifestRow] = {}
    for cells in table.rows:
        if not (place := next((cells[name] for name in columns if name in cells), None)):
            shown = ", ".join(map(with_plain_urls, cells.values()))
            raise KgworkError(f"{path} has a row with no {columns[0]}: {shown:.80}")
        if is_url(place) or (_ANY_URL.match(place) and not (path.parent / place).exists()):
            _require_plain_url(place, path)
        given = cells.get("id", place)
        key = without_secrets(given) if is_url(given) else given
        first = rows.setdefault(key, ManifestRow(given, place, cells.get("date"), cells.get("version")))
        if first.place.partition("#")[0] != place.partition("#")[0]:
            raise KgworkError(
                f"{path} has two rows for {key} that differ only in a credential. "
                "If they are one document, remove one. If not, give each an id of its own in a column `id`."
            )
    return rows


def url_to_fetch(manifest: str, item: Item) -> str:
    """A URL's secrets are in no queue, so whoever fetches it reads them from the manifest."""
    if not item.is_signed:
        return item.place
    try:
        status = Path(manifest).stat()
        row = _as_saved(manifest, status.st_mtime_ns, status.st_size).get(item.id)
    except (KgworkError, OSError) as error:
        raise HaltError(f"Each worker reads signed URLs from {manifest}. {in_words(error)}") from None
    if not row or without_secrets(row.place) != item.place:
        raise PassingError("Its row of the manifest has changed since the run began.")
    return row.place


@lru_cache(maxsize=1)
def _as_saved(manifest: str, *_: int) -> dict[str, ManifestRow]:
    return read_manifest(Path(manifest))


def _require_plain_url(url: str, manifest: Path) -> None:
    """No message repeats it, since it may hold a password."""
    if not is_url(url):
        raise KgworkError(f"{manifest} has an address that is not http:// or https://. Remove that row.")
    try:
        parts = urlsplit(url)
        has_login, _ = "@" in parts.netloc, parts.port
    except ValueError:  # as when a password holds a slash
        raise KgworkError(
            f"{manifest} has an address with a login, or a bad host or port. A login goes in ~/.netrc."
        ) from None
    if has_login:
        raise KgworkError(f"{manifest} has an address with a login. Put that in ~/.netrc.")
