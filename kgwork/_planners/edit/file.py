"""Read edits: from a TOML or CSV file, a DataFrame or a list. A bad row costs only itself."""

from __future__ import annotations

import contextlib
import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct, structs

from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError
from kgwork._base.files import read_utf8, require_size, too_deep
from kgwork._base.text import csv_cell, fold_name
from kgwork._graph.values import digest
from kgwork._matching.tables import file_rows

Edits: TypeAlias = str | os.PathLike[str] | Iterable[Any]  # a file, a DataFrame, or dicts

MOST_MEBIBYTES = 32
# For each action, the keys that it needs. Of those in one group, it needs exactly one.
ACTIONS: dict[str, list[tuple[str, ...]]] = {
    "rename": [("entity",), ("to",)],
    "retype": [("entity", "fact", "from"), ("to",)],
    "set": [("entity", "fact"), ("property",)],
    "remove": [("entity", "fact")],
    "add": [("fact",)],
    "merge": [("entities",), ("into",)],
    "split": [("entity",), ("documents", "chunks"), ("to",)],
}
_OPTIONAL = {"set": ("value",), "add": ("properties",)}
_OF_ANY_ACTION = "action", "type", "tenant", "reason", "by"
_LISTS = "fact", "entities", "documents", "chunks"
KEYS = *_OF_ANY_ACTION, *_LISTS, "entity", "from", "to", "into", "property", "value", "properties"
NO_FILE = "the edits"  # the name of those that are given in Python
_NO_HEADING = "(a column without a heading)"
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")  # GraphML cannot hold these


class RowError(Exception):
    """Why one row cannot be planned, as whole sentences."""


class EditRow(Struct, kw_only=True, omit_defaults=True):
    number: int  # from 1, in the order of the file
    action: str
    entity: str = ""
    from_type: str = ""
    fact: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    chunks: tuple[str, ...] = ()
    to: str = ""  # also the `into` of a merge
    property: str = ""
    value: Any = None
    properties: dict[str, Any] = {}
    type: str = ""
    tenant: str = ""
    reason: str = ""
    by: str = ""


class EditsFile(NamedTuple):
    name: str  # for messages
    rows: list[EditRow]
    mistakes: dict[int, str]  # by the number of a row that cannot be read
    lines: dict[int, int]  # of a CSV file, where each row begins

    def place_of(self, number: int) -> str:
        return f"Row {number}" + (f" (line {self.lines[number]})" if number in self.lines else "")


def row_digest(row: EditRow) -> str:
    """What a row asks for, wherever it stands and whatever its reason is. Graphs store it."""
    return digest(structs.replace(row, number=0, reason="", by=""))[:12]


def new_texts(row: EditRow) -> list[str]:
    """What it would write into the graph."""
    return list(filter(None, [row.to, *map(str, _values_in([row.value, *row.properties.values()]))]))


def stored_texts(row: EditRow) -> list[str]:
    """With the names that it gives to a fact or a property, and what the plan keeps of it."""
    names = *(row.fact[1:-1] if row.action == "add" else ()), row.property, *row.properties
    return list(filter(None, [*new_texts(row), *names, row.reason, row.by]))


def texts_of(row: EditRow) -> list[str]:
    names = row.entity, row.from_type, *row.fact, *row.entities, *row.documents, *row.chunks
    return list(filter(None, [*names, *stored_texts(row)]))


def type_given(row: EditRow) -> str:
    """To an entity or a fact, or to a new fact."""
    return {"retype": row.to, "add": "".join(row.fact[1:-1])}.get(row.action, "")


def _values_in(values: list[Any]) -> Iterator[Any]:
    for value in values:
        yield from _values_in(value) if isinstance(value, list) else [] if value is None else [value]


def read_edits(source: Edits) -> EditsFile:
    name, lines = NO_FILE, dict[int, int]()
    given: list[Any]
    if isinstance(source, str | os.PathLike):
        path = Path(name := os.fspath(source)).expanduser()
        if not path.is_file():
            raise KgworkError(f"There is no edits file {name}. Check its name, or create it.")
        require_size(path, MOST_MEBIBYTES)
        if path.suffix.lower() in (".csv", ".tsv"):
            numbered = list(_csv_rows(path))
            lines = {number: line for number, (line, _) in enumerate(numbered, 1)}
            given = [_without_remarks(cells) for _, cells in numbered]
        else:
            given = _toml_rows(path)
    elif not isinstance(source, list) and isinstance(source, pd.DataFrame):
        # With an empty cell, pandas has made floats of a column's whole numbers.
        given = list(map(_without_remarks, source.dropna(how="all").convert_dtypes().to_dict("records")))
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        given = list(source)
    else:
        raise KgworkError("edits must be a file, a DataFrame, or a list with a dict for each edit.")
    read = EditsFile(name, [], {}, lines)
    for number, cells in enumerate(given, 1):
        try:
            read.rows.append(row_from(number, cells))
        except RowError as error:
            read.mistakes[number] = str(error)
    return read


