"""Which rows of GraphRAG's cache a forget takes, and what the others say.

A summary, a report and an embedding do not say what they were made of. So each stays only while the tables
still have it, as part of something that the forget leaves alone.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from kgwork._base.sentences import words_in
from kgwork._frameworks.companions.files import file_row
from kgwork._frameworks.companions.forgotten import Extracted
from kgwork._frameworks.companions.protocol import Leftover
from kgwork._frameworks.companions.traces import Traces
from kgwork._frameworks.graphrag.caches import answers
from kgwork._frameworks.graphrag.caches.answers import Answer, Record
from kgwork._frameworks.graphrag.caches.owners import Attribution
from kgwork._frameworks.graphrag.caches.remaining import Remaining
from kgwork._frameworks.graphrag.lance import CHUNK_VECTORS, ENTITY_VECTORS, REPORT_VECTORS, LanceTables

Contents = Iterable[tuple[str, bytes]]

# The steps, by their default names. Under another name, a row is known by its content alone.
_EXTRACTING = "extract_graph", "extract_claims", "entity_extraction", "claim_extraction"
_OTHERS = "summarize_descriptions/", "community_reporting/", "text_embedding/"
_TELLING_WORDS = 2  # one may be the model's own


def may_be_extraction(key: str) -> bool:
    return not key.startswith(_OTHERS)


class ModelCache:
    def __init__(self, remaining: Remaining, lance: LanceTables, parsed: dict[bytes, Answer]) -> None:
        """`parsed` keeps the extractions, which one audit reads twice."""
        self._remaining, self._lance, self._parsed = remaining, lance, parsed
        self._attribution = Attribution(remaining)
        self._traces = Traces(remaining.forgotten)

    def extractions(self, rows: Contents, chunks: Collection[str]) -> dict[str, list[Extracted]]:
        remaining = self._remaining
        wanted = {item for key in chunks for item in remaining.citations.get(key, ())}
        owned = defaultdict(list)
        for _, content in rows:
            answer = None if answers.is_embedding(content) else answers.answer_in(content)
            self._parsed |= {content: answer} if answer else {}
            records = [record for record in answer.records if record.extracted] if answer else []
            if not wanted.isdisjoint(self._attribution.items(records)):
                losing, certain = self._attribution.owners(records)
                if certain and certain in chunks and (kept := self._kept(records, losing)):
                    owned[certain].append(kept)
        return {key: list(self._as_indexed(key, own)) for key, own in owned.items()}

    def leftovers(self, rows: Contents) -> Iterator[Leftover]:
        prose, extracting = [], set(_EXTRACTING)
        for key, content in rows:
            if not answers.is_cached(content):
                continue
            if answers.is_embedding(content):
                if not self._vectors.issuperset(answers.fingerprints_in(content)):
                    yield Leftover(key)
            elif not (answer := self._parsed.pop(content, None) or answers.answer_in(content)):
                yield Leftover(key)
            elif answer.records:
                extracting.add(_step(key))
                losing = (
                    [] if self._are_claims_that_stay(answer) else self._attribution.losing(answer.records)
                )
                yield from self._cleaned(key, answer, self._kept(answer.records, losing))
            elif self._is_in_tables(answer.text):
                yield from self._cleaned(key, answer, [])
            else:
                prose.append((key, answer))
        for key, answer in prose:  # such as the answer that there is nothing more to extract
            if _step(key) in extracting and may_be_extraction(key) and not self._tells(answer.text):
                yield from self._cleaned(key, answer, [])
            else:
                yield Leftover(key)

    def _kept(self, records: list[Record], losing: list[str]) -> list[Record]:
        remaining = self._remaining
        sources = [remaining.losing[key] for key in losing]
        if any(source.goes for source in sources):
            return []
        lost = {remaining.item(tuple(map(answers.name_of, names))) for s in sources for names in s.stated}
        return [
            record
            for record in records
            if lost.isdisjoint(map(remaining.item, record.items)) and not remaining.mentions(record.line)
        ]

    def _cleaned(self, key: str, answer: Answer, kept: list[Record]) -> Iterator[Leftover]:
        is_named = self._remaining.mentions(answer.text)
        if kept != answer.records or is_named:
            can_be_edited = kept and kept != answer.records and not isinstance(answer.stored["result"], list)
            yield Leftover(key, file_row(answer.rewritten(kept)) if can_be_edited else None)
        elif (request := answer.request) and self._traces.has_passage(request):
            yield Leftover(key, file_row(answer.rewritten(kept)))

    def _as_indexed(self, chunk: str, rows: list[list[Record]]) -> Iterator[Extracted]:
        """The cache may also have rows from another prompt. The tables say how many lines were used."""
        left = self._remaining.citations[chunk].copy()
        for records in sorted(
            rows, key=lambda own: -sum(item in left for item in self._attribution.items(own))
        ):
            for record in records:
                if record.extracted and left[item := self._remaining.item(record.extracted.names)] > 0:
                    left[item] -= 1
                    yield record.extracted

    def _are_claims_that_stay(self, answer: Answer) -> bool:
        if any(record.extracted for record in answer.records):
            return False
        return bool(
            set.intersection(*(self._remaining.claims.get(r.description, set()) for r in answer.records))
        )

    def _is_in_tables(self, text: str) -> bool:
        if text.strip() in self._descriptions:
            return True
        try:
            report = json.loads(text[text.find("{") : text.rfind("}") + 1])
            findings = (finding["explanation"] for finding in report["findings"])
            parts = [report["summary"], *findings]
            return any(
                all(part in whole for part in parts) for whole in self._reports.get(report["title"], ())
            )
        except (ValueError, LookupError, TypeError, RecursionError):
            return False

    def _tells(self, text: str) -> bool:
        text = text.replace(answers.COMPLETE, " ")
        words = words_in(text)
        is_telling = (
            len(words) >= _TELLING_WORDS and len(self._attribution.only_forgotten(words)) >= _TELLING_WORDS
        )
        return is_telling or self._traces.alludes(text)

    @cached_property
    def _descriptions(self) -> set[str]:
        return {(row.get("description") or "").strip() for row in self._remaining.untouched}

    @cached_property
    def _reports(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for row in self._remaining.reports:
            found[row.get("title", "")].append(row.get("full_content") or "")
        return found

    @cached_property
    def _vectors(self) -> set[bytes]:
        remaining = self._remaining
        staying = {
            ENTITY_VECTORS: {row["id"] for row in remaining.untouched if "id" in row},
            CHUNK_VECTORS: remaining.texts.keys() - remaining.losing.keys(),
            REPORT_VECTORS: {row.get("id") for row in remaining.reports},
        }
        return {
            answers.fingerprint(vector)
            for table, keys in staying.items()
            for key, vector in self._lance.vectors(table)
            if key in keys
        }


def _step(key: str) -> str:
    return key.rpartition("/")[0]
