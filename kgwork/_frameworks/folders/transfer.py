"""A framework's folder, in and out: which format it has, and what both formats share."""

import uuid
from collections.abc import Collection, Iterable
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._frameworks.folders.folder_swap import OWN_FOLDER, digests_in, require_finished, swap_in
from kgwork._frameworks.folders.layouts import layout_in, readable_name, require_no_workspaces
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.project import has_settings, project_at
from kgwork._frameworks.lightrag import files as lightrag_files
from kgwork._frameworks.lightrag.transfer.importing import read_lightrag
from kgwork._frameworks.origin import Origin, origin_node
from kgwork._graph.model import Subgraph

STORE_FILES = tables.FILES | lightrag_files.FILES
_NAMES_SHOWN = 8


def read_folder(folder: Path) -> Subgraph:
    require_finished(folder)
    folder, layout = layout_in(folder)
    digests, format = digests_in(folder, STORE_FILES), layout.name
    graph = tables.read_graphrag(folder) if format == "graphrag" else read_lightrag(folder)
    require_finished(folder)
    if digests_in(folder, STORE_FILES) != digests:
        raise KgworkError(
            f"{folder} changed while it was being read. Stop what writes there, and import again."
        )
    others = sorted(
        readable_name(path) for path in folder.iterdir() if path.name not in {*digests, OWN_FOLDER}
    )
    place = str(folder.resolve()).encode(errors="replace").decode()
    graph.nodes.append(
        origin_node(len(graph.nodes), Origin(format, uuid.uuid4().hex, digests, others, place))
    )
    return graph


def folder_to_write(named: Path, format: str) -> Path:
    """As for an import, a GraphRAG project stands for its output folder."""
    if named.exists() and not named.is_dir():
        raise KgworkError(f"{named} is a file. Name a folder, or leave out --format.")
    if format == "lightrag":
        require_no_workspaces(named)
        return named
    output = project_at(named.resolve()).output
    is_project = has_settings(named) or digests_in(output, tables.FILES)
    return output if is_project and not digests_in(named, tables.FILES) else named


def store_files(folder: Path) -> frozenset[str]:
    """In a folder that was upgraded, the old tables are only copies, which a forget may remove."""
    return STORE_FILES - tables.OLD_FILES if (folder / "entities.parquet").exists() else STORE_FILES


def write_folder(files: Iterable[tuple[str, bytes]], folder: Path, origin: Origin) -> list[str]:
    """`files` is begun once the folder is locked and known to be this graph's. Returns notes."""
    links = [name for name in sorted(STORE_FILES) if (folder / name).is_symlink()]
    imported = (
        sorted({*origin.other_files, *origin.digests}) if str(folder.resolve()) != origin.folder else []
    )
    lacking = [name for name in imported if not (folder / name).exists()]
    swap_in(folder, files, origin, store_files(folder))
    notes = []
    if replaced := [name for name in links if not (folder / name).is_symlink()]:
        notes.append(
            f"Ordinary files replaced these links, whose targets keep the old content: {_listed(replaced)}."
        )
    if left := [name for name in lacking if not (folder / name).exists()]:
        notes.append(f"Not part of the graph, so not copied from the imported folder: {_listed(left)}.")
    return notes


def untouched_stores(folder: Path, format: str, written: Collection[str]) -> list[str]:
    """A note on the files that hold text or vectors, but that an export does not write."""
    stores = (lightrag_files if format == "lightrag" else tables).untouched_stores(folder)
    others = sorted(stores.difference(written))
    keep = " Keep the model's cache, which LightRAG's own delete needs." * (
        lightrag_files.MODEL_CACHE in others
    )
    return [f"Unchanged, and may still hold removed items: {', '.join(others)}.{keep}"] if others else []


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
