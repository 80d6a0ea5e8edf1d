"""What edits have done to an entity or a fact. The record is a property, so it moves with the graph."""

from collections.abc import Collection

import msgspec
from msgspec import structs

from kgwork._base.text import as_json
from kgwork._graph.values import Properties
from kgwork._profiles.schema import EDITED


class EditRecord(msgspec.Struct, omit_defaults=True):
    row: str = ""  # the digest of the row that did it
    name: str = ""  # one that the entity had, or that was merged into it
    set: str = ""  # a property whose value a person gave
    added: bool = False
    split: bool = False  # another entity was split off it


def edits_in(properties: Properties) -> list[EditRecord]:
    if EDITED not in properties:
        return []
    try:
        return msgspec.json.decode(properties[EDITED], type=list[EditRecord])
    except (TypeError, msgspec.DecodeError):
        return []


def recording(properties: Properties, *records: EditRecord) -> Properties:
    """The edit that adds these to the record."""
    earlier = edits_in(properties)
    new = [record for record in records if record not in earlier]
    return {EDITED: as_json([*earlier, *new])} if new else {}


def former_names(properties: Properties) -> list[str]:
    return [record.name for record in edits_in(properties) if record.name]


def without_former_names(properties: Properties, names: Collection[object]) -> Properties:
    """The edit that takes these out of the record."""
    records = edits_in(properties)
    left = [structs.replace(record, name="") if record.name in names else record for record in records]
    return {EDITED: as_json(left)} if left != records else {}


def set_by_hand(properties: Properties) -> set[str]:
    return {record.set for record in edits_in(properties) if record.set}


def is_by_hand(properties: Properties) -> bool:
    """Whether a person added it, or gave it a value. A new name or type does not count."""
    return any(record.added or record.set for record in edits_in(properties))


def has_row(properties: Properties, row: str) -> bool:
    return any(record.row == row for record in edits_in(properties))
