"""Tell what a person added or edited from what a commit wrote.

An entity's links record what each source gave it. Everything else that a commit writes carries a short
checksum of each property, and so a value without its checksum is someone else's.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from kgwork._commit.input.version import OWN_NAMES
from kgwork._graph.model import Node, edited
from kgwork._graph.values import Properties, Value, same
from kgwork._provenance.checksums import CHECKSUMS, checksum
from kgwork._provenance.contributions import ENTITY, OF_AN_INGEST, OWNER, VALUES, Contribution, combined

# kgwork finds things by these, so they are always as the latest version has them.
_BOOKKEEPING = frozenset(["id", "entity_id", "template_id", "chunk_id", "chunk_index", OWNER, VALUES])
_UNCHECKED = frozenset([*_BOOKKEEPING, *OF_AN_INGEST, OWN_NAMES, "enabled"])
_FEWEST_DIMENSIONS = 32  # a shorter list of numbers may be a place or a series


@dataclass
class Kept:
    """What a commit left in place for someone's sake, in words."""

    elements: list[str] = field(default_factory=list)  # that the source no longer has
    edits: list[str] = field(default_factory=list)  # a person's values that hold against this version's

    def note_edits(self, name: str, by_person: Properties, given: Properties) -> None:
        self.edits += [f"{edit} of {name}" for edit in overruled(by_person, given)]


def shown(node: Node) -> str:
    return str(node.properties.get("name", node.properties.get("id")))


def with_checksums(properties: Properties) -> Properties:
    checked = (checksum(name, properties[name]) for name in sorted(properties.keys() - _UNCHECKED))
    return properties | {CHECKSUMS: " ".join(checked)}


def by_hand(stored: Properties, written: Collection[str]) -> Properties:
    """What someone added to a fact, link, chunk, template or document, or edited on it.

    `written` names what a commit puts on every such element. Without checksums, only additions show.
    """
    ours = {*written, *stored.get(OWN_NAMES, ())}

    def is_by_hand(name: str) -> bool:
        if name in _UNCHECKED and (name in ours or name == OWN_NAMES):
            return False
        return not is_as_written(stored, name, stored[name]) if CHECKSUMS in stored else name not in ours

    return {name: stored[name] for name in stored if not name.startswith("kgwork_") and is_by_hand(name)}


def persons_work(stored: Properties, written: Collection[str]) -> Properties:
    """What is worth keeping of an element that its source no longer has. A vector only repeats the text."""
    return {name: value for name, value in by_hand(stored, written).items() if not _is_vector(name, value)}


def is_as_written(stored: Properties, name: str, value: Value) -> bool:
    """Whether the last commit gave this element this value."""
    return checksum(name, value) in str(stored.get(CHECKSUMS))


def overruled(by_person: Properties, given: Properties) -> list[str]:
    """The properties for which a person's value holds against another that the source gives."""
    return sorted(name for name in by_person.keys() & given.keys() if not same(by_person[name], given[name]))


def edited_values(entity: Properties, contributions: Sequence[Contribution]) -> Properties:
    """The single values that are not as its sources gave them. Lists are joined, and never overruled."""
    given = combined(contributions, entity.get("id"))
    return {
        name: value
        for name, value in entity.items()
        if name != "embedding" and type(given.get(name)) is not list and not same(value, given.get(name))
    }


def was_worked_on(entity: Node, contributions: Sequence[Contribution], taken_out: Properties) -> bool:
    """Whether more than its given name and type is left of an entity, once its sources' values are out."""
    left, given = edited(entity.properties, taken_out), combined(contributions, entity.properties.get("id"))
    # One whose link was lost has no record of these.
    filled = {"name": left.get("name"), "type": left.get("type"), "definition": left.get("name")}
    return entity.labels != (ENTITY,) or any(
        not same(value, (given if "name" in given else filled | given).get(name))
        for name, value in left.items()
        if name != "id" and not name.startswith("kgwork_") and not _is_vector(name, value)
    )


def _is_vector(name: str, value: Value) -> bool:
    if type(value) is not list or not value or type(value[0]) is not float:
        return False
    return len(value) >= _FEWEST_DIMENSIONS or "embedding" in name.lower() or "vector" in name.lower()
