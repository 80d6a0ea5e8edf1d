"""The changes that make an edit. The caller makes each one before it asks for the next.

The preview is this same function, on the graph as the audit saw it.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import structs

from kgwork._graph.changes import (
    ALWAYS,
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    RelabelNode,
    RetypeRelationship,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Node, Relationship, edited
from kgwork._graph.values import Properties, same
from kgwork._plan.edit import Edit
from kgwork._planners.edit.file import RowError
from kgwork._planners.edit.region import Region, differing, edge_of, updating
from kgwork._planners.edit.splitting import split_changes
from kgwork._planners.edit.types import name_of, retyped, spelt_like, type_of_fact, types_of
from kgwork._planners.merge.changes import Scene, merge_changes
from kgwork._planners.merge.renames import Renames
from kgwork._profiles.embedded import filled, stand_in_mark, templates_of
from kgwork._profiles.schema import Profile
from kgwork._provenance.edit_records import EditRecord, recording
from kgwork._snapshot.roles import first_key


def edit_changes(edit: Edit, region: Region) -> Iterator[Change]:
    """A text that changes keeps its vector, which is marked as a stand-in."""
    make = {"rename": _rename, "merge": _merge, "split": split_changes, "add": _add}
    make |= {"retype": _retype, "set": _set, "remove": _remove}
    embedded: set[str] = set()  # the texts of facts that the edit has taken away, to put them elsewhere
    for change in make[edit.action](edit, region):
        role, before, after = sides_of(edit, change, region)
        texts = {n: t for n, t in templates_of(region.profile, role).items() if n in before or n in after}
        if isinstance(change, DeleteRelationship):
            embedded.update(filled(template, before) for template in texts.values())
        marks = {
            stand_in_mark(name): True
            for name, template in texts.items()
            if name in after and filled(template, after) not in (filled(template, before), *embedded)
        }
        yield with_values(change, marks, before) if marks else change


def sides_of(edit: Edit, change: Change, region: Region) -> tuple[str, Properties, Properties]:
    """Of what a change is about to write: its role, or none for a holder, and all its properties."""
    match change:
        case CreateNode():
            return "entity", {}, change.properties
        case UpdateNode() if change.node in edit.entities:
            before = region.node(change.node).properties
            return "entity", before, edited(before, change.after)
        case CreateRelationship():
            return "fact", {}, change.edge.properties
        case UpdateRelationship():
            return "fact", change.edge.properties, edited(change.edge.properties, change.after)
        case DeleteRelationship():
            return "fact", change.edge.properties, {}
    return "", {}, {}


def with_values(change: Change, edits: Properties, before: Properties) -> Change:
    if isinstance(change, CreateNode):
        return structs.replace(change, properties=edited(change.properties, edits))
    if isinstance(change, CreateRelationship):
        edge = structs.replace(change.edge, properties=edited(change.edge.properties, edits))
        return structs.replace(change, edge=edge)
    assert isinstance(change, UpdateNode | UpdateRelationship)
    old = change.before | {name: before.get(name) for name in edits}
    return structs.replace(change, before=old, after=change.after | edits)


def nodes_changed(change: Change, edit: Edit) -> list[int]:
    """None of them may be protected. What an entity takes along does not change its neighbours."""
    if isinstance(change, UpdateNode | DeleteNode | RelabelNode):
        return [change.node]
    return [change.edge.start, change.edge.end] if edit.facts and not isinstance(change, CreateNode) else []


def new_name(profile: Profile, node: Node, name: str) -> Properties:
    """Its key changes too, where that is its name."""
    spec = profile.nodes["entity"]
    shown, old = first_key(node.properties, names := (*spec.name, *spec.key)) or (names[0], None)
    own = (other for other in names if other == shown or (old and same(node.properties.get(other), old)))
    return dict.fromkeys(own, spelt_like(old, name))


def _rename(edit: Edit, region: Region) -> Iterator[Change]:
    profile, node = region.profile, region.node(edit.entities[0])
    after = new_name(profile, node, edit.to)
    if differing(node.properties, after)[1]:
        after |= _recorded(profile, node, EditRecord(edit.row, name_of(profile, node)))
    renames = Renames(profile, node.properties, becomes := edited(node.properties, after), edit.cited)
    yield from updating(node, renames.on_node(becomes))
    for fact in region.at(node.id) if edit.whole else ():
        yield from _updating_fact(fact, renames.on_fact(fact.properties))
    yield from _following(renames, region, set(edit.holders) - {node.id})


def _merge(edit: Edit, region: Region) -> Iterator[Change]:
    profile, (survivor, *duplicates) = region.profile, edit.entities
    entities, records = {*edit.entities, *edit.neighbours}, []
    for duplicate in region.present(duplicates):
        around = {found.id: found for node in (duplicate.id, survivor) for found in region.at(node)}
        holders = region.present(sorted(set(edit.holders) - {duplicate.id, survivor}))
        scene = Scene(
            region.node(survivor), duplicate, around.values(), holders, edit.cited, int, entities.__contains__
        )
        records.append(EditRecord(edit.row, name_of(profile, duplicate)))
        yield from merge_changes(profile, scene).changes
    yield from updating(node := region.node(survivor), _recorded(profile, node, *records))
    yield from _rename(edit, region) if edit.to else ()


def _retype(edit: Edit, region: Region) -> Iterator[Change]:
    profile, records = region.profile, [EditRecord(edit.row)] * edit.is_recorded
    for node in region.present(edit.entities):
        if not edit.old_type or edit.old_type in types_of(profile, node):
            labels, edits = retyped(profile, node, edit.old_type, edit.to)
            if labels != node.labels or differing(node.properties, edits)[1]:
                yield from updating(node, edits | _recorded(profile, node, *records))
                yield from [RelabelNode(node.id, node.labels, labels)] if labels != node.labels else ()
    for fact in _facts(edit, region):
        if type_of_fact(profile, fact) != edit.to:
            edits = {profile.facts.type: edit.to} if profile.facts.type else {}
            yield from _updating_fact(fact, edits := edits | recording(fact.properties, *records))
            if not profile.facts.type:
                properties = edited(fact.properties, edits)
                yield RetypeRelationship(Edge(None, fact.start, fact.type, fact.end, properties), edit.to)


def _set(edit: Edit, region: Region) -> Iterator[Change]:
    records = [EditRecord(set=name) for name, value in edit.values.items() if value is not None]
    for node in map(region.node, edit.entities):
        if differing(node.properties, edit.values)[1]:
            yield from updating(node, edit.values | recording(node.properties, *records))
    for fact in _facts(edit, region):
        if differing(fact.properties, edit.values)[1]:
            yield from _updating_fact(fact, edit.values | recording(fact.properties, *records))


def _add(edit: Edit, region: Region) -> Iterator[Change]:
    """If the fact is there, it only gets the properties."""
    if any(map(region.facts, edit.facts)):
        yield from _set(edit, region)
        return
    start, type, end, _ = edit.facts[0]
    properties = edited(edit.defaults, edit.values)
    properties |= recording({}, EditRecord(edit.row, added=True), *(EditRecord(set=n) for n in edit.values))
    for name, length in edit.vector_lengths.items():
        properties[name] = _between(region.profile, region.present([start, end]), length)
    yield CreateRelationship(Edge(None, start, type, end, properties), beside=ALWAYS)


def _between(profile: Profile, ends: Iterable[Node], length: int) -> list[float]:
    """A stand-in for the vector of a new fact."""
    own = (end.properties.get(name) for end in ends for name in profile.nodes["entity"].embeddings)
    vectors = [vector for vector in own if isinstance(vector, list) and len(vector) == length]
    total = np.sum(vectors, axis=0) if np.any(vectors) else np.ones(length)
    return list((total / (np.linalg.norm(total) or 1)).tolist())


def _remove(edit: Edit, region: Region) -> Iterator[Change]:
    profile, entities = region.profile, region.present(edit.entities)
    own = entities[0].properties if entities else {}
    renames = Renames(profile, own, own, edit.cited)
    # A claim is about the entity that its first such property names.
    subjects = [copy.properties[0] for copy in profile.merge.mentions if copy.on == "claim"]
    key = first_key(own, profile.nodes["entity"].key)
    claims = [
        claim
        for claim in region.present(set(edit.whole) - set(edit.entities))
        if key and any(claim.properties.get(name) == key[1] for name in subjects)
    ]
    facts = [fact for statement in edit.facts for fact in region.facts(statement)]
    for role, nodes in ("claim", claims), ("entity", entities):
        for node in nodes:
            renames.drop(role, node.properties)
    for fact in *facts, *(fact for entity in entities for fact in region.at(entity.id)):
        renames.drop("fact", fact.properties)
    yield from _following(renames, region, set(edit.holders) - {node.id for node in (*claims, *entities)})
    yield from (DeleteRelationship(edge_of(fact)) for fact in {fact.id: fact for fact in facts}.values())
    for node in *claims, *entities:
        yield from (DeleteRelationship(edge_of(relationship)) for relationship in region.at(node.id))
        yield DeleteNode(node.id, node.labels, node.properties)


def _facts(edit: Edit, region: Region) -> list[Relationship]:
    facts = {fact.id: fact for statement in edit.facts for fact in region.facts(statement)}
    if edit.facts and not (facts or edit.old_type):
        raise RowError("The fact is gone.")
    return list(facts.values())


def _following(renames: Renames, region: Region, holders: Iterable[int]) -> Iterator[Change]:
    for holder in region.present(sorted(holders)):
        yield from updating(holder, renames.on_node(holder.properties))


def _updating_fact(fact: Relationship, edits: Properties) -> list[Change]:
    before, after = differing(fact.properties, edits)
    return [UpdateRelationship(edge_of(fact), before, after)] if after else []


def _recorded(profile: Profile, node: Node, *records: EditRecord) -> Properties:
    """A name that only facts have is no row of a table, and so can keep no record."""
    return {} if profile.nodes["entity"].is_stub(node.properties) else recording(node.properties, *records)
