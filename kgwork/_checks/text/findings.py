"""What a comparison with the text leaves in doubt, as findings that quote the nearest sentence."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from kgwork._base.errors import counted
from kgwork._base.quotes import described_as, nearest_in
from kgwork._checks.check import Examined, InSource
from kgwork._checks.text.comparison import Comparison, Doubt
from kgwork._checks.text.descriptions import Description, telling_words
from kgwork._checks.text.nearest import Sentences, rough_sentences
from kgwork._snapshot.disabled_sources import hidden_in, unquotable
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import Element


class _Quotes(NamedTuple):
    description: str = ""
    nearest: str = ""


def compare_with_text(graph: Examined) -> InSource:
    comparison = Comparison(graph.source_texts)
    comparison.run()
    snapshot, doubts = graph.snapshot, dict(sorted(comparison.doubts.items()))
    unnamed = {element: doubt for element, doubt in doubts.items() if _is_unnamed(doubt, doubts)}
    flagged = {
        element: doubt for element, doubt in doubts.items() if doubt.descriptions or element in unnamed
    }
    quotes = dict(_quotes(graph, comparison, flagged)) if flagged and graph.may_quote else {}
    found: dict[str, list[Row]] = defaultdict(list)
    for element, doubt in flagged.items():
        description, nearest = quotes.get(element, _Quotes())
        role, count = snapshot.profile.source_role, len(doubt.sources)
        cited = f"the {counted(count, role) if count > 1 else role} that it cites"
        if element in unnamed:
            detail = _about_names(comparison, element, doubt, cited)
            found[element[0]].append((snapshot.name(element), detail + nearest, element))
        if doubt.descriptions:
            detail = _about_description(doubt.descriptions[0], cited)
            found["description"].append((snapshot.subject(element), detail + description + nearest, element))
    return InSource(*(Checked(comparison.examined[k], found[k]) for k in ("entity", "fact", "description")))


def _is_unnamed(doubt: Doubt, doubts: Mapping[Element, Doubt]) -> bool:
    """A text may call one end of a fact "she". That passes if the end's own text has its name, and the
    fact's text bears its description out."""
    if len(doubt.missing) != 1 or len(doubt.named) == 1:
        return bool(doubt.missing)
    end = doubts.get(("entity", doubt.missing[0]))
    return bool((end and end.missing) or doubt.descriptions or not doubt.is_described)


def _about_names(comparison: Comparison, element: Element, doubt: Doubt, cited: str) -> str:
    names = [comparison.names[entity][0] for entity in doubt.missing]
    if element[0] == "entity":
        detail = f"The name is not in {cited}."
    elif len(names) > 1:
        detail = f"Neither end is in {cited}."
    else:
        detail = f"{' '.join(names[0].written.split())} is not in {cited}."
    if example := next((name for name in names if name.prompt), None):
        subject = example.written if len(names) > 1 else "It"
        detail += f" {subject} is an example in {example.prompt}'s prompt."
    return detail


def _about_description(description: Description, cited: str) -> str:
    if description.has_enough_words:
        return f"It has a number that is not in {cited}."
    missing = description.size - description.found
    return f"Of the description's {description.size:,} main words, {missing:,} are not in {cited}."


def _quotes(
    graph: Examined, comparison: Comparison, flagged: Mapping[Element, Doubt]
) -> Iterator[tuple[Element, _Quotes]]:
    """Only the sources that are quoted are read again."""
    snapshot, withheld = graph.snapshot, unquotable(graph.snapshot, hidden_in(graph.snapshot))
    by_source = defaultdict(list)
    for element, doubt in flagged.items():
        if withheld.isdisjoint(doubt.sources):
            by_source[doubt.nearest[1]].append(element)
    documents = _documents_of(graph, by_source.keys())
    for source, text in graph.source_texts.of_sources(sorted(by_source)):
        sentences, where = Sentences(text), snapshot.names[documents.get(source, source)]
        for element in by_source[source]:
            doubt = flagged[element]
            names = set[str]().union(*(comparison.names[entity][0].words for entity in doubt.named))
            said = _doubtful_sentence(doubt.descriptions[0]) if doubt.descriptions else ""
            nearest = sentences.nearest(names, telling_words(said))
            yield element, _Quotes(described_as(said), nearest_in(where, nearest))


def _documents_of(graph: Examined, chunks: Collection[int]) -> dict[int, int]:
    owned = graph.rules.chunks_by_document().items()
    return {chunk: document for document, own in owned for chunk in own if chunk in chunks}


def _doubtful_sentence(description: Description) -> str:
    sentences = rough_sentences(description.text)
    return max(sentences, key=lambda sentence: any(number in sentence for number in description.numbers))
