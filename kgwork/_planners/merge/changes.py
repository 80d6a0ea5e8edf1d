"""The changes that merge one entity into another.

They depend on which side survives and on the merges before, so apply works them out under its lock. The
preview is this same function on the graph as the audit saw it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from kgwork._graph.changes import (
    ALWAYS,
    Change,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    UpdateNode,
)
from kgwork._graph.model import Node, Relationship
from kgwork._graph.values import same
from kgwork._planners.merge.renames import Renames
from kgwork._planners.merge.values import How, merged_entity, merged_fact
from kgwork._profiles.schema import Profile
from kgwork._provenance.contributions import contributions_in


class Scene(NamedTuple):
    """The part of a graph that one merge touches, read whole."""

    survivor: Node
    duplicate: Node
    relationships: Collection[Relationship]  # at either of them
    holders: Sequence[Node]  # the other nodes that may refer to them, or to their facts
    cited: Collection[str]  # the ids of entities that begin as one of theirs does
    name_of: Callable[[int], int]  # a node's name in the run
    is_entity: Callable[[int], bool]


class MergeOutcome(NamedTuple):
    changes: list[Change]
    how: dict[str, How]
    moved: int  # relationships
    joined: int
    parallel: int  # kept beside one with other values
    dropped: int  # facts between the two


def merge_changes(profile: Profile, scene: Scene) -> MergeOutcome:
    survivor, duplicate, name_of = scene.survivor, scene.duplicate, scene.name_of
    ours, theirs = (
        contributions_in(r for r in scene.relationships if r.start == n.id) for n in (survivor, duplicate)
    )
    merged = merged_entity(profile, survivor, duplicate, (ours, theirs))
    renames = Renames(profile, duplicate.properties, merged.properties, scene.cited)

    moving = sorted(
        (r for r in scene.relationships if duplicate.id in (r.start, r.end)), key=_in_order(name_of)
    )
    staying = [r for r in scene.relationships if duplicate.id not in (r.start, r.end)]
    arriving = []
    for relationship in moving:
        # As a self-loop, a fact between the two would say what no source says.
        if {relationship.start, relationship.end} == {survivor.id, duplicate.id} and _is_fact(
            profile, scene, relationship
        ):
            renames.drop("fact", relationship.properties)
        else:
            arriving.append(_moved(relationship, scene, renames))
    replaced, created, joined, parallel = _settled(profile, scene, staying, arriving, renames)

    def edge(relationship: Relationship) -> Edge:
        return Edge(
            None,
            name_of(relationship.start),
            relationship.type,
            name_of(relationship.end),
            relationship.properties,
        )

    # What goes comes first, since a uniqueness constraint is checked at each write.
    changes: list[Change] = [DeleteRelationship(edge(relationship)) for relationship in (*moving, *replaced)]
    changes.append(DeleteNode(name_of(duplicate.id), duplicate.labels, duplicate.properties))
    for node, properties in [
        (survivor, merged.properties),
        *((holder, holder.properties) for holder in scene.holders),
    ]:
        after = renames.on_node(properties)
        if names := [
            name for name in after | node.properties if not same(after.get(name), node.properties.get(name))
        ]:
            before = {name: node.properties.get(name) for name in names}
            changes.append(UpdateNode(name_of(node.id), before, {name: after.get(name) for name in names}))
    changes += [CreateRelationship(edge(relationship), beside=ALWAYS) for relationship in created]
    return MergeOutcome(changes, merged.how, len(arriving), joined, parallel, len(moving) - len(arriving))


def _is_fact(profile: Profile, scene: Scene, relationship: Relationship) -> bool:
    is_link = any(relationship.type == link.type for link in profile.links)
    return not is_link and scene.is_entity(relationship.start) and scene.is_entity(relationship.end)


def _in_order(name_of: Callable[[int], int]) -> Callable[[Relationship], tuple[int, str, int]]:
    return lambda relationship: (name_of(relationship.start), relationship.type, name_of(relationship.end))


def _moved(relationship: Relationship, scene: Scene, renames: Renames) -> Relationship:
    start, end = (
        scene.survivor.id if node == scene.duplicate.id else node
        for node in (relationship.start, relationship.end)
    )
    return Relationship(-1, relationship.type, start, end, renames.on_fact(relationship.properties))


def _settled(
    profile: Profile,
    scene: Scene,
    staying: Iterable[Relationship],
    arriving: Iterable[Relationship],
    renames: Renames,
) -> tuple[list[Relationship], list[Relationship], int, int]:
    """The survivor's relationships that are replaced, the new ones, and how many were joined or not."""
    is_fact = partial(_is_fact, profile, scene)

    def way(relationship: Relationship) -> Hashable:
        ends = (
            sorted((relationship.start, relationship.end))
            if profile.facts.undirected and is_fact(relationship)
            else (relationship.start, relationship.end)
        )
        return relationship.type, *ends, str(relationship.properties.get(profile.facts.type or ""))

    arriving = list(arriving)
    ends = {end for relationship in arriving for end in (relationship.start, relationship.end)}
    present = defaultdict(list)
    for relationship in staying:
        if relationship.start in ends and relationship.end in ends:
            present[way(relationship)].append(relationship)
    replaced, created, joined, parallel = [], dict[int, Relationship](), 0, 0
    for relationship in arriving:
        others = [] if profile.facts.parallel and is_fact(relationship) else present[way(relationship)]
        for place, other in enumerate(others):
            if (
                both := merged_fact(
                    profile, other.properties, relationship.properties, is_fact=is_fact(relationship)
                )
            ) is not None:
                joined += 1
                renames.note_fact(relationship.properties, both)
                if not same(both, other.properties):
                    if created.pop(id(other), None) is None:
                        replaced.append(other)
                    others[place] = new = Relationship(-1, other.type, other.start, other.end, both)
                    created[id(new)] = new
                break
        else:
            parallel += bool(others)
            others.append(relationship)
            created[id(relationship)] = relationship
    return replaced, list(created.values()), joined, parallel
