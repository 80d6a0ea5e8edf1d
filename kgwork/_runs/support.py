"""support.csv, with the score of each fact in each document that it cites, and its counts in the summary."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from kgwork._base.files import replacing
from kgwork._base.text import csv_cell
from kgwork._rules.forget_names import handle
from kgwork._snapshot.snapshot import GraphSnapshot

if TYPE_CHECKING:  # to read a summary needs no planner
    from kgwork._planners.retract.planner import Judged

_LONGEST_CELL = 2**31 - 1


class SupportRow(NamedTuple):
    start: str
    type: str
    end: str
    document: str = ""
    score: str = ""
    sentence: str = ""


class FactCounts(Struct):
    judge: str
    threshold: float
    trust: str  # how often the judge is wrong, in words
    judged: int
    cached: int  # of those judged
    unsupported: int  # likewise
    beyond_limit: int
    without_text: int
    without_verdict: int  # the judge gave none


def count_facts(judged: "Judged") -> FactCounts:
    judge, facts = judged.judge, judged.facts
    scored, readable = sum(bool(fact.best()) for fact in facts), sum(bool(fact.readable()) for fact in facts)
    return FactCounts(
        judge=judge.name,
        threshold=judge.threshold,
        trust=judge.trust,
        judged=scored,
        cached=judged.cached,
        unsupported=len(judged.unsupported()),
        beyond_limit=judged.beyond_limit,
        without_text=len(facts) - readable,
        without_verdict=readable - scored - judged.beyond_limit,
    )


def support_rows(snapshot: GraphSnapshot, judged: "Judged") -> Iterator[SupportRow]:
    """A fact that cites no document has one row."""
    for fact in judged.facts:
        named = fact.claim.start, fact.claim.type, fact.claim.end
        if not fact.cases:
            yield SupportRow(*named)
        for case in fact.cases:
            score = "" if case.score is None else f"{case.score:g}"
            sentence = case.evidence.sentence if case.evidence else ""
            yield SupportRow(*named, handle(snapshot, case.document), score, sentence)


def write_support(file: Path, rows: Iterable[SupportRow]) -> None:
    with replacing(file) as raw:
        text = io.TextIOWrapper(raw, encoding="utf-8", errors="replace", newline="")
        writer = csv.writer(text)
        writer.writerow(SupportRow._fields)
        writer.writerows(map(csv_cell, row) for row in rows)
        text.detach()


def read_support(file: Path) -> list[SupportRow]:
    """Raises ValueError if it is not as kgwork wrote it."""
    csv.field_size_limit(_LONGEST_CELL)
    with file.open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.reader(text))
    if rows[:1] != [list(SupportRow._fields)] or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError(f"its columns are not {', '.join(SupportRow._fields)}")
    return [SupportRow(*map(_as_it_was, row)) for row in rows[1:]]


def _as_it_was(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and csv_cell(cell[1:]) == cell else cell
