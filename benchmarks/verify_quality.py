"""How often verify raises a false alarm, and what it misses, on folders that real models wrote.

python -m benchmarks.verify_quality [FOLDER OF THE PUBLIC DATA [NAME...]]

Each folder has one document, which is split into five. Each of those is forgotten in turn.
"""

import contextlib
import json
import logging
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

import kgwork
from kgwork._base.sentences import sentences_in
from kgwork._verify.receipt import Receipt

FOLDERS = "lightrag-nano-carol", "graphrag-dulce", "graphrag-verbs", "graphrag-legacy"
PARTS, ENTITIES, PLANTED = 5, 3, 20
GRAPH, GRAPHML = Path("graph"), "graph_chunk_entity_relation.graphml"


def table(name: str, folder: Path = GRAPH) -> Path:
    return next(folder.glob(f"*{name}.parquet"))


def split(folder: Path) -> dict[str, str]:
    """The texts of its new documents, by key."""
    is_lightrag = (folder / GRAPHML).exists()
    if is_lightrag:
        chunks = json.loads((folder / "kv_store_text_chunks.json").read_bytes())
        texts = [chunk["content"] for chunk in chunks.values()]
    else:
        units = pd.read_parquet(table("text_units", folder))
        texts = units["text"].tolist()
    keys = [f"doc-{number * PARTS // len(texts):032x}" for number in range(len(texts))]
    documents = {key: "\n".join(t for t, own in zip(texts, keys, strict=True) if own == key) for key in keys}
    if is_lightrag:
        for chunk, key in zip(chunks.values(), keys, strict=True):
            chunk["full_doc_id"] = key
        (folder / "kv_store_text_chunks.json").write_text(json.dumps(chunks))
        rows = {key: {"content": text} for key, text in documents.items()}
        (folder / "kv_store_full_docs.json").write_text(json.dumps(rows))
        return documents
    is_legacy = "document_ids" in units
    units["document_ids" if is_legacy else "document_id"] = [[key] if is_legacy else key for key in keys]
    units.to_parquet(table("text_units", folder))
    frame = pd.read_parquet(table("documents", folder)).iloc[[0] * PARTS].reset_index(drop=True)
    frame["id"], frame["title"] = list(documents), [f"part-{number}.txt" for number in range(PARTS)]
    frame["raw_content" if is_legacy else "text"] = list(documents.values())
    frame["text_unit_ids"] = [units["id"][[own == key for own in keys]].tolist() for key in documents]
    frame.to_parquet(table("documents", folder))
    return documents


def descriptions() -> dict[str, str]:
    if (GRAPH / GRAPHML).exists():
        return dict(nx.read_graphml(GRAPH / GRAPHML).nodes(data="description"))
    frame = pd.read_parquet(table("entities"))
    return dict(zip(frame["title" if "title" in frame else "name"], frame["description"], strict=True))


def put_back(old: dict[str, str]) -> None:
    if (GRAPH / GRAPHML).exists():
        network: Any = nx.read_graphml(GRAPH / GRAPHML)
        nx.set_node_attributes(network, old, "description")
        nx.write_graphml(network, GRAPH / GRAPHML)
        return
    frame = pd.read_parquet(table("entities"))
    frame["description"] = (
        frame["title" if "title" in frame else "name"].map(old).fillna(frame["description"])
    )
    frame.to_parquet(table("entities"))


def restore(folder: Path) -> None:
    shutil.rmtree(GRAPH, ignore_errors=True)
    shutil.copytree(folder, GRAPH)


def forget(**what: Any) -> kgwork.Run:
    run = kgwork.audit(GRAPH, report=False, **what)
    kgwork.approve(run, kinds=["forget"], reviewer="benchmark")
    kgwork.apply(run, allow_mass_delete=True, report=False)
    return run


def planted(run: kgwork.Run, texts: list[str]) -> int:
    """How many of these are found, each in a file of its own."""
    (folder := GRAPH / "planted").mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    receipt = kgwork.verify(run)
    shutil.rmtree(folder)
    return sum(place.count for place in receipt.places if place.place == "planted/")


def in_nodes(receipt: Receipt) -> int:
    return next(place.count for place in receipt.places if place.place.endswith("nodes"))


def alarm(receipt: Receipt) -> bool:
    if not receipt.clean:
        print(receipt, file=sys.stderr)
    return not receipt.clean


def trials(whole: Path, documents: dict[str, str]) -> Iterator[tuple[str, int, int]]:
    """Each a measure, with a count and what that is out of."""
    rng, keys = random.Random(0), list(documents)
    for key, later in zip(keys, [*keys[2:], *keys[:2]], strict=True):
        restore(whole)
        old, run = descriptions(), forget(forget=key)
        yield "False alarms, document", alarm(clean := kgwork.verify(run)), 1
        shutil.copytree(GRAPH, after := Path(f"after-{key}"))
        others = " ".join(" ".join(documents[other] for other in keys if other != key).split())
        sentences = [" ".join(sentence.split()) for sentence in sentences_in(documents[key])]
        own = [sentence for sentence in sentences if len(sentence.split()) >= 5 and sentence not in others]
        sample = rng.sample(own, min(PLANTED, len(own)))
        yield "Sentences found", planted(run, sample), len(sample)
        words = sorted({*re.findall("[a-z]{8,}", documents[key])} - {*re.findall("[a-z]+", others.lower())})
        sample = rng.sample(words, min(PLANTED, len(words)))
        yield "Long words found", planted(run, [f"It was about {word}." for word in sample]), len(sample)
        changed = [name for name, text in descriptions().items() if old.get(name) and text != old[name]]
        put_back({name: old[name] for name in changed})
        yield "Descriptions found", in_nodes(kgwork.verify(run)) - in_nodes(clean), len(changed)

        # Another part comes after the forget, with all that the real model wrote about it.
        restore(whole)
        shutil.rmtree(forget(forget=later))
        run = forget(forget=key)
        restore(after)
        yield "False alarms, later document", alarm(kgwork.verify(run)), 1
        shutil.rmtree("reports")
    restore(whole)
    text = " ".join(documents.values()).upper()
    names = [name for name in descriptions() if " " in name]
    for name in sorted(names, key=lambda name: -text.count(name.strip('"')))[:ENTITIES]:
        restore(whole)
        yield "False alarms, entity", alarm(kgwork.verify(forget(forget_entity=name))), 1
        shutil.rmtree("reports")


def measured(source: Path) -> dict[str, str]:
    counts, totals = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(source, whole := Path("whole"), copy_function=shutil.copyfile)
        whole.chmod(0o700)
        for measure, count, total in trials(whole, split(whole)):
            counts[measure] += count
            totals[measure] += total
    return {measure: f"{counts[measure]} of {totals[measure]}" for measure in sorted(totals)}


if __name__ == "__main__":
    logging.getLogger("kgwork").setLevel(logging.ERROR)
    data = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared/data"
    for number, name in enumerate(sys.argv[2:] or FOLDERS):
        row = measured((data / name).resolve())
        if number == 0:
            print(f"| Folder | {' | '.join(row)} |\n|---|{'---|' * len(row)}")
        print(f"| `{name}` | {' | '.join(row.values())} |", flush=True)
