"""How to tell that a text in a cache, a copy or a log has something of what is forgotten."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

import ahocorasick

from kgwork._base.sentences import sentences_in, without_sentences, words_in
from kgwork._frameworks.companions.forgotten import Extracted, Forgotten, ForgottenSource, Names
from kgwork._graph.values import texts_in

_SHORTEST_QUOTE = 16  # characters: a shorter sentence may be anyone's
_PASSAGE, _SHORTEST_PASSAGE = 60, 20  # characters
_PHRASE = 6  # words
_SEPARATOR = "<SEP>"  # between the parts of a description
_ONE_WORD = re.compile("[0-9A-Za-z]{2}")  # other scripts may set no space between words
_ESCAPE = re.compile(r'\\(?:u([0-9a-fA-F]{4})|(["\\/])|[nrt])')

_Finder = Callable[[str], Iterable[tuple[int, str]]]  # each text that it finds, after the place of its end


class Traces:
    def __init__(self, forgotten: Forgotten) -> None:
        self.forgotten = forgotten
        self.chunks = {source.key: source for source in forgotten.sources if source.role == "chunk"}
        self.documents = {source.key: source for source in forgotten.sources if source.role == "document"}
        self.stated: dict[str, set[Names]] = defaultdict(set)
        for key, source in self.chunks.items():
            self.stated[key].update(map(tuple, source.stated))
        self.touched = set(map(tuple, forgotten.touched)).union(*self.stated.values())
        self._mentions = forgotten.mentions()
        self._clean_lines: set[str] = set()  # prompts are long, and most of their lines are the same

    def mentions(self, text: str) -> bool:
        if not self.forgotten.names:
            return False
        lines = set(text.replace("\\n", "\n").split("\n")) - self._clean_lines
        unseen = " | | ".join(lines)  # no name reaches across that
        if any(
            map(self._mentions, [unseen, _plain(unseen)] if "\\" in unseen or "&" in unseen else [unseen])
        ):
            return True
        self._clean_lines |= lines
        return False

    def holds(self, text: str) -> bool:
        """Whether it names a forgotten entity, or repeats a forgotten sentence or an old description."""
        return self.mentions(text) or self._quotes(text)

    def has_passage(self, text: str) -> bool:
        """Whether it has a forgotten name, or the key or a passage of a source, letter for letter."""
        return any(self._passages(text)) or self._mentions(text)

    def alludes(self, text: str) -> bool:
        """As `has_passage`, or whether it has a phrase of the lost text, or names its file or an entity."""
        words = " ".join(words_in(text.replace("\\n", " ")))
        return any(self._phrases(f" {words} ")) or self.has_passage(text)

    def chunk_goes(self, key: str) -> bool:
        return key in self.chunks and self.chunks[key].goes

    def loses_sentences(self, key: str) -> bool:
        return key in self.chunks and not self.chunks[key].goes

    def left_of(self, chunk: str, text: str) -> str:
        """The same whether `text` is from before the chunk's change or from after it."""
        if (source := self.chunks.get(chunk)) is None:
            return text
        return "" if source.goes else without_sentences(source.text, _lost_by(source))

    def is_forgotten_id(self, chunk: str) -> bool:
        """In LightRAG also that of a chunk which an earlier version of a forgotten document had."""
        starts = (chunk[: dash.start()] for dash in re.finditer("-(?:chunk|mm)-", chunk))
        return chunk in self.chunks or any(start in self.documents for start in starts)

    def taints(self, chunk: str, extracted: Extracted) -> bool:
        """Whether this was worded from a sentence that a surviving chunk loses."""
        said = "\n".join([*extracted.names, extracted.description, extracted.keywords, extracted.type])
        is_repeated = self.loses_sentences(chunk) and self._lost_quotes(extracted.description)
        return extracted.names in self.stated.get(chunk, ()) or is_repeated or self.mentions(said)

    @cached_property
    def _lost(self) -> list[str]:
        return [sentence for source in self.forgotten.sources for sentence in _lost_by(source)]

    @cached_property
    def _lost_quotes(self) -> Callable[[str], bool]:
        return quoting(self._lost)

    @cached_property
    def _quotes(self) -> Callable[[str], bool]:
        return quoting(
            [*self._lost, *(one for old in self.forgotten.old_texts for one in old.split(_SEPARATOR))]
        )

    @cached_property
    def _passages(self) -> _Finder:
        sources = self.forgotten.sources
        texts = [text.strip() for source in sources for text in source.sentences or [source.lost]]
        passages = (
            text[at : at + _PASSAGE]
            for text in texts
            for at in range(0, max(len(text) - _PASSAGE, 0) + 1, _PASSAGE)
        )
        keys = (source.key for source in sources)
        return _finder(text for text in (*keys, *passages) if len(text) >= _SHORTEST_PASSAGE)

    @cached_property
    def _phrases(self) -> _Finder:
        sources = self.forgotten.sources
        names = {*(name for item in self.touched for name in item), *(f for s in sources for f in s.files)}
        phrases = [words_in(name) for name in names]
        for words in map(words_in, [*(source.lost for source in sources), *self.forgotten.old_texts]):
            phrases += (words[at : at + _PHRASE] for at in range(0, len(words) - _PHRASE + 1, _PHRASE // 2))
        # A name in a script that sets no spaces is part of a longer word.
        joined = (" ".join(words) for words in phrases if words)
        return _finder(f" {phrase} " if phrase.isascii() else phrase for phrase in joined)


def quoting(texts: Iterable[str]) -> Callable[[str], bool]:
    """It tells whether a text has one of these, however the spaces are set, and also inside JSON."""
    find = _finder(text for text in map(_plain, texts) if len(text) >= _SHORTEST_QUOTE)
    return lambda text: any(find(_plain(text)))


def whole_names(names: Iterable[str]) -> Callable[[str], set[str]]:
    """It finds those of many names that a text has as whole words, spelled exactly so."""
    find = _finder(names)

    def found_in(text: str) -> set[str]:
        def is_joined(at: int) -> bool:
            return at > 0 and bool(_ONE_WORD.match(text, at - 1))

        return {
            name for last, name in find(text) if not (is_joined(last + 1) or is_joined(last + 1 - len(name)))
        }

    return found_in


def _finder(needles: Iterable[str]) -> _Finder:
    automaton = ahocorasick.Automaton()
    for needle in needles:
        automaton.add_word(needle, needle)
    automaton.make_automaton()
    return automaton.iter if len(automaton) else lambda _: ()


def text_in(value: object) -> str:
    """All the text of a JSON value."""
    return "\n".join(texts_in(value))


def _lost_by(source: ForgottenSource) -> list[str]:
    return [source.text, *sentences_in(source.text)] if source.goes else [*source.sentences, *source.doubtful]


def _plain(text: str) -> str:
    unescaped = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else match[2] or " ", text)
    return " ".join(html.unescape(unescaped).split())
