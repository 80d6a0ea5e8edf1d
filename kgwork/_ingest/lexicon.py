"""Find known names in a sentence, however many are known."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import ahocorasick

from kgwork._ingest.found import GUESSED, KNOWN, Mention
from kgwork._ingest.job import Thing

_SHORT = 4  # characters. WAS is a gene, and Will a person.
# These keep the length, so that places in the folded text are places in the sentence.
_ALIKE = str.maketrans("\u0130\u2019\u2010\u2011\u2013\n", "I'--- ")


class Lexicon:
    def __init__(self, things: Sequence[Thing]) -> None:
        self._bearers: dict[str, list[tuple[str, Thing]]] = defaultdict(list)
        for thing in things:
            for given in (thing.name, *thing.aliases):
                spelling = " ".join(unicodedata.normalize("NFC", given).split())
                if len(spelling) > 1 and any(map(str.isalpha, spelling)):
                    self._bearers[_folded(spelling)].append((spelling, thing))
        self._automaton = ahocorasick.Automaton()
        for key in self._bearers:
            self._automaton.add_word(key, len(key))
        self._automaton.make_automaton()

    def mentions(self, sentence: str) -> list[Mention]:
        """Whole words only. Of two that overlap the first holds, and then the longer."""
        hits = self._automaton.iter(_folded(sentence)) if self._bearers else ()
        found: list[Mention] = []
        for start, end in sorted(
            ((last + 1 - size, last + 1) for last, size in hits), key=lambda s: (s[0], -s[1])
        ):
            is_free = not found or found[-1].end <= start
            if is_free and is_whole(sentence, start, end) and (meant := self.meaning(sentence[start:end])):
                found.append(Mention(start, end, *meant))
        return found

    def meaning(self, written: str) -> tuple[Thing, float] | None:
        """A name that several bear is none of them, since nothing here can tell which is meant."""
        bearers = [
            (spelling, thing)
            for spelling, thing in self._bearers.get(_folded(written), ())
            if len(spelling) > _SHORT or spelling.islower() or spelling == written
        ]
        things = {thing for _, thing in bearers}
        if len(things) <= 1:
            return (things.pop(), KNOWN) if things else None
        types = {thing.type for thing in things}
        return Thing(written, types.pop() if len(types) == 1 else ""), GUESSED


def is_whole(text: str, start: int, end: int) -> bool:
    return not any(
        0 < edge < len(text) and _in_word(text[edge - 1]) and _in_word(text[edge]) for edge in (start, end)
    )


def _in_word(character: str) -> bool:
    """Chinese and Japanese put no space between words."""
    return unicodedata.category(character)[0] in "LMN" and unicodedata.east_asian_width(character) != "W"


def _folded(text: str) -> str:
    return text.translate(_ALIKE).lower()
