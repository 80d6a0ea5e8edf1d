"""commit: put extraction results into a graph, one source to a transaction."""

import contextlib
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from kgwork._api.arguments import checked
from kgwork._apply.journal import Entry, Journal
from kgwork._apply.writer import Made, Writer, require_graph, require_original, start_journal
from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import in_words, not_fatal, now, write_whole
from kgwork._base.progress import progress as progress_bar
from kgwork._commit.input.reading import Read, Refused, read_file, read_mapping
from kgwork._commit.input.version import Version, version_of
from kgwork._commit.matches import try_to_propose
from kgwork._commit.opening import open_for_commits
from kgwork._commit.outcome import Committed, Outcome, as_result, outcome_of
from kgwork._commit.previous import SourceRefusedError
from kgwork._commit.steps import STEPS, Replacement
from kgwork._graph.connect import locate, written_as
from kgwork._graph.store import Store, Transaction, WriteRejectedError
from kgwork._matching.verdicts import VerdictIndex
from kgwork._plan.kinds import COMMIT
from kgwork._plan.repair import naming_of
from kgwork._profiles.detect import load_profile
from kgwork._profiles.schema import Profile
from kgwork._report import pages
from kgwork._review.decisions import verdicts_in
from kgwork._runs import folder, history, lifecycle
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.places import new_folder, require_unused
from kgwork._runs.settings import Settings, decision_files, read_settings
from kgwork._runs.state import Progress, State
from kgwork._search.indexing import try_to_update_index

Given: TypeAlias = StrPath | Mapping[str, Any]
OnStep: TypeAlias = Callable[[str, int, int, str], object]

_TRIES = 3
_FAILURES_SHOWN = 10

log = logging.getLogger("kgwork")


def commit(
    results: Given | Iterable[Given],
    graph: StrPath | None = None,
    *,
    drop_orphans: bool = False,
    dry_run: bool = False,
    match: bool = True,
    run: StrPath | None = None,
    progress: OnStep | None = None,
    reload_callback: Callable[[], object] | None = None,
    report: bool = True,
) -> dict[str, Any]:
    """Commit extraction results: a file or a dict, or several. Each replaces its source's earlier version.

    Returns the ids of the "nodes", "edges" and "templates", and of those "removed"; a row for each of
    the "sources"; "notes" on what was skipped; "matches" with entities that the graph has, unless `match` is
    off; and the "run" that `undo` takes.

    A bad source holds up no other, and is raised as an error at the end.
    `progress` is called with the source, the step, 8 and the step's title. `reload_callback` is called
    once the graph has changed and is indexed.
    """
    options = {"drop_orphans": drop_orphans, "dry_run": dry_run, "match": match, "report": report}
    done = commit_all(results, graph, run=run, progress=progress, reload_callback=reload_callback, **options)
    if failures := done.failures:
        more = [f"And {len(failures) - _FAILURES_SHOWN:,} more."] if len(failures) > _FAILURES_SHOWN else []
        if (others := len(done.sources) - len(failures)) and done.run:
            more.append(f"{counted(others, 'other source')} went through, in {done.run}.")
        raise KgworkError("\n".join([*failures[:_FAILURES_SHOWN], *more]))
    return as_result(done)


@checked
def commit_all(
    results: Given | Iterable[Given],
    graph: StrPath | None,
    *,
    drop_orphans: bool = False,
    dry_run: bool = False,
    match: bool = True,
    run: StrPath | None = None,
    progress: OnStep | None = None,
    reload_callback: Callable[[], object] | None = None,
    report: bool = True,
) -> Committed:
    """As `commit`, but a bad source is only an outcome."""
    location = locate(graph)
    settings, done = read_settings(location), Committed(dry_run)
    verdicts = VerdictIndex(verdicts_in(*decision_files(location))) if match else None
    if run and not dry_run:
        require_unused(Path(run))
    versions = _versions(() if results is None else results, done, drop_orphans=drop_orphans)
    if (first := next(versions, None)) is None:  # so neither a graph file nor a run is made
        if not done.sources:
            raise KgworkError("No extraction result was given. Name a JSON or JSON Lines file.")
        return done

    def commit_each(writer: Writer | None) -> None:
        with progress_bar("Committing", len(STEPS), "steps") as bar:
            job = _CommitJob(store, settings, writer, partial(_tell, done.run, bar, progress), verdicts)
            for place, version in itertools.chain([first], versions):
                _commit_source(job, place, version, done)

    try:
        with open_for_commits(location, dry_run=dry_run) as store:
            if dry_run:
                commit_each(None)
            else:
                _in_a_new_run(store, run, done, commit_each)
    finally:
        _finish(done, location, progress, reload_callback, report=report)
    return done


@dataclass
class _CommitJob:
    store: Store
    settings: Settings
    writer: Writer | None  # None in a dry run
    tell: Callable[[str, int], None]
    verdicts: VerdictIndex | None  # None if nothing is to be matched
    profile: Profile = field(default_factory=lambda: load_profile("links"))
    node_names: Iterator[int] = field(default_factory=itertools.count)


def _in_a_new_run(store: Store, run: StrPath | None, done: Committed, work: Callable[[Writer], None]) -> None:
    graph = store.info(counting=False)
    _close_cut_off(store)
    path = new_folder(run, "-commit")
    with folder.locked(path):
        require_unused(path)
        journal = Journal(path / folder.JOURNAL)
        header = start_journal(journal, graph, naming_of(load_profile("links")), of_commit=True)
        with lifecycle.working(path, "commit", graph=graph.location, of_commit=True) as state:
            writer = Writer(store, journal, header, "apply")
            writer.open(0, ())
            done.run = str(path)
            try:
                work(writer)
                writer.close()
            except BaseException:
                with contextlib.suppress(KgworkError, OSError):  # then the next commit closes it
                    if not journal.closed:
                        writer.settle()
                        writer.close()
                _count(state, journal, failed=True)
                raise
            _count(state, journal, failed=False)


