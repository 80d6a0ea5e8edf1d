"""The notification, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import kgwork
from kgwork._apply.journal import Batch
from tests.apply.test_interruptions import fail_at
from tests.helpers.graphs import apply, approved, audit, damaged, planned, settings, undo

TOKEN = "t0ken-that-is-secret"


@pytest.fixture
def server(embedded_graph, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.received.append((self.headers["Authorization"], body))
            if server.status is None:
                ended.wait()
                return
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    damaged(embedded_graph)
    ended = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 204
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("KGWORK_NOTIFY_URL", f"http://127.0.0.1:{server.server_port}/{TOKEN}")
        monkeypatch.setenv("PLATFORM_API_TOKEN", TOKEN)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        ended.set()
        server.shutdown()
    assert [
        path for path in Path().rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ] == []


def test_each_change_is_announced_once_and_nothing_else_is(server, embedded_graph, command):
    settings("[maintain]\ngrace = 0")
    run = approved(embedded_graph)
    command("apply", run.path)
    apply(run, embedded_graph)
    undo(run, embedded_graph)
    undo(run, embedded_graph)
    Path("kgwork.toml").write_text("[maintain]\ngrace = 0")
    for _ in range(2):
        kgwork.maintain(embedded_graph, once=True)
    kgwork.export_graph("copy.json", embedded_graph)
    kgwork.import_graph("copy.json", "other.db")
    assert {header for header, _ in server.received} == {f"Bearer {TOKEN}"}
    bodies = [body for _, body in server.received]
    events = [("apply", 4), ("undo", 4), ("apply", 4), ("import", None)]
    assert [(body["event"], body.get("repairs")) for body in bodies] == events
    assert (bodies[0]["graph"], bodies[0]["run"]) == (embedded_graph, str(run.path.resolve()))


def test_an_apply_that_failed_halfway_is_announced(server, embedded_graph, monkeypatch):
    settings("batch_size = 2")
    run = approved(embedded_graph)
    fail_at(monkeypatch, Batch, 2)
    with pytest.raises(kgwork.KgworkError):
        apply(run, embedded_graph)
    assert [body["repairs"] for _, body in server.received] == [1]


@pytest.mark.parametrize(
    ("status", "variables", "logged"),
    [
        (500, {}, "answered with 500"),
        (307, {}, "answered with 307"),
        (None, {}, "ReadTimeout"),
        (204, {"KGWORK_NOTIFY_URL": TOKEN}, "MissingSchema"),
        (204, {"PLATFORM_API_TOKEN": f"{TOKEN}\nX-Other: 1"}, "ValueError"),
    ],
)
def test_a_failure_is_logged_and_stops_nothing(
    server, embedded_graph, command, monkeypatch, status, variables, logged
):
    server.status = status
    monkeypatch.setattr("kgwork._runs.notify.TIMEOUT_SECONDS", 5 if status else 0.2)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    code, printed = command("apply", approved(embedded_graph).path, "--no-report")
    assert (code, planned(audit(embedded_graph))) == (0, [])
    assert logged in printed
    assert TOKEN not in printed
    assert len(server.received) <= 1
