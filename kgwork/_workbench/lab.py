"""Open the notebooks in JupyterLab."""

import shutil
import subprocess
import sys
from pathlib import Path

from kgwork._workbench.notebooks import NOTEBOOKS


def copy_notebooks(folder: Path) -> None:
    """One that is already there may hold the user's edits, and stays."""
    for notebook in NOTEBOOKS.glob("*.ipynb"):
        if not (folder / notebook.name).exists():
            shutil.copyfile(notebook, folder / notebook.name)


def open_lab() -> int:
    copy_notebooks(Path.cwd())
    return subprocess.call([sys.executable, "-m", "jupyterlab", "audit.ipynb"])
