"""An export finishes the forgets of an imported graph in the folder, and takes back those that were undone.

The stores that were not imported change first, and the graph's files last. Until then the folder still shows
what was forgotten, so an export that was killed can be repeated.
"""

import contextlib
import uuid
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from kgwork._apply.journal import Journal
from kgwork._base.errors import KgworkError, counted
from kgwork._frameworks.companions.changes import RecordedRow, puts_stand_in, write_rows
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.vectors import Embed
from kgwork._frameworks.connect import Beside, FrameworkName
from kgwork._frameworks.folders.folder_swap import digests_in, locked
from kgwork._frameworks.folders.transfer import STORE_FILES, read_folder
from kgwork._frameworks.forget_export import not_imported
from kgwork._frameworks.forget_export.exported_vectors import Reach, vector_changes
from kgwork._frameworks.forget_export.forgotten_since import forgotten_since, has_any
from kgwork._frameworks.forget_export.new_folder import copying, notes_on_folder, stores_to_copy
from kgwork._frameworks.forget_export.not_imported import (
    Cleaned,
    cleaned_in,
    imported_folder,
    stores_in_folder,
    write_cleaned,
)
from kgwork._frameworks.lightrag.rows import CHUNK, Carried
from kgwork._frameworks.lightrag.transfer.unowned_rows import left_in_folder, repeating
from kgwork._frameworks.origin import Forget, forgets_in, origin_of
from kgwork._graph.model import Subgraph
from kgwork._graph.store import Transaction
from kgwork._runs import folder as run_folder
from kgwork._runs.exports import Export, exports_of, record_export, run_of
from kgwork._runs.purge.forget import steps_in_force


