"""The rows of a LightRAG folder whose entity, fact or chunk is not in the graph. An export keeps them."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from kgwork._base.errors import counted, listing
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.importing import read_lightrag
from kgwork._frameworks.lightrag.rows import Carried
from kgwork._graph.model import Subgraph

_STORES = (files.ENTITY_CHUNKS, files.RELATION_CHUNKS, *files.VECTOR_STORES)


def unowned_rows(graph: Subgraph, stores: rows.Stores, folder: Path) -> tuple[list[Carried], list[str]]:
    """With notes on them. `folder` is the one that is about to be written."""
    found, notes = _carried_in(graph), []
    if stores.stale_rows:  # the import left these out, so only the folder has them
        is_filled = (folder / files.GRAPH).exists()
        in_folder = _carried_in(read_lightrag(folder)) if is_filled else []
        found += [carried for carried in in_folder if carried.file in stores.stale_rows]
        if lacking := Counter(stores.stale_rows) - Counter(carried.file for carried in found):
            notes.append(
                f"Not exported: {counted(lacking.total(), 'row')} without an item, which the release that "
                f"imported this graph left out ({_by_file(lacking)}). Keep the imported folder, "
                "or import it again."
            )
    if found:
        notes.append(
            f"Kept {counted(len(found), 'row')} whose item is not in the graph: "
            f"{_by_file(Counter(carried.file for carried in found))}."
        )
    sources = set(_sources_in(graph))
    if doubtful := [carried for carried in found if not _rests_on(carried, sources)]:
        notes.append(
            f"{counted(len(doubtful), 'kept row')} may repeat removed text, since a source is gone or is not "
            f"recorded: {listing(map(_name, doubtful))}."
        )
    return found, notes


def _carried_in(graph: Subgraph) -> list[Carried]:
    """Each once, although several sources may carry it."""
    found = {
        (carried.file, carried.position): carried
        for node in graph.nodes
        if not {rows.CHUNK, rows.DOCUMENT, rows.KEPT_ROW}.isdisjoint(node.labels)
        for carried in rows.carried_by(node.properties)
        # Older imports do not mark them, and never give one to a chunk.
        if carried.unowned or (carried.file in _STORES and rows.CHUNK not in node.labels)
    }
    source_lists = rows.stores_in(graph).source_lists
    for (file, position), carried in found.items():
        carried.row = carried.row | source_lists.get(file, {}).get(position, {})
    return list(found.values())


def _sources_in(graph: Subgraph) -> Iterator[str]:
    for node in graph.nodes:
        if rows.CHUNK in node.labels or rows.DOCUMENT in node.labels:
            yield from (node.properties["id"], *node.properties.get("chunks_list", ()))


def _rests_on(carried: Carried, sources: Collection[str]) -> bool:
    present = [source in sources for source in rows.sources_of(carried)]
    return any(present) and (all(present) or carried.file == files.CHUNK_VECTORS)


def _name(carried: Carried) -> str:
    if carried.file in files.VECTOR_STORES:
        handle = rows.vector_handle(carried.file, carried.row)
        return handle if isinstance(handle, str) else " - ".join(handle)
    return carried.key.replace(rows.SEPARATOR, " - ")


def _by_file(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} in {file}" for file, count in sorted(counts.items()))
