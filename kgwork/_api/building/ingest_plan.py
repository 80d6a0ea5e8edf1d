"""What an ingest will do, worked out without writing anything."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from kgwork._api.building import ingest_options, ingest_terms
from kgwork._api.building.ingest_request import GivenCorpus, Request
from kgwork._api.building.ingest_run import Ingested, Move, earlier_runs
from kgwork._base.errors import KgworkError
from kgwork._base.text import as_json
from kgwork._commit.erased import WOULD_RETURN
from kgwork._graph.connect import open_store
from kgwork._graph.values import Properties
from kgwork._ingest.corpus import recognition, stored
from kgwork._ingest.corpus.listing import Listing
from kgwork._ingest.corpus.moves import Files, has_left_its_folder, with_moves
from kgwork._ingest.corpus.selection import Query, placed_among, query
from kgwork._ingest.extractors import known_names
from kgwork._ingest.extractors.kept_answers import KeptAnswers, mark_for_workers
from kgwork._ingest.extractors.terms import Terms
from kgwork._ingest.job import Job, Options, Result, Thing, source_id
from kgwork._ingest.structure.domain import load_domain
from kgwork._ingest.urls import is_url, without_secrets
from kgwork._matching.names.spelling import load_rules
from kgwork._profiles.detect import load_profile
from kgwork._profiles.schema import Selector
from kgwork._review.decisions import verdicts_in
from kgwork._runs.answers import INGEST, answers_folder
from kgwork._runs.settings import Settings, decision_files

if TYPE_CHECKING:
    from kgwork._ingest.processing import Tools

_NOT_INGESTED = "The graph has a source of its id that no ingest made. --reprocess replaces that."


@dataclass
class IngestPlan:
    graph: str
    corpus: GivenCorpus
    settings: Settings
    record: Ingested
    todo: Query
    resumed: Path | None
    superseded: list[tuple[Path, Ingested]]  # runs that were cut off, and asked for something else
    document_edits: dict[str, Properties]  # by source: the corpus's options and place, where they are new
    recorded: dict[str, str]  # the options, as properties of the documents that it reads
    kept_apart: Collection[str]  # the documents that it leaves to their own options
    options_before: Options
    last: Ingested | None
    disabled: list[str]  # as the job's
    present: set[str]  # the sources that are in the corpus

    @cached_property
    def job(self) -> Job:
        """A resumed run has its own in the queue, and never asks for this."""
        request, settings = self.record.request, self.settings
        load_rules(settings.matching.rules)  # a mistake in them is no fault of a document
        rules = tuple(map(os.path.abspath, settings.matching.rules))
        return Job(
            corpus=self.record.corpus,
            location=self.corpus.location,
            kind=self.corpus.kind,
            rescore=request.mode == "rescore",
            extractor=request.extractor,
            model=request.model,
            timeout=request.timeout,
            domain=load_domain(request.domain),
            known=self._known_names(),
            matching=structs.replace(settings.matching, rules=rules),
            verdicts=verdicts_in(*decision_files(self.graph)) if request.match else None,
            protect=self._protect,
            embedding_model=settings.embedding_model,
            disabled=self.disabled,
            recorded=self.recorded,
            terms=request.terms or Terms(),
            answers_mark=mark_for_workers(self._answers)
            if request.shared_queue and request.extractor == "llm"
            else "",
        )

    def tools_for(self, job: Job) -> "Tools":
        from kgwork._ingest.processing import tools_for  # slow to import

        return tools_for(job, self.corpus.logic, self.settings.llm_extractor, KeptAnswers(self._answers))

    @property
    def _answers(self) -> Path:
        return answers_folder(self.graph) / INGEST

    def _known_names(self) -> list[Thing]:
        """A model's findings join the graph's entities by review, not by name."""
        request = self.record.request
        listed = known_names.names_in_table(Path(request.names)) if request.names else []
        if not self.record.graph_id or not (request.names or request.extractor in ("names", "api")):
            return listed
        with open_store(self.graph) as store:
            if not request.names:
                return known_names.names_in_graph(store, self._protect)
            known_names.require_own_ids(store, listed, Path(request.names))
        return listed

    @property
    def _protect(self) -> tuple[Selector, ...]:
        return *load_profile("links").protect, *self.settings.protect


def plan_ingest(
    graph: str,
    corpus: GivenCorpus,
    name: str | None,
    request: Request,
    named: Mapping[str, Any],
    list_it: Callable[[GivenCorpus], Listing],
    settings: Settings,
) -> IngestPlan:
    """`named` are the options that were given. The `request` gets the others from the corpus."""
    graph_id, sources = "", stored.Sources({}, set(), set())
    if "://" in graph or os.path.exists(graph):
        with open_store(graph, create=True) as store:
            graph_id, sources = store.info(counting=False).id, stored.read_corpora(store)
    corpora = sources.corpora
    if corpus.path and corpus.kind == "file" and not name:
        corpus = corpus._replace(location=str(recognition.folder_holding(corpus.path, corpora)))
    listing, is_named = list_it(corpus), bool(name)
    name = name or recognition.corpus_name(corpus.name, corpus.location, corpus.kind, listing, corpora)
    if request.mode == "rescore" and name not in corpora:
        raise KgworkError(f"The graph has no document of the corpus {name} to rescore. Ingest it first.")
    if not (listing.present or name in corpora or corpus.logic):
        raise KgworkError(f"{corpus.path} holds no document in HTML, PDF, DOCX, Markdown or text.")

    had, files = (
        recognition.as_listed(corpora.get(name, {}), listing),
        Files(name, corpus.location, corpus.kind, listing),
    )
    elsewhere = (
        document for other in sorted(corpora.keys() - {name}) for document in corpora[other].values()
    )
    own = with_moves(had, elsewhere, files)
    arrived = [item for item in listing.items if item.id not in own]
    listing.refuse({item.id for item in arrived if item.fingerprint in sources.erased}, WOULD_RETURN)
    if request.mode != "reprocess":
        taken = {item.id for item in arrived if source_id(name, item.id) in sources.others}
        listing.refuse(taken - listing.unreadable.keys(), _NOT_INGESTED)

    runs = earlier_runs(graph, name, every=not any(document.options for document in had.values()))
    last = next((run.record for run in runs if run.is_finished), None)
    if not is_named and request.mode != "rescore":
        gone = set(last.gone if last else ())
        recognition.require_same_corpus(own, files, gone)
    # A run that left no document tells only of its own place.
    records = [run.record for run in runs if run.record.graph_id == graph_id]
    records = [record for record in records if had or record.request.location == request.location]
    shared = ingest_options.options_before(graph, name, had.values(), records, named)
    file = next(iter(listing.present), "") if corpus.kind == "file" else ""  # its id
    is_one_of_several = bool(file and own.keys() - {file})
    before = ingest_options.of_document(own.get(file), shared)
    terms, is_afresh = settings.llm_extractor.terms(), not had or request.mode in ("reprocess", "rescore")
    named = ingest_terms.with_terms(named, terms, before, name, is_afresh=is_afresh)
    options = (ingest_options.logic_options if corpus.logic else ingest_options.chosen_options)(named, before)
    request = structs.replace(request, **structs.asdict(options))

    unfinished = [(run.path, run.record) for run in runs if not run.is_finished]
    alike = ((path, old) for path, old in unfinished if (old.request, old.graph_id) == (request, graph_id))
    resumed, record = next(alike, (None, Ingested(corpus=name, request=request, graph_id=graph_id)))
    record.resumed, record.other_formats = resumed is not None, listing.other_formats
    record.remembered, record.is_empty = ingest_options.remembered(options, named), not listing.present
    ingest_terms.note_terms(record, terms, before, is_new=not had or record.resumed)
    if is_one_of_several:  # what is named for it leaves the others as they are
        of_corpus = ingest_options.on_record(had.values())
        apart = {file: options} if not of_corpus or ingest_options.differing(options, shared) else {}
        record.is_for_one_document = bool(apart or named.keys() - {"terms"})
    else:
        of_corpus, apart = as_json(options), {} if file else ingest_options.kept_apart(own, named, options)
    if had and not (resumed or is_one_of_several):
        record.replaced_options = {
            option: value
            for option, value in ingest_options.remembered(before, ()).items()
            if getattr(options, option) != value
        }
    # Only what came from here can have left here.
    moved = {document.id for document in recognition.moved_here(own, corpus.location, listing)}
    listing.present |= {key for key, document in own.items() if document.location != corpus.location} - moved
    aside = list(map(_without_secrets, last.aside)) if last and last.graph_id == graph_id else []
    todo = query(listing, corpus.kind, request.mode, own, aside)
    todo = todo._replace(wanted=placed_among(todo.wanted, own, files, sources))
    record.moved += [
        Move(key, one.moved_from, one.source) for key, one in sorted(own.items()) if one.moved_from
    ]
    own_options = {key: own[key].own_options for key in own if file and key != file}
    own_options |= {key: as_json(kept) for key, kept in apart.items()}
    recorded = {stored.OPTIONS: of_corpus, stored.OWN_OPTIONS: own_options.get(file, "")}
    return IngestPlan(
        graph,
        corpus,
        settings,
        record,
        todo if file else _without(apart, todo, options),
        resumed,
        [(path, old) for path, old in unfinished if old is not record],
        _document_edits(own, of_corpus, own_options, () if file else moved, corpus.location),
        {key: value for key, value in recorded.items() if value},
        () if file else apart,
        before,
        last,
        _disabled_that_left(own, files, sources),
        {document.shown for key, document in own.items() if files.place(key)},
    )


def _disabled_that_left(
    own: Mapping[str, stored.StoredDocument], files: Files, sources: stored.Sources
) -> list[str]:
    others = (
        document
        for name in sources.corpora.keys() - {files.corpus}
        for document in sources.corpora[name].values()
    )
    left = [document for key, document in own.items() if document.is_disabled and not files.place(key)]
    left += [document for document in others if document.is_disabled and has_left_its_folder(document)]
    return sorted(document.source for document in left if not document.has_secret)


def _without(apart: Mapping[str, Options], todo: Query, options: Options) -> Query:
    """A run reads with one set of options, which must not replace what a document's own have found."""

    def refused(key: str) -> Result:
        flags = ingest_options.as_flags(ingest_options.differing(apart[key], options))
        way_out = "Ingest that file alone, or name the options for the whole corpus."
        return Result(key, "set aside", reason=f"It keeps {flags}, unlike its corpus. {way_out}")

    return todo._replace(
        wanted=[item for item in todo.wanted if item.id not in apart],
        unreadable=[*todo.unreadable, *(refused(item.id) for item in todo.wanted if item.id in apart)],
    )


def _document_edits(
    own: Mapping[str, stored.StoredDocument],
    options: str,
    own_options: Mapping[str, str],
    moved: Collection[str],
    location: str,
) -> dict[str, Properties]:
    """Without its new location, another folder at the old place would be taken for the corpus."""
    edits: dict[str, Properties] = {}
    for key, document in own.items():
        edit: Properties = dict(document.outdated)
        edit |= {"corpus_location": location} if key in moved else {}
        edit |= {stored.OPTIONS: options} if document.options != options else {}
        if document.own_options != own_options.get(key, ""):
            edit[stored.OWN_OPTIONS] = own_options.get(key)
        edits |= {document.source: edit} if edit else {}
    return edits


def _without_secrets(result: Result) -> Result:
    """An earlier run's record may hold a URL as it stood in the manifest."""
    if not is_url(result.place):
        return result
    url = without_secrets(result.place)
    fingerprint = result.fingerprint and result.fingerprint.replace(result.place, url)
    return structs.replace(result, place=url, fingerprint=fingerprint)
