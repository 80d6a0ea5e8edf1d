"""maintain: audit and repair with nobody watching."""

import contextlib
import logging
import threading
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import structs

from kgwork._api.arguments import checked
from kgwork._api.auditing import audit, record_failure
from kgwork._api.reading import Scope
from kgwork._api.rejections import rejected_since
from kgwork._api.repairing import change_graph
from kgwork._api.run import Run
from kgwork._api.upkeep import keep_index_in_step
from kgwork._apply.apply import apply_plan
from kgwork._apply.journal import Entry, Journal
from kgwork._base.errors import AtWorkError, KgworkError, Stopped, counted, listing
from kgwork._base.files import in_words, not_fatal, now, plain_os_errors
from kgwork._base.stop import checkpoint, stopped_by
from kgwork._base.text import one_line
from kgwork._frameworks.connect import open_graph
from kgwork._graph.connect import locate, written_as
from kgwork._plan.kinds import only_adds
from kgwork._plan.mass_delete import excesses
from kgwork._plan.repair import Plan, Repair
from kgwork._plan.subsets import self_contained
from kgwork._planners.edit.repairs import NOT_PLANNED
from kgwork._report.words import when
from kgwork._review.approval import MAINTAIN, Approval, ApprovalFile, review_by, sole_approval
from kgwork._review.decisions import rejected_in
from kgwork._runs import folder, history
from kgwork._runs.folder import StrPath
from kgwork._runs.grace import in_grace
from kgwork._runs.places import new_folder
from kgwork._runs.settings import Interval, Policy, Seconds, embedder, read_settings
from kgwork._runs.state import State

_BATCH_SIZE = 1_000  # small enough to end within a second of a stop

log = logging.getLogger("kgwork")


@dataclass
class _Job:
    graph: str
    scope: Scope
    policy: Policy
    stop: threading.Event
    report: bool


@checked
def maintain(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
    once: bool = False,
    interval: Interval | None = None,
    pause: Seconds | None = None,
    stop: threading.Event | None = None,
    report: bool = True,
) -> Run | None:
    """Audit, and apply what the policy in kgwork.toml allows, every `interval` seconds until `stop` is set.

    `pause` is the seconds between two batches. A round that fails is logged, and the next one comes; with
    `once`, the error is raised. While a framework is at work, a round changes nothing, which is no failure.
    Returns the latest run that finished, if any did.
    """
    given = {
        name: seconds for name, seconds in [("interval", interval), ("pause", pause)] if seconds is not None
    }
    try:
        settings = read_settings(locate(graph))
    except KgworkError as error:
        record_failure(new_folder(None), locate(graph), error, report=report)
        raise
    policy = structs.replace(settings.maintain, **given)
    job = _Job(locate(graph), Scope(profile, sources, tenant), policy, stop or threading.Event(), report)
    latest = None
    while not job.stop.is_set():
        try:
            with stopped_by(job.stop), plain_os_errors():
                latest = _round(job)
        except Stopped:
            break
        except AtWorkError as error:  # it began during the round
            log.warning("This round ends here, and the rest waits for the next. %s", error)
        except Exception as error:
            if once:
                raise
            log.warning(
                "This round failed, and the next is in %g seconds. %s", policy.interval, in_words(error)
            )
        if once:
            break
        job.stop.wait(policy.interval)
    return latest


