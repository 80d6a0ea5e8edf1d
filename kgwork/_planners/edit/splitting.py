"""The changes that move what some sources say of an entity to a new one."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from kgwork._graph.changes import (
    ALWAYS,
    Change,
    CreateNode,
    CreateRelationship,
    DeleteRelationship,
    Edge,
    UpdateRelationship,
)
from kgwork._graph.model import Node, Relationship, edited
from kgwork._graph.values import Key, Properties, Value, digest, is_key
from kgwork._plan.edit import Division, Edit
from kgwork._planners.edit.file import RowError
from kgwork._planners.edit.region import Region, differing, edge_of, updating
from kgwork._planners.merge.renames import Renames
from kgwork._profiles.embedded import stand_in_mark
from kgwork._profiles.schema import DATES, Citation, Profile
from kgwork._provenance.attributes import divide_attribute
from kgwork._provenance.contributions import (
    SOURCES,
    combined,
    contributions_in,
    owner_of,
    without_sources,
)
from kgwork._provenance.edit_records import EditRecord, recording
from kgwork._provenance.id_lists import read_ids, renamed_ids, with_ids, without_ids
from kgwork._provenance.references import Resolver

_PLACES = "__row__", "__rows__", "__index_level_0__"  # of the old one, in the files of a folder


def split_changes(edit: Edit, region: Region) -> Iterator[Change]:
    profile, division, node = region.profile, edit.division, region.node(edit.entities[0])
    assert division
    relationships, entities = region.at(node.id), {node.id, *edit.neighbours}
    kept, new = _divide_entity(profile, division, node, relationships)
    new = edited(new, edit.values | recording({}, EditRecord(edit.row)))
    renames = Renames(profile, node.properties, new, ())
    new_ids: dict[str, list[tuple[Properties, Properties]]] = defaultdict(
        list, entity=[(node.properties, new)]
    )
    yield CreateNode(division.new, node.labels, new)
    yield from updating(node, kept | recording(node.properties, EditRecord(split=True)))
    numbers, links = count(division.numbers[1]), {link.type for link in profile.links}
    for old in relationships:
        other = old.end if old.start == node.id else old.start
        if other in entities and old.type not in links:
            stays, moves = _divide_fact(profile, division, old, other)
        elif any(old.type == members.type for members in profile.members):
            stays, moves = {}, _with_another_id(old.properties, "uuid", edit.row)
        else:
            stays, moves = (None, old.properties) if other in division.sources else ({}, None)
        if moves is None:
            continue
        if stays is None:
            yield DeleteRelationship(edge_of(old))
        elif other in entities:
            moves = _with_another_id(moves, profile.facts.key, edit.row)
            moves |= numbered(profile, old.properties, next(numbers))
            new_ids["fact"].append((old.properties, moves))
            before, after = differing(old.properties, stays)
            yield from [UpdateRelationship(edge_of(old), before, after)] if after else ()
        start, end = (division.new if end == node.id else end for end in (old.start, old.end))
        yield CreateRelationship(Edge(None, start, old.type, end, renames.on_fact(moves)), beside=ALWAYS)
    for holder in region.present(sorted(set(edit.holders) - entities)):
        moves_over = holder.id in division.sources
        after = renames.on_node(holder.properties) if moves_over and not profile.is_own_schema else {}
        yield from updating(holder, after | _relisted(profile, holder, new_ids, moves_over=moves_over))


def numbered(profile: Profile, like: Properties, number: int) -> Properties:
    """The short id of something new, if the others have one. Older tables have it as text."""
    other = like.get(profile.short_id or "")
    return {} if other is None else {str(profile.short_id): str(number) if type(other) is str else number}


def derived_id(*parts: object) -> str:
    """The same in every audit, so that an edit that is made again gives the same graph."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"kg://{digest(parts)}"))


def _with_another_id(properties: Properties, key: str | None, row: str) -> Properties:
    return properties | ({key: derived_id(properties[key], row)} if key and key in properties else {})


def _relisted(
    profile: Profile, holder: Node, new: dict[str, list[tuple[Properties, Properties]]], *, moves_over: bool
) -> Properties:
    """A source that goes over lists the new in place of the old. A community lists both."""
    edits = {}
    for rule in profile.back_references:
        if rule.property in holder.properties and (moves_over or rule.on == "community"):
            value = holder.properties[rule.property]
            listed = read_ids(value, rule.separator)
            pairs = ((old.get(rule.by), own.get(rule.by)) for old, own in new[rule.to])
            ids = {old: own for old, own in pairs if is_key(old) and is_key(own) and old in listed}
            if ids and moves_over:
                edits[rule.property] = renamed_ids(value, ids, rule.separator)
            elif ids and _is_a_community(profile, holder):
                edits[rule.property] = with_ids(value, list(ids.values()), rule.separator)
    return edits


def _is_a_community(profile: Profile, node: Node) -> bool:
    return not set(node.labels).isdisjoint(profile.nodes["community"].labels)


