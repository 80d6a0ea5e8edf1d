"""A LightRAG working folder as a graph."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kgwork._base.errors import KgworkError
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.files import JsonRow
from kgwork._frameworks.lightrag.graphml import GraphmlGraph, read_graphml
from kgwork._frameworks.lightrag.rows import Carried, ItemKey
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import Properties, from_native

_NO_FILE = ("", "unknown_source", "no-file-path")
_STATUS = "__status__"  # of a document that LightRAG has not finished
_IN_VECTOR_ROWS = {name: name for name in ("source_id", "file_path", "full_doc_id")}


@dataclass
class _Imported:
    properties: Properties
    carried: list[Carried] = field(default_factory=list)

    def carry(self, file: str, position: int, key: str, row: JsonRow, follows: Mapping[str, str]) -> Carried:
        self.carried.append(rows.carry(file, position, key, row, self.properties, follows))
        return self.carried[-1]

    def whole(self) -> Properties:
        return self.properties | {rows.ROWS: rows.packed(self.carried)}


_Imports = dict[ItemKey, _Imported]


class _Unowned:
    """Rows whose item is not in the folder. Each may be the last copy of its text, so all are kept.

    Every source of such a row carries a copy. So it leaves the graph with the last of them, and not before.
    The list of those sources is kept once, since a copy on each would grow with its square.
    """

    def __init__(self, chunks: _Imports, documents: _Imports) -> None:
        self.kept: list[_Imported] = []  # for the rows with a source that is not in the folder, or with none
        self.source_lists: dict[str, dict[int, JsonRow]] = defaultdict(dict)
        self._holders: dict[str, list[_Imported]] = defaultdict(list)
        for (key,), element in (documents | chunks).items():
            self._holders[key].append(element)
        for document in documents.values():
            for chunk in set(document.properties.get("chunks_list", ())):
                if (chunk,) not in chunks:
                    self._holders[chunk].append(document)

    def keep(self, file: str, position: int, key: str, row: JsonRow, vector: bytes = b"") -> None:
        carried = Carried(file, position, row, key, vector=vector, unowned=True)
        sources = rows.sources_of(carried)
        found = [self._holders[source] for source in sources if source in self._holders]
        # A chunk's own id and its document's are two ways to one source.
        if found and (len(found) == len(sources) or file == files.CHUNK_VECTORS):
            if len(sources) > 1 and file != files.CHUNK_VECTORS:
                listed: JsonRow = {name: row[name] for name in ("chunk_ids", "source_id") if name in row}
                self.source_lists[file][position], carried.row = listed, row | dict.fromkeys(listed)
            for holder in {id(holder): holder for holders in found for holder in holders}.values():
                holder.carried.append(carried)
        else:
            self.keeper().carried.append(carried)

    def keeper(self) -> _Imported:
        self.kept.append(_Imported({}))
        return self.kept[-1]


def read_network(folder: Path) -> GraphmlGraph:
    path = folder / files.GRAPH
    if not path.exists():
        raise KgworkError(
            f"{folder} has no {files.GRAPH}. "
            "If LightRAG keeps this graph in Neo4j, audit it there with --sources."
        )
    network, pairs = read_graphml(path), set()
    for start, end in network.edges():
        if (pair := frozenset((start, end))) in pairs:
            raise KgworkError(
                f"{path} has two edges between {start!r} and {end!r}, and LightRAG allows one. "
                "Remove the other."
            )
        pairs.add(pair)
    return network


def read_lightrag(folder: Path) -> Subgraph:
    present = sorted(name for name in files.FILES if (folder / name).exists())
    network = read_network(folder)
    stores = {name: files.read_rows(folder / name) if name in present else {} for name in files.ROW_STORES}
    entities, facts = _entities(network, folder / files.GRAPH), _facts(network, folder / files.GRAPH)
    chunks, documents = _chunks(stores[files.TEXT_CHUNKS]), _documents(stores)
    unowned = _Unowned(chunks, documents)

    for file, items in ((files.FULL_ENTITIES, entities), (files.FULL_RELATIONS, facts)):
        _add_lists(file, stores[file], documents, items, unowned)
    for file, items in ((files.ENTITY_CHUNKS, entities), (files.RELATION_CHUNKS, facts)):
        _add_tracking(file, stores[file], items, unowned)
    headers = {}
    for file, items in zip(files.VECTOR_STORES, (chunks, entities, facts), strict=True):
        if file in present:
            headers[file], vectors = files.read_vectors(folder / file)
            _add_vectors(file, vectors, items, unowned)

    labelled = [
        (rows.ENTITY, entities.values()),
        (rows.CHUNK, chunks.values()),
        (rows.DOCUMENT, documents.values()),
        (rows.KEPT_ROW, unowned.kept),
    ]
    nodes = [(label, element.whole()) for label, elements in labelled for element in elements]
    whole = rows.Stores(
        present, network.is_directed(), network.graph, headers, {}, dict(unowned.source_lists)
    )
    nodes.append((rows.STORES, {"__stores__": rows.packed(whole)}))
    numbers = {name: number for number, name in enumerate(network)}
    return Subgraph(
        [Node(number, (label,), properties) for number, (label, properties) in enumerate(nodes)],
        [
            Relationship(0, rows.FACT, numbers[start], numbers[end], fact.whole())
            for (start, end), fact in zip(network.edges(), facts.values(), strict=True)
        ],
    )


def _entities(network: GraphmlGraph, path: Path) -> _Imports:
    entities: _Imports = {}
    for position, name in enumerate(network):
        data = network.nodes[name]
        entity = entities[name,] = _Imported(graphml_properties(data, name, path) | {"entity_id": name})
        # The file's own entity_id may be absent, or not the node's id.
        own = {"entity_id": data["entity_id"]} if "entity_id" in data else {}
        entity.carry(files.GRAPH, position, "", own, {"entity_id": "entity_id"})
    return entities


def _facts(network: GraphmlGraph, path: Path) -> _Imports:
    facts: _Imports = {}
    for position, (start, end, data) in enumerate(network.edges(data=True)):
        pair = tuple(sorted((start, end)))
        facts[pair] = _Imported(
            graphml_properties(data, f"{start} - {end}", path), [Carried(files.GRAPH, position)]
        )
    return facts


def graphml_properties(data: JsonRow, subject: str, path: Path) -> Properties:
    for name, value in data.items():
        if not _is_property_name(name):
            raise KgworkError(f"{path} has data named {name!r}, which is empty or reserved. Rename it.")
        if isinstance(value, int) and not _is_property_value(value):
            raise KgworkError(
                f"{path}: {name} of {subject!r} is an integer of more than 64 bits. Correct it."
            )
    return {name: from_native(value) for name, value in data.items()}


def _chunks(store: dict[str, JsonRow]) -> _Imports:
    chunks: _Imports = {}
    for position, (key, row) in enumerate(store.items()):
        fields = {
            name: value
            for name, value in row.items()
            if name not in ("id", "entity_id") and _is_property_name(name) and _is_property_value(value)
        }
        chunk = chunks[key,] = _Imported(fields | {"id": key})
        chunk.carry(files.TEXT_CHUNKS, position, key, row, {name: name for name in fields})
    return chunks


def _documents(stores: dict[str, dict[str, JsonRow]]) -> _Imports:
    documents: _Imports = {}
    for key in stores[files.FULL_DOCS] | stores[files.DOC_STATUS]:
        status, full = stores[files.DOC_STATUS].get(key, {}), stores[files.FULL_DOCS].get(key, {})
        properties: Properties = {"id": key}
        for path in (status.get("file_path"), full.get("file_path")):
            if isinstance(path, str) and path not in _NO_FILE:
                properties.setdefault("file_path", path)
        if isinstance(status.get("created_at"), str):
            properties["created_at"] = status["created_at"]
        if rows.is_texts(status.get("chunks_list")):
            properties["chunks_list"] = status["chunks_list"]
        if isinstance(state := status.get("status"), str) and state != "processed":
            properties[_STATUS] = state
        if isinstance(about := status.get("metadata"), dict) and isinstance(
            about.get("original_doc_id"), str
        ):
            properties["metadata.original_doc_id"] = about["original_doc_id"]
        documents[key,] = _Imported(properties)
    for file in (files.FULL_DOCS, files.DOC_STATUS):
        for position, (key, row) in enumerate(stores[file].items()):
            documents[key,].carry(
                file, position, key, row, {"file_path": "file_path", "chunks_list": "chunks_list"}
            )
    return documents


def _add_lists(
    file: str, store: dict[str, JsonRow], documents: _Imports, items: _Imports, unowned: _Unowned
) -> None:
    for position, (key, row) in enumerate(store.items()):
        carried = (documents.get((key,)) or unowned.keeper()).carry(file, position, key, row, {})
        if carried.length:
            carried.unmatched = [
                value for value in row[rows.COUNTED[file][0]] if rows.names_in(value) not in items
            ]


def _add_tracking(file: str, store: dict[str, JsonRow], items: _Imports, unowned: _Unowned) -> None:
    owners = {rows.SEPARATOR.join(names): item for names, item in items.items()}
    for position, (key, row) in enumerate(store.items()):
        if owner := owners.get(key):
            if rows.is_texts(row.get("chunk_ids")):
                owner.properties[rows.CHUNK_IDS] = row["chunk_ids"]
            owner.carry(file, position, key, row, {"chunk_ids": rows.CHUNK_IDS})
        else:
            unowned.keep(file, position, key, row)


def _add_vectors(file: str, vectors: list[tuple[JsonRow, bytes]], items: _Imports, unowned: _Unowned) -> None:
    owners = {handle: item for names, item in items.items() for handle in rows.vector_handles(file, names)}
    for position, (row, vector) in enumerate(vectors):
        if owner := owners.get(rows.vector_handle(file, row)):
            owner.carry(file, position, "", row, _IN_VECTOR_ROWS).vector = vector
        else:
            unowned.keep(file, position, "", row, vector)


def _is_property_name(name: str) -> bool:
    return bool(name) and "\0" not in name and not rows.is_hidden(name)


def _is_property_value(value: Any) -> bool:
    if isinstance(value, int):
        return -(2**63) <= value < 2**63
    return (
        math.isfinite(value) if isinstance(value, float) else isinstance(value, str) or rows.is_texts(value)
    )
