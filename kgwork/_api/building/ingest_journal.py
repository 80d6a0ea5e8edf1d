"""The journal of an ingest: begin it, write through it, and close it for a run that was cut off."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from kgwork._apply.commits import OwnCommits, Transact, close_journal
from kgwork._apply.journal import Entry, Journal
from kgwork._apply.writer import Made, require_graph, require_original, start_journal
from kgwork._base.errors import KgworkError
from kgwork._base.stop import stopped_by
from kgwork._commit.edits import shown
from kgwork._commit.parts import differences
from kgwork._graph.recorder import Recorder
from kgwork._graph.store import Store, Transaction
from kgwork._graph.values import Properties
from kgwork._ingest.corpus.stored import document_updates
from kgwork._ingest.stored_tokens import urls_to_hide
from kgwork._plan.kinds import CORPUS
from kgwork._plan.repair import Identity, naming_of
from kgwork._profiles.detect import load_profile
from kgwork._provenance.contributions import DOCUMENT
from kgwork._runs import folder
from kgwork._runs.state import WITHOUT_JOURNAL, State

T = TypeVar("T")


def begin_journal(store: Store, journal: Journal, queue: str | None) -> None:
    """A resumed run goes on with the one that it has. `queue` is the run's id in a shared queue."""
    if not journal.header:
        naming = naming_of(load_profile("links"))
        start_journal(
            journal, store.info(counting=False), naming, of_commit=True, of_ingest=True, queue=queue
        )


@contextlib.contextmanager
def own_commits(store: Store, journal: Journal) -> Iterator[Transact]:
    journal.hide(urls_to_hide(store))
    commits = OwnCommits(store, journal)
    try:
        yield commits.transact
    except BaseException:
        with contextlib.suppress(KgworkError, OSError):  # then the next ingest or undo closes it
            commits.close()
        raise
    commits.close()


def update_documents(store: Store, transact: Transact, edits: Mapping[str, Properties]) -> None:
    """Each document has an entry of its own, so that a later change of one holds up the undo of no other."""

    def commit(transaction: Transaction, free_names: Iterator[int]) -> Made:
        updates = document_updates(transaction, edits)
        names = {node.id: next(free_names) for node, _ in updates}
        recorder, entries, identities = Recorder(lambda node: names[node.id]), [], {}
        recorder.load(node for node, _ in updates)
        for node, wanted in updates:
            if edit := differences(node, wanted):
                recorder.savepoint()
                recorder.update_node(node.id, edit)
                source = node.properties["id"]
                entries.append(Entry(0, CORPUS, source, recorder.since_savepoint()))
                identities[names[node.id]] = Identity(shown(node), node.id, DOCUMENT, "id", source)
        recorder.write(transaction)
        return entries, identities

    if edits:
        transact(store, commit)


def end_journal(store: Store, journal: Journal) -> None:
    """Of a run that was cut off. Afterwards it holds every commit, and no worker can add one."""
    if not journal.header or journal.undo_begun:
        return
    require_graph(journal.header.graph, graph := store.info(counting=False))
    require_original(journal, graph)
    if journal.header.queue:
        from kgwork._api.building.queueing import end_shared_journal  # DBOS is slow to import

        end_shared_journal(store, journal)
    close_journal(store, journal)


def require_journal(path: Path, state: State) -> None:
    """Of an ingest that is to be undone. One that has changed nothing needs none."""
    if (path / folder.JOURNAL).exists() or (state.journal == "kept" and not state.is_in_force):
        return
    why = WITHOUT_JOURNAL[state.journal]
    raise KgworkError(f"{path} cannot be undone, since {why}. To take a document out, audit with --forget.")


def in_a_thread(function: Callable[[], T]) -> T:
    """An interrupt then lands in no write of the journal, and in no call of DBOS.

    DBOS also refuses to run under a notebook's event loop.
    """
    stop = threading.Event()

    def stoppable() -> T:
        with stopped_by(stop):
            return function()

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(stoppable).result()
        finally:
            stop.set()
