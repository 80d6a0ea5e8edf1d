"""Time GraphCheck's GraphRAG checks and `kgwork audit` on one graph, and print what each finds."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import bare
from benchmarks.planted_graph import PLANTED, planted_graph
from devtools import neo4j_server
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store

ENTITIES = 100_000
ROUNDS = 3  # after one that warms the server up

_MODEL = {
    "document_label": "Document",
    "chunk_label": "Chunk",
    "entity_label": "__Entity__",
    "document_chunk_rel": "PART_OF",
    "document_chunk_direction": "in",
    "chunk_entity_rel": "HAS_ENTITY",
    "embedding_property": "embedding",
    "name_property": "id",
}

# For each planted fault, the check or the repair of kgwork that lists it.
_CHECKS = {
    "entities with no chunk": "entities_without_source",
    "chunks with no document": "chunks_without_document",
    "entities on such chunks": "entities_on_lost_chunks",
    "chunks with no entity": "chunks_without_entities",
    "embeddings missing": "missing_embeddings",
    "embeddings of another length": "mixed_embeddings",
    "embeddings of zeros": "zero_embeddings",
    "labels used once": "rare_types",
    "labels used once, on chunks": "labels_used_once",
    "names that differ in case": "merge",
}


def install_graphcheck() -> Path:
    folder = neo4j_server.CACHE / "graphcheck"
    if not (program := folder / "bin" / "graphcheck").exists():
        subprocess.run([os.environ.get("PYTHON312", "python3.12"), "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", "graphcheck==0.4.0"], check=True)
    return program


def configure_graphcheck(uri: str) -> None:
    """JSON is YAML too."""
    project = {
        "project": "peer",
        "checks": "checks",
        "artifacts": "out",
        "packs": {"graphrag": {"model": _MODEL}},
    }
    server = {"uri": uri, "user": "neo4j", "password_env": "NEO4J_PASSWORD", "database": "neo4j"}
    Path("graphcheck.yml").write_text(json.dumps(project))
    Path("profiles.yml").write_text(json.dumps({"default": "local", "profiles": {"local": server}}))
    Path("checks").mkdir()


def seconds_of(*command: str | Path, status: int = 0) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"{command} ended with {done.returncode}: {done.stdout}{done.stderr}")
    return time.perf_counter() - started


def print_findings(run: Path) -> None:
    summary = json.loads((run / "summary.json").read_text())
    counts = summary["findings"] | summary["repairs"]
    for fault, planted in PLANTED.items():
        name = _CHECKS[fault]
        print(f"{fault}: {planted:,} planted, {counts.pop(name):,} under kgwork's {name}")
    print("kgwork, besides:", {name: n for name, n in counts.items() if n})
    results = max(Path("out").rglob("results.json"), key=lambda file: file.stat().st_mtime)
    for check in json.loads(results.read_text())["checks"]:
        numbers = {name: n for name, n in (check["measured"] or {}).items() if isinstance(n, int | float)}
        print(f"GraphCheck, {check['id']}: {check['verdict']}", numbers)


def main() -> None:
    graphcheck, seconds = install_graphcheck(), defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as scratch,
        neo4j_server.running(heap="4g", page_cache="3g") as server,
        server.driver() as driver,
    ):
        os.chdir(scratch)
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j", KGWORK_NOTIFY_URL="")
        os.environ.update(GRAPHCHECK_TELEMETRY="0", DO_NOT_TRACK="1")
        configure_graphcheck(server.uri)
        with open_store(server.uri) as store:
            load(store, planted_graph(ENTITIES))
        audit = sys.executable, "-m", "kgwork", "audit", "--graph", server.uri, "--no-report"
        for _ in range(1 + ROUNDS):
            seconds["the bare stream"].append(bare.stream(server.uri, driver))
            seconds["graphcheck run"].append(seconds_of(graphcheck, "run", status=1))
            seconds["kgwork audit"].append(seconds_of(*audit))
            shutil.rmtree("reports")  # GraphCheck compares with no earlier run either
        once = seconds_of(*audit, "--duplicates", "--run", "last")
        medians = {name: statistics.median(taken[1:]) for name, taken in seconds.items()}
        for name, median in (medians | {"kgwork audit --duplicates": once}).items():
            print(f"{name}: {median:.1f} s, {median / medians['the bare stream']:.2f} times the stream")
        print_findings(Path("last"))


if __name__ == "__main__":
    main()
