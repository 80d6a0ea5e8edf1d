"""What GraphRAG's caches and copies hold of a text. This module is a `Caches`."""

from collections.abc import Collection, Iterator

from kgwork._frameworks.companions.forgotten import Extracted, Forgotten
from kgwork._frameworks.companions.protocol import Cache, Companion, Leftover


def caches(companion: Companion) -> dict[str, Cache]:
    return {}


def leftovers(companion: Companion, table: str, forgotten: Forgotten) -> Iterator[Leftover]:
    yield from ()


def extractions(
    companion: Companion, chunks: Collection[str], forgotten: Forgotten
) -> dict[str, list[Extracted]]:
    return {}
