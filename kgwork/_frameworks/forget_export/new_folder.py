"""The export of a forget to another folder than the imported one: what it copies, and what it says."""

import contextlib
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from kgwork._base.files import replace_path
from kgwork._frameworks.folders.folder_swap import OWN_FOLDER
from kgwork._frameworks.forget_export.not_imported import cleaned_in
from kgwork._frameworks.graphrag.lance import STAND_INS
from kgwork._frameworks.graphrag.project import has_settings, project_of
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.origin import Forget, Origin

_NO_VECTORS = (
    "The folder has no vectors, without which only GraphRAG's global search works. Run its "
    "generate_text_embeddings workflow there. Do not copy the old ones, which are of the forgotten text."
)
_NO_PROJECT = (
    "To search it, GraphRAG needs a project: a folder with your settings.yaml and prompts, in which this one "
    "is the output folder."
)
_NO_CACHE = "The folder lacks the model's cache, without which LightRAG's own delete leaves text behind."
_NO_FAISS = f"The folder lacks the FAISS indexes, so no search works. Run `{files.REBUILD_VECTORS}` there."


def stores_to_copy(imported: Path, folder: Path, format: str) -> dict[Path, Path]:
    """Each with its new place. The framework needs them to search or delete, and no graph has them."""
    if format == "graphrag":
        pairs = {project_of(imported).vectors: project_of(folder).vectors}
        pairs = {imported / STAND_INS: folder / STAND_INS} | pairs
    else:
        indexes = (name for rows in files.FAISS.values() for name in (rows, rows.removesuffix(".meta.json")))
        pairs = {imported / name: folder / name for name in (*indexes, files.NANO_REPORTS, files.MODEL_CACHE)}
    lacking = {source: place for source, place in pairs.items() if source.exists() and not place.exists()}
    return {} if lacking.keys() <= {imported / STAND_INS} else lacking


@contextlib.contextmanager
def copying(stores: Mapping[Path, Path], folder: Path) -> Iterator[None]:
    """Each arrives whole. They go again if the block fails, since it is what cleans them."""
    partial = folder / OWN_FOLDER / "copied"
    try:
        for source, place in stores.items():
            _remove(partial)
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, partial)
            replace_path(partial, place)
        yield
    except BaseException:
        for path in partial, *stores.values():
            _remove(path)
        raise


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def folder_with_the_text(origin: Origin, forgets: Collection[Forget]) -> Path | None:
    """The imported one, if it is still there and these forgets have not all been exported to it."""
    imported = Path(origin.folder)
    if not (origin.folder and imported.is_dir()):
        return None
    if (cleaned := cleaned_in(imported, origin)) and set(cleaned.done).issuperset(forgets):
        return None
    project = project_of(imported) if origin.format == "graphrag" else None
    return project.root if project and has_settings(project.root) else imported


def notes_on_folder(folder: Path, origin: Origin, forgets: Collection[Forget], *, is_new: bool) -> list[str]:
    if origin.format == "graphrag":
        project = project_of(folder)
        lacks = {
            _NO_VECTORS: not project.vectors.exists() and "lancedb" in origin.other_files,
            _NO_PROJECT: is_new and not has_settings(project.root),
        }
    else:
        absent = {name for name in origin.other_files if not (folder / name).exists()}
        lacks = {
            _NO_CACHE: files.MODEL_CACHE in absent,
            _NO_FAISS: not absent.isdisjoint(files.FAISS.values()),
        }
    notes = [note for note, is_so in lacks.items() if is_so]
    if (old := folder_with_the_text(origin, forgets)) or (is_new and not origin.folder):
        named = f"The imported folder, {old}," if old else "The imported folder"
        notes.append(f"{named} still has the forgotten text. Export to it too, or delete it.")
    return notes
