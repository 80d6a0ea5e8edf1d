"""A folder of JSON stores as a companion: a table is a file of rows by key, or of rows with vectors."""

import base64
import os
import re
import zlib
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from kgwork._base.errors import KgworkError
from kgwork._base.files import replacing_like, stamp_of
from kgwork._frameworks.companions.files import FileTable
from kgwork._frameworks.companions.logs import LogEntries
from kgwork._frameworks.companions.protocol import (
    POSITION,
    VECTOR,
    CompanionRow,
    Rows,
    in_place,
    vector_in,
)
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.caches.server_files import tables_around
from kgwork._frameworks.lightrag.stores import faiss_files

_BLOCK = 2**22
_VECTOR_BEGINS = re.compile(rb'"(matrix|vector)"\s*:\s*"')  # inside a text, the quotes would be escaped
_LONGEST_BEGINNING = 64


class _VectorFile(msgspec.Struct):
    embedding_dim: int
    data: list[dict[str, msgspec.Raw]]


class _Whole(msgspec.Struct):
    """A file as it must be written again. A vector's file may have two rows with one key."""

    stamp: object
    header: CompanionRow | None
    rows: list[tuple[str, CompanionRow, bytes]]
    positions: dict[str, int]
    modes: list[str]  # of a cache that is nested by mode


class JsonStores:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise KgworkError(f"The sources are not there: {folder} is no folder. Check --sources.")
        self.folder = folder.resolve()
        self.location = str(self.folder)
        self._scanned: dict[str, tuple[object, Rows]] = {}
        self._whole: dict[str, _Whole] = {}

    def tables(self) -> set[str]:
        """A FAISS index goes by the name of the store whose place it takes, if it does."""
        names = {path.name for path in self.folder.glob("*.json")}
        for table, name in files.FAISS.items():
            if name in names and not faiss_files.is_flat(self.folder / name):
                names = names - {name} | {name.removesuffix(".meta.json")}
            elif name in names and table not in names:
                names = names - {name} | {table}
        return names | self._around.keys()

    def scan(self, table: str) -> Rows:
        if table in self._around:
            return self._around[table].scan()
        path = self._path(table)
        if (stamp := _stamp(path)) is None:
            return {}
        if table not in self._scanned or self._scanned[table][0] != stamp:
            try:
                rows = _scan(path)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise KgworkError(
                    f"{path} cannot be read: {error}. Stop what is writing it, or restore it."
                ) from error
            self._scanned[table] = stamp, rows
        return self._scanned[table][1]

    def read(self, table: str, keys: Collection[str]) -> Rows:
        if table in self._around:
            return self._around[table].read(keys)
        whole, found = self._load(table), {}
        for key in keys:
            if (position := whole.positions.get(key)) is not None:
                _, row, vector = whole.rows[position]
                found[key] = row | {POSITION: position}
                found[key] |= {VECTOR: base64.b64encode(vector).decode()} if vector else {}
        return found

    def write(self, table: str, rows: Mapping[str, CompanionRow | None]) -> None:
        if table in self._around:
            self._around[table].write(rows)
            return
        path, whole = self._path(table), self._load(table)
        has_copies = any(files.SECOND_COPY in row for _, row, _ in whole.rows)

        def stored(key: str, row: CompanionRow) -> tuple[str, CompanionRow, bytes]:
            fields = {name: value for name, value in row.items() if name not in (POSITION, VECTOR)}
            if (
                key in whole.positions
                and (old := whole.rows[whole.positions[key]][1]).keys() == fields.keys()
            ):
                fields = old | fields  # a field that a batch removes and sets again keeps its place
            if whole.header is None:
                return key, fields, b""
            vector = vector_in(row)
            if len(vector) != whole.header["embedding_dim"]:
                raise KgworkError(f"{path} has vectors of another length than the run knows. Audit again.")
            if has_copies and files.SECOND_COPY not in fields:
                fields[files.SECOND_COPY] = second_copy(vector.tobytes())
            return key, fields, vector.tobytes()

        written = {key: None if row is None else stored(key, row) for key, row in rows.items()}
        replaced = {whole.positions[key]: entry for key, entry in written.items() if key in whole.positions}
        kept = filter(None, (replaced.get(position, entry) for position, entry in enumerate(whole.rows)))
        new = {key: entry for key, entry in written.items() if entry and key not in whole.positions}
        ordered = in_place(kept, (((rows[key] or {}).get(POSITION), entry) for key, entry in new.items()))
        _write(path, whole, ordered)
        self._whole[table] = _whole(_stamp(path), whole.header, ordered, whole.modes)

    def close(self) -> None:
        self._whole.clear()

    @cached_property
    def _around(self) -> Mapping[str, FileTable | LogEntries]:
        return tables_around(self.folder)

    def _path(self, table: str) -> Path:
        path, faiss = self.folder / table, self.folder / files.FAISS.get(table, table)
        return faiss if faiss != path and not path.exists() and faiss_files.is_flat(faiss) else path

    def _load(self, table: str) -> _Whole:
        """With the strict readers, since what they would lose is lost for good once the file is written."""
        path = self._path(table)
        if table not in {*files.FILES, *files.CACHES, *files.FAISS.values()} or not path.is_file():
            raise KgworkError(f"{path} is gone, or is no store of LightRAG. Restore it.")
        if table not in self._whole or self._whole[table].stamp != _stamp(path):
            if not os.access(path.resolve().parent, os.W_OK):
                raise KgworkError(f"{path} cannot be written. Check the permissions of its folder.")
            if _is_faiss(path):
                faiss_files.finish_write(path)
            stamp = _stamp(path)
            if table in files.VECTOR_STORES or _is_faiss(path):
                header, pairs = (faiss_files.read if _is_faiss(path) else files.read_vectors)(path)
                whole = _whole(stamp, header, [(str(row["__id__"]), row, vector) for row, vector in pairs])
            else:
                rows = files.read_rows(path)
                modes, rows = (list(rows), _flattened(rows)) if _is_nested(table, rows) else ([], rows)
                whole = _whole(stamp, None, [(key, row, b"") for key, row in rows.items()], modes)
            self._whole[table] = whole
        return self._whole[table]


