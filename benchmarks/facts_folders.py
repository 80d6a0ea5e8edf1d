"""The facts of a GraphRAG or LightRAG folder, as a model extracted them."""

import json
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import pandas as pd

from kgwork._judges.claims import Claim

Fact = tuple[Claim, tuple[str, ...]]


def facts_in(folder: Path) -> Iterator[Fact]:
    """In the order of the file, each with the text of its chunks."""
    return _lightrag(folder) if any(folder.glob("*.graphml")) else _graphrag(folder)


def _graphrag(folder: Path) -> Iterator[Fact]:
    units, rows = (
        pd.read_parquet(*folder.glob(f"*{name}.parquet")) for name in ("text_units", "relationships")
    )
    text_of = dict(zip(units.id, units.text, strict=True))
    for row in rows.itertuples():
        yield (
            Claim(row.source, "RELATED", row.target, row.description),
            tuple(map(text_of.get, row.text_unit_ids)),
        )


def _lightrag(folder: Path) -> Iterator[Fact]:
    chunks = json.loads((folder / "kv_store_text_chunks.json").read_text(encoding="utf-8"))
    for start, end, edge in nx.read_graphml(folder / "graph_chunk_entity_relation.graphml").edges(data=True):
        texts = tuple(chunks[source]["content"] for source in edge["source_id"].split("<SEP>"))
        yield Claim(start, "RELATED", end, edge["description"]), texts
