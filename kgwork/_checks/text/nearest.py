"""Which sentence of a text a finding shows."""

import re
from collections.abc import Set
from itertools import pairwise

from kgwork._checks.text.passage import words_of

# `sentences_in` is more exact, but splitting a chunk with it takes longer than all the checks on that chunk.
_END = re.compile(
    r"[.!?\n\u3002\uff01\uff1f](?:"
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)[\"'\u2019\u201d)]*\s+(?![a-z\s])"
    r"|(?<=\n)(?=\s*\n|[-*#|>])"
    r"|(?<![.!?\n]))"
)


def rough_sentences(text: str) -> list[str]:
    ends = [0, *(found.end() for found in _END.finditer(text)), len(text)]
    return [sentence for start, end in pairwise(ends) if (sentence := text[start:end].strip())]


class Sentences:
    def __init__(self, text: str) -> None:
        split = ((sentence, set(words_of(sentence))) for sentence in rough_sentences(text))
        self._sentences = [(sentence, words) for sentence, words in split if words]

    def nearest(self, names: Set[str], others: Set[str]) -> str:
        """The first with the most of these words. Those of names count double."""
        best, most, wanted = "", -1, {*names, *others}
        for sentence, words in self._sentences:
            if most < 0 or not words.isdisjoint(wanted):
                shared = len(words & wanted) + len(words & names)
                best, most = (sentence, shared) if shared > most else (best, most)
        return best
