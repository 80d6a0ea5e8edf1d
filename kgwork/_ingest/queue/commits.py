"""Journal the commits of workers that cannot reach the run's folder.

A worker puts each batch of the journal into the queue's database before its transaction commits, and the
ingest moves it to the folder. Which batches have committed is told by a mark in the graph: each transaction
gives it a new value, and files its batch under the old value and the new. From the mark's present value,
these lead back through exactly the batches that committed, in their order. One that a dead or cut-off worker
has left is on no such path.

Without the mark, or once it is negative, no worker commits for the run.
"""

import secrets
from collections.abc import Iterator

import msgspec
from dbos import DBOSClient

from kgwork._apply.commits import Commit, close_journal, node_names, number_entries
from kgwork._apply.hidden_urls import HiddenUrls
from kgwork._apply.journal import Batch, Journal, Settled
from kgwork._base.errors import KgworkError, counted
from kgwork._graph.queue_database import queue_errors
from kgwork._graph.store import Store
from kgwork._ingest.job import QUEUE_VARIABLE, HaltError
from kgwork._ingest.queue.batches import keep, kept_under, read_kept, remove_kept
from kgwork._ingest.stored_tokens import urls_to_hide

_RANDOM_BITS = 32  # a mark is a batch's number, and then these, which tell two tries at that batch apart
_BATCHES_AT_ONCE = 20
_ENDED = "The run has ended, or this worker has another copy of its graph."


def stop_commits(store: Store, run: str) -> bool:
    """It waits for a commit that is under way. Returns whether some may still be in the queue."""
    with store.write() as transaction:
        transaction.take_turn()
        if (mark := transaction.mark(_mark_of(run))) is not None and mark >= 0:
            transaction.set_mark(_mark_of(run), ~mark)
    return mark is not None


class QueuedCommits:
    def __init__(self, client: DBOSClient, url: str, run: str) -> None:
        self._client, self._url, self._run = client, url, run
        self._mark, self._prefix = _mark_of(run), f"{run}-commit-"
        self._hidden: HiddenUrls | None = None

    def transact(self, store: Store, commit: Commit) -> None:
        hidden = self._hidden = self._hidden or urls_to_hide(store)
        with store.write() as transaction:
            transaction.take_turn()
            if (old := transaction.mark(self._mark)) is None or old < 0:
                raise HaltError(_ENDED)
            number = _number(old) + 1
            entries, nodes = commit(transaction, node_names(number))
            if entries:
                new = number << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS)
                batch = hidden.hide(msgspec.json.encode(Batch(number, "apply", entries, nodes)))
                with queue_errors(self._url):
                    keep(self._client, f"{self._prefix}{old}-{new}", batch.decode())
                transaction.set_mark(self._mark, new)

    def open(self, store: Store, journal: Journal) -> None:
        """Let workers commit. They may be doing so already, for an ingest that was cut off."""
        close_journal(store, journal)
        self.collect(store, journal)  # most of it, while nobody has to wait
        with store.write() as transaction:
            transaction.take_turn()
            self._collect(transaction.mark(self._mark), journal)
            transaction.set_mark(self._mark, journal.last_number << _RANDOM_BITS)

    def collect(self, store: Store, journal: Journal) -> None:
        """Move what has committed so far to the journal."""
        with store.read() as transaction:
            mark = transaction.mark(self._mark)
        self._collect(mark, journal)

    def close(self, store: Store, journal: Journal) -> None:
        stop_commits(store, self._run)
        close_journal(store, journal)  # a kill may have cut off the collecting
        self.collect(store, journal)
        remove_kept(self._client, kept_under(self._client, self._prefix))
        with store.write() as transaction:
            transaction.set_mark(self._mark, None)
        close_journal(store, journal)

    def _collect(self, mark: int | None, journal: Journal) -> None:
        if mark is None or _number(mark := max(mark, ~mark)) <= journal.last_number:
            return
        tries = {}  # by the mark that each gave: the one that it found, and its key
        for key in kept_under(self._client, self._prefix):
            old, new = map(int, key.removeprefix(self._prefix).split("-"))
            tries[new] = old, key
        committed = []
        while (left := _number(mark) - journal.last_number) > 0:
            if mark not in tries:
                raise KgworkError(
                    f"The queue lacks {counted(left, 'commit')} that workers made for {journal.path.parent}. "
                    f"Set {QUEUE_VARIABLE} to the queue that they used. If that is lost, so is the undo: "
                    "delete the run's folder, and ingest again."
                )
            mark, key = tries[mark]
            committed.append(key)
        for batch in self._batches(committed[::-1]):
            number_entries(batch.entries, journal)
            journal.append(batch)
            journal.append(Settled(batch.number, committed=True))
        done = [key for new, (_, key) in tries.items() if _number(new) <= journal.last_number]
        remove_kept(self._client, done)

    def _batches(self, keys: list[str]) -> Iterator[Batch]:
        for first in range(0, len(keys), _BATCHES_AT_ONCE):
            for text in read_kept(self._client, keys[first : first + _BATCHES_AT_ONCE]):
                yield msgspec.json.decode(text, type=Batch)


def _mark_of(run: str) -> str:
    return f"kgwork_workers_{run}"


def _number(mark: int) -> int:
    return mark >> _RANDOM_BITS
