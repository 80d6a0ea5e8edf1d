"""What an ingest will do, worked out without writing anything."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec import structs

from kgwork._api.ingest_request import Corpus, Request
from kgwork._api.ingest_run import Ingested, earlier_runs
from kgwork._api.settings import Settings
from kgwork._errors import KgworkError
from kgwork._graph.connect import open_store
from kgwork._identity.spelling import load_rules
from kgwork._ingest import known, stored
from kgwork._ingest.corpora import Listing
from kgwork._ingest.domain import load_domain
from kgwork._ingest.job import Job, Thing, source_id
from kgwork._ingest.query import Query, query
from kgwork._provenance.catalog import load_profile
from kgwork._provenance.profile import Selector
from kgwork._repair.rejections import verdicts_in

_NOT_INGESTED = "The graph has a source of its id that no ingest made. --reprocess replaces that, for good."


@dataclass
class IngestPlan:
    graph: str
    corpus: Corpus
    settings: Settings
    record: Ingested
    todo: Query
    resumed: Path | None
    superseded: list[tuple[Path, Ingested]]  # runs that were cut off, and asked for something else
    ingested: set[str]  # the graph's sources, of every corpus
    moved: list[stored.Stored]
    last: Ingested | None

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
            verdicts=verdicts_in(Path(settings.decisions)) if request.match else None,
            protect=self._protect,
            embedding_model=settings.embedding_model,
        )

    def _known_names(self) -> list[Thing]:
        """A model's findings join the graph's entities by review, not by name."""
        request = self.record.request
        listed = known.names_in_table(Path(request.names)) if request.names else []
        if not self.record.graph_id or not (request.names or request.extractor in ("names", "api")):
            return listed
        with open_store(self.graph) as store:
            if not request.names:
                return known.names_in_graph(store, self.ingested, self._protect)
            known.require_own_ids(store, listed, Path(request.names))
        return listed

    @property
    def _protect(self) -> tuple[Selector, ...]:
        return *load_profile("links").protect, *self.settings.protect


def plan_ingest(
    graph: str,
    corpus: Corpus,
    name: str | None,
    request: Request,
    list_it: Callable[[Corpus], Listing],
    settings: Settings,
) -> IngestPlan:
    graph_id, others = "", set[str]()
    corpora: dict[str, dict[str, stored.Stored]] = {}
    if "://" in graph or os.path.exists(graph):
        with open_store(graph, create=True) as store:
            graph_id, (corpora, others) = store.info(counting=False).id, stored.read_corpora(store)
    if corpus.path and corpus.kind == "file" and not name:
        corpus = corpus._replace(location=str(stored.folder_holding(corpus.path, corpora)))
    listing = list_it(corpus)
    name = name or stored.corpus_name(corpus.name, corpus.location, listing.items, corpora)
    if request.mode == "rescore" and name not in corpora:
        raise KgworkError(f"The graph has no document of the corpus {name} to rescore. Ingest it first.")
    if not (listing.present or name in corpora or corpus.logic):
        raise KgworkError(f"{corpus.path} holds no document in HTML, PDF, DOCX, Markdown or text.")
    if request.mode != "reprocess":
        listing.refuse({e.id for e in listing.items if source_id(name, e.id) in others}, _NOT_INGESTED)
    # Only what came from here can have left here.
    moved = stored.moved_away(own := corpora.get(name, {}), corpus.location)
    listing.present |= {key for key, each in own.items() if each.location != corpus.location} - {
        e.id for e in moved
    }
    unfinished, last = earlier_runs(graph, name)
    aside = last.aside if last and last.graph_id == graph_id else []
    alike = ((path, old) for path, old in unfinished if (old.request, old.graph_id) == (request, graph_id))
    resumed, record = next(alike, (None, Ingested(corpus=name, request=request, graph_id=graph_id)))
    record.resumed, record.other_formats = resumed is not None, listing.other_formats
    return IngestPlan(
        graph,
        corpus,
        settings,
        record,
        query(listing, corpus.kind, request.mode, own, aside),
        resumed,
        [(path, old) for path, old in unfinished if old is not record],
        {each.source for some in corpora.values() for each in some.values()},
        moved if corpus.kind != "file" else [],
        last,
    )
