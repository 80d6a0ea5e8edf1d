"""A FAISS store of LightRAG: a flat index of vectors, and a JSON file with a row for each by its number."""

import json
import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import replace_path, replacing_like, stamp_of, sync_folder
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.files import JsonRow

_FLAT = b"IxFI"
# The kind, the vectors' length and number, two unused fields, whether it is trained, the metric, all floats.
_HEADER = struct.Struct("<4siqqq?iQ")
_UNUSED = 2**20
_COPY = "__vector__"  # of the vector, which early versions have in its row
_HAS_COPIES = "has_copies"


def is_flat(path: Path) -> bool:
    """`path` is that of the rows, here and below."""
    try:
        with _index(path).open("rb") as file:
            return path.is_file() and file.read(len(_FLAT)) == _FLAT
    except FileNotFoundError:
        return False


def stamp(path: Path) -> object:
    return stamp_of(path) and (stamp_of(path), stamp_of(_index(path)))


def scan(path: Path) -> list[JsonRow]:
    return [_without_copy(row) for row in _rows(path)[1]]


def finish_write(path: Path) -> None:
    """Of one that was killed, complete what was begun, or else remove its files."""
    if _is_half_written(path):
        replace_path(_waiting(path), path.resolve())
    for partial in _waiting(path), _waiting(_index(path)):
        partial.unlink(missing_ok=True)


def read(path: Path) -> tuple[JsonRow, list[tuple[JsonRow, bytes]]]:
    """As `files.read_vectors`."""
    width, rows = _rows(path)
    matrix = np.frombuffer(_index(path).read_bytes(), "<f4", offset=_HEADER.size).reshape(-1, width)
    header = {"embedding_dim": width, _HAS_COPIES: any(_COPY in row for row in rows)}
    return header, [(_without_copy(row), vector.tobytes()) for row, vector in zip(rows, matrix, strict=True)]


def write(path: Path, header: JsonRow, rows: list[tuple[JsonRow, bytes]], check: Callable[[], None]) -> None:
    """Both files are complete before either takes its place, the index first."""
    index, width = _index(path), header["embedding_dim"]
    with replacing_like(_waiting(index), index) as file:
        file.write(_HEADER.pack(_FLAT, width, len(rows), _UNUSED, _UNUSED, True, 0, len(rows) * width))
        file.writelines(vector for _, vector in rows)
    numbered = {
        number: row | {_COPY: np.frombuffer(vector, "<f4").tolist()} if header[_HAS_COPIES] else row
        for number, (row, vector) in enumerate(rows)
    }
    with replacing_like(_waiting(path), path) as file:
        file.write(json.dumps(numbered).encode())
    check()
    for target in index, path:
        replace_path(_waiting(target), target.resolve())
        sync_folder(target.resolve().parent)


def _rows(path: Path) -> tuple[int, list[JsonRow]]:
    """With the length of their vectors."""
    index = _index(path)
    with index.open("rb") as file:
        _, width, count, *_ = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
    numbered = files.read_rows(_waiting(path) if _is_half_written(path) else path)
    rows = [row for number in range(len(numbered)) if "__id__" in (row := numbered.get(str(number), {}))]
    is_whole = width > 0 and index.stat().st_size == _HEADER.size + 4 * width * count
    if not (is_whole and len(rows) == len(numbered) == count):
        raise KgworkError(
            f"{index} has not one vector for each of the {counted(len(numbered), 'row')} in {path.name}. "
            f"Restore both, or rebuild them with `{files.REBUILD_VECTORS}`."
        )
    return width, rows


def _is_half_written(path: Path) -> bool:
    """A kill came between the two files, and LightRAG has not written them since."""
    waiting = _waiting(path)
    is_left = waiting.exists() and not _waiting(_index(path)).exists()
    return is_left and waiting.stat().st_mtime_ns >= path.stat().st_mtime_ns


def _without_copy(row: JsonRow) -> JsonRow:
    return {name: value for name, value in row.items() if name != _COPY}


def _index(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".meta.json"))


def _waiting(path: Path) -> Path:
    return path.resolve().with_name(f".{path.name}.new")
