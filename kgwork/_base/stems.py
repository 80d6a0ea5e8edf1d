"""Words without their endings, by a rule that is rough but serves any language that inflects at the end."""

import re

from kgwork._base.words import FUNCTION_WORDS, words_or_characters

_ENDING = re.compile("(?<=...)(?:ing|ed|ie?s|es|s|[aeiouy\u0430\u044f\u0435\u0438\u044b\u044c\u0443\u044e])$")
_LETTERS, _LONGEST_ENDING = 6, 3
_REMEMBERED = 200_000  # words


class _Stems(dict[str, str]):
    """A passage asks for hundreds, and `lru_cache` takes several times as long to answer."""

    def __missing__(self, word: str) -> str:
        if len(self) >= _REMEMBERED:
            self.clear()
        ending = _ENDING.search(word, len(word) - _LONGEST_ENDING)
        self[word] = found = word[: ending.start() if ending else None][:_LETTERS] if word.isalpha() else word
        return found


stem = _Stems().__getitem__  # of a word that is folded already


def stems(text: str) -> set[str]:
    """Of all but the function words."""
    return set(map(stem, set(words_or_characters(text)) - FUNCTION_WORDS))
