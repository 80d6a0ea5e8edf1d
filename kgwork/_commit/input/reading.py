"""Read extraction results from files and dicts, and refuse what is not one."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, read_text
from kgwork._commit.input.bad_fields import drop_bad_fields
from kgwork._commit.input.extraction import (
    Chunk,
    Entity,
    ExtractedRelationship,
    ExtractedSource,
    Extraction,
    Template,
)
from kgwork._commit.input.notes import Notes

# No string of JSON has a line break, so a fence at either end of a line is outside it. The last may be open.
_FENCED = re.compile(
    r"^[ \t]*(```|~~~)[`~]*[ \t]*[\w-]*(.*?)(?:\1[`~]*[ \t\r]*$|\Z)", re.MULTILINE | re.DOTALL
)
_BEGINS_JSON = re.compile(r"^[ \t]*(?:\[\s*)?\{", re.MULTILINE)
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
    notes: Notes  # of the fields that were skipped


class _Decoded(NamedTuple):
    value: object
    is_json: bool = True  # or else it has NaN, or something like it, somewhere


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
    for number, (line, part) in enumerate(parts := _parts_with_json(text), 1):
        yield from _results(part, f"{path}, block {number}" if len(parts) > 1 else str(path), line)


def _parts_with_json(text: str) -> list[tuple[int, str]]:
    """Each with its first line's number. A model fences its JSON, and puts words around that."""
    if "```" not in text and "~~~" not in text:
        return [(1, text)]
    edges = [0, *(edge for fence in _FENCED.finditer(text) for edge in _edges(fence)), len(text)]
    parts, line = [], 1
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if _BEGINS_JSON.search(part := text[start:end]):
            parts.append((line, part))
        line += part.count("\n")
    return parts or [(1, text)]


def _edges(fence: re.Match[str]) -> tuple[int, ...]:
    """Where the text before it ends, its content begins and ends, and the text after it begins."""
    return fence.start(), *fence.span(2), fence.end()


def _results(text: str, place: str, first_line: int) -> Iterator[Read | Refused]:
    whole = _decoded(text, place, first_line)
    if isinstance(whole, _Decoded) and isinstance(whole.value, list) and whole.value:
        for number, item in enumerate(whole.value, 1):
            yield _checked(whole._replace(value=item), f"{place}, result {number}")
    elif isinstance(whole, Refused) and _has_object_lines(text):
        for number, line in enumerate(text.split("\n"), first_line):
            if line.strip():
                yield _checked(_decoded(line, at := f"{place}, line {number}"), at)
    else:
        yield _checked(whole, place)


def read_mapping(result: Mapping[str, Any], place: str) -> Read | Refused:
    try:
        text = msgspec.json.encode(dict(result), enc_hook=_as_json_has_it).decode()
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        return Refused(place, f"It holds what JSON cannot: {error}.")
    return _checked(_decoded(text, place), place)


def _as_json_has_it(value: Any) -> Any:
    """Apart from numpy's values, what JSON cannot hold is as bad as NaN, and costs its field."""
    return value.tolist() if hasattr(value, "tolist") else msgspec.Raw(b"NaN")


def _has_object_lines(text: str) -> bool:
    """Several lines, of which the first or the last is a whole object."""
    lines = text.strip().split("\n")
    ends = (lines[0].strip(), lines[-1].strip())
    return len(lines) > 1 and any(
        line.startswith("{") and not isinstance(_decoded(line, ""), Refused) for line in ends
    )


def _decoded(text: str, place: str, first_line: int = 1) -> _Decoded | Refused:
    try:
        return _Decoded(msgspec.json.decode(text))
    except RecursionError:
        return Refused(place, "It is nested too deeply.")
    except msgspec.DecodeError as error:
        with contextlib.suppress(ValueError, RecursionError):  # Python writes NaN, and reads it
            return _Decoded(json.loads(text), is_json=False)
        return Refused(place, _malformed(text, str(error), first_line) if text.strip() else "It is empty.")


def _malformed(text: str, message: str, first_line: int) -> str:
    if not (found := re.search(r" \(byte (\d+)\)", message)):
        return f"It is not valid JSON: {message}."
    content, position = text.encode(), int(found[1])
    line = content.count(b"\n", 0, position) + first_line
    near = " ".join(content[max(position - 25, 0) : position + 15].decode(errors="ignore").split())
    return f"{message[: found.start()]}{f', in line {line}' if line > 1 else ''}, near {near!r}."


def _checked(decoded: _Decoded | Refused, place: str) -> Read | Refused:
    if isinstance(decoded, Refused):
        return decoded
    if not isinstance(decoded.value, dict):
        return Refused(place, 'It is not an extraction result, which is an object with a "source".')
    result = {name: value for name, value in decoded.value.items() if value is not None}
    try:
        unknown = list(_unknown_fields(result))
        if "entities" not in result and (others := [field for field in unknown if "." not in field]):
            raise ValueError(
                f"It has no `entities`, but `{others[0]}`. To empty a source, give an empty list"
            )
        extraction, invalid = _converted(result, is_json=decoded.is_json)
        return Read(place, extraction, {"fields_unknown": unknown, "fields_invalid": invalid})
    except RecursionError:
        return Refused(place, "It is nested too deeply.")
    except ValueError as error:
        problem, _, path = str(error).partition(" - at `$.")
        return Refused(place, f"`{path}: {problem}." if path else f"{problem}.")


def _converted(result: dict[str, Any], *, is_json: bool) -> tuple[Extraction, list[str]]:
    """With the fields that it has lost. Only a result that has a fault pays for the slow search."""
    if is_json:
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(result, Extraction, strict=False), []
    invalid = drop_bad_fields(result)
    if "entities" not in result and invalid and not result.get("chunks"):
        raise ValueError(
            f"It has no `entities`, and a bad {invalid[0]}. To empty a source, give an empty list"
        )
    return msgspec.convert(result, Extraction, strict=False), invalid


def _unknown_fields(result: dict[str, Any]) -> Iterator[str]:
    """Extractors add fields of their own. But one that is ours in another spelling must not be lost."""
    parts = [("", Extraction, [result]), ("source.", ExtractedSource, [result.get("source")])]
    parts += [(f"{name}[].", shape, result.get(name)) for name, shape in _PARTS.items()]
    for prefix, shape, items in parts:
        objects = [item for item in items if type(item) is dict] if type(items) is list else []
        for field in sorted(set().union(*objects) - set(shape.__struct_encode_fields__)):
            if meant := _spellings(shape).get(_plain(field)):
                raise ValueError(f"`{prefix}{field}` must be spelt `{meant}`")
            yield (prefix + field).encode(errors="replace").decode()


@cache
def _spellings(shape: type[Struct]) -> dict[str, str]:
    return {_plain(field): field for field in shape.__struct_encode_fields__}


def _plain(field: str) -> str:
    return re.sub(r"[\s_-]", "", field).lower()
