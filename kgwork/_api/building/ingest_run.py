"""The run folder of an ingest: what was asked, where its queue is, and what became of each document."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field, structs

from kgwork._api.building.ingest_request import Request
from kgwork._base.errors import KgworkError
from kgwork._base.files import not_fatal, read_json, write_readable_json, write_whole
from kgwork._ingest.job import DoubtfulFact, Result
from kgwork._runs import folder, history, lifecycle
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.places import new_folder
from kgwork._runs.support import SupportRow, write_support

_VERSION = 1


class Ingested(Struct, kw_only=True):
    """ingest.json"""

    version: int = _VERSION
    corpus: str
    request: Request
    remembered: dict[str, Any] = {}  # the options that were taken from the corpus
    replaced_options: dict[str, Any] = {}  # those that it had, and has no more
    terms_kept: list[str] = []  # the keys of [llm_extractor] that were taken from the corpus
    terms_changed: list[str] = []  # and those that have another value from this run on
    is_for_one_document: bool = False  # its options are not the corpus's
    graph_id: str = ""
    queue_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    run: str = ""
    began_in: str = ""  # the run whose folder has the queue's file
    resumed: bool = False
    documents: list[Result] = []  # those that this run took on
    still_aside: list[Result] = []
    unchanged: int = 0  # and so not taken on
    read_otherwise: int = 0  # of those: by another extractor or model, or with other names or domain
    removed: dict[str, int] = {}  # how many entities and facts
    moved: dict[str, str] = {}  # by its id, the one that each moved document had
    gone: list[str] = []
    is_empty: bool = False  # its folder or manifest lists nothing
    other_formats: dict[str, int] = {}

    def count(self, *outcomes: str) -> int:
        return sum(document.outcome in outcomes for document in self.documents)

    @property
    def doubtful(self) -> list[DoubtfulFact]:
        return [fact for document in self.documents for fact in document.doubtful]

    @property
    def aside(self) -> list[Result]:
        return [
            *(document for document in self.documents if document.outcome == "set aside"),
            *self.still_aside,
        ]


class Earlier(NamedTuple):
    path: Path
    record: Ingested
    is_finished: bool


def earlier_runs(graph: str, corpus: str, *, every: bool) -> list[Earlier]:
    """Newest first: those that were cut off, and the last that finished, or `every` one."""
    runs: list[Earlier] = []
    has_last = False
    for run in history.list_runs():
        if (run.state.graph, run.state.corpus) != (graph, corpus):
            continue
        if run.state.stage == "ingesting":
            raise KgworkError(f"{run.path} is ingesting this corpus into this graph. Wait for it to finish.")
        if run.state.stage == "half ingested" or (run.state.stage == "ingested" and (every or not has_last)):
            with not_fatal(f"{run.path} is passed over."):
                record = read_json(run.path / folder.INGEST, Ingested, _VERSION)
                record.run, is_finished = str(run.path), run.state.stage == "ingested"
                runs.append(Earlier(run.path, record, is_finished))
                has_last |= is_finished
    return runs


def in_a_run(
    record: Ingested, graph: str, run: StrPath | None, resumed: Path | None, work: Callable[[], None]
) -> None:
    """A resumed run stays in its folder, unless `run` differs."""
    stays = resumed and (not run or Path(run).resolve() == resumed.resolve())
    path = resumed if resumed and stays else new_folder(run, "-ingest")
    with folder.locked(path, wait=5):
        record.run = str(path)
        if not (resumed and Path(record.began_in).is_dir()):
            record.began_in = str(path.resolve())
        write_readable_json(path / folder.INGEST, record)
        with lifecycle.working(path, "ingest", graph=graph, corpus=record.corpus) as state:
            if resumed and not stays:
                hand_over(resumed, path)
            work()
            state.applied = record.count("new", "replaced")
            state.set_aside, state.gone = len(record.aside), len(record.gone)


def announce(record: Ingested, graph: str, *, always: bool) -> None:
    """Before the run is closed: a kill in between then repeats the notice, rather than losing it."""
    path = Path(record.run)
    if doubtful := record.doubtful:
        write_support(
            path / folder.DOUBTFUL, (SupportRow(*map(str, structs.astuple(fact))) for fact in doubtful)
        )
    documents = [
        structs.replace(document, doubtful=()) for document in record.documents
    ]  # one list is enough
    write_readable_json(path / folder.INGEST, structs.replace(record, documents=documents))
    if record.gone:
        write_whole(path / folder.GONE, "".join(f"{source}\n" for source in record.gone).encode())
    if (changed := record.count("new", "replaced")) or always:
        notify("ingest", graph, run=str(path.resolve()), sources=changed)


def hand_over(old: Path, new: Path) -> None:
    with (
        not_fatal(f"{old} stays half ingested."),
        folder.locked(old, wait=5),
        lifecycle.working(old, "ingest") as state,
    ):
        state.stage, state.error = "stopped", f"{new} took its place."


def remove_queue_file(record: Ingested) -> None:
    for name in folder.QUEUE_FILES:
        Path(record.began_in, name).unlink(missing_ok=True)


def as_result(done: Ingested) -> dict[str, Any]:
    """What `kgwork.ingest` returns. Its keys are public."""
    shown = ("id", "outcome", "entities", "facts", "matches", "removed_entities", "removed_facts")
    return {
        "corpus": done.corpus,
        "documents": [
            {name: structs.asdict(document)[name] for name in shown}
            | {name: list(getattr(document, name)) for name in ("notes", "kept", "kept_edits", "merged")}
            for document in done.documents
            if document.outcome != "set aside"
        ],
        "unchanged": done.unchanged + done.count("unchanged"),
        "set_aside": [{"id": document.id, "reason": document.reason} for document in done.aside],
        "doubtful": list(map(structs.asdict, done.doubtful)),
        "remembered": done.remembered,
        "removed": done.removed,
        "moved": [{"id": now, "from": before} for now, before in done.moved.items()],
        "disabled": [document.id for document in done.documents if document.like_disabled],
        "gone": done.gone,
        "run": done.run,
    }
