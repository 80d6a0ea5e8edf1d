"""The files of a run folder."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

import filelock
import msgspec

from kgwork._api.settings import read_settings
from kgwork._audit.findings import Finding
from kgwork._errors import KgworkError
from kgwork._files import decode_json, read_json, replacing, write_readable_json, write_whole
from kgwork._repair.approval import APPROVAL_VERSION, Approval
from kgwork._repair.changed import changed_keys
from kgwork._repair.journal import Entry, Journal
from kgwork._repair.plan import PLAN_VERSION, Plan
from kgwork._repair.summary import SUMMARY_VERSION, Summary
from kgwork._report.page import render_report

StrPath: TypeAlias = str | os.PathLike[str]

SUMMARY = "summary.json"
PLAN = "plan.json"
FINDINGS = "findings.json"
APPROVAL = "approval.json"
JOURNAL = "journal.jsonl"
RESULT = "result.json"
CHANGED = "changed.json"
REPORT = "report.html"
FILES = (SUMMARY, PLAN, FINDINGS, APPROVAL, JOURNAL, RESULT, CHANGED, REPORT)

_LOCK_WAIT_SECONDS = 60
_LIST_VERSION = 1


class _Findings(msgspec.Struct):
    version: int
    findings: list[Finding]


class _Result(msgspec.Struct):
    version: int
    entries: list[Entry]


def new_folder(run: StrPath | None, suffix: str = "") -> Path:
    """The folder for an audit. Only its owner can read it, since it will hold deleted text."""
    if run:
        folder = Path(run)
        require_unused(folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
    stem = Path(read_settings().reports, f"{datetime.now():%Y-%m-%d_%H%M%S}{suffix}")
    for attempt in itertools.count(1):
        folder = stem if attempt == 1 else stem.with_name(f"{stem.name}-{attempt}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
            break
    return folder


def require_unused(folder: Path) -> None:
    if any((folder / name).exists() for name in (SUMMARY, APPROVAL, JOURNAL)):
        raise KgworkError(f"{folder} already holds a run, which is never overwritten. Name a new folder.")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One process at a time. The system frees the lock if that process dies."""
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=_LOCK_WAIT_SECONDS)
    except filelock.Timeout as error:
        raise KgworkError(f"Another kgwork is working on {folder}. Wait for it to finish.") from error
    with lock:
        yield


def read_summary(folder: Path) -> Summary:
    if not (folder / SUMMARY).is_file():
        raise KgworkError(f"{folder} holds no finished audit. Name a folder that `kgwork audit` wrote.")
    return read_json(folder / SUMMARY, Summary, SUMMARY_VERSION)


def write_plan(folder: Path, plan: Plan) -> str:
    """Returns the digest."""
    content = msgspec.json.encode(plan)
    write_whole(folder / PLAN, content)
    return hashlib.sha256(content).hexdigest()


def read_plan(folder: Path, digest: str) -> Plan:
    content = (folder / PLAN).read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise KgworkError(f"{folder / PLAN} was edited after the audit. Restore it, or start a new audit.")
    return decode_json(content, folder / PLAN, Plan, PLAN_VERSION)


def write_findings(folder: Path, findings: list[Finding]) -> None:
    write_whole(folder / FINDINGS, msgspec.json.encode(_Findings(_LIST_VERSION, findings)))


def read_findings(folder: Path) -> list[Finding]:
    return read_json(folder / FINDINGS, _Findings, _LIST_VERSION).findings


def read_approval(path: Path, digest: str) -> Approval:
    approval = read_json(path, Approval, APPROVAL_VERSION)
    if approval.plan != digest:
        raise KgworkError(f"{path} approves another plan. Review this run's report, and approve it.")
    return approval


def require_approval(folder: Path, digest: str) -> Approval:
    if not (folder / APPROVAL).exists():
        raise KgworkError(f"{folder} has no approval. Read its report, then run `kgwork approve`.")
    return read_approval(folder / APPROVAL, digest)


def write_approval(folder: Path, approval: Approval) -> None:
    write_readable_json(folder / APPROVAL, approval)


def write_result(folder: Path, entries: list[Entry]) -> None:
    """A notebook cannot hand anything back to its caller, so the outcome goes through a file."""
    write_whole(folder / RESULT, msgspec.json.encode(_Result(_LIST_VERSION, entries)))


def read_result(folder: Path) -> list[Entry]:
    return read_json(folder / RESULT, _Result, _LIST_VERSION).entries


def write_changed(folder: Path, journal: Journal) -> None:
    write_whole(folder / CHANGED, msgspec.json.encode(changed_keys(journal)))


def write_report(folder: Path, plan: Plan | None = None, journal: Journal | None = None) -> Path:
    """A caller that already holds the plan or the journal spares them a second reading."""
    summary = read_summary(folder)
    parts = render_report(
        folder,
        summary,
        plan or read_plan(folder, summary.plan),
        read_findings(folder),
        read_approval(folder / APPROVAL, summary.plan) if (folder / APPROVAL).exists() else None,
        journal or Journal(folder / JOURNAL),
    )
    with replacing(folder / REPORT) as file:
        file.writelines(part.encode() for part in parts)
    return folder / REPORT
