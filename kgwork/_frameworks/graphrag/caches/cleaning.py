"""What GraphRAG's caches and copies hold of a text. This module is a `Caches`."""

from collections.abc import Collection
from itertools import chain

from kgwork._frameworks.companions.forgotten import Extracted, Forgotten
from kgwork._frameworks.companions.protocol import Cache, Companion, Leftover
from kgwork._frameworks.companions.traces import Traces
from kgwork._frameworks.graphrag import stores
from kgwork._frameworks.graphrag.caches import copies, logs
from kgwork._frameworks.graphrag.caches.model_cache import ModelCache, may_be_extraction
from kgwork._frameworks.graphrag.caches.remaining import Remaining
from kgwork._frameworks.graphrag.stores import ProjectStores

_ANSWERS = (
    "What the model extracted from the forgotten text goes, with the summaries, reports and embeddings of "
    "all that it touched. The other extractions stay."
)
_CACHES = {
    stores.CACHE: Cache("The model's cache", _ANSWERS),
    stores.CACHE_DATABASE: Cache("The model's cache in SQLite", _ANSWERS),
    stores.SNAPSHOTS: Cache(
        "Snapshots", "Those that hold anything forgotten are removed. GraphRAG never reads them."
    ),
    stores.UPDATES: Cache(
        "The copies that updates have left",
        "Each that holds anything forgotten is removed. GraphRAG never reads it again.",
    ),
    stores.UNUSED_VECTORS: Cache(
        "Vector tables that no search reads", "They have the text of their rows, so they are removed."
    ),
    stores.LOGS: Cache(
        "Logs", "An entry loses its message if that is an answer, or may repeat the forgotten text."
    ),
}


def caches(companion: Companion) -> dict[str, Cache]:
    """In a project, an index or an update may make the first of its kind between the audit and the apply."""
    if not isinstance(companion, ProjectStores):
        return {}
    filled = {table for table, files in companion.files.items() if any(files.keys())}
    filled |= {stores.LOGS} if companion.logs and companion.logs.paths() else set()
    expected = companion.tables() - {stores.UNUSED_VECTORS} if companion.project.cache else set()
    return {table: cache for table, cache in _CACHES.items() if table in expected | filled}


def leftovers(companion: Companion, table: str, forgotten: Forgotten) -> list[Leftover]:
    assert isinstance(companion, ProjectStores)
    if table == stores.LOGS:
        return list(logs.leftovers(companion.scan(table), Traces(forgotten)))
    if rows := companion.answers.get(table):
        found = list(_model_cache(companion, forgotten).leftovers(rows.contents()))
    else:
        rows = files = companion.files[table]
        match table:
            case stores.SNAPSHOTS:
                found = list(copies.snapshot_leftovers(files, Traces(forgotten)))
            case stores.UPDATES:
                found = list(copies.update_leftovers(files, Traces(forgotten)))
            case _:
                found = list(map(Leftover, files.keys()))
    rows.require_small(key for key, _ in found)
    return found


def extractions(
    companion: Companion, chunks: Collection[str], forgotten: Forgotten
) -> dict[str, list[Extracted]]:
    if not (isinstance(companion, ProjectStores) and companion.answers and chunks):
        return {}
    rows = chain.from_iterable(table.contents(may_be_extraction) for table in companion.answers.values())
    return _model_cache(companion, forgotten).extractions(rows, set(chunks))


def _model_cache(companion: ProjectStores, forgotten: Forgotten) -> ModelCache:
    return ModelCache(Remaining(companion.project.output, forgotten), companion.lance, companion.parsed)
