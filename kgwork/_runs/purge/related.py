"""The other runs of a run's graph, as far as they can be known."""

import os
from pathlib import Path
from typing import NamedTuple

from kgwork._apply.journal import read_header
from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo
from kgwork._runs import folder, history
from kgwork._runs.answers import is_gone
from kgwork._runs.exports import latest_exports
from kgwork._runs.files import Listed
from kgwork._runs.places import registered
from kgwork._runs.settings import reports_folder
from kgwork._runs.summary import Summary


class Related(NamedTuple):
    runs: list[Listed]
    damaged: list[KgworkError]  # why some cannot be read, of whatever graph


def reports_folders(run: Path) -> list[Path]:
    """The one that the run began with, unless it has been moved or copied, and this folder's."""
    own, place = folder.state_to_undo(run).reports, run.resolve()
    is_listed = own and (place.parent == Path(own) or place in registered(Path(own)))
    places = [Path(own)] if is_listed else []
    return list(dict.fromkeys(place.resolve() for place in (*places, reports_folder())))


def related_runs(run: Path, summary: Summary | None, graph: GraphInfo) -> Related:
    """Those that its reports folders list, and those that lie beside it."""
    listed: dict[Path, Listed] = {}
    damaged: dict[str, KgworkError] = {}
    known = reports_folders(run)
    for reports in dict.fromkeys([*known, run.resolve().parent]):
        runs, errors = history.runs_and_damaged(reports)
        listed |= {other.path.resolve(): other for other in runs}
        damaged |= {str(error): error for error in errors if reports in known}  # or else it may be no run
    came_along = summary is not None and _are_copies(summary.run, str(run))  # as when a project is copied
    for path in run, *(_originals(run) if came_along else ()):
        listed.pop(path.resolve(), None)
    changed = folder.graph_of_run(run)
    location = changed if _are_copies(changed, graph.location) and not came_along else graph.location
    # A server has several addresses, and a file may have moved.
    places = {location, changed}
    exported = {place: export.at for place, export in latest_exports(run).items()}
    graphs = {path: _graph_of(other, places) for path, other in listed.items()}
    for path, found in graphs.items():
        if found and found.id == graph.id:
            own = {found.location, listed[path].state.graph}
            places |= {place for place in own if came_along or not _are_copies(place, location)}
    related = []
    for path, other in listed.items():
        own = {other.state.graph, found.location} if (found := graphs[path]) else {other.state.graph}
        is_before_export = any(other.state.started < exported.get(place, "") for place in own)
        if own & places or is_before_export or _may_have_moved(other, found, graph):
            related.append(other)
    if summary and summary.tenant is not None:
        related = [run for run in related if not run.summary or run.summary.tenant in (None, summary.tenant)]
    return Related(related, list(damaged.values()))


def _originals(run: Path) -> list[Path]:
    """The copy of a project still lists those runs of the original that `--run` put elsewhere."""
    own = folder.state_to_undo(run).reports
    listed = registered(Path(own)) if own and Path(own).resolve() not in reports_folders(run) else []
    return [path for path in listed if path.parent != run.resolve().parent]


def _may_have_moved(run: Listed, found: GraphInfo | None, graph: GraphInfo) -> bool:
    """A folder has an id from its first apply on, and a run without a journal may name only a place."""
    has_id = found and (found.store != "folder" or (run.path / folder.JOURNAL).exists())
    is_alike = found is None or (found.store, found.version) == (graph.store, graph.version)
    return "://" not in graph.location and not has_id and is_alike and is_gone(run.state.graph)


def _graph_of(run: Listed, places: set[str]) -> GraphInfo | None:
    """The journal of a commit or an ingest is read only where its place does not settle the matter."""
    if run.summary or run.state.graph in places:
        return run.summary.graph if run.summary else None
    try:
        header = read_header(run.path / folder.JOURNAL)
    except OSError:
        return None
    return header.graph if header else None


def _are_copies(one: str, other: str) -> bool:
    """A copy has the same id, and still has what was forgotten in the other."""
    return os.path.exists(one) and os.path.exists(other) and not os.path.samefile(one, other)
