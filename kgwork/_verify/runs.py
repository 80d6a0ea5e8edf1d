"""A graph's runs: which of them forgot something, and which may still hold its text."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo
from kgwork._runs import folder, history, past_forgets
from kgwork._runs.answers import ANSWERS, answers_folders
from kgwork._runs.files import Listed
from kgwork._runs.purge.related import related_runs, reports_folders
from kgwork._runs.purge.survey import has_commits_in_queue
from kgwork._runs.summary import Summary
from kgwork._verify.records import Keeper, Unread
from kgwork._verify.sought import SOUGHT, read_sought


def is_same_graph(summary: Summary, graph: GraphInfo) -> bool:
    """A graph keeps its id when it is moved, and its place when it is made anew."""
    return summary.graph.id == graph.id or summary.graph.location == graph.location


def with_forgets() -> Iterator[Listed]:
    return (run for run in history.list_runs() if run.summary and (run.path / SOUGHT).exists())


def salt_of(graph: GraphInfo) -> str | None:
    """The forgets of one graph share it, so that an audit hashes each word once for all of them."""
    for run in with_forgets():
        with contextlib.suppress(KgworkError, OSError):
            if run.summary and is_same_graph(run.summary, graph) and (sought := read_sought(run.path)):
                return sought.salt
    return None


def keepers_of(run: Path, summary: Summary, graph: str, applied: str | None) -> dict[Path, Keeper]:
    """What of kgwork's own may hold the text until the run is purged."""
    kept: dict[Path, Keeper] = {run.resolve(): "run"}
    for other in related_runs(run, summary, summary.graph).runs:
        is_earlier = applied is None or other.state.started[: len("2000-01-01T00:00:00")] <= applied
        if is_earlier and other.state.stage != "purged":
            kept[other.path.resolve()] = "other run"
    kept.update((path, "answers") for path in answers_folders(graph, run))
    records = [
        *folder.decision_files(run, graph),
        *(reports / folder.INDEX for reports in reports_folders(run)),
    ]
    kept.update((path.resolve(), "record") for path in records if path.is_file())
    return kept


def unread_queues(run: Path, summary: Summary) -> list[Unread]:
    why = "It may have commits for the journal of that ingest, until the ingest is finished or undone."
    unfinished = filter(has_commits_in_queue, related_runs(run, summary, summary.graph).runs)
    return [Unread(f"The queue in PostgreSQL of {other.path}", why, is_fault=False) for other in unfinished]


def own_paths(run: Path) -> set[Path]:
    """They may lie inside the framework's folder."""
    paths = set(folder.decision_files(run))
    for reports in reports_folders(run):
        paths |= {reports / name for name in (ANSWERS, past_forgets.FOLDER, folder.INDEX, folder.ELSEWHERE)}
        paths |= {listed.path for listed in history.list_runs(reports)}
    return {path.resolve() for path in paths}
