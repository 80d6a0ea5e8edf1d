"""What an ingest will do, worked out without writing anything."""

import os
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
from kgwork._ingest import stored
from kgwork._ingest.corpora import Listing
from kgwork._ingest.domain import load_domain
from kgwork._ingest.job import Job, Thing
from kgwork._ingest.query import Query, query
from kgwork._provenance.catalog import load_profile
from kgwork._repair.rejections import verdicts_in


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
            protect=settings.protect,
            embedding_model=settings.embedding_model,
        )

    def _known_names(self) -> list[Thing]:
        """A model's findings join the graph's entities by review, not by name."""
        request = self.record.request
        if request.names:
            return stored.names_in_table(Path(request.names))
        if request.extractor not in ("names", "api") or not self.record.graph_id:
            return []
        with open_store(self.graph) as store:
            protect = (*load_profile("links").protect, *self.settings.protect)
            return stored.names_in_graph(store, self.ingested, protect)


def plan_ingest(
    graph: str, corpus: Corpus, name: str | None, request: Request, listing: Listing, settings: Settings
) -> IngestPlan:
    graph_id, corpora = "", {}
    if "://" in graph or os.path.exists(graph):
        with open_store(graph, create=True) as store:
            graph_id, corpora = store.info(counting=False).id, stored.read_corpora(store)
    name = name or stored.corpus_name(corpus.name, corpus.location, listing.items, corpora)
    if request.mode == "rescore" and name not in corpora:
        raise KgworkError(f"The graph has no document of the corpus {name} to rescore. Ingest it first.")
    if not (listing.present or name in corpora or corpus.logic):
        raise KgworkError(f"{corpus.path} holds no document in HTML, PDF, DOCX, Markdown or text.")
    unfinished, last = earlier_runs(graph, name)
    aside = last.aside if last and last.graph_id == graph_id else []
    alike = ((path, old) for path, old in unfinished if (old.request, old.graph_id) == (request, graph_id))
    resumed, record = next(alike, (None, Ingested(corpus=name, request=request, graph_id=graph_id)))
    record.resumed = resumed is not None
    return IngestPlan(
        graph,
        corpus,
        settings,
        record,
        query(listing, corpus.kind, request.mode, corpora.get(name, {}), aside),
        resumed,
        [(path, old) for path, old in unfinished if old is not record],
        {each.source for own in corpora.values() for each in own.values()},
    )
