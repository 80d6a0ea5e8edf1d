"""Which repairs only a person may approve, because they remove more than is seen to be dead."""

from collections.abc import Container, Iterator
from itertools import chain

from kgwork._base.errors import listing
from kgwork._graph.changes import DeleteNode, DeleteRelationship, Edge
from kgwork._graph.values import Key
from kgwork._plan.conditions import Missing
from kgwork._plan.draft import Draft, mark_unconfirmed
from kgwork._plan.kinds import is_whole
from kgwork._plan.repair import Repair
from kgwork._rules.protocol import Rules
from kgwork._snapshot.snapshot import Element


def doubt_side_effects(draft: Draft, rules: Rules) -> None:
    """The planners judge what a repair is about. This judges what goes with it, and what waits for it."""
    removed = draft.removed() if draft.forgotten else set()  # only a forget asks
    for repair in chain.from_iterable(draft.repairs.edit()):
        if repair.changes and isinstance(deletion := repair.changes[-1], DeleteNode):
            for why in _doubts(draft, rules, repair, deletion.node, removed):
                mark_unconfirmed(repair, why)
    while _spread(draft):
        pass


def _spread(draft: Draft) -> bool:
    """Doubt the repairs that cannot be made apart from a doubted one. Returns whether there were any."""
    # Where an id is dead only while several cite it, to remove some of them makes it unknown for the rest.
    needs_citers = any(rule.dead_from_citers > 1 for rule in draft.snapshot.profile.references)
    doubted = [repair for repair in draft.repairs.read() if repair.unconfirmed]
    awaited = {key for repair in doubted if needs_citers for key in _dead_ids(repair)}
    subjects, has_spread = {repair.id: repair.subject for repair in doubted}, False
    for repair in chain.from_iterable(draft.repairs.edit()) if doubted else ():
        if repair.unconfirmed or is_whole(repair.kind):  # which a person approves, and whole
            continue
        if waits_for := [subjects[number] for number in repair.needs if number in subjects]:
            mark_unconfirmed(repair, f"it needs the repair of {listing(waits_for)}, which is unconfirmed")
        elif awaited and (shared := [key for key in _dead_ids(repair) if key in awaited]):
            why = f"it removes evidence that {listing(shared)} is gone, which an unconfirmed repair needs"
            mark_unconfirmed(repair, why)
        if repair.unconfirmed:
            subjects[repair.id], has_spread = repair.subject, True
    return has_spread


def _dead_ids(repair: Repair) -> list[Key]:
    missing = (condition for condition in repair.conditions if isinstance(condition, Missing))
    return [key for condition in missing for key in condition.keys]


def _doubts(
    draft: Draft, rules: Rules, repair: Repair, node: int, removed: Container[Element]
) -> Iterator[str]:
    snapshot = draft.snapshot
    edges = [change.edge for change in repair.changes if isinstance(change, DeleteRelationship)]
    neighbours = [(edge, edge.end if edge.start == node else edge.start) for edge in edges]
    if unknown := [snapshot.names[other] for _, other in neighbours if snapshot.roles[other] is None]:
        yield f"it has a relationship to {listing(unknown)}, which the profile does not know"
    if snapshot.roles[node] != "entity":
        return
    if is_whole(repair.kind):  # only a source that stays can speak against a forget
        neighbours = [
            (edge, other)
            for edge, other in neighbours
            if snapshot.roles[other] in ("chunk", "document") and snapshot.element(other) not in removed
        ]
    for edge, other in neighbours:
        if why := _doubt_about(draft, rules, edge, other):
            yield why
            return  # a hub would have hundreds


def _doubt_about(draft: Draft, rules: Rules, edge: Edge, other: int) -> str | None:
    """Why this relationship of an entity may not have come from the source that is gone."""
    snapshot, profile = draft.snapshot, draft.snapshot.profile
    role, name = snapshot.roles[other], snapshot.names[other]
    if role in ("chunk", "document") and all(edge.type != link.type for link in profile.links):
        return f"its {edge.type} relationship to the {role} {name} may stand for a source"
    if role == "entity" and edge.id is not None:
        if why := rules.doubt_about_fact(edge.id, name):
            return why
        if rules.fact_has_source(edge.id):
            return None
    if other in snapshot.protected:
        return f"it takes along a relationship to {name}, which is protected"
    if other in draft.possibly_curated:
        return f"it takes along a relationship to {name}, which a person may have added"
    return None
