"""Drop in bulk the pairs that scoring is sure to refuse, which are most of them.

Such names each have too many words for which the other can have no partner. Wherever scoring has another
way to a match, the pair is kept. So this saves time, and changes no result.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgwork._base.arrays import Mask, Numbers, spans
from kgwork._matching.evidence import most_points
from kgwork._matching.names.abbreviations import is_short_form
from kgwork._matching.names.parsing import ParsedName, Word
from kgwork._matching.names.similarity import HOPELESS, may_be_variants, most_with_replacements
from kgwork._matching.record_set import ParsedRecord, RecordSet
from kgwork._matching.records import Matching, Pairs
from kgwork._matching.scoring import SAME_MEANING

_WORD_PAIRS_AT_ONCE = 100_000
_ROUNDING = 1e-3


class _Words(NamedTuple):
    """Those of all the names, in order."""

    sizes: Numbers  # by name
    starts: Numbers
    words: list[Word]
    shares: NDArray[np.float64]  # of its name's weight
    stems: Numbers  # hashed
    sounds: Numbers  # the first of each, or 0 where it can have no variant


def screened(pairs: Pairs, record_set: RecordSet, settings: Matching) -> Pairs:
    entries, (a, b) = record_set.entries, pairs.T
    names = [entry.names[0] for entry in entries]
    words, proper = _words_of(names, record_set), _flags([name.proper for name in names])
    needed = np.maximum(min(settings.with_metadata, settings.by_name) - most_points(entries, pairs), HOPELESS)
    kept = _are_compared_otherwise(entries, a, b)
    undecided = np.flatnonzero(~kept)
    work = np.cumsum(words.sizes[a[undecided]] * words.sizes[b[undecided]]) // _WORD_PAIRS_AT_ONCE
    for page in np.split(undecided, np.flatnonzero(np.diff(work)) + 1):
        hopeful = page
        for by_spelling in False, True:  # first sounds alone settle most, and are quicker to compare
            one, other = a[hopeful], b[hopeful]
            (ours, our_last), (theirs, their_last) = _without_partner(
                words, one, other, by_spelling=by_spelling
            )
            reworded = our_last & their_last & ~proper[one] & ~proper[other]
            is_enough = most_with_replacements(ours + theirs) + _ROUNDING >= needed[hopeful]
            hopeful = hopeful[(ours == 0) | (theirs == 0) | is_enough | reworded]
        kept[hopeful] = True
    # An acronym stands for two words or more, beside one that both names have.
    for short, long in (a, b), (b, a):
        doubtful = np.flatnonzero(~kept & (words.sizes[long] > 2))
        places, at = np.unique(short[doubtful], return_inverse=True)
        kept[doubtful] = _flags(_may_have_acronym(names[place]) for place in places.tolist())[at]
    kept[~kept] = _may_mean_the_same(entries, pairs[~kept])
    return pairs[kept]


def _words_of(names: Sequence[ParsedName], record_set: RecordSet) -> _Words:
    words = [word for name in names for word in name.words]
    sizes = np.array([len(name.words) for name in names], np.int64)
    owners, stems = np.arange(len(names)).repeat(sizes), [word.stem for word in words]
    weights = record_set.weights(stems)
    sounds = [ord(word.sound[0]) if word.kind in ("word", "letter") else 0 for word in words]
    shares = weights / np.bincount(owners, weights)[owners]
    return _Words(sizes, np.cumsum(sizes) - sizes, words, shares, _hashes(stems), np.array(sounds, np.int64))


def _without_partner(
    words: _Words, a: Numbers, b: Numbers, *, by_spelling: bool
) -> Iterator[tuple[NDArray[np.float64], Mask]]:
    """For each side, the share of the name that has no partner, and whether that is only its last word."""
    our_pairs, ours = spans(words.starts[a], words.sizes[a])
    their_pairs, theirs = spans(words.starts[b], words.sizes[b])
    # Each of our words with each of theirs.
    left, right = spans((np.cumsum(words.sizes[b]) - words.sizes[b])[our_pairs], words.sizes[b][our_pairs])
    fits, sounds = words.stems[ours][left] == words.stems[theirs][right], words.sounds[ours][left]
    near = np.flatnonzero(~fits & (sounds == words.sounds[theirs][right]) & (sounds > 0))
    fits[near] = True
    if by_spelling:
        sides = ours[left[near]].tolist(), theirs[right[near]].tolist()
        fits[near] = may_be_variants(*(list(map(words.words.__getitem__, side)) for side in sides))
    for names, pairs, own, matched in (a, our_pairs, ours, left[fits]), (b, their_pairs, theirs, right[fits]):
        alone, sizes = np.ones(len(own), bool), words.sizes[names]
        alone[matched] = False
        share = np.bincount(pairs, words.shares[own] * alone, len(names)).astype(np.float64)
        alone[np.cumsum(sizes)[sizes > 0] - 1] = False
        yield share, (np.bincount(pairs[alone], minlength=len(names)) == 0) & (sizes > 1)


def _may_have_acronym(name: ParsedName) -> bool:
    return not name.text.isupper() and any(
        len(word.text) > 1 and word.text.upper() in name.text for word in name.words
    )


def _are_compared_otherwise(entries: Sequence[ParsedRecord], a: Numbers, b: Numbers) -> Mask:
    """Whole, across scripts, as an abbreviation, without brackets, by an alias or by an external id."""
    names = [entry.names[0] for entry in entries]
    keys, scripts = [name.key for name in names], _hashes([name.script for name in names])
    found: Mask = scripts[a] != scripts[b]
    for whole in map(_hashes, (keys, [name.stems for name in names], [name.sound for name in names])):
        found |= whole[a] == whole[b]
    short, lengths = _flags(map(is_short_form, names)), np.array(list(map(len, keys)))
    found |= (short[a] & (lengths[a] < lengths[b])) | (short[b] & (lengths[b] < lengths[a]))
    has_more = _flags([len(entry.names) > 1 or entry.names[0].bare for entry in entries])
    has_id = _flags([entry.record.external_id for entry in entries])
    return found | has_more[a] | has_more[b] | (has_id[a] & has_id[b])


def _may_mean_the_same(entries: Sequence[ParsedRecord], pairs: Pairs) -> Mask:
    vectors = {
        place: vector for place, entry in enumerate(entries) if (vector := entry.record.embedding) is not None
    }
    sizes, lengths = np.zeros(len(entries), np.int64), np.zeros(len(entries))
    sizes[list(vectors)] = list(map(len, vectors.values()))
    lengths[list(vectors)] = list(map(np.linalg.norm, vectors.values()))
    found: Mask = (sizes[pairs[:, 0]] == sizes[pairs[:, 1]]) & (sizes[pairs[:, 0]] > 0)
    a, b = pairs[found].T
    products = np.array(
        [vectors[one] @ vectors[other] for one, other in zip(a.tolist(), b.tolist(), strict=True)]
    )
    with np.errstate(invalid="ignore"):  # a vector may hold anything
        found[found] = products >= (SAME_MEANING - _ROUNDING) * lengths[a] * lengths[b]
    return found


def _flags(values: Iterable[object]) -> Mask:
    return np.fromiter(map(bool, values), bool)


def _hashes(values: Iterable[Hashable]) -> Numbers:
    return np.fromiter(map(hash, values), np.int64)
