"""A repair in one line: what the reviewer filters by, and how it stands."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from kgwork._plan.kinds import CUT, EDIT, RETRACT
from kgwork._plan.repair import Repair, needs_a_person, node_of, removes
from kgwork._report.plain import Wording
from kgwork._report.room import Room, clipped, clipped_line
from kgwork._report.words import shortened, when
from kgwork._review.approval import same_reviewer
from kgwork._runs.files import RunFiles


class RepairRow(Struct, omit_defaults=True, gc=False):
    id: int
    kind: str
    subject: str
    reason: str
    status: str
    size: int  # its changes
    removes: bool = False
    notes: list[str] = []
    needs: list[int] = []
    decided: list[str] = []  # by whom, and with what comment
    commented: bool = False
    rejected_at: str = ""  # the latest rejection that stands
    why: str = ""  # it was skipped
    doubtful: bool = False  # it is not approved in bulk
    # Of a merge:
    group: int | None = None
    score: float | None = None
    swapped: bool = False
    pair: tuple[int, int] | None = None  # the node that goes, and the one that stays
    survivor: int | None = None  # of its group
    survivor_name: str = ""


def row_of(
    repair: Repair, run: RunFiles, wording: Wording, room: Room, survivors: Mapping[int, int] | None = None
) -> RepairRow:
    """`survivors` are those of decisions that are not recorded yet."""
    row = RepairRow(
        repair.id,
        repair.kind,
        clipped_line(title_of(repair, wording), room),
        clipped_line(repair.reason if repair.kind == CUT else wording.line(repair.reason), room),
        "",
        len(repair.changes) + len(repair.rows),
        removes=removes(repair),
        notes=[shortened(wording.line(note), 3 * room.characters) for note in repair.notes],
        needs=repair.needs,
        doubtful=needs_a_person(repair),
    )
    if merge := repair.merge:
        row.group, row.score, row.pair = merge.group, merge.score, (merge.duplicate, merge.survivor)
    set_standing(row, run, wording, room, survivors)
    return row


def set_standing(
    row: RepairRow, run: RunFiles, wording: Wording, room: Room, survivors: Mapping[int, int] | None = None
) -> None:
    """All of a row that a decision, an apply or an undo can change."""
    number = row.id
    (row.status, reason), rejections = run.statuses[number], run.rejections.get(number)
    row.why = reason and wording.line(reason)
    row.decided = list(_decisions_on(run.plan.repairs[number - 1], run))
    row.commented = any(rejection.comment for rejection in rejections) if rejections else False
    for review in run.approval.reviews:
        row.commented |= number in review.comments
    row.rejected_at = max(rejection.at for rejection in rejections) if rejections else ""
    if row.pair:
        row.swapped = number in run.swapped
        row.survivor = (run.survivors if survivors is None else survivors)[number]
        row.survivor_name = clipped(run.plan.nodes[row.survivor].name, room)


def title_of(repair: Repair, wording: Wording) -> str:
    if repair.file:
        return f"a passage of {wording.name(repair.file)}"
    if repair.kind == CUT and repair.subject.startswith("a sentence of "):
        source = wording.name(repair.subject.removeprefix("a sentence of "))
        return f"a sentence of {source.removeprefix('a passage of ')}"
    return wording.title("" if repair.merge else repair.role, repair.subject, node_of(repair))


def cuts_first(repairs: Iterable[Repair]) -> list[Repair]:
    """They are what the reviewer of a forget has to decide. A person's edits come next, then retractions."""
    return sorted(
        repairs, key=lambda repair: (repair.kind != CUT, repair.kind != EDIT, repair.kind != RETRACT)
    )


def _decisions_on(repair: Repair, run: RunFiles) -> Iterator[str]:
    number = repair.id
    rejections = run.rejections.get(number, ())
    if approvers := run.approved_by.get(number):
        yield f"Approved by {' and '.join(approvers)}."
    for rejection in rejections:
        said = f": {rejection.comment}" if rejection.comment else "."
        yield f"Rejected by {rejection.reviewer} at {when(rejection.at)}{said}"
    for review in run.approval.reviews:
        for ended in review.overruled.get(number, ()):
            if not same_reviewer(ended.reviewer, review.reviewer):
                said = f": {ended.comment}" if ended.comment else "."
                yield f"{review.reviewer} overruled the rejection by {ended.reviewer}{said}"
        if repair.merge and number in review.swapped and number in run.swapped:
            yield f"{review.reviewer} chose {repair.merge.sides[0].name} as the survivor."
        comment = review.comments.get(number)
        if comment and all(comment != rejection.comment for rejection in rejections):
            yield f"Comment by {review.reviewer}: {comment}"
