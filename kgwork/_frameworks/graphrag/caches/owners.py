"""Whose extraction a cached row is. It has no chunk id, so its entities, facts and words must tell."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from kgwork._base.words import words_or_characters
from kgwork._frameworks.companions.forgotten import Names
from kgwork._frameworks.graphrag.caches.answers import Record, name_of
from kgwork._frameworks.graphrag.caches.remaining import Remaining

_RAREST = 3  # a row's own text unit is cited by one of its rarest items, even if a repair has removed some
_CLEAR_LEAD = 2  # times as many words of its own
_WORDS_PER_CHANCE = 300  # so many different words of a text include one of any row's
_SHORTEST_WORD = 4


class Owners(NamedTuple):
    losing: list[str]  # the text units that go or lose sentences, and whose row it may be
    certain: str | None = None


class Attribution:
    def __init__(self, remaining: Remaining) -> None:
        self._remaining = remaining
        self._stated = {key: set(cited) for key, cited in remaining.citations.items()}
        for key, source in remaining.losing.items():
            own = (remaining.item(tuple(map(name_of, names))) for names in source.stated)
            self._stated.setdefault(key, set()).update(own)
        self._citing: dict[Names, list[str]] = defaultdict(list)
        for key, items in self._stated.items():
            for item in items:
                self._citing[item].append(key)
        self._words = cache(lambda key: _words(self._text(key)))
        self._name_words = cache(lambda item: _words(" ".join(item)))

    def items(self, records: Iterable[Record]) -> list[Names]:
        return list(dict.fromkeys(self._remaining.item(item) for record in records for item in record.items))

    def losing(self, records: Sequence[Record]) -> list[str]:
        """As `owners(records).losing`, without the work of telling the other text units apart."""
        items = self.items(records)
        return self.owners(records).losing if self._rivals(items, self._best(items)[1]) else []

    def owners(self, records: Sequence[Record]) -> Owners:
        items = self.items(records)
        best, explained = self._best(items)
        candidates = list(dict.fromkeys([*best, *self._rivals(items, explained)]))
        # A single line may be a lost one, of a text unit that nothing points to. Its words are too few.
        telling = best if len(items) > 1 else [key for key in best if self._stated[key] == {*items}]
        is_explained = bool(telling) and 2 * explained >= len(items)
        if len(candidates) > 1 and is_explained:
            words = _words(" ".join(record.line for record in records))
            first = max(telling, key=lambda key: len(words & self._words(key)))
            by_chance = sum(len(self._words(key)) for key in telling) // _WORDS_PER_CHANCE
            candidates = [key for key in candidates if not self._beats(first, key, items, words, by_chance)]
        losing = [key for key in candidates if key in self._remaining.losing]
        return Owners(losing, candidates[0] if is_explained and len(candidates) == 1 else None)

    def only_forgotten(self, words: Collection[str]) -> set[str]:
        """Those of these words that the lost text has, and no text unit that stays whole."""
        shared = self._lost_words.intersection(words)
        return shared and shared - self._other_words

    def _best(self, items: list[Names]) -> tuple[list[str], int]:
        """The text units that explain most of these, and how many.

        GraphRAG loses the first line of a gleaning, so for that one it is enough that the text has its names.
        """
        rest = set(items[1:])
        cited = [self._citing[item] for item in items[1:] if item in self._citing]
        counts: dict[str, int] = {}
        for keys in sorted(cited, key=len)[:_RAREST] or [self._citing.get(item, []) for item in items[:1]]:
            counts |= {key: len(self._stated[key] & rest) for key in keys}
            if len(rest) in counts.values():  # whichever has them all has this one
                break
        least = max(counts.values(), default=0) - 1
        counts = {key: count + self._has(key, items[0]) for key, count in counts.items() if count >= least}
        most = max(counts.values(), default=0)
        return sorted(key for key, count in counts.items() if count == most), most

    def _rivals(self, items: list[Names], explained: int) -> list[str]:
        """The losing text units that explain as many. A row that nothing explains needs only one item.

        An entity counts by its name too, since the subject of a claim need not have been extracted.
        """
        if len(items) == 1:  # a model may give a fuller name than the text has
            parts = {word for word in self._name_words(items[0]) if len(word) >= _SHORTEST_WORD}
            return [
                key for key in self._remaining.losing if self._has(key, items[0]) or parts & self._words(key)
            ]
        needed = max(explained, 1) if 2 * explained >= len(items) else 1
        by_name = {item for place, item in enumerate(items) if len(item) == 1 or not place}
        rivals = []
        for key in self._remaining.losing:
            stated = self._stated[key].intersection(items)
            is_possible = len(stated | by_name) >= needed
            if is_possible and len(stated) + sum(self._has(key, item) for item in by_name - stated) >= needed:
                rivals.append(key)
        return rivals

    def _has(self, key: str, item: Names) -> bool:
        return item in self._stated[key] or self._name_words(item) <= self._words(key)

    def _beats(self, first: str, other: str, items: list[Names], words: set[str], by_chance: int) -> bool:
        """Whether the row is clearly of the first."""
        own = words & self._words(first) - self._words(other)
        theirs = words & self._words(other) - self._words(first)
        if len(own) <= _CLEAR_LEAD * len(theirs) + by_chance:
            return False
        if other not in self._remaining.losing or first in self._remaining.losing:
            return True
        is_all_it_said = self._share(other, items) > max(self._share(first, items), 0.5)
        return not (is_all_it_said or self.only_forgotten(theirs))

    def _share(self, key: str, items: list[Names]) -> float:
        return len(self._stated[key].intersection(items)) / max(len(self._stated[key]), 1)

    def _text(self, key: str) -> str:
        source = self._remaining.losing.get(key)
        return source.text if source else self._remaining.texts[key]

    @cached_property
    def _lost_words(self) -> set[str]:
        return _words(" ".join(source.lost for source in self._remaining.losing.values()))

    @cached_property
    def _other_words(self) -> set[str]:
        texts = (text for key, text in self._remaining.texts.items() if key not in self._remaining.losing)
        return _words(" ".join({piece for text in texts for piece in text.split()}))


def _words(text: str) -> set[str]:
    return set(words_or_characters(text))
