"""match: the pairs of rows that may stand for one thing, in one table or between two."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kgwork._api.arguments import checked
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import replacing
from kgwork._base.text import csv_cell
from kgwork._matching.cannot_link import keep_apart
from kgwork._matching.decisions import with_decisions
from kgwork._matching.records import Match, Matching, Record
from kgwork._matching.resolver import find_matches
from kgwork._matching.scoring import below_confident
from kgwork._matching.tables import Table, holds_words, is_name_heading, name_columns, read_table, records_of
from kgwork._matching.verdicts import VerdictIndex
from kgwork._review.decisions import verdicts_in
from kgwork._runs.folder import StrPath
from kgwork._runs.outputs import require_replaceable
from kgwork._runs.settings import read_settings

_COLUMNS = {"left": str, "right": str, "score": float, "band": str, "reasons": str}

log = logging.getLogger("kgwork")


class Matched(NamedTuple):
    pairs: pd.DataFrame
    columns: str  # a sentence on which were taken as the names
    notes: list[str]  # on what was not compared


@checked
def match(
    left: StrPath | pd.DataFrame, right: StrPath | pd.DataFrame | None = None, *, out: StrPath | None = None
) -> pd.DataFrame:
    """Find the rows that may stand for one thing, within `left` or between it and `right`, best first.

    Each table is a CSV file or a DataFrame with an `id` column. The result has `left` and `right` (ids, as
    text), `score`, `band` (`confident` or `review`) and `reasons`. `out` gets the first four as CSV.
    """
    pairs, columns, notes = match_tables(left, right, out, reasons=False)
    log.info("%s", columns)
    for note in notes:
        log.warning("%s", note)
    return pairs


def match_tables(
    left: StrPath | pd.DataFrame, right: StrPath | pd.DataFrame | None, out: StrPath | None, *, reasons: bool
) -> Matched:
    given = {"left": left} if right is None else {"left": left, "right": right}
    sources = {side: _as_source(side, table) for side, table in given.items()}
    settings = read_settings()
    if out is not None:
        inputs = [table for table in sources.values() if isinstance(table, Path)]
        _require_free(Path(out), [*inputs, Path(settings.decisions)])
    tables = [read_table(source, side) for side, source in sources.items()]
    names = name_columns(tables[0], tables[-1])[: len(tables)]
    sides = [records_of(table, name) for table, name in zip(tables, names, strict=True)]
    records = [record for side in sides for record in side]
    split = 0 if right is None else len(sides[0])

    verdicts = VerdictIndex(verdicts_in(Path(settings.decisions)))
    found = find_matches(sides[0], settings.matching, None if right is None else sides[1])
    found = [pair._replace(right=pair.right + split) for pair in found]
    if any(map(_has_no_names, tables, names)):
        found = [_for_review(pair, settings.matching) for pair in found]
    found, rejected = with_decisions(found, records, verdicts, settings.matching)
    found = [pair for pair in found if right is None or pair.left < split <= pair.right]
    found = keep_apart(found, rejected, settings.matching)

    pairs = _as_frame(found, [row["id"] for table in tables for row in table.rows])
    if out is not None:
        _write(pairs if reasons else pairs.drop(columns="reasons"), Path(out))
    return Matched(pairs, _columns_in_words(names), _notes(tables, names, sides))


def _has_no_names(table: Table, column: str) -> bool:
    return bool(table.rows) and column != "name" and not holds_words(table, column)


def _for_review(pair: Match, settings: Matching) -> Match:
    return pair._replace(score=min(pair.score, below_confident(settings)), confident=False)


def _columns_in_words(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return f"The names are in the column `{names[0]}`."
    return f"The names are in the column `{names[0]}` of the first table, and `{names[1]}` of the second."


def _as_source(side: str, given: object) -> Path | pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | os.PathLike):
        raise KgworkError(
            f"{side} must be the path of a CSV file or a DataFrame, not {type(given).__name__}."
        )
    return Path(given)


def _require_free(out: Path, inputs: Sequence[Path]) -> None:
    """Before the work, which can take minutes."""
    if out.exists() and any(file.exists() and out.samefile(file) for file in inputs):
        raise KgworkError(f"{out} is an input, and the pairs would replace it. Write them to another file.")
    if out.is_symlink() or (out.exists() and not out.is_file()):
        raise KgworkError(f"{out} is a folder, a link or a device. Name an ordinary file for the pairs.")
    if not out.parent.is_dir():
        raise KgworkError(f"There is no folder {out.parent}. Create it, or write the pairs elsewhere.")
    require_replaceable(out, "list of pairs", r"left,right,score,band(,reasons)?\r?\n")


def _as_frame(matches: Sequence[Match], ids: Sequence[str]) -> pd.DataFrame:
    rows = [
        (ids[left], ids[right], score, "confident" if confident else "review", " ".join(reasons))
        for left, right, score, confident, reasons in sorted(
            matches, key=lambda pair: (-pair.score, pair[:2])
        )
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _write(pairs: pd.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        pairs.map(csv_cell).to_csv(file, index=False, encoding="utf-8", lineterminator="\n")


def _notes(tables: Sequence[Table], names: Sequence[str], sides: Sequence[Sequence[Record]]) -> list[str]:
    notes = []
    for table, name, records in zip(tables, names, sides, strict=True):
        advice = "To choose the column, give it the heading `name`."
        if _has_no_names(table, name):
            notes.append(f"{table.label} has no words in `{name}`, so no pair is confident. {advice}")
        elif len(table.columns) > 1 and not is_name_heading(name):
            notes.append(f"{table.label} is matched by `{name}`, which is a guess. {advice}")
        if nameless := sum(not record.name for record in records):
            notes.append(f"{table.label} has {counted(nameless, 'row')} with no {name}, which cannot match.")
    if alone := sorted((set(tables[0].columns) ^ set(tables[-1].columns)) - set(names)):
        notes.append(f"Only one table has {listing(alone)}. To compare two columns, give them one heading.")
    return notes
