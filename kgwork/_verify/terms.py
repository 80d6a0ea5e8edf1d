"""Which words and phrases of a text would show that a copy of it is left."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal, TypeAlias

from kgwork._base.sentences import sentences_in
from kgwork._verify.words import SHORT, Words, is_unspaced, spelt, words_of

Kind: TypeAlias = Literal[
    "entity name", "identifier", "name", "phrase", "rare word", "old value", "old passage", "old vector"
]
BY_CHANCE: tuple[Kind, ...] = ("rare word", "old passage")  # a model may write these of anything else
OLD: tuple[Kind, ...] = ("old value", "old passage", "old vector")
Frequencies: TypeAlias = Mapping[str, float]  # uses in a million words

_COMMON = 300  # uses in a million words: such a word says nothing in a phrase
_STEM = 6  # letters
_RARE = 25
_ONLY_A_NAME = 0.3
_LANGUAGES = "en", "de", "es", "fr", "it", "nl", "pt", "ru"
_KNOWN_SHARE = 0.75  # of a text's words: if English has as many, no other language is tried
_LEAST_SHARE = 0.5
_UNSPACED_PHRASE = 10  # characters
_LONGEST_TITLE = 10  # words: so short a value may be written again for another source
_SHORTEST_SENTENCE = 3  # words
_LEAST_TELLING = 2  # words in a phrase that are neither common nor names
_MEASURE = re.compile(r"[0-9]+[a-z]{1,3}")  # 1990s, 100th, 250kg
_DATE = re.compile(r"\W*(?:[0-9]{4}(?:[-/.][0-9]{1,4}){1,2}|(?:[0-9]{1,2}[-/.]){2}[0-9]{2,4})\W*")


def frequencies_for(texts: Sequence[str]) -> Frequencies:
    """Of the language that they are in. It is empty for one that no word list fits."""
    words = [word for text in texts for word in spelt(text) if word.isalpha() and not word.istitle()]
    words = words_of(" ".join(words[:: len(words) // 5_000 + 1]))
    shares = {}
    for language in _LANGUAGES:
        known = _frequencies(language)
        shares[language] = sum(word in known for word in words) / len(words) if words else 1
        if shares[language] >= _KNOWN_SHARE:
            break
    best = max(shares, key=shares.__getitem__)
    return _frequencies(best) if shares[best] >= _LEAST_SHARE else {}


@cache
def _frequencies(language: str) -> Frequencies:
    from spellchecker import SpellChecker

    counts = SpellChecker(language=language).word_frequency
    frequencies: dict[str, float] = {}
    for entry, count in counts.items():
        for word in [entry] if entry.isascii() and entry.isalpha() else words_of(entry):
            frequencies[word] = frequencies.get(word, 0) + count * 1e6 / counts.total_words
    return frequencies


def stem_of(word: str) -> str:
    """Enough to take diagnosis for diagnosed. A model changes a word's form freely."""
    return word.removesuffix("s")[:_STEM]


def uncommon_words(text: str, frequencies: Frequencies) -> set[str]:
    return {word for word in words_of(text) if frequencies.get(word, 0) < _COMMON}


def is_ordinary_in(texts: list[str], name: Words) -> bool:
    """Whether they have it only as a word of the dictionary. A heading capitalises any word."""
    if len(name) > 1 or name[0] not in _frequencies("en"):
        return False
    return not any(word.lower() == name[0] != word for text in texts for word in spelt(text))


