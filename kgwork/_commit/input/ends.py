"""Which entities the end of a relationship means, and which entities no relationship means."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from kgwork._base.text import fold_name

_FIELDS = (("source", "from"), ("target", "to"))


class Named(NamedTuple):
    name: str
    id: object = None
    aliases: Sequence[str] | str | None = None


class Ends:
    def __init__(self, entities: Sequence[Named]) -> None:
        self._entities = entities

    def places(self, position_or_id: object, name: object) -> list[int]:
        """A name wins. It is taken as it is spelt, then in any letter case, then as an alias."""
        if name is None and isinstance(position_or_id, int) and 0 <= position_or_id < len(self._entities):
            return [position_or_id]
        by_id, spelt, by_name, by_alias = self._indexes
        text = str(position_or_id if name is None else name)
        if name is None and (text in by_id or isinstance(position_or_id, int)):
            return by_id.get(text, [])
        found = spelt.get(text) or by_name.get(fold_name(text)) or by_alias.get(fold_name(text), [])
        is_position = name is None and text.isascii() and text.isdigit() and len(text) < 10
        return found or (self.places(int(text), None) if is_position else [])

    @cached_property
    def _indexes(self) -> list[dict[str, list[int]]]:
        indexes: list[dict[str, list[int]]] = [defaultdict(list) for _ in range(4)]
        for place, (name, key, aliases) in enumerate(self._entities):
            others = [aliases] if isinstance(aliases, str) else aliases or []
            keys = [] if key is None else [str(key)], [name], [fold_name(name)], map(fold_name, others)
            for index, texts in zip(indexes, keys, strict=True):
                for text in texts:
                    index[text].append(place)
        return indexes


def drop_orphan_entities(
    entities: list[dict[str, Any]], relationships: list[dict[str, Any]], *, enabled: bool
) -> tuple[list[dict[str, Any]], list[dict[str, Any]], int]:
    """Leave out the entities that no relationship joins. The arguments are not changed.

    Returns the other entities in their order, the relationships with their positions remapped, and how many
    entities were dropped. An end may be a position, an id or a name. A relationship with an end that means
    no entity is left out, and keeps none.
    """
    if not enabled:
        return entities, relationships, 0
    ends = Ends(
        [Named(str(entity.get("name")), entity.get("id"), entity.get("aliases")) for entity in entities]
    )
    resolved = [
        [ends.places(relationship.get(end), relationship.get(name)) for end, name in _FIELDS]
        for relationship in relationships
    ]
    related = {place for found in resolved if all(found) for places in found for place in places}
    moved = {old: new for new, old in enumerate(sorted(related))}
    remapped = [
        relationship
        | {
            end: moved[places[0]]
            for (end, _), places in zip(_FIELDS, found, strict=True)
            if _is_number(relationship.get(end))
        }
        for relationship, found in zip(relationships, resolved, strict=True)
        if all(found)
    ]
    return [entities[place] for place in moved], remapped, len(entities) - len(moved)


def _is_number(end: object) -> bool:
    return isinstance(end, int) or (isinstance(end, str) and end.isdigit())
