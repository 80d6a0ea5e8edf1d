"""Check one run's forget, and write its receipt."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from msgspec import structs

from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import now
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.origin import FORGET, ORIGIN, forgets_in, origin_among
from kgwork._graph.store import Store
from kgwork._plan.repair import Plan
from kgwork._runs import folder
from kgwork._runs.answers import answers_folders
from kgwork._runs.exports import exported_folders, exports_of
from kgwork._runs.summary import Summary
from kgwork._verify import evidence, runs
from kgwork._verify.choosing import forget_steps, sought_for
from kgwork._verify.evidence import Leftover
from kgwork._verify.folders import Depth
from kgwork._verify.narrowing import Clues, narrowed
from kgwork._verify.reading import exported_records, kept_records, records_of
from kgwork._verify.receipt import (
    Examined,
    Found,
    Masker,
    Noted,
    Outcome,
    Receipt,
    kinds_in_words,
    remove_receipt,
    write_receipt,
)
from kgwork._verify.records import Keeper, Record, Survey, Unread
from kgwork._verify.search import search
from kgwork._verify.sought import SOUGHT, Sought, read_sought, write_sought

_FOUND_SHOWN = 50  # in one place
_KEPT: dict[Keeper, str] = {
    "input": "It is your own input file. Delete it, or the next index brings the text back.",
    "run": "Undo needs the text, until `kgwork purge` removes it.",
    "other run": "Another run of this graph may have the text, until `kgwork purge` removes it.",
    "answers": "A model's cached answers may have the text, until `kgwork purge` removes them.",
    "versions": "No search reads them. `kgwork purge` removes them.",
}
_STILL_KEPT = "It still has some of the text, and no search reads it. Purge or delete it."
_NOT_EXPORTED = (
    "The folder that this graph was imported from still has the text, since the forget has not been exported."
)


def begin_forget(run: Path, plan: Plan, approved: Iterable[int]) -> None:
    """Before the apply, so that however it ends there is something to look for, and no receipt is stale."""
    if plan.forgotten and not forget_steps(plan).isdisjoint(approved):
        if not (run / SOUGHT).exists():
            write_sought(run, _sought_now(run, plan, Journal(run / folder.JOURNAL), None)[0])
        remove_receipt(run)


def after_undo(run: Path, journal: Journal) -> None:
    """Later audits stop looking once none of the forget is in force."""
    if journal.undo_begun:
        remove_receipt(run)
        if not journal.effects.applied:
            (run / SOUGHT).unlink(missing_ok=True)


def check_run(run: Path, graph: str, exported: Iterable[Path] = ()) -> Receipt:
    """The caller holds the run's lock. `exported` are folders that the forget has reached, from now on."""
    summary, stored = folder.read_summary(run), read_sought(run)
    is_purged = folder.read_state(run).stage == "purged"
    folders = dict.fromkeys(map(str, (*exported_folders(run), *exported)))
    added = [path for path in folders if not (stored and path in stored.exported)]
    sought, clues, fault = _to_seek(run, summary, stored, afresh=bool(added))
    sought = structs.replace(sought, exported=[*sought.exported, *added])
    survey = Survey()
    with open_graph(graph) as store:
        info = store.info(counting=False)
        if not runs.is_same_graph(summary, info):
            raise KgworkError(f"{info.location} is not this run's graph. That is {summary.graph.location}.")
        kept: dict[Path, Keeper] = {run.resolve(): "run"}
        kept.update((path, "other run") for path in runs.others_of(run, summary))
        kept.update((path, "answers") for path in answers_folders(graph, run))
        depth = Depth({*runs.own_folders(), *kept}, reads_inputs=True, reads_versions=is_purged)
        records: Iterable[Record] = chain(
            records_of(store, sought.reach, depth, survey),
            exported_records(sought.exported, sought.reach, depth, survey),
            kept_records(kept, is_purged, survey),
        )
        searched = search(clues.noting(records) if clues else records, [sought])[sought.salt]
        if sought.exported:
            survey.unread += _imported_folder(store, folder.read_state(run).started)
    if sought.known is None:
        sought = narrowed(sought, searched, clues or Clues())
    if stored and sought != stored and (not fault or sought.steps_left < stored.steps_left):
        write_sought(run, sought)
    found, excused = evidence.leftovers(sought, searched)
    if summary.imported_as and not sought.exported:
        fault = fault or _NOT_EXPORTED
    receipt = _receipt(run, summary, sought, survey, found, fault, excused)
    receipt = structs.replace(receipt, graph=Masker(sought)(info.location), purged=is_purged)
    write_receipt(run, receipt)
    return receipt


