"""Read a table, from a CSV file as people save it or from a DataFrame, and find its names."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, listing
from kgwork._base.files import read_text
from kgwork._base.text import fold_name
from kgwork._matching.records import Record

MOST_ROWS = 500_000
MOST_BYTES = 200_000_000
_SEPARATORS = ",;\t|%"
_HEADER_WITHIN = 20  # lines
_RESERVED = ("id", "type", "sources")


class Table(NamedTuple):
    label: str  # for messages
    columns: list[str]  # in lower case, without the reserved ones
    rows: list[dict[str, str]]  # without their empty cells


def read_table(source: Path | pd.DataFrame, side: str, *, headed: Sequence[str] = ()) -> Table:
    """A table that is `headed` by one of these columns may do without ids."""
    needs_ids = not headed
    if not isinstance(source, Path):
        return _table(f"The {side} table", "row", _frame_rows(source), needs_ids)
    if source.stat().st_size > MOST_BYTES:
        raise KgworkError(f"{source} is over {MOST_BYTES // 10**6} MB. Split it, by type for example.")
    return _table(str(source), "line", file_rows(source, headed), needs_ids)


def records_of(table: Table, name: str) -> list[Record]:
    evidence = [column for column in table.columns if column != name]
    return [
        Record(
            row.get(name, ""),
            row.get("type", ""),
            sources=frozenset(filter(None, map(str.strip, row.get("sources", "").split("|")))),
            properties={column: row[column] for column in evidence if column in row},
            description=row.get("description", "") if name != "description" else "",
        )
        for row in table.rows
    ]


def file_rows(path: Path, headed: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
    """From the header on, each with its line number."""
    lines = io.StringIO(read_text(path)).readlines()
    start, separator = find_header(lines, path, headed)
    if start and lines[start - 1].startswith("```"):  # pasted from a chat, with its Markdown fence
        lines[start:] = ["\n" if line.strip() == "```" else line for line in lines[start:]]
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            if start + reader.line_num > line:
                _require_closed_quotes(lines[line - 1 : start + reader.line_num], separator)
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise KgworkError(
            f"{path}, line {line} cannot be read: {error}. Check its quotes, or shorten its longest cell."
        ) from error


def _require_closed_quotes(lines: Sequence[str], separator: str) -> None:
    """A stray quote would swallow the rows after it. One within a line, as in "Big" Joe, does no harm."""
    list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


def find_header(lines: Sequence[str], path: Path, headed: Sequence[str]) -> tuple[int, str]:
    """The first line that some separator splits into `id` and more."""
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            if len(cells) > 1 and not {"id", *headed}.isdisjoint(map(fold_name, cells)):
                return number, separator
        if fold_name(line.strip().strip('"')) in headed:
            return number, "\t"  # one column, whose names may hold commas
    if headed:
        raise KgworkError(
            f"{path} has no header with a `{headed[0]}` column. Begin it with a line such as `{headed[0]}`."
        )
    raise KgworkError(
        f"{path} has no header with an `id` column and a name column. "
        "Begin it with a line such as `id,name`, separated by commas, semicolons, tabs, | or %."
    )


def _frame_rows(frame: pd.DataFrame) -> Iterator[tuple[int, Sequence[str]]]:
    if fold_name(str(frame.index.name)) == "id" and "id" not in map(fold_name, map(str, frame.columns)):
        frame = frame.reset_index()
    yield 0, [str(column) for column in frame.columns]
    for number, row in enumerate(frame.itertuples(index=False, name=None), 1):
        yield number, [_cell_text(value) for value in row]


def _cell_text(value: object) -> str:
    if pd.api.types.is_list_like(value) and isinstance(value, Iterable):
        return "|".join(sorted(map(_cell_text, value)))
    if pd.isna([value])[0]:
        return ""
    # One missing value turns a column of years into floats.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _table(label: str, unit: str, numbered: Iterator[tuple[int, Sequence[str]]], needs_ids: bool) -> Table:
    header = [fold_name(cell) for cell in next(numbered)[1]]
    columns = _other_columns(header, label, needs_ids)
    rows: list[dict[str, str]] = []
    seen: dict[str, int] = {}
    filled = ((number, cells) for number, cells in numbered if any(map(str.strip, cells)))
    for number, cells in islice(filled, MOST_ROWS):
        where = f"{label}, {unit} {number}"
        if any(map(str.strip, cells[len(header) :])):
            raise KgworkError(
                f"{where} has more cells than the header. Quote a cell that holds the separator."
            )
        row = {name: cell.strip() for name, cell in zip_longest(header, cells, fillvalue="") if cell.strip()}
        if needs_ids and "id" not in row:
            raise KgworkError(f"{where} has no id. Give it one, or remove it.")
        if "id" in row and (first := seen.setdefault(row["id"], number)) != number:
            raise KgworkError(f"{where} repeats the id {row['id']!r} of {unit} {first}. Give each its own.")
        rows.append(row)
    if next(filled, None):
        raise KgworkError(f"{label} has more than {MOST_ROWS:,} rows. Split it, by type for example.")
    return Table(label, columns, rows)


def _other_columns(header: Sequence[str], label: str, needs_ids: bool) -> list[str]:
    """A column without a heading, such as the row numbers that pandas saves, is left out."""
    named = [name for name in header if name and not name.startswith("unnamed: ")]
    if repeated := [name for name, count in Counter(named).items() if count > 1]:
        raise KgworkError(f"{label} has several columns called {listing(repeated)}. Rename or remove one.")
    if needs_ids and "id" not in named:
        raise KgworkError(f"{label} has no `id` column. Add one that is different in every row.")
    if not (columns := [name for name in named if name not in _RESERVED]):
        raise KgworkError(f"{label} has no column of names. Add one after `id`.")
    return columns


_SAMPLE = 1_000  # cells
# Headings, from the surest down. Each has its words joined by spaces.
_NAME = re.compile("(?:(?:full|display|entity|canonical|preferred) ?)?names?")
_LIKE_A_NAME = re.compile(
    "(?!file|user|host).*name|.*title|label|entity|term|person|company|organi[sz]ation|product"
)
_KEY = re.compile("(?:.* )?(?:id|uuid|guid|key)")
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_IN_DATES = {
    *(word[:length] for word in f"{_MONTHS} {_DAYS}".split() for length in (3, None)),
    *("sept", "st", "nd", "rd", "th", "of", "am", "pm", "t", "z", "utc", "gmt"),
}


def name_columns(left: Table, right: Table) -> tuple[str, str]:
    """One heading for both where that can be, whatever the order of their columns."""
    ours, theirs = _best(left), _best(right)
    for column in sorted((ours, theirs), key=_rank):
        fits = is_name_heading(column) or (column == ours and not is_name_heading(theirs))
        if fits and column in left.columns and column in right.columns:
            return column, column
    # A column that both have is evidence, then.
    return _best(left, right.columns), _best(right, left.columns)


def is_name_heading(column: str) -> bool:
    return _rank(column) < 2


def holds_words(table: Table, column: str) -> bool:
    """Whether most of its cells are neither numbers nor dates."""
    cells = list(islice((row[column] for row in table.rows if column in row), _SAMPLE))
    return 2 * sum(map(_is_number_or_date, cells)) < len(cells)


def _best(table: Table, shared: Collection[str] = ()) -> str:
    def unfitness(column: str) -> tuple[bool, bool, int, bool]:
        rank = _rank(column)
        return rank > 0, not holds_words(table, column), rank, column in shared

    return min(table.columns, key=unfitness)


def _rank(column: str) -> int:
    heading = re.sub(r"[\W_]+", " ", column).strip()
    if _NAME.fullmatch(heading):
        return 0
    return 1 if _LIKE_A_NAME.fullmatch(heading) else 3 if _KEY.fullmatch(heading) else 2


def _is_number_or_date(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and _IN_DATES.issuperset(re.findall(r"[^\W\d_]+", fold_name(cell)))
