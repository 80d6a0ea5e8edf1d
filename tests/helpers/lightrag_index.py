"""A LightRAG index with all its stores, built as LightRAG inserts, and the places where it can live."""

import base64
import hashlib
import json
import re
import zlib
from pathlib import Path

import networkx as nx
import numpy as np

import kgwork
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node, Relationship
from tests.helpers import graphs
from tests.helpers.lightrag_folders import GRAPHML, md5

SEP = "<SEP>"
WIDTH = 32
ROW_STORES = (
    *("full_docs", "doc_status", "text_chunks", "full_entities", "full_relations"),
    *("entity_chunks", "relation_chunks"),
)
VECTOR_STORES = "vdb_chunks", "vdb_entities", "vdb_relationships"

# By file, the facts of its one chunk.
DOCUMENTS = {
    "weir.txt": [("Nia Holt", "tends", "Amber Weir"), ("Amber Weir", "feeds", "Slate Canal")],
    "canal.txt": [("Amber Weir", "feeds", "Slate Canal"), ("Slate Canal", "reaches", "São Bento")],
    "port.txt": [("Sao Bento", "ships", "Cork Bales"), ("Slate Canal", "supplies", "Sao Bento")],
}


def embedding(text, model="right"):
    """Texts that share words get near vectors."""
    vector = np.zeros(WIDTH, np.float32)
    for word in re.findall(r"\w+", text):
        vector += np.frombuffer(hashlib.sha256(f"{model} {word}".encode()).digest(), np.int8)
    return (vector / np.linalg.norm(vector)).tolist()


def document_id(file):
    return f"doc-{md5(file)}"


def vector_key(*names):
    return f"{'ent' if len(names) == 1 else 'rel'}-{md5(''.join(sorted(names)))}"


def new_index(documents=DOCUMENTS):
    """Each store by its short name, as rows by key. A vector is a field of its row."""
    index = {name: {} for name in ("nodes", "edges", *ROW_STORES, *VECTOR_STORES)}
    for file, facts in documents.items():
        insert(index, file, facts)
    return index


def insert(index, file, facts, *, document=None, chunk=None, day=1):
    document = document or document_id(file)
    chunk = chunk or f"{document}-chunk-000"
    text = " ".join(f"{' '.join(fact)}." for fact in facts)
    index["full_docs"][document] = {
        "content": text,
        "file_path": file,
        "chunk_options": {"size": 9, "gap": 1},
    }
    index["doc_status"][document] = {
        "status": "processed",
        "chunks_count": 1,
        "chunks_list": [chunk],
        "file_path": file,
        "metadata": {},
        "created_at": f"2026-03-{day:02}T10:00:00.123456",
    }
    names, pairs = extract(index, chunk, {"content": text, "full_doc_id": document, "file_path": file}, facts)
    index["full_entities"][document] = {"entity_names": names, "count": len(names)}
    index["full_relations"][document] = {"relation_pairs": pairs, "count": len(pairs)}


def extract(index, chunk, row, facts):
    """Store a chunk and what it states. Returns the names and the pairs."""
    index["text_chunks"][chunk] = row | {"tokens": 9, "chunk_order_index": 0}
    _embed(index["vdb_chunks"], chunk, {name: row[name] for name in ("content", "full_doc_id", "file_path")})
    for start, verb, end in facts:
        given = {"description": f"{start} {verb} {end}.", "source_id": chunk, "file_path": row["file_path"]}
        for name in start, end:
            node = index["nodes"].setdefault(name, {"entity_id": name, "entity_type": "thing"})
            own = {"entity_name": name, "content": f"{name}\n{_join(node, given)['description']}"}
            _follow(index, "entity_chunks", "vdb_entities", [name], node, own)
        first, second = pair = tuple(sorted((start, end)))
        edge = _join(index["edges"].setdefault(pair, {"weight": 1.0}), given | {"keywords": verb})
        content = f"{edge['keywords']}\t{first}\n{second}\n{edge['description']}"
        own = {"src_id": first, "tgt_id": second, "content": content}
        _follow(index, "relation_chunks", "vdb_relationships", pair, edge, own)
    names = list(dict.fromkeys(name for start, _, end in facts for name in (start, end)))
    return names, list(map(list, dict.fromkeys(tuple(sorted((start, end))) for start, _, end in facts)))


