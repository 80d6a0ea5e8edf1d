"""Extracted properties as a graph can store them, and citations."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kgwork._base.text import as_json
from kgwork._commit.input.extraction import LONGEST_KEY, Chunk, Entity, ExtractedRelationship
from kgwork._commit.input.notes import Notes
from kgwork._graph.values import Properties, Value
from kgwork._provenance.contributions import LISTS

EXTRACTION_METHOD = "ai_extraction"
CITED = ("chunk_id", "chunk_index", "sent_ref", "context_snippet", "confidence", "justification")

_RESERVED_PREFIXES = ("[", "kgwork_", "__")
_SENTENCES = re.compile(r"\s*S(\d{1,9})(?:\s*[-\u2013]\s*S?(\d{1,9}))?\s*", re.IGNORECASE | re.ASCII)


def storable(given: Mapping[str, Any], reserved: Collection[str], where: str, notes: Notes) -> Properties:
    """A property under a name that means something else here gets another name, so that it is not lost."""
    properties = {}
    for name, value in given.items():
        if len(name) > LONGEST_KEY or "\0" in name:
            notes["fields_invalid"].append(f"{where}.properties (the name {name[:40]!r})")
            continue
        if (value := stored_value(name, value)) is None:
            continue
        if name in reserved or name.startswith(_RESERVED_PREFIXES) or not name.strip():
            renamed = f"extracted_{name}"
            while renamed in given:
                renamed = f"extracted_{renamed}"
            notes["names_reserved"].append(f"{where}.properties.{name}, now {renamed}")
            name = renamed
        properties[name] = value
    return properties


def stored_value(name: str, value: Any) -> Value:
    if name in LISTS:
        items = value if type(value) is list else [value]
        return list(dict.fromkeys(_text(item) for item in items if item not in (None, ""))) or None
    if type(value) is list:
        return ", ".join(_text(item) for item in value if item is not None)
    too_large = type(value) is int and not -(2**63) <= value < 2**63
    return as_json(value) if too_large or type(value) is dict else value


def _text(value: object) -> str:
    return value if type(value) is str else as_json(value)


class Citer:
    """Makes the citations of one source."""

    def __init__(self, source: str, chunks: Sequence[Chunk], notes: Notes) -> None:
        self._source, self._chunks, self._notes = source, chunks, notes
        self._known: dict[tuple[int | None, str | None], Properties] = {}

    def cite(self, item: Entity | ExtractedRelationship, field: str, place: int) -> Properties:
        index, reference = item.chunk_index, item.sent_ref
        if (index, reference) not in self._known:
            self._known[index, reference] = self._located(index, reference)
        citation = self._known[index, reference].copy()
        if index is not None and "chunk_id" not in citation:
            self._notes["chunk_indexes_invalid"].append(f"{field}[{place}] ({index})")
        if reference and "context_snippet" not in citation:
            self._notes["sentences_missing"].append(f"{field}[{place}] ({reference})")
        if item.confidence is not None:
            citation["confidence"] = item.confidence
        return citation

    def _located(self, index: int | None, reference: str | None) -> Properties:
        citation: Properties = {"sent_ref": reference} if reference else {}
        index = 0 if index is None and len(self._chunks) == 1 else index
        if index is not None and 0 <= index < len(self._chunks):
            citation |= {"chunk_id": f"{self._source}-c{index}", "chunk_index": index}
            if reference and (snippet := rebuilt(reference, self._chunks[index].sentences or [])):
                citation["context_snippet"] = snippet
        return citation


def rebuilt(reference: str, sentences: Sequence[str]) -> str | None:
    """The text that `S3`, `S2-S4` or `S1; S5` means. One bad part voids it: half a quotation can mislead."""
    chosen: set[int] = set()
    for part in re.split("[,;]", reference):
        if not (found := _SENTENCES.fullmatch(part)):
            return None
        first, last = int(found[1]), int(found[2] or found[1])
        if not 1 <= first <= last <= len(sentences):
            return None
        chosen.update(range(first - 1, last))
    return " ".join(sentences[place].strip() for place in sorted(chosen))
