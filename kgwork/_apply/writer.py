"""Commit batches so that the graph and the journal agree, whenever the process dies.

Each batch writes its number to a mark in the graph, in its own transaction. If the journal does not say
whether its last batch committed, the mark does. The rows of a companion are written after the batch has
committed, and again if a kill left that in doubt.
"""

import copy
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeAlias

import tenacity

from kgwork._apply.batch import BatchRun, Context
from kgwork._apply.companions import require_idle, still_fitting
from kgwork._apply.journal import (
    JOURNAL_VERSION,
    Action,
    Batch,
    Closed,
    Entry,
    Finished,
    Header,
    Journal,
    Settled,
)
from kgwork._apply.preparing import Prepared
from kgwork._base.errors import KgworkError
from kgwork._base.files import now, plain_os_errors
from kgwork._frameworks.companions.changes import write_rows
from kgwork._frameworks.connect import Beside, FrameworkName
from kgwork._graph.model import GraphInfo, Lookup
from kgwork._graph.store import Store, TooLargeToIndexError, Transaction, WriteRejectedError
from kgwork._plan.repair import Identity, Naming, Repair

Made: TypeAlias = tuple[list[Entry], dict[int, Identity]]  # with the nodes as it leaves them

BATCH_SIZE = 10_000
_KILOBYTES_PER_CHANGE = 2
_KILOBYTES_IN_A_FOLDER = 20  # where each batch writes all the tables anew, and reads them again
_TRIES = 3
# With fewer batches, scanning for the keys of each costs less than building an index.
_BATCHES_WORTH_AN_INDEX = 12
_IN_A_FILE = 2  # where a scan costs nearly as much as an index, and each label takes one


