"""What an ingest is asked to do, checked before anything is read or written."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, structs

from kgwork._api.arguments import require_utf8
from kgwork._base.errors import KgworkError
from kgwork._graph.connect import environment
from kgwork._ingest.corpus.listing import Listing, Period, kind_of, list_files, list_manifest
from kgwork._ingest.corpus.selection import Mode
from kgwork._ingest.extractors.terms import Terms
from kgwork._ingest.job import QUEUE_VARIABLE, QUEUE_VERSION, CorpusKind, Options
from kgwork._ingest.logic import lacking, load_logic, logic_items
from kgwork._ingest.protocol import PipelineLogic

_LONGEST_NAME = 100
_NOT_IN_NAMES = re.compile(r"[:\x00-\x1f\x7f]")  # the colon parts a source's corpus from its id there


class GivenCorpus(NamedTuple):
    kind: CorpusKind
    path: Path | None  # None for a logic that is given as an object
    location: str  # of one file, its folder
    name: str  # unless the graph knows it by another
    logic: PipelineLogic | None = None


class Request(Struct, frozen=True, kw_only=True):
    """A run that was cut off is resumed by an equal one."""

    location: str
    mode: Mode
    since: str | None
    until: str | None
    extractor: str
    model: str | None
    timeout: float
    domain: str | None
    names: str | None
    match: bool
    terms: Terms | None = None
    shared_queue: bool
    queue_version: str = "1"

    @property
    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in Options.__struct_fields__})


def corpus_of(source: Any) -> GivenCorpus:
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        if lacking(source) or isinstance(source, type):
            raise KgworkError(
                f"Name a folder, a CSV manifest or a Python file, or a PipelineLogic, not {source!r:.60}."
            )
        name = getattr(source, "__name__", type(source).__name__)
        return GivenCorpus("logic", None, f"<{name}>", name, source)
    kind = kind_of(given := Path(os.path.expanduser(source)))
    whole = given.parent.resolve() if kind == "file" else given.resolve()
    require_utf8("path", str(whole))
    name = _NOT_IN_NAMES.sub("-", whole.name if whole.is_dir() else whole.stem)[:_LONGEST_NAME] or "corpus"
    logic = load_logic(str(whole)) if kind == "logic" else None
    return GivenCorpus(kind, whole / given.name if kind == "file" else whole, str(whole), name, logic)


def listing_of(corpus: GivenCorpus, period: Period, ours: Collection[Path]) -> Listing:
    if corpus.path and corpus.kind == "manifest":
        listing = list_manifest(corpus.path, period)
    elif corpus.path and not corpus.logic:
        listing = list_files(corpus.path, Path(corpus.location), period, ours)
    else:
        listing = Listing()
        for item in logic_items(corpus.logic, *period) if corpus.logic else ():
            listing.add(item)
    listing.is_partial = bool(period) or corpus.kind == "file"
    return listing


def request_of(corpus: GivenCorpus, period: Period, **modes: bool) -> Request:
    """With the default options, since the corpus's own are in the graph."""
    chosen: list[Any] = [name for name, is_set in modes.items() if is_set]
    if len(chosen) > 1:
        raise KgworkError(f"Choose one of {' and '.join(chosen)}.")
    return Request(
        location=str(corpus.path or corpus.location),
        mode=chosen[0] if chosen else "new",
        since=period.since.isoformat() if period.since else None,
        until=period.until.isoformat() if period.until else None,
        **structs.asdict(Options()),
        shared_queue=bool(environment().get(QUEUE_VARIABLE, "").strip()),
        queue_version=QUEUE_VERSION,
    )


def require_corpus_name(name: str) -> None:
    if _NOT_IN_NAMES.search(name) or name != name.strip() or not 0 < len(name) <= _LONGEST_NAME:
        raise KgworkError(
            f"A corpus's name has up to {_LONGEST_NAME} characters, and no colon or line break."
        )


def require_workable(corpus: GivenCorpus, request: Request, *, workers_only: bool) -> None:
    if workers_only and not request.shared_queue:
        raise KgworkError(f"Workers share a queue in PostgreSQL. Set {QUEUE_VARIABLE}, here or in .env.")
    if request.shared_queue and not corpus.path:
        raise KgworkError(
            "Workers cannot reach an object in this process. Name the Python file that holds it."
        )
