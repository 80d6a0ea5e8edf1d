"""Take a name apart once, into the forms by which it is indexed and compared."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from anyascii import anyascii
from msgspec import Struct
from msgspec.structs import astuple

from kgwork._matching.names.spelling import NameRules, lower_case

_LONGEST = 500  # characters of a name that are taken apart
_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
_GREEK = "\u03b1-\u03c9"
# \w leaves out combining marks, which are the vowels of many scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0900-\u0963\u0971-\u0de5\u0e31-\u0e4e"
_MARKS += "\u0eb1-\u0ecd\u0f71-\u0fbc\u102b-\u103e\u17b4-\u17d3"
_TOKEN = re.compile(
    rf"\d+(?:\.\d+)*|[a-z]+(?=[{_GREEK}])|[{_GREEK}](?=[a-z])|[{_HAN}]|(?:[^\W\d_{_HAN}]|[{_MARKS}])+"
    r"|(?<=\w)-(?=$|\))|(?<![^\s(])-(?=\d)"  # a minus sign, which a hyphen is not
    r"|[^\w\s-]"
)
_UNSPOKEN = re.compile(r"[®™©\u00ad\u200b-\u200f]|(?<=\w)['\u2019](?=\w)|(?<=\d),(?=\d{3}\b)")
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c2\u064b-\u065f]")
_BRACKETS = re.compile(r"\s+[(\[][^()\[\]]*[)\]](?=\s|$)")
_DOTTED = re.compile(r"(?<!\w)([^\W\d_]{2,4})\.(?!\w)")
_DOUBLED = re.compile(r"(\D)(?=\1)")
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx")
# Not L, Li and Liv, which are far more often names.
_ROMAN = {_TENS[n // 10] + _ONES[n % 10]: str(n) for n in range(1, 90) if n not in (50, 51, 54)}


class Word(Struct, frozen=True, gc=False):
    text: str  # in lower case and without accents, in its own script
    stem: str  # in the singular; a number in digits
    sound: str  # in Latin letters, after the transliteration rules
    kind: Literal["word", "minor", "letter", "number", "symbol"]
    script: str


class ParsedName(Struct, gc=False):
    text: str
    words: tuple[Word, ...]  # without the minor ones
    articles: tuple[str, ...]
    connectives: tuple[tuple[str, str], ...]  # each with the stem of the word that it governs
    key: str  # equal for names that differ only in case, accents, spaces and punctuation
    stems: str  # the same, whatever their plurals, numerals and minor words
    sound: str
    script: str  # empty for Latin
    proper: bool  # not a common noun, as far as capitals show
    initials: str  # of all the words, the minor ones too
    clipped: tuple[str, ...]  # a legal form, and words that are cut short with a full stop, such as titles
    bare: "ParsedName | None"  # without what it has in brackets


def parse_name(text: str, rules: NameRules) -> ParsedName:
    text = " ".join(text.split())
    lower, tokens = _tokens(text[:_LONGEST])
    every = [word_of(token, rules) for token in tokens]
    texts, stems, sounds, kinds, scripts = _columns(every)
    if "minor" in kinds or not _ROMAN.keys().isdisjoint(texts):
        every = [_in_place(word, place, len(every), lower) for place, word in enumerate(every)]
        texts, stems, sounds, kinds, scripts = _columns(every)
    words, articles, connectives = every, [], []
    if "minor" in kinds:
        words = [word for word in every if word.kind != "minor"] or every
        articles = [word.stem for word in every if word.kind == "minor" and word.stem in rules.articles]
        connectives = _connectives(every, rules)
        _, stems, sounds, _, scripts = _columns(words)
    # What is not taken apart still tells names apart: one of punctuation alone, or the end of a long one.
    rest = text[_LONGEST:].casefold() if words else text
    bare = _BRACKETS.sub("", text) if len(text) <= _LONGEST and (")" in text or "]" in text) else text
    clipped = _DOTTED.findall(lower) if "." in lower else []
    if texts and texts[-1] in rules.legal_forms:
        clipped.append(texts[-1])
    return ParsedName(
        text=text,
        words=tuple(words),
        articles=tuple(articles),
        connectives=tuple(connectives),
        key=_joined(texts) + rest,
        stems=_joined(stems) + rest,
        sound=_joined(sounds) + rest,
        script=next(filter(None, scripts), ""),
        proper=not text.rpartition(" ")[2].islower(),
        initials="".join([word.text if word.kind == "number" else word.text[0] for word in every]),
        clipped=tuple(clipped),
        bare=parse_name(bare, rules) if bare != text else None,
    )


@lru_cache(maxsize=20_000)
def skeleton_of(sound: str, rules: NameRules) -> str:
    """What is left of a name's sound in any script."""
    return _DOUBLED.sub("", rules.across_scripts(sound))


