"""Stream the sources of what the sieve leaves, and keep only the elements that they do not bear out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, repeat

import numpy as np

from kgwork._base.arrays import Numbers, Places, in_order, joined, lists_by, numbers, pages
from kgwork._base.deferred import pd
from kgwork._base.progress import progress
from kgwork._checks.check import Examined
from kgwork._checks.text.descriptions import Description
from kgwork._checks.text.names import Name, forms_of
from kgwork._checks.text.passage import Passage
from kgwork._checks.text.sieve import ROLES, Sieve, prose_of
from kgwork._graph.model import Projection
from kgwork._graph.store import whole_pages
from kgwork._graph.values import Properties
from kgwork._provenance.edit_records import edits_in, set_by_hand
from kgwork._provenance.entity_records import ALIAS_PROPERTIES, aliases_of
from kgwork._snapshot.columns import having, rows
from kgwork._snapshot.disabled_sources import hidden_in, unquotable
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot

_SOURCES_AT_ONCE = 200  # the descriptions of all that cite them are in memory together


@dataclass(slots=True)
class Doubt:
    """What the sources so far lack of an entity or a fact."""

    named: list[int]  # the entity, or the fact's ends, as places among the entities
    missing: list[int]  # those whose name is not found
    descriptions: list[Description]
    is_described: bool = False
    sources: int = 0
    is_withheld: bool = False  # one of them must not be quoted
    words: set[str] = field(default_factory=set)  # of its names
    most_shared: int = -1  # of those, with one of the sources


class Comparison:
    def __init__(self, graph: Examined) -> None:
        self._graph, self._snapshot = graph, graph.snapshot
        self.sieve: Sieve | None = None  # a graph without text has none
        self.names: dict[int, list[Name]] = {}  # by their place, of the entities that were sought in a text
        self.doubts: dict[Element, Doubt] = {}
        self.described = 0  # how many had a description that could be judged
        self.withheld: set[int] = set()
        self.cited: set[int] = set()  # all the sources of entities and facts, with a text or without
        self._nearest: dict[Element, int] = {}
        # A framework that dates its facts has its model work out what "last year" was.
        self._with_numbers = self._snapshot.profile.validity is None

    def run(self) -> None:
        snapshot, graph = self._snapshot, self._graph
        specs = snapshot.profile.nodes.items()
        with_text = joined(having(snapshot.in_any_tenant(r), spec.text).index.to_numpy() for r, spec in specs)
        if not (len(with_text) or len(snapshot.of_role("chunk"))):
            return
        every = {role: in_order(snapshot.of_role(role).index.to_numpy()) for role in ROLES}
        citations = graph.ask(graph.rules.citations(every))
        self.cited = {source for own in citations.own.values() for source in pd.unique(own.values).tolist()}
        if not len(with_text):
            return
        self.withheld = unquotable(snapshot, hidden_in(snapshot))
        self.sieve = sieve = Sieve(graph.source_texts, every)
        left = list(sieve.run(citations, Places(with_text), Places(numbers(self.withheld))))
        del citations
        self._read(sieve, left)
        for role, sieved in sieve.by_role.items():
            own = {number: source for (kind, number), source in self._nearest.items() if kind == role}
            sieved.nearest[sieved.places(numbers(own))] = numbers(own.values())

    def _read(self, sieve: Sieve, left: Sequence[tuple[str, Numbers, Numbers]]) -> None:
        citers = {
            role: lists_by(
                joined(sources for own, _, sources in left if own == role),
                joined(elements for own, elements, _ in left if own == role),
            )
            for role in ROLES
        }
        sources, texts = np.union1d(*(own.keys for own in citers.values())), self._graph.source_texts
        aliased = having(self._snapshot.of_role("entity"), *ALIAS_PROPERTIES)
        aliases = {n: aliases_of(self._snapshot.profile, values) for n, values in rows(aliased, "properties")}
        with progress("Comparing with the text", len(sources), "sources") as bar:
            for page in (sources[part] for part in pages(len(sources), _SOURCES_AT_ONCE)):
                citing: dict[int, list[Element]] = defaultdict(list)
                waiting: dict[Element, Doubt] = {}
                for role, own in citers.items():
                    at, elements = own.items(page)
                    for source, number in zip(page[at].tolist(), elements.tolist(), strict=True):
                        citing[source].append((role, number))
                    new = [n for n in np.unique(elements).tolist() if (role, n) not in self._nearest]
                    waiting.update(self._begin(sieve, role, numbers(new), aliases))
                for source, text in texts.of_sources(page.tolist()):
                    if text.strip():
                        self._compare(source, Passage(text), citing[source], waiting)
                bar.update(len(page))

    def _compare(
        self, source: int, passage: Passage, citers: Sequence[Element], waiting: dict[Element, Doubt]
    ) -> None:
        is_named, is_withheld = _Named(self.names, passage), source in self.withheld
        for element in citers:
            if doubt := waiting.pop(element, None):
                self.described += doubt.is_described
            elif not (doubt := self.doubts.pop(element, None)):
                continue
            doubt.missing = list(filterfalse(is_named.__getitem__, doubt.missing))
            if doubt.descriptions:
                doubt.descriptions = [part for part in doubt.descriptions if not part.is_found_with(passage)]
            if not (doubt.missing or doubt.descriptions):
                self._nearest[element] = source
                continue
            if not doubt.sources:
                doubt.words.update(*(self.names[entity][0].words for entity in doubt.named))
            shared = len(doubt.words & passage.words)
            if shared >= doubt.most_shared:
                doubt.most_shared, self._nearest[element] = shared, source
            doubt.sources += 1
            doubt.is_withheld |= is_withheld
            self.doubts[element] = doubt

    def _begin(
        self, sieve: Sieve, role: str, elements: Numbers, aliases: Mapping[int, Sequence[str]]
    ) -> Iterator[tuple[Element, Doubt]]:
        sieved, names = sieve.by_role[role], self.names
        places = sieved.places(elements)
        every = sieved.named(places)
        new = numbers({entity for named in every for entity in named}.difference(names.keys()))
        entities = sieve.by_role["entity"].elements[new].tolist()
        for place, entity, name in zip(new.tolist(), entities, sieve.written(new), strict=True):
            names[place] = forms_of(name, aliases.get(entity, ()))
        prose = dict(
            _read_prose(self._graph.source_texts, role, elements[sieved.is_described[places]].tolist())
        )
        comparable = sieved.is_comparable[places].tolist()
        for number, named, is_comparable in zip(elements.tolist(), every, comparable, strict=True):
            descriptions = []
            if parts := prose.get(number):
                words = [word for entity in named for word in names[entity][0].all_words]
                for part in parts:
                    if (description := Description(part, words, self._with_numbers)).can_be_judged:
                        descriptions.append(description)
            yield (
                (role, number),
                Doubt(named, named if is_comparable else [], descriptions, bool(descriptions)),
            )


class _Named(dict[int, bool]):
    """Whether a passage names an entity, which each of its facts asks again."""

    def __init__(self, names: Mapping[int, list[Name]], passage: Passage) -> None:
        self._names, self._passage = names, passage

    def __missing__(self, entity: int) -> bool:
        self[entity] = found = any(map(Name.is_in, self._names[entity], repeat(self._passage)))
        return found


def _read_prose(texts: SourceTexts, role: str, elements: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
    wanted = Projection(prose_of(texts.snapshot, role))
    for page in whole_pages(elements):
        with texts.open_store() as store, store.read() as transaction:
            found = (transaction.relationships if role == "fact" else transaction.nodes)(page, wanted)
        for stored in found:
            yield stored.id, _parts(texts.snapshot, (role, stored.id), stored.properties)


def _parts(snapshot: GraphSnapshot, element: Element, prose: Properties) -> list[str]:
    """Where the store joins what each chunk gave, one part may be invented among many that are not."""
    if element in snapshot.by_hand:
        values = snapshot.properties_of(element)
        is_added = any(record.added for record in edits_in(values))
        prose = {} if is_added else {name: prose[name] for name in prose.keys() - set_by_hand(values)}
    texts, merge = [text for text in prose.values() if isinstance(text, str)], snapshot.profile.merge
    return [part for text in texts for part in text.split(merge.separator)] if merge.joined_lists else texts
