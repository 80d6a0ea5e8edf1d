"""The stores that an import leaves in the folder: caches, copies and GraphRAG's vectors.

The export of a forget changes their rows as an apply in the folder itself does.
"""

import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from kgwork._base.files import read_json, replace_path, write_readable_json
from kgwork._frameworks.companions.changes import RecordedRow, RowChanged, reversed_rows
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import VECTOR, Item, VectorPlace, vector_in
from kgwork._frameworks.companions.vectors import Embed, Vectors
from kgwork._frameworks.connect import Beside, FrameworkName, beside
from kgwork._frameworks.folder_swap import OWN_FOLDER, holds_graph
from kgwork._frameworks.folders import store_files
from kgwork._frameworks.graphrag.lance import STAND_INS
from kgwork._frameworks.graphrag.project import project_of
from kgwork._frameworks.layouts import LAYOUTS
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.origin import Forget, Origin
from kgwork._graph.model import Subgraph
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
    found = read_json(folder / _CLEANED, Cleaned, _VERSION) if (folder / _CLEANED).exists() else None
    return found if found and found.import_id == origin.import_id else None


def write_cleaned(folder: Path, cleaned: Cleaned) -> None:
    if cleaned.begun:
        write_readable_json(folder / _CLEANED, cleaned)
    else:
        (folder / _CLEANED).unlink(missing_ok=True)


def stores_in_folder(folder: Path, format: FrameworkName) -> Beside:
    (layout,) = (layout for layout in LAYOUTS if layout.name == format)
    stores = beside(layout.companion(folder), format)
    assert stores
    return stores


def stores_in_step(origin: Origin, forgets: Collection[Forget]) -> Beside | None:
    """Those of the imported folder, to read. Not while it lacks a forget, whose text would come back."""
    folder = Path(origin.folder)
    if not (origin.folder and holds_graph(folder, origin, store_files(folder))):
        return None
    cleaned = cleaned_in(folder, origin)
    is_in_step = set(forgets) <= set(cleaned.done if cleaned else ())
    return (
        stores_in_folder(folder, "graphrag" if origin.format == "graphrag" else "lightrag")
        if is_in_step
        else None
    )


def needed_store(folder: Path, format: str) -> Path:
    """GraphRAG cannot search without its vectors, and LightRAG cannot delete without its cache."""
    return project_of(folder).vectors if format == "graphrag" else folder / files.MODEL_CACHE


def copy_needed_store(source: Path, folder: Path, format: str) -> None:
    """With what kgwork has noted of it. The store comes last, and whole or not at all."""
    for name in (name for name in (_CLEANED, STAND_INS) if (source / name).exists()):
        shutil.copy2(source / name, folder / name)
    store, partial = needed_store(source, format), folder / OWN_FOLDER / "copied"
    remove(partial)
    (shutil.copytree if store.is_dir() else shutil.copy2)(store, partial)
    replace_path(partial, needed_store(folder, format))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def cleaning(stores: Beside, transaction: Transaction, forgotten: Forgotten) -> list[RecordedRow]:
    editor = RowEditor(stores.companion, transaction)
    for table in stores.caches.caches(stores.companion):
        editor.clean(table, stores.caches.leftovers(stores.companion, table, forgotten))
    return editor.changes


def restoring(stores: Beside, transaction: Transaction, made: Sequence[RecordedRow]) -> list[RecordedRow]:
    """It does no harm twice. An edit is not taken back from a row that has changed since."""
    editor = RowEditor(stores.companion, transaction)
    for table in {change.table for change in made}:
        editor.fetch(table, [change.key for change in made if change.table == table])
    for change in filter(Vectors(editor, stores.framework, None).fits, reversed_rows(made)):
        if editor.make(change) or not isinstance(change, RowChanged):
            continue
        if change.in_cache and change.before is None and change.after:  # asked again: the old answer wins
            editor.put(change.table, change.key, change.after)
    return editor.changes


def renewing(
    stores: Beside,
    transaction: Transaction,
    valid: Collection[VectorPlace],
    wanted: Mapping[VectorPlace, Item],
    embed: Embed | None,
) -> list[RecordedRow]:
    """Remove all vectors but the `valid` ones, and make those `wanted`. No stand-in draws on the others."""
    editor = RowEditor(stores.companion, transaction)
    vectors = Vectors(editor, stores.framework, embed)
    for table in sorted(editor.tables.intersection(stores.framework.VECTOR_TABLES)):
        stored, places = editor.scan(table), [place for place in wanted if place.table == table]
        stale = sorted(stored.keys() - {place.key for place in valid if place.table == table})
        editor.fetch(table, [*stale, *(place.key for place in places)])
        sample = next((row for key in stored if VECTOR in (row := editor.get(table, key) or {})), None)
        for key in stale:
            editor.delete(table, key)
        for place in places if sample else ():  # an empty table is not one that the framework uses
            vectors.renew(wanted[place], len(vector_in(sample or {})))
    vectors.compute()
    return editor.changes


def has_same_text(stores: Beside, old: Item | None, new: Item | None) -> bool:
    return bool(old and new and stores.framework.vector_row(old)[0] == stores.framework.vector_row(new)[0])


def vectors_of(stores: Beside, graph: Subgraph) -> dict[VectorPlace, Item]:
    items = (Item(node.labels, node.properties) for node in graph.nodes)
    return {place: item for item in items if (place := stores.framework.vector_place(item))}
