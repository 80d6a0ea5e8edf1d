"""Hand a run's documents to the queue, and see each through to a result."""

import time
from collections.abc import Callable, Sequence

from kgwork._ingest.failures import HaltError
from kgwork._ingest.job import Item, Result, set_aside
from kgwork._ingest.queue import GIVEN_UP, WAITING, Batches, QueuedBatch
from kgwork._stop import pause

_LARGEST_BATCH = 50  # documents. The queue's cost is per batch.
_BATCHES_EACH = 4  # so that even a small run is shared out
_LOOK_SECONDS = (0.03, 0.5)  # how often it looks: just after a batch has ended, and long after
_CRASHED = "Its process died twice while reading it alone. It may be too large, or damaged."


class Driver:
    """The queue may hold batches from before a restart."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._latest: dict[
            str, tuple[QueuedBatch, Item]
        ] = {}  # for each document, the last batch that has it
        self._results: dict[str, Result] = {}
        batches.refresh()
        for batch in batches.by_id.values():
            self._enter(batch)

    def hand_in(self, wanted: Sequence[Item], at_once: int) -> None:
        """`at_once` is how many batches are likely to run at a time."""
        fresh = [document for document in wanted if not self._is_seen_to(document)]
        share = len(fresh) // (_BATCHES_EACH * at_once) + 1
        size = min(share, _LARGEST_BATCH) if at_once > 1 else _LARGEST_BATCH
        for first in range(0, len(fresh), size):
            self._enter(self._batches.add(fresh[first : first + size]))
        self._hand_back(list(self._batches.by_id.values()))

    def drive(self, tell: Callable[[int, int], None], keep_watch: Callable[[], None]) -> dict[str, Result]:
        """`tell` is given how many documents are done, and of how many."""
        since = time.monotonic()
        while True:
            tell(len(self._results), len(self._latest))
            if not self._is_busy():
                return self._results
            pause(min(_LOOK_SECONDS[0] + (time.monotonic() - since) / 10, _LOOK_SECONDS[1]))
            keep_watch()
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
        is_guilty = batch.is_trial and batch.status == GIVEN_UP and not batch.results
        results = [set_aside(batch.items[0], _CRASHED, lasting=True)] if is_guilty else batch.results
        self._results |= {result.id: result for result in results if self._latest[result.id][0] is batch}

    def _is_seen_to(self, item: Item) -> bool:
        """The graph has the last word on whether a document is done."""
        result = self._results.get(item.id)
        if result and result.outcome != "set aside":
            return result.fingerprint == item.stored and item.fingerprint in (None, item.stored)
        is_given = item.id in self._latest and self._latest[item.id][1].fingerprint == item.fingerprint
        return is_given and (not result or result.lasting)

    def _is_busy(self) -> bool:
        return any(batch.status in WAITING for batch in self._batches.by_id.values())

    def _undone(self, batch: QueuedBatch) -> list[Item]:
        return [e for e in batch.items if e.id not in self._results and self._latest[e.id][0] is batch]

    def _hand_back(self, batches: Sequence[QueuedBatch]) -> None:
        """What these left undone. The documents of one that was given up go last, and one at a time."""
        for batch in batches:
            if batch.status not in (*WAITING, GIVEN_UP) and (items := self._undone(batch)):
                self._enter(self._batches.add(items))
        if not self._is_busy():
            given_up = [batch for batch in self._batches.by_id.values() if batch.status == GIVEN_UP]
            if suspect := next((item for batch in given_up for item in self._undone(batch)), None):
                self._enter(self._batches.add([suspect], is_trial=True))


def _require_going(batch: QueuedBatch) -> None:
    if batch.halt:
        raise HaltError(batch.halt)
    if batch.status in ("ERROR", "CANCELLED"):
        raise HaltError("A batch was cancelled, or failed in the queue itself.")
