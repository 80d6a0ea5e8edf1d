"""Whether a text that has no sources, such as a line of a log, may hold something forgotten."""

from collections.abc import Callable, Iterable
from functools import cached_property

import ahocorasick

from kgwork._base.sentences import words_in
from kgwork._frameworks.companions.forgotten import Forgotten

_PHRASE = 6  # words
_QUOTE = 60  # characters


class Traces:
    def __init__(self, forgotten: Forgotten) -> None:
        self._forgotten, self._mentions = forgotten, forgotten.mentions()

    def quoted_in(self, text: str) -> bool:
        """A forgotten name, or the key or a passage of a source, letter for letter. It is quick."""
        return self._quotes(text) or self._mentions(text)

    def named_in(self, text: str) -> bool:
        """Also a phrase of the lost text, its file, or any entity that it spoke of."""
        words = " ".join(words_in(text.replace("\\n", " ")))
        return self._phrases(f" {words} ") or self.quoted_in(text)

    @cached_property
    def _quotes(self) -> Callable[[str], bool]:
        sources = self._forgotten.sources
        texts = [text.strip() for source in sources for text in source.sentences or [source.lost]]
        passages = (
            text[at : at + _QUOTE] for text in texts for at in range(0, len(text) - _QUOTE + 1, _QUOTE)
        )
        whole = (text for text in texts if _QUOTE // 3 <= len(text) < _QUOTE)
        return _finder(
            [*(source.key for source in sources if len(source.key) >= _QUOTE // 3), *passages, *whole]
        )

    @cached_property
    def _phrases(self) -> Callable[[str], bool]:
        forgotten = self._forgotten
        items = [*forgotten.touched, *(names for source in forgotten.sources for names in source.stated)]
        names = {*(name for item in items for name in item), *(f for s in forgotten.sources for f in s.files)}
        phrases = [words_in(name) for name in names]
        for words in map(words_in, [*(source.lost for source in forgotten.sources), *forgotten.old_texts]):
            phrases += (words[at : at + _PHRASE] for at in range(0, len(words) - _PHRASE + 1, _PHRASE // 2))
        # A name in a script that sets no spaces is part of a longer word.
        joined = (" ".join(words) for words in phrases if words)
        return _finder(f" {phrase} " if phrase.isascii() else phrase for phrase in joined)


def _finder(needles: Iterable[str]) -> Callable[[str], bool]:
    automaton = ahocorasick.Automaton()
    for needle in needles:
        automaton.add_word(needle, True)
    automaton.make_automaton()
    return lambda text: len(automaton) > 0 and next(automaton.iter(text), None) is not None
