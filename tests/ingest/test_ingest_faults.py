"""An ingest is killed, interrupted or shared among workers, and the graph comes out the same."""

import contextlib
import signal
import threading
from pathlib import Path

import pytest

from devtools import postgres_server
from devtools.neo4j_server import free_port
from kgwork._runs.folder import read_state
from tests.conftest import unavailable
from tests.helpers.corpora import (
    PEOPLE,
    ingest,
    letters,
    outcomes,
    reasons,
    sources,
    started,
    wait_until,
    write,
)
from tests.helpers.extractions import assert_clean, undated
from tests.helpers.graphs import content, undo
from tests.ingest.test_extractors import example_logic

DOCUMENTS = 24
OPTIONS = ("--extractor", "api", "--names", "names.csv")


@pytest.fixture
def scoring(service, monkeypatch):
    """It holds the first call for the document `held`, so that a kill comes at a known point."""

    def score(request):
        if request.json.get("docId") == service.held:
            service.held = None
            service.reached.set()
            released.wait()
        ends = [
            {"id": mention["id"], "name": mention["value"]} for mention in request.json.get("mentions", ())
        ]
        pairs = [{"entity1": ends[0], "entity2": end} for end in ends[1:]]
        return {"relations": [pair | {"relation": "to", "score": 1, "modelVersion": "1"} for pair in pairs]}

    released = threading.Event()
    service.answer, service.held, service.reached = score, "", threading.Event()
    monkeypatch.setenv("KGWORK_SCORING_URL", service.url)
    Path("names.csv").write_text("\n".join(["name", *PEOPLE]))
    ingest(letters(DOCUMENTS), "unbroken.db", extractor="api", names="names.csv")
    monkeypatch.setenv("KGWORK_NOTIFY_URL", f"{service.url}/notify")
    service.held = "013.txt"
    yield service
    released.set()


def notices(service):
    return [request.json["sources"] for request in service.received if request.path == "/notify"]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.stress
def test_a_restart_gives_the_graph_of_an_unbroken_run(scoring, command, number):
    words = ["ingest", "docs", "--graph", "graph.db", *OPTIONS]
    with started(*words, "--run", "first") as process:
        wait_until(scoring.reached.is_set, process)
        assert "is ingesting this corpus" in command(*words)[1]
        assert f"of {DOCUMENTS} documents done" in command("status")[1]
        process.send_signal(number)
        assert process.wait() == (1 if number == signal.SIGTERM else -number)
    assert (len(sources("graph.db")), "half ingested" in command("status")[1]) == (13, True)
    assert "to finish it" in command("purge", "first")[1]

    Path("names.csv").write_text("name\nSomebody Else")  # a resumed run keeps the names that it began with
    status, said = command(*words, *(["--run", "second"] if number == signal.SIGTERM else []))
    assert (status, f"({DOCUMENTS} new)" in said, notices(scoring)) == (0, True, [DOCUMENTS])
    assert undated("graph.db") == undated("unbroken.db")
    assert ("No run waits" in command("status")[1], list(Path().rglob("queue.db*"))) == (True, [])


def test_a_restart_goes_by_the_corpus_and_the_graph_as_they_are_now(embedded_graph):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingest(letters(3), embedded_graph, progress=interrupt)
    write({"000.txt": "We met Another Name.", "new.txt": "We met New Name."})
    assert outcomes(ingest("docs", embedded_graph)) == {
        "000.txt": "replaced",
        **dict.fromkeys(["001.txt", "002.txt", "new.txt"], "new"),
    }
    with pytest.raises(KeyboardInterrupt):
        ingest("docs", embedded_graph, reprocess=True, progress=interrupt, run="cut")
    assert ingest("docs", embedded_graph)["unchanged"] == 4
    assert (read_state(Path("cut")).stage, list(Path().rglob("queue.db*"))) == ("stopped", [])


