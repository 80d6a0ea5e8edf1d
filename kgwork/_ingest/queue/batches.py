"""Hand a run's documents to the DBOS queue in batches, and see each through to a result."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from msgspec import Struct

from kgwork._base.stop import pause
from kgwork._base.text import as_json
from kgwork._graph.queue_database import queue_errors
from kgwork._ingest.job import QUEUE_VERSION, HaltError, Item, Job, Result, set_aside

APPLICATION = "kgwork"
WORKFLOW = "kgwork_batch"
WAITING = ("ENQUEUED", "PENDING")
GIVEN_UP = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"
SURVEY = "-survey"  # after a run's id, for the reading that comes before it

_JOBS = "kgwork-jobs"  # nobody listens to it: it only holds each run's job, and the commits for its journal
_TRIAL = "-trial"
_POLLING_SECONDS = 0.25
_KEYS_AT_ONCE = 1_000


class StepResult(Struct, omit_defaults=True):
    """What a batch records for each step, which takes on a few of its documents."""

    results: list[Result] = []
    is_last: bool = False  # its worker is stopping, or cannot go on
    halt: str | None = None  # why the run cannot go on


@dataclass(eq=False)
class QueuedBatch:
    items: list[Item]
    is_trial: bool  # one document that may have killed a process, with no other of its run at work
    status: str = "ENQUEUED"
    results: Sequence[Result] = ()  # of its first items
    halt: str | None = None


def queue_name(graph_id: str) -> str:
    """A worker takes only the batches that are meant for its graph."""
    return f"kgwork-{graph_id}"


@contextlib.contextmanager
def connected(url: str, queue: str, concurrency: int | None) -> Iterator[DBOSClient]:
    """The queue is made if it is missing. With no `concurrency`, one that exists keeps its own."""
    logging.getLogger("dbos").setLevel(logging.CRITICAL)  # its failures arrive as errors, in plain words
    with queue_errors(url):
        DBOS.migrate(url)
        client = DBOSClient(
            system_database_url=url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )
        try:
            client.register_queue(
                queue,
                worker_concurrency=concurrency or 1,
                polling_interval_sec=_POLLING_SECONDS,
                on_conflict="always_update" if concurrency else "never_update",
            )
            yield client
        finally:
            client.destroy()


def read_job(client: DBOSClient, run: str) -> Job | None:
    found = read_kept(client, [f"{run}-job"])
    return msgspec.json.decode(found[0], type=Job) if found else None


def has_job(client: DBOSClient, run: str) -> bool:
    return bool(kept_under(client, f"{run}-job"))


def put_job(client: DBOSClient, run: str, job: Job) -> None:
    keep(client, f"{run}-job", as_json(job))


def keep(client: DBOSClient, key: str, text: str) -> None:
    """Until it is removed, or the run whose id the key begins with."""
    client.enqueue(_options(_JOBS, key), text)


def kept_under(client: DBOSClient, prefix: str) -> list[str]:
    found = client.list_workflows(workflow_id_prefix=prefix, load_input=False, load_output=False)
    return [workflow.workflow_id for workflow in found]


def read_kept(client: DBOSClient, keys: list[str]) -> list[str]:
    found = {one.workflow_id: one for one in client.list_workflows(workflow_ids=keys, load_output=False)}
    return [_arguments(found[key])[0] for key in keys if key in found]


def remove_kept(client: DBOSClient, keys: list[str]) -> None:
    for first in range(0, len(keys), _KEYS_AT_ONCE):
        client.delete_workflows(keys[first : first + _KEYS_AT_ONCE])


def remove_run(client: DBOSClient, run: str) -> None:
    found = client.list_workflows(workflow_id_prefix=run, load_input=False, load_output=False)
    client.cancel_workflows([workflow.workflow_id for workflow in found if workflow.status in WAITING])
    client.delete_workflows([workflow.workflow_id for workflow in found])


class Batches:
    """A batch's documents are its input, so the total grows in the very step that spawns the work."""

    def __init__(self, client: DBOSClient, queue: str, run: str) -> None:
        self._client, self._queue, self._run = client, queue, run
        found = client.list_workflows(workflow_id_prefix=f"{run}/", load_output=False)
        # In the order in which they were added.
        self.by_id = {
            workflow.workflow_id: QueuedBatch(
                msgspec.json.decode(_arguments(workflow)[1], type=list[Item]),
                workflow.workflow_id.endswith(_TRIAL),
            )
            for workflow in sorted(found, key=lambda workflow: workflow.workflow_id)
        }

    def add(self, items: Sequence[Item], *, is_trial: bool = False) -> QueuedBatch:
        key = f"{self._run}/{len(self.by_id):09}{_TRIAL * is_trial}"
        self._client.enqueue(_options(self._queue, key), self._run, as_json(items))
        self.by_id[key] = QueuedBatch(list(items), is_trial)
        return self.by_id[key]

    def refresh(self) -> list[QueuedBatch]:
        """Returns those that are at work, or have ended since the last call."""
        found = self._client.list_workflows(
            workflow_id_prefix=f"{self._run}/", load_input=False, load_output=False
        )
        statuses, moving = {workflow.workflow_id: workflow.status for workflow in found}, []
        for key, batch in self.by_id.items():
            if batch.status in WAITING and (status := statuses.get(key, "CANCELLED")) != "ENQUEUED":
                outputs = (step["output"] for step in self._client.list_workflow_steps(key))
                steps = [msgspec.json.decode(output, type=StepResult) for output in outputs if output]
                batch.status, batch.results = status, [result for step in steps for result in step.results]
                batch.halt = steps[-1].halt if steps else None
                moving.append(batch)
        return moving


