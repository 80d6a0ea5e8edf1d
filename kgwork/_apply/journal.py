"""The journal: what a run has changed, with every before-image. One checksummed JSON record to a line."""

import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from kgwork._apply.hidden_urls import HiddenUrls
from kgwork._base.errors import KgworkError
from kgwork._base.files import flush_to_disk, require_version, sync_folder
from kgwork._frameworks.companions.changes import RecordedRow, without_vectors
from kgwork._frameworks.connect import FrameworkName
from kgwork._graph.model import GraphInfo
from kgwork._graph.recorded import (
    NodeCreated,
    NodeDeleted,
    Recorded,
    RelationshipDeleted,
    RelationshipUpdated,
)
from kgwork._plan.checksums import differences
from kgwork._plan.conditions import Condition
from kgwork._plan.kinds import is_whole
from kgwork._plan.part_checksums import part_differences
from kgwork._plan.repair import Identity, Naming

JOURNAL_VERSION = 2

Action: TypeAlias = Literal["apply", "undo"]


class Entry(Struct, omit_defaults=True, gc=False):
    """What became of one repair."""

    repair: int
    kind: str
    subject: str
    changes: list[Recorded] = msgspec.field(default_factory=list)
    needs: list[int] = msgspec.field(default_factory=list)
    stage: int = 0
    skipped: str | None = None  # the reason
    waiting: bool = False  # skipped only for a repair that it needs
    merged: tuple[int, int] | None = None  # which node became which
    to_undo: list[Condition] = msgspec.field(default_factory=list)  # what must still hold then
    rows: list[RecordedRow] = msgspec.field(default_factory=list)  # written once the graph has committed
    stand_ins: int = 0  # how many of its new vectors no model made


class Header(Struct, tag="header"):
    version: int
    id: str
    graph: GraphInfo
    naming: Naming
    path: str  # where the journal was begun
    of_commit: bool = False  # then each entry is one source
    watched: list[int] = []  # the nodes that may be merged
    framework: FrameworkName | None = None  # as in the plan
    sources: str | None = None
    begun: str = ""  # when, to the microsecond
    watched_parts: list[str] = []  # what the plan's edits read
    of_ingest: bool = False  # whose entries are commits too
    queue: str | None = None  # its id in the shared queue, where workers leave their batches for it


class Batch(Struct, tag="batch", omit_defaults=True):
    """On disk before its transaction commits. A `Settled` record says that it did, and its rows too."""

    number: int
    action: Action
    entries: list[Entry]
    nodes: dict[int, Identity]  # as the batch leaves them
    approved: dict[str, list[int]] = {}  # the repairs that each reviewer approved


class Settled(Struct, tag="settled"):
    number: int
    committed: bool


class Finished(Struct, tag="finished"):
    """The mark is about to go. From a batch until this record, a graph without the mark is not the run's."""


class Closed(Struct, tag="closed"):
    action: Action
    at: str


JournalRecord: TypeAlias = Header | Batch | Settled | Finished | Closed
# Hears of each committed batch of the apply, read or appended, which spares it a second reading of the file.
OnApplied: TypeAlias = Callable[[list[Entry], Mapping[int, Identity]], None]


class _Framed(Struct):
    crc32: int
    record: msgspec.Raw


_decode_line = msgspec.json.Decoder(_Framed).decode
_decode_record = msgspec.json.Decoder(JournalRecord).decode


