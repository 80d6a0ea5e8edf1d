"""A file of any supported format as blocks of text, or the reason why it has none."""

import html
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_text
from kgwork._ingest.readers.document import Block, Document

LARGEST_FILE = 200 * 2**20  # and the most that a DOCX may unpack to
_DEEPEST = 104  # levels of Markdown. A list takes two.
_MOST_GARBLED = 0.05  # of the characters
# A lost or private character, a control code, or UTF-8 read as Latin-1.
_GARBLED = re.compile(r"[\ufffd\ue000-\uf8ff\x00-\x08\x0e-\x1f]|[ÂÃÐÑ][\x80-\xbf]|à[¤-·]\S|â€\S")
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")
_FRONT_MATTER = re.compile(r"\A---\n((?:[\w-]+:.*\n(?:[ \t-].*\n)*)+)---\n")
# In Markdown, any other tag within a line is text, as in List<String>.
_FORMATTING = re.compile(
    r"<!--|</?(?:a|abbr|b|br|code|del|em|font|i|img|ins|kbd|mark|small|span|strong|sub|sup|u)\b"
)
_NO_LETTER = re.compile(r"\(cid:\d+\)")  # how a PDF's glyph without one is read
_OLD_OFFICE = bytes.fromhex("d0cf11e0")


def read_document(path: Path) -> Document:
    if path.is_dir():
        raise KgworkError(f"{path} is a folder. Name one file.")
    if path.stat().st_size > LARGEST_FILE:
        raise KgworkError(f"{path} is larger than {LARGEST_FILE // 2**20} MiB. Split it.")
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise KgworkError(
            f"{path} is of no format that kgwork reads. Save it as one of {', '.join(_READERS)}."
        )
    document = reader(path)
    tidied = (Block(_tidy(block.text), block.is_heading) for block in document.blocks)
    document.blocks = [block for block in tidied if block.text]
    document.title = " ".join(_tidy(document.title).split()) or path.stem
    text = "".join(block.text for block in document.blocks)
    if not text:
        raise KgworkError(f"{path} holds no text{', but for menus and the like' * (reader is _read_html)}.")
    if sum(map(len, _GARBLED.findall(text))) > _MOST_GARBLED * len(text):
        raise KgworkError(
            f"{path} is garbled: much of its text is not letters, as after a wrong encoding or with a font "
            "that has no Unicode. Save it again from the original, or run OCR on it."
        )
    return document


def _tidy(text: str) -> str:
    lines = unicodedata.normalize("NFC", _INVISIBLE.sub("", _NO_LETTER.sub("\ufffd", text))).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _read_plain(path: Path) -> Document:
    return Document("", [Block(paragraph) for paragraph in re.split(r"\n\s*\n", read_text(path))])


def _read_html(path: Path) -> Document:
    from kgwork._ingest.readers.html import read_page  # each library is slow to import

    return read_page(path.read_bytes())


def _read_markdown(path: Path) -> Document:
    from markdown_it import MarkdownIt

    from kgwork._ingest.readers.html import read_rendered

    def inline_tag(_: object, tokens: Any, place: int, *__: object) -> str:
        tag: str = tokens[place].content
        return tag if _FORMATTING.match(tag) else html.escape(tag)

    text = read_text(path)
    front = _FRONT_MATTER.match(text)
    markdown = MarkdownIt("commonmark", {"breaks": True, "maxNesting": _DEEPEST}).enable("table")
    markdown.add_render_rule("html_inline", inline_tag)
    tokens = markdown.parse(text[front.end() :] if front else text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):  # the parser drops what lies deeper
        raise KgworkError(f"{path} is nested too deeply, with lists or quotations. Flatten it.")
    document = read_rendered(markdown.renderer.render(tokens, markdown.options, {}))
    if front and (title := re.search(r"^title:(.+)", front[1], re.MULTILINE)):
        document.title = title[1].strip(" \"'")
    return document


def _read_pdf(path: Path) -> Document:
    from kgwork._ingest.readers.pdf import read_pdf

    return read_pdf(path)


def _read_docx(path: Path) -> Document:
    import docx

    with path.open("rb") as file:
        if file.read(len(_OLD_OFFICE)) == _OLD_OFFICE:
            raise KgworkError(
                f"{path} is encrypted, or is an old .doc file. Save it as .docx with no password."
            )
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_FILE:
                raise KgworkError(f"{path} unpacks to more than {LARGEST_FILE // 2**20} MiB. Split it.")
            document = docx.Document(file)
            blocks, title = list(_docx_blocks(document)), document.core_properties.title
        except KgworkError:
            raise
        except Exception as error:  # zip, XML and the format each have their own
            raise KgworkError(f"{path} is damaged, or is no DOCX file. Save it again.") from error
    return Document(title or next((block.text for block in blocks[:1] if block.is_heading), ""), blocks)


def _docx_blocks(document: Any) -> Iterator[Block]:
    """Headers, footers, comments and deleted text are elsewhere in the file, or under other tags."""
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    # Unlike `document.paragraphs`, this reaches tables, content controls and tracked insertions.
    for paragraph in document.element.body.xpath(".//w:p[not(ancestor::w:txbxContent)]"):
        style = styles.get(paragraph.style, "")
        if not style.startswith("toc "):
            runs = paragraph.xpath(".//w:r[not(ancestor::w:txbxContent or ancestor::w:moveFrom)]")
            yield Block("".join(run.text for run in runs), style.startswith(("heading", "title")))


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
