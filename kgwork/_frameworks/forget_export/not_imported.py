"""The stores that an import leaves in the folder: caches, copies, LanceDB and FAISS.

The export of a forget changes their rows as an apply in the folder itself does.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from kgwork._base.files import read_json, write_readable_json
from kgwork._frameworks.companions.changes import RecordedRow, RowChanged, reversed_rows
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.vectors import Vectors
from kgwork._frameworks.connect import Beside, beside
from kgwork._frameworks.folders.folder_swap import OWN_FOLDER, holds_graph
from kgwork._frameworks.folders.layouts import LAYOUTS
from kgwork._frameworks.folders.transfer import store_files
from kgwork._frameworks.graphrag.lance import OLD_NAMES
from kgwork._frameworks.graphrag.stores import SNAPSHOTS
from kgwork._frameworks.origin import Forget, Origin
from kgwork._graph.store import Transaction

_CLEANED = f"{OWN_FOLDER}/forgets.json"
_VERSION = 1


class Cleaned(msgspec.Struct):
    """The forgets that have changed a folder. One that the graph no longer has was undone."""

    import_id: str
    id: str  # by which their runs know the folder, wherever it is moved
    begun: list[Forget] = []
    done: list[Forget] = []
    version: int = _VERSION


def cleaned_in(folder: Path, origin: Origin) -> Cleaned | None:
    """A later import of the folder knows nothing of these forgets, and has not undone them."""
    found = _read_cleaned(folder)
    return found if found and found.import_id == origin.import_id else None


def id_of_folder(folder: Path) -> str | None:
    return found.id if (found := _read_cleaned(folder)) else None


def _read_cleaned(folder: Path) -> Cleaned | None:
    return read_json(folder / _CLEANED, Cleaned, _VERSION) if (folder / _CLEANED).exists() else None


def write_cleaned(folder: Path, cleaned: Cleaned) -> None:
    if cleaned.begun:
        write_readable_json(folder / _CLEANED, cleaned)
    else:
        (folder / _CLEANED).unlink(missing_ok=True)


def stores_in_folder(folder: Path, format: str) -> Beside:
    (layout,) = (layout for layout in LAYOUTS if layout.name == format)
    stores = beside(layout.companion(folder), "graphrag" if format == "graphrag" else "lightrag")
    assert stores
    return stores


def imported_folder(origin: Origin) -> Path | None:
    """Unless it is gone, or something other than this graph's exports has changed its graph."""
    folder = Path(origin.folder)
    return folder if origin.folder and holds_graph(folder, origin, store_files(folder)) else None


def tables_at_export(origin: Origin) -> set[str]:
    """Those that the export of a forget brings into step. Without the folder, its names must tell."""
    if origin.folder and all(Path(origin.folder, name).exists() for name in origin.digests):
        return stores_in_folder(Path(origin.folder), origin.format).companion.tables()
    names = {*origin.digests, *origin.other_files}
    if origin.format == "graphrag":
        return {*names, SNAPSHOTS, *(OLD_NAMES if "lancedb" in names else ())}
    return names


def stores_in_step(origin: Origin, forgets: Collection[Forget]) -> Beside | None:
    """Those of the imported folder, to read. Not while it lacks a forget, whose text would come back."""
    if not (folder := imported_folder(origin)):
        return None
    cleaned = cleaned_in(folder, origin)
    if not set(forgets) <= set(cleaned.done if cleaned else ()):
        return None
    return stores_in_folder(folder, origin.format)


def cleaning(
    stores: Beside, judged: Beside, transaction: Transaction, forgotten: Forgotten
) -> list[RecordedRow]:
    editor = RowEditor(stores.companion, transaction)
    own = stores.caches.caches(stores.companion)
    for table in (table for table in judged.caches.caches(judged.companion) if table in own):
        editor.clean(table, judged.caches.leftovers(judged.companion, table, forgotten))
    return editor.changes


def restoring(stores: Beside, transaction: Transaction, made: Sequence[RecordedRow]) -> list[RecordedRow]:
    """It does no harm twice."""
    editor = RowEditor(stores.companion, transaction)
    for table in {change.table for change in made}:
        editor.fetch(table, [change.key for change in made if change.table == table])
    for change in filter(Vectors(editor, stores.framework, None).fits, reversed_rows(made)):
        if not editor.make(change) and isinstance(change, RowChanged):
            editor.put_back(change)
    return editor.changes
