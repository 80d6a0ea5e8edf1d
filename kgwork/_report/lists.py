"""A report's lists of findings, and of repairs that were not made. Only what it shows is worded."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeVar

from msgspec import Struct

from kgwork._base.excerpts import Excerpt
from kgwork._base.quotes import without_nearest
from kgwork._plan.kinds import KINDS, is_whole
from kgwork._plan.repair import Repair
from kgwork._report.packing import pack
from kgwork._report.plain import Wording
from kgwork._report.rows import title_of
from kgwork._report.stored_findings import Page
from kgwork._report.words import brief
from kgwork._runs.files import RunFiles, Status
from kgwork._snapshot.findings import Finding

T = TypeVar("T")

_LINES_AS_HTML = 500  # of each list; its other lines are packed
_LINES_TO_A_PIECE = 2_000
# For all lists together. findings.csv has the rest.
_BYTES_FOR_LINES = 1_500_000
_PACKED_FINDINGS = 20_000
_KEYS = "not_updated"  # its findings are keys for an engineer, and are listed by store


class Line(NamedTuple):
    subject: str
    detail: str = ""
    is_new: bool = False
    excerpt: Excerpt | None = None


class Lines(Struct):
    total: int
    first: list[Line]
    pieces: list[str]  # as many of the others as there is room for


def findings_lists(
    run: RunFiles, wording: Wording, pages: Iterable[Page], fixed: Iterable[Finding]
) -> dict[str, Lines]:
    """By the name of a check, or by a name that no check can have. What is new comes first."""
    totals, most = Counter[str](), _LINES_AS_HTML + _PACKED_FINDINGS
    new, old = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    held: dict[int, Finding] = {}
    for first, findings, new_ones in pages:
        start = first
        for name, same in groupby(findings, _list_of if _has_keys(findings) else attrgetter("check")):
            places = range(start, start := start + len(list(same)))
            totals[name] += len(places)
            for chosen, is_new in (new[name], True), (old[name], False):
                if len(chosen) < most and (new_ones or not is_new):
                    taken = [place for place in places if (place in new_ones) is is_new][: most - len(chosen)]
                    chosen += taken
                    held |= {place: findings[place - first] for place in taken}
    entries: dict[str, list[int | Finding]] = {name: [*new[name], *old[name]] for name in totals}
    for finding in fixed:
        entries.setdefault(name := f"fixed: {finding.check}", []).append(finding)
        totals[name] += 1
    marked = {place for places in new.values() for place in places}

    def line(entry: int | Finding) -> Line:
        if isinstance(entry, Finding):
            return Line(*wording.finding(entry))
        if (finding := held[entry]).check == _KEYS:
            return Line(finding.subject)
        (subject, detail), excerpt = wording.finding(finding), run.excerpts.findings.get(entry)
        return Line(subject, without_nearest(detail) if excerpt else detail, entry in marked, excerpt)

    return _in_turns(entries, totals, line, _PACKED_FINDINGS)


def _has_keys(findings: Iterable[Finding]) -> bool:
    return _KEYS in map(attrgetter("check"), findings)


def _list_of(finding: Finding) -> str:
    return f"store: {finding.detail}" if finding.check == _KEYS else finding.check


def not_done_lists(run: RunFiles, wording: Wording) -> dict[str, Lines]:
    """The steps of a forget that fail for one reason take one line."""
    alike: dict[tuple[Status, int], list[Repair]] = defaultdict(list)
    for repair in run.plan.repairs:
        if (status := run.statuses[repair.id]).reason:
            alike[status, 0 if is_whole(repair.kind) else repair.id].append(repair)
    lists: dict[str, list[list[Repair]]] = defaultdict(list)
    for (status, _), repairs in alike.items():
        lists[f"repairs: {status.word}"].append(repairs)

    def line(repairs: list[Repair]) -> Line:
        first, *others = repairs
        subject = f"{first.id} {KINDS[first.kind].label or first.kind}: {title_of(first, wording)}"
        subject = f"{len(repairs):,} steps of the forget" if others else subject
        return Line(subject, wording.line(run.statuses[first.id].reason))

    return _in_turns(lists, {name: len(own) for name, own in lists.items()}, line, sys.maxsize)


def _in_turns(
    entries: Mapping[str, Sequence[T]], totals: Mapping[str, int], line: Callable[[T], Line], most: int
) -> dict[str, Lines]:
    """The lists take turns until the room is used up, or `most` lines are packed."""
    lists = {
        name: Lines(totals[name], list(map(line, own[:_LINES_AS_HTML])), []) for name, own in entries.items()
    }
    waiting, first, room = list(entries), _LINES_AS_HTML, _BYTES_FOR_LINES
    while waiting:
        for name in list(waiting):
            own = entries[name][first : first + _LINES_TO_A_PIECE]
            piece = _packed(map(line, own)) if 0 < len(own) <= most else None
            if piece is None or len(piece) > room:
                waiting.remove(name)
            else:
                lists[name].pieces.append(piece)
                room, most = room - len(piece), most - len(own)
        first += _LINES_TO_A_PIECE
    return lists


def _packed(lines: Iterable[Line]) -> str:
    return pack(
        [(brief(subject), brief(detail), is_new, excerpt) for subject, detail, is_new, excerpt in lines]
    )
