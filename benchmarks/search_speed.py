"""Time `kgwork.search` on committed graphs of 10,000 and 100,000 entities, and a scan of the larger."""

import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import kgwork
from benchmarks.commit_speed import WORDS, extraction
from devtools import neo4j_server
from kgwork._api.reading import Scope
from kgwork._api.searching import Searcher

NAME = extraction("d0", 1000)["entities"][500]["name"]
QUERIES = {
    "a name": NAME,
    "a rare word": WORDS[1],
    "two words": f"{WORDS[2]} knows",
    "a common word": "knows",
}


def time_search(graph: str, title: str, text: str, rounds: int) -> None:
    seconds, processor = [], []
    for _ in range(rounds):
        started, used = time.perf_counter(), time.process_time()
        found = Searcher(graph, Scope()).find(text, 10).counts.total()
        seconds.append(time.perf_counter() - started)
        processor.append(time.process_time() - used)
    print(
        f"  {title:16}{found:7,} found {statistics.median(seconds):6.2f} s, "
        f"{statistics.median(processor):5.2f} s of processor time, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB so far",
        flush=True,
    )


def time_searches(graph: str) -> None:
    for title, text in QUERIES.items():
        time_search(graph, title, text, 5)
    with mock.patch("kgwork._api.searching.current_words", return_value=None):
        time_search(graph, "without an index", WORDS[1], 1)


def add_documents(graph: str, first: int, last: int) -> None:
    kgwork.commit([extraction(f"d{n}", 1000) for n in range(first, last)], graph, report=False)
    print(f"{last * 1000:,} entities", flush=True)


def grow(graph: str) -> None:
    """Each step has its own process, since a child starts with its parent's peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for first, last in (0, 10), (10, 100):
            pool.submit(add_documents, graph, first, last).result()
            pool.submit(time_searches, graph).result()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        if "--neo4j" not in sys.argv:
            grow("graph.db")
            return
        with neo4j_server.running() as server:
            os.environ.update(server.environment())
            grow(server.uri)


if __name__ == "__main__":
    main()
