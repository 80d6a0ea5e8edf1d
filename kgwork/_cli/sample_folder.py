"""The demo's data: a LightRAG working folder of a made-up shipyard, with one document that must go."""

import hashlib
from pathlib import Path

import numpy as np

from kgwork._base.deferred import nx
from kgwork._base.sentences import words_in
from kgwork._frameworks.companions.protocol import Item
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.companions import vector_row
from kgwork._frameworks.lightrag.files import JsonRow
from kgwork._frameworks.lightrag.graphml import GraphmlGraph, graphml_bytes

FORGOTTEN, SECRET, ENTITY = "incident.txt", "cracked", "Petrel"
_WIDTH = 64
# By document, each sentence with the two entities that it relates.
_DOCUMENTS = {
    "fleet.txt": [
        ("Norvik Yard", "Petrel", "Norvik Yard built the ferry Petrel."),
        ("Petrel", "Skarra", "Petrel sails to Skarra twice a day."),
        ("Norvik Yard", "Fulmar", "Norvik Yard built the tug Fulmar."),
        ("Fulmar", "Ostby", "Fulmar works in the harbour of Ostby."),
    ],
    "suppliers.txt": [
        ("Brenn Steel", "Norvik Yard", "Brenn Steel rolls plates for Norvik Yard."),
        ("Brenn Steel", "Ostby", "Brenn Steel has its mill in Ostby."),
        ("Tarn Motors", "Fulmar", "Tarn Motors made the engines of Fulmar."),
        ("Tarn Motors", "Skarra", "Tarn Motors keeps a depot on Skarra."),
    ],
    "routes.txt": [
        ("Skua", "Ostby", "The freighter Skua loads in Ostby."),
        ("Skua", "Skarra", "Skua carries timber to Skarra."),
        ("Lunde Line", "Skua", "Lunde Line owns Skua."),
        ("Lunde Line", "Ostby", "Lunde Line has its office in Ostby."),
    ],
    FORGOTTEN: [("Petrel", "Quillon Surveyors", "Quillon Surveyors found that Petrel has a cracked keel.")],
}
# What the model made up: it cites the document, which does not say it.
_INVENTED = {"routes.txt": [("Lunde Line", "Polar Freight", "Lunde Line belongs to Polar Freight.")]}
# As a model would sum the documents up: in other words, and with no sign of which said what.
_SUMMARY = "A ferry from Norvik Yard that serves Skarra, although a survey showed its keel to be cracked."


def write_sample_folder(folder: Path) -> None:
    network: GraphmlGraph = nx.Graph()
    stores: dict[str, dict[str, JsonRow]] = {
        name: {} for name in (files.FULL_DOCS, files.DOC_STATUS, files.TEXT_CHUNKS)
    }
    for file, facts in _DOCUMENTS.items():
        text = " ".join(sentence for *_, sentence in facts)
        document = f"doc-{hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()}"
        chunk = f"{document}-chunk-000"
        stores[files.FULL_DOCS][document] = {"content": text, "file_path": file}
        stores[files.DOC_STATUS][document] = {
            "status": "processed",
            "chunks_list": [chunk],
            "file_path": file,
        }
        stores[files.TEXT_CHUNKS][chunk] = {"content": text, "full_doc_id": document, "file_path": file}
        for start, end, sentence in (*facts, *_INVENTED.get(file, ())):
            given = {"description": sentence, "source_id": chunk, "file_path": file}
            network.add_edge(start, end, weight=1.0, keywords="shipping", **given)
            for name in start, end:
                node = network.nodes[name]
                parts = {
                    key: [*node.get(key, "").split(rows.SEPARATOR), value] for key, value in given.items()
                }
                node |= {
                    key: rows.SEPARATOR.join(filter(None, dict.fromkeys(own))) for key, own in parts.items()
                }
                node |= {"entity_id": name, "entity_type": "thing"}
    network.nodes[ENTITY]["description"] = _SUMMARY
    answer = {
        "cache_type": "query",
        "original_prompt": "Is Petrel safe?",
        "return": "No. Its keel is cracked.",
    }
    stores[files.MODEL_CACHE] = {"hybrid:query:0": answer}

    items = {
        files.CHUNK_VECTORS: [
            Item((rows.CHUNK,), row | {"id": key}) for key, row in stores[files.TEXT_CHUNKS].items()
        ],
        files.ENTITY_VECTORS: [Item((), values) for _, values in network.nodes(data=True)],
        files.FACT_VECTORS: [
            Item((rows.FACT,), values, (network.nodes[start], network.nodes[end]))
            for start, end, values in network.edges(data=True)
        ],
    }
    folder.mkdir()
    (folder / files.GRAPH).write_bytes(graphml_bytes(network))
    for name, store in stores.items():
        (folder / name).write_bytes(files.rows_bytes(store))
    for name, own in items.items():
        vectors = [(row, _embedded(text)) for text, row in map(vector_row, own)]
        (folder / name).write_bytes(files.vectors_bytes({"embedding_dim": _WIDTH}, vectors))


def _embedded(text: str) -> bytes:
    """Texts that share words get near vectors."""
    hashes = [np.frombuffer(hashlib.sha512(word.encode()).digest(), np.int8) for word in words_in(text)]
    vector = np.mean(hashes, axis=0)
    return bytes((vector / np.linalg.norm(vector)).astype("<f4"))
