"""A team's own checks: Python functions of the snapshot, named in kgwork.toml."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError
from kgwork._base.user_code import breakage, load_file
from kgwork._checks.registry import Check
from kgwork._graph.store import Store
from kgwork._snapshot import snapshot as private
from kgwork._snapshot.findings import Checked, Finding, Row
from kgwork._snapshot.frames import Snapshot, view_of

Function: TypeAlias = Callable[[Snapshot], Any]


class OwnResult(NamedTuple):
    check: Check
    checked: Checked
    error: str | None = None


def load_checks(named: Mapping[str, str]) -> dict[str, Function]:
    """Each is named as `file.py:function` or `module:function`."""
    functions = {}
    for name, where in named.items():
        try:
            functions[name] = _load(where)
        except (Exception, SystemExit) as error:
            raise KgworkError(
                f"The check {name} cannot be loaded from {where}: {type(error).__name__}: {error}. "
                'Name it in kgwork.toml as "file.py:function".'
            ) from error
    return functions


def run_checks(
    functions: Mapping[str, Function], snapshot: private.GraphSnapshot, store: Store
) -> dict[str, OwnResult]:
    view = view_of(snapshot, store) if functions else None
    return {name: _run(name, function, view) for name, function in functions.items() if view}


def findings_of(results: Mapping[str, OwnResult]) -> list[Finding]:
    return [Finding(name, *row) for name, result in results.items() for row in result.checked.rows]


def _run(name: str, function: Function, snapshot: Snapshot) -> OwnResult:
    """One that breaks must not cost the audit."""
    looks_for = (inspect.getdoc(function) or "A check of your own.").split("\n")[0]
    check = Check(name.replace("_", " ").capitalize(), looks_for, "entities", fails=True)
    frames = {part: frame.copy() for part, frame in vars(snapshot).items()}
    for part, frame in frames.items():
        frame.attrs["among"] = part
    try:
        found = function(Snapshot(**frames))
        rows = _as_rows(found)
    except (Exception, SystemExit) as error:
        return OwnResult(check, Checked(0, []), f"The check {name} {breakage(error)}")
    # Rows of one of the snapshot's frames are a share of that frame.
    among = getattr(found, "attrs", {}).get("among", "entities")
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


def _as_rows(found: Any) -> list[Row]:
    if isinstance(found, pd.DataFrame):
        if "name" not in found:
            raise TypeError("the frame that it returns needs a `name` column")
        found = list(zip(found["name"], found.get("detail", [""] * len(found)), strict=True))
    if found is None or isinstance(found, str | Mapping) or getattr(found, "dtype", None) == "bool":
        raise TypeError("it must return the offending rows: a frame, names, or (name, detail) pairs")
    pairs = (row if isinstance(row, tuple | list) else (row, "") for row in found)
    return [(str(subject), str(detail)) for subject, detail in pairs]
