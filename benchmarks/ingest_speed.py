"""Time `kgwork ingest` against a plain loop over the same steps, and against its own second run and undo."""

import argparse
import itertools
import operator
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from devtools import neo4j_server
from kgwork._apply.commits import Commit
from kgwork._commit.opening import open_for_commits
from kgwork._graph.connect import open_store
from kgwork._graph.store import Store
from kgwork._ingest.corpus.listing import Period, list_files
from kgwork._ingest.extractors.known_names import names_in_table
from kgwork._ingest.job import Job
from kgwork._ingest.processing import process, tools_for
from kgwork._ingest.structure.domain import Domain
from kgwork._matching.records import Matching

_FORMATS = {
    "txt": "{title}\n\n{body}",
    "md": "# {title}\n\n{body}",
    "html": "<title>{title}</title><nav>Home</nav><article><h1>{title}</h1><p>{body}</p></article>",
}


def write_corpus(documents: int, sentences: int) -> None:
    """Each sentence has two of 5,000 names. The 500 that are known make half of the mentions."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucm", k=rng.randint(4, 9))) for _ in range(20_000)]
    names = [" ".join(rng.sample(words, 2)).title() for _ in range(5_000)]
    Path("names.csv").write_text("name,type\n" + "".join(f"{name},Person\n" for name in names[:500]))
    Path("corpus").mkdir(exist_ok=True)

    def sentence() -> str:
        return f"{rng.choice(names[:500])} {' '.join(rng.sample(words, 8))} {rng.choice(names[500:])}."

    for number in range(documents):
        suffix, layout = list(_FORMATS.items())[number % len(_FORMATS)]
        body = " ".join(sentence() for _ in range(sentences))
        Path(f"corpus/{number}.{suffix}").write_text(layout.format(title=f"note {number}", body=body))


def without_journal(store: Store, commit: Commit) -> None:
    with store.write() as transaction:
        transaction.take_turn()
        commit(transaction, itertools.count())


def plain_loop(graph: str) -> None:
    """No queue, no run folder, no journal and no start-up."""
    corpus = Path("corpus").resolve()
    job = Job(
        corpus="corpus",
        location=str(corpus),
        kind="folder",
        rescore=False,
        extractor="names",
        model=None,
        timeout=1,
        domain=Domain(),
        known=names_in_table(Path("names.csv")),
        matching=Matching(),
        verdicts=[],
        protect=(),
        embedding_model=None,
    )
    tools = tools_for(job)
    with open_for_commits(graph) as store:
        for item in list_files(corpus, corpus, Period(), ()).items:
            assert process(tools, store, item, without_journal).outcome == "new"


def kgwork(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "kgwork", *words], check=True, stdout=subprocess.DEVNULL)


def ingest(graph: str) -> None:
    kgwork("ingest", "corpus", "--names", "names.csv", "--graph", graph)


def undo(graph: str) -> None:
    (journal,) = Path("reports").glob("*/journal.jsonl")
    kgwork("undo", str(journal.parent), "--graph", graph)


class Timed(NamedTuple):
    seconds: float
    processor: float  # of this process and its commands, so without Neo4j's
    size: tuple[int, int]  # of the graph afterwards


def timed(work: Callable[[str], None], graph: str) -> Timed:
    started, used = time.perf_counter(), sum(os.times()[:4])
    work(graph)
    seconds, processor = time.perf_counter() - started, sum(os.times()[:4]) - used
    with open_store(graph) as store:
        return Timed(seconds, processor, (store.info().nodes, store.info().relationships))


def compare(title: str, empty: Callable[[], str], rounds: int) -> None:
    """The two take turns, so that other work on the machine slows both alike."""
    loops, ingests = [], []
    for _ in range(rounds):
        shutil.rmtree("reports", ignore_errors=True)
        loops.append(timed(plain_loop, empty()))
        ingests.append(timed(ingest, graph := empty()))
    megabytes = sum(journal.stat().st_size for journal in Path("reports").glob("*/journal.jsonl")) / 1e6
    second, undone = timed(ingest, graph), timed(undo, graph)
    (size,) = {one.size for one in (*loops, *ingests, second)}
    assert undone.size == (0, 0)
    print(f"{title}: {size[0]:,} nodes, {size[1]:,} relationships, a journal of {megabytes:.0f} MB")
    for clock in "seconds", "processor":
        loop, first = ([getattr(one, clock) for one in times] for times in (loops, ingests))
        ratios = sorted(map(operator.truediv, first, loop))
        print(
            f"  {clock}: loop {statistics.median(loop):.1f}, ingest {statistics.median(first):.1f}, "
            f"{statistics.median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f}); "
            f"second run {getattr(second, clock):.2f}, undo {getattr(undone, clock):.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--embedded-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        os.environ.update(KGWORK_NOTIFY_URL="", KGWORK_QUEUE_URL="")
        for sentences in (2, 10):
            write_corpus(options.documents, sentences)
            compare(
                f"Embedded, {sentences} sentences each",
                lambda: tempfile.mkdtemp(dir=".") + "/graph.db",
                options.rounds,
            )
        if options.embedded_only:
            return
        with neo4j_server.running(heap="2g") as server, server.driver() as driver:
            os.environ.update(server.environment(), NEO4J_DATABASE="neo4j")

            def empty() -> str:
                driver.execute_query("MATCH (x) DETACH DELETE x", database_="neo4j")
                return server.uri

            plain_loop(empty())  # warms the server up
            compare(f"Neo4j {neo4j_server.VERSION}, 10 sentences each", empty, options.rounds)


if __name__ == "__main__":
    main()
