"""The choice of a graph, and the dashboard of the one that is open."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import ipywidgets as widgets
from IPython import get_ipython

from kgwork._api.reading import Scope
from kgwork._base.errors import KgworkError
from kgwork._base.files import plain_os_errors
from kgwork._graph.connect import default_graph, locate, written_as
from kgwork._workbench.dashboard import Dashboard
from kgwork._workbench.nearby_graphs import Found, nearby_graphs, short_name
from kgwork._workbench.parts import (
    Pages,
    Widget,
    button,
    column,
    framed,
    html,
    refill,
    row,
    show_if,
    text,
    working,
)

_TO_A_PAGE, _ALSO_SHOWN = 8, 4
_NONE_FOUND = (
    "No graph was found in or beside this folder. Give the path of a LightRAG or GraphRAG folder or of a "
    "graph file below. For Neo4j, put NEO4J_URI, NEO4J_USERNAME and NEO4J_PASSWORD in a file named .env. "
    "For a sample to try, run `kgwork demo` in a terminal here. Then press Look again."
)
_OPTIONS = {
    "Profile": "A name or a TOML file",
    "Sources": "A folder or postgresql://…",
    "Tenant": "A group or workspace",
}


class GraphChoice:
    def __init__(self, graph: str | None, scope: Scope, edits: Path) -> None:
        self._edits, self._graph = edits, ""
        self._owner: tuple[str, str | None] | None = None  # the graph and tenant that `edits` is for
        self._message, self._dashboard, self._also = html(), column(), row()
        self._found = Pages(self._draw, _TO_A_PAGE, _NONE_FOUND)
        self._path = widgets.Text(placeholder="The path of a folder or a graph file, or neo4j://…")
        self._path.on_msg(self._on_enter)
        self._options = [
            widgets.Text(str(value or ""), description=title, placeholder=hint)
            for (title, hint), value in zip(_OPTIONS.items(), scope, strict=True)
        ]
        self._back = button("Back to the dashboard", partial(self._turn, choosing=False))
        self._choice = column(
            row(
                html(text("Choose a graph", "heading")),
                row(self._back, button("Look again", self._choose)),
                style="ends",
            ),
            self._found.widget,
            row(self._path, button("Open", self._open_typed, button_style="primary"), style="ruled"),
            html(text("You can leave the next three empty, unless kgwork asks for one.", "quiet")),
            row(*self._options),
            style="graph-choice",
        )
        self.widget = framed(column(self._choice, self._also, self._message, self._dashboard))
        self._start(graph, scope)

    def _start(self, graph: str | None, scope: Scope) -> None:
        found = [] if graph else nearby_graphs()
        self._found.show(found)
        self._turn(choosing=True)
        asked_for = graph or default_graph()
        if owner := asked_for or (len(found) == 1 and found[0].location):
            self._owner = written_as(owner), scope.tenant
        is_obvious = len(found) == 1 or (found and found[0].has_runs)
        if not (first := asked_for or (is_obvious and found[0].location)):
            return
        try:
            with plain_os_errors():
                self._show(first, scope)
        except KgworkError as error:
            if asked_for and not _is_attended():
                raise
            self._choose()
            self._message.value = text(error, "bad")
            return
        if others := [one.location for one in found if written_as(one.location) != self._graph]:
            links = (self._link(location) for location in others[:_ALSO_SHOWN])
            more = [button("More…", self._choose, "link-button")] * (len(others) > _ALSO_SHOWN)
            refill(self._also, [html(text("Also found:", "quiet")), *links, *more])

    def _choose(self) -> None:
        refill(self._also, [])
        self._turn(choosing=True)
        with working(self._message, "Looking for graphs…"):
            self._found.show(nearby_graphs())

    def _turn(self, *, choosing: bool) -> None:
        self._message.value = ""
        show_if(self._choice, choosing)
        show_if(self._dashboard, not choosing)
        show_if(self._back, self._graph)

    def _draw(self, page: Sequence[Found]) -> Iterator[Widget]:
        for found in page:
            is_open = written_as(found.location) == self._graph
            about = found.kind + ", has runs" * found.has_runs + ", open now" * is_open
            yield row(self._link(found.location), html(text(about, "quiet")), style="line")

    def _link(self, location: str) -> Widget:
        return button(short_name(location), partial(self._open, location), "link-button", tooltip=location)

    def _on_enter(self, _: Widget, content: dict[str, str], __: object) -> None:
        if content.get("event") == "submit":
            self._open_typed()

    def _open_typed(self) -> None:
        if typed := self._path.value.strip().strip("\"'"):  # a file manager copies a path with quotes
            self._open(typed)
        else:
            self._message.value = text("Type a path first, or choose a graph from the list.", "bad")

    def _open(self, location: str) -> None:
        """If it cannot be opened, the dashboard that is open stays."""
        refill(self._also, [])
        self._turn(choosing=True)  # a refusal may name its fields
        with working(self._message, "Reading the graph…"):
            self._show(location, Scope(*(field.value.strip() or None for field in self._options)))

    def _show(self, location: str, scope: Scope) -> None:
        if "://" not in location and not os.path.exists(os.path.expanduser(location)):
            raise KgworkError(f"There is no file or folder {location}. A path starts from {Path.cwd()}.")
        opened = written_as(location), scope.tenant
        # Which of several graphs opens first changes with the newest run, so `edits` is for none of them.
        owner = self._owner or (None if self._found.items[1:] else opened)
        edits = self._edits if opened == owner else _own_edits(self._edits, *opened)
        refill(self._dashboard, [Dashboard(locate(location), scope, edits, self._choose).widget])
        self._graph, self._owner = written_as(location), owner
        for field in self._path, *self._options:  # they were this graph's, and would not fit the next
            field.value = ""
        self._turn(choosing=False)


def _own_edits(edits: Path, graph: str, tenant: str | None) -> Path:
    """A file beside `edits`. An edit names no graph, so two that shared a file would get each other's."""
    name = " ".join(filter(None, [short_name(graph), tenant]))
    words, digest = "-".join(re.findall(r"\w+", name))[-40:], hashlib.sha256(os.fsencode(name)).hexdigest()
    return edits.with_name(f"{edits.stem}-{words}-{digest[:6]}{edits.suffix}")


def _is_attended() -> bool:
    """Whether a person runs the cell, and can choose another graph. Under papermill a mistake must fail."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))
