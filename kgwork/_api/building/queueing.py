"""Take an ingest through its queue, and `work` for ingests that run elsewhere."""

import contextlib
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from kgwork._api.building.ingest_plan import IngestPlan
from kgwork._api.building.ingest_run import Ingested, remove_queue_file
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import not_fatal
from kgwork._base.stop import pause, stopped_by
from kgwork._commit.opening import open_for_commits
from kgwork._graph.connect import environment
from kgwork._graph.queue_database import file_queue, shared_queue
from kgwork._ingest.job import QUEUE_VARIABLE, Result
from kgwork._ingest.processing import Tools
from kgwork._ingest.queue import batches
from kgwork._ingest.queue.batches import Driver
from kgwork._ingest.queue.worker import working
from kgwork._runs import folder
from kgwork._runs.settings import read_settings

T = TypeVar("T")

_WATCH_SECONDS = 1
_LIKELY_WORKERS = 4

log = logging.getLogger("kgwork")


def shared_url() -> str:
    if not (given := environment().get(QUEUE_VARIABLE, "").strip()):
        raise KgworkError(f"Workers share a queue in PostgreSQL. Set {QUEUE_VARIABLE}, here or in .env.")
    return shared_queue(given, QUEUE_VARIABLE)


def run_queue(
    plan: IngestPlan,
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
        with batches.connected(url, name, concurrency) as client:
            if not (job := batches.read_job(client, run)):
                batches.put_job(client, run, job := plan.job)
            driver = Driver(batches.Batches(client, name, run))
            driver.hand_in(
                plan.todo.wanted, concurrency * (_LIKELY_WORKERS if record.request.shared_queue else 1)
            )
            if not works:
                log.warning("The documents are queued. Waiting for `kgwork worker` to take them.")
                return driver.drive(tell, lambda: None)
            prepared = {run: tools or plan.tools_for(job)}
            with working(client, url, name, plan.graph, prepared, plan.settings.llm_extractor) as keep_watch:
                return driver.drive(tell, keep_watch)

    return _in_a_thread(through)


def discard_queue(record: Ingested) -> None:
    with not_fatal("A finished run's batches stay in the queue."):
        remove_queue_file(record)
        if record.request.shared_queue:

            def remove() -> None:
                with batches.connected(shared_url(), batches.queue_name(record.graph_id), None) as client:
                    batches.remove_run(client, record.queue_id)

            _in_a_thread(remove)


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


def _in_a_thread(function: Callable[[], T]) -> T:
    """DBOS refuses to run under a notebook's event loop. And an interrupt then lands in none of its calls."""
    stop = threading.Event()

    def stoppable() -> T:
        with stopped_by(stop):
            return function()

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(stoppable).result()
        finally:
            stop.set()
