"""Search: rank by words and by meaning, leave out what is disabled, and give each hit its sentence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kgwork._base.text import fold_for_search
from kgwork._graph.model import Lookup, Node, Projection, Relationship, edited
from kgwork._graph.store import NAMES, TEXT, Store, Transaction, Vector, text_of
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import (
    CHUNK,
    DOCUMENT,
    ENABLED,
    ENTITY,
    LINK,
    OWNER,
    TEMPLATE,
    citations_in,
    is_disabled,
    was_removed,
    without_sources,
)
from kgwork._provenance.uris import root_document_id

MOST_WORDS = 12  # Neo4j limits the clauses of a query
_FUSION = 60  # the usual constant of reciprocal rank fusion
_AROUND = 120  # characters on each side of a word, in an excerpt
_READ = Projection(TEXT.names | {"id", "sentences", "kind", OWNER})
_OF_DOCUMENTS = Projection(frozenset(["id", "name", ENABLED]))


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
    description: str  # what a model wrote of an entity or a fact


def words_in(text: str) -> list[str]:
    return [word for word in dict.fromkeys(text.replace("\0", " ").split()) if any(map(str.isalnum, word))]


def find_hits(store: Store, text: str, vectors: Mapping[str, Vector], limit: int) -> list[tuple[int, Hit]]:
    """With each hit's node. `vectors` holds the query in each space that is to be searched."""
    index = store.search_index()
    words, size = words_in(text)[:MOST_WORDS], 2 * limit + 20
    named = index.named(" ".join(words), size) if words else []  # a long description can rank one far down
    while True:
        by_words = list(dict.fromkeys([*named, *index.matching(words, size)])) if words else []
        by_meaning = [index.nearest(space, vector, size) for space, vector in vectors.items()]
        with store.read() as transaction:
            hits = _hits(transaction, text, words, by_words, by_meaning, limit)
        # Disabled sources may have taken the first places.
        if len(hits) == limit or all(len(ranking) < size for ranking in (by_words, *by_meaning)):
            return hits
        size *= 8


