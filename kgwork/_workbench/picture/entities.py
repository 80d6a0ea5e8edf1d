"""A picture of some entities and the facts among them, which grows, with what is selected beside it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count

import pandas as pd

from kgwork._api.exploring import Exploration
from kgwork._api.freshness import StaleError
from kgwork._api.network import Network, network_of
from kgwork._base.errors import KgworkError, counted
from kgwork._snapshot.columns import rows
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.parts import Widget, button, column, html, refill, row, text, working
from kgwork._workbench.picture import selection
from kgwork._workbench.picture.canvas import Canvas
from kgwork._workbench.picture.scenes import Edge, Node, Place, arranged, disc, ring, scene

PAGE = 20  # entities
_MOST_ENTITIES, _MOST_FACTS, _MOST_PARALLEL = 300, 900, 4
_HINT = "Click an entity or a fact to read about it. Double-click an entity to add its neighbours."


class Picture:
    """A canvas and its panel. `on_event` gets the events that are not about an entity or a fact."""

    def __init__(
        self, exploration: Exploration, visit: Visit, on_event: Callable[[str, str], object] | None = None
    ) -> None:
        self._exploration, self._visit, self._on_event = exploration, visit, on_event
        self._keys, self._key = count(), -1
        self._places: dict[int, Place | int | None] = {}  # or the entity beside which it goes
        self._centre: int | None = None
        self._members: Sequence[int] = ()  # what the picture is of: the centre's neighbours, or a group
        self._introduction = ""
        self._canvas, self._panel, self.message = Canvas(self._receive), column(), html()
        side = column(self.message, self._panel, style="picture-panel")
        self.widget = row(self._canvas, side, style="picture")

    @property
    def network(self) -> Network:
        return network_of(self._exploration)

    def show_around(self, entity: int) -> None:
        neighbours = self.network.neighbours(entity)
        first = self._arranged(neighbours[:PAGE], ring)
        self._start({entity: (0, 0), **first}, entity, neighbours, "")

    def show_group(self, members: Sequence[int], introduction: str) -> None:
        self._start(self._arranged(members[:PAGE], disc), None, members, introduction)

    def show_other(self, nodes: Sequence[Node], edges: Sequence[Edge], caption: str) -> None:
        self._places, self._key = {}, next(self._keys)
        self._canvas.value = scene(self._key, self.network, nodes, edges, caption)

    def tell(self, *parts: Widget) -> None:
        refill(self._panel, parts)

    def _arranged(self, entities: Sequence[int], shape: Callable[[int], list[Place]]) -> dict[int, Place]:
        links = [(start, end) for _, start, end in rows(self.network.facts_among(entities), "start", "end")]
        return arranged(entities, links, shape(len(entities)))

    def _start(
        self, places: Mapping[int, Place], centre: int | None, members: Sequence[int], introduction: str
    ) -> None:
        self._places, self._centre, self._members = dict(places), centre, members
        self._key, self._introduction = next(self._keys), introduction
        with working(self.message, ""):
            try:
                self._draw()
            except KgworkError as error:  # the last picture must not pass for this one
                self.show_other([], [], "Out of date" if isinstance(error, StaleError) else "")
                self.tell()
                if isinstance(error, StaleError):  # the dashboard's notice says so
                    return
                raise
            self._introduce()

    def _receive(self, event: str, selected: str) -> None:
        role, _, number = selected.partition(" ")
        if event == "shown" or not self._places:
            if self._on_event:
                self._on_event(event, selected)
            return
        with working(self.message, ""):
            if role == "entity" and event == "expand":
                self._expand(int(number))
            elif role == "entity":
                self._select(int(number))
            elif role == "fact":
                self.tell()
                self.tell(html(selection.of_fact(self._exploration, int(number))))
            else:
                self._introduce()

    def _introduce(self) -> None:
        noun = "member" if self._centre is None else "neighbour"
        more = self._offer(self._members, noun, self._grow)
        self.tell(html(self._introduction), row(*more), html(text(_HINT, "quiet picture-said")))

    def _select(self, entity: int) -> None:
        self.tell()  # so that an error is not shown above another entity
        opener = [] if entity == self._centre else [button("Open this entity", partial(self._visit, entity))]
        more = self._offer(self.network.neighbours(entity), "neighbour", partial(self._expand, entity))
        heading, details = selection.of_entity(self._exploration, entity)
        self.tell(html(heading), row(*opener, *more), html(details))

    def _next(self, entities: Sequence[int]) -> tuple[list[int], int]:
        """The next page of those that are not drawn, as far as there is room, and how many those are."""
        left = [entity for entity in entities if entity not in self._places]
        return left[: min(PAGE, _MOST_ENTITIES - len(self._places))], len(left)

    def _offer(self, entities: Sequence[int], noun: str, add: Callable[[], None]) -> list[Widget]:
        def click() -> None:
            with working(self.message, ""):
                add()

        page, left = self._next(entities)
        if not left:
            return []
        remaining = f"{counted(left, noun)} {'is' if left == 1 else 'are'} not drawn."
        if not page:
            remaining += " The picture is full: open an entity to go on from there."
        adder = [button(f"Add {counted(len(page), noun)}", click)] if page else []
        return [*adder, html(text(remaining, "quiet"))]

    def _grow(self) -> None:
        self._places |= dict.fromkeys(self._next(self._members)[0], self._centre)
        self._draw()
        self._introduce()

    def _expand(self, entity: int) -> None:
        self._places |= dict.fromkeys(self._next(self.network.neighbours(entity))[0], entity)
        self._draw()
        self._select(entity)

    def _draw(self) -> None:
        among = self.network.facts_among(self._places.keys())
        facts = self._thinned(among)
        nodes = [self._node(entity, place) for entity, place in self._places.items()]
        caption = self._caption(len(facts), len(among))
        self._canvas.value = scene(self._key, self.network, nodes, self._edges(facts), caption)

    def _thinned(self, facts: pd.DataFrame) -> pd.DataFrame:
        """Each entity keeps its tie to the earliest one drawn, whatever else is left out."""
        turn = {entity: number for number, entity in enumerate(self._places)}
        ends = pd.DataFrame({side: facts[side].map(turn) for side in ("start", "end")})
        pairs = pd.DataFrame({"early": ends.min(axis=1), "late": ends.max(axis=1)}).sort_values("early")
        pairs = pairs.groupby(["early", "late"]).head(_MOST_PARALLEL)
        order = pairs.groupby("late").cumcount().sort_values(kind="stable")
        return facts.loc[order.index[:_MOST_FACTS]]

    def _node(self, entity: int, place: Place | int | None) -> Node:
        network = self.network
        kind, degree = network.types.get(entity, ""), int(network.degrees.get(entity, 0))
        return Node(
            f"entity {entity}",
            network.names[entity],
            selection.type_and_degree(network, entity),
            min(12 + 2.5 * math.sqrt(degree), 38),
            {kind: 1},
            dict.fromkeys(network.findings.get(("entity", entity), [""]), 1),
            place if isinstance(place, tuple) else None,
            f"entity {place}" if isinstance(place, int) else None,
            "centre" if entity == self._centre else "",
        )

    def _edges(self, facts: pd.DataFrame) -> list[Edge]:
        network, types = self.network, self.network.fact_types(facts)
        said = selection.descriptions(self._exploration, facts.index.tolist())
        arrow = "" if network.profile.facts.undirected else "directed"
        return [
            Edge(
                f"fact {fact}",
                f"entity {start}",
                f"entity {end}",
                selection.fact_name(network, start, types.get(fact, ""), end),
                said.get(fact, ""),
                types.get(fact, ""),
                network.findings.get(("fact", fact), [""])[0],
                style=arrow if self._centre in (None, start, end) else f"{arrow} aside",
            )
            for fact, start, end in rows(facts, "start", "end")
        ]

    def _caption(self, drawn: int, facts: int) -> str:
        shown, total = len(self._places.keys() & self._members), len(self._members)
        noun = "member" if self._centre is None else "neighbour"
        part = f"its {counted(total, noun)}"
        if shown < total:
            part = (
                f"the {shown:,} best-connected of {part}" if self._has_best(shown) else f"{shown:,} of {part}"
            )
        if self._centre is not None:
            part = f"this entity, {part}" if total else "this entity, which has no neighbours"
        if others := len(self._places) - shown - (self._centre is not None):
            part += f", {counted(others, 'other entity', 'other entities')}"
        some = f"{drawn:,} of " if drawn < facts else ""
        return f"Drawn: {part}" + (f", and {some}the {counted(facts, 'fact')} among them." if facts else ".")

    def _has_best(self, shown: int) -> bool:
        return all(entity in self._places for entity in self._members[:shown])
