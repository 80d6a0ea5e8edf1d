"""Remember that a repair was rejected, for as long as its evidence stays the same."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from kgwork._base.errors import KgworkError
from kgwork._base.files import decode_json, flush_to_disk, read_utf8
from kgwork._graph.changes import (
    Change,
    DeleteNode,
    DeleteRelationship,
    NodeChange,
    RelabelNode,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Projection
from kgwork._graph.values import Properties, digest
from kgwork._matching.cannot_link import CannotLink
from kgwork._matching.decisions import decided_pairs
from kgwork._matching.hidden_names import by_hash, is_hidden
from kgwork._matching.verdicts import (
    Known,
    Verdict,
    VerdictIndex,
    as_record,
    fingerprint_of,
    names_in,
    revealed,
    standing_verdicts,
)
from kgwork._plan.repair import Plan, Repair
from kgwork._review.approval import Rejection, Rejections, Review
from kgwork._snapshot.scan import wanted_properties

DECISIONS_VERSION = 1


class Decision(Struct, kw_only=True):
    """One line of the decisions file. For a repair, the last line counts."""

    version: int = DECISIONS_VERSION
    decision: Literal["rejected", "approved"]
    repair: str  # its fingerprint
    kind: str
    subject: str
    reviewer: str
    at: str
    comment: str = ""
    pair: tuple[Known, Known] | msgspec.UnsetType = msgspec.UNSET  # of a merge
    survivor: Literal[0, 1] | msgspec.UnsetType = msgspec.UNSET  # its place in a confirmed pair
    effect: str | msgspec.UnsetType = msgspec.UNSET  # a second fingerprint, of one that edits lists

    @property
    def fingerprints(self) -> list[str]:
        return [self.repair] if self.effect is msgspec.UNSET else [self.repair, self.effect]


def fingerprinter(plan: Plan, *, by_effect: bool = False) -> Callable[[Repair], str]:
    """What makes a repair the same one in another audit. Stored decisions depend on every detail here.

    It is what the repair changes, as far as the profile reads it. Element ids and wording play no part. Nor
    do its conditions, or the relationships of a node that is to be deleted: other repairs alter those.
    They may also add to a list that it edits. `by_effect`, only the items that it takes out or puts in count.
    """
    on_nodes, on_relationships = wanted_properties(plan.profile, ())

    def known_as(node: int) -> list[object]:
        identity = plan.nodes[node]
        named = identity.twins or identity.property in plan.naming.properties  # or else it is any value
        return [identity.label, identity.key if named else None]

    def sides(before: Properties, after: Properties) -> list[object]:
        return [_beyond(before, after), _beyond(after, before)] if by_effect else [before, after]

    def grounds(change: Change) -> list[object]:
        if isinstance(change, UpdateNode):
            return [known_as(change.node), *sides(change.before, change.after)]
        if isinstance(change, RelabelNode):
            return [known_as(change.node), change.before, change.after]
        if isinstance(change, NodeChange):
            return [known_as(change.node), _read(change.properties, on_nodes)]
        edge = change.edge
        ends: list[object] = [known_as(edge.start), edge.type, known_as(edge.end)]
        if isinstance(change, DeleteRelationship | UpdateRelationship):
            ends.append(_read(edge.properties, on_relationships))
        return (
            [*ends, *sides(change.before, change.after)] if isinstance(change, UpdateRelationship) else ends
        )

    def fingerprint(repair: Repair) -> str:
        if repair.merge:
            return fingerprint_of(repair.merge.pair)
        if repair.edit:  # one row may make several, as for a type that thousands have
            own = sorted(digest(known_as(node)) for node in {*repair.edit.entities, *repair.edit.ends()})
            return digest(
                [repair.kind, repair.tenant, repair.edit.row, own if repair.edit.old_type else None]
            )
        if repair.support:  # not its sources or its score, so that a new index or judge does not ask again
            edge = next(change.edge for change in repair.changes if isinstance(change, DeleteRelationship))
            ends = sorted(plan.nodes[end].name for end in (edge.start, edge.end))
            return digest([repair.kind, repair.tenant, ends, edge.type, repair.support.claim])
        deleted = [change for change in repair.changes if isinstance(change, DeleteNode)]
        parts = {digest(grounds(change)) for change in deleted or repair.changes}
        parts = parts or {digest([row.table, row.key, getattr(row, "after", None)]) for row in repair.rows}
        return digest([repair.kind, repair.tenant, sorted(parts)])

    return fingerprint


def _beyond(one: Properties, other: Properties) -> Properties:
    """Each list without the items that the other side has too."""
    beyond = dict(one)
    for name, value in one.items():
        if type(value) is list and type(theirs := other.get(name)) is list:
            shared = set(map(repr, theirs))  # a community lists thousands, and an item may be unhashable
            beyond[name] = [item for item in value if repr(item) not in shared]
    return beyond


def _fingerprints(plan: Plan) -> Callable[[Repair], list[str]]:
    """As `Decision.fingerprints`."""
    whole, by_effect = fingerprinter(plan), fingerprinter(plan, by_effect=True)
    return lambda repair: list(dict.fromkeys([whole(repair), by_effect(repair)]))


def rejected_in(plan: Plan, *files: Path) -> dict[int, list[Rejection]]:
    """By number, the repairs of this plan that are remembered as rejected, and by whom."""
    standing: dict[str, dict[str, Decision]] = defaultdict(dict)
    for file in files:
        for key, by_reviewer in _standing_in(file).items():
            standing[key] = by_reviewer | standing[key]
    kinds = {decision.kind for by_reviewer in standing.values() for decision in by_reviewer.values()}
    fingerprints, found = _fingerprints(plan), {}
    for repair in plan.repairs if kinds else ():
        keys = fingerprints(repair) if repair.kind in kinds else ()
        if lines := {who: line for key in keys for who, line in standing.get(key, {}).items()}:
            found[repair.id] = [Rejection(line.reviewer, line.at, line.comment) for line in lines.values()]
    return found


def _standing_in(file: Path) -> dict[str, dict[str, Decision]]:
    """For each repair, the rejections since its last approval, by reviewer."""
    standing: dict[str, dict[str, Decision]] = defaultdict(dict)
    for decision in read_decisions(file):
        is_legible = decision.pair and not any(map(is_hidden, names_in(decision.pair)))
        keys = [fingerprint_of(decision.pair)] if decision.pair and is_legible else decision.fingerprints
        for key in keys:
            if decision.decision == "rejected":
                standing[key][decision.reviewer.lower()] = decision
            else:
                ended = standing.pop(key, {}).values()
                for other in {other for line in ended for other in line.fingerprints}:
                    standing.pop(other, None)
    return standing


def joining_the_rejected(
    plan: Plan, applied: Collection[int], approved: Collection[int], overruled: Collection[int], *files: Path
) -> dict[int, str]:
    """The approved merges that would join a rejected pair, as through a third, each with who rejected it."""
    merges = {repair.id: repair.merge for repair in plan.repairs if repair.merge}
    if not merges:
        return {}
    standing = verdicts_in(*files)
    if all(verdict.same for verdict in standing):
        return {}
    verdicts = VerdictIndex(standing)
    allowed = {frozenset((merges[n].duplicate, merges[n].survivor)) for n in merges.keys() & overruled}
    reviewers = {}
    for group in plan.groups:
        nodes = list(group.known)
        for (a, b), verdict in decided_pairs(list(map(as_record, group.known.values())), verdicts).items():
            if not verdict.same and frozenset((nodes[a], nodes[b])) not in allowed:
                reviewers[nodes[a], nodes[b]] = verdict.reviewer
    joined, stopped = CannotLink(reviewers), {}
    for number in sorted(merges.keys() & {*applied, *approved}, key=lambda n: (n not in applied, n)):
        ends = merges[number].duplicate, merges[number].survivor
        if number not in applied and (rejected := joined.rejected_between(*ends)):
            stopped[number] = reviewers[min(rejected)]
        else:
            joined.join(*ends)
    return stopped


def verdicts_in(own: Path, *beside: Path) -> list[Verdict]:
    """The decisions on pairs that stand. Of a file beside the graph, only the rejections count."""
    rejected = [verdict for file in beside for verdict in _verdicts(file) if not verdict.same]
    return [*_verdicts(own), *rejected]


def _verdicts(path: Path) -> list[Verdict]:
    """They go by the pair itself, so a person can edit a line."""
    verdicts = list(filter(None, map(_verdict_in, read_decisions(path))))
    names = {name for verdict in verdicts for name in names_in(verdict.pair)}
    if any(map(is_hidden, names)):  # a later line, which has the names again, may end an earlier one
        known = by_hash(names)
        verdicts = [revealed(verdict, known) for verdict in verdicts]
    return standing_verdicts(verdicts)


def _verdict_in(line: Decision) -> Verdict | None:
    if line.pair is msgspec.UNSET:
        return None
    same = line.decision == "approved"
    survivor = line.pair[line.survivor] if same and line.survivor is not msgspec.UNSET else None
    return Verdict(line.pair, same, line.reviewer, survivor)


def twins_among(plan: Plan, approved: Collection[int], rejected: Collection[int]) -> list[int]:
    """The approved repairs that have the fingerprint of a rejected one."""
    fingerprint = fingerprinter(plan)
    refused = [repair for repair in plan.repairs if repair.id in rejected]
    subjects, fingerprints = {repair.subject for repair in refused}, set(map(fingerprint, refused))
    alike = (repair for repair in plan.repairs if repair.id in approved and repair.subject in subjects)
    return [repair.id for repair in alike if fingerprint(repair) in fingerprints]


def lines_to_add(
    file: Path, plan: Plan, review: Review, standing: Rejections, new: set[int]
) -> list[Decision]:
    """What the file lacks: the end of what the review overruled, and the rejections of the `new` repairs."""
    written, fingerprints = rejected_in(plan, file), _fingerprints(plan)
    lifts = _approvals(plan, review, review.overruled.keys() & written.keys())
    # That ends every rejection, so those that stand are repeated.
    lifted = {key for line in lifts for key in line.fingerprints}

    def is_lacking(repair: Repair, rejection: Rejection) -> bool:
        said = [(line.reviewer, line.comment) for line in written.get(repair.id, ())]
        is_new = repair.id in new and (rejection.reviewer, rejection.comment) not in said
        return is_new or (bool(lifted) and not lifted.isdisjoint(fingerprints(repair)))

    return lifts + [
        _line("rejected", repair, fingerprints(repair), rejection)
        for repair in plan.repairs
        for rejection in standing.get(repair.id, ())
        if is_lacking(repair, rejection)
    ]


def confirmations_to_add(
    file: Path, plan: Plan, review: Review, singly: Collection[int], survivors: Mapping[int, int]
) -> list[Decision]:
    """`survivors` has each approved merge that waits. One that was approved `singly` gets a line unless the
    file has decided its pair, and a confirmed one gets another if its survivor has changed."""
    if not survivors:
        return []
    confirmed = {frozenset(verdict.pair): verdict.survivor for verdict in _verdicts(file) if verdict.same}
    rejected, lines = _standing_in(file), []
    merges = {repair.id: repair.merge for repair in plan.repairs if repair.merge and repair.id in survivors}
    for (number, merge), line in zip(merges.items(), _approvals(plan, review, merges), strict=True):
        sides, survivor = frozenset(merge.pair), None
        if survivors[number] in (merge.duplicate, merge.survivor):
            line.survivor = 0 if survivors[number] == merge.duplicate else 1
            survivor = merge.pair[line.survivor]
        is_new = survivor not in (None, confirmed[sides]) if sides in confirmed else number in singly
        if is_new and line.repair not in rejected:
            lines.append(line)
    return lines


def _approvals(plan: Plan, review: Review, numbers: Collection[int]) -> list[Decision]:
    fingerprints = _fingerprints(plan)
    return [
        _line(
            "approved",
            r,
            fingerprints(r),
            Rejection(review.reviewer, review.recorded, review.comments.get(r.id, "")),
        )
        for r in plan.repairs
        if r.id in numbers
    ]


def _line(
    decision: Literal["rejected", "approved"], repair: Repair, fingerprints: Sequence[str], by: Rejection
) -> Decision:
    return Decision(
        decision=decision,
        repair=fingerprints[0],
        kind=repair.kind,
        subject=repair.subject,
        reviewer=by.reviewer,
        at=by.at,
        comment=by.comment,
        pair=repair.merge.pair if repair.merge else msgspec.UNSET,
        effect=fingerprints[1] if fingerprints[1:] else msgspec.UNSET,
    )


def record(path: Path, decisions: Sequence[Decision], mode: int = 0o600) -> None:
    """One write at the end of the file, so that two runs can record at once."""
    if not decisions:
        return
    lines = msgspec.json.Encoder().encode_lines(decisions)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", opener=partial(os.open, mode=mode)) as file:
        size = file.tell()
        file.seek(max(size - 1, 0))
        # An editor may have dropped the last newline.
        file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
        file.flush()
        flush_to_disk(file.fileno())


def read_decisions(path: Path) -> Iterable[Decision]:
    for number, line in enumerate(read_utf8(path).split("\n") if path.exists() else (), 1):
        if line.strip():
            try:
                yield decode_json(line, path, Decision, DECISIONS_VERSION)
            except KgworkError as error:
                raise KgworkError(f"Line {number} of {error}") from error


def _read(properties: Properties, wanted: Projection) -> Properties:
    return {name: value for name, value in properties.items() if wanted.covers(name)}
