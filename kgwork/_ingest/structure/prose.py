"""The stretches of a text in which a capital marks no name: code, text in capitals, and running heads."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from kgwork._base.words import FUNCTION_WORDS, is_english_word
from kgwork._ingest.structure.passages import Passage, Span

BLANK = "\ufffc"  # stands for each character that is no prose

_CODE_SIGN = re.compile(
    r"""[_={}<>\\|@$~^`] | :: | :// | \w\( | \w\[[^\d] | \#x | \b0x
    | ^\W*/\w | ^\W*--?[A-Za-z]  # a path, an option
    | \w\.[a-z]\w*  # a file or a host""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"\b\w+[A-Z]\w*")
_MARKED = re.compile(
    r"""(?<!`)`[^`'\s][^`']*`
    | \[[A-Za-z][\w.+-]*\d\w*\]  # a reference, as [Knu84]
    | \b[A-Z]+-\ [A-Z]+\b  # a keyword that a line's end has broken""",
    re.VERBOSE,
)
_STATEMENT = re.compile(r"[{}]\s*$|\);| = .*;|^(?:>>>|\$) ")
_LEADER = re.compile(r"(?:\. ?){5}")  # in a table of contents
_IN_CAPITALS = re.compile(r"(?<![\w-])[A-Z]+(?:[\W\d]+[A-Z]+)+(?![\w-])")
_ENDS_SENTENCE = re.compile(r"[.!?]\W*$")
_SMALL_WORDS = frozenset(["a", "an", "and", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"])
_LONGEST_HEAD = 100  # characters
_FEWEST_PAGES = 3


def prose_of(passages: Sequence[Passage]) -> list[str]:
    """Each sentence, at its own length, with all else blanked."""
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    code = [passage.code_in(number) for passage in passages for number in range(len(passage.sentences))]
    heads, identifiers = _running_heads(sentences), _identifiers(sentences, code)
    return [
        BLANK * len(sentence) if sentence in heads else _blanked(sentence, spans, identifiers)
        for sentence, spans in zip(sentences, code, strict=True)
    ]


def is_heading(sentence: str) -> bool:
    """Or a cell of a table, or a signature: it has a capital on each word that matters."""
    return not any(word.islower() and word not in _SMALL_WORDS for word in sentence.split())


def _running_heads(sentences: Sequence[str]) -> set[str]:
    """As a text file has them, since its reader knows of no pages."""
    shapes = [
        (sentence, re.sub(r"\d+", "#", sentence))
        for sentence in sentences
        if len(sentence) <= _LONGEST_HEAD and not _ENDS_SENTENCE.search(sentence)
    ]
    repeats = Counter(shape for _, shape in shapes)
    return {
        sentence
        for sentence, shape in shapes
        if repeats[shape] >= _FEWEST_PAGES and "#" in shape and is_heading(sentence)
    }


def _identifiers(sentences: Sequence[str], code: Sequence[Sequence[Span]]) -> set[str]:
    """Those that are set as code more often than not. Few authors mark every one."""
    marked = (
        sentence[start:end] for sentence, spans in zip(sentences, code, strict=True) for start, end in spans
    )
    as_code = Counter(filter(_IDENTIFIER.fullmatch, marked))  # a part of an address or a command is none
    every = Counter(_IDENTIFIER.findall(" ".join(sentences)) if as_code else ())
    return {word for word, count in as_code.items() if 2 * count > every[word]}


def _blanked(sentence: str, code: Sequence[Span], identifiers: set[str]) -> str:
    if _STATEMENT.search(sentence) or _LEADER.search(sentence):
        return BLANK * len(sentence)
    unmarked = (
        [word.span() for word in _IDENTIFIER.finditer(sentence) if word[0] in identifiers]
        if identifiers
        else []
    )
    for start, end in (*code, *unmarked, *_like_code(sentence), *_in_capitals(sentence)):
        sentence = sentence[:start] + BLANK * len(sentence[start:end]) + sentence[max(start, end) :]
    return sentence


def _like_code(sentence: str) -> Iterator[Span]:
    yield from (marked.span() for marked in _MARKED.finditer(sentence))
    for token in re.finditer(r"\S+", sentence):
        if not token[0].isalnum() and _CODE_SIGN.search(token[0]):
            yield token.span()


def _in_capitals(sentence: str) -> Iterator[Span]:
    """Ordinary words tell a warning from a list of abbreviations."""
    for stretch in _IN_CAPITALS.finditer(sentence):
        words = [word for word in re.findall("[a-z]+", stretch[0].lower()) if len(word) > 1]
        ordinary = [
            word for word in words if word in FUNCTION_WORDS or (len(word) > 3 and is_english_word(word))
        ]
        if len(ordinary) > 1 and 2 * len(ordinary) >= len(words):
            yield stretch.span()
