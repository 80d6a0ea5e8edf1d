"""Add to findings the nearest sentence of their elements' sources."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from kgwork._base.arrays import Numbers, lists_by, numbers
from kgwork._base.deferred import pa
from kgwork._base.excerpts import IndexedText
from kgwork._base.quotes import described_as, nearest_in
from kgwork._base.sentences import rough_sentences
from kgwork._base.words import words_of
from kgwork._checks.check import Examined
from kgwork._checks.in_source import DESCRIPTIONS
from kgwork._checks.text.comparison import Comparison
from kgwork._checks.text.descriptions import Description
from kgwork._checks.text.name_index import initials_of
from kgwork._checks.text.sieve import NO_SOURCE, Sieve
from kgwork._rules.excerpts import document_names
from kgwork._snapshot.columns import as_texts
from kgwork._snapshot.findings import Checked, Row, Rows
from kgwork._snapshot.snapshot import Element

_LEAD = 20  # words
_SOURCES_AT_ONCE = 25  # each is indexed by word, which takes far more memory than its text


def with_quotes(
    graph: Examined, comparison: Comparison, results: Mapping[str, Checked]
) -> dict[str, Checked]:
    if not (sieve := comparison.sieve):
        return dict(results)
    said = {
        element: _doubtful_sentence(doubt.descriptions[0])
        for element, doubt in comparison.doubts.items()
        if doubt.descriptions and not doubt.is_withheld
    }
    wanted = {role: _to_quote(comparison, sieve, role, results.values()) for role in sieve.by_role}
    quotes, chosen = _quotes(graph, sieve, wanted, said)

    def quoting(check: str, subject: str, detail: str, element: Element | None) -> Row:
        if element and (sieved := sieve.by_role.get(element[0])):
            detail += described_as(said.get(element, "")) if check == DESCRIPTIONS else ""
            detail += quotes[chosen[element[0]][sieved.elements.searchsorted(element[1])]]
        return subject, detail, element

    def quoted(check: str, rows: Iterable[Row]) -> list[Row] | Rows:
        if not isinstance(rows, Rows):
            return [quoting(check, *row) for row in rows]
        own = chosen[rows.role][sieve.by_role[rows.role].places(rows.numbers)]
        return replace(rows, details=(*rows.details, pa.DictionaryArray.from_arrays(own, column)))

    column = as_texts(quotes)
    return {check: result._replace(rows=quoted(check, result.rows)) for check, result in results.items()}


def _to_quote(comparison: Comparison, sieve: Sieve, role: str, results: Iterable[Checked]) -> Numbers:
    """The places of the elements that are found, and have a source that may be quoted."""
    sieved = sieve.by_role[role]
    is_found = np.zeros(len(sieved.elements), bool)
    for rows in (result.rows for result in results):
        if not isinstance(rows, Rows):
            is_found[sieved.places(numbers(own[1] for *_, own in rows if own and own[0] == role))] = True
        elif rows.role == role:
            is_found[sieved.places(rows.numbers)] = True
    withheld = numbers(
        n for (own, n), doubt in comparison.doubts.items() if own == role and doubt.is_withheld
    )
    is_found[sieved.places(withheld)] = False
    is_found &= ~(sieved.is_withheld | np.isin(sieved.nearest, [NO_SOURCE, *comparison.withheld]))
    return np.flatnonzero(is_found)


def _quotes(
    graph: Examined, sieve: Sieve, wanted: Mapping[str, Numbers], said: Mapping[Element, str]
) -> tuple[list[str], dict[str, NDArray[np.int32]]]:
    """The distinct quotes, and by role the number of each element's. Only their sources are read again."""
    quotes, by_role = {"": 0}, sieve.by_role
    chosen = {role: np.zeros(len(sieved.elements), np.int32) for role, sieved in by_role.items()}
    askers = {
        role: lists_by(by_role[role].nearest[own].astype(np.int64), own) for role, own in wanted.items()
    }
    sources = np.union1d(*(own.keys for own in askers.values())).tolist()
    documents = document_names(graph.rules, set(sources))
    texts = graph.source_texts.of_sources(sources)
    while page := list(islice(texts, _SOURCES_AT_ONCE)):
        indexed = [IndexedText(text) for _, text in page]
        nearest = [
            partial(_nearest, sentences, cache(partial(nearest_in, documents[source])), quotes)
            for (source, _), sentences in zip(page, indexed, strict=True)
        ]
        letters, firsts = initials_of([own.words for own in indexed]), numbers(own((), "") for own in nearest)
        for role, sieved in by_role.items():
            at, places = askers[role].items(numbers(source for source, _ in page))
            chosen[role][places] = firsts[at]
            # No word of the text is like a name with none of its first letters. That gets the first sentence.
            initials = sieve.initials[sieved.names[0][places]] | sieve.initials[sieved.names[1][places]]
            is_near = (initials & letters[at] != 0) | sieved.is_described[places]
            at, places, named = at[is_near], places[is_near], sieved.named(places[is_near])
            written = iter(sieve.written(numbers(chain.from_iterable(named))))
            chosen[role][places] = [
                nearest[n](list(islice(written, len(own))), said.get((role, number), ""))
                for n, own, number in zip(at.tolist(), named, sieved.elements[places].tolist(), strict=True)
            ]
    return list(quotes), chosen


def _nearest(
    sentences: IndexedText,
    quoted: Callable[[str], str],
    quotes: dict[str, int],
    names: Iterable[str],
    about: str,
) -> int:
    match = sentences.best(names, about)
    sentence = _from_near(sentences.sentences[match.place], match.words) if match else ""
    return quotes.setdefault(quoted(sentence), len(quotes))


def _from_near(sentence: str, names: Set[str]) -> str:
    """A quote is cut short, so that of a long sentence begins a little before the name."""
    if not names or len(words := sentence.split()) <= _LEAD:
        return sentence
    first = next((at for at, word in enumerate(words) if not names.isdisjoint(words_of(word))), 0)
    return "…" + " ".join(words[first - _LEAD // 2 :]) if first > _LEAD else sentence


def _doubtful_sentence(description: Description) -> str:
    sentences = rough_sentences(description.text)
    return max(sentences, key=lambda sentence: any(number in sentence for number in description.numbers))
