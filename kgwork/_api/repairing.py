"""apply and undo."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from kgwork._api.arguments import checked, run_folder
from kgwork._api.outcomes import left_after_apply
from kgwork._api.rejections import reject_undone, rejected_since
from kgwork._api.upkeep import keep_index_in_step, scrub_graph
from kgwork._api.verifying import VERDICTS, graph_of, verify_after
from kgwork._apply.apply import apply_plan
from kgwork._apply.changed_keys import Changed
from kgwork._apply.journal import Action, Entry, Journal, read_header
from kgwork._apply.undo import undo_journal
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, MassDeleteError, Stopped
from kgwork._base.files import not_fatal
from kgwork._frameworks.connect import open_graph
from kgwork._graph.connect import written_as
from kgwork._ingest.stored_tokens import urls_to_hide
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import Plan
from kgwork._plan.subsets import require_valid
from kgwork._report.frames import outcomes_frame
from kgwork._review.approval import MAINTAIN
from kgwork._runs import folder, lifecycle
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.purge.forget import steps_in_force
from kgwork._runs.purge.undo_guard import undo_guard
from kgwork._runs.settings import embedder, read_settings
from kgwork._runs.state import Refusal, Stage, State
from kgwork._runs.turnover import record_forget
from kgwork._runs.verdicts import forget_verdicts
from kgwork._verify.checking import Verified, after_undo, begin_forget
from kgwork._verify.receipt import log_level

log = logging.getLogger("kgwork")


@checked
def apply(
    run: StrPath, graph: StrPath | None = None, *, allow_mass_delete: bool = False, report: bool = True
) -> pd.DataFrame:
    """Make the approved repairs, or finish an apply that was interrupted.

    Returns a row for each repair that it tried: repair, kind, subject, outcome, reason. The outcome is
    "applied" or "skipped". After a forget it runs `verify`, and the frame's `attrs["verified"]` says what
    that found. `attrs["left_to_do"]` names any step that is left to you.
    """
    entries, verified = apply_run(run, graph, allow_mass_delete=allow_mass_delete, report=report)
    outcomes = outcomes_frame("apply", entries)
    if left := list(left_after_apply(Path(run), graph, entries, verified.stored if verified else None)):
        outcomes.attrs["left_to_do"] = "\n".join(left)
    if verified:
        receipt = verified.stored
        outcomes.attrs["verified"] = str(receipt)
        VERDICTS.log(log_level(receipt), "%s", receipt.verdict)
    return outcomes


def apply_run(
    run: StrPath, graph: StrPath | None, *, allow_mass_delete: bool, report: bool
) -> tuple[list[Entry], Verified | None]:
    path = run_folder(run)
    digest, location = folder.read_summary(path).plan, graph_of(path, graph)
    settings = read_settings(location)

    def make_repairs(journal: Journal, _: State) -> list[Entry]:
        with open_graph(location, writing=True) as store:
            begin_forget(path, store, plan, approval.approved)
            entries = apply_plan(
                store,
                plan,
                approval,
                journal,
                protect=settings.protect,
                batch_size=settings.batch_size,
                allow_mass_delete=allow_mass_delete,
                embed=embedder(settings, location),
                rejected=rejected_since(path, location, plan, approval, journal),
            )
        folder.write_result(path, entries)
        return entries

    with folder.locked(path):
        plan = folder.read_plan(path, digest)
        approval = folder.require_approval(path, digest)
        require_valid(approval.approved, plan)
        entries = change_graph(
            path, location, "apply", plan, make_repairs, report=report, mass_delete=allow_mass_delete
        )
        return entries, verify_after(path, location)


@checked
def undo(
    run: StrPath, graph: StrPath | None = None, *, reject: bool = False, report: bool = True
) -> pd.DataFrame:
    """Take back what a run applied, committed or ingested. Calling it again retries whatever was skipped.

    An ingest that was cut off is ended first, and its workers commit nothing more.
    A forget is undone whole: if anything is in its way, this raises and changes nothing.
    With `reject`, and for a run of `maintain`, its repairs are remembered as rejected.
    Returns rows as `apply` does. The outcome is "undone" or "skipped".
    """
    return outcomes_frame("undo", undo_run(run, graph, reject=reject, report=report))


@checked
def undo_run(run: StrPath, graph: StrPath | None, *, reject: bool, report: bool) -> list[Entry]:
    path = run_folder(run)
    state, header = folder.state_to_undo(path), read_header(path / folder.JOURNAL)
    of_ingest = state.corpus is not None or bool(header and header.of_ingest)
    if not (of_ingest or (path / folder.JOURNAL).exists()):  # the journal alone is enough to undo
        folder.read_summary(path)
    if reject and (of_ingest or state.of_commit):
        what = "an ingest" if of_ingest else "a commit"
        raise KgworkError(f"{path} holds {what}, which has no repair to reject. Leave out --reject.")
    location = graph_of(path, graph)

    def take_back(journal: Journal, _: State) -> list[Entry]:
        with open_graph(location, writing=True) as store:
            if of_ingest:
                journal.hide(urls_to_hide(store))
            # Before the undo, or a `maintain` that is running could make the repairs again.
            reject_first = partial(_reject_applied, path, journal, asked=reject)
            return undo_journal(store, journal, reject_first, undo_guard(path, journal, store))

    with folder.locked(path):
        folder.require_unpurged(path)
        if of_ingest:
            from kgwork._api.building.ingest_run import make_ready_for_undo  # it is slow to import

            make_ready_for_undo(path, location)
        return change_graph(path, location, "undo", None, take_back, report=report)


def change_graph(
    path: Path,
    graph: str,
    action: Action,
    plan: Plan | None,
    work: Callable[[Journal, State], list[Entry]],
    *,
    report: bool,
    **known: Any,
) -> list[Entry]:
    """Do the work of an apply or an undo, and all that follows from it however it ends.

    The caller holds the run's lock. `known` are fields of the run's state.
    """
    if damage := folder.damage_to_state(path):
        if action == "apply":
            raise damage
        log.warning("The run's state and its report are not updated. %s", damage)
        report = False
    if report:  # these are slow to import
        from kgwork._api.remeasuring import measure_again
        from kgwork._report import pages
    keys = Changed()
    try:
        journal = Journal(path / folder.JOURNAL, keys.add)
    except KgworkError as error:
        lifecycle.record_refusal(path, action, error)
        raise
    if action == "apply" and journal.undo_begun:
        raise KgworkError("This run was undone, and cannot be applied again. Start a new audit.")
    earlier, before = folder.state_to_undo(path), set(journal.effects.applied)
    # What a killed command did was never announced.
    unannounced = {number for number, entry in journal.unclosed[action].items() if not entry.skipped}
    made, succeeded = 0, False
    refused: Refusal | None = None
    is_forget = bool(steps_in_force(journal) or (plan and any(r.kind == FORGET for r in plan.repairs)))
    try:
        with lifecycle.working(path, action, **known) as state:
            try:
                if report:
                    notice = f"An {action} began after this page was written. It is running, or was cut off."
                    pages.announce_work(path, notice)
                if is_forget and action == "apply":
                    record_forget(path, plan, in_force=True)  # a kill may come before the second record
                    if plan and plan.forgotten:
                        forget_verdicts(plan.forgotten, graph, path)
                entries = work(journal, state)
            except MassDeleteError:
                refused = "mass delete"
                raise
            except KgworkError:  # on another graph than the run's, it says nothing of the command to suggest
                refused = action if written_as(graph) == earlier.graph else None
                raise
            except KeyboardInterrupt:  # it may have come while a batch was half counted
                afresh = Changed()
                journal, keys = (
                    Journal(journal.path, afresh.add),
                    afresh,
                )  # both, or after a second one neither
                raise
            finally:
                made = len((before ^ journal.effects.applied) | (unannounced if journal.closed else set()))
                state.stage = _stage(path, journal) or earlier.stage
                lifecycle.count_in_force(state, journal)
                _count_outcomes(state, journal, is_forget=is_forget)
                if made:  # it may have been moved since the audit, or be a copy
                    state.graph = written_as(graph)
                is_as_before = state.stage == lifecycle.CUT_OFF.get(earlier.stage, earlier.stage)
                state.refused = refused if is_as_before and not made else None
                state.after = None if made or journal.unsettled else earlier.after
        succeeded = True
    finally:
        with not_fatal(f"{folder.CHANGED} was not updated."):
            keys.mark_undone(journal.effects.applied)
            folder.write_changed(path, keys)
        if is_forget and not damage:
            record_forget(path, plan, in_force=bool(steps_in_force(journal) or journal.unsettled))
        with not_fatal("The receipt of the forget is out of date."):
            after_undo(path, journal)
        if journal.header and succeeded:  # also if nothing was left to do, since a kill may have come here
            with contextlib.suppress(Stopped), not_fatal("The search index was not updated."):
                if is_forget and made:  # the file does not count an entity's new values as a removal
                    scrub_graph(graph, always=True)
                keep_index_in_step(graph)
        if made or journal.unsettled:
            notify(action, written_as(graph), run=str(path.resolve()), repairs=made)
        if report and succeeded and plan and state.applied and not (state.after or journal.undoing):
            with contextlib.suppress(Stopped), not_fatal("The health after the repairs was not measured."):
                after = measure_again(graph, plan, folder.read_summary(path), journal.effects.applied)
                lifecycle.update_state(path, after=after, after_at=folder.exactly_now())
        if report:
            pages.update_pages(path, plan, journal)
    return entries


def _count_outcomes(state: State, journal: Journal, *, is_forget: bool) -> None:
    tried = journal.latest["apply"].values()
    state.skipped = sum(bool(entry.skipped) for entry in tried)
    if is_forget:
        skips = [entry.skipped for entry in tried if entry.kind == FORGET]
        state.forget = "not approved" if not skips else "skipped" if any(skips) else "made"


def _stage(path: Path, journal: Journal) -> Stage | None:
    """None for a run with no approval, and no journal that tells. It is as it was."""
    approval = None
    with not_fatal("The run's state leaves out its approval."):
        approval = folder.standing_approval(path)
    return lifecycle.stage_of(journal, approval) if approval or lifecycle.tells_stage(journal) else None


def _reject_applied(path: Path, journal: Journal, *, asked: bool) -> None:
    applied = [number for number, entry in journal.latest["apply"].items() if not entry.skipped]
    unattended = [number for number in applied if journal.approved_by[number] == [MAINTAIN]]
    if asked:
        reject_undone(path, applied, "Undone and rejected.")
    elif unattended and (path / folder.PLAN).exists():
        reject_undone(path, unattended, "Undone after an unattended run.")
    elif unattended:
        log.warning("With no plan, no rejection is recorded: `maintain` may make these repairs again.")
