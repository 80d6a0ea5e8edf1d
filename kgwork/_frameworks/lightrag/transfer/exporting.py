"""The files of a LightRAG working folder, from the rows that the graph's elements carry."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kgwork._base.deferred import nx
from kgwork._base.errors import KgworkError, counted
from kgwork._frameworks.companions.protocol import Item
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.companions import vector_row
from kgwork._frameworks.lightrag.files import JsonRow
from kgwork._frameworks.lightrag.graphml import GraphmlGraph, graphml_bytes
from kgwork._frameworks.lightrag.rows import Carried, ItemKey
from kgwork._frameworks.lightrag.transfer.new_vectors import VectorRow, Wanted
from kgwork._frameworks.lightrag.transfer.unowned_rows import unowned_rows
from kgwork._frameworks.origin import left_out
from kgwork._graph.model import Subgraph
from kgwork._graph.values import Properties, to_native

_LAST = sys.maxsize  # the position of what was added after the import
_LABELS = {rows.ENTITY, rows.CHUNK, rows.DOCUMENT, rows.KEPT_ROW, rows.STORES}
_LABEL_IN = {
    files.CHUNK_VECTORS: rows.CHUNK,
    files.ENTITY_VECTORS: rows.ENTITY,
    files.FACT_VECTORS: rows.FACT,
}


class _Exported(NamedTuple):
    properties: Properties
    carried: list[Carried]
    ends: ItemKey = ()  # of a fact, in its own direction
    is_edited: bool = False  # by a person; of a fact, that or one of its ends

    def row_in(self, file: str) -> Carried | None:
        return next(
            (carried for carried in self.carried if carried.file == file and not carried.unowned), None
        )

    def position_in(self, file: str) -> int:
        return carried.position if (carried := self.row_in(file)) else _LAST


class _Written(NamedTuple):
    position: int
    key: str
    row: JsonRow
    vector: bytes = b""


_Exports = dict[ItemKey, _Exported]
MakeVectors = Callable[[list[Wanted], dict[str, list[VectorRow]]], list[VectorRow]]


def lightrag_export(
    graph: Subgraph, left: list[Carried], make_vectors: MakeVectors
) -> tuple[Iterator[tuple[str, bytes]], list[str]]:
    """Each file with its content, and notes on what the files lack. Only the folder has the rows `left`."""
    stores = rows.stores_in(graph)
    entities = _nodes(graph, rows.ENTITY, "entity_id")
    facts = _facts(graph, entities)
    documents = _nodes(graph, rows.DOCUMENT, "id")
    chunks = _with_owners(_nodes(graph, rows.CHUNK, "id"), documents)
    kept = [_element(node.properties) for node in graph.nodes if rows.KEPT_ROW in node.labels]

    survivors = _survivors(entities)
    written: dict[str, list[_Written]] = defaultdict(list)
    for holder in (*documents.values(), *kept):
        for carried in holder.carried:
            if carried.file in files.DOCUMENT_STORES:
                written[carried.file].append(_document_row(carried, holder, entities, facts, survivors))
    for file, items in (files.FULL_ENTITIES, entities), (files.FULL_RELATIONS, facts):
        _list_the_edited(file, written[file], items, chunks)
    written[files.TEXT_CHUNKS] += _chunk_rows(chunks)
    written[files.ENTITY_CHUNKS] += _tracking_rows(files.ENTITY_CHUNKS, entities)
    written[files.RELATION_CHUNKS] += _tracking_rows(files.RELATION_CHUNKS, facts)

    unowned, notes = unowned_rows(graph, stores, left)
    # A merge may have moved a fact to the key of such a row, and then the fact's own row counts.
    taken = {
        (file, row.key) for file in (files.ENTITY_CHUNKS, files.RELATION_CHUNKS) for row in written[file]
    }
    for carried in unowned:
        if (carried.file, carried.key) not in taken:
            written[carried.file].append(_Written(carried.position, carried.key, carried.row, carried.vector))

    notes += left_out(graph, _LABELS, len(facts), "lightrag")
    by_file = dict(zip(files.VECTOR_STORES, (chunks, entities, facts), strict=True))
    lacking = _add_vectors(written, {file: by_file[file] for file in stores.vector_headers}, make_vectors)
    notes += [
        f"{file} has no vector for {counted(count, 'item')} of the graph. "
        f"An embedding needs your model: run `{files.REBUILD_VECTORS}`."
        for file, count in lacking.items()
    ]
    return _files(stores, _network(stores, entities, facts), written), notes


def _files(
    stores: rows.Stores, network: GraphmlGraph, written: dict[str, list[_Written]]
) -> Iterator[tuple[str, bytes]]:
    yield files.GRAPH, graphml_bytes(network)
    for file in (*files.ROW_STORES, *stores.vector_headers):
        ordered = sorted(written[file], key=lambda entry: (entry.position, entry.key))
        if file in stores.vector_headers:
            vectors = [(entry.row, entry.vector) for entry in ordered]
            yield file, files.vectors_bytes(stores.vector_headers[file], vectors)
        elif ordered or file in stores.files:
            yield file, files.rows_bytes({entry.key: entry.row for entry in ordered})


def _element(properties: Properties, ends: ItemKey = (), *, at_edited: bool = False) -> _Exported:
    native = {name: to_native(value) for name, value in properties.items()}
    return _Exported(native, rows.carried_by(properties), ends, at_edited or "kgwork_edits" in properties)


def _nodes(graph: Subgraph, label: str, key: str) -> _Exports:
    elements: _Exports = {}
    for node in graph.nodes:
        if label in node.labels:
            name = node.properties.get(key)
            if not isinstance(name, str):
                raise _unfit(f"A {label} node has no {key}")
            if (name,) in elements:
                raise _unfit(f"Two {label} nodes have the {key} {name!r}")
            elements[name,] = _element(node.properties)
    return elements


def _facts(graph: Subgraph, entities: _Exports) -> _Exports:
    names = {node.id: node.properties["entity_id"] for node in graph.nodes if rows.ENTITY in node.labels}
    facts: _Exports = {}
    for relationship in graph.relationships:
        if relationship.type == rows.FACT and relationship.start in names and relationship.end in names:
            ends = names[relationship.start], names[relationship.end]
            if (pair := tuple(sorted(ends))) in facts:
                raise _unfit(f"There are two facts between {ends[0]!r} and {ends[1]!r}")
            facts[pair] = _element(
                relationship.properties, ends, at_edited=any(entities[end,].is_edited for end in ends)
            )
    return facts


def _unfit(cause: str) -> KgworkError:
    return KgworkError(f"{cause}, which a LightRAG folder cannot hold. Correct it, or use --format apoc.")


def _with_owners(chunks: _Exports, documents: _Exports) -> _Exports:
    """A shared chunk whose document was forgotten passes to the first other document that lists it."""
    heirs: dict[str, Properties] = {}
    for _, document in sorted(
        documents.items(), key=lambda pair: (pair[1].position_in(files.DOC_STATUS), pair[0])
    ):
        for listed in document.properties.get("chunks_list", ()):
            heirs.setdefault(listed, document.properties)
    for (key,), chunk in chunks.items():
        carried = chunk.row_in(files.TEXT_CHUNKS)
        if (
            carried
            and "full_doc_id" in carried.copies
            and "full_doc_id" not in chunk.properties
            and key in heirs
        ):
            chunk.properties["full_doc_id"] = heirs[key]["id"]
            if "file_path" in carried.copies:
                chunk.properties["file_path"] = heirs[key].get("file_path", "unknown_source")
    return chunks


def _network(stores: rows.Stores, entities: _Exports, facts: _Exports) -> GraphmlGraph:
    def in_order(elements: _Exports) -> list[tuple[ItemKey, _Exported]]:
        return sorted(elements.items(), key=lambda pair: (pair[1].position_in(files.GRAPH), pair[0]))

    network: GraphmlGraph = nx.DiGraph() if stores.directed else nx.Graph()
    network.graph.update(stores.graph_data)
    for (name,), entity in in_order(entities):
        data = _visible(entity.properties)
        if carried := entity.row_in(files.GRAPH):
            del data["entity_id"]
            data = rows.current_row(carried, entity.properties) | data
        network.add_nodes_from([(name, data)])
    network.add_edges_from(
        (fact.ends[0], fact.ends[1], _visible(fact.properties)) for _, fact in in_order(facts)
    )
    return network


def _visible(properties: Properties) -> JsonRow:
    # Sorted, so that both stores give the same file.
    return {name: properties[name] for name in sorted(properties) if not rows.is_hidden(name)}


def _document_row(
    carried: Carried, holder: _Exported, entities: _Exports, facts: _Exports, survivors: dict[str, str]
) -> _Written:
    row = rows.current_row(carried, holder.properties)
    if carried.file in (files.FULL_ENTITIES, files.FULL_RELATIONS) and carried.length:
        field = rows.COUNTED[carried.file][0]
        items = entities if carried.file == files.FULL_ENTITIES else facts
        listed = [
            value if rows.names_in(value) in items else _renamed(value, survivors) for value in row[field]
        ]
        known = {rows.names_in(value) for value in row[field]}
        row[field] = []
        for before, value in zip(carried.row[field], listed, strict=True):
            names = rows.names_in(value)
            if before in carried.unmatched:
                row[field].append(before)
            elif names in items and (value == before or names not in known):
                row[field].append(value)
                known.add(names)
    if "chunks_list" in carried.copies:
        row.setdefault("chunks_list", [])
    return _Written(carried.position, carried.key, _recounted(row, carried))


def _list_the_edited(file: str, lists: list[_Written], items: _Exports, chunks: _Exports) -> None:
    """An edit may have given them names that their documents do not list."""
    (field, count), by_document = rows.COUNTED[file], {own.key: own.row for own in lists}
    for names, item in ((names, item) for names, item in items.items() if item.is_edited):
        cited = item.properties.get(rows.CHUNK_IDS) or str(item.properties.get("source_id")).split(
            rows.SEPARATOR
        )
        for document in {chunks[key,].properties.get("full_doc_id") for key in cited if (key,) in chunks}:
            row = by_document.get(str(document), {})
            if isinstance(row.get(field), list) and names not in map(rows.names_in, row[field]):
                row[field] = [*row[field], list(names) if item.ends else names[0]]
                row.update({count: len(row[field])} if count in row else {})


def _survivors(entities: _Exports) -> dict[str, str]:
    """For each name that was merged away, the entity that has it as an alias now."""
    merged = (
        (name, element.properties)
        for (name,), element in entities.items()
        if "merged_from" in element.properties
    )
    return {
        alias: name
        for name, properties in merged
        for alias in str(properties.get("aliases", "")).split(rows.SEPARATOR)
        if (alias,) not in entities
    }


def _renamed(entry: object, survivors: dict[str, str]) -> object:
    if rows.is_texts(entry):
        return sorted(survivors.get(name, name) for name in entry)
    return survivors.get(entry, entry) if isinstance(entry, str) else entry


def _chunk_rows(chunks: _Exports) -> Iterator[_Written]:
    for (key,), chunk in chunks.items():
        carried = chunk.row_in(files.TEXT_CHUNKS) or Carried(files.TEXT_CHUNKS, _LAST)
        fields = {name: value for name, value in _visible(chunk.properties).items() if name != "id"}
        yield _Written(carried.position, key, rows.current_row(carried, chunk.properties) | fields)


def _tracking_rows(file: str, items: _Exports) -> Iterator[_Written]:
    for names, item in items.items():
        key, carried = rows.SEPARATOR.join(names), item.row_in(file)
        if (listed := item.properties.get(rows.CHUNK_IDS)) is not None:
            carried = carried or Carried(file, _LAST, {"chunk_ids": None, "count": None})
            row = (
                carried.row
                | {"chunk_ids": listed}
                | ({"_id": key} if item.is_edited and "_id" in carried.row else {})
            )
            yield _Written(carried.position, key, _recounted(row, carried))
        elif carried and not carried.copies:  # it never had a list
            yield _Written(carried.position, key, carried.row)


def _add_vectors(
    written: dict[str, list[_Written]], by_file: dict[str, _Exports], make_vectors: MakeVectors
) -> Counter[str]:
    """Returns by file how many items have none."""
    lacking, wanted = Counter[str](), []
    for file, items in by_file.items():
        for names, item in items.items():
            carried = item.row_in(file)
            found = _vector_rows(file, names, item) if carried and carried.vector else []
            own = Item((_LABEL_IN[file],), item.properties, tuple({"entity_id": name} for name in item.ends))
            if (carried and not carried.vector) or (item.is_edited and not _is_of_its_text(found, own)):
                wanted.append(
                    (carried or Carried(file, _LAST), own)
                )  # a forget or an edit has changed its text
            elif found:
                written[file] += found
            else:
                lacking[file] += 1
    others = {file: [(entry.row, entry.vector) for entry in written[file]] for file in by_file}
    made = make_vectors([(item, carried.vector) for carried, item in wanted], others) if wanted else []
    for (carried, _), row in zip(wanted, made, strict=True):
        written[carried.file].append(_Written(carried.position, "", *row))
    return lacking


def _is_of_its_text(vectors: list[_Written], item: Item) -> bool:
    """A fact's text may have its ends in either order."""
    words = sorted(vector_row(item)[0].split())
    return bool(vectors) and all(sorted(own.row.get("content", "").split()) in ([], words) for own in vectors)


def _vector_rows(file: str, names: ItemKey, item: _Exported) -> list[_Written]:
    """A row that was embedded under another name no longer stands for the item."""
    return [
        _Written(carried.position, "", rows.current_row(carried, item.properties), carried.vector)
        for carried in item.carried
        if carried.file == file
        and not carried.unowned
        and rows.vector_handle(file, carried.row) in rows.vector_handles(file, names)
    ]


def _recounted(row: JsonRow, carried: Carried) -> JsonRow:
    field, count = rows.COUNTED.get(carried.file, ("", ""))
    if isinstance(listed := row.get(field), list) and len(listed) != carried.length and count in row:
        return row | {count: len(listed)}
    return row