def _options(queue: str, key: str) -> EnqueueOptions:
    return {"workflow_name": WORKFLOW, "queue_name": queue, "workflow_id": key, "app_version": QUEUE_VERSION}


def _arguments(workflow: Any) -> Sequence[str]:
    arguments: Sequence[str] = workflow.input["args"]
    return arguments


_LARGEST_BATCH = 50  # documents. The queue's cost is per batch.
_BATCHES_EACH = 4  # so that even a small run is shared out
_LOOK_SECONDS = (0.03, 0.5)  # between two looks: for each batch that is left, and at most
_CRASHED = "Its process died twice while reading it alone. It may be too large, or damaged."


class Driver:
    """The queue may hold batches from before a restart."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._latest: dict[str, tuple[QueuedBatch, Item]] = {}  # by document, the last batch that has it
        self._results: dict[str, Result] = {}
        batches.refresh()
        for batch in batches.by_id.values():
            self._enter(batch)

    def hand_in(self, wanted: Sequence[Item], at_once: int) -> None:
        """`at_once` is how many batches are likely to run at a time."""
        fresh = [item for item in wanted if not self._is_seen_to(item)]
        share = len(fresh) // (_BATCHES_EACH * at_once) + 1
        size = min(share, _LARGEST_BATCH) if at_once > 1 else _LARGEST_BATCH
        for first in range(0, len(fresh), size):
            self._enter(self._batches.add(fresh[first : first + size]))
        self._hand_back(list(self._batches.by_id.values()))

    def drive(self, tell: Callable[[int, int], object], *chores: Callable[[], None]) -> dict[str, Result]:
        """`tell` is given how many documents are done, and of how many. Each look does the `chores`."""
        since = time.monotonic()
        while True:
            tell(len(self._results), len(self._latest))
            if not (left := self._batches_left()):
                return self._results
            pause(min(_LOOK_SECONDS[0] * left + (time.monotonic() - since) / 10, _LOOK_SECONDS[1]))
            for chore in chores:
                chore()
            moving = self._batches.refresh()
            for batch in moving:
                _require_going(batch)
                self._note_results(batch)
            if ended := [batch for batch in moving if batch.status not in WAITING]:
                self._hand_back(ended)
                since = time.monotonic()

    def _enter(self, batch: QueuedBatch) -> None:
        for item in batch.items:
            self._latest[item.id] = batch, item
            self._results.pop(item.id, None)
        self._note_results(batch)

    def _note_results(self, batch: QueuedBatch) -> None:
        has_crashed = batch.is_trial and batch.status == GIVEN_UP and not batch.results
        results = [set_aside(batch.items[0], _CRASHED, lasting=True)] if has_crashed else batch.results
        self._results |= {result.id: result for result in results if self._latest[result.id][0] is batch}

    def _is_seen_to(self, item: Item) -> bool:
        """The graph has the last word on whether a document is done."""
        result = self._results.get(item.id)
        if result and result.outcome != "set aside":
            return result.fingerprint == item.stored and item.fingerprint in (None, item.stored)
        is_given = item.id in self._latest and self._latest[item.id][1].fingerprint == item.fingerprint
        return is_given and (not result or result.lasting)

    def _batches_left(self) -> int:
        return sum(batch.status in WAITING for batch in self._batches.by_id.values())

    def _undone(self, batch: QueuedBatch) -> list[Item]:
        return [
            item for item in batch.items if item.id not in self._results and self._latest[item.id][0] is batch
        ]

    def _hand_back(self, batches: Sequence[QueuedBatch]) -> None:
        """What these left undone. The documents of one that was given up go last, and one at a time."""
        for batch in batches:
            if batch.status not in (*WAITING, GIVEN_UP) and (items := self._undone(batch)):
                self._enter(self._batches.add(items))
        if not self._batches_left():
            given_up = [batch for batch in self._batches.by_id.values() if batch.status == GIVEN_UP]
            if suspect := next((item for batch in given_up for item in self._undone(batch)), None):
                self._enter(self._batches.add([suspect], is_trial=True))


def _require_going(batch: QueuedBatch) -> None:
    if batch.halt:
        raise HaltError(batch.halt)
    if batch.status in ("ERROR", "CANCELLED"):
        raise HaltError("A batch was cancelled, or failed in the queue itself.")
