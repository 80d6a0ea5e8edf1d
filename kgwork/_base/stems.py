"""Words without their endings, by a rule that is rough but serves any language that inflects at the end."""

import re
from functools import lru_cache

from kgwork._base.words import FUNCTION_WORDS, words_or_characters

_ENDING = re.compile("(?<=...)(?:ing|ed|ie?s|es|s|[aeiouy\u0430\u044f\u0435\u0438\u044b\u044c\u0443\u044e])$")
_LETTERS = 6


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """Of a word that is folded already."""
    return _ENDING.sub("", word)[:_LETTERS] if word.isalpha() else word


def stems(text: str) -> set[str]:
    """Of all but the function words."""
    return set(map(stem, set(words_or_characters(text)) - FUNCTION_WORDS))
