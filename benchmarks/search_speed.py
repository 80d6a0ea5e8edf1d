"""Time a search of 100,000 entities: the first, which reads the graph, and the later ones of a dashboard."""

import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import kgwork
from benchmarks.commit_speed import WORDS, extraction
from kgwork._api.reading import Scope
from kgwork._api.searching import Searcher

QUERIES = {
    "first": WORDS[0],
    "a rare word": WORDS[1],
    "two words": f"{WORDS[2]} knows",
    "a common word": "knows",
}


def time_searches(graph: str) -> None:
    searcher = Searcher(graph, Scope())
    for name, text in QUERIES.items():
        started, used = time.perf_counter(), time.process_time()
        found = searcher.find(text, 10).counts.total()
        seconds, processor = time.perf_counter() - started, time.process_time() - used
        print(f"  {name:14}{found:7,} found {seconds:6.2f} s, {processor:5.2f} s of processor time")
    print(f"  {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB at most")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        kgwork.commit([extraction(f"d{n}", 1000) for n in range(100)], "graph.db", report=False)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:  # for its own memory
            pool.submit(time_searches, "graph.db").result()


if __name__ == "__main__":
    main()
