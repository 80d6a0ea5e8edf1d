"""Whether one name abbreviates another."""

from collections.abc import Sequence
from functools import lru_cache

from kgwork._matching.names.parsing import ParsedName, Word

_LONGEST = 10
_MOST_WORDS = 10


def is_short_form(name: ParsedName) -> bool:
    """Short, and with more capitals than an ordinary word has."""
    text = name.text
    if not 2 <= len(name.key) <= _LONGEST or text.count(" ") > 1 or not name.words:
        return False
    capitals = sum(map(str.isupper, text))
    return (
        capitals >= 2 + text.count(" ")
        or (capitals == 1 and (len(text) == 2 or not text.istitle()))
        or _is_code(name)
    )


def letters_of(short: ParsedName) -> str:
    """Without the s of a plural, as in NGOs."""
    plural = short.text.endswith("s") and short.text[-2:-1].isupper()
    return "".join(_spelled(short.words))[: -plural or None]


def initials_of(long: ParsedName) -> set[str]:
    """With and without its minor words."""
    if len(long.words) < 2:
        return set()
    return {
        long.initials,
        "".join([word.stem if word.kind == "number" else word.text[0] for word in long.words]),
    }


def is_initials(short: ParsedName, long: ParsedName) -> bool:
    return len(long.key) > len(short.key) + 2 and not initials_of(long).isdisjoint(
        (letters_of(short), short.key)
    )


def is_contraction(short: ParsedName, long: ParsedName) -> bool:
    """Its letters come from the words in order, as in DNA or HIV-1. A long name may have a word to spare."""
    letters = letters_of(short)
    if len(long.key) < len(letters) + 2 or len(long.words) > _MOST_WORDS or not long.words:
        return False
    if long.text.isupper():  # where all is in capitals, they mark no abbreviation
        return False
    numbers = [[word.stem for word in name.words if word.kind == "number"] for name in (short, long)]
    words = _spelled(long.words)
    if numbers[0] != numbers[1] or letters in words:
        return False
    spare = range(len(words)) if len(words) > 2 and len(letters) > 2 else ()
    return _spells(letters, words) or any(_spells(letters, words[:at] + words[at + 1 :]) for at in spare)


def run_abbreviated(short: Word, words: Sequence[Word]) -> Sequence[Word]:
    """The words of another name that one word stands for, as EU does in EU law."""
    size = len(short.text)
    for start in range(len(words)) if 2 <= size <= _LONGEST else ():
        for end in range(min(start + size, len(words)), start + 1, -1):
            if _spells(short.text, _spelled(words[start:end])):
                return words[start:end]
    return ()


def _spelled(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.stem if word.kind == "number" else word.text for word in words)


def _is_code(name: ParsedName) -> bool:
    return " " not in name.text and any(word.kind == "number" for word in name.words)


@lru_cache(maxsize=4096)
def _spells(letters: str, words: tuple[str, ...]) -> bool:
    if not letters or not words:
        return not letters and not words
    word, at = words[0], 0
    if word[0] != letters[0]:
        return False
    for used in range(1, len(letters) + 1):
        if _spells(letters[used:], words[1:]):
            return True
        if (at := word.find(letters[used : used + 1], at + 1)) < 0:
            break
    return False


def is_short_for(short: ParsedName, full: ParsedName) -> bool:
    """Whether `full` says all that `short` does, as John Smith does for Smith, J. Smith, JS and JohnSmith."""
    stems = {word.stem for word in full.words}
    stems |= {word.text[0] for word in full.words if word.kind == "word"}
    return (
        short.key == full.key
        or all(word.stem in stems for word in short.words)
        or (is_short_form(short) and is_initials(short, full))
    )


def are_short_and_full(one: ParsedName, other: ParsedName) -> bool:
    return is_short_for(one, other) or is_short_for(other, one)
