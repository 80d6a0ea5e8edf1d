"""The files of a run folder."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeAlias

import filelock
import msgspec

from kgwork._apply.changed_keys import Changed
from kgwork._apply.journal import Entry, Journal
from kgwork._base.errors import KgworkError
from kgwork._base.files import (
    decode_json,
    now,
    read_json,
    read_utf8,
    replacing,
    version_of,
    write_readable_json,
    write_whole,
)
from kgwork._plan.packing import plan_in_pieces
from kgwork._plan.repair import Plan, decode_plan
from kgwork._review.approval import (
    APPROVAL_FILE_VERSION,
    APPROVAL_VERSION,
    Approval,
    ApprovalFile,
    sole_approval,
)
from kgwork._runs import settings
from kgwork._runs.excerpts import EXCERPTS_VERSION, Excerpts
from kgwork._runs.findings_file import Findings, open_findings
from kgwork._runs.memory import is_kept, keep, once
from kgwork._runs.state import STATE_VERSION, State
from kgwork._runs.summary import SUMMARY_VERSION, Summary
from kgwork._snapshot.census import CENSUS_VERSION, Census
from kgwork._snapshot.findings import Finding

StrPath: TypeAlias = str | os.PathLike[str]

SUMMARY = "summary.json"
PLAN = "plan.json"
FINDINGS = "findings.json"
NAMES = "names.json"
EXCERPTS = "excerpts.json"
APPROVAL = "approval.json"
JOURNAL = "journal.jsonl"
RESULT = "result.json"
CHANGED = "changed.json"
EXPORTS = "exports.json"
REPORT = "report.html"
STATE = "state.json"
FINDINGS_CSV = "findings.csv"
SUPPORT = "support.csv"
COMMIT = "commit.json"
PROGRESS = "progress.json"
INGEST = "ingest.json"
GONE = "gone.txt"
DOUBTFUL = "doubtful.csv"  # with the columns of support.csv
RECEIPTS = ("receipt.json", "receipt.html")
LOCK = ".lock"
QUEUE = "queue.db"
QUEUE_FILES = (QUEUE, f"{QUEUE}-wal", f"{QUEUE}-shm")
FILES = (
    INGEST,
    GONE,
    DOUBTFUL,
    *QUEUE_FILES,
    COMMIT,
    PROGRESS,
    SUMMARY,
    STATE,
    PLAN,
    FINDINGS,
    NAMES,
    EXCERPTS,
    FINDINGS_CSV,
    SUPPORT,
    APPROVAL,
    JOURNAL,
    RESULT,
    CHANGED,
    EXPORTS,
    REPORT,
)

# In the reports folder.
INDEX = "index.html"
ELSEWHERE = "elsewhere.jsonl"

LOCK_WAIT_SECONDS = 60
_RESULT_VERSION = 1


class BusyError(KgworkError):
    pass


class _Result(msgspec.Struct):
    version: int
    entries: list[Entry]


@contextlib.contextmanager
def locked(folder: Path, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    """One process at a time. The system frees the lock if that process dies."""
    try:
        lock = filelock.FileLock(folder / LOCK, mode=0o600).acquire(timeout=wait)
    except filelock.Timeout as error:
        raise BusyError(f"Another kgwork is working on {folder}. Wait for it to finish.") from error
    with lock:
        yield


def read_state(folder: Path) -> State:
    """As it was last written."""
    if (folder / STATE).exists():
        return read_json(folder / STATE, State, STATE_VERSION)
    return _new_state()


def damage_to_state(folder: Path) -> KgworkError | None:
    """A newer release's run is not damaged, and is refused."""
    try:
        read_state(folder)
    except KgworkError as error:
        if (version_of((folder / STATE).read_bytes()) or 0) > STATE_VERSION:
            raise
        return error
    return None


def state_to_undo(folder: Path) -> State:
    """The journal is enough to undo, so a damaged state is passed over."""
    return _new_state() if damage_to_state(folder) else read_state(folder)


def graph_of_run(folder: Path) -> str:
    if graph := state_to_undo(folder).graph:
        return graph
    header = Journal(folder / JOURNAL).header
    return header.graph.location if header else ""


def _new_state() -> State:
    return State(stage="waiting", started=exactly_now(), changed=now())


