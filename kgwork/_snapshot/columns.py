"""How to read a snapshot's frames: row by row, by id, or for the rows that have a property."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from kgwork._base.arrays import Mask, Numbers, Places, narrow, numbers, pages
from kgwork._base.deferred import pa, pd
from kgwork._graph.model import Relationship
from kgwork._graph.values import Value

if TYPE_CHECKING:
    from kgwork._snapshot.property_column import PropertyColumn

T = TypeVar("T")


def rows(frame: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's id and these columns, as plain Python values. They are made a page at a time."""
    arrays = frame.index.array, *(frame[column].array for column in columns)
    in_pages = (zip(*(_values(array[page]) for array in arrays), strict=True) for page in pages(len(frame)))
    return chain.from_iterable(in_pages)


def _values(array: Any) -> Iterable[Any]:
    """With None, where pandas has its NA or NaN."""
    if isinstance(array.dtype, pd.ArrowDtype):
        return cast("list[Any]", pa.array(array).to_pylist())
    if isinstance(array, pd.Categorical):
        return map([*array.categories, None].__getitem__, array.codes.tolist())
    return cast("list[Any]", np.asarray(array).tolist()) if array.dtype.name != "properties" else array


def categorical(values: Iterable[Hashable], codes: Numbers) -> Any:
    """Each code is a place among the values. Those may repeat, and None stands for a missing one."""
    known: dict[Hashable, int] = {}
    renumbered = numbers(-1 if value is None else known.setdefault(value, len(known)) for value in values)
    categories = pd.Index(list(known), dtype=object, tupleize_cols=False)
    return pd.Categorical.from_codes(narrow(renumbered)[codes], categories)


def coded(column: pd.Series) -> tuple[list[Any], Numbers]:
    """The distinct values of a categorical column, and each row's place among them. The last is None."""
    return [*column.cat.categories, None], cast("Numbers", column.array.codes)


def ids(frame: pd.DataFrame) -> set[int]:
    return set(frame.index.tolist())


def relationships_of(frame: pd.DataFrame) -> list[Relationship]:
    return [Relationship(*row) for row in rows(frame, "type", "start", "end", "properties")]


def ends_of(relationships: pd.DataFrame) -> tuple[Numbers, Numbers]:
    return relationships["start"].to_numpy(), relationships["end"].to_numpy()


def properties_in(frame: pd.DataFrame) -> PropertyColumn:
    return cast("PropertyColumn", frame["properties"].array)


def have(frame: pd.DataFrame, *names: str | None) -> Mask:
    """Which rows have one of these properties."""
    return properties_in(frame).have(names)


def having(frame: pd.DataFrame, *names: str | None) -> pd.DataFrame:
    """The rows that have one of these properties."""
    return part_of(frame, have(frame, *names))


def part_of(frame: pd.DataFrame, chosen: Mask) -> pd.DataFrame:
    """Rows that follow each other are not copied."""
    first, count = int(chosen.argmax()) if len(chosen) else 0, int(chosen.sum())
    return frame.iloc[first : first + count] if chosen[first : first + count].all() else frame[chosen]


def labelled(nodes: pd.DataFrame, *labels: str | None) -> Mask:
    """Which nodes have one of these labels."""
    combinations, places = coded(nodes["labels"])
    return np.array([any(label in labels for label in own or ()) for own in combinations], bool)[places]


def values_of(frame: pd.DataFrame, name: str | None) -> Iterator[tuple[int, Value]]:
    """The id of each row that has this property, with its value."""
    return ((number, values[name]) for number, values in rows(having(frame, name), "properties"))


def texts_in(column: pd.Series) -> Any:
    """A column of text, as one Arrow array."""
    texts = pa.array(column.array)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def text_column(pieces: Sequence[Any]) -> Any:
    """For a frame, from Arrow arrays."""
    return pd.arrays.ArrowExtensionArray(pa.concat_arrays([as_texts([]), *pieces]))


def as_texts(texts: Sequence[str | None]) -> Any:
    return pa.array(texts, pa.large_string())


class ById(Mapping[int, T]):
    """Looks like a dict, and makes each value when it is asked for. A frame is slow at that."""

    def __init__(self, ids: Numbers, place_of: Callable[[int], int], at: Callable[[int], T]) -> None:
        self._ids, self._place_of, self._at = ids, place_of, at

    def __getitem__(self, number: int) -> T:
        try:
            place = self._place_of(number)
        except TypeError:  # None is no id
            raise KeyError(number) from None
        return self._at(place)

    def __contains__(self, number: Any) -> bool:
        try:
            return self._place_of(number) >= 0
        except (KeyError, TypeError):
            return False

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self._ids[page].tolist() for page in pages(len(self)))

    def __len__(self) -> int:
        return len(self._ids)

    def values(self) -> Iterator[T]:  # type: ignore[override]
        return map(self._at, range(len(self)))

    def items(self) -> Iterator[tuple[int, T]]:  # type: ignore[override]
        return zip(self, self.values(), strict=True)


def column_by_id(nodes: pd.DataFrame, places: Places, name: str) -> Mapping[int, Any]:
    by_id = partial(ById, nodes.index.to_numpy(), places.__getitem__)
    if name == "properties":
        return by_id(properties_in(nodes).at)
    if isinstance(nodes[name].dtype, pd.ArrowDtype):
        texts = texts_in(nodes[name])
        return by_id(lru_cache(64)(lambda place: texts[place].as_py()))
    values, codes = coded(nodes[name])
    return by_id(lambda place: values[codes.item(place)])


def relationship_at(frame: pd.DataFrame) -> Callable[[int], Relationship]:
    """It gives the one at a place in the frame."""
    every, (starts, ends), properties = frame.index.to_numpy(), ends_of(frame), properties_in(frame)
    types, codes = coded(frame["type"])
    return lambda n: Relationship(
        every.item(n), types[codes.item(n)], starts.item(n), ends.item(n), properties.at(n)
    )


def relationships_by_id(frame: pd.DataFrame) -> Mapping[int, Relationship]:
    every = frame.index.to_numpy()
    in_order = every.data

    def place_of(number: int) -> int:
        if (place := bisect_left(in_order, number)) == len(in_order) or in_order[place] != number:
            raise KeyError(number)
        return place

    return ById(every, place_of, relationship_at(frame))
