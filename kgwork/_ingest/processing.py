"""One document's whole way: parse, score, resolve, commit. To repeat it changes nothing."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import structs
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from kgwork._apply.commits import Transact
from kgwork._apply.journal import Entry
from kgwork._apply.writer import Made
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import in_words, now
from kgwork._base.stop import abandonable, checkpoint
from kgwork._base.text import fold_for_search
from kgwork._commit.input.version import Pipeline, Version, version_of
from kgwork._commit.matches import try_to_propose
from kgwork._commit.previous import SourceRefusedError
from kgwork._commit.steps import Replacement
from kgwork._graph.store import Store, Transaction, WriteRejectedError
from kgwork._ingest import parsing
from kgwork._ingest.corpus.overlap import are_versions, shingles_of
from kgwork._ingest.corpus.stored import beside_the_text, entity_names, read_corpora, read_stored
from kgwork._ingest.corpus.survey import words_of
from kgwork._ingest.extractors.api import api_extractor
from kgwork._ingest.extractors.doubtful import doubtful_facts
from kgwork._ingest.extractors.found import Extractor, Text, extraction_of, joined_entities
from kgwork._ingest.extractors.kept_answers import KeptAnswers
from kgwork._ingest.extractors.known_names import has_name
from kgwork._ingest.extractors.llm import llm_extractor
from kgwork._ingest.extractors.llm_answer import is_of_dropped_fact
from kgwork._ingest.extractors.names import names_extractor
from kgwork._ingest.extractors.ner import ner_extractor
from kgwork._ingest.job import (
    DoubtfulFact,
    HaltError,
    Item,
    Job,
    PassingError,
    Result,
    id_digest,
    set_aside,
    source_id,
)
from kgwork._ingest.logic import load_logic, logic_extractor
from kgwork._ingest.protocol import PipelineLogic
from kgwork._ingest.urls import is_url
from kgwork._matching.verdicts import VerdictIndex
from kgwork._models.structured import Sampling
from kgwork._plan.kinds import COMMIT
from kgwork._profiles.detect import load_profile
from kgwork._profiles.schema import Profile
from kgwork._provenance.contributions import ENABLED
from kgwork._search.indexing import try_to_update_index

_EXTRACTORS = {"names": names_extractor, "ner": ner_extractor, "api": api_extractor}
_TRIES = 3  # a deadlock may pass
_MOST_NOTES = 20
_READING_SECONDS = 1800
_FOUND_NOTHING = (
    "No entity was found in it, so it keeps those that it had. "
    "Check the model or service, then ingest with --retry. If it truly has none, forget it first."
)

_committing = threading.Lock()  # commits take turns anyway, and this is the cheapest way to wait


@dataclass
class Tools:
    """What a process prepares once for a job."""

    job: Job
    extractor: Extractor
    logic: PipelineLogic | None
    embedding_model: str | None
    verdicts: VerdictIndex | None
    profile: Profile = field(default_factory=lambda: load_profile("links"))
    sources: dict[str, str] = field(default_factory=dict)  # the corpus's, by `id_digest`, once one is needed
    shingles: dict[str, set[int]] = field(default_factory=dict)  # of the job's `disabled`
    read: dict[str, parsing.Parsed] = field(default_factory=dict)  # for the survey, and not yet committed


def tools_for(
    job: Job,
    logic: PipelineLogic | None = None,
    sampling: Sampling | None = None,
    answers: KeptAnswers | None = None,
) -> Tools:
    """`sampling` is no part of the job, so that a run which a wrong one has stopped can be finished."""
    logic = logic or (load_logic(job.location) if job.kind == "logic" else None)
    if logic:
        extractor = logic_extractor(logic)
    elif job.extractor == "llm":
        extractor = llm_extractor(
            job, sampling or Sampling(), (answers or KeptAnswers()).or_shared(job.answers_mark)
        )
    else:
        extractor = _EXTRACTORS[job.extractor](job)
    verdicts = None if job.verdicts is None else VerdictIndex(job.verdicts)
    return Tools(job, extractor, logic, job.embedding_model, verdicts)


def process(tools: Tools, store: Store, item: Item, transact: Transact) -> Result:
    """A failure of the document is its result. One of the graph or of a service raises."""
    notes: list[str] = []
    doubtful: list[DoubtfulFact] = []
    try:
        if tools.job.only_reads:
            return _read(tools, store, item)
        if (version := _version(tools, store, item, notes, doubtful)) is None:
            return Result(item.id, "unchanged", item.stored)
    except (HaltError, Stopped):
        raise
    except Exception as error:
        lasting = isinstance(error, KgworkError) and not isinstance(error, PassingError)
        return set_aside(item, in_words(error), lasting=lasting)
    checkpoint()
    job = tools.job
    if job.extractor != "names" and _loses_all_entities(store, item, version):
        return set_aside(item, _FOUND_NOTHING)
    if like_disabled := item.like_disabled or _disabled_before(tools, store, item, version):
        version.document[ENABLED] = False
    try:
        with _committing:
            matches = try_to_propose(store, version, tools.profile, job.matching, tools.verdicts, job.protect)
            changed, replacement = _commit(tools, store, version, transact)
    except (SourceRefusedError, WriteRejectedError) as error:
        return set_aside(item, str(error))
    if erased := replacement.erased:
        if erased.is_same_version:
            return set_aside(item, erased.warning)
        notes.insert(0, erased.warning)
    fingerprint = version.document["fingerprint"]
    shown = _shown_source(job, item, version.source)
    return Result(
        item.id,
        # By what the graph had when the run began, since a try that was killed may have committed.
        "new"
        if item.stored is None
        else "replaced"
        if changed or fingerprint != item.stored
        else "unchanged",
        fingerprint,
        source="" if shown == source_id(job.corpus, item.id) else shown,
        entities=len(version.claims),
        facts=len(version.facts),
        matches=sum(match.band != "confirmed" for match in matches),
        merged=tuple(
            f"{match.name} as {match.existing_name}" for match in matches if match.band == "confirmed"
        ),
        notes=tuple(
            notes
            if len(notes) <= _MOST_NOTES
            else [*notes[:_MOST_NOTES], f"And {len(notes) - _MOST_NOTES:,} more."]
        ),
        dropped_facts=sum(map(is_of_dropped_fact, notes)),
        doubtful=tuple(doubtful),
        like_disabled=like_disabled,
        removed_entities=len(replacement.removed["nodes"]),
        removed_facts=len(replacement.removed["edges"]),
        kept=_shown(replacement.kept, version.source, shown),
        kept_edits=_shown(replacement.kept_edits, version.source, shown),
    )


def _read(tools: Tools, store: Store, item: Item) -> Result:
    if (parsed := _parse(tools, store, item, "")) is None:
        return Result(item.id, "unchanged", item.stored)
    tools.read[item.id] = parsed
    return Result(item.id, "read", words=words_of(parsed.passages))


def _disabled_before(tools: Tools, store: Store, item: Item, version: Version) -> str:
    """The disabled document that a new one may be a version of."""
    if item.stored is not None or not tools.job.disabled:
        return ""
    own = shingles_of(chunk["text"] for chunk in version.chunks)
    for source in tools.job.disabled:
        if source not in tools.shingles:
            _, passages = read_stored(store, source) or ({}, [])
            tools.shingles[source] = shingles_of(passage.text for passage in passages)
        if are_versions(own, tools.shingles[source]):
            return source
    return ""


def _loses_all_entities(store: Store, item: Item, version: Version) -> bool:
    """Although its text is as it was, or still names one. A model that fails may answer with empty lists."""
    if version.claims or not (names := entity_names(store, version.source)):
        return False
    text = fold_for_search(" ".join(chunk["text"] for chunk in version.chunks))
    is_same = version.document["fingerprint"] == item.stored
    return is_same or any(has_name(text, fold_for_search(name)) for name in names)


def _shown_source(job: Job, item: Item, source: str) -> str:
    return source_id(job.corpus, item.id) if is_url(item.place) else source


def _shown(names: list[str], source: str, plain: str) -> tuple[str, ...]:
    """A chunk is named after its source, whose id may hold a token."""
    return tuple(sorted(name.replace(source, plain) for name in names))


def _source_of(tools: Tools, store: Store, item: Item) -> str:
    if item.known_as and item.known_as not in tools.sources:
        own = read_corpora(store).corpora.get(tools.job.corpus, {})
        tools.sources = {id_digest(document.source): document.source for document in own.values()}
    return tools.sources.get(item.known_as) or item.source or source_id(tools.job.corpus, item.id)


def _parse(tools: Tools, store: Store, item: Item, source: str) -> parsing.Parsed | None:
    if tools.job.rescore:
        try:
            return parsing.from_graph(source, store)
        except KgworkError as error:
            raise error if isinstance(error, PassingError) else HaltError(str(error)) from None
    if logic := tools.logic:
        return abandonable(lambda: parsing.from_logic(tools.job, item, logic), _READING_SECONDS)
    read = parsing.from_url if is_url(item.place) else parsing.from_file
    return abandonable(lambda: read(tools.job, item), _READING_SECONDS)


def _read_earlier(tools: Tools, item: Item) -> parsing.Parsed | None:
    """A worker outlives a run that was cut off, and the file may have changed since."""
    parsed = tools.read.pop(item.id, None)
    return parsed if parsed and item.fingerprint in (None, parsed.properties["fingerprint"]) else None


def _version(
    tools: Tools, store: Store, item: Item, notes: list[str], doubtful: list[DoubtfulFact]
) -> Version | None:
    key = _source_of(tools, store, item)
    if (parsed := _read_earlier(tools, item) or _parse(tools, store, item, key)) is None:
        return None
    job, (source, properties, passages, warnings) = tools.job, parsed
    source = structs.replace(source, id=key)
    notes += warnings
    origins = frozenset(
        filter(None, [str(source.id), source.name, *map(properties.get, ("path", "address"))])
    )
    text = Text(job.corpus, item.id, passages, origins, item.force, job.usage)
    findings = abandonable(lambda: list(tools.extractor.find(text, notes.append)))
    doubtful += doubtful_facts(findings, passages, _shown_source(job, item, key))
    try:
        extraction = extraction_of(source, passages, findings)
    except ValueError as error:
        raise PassingError(f"What was found in it cannot be committed: {error}.") from error
    identity = {"corpus": job.corpus, "corpus_location": job.location, "document_id": item.id}
    pipeline = Pipeline(
        tools.extractor.method,
        identity | properties | {"extractor": job.extractor},
        dict(enumerate(map(beside_the_text, passages))),
    )
    version = version_of(extraction, pipeline=pipeline)
    version.is_rescored = job.rescore
    version.document.update(job.recorded)  # outside its digest, since they change without a new reading
    joined = joined_entities(findings)
    for claim in version.claims:
        name, kind, external = (claim.values.get(key, "") for key in ("name", "type", "external_id"))
        if entity := joined.get((name, kind, external)):
            version.resolved[claim.id] = entity
    return version


@retry(retry=retry_if_exception_type(WriteRejectedError), stop=stop_after_attempt(_TRIES), reraise=True)
def _commit(tools: Tools, store: Store, version: Version, transact: Transact) -> tuple[bool, Replacement]:
    """Returns whether the graph changed, and how."""
    made: list[Replacement] = []

    def commit(transaction: Transaction, node_names: Iterator[int]) -> Made:
        made.append(new := Replacement(transaction, version, node_names, tools.job.protect, now()))
        new.run(lambda _: None)
        entry = Entry(0, COMMIT, version.source, new.changes, to_undo=new.to_undo)
        return ([entry], new.identities) if new.changes else ([], {})

    transact(store, commit)
    (replacement,) = made
    if not try_to_update_index(store, tools.embedding_model, replacement.written):
        tools.embedding_model = None  # the text need not wait for a model that has failed
    return bool(replacement.changes), replacement