def _round(job: _Job) -> Run:
    _close_cut_off(job)
    with contextlib.suppress(KgworkError):  # the audit meets the same failure, and records it
        keep_index_in_step(job.graph)
    run = audit(job.graph, **job.scope._asdict(), report=job.report)
    path, summary = run.path, folder.read_summary(run.path)
    for warning in summary.warnings if summary.findings[NOT_PLANNED] else ():
        log.warning("%s: %s", path, one_line(warning))
    if summary.sign_of_work:
        log.warning("%s: the repairs wait for the next round. %s", path, summary.sign_of_work)
        return run
    if summary.obstacle:
        raise KgworkError(f"{path}: {summary.obstacle} maintain changed nothing.")
    checkpoint()
    with folder.locked(path):
        plan = folder.read_plan(path, summary.plan)
        rejected = rejected_in(plan, *folder.decision_files(path, job.graph))
        wanted = {repair.id for repair in plan.repairs if _may_make(job.policy, repair)}
        allowed = self_contained(plan, wanted - rejected.keys())
        waiting = in_grace(path, plan, allowed, job.policy.grace)
        ready = self_contained(plan, allowed - waiting.keys())
        # Judged before the grace period, which would let a mass deletion through in pieces.
        too_many = excesses((repair for repair in plan.repairs if repair.id in allowed), plan.totals)

        def make_repairs(journal: Journal, state: State) -> list[Entry]:
            if too_many:
                raise KgworkError(
                    f"{path} removes {' and '.join(too_many)}, which is more than a fifth, so maintain "
                    "changed nothing. Review its report, and apply it yourself if that is right."
                )
            entries = _apply_in_phases(job, path, plan, ready, journal)
            state.undecided = len(plan.repairs) - len(rejected) - len(entries)
            return entries

        entries: list[Entry] = []
        if too_many or ready:
            checkpoint()
            entries = change_graph(
                path, job.graph, "apply", plan, make_repairs, report=job.report, unattended=not too_many
            )
    skipped = sum(bool(entry.skipped) for entry in entries)
    counts = {
        "skipped": skipped,
        "not reached": len(ready) - len(entries),
        "in their grace period": len(allowed - ready),
        "rejected earlier": len(rejected),
        "left to a person": len(plan.repairs) - len(allowed) - len(rejected),
    }
    said = [
        f"{counted(len(entries) - skipped, 'repair')} applied",
        *(f"{n:,} {what}" for what, n in counts.items() if n),
    ]
    log.info("%s: %s", path, f"{', '.join(said)}." if plan.repairs else summary.verdict)
    if waiting:
        names = listing(f"{repair.kind} {repair.subject}" for repair in plan.repairs if repair.id in waiting)
        due = when(max(waiting.values()).isoformat())
        log.info(
            "Waiting: %s. A round after %s makes them, if they are still proposed.", one_line(names), due
        )
    return run


def _may_make(policy: Policy, repair: Repair) -> bool:
    """A split and an unconfirmed link are always left to a person, since they may create an entity."""
    if repair.edit and repair.edit.division:
        return False
    return repair.kind in policy.kinds and (
        not repair.unconfirmed or (policy.unconfirmed and not only_adds(repair.kind))
    )


def _apply_in_phases(job: _Job, path: Path, plan: Plan, ready: set[int], journal: Journal) -> list[Entry]:
    """Nothing is removed unless every link was made."""
    links = {repair.id for repair in plan.repairs if repair.id in ready and only_adds(repair.kind)}
    try:
        entries = _apply(job, path, plan, links, journal)
        if any(entry.skipped for entry in entries):
            log.warning("%s: a link was skipped, so this round removes nothing.", path)
        elif len(entries) == len(links) and not job.stop.is_set():
            entries += _apply(job, path, plan, ready, journal)
    finally:
        _approve(path, journal.latest["apply"])  # what it did not reach is undecided again
    folder.write_result(path, entries)
    return entries


def _apply(job: _Job, path: Path, plan: Plan, numbers: Collection[int], journal: Journal) -> list[Entry]:
    settings, approval = read_settings(job.graph), _approve(path, numbers)
    files = folder.decision_files(path, job.graph)

    def size() -> int:
        return sum(file.stat().st_size for file in files if file.exists())

    def go_on() -> bool:
        """Not after a stop, nor once someone has decided something: the next round takes that in."""
        return not job.stop.wait(job.policy.pause if journal.last_number else 0) and size() == decided

    decided = size()
    with open_graph(job.graph, writing=True) as store:
        return apply_plan(
            store,
            plan,
            approval,
            journal,
            protect=settings.protect,
            batch_size=min(settings.batch_size, _BATCH_SIZE),
            allow_mass_delete=False,
            rejected=rejected_since(path, job.graph, plan, approval, journal),
            embed=embedder(settings, job.graph),
            go_on=go_on,
        )


def _approve(path: Path, numbers: Collection[int]) -> Approval:
    digest = folder.read_summary(path).plan
    approval = sole_approval(ApprovalFile(plan=digest, reviewer=MAINTAIN, at=now(), approved=sorted(numbers)))
    folder.write_approval(path, approval)
    return approval


def _close_cut_off(job: _Job) -> None:
    """What a killed round had applied stays, and can be undone. The rest is planned afresh."""
    for path, state, summary, _ in history.list_runs():
        if not (
            summary
            and state.unattended
            and (state.stage, state.graph) == ("half applied", written_as(job.graph))
        ):
            continue
        with not_fatal(f"{path} stays half applied."), folder.locked(path):
            approval = folder.standing_approval(path)
            if approval is None or review_by(MAINTAIN, approval):  # or else a person has taken it over
                plan = folder.read_plan(path, summary.plan)
                change_graph(
                    path, job.graph, "apply", plan, partial(_close, job, path, plan), report=job.report
                )


def _close(job: _Job, path: Path, plan: Plan, journal: Journal, _: State) -> list[Entry]:
    entries = _apply(job, path, plan, (), journal)
    _approve(path, journal.latest["apply"])
    return entries
