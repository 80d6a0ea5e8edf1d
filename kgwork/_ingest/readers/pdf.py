"""A PDF as blocks. It has no markup, so headings go by their size, and running heads by their repetition."""

import logging
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pdfminer.high_level import extract_pages
from pdfminer.layout import LAParams, LTChar, LTContainer, LTImage, LTPage, LTTextBox, LTTextLine
from pdfminer.pdfdocument import PDFEncryptionError

from kgwork._base.errors import KgworkError, listing
from kgwork._ingest.readers.document import Block, Document

_MARGIN = 0.09  # of a page's height
_HEADING_SIZE = 1.12  # times that of most text
_LONGEST_HEADING = 200
_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?#(?:\s*(?:/|of)\s*#)?\W*", re.IGNORECASE)
_LIGATURES = dict(enumerate(("ff", "fi", "fl", "ffi", "ffl"), 0xFB00))


class _Line(NamedTuple):
    text: str
    size: float
    page: int
    box: int
    in_margin: bool


def read_pdf(path: Path) -> Document:
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    lines: list[_Line] = []
    pictures: list[int] = []  # the pages that have one
    with path.open("rb") as file:
        try:
            for number, page in enumerate(extract_pages(file, laparams=LAParams(all_texts=True)), 1):
                lines += _lines(page, number)
                pictures += [number] * any(isinstance(item, LTImage) for item in _within(page))
        except PDFEncryptionError as error:
            raise KgworkError(f"{path} is encrypted. Save a copy with no password.") from error
        except Exception as error:  # a damaged file can raise almost anything
            raise KgworkError(f"{path} is damaged, or is no PDF file. Save or download it again.") from error
    lines = _without_running_heads(lines)
    with_text = {line.page for line in lines if not line.in_margin}
    scanned = [number for number in pictures if number not in with_text]
    if scanned and not with_text:
        raise KgworkError(f"{path} is scanned: its pages are pictures, with no text. Run OCR on it first.")
    blocks = list(_blocks(lines))
    title = next((block.text for block in blocks[:3] if block.is_heading), "")
    warnings = [f"These pages are pictures, and were not read: {listing(scanned)}."] if scanned else []
    return Document(title, blocks, warnings=warnings)


def _within(container: Any) -> Iterator[Any]:
    for item in container:
        yield item
        if isinstance(item, LTContainer) and not isinstance(item, LTTextBox):
            yield from _within(item)


def _lines(page: LTPage, number: int) -> Iterator[_Line]:
    margin = _MARGIN * page.height
    for place, box in enumerate(item for item in _within(page) if isinstance(item, LTTextBox)):
        for line in (line for line in box if isinstance(line, LTTextLine)):
            sizes = [char.size for char in line if isinstance(char, LTChar)]
            if sizes and (text := line.get_text().translate(_LIGATURES).strip()):
                in_margin = line.y1 < page.y0 + margin or line.y0 > page.y1 - margin
                yield _Line(text, round(statistics.median(sizes), 1), number, place, in_margin)


def _without_running_heads(lines: list[_Line]) -> list[_Line]:
    def shape(line: _Line) -> str:
        return re.sub(r"\d+", "#", line.text)

    pages = len({line.page for line in lines})
    repeats = Counter(text for text, _ in {(shape(line), line.page) for line in lines if line.in_margin})
    in_body = Counter(shape(line) for line in lines if not line.in_margin)
    usual = _usual_size(lines)

    def is_running(line: _Line) -> bool:
        repeated = repeats[shape(line)] >= max(2, pages / 3) and line.size < _HEADING_SIZE * usual
        is_of_a_list = in_body[shape(line)] > repeats[shape(line)]  # whose rows reach into the margin
        return (repeated and not is_of_a_list) or bool(_PAGE_NUMBER.fullmatch(shape(line)))

    return [line for line in lines if not (line.in_margin and is_running(line))]


def _usual_size(lines: list[_Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def _blocks(lines: list[_Line]) -> Iterator[Block]:
    least = _HEADING_SIZE * _usual_size(lines)
    for (_, _, size), some in groupby(
        lines, lambda line: (line.page, line.box, line.size * (line.size >= least))
    ):
        text = "\n".join(line.text for line in some)
        yield Block(text, size > 0 and len(text) <= _LONGEST_HEADING)
