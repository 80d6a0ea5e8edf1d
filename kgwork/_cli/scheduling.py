"""The operator's commands: status, purge and maintain."""

import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from kgwork._api import maintenance, purging
from kgwork._base.errors import counted
from kgwork._base.files import command_line
from kgwork._base.stop import on_signal
from kgwork._cli.ingesting import how_to_forget
from kgwork._cli.options import (
    SKIPPED_SOMETHING,
    Command,
    graph_option,
    report_option,
    run_graph_option,
    scope_options,
    what_to_approve,
)
from kgwork._cli.verifying import print_receipt
from kgwork._report import pages
from kgwork._report.words import apply_command, one_line, outcome, when
from kgwork._runs import folder, history
from kgwork._runs.files import Listed
from kgwork._runs.lifecycle import read_progress
from kgwork._runs.settings import reports_folder
from kgwork._runs.superseding import needing_attention


@click.command(cls=Command)
def status() -> int:
    """List the runs that need attention.

    These are the runs that failed, were cut off or have undecided repairs. Each comes with its next step.
    """
    (runs, damaged), index = history.runs_and_damaged(), reports_folder() / folder.INDEX
    needing = needing_attention(runs)
    for run in needing:
        pages.record_kill(run)
        print(f"{run.path}: {run.state.stage} ({when(run.state.started)}, {run.state.graph})")
        print(f"  {outcome(run.state, run.summary)}", *(f"  {line}" for line in _next_steps(run)), sep="\n")
    for error in damaged:
        print(error)
    if needing or damaged:
        print(f"{len(needing) + len(damaged):,} open of {counted(len(runs) + len(damaged), 'run')}.")
    elif runs:
        print(f"No run waits or is half applied, of {len(runs):,}.")
    else:
        print(f"There is no run in {reports_folder()}.")
    if index.exists():  # a run that was killed could not update it
        pages.update_index()
        print(f"All runs: {index}")
    return 0


def _next_steps(run: Listed) -> list[str]:
    name = command_line(run.path)
    apply = apply_command(run.path, run.state.graph, run.state.mass_delete)
    undo = f"kgwork undo {name} --graph {command_line(run.state.graph)}"
    match run.state.stage:
        case "waiting" | "reviewed" | "applied":
            review = [f"Review: {run.path / folder.REPORT}"] if run.has_report else []
            which = what_to_approve(run.summary) if run.state.stage == "waiting" else "--all"
            if which != "--all":
                return [*review, f"Next: kgwork approve {name} {which} --reviewer NAME"]
            return [*review, f"Next: kgwork approve {name} --from FILE, or {which} --reviewer NAME"]
        case "failed":
            return ["A later run on this graph clears it. Or delete the run's folder."]
        case "approved":
            return [f"Next: {apply}"]
        case "half applied":
            return [f"To finish it: {apply}", f"To take it back: {undo}"]
        case "committing" if at := read_progress(run.path):
            return [one_line(f"{at.source}: step {at.step} of {at.steps}, {at.title.lower()}")]
        case "half committed":
            return ["Each source is whole. To finish it, commit its files again.", f"To take it back: {undo}"]
        case "ingesting" if at := read_progress(run.path):
            return [f"{at.step:,} of {counted(at.steps, 'document')} done"]
        case "half ingested":
            return ["Each document is whole. To finish it, run the same ingest again."]
        case "ingested":
            retry = f"The reasons are in {run.path / folder.INGEST}. To try again, ingest with --retry."
            return [retry] * bool(run.state.set_aside) + [how_to_forget(run.path, run.state.graph)] * bool(
                run.state.gone
            )
        case "half undone" | "partly undone":
            return [f"To finish it: {undo}"]
    return []


@click.command(cls=Command)
@click.argument("run")
@run_graph_option
@click.option(
    "--yes",
    is_flag=True,
    help="Do not ask before ending the undo of another run, or the review of a forget's cuts.",
)
def purge(run: str, graph: str | None, yes: bool) -> int:
    """Remove the graph's names and text from a run.

    RUN is the run's folder. Its counts stay, but it can then be neither applied nor undone. The purge of an
    applied forget also takes what it removed out of the graph's other runs and kgwork's other files.
    """

    def agrees(consequence: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(f"{consequence} Purge all the same?"))

    done, verified = purging.purge_run(run, graph, agrees)
    print(f"Purged {run}. Its counts stay, and it can no longer be applied or undone.", *done, sep="\n")
    print_receipt(Path(run), verified and verified.named)
    return 0


@click.command(cls=Command)
@graph_option
@scope_options
@click.option("--once", is_flag=True, help="Do one round, and exit.")
@click.option(
    "--interval",
    metavar="SECONDS",
    type=float,
    help="The pause between two rounds. The default is that in kgwork.toml, or else 3600.",
)
@click.option(
    "--pause",
    metavar="SECONDS",
    type=float,
    help="The pause between two batches of changes. The default is that in kgwork.toml, or else 0.",
)
@report_option
def maintain(graph: str | None, once: bool, no_report: bool, **options: Any) -> int:
    """Audit and repair a graph unattended.

    Each round is a run, which makes the repairs that [maintain] in kgwork.toml allows, and can be undone.
    Ctrl-C or SIGTERM stops it between two batches.
    """
    stop = threading.Event()
    logging.getLogger("kgwork").setLevel(logging.INFO)
    # The work has a thread of its own, so that a signal never lands inside a batch.
    with on_signal(stop.set), ThreadPoolExecutor(1) as worker:
        run = worker.submit(
            maintenance.maintain, graph, once=once, stop=stop, report=not no_report, **options
        ).result()
    if not (once and run and (run.path / folder.RESULT).exists()):
        return 0
    return SKIPPED_SOMETHING if any(entry.skipped for entry in folder.read_result(run.path)) else 0
