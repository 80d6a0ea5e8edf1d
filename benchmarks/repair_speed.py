"""Time the whole `audit` and `apply` commands against the entity-by-entity loop, on one real Neo4j."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import neo4j

from benchmarks import entity_loop
from benchmarks.damaged_graph import damaged_graph
from devtools import neo4j_server
from kgwork._formats.load import load
from kgwork._graph.connect import open_store

WARM_UP = 10_000  # Neo4j needs this many to compile the loop's queries fully

# Linux gives a child at least the peak memory of its parent, so a small process starts the command.
MEASURE = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


def kgwork(*arguments: str) -> tuple[float, float]:
    """The command's seconds and its peak megabytes."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "kgwork", *arguments]
    started = time.perf_counter()
    peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - started, peak / (2**20 if sys.platform == "darwin" else 2**10)


def time_kgwork(graph: str, folder: Path, *, report: bool) -> float:
    """Audit, apply, check the result and undo. Returns the seconds of audit plus apply."""
    run, flags = str(folder / "run"), ["--graph", graph, *([] if report else ["--no-report"])]
    steps = {"audit": kgwork("audit", "--run", run, *flags)}
    steps["approve"] = kgwork("approve", run, "--all", "--reviewer", "benchmark")
    steps["apply"] = kgwork("apply", run, *flags)
    kgwork("audit", "--check", "--no-report", "--run", str(folder / "check"), "--graph", graph)
    steps["undo"] = kgwork("undo", run, *flags)
    repairs = json.loads(Path(run, "summary.json").read_text())["repairs"]
    print(f"  {sum(repairs.values()):,} repairs: {repairs}")
    for name, (seconds, megabytes) in steps.items():
        print(f"  {name:8}{seconds:6.1f} s {megabytes:6.0f} MB")
    return steps["audit"][0] + steps["apply"][0]


def time_loop(session: neo4j.Session, sample: int) -> float:
    """The loop's seconds for the whole graph, from a random sample of entities after a warm-up."""
    entity_loop.create_indexes(session)
    started = time.perf_counter()
    entity_loop.normalize(session)
    entities = entity_loop.entity_ids(session)
    once = time.perf_counter() - started
    chosen = random.Random(1).sample(entities, WARM_UP + sample)
    for entity in chosen[:WARM_UP]:
        entity_loop.maintain(session, entity)
    started = time.perf_counter()
    for entity in chosen[WARM_UP:]:
        entity_loop.maintain(session, entity)
    each = (time.perf_counter() - started) / sample
    started = time.perf_counter()
    entity_loop.delete_unsourced(session)
    once += time.perf_counter() - started
    print(f"  {each * 1000:.2f} ms for each of {sample:,} sampled entities, {once:.1f} s for its bulk steps")
    return once + each * len(entities)


def fill(graph: str, entities: int) -> None:
    with open_store(graph, create=True) as store:
        load(store, damaged_graph(entities))
        info = store.info()
    print(f"{info.store} {info.version}: {info.nodes:,} nodes, {info.relationships:,} relationships")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=100_000)
    parser.add_argument("--sample", type=int, default=5_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, neo4j_server.running(heap="2g") as server:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j", KGWORK_NOTIFY_URL="")
        fill(server.uri, options.entities)
        print("kgwork --no-report, with no index, on a server that has never run its queries")
        cold = time_kgwork(server.uri, Path("cold"), report=False)
        print("The same once the server has compiled them, as it has the loop's: the median of three")
        bare = statistics.median(time_kgwork(server.uri, Path(f"bare{n}"), report=False) for n in range(3))
        print("kgwork with its notebooks and report")
        full = time_kgwork(server.uri, Path("full"), report=True)
        print("The entity-by-entity loop")
        with server.driver() as driver, driver.session(database="neo4j") as session:
            loop = time_loop(session, options.sample)
        print(f"Loop: {loop:.0f} s. Audit plus apply: {bare:.1f} s, {loop / bare:.1f} times as fast.")
        print(f"The first time: {cold:.1f} s, {loop / cold:.1f} times as fast.")
        print(f"With notebooks and report: {full:.1f} s, {loop / full:.1f} times as fast.\n")
        fill("graph.db", options.entities)
        time_kgwork("graph.db", Path("embedded"), report=False)


if __name__ == "__main__":
    main()
