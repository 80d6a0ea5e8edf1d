"""A team's own checks: Python functions of the snapshot, named in kgwork.toml."""

import dataclasses
import inspect
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError
from kgwork._base.user_code import breakage, in_working_folder, load_file
from kgwork._checks.check import Check
from kgwork._graph.store import Store
from kgwork._snapshot.columns import rows
from kgwork._snapshot.findings import Checked
from kgwork._snapshot.frames import Snapshot, view_of
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.snapshot import Element

Function: TypeAlias = Callable[[Snapshot], Any]

_ROLES = {
    "entities": "entity",
    "facts": "fact",
    "claims": "claim",
    "chunks": "chunk",
    "documents": "document",
}


class OwnResult(NamedTuple):
    check: Check
    checked: Checked
    error: str | None = None


def load_checks(named: Mapping[str, str]) -> dict[str, Function]:
    """Each is named as `file.py:function` or `module:function`."""
    functions = {}
    for name, where in named.items():
        try:
            with in_working_folder():
                functions[name] = _load(where)
        except (Exception, SystemExit) as error:
            raise KgworkError(
                f"The check {name} cannot be loaded from {where}: {type(error).__name__}: {error}. "
                'Name it in kgwork.toml as "file.py:function".'
            ) from error
    return functions


def run_own_checks(
    functions: Mapping[str, Function], store: Store, texts: SourceTexts
) -> dict[str, OwnResult]:
    view = view_of(store, texts) if functions else None
    return {name: _run(name, function, view) for name, function in functions.items() if view}


def _run(name: str, function: Function, snapshot: Snapshot) -> OwnResult:
    """One that breaks must not cost the audit."""
    looks_for = (inspect.getdoc(function) or "A check of your own.").split("\n")[0]
    check = Check(name.replace("_", " ").capitalize(), looks_for, "entities", fails=True)
    frames = {part: getattr(snapshot, part).copy() for part in _ROLES}
    for part, frame in frames.items():
        frame.attrs["among"] = part
    try:
        with in_working_folder():
            found = function(dataclasses.replace(snapshot, **frames))
            pairs = _as_pairs(found)
    except (Exception, SystemExit) as error:
        return OwnResult(check, Checked(), f"The check {name} {breakage(error)}")
    # Rows of one of the snapshot's frames are a share of that frame.
    among = getattr(found, "attrs", {}).get("among", "entities")
    elements = _elements(snapshot, among, found, [name for name, _ in pairs])
    rows = [(*pair, element) for pair, element in zip(pairs, elements, strict=True)]
    return OwnResult(check._replace(among=among), Checked(len(getattr(snapshot, among)), rows))


def _load(where: str) -> Function:
    source, _, name = where.rpartition(":")
    if source.endswith(".py"):
        function: Function = getattr(load_file(source, "check"), name)
    else:
        function = pkgutil.resolve_name(where)
    if not callable(function):
        raise TypeError("it is not a function")
    return function


def _as_pairs(found: Any) -> list[tuple[str, str]]:
    if isinstance(found, pd.DataFrame):
        if "name" not in found:
            raise TypeError("the frame that it returns needs a `name` column")
        found = list(zip(found["name"], found.get("detail", [""] * len(found)), strict=True))
    if found is None or isinstance(found, str | Mapping) or getattr(found, "dtype", None) == "bool":
        raise TypeError("it must return the offending rows: a frame, names, or (name, detail) pairs")
    pairs = (row if isinstance(row, tuple | list) else (row, "") for row in found)
    return [(str(subject), str(detail)) for subject, detail in pairs]


def _elements(snapshot: Snapshot, among: str, found: Any, names: list[str]) -> list[Element | None]:
    """A row of a frame is about the element whose id and name it has. A bare name must have one bearer."""
    bearers = defaultdict(list)
    for part in dict.fromkeys([among, "entities", "facts"]) if names else ():
        for number, name in rows(getattr(snapshot, part), "name"):
            bearers[name].append((_ROLES[part], number))
    has_ids = isinstance(found, pd.DataFrame | pd.Series) and found.index.name == "id"
    named = dict(rows(getattr(snapshot, among), "name")) if has_ids else {}
    return [
        (_ROLES[among], number)
        if named.get(number) == name
        else bearers[name][0]
        if len(bearers[name]) == 1
        else None
        for number, name in zip(found.index.tolist() if has_ids else range(len(names)), names, strict=True)
    ]