def _whole(
    stamp: object,
    header: CompanionRow | None,
    rows: list[tuple[str, CompanionRow, bytes]],
    modes: Collection[str] = (),
) -> _Whole:
    positions = {key: position for position, (key, _, _) in enumerate(rows)}
    return _Whole(stamp, header, rows, positions, list(modes))


def _is_faiss(path: Path) -> bool:
    return path.name in files.FAISS.values()


def _stamp(path: Path) -> object:
    return faiss_files.stamp(path) if _is_faiss(path) else stamp_of(path)


def _write(path: Path, old: _Whole, rows: list[tuple[str, CompanionRow, bytes]]) -> None:
    def require_unchanged() -> None:
        if _stamp(path) != old.stamp:
            raise KgworkError(f"{path} changed while it was being written. Stop what writes there.")

    pairs = [(row, vector) for _, row, vector in rows]
    if old.header and _is_faiss(path):
        faiss_files.write(path, old.header, pairs, require_unchanged)
        return
    with replacing_like(path) as file:
        if old.header is None:
            content = {key: row for key, row, _ in rows}
            file.write(files.rows_bytes(_nested(content, old.modes) if old.modes else content))
        else:
            file.write(files.vectors_bytes(old.header, pairs))
        require_unchanged()


def _scan(path: Path) -> Rows:
    if _is_faiss(path):
        return {str(row["__id__"]): row for row in faiss_files.scan(path)}
    if path.name in files.VECTOR_STORES:
        return _scan_vectors(path)
    rows = _scan_rows(path)
    return _flattened(rows) if _is_nested(path.name, rows) else rows


def _is_nested(table: str, rows: Rows) -> bool:
    """Early versions have the model's cache by mode, and then by hash."""
    return table == files.MODEL_CACHE and all(
        ":" not in mode and all(isinstance(row, dict) for row in own.values()) for mode, own in rows.items()
    )


def _flattened(modes: Rows) -> Rows:
    """With the keys that LightRAG gives them when it is upgraded, so that an undo outlasts that."""
    return {
        f"{mode}:{row.get('cache_type', 'extract')}:{key}": row
        for mode, own in modes.items()
        for key, row in own.items()
    }


def _nested(rows: Rows, modes: Collection[str]) -> Rows:
    nested: Rows = {mode: {} for mode in modes}
    for key, row in rows.items():
        mode, _, own_key = key.split(":", 2)
        nested.setdefault(mode, {})[own_key] = row
    return nested


def second_copy(vector: bytes) -> str:
    return base64.b64encode(zlib.compress(np.frombuffer(vector, "<f4").astype("<f2").tobytes())).decode()


def _scan_rows(path: Path) -> Rows:
    return msgspec.json.decode(path.read_text(encoding="utf-8-sig").strip() or "{}", type=Rows)


def _scan_vectors(path: Path) -> Rows:
    """The vectors are nearly all of the file, and none of them is decoded or kept."""
    with path.open("rb") as file:
        rest, characters = _without_vectors(file)
    content = msgspec.json.decode(memoryview(rest)[3 * rest.startswith(b"\xef\xbb\xbf") :], type=_VectorFile)
    files.require_matrix(path, len(content.data), content.embedding_dim, characters * 3 // 4)
    rows = (
        {name: msgspec.json.decode(raw) for name, raw in row.items() if name != files.SECOND_COPY}
        for row in content.data
    )
    return {str(row.get("__id__")): row for row in rows}


def _without_vectors(file: BinaryIO) -> tuple[bytearray, int]:
    """The file with its vectors emptied, and how many characters of base64 the matrix had, padding aside."""
    rest, characters, inside, unread = bytearray(), 0, None, b""
    while block := file.read(_BLOCK):
        block, at = unread + block, 0
        while True:
            if inside:
                end = quote if (quote := block.find(b'"', at)) >= 0 else len(block)
                if inside == b"matrix":
                    characters += end - at - block.count(b"=", at, end) - block.count(b"\\", at, end)
                at, inside = end, inside if quote < 0 else None
            if not (match := _VECTOR_BEGINS.search(block, at)):
                break
            rest += block[at : match.end()]
            at, inside = match.end(), match[1]
        cut = max(at, len(block) - _LONGEST_BEGINNING)  # the next block may complete a match
        rest += block[at:cut]
        unread = block[cut:]
    return rest + unread, characters
