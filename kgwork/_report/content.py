"""What a report says of the plan and the findings. That is slow to word, and no decision or apply changes it.

So a report is brought up to date from the content of its own last version, and no other file holds that text.
"""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from kgwork._base.files import stamp_of
from kgwork._report.lists import Line, Lines, findings_lists
from kgwork._report.packing import Packed, pack, pack_repairs, restated, unpack
from kgwork._report.plain import Wording
from kgwork._report.room import Room
from kgwork._report.stored_findings import Page, fixed_in
from kgwork._runs import folder
from kgwork._runs.files import RunFiles

_DATA = b'<script type="application/json" id="data">'


class Content(NamedTuple):
    repairs: Packed
    lists: dict[str, Lines]


class _Saved(msgspec.Struct):
    """Its part of the page's data. The script reads the rows, the details and the lines."""

    rows: list[str]
    details: list[str]
    lines: dict[str, list[str]]
    room: Room
    first_lines: str  # packed, with the length of each list
    digest: str = ""


def new_content(run: RunFiles, wording: Wording, pages: Iterable[Page]) -> Content:
    lists = findings_lists(run, wording, pages, fixed_in(run.path))
    return Content(pack_repairs(run, wording), lists)


def earlier_content(run: RunFiles, wording: Wording) -> Content | None:
    """None if the report is damaged, or was drawn from other files or by another release."""
    with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        data = (run.path / folder.REPORT).read_bytes().partition(_DATA)[2].partition(b"</script>")[0]
        saved = msgspec.json.decode(data, type=_Saved)
        if saved.digest == _digest(saved, run):
            firsts = unpack(saved.first_lines, dict[str, tuple[int, list[Line]]])
            return Content(
                restated(Packed(saved.rows, saved.details, saved.room), run, wording),
                {name: Lines(total, first, saved.lines[name]) for name, (total, first) in firsts.items()},
            )
    return None


def as_data(content: Content, others: dict[str, Lines], run: RunFiles) -> dict[str, Any]:
    """`others` are the lists that do change."""
    repairs, lists = content
    saved = _Saved(
        repairs.rows,
        repairs.details,
        {name: lines.pieces for name, lines in (lists | others).items()},
        repairs.room,
        pack({name: (lines.total, lines.first) for name, lines in lists.items()}),
    )
    return msgspec.structs.asdict(saved) | {"digest": _digest(saved, run)}


def _digest(saved: _Saved, run: RunFiles) -> str:
    """A purge edits the findings and the excerpts, and an upgrade replaces this module's file."""
    stamps = list(map(stamp_of, (run.path / folder.FINDINGS, run.path / folder.EXCERPTS, Path(__file__))))
    parts = run.summary.plan, stamps, msgspec.structs.replace(saved, digest="")
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()
