"""Stream the sources once, and keep only the elements that their text has not yet borne out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, repeat

from kgwork._base.progress import progress
from kgwork._checks.text.descriptions import Description
from kgwork._checks.text.name_index import sources_naming
from kgwork._checks.text.names import Name, forms_of
from kgwork._checks.text.passage import Passage
from kgwork._graph.model import Projection
from kgwork._graph.store import whole_pages
from kgwork._graph.values import Properties
from kgwork._provenance.edit_records import edits_in, set_by_hand
from kgwork._provenance.entity_records import ALIAS_PROPERTIES, aliases_of
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import Element, GraphSnapshot, rows

_SOURCES_AT_ONCE = 200  # the descriptions of all that cite them are in memory together
_ROLES = "entity", "fact"


@dataclass(slots=True)
class Doubt:
    """What the sources so far lack of an entity or a fact."""

    named: list[int]  # the entity, or the fact's ends
    missing: list[int]  # those whose name is not found
    descriptions: list[Description]
    is_described: bool = False
    sources: list[int] = field(default_factory=list)
    words: set[str] = field(default_factory=set)  # of its names
    most_shared: int = -1  # of those, with one of the sources


class Comparison:
    def __init__(self, texts: SourceTexts) -> None:
        self._texts, self._snapshot = texts, texts.snapshot
        self.names: dict[int, list[Name]] = {}
        self.doubts: dict[Element, Doubt] = {}
        self.examined: Counter[str] = Counter()  # by role, and "description"
        self.nearest: dict[Element, int] = {}  # the source that bears each out, or else comes closest
        self.cited: set[int] = set()  # all the sources of entities and facts, with a text or without
        self._with_text: set[int] = set()
        self._ends: dict[int, tuple[int, ...]] = {}
        self._by_hand: set[Element] = set()
        # A framework that dates its facts has its model work out what "last year" was.
        self._with_numbers = self._snapshot.profile.validity is None

    def run(self) -> None:
        cited = _cited(self._texts, self.cited)
        if not cited:
            return
        self.names = dict(_names(self._snapshot))
        self._with_text = {number for role, number in cited if role == "entity"}
        facts = rows(self._snapshot.facts, "start", "end")
        self._ends = {fact: (start,) if start == end else (start, end) for fact, start, end in facts}
        self._by_hand = self._snapshot.by_hand
        described, citers = _with_prose(self._snapshot, cited), defaultdict(list)
        for element in self._not_plainly_named(cited, described):
            for source in cited[element]:
                citers[source].append(element)
        sources = sorted(citers)
        del cited
        with progress("Comparing with the text", len(sources), "sources") as bar:
            for first in range(0, len(sources), _SOURCES_AT_ONCE):
                page = sources[first : first + _SOURCES_AT_ONCE]
                new = {element for source in page for element in citers[source]}.difference(self.nearest)
                prose = dict(_read_prose(self._texts, new & described))
                for source, text in self._texts.of_sources(page):
                    if text.strip():
                        self._compare(source, Passage(text), citers[source], prose)
                bar.update(len(page))

    def _not_plainly_named(
        self, cited: Mapping[Element, Collection[int]], described: set[Element]
    ) -> Iterator[Element]:
        """The others have no description, and a source that has each name as it is. That settles them."""
        plain = {element for element in cited.keys() - described if self._is_comparable(element)}
        names = {entity: self.names[entity][0] for element in plain for entity in self.named_by(element)}
        sources = sorted(set[int]().union(*map(cited.__getitem__, plain)))
        naming = sources_naming(names, self._texts.of_sources(sources))
        for element, own in cited.items():
            found = (
                [naming[end].intersection(own) for end in self.named_by(element)] if element in plain else []
            )
            if found and all(found):
                self.examined[element[0]] += 1
                self.nearest[element] = max(map(min, found))
            else:
                yield element

    def _compare(
        self, source: int, passage: Passage, citers: Sequence[Element], prose: Mapping[Element, list[str]]
    ) -> None:
        is_named = _Named(self.names, passage)
        for element in citers:
            doubt = self.doubts.pop(element, None) if element in self.nearest else self._begin(element, prose)
            if doubt is None:
                continue
            doubt.missing = list(filterfalse(is_named.__getitem__, doubt.missing))
            if doubt.descriptions:
                doubt.descriptions = [part for part in doubt.descriptions if not part.is_found_with(passage)]
            if not (doubt.missing or doubt.descriptions):
                self.nearest[element] = source
                continue
            if not doubt.sources:
                doubt.words.update(*(self.names[entity][0].words for entity in doubt.named))
            shared = len(doubt.words & passage.words)
            if shared >= doubt.most_shared:
                doubt.most_shared, self.nearest[element] = shared, source
            doubt.sources.append(source)
            self.doubts[element] = doubt

    def named_by(self, element: Element) -> list[int]:
        """The entity, or the fact's ends."""
        role, number = element
        return list(filter(self.names.__contains__, self._ends[number] if role == "fact" else (number,)))

    def _is_comparable(self, element: Element) -> bool:
        """A fact that records no source takes those of its ends, and one of them may have lost its own."""
        named = self.named_by(element)
        return bool(named) and self._with_text.issuperset(named) and element not in self._by_hand

    def _begin(self, element: Element, prose: Mapping[Element, list[str]]) -> Doubt:
        role, names, named = element[0], self.names, self.named_by(element)
        is_comparable = self._is_comparable(element)
        self.examined[role] += is_comparable
        descriptions = []
        if parts := prose.get(element):
            words = [word for entity in named for word in names[entity][0].all_words]
            for part in parts:
                if (description := Description(part, words, self._with_numbers)).can_be_judged:
                    descriptions.append(description)
            self.examined["description"] += bool(descriptions)
        return Doubt(named, named if is_comparable else [], descriptions, bool(descriptions))


