"""Which runs are still open, and which a newer run has taken the place of."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from kgwork._plan.kinds import CUT, EDIT, MERGE, RETRACT
from kgwork._planners.edit.file import NO_FILE
from kgwork._runs import folder
from kgwork._runs.files import AuditScope, Listed, scope_of
from kgwork._runs.lifecycle import CUT_OFF, INTERRUPTED
from kgwork._runs.summary import Summary


def successors(runs: Sequence[Listed]) -> dict[Path, Listed]:
    """Of runs listed newest first: for each with undecided repairs, the newest that takes its place."""
    newer: dict[AuditScope, list[Listed]] = defaultdict(list)
    found = {}
    for run in runs:
        if run.summary:
            alike = newer[scope_of(run.summary)]
            if _is_undecided(run) and (other := next((one for one in alike if _covers(one, run)), None)):
                found[run.path] = other
            alike.append(run)
    return found


def needing_attention(runs: Sequence[Listed]) -> list[Listed]:
    """Of runs listed newest first. One that failed proposed nothing, so any later one like it clears it."""
    needing, places, committed, corpora = [], set(), set(), set()
    superseded = successors(runs)
    for run in runs:
        state, stage = run.state, run.state.stage
        if stage in (*CUT_OFF, *INTERRUPTED, "approved", "partly undone"):
            is_open = True
        elif state.corpus is not None:
            is_latest = (state.graph, state.corpus) not in corpora
            is_open = is_latest and stage == "ingested" and bool(state.set_aside or has_gone_left(run, runs))
            if stage != "undone":  # then the one before it stands again
                corpora.add((state.graph, state.corpus))
        elif state.of_commit:
            is_open = stage == "failed" and state.graph not in committed
            committed.add(state.graph)
        elif run.summary is None:
            is_open = stage == "failed" and state.graph not in places
        else:
            is_open = _is_undecided(run) and run.path not in superseded
        if is_open:
            needing.append(run)
        if not state.of_commit and state.corpus is None:
            places.add(state.graph)
    return needing


def has_gone_left(ingest: Listed, runs: Sequence[Listed]) -> bool:
    """Whether a document that has left the corpus is yet to be forgotten. A purge takes it off the list."""
    if not ingest.state.gone:
        return False
    try:
        gone = set((ingest.path / folder.GONE).read_text(encoding="utf-8").split("\n")) - {""}
    except (OSError, UnicodeDecodeError):
        return False
    for _, state, summary, _ in runs:
        is_later = state.graph == ingest.state.graph and state.started > ingest.state.started
        if summary and is_later and state.has_forgotten:
            gone -= set(summary.forget)
    return bool(gone)


def _is_undecided(run: Listed) -> bool:
    """A forget that was skipped is still to be made."""
    state = run.state
    return state.stage in ("waiting", "reviewed", "applied") and bool(
        state.undecided or state.forget == "skipped"
    )


def _covers(newer: Listed, older: Listed) -> bool:
    """Whether the newer audit of one graph, profile and tenant looked for all that the older proposes."""
    new, old = newer.summary, older.summary
    assert new
    assert old
    was_dropped = newer.state.stage == "purged" and not newer.state.applied and any(new.repairs.values())
    saw_less = (new.obstacle and not old.obstacle) or (new.sign_of_work and not old.sign_of_work)
    if was_dropped or saw_less or (old.sources and new.sources != old.sources):
        return False
    return (
        _covers_forget(newer, older)
        and (not old.repairs.get(MERGE) or new.duplicates or bool(new.repairs.get(MERGE)))
        and (not old.repairs.get(RETRACT) or _covers_facts(new, old))
        and (not old.repairs.get(EDIT) or _covers_edits(new, old))
    )


def _covers_forget(newer: Listed, older: Listed) -> bool:
    """A forget is approved whole, so one of more things is no way to forget fewer until it is applied."""
    new, old = (
        {*(("document", name) for name in s.forget), *(("entity", name) for name in s.forget_entities)}
        for s in (newer.summary, older.summary)
        if s
    )
    if old and older.state.has_forgotten:  # other repairs are left, or cuts, which no audit offers again
        return not (new or (older.summary and older.summary.repairs.get(CUT)))
    return new == old or bool(old and old < new and newer.state.has_forgotten)


def _covers_facts(new: Summary, old: Summary) -> bool:
    if not (new.facts and old.facts and new.facts.judge == old.facts.judge):
        return False
    judged_as_many = not new.facts.beyond_limit or new.facts.judged >= old.facts.judged
    return judged_as_many and new.facts.threshold >= old.facts.threshold


def _covers_edits(new: Summary, old: Summary) -> bool:
    """A file is the record of what is wanted. Two lists that were given in Python may share nothing."""
    if not (new.edits and old.edits) or NO_FILE in (new.edits.file, old.edits.file):
        return False
    return Path(new.edits.file).resolve() == Path(old.edits.file).resolve()
