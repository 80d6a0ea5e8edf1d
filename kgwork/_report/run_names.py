"""A run by what it does, what became of it, and how to undo it. Every list of runs uses these words."""

from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from kgwork._apply.journal import Action
from kgwork._base.errors import counted, listing
from kgwork._base.files import command_line
from kgwork._base.text import one_line
from kgwork._plan.kinds import EDIT, MERGE, RETRACT
from kgwork._report.words import brief, shortened, when
from kgwork._review.purging import PURGED
from kgwork._runs.answers import is_gone
from kgwork._runs.files import Listed, RunFiles
from kgwork._runs.lifecycle import CUT_OFF, INTERRUPTED
from kgwork._runs.state import WITHOUT_JOURNAL, State
from kgwork._runs.summary import Summary

_LONGEST_NAME = 60
_KINDS_SHOWN = 3
# One, several, and what is to be done with them. A kind without a row is called by its own name.
_TO_DO = {
    "normalize": ("link", "links", "to move"),
    "link": ("link", "links", "to restore"),
    "prune": ("list of references", "lists of references", "to clean"),
    "delete": ("unsupported item", "unsupported items", "to remove"),
    "restore": ("lost item", "lost items", "to put back"),
    "embed": ("vector", "vectors", "to add"),
    "drop": ("leftover", "leftovers", "to remove"),
    "discard": ("last copy", "last copies", "to discard"),
    "join": ("repeated fact", "repeated facts", "to join"),
}
_FATES = {"waiting": "waiting for review", "approved": "approved, not yet applied"}


class Step(NamedTuple):
    """A sentence, or the words that lead to a command."""

    words: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.words}: {self.command}" if self.command else self.words


def run_name(run: Listed, successor: Listed | None = None) -> str:
    """Such as `Forget part2.txt (applied)`. `successor` comes from `superseding.successors`."""
    return f"{run_title(run.state, run.summary, superseded=bool(successor))} ({run_fate(run, successor)})"


def run_title(state: State, summary: Summary | None, *, superseded: bool = False) -> str:
    """What the run does. A list names an entity only while its forget is still to be made."""
    if state.corpus is not None:
        return "Ingest" if state.corpus == PURGED else f"Ingest of {_short(state.corpus)}"
    if state.of_commit:
        is_counted = state.applied and state.stage in ("committed", "purged")
        return f"Commit of {counted(state.applied, 'document')}" if is_counted else "Commit"
    if summary is None:
        return "Audit"
    if summary.forgets:
        is_ahead = state.stage in ("waiting", "reviewed", "approved") and not (state.applied or superseded)
        return f"Forget {_forgotten(summary, may_name_entities=is_ahead)}"
    counts = {kind: count for kind, count in summary.repairs.items() if count}
    if asked := _asked_for(summary):
        others = sum(count for kind, count in counts.items() if kind not in (EDIT, MERGE, RETRACT))
        title = ", ".join(asked) + f", and {counted(others, 'other repair')}" * bool(others)
        return title[0].upper() + title[1:]
    topics = {"duplicates": summary.duplicates, "facts": summary.facts, "edits": summary.edits}
    of = " and ".join(topic for topic, is_asked in topics.items() if is_asked)
    audit = "Maintenance" if state.unattended else f"Audit of {of}" if of else "Audit"
    return f"{audit}: {_to_do(counts)}" if counts else audit


def run_fate(run: Listed, successor: Listed | None = None) -> str:
    """What became of the run, in a few words."""
    state, summary = run.state, run.summary
    if summary and state.stage in ("nothing to repair", "reviewed") and not any(summary.repairs.values()):
        return (
            "nothing to repair"
            if summary.passed
            else "nothing examined"
            if summary.obstacle
            else "needs a look"
        )
    if state.stage == "applied":
        return _how_far_applied(run)
    if successor:
        return f"superseded by the run of {when(successor.state.started)}"
    if state.stage == "reviewed":
        return "partly reviewed" if state.undecided else "rejected"
    if state.stage == "purged" and state.applied:
        return f"{_how_far_applied(run)} and purged" if run.summary else "purged"
    return _FATES.get(state.stage, state.stage)


