"""The dashboard's tab of the whole graph, as groups that open to their members."""

import math
from collections import Counter
from functools import cache, partial

import ipywidgets as widgets

from kgwork._api import overview
from kgwork._api.exploring import Exploration
from kgwork._api.overview import Group
from kgwork._base.errors import counted
from kgwork._graph.values import Properties
from kgwork._report.words import shortened
from kgwork._snapshot.columns import rows
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.parts import button, column, html, on_change, row, show_if, text, working
from kgwork._workbench.picture.entities import Picture
from kgwork._workbench.picture.scenes import Edge, Node, Place, arranged, grid
from kgwork._workbench.picture.selection import fact_name

_GROUPS, _LINES, _EXAMPLES = 23, 60, 8  # on one page; between them; of one line's facts
_OWN, _COMPUTED, _TYPES = "The graph's communities", "Computed communities", "Types"
_GROUPINGS = {
    _OWN: overview.own_communities,
    _COMPUTED: overview.computed_communities,
    _TYPES: overview.types,
}
_EXPLANATIONS = {
    _OWN: "Each circle is one of the graph's own communities, at the top level.",
    _COMPUTED: "Each circle is a set of entities with many facts among them, named after its best-connected.",
    _TYPES: "Each circle is a type of entity.",
}
_HINT = "Its size shows how many entities it has, and a line the facts between two. Click one to open it."


class OverviewTab:
    """Nothing is worked out until the tab is in view."""

    def __init__(self, exploration: Exploration, visit: Visit) -> None:
        self._exploration, self._first, self._is_drawn = exploration, 0, False
        self._grouped = cache(lambda grouping: _GROUPINGS[grouping](exploration))
        self._picture = Picture(exploration, visit, self._receive)
        has_own = not exploration.snapshot.of_role("community").empty
        self._grouping = widgets.Dropdown(options=[name for name in _GROUPINGS if has_own or name != _OWN])
        self._back = button("Back to the overview", lambda: self._show(self._first))
        self._larger = button("Larger groups", lambda: self._show(self._first - _GROUPS))
        self._smaller = button("Smaller groups", lambda: self._show(self._first + _GROUPS))
        on_change(self._grouping, lambda: self._show(0))
        controls = row(html(text("Group by")), self._grouping, self._back, self._larger, self._smaller)
        self.widget = column(controls, self._picture.widget, style="overview")
        self._offer()

    @property
    def _groups(self) -> list[Group]:
        return self._grouped(self._grouping.value)

    @property
    def _page(self) -> list[Group]:
        return self._groups[self._first : self._first + _GROUPS]

    def _offer(self, back: bool = False, larger: bool = False, smaller: bool = False) -> None:
        for control, wanted in (self._back, back), (self._larger, larger), (self._smaller, smaller):
            show_if(control, wanted)

    def _receive(self, event: str, selected: str) -> None:
        role, *numbers = selected.split(" ")
        if event == "shown" and not self._is_drawn:
            self._is_drawn = True
            if self._grouping.value == _OWN and not self._groups:  # none of them has a member
                self._grouping.value = _COMPUTED
            else:
                self._show(0)
        elif event == "select":
            with working(self._picture.message, ""):
                if role == "group":
                    self._open(*map(int, numbers))
                elif role == "line":
                    self._explain(*map(int, numbers))
                else:
                    self._introduce()

    def _show(self, first: int) -> None:
        with working(self._picture.message, "Grouping the entities…"):
            self._first = min(max(first, 0), max(len(self._groups) - 1, 0) // _GROUPS * _GROUPS)
            page, network = self._page, self._picture.network
            pairs = rows(overview.facts_between(network, page), "first", "second")
            joined = Counter((first, second) for _, first, second in pairs)
            lines = dict(joined.most_common(_LINES))
            places = arranged(range(len(page)), lines, grid(len(page)))
            nodes = [self._node(number, places[number]) for number in range(len(page))]
            edges = [self._edge(*pair, facts, max(lines.values())) for pair, facts in lines.items()]
            self._picture.show_other(nodes, edges, self._caption(len(lines), len(joined)))
            self._offer(larger=self._first > 0, smaller=self._first + _GROUPS < len(self._groups))
            self._introduce()

    def _introduce(self) -> None:
        lines = (
            row(
                button(shortened(group.title, 120), partial(self._open, number), "link-button"),
                html(text(f"{len(group.members):,}", "quiet")),
                style="line",
            )
            for number, group in enumerate(self._page)
        )
        self._picture.tell(html(text(f"{_EXPLANATIONS[self._grouping.value]} {_HINT}", "quiet")), *lines)

    def _node(self, number: int, place: Place) -> Node:
        group, network = self._page[number], self._picture.network
        return Node(
            f"group {number}",
            group.title,
            counted(len(group.members), "entity", "entities"),
            12 + 44 * math.sqrt(len(group.members) / len(self._groups[0].members)),
            Counter(network.types.get(entity, "") for entity in group.members),
            Counter(network.findings.get(("entity", entity), [""])[0] for entity in group.members),
            place,
            style="group",
        )

    def _edge(self, first: int, second: int, facts: int, most: int) -> Edge:
        name = f"{self._page[first].title} — {self._page[second].title}"
        ends = f"line {first} {second}", f"group {first}", f"group {second}"
        return Edge(*ends, name, counted(facts, "fact"), width=1 + 5 * facts / max(most, 5), style="bowed")

    def _caption(self, lines: int, joined: int) -> str:
        page, total = self._page, len(self._groups)
        entities = counted(len(self._picture.network.degrees), "entity", "entities")
        if not page:
            return "There is nothing to draw."
        if len(page) == total:
            part = f"all {entities}, in {counted(total, 'group')}"
        else:
            which = f"groups {self._first + 1:,} to {self._first + len(page):,} of {total:,} by size"
            part = f"{which}, with {sum(len(group.members) for group in page):,} of the {entities}"
        strongest = f" Of the {joined:,} lines between them, the {lines} with the most facts are shown."
        return f"Drawn: {part}.{strongest if lines < joined else ''}"

    def _open(self, number: int) -> None:
        group = self._page[number]
        told: Properties = {}
        with working(self._picture.message, ""):
            told = {} if group.summary_in is None else self._exploration.properties(group.summary_in)
        introduction = text(group.title, "picture-title")
        introduction += text(counted(len(group.members), "entity", "entities"), "quiet")
        if summary := told.get("summary"):
            introduction += text(shortened(str(summary), 600), "picture-said")
        self._picture.show_group(group.members, introduction)
        self._offer(back=True)

    def _explain(self, first: int, second: int) -> None:
        network, pair = self._picture.network, [self._page[first], self._page[second]]
        joining = overview.facts_between(network, pair).index
        some = network.facts.loc[joining[:_EXAMPLES]]
        types = network.fact_types(some)
        names = [
            fact_name(network, start, types.get(n, ""), end) for n, start, end in rows(some, "start", "end")
        ]
        rest = len(joining) - len(names)
        self._picture.tell(
            html(
                text(
                    f"{counted(len(joining), 'fact')} between {pair[0].title} and {pair[1].title}",
                    "picture-title",
                ),
                *map(partial(text, style="picture-said"), names),
                text(f"and {rest:,} more", "quiet") if rest else "",
            )
        )
