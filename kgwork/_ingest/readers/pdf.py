"""A PDF as blocks.

It has no markup, so headings go by their size, running heads by their repetition, and code by its font.
"""

import logging
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

from pdfminer import layout
from pdfminer.high_level import extract_pages
from pdfminer.layout import LAParams, LTChar, LTContainer, LTImage, LTPage, LTTextBox, LTTextLine
from pdfminer.pdfdocument import PDFEncryptionError

from kgwork._base.errors import KgworkError, listing
from kgwork._ingest.readers.document import RAISED, Block, Document, with_marks_apart, words_in_code

_MARGIN = 0.09  # of a page's height
_WIDEST_MARGIN = 20  # percent, where a page's first or last row may still be a running head
_FEWEST_PAGES = 4  # that show where such rows are
_HEADING_SIZE = 1.12  # times that of most text
_LONGEST_HEADING = 200
_RAISED_SIZE, _RAISED_BY = 0.9, 0.2  # times the size of its line
_FEWEST_LETTERS = 5  # of a font, to tell that all have one width
_ALL_MONOSPACED = 0.8  # of the text, as in an RFC or a typescript. Its font then marks no code.
_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?#(?:\s*(?:/|of)\s*#)?\W*", re.IGNORECASE)
_LIGATURES = dict(enumerate(("ff", "fi", "fl", "ffi", "ffl"), 0xFB00))

_serial_numbers = count()


def _serial_number(box: object) -> int:
    return int(vars(box).setdefault("serial_number", next(_serial_numbers)))


# pdfminer orders a page by joining its nearest boxes. It breaks ties by `id`, their addresses in memory, so a
# page would read differently each time. Its only option against that gives up the order of columns.
vars(layout)["id"] = _serial_number


class _Line(NamedTuple):
    text: str
    size: float
    page: int
    box: int
    in_margin: bool
    height: int  # of its foot, in percent of its page's
    by_font: list[tuple[str, str]]  # its stretches, each after the name of its font


def read_pdf(path: Path) -> Document:
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    lines: list[_Line] = []
    pictures: list[int] = []  # the pages that have one
    widths: dict[str, dict[str, float]] = defaultdict(dict)  # by font, of each letter
    with path.open("rb") as file:
        try:
            for number, page in enumerate(extract_pages(file, laparams=LAParams(all_texts=True)), 1):
                lines += _lines(page, number, widths)
                pictures += [number] * any(isinstance(item, LTImage) for item in _within(page))
        except PDFEncryptionError as error:
            raise KgworkError(f"{path} is encrypted. Save a copy with no password.") from error
        except Exception as error:  # a damaged file can raise almost anything
            raise KgworkError(f"{path} is damaged, or is no PDF file. Save or download it again.") from error
    lines = _without_running_heads(_without_running_rows(lines))
    with_text = {line.page for line in lines if not line.in_margin}
    scanned = [number for number in pictures if number not in with_text]
    if scanned and not with_text:
        raise KgworkError(f"{path} is scanned: its pages are pictures, with no text. Run OCR on it first.")
    blocks = list(_blocks(lines, _code_fonts(lines, widths)))
    title = next((block.text for block in blocks[:3] if block.is_heading), "")
    warnings = [f"These pages are pictures, and were not read: {listing(scanned)}."] if scanned else []
    return Document(title, blocks, warnings=warnings)


def _within(container: Any) -> Iterator[Any]:
    for item in container:
        yield item
        if isinstance(item, LTContainer) and not isinstance(item, LTTextBox):
            yield from _within(item)


def _lines(page: LTPage, number: int, widths: Mapping[str, dict[str, float]]) -> Iterator[_Line]:
    """It adds to `widths`."""
    margin = _MARGIN * page.height
    for place, box in enumerate(item for item in _within(page) if isinstance(item, LTTextBox)):
        for line in (line for line in box if isinstance(line, LTTextLine)):
            chars = [char for char in line if isinstance(char, LTChar)]
            if not (chars and line.get_text().strip()):
                continue
            for char in chars:
                if char.upright and char.size and char.get_text().isalpha():
                    widths[char.fontname].setdefault(char.get_text(), char.width / char.size)
            size = statistics.median(char.size for char in chars)
            text = _text(line, size, statistics.median(char.y0 for char in chars))
            in_margin = line.y1 < page.y0 + margin or line.y0 > page.y1 - margin
            height = round(100 * (line.y0 - page.y0) / (page.height or 1))
            yield _Line(text, round(size, 1), number, place, in_margin, height, _by_font(line))


