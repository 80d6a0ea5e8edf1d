"""Which entries a search finds, by words and by meaning, and in what order."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

from kgwork._base.text import fold_for_search
from kgwork._graph.store import SearchIndex, Vector
from kgwork._search.catalog import Catalog, Entry
from kgwork._search.query import Term, spaced
from kgwork._snapshot.snapshot import Element

_SATURATION, _BY_LENGTH = 1.2, 0.75  # BM25's usual k1 and b
_CLOSE = 80  # characters, which is about a sentence to either side
_FUSION = 60  # the usual constant of reciprocal rank fusion
_NAMED, _ALIASED, _TYPED_IN_NAME, _IN_NAME, _ELSEWHERE = range(5)
_AMONG_EQUALS = {"entity": 0, "template": 0, "fact": 1, "chunk": 2, "document": 2}

CatalogOf: TypeAlias = Callable[[Sequence[int]], Catalog]  # one that has these nodes, unless they are hidden


class Found(NamedTuple):
    entry: Entry
    matched: str  # words, meaning or both
    place: int = _ELSEWHERE  # where the words are, which counts before any score


def by_words(catalog: Catalog, text: str, terms: Sequence[Term]) -> list[Found]:
    """The entries that have every term, best first. Of entities that are called so, the best connected is."""
    entries = catalog.entries if terms else []
    for term in sorted(terms, key=lambda term: -len(term.typed)):  # a long word leaves few
        has = term.pattern.search
        entries = [entry for entry in entries if has(entry.words)]
    lengths = defaultdict(list)
    for entry in entries:
        lengths[entry.role].append(len(entry.words))
    usual = {role: fmean(own) for role, own in lengths.items()}
    asked, phrase = _plain(text), spaced(text)

    def order(found: Found) -> tuple[float, ...]:
        entry, _, place = found
        degree = catalog.degrees[entry.number] if place < _ELSEWHERE else 0
        score = _score(entry, terms, phrase, len(entry.words) / usual[entry.role])
        return place, -degree, -score, _AMONG_EQUALS.get(entry.role, 0), abs(entry.number)

    return sorted(
        (Found(entry, "words", _place(catalog, entry, asked, terms)) for entry in entries), key=order
    )


def with_meaning(
    worded: Sequence[Found], read: CatalogOf, index: SearchIndex, vectors: Mapping[str, Vector], limit: int
) -> list[Found]:
    """`vectors` holds the query in each space. All the words come before meaning alone."""
    nearest = [_nearest(read, index, space, vector, 2 * limit + 20) for space, vector in vectors.items()]
    scores: dict[Element, float] = defaultdict(float)
    for ranking in [found.entry for found in worded], *nearest:
        for place, entry in enumerate(ranking):
            scores[entry.element] += 1 / (_FUSION + place)
    meant = {entry.element: entry for ranking in nearest for entry in ranking}
    both = [
        found._replace(matched="both") if meant.pop(found.entry.element, None) else found for found in worded
    ]
    return sorted(
        [*both, *(Found(entry, "meaning") for entry in meant.values())],
        key=lambda found: (found.place, found.matched == "meaning", -scores[found.entry.element]),
    )


def _nearest(read: CatalogOf, index: SearchIndex, space: str, vector: Vector, wanted: int) -> list[Entry]:
    size = wanted
    while True:  # disabled sources may have taken the first places
        nodes = index.nearest(space, vector, size)
        entries = read(nodes).nodes
        shown = [entries[node] for node in nodes if node in entries]
        if len(shown) >= wanted or len(nodes) < size:
            return shown[:wanted]
        size *= 8


def _place(catalog: Catalog, entry: Entry, asked: str, terms: Sequence[Term]) -> int:
    if entry.role != "entity" or not all(term.pattern.search(entry.names) for term in terms):
        return _ELSEWHERE
    if _plain(catalog.snapshot.names[entry.number]) == asked:
        return _NAMED
    if asked in map(_plain, entry.aliases.splitlines()):
        return _ALIASED
    return _TYPED_IN_NAME if all(term.typed in entry.names for term in terms) else _IN_NAME


def _score(entry: Entry, terms: Sequence[Term], phrase: str, length: float) -> float:
    """As BM25. A word counts again in a name, and again as it was typed. Words that are close count more."""
    damping, score = _SATURATION * (1 - _BY_LENGTH + _BY_LENGTH * length), 0.0
    for typed, pattern, _ in terms:
        count = len(pattern.findall(entry.words)) + entry.words.count(typed) + (typed in entry.names)
        score += count / (count + damping)
    return score * (
        2 if len(terms) > 1 and phrase in entry.words else 1.5 if _are_close(entry.words, terms) else 1
    )


def _are_close(words: str, terms: Sequence[Term]) -> bool:
    places = (found.start() for found in terms[0].pattern.finditer(words))
    return any(
        all(term.pattern.search(words, max(at - _CLOSE, 0), at + _CLOSE) for term in terms[1:])
        for at in places
    )


def _plain(name: str) -> str:
    return fold_for_search(name).strip(" .,;:!?\"'()[]")
