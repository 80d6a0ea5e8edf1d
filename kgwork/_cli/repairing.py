"""The commands apply and undo. Each returns its exit status."""

from __future__ import annotations

from pathlib import Path

import click

from kgwork._api import repairing
from kgwork._api.outcomes import has_made, has_skipped, left_after_apply, left_after_undo, outcomes_in_words
from kgwork._api.verifying import VERDICTS, graph_of, verify_after
from kgwork._base.files import command_line
from kgwork._cli.options import (
    SKIPPED_SOMETHING,
    Command,
    report_option,
    run_graph_option,
)
from kgwork._cli.output import say
from kgwork._cli.verifying import print_receipt
from kgwork._runs import folder
from kgwork._runs.memory import keeping
from kgwork._verify.receipt import WITHHELD, Receipt, read_receipt
from kgwork._workbench.notebooks import run_notebook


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
        VERDICTS.disabled = True  # the command prints the verdict on a forget itself
        try:
            with keeping():
                run_notebook("apply", path, run=run, graph=graph, allow_mass_delete=allow_mass_delete)
        finally:
            VERDICTS.disabled = False
        entries = folder.read_result(path)
        receipt = _named_receipt(path, graph)
    else:
        entries, verified = repairing.apply_run(run, graph, allow_mass_delete=allow_mass_delete, report=False)
        receipt = verified.named if verified else None
    say(*outcomes_in_words("apply", entries), *left_after_apply(path, graph, entries, receipt))
    status = SKIPPED_SOMETHING if has_skipped(entries) else 0
    if not entries:
        print_receipt(path, receipt)
    if not has_made(entries):
        return status
    say(f"Changed keys: {path / folder.CHANGED}")
    if report:
        say(f"Report: {path / folder.REPORT}")
    print_receipt(path, receipt)
    say(f"To take it back: kgwork undo {command_line(run)} --graph {command_line(graph)}")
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
    """Take back what a run applied, committed or ingested.

    RUN is the folder that an audit, a commit or an ingest wrote. Repeating the command retries whatever was
    skipped. A forget is undone whole or not at all.
    """
    entries = repairing.undo_run(run, graph, reject=reject, report=not no_report)
    left = left_after_undo(Path(run), graph, entries, reject=reject)
    say(*outcomes_in_words("undo", entries), *left)
    return SKIPPED_SOMETHING if has_skipped(entries) else 0


def _named_receipt(run: Path, graph: str) -> Receipt | None:
    """No file has the names that the notebook's check withheld, so only another check can give them."""
    if not ((receipt := read_receipt(run)) and WITHHELD in str(receipt)):
        return receipt
    with folder.locked(run):
        verified = verify_after(run, graph)
    return verified.named if verified else receipt
