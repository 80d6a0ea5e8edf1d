"""The places where LightRAG keeps a graph and its stores. They too are read back without kgwork."""

import base64
import json
from collections import Counter

import networkx as nx
import numpy as np

from interop.graphs import Imported, Knowledge, Neo4jGraph


class LightRagOnNeo4j(Neo4jGraph):
    def rows(self, store):
        return json.loads((self.folder / f"kv_store_{store}.json").read_text())

    def stores(self):
        return {path.name: json.loads(path.read_text()) for path in self.folder.glob("*.json")}

    def vectors(self):
        pairs = []
        for path in self.folder.glob("vdb_*.json"):
            store = json.loads(path.read_text())
            matrix = np.frombuffer(base64.b64decode(store["matrix"]), np.float32)
            texts = [row["content"] for row in store["data"]]
            pairs += zip(texts, matrix.reshape(len(texts), -1).tolist(), strict=True)
        return pairs

    def stores_holding(self, *words):
        return {name for name, store in self.stores().items() if any(w in json.dumps(store) for w in words)}

    def ids_of(self, document):
        return [key for key, row in self.rows("full_docs").items() if row["file_path"] == document]

    def descriptions(self):
        return dict(self.cypher("MATCH (n) RETURN n.entity_id, n.description"))

    def clear_cache(self):
        self.call("clear_cache")

    def retrieved(self):
        """What LightRAG's own query finds, and the text of the chunks that it would show the model."""
        data = self.call("retrieve")
        entities = [row["entity_name"] for row in data["entities"]]
        facts = [(row["src_id"], row["tgt_id"]) for row in data["relationships"]]
        return Knowledge.of(entities, facts), sorted(row["content"] for row in data["chunks"])

    def detach_delete(self, document):
        """Its documents and chunks are no nodes, so their rows are deleted in their stead."""
        removed = set()
        for store in ("full_docs", "doc_status", "text_chunks"):
            rows = self.rows(store)
            kept = {key: row for key, row in rows.items() if row["file_path"] != document}
            (self.folder / f"kv_store_{store}.json").write_text(json.dumps(kept))
            removed |= rows.keys() - kept.keys()
        assert removed
        return sorted(removed)

    def audit(self, **options):
        return super().audit(sources=self.folder, **options)


class LightRagFolder(LightRagOnNeo4j):
    def knowledge(self):
        network = self._network()
        return Knowledge.of(network.nodes, network.edges)

    def content(self):
        network = self._network()
        edges = [(sorted(ends), data) for *ends, data in network.edges(data=True)]
        return Counter(json.dumps(element, sort_keys=True) for element in [*network.nodes(data=True), *edges])

    def descriptions(self):
        return dict(self._network().nodes(data="description"))

    def audit(self, **options):
        return self._audit(self.folder, **options)

    def location(self, run):
        return self.folder

    def _network(self):
        return nx.read_graphml(self.folder / "graph_chunk_entity_relation.graphml")


class ImportedLightRag(Imported, LightRagFolder):
    pass


class LightRagWithPostgres(LightRagOnNeo4j):
    def use(self, connection):
        self._connection = connection
        for table in self._tables():
            connection.execute(f"TRUNCATE {table}")

    def call(self, action, **arguments):
        info = self._connection.info
        login = {"host": info.host, "port": str(info.port), "user": info.user, "password": info.password}
        return super().call(action, postgres=login | {"database": info.dbname}, **arguments)

    def stores(self):
        return {
            table: dict(self._connection.execute(f"SELECT workspace || ' ' || id, t::text FROM {table} t"))
            for table in self._tables()
        }

    def vectors(self):
        tables = [table for table in self._tables() if table.startswith("lightrag_vdb_")]
        queries = (f"SELECT content, content_vector::real[] FROM {table}" for table in tables)
        return [row for query in queries for row in self._connection.execute(query)]

    def ids_of(self, document):
        query = "SELECT id FROM lightrag_doc_full WHERE doc_name = %s"
        return [key for (key,) in self._connection.execute(query, [document])]

    def detach_delete(self, document):
        tables = {"doc_full": "doc_name", "doc_status": "file_path", "doc_chunks": "file_path"}
        queries = (
            f"DELETE FROM lightrag_{table} WHERE {name} = %s RETURNING id" for table, name in tables.items()
        )
        return sorted({key for query in queries for (key,) in self._connection.execute(query, [document])})

    def audit(self, **options):
        info = self._connection.info
        return self._audit(
            self.uri, sources=f"postgresql://{info.user}@{info.host}:{info.port}/{info.dbname}", **options
        )

    def _tables(self):
        query = "SELECT tablename FROM pg_tables WHERE starts_with(tablename, 'lightrag_')"
        return [table for (table,) in self._connection.execute(query)]


KINDS = {
    "lightrag-folder": LightRagFolder,
    "lightrag-imported": ImportedLightRag,
    "lightrag-neo4j": LightRagOnNeo4j,
    "lightrag-postgres": LightRagWithPostgres,
}