@dataclass
class Effects:
    """What the run has done to the graph so far. None of it is drift."""

    applied: set[int] = field(default_factory=set)
    deleted_nodes: set[int] = field(default_factory=set)
    deleted_edges: set[int] = field(default_factory=set)
    edge_digests: dict[int, str] = field(default_factory=dict)
    skipped_stages: set[int] = field(default_factory=set)  # of the forget
    merged_into: dict[int, int] = field(default_factory=dict)
    checksums: dict[int, int] = field(default_factory=dict)  # for each watched node, what the run has added
    part_checksums: dict[str, int] = field(default_factory=dict)  # and for each watched part
    rows: list[RecordedRow] = field(default_factory=list)  # without their vectors

    def now(self, node: int) -> int:
        """The node that it has become."""
        while node in self.merged_into:
            node = self.merged_into[node]
        return node

    def copy(self) -> "Effects":
        return Effects(**{name: value.copy() for name, value in vars(self).items()})

    def on(self, nodes: set[int]) -> "Effects":
        """All that the undo of a commit needs. A copy of the whole for each would make it quadratic."""
        return Effects(deleted_nodes=self.deleted_nodes & nodes)

    def absorb(self, action: Action, entry: Entry, naming: Naming) -> None:
        if entry.skipped:
            if is_whole(entry.kind):
                self.skipped_stages.add(entry.stage)
            return
        (self.applied.add if action == "apply" else self.applied.discard)(entry.repair)
        if entry.rows:
            self.rows += map(without_vectors, entry.rows)
        if entry.merged:
            self.merged_into[entry.merged[0]] = entry.merged[1]
        if action == "apply" and (self.checksums or self.part_checksums):
            self._add_to_checksums(entry.changes, naming)
        for change in entry.changes:
            if type(change) is RelationshipDeleted and change.edge.id is not None:
                self.deleted_edges.add(change.edge.id)
            elif type(change) is NodeDeleted:
                self.deleted_nodes.add(change.node)
            elif type(change) is NodeCreated:
                self.deleted_nodes.discard(change.node)
            elif type(change) is RelationshipUpdated and change.edge.id is not None and change.edge.digest:
                self.edge_digests[change.edge.id] = change.edge.digest

    def _add_to_checksums(self, changes: list[Recorded], naming: Naming) -> None:
        for change in changes if self.checksums else ():
            for node, difference in differences(change, self.checksums, naming):
                self.checksums[node] += difference
        for change in changes if self.part_checksums else ():
            for part, difference in part_differences(change, self.part_checksums, naming):
                self.part_checksums[part] += difference


