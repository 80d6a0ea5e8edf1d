"""The repairs of a report, compressed in pieces that the page opens on demand."""

import base64
import gzip
from functools import cache
from typing import TypeVar

import msgspec

from kgwork._report.details import deleted_nodes, details_of
from kgwork._report.plain import Wording
from kgwork._report.room import AMPLE, Room
from kgwork._report.rows import RepairRow, row_of, set_standing
from kgwork._runs.files import RunFiles

T = TypeVar("T")

PIECE = 500  # repairs
_BYTES_FOR_REPAIRS = 11_500_000
# Every repair is always on the page. It is long values and long lists that give way.
_ROOMS = (AMPLE, Room(400, 20, 50), Room(160, 6, 8), Room(80, 3, 4), Room(40, 1, 2))
_SAMPLED_PIECES = 4


class Packed(msgspec.Struct):
    rows: list[str]
    details: list[str]
    room: Room


def pack(value: object) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), compresslevel=6, mtime=0)).decode()


def unpack(piece: str, shape: type[T]) -> T:
    return msgspec.json.decode(gzip.decompress(base64.b64decode(piece)), type=shape)


def pack_repairs(run: RunFiles, wording: Wording) -> Packed:
    repairs, deleted = run.plan.repairs, deleted_nodes(run.plan)
    starts = range(0, len(repairs), PIECE)

    @cache
    def piece(first: int, room: Room) -> tuple[str, str]:
        own = repairs[first : first + PIECE]
        return (
            pack([row_of(repair, run, wording, room) for repair in own]),
            pack([details_of(repair, run, wording, deleted, room) for repair in own]),
        )

    def fits(room: Room, sample: range) -> bool:
        size = sum(len(part) for first in sample for part in piece(first, room))
        return size * len(starts) <= _BYTES_FOR_REPAIRS * len(sample)

    sample = starts[:: len(starts) // _SAMPLED_PIECES or 1]
    room = next((room for room in _ROOMS[:-1] if fits(room, sample) and fits(room, starts)), _ROOMS[-1])
    pieces = [piece(first, room) for first in starts]
    return Packed([rows for rows, _ in pieces], [details for _, details in pieces], room)


def restated(packed: Packed, run: RunFiles, wording: Wording) -> Packed:
    """With each repair as it stands now. Decisions and applies change nothing else of one."""

    def piece(earlier: str) -> str:
        rows = unpack(earlier, list[RepairRow])
        for row in rows:
            set_standing(row, run, wording, packed.room)
        return pack(rows)

    return Packed(list(map(piece, packed.rows)), packed.details, packed.room)
