"""The rule for new names: runs of words that have a capital, unless something else explains it."""

import re
from collections.abc import Sequence
from functools import cached_property
from string import ascii_uppercase
from typing import TypeAlias

from kgwork._base.words import FUNCTION_WORDS, TITLES, is_english_word, is_in_dictionary
from kgwork._ingest.structure.prose import is_heading
from kgwork._ingest.structure.usage import (
    POSSESSIVE,
    WORD,
    WordCounts,
    checksum,
    counts_in,
    has_capital,
    opens_sentence,
)

WordRun: TypeAlias = list[re.Match[str]]

_MOST_WORDS = 6  # more is a heading
_ENGLISH = 0.25  # the least share of function words among those in lower case
_PRONOUN = re.compile("I(?: [a-z]|['\u2019][dlmv])")
_NO_WORD = re.compile(
    r"""\d(?!-[A-Z][a-z])  # 1The and 64KB, but not 7-Eleven
    | (?![a-z]+OS$) (?:[a-z]{2,}[A-Z] | [a-z][A-Z]\w?$)  # getName and xD, but not iPhone or macOS
    | [a-z]+\d  # x5D
    | \w+\+$ | [\dA-F-]{8} | (?=.*\d)\w{16}  # U+ and keys, but not C++""",
    re.VERBOSE,
)
# What shows an English word that is too rare for the list.
_OF_A_WORD = re.compile(
    r"-[a-z]|\w{3}(?:ly|ing|ed|es|[^aeious]s|[st]ion|ity|ness|ment|[ai]ble|ive|ous|ary|ical|ize)$"
)
_NUMBERED = re.compile(r"([^\W\d]{3,}[a-z])(\d\d?)")
_JOINS = re.compile(r" (?:(?:of|&|bin|d[aeiou]|de la|del|der|van|van de[nr]|von) )?")
# The next sentence's first word, where a full stop is missing.
_NOT_LAST = ("Copyright", "For", "If", "In", "It", "The", "These", "This", "We", "When")
_SHORTENED = ("St", "Mt", "Ft")
_KEYWORDS = frozenset("MUST SHALL SHOULD MAY NOT REQUIRED RECOMMENDED OPTIONAL NOTE OK".split())  # noqa: SIM905
# English words that begin no name, although they have a capital.
_NO_NAMES = (FUNCTION_WORDS | TITLES).union(
    """appendix chapter copyright eq fig figure page section sections table
    monday tuesday wednesday thursday friday saturday sunday""".split()  # noqa: SIM905
)
# Before a person's name, these are no part of it.
_RANKS = frozenset(
    """Bishop Chancellor Emperor Governor Judge Minister
    Pope President Prime Reverend Senator""".split()  # noqa: SIM905
)
_NOT_ALONE = frozenset(
    """january february march april may june july august september october november december
    feb apr aug sep sept oct nov dec ad am bc bce pm ps inc ltd corp co jr sr st
    ii iii iv vi vii viii ix xi xii""".split()  # noqa: SIM905
)


class Usage:
    """How a document and its corpus write their words."""

    def __init__(self, prose: Sequence[str], corpus: WordCounts) -> None:
        self._prose, self._own, self._corpus = prose, counts_in(prose), corpus
        self._sought: dict[str, bool] = {}

    def is_lower(self, word: str) -> bool:
        key = checksum(word.lower())
        return key in self._own.lower or key in self._corpus.lower

    def is_capitalised(self, word: str) -> bool:
        key = checksum(word)
        return key in self._own.capitalised or (key in self._corpus.capitalised and not self.is_lower(word))

    def is_ordinary(self, word: str) -> bool:
        """It is written in lower case more often than as a name. The document can overrule its corpus."""
        if not self.is_lower(word):
            return False
        is_abbreviation = word.isupper() and not is_in_dictionary(word.lower())  # IBM needs no article
        (own_lower, own_name), (lower, name) = (
            (
                counts.lower.get(checksum(word.lower()), 0),
                (counts.capitalised if is_abbreviation else counts.as_name).get(checksum(word), 0),
            )
            for counts in (self._own, self._corpus)
        )
        return own_name <= own_lower + 1 and (own_lower > own_name or lower > max(name, own_name))

    def is_repeated(self, word: str) -> bool:
        return self._own.capitalised.get(checksum(word), 0) > 1

    def is_abbreviation(self, word: str) -> bool:
        return checksum(word) in self._own.as_name or checksum(word) in self._corpus.as_name

    def has_phrase(self, phrase: str) -> bool:
        """In a sentence of the document that is no heading."""
        if phrase not in self._sought:
            self._sought[phrase] = phrase in self._phrases
        return self._sought[phrase]

    def has_footnote(self, number: str) -> bool:
        return number in self._footnotes

    def is_list_letter(self, word: re.Match[str]) -> bool:
        return word.start() == 0 and word.string in self._lettered

    @cached_property
    def _lettered(self) -> set[str]:
        """The sentences that begin a list's items. Initials seldom follow the alphabet."""
        items = [sentence for sentence in self._prose if re.match(r"[A-Z]\. ", sentence)]
        letters = "".join(item[0] for item in items)
        rows = (items[n : n + 3] for n in range(len(items) - 2) if letters[n : n + 3] in ascii_uppercase)
        return {item for row in rows for item in row} | set(items[:2] if letters[:2] == "AB" else ())

    @cached_property
    def is_english(self) -> bool:
        common = sum(self._own.lower.get(checksum(word), 0) for word in FUNCTION_WORDS)
        return common > _ENGLISH * sum(self._own.lower.values())

    @cached_property
    def _phrases(self) -> str:
        return "\n".join(sentence for sentence in self._prose if not is_heading(sentence))

    @cached_property
    def _footnotes(self) -> set[str]:
        return {found[1] for sentence in self._prose if (found := re.match(r"(\d\d?) ?[A-Z][a-z]", sentence))}


