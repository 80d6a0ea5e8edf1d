"""A graph's runs: which of them forgot something, and which may still hold its text."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo
from kgwork._runs import history
from kgwork._runs.answers import ANSWERS
from kgwork._runs.files import Listed
from kgwork._runs.settings import reports_folder
from kgwork._runs.summary import Summary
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


def others_of(path: Path, summary: Summary) -> list[Path]:
    return [
        run.path.resolve()
        for run in history.list_runs()
        if (
            is_same_graph(run.summary, summary.graph)
            if run.summary
            else run.state.graph == summary.graph.location
        )
        and not run.path.samefile(path)
    ]


def own_folders() -> set[Path]:
    """They may lie inside the framework's folder."""
    return {(reports_folder() / ANSWERS).resolve(), *(run.path.resolve() for run in history.list_runs())}
