"""A table whose rows are whole files, so that the journal can put each back byte for byte.

A key is a path from the root, with forward slashes. A link is no row, and is never followed.
"""

import base64
import contextlib
import hashlib
import os
import stat
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath

from kgwork._base.errors import KgworkError
from kgwork._base.files import replacing_like, sync_folder
from kgwork._frameworks.companions.protocol import CONTENT, CompanionRow, Rows

MOST_MEBIBYTES = 512  # of one table in one run: the journal holds them, and is read whole
_PLAIN_BYTES = 2**16  # a text up to this size stays readable in the journal


class FileTable:
    """The files that `wanted` accepts by their key, at most `depth` folders below the root."""

    def __init__(self, root: Path, wanted: Callable[[str], object] = bool, depth: int = 32) -> None:
        self.root, self._wanted, self._depth = root, wanted, depth

    def keys(self) -> Iterator[str]:
        return (key for key, _ in self._entries(os.fspath(self.root), "", self._depth))

    def scan(self) -> Rows:
        """Only the size of each."""
        entries = self._entries(os.fspath(self.root), "", self._depth)
        return {key: {"size": entry.stat().st_size} for key, entry in entries}

    def content(self, key: str) -> bytes | None:
        """For a look at a file, which needs no row."""
        path = self._existing(key)
        return path.read_bytes() if path else None

    def contents(self, among: Callable[[str], object] = bool) -> Iterator[tuple[str, bytes]]:
        """For a look at many."""
        for key, entry in self._entries(os.fspath(self.root), "", self._depth):
            if among(key):
                with open(entry, "rb", buffering=0) as file:
                    yield key, file.readall()

    def read(self, keys: Collection[str]) -> Rows:
        self.require_small(keys)
        rows = {}
        for key in keys:
            if path := self._existing(key):
                if not os.access(path.parent, os.W_OK):
                    raise KgworkError(f"{path.parent} cannot be written. Check its permissions, then retry.")
                access = [_access(place) for place in (path, *self._folders(key))]
                rows[key] = file_row(path.read_bytes()) | {"access": access}
        return rows

    def write(self, rows: Mapping[str, CompanionRow | None]) -> None:
        paths = {key: self._path(key) for key in rows}
        for key, row in rows.items():
            if row is None:
                paths[key].unlink(missing_ok=True)
            else:
                self._put(key, row)
        emptied = {folder for key, row in rows.items() if row is None for folder in self._folders(key)}
        for folder in sorted(emptied, reverse=True):
            with contextlib.suppress(OSError):  # it has other files
                folder.rmdir()
            sync_folder(folder)
        sync_folder(self.root)

    def require_small(self, keys: Iterable[str]) -> None:
        """Call it at the audit too, so that the refusal comes before anyone reviews the plan."""
        sizes = {path: path.stat().st_size for path in filter(None, map(self._existing, keys))}
        if sum(sizes.values()) > MOST_MEBIBYTES * 2**20:
            raise KgworkError(
                f"The files in {self.root} that would change are larger than the {MOST_MEBIBYTES} MiB that "
                f"kgwork keeps for an undo. The largest is {max(sizes, key=sizes.__getitem__)}. "
                "Delete those that you can do without, and run this again."
            )

    def _put(self, key: str, row: CompanionRow) -> None:
        path, folders = self._path(key), self._folders(key)
        missing = {place for place in (path, *folders) if not place.exists()}
        path.parent.mkdir(parents=True, exist_ok=True)
        access = dict(zip((path, *folders), row.get("access", ()), strict=False))
        for folder in missing.intersection(folders, access):
            _set_access(folder, *access[folder])
        with replacing_like(path) as file:
            file.write(content_in(row))
            if path in missing and path in access:
                _set_access(Path(file.name), *access[path])

    def _entries(self, folder: str, prefix: str, depth: int) -> Iterator[tuple[str, os.DirEntry[str]]]:
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            return
        for entry in entries:
            key = prefix + entry.name
            if entry.is_file(follow_symlinks=False) and self._wanted(key):
                yield key, entry
            elif depth and entry.is_dir(follow_symlinks=False):
                yield from self._entries(entry.path, f"{key}/", depth - 1)

    def _folders(self, key: str) -> list[Path]:
        """Between the file and the root, the innermost first."""
        return list((self.root / key).parents[: key.count("/")])

    def _existing(self, key: str) -> Path | None:
        path = self._path(key)
        return path if path.is_file() else None

    def _path(self, key: str) -> Path:
        """A key may come from a journal that someone else wrote."""
        parts = key.replace("\\", "/").split("/")
        leaves = not {"", ".", ".."}.isdisjoint(parts) or PureWindowsPath(key).drive or "\0" in key
        if leaves or key.count("/") > self._depth or not self._wanted(key):
            raise KgworkError(f"{key!r} is no file of {self.root} that kgwork may change.")
        path = self.root / key
        if link := next((place for place in (path, *self._folders(key)) if place.is_symlink()), None):
            raise KgworkError(f"{link} is a link, which kgwork does not follow. Put the file itself there.")
        return path


def file_row(content: bytes) -> CompanionRow:
    """A new file's row, or the edits that give a file this content."""
    row = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    if len(content) <= _PLAIN_BYTES:
        with contextlib.suppress(UnicodeDecodeError):
            return row | {"compressed": False, CONTENT: content.decode()}
    return row | {"compressed": True, CONTENT: base64.b64encode(zlib.compress(content, 1)).decode()}


def content_in(row: CompanionRow) -> bytes:
    stored: str = row[CONTENT]
    return zlib.decompress(base64.b64decode(stored)) if row["compressed"] else stored.encode()


def _access(path: Path) -> list[int]:
    status = path.stat()
    return [stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid]


def _set_access(path: Path, mode: int, user: int, group: int) -> None:
    path.chmod(mode & 0o3777)  # a journal cannot make a program run as its owner
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(path, user, group)
