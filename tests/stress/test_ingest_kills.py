"""kill -9 of an ingest, its workers and its undo at random moments. Then the undo restores the graph."""

import contextlib
import random
import time
from pathlib import Path

import pytest

from devtools import postgres_server
from tests.conftest import unavailable
from tests.helpers.corpora import PEOPLE, ingest, letters, sources, started, wait_until, write
from tests.helpers.graphs import content, skipped, undo
from tests.ingest.test_ingest_undo import marks
from tests.stress.children import journal_size

pytestmark = [pytest.mark.keeps_indexes, pytest.mark.stress, pytest.mark.slow]

ROUNDS = 4
DOCUMENTS = 150


@pytest.fixture
def before(graph):
    """The ingests to come replace some documents, and add others that share their entities."""
    Path("names.csv").write_text("\n".join(["name", *PEOPLE]))
    ingest(write({f"{n:03}.txt": f"{PEOPLE[n % 5]} was here." for n in range(20)}), graph, names="names.csv")
    letters(DOCUMENTS)
    return content(graph)


def until_it_writes(run, process, *others):
    size = journal_size(run)
    wait_until(lambda: process.poll() is not None or journal_size(run) > size + 5_000, *others)


def assert_undone(run, graph, before, chance):
    """By an undo that is killed too."""
    with started("undo", str(run), "--graph", graph) as process:
        until_it_writes(run, process)
        time.sleep(chance.uniform(0, 0.1))
    assert (skipped(undo(run, graph)), content(graph), marks(graph)) == ({}, before, [])


def test_kills_of_an_ingest(graph, before):
    chance = random.Random(9)
    for number in range(ROUNDS):
        run = Path(f"run-{number}")
        words = ["ingest", "docs", "--graph", graph, "--run", str(run), "--concurrency", "2"]
        for _ in range(3):
            with started(*words) as process:
                until_it_writes(run, process)
                time.sleep(chance.uniform(0, 0.1))
        print(f" {len(sources(graph))} documents after three kills")
        if number % 2:
            ingest("docs", graph, run=run)
        assert_undone(run, graph, before, chance)


def test_kills_of_workers_and_of_their_ingest(graph, before, monkeypatch):
    if not postgres_server.programs():
        unavailable("the tests of workers need PostgreSQL")
    chance = random.Random(9)
    with postgres_server.running() as url, contextlib.ExitStack() as stack:
        monkeypatch.setenv("KGWORK_QUEUE_URL", url)
        for number in range(ROUNDS):
            run = Path(f"run-{number}")
            words = ["ingest", "docs", "--graph", graph, "--run", str(run), "--workers-only"]
            workers = [stack.enter_context(started("worker", "--graph", graph)) for _ in range(2)]
            for victim in range(2):
                with started(*words) as process:
                    until_it_writes(run, process, *workers)
                    time.sleep(chance.uniform(0, 0.3))
                    workers[victim].kill()
                workers[victim] = stack.enter_context(started("worker", "--graph", graph))
            print(f" {len(sources(graph))} documents after four kills")
            if number % 2:
                ingest("docs", graph, run=run, workers_only=True)
                assert len(sources(graph)) == DOCUMENTS
            assert_undone(run, graph, before, chance)  # while the workers are at it
            for worker in workers:
                worker.terminate()
                worker.wait()
            assert content(graph) == before
