"""Apply the approved repairs of a plan, or finish an apply that was interrupted."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec import structs

from kgwork._apply.batch import BatchRun, Context
from kgwork._apply.companions import require_idle
from kgwork._apply.journal import Entry, Journal
from kgwork._apply.late_references import late_references
from kgwork._apply.merging import Merges
from kgwork._apply.new_vectors import NewVectors
from kgwork._apply.preparing import Prepared
from kgwork._apply.writer import Writer, in_batches, require_graph, require_original, start_journal
from kgwork._base.errors import KgworkError, MassDeleteError
from kgwork._base.files import not_fatal
from kgwork._base.progress import progress
from kgwork._base.threads import ahead
from kgwork._frameworks.address import from_run
from kgwork._frameworks.companions.changes import UpdateRow
from kgwork._frameworks.companions.protocol import Companion
from kgwork._frameworks.companions.vectors import Embed
from kgwork._frameworks.connect import beside, open_companion
from kgwork._graph.changes import RelabelNode, RetypeRelationship, UpdateNode, UpdateRelationship
from kgwork._graph.store import Store
from kgwork._plan.conditions import CompanionUnchanged, Linked, NoNewMention
from kgwork._plan.kinds import FORGET, is_whole
from kgwork._plan.mass_delete import excesses
from kgwork._plan.repair import Plan, Repair
from kgwork._profiles.schema import Selector
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._review.approval import Approval, approvers
from kgwork._review.survivors import survivors
from kgwork._snapshot.requests import ChunkId, SoughtNames
from kgwork._snapshot.source_text import text_matches


def apply_plan(
    store: Store,
    plan: Plan,
    approval: Approval,
    journal: Journal,
    *,
    protect: Sequence[Selector],
    batch_size: int,
    allow_mass_delete: bool,
    rejected: Mapping[int, str],
    embed: Embed | None = None,
    go_on: Callable[[], bool] = lambda: True,
) -> list[Entry]:
    """`rejected` names who rejected a repair after its approval. `go_on` is asked before each batch."""
    graph, approved = store.info(), set(approval.approved)
    if journal.header or not (graph.content and graph.content == plan.graph.content):
        require_graph(journal.header.graph if journal.header else plan.graph, graph)
    require_original(journal, graph)
    pending = _pending(plan, approved, journal)
    if not pending and journal.header is None:
        return []
    if pending:
        _require_companions(store, plan)
    if pending and not allow_mass_delete:
        _refuse_mass_delete(plan, {*approved, *journal.effects.applied})
    is_needed = pending or journal.unsettled
    companion = open_companion(store, from_run(plan.sources)) if is_needed else None
    require_idle(kept := beside(companion, plan.framework))
    seen = _look_again(store, companion, plan, pending)
    vectors = NewVectors(plan, pending, embed)

    members = (node for group in plan.groups for node in group.checksums)
    parts = {part for repair in plan.repairs if repair.edit for part in repair.edit.checksums}
    header = journal.header or start_journal(
        journal,
        graph,
        plan.naming,
        watched=members,
        watched_parts=parts,
        framework=plan.framework,
        sources=plan.sources,
    )
    writer = Writer(store, journal, header, "apply", approvers(approval), kept)
    pending = _pending(plan, approved, journal)  # the writer has settled the batch that was in flight
    made = {*journal.effects.applied, *(repair.id for repair in pending if repair.id not in rejected)}
    surviving = survivors(plan, made, set(approval.swapped), journal.effects.now)
    merges = Merges(plan, surviving, late_references(store, plan, pending, journal))
    context = Context(
        "apply",
        plan.nodes,
        plan.naming,
        plan.lookups,
        (*plan.protect, *protect),
        companion,
        seen,
        merges,
        kept,
        embed,
        plan.forgotten,
        vectors,
    )
    for_folder = graph.store == "folder"
    batches = sum(1 for _ in in_batches(pending, batch_size, for_folder=for_folder))
    if pending:
        writer.open(batches, {*plan.lookups, *(identity.lookup() for identity in plan.nodes.values())})

    pending = _skip_rejected(writer, pending, rejected)
    forget = [repair for repair in pending if is_whole(repair.kind)]
    if obstacle := _rehearse(store, forget, context, journal, batch_size):
        writer.skip(forget, f"The forget is skipped whole. {obstacle}")
        pending = [repair for repair in pending if not is_whole(repair.kind)]
    with progress("Applying", len(pending), "repairs") as bar:
        for batch in ahead(map(Prepared, in_batches(pending, batch_size, for_folder=for_folder))):
            if not go_on():
                break
            writer.commit(batch, context)
            bar.update(len(batch.repairs))
    entries = writer.close()
    if any(repair.kind == FORGET and repair.id in journal.effects.applied for repair in plan.repairs):
        _drop_old_versions(store)  # also if nothing was left to do, since a kill may have come here
    return entries


def _drop_old_versions(store: Store) -> None:
    """Of a folder's vector tables. An undo does not need them: the journal has the rows."""
    own = open_companion(store, None)
    if drop := getattr(own, "drop_old_versions", None):
        with not_fatal(
            "Old versions of the vector tables may still hold what was forgotten. Apply this again."
        ):
            drop()


