"""Journal the commits of an ingest, which come from several threads, each with its own store."""

import itertools
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

from kgwork._apply.journal import Entry, Journal
from kgwork._apply.writer import Made, Writer
from kgwork._base.errors import Stopped
from kgwork._graph.store import Store, Transaction

# It is given its turn, and names for the nodes that it changes. The journal numbers its entries.
Commit: TypeAlias = Callable[[Transaction, Iterator[int]], Made]
# Makes a commit in one transaction, which is journaled before it commits.
Transact: TypeAlias = Callable[[Store, Commit], None]

_NAMES_PER_BATCH = 10**7


def node_names(batch: int) -> Iterator[int]:
    """They follow from the batch's number, so that two processes never give the same."""
    return itertools.count(batch * _NAMES_PER_BATCH)


def number_entries(entries: list[Entry], journal: Journal) -> None:
    for number, entry in enumerate(entries, len(journal.latest["apply"]) + 1):
        entry.repair = number


def close_journal(store: Store, journal: Journal) -> None:
    """Of commits that may have been cut off. It settles the last one, and takes the mark out of the graph."""
    assert journal.header
    Writer(store, journal, journal.header, "apply").close()


class OwnCommits:
    """Those of the process that holds the run's folder."""

    def __init__(self, store: Store, journal: Journal) -> None:
        assert journal.header
        self._store, self._journal, self._lock = store, journal, threading.Lock()
        self._writer: Writer | None = Writer(store, journal, journal.header, "apply")
        self._writer.open(0, ())

    def transact(self, store: Store, commit: Commit) -> None:
        def work(transaction: Transaction) -> Made:
            transaction.take_turn()
            entries, nodes = commit(transaction, node_names(self._journal.last_number + 1))
            number_entries(entries, self._journal)
            return entries, nodes

        with self._lock:
            if not self._writer:  # a thread may outlast its run
                raise Stopped
            writer = self._writer.through(store)
            if self._journal.unsettled:  # another thread has lost its connection
                writer.settle()
            writer.transact(work)

    def close(self) -> None:
        with self._lock:
            self._writer = None
        close_journal(self._store, self._journal)