def runs_in(sentence: str, taken: Sequence[range] = ()) -> list[WordRun]:
    runs: list[WordRun] = []
    for word in filter(has_capital, WORD.finditer(sentence)):
        if _PRONOUN.match(sentence, word.start()) or _NO_WORD.match(word[0]) or word[0] in _KEYWORDS:
            continue
        if any(word.start() < span.stop and span.start < word.end() for span in taken):
            continue
        last = runs[-1][-1] if runs else None
        gap = sentence[last.end() : word.start()] if last else ""
        is_short = last and (len(last[0]) == 1 or last[0] in _SHORTENED)
        is_joined = (
            last
            and not POSSESSIVE.search(last[0])
            and (_JOINS.fullmatch(gap) or (is_short and gap in (".", ". ")))
        )
        runs[-1].append(word) if is_joined else runs.append([word])
    return runs


def span_of(run: WordRun) -> range:
    return range(run[0].start(), run[-1].start() + len(_bare(run[-1][0])))


def without_footnote_mark(run: WordRun, usage: Usage) -> range:
    """Smith2 is Smith with a footnote. Notch1 is a gene, which comes again with the same number."""
    span, numbered = span_of(run), _NUMBERED.fullmatch(run[-1][0])
    if not numbered or usage.is_repeated(numbered[0]):
        return span
    is_mark = len(run) > 1 or usage.is_capitalised(numbered[1]) or usage.has_footnote(numbered[2])
    return range(span.start, span.stop - len(numbered[2]) * is_mark)


def without_common_words(run: WordRun, usage: Usage) -> WordRun:
    def is_common(word: re.Match[str]) -> bool:
        is_initial = len(word[0]) == 1 and word.string.startswith(".", word.end())
        if is_initial or (len(word[0]) > 1 and word[0].isupper()):
            return is_initial and usage.is_list_letter(word)
        stem = re.split("['\u2019]", word[0])[0].lower()
        return stem in _NO_NAMES or (is_doubtful(word, usage) and usage.is_lower(word[0]))

    first = next((place for place, word in enumerate(run) if not is_common(word)), len(run))
    if len(run) > first and run[-1][0] in _NOT_LAST:
        run = run[:-1]
    named = next((place for place in range(first, len(run)) if run[place][0] not in _RANKS), first)
    is_after_rank = named > first and run[named].start() == run[named - 1].end() + 1
    return run[named if is_after_rank else first :]


def is_doubtful(word: re.Match[str], usage: Usage) -> bool:
    """Its capital may be only that of its sentence."""
    is_plain = word[0][1:] == word[0][1:].lower() and not any(map(str.isdigit, word[0]))
    return is_plain and opens_sentence(word) and not usage.is_capitalised(word[0])


def is_name(run: WordRun, usage: Usage) -> bool:
    if not 0 < len(run) <= _MOST_WORDS:
        return False
    words, sentence, span = [_bare(word[0]) for word in run], run[0].string, span_of(run)
    written = sentence[span.start : span.stop]
    if is_heading(sentence) and _are_words(words, sentence, usage) and not usage.has_phrase(written):
        return False
    if len(run) > 1:
        is_item = len(run) == 2 and len(words[0]) == 1 and opens_sentence(run[0])  # as in "B. List them."
        if (is_item or written.isupper()) and any(is_ordinary(word, usage) for word in words if word[1:]):
            return False
        return not (all(map(usage.is_lower, words)) and usage.has_phrase(written.lower()))
    if len(written) == 1 or written.lower() in _NOT_ALONE or is_ordinary(written, usage):
        return False
    if is_doubtful(run[0], usage):
        return usage.is_english and not _is_word(written)
    return True


def is_ordinary(word: str, usage: Usage) -> bool:
    if not (word.isupper() and word.replace("-", "").isalpha()):
        return usage.is_ordinary(word)
    if len(word) > 4:
        last = word.rpartition("-")[2].lower()
        return (len(last) > 4 and _is_word(last, 8)) or usage.is_ordinary(word)
    is_word = word.lower() in FUNCTION_WORDS or usage.is_ordinary(word)
    return is_word and not (len(word) < 4 and usage.is_abbreviation(word))


def _is_word(word: str, shortest: int = 0) -> bool:
    """An ending tells only in a word of the `shortest` length or more."""
    return is_english_word(word.lower()) or (len(word) >= shortest and bool(_OF_A_WORD.search(word)))


def _are_words(words: Sequence[str], heading: str, usage: Usage) -> bool:
    """The dictionary alone would also take Grace Hopper, in a list of people."""
    telling = (word for word in WORD.findall(heading) if word[1:] and word.lower() not in _NO_NAMES)
    return all(usage.is_lower(word) or _is_word(word) for word in words) and any(map(usage.is_lower, telling))


def _bare(word: str) -> str:
    return POSSESSIVE.sub("", word)
