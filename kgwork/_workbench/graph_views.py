"""The tabs that show one reading of a graph, and the ways from one to another."""

from collections.abc import Callable, Sequence
from functools import cached_property

from kgwork._api.exploring import Exploration
from kgwork._rules.forget_names import handle
from kgwork._workbench.charts_tab import ChartsTab
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.editing import Editor
from kgwork._workbench.entity_tab import EntityTab
from kgwork._workbench.graph_tables import FactsTable
from kgwork._workbench.health_tab import HealthTab
from kgwork._workbench.parts import Widget
from kgwork._workbench.picture.overview_tab import OverviewTab
from kgwork._workbench.search_tab import SearchTab
from kgwork._workbench.table import Table
from kgwork._workbench.types_table import types_tab
from kgwork._workbench.what_if_tab import WhatIfTab

TITLES = "Health", "Overview", "Charts", "Entities", "Facts", "Types", "Search", "What if"


class GraphViews:
    """Each tab is made when it is first opened, since on a large graph that takes a moment.

    `forget` plans a forget of `documents` or of `entities`, and `collect` takes edits.
    """

    def __init__(
        self,
        exploration: Exploration,
        turn_to: Callable[[str], object],
        forget: Callable[..., object],
        collect: Callable[..., object],
    ) -> None:
        self._exploration, self._turn_to, self._forget, self._collect = exploration, turn_to, forget, collect
        self._terms = Terms(exploration)
        self._inventory, self._editor = self._terms.inventory, Editor(self._terms, collect)
        self._made: dict[str, Widget] = {}
        self._wanted: int | None = None  # the entity to open first

    def carry_on_from(self, earlier: "GraphViews") -> None:
        """With the entity that was open in an earlier reading, under whichever id it has now."""
        entity = earlier._entities.entity if "Entities" in earlier._made else earlier._wanted
        if entity is not None:
            self._wanted = self._inventory.same_as(earlier._inventory, entity)

    def widget(self, title: str) -> Widget:
        if title not in self._made:
            self._made[title] = self._make(title)
        if title == "Charts":
            self._charts.draw()
        elif title == "Entities":
            self._entities.open_first(self._wanted)
        return self._made[title]

    def _make(self, title: str) -> Widget:
        listing = {"entity": self._list_entities, "fact": self._list_facts}
        makers: dict[str, Callable[[], Widget]] = {
            "Health": lambda: HealthTab(self._inventory, self._visit).widget,
            "Overview": lambda: OverviewTab(self._exploration, self._visit).widget,
            "Charts": lambda: self._charts.widget,
            "Entities": lambda: self._entities.widget,
            "Facts": lambda: self._facts.widget,
            "Types": lambda: types_tab(self._terms, self._collect, listing),
            "Search": lambda: SearchTab(self._exploration, self._visit).widget,
            "What if": lambda: self._what_if.widget,
        }
        return makers[title]()

    @cached_property
    def _charts(self) -> ChartsTab:
        return ChartsTab(self._inventory, self._list_entities, self._list_facts)

    @cached_property
    def _entities(self) -> EntityTab:
        return EntityTab(
            self._inventory, self._visit, lambda name: self._forget(entities=[name]), self._editor
        )

    @cached_property
    def _facts(self) -> Table:
        table = FactsTable(self._inventory, self._visit, self._editor, 10).table
        table.show(self._inventory.network.facts.index.tolist())
        return table

    @cached_property
    def _what_if(self) -> WhatIfTab:
        return WhatIfTab(
            self._inventory, self._visit, lambda key: self._forget(documents=[key]), self._list_entities
        )

    def _visit(self, node: int) -> None:
        """An entity or a document."""
        snapshot = self._exploration.snapshot
        if snapshot.roles[node] == "entity":
            self._wanted = node
            self._turn_to("Entities")
            self._entities.open(node)
        else:
            self._turn_to("What if")
            self._what_if.open(handle(snapshot, node))

    def _list_entities(self, entities: Sequence[int], which: str) -> None:
        self._entities.narrow(entities, which)
        self._turn_to("Entities")

    def _list_facts(self, facts: Sequence[int], which: str) -> None:
        self._facts.narrow(facts, which)
        self._turn_to("Facts")
