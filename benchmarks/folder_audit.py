"""The time and the peak memory of auditing a framework's folder in place, as the folder doubles."""

import base64
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

SIZES = 10_000, 20_000, 40_000
DIMENSIONS = 1_536
ENTITIES_PER_CHUNK, CHUNKS_PER_DOCUMENT = 10, 10


class Corpus(NamedTuple):
    chunks: list[str]  # texts
    entities: list[tuple[str, str, int]]  # each a name, a description and a chunk
    facts: list[tuple[str, str, str, int]]


def corpus(size: int) -> Corpus:
    """As many facts as entities, with descriptions of 40 words and chunks of 700."""
    rng = random.Random(size)
    vocabulary = ["".join(rng.choices("etaoinshrdlucm", k=rng.randint(3, 8))) for _ in range(20_000)]

    def words(count: int) -> str:
        return " ".join(rng.choices(vocabulary, k=count))

    entities = [(f"{words(2).title()} {n}", words(40), n // ENTITIES_PER_CHUNK) for n in range(size)]
    facts = [(name, entities[n - 1][0], words(40), chunk) for n, (name, _, chunk) in enumerate(entities)]
    return Corpus([words(700) for _ in range(size // ENTITIES_PER_CHUNK)], entities, facts)


def hashed(*parts: object) -> str:
    return hashlib.md5("".join(map(str, parts)).encode()).hexdigest()


def vectors(count: int) -> Any:
    import numpy as np

    return np.random.default_rng(count).standard_normal((count, DIMENSIONS), np.float32)


def write_lightrag(folder: Path, size: int) -> None:
    import networkx as nx

    chunks, entities, facts = corpus(size)
    keys = [f"chunk-{hashed(n)}" for n in range(len(chunks))]
    network: Any = nx.Graph()
    for name, text, chunk in entities:
        network.add_node(name, entity_id=name, entity_type="thing", description=text, source_id=keys[chunk])
    for start, end, text, chunk in facts:
        network.add_edge(start, end, weight=1.0, description=text, keywords="k", source_id=keys[chunk])
    nx.write_graphml(network, folder / "graph_chunk_entity_relation.graphml")
    rows = {
        key: {"content": text, "full_doc_id": f"doc-{hashed(n // CHUNKS_PER_DOCUMENT)}"}
        for n, (key, text) in enumerate(zip(keys, chunks, strict=True))
    }
    documents: dict[str, dict[str, str]] = {}
    for row in rows.values():
        documents.setdefault(row["full_doc_id"], {"content": ""})["content"] += row["content"]
    (folder / "kv_store_text_chunks.json").write_text(json.dumps(rows))
    (folder / "kv_store_full_docs.json").write_text(json.dumps(documents))
    embedded = {
        "chunks": [row | {"__id__": key} for key, row in rows.items()],
        "entities": [
            {"__id__": f"ent-{hashed(name)}", "entity_name": name, "content": f"{name}\n{text}"}
            for name, text, _ in entities
        ],
        "relationships": [
            {
                "__id__": f"rel-{hashed(*sorted([start, end]))}",
                "src_id": start,
                "tgt_id": end,
                "content": text,
            }
            for start, end, text, _ in facts
        ],
    }
    for table, data in embedded.items():
        matrix = vectors(len(data))
        for row, vector in zip(data, matrix, strict=True):
            row["vector"] = base64.b64encode(zlib.compress(vector.astype("<f2").tobytes(), 1)).decode()
        whole = {"embedding_dim": DIMENSIONS, "data": data, "matrix": base64.b64encode(matrix).decode()}
        (folder / f"vdb_{table}.json").write_text(json.dumps(whole))


def write_graphrag(folder: Path, size: int) -> None:
    import lancedb
    import pyarrow as pa
    import pyarrow.parquet as pq

    chunks, entities, facts = corpus(size)
    starts = range(0, len(chunks), CHUNKS_PER_DOCUMENT)
    tables: dict[str, list[dict[str, Any]]] = {
        "documents": [
            {"id": hashed("d", n), "title": f"{n}.txt", "text": "".join(chunks[n : n + CHUNKS_PER_DOCUMENT])}
            for n in starts
        ],
        "text_units": [
            {"id": hashed(n), "text": text, "document_id": hashed("d", n - n % CHUNKS_PER_DOCUMENT)}
            for n, text in enumerate(chunks)
        ],
        "entities": [
            {"id": hashed(name), "title": name, "description": text, "text_unit_ids": [hashed(chunk)]}
            | {"degree": 2, "frequency": 1}
            for name, text, chunk in entities
        ],
        "relationships": [
            {"id": hashed(start, end), "source": start, "target": end, "description": text}
            | {"combined_degree": 4, "text_unit_ids": [hashed(chunk)]}
            for start, end, text, chunk in facts
        ],
    }
    for name, rows in tables.items():
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet")
    for table, name in ("entity_description", "entities"), ("text_unit_text", "text_units"):
        column = pa.FixedSizeListArray.from_arrays(vectors(len(tables[name])).ravel(), DIMENSIONS)
        data = pa.table({"id": [row["id"] for row in tables[name]], "vector": column})
        lancedb.connect(folder / "lancedb").create_table(table, data)


def audit(folder: Path) -> tuple[float, float]:
    """The seconds and the megabytes of the whole command, report included."""
    command = [sys.executable, "-m", "kgwork", "audit", "--graph", str(folder), "--check"]
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder.parent, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"The audit of {folder} did not pass.")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def measured() -> Iterator[str]:
    for title, write in ("LightRAG", write_lightrag), ("GraphRAG", write_graphrag):
        for size in SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                (folder := Path(scratch, "graph")).mkdir()
                # Elsewhere, since the peak that the system reports of a child includes its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write, folder, size).result()
                stored = sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
                seconds, peak = audit(folder)
                yield f"| {title} | {size:,} | {stored:,.0f} MB | {seconds:.1f} s | {peak:,.0f} MB |"


if __name__ == "__main__":
    print("| Folder | Entities | On disk | Audit | Peak memory |\n|---|---|---|---|---|")
    for line in measured():
        print(line, flush=True)
