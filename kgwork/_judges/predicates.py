"""A relationship's type as English words. It may be a verb, a participle or a noun."""

import re

from kgwork._base.words import is_english_word

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_EMPTY = frozenset(
    """connected directed edge has is link linked rel related relates relation relationship to undirected
    unknown with""".split()  # noqa: SIM905
)
_PREPOSITIONS = frozenset(
    """about after against around as at before between by during for from in into near of on onto over
    through to under upon via with within""".split()  # noqa: SIM905
)
_AUXILIARIES = frozenset(
    "are can could did do does had has have is may must should was were will".split()  # noqa: SIM905
)
_PAST = frozenset(
    """became began bought brought built drew fought found gave got held knew led left lost made met paid ran
    said sang saw sent sold spoke taught told took went won wrote""".split()  # noqa: SIM905
)
_INFINITIVES = frozenset(
    """acquire activate affect attend belong bind buy cause collaborate compete consist contain create depend
    develop employ enable follow improve include increase inhibit interact involve know lead like live love
    make manage mention oppose own participate play prevent produce provide reduce regulate require sell
    support treat use visit work write""".split()  # noqa: SIM905
)
# "Located in" needs "is", and "worked in" does not.
_PASSIVE = frozenset(
    """affiliated associated based born buried called caused composed connected derived educated employed
    established expressed formed found founded headquartered held included interested involved known linked
    listed located made married mentioned named published related released situated used""".split()  # noqa: SIM905
)


def says_nothing(type: str) -> bool:
    return _EMPTY.issuperset(_words(type))


def phrase_of(type: str) -> str:
    return " ".join(_words(type))


def sentences_of(start: str, type: str, end: str) -> list[str]:
    """The readings of a type that says something. A noun has two: either end may be the other's CEO."""
    words = _words(type)
    at = 1 if words[1:] and _is_adverb(words[0]) else 0
    first, phrase = words[at], " ".join(words)
    has_preposition = not _PREPOSITIONS.isdisjoint(words[at + 1 : at + 2] + words[-1:])
    if first in _AUXILIARIES:
        said = f"{start} {phrase} {end}"
    elif words[-1] == "by" or (first in _PASSIVE and has_preposition):
        said = f"{start} is {phrase} {end}"
    elif first in _INFINITIVES and "of" not in words and (has_preposition or not words[at + 1 :]):
        said = " ".join([start, *words[:at], f"{first}s", *words[at + 1 :], end])
    elif _is_verb(first):
        said = f"{start} {phrase} {end}"
    elif words[-1] in _PREPOSITIONS:
        said = f"{start} is {phrase} {end}"
    elif any(map(is_english_word, words)):
        return [_ended(f"The {phrase} of {start} is {end}"), _ended(f"The {phrase} of {end} is {start}")]
    else:
        said = f"{start} {phrase} {end}"
    return [_ended(said)]


def _ended(sentence: str) -> str:
    return sentence.removesuffix(".") + "."


def _words(type: str) -> list[str]:
    return _WORD_START.sub(" ", type).replace("_", " ").strip("\"' ").lower().split()


def _is_adverb(word: str) -> bool:
    return word == "also" or (word.endswith("ly") and word not in ("ally", "assembly", "family", "supply"))


def _is_verb(word: str) -> bool:
    return word in _PAST or (word.endswith(("s", "ed")) and not word.endswith(("ss", "us", "is", "eed")))
