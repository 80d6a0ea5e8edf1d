"""The plain rule for new names: runs of words that have a capital."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from kgwork._base.words import FUNCTION_WORDS, TITLES

WordRun: TypeAlias = list[re.Match[str]]

_MOST_WORDS = 6  # more is a heading, or shouting
_WORD = re.compile(r"[^\W_]+(?:[-'\u2019/&][^\W_]+)*[+#]*")
_POSSESSIVE = re.compile("['\u2019]s$")
_PRONOUN = re.compile("I(?: [a-z]|['\u2019][dlmv])")
_OPENS = re.compile(r"""(?:^[\W\d]*|[:.!?]\s+\W*|["\u201c\u2018])$""")
# English words that begin no name, although they have a capital.
_NO_NAMES = (FUNCTION_WORDS | TITLES).union(
    """appendix chapter eq fig figure page section table
    monday tuesday wednesday thursday friday saturday sunday""".split()  # noqa: SIM905
)
_MONTHS = frozenset(
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)


class Usage(NamedTuple):
    """How a document writes its words, which tells whether a sentence's first is a name."""

    capitalised: set[str]  # where no sentence begins
    lower: set[str]


def usage_in(sentences: Iterable[str]) -> Usage:
    usage = Usage(set(), set())
    for word in (word for sentence in sentences for word in _WORD.finditer(sentence)):
        if not _has_capital(word):
            usage.lower.add(word[0])
        elif not opens_sentence(word):
            usage.capitalised.add(_bare(word[0]))
    return usage


def runs_in(sentence: str, taken: Sequence[range] = ()) -> list[WordRun]:
    runs: list[WordRun] = []
    for word in filter(_has_capital, _WORD.finditer(sentence)):
        if _PRONOUN.match(sentence, word.start()):
            continue
        if any(word.start() < span.stop and span.start < word.end() for span in taken):
            continue
        last = runs[-1][-1] if runs else None
        gap = sentence[last.end() : word.start()] if last else ""
        is_joined = (
            last
            and not _POSSESSIVE.search(last[0])
            and (gap in (" ", " of ") or (gap == ". " and len(last[0]) == 1))
        )
        runs[-1].append(word) if is_joined else runs.append([word])
    return runs


def span_of(run: WordRun) -> range:
    return range(run[0].start(), run[-1].start() + len(_bare(run[-1][0])))


def opens_sentence(word: re.Match[str]) -> bool:
    return bool(_OPENS.search(word.string, max(word.start() - 12, 0), word.start()))


def without_common_words(run: WordRun, usage: Usage) -> WordRun:
    def is_common(word: re.Match[str]) -> bool:
        is_initial = len(word[0]) == 1 and word.string.startswith(".", word.end())
        if is_initial or (len(word[0]) > 1 and word[0].isupper()):
            return False
        stem = re.split("['\u2019]", word[0])[0].lower()
        return stem in _NO_NAMES or (is_doubtful(word, usage) and word[0].lower() in usage.lower)

    first = next((place for place, word in enumerate(run) if not is_common(word)), len(run))
    return run[first:]


def is_doubtful(word: re.Match[str], usage: Usage) -> bool:
    """Its capital may be only that of its sentence."""
    is_plain = word[0][1:] == word[0][1:].lower() and not any(map(str.isdigit, word[0]))
    return is_plain and opens_sentence(word) and _bare(word[0]) not in usage.capitalised


def is_name(run: WordRun, usage: Usage) -> bool:
    if len(run) != 1:
        return 1 < len(run) <= _MOST_WORDS
    word = _bare(run[0][0])
    return len(word) > 1 and word.lower() not in _MONTHS and not is_doubtful(run[0], usage)


def _has_capital(word: re.Match[str]) -> bool:
    return word[0] != word[0].lower()


def _bare(word: str) -> str:
    return _POSSESSIVE.sub("", word)
