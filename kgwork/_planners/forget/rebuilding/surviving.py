"""What the sources that stay say of an entity or a fact: their cached extractions, and their sentences."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in, words_in
from kgwork._base.words import is_telling, telling_words
from kgwork._frameworks.companions.forgotten import Extracted, Forgotten, Names
from kgwork._planners.forget.spellings import Spellings, fold_unquoted
from kgwork._snapshot.snapshot import Element


@dataclass
class Surviving:
    spellings: Spellings
    texts: Mapping[int, str]  # by source, without the sentences that go or are in doubt
    extractions: Mapping[int, list[Extracted]]
    forgotten: Forgotten
    _words: dict[int, str] = field(default_factory=dict)
    _keys: dict[Element, list[Names]] = field(default_factory=dict)
    _sentences: dict[int, list[tuple[str, set[str]]]] = field(default_factory=dict)

    def extracted(self, element: Element, source: int) -> list[Extracted]:
        """A line that names a forgotten entity is left out."""
        if element not in self._keys:
            ends = (
                set(map(fold_unquoted, self.spellings.every(end))) for end in self.spellings.ends(element)
            )
            self._keys[element] = sorted({tuple(sorted(names)) for names in product(*ends)})
        lines = (line for key in self._keys[element] for line in self._by_names.get((source, key), ()))
        return [line for line in lines if not self.names_forgotten(f"{line.description}\n{line.keywords}")]

    def sentences(self, element: Element, sources: Iterable[int]) -> list[str]:
        """Of each source, those that name it. Where none does, those that come nearest."""
        return [
            sentence for source in sources for sentence in self._best(self.spellings.ends(element), source)
        ]

    def has(self, text: str, sources: Iterable[int]) -> bool:
        """Whether one of these has the text word for word."""
        sought = f" {' '.join(words_in(text))} "
        return bool(sought.strip()) and any(sought in self._words_of(source) for source in sources)

    def draws_on_forgotten(self, texts: Iterable[str], sources: Collection[int]) -> bool:
        """Whether it has a forgotten name, or a word that the forgotten text has and these sources lack."""
        text = "\n".join(texts)
        shared = self._forgotten_words.intersection(words_in(text))
        return self.names_forgotten(text) or not all(self.has(word, sources) for word in shared)

    @cached_property
    def _forgotten_words(self) -> set[str]:
        return {word for source in self.forgotten.sources for word in telling_words(source.lost)}

    @cached_property
    def names_forgotten(self) -> Mentions:
        return self.forgotten.mentions()

    @cached_property
    def _by_names(self) -> dict[tuple[int, Names], list[Extracted]]:
        index, folded = defaultdict(list), cache(lambda names: tuple(sorted(map(fold_unquoted, names))))
        for source, lines in self.extractions.items():
            for line in lines:
                index[source, folded(line.names)].append(line)
        return index

    def _best(self, ends: Collection[int], source: int) -> list[str]:
        """A model often gives a fuller name than the text has, and a fact's other end may be a pronoun."""
        own = {end: set(words_in(" ".join(self.spellings.every(end)))) for end in ends}

        def naming(end: int, sentence: str, words: set[str]) -> int:
            shared = own[end] & words
            if (shared or not sentence.isascii()) and self.spellings.mentions(end)(sentence):
                return 3
            return 2 if any(map(is_telling, shared)) else 0

        scores = {
            sentence: sum(naming(end, sentence, words) for end in ends)
            for sentence, words in self._sentences_of(source)
        }
        best = max(scores.values(), default=0)
        return [sentence for sentence, score in scores.items() if score == best > 0]

    def _words_of(self, source: int) -> str:
        if source not in self._words:
            self._words[source] = f" {' '.join(words_in(self.texts.get(source, '')))} "
        return self._words[source]

    def _sentences_of(self, source: int) -> list[tuple[str, set[str]]]:
        if source not in self._sentences:
            sentences = sentences_in(self.texts.get(source, ""))
            self._sentences[source] = [(sentence, set(words_in(sentence))) for sentence in sentences]
        return self._sentences[source]
