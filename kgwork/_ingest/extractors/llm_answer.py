"""Hold a model's answer against its chunk and the user's terms. All that is dropped gets a note."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from kgwork._base.text import as_json, fold_for_search, fold_name
from kgwork._ingest.extractors.found import Annotation, Note, StatedFact
from kgwork._ingest.extractors.known_names import Lexicon, has_name
from kgwork._ingest.extractors.llm_question import ModelAnswer
from kgwork._ingest.extractors.terms import LONGEST_TYPE, Terms, fold_type
from kgwork._ingest.job import Thing

T = TypeVar("T")

_PERCENT = 100


class _AnsweredEntity(Struct):
    name: str
    type: str | None = None


class _AnsweredFact(Struct):
    source: str
    type: str
    target: str
    quote: str
    confidence: float


class _Entity(NamedTuple):
    thing: Thing
    type: str  # the allowed one that it counts as
    sought: str  # its name, to look for
    places: list[int]  # the sentences that name it


class _DroppedError(Exception):
    """Its message ends a sentence that begins with what is dropped."""


class AnswerReader:
    def __init__(self, terms: Terms, lexicon: Lexicon) -> None:
        self._floor, self._lexicon = terms.min_confidence, lexicon
        self._entity_types = {fold_type(name): name for name in terms.entity_types}
        self._fact_types = {fold_type(kind.name): kind for kind in terms.relationship_types}

    def annotations(
        self, answer: ModelAnswer, version: str, passage: int, sentences: Sequence[str], note: Note
    ) -> Iterator[Annotation]:
        plain = [fold_for_search(sentence) for sentence in sentences]
        entities: dict[str, _Entity] = {}
        for given in _readable(answer.entities, _AnsweredEntity, "An entity", note):
            try:
                if (key := fold_name(given.name)) not in entities:
                    entities[key] = entity = self._entity(given, sentences, plain)
                    for place in entity.places:
                        yield Annotation(passage, range(place, place + 1), [(entity.thing, None)])
            except _DroppedError as why:
                note(f"The name {given.name!r:.80} {why}.")
        for fact in _readable(answer.facts, _AnsweredFact, "A fact", note):
            try:
                cited, stated = self._fact(fact, entities, plain, version)
            except _DroppedError as why:
                note(f"The fact {f'{fact.source} {fact.type} {fact.target}'!r:.160} is dropped: {why}.")
            else:
                yield Annotation(passage, cited, [], [stated])

    def _entity(self, given: _AnsweredEntity, sentences: Sequence[str], plain: Sequence[str]) -> _Entity:
        sought, kind = fold_for_search(given.name), _tidy(given.type or "", " ")
        if not (places := [place for place, sentence in enumerate(plain) if has_name(sentence, sought)]):
            raise _DroppedError("is not in the text")
        name = " ".join(given.name.split())
        spelt = re.search(re.escape(name), sentences[places[0]], re.IGNORECASE)
        known, _ = self._lexicon.meaning(name := spelt[0] if spelt else name) or (None, 0)
        if self._entity_types:  # the user's list of names knows a type better than the model
            allowed = (self._entity_types.get(fold_type(one)) for one in (known.type if known else "", kind))
            if not (listed := next(filter(None, allowed), None)):
                raise _DroppedError(f"is dropped: its type {kind!r} is not in `entity_types`")
            kind = listed
        return _Entity(known or Thing(name, kind), kind, sought, places)

    def _fact(
        self, fact: _AnsweredFact, entities: dict[str, _Entity], plain: Sequence[str], version: str
    ) -> tuple[range, StatedFact]:
        score = _score(fact.confidence)
        if score < self._floor:
            raise _DroppedError(f"its confidence of {score:g} is below `min_confidence`, {self._floor:g}")
        for name in fact.source, fact.target:
            if fold_name(name) not in entities:
                raise _DroppedError(f"{name!r:.80} is none of the chunk's entities")
        start, end = entities[fold_name(fact.source)], entities[fold_name(fact.target)]
        kind, quote = self._fact_type(fact.type, start, end), fold_for_search(fact.quote).strip(" .\"'")
        if not (places := list(_quoted(quote, plain))):
            raise _DroppedError("its quote is not in the text")
        cited = max(places, key=lambda some: sum(not {*some}.isdisjoint(one.places) for one in (start, end)))
        is_named = has_name(quote, start.sought.strip(" .\"'")) and has_name(quote, end.sought.strip(" .\"'"))
        return cited, StatedFact(start.thing, kind, end.thing, score, "llm", version, not is_named)

    def _fact_type(self, given: str, start: _Entity, end: _Entity) -> str:
        if not self._fact_types:
            if not (name := _tidy(given.lower(), "_")):
                raise _DroppedError("it has no type")
            return name
        if not (kind := self._fact_types.get(fold_type(given))):
            raise _DroppedError("its type is not in `relationship_types`")
        for key, entity, allowed in ("from", start, kind.starts), ("to", end, kind.ends):
            if allowed and entity.type not in allowed:
                raise _DroppedError(f"{kind.name} goes {key} {' or '.join(allowed)}, not {key} {entity.type}")
        return kind.name


def is_of_dropped_fact(note: str) -> bool:
    return note.startswith(("The fact ", "A fact is dropped"))


def _readable(items: Sequence[Any], shape: type[T], what: str, note: Note) -> Iterator[T]:
    for item in items:
        try:
            yield msgspec.convert(item, shape, strict=False)
        except msgspec.ValidationError as error:
            note(f"{what} is dropped, since it is not as it was asked for ({error}): {as_json(item):.160}")


def _score(confidence: float) -> float:
    """Some models give a percentage, whatever they are told."""
    if not 0 <= confidence <= _PERCENT:
        raise _DroppedError(f"its confidence of {confidence:g} is not between 0 and 1")
    return confidence / _PERCENT if confidence > 1 else confidence


def _tidy(kind: str, space: str) -> str:
    return space.join(re.sub(r"[\x00-\x1f\x7f]", " ", kind).split())[:LONGEST_TYPE]


def _quoted(quote: str, sentences: Sequence[str]) -> Iterator[range]:
    """The sentences of each place where it stands."""
    starts = [0, *accumulate(len(sentence) + 1 for sentence in sentences)]
    for found in re.finditer(re.escape(quote), " ".join(sentences)) if quote else ():
        yield range(bisect_right(starts, found.start()) - 1, bisect_right(starts, found.end() - 1))
