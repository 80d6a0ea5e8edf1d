"""An export finishes the forgets of an imported graph in the folder, and takes back those that were undone.

The stores that were not imported change first, and the graph's files last. Until then the folder still shows
what was forgotten, so an export that was killed can be repeated.
"""

import contextlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from kgwork._apply.journal import Journal
from kgwork._base.errors import counted
from kgwork._frameworks import not_imported
from kgwork._frameworks.companions.changes import RecordedRow, puts_stand_in, write_rows
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import Item
from kgwork._frameworks.companions.vectors import Embed
from kgwork._frameworks.connect import Beside, FrameworkName
from kgwork._frameworks.folder_swap import digests_in, holds_graph
from kgwork._frameworks.folders import STORE_FILES, read_folder, store_files
from kgwork._frameworks.forgotten_since import forgotten_since
from kgwork._frameworks.graphrag.project import has_settings, project_of
from kgwork._frameworks.lightrag.rows import Carried
from kgwork._frameworks.lightrag.unowned_rows import left_in_folder, repeating
from kgwork._frameworks.not_imported import Cleaned, cleaned_in, needed_store, stores_in_folder, write_cleaned
from kgwork._frameworks.origin import Forget, Origin, forgets_in
from kgwork._graph.model import Subgraph
from kgwork._graph.store import Transaction
from kgwork._runs import folder as run_folder
from kgwork._runs.exports import Export, exports_of, record_export, run_of

_LACKING = {
    "graphrag": "The folder has no vectors, without which only GraphRAG's global search works. Copy the "
    "imported folder's lancedb into it and export again, or run the generate_text_embeddings workflow.",
    "lightrag": "The folder has no cache of the model's answers, without which LightRAG's own delete leaves "
    "text behind. If the imported folder has one, copy it here and export again, which cleans it.",
}
_NO_PROJECT = (
    "To search it, GraphRAG needs a project: a folder with your settings.yaml and prompts, in which this one "
    "is the output folder."
)


