"""import and export."""

from pathlib import Path
from typing import Literal

from kgwork._api.folder import StrPath
from kgwork._errors import KgworkError
from kgwork._files import plain_os_errors
from kgwork._formats.apoc import read_apoc, write_apoc
from kgwork._formats.graphrag import read_graphrag, write_graphrag
from kgwork._formats.load import load, require_no_import
from kgwork._graph.connect import locate, open_store
from kgwork._graph.model import Subgraph
from kgwork._progress import progress

FORMATS = ("apoc", "graphrag")


@plain_os_errors()
def import_graph(path: StrPath, graph: StrPath | None = None) -> dict[str, int]:
    """Read an APOC JSON file or a GraphRAG parquet folder into an empty graph, or a new graph file.

    Returns the number of "nodes" and of "relationships".
    """
    location, source = locate(graph), Path(path)
    if source.suffix.lower() == ".parquet":
        raise KgworkError(f"{source} is one table. Import the folder that holds it.")
    content = read_graphrag(source) if source.is_dir() else read_apoc(source)
    if not content.nodes:
        raise KgworkError(f"{source} holds no nodes. Check that the export finished.")
    with open_store(location, create=True) as store:
        load(store, content)
    return {"nodes": len(content.nodes), "relationships": len(content.relationships)}


@plain_os_errors()
def export_graph(
    path: StrPath, graph: StrPath | None = None, *, format: Literal["apoc", "graphrag"] = "apoc"
) -> None:
    """Write a graph as an APOC JSON Lines file, or as a GraphRAG parquet folder."""
    if format not in FORMATS:
        raise KgworkError(f"{format} is no export format. The formats are {', '.join(FORMATS)}.")
    target = Path(path)
    with open_store(graph) as store:
        require_no_import(store)
        if format == "apoc":
            _require_replaceable(target)
            target.parent.mkdir(parents=True, exist_ok=True)
        info = store.info()
        with (
            store.read() as transaction,
            progress("Exporting", info.nodes + info.relationships, "elements") as bar,
        ):

            def ticked(page: Subgraph) -> Subgraph:
                bar.update(len(page.nodes) + len(page.relationships))
                return page

            (write_apoc if format == "apoc" else write_graphrag)(
                map(ticked, transaction.scan(None, None)), target
            )


def _require_replaceable(target: Path) -> None:
    if target.is_dir():
        raise KgworkError(f"{target} is a folder. Name a file, or add --format graphrag.")
    if target.exists():
        with target.open("rb") as file:
            if file.read(15) == b"SQLite format 3":
                raise KgworkError(f"{target} is a database, and would be lost. Export to another file.")
