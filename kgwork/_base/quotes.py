"""Sentences that a finding quotes. Each begins where its sentence does, so that a purge knows it again."""

import re

from kgwork._base.words import words_or_characters

OPENING_WORDS = 5  # a quote has at least these, or else the whole sentence
_LONGEST = 200  # characters
_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_QUOTE = re.compile("\u201c([^\u201c\u201d]+)\u201d")
_LABELLED_QUOTE = re.compile(f" (?:Described as|Nearest, in [^\u201c\u201d]*): {_QUOTE.pattern}")


def described_as(sentence: str) -> str:
    """To end a detail with. It is empty if the sentence cannot be quoted."""
    return (quote := _quoted(sentence)) and f" Described as: {quote}"


def nearest_in(source: str, sentence: str) -> str:
    """Likewise."""
    return (quote := _quoted(sentence)) and f" Nearest, in {_one_line(source)}: {quote}"


def quotes_in(detail: str) -> list[str]:
    return _QUOTE.findall(detail) if "\u201c" in detail else []


def without_quotes(detail: str) -> str:
    return _LABELLED_QUOTE.sub("", detail)


def _quoted(sentence: str) -> str:
    line = _one_line(sentence)
    if len(line) > _LONGEST:
        start = line[:_LONGEST]
        line = f"{start.rpartition(' ')[0] if ' ' in start[-30:] else start}…"
        if len(words_or_characters(line)) <= OPENING_WORDS:
            return ""
    return line and f"\u201c{line}\u201d"


def _one_line(text: str) -> str:
    return _SPACE.sub(" ", text).strip().replace("\u201c", '"').replace("\u201d", '"')
