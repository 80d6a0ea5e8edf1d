"""A hit as it is shown: with the sentence that supports it, and with its documents."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kgwork._base.excerpts import Excerpt, indexed
from kgwork._base.mentions import Mentions
from kgwork._base.words import words_of
from kgwork._graph.store import Store
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import LINK, OWNER, citations_in
from kgwork._provenance.edit_records import former_names
from kgwork._rules.excerpts import document_names
from kgwork._rules.forget_names import handle
from kgwork._rules.origins import Origin
from kgwork._search.catalog import Catalog, Entry
from kgwork._search.query import Term
from kgwork._search.ranking import Found
from kgwork._snapshot.reader import answer
from kgwork._snapshot.requests import Asking, ReadTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot

_SOURCES_READ = 12  # for one hit. A hub cites thousands.
_AROUND = 400  # characters


class Identity(NamedTuple):
    """How to know an entity in another reading of the graph, where its number may be another's."""

    name: str
    key: str | None
    tenant: str
    labels: tuple[str, ...]


class Hit(NamedTuple):
    kind: str  # entity, fact, chunk, document or template
    name: str
    type: str
    sentence: str
    source: str
    source_name: str
    chunk_id: str
    id: str
    matched: str  # words, meaning or both
    sources: list[str]  # the names of all its documents
    description: str  # what a model wrote of it
    tenant: str
    named: bool  # whether the sentence has its name, or is only the nearest
    # These are for showing it, and no columns of the frame.
    excerpt: Excerpt | None
    described: Excerpt | None  # the best sentence of the description
    entities: list[tuple[int, Identity]]  # itself, or the ends of a fact


COLUMNS = list(Hit._fields[: Hit._fields.index("excerpt")])


class _Quote(NamedTuple):
    score: float
    source: int
    excerpt: Excerpt


def identity_of(snapshot: GraphSnapshot, node: int) -> Identity:
    return Identity(snapshot.names[node], snapshot.keys[node], snapshot.tenants[node], snapshot.labels[node])


def hits_for(store: Store, catalog: Catalog, found: Sequence[Found], terms: Sequence[Term]) -> list[Hit]:
    rules, elements = catalog.rules, [entry.element for entry, _, _ in found]
    citers = [element for element in elements if element[0] in ("entity", "fact")]
    cited = {element: [element[1]] for element in elements} | {
        element: sorted(set(own) - catalog.withheld, key=abs)
        for element, own in answer(store, rules.snapshot, rules.sources_of(citers)).items()
    }
    citations = _citations(store, catalog, citers)
    read = {element: _likeliest(catalog, cited[element], terms) for element in elements}
    texts = answer(store, rules.snapshot, _texts(sorted(set().union(*read.values()))))
    documents = _documents(catalog, set().union(*cited.values()))
    forms = frozenset[str]().union(*(term.forms for term in terms))
    hits = []
    for entry, matched, _ in found:
        own = {source: texts[source] for source in read[entry.element] if source in texts}
        quotes = _quotes(catalog, entry, own, citations[entry.element], forms)
        best = max(quotes, key=lambda quote: quote.score, default=None)
        sources = [best.source, *cited[entry.element]] if best else cited[entry.element]
        origins = list(dict.fromkeys(origin for source in sources for origin in documents[source]))
        hits.append(_hit(catalog.snapshot, entry, matched, best, origins, forms))
    return hits


def _texts(sources: list[int]) -> Asking[dict[int, str]]:
    texts: dict[int, str] = yield ReadTexts(sources)
    return texts


def _likeliest(catalog: Catalog, sources: Sequence[int], terms: Sequence[Term]) -> list[int]:
    """Those with most of the words."""

    def lacking(source: int) -> int:
        words = catalog.nodes[source].words if source in catalog.nodes else ""
        return sum(not term.pattern.search(words) for term in terms) + (not words)

    return sorted(sources, key=lacking)[:_SOURCES_READ]


def _citations(store: Store, catalog: Catalog, citers: Sequence[Element]) -> dict[Element, list[Properties]]:
    """A commit records the very sentences that the extractor cited."""
    found: dict[Element, list[Properties]] = defaultdict(list)
    if catalog.snapshot.profile.is_own_schema:
        entities, facts = ([n for role, n in citers if role == own] for own in ("entity", "fact"))
        with store.read() as transaction:
            for link in transaction.relationships_from(entities, LINK):
                found["entity", link.start] += citations_in(link.properties)
            for fact in transaction.relationships(facts):
                found["fact", fact.id] += citations_in(fact.properties)
    return found


def _documents(catalog: Catalog, sources: Collection[int]) -> dict[int, list[Origin]]:
    snapshot, names = catalog.snapshot, document_names(catalog.rules, sources)
    documents = snapshot.of_role("document")

    def of(source: int) -> list[Origin]:
        if snapshot.roles[source] == "template":
            owners = documents[documents["key"] == snapshot.properties[source].get(OWNER)]
            return list(map(Origin, owners["key"], owners["name"]))
        origins = catalog.origins.of(source)
        return [Origin(origins[0].key, names[source])] if len(origins) == 1 else origins

    return {source: of(source) for source in sources}


