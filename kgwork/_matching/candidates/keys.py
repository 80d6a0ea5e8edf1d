"""Pairs worth scoring because they share a key. Their number grows in step with the records."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise, product

import numpy as np

from kgwork._matching.evidence import CROWD
from kgwork._matching.names.abbreviations import initials_of, is_short_form, letters_of
from kgwork._matching.names.parsing import ParsedName
from kgwork._matching.record_set import ParsedRecord
from kgwork._matching.records import Pair

_FULL_BLOCK = 30  # a larger one is linked as a chain
_MOST_READINGS = 20  # of one abbreviation, beyond which it says nothing
_BANDS, _BITS = 12, 16


def keyed_pairs(entries: Sequence[ParsedRecord], split: int | None) -> set[Pair]:
    """The lower place first. With `split`, where a second table begins, only pairs across it."""
    found = [_abbreviated(entries), _favoured(entries)]
    blocks = [*_blocks(entries), *_embedding_blocks(entries)]
    found += [_linked(block, entries, split) for block in dict.fromkeys(blocks)]
    pairs = ((min(pair), max(pair)) for key in found for pair in key)
    return {(a, b) for a, b in pairs if (a != b if split is None else a < split <= b)}


def _blocks(entries: Sequence[ParsedRecord]) -> Iterator[tuple[int, ...]]:
    several_scripts = len({name.script for entry in entries for name in entry.names}) > 1
    blocks: dict[Hashable, list[int]] = defaultdict(list)
    foreign = {name.skeleton for entry in entries for name in entry.names if several_scripts and name.script}
    for place, entry in enumerate(entries):
        keys = [key for name in entry.names if name.key for key in _keys(name)]
        keys += [f"skeleton {name.skeleton}" for name in entry.names if name.skeleton in foreign]
        if entry.record.external_id:
            keys.append(f"id {entry.type} {entry.record.external_id}")
        for key in dict.fromkeys(keys):
            blocks[entry.record.tenant, key].append(place)
    return (tuple(block) for block in blocks.values() if len(block) > 1)


def _keys(name: ParsedName) -> list[str]:
    keys = [name.key, name.stems, name.sound, "".join(sorted(word.sound for word in name.words)) or name.key]
    return keys + _keys(name.bare) if name.bare else keys


def _linked(block: Sequence[int], entries: Sequence[ParsedRecord], split: int | None) -> Iterator[Pair]:
    if len(block) <= _FULL_BLOCK:
        yield from combinations(block, 2)
        return

    def by_properties(place: int) -> tuple[object, ...]:
        entry = entries[place]
        return entry.type, entry.names[0].key, sorted(entry.record.properties.items())

    def by_sources(place: int) -> tuple[object, ...]:
        entry = entries[place]
        return entry.type, entry.names[0].key, sorted(entry.record.sources)

    # Sorted, so that those with most in common are next to each other.
    for order in (by_properties, by_sources):
        chain = sorted(block, key=order)
        yield from pairwise(chain) if split is None else _across(chain, split)


def _across(chain: Sequence[int], split: int) -> Iterator[Pair]:
    """Each with the nearest of the other table, before it and after it."""
    for places in (chain, chain[::-1]):
        latest: dict[bool, int] = {}
        for place in places:
            latest[place < split] = place
            if len(latest) == 2:
                yield latest[True], latest[False]


def _abbreviated(entries: Sequence[ParsedRecord]) -> Iterator[Pair]:
    """A short form with the names that have its initials, or its first letter and its document."""
    shorts: dict[Hashable, list[int]] = defaultdict(list)
    longs: dict[Hashable, list[int]] = defaultdict(list)
    for place, entry in enumerate(entries):
        tenant = entry.record.tenant
        for name in filter(lambda name: name.words, entry.names):
            sources, starts = entry.record.sources, {word.text[0] for word in name.words[:2]}
            if is_short_form(name):
                for key in {letters_of(name), name.key, *product(sources, name.key[0])}:
                    shorts[tenant, key].append(place)
            for key in {*initials_of(name.bare or name), *product(sources, starts)}:
                longs[tenant, key].append(place)
    for known, places in shorts.items():
        if len(readings := longs.get(known, ())) <= _MOST_READINGS:
            yield from product(places[:CROWD], readings)


def _favoured(entries: Sequence[ParsedRecord]) -> Iterator[Pair]:
    wanted = {key for entry in entries for key in entry.favours}
    bearers = defaultdict(list)
    for place, entry in enumerate(entries) if wanted else ():
        for key in wanted.intersection(name.key for name in entry.names):
            bearers[key].append(place)
    for place, entry in enumerate(entries) if wanted else ():
        yield from ((place, bearer) for key in entry.favours for bearer in bearers[key][:_FULL_BLOCK])


def _embedding_blocks(entries: Sequence[ParsedRecord]) -> Iterable[tuple[int, ...]]:
    """Vectors that point nearly the same way mostly fall on the same sides of random planes."""
    by_length = defaultdict(list)
    for place, entry in enumerate(entries):
        if (vector := entry.record.embedding) is not None:
            by_length[len(vector)].append((place, vector))
    for length, placed in by_length.items():
        planes = np.random.default_rng(0).standard_normal((length, _BANDS * _BITS), np.float32)
        sides = np.array([np.nan_to_num(vector) @ planes > 0 for _, vector in placed])
        codes = np.packbits(sides, axis=1).view(np.uint16)
        for band in codes.T:
            blocks = defaultdict(list)
            for (place, _), code in zip(placed, band.tolist(), strict=True):
                blocks[code].append(place)
            yield from (tuple(block) for block in blocks.values() if 1 < len(block) <= _FULL_BLOCK // 3)