def _divide_entity(
    profile: Profile, division: Division, node: Node, relationships: list[Relationship]
) -> tuple[Properties, Properties]:
    """The edits of the old one, and the properties of the new. What no source is known for stays."""
    spec, old = profile.nodes["entity"], node.properties
    alike = (name for name, rule in profile.merge.entities.items() if rule == "keep")
    copied = {*alike, *DATES, *spec.embeddings, spec.type, profile.tenant, "labels"}.difference(_PLACES)
    new = {name: old[name] for name in old if name in copied} | numbered(profile, old, division.numbers[0])
    links = [link for link in relationships if link.start == node.id] if profile.is_own_schema else []
    given = combined(contributions_in(links), None)
    kept, moved = _divide_values(profile, division, "entity", {n: old[n] for n in old if n not in given})
    if given:
        unchanged = {"name", "embedding", stand_in_mark("embedding")}
        restated = without_sources(old, links, division.sources)
        kept |= {name: value for name, value in restated.items() if name not in unchanged}
        own = combined(contributions_in(link for link in links if link.end in division.sources), None)
        moved |= {name: value for name, value in own.items() if name not in unchanged}
        moved |= {SOURCES: f"[{', '.join(own[SOURCES])}]"} if own else {}
        if moved.get("external_id") == edited(old, kept).get("external_id"):  # it would make them one again
            moved.pop("external_id", None)
    return kept, edited(new, moved)


def _divide_fact(
    profile: Profile, division: Division, fact: Relationship, other: int
) -> tuple[Properties | None, Properties | None]:
    """The edits of the fact that stays, and the properties of the one that moves. None stands for no fact."""
    values, owner = fact.properties, owner_of(fact.properties)
    cited = {(rule.by, key) for rule in _citations(profile, "fact") for key in _ids(values, rule)}
    cited |= {("id", owner)} if owner else set()
    moving = {(by, key) for by, key in cited if key in division.moved.get(by, ())}
    if not (moving if cited else other in division.neighbours):
        return {}, None
    if moving == cited:
        return None, values
    kept, moved = _divide_values(profile, division, "fact", values)
    if isinstance(weight := values.get(name := profile.facts.weight or ""), int | float):
        shares = (weight * share / len(cited) for share in (len(cited) - len(moving), len(moving)))
        kept[name], moved[name] = (max(round(w), 1) if type(weight) is int else round(w, 4) for w in shares)
    return kept, edited(values, moved | dict.fromkeys(_PLACES))


def _divide_values(
    profile: Profile, division: Division, role: str, values: Properties
) -> tuple[Properties, Properties]:
    sides: dict[str, tuple[Value, Value]] = {}
    for rule in _citations(profile, role):
        if rule.property in values:
            sides[rule.property] = _divide_ids(division, rule, values[rule.property])
    for naming in profile.file_names:
        for name in values.keys() & naming.properties if role in naming.on else ():
            only_kept, only_moved = division.files
            kept, moved = (
                without_ids(values[name], own, naming.separator) for own in (only_moved, only_kept)
            )
            sides[name] = kept or values[name], moved or None
    for name in divided_prose(profile, role, values):
        if role == "entity" and digest(values[name]) not in division.texts:
            raise RowError(f"An earlier repair has changed the {name} that it divides. Audit again.")
        sides[name] = division.texts.get(digest(values[name]), (values[name], values[name]))
    moved_ids = list(map(str, division.moved.get("id", ())))
    resolver = Resolver([*moved_ids, *map(str, division.kept.get("id", ()))], ())
    for name in values if profile.attribute_prefix and role == "entity" else ():
        if name.startswith(profile.attribute_prefix or ""):
            sides[name] = divide_attribute(values[name], moved_ids, resolver)
    return {name: side[0] for name, side in sides.items()}, {name: side[1] for name, side in sides.items()}


def divided_prose(profile: Profile, role: str, values: Properties) -> list[str]:
    """Keywords are not divided, and both facts keep them."""
    names = (name for name in profile.prose_of(role) if name != profile.facts.keywords)
    return [name for name in names if isinstance(values.get(name), str)]


def _divide_ids(division: Division, rule: Citation, value: Value) -> tuple[Value, Value]:
    """An entity's own list may be cut, or hold one id alone, so it is filled up from all its sources."""
    listed, moving = read_ids(value, rule.separator), division.moved.get(rule.by, [])
    kept, moved = [key for key in listed if key not in moving], [key for key in listed if key in moving]
    if rule.on == "entity":
        kept = kept or division.kept.get(rule.by, [])[: rule.limit]
        moved = list(dict.fromkeys([*moved, *moving]))

    def like(ids: list[Key]) -> Value:
        if isinstance(value, list) or rule.separator:
            return with_ids(value[:0], ids, rule.separator)
        return next(iter(ids), None)

    return value if kept == listed else like(kept), like(moved)


def _citations(profile: Profile, role: str) -> list[Citation]:
    own = [rule for rule in profile.references if rule.on == role]
    return [*own, *filter(None, (rule.in_full() for rule in own))]


def _ids(values: Properties, rule: Citation) -> list[Key]:
    return [key for key in read_ids(values.get(rule.property), rule.separator) if is_key(key)]
