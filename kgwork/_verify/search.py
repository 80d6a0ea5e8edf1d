"""One pass over all the records, which keeps those that have something sought."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kgwork._base.stop import with_checkpoints
from kgwork._verify.records import SOURCES, Record
from kgwork._verify.sought import Sought, finders_for
from kgwork._verify.words import Hasher, Words, words_of

_WORDS_AT_ONCE = 250_000
_BETWEEN_VALUES = " endofvalue "  # so that no run of words leads from one value into the next
_BETWEEN_KEYS = re.compile(r"<SEP>|\n")


class Hit(NamedTuple):
    record: Record
    found: dict[int, Words]  # by hash. A vector has no words.


class Searched(NamedTuple):
    hasher: Hasher
    hits: list[Hit]
    sources: set[int]  # the hashes of their keys


def search(records: Iterable[Record], every: Sequence[Sought]) -> dict[str, Searched]:
    """One pass for all of them. The result is by salt."""
    finders = finders_for(every)
    results = {salt: Searched(finder.hasher, [], set()) for salt, finder in finders.items()}
    has_vectors = any(sought.terms.get("old vector") for sought in every)
    for batch, texts in _batches(records):
        for salt, finder in finders.items():
            hasher, hits, sources = results[salt]
            for record, found in zip(batch, finder.find(texts), strict=True):
                vectors = map(hasher.of_vector, record.vectors if has_vectors else ())
                found |= {value: () for value in vectors if value and value in finder.hashes}
                if found:
                    hits.append(Hit(record._replace(vectors=[], properties={}), found))
                if record.setting in SOURCES:
                    sources.add(hasher.of_text(record.names[0]))
    return results


def _batches(records: Iterable[Record]) -> Iterator[tuple[list[Record], list[list[str]]]]:
    batch, texts, size = [], [], 0
    for record in with_checkpoints(iter(records)):
        batch.append(record)
        texts.append(words_of(_BETWEEN_VALUES.join(record.texts)))
        size += len(texts[-1]) + 100 * len(record.vectors) + 1
        if size >= _WORDS_AT_ONCE:
            yield batch, texts
            batch, texts, size = [], [], 0
    if batch:
        yield batch, texts


def cites(record: Record, keys: set[int], hasher: Hasher) -> bool:
    """Whether it holds the key of one of these sources."""
    parts = (part for text in record.texts for part in _BETWEEN_KEYS.split(text))
    return any(hasher.of_text(part) in keys for part in parts)


def in_its_key(hit: Hit, values: set[int]) -> set[int]:
    """Where an entity goes by its name, each of its sources gave that name, if only in a model's reading."""
    keys = [f" {' '.join(words_of(name))} " for name in hit.record.names]
    return {value for value in values if any(f" {' '.join(hit.found[value])} " in key for key in keys)}
