"""Extraction results as they are given: reading them, and refusing what is not one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

import msgspec
from msgspec import Meta, Struct

from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, read_text
from kgwork._provenance.contributions import REMOVED_FROM

MOST_ITEMS = 500_000  # of one source, which is one transaction
LONGEST_KEY = 1_000  # characters. Neo4j cannot index much more.

Finite: TypeAlias = Annotated[float, Meta(ge=-1e38, le=1e38)]  # as a float of 32 bits, too
Embedding: TypeAlias = Annotated[list[Finite], Meta(max_length=4096)]  # the most that Neo4j indexes
_HINTS = {
    "NaN": "JSON has no NaN: write null.",
    "Infinity": "JSON has no Infinity.",
    "```": "Remove the Markdown fence.",
}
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
    inverse_relationships: dict[str, str] = {}

    def __post_init__(self) -> None:
        if len(self.chunks) + len(self.entities) + len(self.relationships) > MOST_ITEMS:
            raise ValueError(
                f"It has over {MOST_ITEMS:,} chunks, entities and relationships. Split the source"
            )
        for inverse in self.inverse_relationships.values():
            _require_key("inverse_relationships", inverse)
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


_PARTS: dict[str, type[Struct]] = {
    "chunks": Chunk,
    "entities": Entity,
    "relationships": ExtractedRelationship,
    "suggested_templates": Template,
    "suggested_edge_templates": Template,
}


class Read(NamedTuple):
    place: str  # the file, and the line
    extraction: Extraction
    unknown_fields: list[str]


class Refused(NamedTuple):
    place: str
    problem: str


def read_file(path: Path) -> Iterator[Read | Refused]:
    """One result, an array of them, or one to a line."""
    try:
        if path.is_dir():
            raise KgworkError(f"It is a folder. Name its files, as in {path / '*.json'}.")
        text = read_text(path)
    except (KgworkError, OSError) as error:
        yield Refused(str(path), in_words(error).removeprefix(f"{path}: ").replace(f"{path} is", "It is"))
        return
    whole = _decoded(text, str(path))
    if isinstance(whole, list) and whole:
        yield from (_checked(item, f"{path}, result {number}") for number, item in enumerate(whole, 1))
    elif isinstance(whole, Refused) and _has_object_lines(text):
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield _checked(_decoded(line, place := f"{path}, line {number}"), place)
    else:
        yield _checked(whole, str(path))


def read_mapping(result: Mapping[str, Any], place: str) -> Read | Refused:
    try:
        text = msgspec.json.encode(dict(result), enc_hook=_from_numpy)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        return Refused(place, f"It holds what JSON cannot: {error}.")
    return _checked(msgspec.json.decode(text), place)


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a value of type {type(value).__name__}")
    return value.tolist()


def _has_object_lines(text: str) -> bool:
    """Several lines, of which the first or the last is a whole object."""
    lines = text.strip().split("\n")
    ends = (lines[0].strip(), lines[-1].strip())
    return len(lines) > 1 and any(
        line.startswith("{") and not isinstance(_decoded(line, ""), Refused) for line in ends
    )


def _decoded(text: str, place: str) -> object:
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        return Refused(place, "It is nested too deeply.")
    except msgspec.DecodeError as error:
        return Refused(place, _malformed(text, str(error)) if text.strip() else "It is empty.")


def _malformed(text: str, message: str) -> str:
    if not (found := re.search(r" \(byte (\d+)\)", message)):
        return f"It is not valid JSON: {message}."
    content, position = text.encode(), int(found[1])
    line = content.count(b"\n", 0, position) + 1
    near = " ".join(content[max(position - 25, 0) : position + 15].decode(errors="ignore").split())
    hint = next((f" {hint}" for sign, hint in _HINTS.items() if sign in near), "")
    return f"{message[: found.start()]}{f', in line {line}' if line > 1 else ''}, near {near!r}.{hint}"


def _checked(result: object, place: str) -> Read | Refused:
    if isinstance(result, Refused):
        return result
    if not isinstance(result, dict):
        return Refused(place, 'It is not an extraction result, which is an object with a "source".')
    result = {name: value for name, value in result.items() if value is not None}
    try:
        unknown = list(_unknown_fields(result))
        if "entities" not in result and (others := [field for field in unknown if "." not in field]):
            raise ValueError(
                f"It has no `entities`, but `{others[0]}`. To empty a source, give an empty list"
            )
        return Read(place, msgspec.convert(result, Extraction, strict=False), unknown)
    except ValueError as error:
        problem, _, path = str(error).partition(" - at `$.")
        return Refused(place, f"`{path}: {problem}." if path else f"{problem}.")


def _unknown_fields(result: dict[str, Any]) -> Iterator[str]:
    """Extractors add fields of their own. But one that is ours in another spelling must not be lost."""
    parts = [("", Extraction, [result]), ("source.", ExtractedSource, [result.get("source")])]
    parts += [(f"{name}[].", shape, result.get(name)) for name, shape in _PARTS.items()]
    for prefix, shape, items in parts:
        objects = [item for item in items if type(item) is dict] if type(items) is list else []
        for field in sorted(set().union(*objects) - set(shape.__struct_encode_fields__)):
            if meant := _spellings(shape).get(_plain(field)):
                raise ValueError(f"`{prefix}{field}` must be spelt `{meant}`")
            yield prefix + field


@cache
def _spellings(shape: type[Struct]) -> dict[str, str]:
    return {_plain(field): field for field in shape.__struct_encode_fields__}


def _plain(field: str) -> str:
    return re.sub(r"[\s_-]", "", field).lower()
