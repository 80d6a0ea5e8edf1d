"""Which framework's folder a path names, and how the graph in it is read and written in place."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kgwork._base.errors import KgworkError
from kgwork._frameworks.companions.protocol import Companion
from kgwork._frameworks.graphrag import in_place as graphrag_folder
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.project import project_at
from kgwork._frameworks.graphrag.stores import ProjectStores
from kgwork._frameworks.lightrag import files, in_place
from kgwork._frameworks.lightrag.stores.json_stores import JsonStores
from kgwork._graph.model import Subgraph


class Layout(NamedTuple):
    name: str  # of the format, and of its profile
    title: str
    store_files: frozenset[str]  # all by which such a folder is known
    files: frozenset[str]  # those that hold the graph. The others are companions.
    # A text of notes passes from each writing to the next reading. It holds what the files have no place for.
    read: Callable[[Path, str], Subgraph]
    write: Callable[
        [Subgraph, Subgraph, Path], tuple[list[tuple[str, bytes]], str]
    ]  # the new graph, the old one
    companion: Callable[[Path], Companion]
    purge_notes: Callable[[str, Callable[[str], bool]], str] = lambda notes, _: notes


LAYOUTS = (
    Layout(
        "graphrag",
        "GraphRAG",
        tables.FILES,
        tables.FILES,
        graphrag_folder.read_graph,
        graphrag_folder.graph_files,
        ProjectStores,
        graphrag_folder.purged_notes,
    ),
    Layout(
        "lightrag",
        "LightRAG",
        files.FILES,
        frozenset([files.GRAPH]),
        lambda folder, _: in_place.read_graph(folder),
        lambda graph, _, folder: (list(in_place.graph_files(graph, folder)), ""),
        JsonStores,
    ),
)


def layout_in(named: Path) -> tuple[Path, Layout]:
    """With the folder that has its files: for a GraphRAG project, the output folder."""
    for folder in named, project_at(named).output:
        found = [layout for layout in LAYOUTS if any((folder / name).exists() for name in layout.store_files)]
        if len(found) > 1:
            raise KgworkError(
                f"{folder} holds both GraphRAG and LightRAG files. Give each a folder of its own."
            )
        require_no_workspaces(folder)
        if found:
            return folder, found[0]
    raise KgworkError(
        f"{named} has no entities.parquet and no {files.GRAPH}. "
        "Name GraphRAG's project or output folder, or LightRAG's working folder."
    )


def require_no_workspaces(folder: Path) -> None:
    """Whoever names the folder above the workspaces means one of them."""
    if any((folder / name).exists() for name in (files.GRAPH, *tables.FILES)):
        return
    if workspaces := sorted(readable_name(path.parent) for path in folder.glob(f"*/{files.GRAPH}")):
        raise KgworkError(
            f"{folder} holds LightRAG workspaces as subfolders: {', '.join(workspaces)}. "
            f"Name one of them, such as {folder / workspaces[0]}."
        )


def readable_name(path: Path) -> str:
    return path.name.encode(errors="replace").decode()
