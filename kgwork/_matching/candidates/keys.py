"""Pairs worth scoring because they share a key. Their number grows in step with the records."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, combinations, compress, pairwise, product

import numpy as np

from kgwork._matching.evidence import CROWD
from kgwork._matching.names.abbreviations import initials_of, is_short_form, letters_of
from kgwork._matching.names.parsing import skeleton_of
from kgwork._matching.record_set import ParsedRecord, RecordSet
from kgwork._matching.records import Pair, Pairs

_FULL_BLOCK = 30  # a larger one is linked as a chain
_MOST_READINGS = 20  # of one abbreviation, beyond which it says nothing
_BANDS, _BITS = 12, 16


def keyed_pairs(record_set: RecordSet, split: int | None) -> Pairs:
    """The lower place first. With `split`, where a second table begins, only pairs across it."""
    entries = record_set.entries
    found = [_abbreviated(entries), _favoured(entries)]
    blocks = [*_blocks(record_set), *_embedding_blocks(entries)]
    found += [_linked(block, entries, split) for block in dict.fromkeys(blocks)]
    ends = np.fromiter(chain.from_iterable(chain.from_iterable(found)), np.int64).reshape(-1, 2)
    a, b = ends.min(axis=1), ends.max(axis=1)
    fits = a != b if split is None else (a < split) & (split <= b)
    return np.column_stack([a[fits], b[fits]])


def _blocks(record_set: RecordSet) -> Iterator[tuple[int, ...]]:
    entries = record_set.entries
    keys, places = _keys_of(record_set)
    # Few keys are shared, and their hashes tell which may be.
    hashes = np.fromiter(map(hash, keys), np.int64, len(keys))
    order = np.argsort(hashes)
    hashes, holders = hashes[order], np.array(places, np.int64)[order]
    repeated = hashes[1:][(hashes[1:] == hashes[:-1]) & (holders[1:] != holders[:-1])]
    blocks: dict[Hashable, set[int]] = defaultdict(set)
    for at in order[np.isin(hashes, repeated)].tolist():
        blocks[entries[places[at]].record.tenant, keys[at]].add(places[at])
    return (tuple(sorted(block)) for block in blocks.values() if len(block) > 1)


def _keys_of(record_set: RecordSet) -> tuple[list[str], list[int]]:
    """Every key, and the place of the record that has it."""
    entries, rules = record_set.entries, record_set.rules
    names = [name for entry in entries for name in entry.names]
    owners = [place for place, entry in enumerate(entries) for _ in entry.names]
    keys, places = list[str](), list[int]()
    if len({name.script for name in names}) > 1:
        skeletons = [skeleton_of(name.sound, rules) for name in names]
        foreign = {skeleton for skeleton, name in zip(skeletons, names, strict=True) if name.script}
        keys += [f"skeleton {skeleton}" for skeleton in skeletons if skeleton in foreign]
        places += compress(owners, map(foreign.__contains__, skeletons))
    for place, entry in enumerate(entries):
        if entry.record.external_id:
            keys.append(f"id {entry.type} {entry.record.external_id}")
            places.append(place)
    owners, names = list(compress(owners, [name.key for name in names])), [name for name in names if name.key]
    while names:
        keys += [name.key for name in names] + [name.stems for name in names] + [name.sound for name in names]
        keys += ["".join(sorted([word.sound for word in name.words])) or name.key for name in names]
        places += owners * 4
        bare = [name.bare for name in names]
        owners, names = list(compress(owners, bare)), list(filter(None, bare))
    return keys, places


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
        ordered = sorted(block, key=order)
        yield from pairwise(ordered) if split is None else _across(ordered, split)


def _across(ordered: Sequence[int], split: int) -> Iterator[Pair]:
    """Each with the nearest of the other table, before it and after it."""
    for places in (ordered, ordered[::-1]):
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
        for name in filter(is_short_form, entry.names):
            for key in {letters_of(name), name.key, *product(entry.record.sources, name.key[0])}:
                shorts[entry.record.tenant, key].append(place)
    for place, entry in enumerate(entries) if shorts else ():
        tenant, sources = entry.record.tenant, entry.record.sources
        for name in entry.names:
            starts = {word.text[0] for word in name.words[:2]}
            for key in (*initials_of(name.bare or name), *product(sources, starts)) if starts else ():
                if (tenant, key) in shorts:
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
