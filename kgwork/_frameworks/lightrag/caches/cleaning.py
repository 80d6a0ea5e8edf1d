"""What LightRAG's caches and copies hold of a text. This module is a `Caches`."""

import glob
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import Cache, Companion, Leftover
from kgwork._frameworks.companions.traces import Traces, text_in
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.caches import model_cache, nano_reports, server_files
from kgwork._frameworks.lightrag.caches.extractions import extractions as extractions
from kgwork._frameworks.lightrag.caches.extractions import field_of
from kgwork._frameworks.lightrag.rows import SEPARATOR, names_in


class _Kind(NamedTuple):
    tables: list[str]  # patterns
    leftovers: Callable[[Companion, str, Traces], Iterator[Leftover]]
    title: str
    reason: str


def caches(companion: Companion) -> dict[str, Cache]:
    tables = sorted(companion.tables())
    return {
        table: Cache(kind.title.format(table), kind.reason)
        for kind in _KINDS
        for table in tables
        if _is_of(kind, table) and (table != server_files.UNFINISHED or companion.scan(table))
    }


def leftovers(companion: Companion, table: str, forgotten: Forgotten) -> Iterator[Leftover]:
    (kind,) = (kind for kind in _KINDS if _is_of(kind, table))
    return kind.leftovers(companion, table, Traces(forgotten))


def _is_of(kind: _Kind, table: str) -> bool:
    return any(fnmatchcase(table, pattern) for pattern in kind.tables)


def _parse_cache(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    """A row names its document by a hash of the content, although the user may have given it another id."""
    others = companion.scan(files.DOC_STATUS).keys() - traces.documents
    for key, row in companion.scan(table).items():
        document = field_of(row, "doc_id")
        holds = traces.mentions if document in others else traces.holds
        if document in traces.documents or holds(text_in(row)):
            yield Leftover(key)


def _other_vectors(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    """No new vector can be made for them, since theirs is not the model in use."""
    stored = companion.scan(files.TEXT_CHUNKS)
    for key, row in companion.scan(table).items():
        names = names_in([row.get("src_id"), row.get("tgt_id")]) or names_in(row.get("entity_name"))
        cited = field_of(row, "source_id").split(SEPARATOR) if names else [key]
        lost = [chunk for chunk in cited if chunk not in stored]  # the table may be older than the chunks
        text, is_old_chunk = field_of(row, "content"), lost and not names
        if (
            names in traces.touched
            or any(map(traces.chunk_goes, cited) if names else [key in traces.chunks])
            or any(map(traces.is_forgotten_id, lost))
            or (is_old_chunk and field_of(row, "full_doc_id") in traces.documents)
            or (traces.holds if lost else traces.mentions)(text)
        ):
            yield Leftover(key)


_KINDS = (
    _Kind(
        [files.MODEL_CACHE],
        model_cache.leftovers,
        "The model's cache",
        "It loses what was extracted from the forgotten text, the summaries that drew on it, and all "
        "cached questions and answers. The other extractions stay: LightRAG's own delete needs them.",
    ),
    _Kind(
        ["lightrag_vdb_*", *files.FAISS.values()],
        _other_vectors,
        "A second set of vectors: {}",
        "It loses the rows of all that is removed or rewritten. If LightRAG is to use it again, "
        f"run `{files.REBUILD_VECTORS}` first.",
    ),
    _Kind(
        [files.PARSE_CACHE],
        _parse_cache,
        "RAG-Anything's parse cache",
        "It loses the documents that hold the forgotten text.",
    ),
    _Kind(
        [files.NANO_REPORTS],
        nano_reports.leftovers,
        "nano-graphrag's community reports",
        "Each that drew on the forgotten text is made of the surviving sentences that name its members, "
        "until the next insert writes it anew.",
    ),
    _Kind(
        [f"*{server_files.PARSED}"],
        server_files.parsed_leftovers,
        "What LightRAG parsed: {}",
        "The folders of the documents that hold the forgotten text go. Your own input files stay.",
    ),
    _Kind(
        [f"*{server_files.LOG}"],
        server_files.log_leftovers,
        "LightRAG's log: {}",
        "An entry loses its message if that is of a question, or names what is removed or rewritten.",
    ),
    _Kind(
        [glob.escape(server_files.UNFINISHED)],
        server_files.unfinished_leftovers,
        "LightRAG's temporary files",
        "They are copies of its stores, which it left when it was killed, and never reads.",
    ),
)
