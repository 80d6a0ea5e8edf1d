"""apply and undo."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from kgwork._api.approving import reject_undone, rejected_since
from kgwork._api.arguments import require_flags, require_paths, run_folder
from kgwork._api.reading import measure_again
from kgwork._api.searching import keep_index_in_step
from kgwork._apply.apply import apply_plan
from kgwork._apply.changed_keys import Changed
from kgwork._apply.journal import Action, Journal
from kgwork._apply.undo import undo_journal
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import in_words, plain_os_errors
from kgwork._graph.connect import locate, open_store, written_as
from kgwork._plan.repair import Plan
from kgwork._plan.subsets import require_valid
from kgwork._report import pages
from kgwork._report.frames import outcomes_frame
from kgwork._review.approval import MAINTAIN
from kgwork._runs import folder
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.settings import read_settings
from kgwork._runs.state import stage_of


@plain_os_errors()
def apply(
    run: StrPath, graph: StrPath | None = None, *, allow_mass_delete: bool = False, report: bool = True
) -> pd.DataFrame:
    """Make the approved repairs, or finish an apply that was interrupted.

    Returns a row for each repair that it tried: repair, kind, subject, outcome, reason. The outcome is
    "applied" or "skipped".
    """
    require_paths(graph=graph)
    require_flags(allow_mass_delete=allow_mass_delete, report=report)
    path = run_folder(run)
    digest, location = folder.read_summary(path).plan, graph_of(path, graph)
    settings = read_settings(location)
    with folder.locked(path):
        plan = folder.read_plan(path, digest)
        approval = folder.require_approval(path, digest)
        require_valid(approval.approved, plan)
        folder.update_state(path, mass_delete=allow_mass_delete)
        with changing(path, location, "apply", plan, report=report) as journal, open_store(location) as store:
            entries = apply_plan(
                store,
                plan,
                approval,
                journal,
                protect=settings.protect,
                batch_size=settings.batch_size,
                allow_mass_delete=allow_mass_delete,
                rejected=rejected_since(path, location, plan, approval, journal),
            )
            folder.write_result(path, entries)
    return outcomes_frame("apply", entries)


@plain_os_errors()
def undo(
    run: StrPath, graph: StrPath | None = None, *, reject: bool = False, report: bool = True
) -> pd.DataFrame:
    """Take back what a run applied or committed. Calling it again retries whatever was skipped.

    With `reject`, and for a run of `maintain`, its repairs are remembered as rejected.
    Returns rows as `apply` does. The outcome is "undone" or "skipped".
    """
    require_paths(graph=graph)
    require_flags(reject=reject, report=report)
    path = run_folder(run)
    if not (path / folder.JOURNAL).exists():  # the journal alone is enough to undo
        folder.read_summary(path)
    if folder.state_to_undo(path).of_commit and reject:
        raise KgworkError(f"{path} holds a commit, which has no repair to reject. Leave out --reject.")
    location = graph_of(path, graph)
    with folder.locked(path):
        folder.require_unpurged(path, folder.state_to_undo(path))
        with changing(path, location, "undo", None, report=report) as journal, open_store(location) as store:
            # Before the undo, or a `maintain` that is running could make the repairs again.
            entries = undo_journal(store, journal, lambda: _reject_applied(path, journal, asked=reject))
    return outcomes_frame("undo", entries)


def graph_of(path: Path, graph: StrPath | None) -> str:
    """With no graph named, the run's own file. Never its server: a run must not decide where a login goes."""
    audited = folder.state_to_undo(path).graph
    return locate(graph or (None if "://" in audited else audited))


@contextlib.contextmanager
def changing(path: Path, graph: str, action: Action, plan: Plan | None, *, report: bool) -> Iterator[Journal]:
    """Around a change of the graph, by the holder of the run's lock: the books are kept however it ends."""
    keys = Changed()
    journal = Journal(path / folder.JOURNAL, keys.add)
    if action == "apply" and journal.undo_begun:
        raise KgworkError("This run was undone, and cannot be applied again. Start a new audit.")
    before, state = set(journal.effects.applied), folder.state_to_undo(path)
    # What a killed command did was never announced.
    unannounced = {n for n, entry in journal.unclosed[action].items() if not entry.skipped}
    with pages.not_fatal("The run's state was not updated."):
        folder.update_state(path, stage="applying" if action == "apply" else "undoing", error=None)
    if report:
        pages.announce_work(
            path, f"An {action} began after this page was written. It is running, or was cut off."
        )
    error = None
    try:
        yield journal
    except BaseException as raised:
        error = None if isinstance(raised, Stopped) else f"The latest {action} failed. {in_words(raised)}"
        if isinstance(raised, KeyboardInterrupt):  # it may have come while a batch was half counted
            afresh = Changed()
            journal, keys = Journal(journal.path, afresh.add), afresh  # both, or after a second one neither
        raise
    finally:
        made = len((before ^ journal.effects.applied) | (unannounced if journal.closed else set()))
        changed = bool(made or journal.unsettled)
        after = None if changed else state.after
        with pages.not_fatal("The run's state was not updated."):
            approval = folder.standing_approval(path)
            stage = stage_of(journal, approval) if approval or journal.header else state.stage
            folder.update_state(
                path, stage=stage, error=error, applied=len(journal.effects.applied), after=after
            )
        with pages.not_fatal(f"{folder.CHANGED} was not updated."):
            keys.mark_undone(journal.effects.applied)
            folder.write_changed(path, keys)
        if journal.header and not error:  # also if nothing was left to do, since a kill may have come here
            with contextlib.suppress(Stopped), pages.not_fatal("The search index was not updated."):
                keep_index_in_step(graph)
        if changed:
            notify(action, written_as(graph), run=str(path.resolve()), repairs=made)
        if report and plan and journal.effects.applied and not (error or after or journal.undoing):
            with (
                contextlib.suppress(Stopped),
                pages.not_fatal("The health after the repairs was not measured."),
            ):
                folder.update_state(path, after=measure_again(graph, plan))
        if report:
            pages.update_pages(path, plan, journal)


def _reject_applied(path: Path, journal: Journal, *, asked: bool) -> None:
    applied = [number for number, entry in journal.latest["apply"].items() if not entry.skipped]
    unattended = [number for number in applied if journal.approved_by[number] == [MAINTAIN]]
    if asked:
        reject_undone(path, applied, "Undone and rejected.")
    elif unattended and (path / folder.PLAN).exists():
        reject_undone(path, unattended, "Undone after an unattended run.")
    elif unattended:
        pages.log.warning("With no plan, no rejection is recorded: `maintain` may make these repairs again.")
