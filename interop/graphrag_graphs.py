"""A GraphRAG project that the rewording model indexes, with everything switched on that leaves a copy."""

import json
import shutil

import pyarrow.parquet as pq

from interop.graphs import Imported, Neo4jGraph
from interop.writers import rewording
from tests.helpers.graphrag_folders import rows_in, texts_to_embed, vectors_in

_MODEL = {"model_provider": "openai", "api_key": "none", "api_base": "${MODEL_URL}"}
SETTINGS = {
    "completion_models": {"default_completion_model": _MODEL | {"model": "gpt-4"}},
    "embedding_models": {"default_embedding_model": _MODEL | {"model": "text-embedding-3-small"}},
    "chunking": {"encoding_model": "cl100k_base"},
    "extract_claims": {"enabled": True},
    "cluster_graph": {"max_cluster_size": 4},
    "snapshots": {"graphml": True, "embeddings": True, "raw_graph": True},
    "vector_store": {"db_uri": "output/lancedb", "vector_size": rewording.DIMENSIONS},
}


class GraphRagProject(Neo4jGraph):
    def add(self, documents):
        """The first call indexes the project, and a later one updates it."""
        (self.folder / "input").mkdir(exist_ok=True)
        (self.folder / "settings.yaml").write_text(json.dumps(SETTINGS))
        for name, text in documents.items():
            (self.folder / "input" / name).write_text(text)
        self.call("index", update=(self.folder / "output").exists())

    def own_delete(self, document):
        """It has none. This is the nearest, short of indexing everything again."""
        (self.folder / "input" / document).unlink()
        self.call("index", update=True)

    def clear_cache(self):
        shutil.rmtree(self.folder / "cache")

    def content(self):
        return []  # its graph is among its files

    def stores(self):
        """Every file, by its values. LanceDB's files differ with each version, so their rows stand in."""

        def read(path):
            if path.suffix == ".parquet":
                table = pq.read_table(path)
                return str(table.schema), repr(table.to_pylist())
            return path.read_text()

        paths = {path.relative_to(self.folder): path for path in self.folder.rglob("*") if path.is_file()}
        files = {
            str(name): read(path)
            for name, path in paths.items()
            if not any(part == "lancedb" or part.startswith(".") for part in name.parts)
        }
        return files | {"lancedb": vectors_in(self.folder / "output" / "lancedb")}

    def vectors(self):
        stored, pairs = vectors_in(self.folder / "output" / "lancedb"), []
        for table, texts in texts_to_embed(rows_in(self.folder / "output")).items():
            by_id = {row["id"]: row["vector"] for row in stored[table]}
            pairs += [(text, by_id[key]) for key, text in texts]
        return pairs

    def audit(self, **options):
        return self._audit(self.folder, **options)

    def location(self, run):
        return self.folder


class ImportedGraphRag(Imported, GraphRagProject):
    pass


KINDS = {"graphrag-folder": GraphRagProject, "graphrag-imported": ImportedGraphRag}