def in_batches(repairs: Iterable[Repair], size: int, *, for_folder: bool = False) -> Iterator[list[Repair]]:
    """At most `size` changes to a batch, and fewer if they are bulky. A repair is never split."""
    batch: list[Repair] = []
    load, per_change = 0, _KILOBYTES_IN_A_FOLDER if for_folder else _KILOBYTES_PER_CHANGE
    for repair in repairs:
        weight = max(len(repair.changes) + len(repair.rows), repair.kilobytes // per_change)
        if batch and load + weight > size:
            yield batch
            batch, load = [], 0
        batch.append(repair)
        load += weight
    if batch:
        yield batch


def require_graph(expected: GraphInfo, found: GraphInfo) -> None:
    if found.id != expected.id:
        raise KgworkError(
            f"This run belongs to another graph: the one that was at {expected.location} when it began. "
            "Name that graph, or audit this one."
        )


def require_original(journal: Journal, found: GraphInfo) -> None:
    """A copy of a graph file has the same id. Used on it, the journal would lose track of the original."""
    header = journal.header
    if header and _is_copy(found.location, header.graph.location) and not _is_copy(journal.path, header.path):
        raise KgworkError(
            f"This run was applied to {header.graph.location}, and {found.location} is another copy. "
            "Name that graph; or to work on this one, audit it or copy the run's folder too."
        )


def _is_copy(path: str | Path, original: str | Path) -> bool:
    """A file whose original is gone has been moved."""
    return os.path.exists(original) and os.path.exists(path) and not os.path.samefile(path, original)


def start_journal(
    journal: Journal,
    graph: GraphInfo,
    naming: Naming,
    *,
    of_commit: bool = False,
    of_ingest: bool = False,
    queue: str | None = None,
    watched: Iterable[int] = (),
    watched_parts: Iterable[str] = (),
    framework: FrameworkName | None = None,
    sources: str | None = None,
) -> Header:
    header = Header(
        JOURNAL_VERSION,
        uuid.uuid4().hex,
        graph,
        naming,
        str(journal.path.resolve()),
        of_commit,
        list(watched),
        framework,
        sources,
        datetime.now(UTC).isoformat(timespec="microseconds"),
        sorted(watched_parts),
        of_ingest,
        queue,
    )
    journal.append(header)
    return header


class Writer:
    def __init__(
        self,
        store: Store,
        journal: Journal,
        header: Header,
        action: Action,
        approvers: Mapping[int, list[str]] | None = None,
        beside: Beside | None = None,
    ) -> None:
        self._beside = beside
        self._store = store
        self._journal = journal
        self._header = header
        self._action = action
        self._approvers = approvers or {}
        self._name = f"kgwork_{header.id}"
        self.out_of_step = False  # the graph and the journal disagree on how far the run came
        self.settle()

    def through(self, store: Store) -> "Writer":
        """For a thread that has its own connection to the same graph."""
        other = copy.copy(self)
        other._store = store
        return other

    def open(self, batches: int, lookups: Collection[Lookup | None]) -> None:
        # The mark exists before any batch, so that `settle` can wait on its lock for one in flight.
        with self._store.write() as transaction:
            transaction.set_mark(self._name, self._journal.last_number)
        if batches >= (_IN_A_FILE if self._header.graph.store == "embedded" else _BATCHES_WORTH_AN_INDEX):
            self._store.create_indexes(self._name, set(filter(None, lookups)))

    def commit(self, batch: Prepared, context: Context) -> None:
        """If the store rejects a batch, halve it until the repair that is to blame stands alone."""
        repairs = batch.repairs
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(WriteRejectedError),
            stop=tenacity.stop_after_attempt(_TRIES if len(repairs) == 1 else 1),
            reraise=True,
        )
        try:
            return retrying(self._try, batch, context)
        except WriteRejectedError as error:
            reason = str(error)
        if len(repairs) == 1:
            return self.skip(repairs, reason)
        self.commit(Prepared(repairs[: len(repairs) // 2]), context)
        return self.commit(Prepared(repairs[len(repairs) // 2 :]), context)

    def skip(self, repairs: Sequence[Repair], reason: str) -> None:
        entries = [
            Entry(repair.id, repair.kind, repair.subject, stage=repair.stage, skipped=reason)
            for repair in repairs
        ]
        number = self._journal.last_number + 1
        self._journal.append(self._batch(number, entries, {}))
        self._journal.append(Settled(number, committed=True))

    def close(self) -> list[Entry]:
        """Leave nothing in the graph. Returns what was done since the last close, kills included."""
        entries = list(self._journal.unclosed[self._action].values())
        if self._journal.least_mark is not None:
            self._journal.append(Finished())
        self._store.drop_indexes(self._name)
        with self._store.write() as transaction:
            transaction.set_mark(self._name, None)
        if entries or not self._journal.closed:
            self._journal.append(Closed(self._action, now()))
        return entries

    def transact(self, work: Callable[[Transaction], Made]) -> None:
        """One transaction, whose changes are in the journal before it commits."""
        number = self._journal.last_number + 1
        try:
            with self._store.write() as transaction:
                transaction.set_mark(self._name, number)
                self._journal.append(self._batch(number, *work(transaction)))
        except WriteRejectedError:
            self.settle()
            raise
        self._write_rows()
        self._journal.append(Settled(number, committed=True))

    def _write_rows(self, *, late: bool = False) -> None:
        """Those of the batch that the graph has committed. `late` if that was in an earlier command."""
        batch = self._journal.unsettled
        if batch and self._beside:
            rows = [row for entry in batch.entries for row in entry.rows]
            try:
                with plain_os_errors():
                    if late:
                        with self._store.read() as transaction:
                            rows = still_fitting(self._beside, transaction, rows)
                    write_rows(self._beside.companion, rows)
            except KgworkError as error:
                raise KgworkError(
                    f"{error} The graph is changed, and the stores beside it lag behind until you run "
                    f"this {batch.action} again."
                ) from error

    def _batch(self, number: int, entries: list[Entry], nodes: dict[int, Identity]) -> Batch:
        approved = defaultdict(list)
        for entry in entries:
            for reviewer in self._approvers.get(entry.repair, ()):
                approved[reviewer].append(entry.repair)
        return Batch(number, self._action, entries, nodes, approved=dict(approved))

    def _try(self, batch: Prepared, context: Context) -> None:
        try:
            self.transact(lambda transaction: self._make(transaction, batch, context))
        except TooLargeToIndexError:
            self._store.drop_indexes(self._name)  # the index may be our own
            raise

    def _make(self, transaction: Transaction, batch: Prepared, context: Context) -> Made:
        if self._header.of_commit:
            transaction.take_turn()
        require_idle(self._beside)
        run = BatchRun(transaction, batch, context, self._journal)
        return run.check(), run.write()

    def settle(self) -> None:
        """Find out whether a batch that was in flight has committed."""
        journal = self._journal
        with self._store.write() as transaction:
            mark = transaction.mark(self._name)
        if mark is not None and mark > journal.last_number:
            raise KgworkError(
                f"{journal.path} is older than the graph. Use the copy of the run that was applied."
            )
        self.out_of_step |= journal.least_mark is not None and (mark is None or mark < journal.least_mark)
        # An ingest goes by the graph as it is, and its undo skips what that no longer has.
        if self.out_of_step and self._action == "apply" and not self._header.of_ingest:
            raise KgworkError(
                "The graph has no trace of this run's interrupted apply, so it is a copy or was restored. "
                "Name the graph that it was applied to, or audit this one."
            )
        if journal.unsettled:
            # With no mark to ask, undo takes the batch as made: its checks skip whatever was not.
            made = journal.unsettled.action == "apply" if mark is None else mark == journal.unsettled.number
            if made and mark is not None:
                self._write_rows(late=True)
            journal.append(Settled(journal.unsettled.number, committed=made))