@pytest.mark.slow
@pytest.mark.stress
def test_a_document_that_kills_its_process_is_set_aside(embedded_graph):
    crash = """
import os, time
Abstracts.get_sentence_entities = lambda _, text: time.sleep(0.5) or ("BARD1" in text and os._exit(9)) or []
Abstracts.get_scoring = lambda *_: time.sleep(0.5) or {"relations": []}
"""
    Path("genes.py").write_text(example_logic() + crash)
    for _ in range(4):  # twice beside the other, and twice alone
        with started("ingest", "genes.py", "--graph", embedded_graph, "--concurrency", "2") as process:
            assert process.wait() == 9, process.log.read_text()
    done = ingest("genes.py", embedded_graph)
    assert "process died" in reasons(done)["abstracts/1"]
    assert outcomes(done) == {"abstracts/2": "new"}


@pytest.mark.slow
def test_a_schedule_picks_up_what_is_new(embedded_graph):
    with started("ingest", letters(1), "--graph", embedded_graph, "--interval", "0.2") as process:
        wait_until(lambda: "1 unchanged" in process.log.read_text(), process)
        letters(2)
        wait_until(lambda: "2 unchanged" in process.log.read_text(), process)
        process.terminate()
        assert (process.wait(), len(sources(embedded_graph))) == (0, 2)


@pytest.mark.stress
@pytest.mark.keeps_indexes
def test_two_workers_finish_although_one_is_killed(neo4j_graph, scoring, monkeypatch):
    if not postgres_server.programs():
        unavailable("the tests of workers need PostgreSQL")
    with postgres_server.running() as url:
        monkeypatch.setenv("KGWORK_QUEUE_URL", url)
        graph = ("--graph", neo4j_graph)
        with (
            started("worker", *graph) as first,
            started("ingest", "docs", *graph, *OPTIONS, "--workers-only", "--run", "shared") as run,
        ):
            wait_until(scoring.reached.is_set, first, run)
            with started("worker", *graph) as second:
                wait_until(lambda: "023.txt: new" in second.log.read_text(), first, second, run)
                assert "has died" not in second.log.read_text()
                first.kill()
                wait_until(lambda: run.poll() is not None, second)
                second.terminate()
                assert (run.returncode, second.wait()) == (0, 0), run.log.read_text()
                assert "A worker has died" in second.log.read_text()
    assert (undated(neo4j_graph), notices(scoring)) == (undated("unbroken.db"), [DOCUMENTS])
    assert_clean(neo4j_graph)
    monkeypatch.delenv("KGWORK_QUEUE_URL")  # the run's folder has all that its undo needs
    assert (len(undo("shared", neo4j_graph)), content(neo4j_graph)) == (DOCUMENTS, {})
    password = url.split(":")[2].split("@")[0].encode()
    assert not any(password in file.read_bytes() for file in Path().rglob("*") if file.is_file())


@pytest.mark.slow
@pytest.mark.stress
def test_a_worker_that_loses_postgresql_in_a_batch_exits(embedded_graph, scoring, monkeypatch):
    if not postgres_server.programs():
        unavailable("the tests of workers need PostgreSQL")
    graph = ("--graph", embedded_graph)
    with contextlib.ExitStack() as stack:
        with postgres_server.running() as url:
            monkeypatch.setenv("KGWORK_QUEUE_URL", url)
            worker = stack.enter_context(started("worker", *graph))
            run = stack.enter_context(started("ingest", "docs", *graph, *OPTIONS, "--workers-only"))
            wait_until(scoring.reached.is_set, worker, run)
        for process in worker, run:
            assert process.wait(timeout=120) == 1
            assert "The queue in PostgreSQL cannot be used" in process.log.read_text().splitlines()[-1]


@pytest.mark.parametrize(
    "address", ["postgresql://me:secret@127.0.0.1:{}/queue", "mysql://me:secret@127.0.0.1:{}/q"]
)
@pytest.mark.parametrize("words", [("worker",), ("ingest", "docs")])
def test_a_queue_that_cannot_be_reached_is_a_plain_error(
    embedded_graph, command, monkeypatch, address, words
):
    letters(1)
    monkeypatch.setenv("KGWORK_QUEUE_URL", address.format(free_port()))
    status, said = command(*words, "--graph", embedded_graph)
    assert (status, said.count("\n"), "secret" in said, "postgresql" in said.lower()) == (1, 1, False, True)
