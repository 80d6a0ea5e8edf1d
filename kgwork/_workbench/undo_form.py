"""The form of an ingest or a commit, which has nothing to decide and can only be undone."""

from collections.abc import Callable
from pathlib import Path

from kgwork._api.outcomes import has_skipped, left_after_undo, outcomes_in_words
from kgwork._api.repairing import undo_run
from kgwork._report.run_names import run_details, run_name
from kgwork._runs.files import Listed
from kgwork._runs.lifecycle import CUT_OFF, INTERRUPTED, present_state
from kgwork._workbench.parts import button, column, html, row, text, working
from kgwork._workbench.review import as_lines, logged

_HINT = "Undo takes out what this run added, and brings back what it replaced."


class UndoForm:
    def __init__(self, path: Path, graph: str, on_changed: Callable[[bool], object], reviewer: str) -> None:
        """It only keeps the `reviewer` for the next form."""
        self._path, self._graph, self._on_changed, self.reviewer = path, graph, on_changed, reviewer
        self._title, self._message, self._undo = html(), html(), button("Undo", self._take_back)
        self.widget = column(self._title, row(self._undo), self._message)
        self.read_again()

    def read_again(self) -> None:
        state = present_state(self._path)
        can_undo = state.stage in INTERRUPTED or (state.is_in_force and state.stage not in CUT_OFF)
        self._undo.disabled = not can_undo
        self._title.value = (
            text(run_name(Listed(self._path, state, None, has_report=False)), "heading")
            + as_lines(filter(None, [run_details(state, None), _HINT * can_undo]))
            + text(f"Run {self._path}", "quiet")
        )

    def _take_back(self) -> None:
        with working(self._message, "Undoing…"):
            try:
                with logged() as warnings:
                    entries = undo_run(self._path, self._graph, reject=False, report=True)
            finally:  # one that fails may have done a part
                self.read_again()
                self._on_changed(True)
            left = left_after_undo(self._path, self._graph, entries, reject=False)
            said = as_lines(outcomes_in_words("undo", entries), "bad" if has_skipped(entries) else "")
            self._message.value = said + as_lines([*left, *(one.getMessage() for one in warnings)], "warning")
