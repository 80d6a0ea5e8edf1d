"""A run's batches in the DBOS queue, as the process that started the run sees them."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from msgspec import Struct

from kgwork._graph.queue_database import queue_errors
from kgwork._ingest.job import QUEUE_VERSION, Item, Job, Result
from kgwork._provenance.contributions import as_json

APPLICATION = "kgwork"
WORKFLOW = "kgwork_batch"
WAITING = ("ENQUEUED", "PENDING")
GIVEN_UP = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"

_JOBS = "kgwork-jobs"  # nobody listens to it: it only holds each run's job
_TRIAL = "-trial"
_POLLING_SECONDS = 0.25


class StepResult(Struct, omit_defaults=True):
    """What a batch records for each stretch of its documents."""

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
    found = client.list_workflows(workflow_ids=[f"{run}-job"], load_output=False)
    return msgspec.json.decode(_arguments(found[0])[0], type=Job) if found else None


def put_job(client: DBOSClient, run: str, job: Job) -> None:
    client.enqueue(_options(_JOBS, f"{run}-job"), as_json(job))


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
