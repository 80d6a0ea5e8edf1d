"""Take the bad optional fields out of an extraction result, so that each costs no more than itself."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec
from msgspec import Struct, structs

from kgwork._commit.input.extraction import Chunk, Extraction, Inverse, PropertyDefinition

_SHOWN = 40  # characters of a bad value
# Without one of these a result would erase what its source has. An extractor that fails may well write so.
_NEEDED = {(Extraction, "chunks"), (Extraction, "entities"), (Extraction, "relationships")}
_OTHER_WAY = {"source": "from", "from": "source", "target": "to", "to": "target"}  # of giving an end
_WHOLE = ("sentences", "embedding")  # their items are known by their places
_ITEMS_NEEDED = ("entities", "relationships")  # a mistake in what these require is bad input


def drop_bad_fields(result: dict[str, Any]) -> list[str]:
    """Changes the result, and returns what it has lost. What is required stays, however bad it is."""
    lost = list(_mend_object(result, Extraction, ""))
    for name in "chunks", "entities":
        lost += _odd_embeddings(result.get(name), name)
    return lost


def _mend_object(given: dict[str, Any], shape: type[Struct], path: str) -> Iterator[str]:
    for field in _fields(shape):
        name, where = field.encode_name, f"{path}{field.encode_name}"
        if name not in given or (value := given[name]) is None:
            continue
        if isinstance(value, list) and name not in _WHOLE and (item := _arguments(field.type, list)):
            yield from _mend_list(value, item[0], where)
            continue
        if isinstance(value, dict) and (pair := _arguments(field.type, dict)):
            yield from _mend_table(value, Inverse if name == "inverse_relationships" else pair[1], where)
            continue
        if isinstance(value, dict) and (inner := _struct_in(field.type)):
            yield from _mend_object(value, inner, f"{where}.")
        elif not _fits(value, field.type):
            is_only_end = name in _OTHER_WAY and given.get(_OTHER_WAY[name]) is None
            if field.required or is_only_end or (shape, name) in _NEEDED:
                if shape is not PropertyDefinition:  # which is skipped whole
                    _require_text(value, where)
            else:
                yield _noted(where, given.pop(name))


def _mend_list(items: list[Any], shape: Any, path: str) -> Iterator[str]:
    kept = []
    for place, item in enumerate(items):
        lost = []
        if isinstance(item, dict) and (inner := _struct_in(shape)):
            lost = list(_mend_object(item, inner, f"{path}[{place}]."))
        if path in _ITEMS_NEEDED or _fits(item, shape):
            kept.append(item)
            yield from lost
        else:
            kept += [{}] if shape is Chunk else []  # the later ones keep their `chunk_index`
            yield _noted(f"{path}[{place}]", item)
    items[:] = kept


def _mend_table(table: dict[str, Any], shape: Any, path: str) -> Iterator[str]:
    for name, value in list(table.items()):
        if not (_fits(name, str) and _fits(value, shape)):
            yield _noted(f"{path}.{name:.{_SHOWN}}", table.pop(name))


def _odd_embeddings(items: object, path: str) -> Iterator[str]:
    """Those of another length than most. One index cannot hold two lengths."""
    objects = enumerate(items) if isinstance(items, list) else ()
    having = {place: item for place, item in objects if isinstance(item, dict) and item.get("embedding")}
    lengths = Counter(len(item["embedding"]) for item in having.values())
    for place, item in having.items() if len(lengths) > 1 else ():
        if (size := len(item["embedding"])) != (usual := lengths.most_common(1)[0][0]):
            del item["embedding"]
            yield f"{path}[{place}].embedding (a length of {size}, beside others of {usual})"


def _fits(value: object, shape: Any) -> bool:
    try:
        converted = msgspec.to_builtins(msgspec.convert(value, shape, strict=False))
        # It refuses NaN, Infinity and half a surrogate pair, at any depth.
        json.dumps(converted, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return False
    return True


def _require_text(value: object, where: str) -> None:
    """The check of a required field's type comes later, and would let this through."""
    if isinstance(value, str) and not _fits(value, str):
        raise ValueError(f"`{where}` holds half of a surrogate pair")


def _noted(where: str, value: object) -> str:
    shown = json.dumps(value, ensure_ascii=False)
    shown = shown if len(shown) <= _SHOWN else f"{shown[:_SHOWN]}…"
    return f"{where} ({shown})".encode(errors="replace").decode()


@cache
def _fields(shape: type[Struct]) -> tuple[structs.FieldInfo, ...]:
    return structs.fields(shape)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _arguments(annotation: Any, container: type) -> tuple[Any, ...]:
    """The types of its items, if it may be such a container."""
    return next((get_args(one) for one in _alternatives(annotation) if get_origin(one) is container), ())


def _struct_in(annotation: Any) -> type[Struct] | None:
    classes = (one for one in _alternatives(annotation) if get_origin(one) is None and isinstance(one, type))
    return next((one for one in classes if issubclass(one, Struct)), None)
