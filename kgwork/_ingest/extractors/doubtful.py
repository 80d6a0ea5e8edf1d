"""The facts of a document that are committed, although no quote of theirs names both ends."""

from collections.abc import Iterable, Sequence

from kgwork._ingest.extractors.found import Annotation
from kgwork._ingest.job import DoubtfulFact
from kgwork._ingest.structure.passages import Passage


def doubtful_facts(
    findings: Iterable[Annotation], passages: Sequence[Passage], document: str
) -> list[DoubtfulFact]:
    """Each once, with its first citation."""
    doubtful: dict[tuple[str, ...], DoubtfulFact] = {}
    sure = set()
    for found in findings:
        for fact in found.facts:
            key = fact.start.name.casefold(), fact.type, fact.end.name.casefold()
            if not fact.is_doubtful:
                sure.add(key)
            elif key not in doubtful:
                sentence = " ".join(passages[found.passage].sentences[place] for place in found.sentences)
                doubtful[key] = DoubtfulFact(
                    fact.start.name, fact.type, fact.end.name, document, fact.score, sentence
                )
    return [fact for key, fact in doubtful.items() if key not in sure]
