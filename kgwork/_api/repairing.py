"""approve, apply and undo."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from kgwork._api import folder
from kgwork._api.arguments import as_numbers, as_texts, require_flags, require_paths
from kgwork._api.collector import not_collecting
from kgwork._api.folder import StrPath
from kgwork._api.settings import read_settings
from kgwork._errors import KgworkError
from kgwork._files import now, plain_os_errors
from kgwork._graph.connect import open_store
from kgwork._repair.apply import apply_plan
from kgwork._repair.approval import APPROVAL_VERSION, Approval, require_valid
from kgwork._repair.journal import Journal
from kgwork._repair.plan import KINDS, Plan
from kgwork._repair.undo import undo_journal
from kgwork._report.frames import outcomes_frame, repairs_frame


@plain_os_errors()
@not_collecting()
def approve(
    run: StrPath,
    *,
    reviewer: str,
    all: bool = False,
    kinds: str | Iterable[str] | None = None,
    repairs: int | Iterable[int] | None = None,
    file: StrPath | None = None,
) -> pd.DataFrame:
    """Approve `all` repairs, some `kinds`, some `repairs` by number, or those in an approval `file`.

    It replaces any earlier approval of the run, and returns the approved rows of `Run.repairs()`.
    """
    require_flags(all=all)
    if all + sum(choice is not None for choice in (kinds, repairs, file)) != 1:
        raise KgworkError("Say what to approve, in one way: all, kinds, repairs or file.")
    if not isinstance(reviewer, str) or not reviewer.strip():
        raise KgworkError("An approval needs the reviewer's name.")
    if not reviewer.strip().isprintable():
        raise KgworkError(f"The reviewer's name {reviewer!r} is not one line of text. Type it again.")
    path = _run_folder(run)
    digest = folder.read_summary(path).plan
    plan = folder.read_plan(path, digest)
    if file is not None:
        chosen = set(folder.read_approval(Path(file), digest).approved)
    elif repairs is not None:
        chosen = as_numbers("repairs", repairs)
    else:
        chosen = _of_kinds(plan, KINDS if all else as_texts("kinds", kinds))
    require_valid(chosen, plan)
    approved = [repair.id for repair in plan.repairs if repair.id in chosen]
    approval = Approval(
        version=APPROVAL_VERSION, plan=digest, reviewer=reviewer.strip(), at=now(), approved=approved
    )
    folder.write_approval(path, approval)
    frame = repairs_frame(plan)
    return frame[frame["repair"].isin(approved)].reset_index(drop=True)


@plain_os_errors()
@not_collecting()
def apply(
    run: StrPath, graph: StrPath | None = None, *, allow_mass_delete: bool = False, report: bool = True
) -> pd.DataFrame:
    """Make the approved repairs, or finish an apply that was interrupted.

    Returns a row for each repair that it tried: repair, kind, subject, outcome, reason. The outcome is
    "applied" or "skipped".
    """
    require_paths(graph=graph)
    require_flags(allow_mass_delete=allow_mass_delete, report=report)
    path = _run_folder(run)
    digest = folder.read_summary(path).plan
    plan = folder.read_plan(path, digest)
    approved = set(folder.require_approval(path, digest).approved)
    require_valid(approved, plan)
    settings = read_settings()
    with folder.locked(path), open_store(graph) as store:
        journal = Journal(path / folder.JOURNAL)
        entries = apply_plan(
            store,
            plan,
            approved,
            journal,
            protect=settings.protect,
            batch_size=settings.batch_size,
            allow_mass_delete=allow_mass_delete,
        )
        folder.write_result(path, entries)
        folder.write_changed(path, journal)
        if report:
            _update_report(path, plan, journal)
    return outcomes_frame("apply", entries)


@plain_os_errors()
@not_collecting()
def undo(run: StrPath, graph: StrPath | None = None, *, report: bool = True) -> pd.DataFrame:
    """Take back what a run applied. Calling it again retries whatever was skipped.

    Returns rows as `apply` does. The outcome is "undone" or "skipped".
    """
    require_paths(graph=graph)
    require_flags(report=report)
    path = _run_folder(run)
    if not (path / folder.JOURNAL).exists():  # the journal alone is enough to undo
        folder.read_summary(path)
    with folder.locked(path), open_store(graph) as store:
        journal = Journal(path / folder.JOURNAL)
        entries = undo_journal(store, journal)
        folder.write_changed(path, journal)
        if report:
            _update_report(path, None, journal)
    return outcomes_frame("undo", entries)


def _run_folder(run: StrPath) -> Path:
    require_paths(run=run)
    if not run:
        raise KgworkError("No run was named. Give the folder that the audit wrote.")
    return Path(run)


def _of_kinds(plan: Plan, kinds: Iterable[str]) -> set[int]:
    wanted = set(kinds)
    if unknown := wanted - set(KINDS):
        raise KgworkError(f"{min(unknown)} is no kind of repair. The kinds are {', '.join(KINDS)}.")
    return {repair.id for repair in plan.repairs if repair.kind in wanted}


def _update_report(path: Path, plan: Plan | None, journal: Journal) -> None:
    """The graph has changed by now, so a failure here must not read as if it had not."""
    try:
        folder.write_report(path, plan, journal)
    except (KgworkError, OSError) as error:
        warnings.warn(f"The report was not updated. {error}", stacklevel=1)
