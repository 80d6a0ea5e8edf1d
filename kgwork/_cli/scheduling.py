"""The operator's commands: status, purge and maintain."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kgwork._api import maintenance, purging
from kgwork._api.building.commit_run import read_progress
from kgwork._base.errors import counted
from kgwork._base.files import command_line
from kgwork._base.stop import on_signal
from kgwork._cli.commands import SKIPPED_SOMETHING
from kgwork._cli.ingesting import how_to_forget
from kgwork._report import pages
from kgwork._report.index import needing_attention
from kgwork._report.words import one_line, outcome, when
from kgwork._runs import folder, history
from kgwork._runs.files import Listed
from kgwork._runs.settings import reports_folder


def status() -> int:
    runs, index = history.list_runs(), reports_folder() / pages.INDEX
    needing = needing_attention(runs)
    for run in needing:
        pages.record_kill(run)
        print(f"{run.path}: {run.state.stage} ({when(run.state.started)}, {run.state.graph})")
        print(f"  {outcome(run.state, run.summary)}", *(f"  {line}" for line in _next_steps(run)), sep="\n")
    if not runs:
        print(f"There is no run in {reports_folder()}.")
    else:
        print(
            f"{len(needing):,} open of {counted(len(runs), 'run')}."
            if needing
            else f"No run waits or is half applied, of {len(runs):,}."
        )
    if index.exists():  # a run that was killed could not update it
        pages.update_index()
        print(f"All runs: {index}")
    return 0


def _next_steps(run: Listed) -> list[str]:
    name = command_line(run.path)
    apply, undo = (
        f"kgwork {verb} {name} --graph {command_line(run.state.graph)}" for verb in ("apply", "undo")
    )
    apply += " --allow-mass-delete" * run.state.mass_delete
    match run.state.stage:
        case "waiting" | "reviewed" | "applied":
            review = [f"Review: {run.path / folder.REPORT}"] if run.has_report else []
            return [*review, f"Next: kgwork approve {name} --from FILE, or --all --reviewer NAME"]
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


def purge(run: str) -> int:
    purging.purge(run)
    print(f"Purged {run}. Its counts stay, and it can no longer be applied or undone.")
    return 0


def maintain(graph: str | None, once: bool, **options: Any) -> int:
    """The work has a thread of its own, so that a signal never lands inside a batch."""
    stop = threading.Event()
    logging.getLogger("kgwork").setLevel(logging.INFO)
    with on_signal(stop.set), ThreadPoolExecutor(1) as worker:
        run = worker.submit(maintenance.maintain, graph, once=once, stop=stop, **options).result()
    if not (once and run and (run.path / folder.RESULT).exists()):
        return 0
    return SKIPPED_SOMETHING if any(entry.skipped for entry in folder.read_result(run.path)) else 0
