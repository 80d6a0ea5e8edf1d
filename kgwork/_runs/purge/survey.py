"""What the purge of a forget has to do to the other runs of its graph. Nothing is changed here."""

import contextlib
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from kgwork._apply.journal import Journal, read_header
from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, stamp_of
from kgwork._frameworks.connect import open_graph
from kgwork._runs import folder
from kgwork._runs.files import Listed
from kgwork._runs.own_changes import last_written
from kgwork._runs.purge.forget import keep_what_stays, keep_what_went_later, removed_by, steps_in_force
from kgwork._runs.purge.related import related_runs
from kgwork._runs.purge.removed_text import RemovedText
from kgwork._runs.purge.run_files import files_holding

# An ingest loses only its journal, since the next one reads what it set aside.
Loss: TypeAlias = Literal["everything", "plan", "journal", "lines"]


class Holder(NamedTuple):
    """A run that holds some of the text. A plan and a journal cannot be edited, so they go whole."""

    run: Listed
    files: list[Path]
    loses: Loss
    ends_undo: bool
    is_forget: bool  # one that is in force
    stamps: tuple[object, ...]


class Survey(NamedTuple):
    removed: RemovedText
    holders: list[Holder]  # in the order in which to treat them
    others: list[Listed]
    unread: list[str]  # why some of those could not be read
    damaged: list[KgworkError]  # why runs cannot be listed, whose graph is unknown


def survey(run: Path, graph: str | None, *, wait: float, spared: Path | None = None) -> Survey | None:
    """None unless a forget of the run is in force. The caller holds its lock.

    `graph` is None if it is out of reach.
    A forget whose journal must go is purged like this one, since nothing would know its text afterwards.
    """
    if (removed := _removed_for_good(run, graph)) is None:
        return None
    summary = folder.read_summary(run)
    others, damaged = related_runs(run, summary, summary.graph)
    others = [other for other in others if not (spared and other.path.samefile(spared))]
    own = Listed(run, folder.read_state(run), summary, has_report=False)
    later = {other.path for other in others if _is_later(other, own)}
    for other in others:
        if other.path in later and other.summary and other.summary.forgets:
            with contextlib.suppress(KgworkError, OSError):  # it is named below
                keep_what_went_later(removed, other.path)
    forgets: dict[Path, Holder] = {}
    while True:
        holders: list[Holder] = []
        unread = []
        for other in (other for other in others if other.path not in forgets):
            try:
                with folder.locked(other.path, wait):
                    holders += filter(None, [_examine(other, removed, is_older=other.path not in later)])
            except folder.BusyError:
                raise
            except (KgworkError, OSError, msgspec.DecodeError) as error:
                unread.append(f"{other.path}: {in_words(error)}")
        found = [holder for holder in holders if holder.is_forget and holder.loses == "everything"]
        if not found:
            return Survey(removed, [*holders, *reversed(forgets.values())], others, unread, damaged)
        for holder in found:
            forgets[holder.run.path] = holder
            removed.update(_removed_for_good(holder.run.path, graph) or RemovedText())


def stamps_of(run: Path) -> tuple[object, ...]:
    return tuple(stamp_of(run / name) for name in (folder.STATE, folder.JOURNAL, folder.APPROVAL))


def _is_later(other: Listed, own: Listed) -> bool:
    """Both must say so, since a run may be applied long after its audit, and a copy has new times."""
    is_written_later = (last_written(other) or "") > (last_written(own) or "")
    return is_written_later and other.state.started > own.state.started


def _removed_for_good(run: Path, graph: str | None) -> RemovedText | None:
    if (removed := removed_by(run)) and graph:
        with open_graph(graph) as store:
            keep_what_stays(removed, store)
    return removed


def _examine(run: Listed, removed: RemovedText, *, is_older: bool) -> Holder | None:
    path, state = run.path, folder.read_state(run.path)
    files = files_holding(path, removed, is_older=is_older)
    if state.corpus is not None:
        return _examine_ingest(run._replace(state=state), files)
    # An undo needs both of these.
    names = {folder.JOURNAL if file.name == folder.EXPORTS else file.name for file in files}
    has_lost_both = not any((path / name).exists() for name in (folder.PLAN, folder.JOURNAL))
    was_cut_off = (
        has_lost_both and state.stage != "purged" and bool(run.summary or state.stage == "committed")
    )
    if not (files or was_cut_off):
        return None
    in_force = is_forget = False
    if not names.isdisjoint([folder.PLAN, folder.JOURNAL]):
        journal = Journal(path / folder.JOURNAL)
        in_force, is_forget = (
            bool(journal.effects.applied or journal.unsettled),
            bool(steps_in_force(journal)),
        )
    is_whole = (
        was_cut_off or folder.JOURNAL in names or (folder.PLAN in names and (is_forget or not in_force))
    )
    loses: Loss = "everything" if is_whole else "plan" if folder.PLAN in names else "lines"
    return Holder(run._replace(state=state), files, loses, is_whole and in_force, is_forget, stamps_of(path))


def _examine_ingest(run: Listed, files: list[Path]) -> Holder | None:
    """What the workers of an unfinished one have left in their queue cannot be read from here."""
    journal = run.path / folder.JOURNAL
    if journal not in files and not has_commits_in_queue(run):
        return Holder(run, files, "lines", False, False, stamps_of(run.path)) if files else None
    return Holder(run, files, "journal", run.state.is_in_force, False, stamps_of(run.path))


def has_commits_in_queue(run: Listed) -> bool:
    if run.state.stage not in ("ingesting", "half ingested"):
        return False
    header = read_header(run.path / folder.JOURNAL)
    return bool(header and header.queue)
