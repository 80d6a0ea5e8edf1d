"""Which sources have which terms of which names, so that no name is sought in any text.

A term is known by its hash. With 64 bits, two are not taken for one in practice.
"""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from kgwork._base.arrays import (
    Mask,
    Numbers,
    among,
    joined,
    narrow,
    numbers,
    places_in_pages,
    run_starts,
    spans,
)
from kgwork._base.deferred import pd

_SPREAD = 0x5851F42D4C957F2D  # odd, so that no two sources shift a hash alike


class TermIndex:
    """Add all the names, then all the sources, and then ask. A name is known by its place."""

    def __init__(self, *, exact: bool) -> None:
        """One that is not exact takes half the memory, and now and then takes one term for another."""
        self._bounds, self._hashes = array("q", [0]), array("q" if exact else "i")
        self._found: list[tuple[Numbers, Numbers]] = []

    def add_names(self, terms: Sequence[Collection[str]]) -> None:
        counts, hashes = self._hashed(terms)
        self._bounds.frombytes((counts.cumsum() + len(self._hashes)).tobytes())
        self._hashes.frombytes(hashes.tobytes())

    def add_sources(self, sources: Numbers, terms: Sequence[Collection[str]]) -> None:
        counts, hashes = self._hashed(terms)
        wanted = among(hashes, self._vocabulary)
        self._found.append((sources.repeat(counts)[wanted], hashes[wanted]))

    def has_all(self, names: Numbers, sources: Numbers) -> Mask:
        """Of each name and source. The name must be one of `all_occur`."""
        at = np.flatnonzero(self._has(self._rarest[0][names], sources))
        found = np.zeros(len(names), bool)
        found[at] = True
        places, hashes = self._terms_of(names[at])
        found[at[places[~self._has(hashes, sources[at[places]])]]] = False
        return found

    def has_any(self, names: Numbers, sources: Numbers) -> Mask:
        found, (places, hashes) = np.zeros(len(names), bool), self._terms_of(names)
        found[places[self._has(hashes, sources[places])]] = True
        return found

    @property
    def all_occur(self) -> Mask:
        """By name, whether it has terms, and each is in some source."""
        return self._rarest[1]

    @cached_property
    def some_occur(self) -> Mask:
        found = np.zeros(len(self._bounds) - 1, bool)
        for names, _, uses in self._uses():
            found[names[uses > 0]] = True
        return found

    def _hashed(self, terms: Sequence[Collection[str]]) -> tuple[Numbers, Numbers]:
        hashes = numbers(map(hash, chain.from_iterable(terms)))
        return numbers(map(len, terms)), hashes if self._hashes.typecode == "q" else narrow(hashes)

    def _terms_of(self, names: Numbers) -> tuple[Numbers, Numbers]:
        """Each term's hash, after the place of its name among these."""
        bounds = np.asarray(self._bounds)
        places, at = spans(bounds[names], bounds[names + 1] - bounds[names])
        return places, np.asarray(self._hashes)[at]

    def _has(self, hashes: Numbers, sources: Numbers) -> Mask:
        return self._pairs.get_indexer(pd.Index(hashes + sources * _SPREAD, copy=False)) >= 0

    @cached_property
    def _vocabulary(self) -> Numbers:
        hashes = np.sort(np.asarray(self._hashes))
        return hashes[run_starts(hashes)]

    @cached_property
    def _pairs(self) -> pd.Index[int]:
        return pd.Index(joined(hashes + sources * _SPREAD for sources, hashes in self._found)).unique()

    def _uses(self) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
        """Each term of each name: the name, the hash, and how many sources have it."""
        self.__dict__.pop("_vocabulary", None)  # no more sources come
        found = np.sort(joined(hashes for _, hashes in self._found))
        for names in places_in_pages(len(self._bounds) - 1):
            places, hashes = self._terms_of(names)
            yield names[places], hashes, found.searchsorted(hashes, "right") - found.searchsorted(hashes)

    @cached_property
    def _rarest(self) -> tuple[Numbers, Mask]:
        """By name, the term that fewest sources have, and whether any does."""
        rarest, occurs = np.zeros(len(self._bounds) - 1, np.int64), np.zeros(len(self._bounds) - 1, bool)
        for names, hashes, uses in self._uses():
            first = np.lexsort((uses, names))[run_starts(names)]
            rarest[names[first]], occurs[names[first]] = hashes[first], uses[first] > 0
        return rarest, occurs
