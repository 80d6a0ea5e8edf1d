"""The edits that a person has collected, and the buttons that save them and make a run of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from kgwork._api.run import Run
from kgwork._base.errors import KgworkError, counted
from kgwork._plan.kinds import EDIT
from kgwork._planners.edit.file import RowError, row_digest, row_from
from kgwork._planners.edit.repairs import NOT_PLANNED
from kgwork._report.words import shortened
from kgwork._workbench.edit_file import Cells, append_edits, saved_edits
from kgwork._workbench.parts import Pages, Widget, button, column, html, row, show_if, text, working


class Edit(NamedTuple):
    words: str  # for the list: the cells may name an entity by its key
    cells: Cells


# By graph and file. They outlive a dashboard, so that running its cell again loses nothing.
_UNSAVED: dict[tuple[str, Path], list[Edit]] = {}


class EditList:
    def __init__(self, graph: str, path: Path, plan: Callable[[Path], Run]) -> None:
        self._path, self._plan = path, plan
        self._edits = _UNSAVED.setdefault((graph, path.resolve()), [])
        self._title, self._message = html(), html()
        self._lines = Pages(self._draw, 5)
        self._refused = Pages(lambda page: [html(*(text(line, "warning") for line in page))], 5)
        self._save = button("Save", self._only_save)
        self._review = button("Save and review", self._save_and_review, button_style="primary")
        self.widget = column(
            row(self._title, row(self._save, self._review), style="ends"),
            self._lines.widget,
            self._message,
            self._refused.widget,
            style="edits",
        )
        self.refresh()

    def collect(self, *edits: Edit) -> None:
        """One that gives another value to the same thing takes the earlier one's place."""
        try:
            aims = [_aim(edit) for edit in edits]
        except RowError as error:
            raise KgworkError(f"This edit cannot be added. {error}") from error
        listed = {_aim(edit): edit for edit in self._edits} | dict(zip(aims, edits, strict=True))
        self._edits[:] = listed.values()
        self._message.value = ""
        self._show(list(listed).index(aims[-1]))

    def refresh(self) -> None:
        """Count the file's rows again."""
        self._saved, self._message.value = 0, ""
        self._refused.show([])
        with working(self._message, ""):
            saved = saved_edits(self._path)
            self._saved = len(saved.rows) + len(saved.mistakes)
        self._show()

    def _show(self, place: int = 0) -> None:
        unsaved = f"{counted(len(self._edits), 'edit')} not saved yet. " if self._edits else ""
        saved = f"{self._path} has {counted(self._saved, 'edit')}." if self._saved else ""
        self._title.value = text(unsaved + (saved or f"The file is {self._path}."), "strong")
        self._lines.show(list(self._edits), place)
        self._review.description = "Save and review" if self._edits else "Review the saved edits"
        show_if(self._save, self._edits)
        show_if(self.widget, self._edits or self._path.exists())

    def _draw(self, page: Sequence[Edit]) -> Iterator[Widget]:
        for edit in page:
            reason = f" Reason: {edit.cells['reason']}" if "reason" in edit.cells else ""
            take_off = button("Take off", partial(self._take_off, edit), "link-button")
            yield row(html(text(shortened(edit.words + reason, 400))), take_off, style="item")

    def _take_off(self, edit: Edit) -> None:
        if edit in self._edits:  # a second click may come before the page is drawn again
            place = self._edits.index(edit)
            del self._edits[place]
            self._show(place)

    def _write(self) -> str:
        added = append_edits(self._path, [edit.cells for edit in self._edits])
        known = len(self._edits) - added
        self._edits.clear()
        self.refresh()
        return f"Saved {counted(added, 'edit')}." + (f" The file already had {known:,}." if known else "")

    def _only_save(self) -> None:
        with working(self._message, "Saving…"):
            self._message.value = text(self._write())

    def _save_and_review(self) -> None:
        with working(self._message, "Saving…"):
            self._write()
            with working(self._message, "Auditing…"):
                self._report(self._plan(self._path))

    def _report(self, run: Run) -> None:
        findings = run.findings()
        refused = [
            f"{row.subject}: {row.detail}" for row in findings.itertuples() if row.check == NOT_PLANNED
        ]
        self._refused.show(refused)
        if refused:
            way_out = f"Correct or delete {'their rows' if refused[1:] else 'its row'} in {self._path}."
            self._message.value = text(f"{counted(len(refused), 'edit')} cannot be planned. {way_out}", "bad")
        elif not run.summary["repairs"].get(EDIT):
            self._message.value = text("These edits have nothing to change in the graph.")


def _aim(edit: Edit) -> str:
    asked = row_from(0, edit.cells)
    gives_a_value = asked.action in ("rename", "retype", "set")
    return row_digest(structs.replace(asked, to="", value=None) if gives_a_value else asked)
