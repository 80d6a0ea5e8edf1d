"""Which column of a table holds the names."""

import re
from collections.abc import Collection
from itertools import islice

from kgwork._identity.tables import Table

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
    return any(map(str.isdigit, cell)) and _IN_DATES.issuperset(re.findall(r"[^\W\d_]+", cell.casefold()))
