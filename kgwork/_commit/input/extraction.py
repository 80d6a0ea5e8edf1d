"""The shape of an extraction result."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

from msgspec import Meta, Struct

from kgwork._provenance.contributions import REMOVED_FROM

MOST_ITEMS = 500_000  # of one source, which is one transaction
LONGEST_KEY = 1_000  # characters. Neo4j cannot index much more.

Finite: TypeAlias = Annotated[float, Meta(ge=-1e38, le=1e38)]  # as a float of 32 bits, too
Embedding: TypeAlias = Annotated[list[Finite], Meta(max_length=4096)]  # the most that Neo4j indexes
Inverse: TypeAlias = Annotated[
    str, Meta(max_length=LONGEST_KEY, pattern=r"\A(?=.*\S)[^\x00-\x1f\x7f]+\Z")
]  # a type of fact
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def _require_key(field: str, text: str) -> None:
    if not text or text.isspace():
        raise ValueError(f"`{field}` is empty")
    if len(text) > LONGEST_KEY:
        raise ValueError(f"`{field}` is longer than {LONGEST_KEY:,} characters")
    if not text.isprintable() and _CONTROL.search(text):
        raise ValueError(f"`{field}` holds a line break or another control character")


class ExtractedSource(Struct, gc=False):
    id: str | int
    name: str | None = None
    type: str | None = None
    metadata: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        _require_key("id", str(self.id))
        if str(self.id).startswith(REMOVED_FROM):
            raise ValueError(f"`id` begins with {REMOVED_FROM!r}, which kgwork uses")


class Chunk(Struct, gc=False):
    text: str | None = None
    sentences: list[str] | None = None
    section: str | None = None
    script: str | None = None
    embedding: Embedding | None = None


class Entity(Struct, gc=False):
    name: str
    type: str | None = None
    id: str | int | None = None  # for relationships to name it by
    external_id: str | int | None = None
    description: str | None = None
    aliases: list[str] | str | None = None
    descriptors: list[str] | str | None = None
    properties: dict[str, Any] | None = None
    confidence: Finite | None = None
    chunk_index: int | None = None
    sent_ref: str | None = None
    embedding: Embedding | None = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ValueError("`name` is empty")


class ExtractedRelationship(Struct, gc=False, rename={"from_": "from"}):
    type: str
    source: int | str | None = None
    target: int | str | None = None
    from_: str | None = None
    to: str | None = None
    justification: str | None = None
    properties: dict[str, Any] | None = None
    confidence: Finite | None = None
    chunk_index: int | None = None
    sent_ref: str | None = None

    def __post_init__(self) -> None:
        self.type = self.type.strip()
        _require_key("type", self.type)
        if self.source is None and self.from_ is None:
            raise ValueError("`source` or `from` is missing")
        if self.target is None and self.to is None:
            raise ValueError("`target` or `to` is missing")


class PropertyDefinition(Struct, gc=False):
    name: str
    display_name: str | None = None
    type: str | None = None
    required: bool | None = None


class Template(Struct, gc=False):
    name: str | None = None
    description: str | None = None
    properties: list[PropertyDefinition | str] | None = None


class Extraction(Struct):
    source: ExtractedSource
    chunks: list[Chunk] = []
    entities: list[Entity] = []
    relationships: list[ExtractedRelationship] = []
    suggested_templates: list[Template] = []
    suggested_edge_templates: list[Template] = []
    inverse_relationships: dict[str, Inverse] = {}

    def __post_init__(self) -> None:
        if len(self.chunks) + len(self.entities) + len(self.relationships) > MOST_ITEMS:
            raise ValueError(
                f"It has over {MOST_ITEMS:,} chunks, entities and relationships. Split the source"
            )
        _require_clear_numbers(self.entities, self.relationships)
        _require_one_length("chunks", self.chunks)
        _require_one_length("entities", self.entities)


def _require_clear_numbers(
    entities: Sequence[Entity], relationships: Sequence[ExtractedRelationship]
) -> None:
    """A model may number its entities from 1, and every fact would then join the wrong two."""
    doubtful = {
        entity.id for place, entity in enumerate(entities) if type(entity.id) is int and entity.id != place
    }
    for place, relationship in enumerate(relationships) if doubtful else ():
        for field, end, name in (
            ("source", relationship.source, relationship.from_),
            ("target", relationship.target, relationship.to),
        ):
            if name is None and type(end) is int and end in doubtful and end < len(entities):
                raise ValueError(
                    f"`relationships[{place}].{field}`: {end} is the position of one entity and the `id` of "
                    f'another. For an id write "{end}", and for positions leave the ids out'
                )


def _require_one_length(field: str, items: Sequence[Chunk | Entity]) -> None:
    lengths = {len(item.embedding): place for place, item in enumerate(items) if item.embedding}
    if len(lengths) > 1:
        one, other, *_ = (f"`{field}[{place}].embedding` has {size}" for size, place in lengths.items())
        raise ValueError(f"{one} values, and {other}")
