"""Hand a run's documents to the queue, and see each through to a result."""

import time
from collections.abc import Callable, Sequence

from kgwork._ingest.failures import HaltError
from kgwork._ingest.job import Item, Result, set_aside
from kgwork._ingest.queue import GIVEN_UP, WAITING, Batch, Batches
from kgwork._stop import pause

_LARGEST_BATCH = 50  # documents. The queue's cost is per batch.
_BATCHES_EACH = 4  # so that even a small run is shared out
_LOOK_SECONDS = (0.03, 0.5)  # how often it looks, at first and later
_CRASHED = "Its process died twice while reading it alone. It may be too large, or damaged."


def hand_in(batches: Batches, wanted: Sequence[Item], at_once: int) -> None:
    """The queue may hold batches from before a restart. `at_once` is how many are likely to run at a time."""
    batches.refresh()
    latest = _latest(batches)
    fresh = [each for each in wanted if each.id not in latest or not _is_seen_to(each, *latest[each.id])]
    size = min(len(fresh) // (_BATCHES_EACH * at_once) + 1 if at_once > 1 else _LARGEST_BATCH, _LARGEST_BATCH)
    for first in range(0, len(fresh), size):
        batches.add(fresh[first : first + size])
    _hand_back(batches)


def _is_seen_to(item: Item, batch: Batch, place: int) -> bool:
    """The graph has the last word on whether a document is done."""
    result = _result(batch, place)
    if result and result.outcome != "set aside":
        return result.fingerprint == item.stored and item.fingerprint in (None, item.stored)
    return batch.items[place].fingerprint == item.fingerprint and (not result or result.lasting)


def drive(
    batches: Batches, tell: Callable[[dict[str, Result], int], None], keep_watch: Callable[[], None]
) -> dict[str, Result]:
    """`tell` is given the results so far, and the total."""
    started = time.monotonic()
    while True:
        results, total = _results(batches)
        tell(results, total)
        if not any(each.status in WAITING for each in batches.by_id.values()):
            return results
        pause(min(_LOOK_SECONDS[0] + (time.monotonic() - started) / 50, _LOOK_SECONDS[1]))
        keep_watch()
        ended = batches.refresh()
        for batch in ended:
            _require_going(batch)
        if ended:
            _hand_back(batches)


def _require_going(batch: Batch) -> None:
    if batch.halt:
        raise HaltError(batch.halt)
    if batch.status in ("ERROR", "CANCELLED"):
        raise HaltError("A batch was cancelled, or failed in the queue itself.")


def _latest(batches: Batches) -> dict[str, tuple[Batch, int]]:
    """For each document, the last batch that has it, and its place there."""
    return {
        item.id: (batch, place) for batch in batches.by_id.values() for place, item in enumerate(batch.items)
    }


def _result(batch: Batch, place: int) -> Result | None:
    if place < len(batch.results):
        return batch.results[place]
    if batch.status == GIVEN_UP and len(batch.items) == 1:
        return set_aside(batch.items[0], _CRASHED, lasting=True)
    return None


def _results(batches: Batches) -> tuple[dict[str, Result], int]:
    latest = _latest(batches)
    return {key: result for key, where in latest.items() if (result := _result(*where))}, len(latest)


def _hand_back(batches: Batches) -> None:
    """What an ended batch left undone. Those of one that was given up go alone, to show which is to blame."""
    left: dict[int, list[Item]] = {}
    suspects: list[Item] = []
    for batch, place in _latest(batches).values():
        if batch.status not in WAITING and not _result(batch, place):
            (suspects if batch.status == GIVEN_UP else left.setdefault(id(batch), [])).append(
                batch.items[place]
            )
    for items in (*left.values(), *([each] for each in suspects)):
        batches.add(items)
