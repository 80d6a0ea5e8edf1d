"""The dashboard's search: each hit with the sentence that supports it."""

from collections.abc import Iterator, Sequence
from functools import partial
from html import escape

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._api.searching import hits_in
from kgwork._report.words import hit_details, hit_origin, shortened
from kgwork._search.hits import Hit
from kgwork._workbench.parts import Pages, Widget, button, column, html, on_change, row, text, working
from kgwork._workbench.tabs import Visit

_MOST_HITS = 50


class SearchTab:
    def __init__(self, seen: Exploration, visit: Visit) -> None:
        self._seen, self._visit = seen, visit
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
                hits, notes = hits_in(self._seen.graph, self._words.value, _MOST_HITS)
                nothing = "" if hits else text("No hit has all these words.", "quiet")
                self._notes.value = "".join(text(note, "warning") for note in notes) + nothing
                self._hits.show(hits)

    def _draw(self, page: Sequence[tuple[int, Hit]]) -> Iterator[Widget]:
        for node, hit in page:
            if self._seen.is_entity(node, hit.id):
                name = button(hit.name, partial(self._visit, node), "link-button")
            else:
                name = html(text(shortened(hit.name, 300)))
            about = html(text(f"{hit_details(hit)} · {hit_origin(hit)}", "quiet"))
            said = escape(shortened(hit.sentence, 2000) or "No sentence is recorded.")
            yield column(row(name, about), html(f"<blockquote>{said}</blockquote>"), style="found")
