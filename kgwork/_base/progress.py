"""Progress bars: a widget in JupyterLab, text in a terminal, nothing in a log."""

import os
from typing import Any

import tqdm

# Set for a kernel that the command line starts, whose stderr is passed on: "text" or "off".
MODE_VARIABLE = "KGWORK_PROGRESS"


def progress(description: str, total: int, unit: str) -> "tqdm.tqdm[Any]":
    """A bar that appears only once the work has taken a second."""
    options: dict[str, Any] = {"desc": description, "total": total, "unit": f" {unit}"}
    options |= {"delay": 1, "leave": False}
    if mode := os.environ.get(MODE_VARIABLE):
        return tqdm.tqdm(disable=mode == "off", **options)
    from tqdm import auto  # looks for a notebook, so it is imported when one would be running

    return auto.tqdm(disable=None, **options)
