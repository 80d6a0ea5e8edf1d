"""The run folder of an ingest: what was asked, where its queue is, and what became of each document."""

import shutil
import uuid
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field, structs

from kgwork._api.building.ingest_journal import end_journal, in_a_thread, require_journal
from kgwork._api.building.ingest_request import Request
from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError
from kgwork._base.files import not_fatal, read_json, write_readable_json, write_whole
from kgwork._graph.connect import open_store
from kgwork._ingest.extractors.found import ONLY_CO_OCCURRENCES
from kgwork._ingest.job import DoubtfulFact, Result
from kgwork._runs import folder, history, lifecycle
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.places import new_folder
from kgwork._runs.state import State
from kgwork._runs.support import SupportRow, write_support

_VERSION = 1
_UNFINISHED = ("ingesting", "half ingested")  # to whoever holds the lock


class Move(Struct, frozen=True):
    id: str  # in the corpus
    before: str
    source: str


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
    has_undo: bool = False  # it has changed the graph
    took_over: list[str] = []  # the runs that it has replaced, where their commits are in force
    documents: list[Result] = []  # those that this run took on
    still_aside: list[Result] = []
    unchanged: int = 0  # and so not taken on
    read_otherwise: int = 0  # of those: by another extractor or model, or with other names or domain
    removed: dict[str, int] = {}  # how many entities and facts
    moved: list[Move] = []
    gone: list[str] = []
    is_empty: bool = False  # its folder or manifest lists nothing
    other_formats: dict[str, int] = {}

    def count(self, *outcomes: str) -> int:
        return sum(document.outcome in outcomes for document in self.documents)

    @property
    def doubtful(self) -> list[DoubtfulFact]:
        return [fact for document in self.documents for fact in document.doubtful]

    @property
    def shared_id(self) -> str | None:
        return self.queue_id if self.request.shared_queue else None

    @property
    def has_only_co_occurrences(self) -> bool:
        committed = (document for document in self.documents if document.outcome in ("new", "replaced"))
        return self.request.extractor in ("names", "ner") and any(document.facts for document in committed)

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
    record: Ingested,
    graph: str,
    run: StrPath | None,
    cut_off: Sequence[Path],
    work: Callable[[Journal], None],
) -> None:
    """`cut_off` are the folders of this very ingest, newest first. It stays in that, unless `run` differs."""
    resumed = cut_off[0] if cut_off else None
    stays = resumed and (not run or Path(run).resolve() == resumed.resolve())
    path = resumed if resumed and stays else new_folder(run, "-ingest")
    with folder.locked(path, wait=5):
        if resumed:
            _require_cut_off(resumed)
        record.run = str(path)
        if not (resumed and Path(record.began_in).is_dir()):
            record.began_in = str(path.resolve())
        write_readable_json(path / folder.INGEST, record)
        with lifecycle.working(path, "ingest", graph=graph, corpus=record.corpus, journal="kept") as state:
            for old in cut_off[bool(stays) :]:
                _continue_here(old, path)
            journal = Journal(path / folder.JOURNAL)
            try:
                work(journal)
            finally:
                lifecycle.count_in_force(state, journal)
            state.set_aside, state.gone = len(record.aside), len(record.gone)


def _require_cut_off(path: Path) -> None:
    if folder.read_state(path).stage not in _UNFINISHED:
        raise KgworkError(f"{path} was finished or undone meanwhile. Run the command again.")


def announce(record: Ingested, graph: str, journal: Journal, *, always: bool) -> None:
    """Before the run is closed: a kill in between then repeats the notice, rather than losing it."""
    path, record.has_undo = Path(record.run), bool(journal.effects.applied)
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


def take_off_gone_lists(graph: str, present: Collection[str]) -> None:
    """Of earlier runs, whose suggested forget would now remove a document that is back or has only moved."""
    for run in history.list_runs():
        if run.state.graph == graph and run.state.gone and (file := run.path / folder.GONE).exists():
            with not_fatal(f"{file} may list documents that are back."):
                gone = file.read_text(encoding="utf-8").split("\n")
                if (left := [source for source in gone if source not in present]) != gone:
                    with folder.locked(run.path, wait=5):
                        write_whole(file, "\n".join(left).encode())


def _continue_here(old: Path, new: Path) -> None:
    """The journal comes along, so that one undo takes back the whole ingest."""
    with folder.locked(old, wait=5):
        _require_cut_off(old)
        with lifecycle.working(old, "stop") as state:
            if (old / folder.JOURNAL).exists():
                shutil.move(old / folder.JOURNAL, new / folder.JOURNAL)
            state.error = f"It was continued in {new}, which has its journal."
            state.applied = state.updated = 0


def take_over(old: Path, earlier: Ingested, record: Ingested, graph: str) -> None:
    """From a run that asked for something else. What that has committed stays, with its own undo."""
    with not_fatal(f"{old} stays half ingested."), folder.locked(old, wait=5):
        _require_cut_off(old)
        is_ours = earlier.graph_id == record.graph_id  # or else its graph is gone from here
        state = _stop(old, graph if is_ours else None, f"{record.run} took its place.")
        if is_ours and state.is_in_force:
            record.took_over.append(str(old))
            write_readable_json(Path(record.run, folder.INGEST), record)  # this one may be cut off too


def make_ready_for_undo(path: Path, graph: str) -> None:
    """The caller holds the run's lock."""
    require_journal(path, state := folder.state_to_undo(path))
    if state.stage in _UNFINISHED:
        _stop(path, graph, "An undo has ended it.")
    elif state.stage in ("stopped", "waiting"):  # replaced in another graph, or without its state
        _end_journal(path, graph)


def _stop(path: Path, graph: str | None, why: str) -> State:
    """A run that was cut off, for good. Its queue goes last, since that may have a part of its journal."""
    with lifecycle.working(path, "stop") as state:
        if graph:
            lifecycle.count_in_force(state, _end_journal(path, graph))
        with not_fatal("The run's batches stay in the queue."):
            discard_queue(read_json(path / folder.INGEST, Ingested, _VERSION))
        state.error = why
    return state


def _end_journal(path: Path, graph: str) -> Journal:
    def end() -> Journal:
        with open_store(graph) as store:
            end_journal(store, journal := Journal(path / folder.JOURNAL))
        return journal

    return in_a_thread(end)


def discard_queue(record: Ingested) -> None:
    for name in folder.QUEUE_FILES:
        Path(record.began_in, name).unlink(missing_ok=True)
    if record.shared_id:
        from kgwork._api.building.queueing import remove_from_shared_queue  # DBOS is slow to import

        remove_from_shared_queue(record.graph_id, record.shared_id)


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
        "notice": ONLY_CO_OCCURRENCES.format('extractor="llm", model="NAME" and rescore=True')
        if done.has_only_co_occurrences
        else None,
        "remembered": done.remembered,
        "removed": done.removed,
        "moved": [{"id": move.id, "from": move.before} for move in done.moved],
        "disabled": [document.id for document in done.documents if document.like_disabled],
        "gone": done.gone,
        "run": done.run,
    }
