"""Take back what a run applied, last first. It needs the journal alone."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from kgwork._apply.batch import BatchRun, Context
from kgwork._apply.companions import require_idle
from kgwork._apply.journal import Entry, Journal
from kgwork._apply.preparing import Prepared
from kgwork._apply.writer import Writer, require_graph, require_original
from kgwork._base.errors import KgworkError, counted
from kgwork._base.progress import progress
from kgwork._base.threads import ahead
from kgwork._frameworks.address import from_run
from kgwork._frameworks.connect import beside, open_companion
from kgwork._graph.recorded import inverse
from kgwork._graph.store import Store
from kgwork._plan.kinds import erases
from kgwork._plan.repair import Repair

_REFUSED = "Nothing was undone, since a forget is undone whole or not at all."
_OBSTACLES_SHOWN = 3


def undo_journal(
    store: Store,
    journal: Journal,
    before_writing: Callable[[], None],
    objection: Callable[[Entry], str | None],
) -> list[Entry]:
    """`objection` gives the reason why an entry must stay in force, if there is one."""
    if journal.header is None:
        return []
    require_graph(journal.header.graph, graph := store.info())
    require_original(journal, graph)
    header, has_rows = journal.header, bool(journal.effects.rows or journal.unsettled)
    sources = from_run(header.sources) if has_rows else None
    companion = open_companion(store, sources) if header.framework else None
    require_idle(kept := beside(companion, header.framework))
    is_half_applied = not (journal.closed or journal.undo_begun)
    writer = Writer(store, journal, header, "undo", beside=kept)
    applied = set(journal.effects.applied)
    dependants = defaultdict(list)
    for entry in journal.latest["apply"].values():
        for needed in entry.needs:
            dependants[needed].append(entry.repair)

    context = Context("undo", journal.nodes, header.naming, beside=kept)
    # A journal that is out of step does not know what the whole is, and saves what it can.
    if not writer.out_of_step and (refusal := _rehearse(store, journal, context, dependants, objection)):
        if not is_half_applied:
            writer.close()  # an earlier undo may have been killed before it came to the forget
        raise KgworkError(refusal)
    before_writing()
    if applied:
        writer.open(journal.last_number, {identity.lookup() for identity in journal.nodes.values()})

    def prepare(entries: list[Entry]) -> tuple[dict[str, list[Entry]], Prepared, Context]:
        barred, free = defaultdict[str, list[Entry]](list), list[Entry]()
        for entry in entries:
            (barred[reason] if (reason := objection(entry)) else free).append(entry)
        return barred, *_reversals(free[::-1], dependants, context)

    with progress("Undoing", len(applied), "repairs") as bar:
        for barred, batch, own_context in ahead(map(prepare, _in_force(journal, applied))):
            for reason, entries in barred.items():
                writer.skip([_reversal(entry, []) for entry in entries], reason)
            if batch.repairs:
                writer.commit(batch, own_context)
                bar.update(len(batch.repairs))
    entries = writer.close()
    if writer.out_of_step:
        undone = sum(not entry.skipped for entry in entries)
        raise KgworkError(
            f"{counted(undone, 'repair')} undone, but that may not be all: {journal.path} lost its end, "
            "or the graph was restored. If you have a whole copy of the journal, undo with that."
        )
    return entries


def _rehearse(
    store: Store,
    journal: Journal,
    context: Context,
    dependants: Mapping[int, list[int]],
    objection: Callable[[Entry], str | None],
) -> str | None:
    """Why the undo must not start, if it would skip a step of a forget.

    All back to the forget's first step is taken back on one working set, which is never written.
    """
    steps = {n for n, entry in journal.latest["apply"].items() if erases(entry.kind) and not entry.skipped}
    if not steps or not steps <= journal.effects.applied:
        return None  # once some of it is undone, the only way is on
    entries, unseen = [], set(steps)
    for entry in (entry for batch in _in_force(journal, journal.effects.applied) for entry in batch[::-1]):
        if not (reason := objection(entry)):
            entries.append(entry)
        elif entry.repair in steps:
            return f"{_REFUSED} {reason}"
        unseen.discard(entry.repair)
        if not unseen:
            break
    with store.read() as transaction:
        tried = BatchRun(transaction, *_reversals(entries, dependants, context), journal).check()
    skipped = [entry for entry in tried if entry.skipped and entry.repair in steps]
    return _in_the_way(skipped, journal) if skipped else None


def _in_the_way(skipped: list[Entry], journal: Journal) -> str:
    causes = [entry for entry in skipped if not entry.waiting] or skipped
    reasons = list(dict.fromkeys(f"  {entry.skipped}" for entry in causes))
    if (more := len(reasons) - _OBSTACLES_SHOWN) > 0:
        reasons[_OBSTACLES_SHOWN:] = [f"  and {more:,} more"]
    plan = journal.path.with_name("plan.json")
    kept = f' Their text is in {plan}, under "forgotten".' if plan.exists() else ""
    return "\n".join(
        [
            f"{_REFUSED} This is in the way:",
            *reasons,
            "If a later run did that, undo it first. If documents were added since, the undo would overwrite "
            f"what they say: leave the forget as it is, and index the forgotten sources again.{kept}",
        ]
    )


def _in_force(journal: Journal, applied: set[int]) -> Iterator[list[Entry]]:
    """By batch, the last first."""
    for batch in journal.applied_batches_last_first():
        yield [entry for entry in batch.entries if entry.repair in applied and not entry.skipped]


def _reversals(
    entries: list[Entry], dependants: Mapping[int, list[int]], context: Context
) -> tuple[Prepared, Context]:
    batch = Prepared([_reversal(entry, dependants.get(entry.repair, [])) for entry in entries])
    return batch, dataclasses.replace(context, rows_made={entry.repair: entry.rows for entry in entries})


def _reversal(entry: Entry, dependants: list[int]) -> Repair:
    changes = [inverse(change) for change in entry.changes[::-1]]
    return Repair(entry.repair, entry.kind, entry.subject, "", changes, [*entry.to_undo], needs=dependants)