def _hits(
    transaction: Transaction,
    text: str,
    words: Sequence[str],
    by_words: list[int],
    by_meaning: list[list[int]],
    limit: int,
) -> list[tuple[int, Hit]]:
    scores: dict[int, float] = defaultdict(float)
    for ranking in by_words, *by_meaning:
        for place, number in enumerate(ranking):
            scores[number] += 1 / (_FUSION + place)
    worded, meant, asked = set(by_words), set().union(*by_meaning), plain(text)

    def rank(node: Node) -> tuple[bool, bool, float, str]:
        """An entity of that very name comes first, and all the words come before meaning alone."""
        is_named = ENTITY in node.labels and asked in map(plain, text_of(node.properties, NAMES).split("\n"))
        return not is_named, node.id not in worded, -scores[node.id], str(node.properties.get("id"))

    hits = []
    nodes = sorted(transaction.nodes(scores, _READ), key=rank)
    for node, links, documents in _with_sources(transaction, nodes, max(limit, len(nodes) // 20)):
        disabled = {number for number, document in documents.items() if is_disabled(document)}
        if was_removed(node.properties) or (documents and len(disabled) == len(documents)):
            continue
        enabled = {number: document for number, document in documents.items() if number not in disabled}
        shown = edited(node.properties, without_sources(node.properties, links, disabled))
        has_words = node.id in worded and (not disabled or _keeps_words(node.properties, shown, words))
        if has_words or node.id in meant:
            matched = "meaning" if not has_words else "both" if node.id in meant else "words"
            hit = _hit(transaction, Node(node.id, node.labels, shown), links, enabled, words, matched)
            hits.append((node.id, hit))
        if len(hits) == limit:
            break
    return hits


def _with_sources(
    transaction: Transaction, nodes: Sequence[Node], at_once: int
) -> Iterator[tuple[Node, list[Relationship], dict[int, Properties]]]:
    """Each node with its links, and with what it came from, by id."""
    for first in range(0, len(nodes), at_once):
        page = nodes[first : first + at_once]
        links = defaultdict(list)
        for link in transaction.relationships_from([n.id for n in page if ENTITY in n.labels], LINK):
            links[link.start].append(link)
        owners = {node.id: _owner(node) for node in page if ENTITY not in node.labels}
        by_key = dict(transaction.find(Lookup(DOCUMENT, "id"), set(owners.values())))
        ends = {link.end for some in links.values() for link in some}
        read = {
            document.id: document.properties
            for document in transaction.nodes({*ends, *by_key.values()}, _OF_DOCUMENTS)
        }
        for node in page:
            sources = (
                [by_key.get(owners[node.id])] if node.id in owners else [link.end for link in links[node.id]]
            )
            yield node, links[node.id], {source: read[source] for source in sources if source in read}


def _owner(node: Node) -> str:
    return str(node.properties.get(OWNER) or root_document_id(str(node.properties.get("id"))))


def _keeps_words(whole: Properties, shown: Properties, words: Sequence[str]) -> bool:
    """Not if a word was only in what a disabled source gave."""
    return overlap(text_of(shown), words) == overlap(text_of(whole), words)


def _hit(
    transaction: Transaction,
    node: Node,
    links: Sequence[Relationship],
    documents: Mapping[int, Properties],
    words: Sequence[str],
    matched: str,
) -> Hit:
    values, document = node.properties, next(iter(documents.values()), {})
    key = str(values.get("id", ""))
    if ENTITY in node.labels:
        kind, detail = "entity", values.get("type", "")
        document, chunk, sentence = _support(transaction, values, links, documents, words)
    elif TEMPLATE in node.labels:
        kind, detail, chunk, sentence = "template", values.get("kind", ""), "", values.get("description", "")
    else:
        kind, detail, chunk, sentence = "chunk", "", key, best_sentence(values, words)
    source = str(document.get("id", ""))
    name, source_name = str(values.get("name", key)), str(document.get("name", source))
    others = {str(other.get("id")): str(other.get("name", other.get("id"))) for other in documents.values()}
    sources = [others[own] for own in sorted(others, key=lambda other: (other != source, other))]
    described = text_of(values, ["description"]) if kind == "entity" else ""
    return Hit(
        kind, name, str(detail), str(sentence), source, source_name, chunk, key, matched, sources, described
    )


def _support(
    transaction: Transaction,
    entity: Properties,
    links: Sequence[Relationship],
    documents: Mapping[int, Properties],
    words: Sequence[str],
) -> tuple[Properties, str, str]:
    """The document, chunk and sentence of the citation that has most of the words."""
    ordered = sorted(
        (link for link in links if link.end in documents), key=lambda link: str(documents[link.end].get("id"))
    )
    cited = [
        (documents[link.end], citation) for link in ordered for citation in citations_in(link.properties)
    ]
    if quoted := [pair for pair in cited if "context_snippet" in pair[1]]:
        document, citation = max(quoted, key=lambda pair: overlap(pair[1]["context_snippet"], words))
        return document, citation.get("chunk_id", ""), citation["context_snippet"]
    if not cited:
        return {}, "", ""
    # With no sentence cited, one that names the entity is the next best.
    (document, citation), names = cited[0], text_of(entity, NAMES).split("\n")
    lookup, key = ("id", citation["chunk_id"]) if "chunk_id" in citation else (OWNER, document.get("id", ""))
    chunks = transaction.nodes([node for _, node in transaction.find(Lookup(CHUNK, lookup), [key])], _READ)
    for chunk in sorted(chunks, key=lambda candidate: candidate.id):
        if overlap(sentence := best_sentence(chunk.properties, names), names):
            return document, chunk.properties["id"], sentence
    return document, citation.get("chunk_id", ""), ""


def plain(text: str) -> str:
    """Without letter case, Latin accents, and the punctuation at its ends."""
    return fold_for_search(text).strip(" .,;:!?\"'()[]")


def overlap(text: str, words: Sequence[str]) -> int:
    """How many of the words it has."""
    bare = plain(text)
    return sum(bool(whole_word(plain(word)).search(bare)) for word in words if plain(word))


def best_sentence(chunk: Properties, words: Sequence[str]) -> str:
    """A chunk that came without its sentences gives an excerpt."""
    sentences = chunk.get("sentences")
    if isinstance(sentences, list) and sentences:
        return max(map(str, sentences), key=lambda sentence: overlap(sentence, words))
    text = str(chunk.get("text", ""))
    found = next(filter(None, (whole_word(word).search(text) for word in words)), None)
    first = max(found.start() - _AROUND, 0) if found else 0
    last = first + 2 * _AROUND + (len(found[0]) if found else 0)
    return f"{'…' * (first > 0)}{text[first:last]}{'…' * (last < len(text))}"


def whole_word(word: str) -> re.Pattern[str]:
    """Not as a part of a longer Latin word. Some other scripts have no spaces to go by."""
    return re.compile(f"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", re.IGNORECASE)
