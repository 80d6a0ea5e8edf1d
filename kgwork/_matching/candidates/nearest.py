"""The nearest records to each, through an inverted index of their features.

Each record looks up only its rarest features, within a fixed budget, so that a common word costs nothing.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgwork._matching.candidates.features import Matrix
from kgwork._matching.record_set import RecordSet
from kgwork._matching.records import Pairs

_ROWS_AT_ONCE = 1_000
_PAIRS_AT_ONCE = 20_000
_OF_OTHER_TYPES = 3


def nearest_pairs(
    matrix: Matrix, record_set: RecordSet, split: int | None, *, most: int, budget: int
) -> Pairs:
    """For every record, the `most` nearest among about `budget` that share its rarest features."""
    entries = record_set.entries
    tenants = _numbered(entry.record.tenant for entry in entries)
    types = _numbered(entry.type for entry in entries)
    everything = range(len(entries))
    sides = [everything] if split is None else [everything[:split], everything[split:]]
    pairs = []
    for asking, asked in zip(sides, reversed(sides), strict=True):
        index = matrix[asked.start : asked.stop].T.tocsr()
        holders = np.diff(index.indptr)
        for start in asking[::_ROWS_AT_ONCE]:
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, asking.stop), dtype=np.int32)
            found = _rarest(matrix[start : start + len(rows)], holders, budget) @ index
            sizes, b = np.diff(found.indptr), found.indices + asked.start
            a = rows.repeat(sizes)
            possible = a != b
            if tenants.min() < tenants.max():
                possible &= tenants[rows].repeat(sizes) == tenants.take(b)
            places = [(possible, most)]
            if types.min() < types.max():
                ours, theirs = types[rows].repeat(sizes), types.take(b)
                typed = (ours == theirs) | (ours == 0) | (theirs == 0)
                # Other types have places of their own, so that they crowd out none of a record's own type.
                places = [(possible & typed, most)]
                places += [(possible & ~typed, _OF_OTHER_TYPES)] if record_set.across_types else []
            for fits, room in places:
                kept = _best(a, sizes, found.data * fits, room)
                pairs.append(np.column_stack([np.minimum(a[kept], b[kept]), np.maximum(a[kept], b[kept])]))
    return np.concatenate(pairs, dtype=np.int64)


def cosines(matrix: Matrix, pairs: Pairs) -> list[float]:
    found: list[float] = []
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        a, b = pairs[start : start + _PAIRS_AT_ONCE].T
        found += matrix[a].multiply(matrix[b]).sum(axis=1).ravel().tolist()
    return found


def _rarest(rows: Matrix, holders: NDArray[np.int32], budget: int) -> Matrix:
    cells = rows.tocoo()
    order = np.argsort(cells.row.astype(np.int64) << 32 | holders[cells.col], kind="stable")
    row, column = cells.row[order], cells.col[order]
    spent = np.concatenate([[0], np.cumsum(holders[column])])
    kept = spent[1:] - spent[rows.indptr[row]] <= budget
    return sparse.csr_array((cells.data[order][kept], (row[kept], column[kept])), shape=rows.shape)


def _best(
    rows: NDArray[np.int32], sizes: NDArray[np.int32], similarity: NDArray[np.float32], most: int
) -> NDArray[np.intp]:
    """The places of each row's `most` highest above 0. Of equal ones, the earlier."""
    # As a table, which gives each row's least at once. Only those that reach it need ranking.
    table = np.zeros((len(sizes), max(most, sizes.max())), np.float32)
    table[np.arange(table.shape[1], dtype=np.int32) < sizes[:, None]] = similarity
    table.sort()
    least = np.maximum(table[:, -most], np.finfo(np.float32).tiny)
    places = np.flatnonzero(similarity >= least.repeat(sizes))
    # The rows are in order, and a similarity is at most 1, so one sort ranks within every row.
    rows = rows[places]
    order = np.argsort(rows - similarity[places].astype(np.float64) / 2, kind="stable")
    return places[order[np.arange(len(rows)) - np.searchsorted(rows, rows) < most]]


def _numbered(texts: Iterable[str]) -> NDArray[np.int32]:
    """The empty text is 0."""
    numbers = {"": 0}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
