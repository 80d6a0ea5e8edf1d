"""The sentences of its sources that an entity, a fact or a claim rests on."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from kgwork._base.excerpts import Excerpt, IndexedText
from kgwork._base.stop import checkpoint
from kgwork._graph.model import Node, Projection, Relationship, Subgraph
from kgwork._graph.values import Properties
from kgwork._provenance.entity_records import aliases_of
from kgwork._rules.forget_names import names_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.disabled_sources import Hidden, unquotable
from kgwork._snapshot.requests import Asking, ReadElements, ReadTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot

_SOURCES_TO_AN_EXCERPT = 12  # a hub cites thousands, and one of the first few nearly always names it
_SOURCES_AT_ONCE = 200


class Sought(NamedTuple):
    """What to find a sentence on, and where."""

    spellings: Sequence[Sequence[str]]  # of the entity, or of each end of the fact
    about: str
    sources: Collection[int]
    is_quote: bool = False  # `about` is the very sentence, as a judge chose it


def sought_for(rules: Rules, hidden: Hidden, elements: Collection[Element]) -> Asking[dict[Element, Sought]]:
    """Of the entities, facts and claims among these."""
    snapshot = rules.snapshot
    wanted = {
        (role, number)
        for role, number in elements
        if role in ("entity", "fact", "claim")
        and number not in (hidden.facts if role == "fact" else hidden.nodes)
    }
    if not wanted:
        return {}
    cited = yield from rules.sources_of(wanted)
    prose = frozenset(name for role in ("entity", "claim") for name in snapshot.profile.prose_of(role))
    nodes, facts = ([n for role, n in wanted if (role == "fact") is kind] for kind in (False, True))
    read: Subgraph = yield ReadElements(nodes, Projection(prose), facts)
    stored: dict[Element, Node | Relationship] = {snapshot.element(node.id): node for node in read.nodes}
    stored |= {("fact", fact.id): fact for fact in read.relationships}
    return {
        element: Sought(
            _spellings(snapshot, element),
            _about(snapshot, element, stored[element].properties if element in stored else {}),
            cited.get(element, ()),
        )
        for element in wanted
    }


def excerpts_for(
    rules: Rules, hidden: Hidden, sought: Sequence[Sought], limit: int = 1
) -> Asking[list[list[Excerpt]]]:
    """For each of these, the best sentence of up to `limit` documents, the best first."""
    withheld = unquotable(rules.snapshot, hidden)
    documents = document_names(rules, {source for own in sought for source in own.sources} - withheld)
    askers = defaultdict(list)
    for place, own in enumerate(sought):
        for source in _spread(own.sources, documents, limit * _SOURCES_TO_AN_EXCERPT):
            askers[source].append(place)
    best: list[dict[str, tuple[float, Excerpt]]] = [{} for _ in sought]
    sources = sorted(askers, key=abs)
    for first in range(0, len(sources), _SOURCES_AT_ONCE):
        texts: dict[int, str] = yield ReadTexts(sources[first : first + _SOURCES_AT_ONCE])
        for source, text in texts.items():
            checkpoint()
            sentences, document = IndexedText(text), documents[source]
            for place in askers[source]:
                spellings, about, _, is_quote = sought[place]
                names, ends = dict.fromkeys(chain(*spellings)), spellings if len(spellings) > 1 else ()
                match, known = sentences.best(names, about, is_quote=is_quote), best[place]
                if match and (document not in known or match.score > known[document][0]):
                    known[document] = match.score, sentences.excerpt(match, document, ends)
    return [
        [excerpt for _, excerpt in sorted(own.values(), key=lambda pair: -pair[0])[:limit]] for own in best
    ]


def document_names(rules: Rules, sources: Collection[int]) -> dict[int, str]:
    """What a reader knows each source by: the name of its document, or else of the file that it records."""
    snapshot, owned = rules.snapshot, rules.chunks_by_document().items() if sources else ()
    documents = {chunk: document for document, own in owned for chunk in own if chunk in sources}

    def name(source: int) -> str:
        document = documents.get(source, source)
        is_key = snapshot.names[document] == snapshot.keys[document]
        files = names_of(snapshot, source) - {snapshot.names[document]} if is_key else ()
        return max(sorted(files), key=len, default=snapshot.names[document])

    return {source: name(source) for source in sources}


def _spread(sources: Collection[int], documents: Mapping[int, str], most: int) -> list[int]:
    """The documents take turns."""
    by_document = defaultdict(list)
    for source in sorted(filter(documents.__contains__, sources), key=abs):
        by_document[documents[source]].append(source)
    turns = chain.from_iterable(zip_longest(*by_document.values()))
    return list(islice((source for source in turns if source is not None), most))


def _spellings(snapshot: GraphSnapshot, element: Element) -> list[list[str]]:
    role, number = element
    nodes = (snapshot.fact[number].start, snapshot.fact[number].end) if role == "fact" else (number,)
    return [
        [snapshot.names[node], *aliases_of(snapshot.profile, snapshot.properties[node])] for node in nodes
    ]


def _about(snapshot: GraphSnapshot, element: Element, properties: Properties) -> str:
    role, number = element
    said = [properties.get(name) for name in snapshot.profile.prose_of(role)]
    if role == "fact":
        said.append(properties.get(snapshot.profile.facts.type or "", snapshot.fact[number].type))
    return " ".join(text for text in said if isinstance(text, str))
