"""The words and letter groups of each record, as a matrix that is weighted by rarity (TF-IDF)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgwork._base.deferred import pd
from kgwork._matching.evidence import parsed_value
from kgwork._matching.record_set import RecordSet

Matrix: TypeAlias = Any  # a sparse array: a row of length 1 for each record
_LONGEST = 500  # characters
_BITS = 21  # of a character
_MIXER = 0x2545F4914F6CDD1D  # any large odd number
_CELLS_AT_ONCE = 20_000  # a small table of hashes is several times as quick


class _Features(NamedTuple):
    """Of one kind."""

    texts: NDArray[np.int64]  # for each, the place of the text that has it, in order
    numbers: NDArray[np.int64]  # equal for equal features


def name_matrix(record_set: RecordSet) -> Matrix:
    entries = record_set.entries
    names = [name for entry in entries for name in entry.names if name.sound]
    owners = [place for place, entry in enumerate(entries) for name in entry.names if name.sound]
    sounds, every = [name.sound for name in names], np.arange(len(names))
    sizes = np.array([len(name.words) for name in names], np.int64)
    spoken = [word.sound for name in names for word in name.words]
    words, letters = _numbered(spoken), np.array([ord(sound[0]) for sound in spoken], np.int64)
    several = every[sizes > 1]
    first = (np.cumsum(sizes) - sizes)[several]
    last = first + sizes[several] - 1
    # Among many names every word and trigram is common. The others stay rare, and one outlives a typo.
    kinds = [
        _trigrams(sounds),
        _Features(every.repeat(sizes), words),
        *_ends(sounds),
        _Features(several, letters[first] << 32 | words[last]),
        _Features(several, letters[last] << 32 | words[first]),
        _Features(several, words[first] << 32 | words[first + 1]),
    ]
    return _matrix(kinds, owners, len(entries))


def record_matrix(record_set: RecordSet) -> Matrix:
    """Of all that a record says, since what one table has in the name, another has in a column."""
    texts, owners = list[str](), list[int]()
    for place, entry in enumerate(record_set.entries):
        values = [parsed_value(value, record_set.rules) for value in entry.record.properties.values()]
        texts += [name.stems for name in (*entry.names, *values)]
        owners += [place] * (len(texts) - len(owners))
    return _matrix([_trigrams(texts)], owners, len(record_set.entries))


def _trigrams(texts: Sequence[str]) -> _Features:
    texts = [text[:_LONGEST] for text in texts]
    characters = _characters(f"^{'$^'.join(texts)}$")
    places = np.arange(len(texts)).repeat(np.fromiter(map(len, texts), np.int64, len(texts)))
    every = characters[:-2] << 2 * _BITS | characters[1:-1] << _BITS | characters[2:]
    return _Features(places, every[np.arange(len(places)) + 2 * places])


def _ends(texts: Sequence[str]) -> list[_Features]:
    """The first 6 and 10 characters of each, and the last, by a hash."""
    characters, lengths = _characters("".join(texts)), np.fromiter(map(len, texts), np.int64, len(texts))
    stops, found = np.cumsum(lengths), []
    for first, step in (stops - lengths, 1), (stops - 1, -1):
        hashes = [np.zeros(len(texts), np.int64)]
        for at in range(10):
            longer = (hashes[-1] + characters.take(first + step * at, mode="clip") + 1) * _MIXER
            hashes.append(np.where(at < lengths, longer, hashes[-1]))
        found.append(
            _Features(np.arange(len(texts)).repeat(2), np.column_stack([hashes[6], hashes[10]]).ravel())
        )
    return found


def _characters(text: str) -> NDArray[np.int64]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)


def _numbered(texts: Iterable[str]) -> NDArray[np.int64]:
    numbers: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, texts), np.int64)


def _matrix(kinds: Sequence[_Features], owners: Sequence[int], size: int) -> Matrix:
    """`owners` has the row of each text. The columns are in the order in which their features first occur."""
    texts = np.concatenate([kind.texts for kind in kinds])
    numbers = [pd.factorize(kind.numbers)[0] * len(kinds) + place for place, kind in enumerate(kinds)]
    order = np.argsort(texts, kind="stable")
    column, distinct = pd.factorize(np.concatenate(numbers)[order])
    row = np.array(owners, np.int64)[texts[order]]
    pages = np.split(row << 32 | column, np.searchsorted(row, row[::_CELLS_AT_ONCE]))
    cells = np.concatenate([pd.unique(page) for page in pages])
    row, column = cells >> 32, cells.astype(np.int32)
    weights = np.log1p(size / np.bincount(column))[column]
    weights /= np.sqrt(np.bincount(row, weights**2))[row]
    ends = np.searchsorted(row, np.arange(size + 1)).astype(np.int32)
    return sparse.csr_array((weights.astype(np.float32), column, ends), shape=(size, len(distinct)))