def exactly_now() -> str:
    """For events that are put in order by their time."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def require_unpurged(folder: Path) -> None:
    if state_to_undo(folder).stage == "purged":
        raise KgworkError(f"{folder} was purged, so nothing of it can be shown, applied or undone any more.")


def read_summary(folder: Path) -> Summary:
    if not (folder / SUMMARY).is_file():
        if (folder / INGEST).exists():
            raise KgworkError(
                f"{folder} holds an ingest, which needs no approval. It can be undone or purged."
            )
        if (folder / COMMIT).exists():
            raise KgworkError(
                f"{folder} holds a commit, which needs no approval. It can be undone or purged."
            )
        raise KgworkError(f"{folder} holds no finished audit. Name a folder that `kgwork audit` wrote.")
    return read_json(folder / SUMMARY, Summary, SUMMARY_VERSION)


def write_plan(folder: Path, plan: Plan) -> str:
    """Returns the digest."""
    digest = hashlib.sha256()
    with replacing(folder / PLAN) as file:
        for piece in plan_in_pieces(plan):
            digest.update(piece)
            file.write(piece)
    return digest.hexdigest()


def read_plan(folder: Path, digest: str) -> Plan:
    _require_a_plan(folder)
    return once(folder / PLAN, digest, lambda: decode_plan(_plan_content(folder, digest), folder / PLAN))


def _require_a_plan(folder: Path) -> None:
    require_unpurged(folder)
    if state_to_undo(folder).without_plan:
        raise KgworkError(
            f"The plan of {folder} was purged with a forget, so it can only be undone. Start a new audit."
        )


def _plan_content(folder: Path, digest: str) -> bytes:
    content = (folder / PLAN).read_bytes()
    _require_digest(folder, hashlib.sha256(content).hexdigest(), digest)
    return content


def require_intact_plan(folder: Path, digest: str) -> None:
    """As `read_plan` would, without holding the plan."""
    _require_a_plan(folder)
    if not is_kept(folder / PLAN, digest):
        with (folder / PLAN).open("rb") as file:
            _require_digest(folder, hashlib.file_digest(file, "sha256").hexdigest(), digest)


def _require_digest(folder: Path, found: str, digest: str) -> None:
    if found != digest:
        raise KgworkError(f"{folder / PLAN} was edited after the audit. Restore it, or start a new audit.")


def findings_in_pages(folder: Path) -> tuple[Findings, Iterator[list[Finding]]]:
    require_unpurged(folder)
    return open_findings(folder / FINDINGS)


def write_excerpts(folder: Path, excerpts: Excerpts) -> None:
    write_whole(folder / EXCERPTS, msgspec.json.encode(excerpts))
    keep(folder / EXCERPTS, "excerpts", excerpts)


def read_excerpts(folder: Path) -> Excerpts:
    """A run without a report has none."""
    file = folder / EXCERPTS
    if not file.exists():
        return Excerpts()
    return once(file, "excerpts", lambda: read_json(file, Excerpts, EXCERPTS_VERSION))


def read_census(folder: Path) -> Census:
    return decode_json((folder / NAMES).read_bytes(), folder / NAMES, Census, CENSUS_VERSION)


def decision_files(folder: Path, graph: str | None = None) -> list[Path]:
    """The run's own, then those beside the graph: as it was audited, and as it is named now.

    A run that was moved or copied takes that of the current folder for its own.
    """
    summary = read_summary(folder)
    own = Path(summary.decisions) if summary.run == str(folder.resolve()) else None
    files = [*settings.decision_files(summary.graph.location, own), *map(Path, summary.decisions_beside)]
    return list(dict.fromkeys([*files, *settings.decision_files(graph, files[0])]))


def read_approval_file(path: Path, digest: str) -> ApprovalFile:
    way_out = "Download it from the report again"
    text = read_utf8(path, mebibytes=200)
    if version_of(text) == APPROVAL_VERSION and path.name == APPROVAL:
        raise KgworkError(
            f"{path} is a run's record of all its reviews. Hand in the file that a report gives."
        )
    file = decode_json(text, path, ApprovalFile, APPROVAL_FILE_VERSION, way_out)
    _require_plan(path, file.plan, digest)
    return file


def standing_approval(folder: Path) -> Approval | None:
    path = folder / APPROVAL
    if not path.exists():
        return None
    text = path.read_bytes()
    if version_of(text) == 1:
        return sole_approval(decode_json(text, path, ApprovalFile, 1))
    return decode_json(text, path, Approval, APPROVAL_VERSION)


def require_approval(folder: Path, digest: str) -> Approval:
    require_unpurged(folder)
    if not (approval := standing_approval(folder)):
        raise KgworkError(f"{folder} has no approval. Read its report, then run `kgwork approve`.")
    _require_plan(folder / APPROVAL, approval.plan, digest)
    return approval


def _require_plan(path: Path, approved: str, digest: str) -> None:
    if approved != digest:
        raise KgworkError(f"{path} approves another plan. Review this run's report, and approve it.")


def write_approval(folder: Path, approval: Approval) -> None:
    write_readable_json(folder / APPROVAL, approval)


def write_result(folder: Path, entries: list[Entry]) -> None:
    """A notebook hands nothing back to its caller, so the outcome goes through a file."""
    write_whole(folder / RESULT, msgspec.json.encode(_Result(_RESULT_VERSION, entries)))


def read_result(folder: Path) -> list[Entry]:
    return read_json(folder / RESULT, _Result, _RESULT_VERSION).entries


def write_changed(folder: Path, changed: Changed) -> None:
    write_whole(folder / CHANGED, msgspec.json.encode(changed))
