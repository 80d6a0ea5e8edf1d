"""report.html: one file with nothing to fetch. A large plan is compressed, in pieces that open on demand."""

import base64
import gzip
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import msgspec

from kgwork._base.excerpts import Excerpt
from kgwork._base.quotes import without_nearest
from kgwork._plan.kinds import KINDS, is_whole
from kgwork._plan.repair import Repair
from kgwork._plan.subsets import forget_alone
from kgwork._report.details import deleted_nodes, details_of
from kgwork._report.first_screen import cautions, first_screen, of_a_commit
from kgwork._report.forget import SURVIVORS, forget_view
from kgwork._report.plain import Wording
from kgwork._report.rendering import render, source_of, templates
from kgwork._report.room import AMPLE, Room
from kgwork._report.rows import cuts_first, row_of, title_of
from kgwork._report.run_names import how_to_undo
from kgwork._report.soundness import is_sound
from kgwork._report.words import brief
from kgwork._review.approval import APPROVAL_FILE_VERSION
from kgwork._runs.files import RunFiles, Status
from kgwork._runs.health import failing_checks
from kgwork._runs.state import State
from kgwork._runs.summary import Summary


class FindingLine(NamedTuple):
    subject: str
    detail: str = ""
    is_new: bool = False
    excerpt: Excerpt | None = None


PIECE = 500  # repairs
LINES_AS_HTML = 500  # of each list; its other lines are packed
_BYTES_FOR_REPAIRS = 11_500_000
_BYTES_FOR_LINES = 1_500_000
_LINES_TO_A_PIECE = 2_000
# Every repair is always on the page. It is long values and long lists that give way.
_ROOMS = (AMPLE, Room(400, 20, 50), Room(160, 6, 8), Room(80, 3, 4), Room(40, 1, 2))
_SAMPLED_PIECES = 4


class Packed(NamedTuple):
    rows: list[str]
    details: list[str]
    room: Room


def pack_repairs(run: RunFiles) -> Packed:
    repairs, deleted = run.plan.repairs, deleted_nodes(run.plan)
    pieces = [repairs[first : first + PIECE] for first in range(0, len(repairs), PIECE)]

    def packed(room: Room, step: int) -> Packed:
        rows = [_pack([row_of(repair, run, room) for repair in piece]) for piece in pieces[::step]]
        details = [
            _pack([details_of(repair, run, deleted, room) for repair in piece]) for piece in pieces[::step]
        ]
        return Packed(rows, details, room)

    def fits(some: Packed) -> bool:
        return sum(map(len, some.rows + some.details)) * len(pieces) <= _BYTES_FOR_REPAIRS * len(some.rows)

    step = len(pieces) // _SAMPLED_PIECES
    for room in _ROOMS[:-1]:
        if (step < 2 or fits(packed(room, step))) and fits(whole := packed(room, 1)):
            return whole
    return packed(_ROOMS[-1], 1)


def pack_lines(lists: Mapping[str, Sequence[FindingLine]]) -> dict[str, list[str]]:
    """The lists take turns until the room is used up. findings.csv has the rest."""
    packed: dict[str, list[str]] = {name: [] for name in lists}
    waiting, room = {name: _pieces(lines) for name, lines in lists.items()}, _BYTES_FOR_LINES
    while waiting:
        for name in list(waiting):
            piece = next(waiting[name], None)
            if piece is None or len(piece) > room:
                del waiting[name]
            else:
                packed[name].append(piece)
                room -= len(piece)
    return packed


def _pieces(lines: Sequence[FindingLine]) -> Iterator[str]:
    for first in range(LINES_AS_HTML, len(lines), _LINES_TO_A_PIECE):
        piece = lines[first : first + _LINES_TO_A_PIECE]
        yield _pack([(brief(subject), brief(detail), *rest) for subject, detail, *rest in piece])


def _pack(value: object) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), compresslevel=6, mtime=0)).decode()


_SCRIPTS = (
    "page.js",
    "excerpts.js",
    "cards.js",
    "decisions.js",
    "forget.js",
    "groups.js",
    "merges.js",
    "list.js",
    "deciding.js",
    "keys.js",
    "review.js",
)
_NOTICE = b"<!--notice-->"
# For a viewer that runs no script.
_PLAIN_REPAIRS = 100
_PLAIN_ROOM = Room(200, 6, 8)


def render_card(path: Path, summary: Summary) -> str:
    """The summary, for a notebook."""
    return render("card.html", path=path, summary=summary)


def render_without_plan(path: Path, state: State, summary: Summary | None) -> str:
    """For an audit that has not finished, and for a run that was purged."""
    return render("unfinished.html", path=path, state=state, summary=summary)


def render_commit(path: Path, state: State) -> str:
    return render(
        "commit.html", path=path, state=state, screen=of_a_commit(state), undo=how_to_undo(path, state)
    )


