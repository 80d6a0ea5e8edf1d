"""The files that LightRAG leaves around its stores: what it parsed, its log, and writes that were cut off.

Outside the working folder only the server's default places count. A path in a row is never followed, since
a copy of the folder has the same rows as the original.
"""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from kgwork._frameworks.companions.files import FileTable
from kgwork._frameworks.companions.logs import LogEntries, without_messages
from kgwork._frameworks.companions.protocol import Companion, Leftover
from kgwork._frameworks.companions.traces import Traces, whole_names
from kgwork._frameworks.lightrag import files

PARSED, LOG, UNFINISHED = "__parsed__", "lightrag.log", "*.tmp.*"

_DEFAULT_FOLDER = "rag_storage"
# A file directly in __parsed__ is the user's own, which the server has moved there.
_PARSED_FILE = re.compile(r"([^/]+)\.(?:parsed|mineru_raw|docling_raw|native_raw)(?:_[0-9]+)?/")
_TEXT_FILES = ".json", ".jsonl", ".md", ".txt", ".html"
_UNFINISHED_FILE = re.compile(r"(?:kv_store|vdb|faiss_index|graph)_.+\.tmp(?:\.[0-9]+){3}$")
_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8},[0-9]{3} "
_HEADING = re.compile(rf"{_STAMP}(?:- \S+ - [A-Z]+ - |\[[A-Z]+\] \S+: )?")
_QUESTION = re.compile("Query (?:nodes|edges): ")


def tables_around(folder: Path) -> dict[str, FileTable | LogEntries]:
    """Each by its path from the working folder. One behind a link may be the original's, in a copy."""
    parsed, logs = [PARSED, f"inputs/{PARSED}"], [LOG]
    if folder.name == _DEFAULT_FOLDER:
        parsed, logs = [*parsed, f"../inputs/{PARSED}"], [*logs, f"../{LOG}"]
    elif folder.parent.name == _DEFAULT_FOLDER:  # a workspace
        parsed, logs = [*parsed, f"../../inputs/{folder.name}/{PARSED}"], [*logs, f"../../{LOG}"]
    paths = {name: Path(os.path.normpath(folder / name)) for name in (*parsed, *logs)}
    parsed = [name for name in parsed if os.path.isdir(paths[name]) and paths[name].resolve() == paths[name]]
    entries = {name: LogEntries(paths[name].parent, [LOG], _STAMP.encode()) for name in logs}
    return {
        **{name: FileTable(paths[name], _PARSED_FILE.match) for name in parsed},
        **{name: log for name, log in entries.items() if log.paths()},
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
    kept_names = {_base_name(str(row.get("file_path"))) for row in others.values()}
    is_shared = table.startswith("..")  # another working folder may have the same inputs
    found: list[str] = []
    for name, keys in by_name.items():
        document = _parsed_document(stored, keys)
        is_forgotten = document in traces.documents or (name in names - kept_names and document not in others)
        is_searched = traces.forgotten.names and (not is_shared or document in others or name in kept_names)
        texts = (stored.content(key) or b"" for key in keys if is_searched and key.endswith(_TEXT_FILES))
        if is_forgotten or any(traces.mentions(text.decode(errors="replace")) for text in texts):
            found += keys
    return _whole_files(companion, table, found)


def log_leftovers(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    """It names what was extracted, and the keywords of questions."""
    file_names = (
        _base_name(name) for source in traces.forgotten.sources if source.goes for name in source.files
    )
    names = whole_names([*(name for names in traces.touched for name in names), *file_names])
    return without_messages(
        companion.scan(table),
        _HEADING,
        lambda key, heading, message: _QUESTION.match(message) or names(message) or traces.holds(message),
    )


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