class Journal:
    """Reading one changes nothing. Only the holder of the run's lock may append."""

    def __init__(self, path: Path, on_applied: OnApplied | None = None) -> None:
        self.path = path
        self._on_applied = on_applied
        self.header: Header | None = None
        self.effects = Effects()
        self.nodes: dict[int, Identity] = {}
        self.latest: dict[Action, dict[int, Entry]] = {"apply": {}, "undo": {}}  # without their changes
        self.unclosed: dict[Action, dict[int, Entry]] = {"apply": {}, "undo": {}}  # since the last close
        self.approved_by: dict[int, list[str]] = {}
        self.unsettled: Batch | None = None
        self.last_number = 0
        self.least_mark: int | None = None  # what the graph's mark must have reached, if it must have one
        self.undoing = False
        self.closed: Closed | None = None  # if that is the last record
        self._applied_at: list[int] = []  # where each committed batch of the apply starts
        self._unsettled_at = 0
        self._size = 0
        self._hidden: HiddenUrls | None = None
        if path.exists():
            self._load()

    @property
    def undo_begun(self) -> bool:
        """Unlike `undoing`, this counts a batch that may or may not have committed."""
        return self.undoing or (self.unsettled is not None and self.unsettled.action == "undo")

    def hide(self, urls: HiddenUrls) -> None:
        """From now on their tokens are left out of what is written, and put back into what is read."""
        self._hidden = urls
        self.nodes = msgspec.json.decode(
            urls.reveal(msgspec.json.encode(self.nodes)), type=dict[int, Identity]
        )

    def append(self, record: JournalRecord) -> None:
        body = msgspec.json.encode(record)
        body = self._hidden.hide(body) if self._hidden else body
        line = b'{"crc32":%d,"record":%b}\n' % (zlib.crc32(body), body)
        with open(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            file.seek(self._size)
            file.truncate()  # drops a torn last record
            file.write(line)
            file.flush()
            # A commit has no rows, so the graph can tell again that it settled. The next record flushes it.
            if not (isinstance(record, Settled) and self.header and self.header.of_commit):
                flush_to_disk(file.fileno())
        if self._size == 0:
            sync_folder(self.path.parent)
        self._take(record, len(line))

    def applied_batches_last_first(self) -> Iterator[Batch]:
        for position in self._applied_at[::-1]:
            with self.path.open("rb") as file:
                file.seek(position)
                batch = _parse(file.readline(), self.header, self._hidden)
            if not isinstance(batch, Batch):
                raise KgworkError(f"{self.path} changed while it was being read. Run the command again.")
            yield batch

    def _load(self) -> None:
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                record = _parse(line, self.header)
                if record is None and not file.read(1):
                    return  # torn by a kill or a full disk, so its transaction never committed
                if record is None or not self._follows(record):
                    raise KgworkError(f"{self.path} is damaged at line {number}. Restore it from a copy.")
                if isinstance(record, Header) and record.version != 1:
                    require_version(record.version, JOURNAL_VERSION, self.path)
                self._take(record, len(line))

    def _follows(self, record: JournalRecord) -> bool:
        if isinstance(record, Header) or self.header is None:
            return isinstance(record, Header) and self.header is None
        if isinstance(record, Settled) or self.unsettled:
            return (
                isinstance(record, Settled)
                and self.unsettled is not None
                and record.number == self.last_number
            )
        return not isinstance(record, Batch) or record.number == self.last_number + 1

    def _take(self, record: JournalRecord, size: int) -> None:
        self.closed = None
        match record:
            case Header():
                self.header = record
                self.effects.checksums = dict.fromkeys(record.watched, 0)
                self.effects.part_checksums = dict.fromkeys(record.watched_parts, 0)
            case Batch():
                self.unsettled, self._unsettled_at, self.last_number = record, self._size, record.number
                self.least_mark = self.least_mark or 0
            case Settled():
                if record.committed and self.unsettled:
                    self._count(self.unsettled)
                self.unsettled = None
            case Finished():
                self.least_mark = None
            case Closed():
                self.closed = record
                self.unclosed[record.action] = {}
        self._size += size

    def _count(self, batch: Batch) -> None:
        assert self.header
        self.nodes |= batch.nodes
        if batch.action == "apply":
            self._applied_at.append(self._unsettled_at)
            self.approved_by |= {entry.repair: [] for entry in batch.entries}
            for reviewer, numbers in batch.approved.items():
                for number in numbers:
                    self.approved_by[number].append(reviewer)
            if self._on_applied:
                self._on_applied(batch.entries, self.nodes)
        self.undoing |= batch.action == "undo"
        if any(entry.changes or entry.rows for entry in batch.entries):
            self.least_mark = batch.number
        latest, unclosed = self.latest[batch.action], self.unclosed[batch.action]
        for entry in batch.entries:
            self.effects.absorb(batch.action, entry, self.header.naming)
            brief = msgspec.structs.replace(entry, changes=[], to_undo=[], rows=[])
            if self._hidden:  # it is shown
                brief = msgspec.json.decode(self._hidden.hide(msgspec.json.encode(brief)), type=Entry)
            latest[entry.repair] = unclosed[entry.repair] = brief


def read_header(path: Path) -> Header | None:
    """Without the rest, which may be large. None if there is no journal, or its first line is damaged."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        record = _parse(file.readline(), None)
    return record if isinstance(record, Header) else None


def _parse(line: bytes, header: Header | None, hidden: HiddenUrls | None = None) -> JournalRecord | None:
    try:
        framed = _decode_line(line)
        intact = line.endswith(b"\n") and zlib.crc32(framed.record) == framed.crc32
        decode = _from_version_1 if header and header.version == 1 else _decode_record
        raw = msgspec.Raw(hidden.reveal(bytes(framed.record))) if hidden else framed.record
        record: JournalRecord | None = decode(raw) if intact else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return record


def _from_version_1(raw: msgspec.Raw) -> JournalRecord:
    """It named one reviewer for a batch, and left out what was empty. Later records pass as they are."""
    record = msgspec.json.decode(raw)
    entries = record.get("entries", ())
    if reviewer := record.pop("reviewer", None):
        record["approved"] = {reviewer: [entry["repair"] for entry in entries]}
    for change in (change for entry in entries for change in entry.get("changes", ())):
        change.get("edge", change).setdefault("properties", {})
        change.setdefault("labels", [])
    migrated: JournalRecord = _decode_record(msgspec.json.encode(record))
    return migrated
