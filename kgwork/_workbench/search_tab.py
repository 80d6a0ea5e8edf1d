"""The dashboard's tab for searching the graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._api.searching import Searcher
from kgwork._base.errors import counted
from kgwork._report.excerpts import excerpt_html, marked_html
from kgwork._report.hits import NO_HIT, NO_SENTENCE, also_in, details_of, origin_of, title_of
from kgwork._report.words import shortened
from kgwork._search.hits import Hit, Identity
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.parts import Pages, Widget, button, column, html, on_change, row, text, working

_MOST_HITS = 48
_PLURALS = {"entity": "entities"} | {kind: f"{kind}s" for kind in ("fact", "chunk", "document", "template")}
_KINDS = {"Everything": (), "Entities": ("entity",), "Facts": ("fact",), "Text": ("chunk", "document")}


class SearchTab:
    def __init__(self, exploration: Exploration, visit: Visit) -> None:
        self._exploration, self._visit = exploration, visit
        self._searcher = Searcher(exploration.graph, exploration.scope)
        self._words = widgets.Text(placeholder="Search the graph, then press Enter", continuous_update=False)
        self._kind = widgets.Dropdown(options=list(_KINDS), layout={"width": "9rem"})
        self._message, self._notes = html(), html()
        self._hits = Pages(self._draw, 8)
        for control in self._words, self._kind:
            on_change(control, self._find)
        self.widget = column(row(self._words, self._kind), self._message, self._notes, self._hits.widget)

    def _find(self) -> None:
        self._hits.show([])
        self._notes.value = ""
        if self._words.value.strip():
            with working(self._message, "Searching…"), self._exploration.freshness.indexing():
                hits, counts, notes = self._searcher.find(
                    self._words.value, _MOST_HITS, kinds=_KINDS[self._kind.value]
                )
                warnings = "".join(text(note, "warning") for note in notes)
                self._notes.value = warnings + text(_tally(counts, len(hits)), "quiet")
                self._hits.show(list(zip(hits, details_of(hits), strict=True)))

    def _draw(self, page: Sequence[tuple[Hit, str]]) -> Iterator[Widget]:
        for hit, details in page:
            names = [self._link(*entity) for entity in hit.entities] or [_name(title_of(hit))]
            if hit.kind == "fact":
                names.insert(1, html(text("→", "quiet")))
            origin = also_in(hit) if hit.excerpt else origin_of(hit)
            about = html(text(" · ".join(filter(None, [details, origin])), "quiet"))
            said = f'<p class="quiet">Described as: {marked_html(hit.described)}</p>' if hit.described else ""
            evidence = excerpt_html(hit.excerpt) if hit.excerpt else text(NO_SENTENCE, "quiet")
            yield column(row(*names, about), html(evidence * (hit.kind != "template"), said), style="found")

    def _link(self, number: int, entity: Identity) -> Widget:
        node = self._exploration.number_of(entity, number)
        if node is None:
            return _name(entity.name)
        return button(entity.name, partial(self._visit, node), "link-button")


def _name(name: str) -> Widget:
    return html(text(shortened(name, 300), "strong"))


def _tally(counts: Counter[str], shown: int) -> str:
    if not counts:
        return NO_HIT
    found = ", ".join(counted(counts[kind], kind, own) for kind, own in _PLURALS.items() if counts[kind])
    return f"Found {found}." + f" These are the best {shown}." * (shown < counts.total())
