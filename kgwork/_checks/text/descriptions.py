"""How much of a description its sources have. It may take several, so what is missing is carried along."""

import re
from collections.abc import Collection

from kgwork._base.stems import stem
from kgwork._base.words import FUNCTION_WORDS, words_of
from kgwork._checks.text.passage import Passage

# What a model says of anything that it describes.
_FILLER = frozenset(
    """associated central character characters concept connected connection context depicted described
    entity event figure highlighting important indicating individual involved key known linked location
    mentioned narrative organization part person place play plays reference referenced referred refers
    reflecting related relationship representing represents role s serves showcasing significant story
    suggesting symbolizes symbolizing text various within""".split()  # noqa: SIM905
)
_IGNORED = FUNCTION_WORDS | _FILLER
_FEWEST_WORDS = 3  # fewer cannot tell a paraphrase from an invention
# Models reword freely. A short description, or one with some words from its text, is in doubt only if it
# also has a proper name that the text lacks.
_SHORT, _SOME, _PLENTY = 4, 0.15, 1 / 3
_PROPER_NAME = re.compile("(?<=[a-z,] )[A-Z][a-z]+")
_NUMBER = re.compile(r"[0-9][0-9][0-9,.]*[0-9]")  # a shorter one is often counted, or spelt out in the text


def telling_words(text: str) -> set[str]:
    words = set(words_of(text))
    words -= words & _IGNORED  # quicker than making a second set
    return words


class Description:
    """Without the words of the names that it is about, which would vouch for anything."""

    __slots__ = "missing", "numbers", "size", "text"

    def __init__(self, text: str, names: Collection[str], with_numbers: bool) -> None:
        self.text, self.missing = text, telling_words(text)
        self.missing.difference_update(names)
        self.size = len(self.missing)
        has_digits = with_numbers and not "".join(self.missing).isalpha()
        self.numbers = (
            [number for number in _NUMBER.findall(text) if number not in names] if has_digits else []
        )

    @property
    def can_be_judged(self) -> bool:
        return self.size >= _FEWEST_WORDS or bool(self.numbers)

    @property
    def found(self) -> int:
        return self.size - len(self.missing)

    @property
    def has_enough_words(self) -> bool:
        size, found = self.size, self.size - len(self.missing)
        if size < _FEWEST_WORDS or found >= _PLENTY * size:
            return True
        if size > _SHORT and found < _SOME * size:
            return False
        return self.missing.isdisjoint(map(str.lower, _PROPER_NAME.findall(self.text)))

    def is_found_with(self, passage: Passage) -> bool:
        """In this passage and those before it, together."""
        self.missing = self.missing - passage.words
        if self.numbers:
            self.numbers = [number for number in self.numbers if not passage.has_number(number)]
        if not self.has_enough_words:
            stems = passage.stems
            self.missing = {word for word in self.missing if stem(word) not in stems}
            return self.has_enough_words and not self.numbers
        return not self.numbers
