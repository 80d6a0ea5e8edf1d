"""For what is held in memory in bulk, and is seldom read."""

from functools import cache
from typing import Any, NamedTuple

from kgwork._base.deferred import pa


class Compressed(NamedTuple):
    content: bytes
    size: int  # before


def compress(content: bytes) -> Compressed:
    return Compressed(_codec().compress(content).to_pybytes(), len(content))


def decompress(compressed: Compressed) -> bytes:
    content: bytes = _codec().decompress(*compressed, asbytes=True)
    return content


@cache
def _codec() -> Any:
    return pa.Codec("zstd", 1)
