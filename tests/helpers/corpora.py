"""Corpora to ingest, and a server on loopback that stands in for any service."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import kgwork
from kgwork._graph.connect import open_store
from tests.helpers.graphs import read

PEOPLE = ["Ada Lovelace", "Charles Babbage", "Mary Somerville", "Alan Turing", "Grace Hopper"]


def write(files, folder="docs"):
    for name, text in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def letters(count):
    return write(
        {
            f"{n:03}.txt": f"{PEOPLE[n % 5]} wrote to {PEOPLE[(n + 1 + n // 5 % 4) % 5]} on Topic{n}."
            for n in range(count)
        }
    )


def ingest(source, graph, **options):
    return kgwork.ingest(source, graph, report=False, **options)


def outcomes(result):
    return {document["id"]: document["outcome"] for document in result["documents"]}


def reasons(result):
    return {document["id"]: document["reason"] for document in result["set_aside"]}


def labelled(graph, label):
    return [node.properties for node in read(graph)[0] if label in node.labels]


def edit_source(graph, source, **edits):
    (document,) = [node.id for node in read(graph)[0] if node.properties.get("id") == source]
    with open_store(graph) as store, store.write() as transaction:
        transaction.update_nodes({document: edits})


def names(graph):
    return sorted(entity["name"] for entity in labelled(graph, "Entity"))


def sources(graph):
    return sorted(document["id"] for document in labelled(graph, "Document"))


@contextlib.contextmanager
def started(*words):
    """A kgwork command in a process of its own, whose output goes to `.log`."""
    log = Path(f"{words[0]}-{time.monotonic_ns()}.log")
    with log.open("w") as output:
        process = subprocess.Popen([sys.executable, "-m", "kgwork", *words], stdout=output, stderr=output)
    process.log = log
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, *processes):
    deadline = time.monotonic() + 120
    while not condition():
        logs = [process.log.read_text() for process in processes]
        assert time.monotonic() < deadline, logs
        assert all(process.poll() is None for process in processes) or condition(), logs
        time.sleep(0.02)


@contextlib.contextmanager
def serving():
    """Set its `answer` to a function of a request, which gives a body, or (status, headers, body)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            size = int(self.headers.get("Content-Length", 0))
            self.json = json.loads(self.rfile.read(size)) if size else None
            server.received.append(self)
            if (answer := server.answer(self)) is None:
                return
            status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
            with contextlib.suppress(OSError):
                self.send_response(status)
                for pair in headers.items():
                    self.send_header(*pair)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
