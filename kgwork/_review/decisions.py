"""Remember that a repair was rejected, for as long as its evidence stays the same."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from kgwork._base.deferred import nx
from kgwork._base.errors import KgworkError
from kgwork._base.files import decode_json, flush_to_disk, read_text
from kgwork._graph.changes import (
    Change,
    DeleteNode,
    DeleteRelationship,
    NodeChange,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Projection
from kgwork._graph.values import Properties, digest
from kgwork._matching.decisions import (
    Known,
    Verdict,
    as_record,
    decided_pairs,
    fingerprint_of,
    standing_verdicts,
)
from kgwork._plan.repair import Plan, Repair
from kgwork._review.approval import Rejection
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


def fingerprinter(plan: Plan) -> Callable[[Repair], str]:
    """What makes a repair the same one in another audit. Stored decisions depend on every detail here.

    It is what the repair changes, as far as the profile reads it. Element ids and wording play no part. Nor
    do its conditions, or the relationships of a node that is to be deleted: other repairs alter those.
    """
    on_nodes, on_relationships = wanted_properties(plan.profile, ())

    def known_as(node: int) -> list[object]:
        identity = plan.nodes[node]
        named = identity.twins or identity.property in plan.naming.properties  # or else it is any value
        return [identity.label, identity.key if named else None]

    def grounds(change: Change) -> list[object]:
        if isinstance(change, UpdateNode):
            return [known_as(change.node), change.before, change.after]
        if isinstance(change, NodeChange):
            return [known_as(change.node), _read(change.properties, on_nodes)]
        edge = change.edge
        ends: list[object] = [known_as(edge.start), edge.type, known_as(edge.end)]
        if isinstance(change, DeleteRelationship | UpdateRelationship):
            ends.append(_read(edge.properties, on_relationships))
        return [*ends, change.before, change.after] if isinstance(change, UpdateRelationship) else ends

    def fingerprint(repair: Repair) -> str:
        if repair.merge:
            return fingerprint_of(repair.merge.pair)
        deleted = [change for change in repair.changes if isinstance(change, DeleteNode)]
        parts = {digest(grounds(change)) for change in deleted or repair.changes}
        return digest([repair.kind, repair.tenant, sorted(parts)])

    return fingerprint


def rejected_in(plan: Plan, *files: Path) -> dict[int, list[Rejection]]:
    """By number, the repairs of this plan that are remembered as rejected, and by whom."""
    standing: dict[str, dict[str, Decision]] = defaultdict(dict)
    for file in files:
        for key, by_reviewer in _standing_in(file).items():
            standing[key] = by_reviewer | standing[key]
    kinds = {decision.kind for by_reviewer in standing.values() for decision in by_reviewer.values()}
    fingerprint = fingerprinter(plan)
    return {
        repair.id: [Rejection(line.reviewer, line.at, line.comment) for line in lines.values()]
        for repair in plan.repairs
        if repair.kind in kinds and (lines := standing.get(fingerprint(repair)))
    }


def _standing_in(file: Path) -> dict[str, dict[str, Decision]]:
    """For each repair, the rejections since its last approval, by reviewer."""
    standing: dict[str, dict[str, Decision]] = defaultdict(dict)
    for decision in _read_decisions(file):
        key = fingerprint_of(decision.pair) if decision.pair else decision.repair
        if decision.decision == "rejected":
            standing[key][decision.reviewer.lower()] = decision
        else:
            standing.pop(key, None)
    return standing


def joining_the_rejected(
    plan: Plan, applied: Collection[int], approved: Collection[int], overruled: Collection[int], *files: Path
) -> dict[int, str]:
    """The approved merges that would join a rejected pair, as through a third, each with who rejected it."""
    merges = {repair.id: repair.merge for repair in plan.repairs if repair.merge}
    if not merges:
        return {}
    rejections = [verdict for verdict in verdicts_in(*files) if not verdict.same]
    allowed = {frozenset((merges[n].duplicate, merges[n].survivor)) for n in merges.keys() & overruled}
    barred = defaultdict(list)
    for place, group in enumerate(plan.groups) if rejections else ():
        nodes = list(group.known)
        for (a, b), verdict in decided_pairs(list(map(as_record, group.known.values())), rejections).items():
            if frozenset((nodes[a], nodes[b])) not in allowed:
                barred[place].append((nodes[a], nodes[b], verdict.reviewer))
    joined: Any = nx.utils.UnionFind()
    stopped = {}
    for number in sorted(merges.keys() & {*applied, *approved}, key=lambda n: (n not in applied, n)):
        merge = merges[number]
        roots = {joined[merge.duplicate], joined[merge.survivor]}
        who = [who for a, b, who in barred[merge.group] if {joined[a], joined[b]} == roots]
        if who and number not in applied:
            stopped[number] = who[0]
        else:
            joined.union(merge.duplicate, merge.survivor)
    return stopped


def verdicts_in(own: Path, *beside: Path) -> list[Verdict]:
    """The decisions on pairs that stand. Of a file beside the graph, only the rejections count."""
    rejected = [verdict for file in beside for verdict in _verdicts(file) if not verdict.same]
    return [*_verdicts(own), *rejected]


def _verdicts(path: Path) -> list[Verdict]:
    """They go by the pair itself, so a person can edit a line."""
    return standing_verdicts(
        Verdict(decision.pair, decision.decision == "approved", decision.reviewer)
        for decision in _read_decisions(path)
        if decision.pair is not msgspec.UNSET
    )


def decision_lines(
    plan: Plan, decision: Literal["rejected", "approved"], by: Mapping[int, Sequence[Rejection]]
) -> list[Decision]:
    """A line for each repair and each one who decided it so."""
    fingerprint = fingerprinter(plan)
    return [
        Decision(
            decision=decision,
            repair=fingerprint(repair),
            kind=repair.kind,
            subject=repair.subject,
            reviewer=who.reviewer,
            at=who.at,
            comment=who.comment,
            pair=repair.merge.pair if repair.merge else msgspec.UNSET,
        )
        for repair in plan.repairs
        for who in by.get(repair.id, ())
    ]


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


def _read_decisions(path: Path) -> Iterable[Decision]:
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else (), 1):
        if line.strip():
            try:
                yield decode_json(line, path, Decision, DECISIONS_VERSION)
            except KgworkError as error:
                raise KgworkError(f"Line {number} of {error}") from error


def _read(properties: Properties, wanted: Projection) -> Properties:
    return {name: value for name, value in properties.items() if wanted.covers(name)}
