"""Work off a graph's queue in this process, and take over from workers that have died."""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import msgspec
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer

from kgwork._apply.commits import Transact
from kgwork._base.errors import KgworkError, Stopped, counted
from kgwork._base.files import in_words
from kgwork._base.stop import checkpoint, stopped_by
from kgwork._base.text import as_json
from kgwork._commit.opening import open_for_commits
from kgwork._graph.queue_database import Presence, is_shared
from kgwork._graph.store import Store
from kgwork._ingest.extractors.kept_answers import KeptAnswers
from kgwork._ingest.job import QUEUE_VERSION, Item
from kgwork._ingest.parsing import Parsed
from kgwork._ingest.processing import Tools, process, tools_for
from kgwork._ingest.queue.batches import APPLICATION, SURVEY, WORKFLOW, StepResult, read_job
from kgwork._ingest.queue.commits import QueuedCommits
from kgwork._models.structured import Sampling

_STEP_SECONDS = 0.3
_HANDOVER_SECONDS = 0.02
_WIND_DOWN_SECONDS = 10

log = logging.getLogger("kgwork")


@dataclass
class _Worker:
    graph: str
    queue: str
    tools: Callable[[str], Tools]  # by run
    transact: Callable[[str], Transact]
    stop: threading.Event = field(default_factory=threading.Event)

    def wake(self) -> None:
        with contextlib.suppress(Exception):  # DBOS may have been shut down meanwhile
            DBOS.wake_queue(self.queue)


_workers: list[_Worker] = []  # at most one, since a process has one DBOS
_in_use = threading.Lock()


# A batch that was cut off twice is given up, so that its documents can be told apart.
@DBOS.workflow(name=WORKFLOW, max_recovery_attempts=1)
def _batch(run: str, items: str) -> None:
    worker = _workers[0]
    with contextlib.ExitStack() as stack, stopped_by(worker.stop):
        store = lru_cache(lambda: stack.enter_context(open_for_commits(worker.graph)))
        left = msgspec.json.decode(items, type=list[Item])
        while left:
            step = msgspec.json.decode(
                DBOS.run_step({"name": "documents"}, _step, worker, run, store, left), type=StepResult
            )
            left = [] if step.is_last else left[len(step.results) :]
    # Once this batch has made room, rather than at the queue's next look.
    threading.Timer(_HANDOVER_SECONDS, worker.wake).start()


def _step(worker: _Worker, run: str, store: Callable[[], Store], items: list[Item]) -> str:
    """A step costs the queue as much as a short document, so it takes on several of those."""
    step, deadline = StepResult(), time.monotonic() + _STEP_SECONDS
    try:
        for item in items:
            checkpoint()
            step.results.append(result := process(worker.tools(run), store(), item, worker.transact(run)))
            log.info("%s", f"{item.id}: {result.outcome}. {result.reason}".strip())
            if time.monotonic() > deadline:
                break
    except Stopped:
        step.is_last = True
    except Exception as error:
        log.info("The run cannot go on. %s", in_words(error))
        step.is_last, step.halt = True, in_words(error)
    return as_json(step)


@contextlib.contextmanager
def working(
    client: DBOSClient,
    url: str,
    queue: str,
    graph: str,
    prepared: dict[str, tuple[Tools, Transact]],
    sampling: Sampling,
) -> Iterator[Callable[[], None]]:
    """Batches run in other threads. Call what this gives now and then, to take over from dead workers."""
    preparing, answers = threading.Lock(), KeptAnswers()

    @lru_cache(maxsize=4)
    def read_for(_run: str) -> dict[str, Parsed]:
        return {}

    @lru_cache(maxsize=4)
    def prepare(run: str) -> Tools:
        if not (job := read_job(client, run)):
            raise Stopped  # another run has taken its place
        return replace(tools_for(job, None, sampling, answers), read=read_for(run.removesuffix(SURVEY)))

    def tools(run: str) -> Tools:
        with preparing:
            return prepared[run][0] if run in prepared else prepare(run)

    @lru_cache(maxsize=4)
    def transact(run: str) -> Transact:
        return prepared[run][1] if run in prepared else QueuedCommits(client, url, run).transact

    if not _in_use.acquire(blocking=False):
        raise KgworkError("Another ingest is running in this process. Wait for it, or use another process.")
    with contextlib.ExitStack() as stack:
        stack.callback(_in_use.release)
        # A file has one worker, and DBOS itself resumes what that left unfinished.
        name = uuid.uuid4().hex if is_shared(url) else "local"
        presence = stack.enter_context(contextlib.closing(Presence(url, name))) if is_shared(url) else None
        _workers[:] = [worker := _Worker(graph, queue, tools, transact)]
        stack.callback(_wind_down, worker, client, name)
        DBOS(config=_config(url, name))
        DBOS.listen_queues([queue])
        DBOS.launch()
        worker.wake()
        yield lambda: _take_over(client, queue, presence) if presence else None


def wake() -> None:
    """This process looks at the queue now, if it works there."""
    for worker in _workers:
        worker.wake()


def _config(url: str, name: str) -> DBOSConfig:
    return {
        "name": APPLICATION,
        "system_database_url": url,
        "application_version": QUEUE_VERSION,
        "executor_id": name,
        "serializer": DBOSPortableJSONSerializer(),
        "log_level": "CRITICAL",
        "use_listen_notify": False,
        "notification_listener_polling_interval_sec": 0.1,  # shutting down waits for it
        "run_migrations": False,
    }


def _take_over(client: DBOSClient, queue: str, presence: Presence) -> None:
    begun = client.list_workflows(queue_name=queue, status="PENDING", load_input=False, load_output=False)
    for name in presence.absent({workflow.executor_id for workflow in begun if workflow.executor_id}):
        if batches := DBOS.recover_workflows([name]):
            log.warning(
                "A worker has died. Its work is taken over: %s.", counted(len(batches), "batch", "batches")
            )


def _wind_down(worker: _Worker, client: DBOSClient, name: str) -> None:
    """Each batch ends at its next document. One that does not end in time counts as cut off."""
    worker.stop.set()
    begun = []
    with contextlib.suppress(Exception):  # the queue may be what failed
        begun = client.list_workflows(executor_id=name, status="PENDING", load_input=False, load_output=False)
    DBOS.destroy(workflow_completion_timeout_sec=_WIND_DOWN_SECONDS if begun else 0)
