"""The sources of an entity to tick for a split, each with the words around the entity's name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape

import ipywidgets as widgets

from kgwork._base.errors import KgworkError
from kgwork._base.mentions import Mentions
from kgwork._report.words import shortened
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.parts import Ticks, column, on_change, show_if, text

_AROUND = 130  # characters
_MOST_PLACES = 3  # in one source
_MOST_READ = 20  # chunks of one document


class SplitSources:
    def __init__(self, terms: Terms, entity: int) -> None:
        self._terms, self._snapshot = terms, terms.snapshot
        self._mentions = Mentions([terms.snapshot.names[entity]])
        self._sources = _sources_of(terms, entity)
        ways = [(f"By {way[:-1]}", way) for way, sources in self._sources.items() if len(sources) > 1]
        if not ways:
            profile = terms.snapshot.profile
            if profile.has_outside_sources and not terms.snapshot.in_any_tenant("chunk").size:
                raise KgworkError("A split needs the chunks, which are outside this graph. Give `sources`.")
            source = "document" if profile.is_own_schema else "source"
            raise KgworkError(f"A split divides an entity by {source}, and this one records fewer than two.")
        self._way = widgets.Dropdown(options=ways)
        self._ticks = Ticks(self._describe, 5)
        on_change(self._way, self._list)
        show_if(self._way, len(ways) > 1)
        self.widget = column(self._way, self._ticks.widget)
        self._list()

    def chosen(self) -> tuple[str, list[str]]:
        """The edit's key, and its value."""
        way, ticked = self._way.value, self._ticks.ticked
        if not 0 < len(ticked) < len(self._sources[way]):
            raise KgworkError(f"Tick the {way} that are about the other one, and leave at least one.")
        return way, [str(self._snapshot.keys[n]) if way == "chunks" else self._terms.name(n) for n in ticked]

    def _list(self) -> None:
        self._ticks.clear()
        self._ticks.show(list(self._sources[self._way.value]))

    def _describe(self, page: Sequence[int]) -> Iterator[str]:
        names, sources = self._snapshot.names, self._sources[self._way.value]
        wanted = sorted({part for source in page for part in sources[source][:_MOST_READ]})
        texts = dict(self._terms.exploration.source_texts.of_sources(wanted))
        for source in page:
            within = [
                names[d] for d, parts in self._sources["documents"].items() if source in parts and d != source
            ]
            title = text(shortened(", ".join([*within, names[source]]), 300), "quiet")
            said = " … ".join(texts[part] for part in sources[source] if part in texts)
            yield f"{title}<blockquote>{snippet(said, self._mentions)}</blockquote>"


def _sources_of(terms: Terms, entity: int) -> dict[str, dict[int, list[int]]]:
    """For each key that a split takes: the sources, each with the nodes that hold its text."""
    exploration, snapshot, element = terms.exploration, terms.snapshot, ("entity", entity)
    cited = set(exploration.source_texts.sources([element])[element]) - exploration.hidden.nodes
    documents = defaultdict(list, {n: [n] for n in sorted(cited) if snapshot.roles[n] == "document"})
    for document, chunks in exploration.assessment.rules.chunks_by_document().items():
        if own := cited.intersection(chunks):
            documents[document] += sorted(own)
    keyed = (node for node in sorted(cited) if snapshot.roles[node] == "chunk" and snapshot.keys[node])
    return {
        "chunks": {} if snapshot.profile.is_own_schema else {n: [n] for n in keyed},
        "documents": documents,
    }


def snippet(said: str, mentions: Mentions) -> str:
    """As HTML. A text that lacks the name shows its beginning."""
    said, shown, end = " ".join(said.split()), list[str](), 0
    for start, stop in mentions.spans(said):
        if start >= end and len(shown) < _MOST_PLACES:
            first, end = max(start - _AROUND, end), stop + _AROUND
            before, name, after = map(escape, (said[first:start], said[start:stop], said[stop:end]))
            shown.append(f"{'…' * bool(first)}{before}<b>{name}</b>{after}{'…' * (end < len(said))}")
    return "\n".join(shown) or escape(shortened(said, 2 * _AROUND)) or "It holds no text."
