"""What every reader gives, and the structure that is made of it."""

from typing import NamedTuple

from msgspec import Struct

LARGEST_FILE = 200 * 2**20  # and the most that a DOCX may unpack to


class Block(NamedTuple):
    """A paragraph or a heading. Its lines are as the file breaks them."""

    text: str
    is_heading: bool = False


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
