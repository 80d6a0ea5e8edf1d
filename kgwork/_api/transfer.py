"""import and export."""

import contextlib
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Literal, get_args

from kgwork._api.arguments import checked
from kgwork._base.errors import KgworkError, counted
from kgwork._base.progress import progress
from kgwork._frameworks.apoc import APOC_BEGINS, read_apoc, write_apoc
from kgwork._frameworks.connect import is_folder
from kgwork._frameworks.load import load, require_no_import
from kgwork._frameworks.origin import forgets_in
from kgwork._graph.connect import locate, open_store, written_as
from kgwork._graph.model import Subgraph
from kgwork._graph.sqlite.memory import MemoryStore
from kgwork._graph.store import RUN_MARK, Store
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.outputs import require_replaceable, require_unreserved
from kgwork._runs.settings import embedder, read_settings

Format = Literal["apoc", "graphrag", "lightrag"]
FORMATS = get_args(Format)


@checked
def import_graph(path: StrPath, graph: StrPath | None = None) -> dict[str, int]:
    """Read an APOC JSON file, or a GraphRAG or LightRAG folder, into an empty graph, or a new graph file.

    Returns the number of "nodes" and of "relationships".
    """
    location, source = locate(graph), Path(path)
    if source.suffix.lower() in (".parquet", ".graphml") and not source.is_dir():
        raise KgworkError(f"{source} is one file of several. Import the folder that holds it.")
    if source.is_dir():
        from kgwork._frameworks.folders.transfer import read_folder  # pyarrow is slow to import

        content = read_folder(source)
    else:
        content = read_apoc(source)
    if not content.nodes:
        raise KgworkError(f"{source} holds no nodes. Check that the export finished.")
    with open_store(location, create=True) as store:
        load(store, content)
    notify("import", written_as(location))
    return {"nodes": len(content.nodes), "relationships": len(content.relationships)}


@checked
def export_graph(path: StrPath, graph: StrPath | None = None, *, format: Format = "apoc") -> list[str]:
    """Write a graph as an APOC JSON Lines file, or as the GraphRAG or LightRAG folder that it came from.

    Returns notes on what the export left out, turned into text or could not bring up to date. After a forget
    it also cleans the folder's caches and renews its vectors, and the last notes say what `verify` found.
    """
    target = Path(path)
    if format == "apoc" and target.is_dir():
        raise KgworkError(
            f"{target} is a folder. Name a file, or add --format graphrag or --format lightrag."
        )
    with _open_to_export(locate(graph), target) as store:
        require_no_import(store)
        notes = _schema_notes(store)
        with contextlib.closing(_pages(store)) as pages:
            if format == "apoc":
                require_replaceable(target, "APOC export", APOC_BEGINS, locate(graph))
                target = target.resolve()  # a link stays a link
                target.parent.mkdir(parents=True, exist_ok=True)
                return write_apoc(pages, target) + notes
            require_unreserved(target, locate(graph))
            content = _joined(pages)
        from kgwork._api.exporting import export_folder, verified  # pyarrow is slow to import
        from kgwork._frameworks.folders.transfer import folder_to_write

        embed = embedder(read_settings(), locate(graph)) if forgets_in(content.nodes) else None
        with store.read() as transaction:
            if any(map(RUN_MARK.fullmatch, transaction.marks())):
                notes.append("An apply or undo is running or was cut short. Finish it, and export again.")
            folder = folder_to_write(target, format)
            about_folder, runs = export_folder(content, transaction, folder, format, embed)
    return about_folder + notes + [line for run in runs for line in verified(run, locate(graph), folder)]


def _open_to_export(location: str, target: Path) -> contextlib.closing[Store]:
    """A folder is read as an import reads it, with the rows that it keeps beside the graph."""
    if not is_folder(location):
        return open_store(location)
    from kgwork._frameworks.folders.layouts import layout_in
    from kgwork._frameworks.folders.transfer import read_folder

    named = Path(written_as(location))
    if target.resolve() in (named, layout_in(named)[0]):
        raise KgworkError(
            f"{target} is the graph itself, which repairs change in place. Name another folder."
        )
    store = MemoryStore(named)
    store.fill(read_folder(named))
    return contextlib.closing(store)


def _schema_notes(store: Store) -> list[str]:
    if not (count := len(store.users_schema())):
        return []
    what = counted(count, "index or constraint", "indexes and constraints")
    return [f"The export lacks the database's {what}. An import does not bring those back."]


def _pages(store: Store) -> Generator[Subgraph, None, None]:
    info = store.info()
    with (
        store.read() as transaction,
        progress("Exporting", info.nodes + info.relationships, "elements") as bar,
    ):
        for page in transaction.scan(None, None):
            bar.update(len(page.nodes) + len(page.relationships))
            yield page


def _joined(pages: Iterable[Subgraph]) -> Subgraph:
    graph = Subgraph([], [])
    for page in pages:
        graph.nodes += page.nodes
        graph.relationships += page.relationships
    ids = {node.id for node in graph.nodes}
    if any(
        relationship.start not in ids or relationship.end not in ids for relationship in graph.relationships
    ):
        raise KgworkError("The graph changed while it was being exported. Export it again.")
    return graph