def _pending(plan: Plan, approved: Collection[int], journal: Journal) -> list[Repair]:
    """Approved and not yet tried, or skipped for a repair that has been approved since."""
    tried = journal.latest["apply"]
    expected = set(journal.effects.applied)
    pending = []
    for repair in plan.repairs:
        earlier = tried.get(repair.id)
        if repair.id in approved and (not earlier or (earlier.waiting and expected.issuperset(repair.needs))):
            pending.append(repair)
            expected.add(repair.id)
    return pending


def _skip_rejected(writer: Writer, pending: list[Repair], rejected: Mapping[int, str]) -> list[Repair]:
    """Returns the others. One rejected step takes the whole forget along."""
    forget = [repair for repair in pending if is_whole(repair.kind)]
    stopper = next((rejected[n] for step in forget for n in (step.id, *step.needs) if n in rejected), None)
    by_whom = {step.id: stopper for step in forget if stopper} | dict(rejected)
    for reviewer in dict.fromkeys(by_whom[repair.id] for repair in pending if repair.id in by_whom):
        theirs = [repair for repair in pending if by_whom.get(repair.id) == reviewer]
        writer.skip(theirs, f"It was rejected by {reviewer} after this approval.")
    return [repair for repair in pending if repair.id not in by_whom]


def _look_again(
    store: Store, companion: Companion | None, plan: Plan, pending: list[Repair]
) -> dict[SoughtNames, list[ChunkId]]:
    """Read what no transaction can lock. A file that cannot be read stops the apply before it starts."""
    outside = OutsideSources(companion) if companion else None
    conditions = [condition for repair in pending for condition in repair.conditions]
    if outside:
        for file in {condition.file for condition in conditions if isinstance(condition, CompanionUnchanged)}:
            outside.rows(file)
    unseen = {condition.names for condition in conditions if isinstance(condition, NoNewMention)}
    return text_matches(store, outside, plan.texts, unseen)


def _require_companions(store: Store, plan: Plan) -> None:
    """A folder's graph is never changed without the stores beside it."""
    framework = getattr(store, "framework", plan.framework)
    if framework != plan.framework:
        raise KgworkError(
            "This run's profile does not know the stores beside the graph, so they would fall out of step. "
            f'Audit with the profile {framework}, or with a copy that keeps `companions = "{framework}"`.'
        )


def _refuse_mass_delete(plan: Plan, chosen: set[int]) -> None:
    if too_many := excesses((repair for repair in plan.repairs if repair.id in chosen), plan.totals):
        raise MassDeleteError(
            f"This run removes {' and '.join(too_many)}, which is more than a fifth. "
            "Check the report; if that is right, apply with --allow-mass-delete."
        )


def _rehearse(store: Store, steps: list[Repair], context: Context, journal: Journal, size: int) -> str | None:
    """Why a forget should not start, if any step that can be checked ahead would be skipped."""
    if any(is_whole(entry.kind) for entry in journal.latest["apply"].values()):
        return None  # it has started
    for batch in in_batches(_on_their_own(steps), size):
        with store.read() as transaction:
            for entry in BatchRun(transaction, Prepared(batch), context, journal).check():
                if entry.skipped:
                    return entry.skipped
    return None


def _on_their_own(steps: list[Repair]) -> Iterator[Repair]:
    """Each step without what an earlier one brings about. An edit of an edit cannot be tried ahead."""
    editing = UpdateNode, UpdateRelationship, RelabelNode, RetypeRelationship, UpdateRow
    edits = {
        step.id
        for step in steps
        if any(isinstance(change, editing) for change in (*step.changes, *step.rows))
    }
    for step in steps:
        if not step.needs:
            yield step
        elif edits.isdisjoint(step.needs):
            conditions = [condition for condition in step.conditions if not isinstance(condition, Linked)]
            yield structs.replace(step, needs=[], conditions=conditions)
