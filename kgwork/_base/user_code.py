"""Load a user's Python file, and say where it broke."""

import contextlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

_OURS = Path(__file__).parents[1]


def load_file(path: str, purpose: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_kgwork_{purpose}_{Path(path).stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextlib.contextmanager
def in_working_folder() -> Iterator[None]:
    """The user's code can import from there, as in a notebook. If it changes the folder, that is undone."""
    folder = os.getcwd()
    added = [] if folder in sys.path else [folder]
    sys.path += added  # last, so that no file there takes the place of a library
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def breakage(error: BaseException) -> str:
    """To follow the name of what broke."""
    calls = traceback.extract_tb(error.__traceback__)
    theirs = [
        f" ({Path(call.filename).name}, line {call.lineno})"
        for call in calls
        if not (Path(call.filename).is_relative_to(_OURS) or call.filename.startswith("<frozen"))
    ]
    return f"broke{''.join(theirs[:1])}: {type(error).__name__}: {error}"