def _toml_rows(path: Path) -> list[Any]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".json"):
        raise KgworkError(f"{path} is neither TOML nor CSV. Save it as one of these.")
    try:
        tables = tomllib.loads(read_utf8(path))
    except tomllib.TOMLDecodeError as error:
        raise KgworkError(f"{path} has a mistake: {error}.") from error
    except RecursionError as error:
        raise too_deep(path) from error
    if tables.keys() - {"edit"} or not isinstance(rows := tables.get("edit", []), list):
        raise KgworkError(f"{path} has a mistake: each edit must begin with a line [[edit]].")
    return rows


def _csv_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """A cell that was written with an apostrophe, so as not to be a formula, is read without it."""
    (_, header), *rows = file_rows(path, ["action"])
    names = [fold_name(name) for name in header]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise KgworkError(f"{path} has two columns called {repeated[0]}. Keep one.")
    for line, cells in rows:
        texts = [cell[1:] if csv_cell(cell[1:]) == cell else cell.strip() for cell in cells]
        if any(texts):
            named = zip_longest(names, texts, fillvalue="")
            yield line, {name or _NO_HEADING: text for name, text in named if text}


def _without_remarks(cells: Mapping[Any, Any]) -> dict[Any, Any]:
    """A table may have columns of its user's own. One that looks like a misspelt key is an error."""
    return {key: value for key, value in cells.items() if _may_be_a_key(fold_name(str(key)))}


@cache
def _may_be_a_key(column: str) -> bool:
    return column == _NO_HEADING or bool(difflib.get_close_matches(column, KEYS, 1, 0.7))


def row_from(number: int, cells: object) -> EditRow:
    """It raises a `RowError` if these are not the keys of an edit."""
    if not isinstance(cells, Mapping):
        raise RowError("It is not a table of keys and values.")
    given = {fold_name(str(key)): _native(value) for key, value in cells.items()}
    given = {key: value for key, value in given.items() if value is not None}
    given = {key: value for key, value in given.items() if key == "value" or value not in ("", [], {})}
    action = fold_name(str(given.get("action", "")))
    if action not in ACTIONS:
        wrong = f"{action!r} is no action" if action else "It has no action"
        raise RowError(f"{wrong}. The actions are {', '.join(ACTIONS)}.")
    if action != "set" and given.get("value") == "":  # an empty cell of a DataFrame
        del given["value"]
    _require_keys(action, given)
    if _UNWRITABLE.search("".join(_texts_in(given))):
        raise RowError("It has a control character. Type its text again.")
    fields: dict[str, Any] = {"number": number, "action": action}
    for key, value in given.items():
        if key in _LISTS:
            fields[key] = _names(key, value)
        elif key == "properties":
            fields[key] = _table(value)
        elif key != "action":
            name = {"from": "from_type", "into": "to"}.get(key, key)
            fields[name] = value if key == "value" else _text(key, value)
    if len(fields.get("fact", "ab")) not in (2, 3):
        raise RowError(
            'A fact is ["start", "end"] or ["start", "type", "end"]. In a cell: start | type | end.'
        )
    return EditRow(**fields)


def _require_keys(action: str, given: Mapping[str, Any]) -> None:
    allowed = [*(key for group in ACTIONS[action] for key in group), *_OPTIONAL.get(action, ())]
    for key in given:
        if key not in (*allowed, *_OF_ANY_ACTION):
            near = [] if key in KEYS else difflib.get_close_matches(key, [*allowed, *_OF_ANY_ACTION], 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"It takes {', '.join(allowed)}."
            raise RowError(f"The action {action} has no key `{key:.60}`. {hint}")
    for group in ACTIONS[action]:
        if (count := sum(key in given for key in group)) != 1:
            keys = " or ".join(f"`{key}`" for key in group)
            raise RowError(f"The action {action} needs {keys}{', and only one of them' * bool(count)}.")


def _native(value: Any) -> Any:
    """Without the types of numpy and pandas. A missing cell is None."""
    if isinstance(value, Mapping):
        return {str(name): _native(inner) for name, inner in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_native(item) for item in value]
    if isinstance(value, str | int):
        return value
    return None if pd.isna(value) else value.to_pydatetime() if isinstance(value, pd.Timestamp) else value


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(inner)
    elif isinstance(value, str):
        yield value


def _text(key: str, value: Any) -> str:
    """A name such as 1843 may come as a number, which a DataFrame with empty cells makes 1843.0."""
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) not in (str, int) or not str(value).strip():
        raise RowError(f"Its `{key}` must be text, and not empty.")
    return str(value).strip().replace("\u00a0", " ") if key in ("to", "into") else str(value).strip()


def _names(key: str, value: Any) -> tuple[str, ...]:
    """A cell holds them as a JSON array, or with | between them."""
    if isinstance(value, str) and value.startswith("["):
        with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):  # TOML has Python's quotes too
            value = tomllib.loads(f"names = {value}")["names"]
    items = value if isinstance(value, list) else value.split("|") if isinstance(value, str) else [value]
    return tuple(_text(key, item) for item in items)


def _table(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, dict) or _UNWRITABLE.search("".join(_texts_in(value))):
        raise RowError('Its `properties` must be a table of plain values. In a cell: {"weight": 2}.')
    return {name: inner for name, inner in value.items() if inner is not None}
