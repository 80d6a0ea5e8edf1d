"""The public widgets. ipywidgets is slow to import, so it is imported when one is asked for."""

from pathlib import Path
from typing import Any

from kgwork._api.arguments import checked, run_folder
from kgwork._api.reading import Scope
from kgwork._runs import history
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import read_settings


@checked
def explore(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
    edits: StrPath | None = None,
) -> Any:
    """A dashboard of a graph: its health, its entities, what a forget would do, and its repairs.

    The arguments are those of `audit`. With no graph and no NEO4J_URI, it takes the newest run's file.
    `edits` is the file that corrections are added to: by default that of the settings, or else edits.toml.
    """
    from kgwork._workbench.dashboard import Dashboard

    file = Path(edits or read_settings().edits or "edits.toml").expanduser()
    return Dashboard(history.graph_to_look_at(graph), Scope(profile, sources, tenant), file).widget


@checked
def review(run: StrPath, graph: StrPath | None = None) -> Any:
    """A form to approve, apply and undo a run's repairs. Showing it changes nothing."""
    from kgwork._workbench.parts import framed
    from kgwork._workbench.review import ReviewForm

    return framed(ReviewForm(run_folder(run), graph).widget)
