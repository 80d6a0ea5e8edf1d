"""The run folder of a commit: its journal, its state and its progress."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from kgwork._apply.journal import Journal
from kgwork._apply.writer import Writer, require_graph, require_original, start_journal
from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, replace_path
from kgwork._graph.store import Store
from kgwork._plan.repair import naming_of
from kgwork._profiles.detect import load_profile
from kgwork._report import pages
from kgwork._runs import folder, history
from kgwork._runs.folder import StrPath
from kgwork._runs.state import stage_of


class Progress(msgspec.Struct):
    source: str
    step: int
    steps: int
    title: str
    version: int = 1


@contextlib.contextmanager
def journaled(store: Store, run: StrPath | None) -> Iterator[tuple[Path, Writer]]:
    """A new run, whose books are kept however the work ends."""
    graph = store.info(counting=False)
    _close_cut_off(store)
    path = folder.new_folder(run, "-commit")
    with folder.locked(path):
        folder.require_unused(path)
        journal = Journal(path / folder.JOURNAL)
        header = start_journal(journal, graph, naming_of(load_profile("links")), of_commit=True)
        folder.update_state(path, stage="committing", graph=graph.location, of_commit=True, error=None)
        with pages.not_fatal("This run will not be listed with the others."):
            history.register(path)
        error = None
        try:
            writer = Writer(store, journal, header, "apply")
            writer.open(0, ())
            try:
                yield path, writer
            except BaseException:
                with contextlib.suppress(KgworkError, OSError):  # then the next commit closes it
                    writer.settle()
                    writer.close()
                raise
            writer.close()
        except BaseException as raised:
            error = f"The commit did not finish. {in_words(raised)}"
            raise
        finally:
            _record(path, journal, error)


def show_progress(path: Path, progress: Progress) -> None:
    """It is worth no wait for the disk, and no failure."""
    with contextlib.suppress(OSError):
        partial = path / f".{folder.PROGRESS}.next"
        partial.write_bytes(msgspec.json.encode(progress))
        replace_path(partial, path / folder.PROGRESS)


def read_progress(path: Path) -> Progress | None:
    try:
        return msgspec.json.decode((path / folder.PROGRESS).read_bytes(), type=Progress)
    except (OSError, msgspec.DecodeError):
        return None


def _record(path: Path, journal: Journal, error: str | None) -> None:
    with pages.not_fatal("The run's state was not updated."):
        (path / folder.PROGRESS).unlink(missing_ok=True)
        applied = len(journal.effects.applied)
        stage = "failed" if error and journal.closed and not applied else stage_of(journal, None)
        folder.update_state(path, stage=stage, error=error, applied=applied)


def _close_cut_off(store: Store) -> None:
    """A commit that was killed has left its mark in the graph. What it committed stays, and can be undone."""
    with store.read() as transaction:
        if not transaction.marks():
            return
    graph = store.info(counting=False)
    for path, state, *_ in history.list_runs():
        if (state.stage, state.graph) == ("half committed", graph.location):
            with pages.not_fatal(f"{path} stays half committed."), folder.locked(path):
                journal = Journal(path / folder.JOURNAL)
                if journal.header and not journal.closed and not journal.undo_begun:
                    require_graph(journal.header.graph, graph)
                    require_original(journal, graph)
                    Writer(store, journal, journal.header, "apply").close()
                    _record(path, journal, state.error)
