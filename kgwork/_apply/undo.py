"""Take back what a run applied, last first. It needs the journal alone."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable

from kgwork._apply.batch import Context
from kgwork._apply.companions import require_idle
from kgwork._apply.journal import Entry, Journal
from kgwork._apply.writer import Writer, require_graph, require_original
from kgwork._base.errors import KgworkError, counted
from kgwork._base.progress import progress
from kgwork._frameworks.address import from_run
from kgwork._frameworks.connect import beside, open_companion
from kgwork._graph.recorded import inverse
from kgwork._graph.store import Store
from kgwork._plan.repair import Repair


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
    writer = Writer(store, journal, header, "undo", beside=kept)
    before_writing()
    applied = set(journal.effects.applied)
    dependants = defaultdict(list)
    for entry in journal.latest["apply"].values():
        for needed in entry.needs:
            dependants[needed].append(entry.repair)

    context = Context("undo", journal.nodes, header.naming, beside=kept)
    if applied:
        writer.open(journal.last_number, {identity.lookup() for identity in journal.nodes.values()})
    with progress("Undoing", len(applied), "repairs") as bar:
        for batch in journal.applied_batches_last_first():
            entries = [entry for entry in batch.entries if entry.repair in applied and not entry.skipped]
            for reason, barred in _by_objection(entries, objection).items():
                writer.skip([_reversal(entry, []) for entry in barred], reason)
                numbers = {entry.repair for entry in barred}
                entries = [entry for entry in entries if entry.repair not in numbers]
            if entries:
                writer.commit(
                    [_reversal(entry, dependants[entry.repair]) for entry in entries[::-1]],
                    dataclasses.replace(context, rows_made={entry.repair: entry.rows for entry in entries}),
                )
                bar.update(len(entries))
    entries = writer.close()
    if writer.out_of_step:
        undone = sum(not entry.skipped for entry in entries)
        raise KgworkError(
            f"{counted(undone, 'repair')} undone, but that may not be all: {journal.path} lost its end, "
            "or the graph was restored. If you have a whole copy of the journal, undo with that."
        )
    return entries


def _by_objection(entries: list[Entry], objection: Callable[[Entry], str | None]) -> dict[str, list[Entry]]:
    barred = defaultdict(list)
    for entry in entries:
        if reason := objection(entry):
            barred[reason].append(entry)
    return barred


def _reversal(entry: Entry, dependants: list[int]) -> Repair:
    changes = [inverse(change) for change in entry.changes[::-1]]
    return Repair(entry.repair, entry.kind, entry.subject, "", changes, [*entry.to_undo], needs=dependants)
