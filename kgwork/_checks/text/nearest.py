"""Which sentence of a text a finding shows."""

import re
from collections.abc import Set
from itertools import chain, pairwise

from rapidfuzz import fuzz, process

from kgwork._checks.text.passage import words_of

# `sentences_in` is more exact, but splitting a chunk with it takes longer than all the checks on that chunk.
_END = re.compile(
    r"[.!?\n\u3002\uff01\uff1f](?:"
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)[\"'\u2019\u201d)]*\s+(?![a-z\s])"
    r"|(?<=\n)(?=[^\S\n]*\n|[-*#|>])"
    r"|(?<![.!?\n]))"
)
_ALIKE = 75  # of 100
_LEAD = 20  # words


def rough_sentences(text: str) -> list[str]:
    ends = [0, *(found.end() for found in _END.finditer(text)), len(text)]
    return [sentence for start, end in pairwise(ends) if (sentence := text[start:end].strip())]


class Sentences:
    def __init__(self, text: str) -> None:
        split = ((sentence, words_of(sentence)) for sentence in rough_sentences(text))
        self._sentences = [(sentence, words) for sentence, words in split if words]
        self._words = dict.fromkeys(chain.from_iterable(words for _, words in self._sentences)).keys()

    def nearest(self, names: Set[str], others: Set[str]) -> str:
        """The first with the most of these words. Those of names count double."""
        if self._words.isdisjoint(names):  # then a name may be misspelt or inflected
            close = (
                process.extractOne(name, self._words, scorer=fuzz.ratio, score_cutoff=_ALIKE)
                for name in names
            )
            names = {found[0] for found in close if found}
        best, most, wanted = "", -1, self._words & {*names, *others}
        for sentence, words in self._sentences if wanted else self._sentences[:1]:
            own = wanted.intersection(words)
            if (shared := len(own) + len(own & names)) > most:
                best, most = sentence, shared
        return _from_near(best, names)


def _from_near(sentence: str, names: Set[str]) -> str:
    """A quote is cut short, so that of a long sentence begins a little before the name."""
    if len(words := sentence.split()) <= _LEAD:
        return sentence
    first = next((at for at, word in enumerate(words) if not names.isdisjoint(words_of(word))), 0)
    return "…" + " ".join(words[first - _LEAD // 2 :]) if first > _LEAD else sentence
