"""The life cycle of a run. Every action on a run goes through `working`, which keeps state.json true."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from kgwork._apply.journal import Action, Journal
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import in_words, not_fatal, now, replace_path, write_readable_json
from kgwork._plan.kinds import COMMIT
from kgwork._review.approval import Approval
from kgwork._runs import folder
from kgwork._runs.places import register
from kgwork._runs.settings import reports_folder
from kgwork._runs.state import Progress, Stage, State


class Stages(NamedTuple):
    """What a run is called in the course of one action."""

    done: Stage
    running: Stage | None = None  # None if the action leaves no trace until it is done
    cut_off: Stage | None = None  # after an error, Ctrl-C or a kill
    failure: str = ""  # goes before the error's own words


STAGES = {
    "audit": Stages("waiting", "auditing", "failed"),
    "approve": Stages("approved"),
    "apply": Stages("applied", "applying", "half applied", "The latest apply failed. "),
    "undo": Stages("undone", "undoing", "half undone", "The latest undo failed. "),
    "commit": Stages("committed", "committing", "half committed", "The commit did not finish. "),
    "ingest": Stages("ingested", "ingesting", "half ingested", "The ingest did not finish. "),
    "stop": Stages("stopped"),  # of an ingest that was cut off, and is not to be finished
    "purge": Stages("purged"),
}
CUT_OFF = {stages.running: stages.cut_off for stages in STAGES.values() if stages.running and stages.cut_off}
INTERRUPTED = tuple(stage for stage in CUT_OFF.values() if stage != "failed")  # the graph is half changed

_BEGIN_A_RUN = ("audit", "commit", "ingest")


@contextlib.contextmanager
def working(path: Path, action: str, **known: Any) -> Iterator[State]:
    """Record that an action has begun, and then how it has ended. The caller holds the run's lock.

    `known` are fields of the state. The work sets its counts on the state that it is given, and also the
    stage if it knows a more exact one than `STAGES`.
    """
    stages = STAGES[action]
    state = structs.replace(
        folder.state_to_undo(path), stage=stages.running or stages.done, error=None, refused=None, **known
    )
    if action in _BEGIN_A_RUN:
        state.reports = str(reports_folder().resolve())
    if action == "undo" and folder.damage_to_state(path):
        yield state
        return
    if stages.running:
        # Nothing bars an undo. If this fails, so will the record of its end, which warns.
        with contextlib.suppress(OSError) if action == "undo" else contextlib.nullcontext():
            update_state(path, **structs.asdict(state))
    try:
        if action in _BEGIN_A_RUN:
            _register(path)
        yield state
    except BaseException as error:
        if stages.running:
            _end(path, action, _after_failure(state, stages, error))
        raise
    if state.stage == stages.running:
        state.stage = stages.done
    _end(path, action, state)


def record_failure(path: Path, action: str, error: BaseException, **known: Any) -> None:
    """Of an action that could not say so itself, as when its notebook did not start."""
    stages = STAGES[action]
    state = structs.replace(folder.read_state(path), stage=stages.running, **known)
    _end(path, action, _after_failure(state, stages, error))
    _register(path)


def record_refusal(path: Path, action: Action, error: KgworkError) -> None:
    """Of an action that could not begin, so that it is not suggested again."""
    with contextlib.suppress(KgworkError, OSError):
        update_state(path, error=STAGES[action].failure + in_words(error), refused=action)


def update_state(path: Path, **changes: Any) -> None:
    """The one writer of state.json. It never replaces a file that it cannot read."""
    state = structs.replace(folder.read_state(path), **changes | {"changed": now()})
    write_readable_json(path / folder.STATE, state)


def present_state(path: Path) -> State:
    """Work that is recorded as under way, with nobody holding the lock, was cut off."""
    state = folder.read_state(path)
    if state.stage in CUT_OFF:
        with contextlib.suppress(folder.BusyError), folder.locked(path, wait=0):
            state = folder.read_state(path)
            if state.stage in CUT_OFF:
                state.stage, state.error = CUT_OFF[state.stage], "Its process was killed."
    return state


def tells_stage(journal: Journal) -> bool:
    """The journal of an ingest does not know whether any document is left."""
    return journal.header is not None and (journal.undo_begun or not journal.header.of_ingest)


def stage_of(journal: Journal, approval: Approval | None) -> Stage:
    """Of a run that has an approval or a journal which `tells_stage`, and that nobody is working on."""
    of_commit = journal.header is not None and journal.header.of_commit
    if journal.header and not journal.closed:
        return "half undone" if journal.undo_begun else "half committed" if of_commit else "half applied"
    if journal.undoing:
        return "partly undone" if journal.effects.applied else "undone"
    if of_commit:
        return "committed"
    if approval and set(approval.approved) - journal.latest["apply"].keys():
        return "approved"
    return "applied" if journal.latest["apply"] else "reviewed"


def count_in_force(state: State, journal: Journal) -> None:
    """An ingest may have several entries for one document."""
    state.applied = len(journal.effects.applied)
    if journal.header and journal.header.of_ingest:
        entries = [journal.latest["apply"][number] for number in journal.effects.applied]
        state.applied = len({entry.subject for entry in entries if entry.kind == COMMIT})
        state.updated = len({entry.subject for entry in entries}) - state.applied


def show_progress(path: Path, progress: Progress) -> None:
    """It is worth no wait for the disk, and no failure."""
    with contextlib.suppress(OSError):
        partial = path / f".{folder.PROGRESS}.next"
        partial.write_bytes(msgspec.json.encode(progress))
        replace_path(partial, path / folder.PROGRESS)


def read_progress(path: Path) -> Progress | None:
    try:
        return msgspec.json.decode((path / folder.PROGRESS).read_bytes(), type=Progress)
    except (OSError, msgspec.DecodeError):
        return None


def _register(path: Path) -> None:
    with not_fatal("This run will not be listed with the others."):
        register(path)


def _after_failure(state: State, stages: Stages, error: BaseException) -> State:
    stage = CUT_OFF.get(state.stage, state.stage)
    if state.stage == "auditing" and isinstance(error, Stopped | KeyboardInterrupt):
        stage = "stopped"
    return structs.replace(state, stage=stage, error=stages.failure + in_words(error))


def _end(path: Path, action: str, state: State) -> None:
    """What the work did stands, so a failure here is only a warning."""
    with not_fatal("The run's state was not updated."):
        if action in (*_BEGIN_A_RUN, "stop"):
            (path / folder.PROGRESS).unlink(missing_ok=True)
        update_state(path, **structs.asdict(state))
