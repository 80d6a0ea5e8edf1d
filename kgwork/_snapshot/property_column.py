"""The column `properties` of a snapshot's frames. It holds them packed, and makes a dict when one is read.

A dict for each element would take ten times the memory. This module imports pandas, which is slow.
"""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from kgwork._base.arrays import Mask, Numbers, pages
from kgwork._base.compression import Compressed, compress, decompress
from kgwork._graph.values import Properties

_BLOCK = 32  # rows that are compressed together. To read one of them, all are unpacked.
_KEPT_BLOCKS, _KEPT_ROWS, _AT_ONCE = 256, 2_048, 2_000

_encode_lines = msgspec.json.Encoder().encode_lines
_decoder = msgspec.json.Decoder(dict)


class PackedProperties:
    """Rows of JSON, each known by its place. Place 0 stands for all that have no properties."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, ...], int] = {}  # each combination that some row has, numbered
        self.names_of_row = array("i")
        self._blocks: list[Compressed] = []
        self._pack([{}])
        self._begin_keeping()

    def __getstate__(self) -> tuple[Any, ...]:
        return self.names, self.names_of_row, self._blocks

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.names, self.names_of_row, self._blocks = state
        self._begin_keeping()

    def _begin_keeping(self) -> None:
        # Callers come back to one row, which may be a community's list of all its members.
        self.row = lru_cache(_KEPT_ROWS)(self._row)
        self._lines = lru_cache(_KEPT_BLOCKS)(self._lines_of)

    def add(self, rows: Sequence[Properties]) -> NDArray[np.int32]:
        """Returns their places."""
        has_any, filled = np.fromiter(map(bool, rows), bool, len(rows)), list(filter(None, rows))
        places = np.where(has_any, np.cumsum(has_any) + (len(self.names_of_row) - 1), 0)
        self._pack(filled)
        return places.astype(np.int32)

    def _pack(self, rows: list[Properties]) -> None:
        rows += [{}] * (-len(rows) % _BLOCK)  # a block is always full
        self.names_of_row.extend([self.names.setdefault(tuple(row), len(self.names)) for row in rows])
        for first in range(0, len(rows), _BLOCK):
            self._blocks.append(compress(_encode_lines(rows[first : first + _BLOCK])))

    def rows(self, places: Numbers) -> list[Properties]:
        blocks, at = np.unique(places // _BLOCK, return_inverse=True)
        lines = list(chain.from_iterable(map(self._lines, blocks.tolist())))
        wanted = map(lines.__getitem__, (at * _BLOCK + places % _BLOCK).tolist())
        return _decoder.decode_lines(b"\n".join(wanted))

    def _row(self, place: int) -> Properties:
        return _decoder.decode(self._lines(place // _BLOCK)[place % _BLOCK])

    def _lines_of(self, block: int) -> list[bytes]:
        return decompress(self._blocks[block]).split(b"\n")[:-1]


class _PropertiesType(ExtensionDtype):
    name, type = "properties", dict

    @classmethod
    def construct_array_type(cls) -> Any:
        return PropertyColumn


class PropertyColumn(ExtensionArray):
    """A part of a frame copies only the places of its rows."""

    dtype = _PropertiesType()

    def __init__(self, packed: PackedProperties, places: NDArray[np.int32]) -> None:
        self._packed, self._places = packed, places

    def have(self, names: Collection[str | None]) -> Mask:
        """Which rows have one of these properties. None is unpacked to tell."""
        fits = np.array([any(name in names for name in own) for own in self._packed.names])
        if not fits.any():
            return np.zeros(len(self), bool)
        return fits[np.frombuffer(self._packed.names_of_row, np.intc)[self._places]]

    def at(self, position: int) -> Properties:
        return self._packed.row(self._places.item(position))

    def tolist(self) -> list[Properties]:
        return list(self)

    def __iter__(self) -> Iterator[Properties]:
        return chain.from_iterable(
            self._packed.rows(self._places[page]) for page in pages(len(self), _AT_ONCE)
        )

    # What pandas asks of a column.

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, int | np.integer):
            return self.at(int(item))
        return PropertyColumn(self._packed, self._places[item])

    def take(self, indexer: Any, *, allow_fill: bool = False, fill_value: Any = None) -> PropertyColumn:
        return PropertyColumn(self._packed, self._places.take(indexer))

    def copy(self) -> PropertyColumn:
        return PropertyColumn(self._packed, self._places)

    def isna(self) -> Mask:
        return np.zeros(len(self), bool)

    @property
    def nbytes(self) -> int:
        return self._places.nbytes