def _join(values, given):
    for name, value in given.items():
        values[name] = SEP.join(dict.fromkeys(filter(None, [*values.get(name, "").split(SEP), value])))
    return values


def _follow(index, tracking, vectors, names, values, own):
    chunks = values["source_id"].split(SEP)
    index[tracking][SEP.join(names)] = {"chunk_ids": chunks, "count": len(chunks)}
    _embed(
        index[vectors], vector_key(*names), own | {name: values[name] for name in ("source_id", "file_path")}
    )


def _embed(store, key, row):
    store[key] = row | {"vector": embedding(row["content"])}


def half_delete(index, file):
    """The document's own rows are gone, and all that came from it is left."""
    for store in "full_docs", "doc_status", "full_entities", "full_relations":
        del index[store][document_id(file)]
    del index["text_chunks"][f"{document_id(file)}-chunk-000"]


def lose(index, name):
    """The graph loses an entity with its facts, and the stores keep their rows."""
    del index["nodes"][name]
    index["edges"] = {pair: edge for pair, edge in index["edges"].items() if name not in pair}


def assert_in_step(index):
    """No row is stale, nothing lacks its row or its vector, and the copies in the rows are true."""
    items = {"entity": {(name,): node for name, node in index["nodes"].items()}, "relation": index["edges"]}
    for kind, vectors in ("entity", "vdb_entities"), ("relation", "vdb_relationships"):
        assert set(index[vectors]) == {vector_key(*names) for names in items[kind]}
        chunks = {
            names: sorted(set(values["source_id"].split(SEP)) - {"manual_creation"})
            for names, values in items[kind].items()
        }
        assert set(index[f"{kind}_chunks"]) - {SEP.join(names) for names in items[kind]} == set()
        for names, values in items[kind].items():
            row = index[vectors][vector_key(*names)]
            tracked = index[f"{kind}_chunks"].get(SEP.join(names), {"chunk_ids": [], "count": 0})
            assert row["content"].endswith("\n".join([*names, values.get("description", "")]))
            assert (row["source_id"], row["file_path"]) == (values["source_id"], values["file_path"])
            assert sorted(tracked["chunk_ids"]) == chunks[names]
            assert tracked["count"] == len(tracked["chunk_ids"])
            assert set(tracked["chunk_ids"]) <= set(index["text_chunks"])
    assert set(index["vdb_chunks"]) == set(index["text_chunks"])
    for store in VECTOR_STORES:
        assert all(abs(np.linalg.norm(row["vector"]) - 1) < 0.01 for row in index[store].values())
    for store, field, known in (
        ("full_entities", "entity_names", list(index["nodes"])),
        ("full_relations", "relation_pairs", list(map(list, index["edges"]))),
    ):
        assert set(index[store]) == set(index["full_docs"])
        for row in index[store].values():
            assert [entry for entry in row[field] if entry not in known] == []
            assert row["count"] == len(row[field]) == len(set(map(str, row[field])))


