"""What planning a forget takes beside a plain audit, on folders of 20,000 entities with their caches.

The folders are those of `folder_audit`, with what makes a forget harder: entities that many chunks share,
a cached extraction for each chunk, and three levels of communities with reports.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.folder_audit import ENTITIES_PER_CHUNK, Corpus, corpus, hashed, write_graphrag, write_lightrag

SIZE, ROUNDS = 20_000, 3
SHARED_BY = 20  # chunks, for every second entity
COMMUNITY_SIZES = 1_000, 100, 10
PROMPT = "Extract the entities and relationships. " * 200


def chunks_of(entity: int) -> list[int]:
    own, count = entity // ENTITIES_PER_CHUNK, SIZE // ENTITIES_PER_CHUNK
    return [(own + 97 * step) % count for step in range(1 if entity % 2 else SHARED_BY)]


def extractions(given: Corpus) -> dict[int, list[tuple[str, ...]]]:
    lines = defaultdict(list)
    for number, (name, text, _) in enumerate(given.entities):
        for chunk in chunks_of(number):
            lines[chunk].append((name, f"{text[:100]} {hashed(number, chunk)[:6]}"))
    for start, end, text, chunk in given.facts:
        lines[chunk].append((start, end, text))
    return lines


def lightrag(root: Path) -> str:
    write_lightrag(root, SIZE)
    given, path = corpus(SIZE), root / "graph_chunk_entity_relation.graphml"
    network = nx.read_graphml(path)
    for number, (name, _, _) in enumerate(given.entities):
        network.nodes[name]["source_id"] = "<SEP>".join(f"chunk-{hashed(n)}" for n in chunks_of(number))
    nx.write_graphml(network, path)
    cache = {}
    for chunk, lines in extractions(given).items():
        rows = [
            ("entity", own[0], "thing", own[1]) if len(own) == 2 else ("relation", *own[:2], "k", own[2])
            for own in lines
        ]
        cache[f"default:extract:{hashed('e', chunk)}"] = {
            "cache_type": "extract",
            "chunk_id": f"chunk-{hashed(chunk)}",
            "return": "\n".join(map("<|#|>".join, rows)),
            "original_prompt": PROMPT + given.chunks[chunk],
        }
    (root / "kv_store_llm_response_cache.json").write_text(json.dumps(cache))
    return f"doc-{hashed(7)}"


def graphrag(root: Path) -> str:
    (output := root / "output").mkdir()
    write_graphrag(output, SIZE)
    given, entities = corpus(SIZE), pq.read_table(output / "entities.parquet").to_pylist()
    for number, row in enumerate(entities):
        row["text_unit_ids"] = list(map(hashed, chunks_of(number)))
    communities: list[dict[str, Any]] = []
    numbers: dict[tuple[int, int], int] = {}
    for level, size in enumerate(COMMUNITY_SIZES):
        for first in range(0, SIZE, size):
            parent = numbers[level - 1, first // COMMUNITY_SIZES[level - 1]] if level else -1
            numbers[level, first // size] = number = len(communities)
            members = [row["id"] for row in entities[first : first + size]]
            communities.append(
                {"id": hashed("c", number), "community": number, "parent": parent, "entity_ids": members}
            )
    reports = [
        {
            "id": hashed("r", n),
            "community": n,
            "title": f"On {n}",
            "summary": text[:400],
            "full_content": text,
        }
        for n, text in enumerate((given.chunks * 2)[: len(communities)])
    ]
    for name, rows in ("entities", entities), ("communities", communities), ("community_reports", reports):
        pq.write_table(pa.Table.from_pylist(rows), output / f"{name}.parquet")

    def keep(step: str, key: str, answer: str) -> None:
        (root / "cache" / step).mkdir(parents=True, exist_ok=True)
        response = {"choices": [{"message": {"content": answer}}]}
        (root / "cache" / step / f"{key}_v4").write_text(json.dumps({"result": {"response": response}}))

    for chunk, lines in extractions(given).items():
        cells = [
            ('"entity"', own[0], "thing", own[1]) if len(own) == 2 else ('"relationship"', *own, "1")
            for own in lines
        ]
        keep("extract_graph", hashed("e", chunk), "##".join(f"({'<|>'.join(row)})" for row in cells))
    for number, (_, text, _) in list(enumerate(given.entities))[::2]:
        keep("summarize_descriptions", hashed("s", number), text)
    for report in reports:
        keep(
            "community_reporting",
            str(report["id"]),
            json.dumps({"title": report["title"], "summary": report["summary"]}),
        )
    return "70.txt"


def seconds(root: Path, *options: str) -> float:
    """Of the whole command, with its report, and with no earlier run to compare with."""
    with tempfile.TemporaryDirectory() as scratch:
        began = time.perf_counter()
        command = [sys.executable, "-m", "kgwork", "audit", "--graph", str(root), *options]
        subprocess.run(command, cwd=scratch, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began


def main() -> None:
    print("| Folder | Plain audit | With `--forget` | With `--forget-entity` |\n|---|---|---|---|")
    for title, write in ("LightRAG", lightrag), ("GraphRAG", graphrag):
        with tempfile.TemporaryDirectory() as scratch:
            document = write(root := Path(scratch))
            asked = [], ["--forget", document], ["--forget-entity", corpus(SIZE).entities[700][0]]
            rounds = [[seconds(root, *options) for options in asked] for _ in range(ROUNDS)]
        plain, *others = map(statistics.median, zip(*rounds, strict=True))
        ratios = (f"{own:.1f} s, {own / plain:.2f} times" for own in others)
        print(f"| {title} | {plain:.1f} s | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