@lru_cache(maxsize=200_000)
def word_of(token: str, rules: NameRules) -> Word:
    if token[0].isdecimal():
        digits = "".join(str(unicodedata.decimal(char, char)) for char in token)
        value = digits.lstrip("0") or "0"
        return Word(digits, value, value, "number", "")
    if len(token) == 1 and "\u03b1" <= token <= "\u03c9":  # a symbol, which others spell out
        token = unicodedata.name(token).split()[-1].lower().replace("lamda", "lambda")
    script, text = "", token
    if not token.isascii():
        script = unicodedata.name(token[0], "?").split()[0].replace("LATIN", "")
        text = _without_accents(token) if script else anyascii(token).lower() or token
    meant = rules.words.get(token) or rules.words.get(text, text)
    if meant in rules.minor or token in rules.minor:
        return Word(meant if token == "&" else text, meant, meant, "minor", script)
    if meant.isdecimal():
        return Word(text, meant, meant, "number", "")
    if len(token) == 1 and not token.isalpha():
        return Word(token, token, token, "symbol", "")
    stem = rules.singular(meant)
    latin = rules.letters(token if meant == text else meant)
    if not (latin.isascii() and latin.isalnum()):
        latin = "".join(filter(str.isalnum, anyascii(latin).lower()))
    sound = rules.sounds(latin) or stem
    if len(sound) > 3:  # AA is not AAA
        sound = _DOUBLED.sub("", sound)
    return Word(text, stem, sound, "letter" if len(stem) == 1 and script != "CJK" else "word", script)


def _tokens(text: str) -> tuple[str, list[str]]:
    """The text in lower case, and those of its parts that are spoken."""
    if (
        text.isascii() and text.replace(" ", "").isalpha()
    ):  # as most names are, which spares them the patterns
        return (lower := text.lower()), lower.split()
    lower = lower_case(_UNSPOKEN.sub("", text))
    lower = _ORDINAL.sub("", lower if lower.isascii() else _DASHES.sub("-", lower))
    return lower, list(filter(_is_spoken, _TOKEN.findall(lower)))


def _columns(words: list[Word]) -> Iterable[tuple[str, ...]]:
    return zip(*map(astuple, words), strict=False) if words else [()] * len(Word.__struct_fields__)


def _is_spoken(token: str) -> bool:
    """Punctuation is not. A symbol is, as in C++ and C#."""
    return token[0].isalnum() or token in "#%&*-" or unicodedata.category(token[0])[0] in "SM"


def _in_place(word: Word, place: int, count: int, lower: str) -> Word:
    """What a word is can depend on where it stands: the V of Henry V, and the A of vitamin A."""
    if word.text in _ROMAN and place and (place == count - 1 or f" {word.text}." not in lower):
        return Word(word.text, _ROMAN[word.text], _ROMAN[word.text], "number", "")
    if word.kind == "minor" and len(word.text) == 1 and (place or count < 3 or lower[1:2] != " "):
        return Word(word.text, word.text, word.text, "letter", word.script)
    return word


def _connectives(words: list[Word], rules: NameRules) -> list[tuple[str, str]]:
    """A flight from Oslo to Rome is none from Rome to Oslo."""
    found, governed = [], ""
    for word in reversed(words):
        if word.kind != "minor":
            governed = word.stem
        elif word.stem in rules.connectives:
            found.append((word.stem, governed))
    return sorted(found)


def _without_accents(token: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", token))) or token


def _joined(parts: Sequence[str]) -> str:
    """Without spaces, except between numbers: 1 2 is not 12."""
    if (joined := "".join(parts)).isalpha():
        return joined
    joined = ""
    for part in parts:
        joined += f" {part}" if joined[-1:].isdigit() and part[0].isdigit() else part
    return joined
