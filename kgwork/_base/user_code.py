"""Load a user's Python file, and say where it broke."""

import importlib.util
import sys
import traceback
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


def breakage(error: BaseException) -> str:
    """To follow the name of what broke."""
    calls = traceback.extract_tb(error.__traceback__)
    theirs = [
        f" ({Path(call.filename).name}, line {call.lineno})"
        for call in calls
        if not (Path(call.filename).is_relative_to(_OURS) or call.filename.startswith("<frozen"))
    ]
    return f"broke{''.join(theirs[:1])}: {type(error).__name__}: {error}"
