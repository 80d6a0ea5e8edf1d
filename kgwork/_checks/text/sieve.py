"""Sort a graph's entities and facts, by whole columns, into those that are settled and those to be read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kgwork._base.arrays import (
    Mask,
    Numbers,
    Places,
    numbers,
    pages,
    places_in_pages,
    run_starts,
)
from kgwork._base.deferred import pd
from kgwork._checks.text.name_index import NameIndex
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._snapshot.citations import ByRole, Citations, with_ends
from kgwork._snapshot.columns import ends_of, have, having, rows, texts_in
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot

ROLES = "entity", "fact"
NO_SOURCE = np.iinfo(np.int32).min

_NOT_FOUND = 2**31  # after every source
_AT_ONCE = 2_000  # elements, each of which may cite a whole book


@dataclass
class Sieved:
    """The entities or the facts. The other arrays go by the places in `elements`."""

    elements: Numbers  # sorted
    # The places among the entities of those that it names: one twice if there is only one, and -1 if none.
    names: tuple[Numbers, Numbers]
    is_described: Mask
    is_comparable: Mask
    nearest: Numbers  # the source that bears it out, or else comes closest
    absent_from: Numbers  # how many sources it has, if none has a trace of its names
    is_withheld: Mask  # and one of those must not be quoted

    def places(self, elements: Numbers) -> Numbers:
        return self.elements.searchsorted(elements)

    def named(self, places: Numbers) -> list[list[int]]:
        pairs = zip(*(side[places].tolist() for side in self.names), strict=True)
        return [[first, second] if first != second else [first] * (first >= 0) for first, second in pairs]


class Sieve:
    def __init__(self, texts: SourceTexts, elements: ByRole) -> None:
        self._texts, self._snapshot = texts, texts.snapshot
        self._entities = self._snapshot.of_role("entity")
        if not self._entities.index.is_monotonic_increasing:
            self._entities = self._entities.sort_index()
        self._names = texts_in(self._entities["name"])
        self._numbered = dict(_numbers_as_names(self._snapshot, self._entities))
        self.by_role = {role: self._begin(role, elements[role]) for role in ROLES}
        self.initials = numbers(())  # as in NameIndex, once it has run

    def written(self, places: Numbers) -> list[str]:
        """The names of the entities at these places."""
        names: list[str] = self._names.take(places).to_pylist()
        if self._numbered:
            return list(map(self._numbered.get, self._entities.index[places].tolist(), names))
        return names

    def run(
        self, citations: Citations, with_text: Places, withheld: Places
    ) -> Iterator[tuple[str, Numbers, Numbers]]:
        """What it leaves to be read, in parts: a role, and the element and the source of each citation."""
        self._require_text(citations, with_text)
        index = self._index(citations, with_text)
        for role, sieved in self.by_role.items():
            for places in places_in_pages(len(sieved.elements), _AT_ONCE):
                described, bare = places[sieved.is_described[places]], places[~sieved.is_described[places]]
                at, sources = _cited(citations, role, sieved.elements[described], with_text)
                yield role, sieved.elements[described[at]], sources
                at, sources = _cited(citations, role, sieved.elements[bare], index.sources)
                left = _settle(role, sieved, index, bare[at], sources, withheld)
                yield role, sieved.elements[bare[at[left]]], sources[left]

    def _begin(self, role: str, elements: Numbers) -> Sieved:
        snapshot, entities, size = self._snapshot, self._entities, len(elements)
        has_name = entities["named"].to_numpy() | entities.index.isin(self._numbered)
        ends = ends_of(snapshot.facts) if role == "fact" else (elements, elements)
        places = map(Places(entities.index.to_numpy()).of, ends)
        first, second = (np.where(has_name[own], own, -1) for own in places)
        first, second = np.where(first < 0, second, first), np.where(second < 0, first, second)
        by_hand = np.isin(elements, [number for own, number in snapshot.by_hand if own == role])
        frame = snapshot.of_role(role)
        is_described = np.isin(elements, frame.index[have(frame, *prose_of(snapshot, role))])
        unknown = np.full(size, NO_SOURCE, np.int32), np.zeros(size, np.int32), np.zeros(size, bool)
        return Sieved(elements, (first, second), is_described, (first >= 0) & ~by_hand, *unknown)

    def _require_text(self, citations: Citations, with_text: Places) -> None:
        """A fact that records no source takes those of its ends, and one of them may have lost its own."""
        entities = self.by_role["entity"].elements
        has_text = np.zeros(len(entities), bool)
        for page in pages(len(entities)):
            has_text[page][_cited(citations, "entity", entities[page], with_text)[0]] = True
        for sieved in self.by_role.values():
            sieved.is_comparable &= has_text[sieved.names[0]] & has_text[sieved.names[1]]

    def _index(self, citations: Citations, with_text: Places) -> NameIndex:
        """Of the names and the sources of the elements that have no description."""
        bare = {role: sieved.elements[~sieved.is_described] for role, sieved in self.by_role.items()}
        citers = with_ends(self._snapshot, bare, bare["fact"][np.isin(bare["fact"], citations.sourceless)])
        sources = np.union1d(*(pd.unique(citations.own[role].values_of(own)) for role, own in citers.items()))
        del bare, citers
        is_asked = np.zeros(len(self._entities), bool)
        for sieved in self.by_role.values():
            for side in sieved.names:
                is_asked[side[sieved.is_comparable & ~sieved.is_described]] = True
        names = (
            [
                name if asked else ""
                for name, asked in zip(self.written(places), is_asked[places], strict=True)
            ]
            for places in places_in_pages(len(is_asked))
        )
        has_aliases = have(self._entities, *ALIAS_PROPERTIES)
        index = NameIndex(
            names, has_aliases, self._texts.of_sources(sources[with_text.has(sources)].tolist())
        )
        self.initials = index.initials
        self.initials[~is_asked] = -1  # any
        return index


def _settle(
    role: str, sieved: Sieved, index: NameIndex, places: Numbers, sources: Numbers, withheld: Places
) -> Mask:
    """For elements without a description, from each citation's place and source. Returns those left."""
    if not len(places):
        return np.zeros(0, bool)
    firsts = np.flatnonzero(run_starts(places))
    own, counts = places[firsts], np.diff(firsts, append=len(places))
    sides = [side[own] for side in sieved.names[: 2 if role == "fact" else 1]]
    is_comparable = sieved.is_comparable[own]

    def first_source(has: Callable[[Numbers, Numbers], Mask], names: Numbers, asked: Mask) -> Numbers:
        """Of each element that is asked about, the first that passes the test."""
        chosen = np.flatnonzero(asked.repeat(counts))
        passing = chosen[has(names[asked].repeat(counts[asked]), sources[chosen])]
        found = np.full(len(own), _NOT_FOUND)
        np.minimum.at(found, firsts.searchsorted(passing, "right") - 1, sources[passing])
        return found

    asked = (is_comparable & index.can_be_plain(names) for names in sides)
    plain_in = np.max(
        [first_source(index.is_plain, *side) for side in zip(sides, asked, strict=True)], axis=0
    )
    is_plain = plain_in < _NOT_FOUND
    is_absent = is_comparable & ~is_plain & ((role != "fact") | (sides[0] != sides[-1]))
    for names in sides:
        is_absent &= (
            first_source(index.may_be_in, names, is_absent & index.can_be_traced(names)) == _NOT_FOUND
        )

    choices = plain_in, sources[firsts + counts - 1], sources[firsts]
    sieved.nearest[own] = np.select([is_plain, is_absent, ~is_comparable], choices, NO_SOURCE)
    sieved.absent_from[own] = counts * is_absent
    sieved.is_withheld[own] = is_absent & np.logical_or.reduceat(withheld.has(sources), firsts)
    return np.repeat(is_comparable & ~is_plain & ~is_absent, counts)


def _cited(citations: Citations, role: str, elements: Numbers, readable: Places) -> tuple[Numbers, Numbers]:
    at, sources = citations.of(role, elements)
    kept = readable.has(sources)
    return (at, sources) if kept.all() else (at[kept], sources[kept])


def prose_of(snapshot: GraphSnapshot, role: str) -> frozenset[str]:
    """Keywords are the model's own by design."""
    return frozenset(snapshot.profile.prose_of(role)) - {snapshot.profile.facts.keywords}


def _numbers_as_names(snapshot: GraphSnapshot, entities: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """A key that only stands in for a missing name would be in no text."""
    naming = snapshot.profile.nodes["entity"].name or snapshot.profile.nodes["entity"].key
    for entity, values in rows(having(entities[~entities["named"]], *naming), "properties"):
        if name := first_key(values, naming):
            yield entity, str(name[1])
