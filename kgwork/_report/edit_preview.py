"""An edit's changes for the reviewer. What only moves, and the lists that follow, are told in a line."""

from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from kgwork._base.nouns import some
from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    RelationshipChange,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.values import Properties, digest
from kgwork._plan.edit import Edit
from kgwork._plan.repair import Plan
from kgwork._profiles.schema import MERGED_FROM
from kgwork._report.changes import edge_name


def condensed(edit: Edit, changes: list[Change], plan: Plan) -> tuple[list[Change], list[str]]:
    """The changes to show, and remarks on the others."""
    if edit.old_type:  # they are all alike, so only the names tell something
        names = [plan.nodes[node].name for node in edit.entities]
        return [], [
            *names,
            *(edge_name(Edge(None, f.start, f.predicate or f.type, f.end), plan.nodes) for f in edit.facts),
        ]
    own = {*edit.entities, *([edit.division.new] if edit.division else ())}
    holders = [change.node for change in changes if isinstance(change, UpdateNode) and change.node not in own]
    remarks = [f"Also updated, since they list or name it: {_counts(holders, plan)}."] * bool(holders)
    if edit.action in ("merge", "split"):
        of_facts = [change for change in changes if isinstance(change, RelationshipChange)]
        remarks += _what_becomes_of_facts(edit, of_facts, own, plan)
    shown: list[Change] = []
    for change in changes:
        if isinstance(change, UpdateNode) and change.node in own:
            shown.append(UpdateNode(change.node, _plain(change.before, plan), _plain(change.after, plan)))
        elif isinstance(change, CreateNode | DeleteNode) and change.node in own:
            shown.append(structs.replace(change, properties=_plain(change.properties, plan)))
        elif isinstance(change, RelationshipChange):
            is_own = not own.isdisjoint((change.edge.start, change.edge.end))
            shown += [change] if edit.facts or (is_own and edit.action == "remove") else []
        elif not isinstance(change, UpdateNode | CreateNode | DeleteNode):
            shown.append(change)
    return shown, remarks


def _what_becomes_of_facts(
    edit: Edit, changes: list[RelationshipChange], own: set[int], plan: Plan
) -> Iterator[str]:
    def place(edge: Edge) -> tuple[str, int]:
        return edge.type, edge.end if edge.start in own else edge.start

    entities = own.union(edit.neighbours)
    facts = [change for change in changes if entities >= {change.edge.start, change.edge.end}]
    deleted = {
        (place(c.edge), digest(c.edge.properties)): c.edge for c in facts if isinstance(c, DeleteRelationship)
    }
    created = [change.edge for change in facts if isinstance(change, CreateRelationship)]
    lines = []
    for edge in created:
        is_moved = (place(edge), digest(edge.properties)) in deleted or (
            edit.division and not _is_divided(edge, facts, own)
        )
        what = (
            "Moves"
            if is_moved
            else "Both keep their part of"
            if edit.division
            else "Joined with a similar fact"
        )
        lines.append(f"{what}: {edge_name(edge, plan.nodes)}")
    kept = set(map(place, created))
    for edge in (edge for edge in deleted.values() if place(edge) not in kept):
        what = (
            "Goes, since it is between them" if {edge.start, edge.end} <= own else "Joined with an equal fact"
        )
        lines.append(f"{what}: {edge_name(edge, plan.nodes)}")
    yield from sorted(set(lines))


def _is_divided(new: Edge, changes: list[RelationshipChange], own: set[int]) -> bool:
    other = {new.start, new.end} - own
    updated = (change.edge for change in changes if isinstance(change, UpdateRelationship))
    return any(edge.type == new.type and {edge.start, edge.end} - own == other for edge in updated)


def _plain(properties: Properties, plan: Plan) -> Properties:
    """Without what is worked out as it is written."""
    return {
        name: value for name, value in properties.items() if name not in (MERGED_FROM, *plan.profile.derived)
    }


def _counts(nodes: list[int], plan: Plan) -> str:
    roles = {label: role for role, spec in plan.profile.nodes.items() for label in spec.labels}
    counts = Counter(str(roles.get(plan.nodes[node].label or "", "node")) for node in set(nodes))
    return ", ".join(some(count, role) for role, count in sorted(counts.items()))