def with_notice(page: bytes, notice: str) -> bytes:
    shown = f'<p class="card notice">{escape(notice)} <code>kgwork status</code> tells which.</p>'
    return page.replace(_NOTICE, shown.encode(), 1)


def render_report(run: RunFiles) -> Iterator[str]:
    summary, lists, packed = run.summary, _lists(run), pack_repairs(run)
    script, deleted = "\n".join(map(source_of, _SCRIPTS)), deleted_nodes(run.plan)
    if view := forget_view(run):
        lists.pop(SURVIVORS, None)  # its card has them
    data = {
        "version": APPROVAL_FILE_VERSION,
        "plan": summary.plan,
        "created": run.state.started,
        "kinds": {
            name: {"effect": kind.effect, "whole": kind.whole, "label": kind.label or name}
            for name, kind in KINDS.items()
        },
        "seen": run.read_at,
        "reviews": [
            {
                "reviewer": review.reviewer,
                "approved": review.approved,
                "rejected": review.rejected,
                "overruled": list(review.overruled),
                "swapped": review.swapped,
                "unswapped": review.unswapped,
                "comments": review.comments,
            }
            for review in run.approval.reviews
        ],
        "became": run.journal.effects.merged_into,
        "closed": run.journal.undoing,
        "forget": view and _pack(view),
        "piece": PIECE,
        "rows": packed.rows,
        "details": packed.details,
        "lines": pack_lines(lists),
    }
    forget, decided = forget_alone(run.plan), {*run.approval.approved, *run.journal.effects.applied}
    offers_forget = bool(forget) and not decided and run.rejections.keys().isdisjoint(forget)
    template = templates().get_template("report.html")
    return template.generate(
        run=run,
        screen=first_screen(run),
        cautions=cautions(run),
        kinds_among=lambda numbers: Counter(run.plan.repairs[number - 1].kind for number in numbers),
        summary=summary,
        state=run.state,
        after=(after := None if run.journal.undoing else run.state.after),
        failing=failing_checks(summary, after),
        sound=is_sound(run),
        forget=view,
        offers_forget=offers_forget,
        mass_delete=run.excesses(forget if offers_forget else decided),
        lists=lists,
        lines_as_html=LINES_AS_HTML,
        approvals=_approvals(run),
        abridged=packed.room if packed.room != AMPLE else None,
        plain=[
            (row_of(repair, run, _PLAIN_ROOM), details_of(repair, run, deleted, _PLAIN_ROOM))
            for repair in cuts_first(repair for repair in run.plan.repairs if not is_whole(repair.kind))[
                :_PLAIN_REPAIRS
            ]
        ],
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _lists(run: RunFiles) -> dict[str, list[FindingLine]]:
    """By the name of a check, or by a name that no check can have. What is new comes first."""
    lists: dict[str, list[FindingLine]] = defaultdict(list)
    findings, new = run.findings.findings, set(run.findings.new)
    wording = Wording(run.plan.profile, run.findings.called)
    for place in sorted(range(len(findings)), key=lambda place: place not in new):
        finding = findings[place]
        if finding.check == "not_updated":  # its keys are for an engineer
            lists[f"store: {finding.detail}"].append(FindingLine(finding.subject))
        else:
            subject, detail = wording.finding(finding)
            excerpt = run.excerpts.findings.get(place)
            detail = without_nearest(detail) if excerpt else detail
            lists[finding.check].append(FindingLine(subject, detail, place in new, excerpt))
    for finding in run.findings.fixed:
        lists[f"fixed: {finding.check}"].append(FindingLine(*wording.finding(finding)))
    return {**lists, **_not_done(run, wording)}


def _not_done(run: RunFiles, wording: Wording) -> dict[str, list[FindingLine]]:
    """The steps of a forget that fail for one reason take one line."""
    alike: dict[tuple[Status, int], list[Repair]] = defaultdict(list)
    for repair in run.plan.repairs:
        if (status := run.statuses[repair.id]).reason:
            alike[status, 0 if is_whole(repair.kind) else repair.id].append(repair)
    lists: dict[str, list[FindingLine]] = defaultdict(list)
    for (status, _), (first, *others) in alike.items():
        subject = f"{first.id} {KINDS[first.kind].label or first.kind}: {title_of(first, wording)}"
        subject = f"{len(others) + 1:,} steps of the forget" if others else subject
        lists[f"repairs: {status.word}"].append(FindingLine(subject, wording.line(status.reason)))
    return lists


def _approvals(run: RunFiles) -> dict[str, Counter[str]]:
    """For each reviewer, how many repairs of each kind."""
    approvals: dict[str, Counter[str]] = defaultdict(Counter)
    for repair in run.plan.repairs:
        for reviewer in run.approved_by.get(repair.id, ()):
            approvals[reviewer][repair.kind] += 1
    return dict(approvals)
