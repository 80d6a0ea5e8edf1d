"""ingest: from a corpus of documents to a graph, through a durable queue."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from msgspec import Meta

from kgwork._api.arguments import checked
from kgwork._api.building import ingest_journal, ingest_options, ingest_request, ingest_run
from kgwork._api.building.ingest_plan import IngestPlan, plan_ingest
from kgwork._api.building.ingest_run import Ingested
from kgwork._api.upkeep import scrub_graph
from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError
from kgwork._base.files import not_fatal
from kgwork._base.progress import progress as progress_bar
from kgwork._commit.opening import open_for_commits
from kgwork._graph.connect import locate, written_as
from kgwork._ingest.corpus.listing import period_of
from kgwork._ingest.job import Result
from kgwork._ingest.protocol import PipelineLogic
from kgwork._report import pages
from kgwork._runs.folder import StrPath
from kgwork._runs.lifecycle import show_progress
from kgwork._runs.settings import read_settings
from kgwork._runs.state import Progress

if TYPE_CHECKING:
    from kgwork._ingest.processing import Tools

Concurrency: TypeAlias = Annotated[int, Meta(ge=1, le=64, description="a whole number from 1 to 64")]
OnProgress: TypeAlias = Callable[[int, int], object]


def ingest(
    source: StrPath | PipelineLogic,
    graph: StrPath | None = None,
    *,
    corpus: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    retry: bool = False,
    reprocess: bool = False,
    rescore: bool = False,
    extractor: str | None = None,
    model: str | None = None,
    domain: StrPath | None = None,
    names: StrPath | Literal[False] | None = None,
    match: bool | None = None,
    timeout: float | None = None,
    concurrency: Concurrency = 1,
    workers_only: bool = False,
    run: StrPath | None = None,
    progress: OnProgress | None = None,
    report: bool = True,
) -> dict[str, Any]:
    """Put the new and changed documents of a folder, a CSV manifest or a `PipelineLogic` into a graph.

    Returns the "corpus"; a row for each of the "documents" that were read; how many were "unchanged"; those
    "set_aside", each with its reason; the sources that are "gone" from the corpus, which stay in the graph
    until an audit forgets them; and the "run", which `undo` takes. A call that was cut off is finished by
    the same call.

    The corpus keeps its `extractor`, `model`, `domain`, `names`, `match` and `timeout` until others are
    named. Those named for one of its files hold for that file alone. `names=False` and `domain="default"`
    name none. The result has those that were "remembered", and how many entities and facts the run "removed".

    If the facts that it committed are only co-occurrences, the "notice" says so, and how to get others.

    With the extractor llm, the corpus also keeps the types and instructions of `[llm_extractor]`. The result
    lists the facts that are "doubtful", since their quote does not name both ends.

    `progress` is called with how many documents are done, and of how many.
    """
    return ingest_run.as_result(ingest_all(**locals()))


@checked
def ingest_all(
    source: StrPath | PipelineLogic,
    graph: StrPath | None,
    *,
    corpus: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    retry: bool = False,
    reprocess: bool = False,
    rescore: bool = False,
    concurrency: Concurrency = 1,
    workers_only: bool = False,
    run: StrPath | None = None,
    progress: OnProgress | None = None,
    report: bool = True,
    **asked: Any,
) -> Ingested:
    """As `ingest`, with the run's whole record."""
    named = ingest_options.named_options(**asked)
    if corpus is not None:
        ingest_request.require_corpus_name(corpus)
    location = written_as(locate(graph))
    settings, period = read_settings(location), period_of(since, until)
    given = ingest_request.corpus_of(source)
    request = ingest_request.request_of(given, period, retry=retry, reprocess=reprocess, rescore=rescore)
    ingest_request.require_workable(given, request, workers_only=workers_only)
    ours = [Path(path).resolve() for path in (settings.reports, run) if path]
    list_it = partial(ingest_request.listing_of, period=period, ours=ours)
    plan = plan_ingest(location, given, corpus, request, named, list_it, settings)
    record, todo = plan.record, plan.todo
    record.gone = todo.gone
    tools = _prepare(plan, works=not workers_only)
    try:
        if todo.wanted or plan.resumed or plan.superseded:
            with open_for_commits(location) as store:
                record.graph_id = store.info(counting=False).id
            work = partial(_through_the_queue, plan, tools, progress, concurrency, works=not workers_only)
            ingest_run.in_a_run(record, location, run, _folders_so_far(plan), work)
        else:
            _with_nothing_to_do(plan, run)
        ingest_run.take_off_gone_lists(location, plan.present)
        if Path(location).exists():
            scrub_graph(location)
    finally:
        if report and record.run:
            pages.update_index()
    return record


