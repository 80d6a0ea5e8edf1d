"""The sources of all elements, as one table. A question about them is put once to each distinct source."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from kgwork._base.arrays import (
    Lists,
    Mask,
    Numbers,
    distinct,
    joined,
    lists_by,
    numbers,
    paired,
    run_starts,
    unpaired,
)
from kgwork._graph.values import Value
from kgwork._profiles.schema import Citation, Link
from kgwork._provenance.references import ReferenceState
from kgwork._snapshot.snapshot import Element


class Source(Struct, frozen=True, gc=False):
    """One sign of where an element came from. A placeholder is "foreign"."""

    state: ReferenceState
    to: str
    targets: tuple[int, ...] = ()  # the elements of the role `to` that it reaches
    rule: Citation | Link | None = None
    value: Value = None  # what a citation cites
    editable: bool = False  # the value stands in a property of the element, which a prune can edit
    unfinished: tuple[int, ...] = ()  # of a chunk that is not stored yet: its documents, with which it goes

    def reaches(self) -> list[Element]:
        if self.unfinished:
            return [("document", document) for document in self.unfinished]
        return [(self.to, target) for target in self.targets]


BY_HAND = Source("foreign", "document", value="an edit")

Test: TypeAlias = Callable[[Source], object]


class SourceRows(NamedTuple):
    """Of one role."""

    role: str
    holders: Numbers
    places: Numbers  # of each row's source among the next
    sources: Sequence[Source]

    def passing(self, test: Test) -> Mask:
        return np.array([bool(test(source)) for source in self.sources], bool)[self.places]

    def only(self, chosen: Mask) -> "SourceRows":
        return self._replace(holders=self.holders[chosen], places=self.places[chosen])


def source_rows(role: str, found: Mapping[int, Source]) -> SourceRows:
    return SourceRows(role, numbers(found), np.arange(len(found)), list(found.values()))


class SourceTable(Mapping[Element, list[Source]]):
    """As a mapping, it has the elements that have a source, in the order of their first rows."""

    def __init__(self, parts: Iterable[SourceRows]) -> None:
        self.sources: list[Source] = []
        holders: dict[str, list[Numbers]] = {}
        rows: dict[str, list[Numbers]] = {}
        places, count = [], 0
        for part in parts:
            used, renumbered = np.unique(part.places, return_inverse=True)
            places.append(renumbered + len(self.sources))
            self.sources += map(part.sources.__getitem__, used.tolist())
            holders.setdefault(part.role, []).append(part.holders)
            rows.setdefault(part.role, []).append(np.arange(count, count := count + len(part.holders)))
        self._places = joined(places)  # by row
        self._rows = {role: lists_by(joined(holders[role]), joined(rows[role])) for role in holders}
        self._of = lru_cache(8192)(self._sources_of)  # many elements ask about one chunk

    def having(self, role: str, test: Test = bool) -> Numbers:
        """The elements of a role with a source that passes, sorted."""
        rows = self._rows_of(role)
        holders = np.repeat(rows.keys, np.diff(rows.bounds))
        used = np.zeros(len(self.sources), bool)
        used[places := self._places[rows.values]] = True
        used[used] = [bool(test(self.sources[place])) for place in np.flatnonzero(used).tolist()]
        return distinct(holders[used[places]])

    def with_any(self, test: Test) -> list[Element]:
        """Likewise, of all roles, in the table's order."""
        return self.in_order({(role, n) for role in self._rows for n in self.having(role, test).tolist()})

    def in_order(self, elements: Collection[Element]) -> list[Element]:
        """Those of these that have a source."""
        first_rows: dict[int, Element] = {}
        for role, rows in self._rows.items():
            own = np.intersect1d(numbers(number for kind, number in elements if kind == role), rows.keys)
            firsts = rows.values[rows.bounds[rows.keys.searchsorted(own)]].tolist()
            first_rows.update(zip(firsts, ((role, number) for number in own.tolist()), strict=True))
        return [first_rows[row] for row in sorted(first_rows)]

    def of_each(self, role: str, elements: Numbers) -> tuple[Numbers, Numbers]:
        """Each row of these elements: the place of its element among them, and of its source in `sources`."""
        at, rows = self._rows_of(role).items(elements)
        return at, self._places[rows]

    def distinct_by(self, key: Callable[[Source], Hashable | None]) -> dict[str, Numbers]:
        """By role, each element once for each key that its sources have. None is no key."""
        known: dict[Hashable, int] = {None: 0}
        keys, found = numbers(known.setdefault(key(source), len(known)) for source in self.sources), {}
        for role, rows in self._rows.items():
            at, places = self.of_each(role, rows.keys)
            pairs = np.sort(paired(at, keys[places])[keys[places] > 0])
            found[role] = rows.keys[unpaired(pairs[run_starts(pairs)])[0]]
        return found

    def __getitem__(self, element: Element) -> list[Source]:
        if not (found := self._of(element)):
            raise KeyError(element)
        return found

    def __iter__(self) -> Iterator[Element]:
        return iter(self.with_any(bool))

    def __len__(self) -> int:
        return sum(len(rows.keys) for rows in self._rows.values())

    def _sources_of(self, element: Element) -> list[Source]:
        return [
            self.sources[place] for place in self._places[self._rows_of(element[0]).of(element[1])].tolist()
        ]

    def _rows_of(self, role: str) -> Lists:
        return self._rows.get(role, _NO_ROWS)


_NO_ROWS = lists_by(numbers(()), numbers(()))
