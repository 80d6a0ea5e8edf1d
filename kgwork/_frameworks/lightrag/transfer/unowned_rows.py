"""The rows of a LightRAG folder whose entity, fact or chunk is not in the graph. An export keeps them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from kgwork._base.errors import counted, listing
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.rows import Carried
from kgwork._frameworks.lightrag.transfer.importing import read_lightrag
from kgwork._graph.model import Subgraph

_STORES = (files.ENTITY_CHUNKS, files.RELATION_CHUNKS, *files.VECTOR_STORES)


def left_in_folder(graph: Subgraph, folder: Path) -> list[Carried]:
    """An import by kgwork 0.1 left these out, so only the folder has them."""
    stale = rows.stores_in(graph).stale_rows
    in_folder = carried_in(read_lightrag(folder)) if stale and (folder / files.GRAPH).exists() else []
    return [carried for carried in in_folder if carried.file in stale]


def repeating(
    unowned: Iterable[Carried], forgotten: Forgotten, chunks: Iterable[str]
) -> tuple[list[Carried], list[Carried]]:
    """Those that go: they name a forgotten entity, or their text rests on forgotten sources alone.

    And those that rest on one of the other `chunks` too. They may be the last copy of what that says.
    """
    sources, mentions = {source.key for source in forgotten.sources}, forgotten.mentions()
    others, going, mixed = set(chunks) - sources, list[Carried](), list[Carried]()
    for carried in unowned:
        texts = [carried.key, *(value for name, value in carried.row.items() if name != files.SECOND_COPY)]
        cited = rows.sources_of(carried) if carried.file in files.VECTOR_STORES else []
        if any(isinstance(text, str) and mentions(text) for text in texts):
            going.append(carried)
        elif not sources.isdisjoint(cited):
            (going if others.isdisjoint(cited) else mixed).append(carried)
    return going, mixed


def unowned_rows(
    graph: Subgraph, stores: rows.Stores, left: list[Carried]
) -> tuple[list[Carried], list[str]]:
    """With notes on them. `left` are those that the graph does not carry."""
    found, notes = [*carried_in(graph), *left], []
    if lacking := Counter(stores.stale_rows) - Counter(carried.file for carried in found):
        notes.append(
            f"Not exported: {counted(lacking.total(), 'row')} without an item, which the release that "
            f"imported this graph left out ({_by_file(lacking)}). "
            "The imported folder has those that no forget has removed."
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
            f"recorded: {listing(map(name_of, doubtful))}."
        )
    return found, notes


def carried_in(graph: Subgraph) -> list[Carried]:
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


def name_of(carried: Carried) -> str:
    if carried.file in files.VECTOR_STORES:
        handle = rows.vector_handle(carried.file, carried.row)
        return handle if isinstance(handle, str) else " - ".join(handle)
    return carried.key.replace(rows.SEPARATOR, " - ")


def _by_file(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} in {file}" for file, count in sorted(counts.items()))
