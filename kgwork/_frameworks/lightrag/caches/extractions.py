"""Which rows of LightRAG's cache are a chunk's own, and what a model extracted from it there."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from functools import cached_property

from kgwork._frameworks.companions.forgotten import Extracted, Forgotten, Names
from kgwork._frameworks.companions.protocol import Companion, CompanionRow, Rows
from kgwork._frameworks.companions.traces import Traces
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.caches.answers import extracted_in
from kgwork._frameworks.lightrag.rows import SEPARATOR, is_texts, vector_handle

# Where the prompts had the chunk, in the versions whose rows name none.
_EARLY_INPUT = re.compile(r"-Real Data-.*?\nText:\s(.*)\n#{22}\nOutput:", re.DOTALL)


class GraphNames(Container[str]):
    """Only an early version's answers need them, so they are read when one is first asked for."""

    def __init__(self, companion: Companion, traces: Traces) -> None:
        self._companion, self._touched = companion, traces.touched

    def __contains__(self, name: object) -> bool:
        return name in self._names

    @cached_property
    def items(self) -> set[Names]:
        """The graph's entities and facts, as far as its stores list them."""
        scan = self._companion.scan
        tracked = (key for table in (files.ENTITY_CHUNKS, files.RELATION_CHUNKS) for key in scan(table))
        if items := {tuple(key.split(SEPARATOR)) for key in tracked}:
            return items
        tables = files.ENTITY_VECTORS, files.FACT_VECTORS
        handles = (vector_handle(table, row) for table in tables for row in scan(table).values())
        return {handle for handle in handles if isinstance(handle, tuple)}

    @cached_property
    def _names(self) -> set[str]:
        return {name for names in (*self._touched, *self.items) for name in names}


def extractions(
    companion: Companion, chunks: Collection[str], forgotten: Forgotten
) -> dict[str, list[Extracted]]:
    """Without what was worded from a sentence that its chunk loses."""
    if not (chunks and (cache := companion.scan(files.MODEL_CACHE))):
        return {}
    stored, traces = companion.scan(files.TEXT_CHUNKS), Traces(forgotten)
    known, found = GraphNames(companion, traces), {}
    for chunk, keys in rows_by_chunk(cache, {key: stored[key] for key in chunks if key in stored}).items():
        rounds = sorted((cache[key] for key in keys if type_of(cache[key]) == "extract"), key=_time)
        if answers := [extracted_in(field_of(row, "return"), known) for row in rounds]:
            found[chunk] = _best_of(
                [[one for one in own if not traces.taints(chunk, one)] for own in answers]
            )
    return found


def rows_by_chunk(cache: Rows, chunks: Rows) -> dict[str, list[str]]:
    """The keys of the rows that were certainly made of these chunks, as they are now.

    A chunk's own list comes first. Chunks with equal text share rows, and an id that is no hash of the text
    may have belonged to an earlier version of the document, whose rows LightRAG has left.
    """
    found: dict[str, list[str]] = defaultdict(list)
    unlisted: dict[str, list[str]] = defaultdict(list)  # by text
    for chunk, row in chunks.items():
        if is_texts(listed := row.get("llm_cache_list")) and listed:
            found[chunk] = [key for key in dict.fromkeys(listed) if key in cache]
        elif text := field_of(row, "content").strip():
            unlisted[text].append(chunk)
    texts = {chunk: text for text, own in unlisted.items() for chunk in own}
    for key, row in cache.items() if unlisted else ():
        if not (chunk := field_of(row, "chunk_id")):
            for chunk in unlisted.get(_early_input(row), ()):
                found[chunk].append(key)
        elif chunk in texts and (chunk.startswith("chunk-") or _quotes(row, texts[chunk])):
            found[chunk].append(key)
    return found


def _best_of(answers: list[list[Extracted]]) -> list[Extracted]:
    """Of what several rounds say of one item, LightRAG keeps that of the round which says the most."""
    best: dict[Names, list[Extracted]] = {}
    for answer in answers:
        own: dict[Names, list[Extracted]] = defaultdict(list)
        for extracted in answer:
            own[extracted.names].append(extracted)
        for names, found in own.items():
            if names not in best or len(found[0].description) > len(best[names][0].description):
                best[names] = found
    return [extracted for found in best.values() for extracted in found]


def _early_input(row: CompanionRow) -> str:
    """A later round's prompt begins with the earlier messages, as JSON."""
    prompt = field_of(row, "original_prompt")
    if prompt.startswith("[{"):
        try:
            prompt = str(json.JSONDecoder().raw_decode(prompt)[0][0]["content"])
        except (ValueError, LookupError, RecursionError):
            return ""
    return match[1].strip() if (match := _EARLY_INPUT.search(prompt)) else ""


def _quotes(row: CompanionRow, text: str) -> bool:
    return any(spelling in field_of(row, "original_prompt") for spelling in _spellings(text))


def _spellings(text: str) -> Iterator[str]:
    """A prompt has earlier messages and descriptions as JSON."""
    yield from dict.fromkeys([text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1]])


def type_of(row: CompanionRow) -> str:
    return field_of(row, "cache_type") or "extract"


def _time(row: CompanionRow) -> tuple[str, int]:
    """Within one second, the later round has the longer prompt."""
    return str(row.get("create_time") or ""), len(field_of(row, "original_prompt"))


def field_of(row: CompanionRow, field: str) -> str:
    return value if isinstance(value := row.get(field), str) else ""
