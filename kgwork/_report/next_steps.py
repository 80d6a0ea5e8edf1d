"""What to do next about an open run. No step is a command that has just been refused, or is sure to be."""

from collections.abc import Sequence
from pathlib import Path

from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import command_line, in_words
from kgwork._base.text import one_line
from kgwork._plan.kinds import EDIT, FORGET
from kgwork._report.run_names import Step, how_to_undo, step_on_graph
from kgwork._runs import folder
from kgwork._runs.files import Listed
from kgwork._runs.lifecycle import read_progress
from kgwork._runs.summary import Summary
from kgwork._runs.superseding import has_gone_left


def next_steps(run: Listed, runs: Sequence[Listed]) -> list[Step]:
    """The last one says how to undo it, if it has changed the graph."""
    return [*_way_on(run, runs), *filter(None, [how_to_undo(run.path, run.state)])]


def what_to_approve(summary: Summary) -> str:
    """Whoever asked for a forget or for edits should not be led to approve unrelated deletions with them."""
    return next((f"--kind {kind}" for kind in (FORGET, EDIT) if summary.repairs.get(kind)), "--all")


def how_to_forget(run: Path, graph: str) -> Step:
    words = ["kgwork", "audit", "--graph", graph, "--forget-from", str(run / folder.GONE)]
    return Step("To review forgetting what is gone", command_line(*words))


def _way_on(run: Listed, runs: Sequence[Listed]) -> list[Step]:
    path, state = run.path, run.state
    match state.stage:
        case "applied" if state.forget == "skipped":
            return [Step("The forget was skipped, and its report says why. A new audit plans it afresh.")]
        case "waiting" | "reviewed" | "applied" | "approved" | "half applied" if run.summary:
            if damage := _damage(run, run.summary):
                return [Step(damage)]
            return (
                _to_apply(run)
                if state.stage in ("approved", "half applied")
                else _to_review(run, run.summary)
            )
        case "failed":
            return [Step("A later run on this graph clears it. Or delete the run's folder.")]
        case "committing" if at := read_progress(path):
            return [Step(one_line(f"{at.source}: step {at.step} of {at.steps}, {at.title.lower()}"))]
        case "half committed":
            return [Step("Each source is whole. To finish it, commit its files again.")]
        case "ingesting" if at := read_progress(path):
            return [Step(f"{at.step:,} of {counted(at.steps, 'document')} done")]
        case "half ingested":
            return [Step("Each document is whole. To finish it, run the same ingest again.")]
        case "ingested":
            retry = Step(f"The reasons are in {path / folder.INGEST}. To try again, ingest with --retry.")
            return [retry] * bool(state.set_aside) + [how_to_forget(path, state.graph)] * has_gone_left(
                run, runs
            )
        case "auditing" | "applying" | "undoing" | "committing" | "ingesting":
            return [Step("It is running. Wait for it to finish.")]
    return []


def _damage(run: Listed, summary: Summary) -> str | None:
    """What `approve` and `apply` would say of the run's own files."""
    try:
        folder.require_intact_plan(run.path, summary.plan)
        if run.state.stage in ("approved", "half applied"):
            folder.require_approval(run.path, summary.plan)
        else:
            folder.standing_approval(run.path)
    except (KgworkError, OSError) as error:
        return in_words(error)
    return None


def _to_review(run: Listed, summary: Summary) -> list[Step]:
    approve, state = command_line("kgwork", "approve", run.path), run.state
    which = what_to_approve(summary) if state.stage == "waiting" else "--all"
    if which != "--all":
        return [Step("Next", f"{approve} {which} --reviewer NAME")]
    steps = [Step("Once the report is reviewed", f"{approve} --from FILE")]
    # After a first decision, the rest was left on purpose.
    is_untouched = state.stage == "waiting" or state.unattended
    if is_untouched and state.undecided > (summary.left_to_a_person or summary.merges_to_review):
        steps.append(Step("Or, to approve in bulk", f"{approve} --all --reviewer NAME"))
    return steps


def _to_apply(run: Listed) -> list[Step]:
    state = run.state
    if state.refused == "apply":
        return [Step("Once the cause is gone, apply the run again. Or start a new audit.")]
    words = "Next" if state.stage == "approved" else "To finish it"
    if state.refused == "mass delete":
        words = "If the report shows that this is right"
    guard = ["--allow-mass-delete"] if state.mass_delete or state.refused == "mass delete" else []
    return [step_on_graph(words, "apply", run.path, state, *guard)]