def run_details(state: State, summary: Summary | None) -> str:
    """The counts and the error that neither the title nor the fate has."""
    if state.corpus is not None:
        is_finished = state.stage == "ingested"
        parts = [f"{counted(state.applied, 'document')} {'committed' if is_finished else 'in force'}"]
        counts = {"given new options or a new place": state.updated}
        counts |= {"set aside": state.set_aside, "gone": state.gone} if is_finished else {}
        parts += [f"{count:,} {what}" for what, count in counts.items() if count]
        is_left = state.is_in_force and state.stage in ("stopped", "half undone", "partly undone")
        said = [f"{', '.join(parts)}."] * (is_finished or is_left)
    elif summary is None:
        said = []
    elif not any(summary.repairs.values()):
        said = [summary.verdict]
    else:
        is_undoing = state.stage in ("half undone", "partly undone")
        is_decided = state.stage in ("reviewed", "approved", "applied")
        counts = {
            "still in force" if is_undoing else "applied" + " by maintain" * state.unattended: state.applied,
            "skipped": state.skipped * is_decided,
            "undecided": state.undecided * is_decided,
        }
        said = [summary.obstacle or "", *(f"{count:,} {what}." for what, count in counts.items() if count)]
    return " ".join(filter(None, [*said, state.error]))


def how_to_undo(path: Path, state: State) -> Step | None:
    """The command, or why there is none. None for a run that has nothing in force."""
    if state.stage in CUT_OFF:
        return None
    if not (state.is_in_force or state.stage in INTERRUPTED):
        return None
    if state.stage == "purged":
        return Step("It was purged, so it cannot be undone.")
    if state.corpus is not None and state.journal != "kept":
        return Step(f"It cannot be undone, since {WITHOUT_JOURNAL[state.journal]}.")
    if state.refused == "undo":
        return Step("The undo was refused. Once the cause is gone, undo the run again.")
    if state.stage == "partly undone":
        return Step(
            "Later changes are in the way of the rest. Undo the run that made them, or clear what the undo "
            "named, and then undo this run again."
        )
    words = "To finish it" if state.stage == "half undone" else "To take it back"
    return step_on_graph(words, "undo", path, state)


def step_on_graph(words: str, action: Action, path: Path, state: State, *options: str) -> Step:
    graph = state.graph
    if is_gone(graph):
        words, graph = f"The graph is no longer where it was. {words}", "NEW_PATH"
    return Step(words, command_line("kgwork", action, path, *["--graph", graph] * bool(graph), *options))


def undo_in_report(run: RunFiles) -> Step | None:
    """Its writer holds the run's lock, so any work was cut off. The journal knows what is in force."""
    state = run.state
    stage, applied = CUT_OFF.get(state.stage, state.stage), len(run.journal.effects.applied)
    return how_to_undo(run.path, structs.replace(state, stage=stage, applied=applied))


def _how_far_applied(run: Listed) -> str:
    """It speaks of what the title names, so a forget's other repairs do not count."""
    state, summary = run.state, run.summary
    if summary is None or not state.applied:
        return "skipped" if state.skipped else "applied"
    if summary.forgets:
        return (
            "applied"
            if state.has_forgotten
            else "partly applied"
            if state.forget == "skipped"
            else "not applied"
        )
    return "applied" if state.applied >= sum(summary.repairs.values()) else "partly applied"


def _forgotten(summary: Summary, *, may_name_entities: bool) -> str:
    documents, entities = summary.forget_files or summary.forget, summary.forget_entities
    parts = [
        _named(documents, "a document", "documents", may_name=True),
        _named(entities, "an entity", "entities", may_name=may_name_entities),
    ]
    return " and ".join(filter(None, parts))


def _named(names: list[str], one: str, several: str, *, may_name: bool) -> str:
    if may_name and PURGED not in names:
        return listing(map(_short, names))
    return "" if not names else one if len(names) == 1 else f"{len(names):,} {several}"


def _asked_for(summary: Summary) -> list[str]:
    """The repairs that a plain audit would not have proposed."""
    verbs = {EDIT: ("make", "edit"), MERGE: ("merge", "duplicate"), RETRACT: ("retract", "fact")}
    return [
        f"{verb} {counted(count, noun)}"
        for kind, (verb, noun) in verbs.items()
        if (count := summary.repairs.get(kind))
    ]


def _to_do(counts: dict[str, int]) -> str:
    most = sorted(counts, key=lambda kind: -counts[kind])
    parts = []
    for kind in most[:_KINDS_SHOWN]:
        one, several, verb = _TO_DO.get(kind, ("repair", "repairs", f"to {kind}"))
        parts.append(f"{counted(counts[kind], one, several)} {verb}")
    others = sum(counts[kind] for kind in most[_KINDS_SHOWN:])
    return ", ".join(parts) + f", and {counted(others, 'other repair')}" * bool(others)


def _short(name: str) -> str:
    """The end of a path or an address says most."""
    name = one_line(brief(name))
    is_long_path = len(name) > _LONGEST_NAME and "/" in name.rstrip("/")
    return f"…{name[1 - _LONGEST_NAME :]}" if is_long_path else shortened(name, _LONGEST_NAME)
