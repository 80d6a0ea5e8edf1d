"""The scoring of one sentence, as a user's logic and a scoring service both give it."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from kgwork._commit.input.extraction import Finite
from kgwork._ingest.extractors.found import Found, Stated
from kgwork._ingest.job import PassingError, Thing


class _ScoredEntity(Struct, rename="camel"):
    name: str
    id: str | int | None = None
    type_id: str | int | None = None


class _Relation(Struct, rename="camel"):
    entity1: _ScoredEntity
    entity2: _ScoredEntity
    relation: str | int
    score: Finite
    model_version: str | int | float
    scoring_service_id: str | int | None = None


class _Scoring(Struct):
    relations: list[_Relation]
    entities: list[_ScoredEntity] = []


def scored(answer: object, passage: int, numbers: range, extractor: str, sent: Mapping[str, Thing]) -> Found:
    """An entity that comes back with an id of `sent` is that one. Any other's id is an external id."""
    try:
        scoring = msgspec.convert(answer, _Scoring, strict=False)
    except msgspec.ValidationError as error:
        raise PassingError(
            f"The scoring is not as docs/reference/ingest.md describes it: {error}."
        ) from error

    def thing(entity: _ScoredEntity) -> Thing:
        key, kind = ("" if value is None else str(value) for value in (entity.id, entity.type_id))
        if (ours := sent.get(key)) and not (ours.type or ours.external_id or ours.entity):
            return Thing(ours.name, kind)
        return ours or Thing(entity.name, kind, key)

    facts = [
        Stated(
            thing(relation.entity1),
            str(relation.relation),
            thing(relation.entity2),
            relation.score,
            extractor
            if relation.scoring_service_id is None
            else f"{extractor}:{relation.scoring_service_id}",
            str(relation.model_version),
        )
        for relation in scoring.relations
    ]
    return Found(passage, numbers, [(thing(entity), None) for entity in scoring.entities], facts)
