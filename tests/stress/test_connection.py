"""The connection to Neo4j is cut as a transaction commits, or the server is killed and started again."""

import contextlib
import random
import socket
import socketserver
import threading

import pytest

import kgwork
from devtools import neo4j_server
from tests.stress.children import REFUSED, at_work
from tests.stress.scenes import FULL, SCENES

COMMIT = bytes.fromhex("0002b0120000")  # Bolt's message, as one chunk
WRITES = (b"SET ", b"CREATE (", b"DELETE ")


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as onward:
            for connection in onward, self.request:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.is_cut = False
            back = threading.Thread(target=self.answer, args=[onward])
            back.start()
            with contextlib.suppress(OSError):
                self.ask(onward)
                self.request.shutdown(socket.SHUT_RDWR)
            with contextlib.suppress(OSError):
                onward.shutdown(socket.SHUT_RDWR)
            back.join()

    def ask(self, onward):
        has_written, self.answered = False, threading.Event()
        while data := self.request.recv(2**16):
            has_written |= any(write in data for write in WRITES)
            if has_written and data.endswith(COMMIT):
                has_written, self.server.commits = False, self.server.commits + 1
                self.is_cut = self.server.commits == self.server.cut_at
            if self.is_cut and not self.server.delivers:
                return
            onward.sendall(data)
            if self.is_cut:
                self.answered.wait(60)
                return

    def answer(self, onward):
        with contextlib.suppress(OSError):
            while data := onward.recv(2**16):
                if self.is_cut:
                    self.answered.set()
                else:
                    self.request.sendall(data)


@pytest.fixture
def relay(neo4j_graph):
    """It cuts at the commit of write number `cut_at`: before Neo4j gets it, or if it `delivers`, after."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.target, server.commits, server.cut_at = int(neo4j_graph.rpartition(":")[2]), 0, None
        server.uri, server.daemon_threads = f"bolt://127.0.0.1:{server.server_address[1]}", True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.keeps_indexes
@pytest.mark.parametrize("kind", SCENES if FULL else SCENES[:1])
def test_a_commit_to_neo4j_whose_outcome_is_unknown(relay, kind):
    scene = kind(relay.uri)

    def attempt(cut_at):
        function, *arguments = scene.prepare()
        relay.commits, relay.cut_at = 0, cut_at
        with (
            pytest.raises(kgwork.KgworkError, match="connection broke")
            if cut_at
            else contextlib.nullcontext()
        ):
            function(*arguments)
        commits, relay.cut_at = relay.commits, None
        scene.recover()
        return commits

    for number in range(1, attempt(None) + 1) if FULL else [4]:
        for relay.delivers in (False, True):
            attempt(number)


if FULL:  # each restart takes ten seconds

    @pytest.mark.parametrize("kind", SCENES)
    @pytest.mark.slow
    def test_neo4j_is_killed_and_restarted(monkeypatch, kind):
        with neo4j_server.running(brief=True) as server:
            for pair in server.environment().items():
                monkeypatch.setenv(*pair)
            scene, chance, failures = kind(server.uri), random.Random(9), 0
            for _ in range(10):
                process = at_work(scene)
                process.join(chance.uniform(0, 0.3))
                server.kill()
                process.join(120)
                assert process.exitcode in (0, REFUSED)
                failures += bool(process.exitcode)
                server.start()
                scene.recover()
                if failures == 2:
                    break
            assert failures == 2