def _quotes(
    catalog: Catalog,
    entry: Entry,
    texts: Mapping[int, str],
    citations: Sequence[Properties],
    forms: frozenset[str],
) -> Iterator[_Quote]:
    """The sentences that were cited, or else the best of each text."""
    snapshot, ends = catalog.snapshot, _entities(catalog.snapshot, entry)
    if not ends:
        yield from (_Quote(0, source, own) for source, text in texts.items() if (own := _best(text, forms)))
        return
    spellings = [_spellings(catalog, node) for node in ends]
    names = [name for own in spellings for name in own]
    names += [name for name in names if not forms.isdisjoint(words_of(name))]  # what was asked counts twice
    asked = " ".join(forms.intersection(entry.words.split()).difference(entry.names.split()))
    about = asked if asked and entry.role == "entity" else f"{asked} {entry.type} {entry.description}"
    chunks = {snapshot.keys[source]: source for source in texts}
    cited = [
        (chunks[citation["chunk_id"]], str(citation["context_snippet"]))
        for citation in citations
        if "context_snippet" in citation and citation.get("chunk_id") in chunks
    ]
    for source, sentence in cited:
        score = len(forms.intersection(words_of(sentence)))
        yield _Quote(score, source, _cited(sentence, texts[source], [*names, *forms]))
    for source, text in () if cited else texts.items():
        if (match := indexed(text).best(names, about)) and match.score:
            marked, of_a_fact = match._replace(words=match.words | forms), spellings * (len(ends) > 1)
            yield _Quote(match.score, source, indexed(text).excerpt(marked, ends=of_a_fact))


def _spellings(catalog: Catalog, entity: int) -> list[str]:
    """Its sources may know it only by the name that it had before an edit."""
    snapshot = catalog.snapshot
    aliases = catalog.nodes[entity].aliases.splitlines() if entity in catalog.nodes else []
    return [snapshot.names[entity], *aliases, *former_names(snapshot.properties[entity])]


def _best(text: str, forms: frozenset[str]) -> Excerpt | None:
    """The sentence with most of the words, or else the first."""
    match = indexed(text).best([" ".join(forms.intersection(words_of(text)))])
    return match and indexed(text).excerpt(match._replace(words={*forms}, is_named=True))


def _cited(sentence: str, text: str, names: Sequence[str]) -> Excerpt:
    sentence = " ".join(sentence.split())
    before, found, after = " ".join(text.split()).partition(sentence)
    before = before.strip() * bool(found)  # sentences that are far apart have no one passage
    return Excerpt(
        "",
        before if len(before) <= _AROUND else "…" + before[-_AROUND:].split(" ", 1)[-1],
        sentence,
        after.strip() if len(after) <= _AROUND else after[:_AROUND].strip().rsplit(" ", 1)[0] + "…",
        list(Mentions(names).spans(sentence)),
    )


def _entities(snapshot: GraphSnapshot, entry: Entry) -> list[int]:
    if entry.role == "fact":
        return [snapshot.fact[entry.number].start, snapshot.fact[entry.number].end]
    return [entry.number] if entry.role == "entity" else []


def _hit(
    snapshot: GraphSnapshot,
    entry: Entry,
    matched: str,
    quote: _Quote | None,
    origins: Sequence[Origin],
    forms: frozenset[str],
) -> Hit:
    ends, (source, document) = _entities(snapshot, entry), next(iter(origins), ("", ""))
    if entry.role == "fact":
        name = snapshot.name(entry.element)
        key = snapshot.properties_of(entry.element).get(snapshot.profile.facts.key or "id")
    else:
        name, key = snapshot.names[entry.number], snapshot.keys[entry.number]
    excerpt = quote and replace(quote.excerpt, document=document)
    if excerpt and entry.role == "fact" and entry.element in snapshot.by_hand:
        excerpt.is_named = False  # a sentence on one of its ends must not pass for its source
    return Hit(
        kind=entry.role,
        name=name,
        type=entry.type,
        sentence=excerpt.sentence if excerpt else entry.description * (entry.role == "template"),
        source=source,
        source_name=document,
        chunk_id=handle(snapshot, quote.source) if quote and snapshot.roles[quote.source] == "chunk" else "",
        id="" if key is None else str(key),
        matched=matched,
        sources=[origin.name for origin in origins],
        description=entry.description,
        tenant=snapshot.tenants[ends[0] if ends else entry.number],
        named=bool(excerpt and excerpt.is_named),
        excerpt=excerpt,
        described=_best(entry.description, forms),
        entities=[(node, identity_of(snapshot, node)) for node in ends],
    )