def _prepare(plan: IngestPlan, *, works: bool) -> Tools | None:
    """So that what is wrong with the request shows before anything is written."""
    record, options = plan.record, plan.record.request.options
    has_work = bool(plan.todo.wanted or plan.superseded)
    if record.request.shared_queue and (has_work or plan.resumed):
        from kgwork._api.building.queueing import shared_url

        shared_url()
    if plan.resumed:
        return None
    try:
        ingest_options.require_harmless(options, record.remembered)
        if not (has_work or options != plan.options_before or options.extractor in ("llm", "api")):
            return None
        job = plan.job
        return plan.tools_for(job) if works else None
    except KgworkError as error:
        if not record.remembered:
            raise
        raise KgworkError(
            f"The corpus {record.corpus} keeps {ingest_options.as_flags(record.remembered)}. {error} "
            "Nothing was changed. To do without, name another --extractor, --no-names or --domain default."
        ) from error


def _with_nothing_to_do(plan: IngestPlan, run: StrPath | None) -> None:
    """With nothing new to say either, the run before stands: a schedule would pile up empty ones.

    One that has changed the graph never does, or the undo of this call's run would take that back.
    """
    record, last = plan.record, plan.last
    _sum_up(plan, {})
    has_news = (
        run
        or record.moved
        or plan.document_edits
        or (last and (last.has_undo or last.count("new", "replaced")))
    )
    if last and not has_news and (last.gone, set(last.aside)) == (record.gone, set(record.aside)):
        record.run = last.run
        return

    def update(journal: Journal) -> None:
        with open_for_commits(plan.graph) as store:
            ingest_journal.begin_journal(store, journal, record.shared_id)
            with ingest_journal.own_commits(store, journal) as transact:
                ingest_journal.update_documents(store, transact, plan.document_edits)

    def work(journal: Journal) -> None:
        if plan.document_edits:
            ingest_journal.in_a_thread(partial(update, journal))
        ingest_run.announce(record, plan.graph, journal, always=False)

    ingest_run.in_a_run(record, plan.graph, run, (), work)


def _folders_so_far(plan: IngestPlan) -> list[Path]:
    """There are two if a kill came while the ingest went on from one to another."""
    older = [path for path, old in plan.superseded if old.queue_id == plan.record.queue_id]
    return [plan.resumed, *older] if plan.resumed else []


def _through_the_queue(
    plan: IngestPlan,
    tools: Tools | None,
    progress: OnProgress | None,
    concurrency: int,
    journal: Journal,
    *,
    works: bool,
) -> None:
    # DBOS is slow to import, and a run with nothing to do needs none.
    from kgwork._api.building import queueing

    record, path = plan.record, Path(plan.record.run)
    with progress_bar("Ingesting", len(plan.todo.wanted), "documents") as bar:

        def tell(done: int, total: int) -> None:
            show_progress(path, Progress(record.corpus, done, total, "Ingesting"))
            bar.total = total
            bar.update(done - bar.n)
            if progress:
                progress(done, total)

        for other, old in plan.superseded:
            if old.queue_id != record.queue_id:
                ingest_run.take_over(other, old, record, plan.graph)
        _sum_up(plan, queueing.run_queue(plan, journal, tools, tell, concurrency, works=works))
        # A run that was cut off may have changed the graph, and told nobody.
        ingest_run.announce(record, plan.graph, journal, always=bool(plan.resumed or plan.superseded))
        with not_fatal("A finished run's batches stay in the queue."):
            ingest_run.discard_queue(record)


def _sum_up(plan: IngestPlan, results: Mapping[str, Result]) -> None:
    record, todo = plan.record, plan.todo
    documents = {**results, **{document.id: document for document in todo.unreadable}}
    unchanged = [document for document in todo.unchanged if document.id not in documents]
    record.documents = [documents[key] for key in sorted(documents)]
    record.still_aside = [document for document in todo.still_aside if document.id not in documents]
    record.unchanged = len(unchanged)
    record.removed = {
        "entities": sum(document.removed_entities for document in record.documents),
        "facts": sum(document.removed_facts for document in record.documents),
    }
    now, before = record.request, plan.options_before
    has_changed = bool(ingest_options.differing(now.options, before).keys() - {"extractor"})
    record.read_otherwise = sum(
        has_changed or document.extractor != now.extractor
        for document in unchanged
        if document.id not in plan.kept_apart
    )
