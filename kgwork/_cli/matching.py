"""The match command."""

import sys

from kgwork._api.matching import match_tables
from kgwork._base.errors import counted
from kgwork._report.words import one_line


def match(left: str, right: str | None, out: str, reasons: bool) -> int:
    pairs, columns, notes = match_tables(left, right, out, reasons=reasons)
    confident = int((pairs["band"] == "confident").sum())
    bands = f"{confident:,} confident, {len(pairs) - confident:,} to review"
    print(one_line(columns))
    print(one_line(f"Wrote {counted(len(pairs), 'pair')} to {out}: {bands}."))
    for note in notes:
        print(f"kgwork: {one_line(note)}", file=sys.stderr)
    return 0
