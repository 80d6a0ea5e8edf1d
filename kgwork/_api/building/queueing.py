"""Take an ingest through its queue, and `work` for ingests that run elsewhere."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from kgwork._api.building.ingest_journal import begin_journal, in_a_thread, own_commits, update_documents
from kgwork._api.building.ingest_plan import IngestPlan
from kgwork._apply.commits import Transact
from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.progress import progress
from kgwork._base.stop import pause, stopped_by
from kgwork._commit.opening import open_for_commits
from kgwork._graph.connect import environment
from kgwork._graph.queue_database import file_queue, shared_queue
from kgwork._graph.store import Store
from kgwork._ingest.corpus.survey import surveyed
from kgwork._ingest.job import QUEUE_VARIABLE, Item, Job, Result
from kgwork._ingest.processing import Tools
from kgwork._ingest.queue import batches
from kgwork._ingest.queue.batches import Driver
from kgwork._ingest.queue.commits import QueuedCommits, stop_commits
from kgwork._ingest.queue.worker import wake, working
from kgwork._runs import folder
from kgwork._runs.settings import read_settings

_WATCH_SECONDS = 1
_LIKELY_WORKERS = 4

log = logging.getLogger("kgwork")


def shared_url() -> str:
    if not (given := environment().get(QUEUE_VARIABLE, "").strip()):
        raise KgworkError(f"Workers share a queue in PostgreSQL. Set {QUEUE_VARIABLE}, here or in .env.")
    return shared_queue(given, QUEUE_VARIABLE)


def run_queue(
    plan: IngestPlan,
    journal: Journal,
    tools: Tools | None,
    tell: Callable[[int, int], None],
    concurrency: int,
    *,
    works: bool,
) -> dict[str, Result]:
    """Unless it `works`, all is left to the workers."""
    record = plan.record
    name, run = batches.queue_name(record.graph_id), record.queue_id
    url = shared_url() if record.request.shared_queue else file_queue(Path(record.began_in, folder.QUEUE))

    def through() -> dict[str, Result]:
        with contextlib.ExitStack() as stack:
            client = stack.enter_context(batches.connected(url, name, concurrency))
            store = stack.enter_context(open_for_commits(plan.graph))
            begin_journal(store, journal, record.shared_id)
            if record.shared_id:
                commits = QueuedCommits(client, url, run)
                transact, collect = stack.enter_context(_shared_commits(commits, store, journal))
            else:
                transact, collect = stack.enter_context(own_commits(store, journal)), lambda: None
            update_documents(store, transact, plan.document_edits)
            begun = batches.read_job(client, run)
            job, chores = begun or plan.job, [collect]
            own = (tools or plan.tools_for(job)) if works else None
            prepared: dict[str, tuple[Tools, Transact]] = {}
            at_once = concurrency * (_LIKELY_WORKERS if record.shared_id else 1)

            def hand_in(key: str, job: Job, items: Sequence[Item]) -> Driver:
                if own:
                    prepared[key] = replace(own, job=job), transact
                if not batches.has_job(client, key):
                    batches.put_job(client, key, job)
                driver = Driver(batches.Batches(client, name, key))
                driver.hand_in(items, at_once)
                if len(chores) > 1:
                    wake()
                elif own:  # only now, since it resumes at once what it left unfinished
                    sampling = plan.settings.llm_extractor
                    chores.append(
                        stack.enter_context(working(client, url, name, plan.graph, prepared, sampling))
                    )
                return driver

            def read(items: list[Item]) -> dict[str, Result]:
                driver = hand_in(run + batches.SURVEY, structs.replace(job, known=[], only_reads=True), items)
                with progress("Reading", len(items), "documents") as bar:
                    waiting = partial(tell, 0, len(plan.todo.wanted))
                    return driver.drive(lambda done, _: bar.update(done - bar.n), waiting, *chores)

            if not works:
                log.warning("The documents are queued. Waiting for `kgwork worker` to take them.")
            job, settled = (job, {}) if begun else surveyed(job, plan.todo.wanted, store, read)
            driver = hand_in(run, job, [item for item in plan.todo.wanted if item.id not in settled])
            more = len(settled)
            return settled | driver.drive(lambda done, total: tell(done + more, total + more), *chores)

    return in_a_thread(through)


@contextlib.contextmanager
def _shared_commits(
    commits: QueuedCommits, store: Store, journal: Journal
) -> Iterator[tuple[Transact, Callable[[], None]]]:
    """Also gives what to call now and then. A failure leaves the journal open, since the workers go on."""
    collected_at = time.monotonic()

    def collect() -> None:
        nonlocal collected_at
        if time.monotonic() > collected_at + _WATCH_SECONDS:
            commits.collect(store, journal)
            collected_at = time.monotonic()

    commits.open(store, journal)
    yield commits.transact, collect
    commits.close(store, journal)


def end_shared_journal(store: Store, journal: Journal) -> None:
    """The workers are stopped even if the queue is out of reach."""
    assert journal.header
    assert journal.header.queue
    run, name = journal.header.queue, batches.queue_name(journal.header.graph.id)
    if not stop_commits(store, run):
        return
    if not environment().get(QUEUE_VARIABLE, "").strip():
        raise KgworkError(
            f"Workers commit nothing more for {journal.path.parent}, but a part of its journal may still be "
            f"in their queue. Set {QUEUE_VARIABLE} to that queue, and run the command again."
        )
    with batches.connected(url := shared_url(), name, None) as client:
        QueuedCommits(client, url, run).close(store, journal)


def remove_from_shared_queue(graph_id: str, run: str) -> None:
    def remove() -> None:
        with batches.connected(shared_url(), batches.queue_name(graph_id), None) as client:
            batches.remove_run(client, run)

    in_a_thread(remove)


def work(graph: str, stop: threading.Event) -> None:
    url, sampling = shared_url(), read_settings().llm_extractor
    with open_for_commits(graph) as store:
        name = batches.queue_name(store.info(counting=False).id)
    with (
        contextlib.suppress(Stopped),
        stopped_by(stop),
        batches.connected(url, name, None) as client,
        working(client, url, name, graph, {}, sampling) as keep_watch,
    ):
        log.info("Waiting for documents for %s.", graph)
        while True:
            keep_watch()
            pause(_WATCH_SECONDS)
