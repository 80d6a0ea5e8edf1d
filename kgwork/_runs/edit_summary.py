"""What became of the rows of an edits file, for summary.json."""

from msgspec import Struct

from kgwork._planners.edit.planner import PlannedEdits


class EditCounts(Struct):
    file: str
    proposed: int
    in_force: int
    not_planned: int
    found_nothing: list[int]  # the removals among those in force. A misspelt name looks the same.


def count_edits(planned: PlannedEdits) -> EditCounts:
    proposed = {step.row.number for step in planned.steps}
    silent = [
        row for row in planned.file.rows if not (row.number in proposed or row.number in planned.messages)
    ]
    removals = [row.number for row in silent if row.action == "remove"]
    return EditCounts(
        planned.file.name, len(proposed), len(silent), len(planned.messages.keys() - proposed), removals
    )
