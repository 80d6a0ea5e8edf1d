"""A Word file as blocks."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx

from kgwork._base.errors import KgworkError
from kgwork._ingest.readers.document import LARGEST_FILE, Block, Document

_OLD_OFFICE = bytes.fromhex("d0cf11e0")


def read_docx(path: Path) -> Document:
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
