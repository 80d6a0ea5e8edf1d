"""An inverted index of words and letter groups, weighted by rarity (TF-IDF).

Each record looks up only its rarest features, within a fixed budget, so that a common word costs nothing.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgwork._matching.evidence import parsed_value
from kgwork._matching.names.parsing import ParsedName
from kgwork._matching.record_set import ParsedRecord, RecordSet
from kgwork._matching.records import Pair

Matrix: TypeAlias = Any  # a sparse array: a row of length 1 for each record
_ROWS_AT_ONCE = 2_000
_OF_OTHER_TYPES = 3


def name_matrix(record_set: RecordSet) -> Matrix:
    return _matrix(
        [feature for name in entry.names for feature in _name_features(name)] for entry in record_set.entries
    )


def record_matrix(record_set: RecordSet) -> Matrix:
    """Of all that a record says, since what one table has in the name, another has in a column."""

    def features(entry: ParsedRecord) -> list[str]:
        values = [parsed_value(value, record_set.rules) for value in entry.record.properties.values()]
        return [trigram for name in (*entry.names, *values) for trigram in _trigrams(name.stems)]

    return _matrix(map(features, record_set.entries))


def nearest_pairs(
    matrix: Matrix, record_set: RecordSet, split: int | None, *, most: int, budget: int
) -> set[Pair]:
    """For every record, the `most` nearest among about `budget` that share its rarest features."""
    entries = record_set.entries
    tenants = _numbered(entry.record.tenant for entry in entries)
    types = _numbered(entry.type for entry in entries)
    everything = range(len(entries))
    sides = [everything] if split is None else [everything[:split], everything[split:]]
    pairs: set[Pair] = set()
    for asking, asked in zip(sides, reversed(sides), strict=True):
        index = matrix[asked.start : asked.stop].T.tocsr()
        holders = np.diff(index.indptr)
        for start in asking[::_ROWS_AT_ONCE]:
            rows = matrix[start : min(start + _ROWS_AT_ONCE, asking.stop)]
            found = (_rarest(rows, holders, budget) @ index).tocoo()
            a, b = found.row + start, found.col + asked.start
            typed = (types[a] == types[b]) | (types[a] == 0) | (types[b] == 0)
            possible = (a != b) & (tenants[a] == tenants[b])
            # Other types have places of their own, so that they crowd out none of a record's own type.
            places = [(possible & typed, most)]
            places += [(possible & ~typed, _OF_OTHER_TYPES)] if record_set.across_types else []
            for fits, room in places:
                pairs.update(_best(a[fits], b[fits], found.data[fits], room))
    return pairs


def cosines(matrix: Matrix, pairs: Sequence[Pair]) -> list[float]:
    found: list[float] = []
    for start in range(0, len(pairs), 10 * _ROWS_AT_ONCE):
        a, b = np.array(pairs[start : start + 10 * _ROWS_AT_ONCE]).T
        found += matrix[a].multiply(matrix[b]).sum(axis=1).ravel().tolist()
    return found


def _name_features(name: ParsedName) -> list[str]:
    sound, words = name.sound, [word.sound for word in name.words]
    features = [*_trigrams(sound), *(f"w {word}" for word in words)]
    # Among many names every word and trigram is common. These stay rare, and one of them outlives a typo.
    features += [f"< {sound[:6]}", f"< {sound[:10]}", f"> {sound[-6:]}", f"> {sound[-10:]}"]
    if len(words) > 1:
        features += [
            f"i {words[0][0]} {words[-1]}",
            f"j {words[0]} {words[-1][0]}",
            f"k {words[0]} {words[1]}",
        ]
    return features if sound else []


def _trigrams(text: str) -> list[str]:
    text = f"^{text[:500]}$"
    return [text[at : at + 3] for at in range(len(text) - 2)]


def _matrix(rows: Iterable[list[str]]) -> Matrix:
    numbers: dict[str, int] = defaultdict(count().__next__)
    columns, ends = array("i"), array("i", [0])
    for features in rows:
        columns.extend(map(numbers.__getitem__, dict.fromkeys(features)))
        ends.append(len(columns))
    size, column = len(ends) - 1, np.array(columns, np.int32)
    weights = np.log1p(size / np.bincount(column))[column]
    row = np.repeat(np.arange(size), np.diff(ends))
    weights /= np.sqrt(np.bincount(row, weights**2))[row]
    return sparse.csr_array((weights.astype(np.float32), column, np.array(ends)), shape=(size, len(numbers)))


def _rarest(rows: Matrix, holders: NDArray[np.int32], budget: int) -> Matrix:
    cells = rows.tocoo()
    order = np.lexsort((holders[cells.col], cells.row))
    row, column = cells.row[order], cells.col[order]
    spent = np.concatenate([[0], np.cumsum(holders[column])])
    kept = spent[1:] - spent[rows.indptr[row]] <= budget
    return sparse.csr_array((cells.data[order][kept], (row[kept], column[kept])), shape=rows.shape)


def _best(
    a: NDArray[np.int32], b: NDArray[np.int32], similarity: NDArray[np.float32], most: int
) -> Iterator[Pair]:
    """`a` is in order, and a similarity is at most 1, so one sort ranks within every row."""
    order = np.argsort(a - similarity.astype(np.float64) / 2, kind="stable")
    kept = order[np.arange(len(a)) - np.searchsorted(a, a) < most]
    return zip(np.minimum(a[kept], b[kept]).tolist(), np.maximum(a[kept], b[kept]).tolist(), strict=True)


def _numbered(texts: Iterable[str]) -> NDArray[np.int32]:
    """The empty text is 0."""
    numbers = {"": 0}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
