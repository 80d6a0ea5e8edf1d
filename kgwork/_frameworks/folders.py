"""A framework's folder, in and out: which format it has, and what both formats share."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._frameworks.folder_swap import OWN_FOLDER, digests_in, require_finished, swap_in
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.tables import graphrag_export
from kgwork._frameworks.layouts import layout_in, readable_name, require_no_workspaces
from kgwork._frameworks.lightrag import files as lightrag_files
from kgwork._frameworks.lightrag.exporting import lightrag_export
from kgwork._frameworks.lightrag.importing import read_lightrag
from kgwork._frameworks.origin import Origin, origin_node, origin_of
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
    graph.nodes.append(origin_node(len(graph.nodes), Origin(format, uuid.uuid4().hex, digests, others)))
    return graph


def write_folder(graph: Subgraph, folder: Path, format: str) -> list[str]:
    """Returns what the user should know about the result, one sentence or two each."""
    origin = origin_of(graph, format)
    if folder.exists() and not folder.is_dir():
        raise KgworkError(f"{folder} is a file. Name a folder, or leave out --format.")
    if format == "lightrag":
        require_no_workspaces(folder)
    notes: list[str] = []
    written: set[str] = set()

    def files() -> Iterator[tuple[str, bytes]]:
        """Run once the folder is locked and known to be this graph's, since rows may be read from it."""
        made, lacking = lightrag_export(graph, folder) if format == "lightrag" else graphrag_export(graph)
        notes.extend(lacking)
        for name, content in made:
            written.add(name)
            yield name, content

    links = [name for name in sorted(STORE_FILES) if (folder / name).is_symlink()]
    swap_in(folder, files(), origin, STORE_FILES)

    if replaced := [name for name in links if not (folder / name).is_symlink()]:
        notes.append(
            f"Ordinary files replaced these links, whose targets keep the old content: {_listed(replaced)}."
        )
    imported = sorted({*origin.other_files, *origin.digests})
    if left := [name for name in imported if not (folder / name).exists()]:
        notes.append(f"Not part of the graph, so not copied from the imported folder: {_listed(left)}.")
    if format == "lightrag":
        return notes + lightrag_files.untouched_stores(folder)
    return notes + tables.untouched_stores(folder, written)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
