"""The public widgets. ipywidgets is slow to import, so it is imported when one is asked for."""

from typing import Any

from kgwork._api.arguments import checked, run_folder
from kgwork._api.reading import Scope
from kgwork._runs import history
from kgwork._runs.folder import StrPath


@checked
def explore(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
) -> Any:
    """A dashboard of a graph: its health, its entities, what a forget would do, and its repairs.

    The arguments are those of `audit`. With no graph and no NEO4J_URI, it takes the newest run's file.
    """
    from kgwork._workbench.dashboard import Dashboard

    return Dashboard(history.graph_to_look_at(graph), Scope(profile, sources, tenant)).widget


@checked
def review(run: StrPath, graph: StrPath | None = None) -> Any:
    """A form to approve, apply and undo a run's repairs. Showing it changes nothing."""
    from kgwork._workbench.parts import framed
    from kgwork._workbench.review import ReviewForm

    return framed(ReviewForm(run_folder(run), graph).widget)
