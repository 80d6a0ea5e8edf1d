"""Open the notebooks in JupyterLab."""

import contextlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from kgwork._base.errors import KgworkError
from kgwork._base.stop import on_signal
from kgwork._workbench.notebooks import NOTEBOOKS

_OFFLINE = ("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.news_url=None")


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
    command = [sys.executable, "-m", "jupyterlab", "--LabApp.default_url=/lab/tree/explore.ipynb", *_OFFLINE]
    if sys.platform == "win32":  # where `execv` does not quote its arguments, and returns to the prompt
        with on_signal(lambda: None):  # the console gives Ctrl-C to JupyterLab too
            sys.exit(subprocess.call([*command, *options]))
    # JupyterLab takes this process's place, so that Ctrl-C reaches it alone.
    os.execv(sys.executable, [*command, *options])
