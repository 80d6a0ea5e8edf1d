"""What became of the rows of an edits file, for summary.json."""

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:  # to read a summary needs no planner
    from kgwork._planners.edit.planner import PlannedEdits


class EditCounts(Struct):
    file: str
    proposed: int
    not_planned: int
    in_force: int
    found_nothing: list[int]  # those of them that no run has applied. A misspelt name looks the same.
    told_apart: list[str] = []  # for later audits: digests of two spellings that the graph had side by side


def count_edits(planned: "PlannedEdits") -> EditCounts:
    proposed = {step.row.number for step in planned.steps}
    silent = [
        row for row in planned.file.rows if not (row.number in proposed or row.number in planned.messages)
    ]
    doubtful = [number for number in planned.found_nothing if number not in planned.messages]
    return EditCounts(
        planned.file.name,
        len(proposed),
        len(planned.messages.keys() - proposed),
        len(silent),
        doubtful,
        planned.told_apart,
    )
