"""Add to findings the nearest sentence of their elements' sources."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from functools import cache, partial

from kgwork._base.excerpts import IndexedText
from kgwork._base.quotes import described_as, nearest_in
from kgwork._base.sentences import rough_sentences
from kgwork._base.words import words_of
from kgwork._checks.check import Examined
from kgwork._checks.in_source import DESCRIPTIONS
from kgwork._checks.text.comparison import Comparison
from kgwork._checks.text.descriptions import Description
from kgwork._rules.excerpts import document_names
from kgwork._snapshot.disabled_sources import hidden_in, unquotable
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import Element

_LEAD = 20  # words


def with_quotes(
    graph: Examined, comparison: Comparison, results: Mapping[str, Checked]
) -> dict[str, Checked]:
    found = {element for result in results.values() for _, _, element in result.rows if element}
    quotes = {element: own for element, *own in _quotes(graph, comparison, found)} if found else {}

    def quoting(check: str, subject: str, detail: str, element: Element | None) -> Row:
        if element not in quotes:
            return subject, detail, element
        description, nearest = quotes[element]
        return subject, f"{detail}{description if check == DESCRIPTIONS else ''}{nearest}", element

    return {
        check: result._replace(rows=[quoting(check, *row) for row in result.rows])
        for check, result in results.items()
    }


def _quotes(
    graph: Examined, comparison: Comparison, elements: Collection[Element]
) -> Iterator[tuple[Element, str, str]]:
    """Of each one's doubtful description, and of its source. Only those sources are read again."""
    withheld = unquotable(graph.snapshot, hidden_in(graph.snapshot))
    by_source = defaultdict(list)
    for element in filter(comparison.nearest.__contains__, elements):
        source, doubt = comparison.nearest[element], comparison.doubts.get(element)
        if withheld.isdisjoint(doubt.sources if doubt else [source]):
            by_source[source].append(element)
    documents = document_names(graph.rules, by_source.keys())
    for source, text in graph.source_texts.of_sources(sorted(by_source)):
        sentences, quoted = IndexedText(text), cache(partial(nearest_in, documents[source]))
        for element in by_source[source]:
            doubt, named = comparison.doubts.get(element), comparison.named_by(element)
            said = _doubtful_sentence(doubt.descriptions[0]) if doubt and doubt.descriptions else ""
            match = sentences.best((comparison.names[entity][0].written for entity in named), said)
            nearest = _from_near(sentences.sentences[match.place], match.words) if match else ""
            yield element, described_as(said), quoted(nearest)


def _from_near(sentence: str, names: Set[str]) -> str:
    """A quote is cut short, so that of a long sentence begins a little before the name."""
    if not names or len(words := sentence.split()) <= _LEAD:
        return sentence
    first = next((at for at, word in enumerate(words) if not names.isdisjoint(words_of(word))), 0)
    return "…" + " ".join(words[first - _LEAD // 2 :]) if first > _LEAD else sentence


def _doubtful_sentence(description: Description) -> str:
    sentences = rough_sentences(description.text)
    return max(sentences, key=lambda sentence: any(number in sentence for number in description.numbers))
