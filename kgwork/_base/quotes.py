"""How a finding quotes the graph's text, so that a purge can know the quote again."""

import re

_LONGEST = 200  # characters
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_QUOTE = re.compile(" (?:Described as|Nearest, in ([^\u201c\u201d]*)): \u201c…?([^\u201c\u201d]+?)…?\u201d")


def described_as(sentence: str) -> str:
    """To end a detail with. It is empty if the sentence is."""
    return (quote := _quoted(sentence)) and f" Described as: {quote}"


def nearest_in(source: str, sentence: str) -> str:
    """Likewise."""
    return (quote := _quoted(sentence)) and f" Nearest, in {quotable(source)}: {quote}"


def quotes_in(detail: str) -> list[tuple[str, str]]:
    """The name of each one's source, if it has one, and the part of its text. Both are made `quotable`."""
    return _QUOTE.findall(detail)


def without_quotes(detail: str) -> str:
    return _QUOTE.sub("", detail)


def without_nearest(detail: str) -> str:
    """For a page that shows the sentence in full."""
    return _QUOTE.sub(lambda quote: quote[0] if quote[1] is None else "", detail)


def quotable(text: str) -> str:
    """On one line, and with nothing that would end a quote."""
    line = " ".join((text if text.isprintable() else _CONTROL.sub(" ", text)).split())
    return line.replace("\u201c", '"').replace("\u201d", '"')


def _quoted(sentence: str) -> str:
    line = quotable(sentence)
    if len(line) > _LONGEST:
        start = line[:_LONGEST]
        line = f"{start.rpartition(' ')[0] if ' ' in start[-30:] else start}…"
    return line and f"\u201c{line}\u201d"
