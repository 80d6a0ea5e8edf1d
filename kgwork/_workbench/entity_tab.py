"""The dashboard's tab of one entity, with its facts and its sources."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._base.errors import counted
from kgwork._base.text import fold_for_search
from kgwork._report.changes import visible
from kgwork._report.edits import joiner
from kgwork._report.words import (
    shortened,
)
from kgwork._rules.forget_names import handle
from kgwork._rules.tracing import SourcePath, Step
from kgwork._workbench.editing import Editor
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.neighbourhood import Neighbourhood
from kgwork._workbench.parts import (
    Pages,
    Widget,
    button,
    column,
    html,
    on_change,
    row,
    show_if,
    text,
    working,
)


class EntityTab:
    def __init__(
        self, exploration: Exploration, visit: Visit, plan: Callable[[str], object], editor: Editor
    ) -> None:
        self._exploration, self._visit, self._editor, self._entity = exploration, visit, editor, -1
        self._search = widgets.Text(placeholder="Search entities by name or key")
        self._count, self._title, self._facts, self._message = html(), html(), html(), html()
        self._hits = Pages(self._hit_buttons, 12, "No entity matches.")
        self._picture, self._paths = Neighbourhood(exploration, visit), Pages(self._draw, 10)
        self._quote = html()
        self._trail: list[int] = []
        self._back = button("Back", self._go_back)
        self._forget = button("Plan to forget it", lambda: plan(self._name_to_forget()))
        on_change(self._search, self._find)
        self.widget = column(
            row(self._search, self._count),
            self._hits.widget,
            row(self._title, row(self._back, self._forget), style="ruled"),
            editor.actions,
            self._picture.widget,
            self._paths.widget,
            self._quote,
            self._facts,
            editor.facts,
            self._message,
        )
        show_if(self._back, False)
        show_if(self._forget, False)
        self._find()
        if self._hits.items:
            self.open(self._hits.items[0])

    def open(self, entity: int) -> None:
        with working(self._message, ""):
            exploration, self._entity, self._quote.value = self._exploration, entity, ""
            if self._trail[-1:] != [entity]:
                self._trail.append(entity)
            neighbours = exploration.neighbours(entity)
            paths = exploration.paths_of(entity)
            name = exploration.snapshot.names[entity]
            facts, sources = counted(len(neighbours), "fact"), counted(len(paths), "path")
            self._title.value = text(name, "heading") + text(f"{facts}, and {sources} to a source.", "quiet")
            self._picture.open(entity)
            self._paths.show(paths)
            show_if(self._back, len(self._trail) > 1)
            show_if(self._forget, True)
            self._editor.open(entity, neighbours)
            warnings = (
                text(f"{exploration.checks[f.check].title}{': ' if f.detail else ''}{f.detail}", "warning")
                for f in exploration.findings_about(entity)[:10]
            )
            pairs = [
                ("labels", ", ".join(exploration.snapshot.labels[entity])),
                *visible(exploration.properties(entity), joiner(exploration.snapshot.profile)),
            ]
            listed = (
                f"<dt>{escape(key)}</dt><dd>{text(shortened(value, 1000))}</dd>" for key, value in pairs
            )
            self._facts.value = f"{''.join(warnings)}<dl>{''.join(listed)}</dl>"

    def quote(self, chunk: int) -> None:
        with working(self._message, ""):
            said = shortened(self._exploration.source_texts.text_of(chunk), 20_000) or "It holds no text."
            self._quote.value = (
                text(self._exploration.snapshot.names[chunk], "quiet")
                + f"<blockquote>{escape(said)}</blockquote>"
            )

    def _find(self) -> None:
        self._hits.show(self._exploration.search(self._search.value))
        self._count.value = text(counted(len(self._hits.items), "entity", "entities"), "quiet")

    def _hit_buttons(self, page: Sequence[int]) -> list[Widget]:
        names = self._exploration.snapshot.names
        return [row(*(button(names[entity], partial(self.open, entity), "node", "hit") for entity in page))]

    def _draw(self, page: Sequence[SourcePath]) -> list[Widget]:
        return [row(*map(self._step, path)) for path in page]

    def _step(self, step: Step) -> Widget:
        style = "source" if step.role in ("document", "chunk") else ""
        if step.node is None or step.role not in ("entity", "chunk", "document"):
            return button(step.name, lambda: None, "node", step.state, style, "inert")
        return button(step.name, partial(self._visit, step.node), "node", step.state, style)

    def _name_to_forget(self) -> str:
        """Its key, if another entity has its name."""
        snapshot = self._exploration.snapshot
        name = snapshot.names[self._entity]
        alike = (fold_for_search(snapshot.names[other]) for other in self._exploration.search(name))
        return name if list(alike).count(fold_for_search(name)) == 1 else handle(snapshot, self._entity)

    def _go_back(self) -> None:
        if len(self._trail) > 1:
            self._trail.pop()
            self.open(self._trail[-1])
