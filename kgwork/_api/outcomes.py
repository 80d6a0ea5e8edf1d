"""What an apply or an undo did, and what is left to do, in the same words wherever it was started."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from kgwork._api.verifying import graph_of
from kgwork._apply.journal import Action, Entry
from kgwork._base.errors import counted
from kgwork._base.files import command_line, not_fatal
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.origin import ORIGIN, origin_among
from kgwork._plan.kinds import COMMIT, CORPUS, FORGET, MERGE
from kgwork._report.frames import DONE
from kgwork._runs import folder
from kgwork._runs.folder import StrPath
from kgwork._verify.receipt import Receipt

_SKIPS_SHOWN = 10


def has_skipped(entries: Sequence[Entry]) -> bool:
    return any(entry.skipped for entry in entries)


def has_made(entries: Sequence[Entry]) -> bool:
    return not all(entry.skipped for entry in entries)


def outcomes_in_words(action: Action, entries: Sequence[Entry]) -> Iterator[str]:
    """The counts, and then why each repair was skipped."""
    if not entries:
        cause = "no approved repair is left" if action == "apply" else "no change of this run is in force"
        yield f"Nothing to {action}: {cause}. The graph is unchanged."
        return
    skipped = [entry for entry in entries if entry.skipped]
    kinds = {entry.kind for entry in entries}
    noun = "change" if CORPUS in kinds else "commit" if COMMIT in kinds else "repair"
    done = f"{counted(len(entries) - len(skipped), noun)} {DONE[action]}"
    yield f"{done}, {len(skipped):,} skipped:" if skipped else f"{done}."
    # The steps of a forget that is skipped whole have one reason, and so one line.
    lines = defaultdict(list)
    for entry in skipped:
        lines[entry.skipped if entry.kind == FORGET else entry.repair].append(entry)
    shown = list(lines.values())[:_SKIPS_SHOWN]
    for first, *alike in shown:
        what = f"{first.repair} ({first.kind} {first.subject})"
        yield f"  {f'{len(alike) + 1:,} steps of the forget' if alike else what}: {first.skipped}"
    if more := len(skipped) - sum(map(len, shown)):
        where = "the report and the journal" if noun == "repair" else "the journal"
        yield f"  and {more:,} more, in {where}"


def left_after_apply(
    run: Path, graph: StrPath | None, entries: Sequence[Entry], receipt: Receipt | None
) -> Iterator[str]:
    if has_skipped(entries):
        yield "A new audit plans afresh what was skipped."
    if not has_made(entries):
        return
    if count := sum(entry.stand_ins for entry in entries):
        yield (
            f"Stand-ins: {counted(count, 'vector')}, with which a search may miss things. For true ones, "
            "set [embedding_service] in kgwork.toml, and audit again."
        )
    for store, how in folder.read_summary(run).elsewhere.items():
        if not (receipt and any(one.place == store for one in receipt.absent)):  # its lines have those
            yield f"Not updated: {store}. {how}"
    yield from _export_step(run, graph)


def left_after_undo(
    run: Path, graph: StrPath | None, entries: Sequence[Entry], *, reject: bool
) -> Iterator[str]:
    if (reject or folder.state_to_undo(run).unattended) and (run / folder.PLAN).exists():
        whose, file = "this run" if reject else "maintain", folder.decision_files(run)[0]
        yield f"The repairs that {whose} made are remembered as rejected, in {file}."
    if not entries:
        return
    if not reject and any(entry.kind == MERGE for entry in entries):
        yield "A pair that was confirmed stays so. If these are no duplicates, undo again with --reject."
    if has_skipped(entries):
        yield "The journal keeps what was not restored. Clear the way, and undo again."
        yield "If a later run has changed the same things, undo that one first."
    if (run / folder.SUMMARY).exists():
        yield from _export_step(run, graph)


def _export_step(run: Path, named: StrPath | None) -> Iterator[str]:
    if format := folder.read_summary(run).imported_as:
        graph, origin = graph_of(run, named), None
        with (
            not_fatal("The imported folder is not known."),
            open_graph(graph) as store,
            store.read() as reading,
        ):
            origin = origin_among(node.properties for node in reading.nodes(reading.labelled(ORIGIN)))
        target = (origin and origin.folder) or "FOLDER"  # kgwork 0.1 did not record it
        command = command_line("kgwork", "export", target, "--graph", graph, "--format", format)
        yield f"To bring the imported folder into step, stop what uses it and run: {command}"
