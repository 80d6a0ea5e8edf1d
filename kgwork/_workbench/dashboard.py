"""The dashboard: its tabs, and the ways from one to another."""

from collections.abc import Callable, Sequence
from pathlib import Path

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from kgwork._api.run import Run
from kgwork._base.errors import counted
from kgwork._rules.forget_names import handle
from kgwork._workbench.edit_list import EditList
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.editing import Editor
from kgwork._workbench.entity_tab import EntityTab
from kgwork._workbench.health_tab import HealthTab
from kgwork._workbench.parts import (
    button,
    column,
    html,
    refill,
    row,
    text,
    working,
)
from kgwork._workbench.picture.overview_tab import OverviewTab
from kgwork._workbench.review_tab import ReviewTab
from kgwork._workbench.search_tab import SearchTab
from kgwork._workbench.stale_notice import StaleNotice
from kgwork._workbench.types_table import types_tab
from kgwork._workbench.what_if_tab import WhatIfTab


class Dashboard:
    def __init__(self, graph: str, scope: Scope, edits: Path, switch: Callable[[], object]) -> None:
        self._graph, self._scope = graph, scope
        self._about, self._message = html(), html()
        self._views = {
            title: column()
            for title in ("Health", "Overview", "Entities", "Types", "Search", "What if", "Review")
        }
        self._review = ReviewTab(graph, scope, self._read_again)
        self._stale = StaleNotice(self._views["Health"])
        self._edits = EditList(graph, edits, self._plan_edits)
        self._read()
        refill(self._views["Review"], [self._review.widget])
        self._tabs = widgets.Tab(list(self._views.values()), titles=list(self._views))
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
        terms = Terms(exploration)
        editor = Editor(terms, self._edits.collect)
        self._entities = EntityTab(
            exploration, self._visit, lambda name: self._audit(entities=[name]), editor
        )
        self._what_if = WhatIfTab(exploration, self._visit, lambda name: self._audit(documents=[name]))
        refill(self._views["Health"], [HealthTab(exploration, self._visit).widget])
        refill(self._views["Overview"], [OverviewTab(exploration, self._visit).widget])
        refill(self._views["Entities"], [self._entities.widget])
        refill(self._views["Types"], [types_tab(terms, self._edits.collect)])
        refill(self._views["What if"], [self._what_if.widget])
        refill(self._views["Search"], [SearchTab(exploration, self._visit).widget])

    def _turn_to(self, title: str) -> None:
        self._tabs.selected_index = list(self._views).index(title)

    def _read_again(self) -> None:
        with working(self._message, "Reading the graph…"):
            self._edits.refresh()
            self._read()

    def _visit(self, node: int) -> None:
        snapshot = self._exploration.snapshot
        if snapshot.roles[node] == "entity":
            self._turn_to("Entities")
            self._entities.open(node)
        elif snapshot.roles[node] == "chunk":
            self._entities.quote(node)
        else:
            self._turn_to("What if")
            self._what_if.open(handle(snapshot, node))

    def _audit(self, documents: Sequence[str] = (), entities: Sequence[str] = ()) -> None:
        with working(self._message, "Auditing…"):
            self._review.plan(forget=documents, forget_entity=entities)
            self._turn_to("Review")

    def _plan_edits(self, path: Path) -> Run:
        run = self._review.plan(edits=path)
        self._turn_to("Review")
        return run
