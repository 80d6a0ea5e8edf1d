"""Which words tell something of where a text came from."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from kgwork._base.sentences import words_in
from kgwork._base.text import fold_for_search

FUNCTION_WORDS = frozenset(
    """a about above according after against all also although among an and another any are as at be because
    been before besides between both but by can could dear despite did do does during each either even every
    few finally first for from further furthermore had has have he hence her here his how however i if in
    indeed instead into is it its later let like many meanwhile more moreover most much must my near neither
    nevertheless next no none nor not now of often on once one only or other our out over per perhaps please
    see several she should since so some still such than that the their them then there therefore these they
    this those though through thus to today together tomorrow two under unless unlike until upon using was we
    were what when where whereas whether which while who whose why with within without would yes yesterday
    yet you your""".split()  # noqa: SIM905
)
TITLES = frozenset(["dr", "miss", "mr", "mrs", "ms", "prof", "professor", "sir"])

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, for a pattern
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"

_WORD_OR_CHARACTER = re.compile(f"(?=\\w)[{UNSPACED}]|[^\\W_{UNSPACED}]+")
# It lowers the letters of ASCII and blanks its signs, ten times as fast as a pattern would.
_PLAIN = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ") for byte in range(256)
)
_TYPOGRAPHY = re.compile(
    rb"\xe2\x80."
)  # curly quotes and dashes, which are all that most texts have beyond ASCII
# With the vowel signs of Arabic and the Indic scripts, which are no letters.
WORD_OR_RUN = re.compile(
    f"([{UNSPACED}]+)|((?:[^\\W_{UNSPACED}]|[\u064b-\u065f\u0900-\u0963\u0970-\u0dff])+)"
)
_SHORTEST_WORD = 4  # a shorter one, unless it is a number, tells little
_COMMON = 1e-6  # of all the words in a text


def words_or_characters(text: str) -> tuple[str, ...]:
    """As `words_in`, but in a script that sets no spaces each character counts as a word."""
    return tuple(_WORD_OR_CHARACTER.findall(fold_for_search(text)))


def words_of(text: str) -> list[str]:
    """Folded. In a script that sets no spaces, each pair of characters counts as a word."""
    plain = text.encode(errors="replace").translate(_PLAIN)
    if plain.isascii() or (plain := _TYPOGRAPHY.sub(b" ", plain)).isascii():
        return plain.decode().split()
    words = plain.decode().split()
    for place in reversed([place for place, word in enumerate(words) if not word.isascii()]):
        words[place : place + 1] = _parts(words[place])
    return words


@lru_cache(maxsize=50_000)
def _parts(word: str) -> list[str]:
    parts = []
    for run, spaced in WORD_OR_RUN.findall(fold_for_search(word)):
        parts += [spaced] if spaced else [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
    return parts


def is_telling(word: str) -> bool:
    return word.isdigit() or (len(word) >= _SHORTEST_WORD and word not in FUNCTION_WORDS)


def telling_words(text: str) -> set[str]:
    return set(filter(is_telling, words_in(text)))


def is_english_word(word: str) -> bool:
    """Also a given name as common as Tom."""
    counts, total = _english()
    return counts.get(word, 0) >= total * _COMMON


def is_in_dictionary(word: str) -> bool:
    """Of English, however rare it is."""
    return word in _english()[0]


@cache
def _english() -> tuple[Mapping[str, int], int]:
    from spellchecker import SpellChecker  # it is slow to load

    counts = SpellChecker(language="en").word_frequency
    return counts.dictionary, counts.total_words
