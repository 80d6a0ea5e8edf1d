"""LightRAG's cache of a model's answers: whose each row is, and what a forget leaves of it."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from functools import cached_property

from kgwork._frameworks.companions.forgotten import Extracted, Forgotten, Names
from kgwork._frameworks.companions.protocol import Companion, CompanionRow, Rows
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.answers import extracted_in
from kgwork._frameworks.lightrag.rows import is_texts

# Where the prompts had the chunk, in the versions whose rows name none.
_EARLY_INPUT = re.compile(r"-Real Data-.*?\nText:\s(.*)\n#{22}\nOutput:", re.DOTALL)


class GraphNames(Container[str]):
    """Only an early version's answers need them, so they are read when one is first asked for."""

    def __init__(self, companion: Companion, forgotten: Forgotten) -> None:
        self._companion, self._forgotten = companion, forgotten

    def __contains__(self, name: object) -> bool:
        return name in self._names

    @cached_property
    def _names(self) -> set[object]:
        listed = [*self._forgotten.touched, *(n for own in self._forgotten.sources for n in own.stated)]
        vectors = self._companion.scan(files.ENTITY_VECTORS).values()
        return {*(name for names in listed for name in names), *(row.get("entity_name") for row in vectors)}


def extractions(
    companion: Companion, chunks: Collection[str], forgotten: Forgotten
) -> dict[str, list[Extracted]]:
    if not (chunks and (cache := companion.scan(files.MODEL_CACHE))):
        return {}
    stored, known = companion.scan(files.TEXT_CHUNKS), GraphNames(companion, forgotten)
    found = {}
    for chunk, keys in rows_by_chunk(cache, {key: stored[key] for key in chunks if key in stored}).items():
        rounds = sorted((cache[key] for key in keys if _type_of(cache[key]) == "extract"), key=_time)
        if answers := [extracted_in(_text(row, "return"), known) for row in rounds]:
            found[chunk] = _best_of(answers)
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
        elif text := _text(row, "content").strip():
            unlisted[text].append(chunk)
    texts = {chunk: text for text, own in unlisted.items() for chunk in own}
    for key, row in cache.items() if unlisted else ():
        if not (chunk := _text(row, "chunk_id")):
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
    prompt = _text(row, "original_prompt")
    if prompt.startswith("[{"):
        try:
            prompt = str(json.JSONDecoder().raw_decode(prompt)[0][0]["content"])
        except (ValueError, LookupError, RecursionError):
            return ""
    return match[1].strip() if (match := _EARLY_INPUT.search(prompt)) else ""


def _quotes(row: CompanionRow, text: str) -> bool:
    return any(spelling in _text(row, "original_prompt") for spelling in _spellings(text))


def _spellings(text: str) -> Iterator[str]:
    """A prompt has earlier messages and descriptions as JSON."""
    yield from dict.fromkeys([text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1]])


def _type_of(row: CompanionRow) -> str:
    return _text(row, "cache_type") or "extract"


def _time(row: CompanionRow) -> tuple[str, int]:
    """Within one second, the later round has the longer prompt."""
    return str(row.get("create_time") or ""), len(_text(row, "original_prompt"))


def _text(row: CompanionRow, field: str) -> str:
    return value if isinstance(value := row.get(field), str) else ""
