"""Check one run's forget, and write its receipt."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError, counted
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.origin import FORGET, ORIGIN, forgets_in, origin_among
from kgwork._graph.store import Store
from kgwork._plan.repair import Plan
from kgwork._runs import folder
from kgwork._runs.exports import exports_of, latest_exports
from kgwork._runs.summary import Summary
from kgwork._verify import evidence, runs
from kgwork._verify.choosing import forget_steps, sought_for
from kgwork._verify.folders import Depth
from kgwork._verify.inputs import input_records, inputs_of
from kgwork._verify.narrowing import Clues, narrowed
from kgwork._verify.reading import exported_records, kept_records, records_of
from kgwork._verify.receipt import (
    Masker,
    Receipt,
    remove_receipt,
    write_receipt,
)
from kgwork._verify.records import Record, Survey
from kgwork._verify.search import search
from kgwork._verify.sought import SOUGHT, Sought, read_sought, write_sought
from kgwork._verify.wording import UNDONE, Result, receipt_for


class Verified(NamedTuple):
    stored: Receipt
    named: Receipt  # it withholds no name, so it is for the operator's terminal alone


def begin_forget(run: Path, store: Store, plan: Plan, approved: Iterable[int]) -> None:
    """Before the apply, so that however it ends there is something to look for, and no receipt is stale."""
    if plan.forgotten and not forget_steps(plan).isdisjoint(approved):
        if not (run / SOUGHT).exists():
            sought, _ = _sought_now(run, plan, Journal(run / folder.JOURNAL), None)
            if plan.profile.is_own_schema:
                sought.inputs = inputs_of(store, plan.forgotten, sought)
            write_sought(run, sought)
        remove_receipt(run)


def after_undo(run: Path, journal: Journal) -> None:
    """Later audits stop looking once none of the forget is in force."""
    if journal.undo_begun:
        remove_receipt(run)
        if not journal.effects.applied:
            (run / SOUGHT).unlink(missing_ok=True)


def check_run(run: Path, graph: str, exported: Iterable[Path] = ()) -> Verified:
    """The caller holds the run's lock. `exported` are folders that the forget has reached, from now on."""
    summary, stored = folder.read_summary(run), read_sought(run)
    is_purged = folder.read_state(run).stage == "purged"
    folders = dict.fromkeys(map(str, (*latest_exports(run), *exported)))
    added = [path for path in folders if not (stored and path in stored.exported)]
    sought, clues, fault = _to_seek(run, summary, stored, afresh=bool(added))
    sought = structs.replace(sought, exported=[*sought.exported, *added])
    survey = Survey()
    with open_graph(graph) as store:
        info = store.info(counting=False)
        if not runs.is_same_graph(summary, info):
            raise KgworkError(f"{info.location} is not this run's graph. That is {summary.graph.location}.")
        kept = runs.keepers_of(run, summary, graph, sought.applied)
        survey.unread += runs.unread_queues(run, summary)
        depth = Depth({*runs.own_paths(run), *kept}, False, is_purged, sought.applied)
        records: Iterable[Record] = chain(
            records_of(store, sought.reach, depth, survey),
            exported_records(sought.exported, sought.reach, depth, survey),
            input_records(sought, survey),
            kept_records(kept, is_purged, survey),
        )
        searched = search(clues.noting(records) if clues else records, [sought])[sought.salt]
        if summary.imported_as and not fault:
            fault = _fault_of_import(store, folder.read_state(run).started, sought)
    unnarrowed = sought
    if sought.known is None:
        sought = narrowed(sought, searched, clues or Clues())
    # While the sources cannot be read, what they say cannot be taken out for good.
    to_keep = unnarrowed if not searched.sources and any(one.is_fault for one in survey.unread) else sought
    if stored and to_keep.batches and to_keep != stored:
        write_sought(run, to_keep)
    found, excused = evidence.leftovers(sought, searched)
    result = Result(info.location, survey, found, fault, excused)
    verified = Verified(*(receipt_for(run, summary, sought, result, mask) for mask in (Masker(sought), str)))
    write_receipt(run, verified.stored)
    return verified


def _fault_of_import(store: Store, started: str, sought: Sought) -> str | None:
    """An export to another folder leaves the imported one as it was."""
    from kgwork._frameworks.forget_export.new_folder import folder_with_the_text  # pyarrow is slow to import

    if not sought.exported:
        return "The imported folder still has the text, since the forget has not been exported."
    with store.read() as transaction:
        nodes = transaction.nodes([*transaction.labelled(ORIGIN), *transaction.labelled(FORGET)])
    origin = origin_among(node.properties for node in nodes)
    own = [forget for forget in forgets_in(nodes) if forget.started == started]
    if origin and own and (path := folder_with_the_text(origin, own)):
        return f"The imported folder, {Masker(sought)(str(path))}, still has the text."
    return None


def _to_seek(
    run: Path, summary: Summary, stored: Sought | None, *, afresh: bool
) -> tuple[Sought, Clues | None, str | None]:
    """With clues if it is yet to be narrowed, and with why the forget is not in force.

    It is narrowed `afresh` for a folder that has not been read before.
    """
    nothing = f"There is nothing to verify in {run}:"
    if not summary.forgets:
        raise KgworkError(f"{nothing} it forgets nothing. Name the run of an audit with --forget.")
    state = folder.read_state(run)
    if state.stage == "purged" or (state.without_plan and stored):  # another run's purge may take the plan
        if stored and Journal(run / folder.JOURNAL).undo_begun:
            return stored, None, UNDONE
        if not stored:
            raise KgworkError(f"{nothing} it was purged, and no forget of this release was in force.")
        is_whole = not stored.steps_left if stored.batches else state.applied
        return stored, None, None if is_whole else "The forget was not applied in full."
    if not (plan := folder.read_plan(run, summary.plan)).forgotten:
        raise KgworkError(f"{nothing} an earlier release planned it, and did not record the text.")
    journal = Journal(run / folder.JOURNAL)
    fault = _fault_of(plan, journal)
    if (
        stored
        and stored.known is not None
        and ((stored.batches == journal.last_number and not afresh) or journal.undo_begun)
    ):
        return stored, None, fault
    return *_sought_now(run, plan, journal, stored), fault


def _sought_now(run: Path, plan: Plan, journal: Journal, stored: Sought | None) -> tuple[Sought, Clues]:
    exported = (row for export in exports_of(run) for row in export.rows)
    sought, clues = sought_for(plan, journal, stored.salt if stored else runs.salt_of(plan.graph), exported)
    steps, approval = forget_steps(plan), folder.standing_approval(run)
    reviews = [review for review in (approval.reviews if approval else ()) if steps & {*review.approved}]
    mask = Masker(sought)
    sought.approvals = {mask(review.reviewer): review.at for review in reviews}
    if steps & journal.effects.applied and journal.closed and not journal.undoing:
        sought.applied = (stored.applied if stored and not stored.steps_left else None) or journal.closed.at
    if stored:
        sought.exported, sought.inputs = stored.exported, stored.inputs
    return sought, clues


def _fault_of(plan: Plan, journal: Journal) -> str | None:
    steps = forget_steps(plan)
    if journal.undo_begun:
        return UNDONE
    if steps.isdisjoint(journal.effects.applied):
        return "The forget has not been applied."
    if left := len(steps - journal.effects.applied):
        steps_left = f"{left:,} of its {counted(len(steps), 'step')} were not applied"
        return f"The forget is not complete: {steps_left}. A new audit plans the rest."
    return None
