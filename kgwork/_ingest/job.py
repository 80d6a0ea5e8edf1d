"""What goes into the queue: a run's job, its documents, and what became of each. None of it is secret."""

import hashlib
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from kgwork._base.errors import KgworkError
from kgwork._ingest.extractors.terms import Terms
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.usage import WordCounts
from kgwork._matching.records import Matching
from kgwork._matching.verdicts import Verdict
from kgwork._profiles.schema import Selector

CorpusKind: TypeAlias = Literal["folder", "file", "manifest", "logic"]
EXTRACTORS = ("names", "ner", "llm", "api")
QUEUE_VARIABLE = "KGWORK_QUEUE_URL"
QUEUE_VERSION = "5"  # of the workflow and its data. A worker takes only batches of its own version.
TIMEOUT = 120


class Options(Struct, frozen=True, omit_defaults=True):
    """What a corpus keeps until others are named."""

    extractor: Literal["names", "ner", "llm", "api", "logic"] = "names"
    model: str | None = None
    domain: str | None = None  # a built-in one, or like `names` an absolute path
    names: str | None = None
    match: bool = True
    timeout: Annotated[float, Meta(gt=0, le=366 * 86_400)] = TIMEOUT
    terms: Terms | None = None  # of the extractor llm, unless they are the default ones


class Thing(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a mention stands for."""

    name: str
    type: str = ""
    external_id: str = ""
    aliases: tuple[str, ...] = ()
    entity: str = ""  # the id of the graph's entity that it is
    needs_capitals: bool = False  # it was read from a text, so Turkey is not turkey


class Job(Struct, frozen=True, kw_only=True):
    """Read once when a run starts, so that every worker and every restart reads documents alike."""

    corpus: str
    location: str
    kind: CorpusKind
    rescore: bool
    extractor: str
    model: str | None
    timeout: float
    domain: Domain
    known: list[Thing]
    matching: Matching
    verdicts: list[Verdict] | None  # None if nothing is to be matched
    protect: tuple[Selector, ...]
    embedding_model: str | None
    disabled: list[str] = []  # the disabled documents that have left, and may be back moved and edited
    recorded: dict[str, str] = {}  # the options, as properties of each document
    terms: Terms = Terms()
    answers_mark: str = ""  # a file in the ingest's cache of answers, for the workers that can reach it
    usage: WordCounts | None = None  # how the corpus writes its words
    only_reads: bool = False  # it counts each document's words, for the `usage` of the job that follows


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    """A document of a corpus."""

    id: str
    place: str  # a file, a URL without its secrets, or as JSON what a user's logic knows it by
    fingerprint: str | None = None  # None until it is fetched
    stored: str | None = None  # the fingerprint that the graph has
    force: bool = False  # read it even if its content is as it was
    is_signed: bool = False  # its URL has more to it in the manifest
    known_as: str = ""  # the `id_digest` of its source, if that has another id, which may hold a token
    source: str = ""  # the id for a new one, if a document that has moved away has its usual id
    like_disabled: str = ""  # a disabled document that it may be, so that it is disabled too


class DoubtfulFact(Struct, frozen=True, gc=False):
    """It is committed, although its quote does not name both of its ends."""

    start: str
    type: str
    end: str
    document: str
    score: float
    sentence: str


class Result(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    outcome: Literal["new", "replaced", "unchanged", "set aside", "read"]
    fingerprint: str | None = None
    place: str = ""  # of one that is set aside
    reason: str = ""
    lasting: bool = False  # nothing but a change of the file would help
    source: str = ""  # its id in the graph, where a move has made that another than `source_id`
    words: WordCounts | None = None  # of one that was only read
    entities: int = 0
    facts: int = 0
    matches: int = 0  # entities that the graph may have had already
    merged: tuple[str, ...] = ()  # by a person's confirmation
    notes: tuple[str, ...] = ()
    dropped_facts: int = 0  # of a model's answers
    doubtful: tuple[DoubtfulFact, ...] = ()
    like_disabled: str = ""  # as of its `Item`
    removed_entities: int = 0
    removed_facts: int = 0
    kept: tuple[str, ...] = ()  # what it no longer has, but someone uses or has worked on
    kept_edits: tuple[str, ...] = ()  # a person's values that hold against this version's


def set_aside(item: Item, reason: str, *, lasting: bool = False) -> Result:
    return Result(item.id, "set aside", item.fingerprint, item.place, reason, lasting)


def source_id(corpus: str, document: str) -> str:
    return f"{corpus}:{document}"


def id_digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()


class PassingError(KgworkError):
    """This document is set aside, and the next run tries it again."""


class HaltError(KgworkError):
    """No other document would fare better, so the run stops."""
