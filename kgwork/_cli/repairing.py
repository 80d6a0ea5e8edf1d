"""The commands apply and undo. Each returns its exit status."""

from __future__ import annotations

from pathlib import Path

import click

from kgwork._api import repairing
from kgwork._api.verifying import graph_of, verify_after
from kgwork._apply.journal import Action
from kgwork._base.deferred import pd
from kgwork._base.errors import counted
from kgwork._base.files import command_line, not_fatal
from kgwork._cli.options import (
    SKIPPED_SOMETHING,
    Command,
    report_option,
    run_graph_option,
)
from kgwork._cli.verifying import print_receipt
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.origin import ORIGIN, origin_among
from kgwork._plan.kinds import COMMIT, FORGET, MERGE
from kgwork._report.frames import DONE, outcomes_frame
from kgwork._runs import folder
from kgwork._verify.receipt import WITHHELD, Receipt, read_receipt
from kgwork._workbench.notebooks import run_notebook

_SKIPS_SHOWN = 10


@click.command(cls=Command)
@click.argument("run")
@run_graph_option
@click.option(
    "--allow-mass-delete",
    is_flag=True,
    help="Go ahead even if the repairs remove more than a fifth of the graph.",
)
@report_option
def apply(run: str, graph: str | None, allow_mass_delete: bool, no_report: bool) -> int:
    """Make the approved repairs.

    RUN is the folder that an audit wrote. A repair whose part of the graph has changed since the audit is
    skipped. If an apply was interrupted, the same command finishes it.
    """
    path, report = Path(run), not no_report
    digest, graph = folder.read_summary(path).plan, graph_of(path, graph)
    if report:
        folder.require_approval(path, digest)
        run_notebook("apply", path, run=run, graph=graph, allow_mass_delete=allow_mass_delete)
        outcomes = outcomes_frame("apply", folder.read_result(path))
        receipt = _named_receipt(path, graph)
    else:
        outcomes, verified = repairing.apply_run(
            run, graph, allow_mass_delete=allow_mass_delete, report=False
        )
        receipt = verified.named if verified else None
    if outcomes.empty:
        print("Nothing to apply: no approved repair is left. The graph is unchanged.")
        print_receipt(path, receipt)
        return 0
    if status := _print_outcomes("apply", outcomes):
        print("A new audit plans afresh what was skipped.")
    if not (outcomes["outcome"] == "applied").any():
        return status
    if count := sum(entry.stand_ins for entry in folder.read_result(path)):
        print(
            f"Stand-ins: {counted(count, 'vector')}, with which a search may miss things. For true ones, "
            "set [embedding_service] in kgwork.toml, and audit again."
        )
    for store, how in folder.read_summary(path).elsewhere.items():
        if not (receipt and any(one.place == store for one in receipt.absent)):  # its lines have those
            print(f"Not updated: {store}. {how}")
    _print_export_step(path, graph)
    print(f"Changed keys: {path / folder.CHANGED}")
    if report:
        print(f"Report: {path / folder.REPORT}")
    print_receipt(path, receipt)
    print(f"To take it back: kgwork undo {command_line(run)} --graph {command_line(graph)}")
    return status


@click.command(cls=Command)
@click.argument("run")
@run_graph_option
@click.option(
    "--reject",
    is_flag=True,
    help="Also remember the run's repairs as rejected, so that later runs leave them out.",
)
@report_option
def undo(run: str, graph: str | None, reject: bool, no_report: bool) -> int:
    """Take back what a run applied or committed.

    RUN is the folder that an audit or a commit wrote. Repeating the command retries whatever was skipped.
    A forget is undone whole or not at all.
    """
    outcomes = repairing.undo(run, graph, reject=reject, report=not no_report)
    if (reject or folder.state_to_undo(Path(run)).unattended) and Path(run, folder.PLAN).exists():
        whose, file = "this run" if reject else "maintain", folder.decision_files(Path(run))[0]
        print(f"The repairs that {whose} made are remembered as rejected, in {file}.")
    if outcomes.empty:
        print("Nothing to undo: no change of this run is in force. The graph is unchanged.")
        return 0
    status = _print_outcomes("undo", outcomes)
    if not reject and (outcomes["kind"] == MERGE).any():
        print("A pair that was confirmed stays so. If these are no duplicates, undo again with --reject.")
    if status:
        print("The journal keeps what was not restored. Clear the way, and undo again.")
        print("If a later run has changed the same things, undo that one first.")
    if Path(run, folder.SUMMARY).exists():
        _print_export_step(Path(run), graph_of(Path(run), graph))
    return status


def _named_receipt(run: Path, graph: str) -> Receipt | None:
    """No file has the names that the notebook's check withheld, so only another check can give them."""
    if not ((receipt := read_receipt(run)) and WITHHELD in str(receipt)):
        return receipt
    with folder.locked(run):
        verified = verify_after(run, graph)
    return verified.named if verified else receipt


def _print_export_step(run: Path, graph: str) -> None:
    if format := folder.read_summary(run).imported_as:
        origin = None
        with (
            not_fatal("The imported folder is not known."),
            open_graph(graph) as store,
            store.read() as reading,
        ):
            origin = origin_among(node.properties for node in reading.nodes(reading.labelled(ORIGIN)))
        target = (origin and origin.folder) or "FOLDER"  # kgwork 0.1 did not record it
        command = command_line("kgwork", "export", target, "--graph", graph, "--format", format)
        print(f"To bring the imported folder into step, stop what uses it and run: {command}")


def _print_outcomes(action: Action, outcomes: pd.DataFrame) -> int:
    skipped = outcomes[outcomes["outcome"] == "skipped"]
    noun = "commit" if (outcomes["kind"] == COMMIT).all() else "repair"
    done = f"{counted(len(outcomes) - len(skipped), noun)} {DONE[action]}"
    print(f"{done}, {len(skipped):,} skipped:" if len(skipped) else f"{done}.")
    # The steps of a forget that is skipped whole have one reason.
    is_repeat = (skipped["kind"] == FORGET) & skipped.duplicated(["kind", "reason"])
    steps = skipped[skipped["kind"] == FORGET]["reason"].value_counts()
    shown, count = skipped[~is_repeat].head(_SKIPS_SHOWN), 0
    for row in shown.itertuples():
        count += (alike := int(steps[str(row.reason)]) if row.kind == FORGET else 1)
        what = f"{row.repair!s} ({row.kind!s} {row.subject!s})"
        print(f"  {what if alike == 1 else f'{alike:,} steps of the forget'}: {row.reason!s}")
    if len(skipped) > count:
        print(f"  and {len(skipped) - count:,} more, in the report and the journal")
    return SKIPPED_SOMETHING if len(skipped) else 0
