"""Lists and pairs of numbers in arrays, for graphs that have too many for Python's own sets and dicts."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from kgwork._base.deferred import pd
from kgwork._base.stop import with_checkpoints

Numbers: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]

PAGE = 10_000  # rows that become Python objects together

MOST_NODES = 2**31  # the id of a node, and each number of a pair, is nearer to 0 than this


def numbers(values: Iterable[int]) -> Numbers:
    return np.fromiter(values, np.int64)


def joined(parts: Iterable[Numbers]) -> Numbers:
    return np.concatenate(list(parts) or [numbers(())])


def narrow(values: Numbers) -> Numbers:
    """For the ids of nodes, and for places, where there are many of them."""
    return values.astype(np.int32)


def pages(length: int, size: int = PAGE) -> Iterator[slice]:
    return with_checkpoints(slice(first, first + size) for first in range(0, length, size))


def places_in_pages(length: int, size: int = PAGE) -> Iterator[Numbers]:
    return (np.arange(*page.indices(length)) for page in pages(length, size))


def paired(firsts: Numbers, seconds: Numbers) -> Numbers:
    """One number for each pair, which sorts as the pairs do."""
    return (firsts.astype(np.int64, copy=False) << 32) + seconds


def unpaired(pairs: Numbers) -> tuple[Numbers, Numbers]:
    firsts = (pairs + MOST_NODES) >> 32
    return firsts, pairs - (firsts << 32)


def run_starts(values: Numbers) -> Mask:
    """Where a value is not the one before it."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def in_order(values: Numbers) -> Numbers:
    """The same array, if it is sorted already."""
    return values if (values[:-1] <= values[1:]).all() else np.sort(values)


def distinct(values: Numbers) -> Numbers:
    """Sorted. This kind of sort only merges what is in order already, as most of ours is."""
    values = np.sort(values, kind="stable")
    return values[run_starts(values)]


def among(values: Numbers, ordered: Numbers) -> Mask:
    """Which of the values are in a sorted array."""
    found = np.zeros(len(values), bool)
    for page in pages(len(values) if len(ordered) else 0, 10 * PAGE):
        found[page] = ordered.take(np.searchsorted(ordered, values[page]), mode="clip") == values[page]
    return found


def spans(starts: Numbers, lengths: Numbers) -> tuple[Numbers, Numbers]:
    """Each number of some ranges, after the place of its range."""
    places = np.repeat(np.arange(len(starts)), lengths)
    return places, np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(len(places))


class Places:
    """Where each of some distinct nodes stands among them."""

    def __init__(self, nodes: Numbers) -> None:
        lowest, highest = (int(nodes.min()), int(nodes.max())) if len(nodes) else (0, 0)
        # A table with an entry for each id in their range is much the quickest, unless most would be empty.
        self._scattered = (
            pd.Index(nodes, dtype="int64") if highest - lowest > 16 * len(nodes) + 2**16 else None
        )
        self._before = lowest - 1  # the first entry and the last stand for all other ids
        self._table = np.full(highest - lowest + 3 if self._scattered is None else 0, -1, np.int32)
        if self._scattered is None:
            self._table[nodes - self._before] = np.arange(len(nodes), dtype=np.int32)
        self._entries = self._table.data

    def of(self, nodes: Numbers) -> Numbers:
        """-1 for one that is not among them."""
        if self._scattered is not None:
            return narrow(self._scattered.get_indexer(pd.Index(nodes, dtype="int64")))
        return self._table.take(nodes - self._before, mode="clip")

    def has(self, nodes: Numbers) -> Mask:
        return self.of(nodes) >= 0

    def __getitem__(self, node: int) -> int:
        if 0 < (at := node - self._before) < len(self._entries) and (place := self._entries[at]) >= 0:
            return place
        if self._scattered is None:
            raise KeyError(node)
        return cast("int", self._scattered.get_loc(node))

    def __contains__(self, node: int) -> bool:
        if self._scattered is not None:
            return node in self._scattered
        return 0 < (at := node - self._before) < len(self._entries) and self._entries[at] >= 0


class Lists(NamedTuple):
    """A list of numbers for each of some keys. That of any other key is empty."""

    keys: Numbers  # sorted
    bounds: Numbers  # where each list begins, and where the last one ends
    values: Numbers

    def of(self, key: int) -> Numbers:
        place = self.keys.searchsorted(key)
        if place == len(self.keys) or self.keys[place] != key:
            return self.values[:0]
        return self.values[self.bounds[place] : self.bounds[place + 1]]

    def lengths(self, keys: Numbers) -> Numbers:
        return self._spans(keys)[1]

    def items(self, keys: Numbers) -> tuple[Numbers, Numbers]:
        """Each item in the lists of these keys, in order: the place of its key among them, and its value."""
        places, at = spans(*self._spans(keys))
        return places, self.values[at].astype(np.int64)

    def values_of(self, keys: Numbers) -> Numbers:
        """All that the lists of these keys hold."""
        return self.values[np.isin(self.keys, keys).repeat(np.diff(self.bounds))]

    def pairs(self) -> tuple[Numbers, Numbers]:
        """Each item's key and value, where the keys are nodes."""
        return np.repeat(narrow(self.keys), np.diff(self.bounds)), self.values

    def _spans(self, keys: Numbers) -> tuple[Numbers, Numbers]:
        if not len(self.keys):
            return np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        starts = self.bounds[places]
        return starts, np.where(self.keys[places] == keys, self.bounds[places + 1] - starts, 0)


def lists_by(keys: Numbers, values: Numbers) -> Lists:
    """Each list keeps the order of its values."""
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(run_starts(keys))
    return Lists(keys[starts].astype(np.int64), np.append(starts, len(keys)), values[order])


def lists_of(mapping: Mapping[int, Collection[int]]) -> Lists:
    keys = np.repeat(numbers(mapping), numbers(map(len, mapping.values())))
    return lists_by(keys, numbers(chain.from_iterable(mapping.values())))


def joined_lists(parts: Iterable[Lists]) -> Lists:
    """The keys of each part must be above those of the one before."""
    every = list(parts)
    lengths = joined([numbers([0]), *(np.diff(part.bounds) for part in every)])
    return Lists(
        joined(part.keys for part in every), np.cumsum(lengths), joined(part.values for part in every)
    )


def followed(pairs: Numbers, lists: Lists) -> Numbers:
    """The pairs, with each item of its list in place of the second of each."""
    firsts, seconds = unpaired(pairs)
    at, values = lists.items(seconds)
    return paired(firsts[at], values)
