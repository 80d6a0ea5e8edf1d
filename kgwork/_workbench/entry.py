"""The public widgets. ipywidgets is slow to import, so it is imported when one is asked for."""

import os
from pathlib import Path
from typing import Any

from kgwork._api.arguments import checked, run_folder
from kgwork._api.reading import Scope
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

    The arguments are those of `audit`. With no graph it offers those that it finds, and opens that of
    NEO4J_URI, or else the newest run's.
    `edits` is the file that corrections are added to: by default that of the settings, or else edits.toml.
    It is for the graph that is named, or the only one that is found. Any other gets its own file beside it.
    """
    from kgwork._workbench.graph_choice import GraphChoice

    file = Path(edits or read_settings().edits or "edits.toml").expanduser()
    return GraphChoice(os.fspath(graph) if graph else None, Scope(profile, sources, tenant), file).widget


@checked
def review(run: StrPath, graph: StrPath | None = None) -> Any:
    """A form to approve, apply and undo a run's repairs. Showing it changes nothing."""
    from kgwork._workbench.parts import framed
    from kgwork._workbench.review import ReviewForm

    return framed(ReviewForm(run_folder(run), graph).widget)
