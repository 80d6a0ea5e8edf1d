"""Progress bars: a widget in JupyterLab, text in a terminal, nothing in a log."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import tqdm


def progress(description: str, total: int, unit: str) -> "tqdm.tqdm[Any]":
    """A bar that appears only once the work has taken a second."""
    from tqdm import auto  # looks for a notebook, so it is imported when one would be running

    return auto.tqdm(disable=None, desc=description, total=total, unit=f" {unit}", delay=1, leave=False)
