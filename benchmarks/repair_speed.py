"""Time the whole `audit` and `apply` commands against bare reads and writes, and against the entity loop."""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import neo4j

from benchmarks import bare, entity_loop
from benchmarks.damaged_graph import damaged_graph
from devtools import neo4j_server
from kgwork._base.arrays import pages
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


def size_of(graph: str) -> tuple[int, int]:
    with open_store(graph) as store:
        info = store.info()
    return info.nodes, info.relationships


def one_round(graph: str, driver: neo4j.Driver | None) -> dict[str, float]:
    """Each command beside its bare counterpart. It leaves the graph as it was."""
    folder, flags = Path(tempfile.mkdtemp(dir=".")), ["--graph", graph, "--no-report"]
    run, figures = str(folder / "run"), {"stream": bare.stream(graph, driver)}
    figures["audit"], figures["audit MB"] = kgwork("audit", "--run", run, *flags)
    kgwork("approve", run, "--all", "--reviewer", "benchmark")
    figures["apply"], figures["apply MB"] = kgwork("apply", run, *flags)
    kgwork("audit", "--check", "--run", str(folder / "check"), *flags)
    copy, repaired = shutil.copytree(run, folder / "copy"), size_of(graph)
    figures["undo"], figures["undo MB"] = kgwork("undo", run, *flags)
    figures["writes"] = bare.write(graph, driver, copy / "journal.jsonl")
    assert size_of(graph) == repaired
    kgwork("undo", str(copy), *flags)  # which skips nothing only if the bare writes made the same changes
    shutil.rmtree(folder)
    print("  " + ", ".join(f"{name} {value:.1f}" for name, value in figures.items()), flush=True)
    return figures


def compare(graph: str, driver: neo4j.Driver | None, rounds: int) -> dict[str, float]:
    every = [one_round(graph, driver) for _ in range(rounds)]
    for ours, theirs in ("audit", "stream"), ("apply", "writes"):
        ratio = statistics.median(measured[ours] / measured[theirs] for measured in every)
        print(f"  {ours}: {ratio:.2f} times the bare {theirs}")
    return {name: statistics.median(measured[name] for measured in every) for name in every[0]}


def audit_and_apply(graph: str, *flags: str) -> float:
    """The seconds of both. It leaves the graph as it was."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        run = f"{folder}/run"
        audit = kgwork("audit", "--run", run, "--graph", graph, *flags)
        kgwork("approve", run, "--all", "--reviewer", "benchmark")
        apply = kgwork("apply", run, "--graph", graph, *flags)
        kgwork("undo", run, "--graph", graph, "--no-report")
    shown = (f"{seconds:.1f} s and {peak:.0f} MB" for seconds, peak in (audit, apply))
    print("  {}: audit {}, apply {}".format(" ".join(flags) or "by default", *shown), flush=True)
    return audit[0] + apply[0]


def time_reports(graph: str, rounds: int) -> None:
    ratios = [audit_and_apply(graph) / audit_and_apply(graph, "--no-report") for _ in range(rounds)]
    print(f"  with notebooks and report, against without: {statistics.median(ratios):.2f} times")


def first_audit(graph: str, *flags: str) -> tuple[float, float]:
    """With no earlier one to compare with."""
    shutil.rmtree("reports", ignore_errors=True)
    return kgwork("audit", "--graph", graph, "--no-report", *flags)


def time_embeddings(graph: str) -> None:
    def audits() -> tuple[float, float]:
        every = [first_audit(graph) for _ in range(3)]
        return statistics.median(seconds for seconds, _ in every), max(peak for _, peak in every)

    without, _ = audits()
    vector = [random.Random(place).uniform(-1, 1) for place in range(1_536)]
    with open_store(graph) as store:
        with store.read() as transaction:
            entities = transaction.labelled("Entity")
        for first in range(0, len(entities), 1_000):
            with store.write() as transaction:
                transaction.update_nodes(
                    {entity: {"embedding": vector} for entity in entities[first : first + 1_000]}
                )
    seconds, peak = audits()
    print(f"  with embeddings, audit {seconds:.1f} s and {peak:.0f} MB: {seconds / without:.2f} times")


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
    per_entity = (time.perf_counter() - started) / sample
    started = time.perf_counter()
    entity_loop.delete_unsourced(session)
    once += time.perf_counter() - started
    print(f"  {per_entity * 1000:.2f} ms for each of {sample:,} entities, {once:.1f} s for its bulk steps")
    return once + per_entity * len(entities)


def fill(graph: str, entities: int, named: bool = False) -> None:
    """In larger transactions than an import's, which saves minutes."""
    made, ids = damaged_graph(entities, named=named), list[int]()
    with open_store(graph, create=True) as store:
        for page in pages(len(made.nodes)):
            with store.write() as transaction:
                ids += transaction.create_nodes(made.nodes[page])
        for relationship in made.relationships:
            relationship.start, relationship.end = ids[relationship.start], ids[relationship.end]
        for page in pages(len(made.relationships), 50_000 if "://" in graph else 1_000_000):
            with store.write() as transaction:
                transaction.create_relationships(made.relationships[page])
        info = store.info()
    print(f"{info.store} {info.version}: {info.nodes:,} nodes, {info.relationships:,} relationships")


def on_neo4j(
    entities: int, rounds: int, sample: int, *, reports: bool, embeddings: bool, named: bool
) -> None:
    with neo4j_server.running(heap="4g", page_cache="3g") as server, server.driver() as driver:
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j")

        def refill(size: int) -> None:
            with driver.session(database="neo4j") as session:
                session.run("MATCH (x) CALL (x) { DETACH DELETE x } IN TRANSACTIONS OF 5000 ROWS").consume()
            fill(server.uri, size, named)

        print("To have the server compile its queries")
        refill(20_000)
        one_round(server.uri, driver)
        refill(entities)
        figures = compare(server.uri, driver, rounds)
        if reports:
            time_reports(server.uri, rounds)
        if embeddings:
            time_embeddings(server.uri)
        if sample:
            if embeddings:
                refill(entities)
            with driver.session(database="neo4j") as session:
                loop = time_loop(session, sample)
            print(
                f"  the loop: {loop:.0f} s, {loop / (figures['audit'] + figures['apply']):.1f} times as long"
            )


def embedded(entities: int, rounds: int, _: int, *, reports: bool, embeddings: bool, named: bool) -> None:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        fill(graph := f"{folder}/graph.db", entities, named)
        compare(graph, None, rounds)
        if reports:
            time_reports(graph, rounds)
        if embeddings:
            time_embeddings(graph)


def main() -> None:
    stores = {"neo4j": on_neo4j, "embedded": embedded}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=100_000)
    parser.add_argument("--stores", choices=stores, nargs="+", default=list(stores))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sample", type=int, default=5_000, help="of the loop; 0 leaves it out")
    parser.add_argument("--no-reports", dest="reports", action="store_false")
    parser.add_argument("--no-embeddings", dest="embeddings", action="store_false")
    parser.add_argument("--named", action="store_true", help="put each entity's name in its text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        os.environ.update(KGWORK_NOTIFY_URL="")
        for measure in map(stores.__getitem__, options.stores):
            chosen = {name: getattr(options, name) for name in ("reports", "embeddings", "named")}
            measure(options.entities, options.rounds, options.sample, **chosen)


if __name__ == "__main__":
    main()