class ExportedForgets:
    """Call `look`, `unowned_rows` and `change_stores` under the folder's lock, and then `finish`."""

    def __init__(
        self,
        graph: Subgraph,
        transaction: Transaction,
        folder: Path,
        format: FrameworkName,
        embed: Embed | None,
    ) -> None:
        self._graph, self._transaction, self._embed = graph, transaction, embed
        self._folder, self._origin, self._format = folder.resolve(), origin_of(graph, format), format
        self.in_force = forgets_in(graph.nodes)
        self.stand_ins = 0
        self.runs: dict[Forget, Path] = {}
        self._unpurged: dict[Forget, Path] = {}
        self._unowned: dict[Forget, list[Carried]] = {}
        self._changed: dict[str, set[str]] = defaultdict(set)  # the keys, by the title of their cache
        self._notes: list[str] = []

    def look(self, locks: contextlib.ExitStack) -> None:
        """It changes nothing, and locks the runs, so that none is purged or undone meanwhile."""
        folder, origin = self._folder, self._origin
        self._is_new = not digests_in(folder, STORE_FILES)
        imported = imported_folder(origin) if self.in_force else None
        self._copies = stores_to_copy(imported, folder, self._format) if imported else {}
        # The folder whose graph the stores are in step with
        self._source = imported if self._copies or self._is_new else folder
        known = cleaned_in(imported if imported and self._copies else folder, origin)
        self._cleaned = known or Cleaned(origin.import_id, uuid.uuid4().hex)
        for forget in dict.fromkeys([*self._cleaned.begun, *self.in_force]):
            if run := run_of(forget):
                locks.enter_context(run_folder.locked(run))
                self.runs[forget] = run
                self._unpurged |= {forget: run} if (run / run_folder.PLAN).exists() else {}
        # Someone may have deleted the record of a forget, and left it in force.
        unrecorded = [forget for forget in self._cleaned.begun if forget not in self.in_force]
        self._undone = [forget for forget in unrecorded if self._is_undone(forget)]
        self.in_force = sorted({*self.in_force, *unrecorded} - {*self._undone})
        self.pending = [forget for forget in self.in_force if forget not in self._cleaned.done]
        self._forgotten = {forget: self._forgotten_by(forget) for forget in self.in_force}

    def unowned_rows(self) -> list[Carried]:
        """Of LightRAG's rows that only the folder has, those to write."""
        exports = (export for forget in self._undone for export in self._exports(forget))
        found = (*left_in_folder(self._graph, self._folder), *(row for own in exports for row in own.unowned))
        left = list({(row.file, row.key, row.row.get("__id__")): row for row in found}.values())
        chunks = [node.properties["id"] for node in self._graph.nodes if left and CHUNK in node.labels]
        for forget, forgotten in self._forgotten.items():
            self._unowned[forget], _ = repeating(left, forgotten, chunks)
            left = [row for row in left if row not in self._unowned[forget]]
        return left

    def change_stores(self, written: Collection[str]) -> None:
        """`written` are the files that the graph gives."""
        if not (self.in_force or self._undone):
            return
        self._cleaned.begun = [*self._undone, *self.in_force]
        write_cleaned(self._folder, self._cleaned)
        with copying(self._copies, self._folder):
            stores = stores_in_folder(self._folder, self._format)
            tables = stores.companion.tables().intersection(stores.framework.VECTOR_TABLES) - {*written}
            if tables and not self._source:
                raise KgworkError(
                    f"{self._folder} has vectors and no graph, so nothing tells which of them are of the "
                    "forgotten text. Export to the imported folder, a whole copy of it, or an empty folder."
                )
            self._follow_vectors(stores, tables, self._restore(stores))
            # While the folder lacks the sources that an undo brings back, their rows look forgotten.
            first = [f for f in self.pending if not (self._undone and f in self._unpurged)]
            self._clean(first, stores, stores_in_folder(self._source or self._folder, self._format))
            if self.in_force and (drop_old_versions := getattr(stores.companion, "drop_old_versions", None)):
                drop_old_versions()

    def finish(self) -> list[str]:
        """Once the graph's files are in place. Returns notes."""
        if self._cleaned.begun:
            with locked(self._folder):
                # One forget may have taken another's text for text that stays, or judged by another folder.
                is_only = len(self.in_force) == len(self.pending) == 1 and not self._undone
                if not (is_only and self._source == self._folder):
                    self._clean(self.in_force, stores := stores_in_folder(self._folder, self._format), stores)
                self._cleaned.begun = self._cleaned.done = self.in_force
                write_cleaned(self._folder, self._cleaned)
        for title, keys in self._changed.items():
            self._notes.append(f"{title}: {counted(len(keys), 'entry', 'entries')} removed or changed.")
        if any(forget not in self._unpurged for forget in self.pending):
            self._notes.append(
                "The run of a forget is purged or gone, so the export went by what the folder had and the "
                "graph lacks. It has kept nothing for an undo."
            )
        if self.in_force:
            self._notes += notes_on_folder(self._folder, self._origin, self.in_force, is_new=self._is_new)
        return self._notes

    @cached_property
    def _before(self) -> Subgraph:
        return read_folder(self._source) if self._source else self._graph

    def _is_undone(self, forget: Forget) -> bool:
        """The graph has the last word, since it may be a backup from before the forget."""
        if not ((run := self._unpurged.get(forget)) and steps_in_force(Journal(run / run_folder.JOURNAL))):
            return True
        return has_any(self._graph, _forgotten_in(run))

    def _forgotten_by(self, forget: Forget) -> Forgotten:
        if run := self._unpurged.get(forget):
            return _forgotten_in(run)
        if forget in self.pending:
            return forgotten_since(self._before, self._graph, has_entities=forget.entities)
        return Forgotten()

    def _exports(self, forget: Forget) -> list[Export]:
        exports = exports_of(self._unpurged[forget]) if forget in self._unpurged else []
        return [export for export in exports if export.id == self._cleaned.id]

    def _write(self, stores: Beside, forget: Forget, rows: list[RecordedRow]) -> None:
        if run := self._unpurged.get(forget):
            place = self._cleaned.id, str(self._folder), run_folder.exactly_now()
            record_export(run, Export(*place, rows, self._unowned.pop(forget, [])))
        write_rows(stores.companion, rows)

    def _restore(self, stores: Beside) -> set[tuple[str, str]]:
        """Returns the table and key of each row that the undone forgets had changed."""
        made = [row for forget in self._undone for export in self._exports(forget) for row in export.rows]
        write_rows(stores.companion, not_imported.restoring(stores, self._transaction, made))
        if any(forget not in self._unpurged for forget in self._undone):
            self._notes.append(
                "A forget was undone, but its run is purged or gone. So what its export removed from the "
                "folder's caches, copies and vectors is not put back."
            )
        elif made:
            self._notes.append("A forget was undone, so what its export removed is back in the folder.")
        return {(row.table, row.key) for row in made}

    def _clean(self, forgets: list[Forget], stores: Beside, judged: Beside) -> None:
        """A new folder has no graph yet, so its copies are `judged` where they came from."""
        caches = stores.caches.caches(stores.companion)
        # A purged forget comes first, or its text would be kept in another's run.
        for forget in sorted(forgets, key=lambda forget: forget in self._unpurged):
            if (forgotten := self._forgotten[forget]) != Forgotten():
                rows = not_imported.cleaning(stores, judged, self._transaction, forgotten)
                self._write(stores, forget, rows)
                for row in rows:
                    self._changed[caches[row.table].title].add(row.key)

    def _follow_vectors(self, stores: Beside, tables: set[str], restored: set[tuple[str, str]]) -> None:
        known = {forget: self._unpurged[forget] for forget in self.in_force if forget in self._unpurged}
        lost = [forget for forget in (*self.pending, *self._undone) if forget not in self._unpurged]
        if not (tables and (known or lost)):
            return
        forgets = {f: Reach(_keys_named(known.get(f)), f in self.pending) for f in (*known, *lost)}
        graphs = self._before, self._graph
        changes = vector_changes(stores, self._transaction, tables, graphs, forgets, restored, self._embed)
        for forget, rows in changes.items():
            self._write(stores, forget, rows)
            self.stand_ins += sum(map(puts_stand_in, rows))


def _forgotten_in(run: Path) -> Forgotten:
    return run_folder.read_plan(run, run_folder.read_summary(run).plan).forgotten or Forgotten()


def _keys_named(run: Path | None) -> set[object] | None:
    return {node.key for node in Journal(run / run_folder.JOURNAL).nodes.values()} if run else None
