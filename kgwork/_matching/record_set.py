"""The records of one comparison, taken apart, with counts that say what is rare among them."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from kgwork._base.text import fold_name
from kgwork._matching.names.parsing import ParsedName, Word, parse_name
from kgwork._matching.names.spelling import NameRules, load_rules
from kgwork._matching.records import Matching, Record

_MOST_ALIASES = 30
_UNSEEN = 50  # as if there were this many more records, so that among a few no word seems common
_SAMPLE = 2_000  # descriptions, which are enough to tell the common words
_PROSE_WORD = re.compile(r"\w{4,}")  # shorter ones are mostly grammar


class ParsedRecord(Struct, gc=False):
    record: Record
    names: list[ParsedName]  # its name, then its aliases
    type: str
    favours: tuple[str, ...]  # the keys of the names that its sources favour


class RecordSet(NamedTuple):
    entries: list[ParsedRecord]
    rules: NameRules
    words: Counter[str]  # how many records have each stem, name, source, neighbour and value
    names: Counter[str]
    aliases: Counter[str]  # for the key of each, how many different names have it
    sources: Counter[str]
    neighbours: Counter[Hashable]
    values: Counter[tuple[str, str]]
    prose: Counter[str]  # how many of the sampled descriptions have each word
    sampled: int
    across_types: bool  # whether two of different types may match

    def weight(self, word: Word) -> float:
        return math.log((len(self.entries) + _UNSEEN) / (self.words[word.stem] + 1))

    def weights(self, stems: Sequence[str]) -> NDArray[np.float64]:
        """The same for many words at once."""
        counts = np.fromiter(map(self.words.__getitem__, stems), np.float64, len(stems))
        return np.log((len(self.entries) + _UNSEEN) / (counts + 1))

    def description_of(self, entry: ParsedRecord) -> dict[str, float]:
        """Its words with their rarity. Those of the name are left out, since any namesake has them too."""
        own = {self.rules.singular(word) for word in _words_in(entry.record.name)}
        return {
            word: math.log((self.sampled + _UNSEEN) / (self.prose[word] + 1))
            for word in _words_in(entry.record.description)
            if self.rules.singular(word) not in own
        }


def record_set_of(records: Sequence[Record], settings: Matching, *, across_types: bool) -> RecordSet:
    rules = load_rules(settings.rules)

    @cache
    def parsed(text: str) -> ParsedName:
        return parse_name(text, rules)

    @cache
    def favoured_by(source: str) -> list[str]:
        fitting = (
            affinity
            for affinity in settings.affinity
            if fnmatchcase(fold_name(source), fold_name(affinity.source))
        )
        return [parsed(affinity.entity).key for affinity in fitting]

    def entry(record: Record) -> ParsedRecord:
        found = ParsedRecord(record, [parsed(record.name)], folded_type(record), ())
        if record.aliases:
            found.names = list(map(parsed, dict.fromkeys((record.name, *record.aliases[:_MOST_ALIASES]))))
        if settings.affinity:
            found.favours = tuple(sorted({key for source in record.sources for key in favoured_by(source)}))
        return found

    entries = [entry(record) for record in records]
    aliases = {(alias.key, entry.names[0].stems) for entry in entries for alias in entry.names[1:]}
    descriptions = [record.description for record in records if record.description]
    sample = descriptions[:: len(descriptions) // _SAMPLE + 1]
    return RecordSet(
        entries,
        rules,
        Counter([stem for entry in entries for stem in {word.stem for word in entry.names[0].words}]),
        Counter([entry.names[0].text for entry in entries]),
        Counter(alias for alias, _ in aliases),
        Counter(chain.from_iterable([record.sources for record in records])),
        Counter(chain.from_iterable([record.neighbours for record in records])),
        Counter(chain.from_iterable([record.properties.items() for record in records if record.properties])),
        Counter(word for description in sample for word in _words_in(description)),
        len(sample),
        across_types,
    )


def folded_type(record: Record) -> str:
    return _folded(record.type)


@lru_cache(maxsize=4096)
def _folded(type_name: str) -> str:
    return fold_name(type_name).rstrip(".")


def _words_in(text: str) -> list[str]:
    return list(dict.fromkeys(_PROSE_WORD.findall(fold_name(text))))