class _Named(dict[int, bool]):
    """Whether a passage names an entity, which each of its facts asks again."""

    def __init__(self, names: Mapping[int, list[Name]], passage: Passage) -> None:
        self._names, self._passage = names, passage

    def __missing__(self, entity: int) -> bool:
        self[entity] = found = any(map(Name.is_in, self._names[entity], repeat(self._passage)))
        return found


def _cited(texts: SourceTexts, every: set[int]) -> dict[Element, Collection[int]]:
    """The sources that have a text. The scan has noted which do, and `every` gets the others too."""
    snapshot = texts.snapshot
    with_text = {
        source
        for role, spec in snapshot.profile.nodes.items()
        if spec.text
        for source, values in rows(snapshot.in_any_tenant(role), "properties")
        if spec.text in values
    }
    if not (with_text or len(snapshot.of_role("chunk"))):
        return {}
    elements = [(role, n) for role in _ROLES for n in snapshot.of_role(role).index.tolist()]
    cited = texts.sources(elements)
    every.update(*cited.values())
    # Most cite nothing else, and a copy of each one's would double the memory.
    return {
        element: own
        for element, sources in cited.items()
        if (own := sources if with_text.issuperset(sources) else with_text.intersection(sources))
    }


def _names(snapshot: GraphSnapshot) -> Iterator[tuple[int, list[Name]]]:
    """A key that only stands in for a missing name would be in no text."""
    profile = snapshot.profile
    naming = profile.nodes["entity"].name or profile.nodes["entity"].key
    for entity, values in rows(snapshot.of_role("entity"), "properties"):
        if name := first_key(values, naming):
            has_aliases = not values.keys().isdisjoint(ALIAS_PROPERTIES)
            yield entity, forms_of(str(name[1]), aliases_of(profile, values) if has_aliases else ())


def _prose_of(snapshot: GraphSnapshot, role: str) -> frozenset[str]:
    """Keywords are the model's own by design."""
    return frozenset(snapshot.profile.prose_of(role)) - {snapshot.profile.facts.keywords}


def _with_prose(snapshot: GraphSnapshot, elements: Collection[Element]) -> set[Element]:
    having: set[Element] = set()
    for role in _ROLES:
        names, own = _prose_of(snapshot, role), [number for kind, number in elements if kind == role]
        known = (snapshot.relationships if role == "fact" else snapshot.nodes)["properties"].loc[own]
        having.update(
            (role, number)
            for number, values in zip(own, known.tolist(), strict=True)
            if not names.isdisjoint(values)
        )
    return having


def _read_prose(texts: SourceTexts, elements: Collection[Element]) -> Iterator[tuple[Element, list[str]]]:
    snapshot = texts.snapshot
    for role in _ROLES:
        names = _prose_of(snapshot, role)
        for page in whole_pages(sorted(number for kind, number in elements if kind == role)):
            with texts.open_store() as store, store.read() as transaction:
                read = transaction.relationships if role == "fact" else transaction.nodes
                found = read(page, Projection(names))
            for stored in found:
                yield (element := (role, stored.id)), _parts(snapshot, element, stored.properties)


def _parts(snapshot: GraphSnapshot, element: Element, prose: Properties) -> list[str]:
    """Where the store joins what each chunk gave, one part may be invented among many that are not."""
    if element in snapshot.by_hand:
        values = snapshot.properties_of(element)
        is_added = any(record.added for record in edits_in(values))
        prose = {} if is_added else {name: prose[name] for name in prose.keys() - set_by_hand(values)}
    texts, merge = [text for text in prose.values() if isinstance(text, str)], snapshot.profile.merge
    return [part for text in texts for part in text.split(merge.separator)] if merge.joined_lists else texts
