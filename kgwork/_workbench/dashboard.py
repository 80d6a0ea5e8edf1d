"""The dashboard: one reading of a graph in tabs, and the review of its runs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from kgwork._api.run import Run
from kgwork._base.errors import counted
from kgwork._workbench.edit_list import EditList
from kgwork._workbench.graph_views import TITLES, GraphViews
from kgwork._workbench.parts import (
    button,
    column,
    html,
    refill,
    row,
    text,
    working,
)
from kgwork._workbench.review_tab import ReviewTab
from kgwork._workbench.stale_notice import StaleNotice


class Dashboard:
    def __init__(self, graph: str, scope: Scope, edits: Path, switch: Callable[[], object]) -> None:
        self._graph, self._scope = graph, scope
        self._about, self._message = html(), html()
        self._views = {title: column() for title in (*TITLES, "Review")}
        self._tabs = widgets.Tab(list(self._views.values()), titles=list(self._views))
        self._tabs.observe(lambda _: self._fill_tab(), "selected_index")
        self._graph_views: GraphViews | None = None
        self._review = ReviewTab(graph, scope, edits, self._read_again)
        self._stale = StaleNotice(self._views["Health"], self._read_again)
        self._edits = EditList(graph, edits, self._plan_edits)
        self._read()
        refill(self._views["Review"], [self._review.widget])
        controls = button("Read again", self._read_again), button("Switch graph", switch)
        top = row(self._about, *controls, style="top")
        self.widget = column(top, self._message, self._stale.widget, self._edits.widget, self._tabs)

    def _read(self) -> None:
        self._stale.check()  # the old reading stays if a new one fails
        self._exploration = exploration = Exploration(self._graph, self._scope)
        self._stale.watch(exploration.freshness)
        graph = exploration.snapshot.graph
        size = f"{counted(graph.nodes, 'node')}, {counted(graph.relationships, 'relationship')}"
        disabled = len(exploration.hidden.documents)
        hidden = f" Hidden: {counted(disabled, 'disabled source')}." if disabled else ""
        self._about.value = text(
            f"{graph.location}: {size}. Profile {exploration.snapshot.profile.name}.{hidden}", "quiet"
        )
        self._review.read(graph.id)
        earlier = self._graph_views
        self._graph_views = GraphViews(exploration, self._turn_to, self._audit, self._edits.collect)
        if earlier:
            self._graph_views.carry_on_from(earlier)
        for title in TITLES:
            refill(self._views[title], [])
        self._fill_tab()

    def _fill_tab(self) -> None:
        title = self._tabs.titles[self._tabs.selected_index]
        if self._graph_views and title in TITLES:
            view = self._views[title]
            if not view.children:
                view.children = [html(text("Opening…", "quiet"))]
            with working(self._message, ""):
                view.children = [self._graph_views.widget(title)]

    def _turn_to(self, title: str) -> None:
        self._tabs.selected_index = list(self._views).index(title)

    def _read_again(self) -> None:
        with working(self._message, "Reading the graph…"):
            self._edits.refresh()
            self._read()

    def _audit(self, documents: Sequence[str] = (), entities: Sequence[str] = ()) -> None:
        with working(self._message, "Auditing…"):
            self._review.plan(forget=documents, forget_entity=entities)
            self._turn_to("Review")

    def _plan_edits(self, path: Path) -> Run:
        run = self._review.plan(edits=path)
        self._turn_to("Review")
        return run