def _imported_folder(store: Store, started: str) -> list[Unread]:
    """An export to another folder leaves it as it was."""
    from kgwork._frameworks.new_folder import folder_with_the_text  # pyarrow is slow to import

    with store.read() as transaction:
        nodes = transaction.nodes([*transaction.labelled(ORIGIN), *transaction.labelled(FORGET)])
    origin = origin_among(node.properties for node in nodes)
    own = [forget for forget in forgets_in(nodes) if forget.started == started]
    path = folder_with_the_text(origin, own) if origin and own else None
    why = "The graph was imported from it, and it still has the text. Export to it too, or delete it."
    return [Unread(str(path), why, is_fault=False)] if path else []


def _to_seek(
    run: Path, summary: Summary, stored: Sought | None, *, afresh: bool
) -> tuple[Sought, Clues | None, str | None]:
    """With clues if it is yet to be narrowed, and with why the forget is not in force.

    It is narrowed `afresh` for a folder that has not been read before.
    """
    nothing = f"There is nothing to verify in {run}:"
    if not summary.forgets:
        raise KgworkError(f"{nothing} it forgets nothing. Name the run of an audit with --forget.")
    if (state := folder.read_state(run)).stage == "purged":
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
    sought.exported = stored.exported if stored else []
    return sought, clues


def _fault_of(plan: Plan, journal: Journal) -> str | None:
    steps = forget_steps(plan)
    if journal.undo_begun:
        return "The forget was undone."
    if steps.isdisjoint(journal.effects.applied):
        return "The forget has not been applied."
    if left := len(steps - journal.effects.applied):
        return f"The forget is not complete: {left:,} of its {counted(len(steps), 'step')} were not applied."
    return None


def _receipt(
    run: Path,
    summary: Summary,
    sought: Sought,
    survey: Survey,
    leftovers: list[Leftover],
    fault: str | None,
    excused: int,
) -> Receipt:
    mask = Masker(sought)
    by_place = defaultdict(list)
    for leftover in leftovers:
        by_place[leftover.place].append(leftover)
    places, kept = [], []
    for place in survey.places.values():
        own = by_place[place]
        if place.keeper == "input":
            kept += [Noted(mask(place.name + one.where), _KEPT["input"]) for one in own[:_FOUND_SHOWN]]
        elif place.keeper and (own or not place.is_read):
            kept.append(Noted(mask(place.name), _STILL_KEPT if own else _KEPT[place.keeper]))
        elif place.count or own:
            found = [Found(mask(one.where), described(one)) for one in own[:_FOUND_SHOWN]]
            places.append(Examined(mask(place.name), counted(place.count, place.unit), len(own), found))
    noted = {one: Noted(mask(one.place), mask(one.why) if one.is_fault else one.why) for one in survey.unread}
    unreadable = [note for one, note in noted.items() if one.is_fault]
    out_of_reach = [note for one, note in noted.items() if not one.is_fault]
    out_of_reach += [Noted(store, how) for store, how in summary.elsewhere.items() if "input" not in store]
    outcome, verdict = _verdict(fault, sum(place.count for place in places), unreadable, out_of_reach)
    notes = []
    if excused:
        notes.append(
            f"Sources that were added since say {excused:,} of these things themselves. Those do not count."
        )
    if not any(sought.terms.values()):
        notes.append("There was nothing to look for: the other sources say all that the forgotten text did.")
    return Receipt(
        outcome=outcome,
        verdict=verdict,
        run=mask(str(run.resolve())),
        graph="",
        store=summary.graph.version if summary.graph.store == "folder" else summary.graph.store,
        tenant=summary.tenant and mask(summary.tenant),
        approvals=sought.approvals,
        applied=sought.applied,
        purged=False,
        checked=now(),
        kgwork=version("kgwork"),
        forgotten={what: count for what, count in sought.counts.items() if count},
        looked_for={kind: len(values) for kind, values in sought.terms.items() if values},
        places=places,
        unreadable=unreadable,
        out_of_reach=out_of_reach,
        kept=kept,
        notes=notes,
    )


def described(leftover: Leftover) -> str:
    kinds = kinds_in_words({str(kind): count for kind, count in leftover.kinds.items()})
    return f"the forgotten text is a source ({kinds})" if leftover.is_back else kinds


def _verdict(
    fault: str | None, found: int, unreadable: list[Noted], out_of_reach: list[Noted]
) -> tuple[Outcome, str]:
    retrievable = f"Forgotten text can still be retrieved: it is in {counted(found, 'place')}."
    if fault:
        return "not in force", f"{fault} {retrievable}" if found else fault
    if found:
        return "found", retrievable
    if unreadable:
        missed = counted(len(unreadable), "place")
        return "incomplete", f"The check is incomplete. Nothing was found, but {missed} could not be read."
    if out_of_reach:
        beyond = counted(len(out_of_reach), "other place is", "other places are")
        return "clean where read", (
            f"Nothing that was forgotten can be retrieved from what was read. {beyond} out of reach."
        )
    return "clean", "Nothing that was forgotten can be retrieved."
