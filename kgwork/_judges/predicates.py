"""A relationship's type as English words. It may be a verb, a participle or a noun."""

import re

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_EMPTY = frozenset(
    """connected directed edge has is link linked rel related relates relation relationship to undirected
    unknown with""".split()  # noqa: SIM905
)
_PREPOSITIONS = frozenset(
    """about after against around as at before between by during for from in into near of on onto over
    through to under upon via with within""".split()  # noqa: SIM905
)
# Verbs that do not end in -s or -ed
_VERBS = frozenset(
    """are became began bought brought built can could did do does drew fought found gave got had has have
    held is knew led left lost made may met must paid ran said sang saw sent should sold spoke taught told
    took was went were will won wrote""".split()  # noqa: SIM905
)
# "Located in" needs "is", and "worked in" does not.
_PASSIVE = frozenset(
    """affiliated associated based born buried called caused composed connected derived educated employed
    established expressed formed found founded headquartered held included interested involved known linked
    listed located made married mentioned named published related released situated used""".split()  # noqa: SIM905
)


def says_nothing(type: str) -> bool:
    return _EMPTY.issuperset(_words(type))


def sentence_of(start: str, type: str, end: str) -> str:
    words = _words(type)
    first, phrase = words[0], " ".join(words)
    has_preposition = not _PREPOSITIONS.isdisjoint(words[1:2] + words[-1:])
    if first in ("is", "was", "are", "were", "has", "have", "had") or not phrase.isascii():
        said = f"{start} {phrase} {end}"
    elif words[-1] == "by" or (first in _PASSIVE and has_preposition):
        said = f"{start} is {phrase} {end}"
    elif _is_verb(first):
        said = f"{start} {phrase} {end}"
    elif words[-1] in _PREPOSITIONS:
        said = f"{start} is {phrase} {end}"
    else:
        said = f"The {phrase} of {start} is {end}"
    return said.removesuffix(".") + "."


def _words(type: str) -> list[str]:
    return _WORD_START.sub(" ", type).replace("_", " ").strip("\"' ").lower().split()


def _is_verb(word: str) -> bool:
    return word in _VERBS or (word.endswith(("s", "ed")) and not word.endswith(("ss", "us", "is", "eed")))
