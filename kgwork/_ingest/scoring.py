"""Scoring one sentence at a time, as a user's logic and the extractor `api` both do."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from kgwork._commit.extraction import Finite
from kgwork._commit.properties import EXTRACTION_METHOD
from kgwork._ingest import web
from kgwork._ingest.by_names import finder_for
from kgwork._ingest.failures import PassingError
from kgwork._ingest.found import Extractor, Found, Stated, Text
from kgwork._ingest.job import Job, Thing


class _Entity(Struct, rename="camel"):
    name: str
    id: str | int | None = None
    type_id: str | int | None = None


class _Relation(Struct, rename="camel"):
    entity1: _Entity
    entity2: _Entity
    relation: str | int
    score: Finite
    model_version: str | int | float
    scoring_service_id: str | int | None = None


class _Scoring(Struct):
    relations: list[_Relation]
    entities: list[_Entity] = []


def api_extractor(job: Job) -> Extractor:
    service = web.service_at("KGWORK_SCORING_URL", "KGWORK_SCORING_TOKEN", job.timeout)
    finder = finder_for(job)

    def find(text: Text, _: object) -> Iterator[Found]:
        for index, ((passage, numbers, sentence), mentions) in enumerate(
            zip(text.sentences(), finder(text), strict=True)
        ):
            things = {
                each.thing.external_id or each.thing.entity or each.thing.name: each for each in mentions
            }
            sent = [
                {
                    "from": m.start,
                    "to": m.end,
                    "id": key,
                    "type": m.thing.type,
                    "value": sentence[m.start : m.end],
                }
                for key, m in sorted(things.items(), key=lambda pair: pair[1].start)
            ]
            about = {"sourceId": text.corpus, "docId": text.id, "sentenceIndex": index}
            answer = web.post(service, about | {"sentence": sentence, "mentions": sent})
            try:
                scoring = msgspec.json.decode(answer)
            except (msgspec.DecodeError, RecursionError) as error:
                raise PassingError(f"The scoring service's answer is not JSON ({error}).") from error
            yield scored(scoring, passage, numbers, "api", {key: each.thing for key, each in things.items()})

    return Extractor(EXTRACTION_METHOD, find)


def scored(answer: object, passage: int, numbers: range, extractor: str, sent: Mapping[str, Thing]) -> Found:
    """An entity that comes back with an id of `sent` is that one. Any other's id is an external id."""
    try:
        scoring = msgspec.convert(answer, _Scoring, strict=False)
    except msgspec.ValidationError as error:
        raise PassingError(f"The scoring is not as docs/ingesting.md describes it: {error}.") from error

    def thing(entity: _Entity) -> Thing:
        key, kind = ("" if each is None else str(each) for each in (entity.id, entity.type_id))
        if (ours := sent.get(key)) and not (ours.type or ours.external_id or ours.entity):
            return Thing(ours.name, kind)
        return ours or Thing(entity.name, kind, key)

    facts = [
        Stated(
            thing(each.entity1),
            str(each.relation),
            thing(each.entity2),
            each.score,
            extractor if each.scoring_service_id is None else f"{extractor}:{each.scoring_service_id}",
            str(each.model_version),
        )
        for each in scoring.relations
    ]
    return Found(passage, numbers, [(thing(each), None) for each in scoring.entities], facts)
