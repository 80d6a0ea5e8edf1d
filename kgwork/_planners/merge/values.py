"""The properties of two entities, or of two facts, as one. A value that does not show is still kept."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from kgwork._base.text import as_json
from kgwork._graph.model import Node, edited
from kgwork._graph.values import Properties, Value, digest, plain, same
from kgwork._profiles.schema import EDITED, MERGED_FROM, Profile
from kgwork._provenance.contributions import (
    LISTS,
    SOURCES,
    TRACKING,
    Contribution,
    combined,
    contribution_in,
    entries_of,
    owner_of,
    restated,
)
from kgwork._provenance.id_lists import read_ids, with_ids
from kgwork._snapshot.roles import first_key

How: TypeAlias = Literal["same", "filled", "kept", "joined", "sum", "min", "max", "conflict"]
ALIASES = "aliases"


class Merged(NamedTuple):
    properties: Properties
    how: dict[str, How]  # for each property that the second one has


def merged_entity(
    profile: Profile, survivor: Node, duplicate: Node, given: tuple[list[Contribution], list[Contribution]]
) -> Merged:
    """`given` is what committed sources gave each. That follows their links, and needs no other record."""
    ours, theirs = given
    spec, taken = profile.nodes["entity"], duplicate.properties
    on_record = combined(theirs, taken.get("id"))
    kept = edited(
        survivor.properties, restated(survivor.properties, ours, ours + theirs, taken.get("embedding"))
    )
    other = _off_record(taken, on_record) if theirs else taken
    properties, how = _merged(profile, "entity", kept, other)
    for name in on_record.keys() & taken.keys() - other.keys():
        how[name] = _as_given(profile, name, survivor.properties.get(name), taken[name])

    gone, own = (first_key(values, [*spec.name, *spec.key]) for values in (taken, properties))
    spelling = str(gone[1]) if gone else None
    if own and spelling not in (None, str(own[1])) and _is_listing(profile, properties.get(ALIASES)):
        properties[ALIASES] = with_ids(properties.get(ALIASES), [spelling], _list_separator(profile))
    labels = sorted(set(duplicate.labels) - set(survivor.labels))
    own_record = combined(ours, survivor.properties.get("id"))
    held = _also_given(_off_record(survivor.properties, own_record), on_record) | _also_given(
        other, own_record
    )
    if not theirs or labels or held or other.keys() - {"id"}:
        key = first_key(taken, spec.key)
        about = {"name": spelling, "key": key and key[1], "labels": labels, "held": sorted(held)}
        _put_on_record(properties, how, about, other)
    return Merged(properties, how)


def merged_fact(
    profile: Profile, survivor: Properties, duplicate: Properties, *, is_fact: bool
) -> Properties | None:
    """None if they conflict, so that both relationships stay."""
    if owner_of(survivor) != owner_of(duplicate) or contribution_in(survivor) != contribution_in(duplicate):
        return None  # what a commit wrote goes with its source, and must take nothing else along
    properties, how = _merged(profile, "fact" if is_fact else "link", survivor, duplicate)
    if "conflict" not in how.values():
        return properties
    if not (is_fact and profile.merge.one_fact):
        return None
    _put_on_record(properties, how, {}, duplicate)
    return properties


def _as_given(profile: Profile, name: str, ours: Value, theirs: Value) -> How:
    """What becomes of a value that a committed source gave."""
    if ours is None or same(ours, theirs):
        return "filled" if ours is None else "same"
    if name in (*LISTS, SOURCES):
        return "joined"
    return "kept" if _rule(profile, "entity", name) or name in (*TRACKING, "definition") else "conflict"


def _also_given(by_hand: Properties, on_record: Properties) -> set[str]:
    """The values that must outlast a source which gave them too."""
    return {
        name
        for name, value in by_hand.items()
        if name not in ("name", "type", SOURCES)
        and name in on_record
        and (
            same(value, on_record[name])
            or (_are_alike_lists(value, on_record[name]) and set(value) & set(on_record[name]))
        )
    }


def _off_record(properties: Properties, on_record: Properties) -> Properties:
    """What someone added or edited, beside what the sources gave."""
    rest: Properties = {}
    for name, value in properties.items():
        if name == SOURCES and (entries := entries_of(value)) is not None:
            others = [entry for entry in entries if entry not in on_record.get(SOURCES, ())]
            rest |= {name: f"[{', '.join(others)}]"} if others else {}
        elif name in LISTS and isinstance(value, list):
            others = [item for item in value if item not in on_record.get(name, ())]
            rest |= {name: others} if others else {}
        elif not same(digest(value) if name == "embedding" else value, on_record.get(name)):
            rest[name] = value
    return rest


def _merged(profile: Profile, role: str, survivor: Properties, duplicate: Properties) -> Merged:
    properties, how = dict(survivor), dict[str, How]()
    for name, theirs in duplicate.items():
        properties[name], how[name] = _merged_value(profile, role, name, survivor.get(name), theirs)
    for rule in profile.references:
        # A full list wins over the short one, so it must not lack the ids of a side that had none.
        if rule.on == role and rule.full_list and rule.full_list.property in properties:
            for side in (side for side in (survivor, duplicate) if rule.full_list.property not in side):
                cited = read_ids(side.get(rule.property), rule.separator)
                properties[rule.full_list.property] = with_ids(
                    properties[rule.full_list.property], cited, None
                )
    return Merged(properties, how)


def _merged_value(profile: Profile, role: str, name: str, ours: Value, theirs: Value) -> tuple[Value, How]:
    rule = _rule(profile, role, name)
    numbers = type(ours) in (int, float) and type(theirs) in (int, float)
    if ours is None or (ours == "" and theirs != ""):
        return theirs, "filled"
    if rule == "sum" and numbers and abs(ours + theirs) < 2**63:
        return ours + theirs, "sum"
    if same(ours, theirs) or theirs == "":
        return ours, "same"
    if rule == "keep":
        return ours, "kept"
    if rule in ("min", "max") and (numbers or type(ours) is type(theirs) is str):
        return (min(ours, theirs), "min") if rule == "min" else (max(ours, theirs), "max")
    if name in (MERGED_FROM, EDITED) or (
        profile.attribute_prefix and name.startswith(profile.attribute_prefix)
    ):
        first, second = entries_of(ours), entries_of(theirs)
        if first is not None and second is not None:
            return f"[{', '.join([*first, *(item for item in second if item not in first)])}]", "joined"
    elif _are_alike_lists(ours, theirs):
        return with_ids(ours, theirs, None), "joined"
    elif (separator := _separator(profile, role, name, rule)) and type(ours) is type(theirs) is str:
        if separator.isspace():  # prose, whose blank and repeated lines mean something
            return (
                ours
                if f"{separator}{theirs}{separator}" in f"{separator}{ours}{separator}"
                else ours + separator + theirs,
                "joined",
            )
        return with_ids(ours, read_ids(theirs, separator), separator), "joined"
    return ours, "conflict"


def _rule(profile: Profile, role: str, name: str) -> str | None:
    entity, facts = profile.nodes["entity"], profile.facts
    if role == "link":
        return "keep" if name in (link.key for link in profile.links) else None
    if rule := (profile.merge.entities if role == "entity" else profile.merge.facts).get(name):
        return rule
    own: Sequence[str | None] = (facts.key, *facts.embeddings)
    if role == "entity":
        own = (*entity.key, *entity.name, *entity.embeddings)
    marks = (reference.cut_mark.property for reference in profile.references if reference.cut_mark)
    return (
        "keep"
        if name in own or name in marks
        else "join"
        if role == "entity" and name in entity.prose
        else None
    )


def _separator(profile: Profile, role: str, name: str, rule: str | None) -> str | None:
    known = {
        reference.property: reference.separator for reference in profile.references if reference.on == role
    }
    known |= {n: name.separator for name in profile.file_names if role in name.on for n in name.properties}
    if rule == "join":
        return known.get(name) or profile.merge.separator
    return _list_separator(profile) if name == ALIASES else known.get(name)


def _list_separator(profile: Profile) -> str | None:
    return profile.merge.separator if profile.merge.joined_lists else None


def _is_listing(profile: Profile, value: Value) -> bool:
    """Whether a name can be added. One text never silently turns into a list."""
    is_list = isinstance(value, list) and all(type(item) is str for item in value)
    return value is None or is_list or (profile.merge.joined_lists and type(value) is str)


def _are_alike_lists(ours: Value, theirs: Value) -> bool:
    """Of texts. Numbers may be a vector or a pair of coordinates."""
    return type(ours) is type(theirs) is list and {*map(type, ours), *map(type, theirs)} <= {str}


def _put_on_record(
    properties: Properties, how: dict[str, How], about: Properties, duplicate: Properties
) -> None:
    """What was merged in, the values that lost, and the names of those that the two did not share."""
    differing = (name for name in sorted(properties) if how.get(name) != "same")
    mixed = [name for name in differing if not name.startswith("__")]
    entry = about | {
        "conflicts": {name: plain(duplicate[name]) for name in duplicate if how[name] == "conflict"},
        "mixed": [name for name in mixed if name not in (MERGED_FROM, EDITED)],
    }
    earlier = entries_of(properties.get(MERGED_FROM))
    if earlier is None:  # a property of the user's own
        earlier = [as_json({"conflicts": {MERGED_FROM: plain(properties[MERGED_FROM])}})]
    text = msgspec.json.encode(
        {name: value for name, value in entry.items() if value}, order="sorted"
    ).decode()
    properties[MERGED_FROM] = f"[{', '.join([*earlier, text])}]"
