"""How a text writes its words, which tells a name from an ordinary word that has a capital."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from kgwork._ingest.structure.prose import is_heading

WORD = re.compile(r"[^\W_]+(?:[-'\u2019/&][^\W_]+)*[+#]*")
POSSESSIVE = re.compile("['\u2019]s$")

_START = re.compile(r"[\W\d]*(?:\w[.)] +)?")  # a bullet, a number, a letter of a list
_OPENS = re.compile(r"""(?:[:.!?\u2022]\s+\W*|\s[-*\u2013\u2014]+\s|["\u201c\u2018])$""")
_DETERMINER = re.compile(r"\b(?:a|an|the|this|that|these|such|any|each|all|its|their|your?) $", re.IGNORECASE)


class WordCounts(Struct, frozen=True, omit_defaults=True):
    """By each word's `checksum`, so that the queue holds none of a document's words."""

    lower: dict[int, int] = {}
    capitalised: dict[int, int] = {}  # where nothing else explains the capital
    as_name: dict[int, int] = {}  # of those: at the end of a name, and not as in "this Agreement"


@lru_cache(maxsize=50_000)
def checksum(word: str) -> int:
    return zlib.crc32(POSSESSIVE.sub("", word).encode(errors="replace"))


def counts_in(prose: Iterable[str]) -> WordCounts:
    lower, capitalised, as_name = Counter[int](), Counter[int](), Counter[int]()
    for sentence in prose:
        is_telling = not is_heading(sentence)
        for word in WORD.finditer(sentence):
            if word[0].islower():
                lower[checksum(word[0])] += 1
            elif is_telling and has_capital(word) and not opens_sentence(word):
                capitalised[checksum(word[0])] += 1
                as_name[checksum(word[0])] += _stands_as_name(word)
    return WordCounts(dict(lower), dict(capitalised), dict(+as_name))


def added(counts: Iterable[WordCounts]) -> WordCounts:
    lower, capitalised, as_name = Counter[int](), Counter[int](), Counter[int]()
    for some in counts:
        lower.update(some.lower)
        capitalised.update(some.capitalised)
        as_name.update(some.as_name)
    return WordCounts(dict(lower), dict(capitalised), dict(as_name))


def has_capital(word: re.Match[str]) -> bool:
    return word[0] != word[0].lower()


def opens_sentence(word: re.Match[str]) -> bool:
    sentence, start = word.string, word.start()
    return bool(_START.fullmatch(sentence, 0, start) or _OPENS.search(sentence, max(start - 12, 0), start))


def _stands_as_name(word: re.Match[str]) -> bool:
    """An abbreviation is the other way round: "the WHO" is a name, and "for WHO knows" is emphasis."""
    before, after = (
        word.string[max(word.start() - 20, 0) : word.start()],
        word.string[word.end() : word.end() + 2],
    )
    if word[0].isupper():
        return bool(_DETERMINER.search(before)) or (before.endswith("(") and after.startswith(")"))
    return not (_DETERMINER.search(before) or (after[:1] == " " and after[1:].isupper()))
