"""Which of a block's line breaks its writer meant, as in a list, and which only wrap a paragraph."""

import re
from collections.abc import Sequence

from kgwork._base.words import FUNCTION_WORDS

_USUAL_WIDTH, _WIDEST = 80, 160  # characters, of a wrapped line
_LONGEST_ITEM = 40  # a longer line of names may well be wrapped
_SHORT = 0.6  # of the width. In a proportional font, full lines differ in their lengths.
_PARTICLES = {"of", "bin", "da", "de", "del", "den", "der", "di", "du", "la", "van", "von"}
_ENDS_SENTENCE = re.compile(r"[.!?:;\u0964\u3002]\W*$")
_FIELD = re.compile(r"[A-Z][\w-]*(?: \w+)?:\s")  # as in a mail's header
_LETTERED = re.compile(r"[A-Z][.)]\s")
_CELL_END = re.compile(r"(?<![.:;!?])\t")  # after a stop, a tab is only a wide space
_MARKER = re.compile(r"^(\W|\(?\w{1,4}\)|\d+(?:\.\d+)+)\t")  # of a list's item


def paragraphs_in(block: str) -> list[str]:
    """Each keeps the line breaks that wrap it. A row stays whole, with a bar between its cells."""
    lines = block.split("\n")
    width = _width(lines)
    paragraphs = [[lines[0]]]
    for line in lines[1:]:
        paragraphs.append([line]) if _is_meant(paragraphs[-1], line, width) else paragraphs[-1].append(line)
    return ["\n".join(map(_with_bars, paragraph)) for paragraph in paragraphs]


def _width(lines: Sequence[str]) -> int | None:
    """None if nothing shows that they are wrapped prose."""
    longest = max(map(len, lines))
    has_sentence = any(line.endswith((".", "!", "?")) or ". " in line for line in lines)
    may_be_wrapped = longest <= _WIDEST and (has_sentence or longest > _SHORT * _USUAL_WIDTH)
    return min(longest, _USUAL_WIDTH) if may_be_wrapped or any(map(_continues, lines[1:])) else None


def _continues(line: str) -> bool:
    """An address such as ada@example.org does not."""
    word = line.split(" ", 1)[0].rstrip(".,;:")
    return word.isalpha() and word.islower()


def _is_meant(paragraph: Sequence[str], following: str, width: int | None) -> bool:
    line = paragraph[-1]
    if ("\t" in line and "\t" in following) or (_FIELD.match(paragraph[0]) and _FIELD.match(following)):
        return True
    if _ENDS_SENTENCE.search(line):
        return bool(_LETTERED.match(following))  # the splitting into sentences does the rest
    if _continues(following) or line.endswith((",", "-", "&")) or line.split(" ")[-1] in FUNCTION_WORDS:
        return False
    if width is None:
        return True
    needed = len(line) + 1 + len(following.split(" ", 1)[0])  # to have the next word on this line
    opens = len(paragraph) == 1 or _ENDS_SENTENCE.search(paragraph[-2]) or paragraph[-2].endswith(",")
    if opens and _is_item(line):
        return needed <= width or _is_item(following)
    return needed <= _SHORT * width and bool(opens or _is_item(following))


def _is_item(line: str) -> bool:
    """A few words, which all have a capital but for such as "of" and "van"."""
    words = set(line.split()) - _PARTICLES
    return (
        len(line) <= _LONGEST_ITEM and not line.endswith((".", "!", "?")) and not any(map(_continues, words))
    )


def _with_bars(line: str) -> str:
    return _CELL_END.sub(" | ", _MARKER.sub(r"\1 ", line)).replace("\t", " ")
