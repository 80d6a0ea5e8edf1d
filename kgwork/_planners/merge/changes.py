"""The changes that merge one entity into another.

They depend on which side survives and on the merges before, so apply works them out under its lock. The
preview is this same function on the graph as the audit saw it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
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
from kgwork._graph.values import Properties, Value, is_key, same
from kgwork._planners.merge.values import How, merged_entity, merged_fact
from kgwork._profiles.schema import Profile
from kgwork._provenance.attributes import with_entity_renamed
from kgwork._provenance.contributions import contributions_in
from kgwork._provenance.id_lists import renamed_ids, without_ids
from kgwork._provenance.references import Resolver
from kgwork._snapshot.roles import first_key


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
    renames = _Renames(profile, duplicate.properties, merged.properties, scene.cited)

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
            renames.drop_fact(relationship.properties)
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


def _moved(relationship: Relationship, scene: Scene, renames: "_Renames") -> Relationship:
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
    renames: "_Renames",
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


class _Renames:
    """The ids that go with a merge, and those that references must hold in their place."""

    def __init__(
        self, profile: Profile, duplicate: Properties, survivor: Properties, cited: Collection[str]
    ) -> None:
        self._profile = profile
        self._rules = [
            citation for citation in (*profile.references, *profile.back_references) if citation.on != "fact"
        ]
        self._ids: dict[tuple[str, str], dict[Value, Value]] = defaultdict(dict)
        self._dropped: list[Properties] = []
        self._note("entity", duplicate, survivor)
        old, new = (first_key(side, profile.nodes["entity"].key) for side in (duplicate, survivor))
        self._keys: Mapping[Value, Value] = {old[1]: new[1]} if old and new and old[1] != new[1] else {}
        self._resolver = Resolver((), [*cited, *map(str, self._keys)])

    def note_fact(self, duplicate: Properties, survivor: Properties) -> None:
        self._note("fact", duplicate, survivor)

    def drop_fact(self, properties: Properties) -> None:
        self._dropped.append(properties)

    def on_fact(self, properties: Properties) -> Properties:
        return properties | dict(self._mentions(properties, on_fact=True))

    def on_node(self, properties: Properties) -> Properties:
        after = properties | dict(self._mentions(properties, on_fact=False))
        for rule in self._rules:
            if rule.property in after and (ids := self._ids.get((rule.to, rule.by))):
                after[rule.property] = renamed_ids(after[rule.property], ids, rule.separator)
            if rule.property in after and rule.to == "fact" and self._dropped:
                dropped = [key for fact in self._dropped if is_key(key := fact.get(rule.by))]
                after[rule.property] = without_ids(after[rule.property], dropped, rule.separator)
        prefix = self._profile.attribute_prefix
        for name in (name for name in after if prefix and name.startswith(prefix)):
            for old, new in self._keys.items():
                after[name] = with_entity_renamed(after[name], str(old), str(new), self._resolver)
        return after

    def _note(self, role: str, duplicate: Properties, survivor: Properties) -> None:
        for by in {rule.by for rule in self._rules if rule.to == role}:
            if is_key(old := duplicate.get(by)) and is_key(new := survivor.get(by)) and old != new:
                self._ids[role, by][old] = new

    def _mentions(self, properties: Properties, *, on_fact: bool) -> Iterator[tuple[str, Value]]:
        for mention in (
            mention for mention in self._profile.merge.mentions if (mention.on == "fact") == on_fact
        ):
            for name in mention.properties:
                if is_key(value := properties.get(name)) and value in self._keys:
                    yield name, self._keys[value]
