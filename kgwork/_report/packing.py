"""Fit a whole plan into one page: compressed, and in pieces that the browser opens as it needs them."""

import base64
import gzip
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from kgwork._report.cards import AMPLE, Room, deleted_nodes, details_of, row_of
from kgwork._report.words import brief
from kgwork._runs.files import RunFiles

FindingLine: TypeAlias = tuple[
    str, str, bool
]  # of a list of findings: a subject, a detail, and whether it is new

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
            _pack([details_of(repair, run.plan, deleted, room) for repair in piece])
            for piece in pieces[::step]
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
        yield _pack([(brief(subject), brief(detail), new) for subject, detail, new in piece])


def _pack(value: object) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), compresslevel=6, mtime=0)).decode()
