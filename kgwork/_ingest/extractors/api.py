"""The extractor `api`, and the scoring of a sentence as a service and a user's logic both give it."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from kgwork._commit.input.extraction import Finite
from kgwork._commit.input.properties import EXTRACTION_METHOD
from kgwork._ingest import web
from kgwork._ingest.extractors.found import Annotation, Extractor, Note, StatedFact, Text
from kgwork._ingest.extractors.names import finder_for
from kgwork._ingest.job import Job, PassingError, Thing


def api_extractor(job: Job) -> Extractor:
    """A scoring service is sent each sentence, with the names that are found in it."""
    service = web.service_at("KGWORK_SCORING_URL", "KGWORK_SCORING_TOKEN", job.timeout)
    finder = finder_for(job)

    def find(text: Text, note: Note) -> Iterator[Annotation]:
        sentences = zip(text.sentences(), finder(text, note), strict=True)
        for index, ((passage, numbers, sentence), mentions) in enumerate(sentences):
            by_id = {_id_of(mention.thing): mention for mention in mentions}
            sent = [
                {
                    "from": start,
                    "to": end,
                    "id": _id_of(thing),
                    "type": thing.type,
                    "value": sentence[start:end],
                }
                for start, end, thing, _ in sorted(by_id.values(), key=lambda mention: mention.start)
            ]
            about = {"sourceId": text.corpus, "docId": text.id, "sentenceIndex": index}
            answer = web.post(service, about | {"sentence": sentence, "mentions": sent})
            try:
                scoring = msgspec.json.decode(answer)
            except (msgspec.DecodeError, RecursionError) as error:
                raise PassingError(f"The scoring service's answer is not JSON ({error}).") from error
            yield scored(scoring, passage, numbers, "api", {key: by_id[key].thing for key in by_id})

    return Extractor(EXTRACTION_METHOD, find)


def _id_of(thing: Thing) -> str:
    return thing.external_id or thing.entity or thing.name


class _GivenEntity(Struct, rename="camel"):
    name: str
    id: str | int | None = None
    type_id: str | int | None = None


class _GivenRelation(Struct, rename="camel"):
    entity1: _GivenEntity
    entity2: _GivenEntity
    relation: str | int
    score: Finite
    model_version: str | int | float
    scoring_service_id: str | int | None = None


class _GivenScoring(Struct):
    relations: list[_GivenRelation]
    entities: list[_GivenEntity] = []


def scored(
    answer: object, passage: int, numbers: range, extractor: str, sent: Mapping[str, Thing]
) -> Annotation:
    """An entity that comes back with an id of `sent` is that one. Any other's id is an external id."""
    try:
        scoring = msgspec.convert(answer, _GivenScoring, strict=False)
    except msgspec.ValidationError as error:
        raise PassingError(
            f"The scoring is not as docs/reference/ingest.md describes it: {error}."
        ) from error

    def thing(entity: _GivenEntity) -> Thing:
        key, kind = ("" if value is None else str(value) for value in (entity.id, entity.type_id))
        if (ours := sent.get(key)) and not (ours.type or ours.external_id or ours.entity):
            return Thing(ours.name, kind)
        return ours or Thing(entity.name, kind, key)

    facts = [
        StatedFact(
            thing(relation.entity1),
            str(relation.relation),
            thing(relation.entity2),
            relation.score,
            extractor + ("" if relation.scoring_service_id is None else f":{relation.scoring_service_id}"),
            str(relation.model_version),
        )
        for relation in scoring.relations
    ]
    return Annotation(passage, numbers, [(thing(entity), None) for entity in scoring.entities], facts)
