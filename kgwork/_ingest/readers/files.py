"""A file of any supported format as blocks of text, or the reason why it has none."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path, PurePath

from kgwork._base.encodings import as_plain_text
from kgwork._base.errors import KgworkError
from kgwork._base.files import read_saved
from kgwork._ingest.readers.bare_files import is_bare, is_plain_text
from kgwork._ingest.readers.document import LARGEST_FILE, Block, Document

_MOST_GARBLED = 0.05  # of the characters
# A lost or private character, a control code, or UTF-8 read as Latin-1.
_GARBLED = re.compile(r"[\ufffd\ue000-\uf8ff\x00-\x08\x0e-\x1f]|[ÂÃÐÑ][\x80-\xbf]|à[¤-·]\S|â€\S")
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")
_NO_LETTER = re.compile(r"\(cid:\d+\)")  # how a PDF's glyph without one is read


def read_document(path: Path) -> Document:
    if path.is_dir():
        raise KgworkError(f"{path} is a folder. Name one file.")
    if path.stat().st_size > LARGEST_FILE:
        raise KgworkError(f"{path} is larger than {LARGEST_FILE // 2**20} MiB. Split it.")
    reader = _READERS.get(suffix_of(path))
    if reader is None or (is_bare(path) and not is_plain_text(path)):
        raise KgworkError(
            f"{path} is of no format that kgwork reads. Save it as one of {', '.join(_READERS)}."
        )
    document = reader(path)
    tidied = (block._replace(text=_tidy(block.text)) for block in document.blocks)
    document.blocks = [block for block in tidied if block.text]
    document.title = " ".join(_tidy(document.title).split()) or stem_of(path)
    text = "".join(block.text for block in document.blocks)
    if not text:
        raise KgworkError(f"{path} holds no text{', but for menus and the like' * (reader is _read_html)}.")
    if sum(map(len, _GARBLED.findall(text))) > _MOST_GARBLED * len(text):
        raise KgworkError(
            f"{path} is garbled: much of its text is not letters, as after a wrong encoding or with a font "
            "that has no Unicode. Save it again from the original, or run OCR on it."
        )
    return document


def suffix_of(path: PurePath) -> str:
    """The one that names its format."""
    return ".txt" if is_bare(path) else path.suffix.lower()


def stem_of(path: PurePath) -> str:
    return path.name if is_bare(path) else path.stem


def _tidy(text: str) -> str:
    lines = unicodedata.normalize("NFC", _INVISIBLE.sub("", _NO_LETTER.sub("\ufffd", text))).splitlines()
    rows = ((" ".join(cell.split()) for cell in line.split("\t")) for line in lines)
    return "\n".join(filter(None, ("\t".join(filter(None, cells)) for cells in rows)))


def _read_plain(path: Path) -> Document:
    text, notes = _text_of(path)
    return Document("", [Block(paragraph) for paragraph in re.split(r"\n\s*\n", text)], warnings=notes)


def _text_of(path: Path) -> tuple[str, list[str]]:
    saved = read_saved(path)
    return as_plain_text(saved.text), [saved.note] if saved.note else []


def _read_html(path: Path) -> Document:
    from kgwork._ingest.readers.html import read_page  # each library is slow to import

    return read_page(path.read_bytes())


def _read_markdown(path: Path) -> Document:
    from kgwork._ingest.readers.markdown import read_markdown

    text, notes = _text_of(path)
    document = read_markdown(text, path)
    document.warnings += notes
    return document


def _read_pdf(path: Path) -> Document:
    from kgwork._ingest.readers.pdf import read_pdf

    return read_pdf(path)


def _read_docx(path: Path) -> Document:
    from kgwork._ingest.readers.docx import read_docx

    return read_docx(path)


_READERS: dict[str, Callable[[Path], Document]] = {
    ".html": _read_html,
    ".htm": _read_html,
    ".xhtml": _read_html,
    ".pdf": _read_pdf,
    ".docx": _read_docx,
    ".md": _read_markdown,
    ".markdown": _read_markdown,
    ".txt": _read_plain,
}
SUFFIXES = frozenset(_READERS)
