"""What can be worked out for a batch without the graph, while the store is busy with the one before."""

from collections.abc import Sequence

from msgspec import structs

from kgwork._plan.footprint import Footprint, footprint_of
from kgwork._plan.repair import Repair


class Prepared:
    def __init__(self, repairs: Sequence[Repair]) -> None:
        # The changes of a merge are only a preview.
        self.repairs = [structs.replace(repair, changes=[]) if repair.merge else repair for repair in repairs]
        self._footprint = footprint_of(self.repairs)

    def footprint(self) -> Footprint:
        """A copy, since each try adds to it."""
        return Footprint(**{name: part.copy() for name, part in vars(self._footprint).items()})