def _close_cut_off(store: Store) -> None:
    """A commit that was killed has left its mark in the graph. What it committed stays, and can be undone."""
    with store.read() as transaction:
        if not transaction.marks():
            return
    graph = store.info(counting=False)
    for path, cut_off, *_ in history.list_runs():
        if (cut_off.stage, cut_off.graph) == ("half committed", graph.location):
            with not_fatal(f"{path} stays half committed."), folder.locked(path):
                journal = Journal(path / folder.JOURNAL)
                if journal.header and not journal.closed and not journal.undo_begun:
                    require_graph(journal.header.graph, graph)
                    require_original(journal, graph)
                    with lifecycle.working(path, "commit") as state:
                        Writer(store, journal, journal.header, "apply").close()
                        state.error = cut_off.error
                        _count(state, journal, failed=bool(cut_off.error))


def _count(state: State, journal: Journal, *, failed: bool) -> None:
    state.applied = len(journal.effects.applied)
    if failed and journal.closed:  # so nothing is left half done
        state.stage = "committed" if state.applied else "failed"


def _versions(
    results: Given | Iterable[Given], done: Committed, *, drop_orphans: bool
) -> Iterator[tuple[str, Version]]:
    """What cannot be read goes straight to the outcomes."""
    places: dict[str, str] = {}
    is_one = isinstance(results, str | os.PathLike | Mapping) or not isinstance(results, Iterable)
    for number, given in enumerate([results] if is_one else results, 1):  # type: ignore[arg-type]
        for read in _read(given, f"Result {number}"):
            if isinstance(read, Refused):
                done.sources.append(Outcome(read.place, "failed", error=read.problem))
                continue
            try:
                version = version_of(read.extraction, read.notes, drop_orphans=drop_orphans)
            except KgworkError as error:
                done.sources.append(Outcome(read.place, "failed", str(read.extraction.source.id), str(error)))
            else:
                if version.source in places:
                    log.warning(
                        "%s has the source id of %s, and replaces it.", read.place, places[version.source]
                    )
                places[version.source] = read.place
                yield read.place, version


def _read(given: object, place: str) -> Iterable[Read | Refused]:
    if isinstance(given, str | os.PathLike):
        return read_file(Path(given))
    if isinstance(given, Mapping):
        return [read_mapping(given, place)]
    return [Refused(place, f"It must be a file's path or a dict, not {given!r:.60}.")]


def _commit_source(job: _CommitJob, place: str, version: Version, done: Committed) -> None:
    """The outcome is noted before the indexing, which may be interrupted."""
    outcome, written = Outcome(place, "failed", version.source), list[int]()
    protect = (*job.profile.protect, *job.settings.protect)
    matches = try_to_propose(job.store, version, job.profile, job.settings.matching, job.verdicts, protect)

    def work(transaction: Transaction) -> Made:
        nonlocal outcome, written
        if job.writer:
            transaction.take_turn()
        replacement = Replacement(transaction, version, job.node_names, protect, now())
        replacement.run(partial(job.tell, version.source), writing=job.writer is not None)
        outcome = outcome_of(place, version, replacement, changed=bool(replacement.changes))
        written = replacement.written
        if replacement.erased:
            log.warning("%s: %s", version.source, replacement.erased.warning)
        entry = Entry(
            len(done.sources) + 1, COMMIT, version.source, replacement.changes, to_undo=replacement.to_undo
        )
        return [entry] if entry.changes else [], replacement.identities

    for attempt in range(1, _TRIES + 1):
        try:
            if job.writer:
                job.writer.transact(work)
            else:
                with job.store.read() as transaction:
                    work(transaction)
            break
        except (SourceRefusedError, WriteRejectedError) as error:
            if isinstance(error, SourceRefusedError) or attempt == _TRIES:  # a deadlock may pass
                done.sources.append(Outcome(place, "failed", version.source, str(error)))
                return
    outcome.matches = [] if outcome.outcome == "unchanged" else matches
    done.sources.append(outcome)
    if job.writer and done.indexed:
        done.indexed = try_to_update_index(job.store, job.settings.embedding_model, written)
    elif job.writer:  # the model has failed once, and the text need not wait for it
        with contextlib.suppress(KgworkError):
            job.store.search_index().catch_up()
            job.store.word_index().update()


def _tell(run: str | None, bar: Any, progress: OnStep | None, source: str, step: int) -> None:
    title = STEPS[step - 1]
    if run:
        lifecycle.show_progress(Path(run), Progress(source, step, len(STEPS), title))
    bar.set_description(f"{source:.40}: {title}", refresh=False)
    bar.update(step - bar.n)
    if progress:
        progress(source, step, len(STEPS), title)


def _finish(
    done: Committed,
    graph: str,
    progress: OnStep | None,
    reload: Callable[[], object] | None,
    *,
    report: bool,
) -> None:
    """What is committed is announced, even if a later source stopped the run."""
    if done.run:
        with not_fatal(f"{folder.COMMIT} was not written."):
            write_whole(Path(done.run, folder.COMMIT), msgspec.json.encode(done))
    changed = bool(done.run and done.changed)
    for name, call in (
        ("progress", progress and partial(progress, "", 0, 0, "")),
        ("reload_callback", changed and reload),
    ):
        try:
            if call:
                call()
        except Exception as error:
            log.warning("%s failed after the commit, which stands. %s", name, in_words(error))
    if changed:
        notify("commit", written_as(graph), run=str(Path(str(done.run)).resolve()), sources=done.changed)
    if done.run and report:
        pages.update_pages(Path(done.run))
