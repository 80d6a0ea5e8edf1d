"""What a store tells of the vectors in a property, without handing over their values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Measured(NamedTuple):
    ids: NDArray[np.int64]  # of the elements that have the property
    lengths: NDArray[np.int32]  # 0 for a value that is no list
    unusable: NDArray[np.bool_]  # it is all zeros, or has something that is not a number


def measured(ids: ArrayLike, signed_lengths: ArrayLike) -> Measured:
    """A store gives the length of an unusable vector as negative, so that one number says both."""
    signed = np.asarray(signed_lengths, np.int32)
    return Measured(np.asarray(ids, np.int64), np.abs(signed), signed < 0)


def joined(pages: Iterable[Measured]) -> Measured:
    return Measured(*map(np.concatenate, zip(measured([], []), *pages, strict=True)))
