"""An edit's changes for the reviewer. What only moves, and the lists that follow, are told in a line."""

from collections import Counter

from kgwork._base.errors import listing
from kgwork._graph.changes import (
    Change,
    CreateRelationship,
    DeleteRelationship,
    Edge,
    RelationshipChange,
    UpdateNode,
)
from kgwork._graph.values import digest
from kgwork._plan.edit import Edit
from kgwork._plan.repair import Plan
from kgwork._profiles.schema import MERGED_FROM
from kgwork._report.changes import edge_name


def condensed(edit: Edit, changes: list[Change], plan: Plan) -> tuple[list[Change], list[str]]:
    """The changes to show, and remarks on the others."""
    own, entities = {*edit.entities, *([edit.division.new] if edit.division else ())}, set(edit.neighbours)

    def other_end(edge: Edge) -> int:
        return edge.end if edge.start in own else edge.start

    def content(edge: Edge) -> tuple[str, int, str]:
        return edge.type, other_end(edge), digest(edge.properties)

    deleted = Counter(content(change.edge) for change in changes if isinstance(change, DeleteRelationship))
    created = [change.edge for change in changes if isinstance(change, CreateRelationship)]
    moving = [edge for edge in created if content(edge) in deleted]
    moved = set(map(content, moving))
    shown: list[Change] = []
    holders: list[str] = []
    for change in changes:
        if isinstance(change, UpdateNode) and change.node not in own:
            holders.append(plan.nodes[change.node].name)
        elif isinstance(change, UpdateNode):
            before, after = (
                {n: v for n, v in side.items() if n != MERGED_FROM} for side in (change.before, change.after)
            )
            shown.append(UpdateNode(change.node, before, after))
        elif not (isinstance(change, RelationshipChange) and edit.whole) or (
            content(change.edge) not in moved and not own.isdisjoint((change.edge.start, change.edge.end))
        ):
            shown.append(change)
    facts = [edge_name(edge, plan.nodes) for edge in moving if other_end(edge) in entities | own]
    links = len(moving) - len(facts)
    remarks = [f"Links to sources and communities that move: {links:,}."] * bool(links)
    remarks += [f"Kept in step, since they list or name it: {listing(holders)}."] * bool(holders)
    remarks += [f"Moves as it is: {name}" for name in facts]
    return shown, remarks
