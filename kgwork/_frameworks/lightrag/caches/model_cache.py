"""What a forget takes out of LightRAG's cache of a model's answers.

LightRAG's own delete rebuilds descriptions from the surviving chunks' extractions. So those stay, and hold
nothing that is forgotten. Its questions have no key by which to tell what they drew on, so they all go.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in
from kgwork._frameworks.companions.forgotten import Extracted, Names
from kgwork._frameworks.companions.protocol import Companion, CompanionRow, Leftover
from kgwork._frameworks.companions.traces import Traces, quoting, text_in
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.caches.answers import extracted_in, rewritten
from kgwork._frameworks.lightrag.caches.extractions import GraphNames, field_of, rows_by_chunk, type_of
from kgwork._frameworks.lightrag.rows import is_texts
from kgwork._graph.values import Properties

_SUMMARY_OF = re.compile(r"^(?:\w+ Name|Entities): (.*)\s+Description List", re.MULTILINE)
_PLAIN_KEYWORD = "related"  # LightRAG drops a fact that has none


def leftovers(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    return _Cleaning(companion, traces).leftovers()


class _Cleaning:
    def __init__(self, companion: Companion, traces: Traces) -> None:
        self._companion, self._traces = companion, traces
        self._cache = companion.scan(files.MODEL_CACHE)
        self._known = GraphNames(companion, traces)
        # As at the audit, whether or not the chunks have changed yet.
        self._chunks = {
            key: row | {"content": traces.chunks[key].text} if key in traces.chunks else row
            for key, row in companion.scan(files.TEXT_CHUNKS).items()
            if not traces.chunk_goes(key)
        }
        self._owners: dict[str, list[str]] = defaultdict(list)
        for chunk, keys in rows_by_chunk(self._cache, self._chunks).items():
            for key in keys:
                self._owners[key].append(chunk)
        self._removed: list[Extracted] = []

    def leftovers(self) -> Iterator[Leftover]:
        summaries = {}
        for key, row in self._cache.items():
            if key in self._owners:
                yield from self._of_surviving_chunk(key, row)
            elif _is_summary(row):
                summaries[key] = row
            elif not self._stays(key, row):
                self._removed += self._extracted(row)
                yield Leftover(key)
        yield from self._summaries(summaries) if summaries else ()

    def _stays(self, key: str, row: CompanionRow) -> bool:
        """For a row of no surviving chunk: a question, or what is left of a deleted or a failed document."""
        traces, chunk = self._traces, field_of(row, "chunk_id")
        if key in self._of_documents:
            return not traces.mentions(text_in(row))
        is_question = key.count(":") == 2 and not key.startswith("default:")
        is_forgotten = traces.is_forgotten_id(chunk) and (chunk in traces.chunks or chunk not in self._chunks)
        if is_question or is_forgotten or type_of(row) != "extract" or traces.holds(text_in(row)):
            return False
        if field_of(row, "original_prompt"):
            return True
        # The first versions and nano-graphrag store only the answer, and no type.
        names = {(name,) for extracted in self._extracted(row) for name in extracted.names}
        return bool(names) and names <= self._known.items and names.isdisjoint(self._touched_names)

    def _of_surviving_chunk(self, key: str, row: CompanionRow) -> Iterator[Leftover]:
        traces, owners, edits = self._traces, self._owners[key], Properties()
        changed = [chunk for chunk in owners if traces.loses_sentences(chunk)]
        if type_of(row) != "extract":  # what a model saw in a picture or a table
            yield from [Leftover(key)] if changed or traces.mentions(text_in(row)) else ()
            return
        answer, prompt = field_of(row, "return"), field_of(row, "original_prompt")
        if changed or traces.mentions(answer):
            edits["return"] = self._cleaned(answer, (changed or owners)[0])
        # LightRAG never reads a prompt again. It only repeats the chunk, and any earlier answer.
        if changed or traces.mentions(prompt):
            edits |= {"original_prompt": "", "chunk_id": field_of(row, "chunk_id") or owners[0]}
        # Chunks with equal text share a row, and LightRAG uses it only for the one that it names.
        if traces.chunk_goes(field_of(row, "chunk_id")):
            edits["chunk_id"] = owners[0]
        if edits := {name: value for name, value in edits.items() if row.get(name) != value}:
            yield Leftover(key, edits)

    def _cleaned(self, answer: str, chunk: str) -> str:
        traces = self._traces

        def revised(text: str, extracted: Extracted | None) -> Extracted | bool:
            if extracted is None:
                return not (traces.loses_sentences(chunk) or traces.mentions(text))
            # Of an item that was renamed or merged since, the plan knows only the new name.
            is_unknown = traces.loses_sentences(chunk) and extracted.names not in self._known.items
            if not (is_unknown or traces.taints(chunk, extracted) or traces.mentions(text)):
                return True
            self._removed.append(extracted)
            return self._restated(chunk, extracted) or False

        return rewritten(answer, revised, self._known)

    def _restated(self, chunk: str, extracted: Extracted) -> Extracted | None:
        """In the chunk's surviving sentences. With no line at all, LightRAG's own delete of another
        document would have nothing to rebuild this item from, and would leave that document's text in it.
        """
        left = self._traces.left_of(chunk, field_of(self._chunks[chunk], "content"))
        names = [Mentions([name]) for name in extracted.names]
        own = (one for one in sentences_in(left) if all(name(one) for name in names))
        description = " ".join(" ".join(one for one in own if not self._traces.mentions(one)).split())
        if not description or self._traces.mentions("\n".join([*extracted.names, extracted.type])):
            return None
        return extracted._replace(description=description, keywords=_PLAIN_KEYWORD)

    def _summaries(self, summaries: dict[str, CompanionRow]) -> Iterator[Leftover]:
        """One stays only if it is of an item that the graph has, and that the forget does not touch."""
        untouched = (
            self._known.items - self._traces.touched - {extracted.names for extracted in self._removed}
        )
        subjects = {subject for names in untouched for subject in _as_subjects(names)}
        repeats = quoting(extracted.description for extracted in self._removed)
        for key, row in summaries.items():
            subject, text = _SUMMARY_OF.search(field_of(row, "original_prompt")), text_in(row)
            if not (subject and subject[1] in subjects) or self._traces.holds(text) or repeats(text):
                yield Leftover(key)

    def _extracted(self, row: CompanionRow) -> list[Extracted]:
        return extracted_in(field_of(row, "return"), self._known) if type_of(row) == "extract" else []

    @cached_property
    def _touched_names(self) -> set[Names]:
        return {(name,) for names in self._traces.touched for name in names}

    @cached_property
    def _of_documents(self) -> set[str]:
        """The rows by which the headings of surviving documents were found."""
        lists = (
            metadata.get("smartheading_llm_cache_ids")
            for key, row in self._companion.scan(files.DOC_STATUS).items()
            if key not in self._traces.documents and isinstance(metadata := row.get("metadata"), dict)
        )
        return {key for listed in lists if is_texts(listed) for key in listed}


def _is_summary(row: CompanionRow) -> bool:
    """Early versions gave it the type of an extraction."""
    is_early = type_of(row) == "extract" and not row.get("chunk_id")
    return type_of(row) == "summary" or bool(
        is_early and _SUMMARY_OF.search(field_of(row, "original_prompt"))
    )


def _as_subjects(names: Names) -> list[str]:
    """As a prompt for a summary names an item."""
    return [f"({', '.join(ends)})" for ends in (names, names[::-1])] if len(names) > 1 else list(names)
