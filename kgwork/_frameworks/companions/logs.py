"""A framework's logs as a table. A row is one entry, known by its time, so that a log may go on or rotate."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._base.files import replacing_like, stamp_of
from kgwork._frameworks.companions.protocol import CompanionRow, Leftover, Rows

_REMOVED = "(removed by kgwork)"


class LogEntries:
    """`stamp` is the pattern with which an entry begins. A key begins with the name of its log."""

    def __init__(self, folder: Path, names: Collection[str], stamp: bytes) -> None:
        self._folder, self._names = folder, names
        self._start = re.compile(rb"^(?=(%s))" % stamp, re.MULTILINE)

    def paths(self) -> list[tuple[str, Path]]:
        """Each file by the name of its log, the oldest first. Not a link, nor one that is read-only."""
        found = []
        for name in sorted(self._names) if os.access(self._folder, os.W_OK) else ():
            rotated = [path for path in self._folder.glob(f"{name}.*") if path.suffix[1:].isdecimal()]
            rotated.sort(key=lambda path: int(path.suffix[1:]), reverse=True)
            found += [(name, path) for path in (*rotated, self._folder / name) if _may_change(path)]
        return found

    def scan(self) -> Rows:
        return {key: _row(entry) for _, _, entries in self._files() for key, entry in entries.items()}

    def read(self, keys: Collection[str]) -> Rows:
        wanted = set(keys)
        return {key: _row(own[key]) for _, _, own in self._files() for key in wanted.intersection(own)}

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
        for name, path in self.paths():
            stamp, (first, *rest) = stamp_of(path), self._start.split(path.read_bytes())
            entries = {f"{name}: the start of {path.name}": first}
            for time, entry in zip(rest[::2], rest[1::2], strict=True):
                seen[key := f"{name}: {time.decode()}"] += 1
                entries[f"{key} #{seen[key]}"] = entry
            yield path, stamp, entries


def without_messages(
    entries: Rows, heading: re.Pattern[str], goes: Callable[[str, str, str], object]
) -> Iterator[Leftover]:
    """An entry keeps its `heading`, with its time and level. `goes` gets its key, that, and its message."""
    for key, row in entries.items():
        kept = match[0] if (match := heading.match(row["text"])) else ""
        message = row["text"][len(kept) :]
        instead = f', "data": "{_REMOVED}"}}' if kept.startswith("{") else _REMOVED
        if message.strip() not in ("", instead) and goes(key, kept, message):
            yield Leftover(key, {"text": kept + instead + message[len(message.rstrip("\r\n")) :]})


def _may_change(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and os.access(path, os.R_OK | os.W_OK)


def _row(entry: bytes) -> CompanionRow:
    try:
        return {"text": entry.decode(), "encoding": "utf-8"}
    except UnicodeDecodeError:
        return {"text": entry.decode("latin-1"), "encoding": "latin-1"}
