"""What LightRAG's caches and copies hold of a text. This module is a `Caches`."""

from collections.abc import Iterator

from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import Cache, Companion, Leftover
from kgwork._frameworks.lightrag import files, model_cache
from kgwork._frameworks.lightrag.extractions import extractions as extractions
from kgwork._frameworks.lightrag.traces import Traces

_CACHES = {
    files.MODEL_CACHE: (
        model_cache.leftovers,
        Cache(
            "The model's cache",
            "It loses what was extracted from the forgotten text, the summaries that drew on it, and all "
            "cached questions and answers. The other extractions stay: LightRAG's own delete needs them.",
        ),
    ),
}


def caches(companion: Companion) -> dict[str, Cache]:
    tables = companion.tables()
    return {table: cache for table, (_, cache) in _CACHES.items() if table in tables}


def leftovers(companion: Companion, table: str, forgotten: Forgotten) -> Iterator[Leftover]:
    return _CACHES[table][0](companion, table, Traces(forgotten))
