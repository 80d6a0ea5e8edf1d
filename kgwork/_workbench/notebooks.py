"""Run the shipped notebooks through papermill, or open them in JupyterLab."""

import contextlib
import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

from kgwork._base.errors import KgworkError
from kgwork._base.stop import on_signal

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the notebooks inside the package. A checkout keeps them beside it.
NOTEBOOKS = next(path for path in (_PACKAGE / "_notebooks", _PACKAGE.parent / "notebooks") if path.is_dir())
_OFFLINE = ("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.news_url=None")


def run_notebook(name: str, folder: Path, **parameters: Any) -> None:
    """Execute a notebook, and leave it in the run's folder with its outputs."""
    # jsonschema would spend seconds on this optional package's grammar, for a format that no notebook has.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from kgwork._workbench.engine import execute  # slow to import, and --no-report does without it

    output = _unused_name(folder, name)
    try:
        execute(_literally(NOTEBOOKS / f"{name}.ipynb"), _literally(output), parameters)
    except (KgworkError, ModuleNotFoundError, OSError):  # each has its own sentence
        raise
    except (Exception, SystemExit) as error:
        raise KgworkError(
            f"The {name} notebook failed: {type(error).__name__}: {error}\nSee {output}."
        ) from error


def _unused_name(folder: Path, name: str) -> Path:
    """A second apply must not overwrite the record of the first."""
    for attempt in itertools.count(1):
        path = folder / (f"{name}.ipynb" if attempt == 1 else f"{name}-{attempt}.ipynb")
        try:
            path.touch(mode=0o600, exist_ok=False)
            break
        except FileExistsError:
            continue
    return path


def _literally(path: Path) -> str:
    """papermill passes a path through `str.format`."""
    return str(path.resolve()).replace("{", "{{").replace("}", "}}")


def copy_notebooks(folder: Path) -> list[str]:
    """One that is already there may hold the user's edits, and stays. Returns the names of the new ones."""
    copied = []
    for notebook in sorted(NOTEBOOKS.glob("*.ipynb")):
        with contextlib.suppress(FileExistsError), (folder / notebook.name).open("xb") as file:
            file.write(notebook.read_bytes())
            copied.append(notebook.name)
    return copied


def open_lab(options: list[str]) -> NoReturn:
    if not importlib.util.find_spec("jupyterlab"):
        raise KgworkError(
            "JupyterLab is not installed. In kgwork's folder, `make lab` installs it and opens it."
        )
    if copied := copy_notebooks(Path.cwd()):
        print(f"Copied {', '.join(copied)} to this folder.", flush=True)
    # Defaults that add a button "Run all". JupyterLab reads them beside the user's own settings.
    folders = os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, folders))
    command = [sys.executable, "-m", "jupyterlab", "--LabApp.default_url=/lab/tree/explore.ipynb", *_OFFLINE]
    if sys.platform == "win32":  # where `execv` does not quote its arguments, and returns to the prompt
        with on_signal(lambda: None):  # the console gives Ctrl-C to JupyterLab too
            sys.exit(subprocess.call([*command, *options]))
    # JupyterLab takes this process's place, so that Ctrl-C reaches it alone.
    os.execv(sys.executable, [*command, *options])
