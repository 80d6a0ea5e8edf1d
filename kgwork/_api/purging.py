"""purge: remove the graph's text from a run, and a forget's from all that kgwork keeps."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kgwork._api.arguments import checked, run_folder
from kgwork._api.upkeep import scrub_graph
from kgwork._api.verifying import graph_of, verify_after
from kgwork._apply.journal import Journal
from kgwork._apply.writer import require_graph
from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import not_fatal
from kgwork._frameworks.connect import open_graph
from kgwork._plan.kinds import CUT
from kgwork._report import pages
from kgwork._runs import folder, history, past_forgets
from kgwork._runs.files import Listed
from kgwork._runs.folder import StrPath
from kgwork._runs.lifecycle import CUT_OFF, INTERRUPTED, stage_of, tells_stage, update_state, working
from kgwork._runs.purge.elsewhere import purge_elsewhere
from kgwork._runs.purge.ingest_answers import purge_ingest_answers
from kgwork._runs.purge.related import reports_folders
from kgwork._runs.purge.run_files import remove_all_text, remove_text
from kgwork._runs.purge.survey import Holder, Survey, stamps_of, survey
from kgwork._runs.state import Stage
from kgwork._runs.turnover import tally_before_purge
from kgwork._verify.checking import Verified
from kgwork._verify.receipt import log_level

# Such a run is still needed: to put the graph right, or to do what was decided.
_UNFINISHED: tuple[Stage, ...] = (*CUT_OFF, *INTERRUPTED, "partly undone", "approved")
_ONLY_READ: tuple[Stage, ...] = ("failed", "nothing to repair", "waiting", "reviewed", "approved")
_UNREAD = "The graph could not be read, so what other documents say too may count. Name it with --graph."

log = logging.getLogger("kgwork")


@checked
def purge(run: StrPath, graph: StrPath | None = None, *, yes: bool = False) -> None:
    """Remove the graph's names and text from a run. It can then be neither applied nor undone.

    What was deleted from the run's graph file is cleared from its bytes too. The purge of an applied forget
    also takes what it removed out of the graph's other runs. Where that would end the undo of one, or
    the forget has cuts that are still open, it changes nothing without `yes`. `graph` is as for `undo`.
    """
    done, verified = purge_run(run, graph, lambda _: yes)
    for line in done:
        log.info("%s", line)
    if verified:
        log.log(log_level(verified.stored), "%s", verified.stored)


def purge_run(
    run: StrPath, graph: StrPath | None, agrees: Callable[[str], bool]
) -> tuple[list[str], Verified | None]:
    """`agrees` is told what else would be lost. Returns what was done beyond the run, in sentences."""
    path = run_folder(run)
    if not (path / folder.STATE).is_file():
        folder.read_summary(path)
    with folder.locked(path):
        has_written = _may_have_written(path)
        _require_finished(path)
        reached = _graph_in_reach(path, graph)
        found = survey(path, reached, wait=folder.LOCK_WAIT_SECONDS)
        holders = found.holders if found else []
        for holder in holders:
            if holder.loses != "lines":
                _require_finished(holder.run.path, f"It holds text that {path} has forgotten. ")
        losses = _open_cuts(path) if found else []
        if ended := ", ".join(str(holder.run.path) for holder in holders if holder.ends_undo):
            losses.append(f"This ends the undo of {ended}, whose journal holds forgotten text too.")
            losses += [] if reached else [_UNREAD]
        if losses and not agrees(consequence := " ".join(losses)):
            raise KgworkError(f"Nothing was purged. {consequence} If that is right, purge with --yes.")
        done = _purge_with(path, reached, found)
    place = reached or folder.read_state(path).graph
    if place and (has_written or Path(place).is_file()):
        scrub_graph(place, always=has_written)  # an older release may have left the text in free pages
    _update_indexes(path)
    return done, _final_receipts(path, reached, found)


def purge_expired(days: float, newest: Path) -> None:
    """The `newest` audit is spared, since its command has yet to read it."""
    deadline = datetime.now(UTC) - timedelta(days=days)

    def is_due(run: Listed) -> bool:
        return datetime.fromisoformat(run.state.changed) <= deadline and not _is_needed(run)

    changed_graphs, forgets = set(), []
    for run in history.list_runs():
        if run.state.stage == "purged" or not is_due(run):
            continue
        with (
            not_fatal(f"{run.path} was not purged."),
            contextlib.suppress(folder.BusyError),
            folder.locked(run.path, wait=0),
        ):
            if folder.read_state(run.path).changed != run.state.changed:
                continue
            _require_finished(run.path)
            reached = _graph_in_reach(run.path, None)
            found = survey(run.path, reached, wait=0, spared=newest)
            for holder in found.holders if found else ():
                is_loss = holder.ends_undo or (holder.loses != "lines" and _is_needed(holder.run))
                if is_loss and not is_due(holder.run):
                    raise KgworkError(f"It waits until {holder.run.path} is due, which holds the same text.")
            if _may_have_written(run.path):
                changed_graphs.add(run.state.graph)
            done = _open_cuts(run.path) if found else []
            done += _purge_with(run.path, reached, found)
            log.warning(
                "%s",
                " ".join(
                    [f"Purged {run.path}, which has not changed for {days:g} day{'s' * (days != 1)}.", *done]
                ),
            )
            _update_indexes(run.path)
            forgets += [(run.path, reached, found)] if found else []
    for graph in filter(None, changed_graphs):
        scrub_graph(graph, always=True)
    for forget in forgets:
        if (verified := _final_receipts(*forget)) and not verified.stored.clean:
            log.warning("%s: %s", forget[0], verified.stored.verdict)


def _graph_in_reach(path: Path, named: StrPath | None) -> str | None:
    """Only a forget's is looked for. One that the user names must be the run's."""
    summary = folder.read_summary(path) if (path / folder.SUMMARY).exists() else None
    header = None if summary or not named else Journal(path / folder.JOURNAL).header
    if not (named or (summary and summary.forgets)):
        return None
    try:
        with open_graph(location := graph_of(path, named)) as store:
            if run := summary or header:
                require_graph(run.graph, store.info(counting=False))
    except (KgworkError, OSError):
        if named:
            raise
        return None
    return location


def _why_nothing_is_forgotten(path: Path) -> str | None:
    """Of a run that has no forget in force. Once a purge has removed its journal, that cannot be told."""
    if not ((path / folder.SUMMARY).exists() and folder.read_summary(path).forgets):
        return None
    if (path / folder.JOURNAL).exists():
        return "was undone" if Journal(path / folder.JOURNAL).undoing else "was never applied"
    return None if _may_have_written(path) else "was never applied"


def _open_cuts(path: Path) -> list[str]:
    """Those that are neither made nor rejected. With the name gone, no audit finds their sentences again."""
    try:
        run = pages.read_run(path)
    except (KgworkError, OSError):  # with no plan, nobody can decide them any more
        return []
    settled = {*run.rejections, *run.journal.latest["apply"]}
    count = sum(repair.kind == CUT and repair.id not in settled for repair in run.plan.repairs)
    said = (
        f"The graph keeps {counted(count, 'sentence')} that may mean the forgotten entity, with a cut in "
        f"{path} that is neither applied nor rejected. After a purge, no audit offers such a cut again."
    )
    return [said] if count else []


def _is_needed(run: Listed) -> bool:
    awaits_review = run.summary and run.summary.forgets and run.state.stage == "waiting"
    return bool(awaits_review or run.state.stage in _UNFINISHED)


def _may_have_written(path: Path) -> bool:
    """An ingest of 0.1 has no journal, and an earlier purge, even one that was cut off, has removed it."""
    state = folder.read_state(path)
    return (path / folder.JOURNAL).exists() or bool(state.applied) or state.stage not in _ONLY_READ


def _require_finished(path: Path, why: str = "") -> None:
    journal = Journal(path / folder.JOURNAL)
    stage = (
        stage_of(journal, None)
        if tells_stage(journal) and not journal.closed
        else folder.read_state(path).stage
    )
    if (stage := CUT_OFF.get(stage, stage)) == "half ingested":
        raise KgworkError(
            f"{path} is {stage}. {why}Run the same ingest again to finish it, or undo it, first."
        )
    if stage in INTERRUPTED:
        raise KgworkError(
            f"{path} is {stage}, and only its journal can put that right. {why}Finish it, or undo it, first."
        )


def _purge_with(path: Path, graph: str | None, found: Survey | None) -> list[str]:
    """The run itself goes last, since it alone knows the text. So a purge that is cut off can be repeated."""
    done: list[str] = []
    if not found and (how := _why_nothing_is_forgotten(path)):
        log.warning(
            "The forget in %s %s, so the graph still has everything. A purge only clears the run. "
            "To forget it, audit again, approve and apply.",
            path,
            how,
        )
    if found:
        done += purge_elsewhere(path, graph, found)
        for holder in found.holders:
            with folder.locked(holder.run.path):
                if stamps_of(holder.run.path) != holder.stamps:
                    raise KgworkError(f"{holder.run.path} has changed meanwhile. Run the purge again.")
                done.append(_purge_other(holder, found))
        done += _closing_words(found)
    if (path / folder.INGEST).exists():
        purge_ingest_answers(path)
    _purge(path)
    return done


def _purge_other(holder: Holder, found: Survey) -> str:
    path, stage = holder.run.path, holder.run.state.stage
    if holder.loses == "everything":
        remove_text(path, [file for file in holder.files if file.name in folder.RECEIPTS], found.removed)
        _purge(path)
        loss = " It can no longer be undone." * holder.ends_undo
        loss += " What waited in it needs a new audit." * _is_needed(holder.run)
        return f"Also purged {path}, which held the same text.{loss}"
    if holder.loses == "plan":
        stage = stage_of(Journal(path / folder.JOURNAL), None)
        update_state(path, without_plan=True, undecided=0, stage=stage)
    if holder.loses == "journal":
        update_state(path, journal="purged", stage="stopped" if stage == "partly undone" else stage)
    remove_text(path, holder.files, found.removed)
    if holder.run.has_report and not (path / folder.REPORT).exists():
        with not_fatal(f"The report of {path} was not written again."):
            pages.write_report(path)
    if holder.loses == "plan":
        return f"Removed the plan of {path}, which held the same text. It can still be undone."
    files = ", ".join(sorted(file.name for file in holder.files))
    return f"Took the same text out of {path}: {files}." + " It can no longer be undone." * holder.ends_undo


def _closing_words(found: Survey) -> Iterator[str]:
    if clean := len(found.others) - len(found.holders) - len(found.unread):
        yield f"Left as it was, with none of the text: {counted(clean, 'other run')} of this graph."
    for reason in (*found.unread, *found.damaged):
        log.warning(
            "A run could not be read, and may still hold the text. If so, delete its folder. %s", reason
        )


def _purge(path: Path) -> None:
    """The state goes last, so that a purge which is cut off is taken up again."""
    had_report = (path / folder.REPORT).exists()
    graph, tally = folder.graph_of_run(path), tally_before_purge(path)
    with working(path, "purge", undecided=0, graph=graph, tally=tally):
        remove_all_text(path)
        past_forgets.mark_purged(path)
    if had_report:
        pages.write_report(path)


def _final_receipts(path: Path, graph: str | None, found: Survey | None) -> Verified | None:
    """Once all is gone that a check could find. Returns this run's."""
    others = [holder.run.path for holder in found.holders] if found else []
    for run in (*others, path):
        with not_fatal(f"The receipt of {run} is out of date."), folder.locked(run):
            verified = verify_after(run, graph)
            if run == path:
                return verified
            if verified and not verified.stored.clean:
                log.warning("%s: %s", run, verified.stored.verdict)
    return None


def _update_indexes(path: Path) -> None:
    for reports in reports_folders(path):
        if (reports / folder.INDEX).exists():
            pages.update_index(reports)