class ExportedForgets:
    """Call `look`, `unowned_rows` and `change_stores` under the folder's lock, and then `finish`."""

    def __init__(
        self,
        graph: Subgraph,
        transaction: Transaction,
        folder: Path,
        origin: Origin,
        format: FrameworkName,
        embed: Embed | None,
        locks: contextlib.ExitStack,
    ) -> None:
        self._graph, self._transaction, self._embed, self._locks = graph, transaction, embed, locks
        self._folder, self._origin, self._format = folder.resolve(), origin, format
        self.in_force = forgets_in(graph.nodes)
        self.stand_ins = 0
        self.runs: dict[Forget, Path] = {}  # those that can still be undone
        self._notes: list[str] = []
        self._unowned: dict[Forget, list[Carried]] = defaultdict(list)

    def look(self) -> None:
        """It changes nothing."""
        folder, imported = self._folder, Path(self._origin.folder)
        self._is_new = not digests_in(folder, STORE_FILES)
        self._imported = imported if self.in_force and self._is_other_folder(imported) else None
        is_lacking = not needed_store(folder, self._format).exists()
        self._copies = bool(is_lacking and self._imported and needed_store(imported, self._format).exists())
        # The folder whose graph the stores are in step with.
        self._source = self._imported if self._copies or self._is_new else folder
        known = cleaned_in(imported if self._copies else folder, self._origin)
        self._cleaned = known or Cleaned(self._origin.import_id, uuid.uuid4().hex)
        self._undone = [forget for forget in self._cleaned.begun if forget not in self.in_force]
        self._pending = [forget for forget in self.in_force if forget not in self._cleaned.done]
        for forget in (*self._undone, *self.in_force):
            if run := run_of(forget):
                self._locks.enter_context(run_folder.locked(run))
                self.runs |= {forget: run} if (run / run_folder.JOURNAL).exists() else {}
        self._forgotten = {forget: self._forgotten_by(forget) for forget in self.in_force}

    def unowned_rows(self) -> list[Carried]:
        """Of LightRAG's rows that only the folder has, those to write."""
        restored = (
            row for forget in self._undone for export in self._exports(forget) for row in export.unowned
        )
        found = (*left_in_folder(self._graph, self._folder), *restored)
        left = list({(row.file, row.key, row.row.get("__id__")): row for row in found}.values())
        for forget, forgotten in self._forgotten.items():
            self._unowned[forget] = repeating(left, forgotten)
            left = [row for row in left if row not in self._unowned[forget]]
        return left

    def change_stores(self) -> None:
        if not (self.in_force or self._undone):
            return
        self._cleaned.begun = [*self._undone, *self.in_force]
        try:
            if self._copies and self._imported:
                not_imported.copy_needed_store(self._imported, self._folder, self._format)
            write_cleaned(self._folder, self._cleaned)
            with contextlib.closing((stores := stores_in_folder(self._folder, self._format)).companion):
                self._follow_vectors(stores, self._restore(stores))
                for forget in self.in_force:
                    self._clean(stores, forget)
        except BaseException:
            if self._copies:  # it may still have the text
                not_imported.remove(needed_store(self._folder, self._format))
            raise

    def finish(self) -> list[str]:
        """Once the graph's files are in place. Returns notes."""
        if self._cleaned.begun:
            self._cleaned.begun = self._cleaned.done = self.in_force
            write_cleaned(self._folder, self._cleaned)
        if not self.in_force:
            return self._notes
        if any(forget not in self.runs for forget in self._pending):
            self._notes.append(
                "The run of a forget is purged or gone, so the export went by what the folder had and the "
                "graph lacks. It kept nothing for an undo, and `kgwork verify` needs the run."
            )
        store = needed_store(self._folder, self._format)
        if not store.exists() and (self._format == "graphrag" or store.name in self._origin.other_files):
            self._notes.append(_LACKING[self._format])
        if self._format == "graphrag" and self._is_new and not has_settings(project_of(self._folder).root):
            self._notes.append(_NO_PROJECT)
        return self._notes + self._old_folder()

    def _is_other_folder(self, imported: Path) -> bool:
        is_other = bool(self._origin.folder) and imported != self._folder
        return is_other and holds_graph(imported, self._origin, store_files(imported))

    def _old_folder(self) -> list[str]:
        imported, known = Path(self._origin.folder), bool(self._origin.folder)
        if not (imported != self._folder and imported.is_dir() if known else self._is_new):
            return []
        cleaned = cleaned_in(imported, self._origin) if known else None
        if cleaned and set(cleaned.done).issuperset(self.in_force):
            return []
        whole = project_of(imported).root if self._format == "graphrag" else imported
        named = f"The imported folder, {whole}," if known else "The imported folder"
        return [f"{named} still has the forgotten text. Export to it too, or delete it."]

    @cached_property
    def _before(self) -> Subgraph:
        return read_folder(self._source) if self._source else self._graph

    def _forgotten_by(self, forget: Forget) -> Forgotten:
        if run := self.runs.get(forget):
            return run_folder.read_plan(run, run_folder.read_summary(run).plan).forgotten or Forgotten()
        if forget in self._pending:
            return forgotten_since(self._before, self._graph, has_entities=forget.entities)
        return Forgotten()

    def _exports(self, forget: Forget) -> list[Export]:
        exports = exports_of(self.runs[forget]) if forget in self.runs else []
        return [export for export in exports if export.id == self._cleaned.id]

    def _write(self, stores: Beside, forget: Forget | None, rows: list[RecordedRow]) -> None:
        if forget and forget in self.runs:
            unowned = self._unowned.pop(forget, [])
            export = Export(self._cleaned.id, str(self._folder), self._format, rows, unowned)
            record_export(self.runs[forget], export)
        write_rows(stores.companion, rows)

    def _restore(self, stores: Beside) -> set[tuple[str, str]]:
        """Returns the table and key of each row that the undone forgets had changed."""
        made = [row for forget in self._undone for export in self._exports(forget) for row in export.rows]
        write_rows(stores.companion, not_imported.restoring(stores, self._transaction, made))
        if any(forget not in self.runs for forget in self._undone):
            self._notes.append(
                "A forget was undone, but its run is purged or gone. So what its export removed from the "
                "folder's caches, copies and vectors is not put back."
            )
        elif made:
            self._notes.append("A forget was undone, so what its export removed is back in the folder.")
        return {(row.table, row.key) for row in made}

    def _clean(self, stores: Beside, forget: Forget) -> None:
        forgotten, caches = self._forgotten[forget], stores.caches.caches(stores.companion)
        rows = not_imported.cleaning(stores, self._transaction, forgotten) if forgotten != Forgotten() else []
        self._write(stores, forget, rows)
        counts = Counter(table for table, _ in {(row.table, row.key) for row in rows})
        self._notes += [
            f"{caches[table].title}: {counted(counts[table], 'entry', 'entries')} removed or changed."
            for table in sorted(counts)
        ]

    def _follow_vectors(self, stores: Beside, restored: Collection[tuple[str, str]]) -> None:
        """LightRAG's are part of the graph. A vector that no forget concerns is left, as by any export."""
        lost = [forget for forget in (*self._pending, *self._undone) if forget not in self.runs]
        forgets = [*(forget for forget in self.in_force if forget in self.runs), *lost]
        if self._format != "graphrag" or not forgets:
            return
        old, new = (not_imported.vectors_of(stores, graph) for graph in (self._before, self._graph))
        keys = {forget: _keys_named(self.runs.get(forget)) for forget in forgets}
        owners, valid = {}, {*old, *new}
        for place, item in (new | old).items():
            # A vector that is put back is not of the text that the folder shows.
            is_restored = (place.table, place.key) in restored
            candidates = (forget for forget in forgets if forget in self._pending or not is_restored)
            if owner := next((forget for forget in candidates if _is_among(item, keys[forget])), None):
                owners[place.table, place.key] = owner
                if is_restored or not not_imported.has_same_text(stores, old.get(place), new.get(place)):
                    valid.remove(place)
        wanted = {place: item for place, item in new.items() if (place.table, place.key) in owners}
        rows = not_imported.renewing(stores, self._transaction, valid, wanted, self._embed)
        for forget in forgets:
            self._write(
                stores,
                forget,
                [row for row in rows if owners.get((row.table, row.key), forgets[-1]) == forget],
            )
        self.stand_ins += sum(map(puts_stand_in, rows))


def _keys_named(run: Path | None) -> set[object] | None:
    """Of the nodes that a run has changed. Without its journal, that may be any."""
    return {node.key for node in Journal(run / run_folder.JOURNAL).nodes.values()} if run else None


def _is_among(item: Item, keys: set[object] | None) -> bool:
    named = (item.properties.get(name) for name in ("id", "title", "name", "community"))
    return keys is None or any(isinstance(key, str | int) and key in keys for key in named)