def _text(line: LTTextLine, size: float, baseline: float) -> str:
    def is_raised(item: Any) -> bool:
        is_small = isinstance(item, LTChar) and item.size < _RAISED_SIZE * size
        return is_small and item.y0 > baseline + _RAISED_BY * size

    stretches = ((raised, _with_fonts_apart(items)) for raised, items in groupby(line, is_raised))
    return with_marks_apart(
        "".join(RAISED * raised + text + RAISED * raised for raised, text in stretches)
    ).strip()


def _with_fonts_apart(items: Iterable[Any]) -> str:
    """A label may touch its text, as GNOME does "The" in italics. They are read as two cells."""
    text = ""
    for _, stretch in _by_font(items):
        is_new_word = len(text) > 1 and text[-2:].isalpha() and re.match("[A-Z][a-z]", stretch)
        text += f"\t{stretch}" if is_new_word else stretch
    return text


def _by_font(line: Iterable[Any]) -> list[tuple[str, str]]:
    return [
        (font, _joined(items)) for font, items in groupby(line, lambda item: getattr(item, "fontname", ""))
    ]


def _joined(items: Iterator[Any]) -> str:
    return "".join(item.get_text() for item in items).translate(_LIGATURES)


def _code_fonts(lines: list[_Line], widths: Mapping[str, dict[str, float]]) -> set[str]:
    """By their widths, since a font's name may say nothing."""
    fonts = {
        font
        for font, letters in widths.items()
        if len(letters) >= _FEWEST_LETTERS and max(letters.values()) < 1.01 * min(letters.values()) < 0.8
    }
    lengths = Counter[bool]()
    for font, text in (stretch for line in lines for stretch in line.by_font):
        lengths[font in fonts] += len(text.strip())
    return fonts if lengths[True] < _ALL_MONOSPACED * lengths.total() else set()


def _shape(line: _Line) -> str:
    return re.sub(r"\d+", "#", line.text)


def _without_running_rows(lines: list[_Line]) -> list[_Line]:
    """A head that names the chapter changes every few pages. But it keeps its height, which no text has."""
    rows: dict[int, list[_Line]] = defaultdict(list)
    for line in lines:
        rows[line.height].append(line)
    pages, largest = _pages(lines), _HEADING_SIZE * _usual_size(lines)
    everywhere = Counter(map(_unnumbered, lines))
    common = sorted(height for height, row in rows.items() if _pages(row) >= pages / 3)
    running = set()
    for height in {*common[:1], *common[-1:]} - set(range(_WIDEST_MARGIN, 100 - _WIDEST_MARGIN)):
        row = [line for line in rows[height] if line.size < largest]
        # The rows of a list repeat at every height.
        counts = Counter(map(_unnumbered, row))
        own = [line for line in row if counts[text := _unnumbered(line)] > max(1, everywhere[text] / 3)]
        if _pages(own) >= max(_FEWEST_PAGES, pages / 3, 0.8 * _pages(rows[height])):
            running |= set(map(id, own))
    return [line for line in lines if id(line) not in running]


def _pages(lines: list[_Line]) -> int:
    return len({line.page for line in lines})


def _unnumbered(line: _Line) -> str:
    """Without what may be its page's number. That of an invoice is text."""
    return re.sub(
        r"\b\d{1,4}\b|^[ivx]+$",
        lambda n: n[0] if n[0].isdigit() and int(n[0]) > line.page else "#",
        line.text,
    )


def _without_running_heads(lines: list[_Line]) -> list[_Line]:
    pages = _pages(lines)
    repeats = Counter(text for text, _ in {(_shape(line), line.page) for line in lines if line.in_margin})
    in_body = Counter(_shape(line) for line in lines if not line.in_margin)
    usual = _usual_size(lines)

    def is_running(line: _Line) -> bool:
        repeated = repeats[_shape(line)] >= max(2, pages / 3) and line.size < _HEADING_SIZE * usual
        is_of_a_list = in_body[_shape(line)] > repeats[_shape(line)]  # whose rows reach into the margin
        return (repeated and not is_of_a_list) or bool(_PAGE_NUMBER.fullmatch(_shape(line)))

    return [line for line in lines if not (line.in_margin and is_running(line))]


def _usual_size(lines: list[_Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def _blocks(lines: list[_Line], code_fonts: set[str]) -> Iterator[Block]:
    least = _HEADING_SIZE * _usual_size(lines)
    for (_, _, size), group in groupby(
        lines, lambda line: (line.page, line.box, line.size * (line.size >= least))
    ):
        some = list(group)
        text = "\n".join(line.text for line in some)
        code = " ".join(part for line in some for font, part in line.by_font if font in code_fonts)
        yield Block(text, size > 0 and len(text) <= _LONGEST_HEADING, words_in_code(code))
