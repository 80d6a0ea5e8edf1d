"""What a user implements to run a corpus of their own through the pipeline. All of it is public."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NotRequired, Protocol, TypedDict, runtime_checkable


class DocumentId(TypedDict):
    sourceId: str | int
    docId: str | int
    version: NotRequired[str | int]  # a document is read again when this changes


Mention = TypedDict("Mention", {"from": int | str, "to": int | str, "id": str, "type": str, "value": str})


class Sentence(TypedDict):
    sentence: str
    mentions: NotRequired[Sequence[Mention]]


class Sentences(TypedDict):
    sentences: Sequence[Sentence]


class ScoredEntity(TypedDict):
    id: str | int
    name: str
    typeId: str | int


class ScoredRelation(TypedDict):
    entity1: ScoredEntity
    entity2: ScoredEntity
    relation: str | int
    score: float
    modelVersion: str
    scoringServiceId: NotRequired[str]


class Scoring(TypedDict):
    entities: Sequence[ScoredEntity]
    relations: Sequence[ScoredRelation]


@runtime_checkable
class PipelineLogic(Protocol):
    """A class with these methods, or a Python file with these functions. Each may be called again."""

    def get_new_unprocessed_document_ids(
        self, since: datetime | None, until: datetime | None, /
    ) -> Iterable[DocumentId]:
        """The documents of this date range. Those that the graph has already are skipped."""

    def get_document_sentences(self, document: DocumentId, /) -> Sentences:
        """Its sentences in order, with or without their mentions."""

    def get_sentence_entities(self, sentence: str, /) -> Sequence[Mention]:
        """The mentions in a sentence that came without any."""

    def get_scoring(self, sentence: str, mentions: Sequence[Mention], /) -> Scoring:
        """The entities and relations that a sentence gives the graph."""
