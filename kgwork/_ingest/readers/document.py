"""What every reader gives, and the structure that is made of it."""

import re
from typing import NamedTuple

from msgspec import Struct

RAISED = "\ufdd0"  # no character of any text. A reader sets it on both sides of a superscript.
_LETTER = r"[^\W\d_\u0b80-\u0bff]"  # in Tamil a raised digit says how its letter is pronounced
_FOOTNOTE_MARK = re.compile(
    rf"(?:(?<={_LETTER}{{3}})|(?<={_LETTER}{{2}}[.,;:)\u201d]))(?={RAISED}\d[\d,]*{RAISED})"
    rf"|(?<=\d{RAISED})(?={_LETTER}{{2}})"
)

LARGEST_FILE = 200 * 2**20  # and the most that a DOCX may unpack to


class Block(NamedTuple):
    """A paragraph or a heading. Its lines are as the file breaks them, and a tab parts a row's cells."""

    text: str
    is_heading: bool = False
    code: frozenset[str] = frozenset()  # its words that are set as code


class Document(Struct):
    title: str
    blocks: list[Block]
    address: str = ""  # where a saved page says it came from
    warnings: list[str] = []


class SentenceSpan(Struct, gc=False):
    start: int  # in its section's text, in characters
    end: int
    text: str


class Part(Struct, omit_defaults=True):
    """A stretch of a section that is marked, but is no section of its own."""

    type: str
    start: int
    name: str = ""


class TextSection(Struct):
    type: str
    text: str
    heading: str = ""
    sentences: list[SentenceSpan] = []
    parts: list[Part] = []


class Variant(Struct):
    script: str
    sections: list[TextSection]


class Structure(Struct):
    title: str
    variants: list[Variant]
    metadata: dict[str, str]
    warnings: list[str]


def words_in_code(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code))


def with_marks_apart(text: str) -> str:
    """A footnote's number must not become part of a word, as in Smith2 and 1The. An exponent stays."""
    return _FOOTNOTE_MARK.sub(" ", text).replace(RAISED, "") if RAISED in text else text