def terms_in(text: str, frequencies: Frequencies) -> Iterator[tuple[Kind, Words]]:
    in_lower_case = {word for word in spelt(text) if word.islower()}
    for sentence in sentences_in(text):
        pairs = [(word, written) for written in spelt(sentence) for word in words_of(written)]
        words = tuple(word for word, _ in pairs)
        is_name = [written[0].isupper() and written.lower() not in in_lower_case for _, written in pairs]
        if sum(written.isupper() for _, written in pairs) > max(len(pairs) / 2, SHORT):
            is_name = [False] * len(pairs)  # it is all set in capitals
        if is_name and frequencies.get(words[0], 0) >= _RARE:
            is_name[0] = False
        for place, word in enumerate(words):
            may_be_name = is_name[place] and (place > 0 or word not in frequencies)
            if kind := _kind_of(word, may_be_name, frequencies):
                yield kind, (word,)
        yield from _full_names(sentence, pairs, is_name, frequencies)
        telling = [
            not written.istitle() and word.isalpha() and len(word) > 2 and frequencies.get(word, 0) < _COMMON
            for word, written in pairs
        ]
        if is_unspaced(sentence):
            yield from _phrases(words, [True] * len(words), _UNSPACED_PHRASE)
        else:
            yield from _phrases(words, telling, SHORT)
        if _is_prose(sentence) or (len(words) >= _SHORTEST_SENTENCE and any(telling)):
            yield "old passage", words
    yield from _compound_identifiers(text)


def _kind_of(word: str, may_be_name: bool, frequencies: Frequencies) -> Kind | None:
    if word.isdigit():  # a short or a round number may be anything
        if len(word) >= 6 and len(word.strip("0")) > 1:
            return "identifier"
        return "rare word" if len(word) >= 5 else None
    if any(map(str.isdigit, word)):
        return "identifier" if len(word) >= 5 and not _MEASURE.fullmatch(word) else None
    frequency = frequencies.get(word, 0)
    if may_be_name and frequencies and frequency < _ONLY_A_NAME and len(word) >= 4:
        return "name"
    shortest = 3 if may_be_name else 4 if frequencies else 8
    return "rare word" if frequency < _RARE and len(word) >= shortest else None


def _full_names(
    sentence: str, pairs: list[tuple[str, str]], is_name: list[bool], frequencies: Frequencies
) -> Iterator[tuple[Kind, Words]]:
    """Two capitalised words in a row. If one is an ordinary word, a model may put them so by chance."""
    squeezed = " ".join(sentence.split())
    for place, ((first, before), (second, after)) in enumerate(pairwise(pairs)):
        uses = max(frequencies.get(first, 0), frequencies.get(second, 0))
        is_telling = first != second and uses < _COMMON and min(len(first), len(second)) > 2
        if is_name[place] and is_name[place + 1] and is_telling and f"{before} {after}" in squeezed:
            yield "name" if frequencies and uses < _RARE else "rare word", (first, second)


def _phrases(words: Words, telling: list[bool], length: int) -> Iterator[tuple[Kind, Words]]:
    """They do not overlap, or their hashes would give the text away, one guessed word after another."""
    start = 0
    while start + length <= len(words):
        if sum(telling[start : start + length]) >= _LEAST_TELLING:
            yield "phrase", words[start : start + length]
            start += length
        else:
            start += 1


def _compound_identifiers(text: str) -> Iterator[tuple[Kind, Words]]:
    """Such as AB-1234, 555-0142 or an email address."""
    for written in text.split():
        if (digits := sum(map(str.isdigit, written))) >= 3 or "@" in written:
            words = tuple(words_of(written))
            has_letters = any(map(str.isalpha, words))
            if len(words) > 1 and not is_unspaced(written) and (has_letters or digits >= 6):
                is_ordinary = _DATE.fullmatch(written) or (has_letters and written.islower())
                yield "rare word" if is_ordinary and "@" not in written else "identifier", words


def terms_of_old(value: str, separator: str) -> Iterator[list[tuple[Kind, Words]]]:
    """Each part of what a model wrote, followed by its sentences. Single words would come again by chance."""
    for part in filter(_is_prose, value.split(separator) if separator.strip() else [value]):
        words = tuple(words_of(part))
        own: list[tuple[Kind, Words]] = [
            ("old value" if len(words) > _LONGEST_TITLE else "old passage", words)
        ]
        yield own + [("old passage", tuple(words_of(one))) for one in sentences_in(part) if _is_prose(one)]


def _is_prose(text: str) -> bool:
    return len(words_of(text)) >= _UNSPACED_PHRASE if is_unspaced(text) else len(text.split()) >= SHORT
