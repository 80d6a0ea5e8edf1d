"""All that a GraphRAG project has beside its tables, as one companion."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from kgwork._base.errors import AtWorkError, KgworkError
from kgwork._frameworks.companions.files import FileTable
from kgwork._frameworks.companions.logs import LogEntries
from kgwork._frameworks.companions.protocol import CompanionRow, Rows
from kgwork._frameworks.graphrag.caches import copies
from kgwork._frameworks.graphrag.caches.answers import Answer
from kgwork._frameworks.graphrag.caches.cache_database import CacheDatabase
from kgwork._frameworks.graphrag.caches.logs import logs_in
from kgwork._frameworks.graphrag.companions import sign_of_work
from kgwork._frameworks.graphrag.lance import OLD_NAMES, LanceTables
from kgwork._frameworks.graphrag.project import project_of

CACHE, CACHE_DATABASE = "cache", "cache_database"
SNAPSHOTS, UPDATES, UNUSED_VECTORS, LOGS = "snapshots", "updates", "unused_vectors", "logs"

# A hash of the request. Before version 3, the kind of request came first.
_CACHED = re.compile(r"(?:.*[/_-])?[0-9a-f]{32,128}(?:_v[0-9]+)?")


class ProjectStores:
    """A table of files exists even while it has none, so that an undo can put them back."""

    def __init__(self, output: Path) -> None:
        self.location = str(output)
        self.project = project = project_of(output)
        self.lance = LanceTables(output)
        self.files = {
            SNAPSHOTS: FileTable(output, copies.snapshots_in(output), depth=0),
            UPDATES: FileTable(project.updates, copies.UPDATE.fullmatch, depth=2),
            UNUSED_VECTORS: FileTable(project.vectors, copies.vectors_besides(self.lance.folders())),
        }
        self.files = {table: files for table, files in self.files.items() if project.has(files.root)}
        self.logs = logs_in(project.logs) if project.has(project.logs) else None
        self.answers: dict[str, FileTable | CacheDatabase] = {}
        self.parsed: dict[bytes, Answer] = {}
        if project.cache:
            self.answers[CACHE] = FileTable(project.cache, _CACHED.fullmatch, depth=2)
            database = project.cache / Path(project.cache_database).name
            if database.is_file() and not database.is_symlink():
                self.answers[CACHE_DATABASE] = CacheDatabase(database)

    def tables(self) -> set[str]:
        return {*self.lance.tables(), *self._others}

    def scan(self, table: str) -> Rows:
        if table in self.lance.tables():
            return self.lance.scan(table)
        return self._other(table).scan() if table in self.tables() else {}

    def read(self, table: str, keys: Collection[str]) -> Rows:
        return self.lance.read(table, keys) if table in OLD_NAMES else self._other(table).read(keys)

    def write(self, table: str, rows: Mapping[str, CompanionRow | None]) -> None:
        return self.lance.write(table, rows) if table in OLD_NAMES else self._other(table).write(rows)

    def drop_old_versions(self) -> None:
        """The files that a running index has yet to commit would go too."""
        if sign := sign_of_work(self):
            raise AtWorkError(sign)
        self.lance.drop_old_versions()

    def close(self) -> None:
        """Nothing stays open."""

    @property
    def _others(self) -> Mapping[str, FileTable | CacheDatabase | LogEntries]:
        return {**self.files, **self.answers, **({LOGS: self.logs} if self.logs else {})}

    def _other(self, table: str) -> FileTable | CacheDatabase | LogEntries:
        if table not in self._others:
            raise KgworkError(f"{self.project.root} has lost its {table.replace('_', ' ')}. Put that back.")
        return self._others[table]
