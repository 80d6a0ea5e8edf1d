"""Text as sentences and words, and text without some of its sentences."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise

from kgwork._base.text import fold_for_search

_WORD = re.compile(r"\w+")
# The library takes "ill." and "May." for abbreviations, and in English it knows no Chinese full stop.
_MISSED_END = re.compile(
    r"(?<=\s)(?!(?:vs|cf|viz|incl|approx)\.)(?:[a-z]{2,}|May)\. +(?=[A-Z])"
    r"|[\u3002\uff01\uff1f]+[\u300d\u300f\u201d]*\s*"
    r"|</(?:li|tr|p|h[1-6])>\s*"
)
_GERMAN_DAY = re.compile(
    r"\b[0-9]{1,2}\. +(?=(?:Januar|Februar|März|April|Mai|Ju[nl]i|August|(?:Sept|Nov|Dez)ember|Oktober)\b)"
)
_RECORD = re.compile(r'((?<=[\[,])\s*\{\s*"(?:(?![.!?] )[^{}])*\},?)')  # in a JSON array, and without prose
_ENDS_SENTENCE = re.compile("[.!?\u3002][\"'\u2019\u201d)\\]_*]*\\s*$")
_OPENING_QUOTE = re.compile(r"(?<!\S)[\"'\u2018\u201c\u201e\u00ab](?=\S)")
_CLOSING_QUOTE = re.compile(r"[\"\u201c\u201d\u00bb]|['\u2019](?!\w)")
_ROW = re.compile(r"[|\t]|^\s*(?:[-*#>]|[0-9]+[.)])\s")
_GOES_ON = re.compile(r" (?:the|an?|of|on|in|at|to|by|for|with|and)\s*$")
_ROUGH_END = re.compile(
    r"[.!?\n\u3002\uff01\uff1f](?:"
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)[\"'\u2019\u201d)]*\s+(?![a-z\s])"
    r"|(?<=\n)(?=[^\S\n]*\n|[-*#|>])"
    r"|(?<![.!?\n]))"
)
_WRAPPED_FROM = 40  # characters: a shorter line was not broken for its length
_SHORTEST_FRAGMENT = 12  # characters: a shorter one may begin or end any sentence


def sentences_in(text: str) -> list[str]:
    """Joined, they give the text again. A row of a table, a list or a JSON array counts as a sentence."""
    pieces = enumerate(_RECORD.split(text) if "{" in text else [text])
    return [sentence for place, piece in pieces for sentence in ([piece] if place % 2 else _split(piece))]


def rough_sentences(text: str) -> list[str]:
    """For showing one. `sentences_in` is more exact, but takes longer than all the checks on a chunk."""
    ends = [0, *(found.end() for found in _ROUGH_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(ends) if start < end]


def _split(text: str) -> list[str]:
    import sentencex  # it is slow to import

    spans = sentencex.get_sentence_boundaries("en", _unquoted(text))
    ends = {0, len(text), *(min(span["end_index"], len(text)) for span in spans)}
    ends.update(found.end() for found in _MISSED_END.finditer(text))
    ends -= {found.end() for found in _GERMAN_DAY.finditer(text)}
    return [row for start, end in pairwise(sorted(ends)) for row in _rows(text, start, end)]


def words_in(text: str) -> list[str]:
    """Without letter case and accents."""
    return _WORD.findall(fold_for_search(text))


def without(text: str, goes: Callable[[str], bool]) -> str:
    """Without the sentences that `goes` picks. A text that has none comes back as it is."""
    sentences = sentences_in(text)
    return _joined(sentences, {place for place, sentence in enumerate(sentences) if goes(sentence)})


def without_sentences(text: str, unwanted: Collection[str]) -> str:
    """A chunk may begin or end inside a sentence, so a part of one counts there."""
    sentences = sentences_in(text)
    return _joined(sentences, places_of(sentences, unwanted))


def places_of(sentences: list[str], unwanted: Collection[str]) -> set[int]:
    """Which of a text's sentences are among these, or are what the text has of one."""
    sought, own = set(map(_squeezed, unwanted)) - {""}, list(map(_squeezed, sentences))
    places = {place for place, sentence in enumerate(own) if sentence in sought}
    filled = [place for place, sentence in enumerate(own) if sentence]
    for place in {*filled[:1], *filled[-1:]}:
        part = own[place].removesuffix("...")
        is_first, is_last = place == filled[0], place == filled[-1]
        # A preview, such as LightRAG's content_summary, may be cut off inside a sentence's first word.
        is_preview = is_last and not is_first and part not in ("", own[place])
        if (is_preview or len(part) >= _SHORTEST_FRAGMENT) and any(
            (is_first and whole.endswith(part)) or (is_last and whole.startswith(part)) for whole in sought
        ):
            places.add(place)
    return places


def _joined(sentences: list[str], removed: Collection[int]) -> str:
    """A line break that followed a removed sentence stays, so that its neighbours do not run together."""
    if not removed:
        return "".join(sentences)
    kept: list[str] = []
    for place, sentence in enumerate(sentences):
        if place not in removed:
            kept.append(sentence)
        elif kept and "\n" in (space := sentence[len(sentence.rstrip()) :]) and not kept[-1].endswith("\n"):
            kept[-1] = kept[-1].rstrip() + space
    return "".join(kept).strip()


def _unquoted(text: str) -> str:
    """Of the same length. The library would take a whole quotation for one sentence."""
    return _CLOSING_QUOTE.sub(" ", _OPENING_QUOTE.sub("A", text))


def _rows(text: str, start: int, end: int) -> Iterator[str]:
    """A line break ends a sentence, unless the text is wrapped."""
    piece = text[start:end]
    # A sentence may begin near the end of a wrapped line, so the whole of that line is measured.
    before = text[max(0, start - _WRAPPED_FROM) : start].rpartition("\n")[2]
    lines = piece.splitlines(keepends=True)
    is_prose = bool(_ENDS_SENTENCE.search(piece))
    begun = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        begun += line
        whole, before = before + line, ""
        is_wrapped = " " in whole.strip() and (
            following.lstrip()[:1].islower()
            or (len(whole) >= _WRAPPED_FROM and (is_prose or _GOES_ON.search(line)))
        )
        if not (following and is_wrapped) or _ROW.search(following):
            yield begun
            begun = ""


def _squeezed(sentence: str) -> str:
    return " ".join(sentence.split())
