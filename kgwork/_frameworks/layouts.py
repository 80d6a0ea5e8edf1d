"""Which framework's folder a path names, and how the graph in it is read and written in place."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from kgwork._base.errors import KgworkError
from kgwork._frameworks.companions.protocol import Companion
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.lightrag import files, in_place
from kgwork._frameworks.lightrag.json_stores import JsonStores
from kgwork._graph.model import Subgraph


class Layout(NamedTuple):
    name: str  # of the format, and of its profile
    title: str
    store_files: frozenset[str]  # all by which such a folder is known
    files: frozenset[str]  # those that hold the graph. The others are companions.
    read: Callable[[Path, Collection[str]], Subgraph]  # it is given the loose ends
    write: Callable[[Subgraph, Path], Iterable[tuple[str, bytes]]]  # the files that change
    loose_ends: Callable[[Subgraph], list[str]]  # the names of the nodes that the files cannot hold
    companion: Callable[[Path, Path], Companion]  # of the folder, and of the path that the user named


LAYOUTS = (
    Layout(
        "graphrag",
        "GraphRAG",
        tables.FILES,
        tables.FILES,
        tables.read_graphrag,
        tables.changed_files,
        tables.loose_ends,
        lambda folder, _: JsonStores(folder),
    ),
    Layout(
        "lightrag",
        "LightRAG",
        files.FILES,
        frozenset([files.GRAPH]),
        lambda folder, _: in_place.read_graph(folder),
        in_place.graph_files,
        lambda _: [],
        lambda folder, _: JsonStores(folder),
    ),
)


def layout_in(named: Path) -> tuple[Path, Layout]:
    """With the folder that has its files: for a GraphRAG project, the output folder."""
    for folder in named, named / "output":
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