class Folder:
    """The graph and its stores in one working folder."""

    def __init__(self, folder="rag_storage"):
        self.folder, self.graph, self.sources = Path(folder), str(folder), None
        self.folder.mkdir(parents=True, exist_ok=True)

    def save(self, index):
        self.save_graph(index)
        self.save_stores(index)
        return self

    def load(self):
        return self.load_graph() | self.load_stores()

    def change(self, function, *arguments, **options):
        """As LightRAG would, between two of kgwork's commands."""
        function(index := self.load(), *arguments, **options)
        self.save(index)

    def exactly(self):
        """All that an undo must bring back."""
        graph = self.load_graph()
        order = [] if self.sources else list(graph["nodes"])
        return graph, order, {path.name: path.read_bytes() for path in self.folder.glob("*.json")}

    def audit(self, **options):
        return graphs.audit(self.graph, sources=self.sources, **options)

    def approved(self, *kinds, **options):
        """Every repair of these kinds by its number, as a person would; or else all in bulk."""
        run = self.audit(**options)
        chosen = {"repairs": run.repairs().query("kind in @kinds")["repair"]} if kinds else {"all": True}
        kgwork.approve(run, reviewer="test", **chosen)
        return run

    def repair(self, *kinds, **options):
        run = self.approved(*kinds, **options)
        assert graphs.skipped(graphs.apply(run, self.graph)) == {}
        return run

    def undo(self, run):
        assert graphs.skipped(graphs.undo(run, self.graph)) == {}

    def save_graph(self, index):
        network = nx.Graph()
        network.add_nodes_from(index["nodes"].items())
        network.add_edges_from((*pair, edge) for pair, edge in index["edges"].items())
        nx.write_graphml(network, self.folder / GRAPHML)

    def load_graph(self):
        network = nx.read_graphml(self.folder / GRAPHML)
        edges = {tuple(sorted(ends)): data for *ends, data in network.edges(data=True)}
        return {"nodes": dict(network.nodes(data=True)), "edges": edges}

    def save_stores(self, index):
        for name in index.keys() & {*ROW_STORES, "llm_response_cache"}:
            text = json.dumps(index[name], indent=2, ensure_ascii=False)
            (self.folder / f"kv_store_{name}.json").write_text(text, encoding="utf-8")
        for name in index.keys() & VECTOR_STORES:
            rows = [
                {"__id__": key, **row, "vector": _base64(zlib.compress(np.float16(row["vector"]).tobytes()))}
                for key, row in index[name].items()
            ]
            matrix = np.float32([row["vector"] for row in index[name].values()])
            whole = {"embedding_dim": WIDTH, "data": rows, "matrix": _base64(matrix.tobytes())}
            (self.folder / f"{name}.json").write_text(json.dumps(whole, ensure_ascii=False), encoding="utf-8")

    def load_stores(self):
        stored = {
            path.stem.removeprefix("kv_store_"): json.loads(path.read_bytes())
            for path in self.folder.glob("*.json")
        }
        for name in stored.keys() & VECTOR_STORES:
            matrix = np.frombuffer(base64.b64decode(stored[name]["matrix"]), np.float32).reshape(-1, WIDTH)
            pairs = list(zip(stored[name]["data"], matrix, strict=True))
            for row, vector in pairs:  # LightRAG reads now one copy, now the other
                assert zlib.decompress(base64.b64decode(row["vector"])) == np.float16(vector).tobytes()
            stored[name] = {row.pop("__id__"): row | {"vector": vector.tolist()} for row, vector in pairs}
        return stored


class Apart(Folder):
    """The graph in a database, and its stores in a folder."""

    def __init__(self, graph, folder="rag_storage", workspace="base"):
        super().__init__(folder)
        self.graph, self.sources, self.workspace = graph, str(folder), workspace

    def save_graph(self, index):
        graphs.empty(self.graph)
        with open_store(self.graph) as store, store.write() as transaction:
            nodes = [Node(0, (self.workspace,), node) for node in index["nodes"].values()]
            ids = dict(zip(index["nodes"], transaction.create_nodes(nodes), strict=True))
            transaction.create_relationships(
                [Relationship(0, "DIRECTED", ids[a], ids[b], edge) for (a, b), edge in index["edges"].items()]
            )

    def load_graph(self):
        nodes, facts = graphs.read(self.graph)
        assert {node.labels for node in nodes} <= {(self.workspace,)}
        names = {node.id: node.properties["entity_id"] for node in nodes}
        edges = {tuple(sorted((names[fact.start], names[fact.end]))): fact.properties for fact in facts}
        assert len(edges) == len(facts)
        return {"nodes": {names[node.id]: node.properties for node in nodes}, "edges": edges}


def _base64(raw):
    return base64.b64encode(raw).decode()
