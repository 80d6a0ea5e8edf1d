"""The operator's commands: purge and maintain."""

import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from kgwork._api import maintenance, purging
from kgwork._base.stop import on_signal
from kgwork._cli.options import (
    SKIPPED_SOMETHING,
    Command,
    graph_option,
    report_option,
    run_graph_option,
    scope_options,
)
from kgwork._cli.output import say
from kgwork._cli.verifying import print_receipt
from kgwork._runs import folder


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
    say(f"Purged {run}. Its counts stay, and it can no longer be applied or undone.", *done)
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
