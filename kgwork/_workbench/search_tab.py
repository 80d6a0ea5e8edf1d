"""The dashboard's tab for searching the graph."""

from collections.abc import Iterator, Sequence
from functools import partial
from html import escape

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._api.searching import hits_in
from kgwork._report.words import (
    brief,
    hit_details,
    hit_origin,
    hit_text,
    shortened,
)
from kgwork._search.hits import Hit
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.parts import (
    Pages,
    Widget,
    button,
    column,
    html,
    on_change,
    row,
    text,
    working,
)

_MOST_HITS = 50


class SearchTab:
    def __init__(self, exploration: Exploration, visit: Visit) -> None:
        self._exploration, self._visit = exploration, visit
        self._words = widgets.Text(placeholder="Search the graph, then press Enter", continuous_update=False)
        self._message, self._notes = html(), html()
        self._hits = Pages(self._draw, 8)
        on_change(self._words, self._find)
        self.widget = column(self._words, self._message, self._notes, self._hits.widget)

    def _find(self) -> None:
        self._hits.show([])
        self._notes.value = ""
        if self._words.value.strip():
            with working(self._message, "Searching…"):
                hits, notes = hits_in(
                    self._exploration.graph, self._words.value, _MOST_HITS, None, self._exploration.scope
                )
                nothing = "" if hits else text("No hit has all these words.", "quiet")
                self._notes.value = "".join(text(note, "warning") for note in notes) + nothing
                self._hits.show(hits)

    def _draw(self, page: Sequence[tuple[int, Hit]]) -> Iterator[Widget]:
        for node, hit in page:
            if self._exploration.shows(node, hit):
                name = button(hit.name, partial(self._visit, node), "link-button")
            else:
                name = html(text(shortened(brief(hit.name), 300)))
            about = html(text(f"{hit_details(hit)} · {hit_origin(hit)}", "quiet"))
            said = escape(shortened(hit_text(hit), 2000))
            yield column(row(name, about), html(f"<blockquote>{said}</blockquote>"), style="found")
