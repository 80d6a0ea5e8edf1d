"""The sources of an entity to tick for a split, each with its sentence on the entity."""

from collections.abc import Iterator, Sequence

import ipywidgets as widgets

from kgwork._base.errors import KgworkError
from kgwork._report.excerpts import excerpt_html
from kgwork._workbench.clickable import Parts
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.parts import column, on_change, row, show_if, text
from kgwork._workbench.table import Column, Table, Ticks


class SplitSources:
    def __init__(self, terms: Terms, entity: int) -> None:
        self._terms, self._snapshot, self._entity = terms, terms.snapshot, entity
        self._sources = _sources_of(terms, entity)
        ways = [(f"By {way[:-1]}", way) for way, sources in self._sources.items() if len(sources) > 1]
        if not ways:
            profile = terms.snapshot.profile
            if profile.has_outside_sources and not terms.snapshot.in_any_tenant("chunk").size:
                raise KgworkError("A split needs the chunks, which are outside this graph. Give `sources`.")
            source = "document" if profile.is_own_schema else "source"
            raise KgworkError(f"A split divides an entity by {source}, and this one records fewer than two.")
        self._way = widgets.Dropdown(options=ways)
        self._ticks = Ticks(self._name, lambda: None)
        columns = (
            self._ticks.column,
            Column("Source", self._name, width="25%"),
            Column("What it says", cells=self._said),
        )
        self._table = Table(columns, ("source", "sources"), 5)
        on_change(self._way, self._list)
        show_if(self._way, len(ways) > 1)
        self.widget = column(row(self._way), self._table.widget)
        self._list()

    def chosen(self) -> tuple[str, list[str]]:
        """The edit's key, and its value."""
        way, ticked = self._way.value, self._ticks.ticked
        if not 0 < len(ticked) < len(self._sources[way]):
            raise KgworkError(f"Tick the {way} that are about the other one, and leave at least one.")
        return way, [str(self._snapshot.keys[n]) if way == "chunks" else self._terms.name(n) for n in ticked]

    def _list(self) -> None:
        self._ticks.set([])
        self._table.show(sorted(self._sources[self._way.value], key=self._name))

    def _name(self, source: int) -> str:
        inventory = self._terms.inventory
        return inventory.document_names(inventory.documents_of(source)) or self._snapshot.names[source]

    def _said(self, page: Sequence[int]) -> Iterator[Parts]:
        for excerpt in self._terms.exploration.excerpts_in(self._entity, page):
            yield [excerpt_html(excerpt) if excerpt else text("It holds no text.", "quiet")]


def _sources_of(terms: Terms, entity: int) -> dict[str, list[int]]:
    """For each key that a split takes."""
    exploration, snapshot, element = terms.exploration, terms.snapshot, ("entity", entity)
    cited = sorted(set(exploration.source_texts.sources([element])[element]) - exploration.hidden.nodes)
    documents = [node for node in cited if snapshot.roles[node] == "document"]
    documents += [document for node in cited for document in exploration.documents_of.get(node, ())]
    keyed = [node for node in cited if snapshot.roles[node] == "chunk" and snapshot.keys[node]]
    return {
        "chunks": [] if snapshot.profile.is_own_schema else keyed,
        "documents": [*dict.fromkeys(documents)],
    }
