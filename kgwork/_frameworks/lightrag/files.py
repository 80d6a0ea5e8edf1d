"""The files of a LightRAG working folder: their names, and the JSON of its row and vector stores."""

import base64
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from kgwork._base.errors import KgworkError, counted

JsonRow = dict[str, Any]

GRAPH = "graph_chunk_entity_relation.graphml"
FULL_DOCS = "kv_store_full_docs.json"
DOC_STATUS = "kv_store_doc_status.json"
FULL_ENTITIES = "kv_store_full_entities.json"
FULL_RELATIONS = "kv_store_full_relations.json"
TEXT_CHUNKS = "kv_store_text_chunks.json"
ENTITY_CHUNKS = "kv_store_entity_chunks.json"
RELATION_CHUNKS = "kv_store_relation_chunks.json"
CHUNK_VECTORS = "vdb_chunks.json"
ENTITY_VECTORS = "vdb_entities.json"
FACT_VECTORS = "vdb_relationships.json"
MODEL_CACHE = "kv_store_llm_response_cache.json"
PARSE_CACHE = "kv_store_parse_cache.json"  # of RAG-Anything
NANO_REPORTS = "kv_store_community_reports.json"
# The rows of each FAISS index, by the store whose place it takes.
FAISS = {
    CHUNK_VECTORS: "faiss_index_chunks.index.meta.json",
    ENTITY_VECTORS: "faiss_index_entities.index.meta.json",
    FACT_VECTORS: "faiss_index_relationships.index.meta.json",
}

CACHES = frozenset({MODEL_CACHE, PARSE_CACHE, NANO_REPORTS})  # only a forget reads them
DOCUMENT_STORES = (FULL_DOCS, DOC_STATUS, FULL_ENTITIES, FULL_RELATIONS)
ROW_STORES = (*DOCUMENT_STORES, TEXT_CHUNKS, ENTITY_CHUNKS, RELATION_CHUNKS)
VECTOR_STORES = (CHUNK_VECTORS, ENTITY_VECTORS, FACT_VECTORS)
FILES = frozenset({GRAPH, *ROW_STORES, *VECTOR_STORES})

SECOND_COPY = "vector"  # of the vector, in its row
REBUILD_VECTORS = "python -m lightrag.tools.rebuild_vdb"
_FLOAT32_BYTES = 4
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_rows(path: Path) -> dict[str, JsonRow]:
    rows = _read_object(path)
    for key, row in rows.items():
        if not isinstance(row, dict):
            raise _broken(path, f"the row {key!r} is not a JSON object")
    return rows


def read_vectors(path: Path) -> tuple[JsonRow, list[tuple[JsonRow, bytes]]]:
    """The file's other fields, and each row of `data` with its row of `matrix`."""
    content = _read_object(path)
    rows, width = content.get("data"), content.get("embedding_dim")
    if not isinstance(rows, list) or not all(isinstance(row, dict) and "__id__" in row for row in rows):
        raise _broken(path, "its data is not a list of rows that each have an __id__")
    if type(width) is not int or width < 1:
        raise _broken(path, "its embedding_dim is not a positive number")
    try:
        matrix = base64.b64decode(content["matrix"], validate=True)
    except (KeyError, TypeError, ValueError) as error:
        raise _broken(path, "its matrix is not base64 text") from error
    require_matrix(path, len(rows), width, len(matrix))
    size = width * _FLOAT32_BYTES
    vectors = [matrix[first : first + size] for first in range(0, len(matrix), size)]
    return content | {"data": [], "matrix": ""}, list(zip(rows, vectors, strict=True))


def require_matrix(path: Path, rows: int, width: int, length: int) -> None:
    if length != rows * width * _FLOAT32_BYTES:
        vectors = length / max(width * _FLOAT32_BYTES, 1)
        raise KgworkError(
            f"{path} has {counted(rows, 'row')}, but a matrix of {vectors:g} vectors. "
            f"Restore it, or rebuild it with `{REBUILD_VECTORS}`."
        )


def rows_bytes(rows: dict[str, JsonRow]) -> bytes:
    return json.dumps(rows, indent=2, ensure_ascii=False).encode()


def vectors_bytes(header: JsonRow, rows: list[tuple[JsonRow, bytes]]) -> bytes:
    matrix = base64.b64encode(b"".join(vector for _, vector in rows)).decode()
    return json.dumps(
        header | {"data": [row for row, _ in rows], "matrix": matrix}, ensure_ascii=False
    ).encode()


def untouched_stores(folder: Path) -> set[str]:
    """The files that may hold text or vectors, but that no graph carries."""
    patterns = "kv_store_*", "vdb_*", "faiss_index_*"
    return {path.name for pattern in patterns for path in folder.glob(pattern)} - FILES


def _read_object(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        # LightRAG reads a blank file as an empty store.
        content = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        if _ESCAPED_SURROGATE.search(text):
            json.dumps(content, ensure_ascii=False).encode()
    except UnicodeDecodeError as error:
        raise _broken(path, "it is not UTF-8 text") from error
    except UnicodeEncodeError as error:
        raise _broken(path, "it holds half of a surrogate pair, which a graph cannot store") from error
    except (ValueError, RecursionError) as error:
        raise _broken(path, f"it is not valid JSON ({error})") from error
    if not isinstance(content, dict):
        raise _broken(path, "it is not a JSON object")
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is used twice")
    return content


def _broken(path: Path, cause: str) -> KgworkError:
    return KgworkError(f"{path} cannot be read: {cause}. Correct it, or restore it.")
