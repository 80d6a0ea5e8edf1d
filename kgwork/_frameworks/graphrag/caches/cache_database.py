"""GraphRAG's cache in SQLite, with the keys and the rows that the same cache has as files."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._frameworks.companions import files
from kgwork._frameworks.companions.protocol import CompanionRow, Rows
from kgwork._graph.sqlite.cache_entries import entries, entry_keys, entry_sizes, write_entries


class CacheDatabase:
    def __init__(self, path: Path) -> None:
        self._path = path

    def scan(self) -> Rows:
        return {key: {"size": size} for key, size in entry_sizes(self._path, entry_keys(self._path))}

    def contents(self, among: Callable[[str], object] = bool) -> Iterator[tuple[str, bytes]]:
        return entries(self._path, filter(among, sorted(entry_keys(self._path))))

    def read(self, keys: Collection[str]) -> Rows:
        self.require_small(keys)
        if not (os.access(self._path, os.W_OK) and os.access(self._path.parent, os.W_OK)):
            raise KgworkError(f"{self._path} cannot be written. Check its permissions, then retry.")
        return {key: files.file_row(content) for key, content in entries(self._path, keys)}

    def write(self, rows: Mapping[str, CompanionRow | None]) -> None:
        write_entries(self._path, {key: files.content_in(row) if row else None for key, row in rows.items()})

    def require_small(self, keys: Iterable[str]) -> None:
        if sum(size for _, size in entry_sizes(self._path, keys)) > files.MOST_MEBIBYTES * 2**20:
            raise KgworkError(
                f"The rows of {self._path} that would change are larger than the {files.MOST_MEBIBYTES} MiB "
                "that kgwork keeps for an undo. Delete its cached embeddings, and run this again."
            )
