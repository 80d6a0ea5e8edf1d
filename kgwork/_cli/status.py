"""The command status."""

from collections.abc import Iterable

import click

from kgwork._base.errors import counted
from kgwork._cli.options import Command
from kgwork._cli.output import say
from kgwork._report import pages
from kgwork._report.next_steps import next_steps
from kgwork._report.run_names import how_to_undo, run_details, run_fate, run_title
from kgwork._report.words import when
from kgwork._runs import folder, history
from kgwork._runs.files import Listed
from kgwork._runs.settings import reports_folder
from kgwork._runs.superseding import needing_attention

_CHANGES_SHOWN = 3


@click.command(cls=Command)
def status() -> int:
    """List the runs that need attention, and the latest changes.

    A run needs attention if it failed, was cut off or has undecided repairs. Each comes with its next step,
    and with how to undo it.
    """
    (runs, damaged), index = history.runs_and_damaged(), reports_folder() / folder.INDEX
    needing = needing_attention(runs)
    for run in needing:
        pages.record_kill(run)
        has_more = run.state.undecided or run.state.refused or run.state.stage in ("applied", "partly undone")
        report = [f"Report: {run.path / folder.REPORT}"] if run.has_report and has_more else []
        _print_run(run, [*report, *next_steps(run, runs)])
        say()
    for error in damaged:
        say(error)
    if needing or damaged:
        say(f"{len(needing) + len(damaged):,} open of {counted(len(runs) + len(damaged), 'run')}.")
    elif runs:
        say(f"No run waits or is half applied, of {len(runs):,}.")
    else:
        say(f"There is no run in {reports_folder()}.")
    shown = {run.path for run in needing}
    if in_force := [run for run in runs if run.state.is_in_force and run.path not in shown]:
        say("\nThe latest finished runs whose changes are in force:")
        for run in in_force[:_CHANGES_SHOWN]:
            _print_run(run, filter(None, [how_to_undo(run.path, run.state)]))
    if index.exists():  # a run that was killed could not update it
        pages.update_index()
        say(f"All runs: {index}")
    return 0


def _print_run(run: Listed, steps: Iterable[object]) -> None:
    state, summary = run.state, run.summary
    tenant = [summary.tenant] if summary and summary.tenant is not None else []
    say(f"{run.path}: {run_fate(run)} ({', '.join([when(state.started), state.graph, *tenant])})")
    for line in filter(None, [run_title(state, summary), run_details(state, summary), *steps]):
        say("  " + str(line).replace("\n", "\n  "))
