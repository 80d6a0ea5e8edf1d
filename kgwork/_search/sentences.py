"""Which part of a text shows some words."""

import re
import unicodedata
from collections.abc import Sequence

from kgwork._graph.values import Properties

_AROUND = 120  # characters
_ACCENTS = re.compile("[\u0300-\u036f]")


def plain(text: str) -> str:
    """Without letter case, Latin accents, and the punctuation at its ends."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return " ".join(bare.split()).strip(" .,;:!?\"'()[]")


def overlap(text: str, words: Sequence[str]) -> int:
    """How many of the words it has."""
    bare = plain(text)
    return sum(bool(_whole(plain(word)).search(bare)) for word in words if plain(word))


def best_sentence(chunk: Properties, words: Sequence[str]) -> str:
    """A chunk that came without its sentences gives an excerpt."""
    sentences = chunk.get("sentences")
    if isinstance(sentences, list) and sentences:
        return max(map(str, sentences), key=lambda sentence: overlap(sentence, words))
    text = str(chunk.get("text", ""))
    found = next(filter(None, (_whole(word).search(text) for word in words)), None)
    first = max(found.start() - _AROUND, 0) if found else 0
    last = first + 2 * _AROUND + (len(found[0]) if found else 0)
    return f"{'…' * (first > 0)}{text[first:last]}{'…' * (last < len(text))}"


def _whole(word: str) -> re.Pattern[str]:
    """Not as a part of a longer Latin word. Some other scripts have no spaces to go by."""
    return re.compile(f"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", re.IGNORECASE)
