"""What LightRAG's caches and copies hold of a text. This module is a `Caches`."""

from collections.abc import Iterator

from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import Cache, Companion, Leftover
from kgwork._frameworks.lightrag.model_cache import extractions as extractions


def caches(companion: Companion) -> dict[str, Cache]:
    return {}


def leftovers(companion: Companion, table: str, forgotten: Forgotten) -> Iterator[Leftover]:
    yield from ()
