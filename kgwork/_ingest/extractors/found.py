"""What an extractor finds, and the extraction result that is made of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from kgwork._base.text import fold_name
from kgwork._commit.input.extraction import (
    Chunk,
    Entity,
    ExtractedRelationship,
    ExtractedSource,
    Extraction,
    Template,
)
from kgwork._ingest.job import Thing
from kgwork._ingest.structure.passages import Passage
from kgwork._ingest.structure.usage import WordCounts
from kgwork._provenance.contributions import MOST_CITATIONS

Note: TypeAlias = Callable[[str], None]  # tells the user of something dropped or doubtful

CO_OCCURS, BY_CO_OCCURRENCE = "co_occurs_with", "co_occurrence"
KNOWN, GUESSED = 1.0, 0.5  # the score of a known name, and of one that comes with none
ONLY_CO_OCCURRENCES = (
    f"These facts are only co-occurrences: {CO_OCCURS} says that two names share a sentence, and not how "
    "they are related. For facts such as works_for, set OPENAI_BASE_URL to a language model's endpoint, and "
    "ingest again with {}."
)

_NEIGHBOURS = 4  # or a list of 100 names would make 4,950 facts
_CO_OCCURRENCE = Template(CO_OCCURS, "Both are named in one sentence. That says nothing of how they relate.")


class Occurrence(NamedTuple):
    start: int
    end: int
    thing: Thing
    score: float

    @property
    def span(self) -> range:
        return range(self.start, self.end)


class StatedFact(NamedTuple):
    start: Thing
    type: str
    end: Thing
    score: float
    extractor: str
    model_version: str
    is_doubtful: bool = False  # its quote does not name both ends


class Annotation(NamedTuple):
    """In one sentence, or in a few that follow each other."""

    passage: int
    sentences: range
    things: Sequence[tuple[Thing, float | None]]
    facts: Sequence[StatedFact] = ()


class Text(NamedTuple):
    corpus: str
    id: str
    passages: list[Passage]
    origins: frozenset[str] = frozenset()  # what its source is called, for affinity
    is_forced: bool = False  # the user has asked for it to be read again
    usage: WordCounts | None = None  # how its corpus writes its words

    def sentences(self) -> Iterator[tuple[int, range, str]]:
        for index, passage in enumerate(self.passages):
            yield from ((index, range(n, n + 1), text) for n, text in enumerate(passage.sentences))


class Extractor(NamedTuple):
    method: str  # the `extraction_method` of its citations
    find: Callable[[Text, Note], Iterable[Annotation]]


def co_occurring(
    passage: int, sentences: range, mentions: Iterable[Occurrence], extractor: str, version: str
) -> Annotation:
    """A fact scores as its weaker end, divided by how many names apart the two are."""
    distinct: dict[object, Occurrence] = {}
    for mention in sorted(mentions, key=lambda mention: mention.start):
        distinct.setdefault(_identity(mention.thing), mention)
    ordered, facts = list(distinct.values()), []
    for place, one in enumerate(ordered):
        for distance, other in enumerate(ordered[place + 1 : place + 1 + _NEIGHBOURS], 1):
            start, end = sorted((one.thing, other.thing), key=_identity)  # it has no direction
            score = round(min(one.score, other.score) / distance, 3)
            facts.append(StatedFact(start, CO_OCCURS, end, score, extractor, version))
    return Annotation(passage, sentences, [(mention.thing, mention.score) for mention in ordered], facts)


def extraction_of(
    source: ExtractedSource, passages: Sequence[Passage], findings: Iterable[Annotation]
) -> Extraction:
    entities: list[Entity] = []
    relationships: list[ExtractedRelationship] = []
    places: dict[object, int] = {}
    cited: Counter[object] = Counter()
    for passage, sentences, things, facts in findings:
        reference = f"S{sentences.start + 1}" + f"-S{sentences.stop}" * (len(sentences) > 1)
        ends: list[tuple[Thing, float | None]] = [
            (end, None) for fact in facts for end in (fact.start, fact.end)
        ]
        here: dict[object, tuple[Thing, float | None]] = {}
        for thing, score in (*things, *ends):
            here.setdefault(_identity(thing), (thing, score))
        for key, (thing, score) in here.items():
            places.setdefault(key, len(entities))
            cited[key] += 1
            if cited[key] <= MOST_CITATIONS:
                entities.append(_entity(thing, score, passage, reference))
        for fact in facts:
            start, end = places[_identity(fact.start)], places[_identity(fact.end)]
            cited[start, fact.type, end] += 1
            if cited[start, fact.type, end] <= MOST_CITATIONS:
                relationships.append(_relationship(fact, start, end, passage, reference))
    chunks = [Chunk(passage.text, passage.sentences, passage.section, passage.script) for passage in passages]
    described = [_CO_OCCURRENCE] if any(fact.type == CO_OCCURS for fact in relationships) else []
    return Extraction(source, chunks, entities, relationships, suggested_edge_templates=described)


def joined_entities(findings: Iterable[Annotation]) -> dict[tuple[str, str, str], str]:
    """By name, type and external id: the graph's entity that each known name is."""
    things = (
        thing
        for found in findings
        for some in ((thing for thing, _ in found.things), *((fact.start, fact.end) for fact in found.facts))
        for thing in some
    )
    return {(thing.name, thing.type, thing.external_id): thing.entity for thing in things if thing.entity}


def _identity(thing: Thing) -> tuple[str, str, str]:
    """As a commit tells entities apart."""
    return "" if thing.external_id else fold_name(thing.name), fold_name(thing.type), thing.external_id


def _entity(thing: Thing, score: float | None, passage: int, reference: str) -> Entity:
    return Entity(
        thing.name,
        thing.type,
        external_id=thing.external_id or None,
        # Those of the graph's entity stay with the sources that gave them.
        aliases=None if thing.entity else list(thing.aliases),
        confidence=score,
        chunk_index=passage,
        sent_ref=reference,
    )


def _relationship(
    fact: StatedFact, start: int, end: int, passage: int, reference: str
) -> ExtractedRelationship:
    properties = {"score": fact.score, "extractor": fact.extractor, "model_version": fact.model_version}
    return ExtractedRelationship(
        fact.type,
        start,
        end,
        properties=properties,
        confidence=fact.score,
        chunk_index=passage,
        sent_ref=reference,
    )
