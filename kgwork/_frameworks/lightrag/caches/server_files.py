"""The files that LightRAG leaves around its stores: what it parsed, its log, and writes that were cut off.

Outside the working folder only the server's default places count. A path in a row is never followed, since
a copy of the folder has the same rows as the original.
"""

import contextlib
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from kgwork._base.errors import KgworkError
from kgwork._base.files import replacing_like, stamp_of
from kgwork._frameworks.companions.files import FileTable
from kgwork._frameworks.companions.protocol import Companion, CompanionRow, Leftover, Rows
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.caches.traces import Traces, whole_names

PARSED, LOG, UNFINISHED = "__parsed__", "lightrag.log", "*.tmp.*"

_DEFAULT_FOLDER = "rag_storage"
# A file directly in __parsed__ is the user's own, which the server has moved there.
_PARSED_FILE = re.compile(r"([^/]+)\.(?:parsed|mineru_raw|docling_raw|native_raw)(?:_[0-9]+)?/")
_TEXT_FILES = ".json", ".jsonl", ".md", ".txt", ".html"
_UNFINISHED_FILE = re.compile(r"(?:kv_store|vdb|faiss_index|graph)_.+\.tmp(?:\.[0-9]+){3}$")
_ENTRY = re.compile(rb"^(?=[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8},[0-9]{3} )", re.MULTILINE)
_BEFORE_MESSAGE = re.compile(r"\S+ \S+ (?:- \S+ - [A-Z]+ - |\[[A-Z]+\] \S+: )")
_TIME_LENGTH = 23
_QUESTION = re.compile("Query (?:nodes|edges): ")
_REMOVED = "(removed by kgwork)"


class LogEntries:
    """A log and its rotated files. A row is one entry, known by its time, so that the log may go on."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def paths(self) -> list[Path]:
        """The oldest first."""
        rotated = [path for path in self._path.parent.glob(f"{LOG}.*") if path.suffix[1:].isdecimal()]
        rotated.sort(key=lambda path: int(path.suffix[1:]), reverse=True)
        return [path for path in (*rotated, self._path) if path.is_file()]

    def is_writable(self) -> bool:
        return all(os.access(path, os.R_OK | os.W_OK) for path in (*self.paths(), self._path.parent))

    def scan(self) -> Rows:
        return {key: _entry_row(entry) for _, _, entries in self._files() for key, entry in entries.items()}

    def read(self, keys: Collection[str]) -> Rows:
        wanted = set(keys)
        return {key: _entry_row(own[key]) for _, _, own in self._files() for key in wanted.intersection(own)}

    def write(self, rows: Mapping[str, CompanionRow | None]) -> None:
        written = {key: row["text"].encode(row["encoding"]) if row else b"" for key, row in rows.items()}
        for path, stamp, entries in self._files():
            if not written.keys().isdisjoint(entries):
                with replacing_like(path) as file:
                    file.writelines(written.get(key, entry) for key, entry in entries.items())
                    if stamp_of(path) != stamp:
                        raise KgworkError(
                            f"{path} changed while it was being written. Stop what writes there."
                        )

    def _files(self) -> Iterator[tuple[Path, object, dict[str, bytes]]]:
        seen: Counter[str] = Counter()
        for path in self.paths():
            stamp, entries = stamp_of(path), {}
            for place, entry in enumerate(_ENTRY.split(path.read_bytes())):
                time = entry[:_TIME_LENGTH].decode() if place else f"the start of {path.name}"
                seen[time] += 1
                entries[f"{time} #{seen[time]}"] = entry
            yield path, stamp, entries


def tables_around(folder: Path) -> dict[str, FileTable | LogEntries]:
    """Each by its path from the working folder."""
    parsed, logs = [PARSED, f"inputs/{PARSED}"], [LOG]
    if folder.name == _DEFAULT_FOLDER:
        parsed, logs = [*parsed, f"../inputs/{PARSED}"], [*logs, f"../{LOG}"]
    elif folder.parent.name == _DEFAULT_FOLDER:  # a workspace
        parsed, logs = [*parsed, f"../../inputs/{folder.name}/{PARSED}"], [*logs, f"../../{LOG}"]
    paths = {name: Path(os.path.normpath(folder / name)) for name in (*parsed, *logs)}
    return {
        **{name: FileTable(paths[name], _PARSED_FILE.match) for name in parsed if os.path.isdir(paths[name])},
        **{name: log for name in logs if (log := LogEntries(paths[name])).paths() and log.is_writable()},
        UNFINISHED: FileTable(folder, _UNFINISHED_FILE.match, depth=0),
    }


def unfinished_leftovers(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    return _whole_files(companion, table, list(companion.scan(table)))


def parsed_leftovers(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    """A document's folders go whole, also if it only loses sentences: they may hold it in any format."""
    stored = _file_table(companion, table)
    by_name = defaultdict(list)
    for key in companion.scan(table):
        by_name[_PARSED_FILE.split(key)[1]].append(key)
    others = {
        key: row for key, row in companion.scan(files.DOC_STATUS).items() if key not in traces.documents
    }
    names = {_base_name(name) for source in traces.documents.values() for name in source.files}
    names -= {_base_name(str(row.get("file_path"))) for row in others.values()}
    found: list[str] = []
    for name, keys in by_name.items():
        document = _parsed_document(stored, keys)
        texts = (
            stored.content(key) or b"" for key in keys if traces.forgotten.names and key.endswith(_TEXT_FILES)
        )
        is_forgotten = document in traces.documents or (name in names and document not in others)
        if is_forgotten or any(traces.mentions(text.decode(errors="replace")) for text in texts):
            found += keys
    return _whole_files(companion, table, found)


def log_leftovers(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    """It names what was extracted, and the keywords of questions. An entry keeps its time and its level."""
    file_names = (
        _base_name(name) for source in traces.forgotten.sources if source.goes for name in source.files
    )
    names = whole_names([*(name for names in traces.touched for name in names), *file_names])
    for key, row in companion.scan(table).items():
        kept = match[0] if (match := _BEFORE_MESSAGE.match(row["text"])) else ""
        if not (kept or key.startswith("the start")):
            kept = row["text"][: _TIME_LENGTH + 1]
        message = row["text"][len(kept) :]
        if message.strip() != _REMOVED and (
            _QUESTION.match(message) or names(message) or traces.holds(message)
        ):
            yield Leftover(key, {"text": kept + _REMOVED + message[len(message.rstrip("\r\n")) :]})


def _whole_files(companion: Companion, table: str, keys: list[str]) -> Iterator[Leftover]:
    _file_table(companion, table).require_small(keys)
    return map(Leftover, keys)


def _file_table(companion: Companion, table: str) -> FileTable:
    stored = tables_around(Path(companion.location))[table]
    assert isinstance(stored, FileTable)
    return stored


def _parsed_document(stored: FileTable, keys: list[str]) -> str | None:
    """The first line of its blocks names it."""
    for key in (key for key in keys if key.endswith(".blocks.jsonl")):
        with contextlib.suppress(ValueError, LookupError, TypeError), (stored.root / key).open("rb") as file:
            return str(json.loads(file.readline())["doc_id"])
    return None


def _base_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name


def _entry_row(entry: bytes) -> CompanionRow:
    try:
        return {"text": entry.decode(), "encoding": "utf-8"}
    except UnicodeDecodeError:
        return {"text": entry.decode("latin-1"), "encoding": "latin-1"}
