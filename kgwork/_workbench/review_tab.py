"""The Review tab: a new audit or an earlier run, and its form."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from kgwork._api.auditing import audit
from kgwork._api.reading import Scope
from kgwork._api.run import Run
from kgwork._apply.journal import read_header
from kgwork._report.run_names import run_name
from kgwork._report.words import when
from kgwork._runs import folder, history
from kgwork._runs.files import Listed
from kgwork._runs.settings import read_settings
from kgwork._runs.superseding import successors
from kgwork._workbench.parts import button, column, html, on_change, refill, row, show_if, text, working
from kgwork._workbench.review import ReviewForm
from kgwork._workbench.undo_form import UndoForm

_HINT = (
    "An audit proposes repairs, and changes nothing. You decide each one here, and can undo what you apply."
)


class ReviewTab:
    def __init__(self, graph: str, scope: Scope, edits: Path, on_changed: Callable[[], object]) -> None:
        self._graph, self._scope, self._on_changed, self._graph_id = graph, scope, on_changed, ""
        self._edits = edits
        self._form: ReviewForm | UndoForm | None = None
        self._message, self._body, self._runs = html(), column(html(text(_HINT, "quiet"))), widgets.Dropdown()
        self._is_listing = False
        on_change(self._runs, self._open)
        audits = (
            button("Audit now", self._audit, button_style="primary"),
            button("Find duplicates", lambda: self._audit(duplicates=True)),
        )
        self.widget = column(row(*audits, self._runs), self._message, self._body)

    def read(self, graph_id: str) -> None:
        """The runs of this graph as they now stand. The one that is open stays so."""
        self._graph_id, before = graph_id, self._runs.value
        self._list(before)
        if before and not self._runs.value:  # it was purged
            self._open()
        elif self._form:
            self._form.read_again()

    def plan(self, **options: Any) -> Run:
        """Audit the graph, and open the run."""
        usual = read_settings().edits
        if usual and Path(usual).expanduser() != self._edits:  # those may be another graph's
            options.setdefault("edits", self._edits if self._edits.exists() else [])
        run = audit(self._graph, **self._scope._asdict(), **options)
        self._list(run.path.resolve())
        self._open()
        return run

    def _audit(self, **options: Any) -> None:
        with working(self._message, "Auditing…"):
            self.plan(**options)

    def _list(self, chosen: Path | None) -> None:
        later = successors(listed := history.list_runs())
        runs = {
            run.path.resolve(): f"{when(run.state.started)}: {run_name(run, later.get(run.path))}"
            for run in listed
            if self._can_open(run)
        }
        self._is_listing = True  # new options change the value
        self._runs.options = [("or open an earlier run", ""), *_told_apart(runs)]
        self._runs.value = chosen if chosen in runs else ""
        self._is_listing = False
        show_if(self._runs, runs)

    def _can_open(self, run: Listed) -> bool:
        if run.state.stage == "purged" or run.state.without_plan:
            return False
        if run.summary:  # any other tenant's run quotes that tenant
            return run.summary.graph.id == self._graph_id and self._scope.tenant in (None, run.summary.tenant)
        header = read_header(run.path / folder.JOURNAL)  # of an ingest or a commit
        return header is not None and header.graph.id == self._graph_id and self._scope.tenant is None

    def _open(self) -> None:
        if self._is_listing:
            return
        reviewer, self._form = self._form.reviewer if self._form else "", None
        refill(self._body, [])
        if path := self._runs.value:
            with working(self._message, "Opening the run…"):
                form = ReviewForm if (path / folder.SUMMARY).exists() else UndoForm
                self._form = form(path, self._graph, self._changed, reviewer)
                refill(self._body, [self._form.widget])

    def _changed(self, in_the_graph: bool) -> None:
        self._list(self._runs.value)
        if in_the_graph:
            self._on_changed()


def _told_apart(runs: dict[Path, str]) -> list[tuple[str, Path]]:
    """The browser knows a choice by its words alone."""
    counts = Counter(runs.values())
    return [(f"{name} {path}" if counts[name] > 1 else name, path) for path, name in runs.items()]
