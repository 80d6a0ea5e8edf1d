"""What can be worked out for a batch without the graph, while the store is busy with the one before."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from msgspec import structs

from kgwork._plan.footprint import Footprint, footprint_of
from kgwork._plan.repair import Repair

T = TypeVar("T")


class Prepared:
    def __init__(self, repairs: Sequence[Repair]) -> None:
        # The changes of a merge are only a preview.
        self.repairs = [structs.replace(repair, changes=[]) if repair.merge else repair for repair in repairs]
        self._footprint = footprint_of(self.repairs)

    def footprint(self) -> Footprint:
        """A copy, since each try adds to it."""
        return Footprint(**{name: part.copy() for name, part in vars(self._footprint).items()})


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items. A thread makes the next one while this one is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
