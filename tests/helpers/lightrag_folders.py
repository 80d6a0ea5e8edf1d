"""A small LightRAG working folder, the edits that a repair makes to its graph, and its parsed content."""

import base64
import hashlib
import json
import struct
from pathlib import Path

import networkx as nx

from kgwork._graph.connect import open_store
from kgwork._graph.model import Relationship
from tests.helpers.graphs import read

GRAPHML = "graph_chunk_entity_relation.graphml"
CACHE = "kv_store_llm_response_cache.json"

DOCUMENTS = {"doc-a": ("a.txt", ["a0", "both"]), "doc-b": ("b.txt", ["b0", "both"])}
CHUNKS = {
    "a0": ("doc-a", "Marzipan, said Byron."),
    "both": ("doc-a", "Ada wrote."),
    "b0": ("doc-b", "Engines."),
}
SOURCES = {
    ("Byron",): ["a0"],
    ("Ada",): ["a0", "b0"],
    ("Carl",): ["b0"],
    ("Ada", "Byron"): ["a0"],
    ("Ada", "Carl"): ["a0", "b0"],
}


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def vector(key):
    return struct.pack("<2f", *(byte / 7 for byte in bytes.fromhex(md5(key))[:2]))


def vector_file(rows):
    matrix = base64.b64encode(b"".join(vector(row["__id__"]) for row in rows)).decode()
    return {"embedding_dim": 2, "data": rows, "matrix": matrix}


def provenance(chunks):
    paths = [DOCUMENTS[CHUNKS[chunk][0]][0] for chunk in chunks]
    return {"source_id": "<SEP>".join(chunks), "file_path": "<SEP>".join(paths)}


def write_folder(folder="in"):
    folder = Path(folder)
    folder.mkdir(parents=True)
    entities = {names[0]: chunks for names, chunks in SOURCES.items() if len(names) == 1}
    facts = {names: chunks for names, chunks in SOURCES.items() if len(names) == 2}
    network = nx.Graph()
    for name, chunks in entities.items():
        network.add_node(name, entity_id=name, created_at=17, truncate="", **provenance(chunks))
    for pair, chunks in facts.items():
        network.add_edge(*pair, weight=1.0, **provenance(chunks))
    nx.write_graphml(network, folder / GRAPHML)

    def listing(field, items):
        found = {
            key: [item for item, chunks in items.items() if set(chunks) & set(own)]
            for key, (_, own) in DOCUMENTS.items()
        }
        return {key: {field: listed, "count": len(listed)} for key, listed in found.items()}

    chunk_rows = {
        key: {"content": text, "full_doc_id": document, "file_path": DOCUMENTS[document][0]}
        for key, (document, text) in CHUNKS.items()
    }
    stores = {
        "kv_store_full_docs": {
            key: {"content": " ".join(CHUNKS[chunk][1] for chunk in chunks), "file_path": path}
            for key, (path, chunks) in DOCUMENTS.items()
        },
        "kv_store_doc_status": {
            key: {"status": "processed", "chunks_count": 2, "chunks_list": chunks, "file_path": path}
            for key, (path, chunks) in DOCUMENTS.items()
        },
        "kv_store_full_entities": listing("entity_names", entities),
        "kv_store_full_relations": listing("relation_pairs", facts),
        "kv_store_text_chunks": {key: row | {"tokens": 3} for key, row in chunk_rows.items()},
        "kv_store_entity_chunks": {
            name: {"chunk_ids": ids, "count": len(ids)} for name, ids in entities.items()
        },
        "kv_store_relation_chunks": {
            "<SEP>".join(pair): {"chunk_ids": ids, "count": len(ids)} for pair, ids in facts.items()
        },
        "vdb_chunks": vector_file([{"__id__": key, **row} for key, row in chunk_rows.items()]),
        "vdb_entities": vector_file(
            [{"__id__": f"ent-{md5(n)}", "entity_name": n, **provenance(ids)} for n, ids in entities.items()]
        ),
        "vdb_relationships": vector_file(
            [
                {"__id__": f"rel-{md5(a + b)}", "src_id": a, "tgt_id": b, **provenance(ids)}
                for (a, b), ids in facts.items()
            ]
        ),
        "kv_store_llm_response_cache": {"extract": {"return": "a cached answer"}},
    }
    for name, content in stores.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def change_json(path, change):
    content = json.loads(Path(path).read_text())
    change(content)
    Path(path).write_text(json.dumps(content))


def parsed(folder):
    """Each store by its short name, and the graph's nodes and edges."""
    paths = [path for path in Path(folder).glob("*.json") if path.name != CACHE]
    content = {path.stem.removeprefix("kv_store_"): json.loads(path.read_bytes()) for path in paths}
    network = nx.read_graphml(Path(folder, GRAPHML))
    edges = {tuple(sorted(ends)): data for *ends, data in network.edges(data=True)}
    return content | {"nodes": dict(network.nodes(data=True)), "edges": edges, "graph": network.graph}


def elements(graph):
    """Nodes by their name or id, and facts by their sorted pair of names."""
    nodes, facts = read(graph)
    names = {n.id: n.properties.get("entity_id", n.properties.get("id", n.labels[0])) for n in nodes}
    pairs = {tuple(sorted((names[fact.start], names[fact.end]))): fact for fact in facts}
    return {names[node.id]: node for node in nodes} | pairs


def repair(graph, delete=(), edits=None):
    found = elements(graph)
    with open_store(graph) as store, store.write() as transaction:
        for key, properties in (edits or {}).items():
            update = transaction.update_nodes if isinstance(key, str) else transaction.update_relationships
            update({found[key].id: properties})
        transaction.delete_relationships([found[key].id for key in delete if not isinstance(key, str)])
        transaction.delete_nodes([found[key].id for key in delete if isinstance(key, str)])


def forget_a(graph):
    trimmed = provenance(["b0"]) | {"__chunk_ids__": ["b0"]}
    edits = {"Ada": trimmed, ("Ada", "Carl"): trimmed, "both": {"full_doc_id": None}}
    repair(graph, [("Ada", "Byron"), "Byron", "a0", "doc-a"], edits)


def restore(graph, earlier):
    """Bring back what `read` gave, as undo does: the same content, under other ids and in another order."""
    nodes, facts = (node[::-1] for node in earlier)
    now = read(graph)
    with open_store(graph) as store, store.write() as transaction:
        transaction.delete_relationships([relationship.id for relationship in now[1]])
        transaction.delete_nodes([node.id for node in now[0]])
        new = dict(zip([node.id for node in nodes], transaction.create_nodes(nodes), strict=True))
        transaction.create_relationships(
            [Relationship(0, fact.type, new[fact.start], new[fact.end], fact.properties) for fact in facts]
        )
