"""A real Neo4j that is short of memory, drops a connection, or refuses an account."""

import contextlib
import socket
import socketserver
import threading

import neo4j
import pytest

import kgwork
from devtools import neo4j_server
from kgwork._graph.connect import open_store
from kgwork._graph.model import Lookup
from kgwork._graph.neo4j.channels import Channel
from kgwork._graph.neo4j.errors import MEMORY_LIMITS, code_of
from tests.conftest import unavailable
from tests.helpers.graphs import apply, approved, audit, content, damaged, planned, skipped, undo

ENTITIES, ORPHANS, SPOKES = 12_000, 1_200, 60_000


@pytest.fixture(scope="module")
def _small_server():
    """Each transaction may use 16 MiB. The graph has long texts, and a hub that no one read can hold."""
    if missing := neo4j_server.missing_tools():
        unavailable(f"the Neo4j tests need {' and '.join(missing)}")
    with (
        neo4j_server.running(brief=True, settings="db.memory.transaction.max=16m\n") as server,
        server.driver() as driver,
        driver.session() as session,
    ):
        session.run("CREATE (:Document {id: 'd'}), (:Hub {id: 'hub'})").consume()
        for count, created in (
            (ENTITIES, "(:Entity {id: 'e' + n, name: 'E' + n, `[a]`: $live})-[:SOURCE]->(d)"),
            (ORPHANS, "(:Entity {id: 'o' + n, `[a]`: $dead, text: $long + n})"),
            (SPOKES, "(hub)-[:SPOKE {n: n}]->(d)"),
        ):
            session.run(
                f"""MATCH (d:Document), (hub:Hub) UNWIND range(1, $count) AS n
                CALL (n, d, hub) {{ CREATE {created} }} IN TRANSACTIONS OF 100 ROWS""",
                count=count,
                live='[{"value": "%s", "source_id": "doc://d"}]' % ("word " * 200),
                dead='[{"source_id": "doc://gone"}]',
                long="word " * 4_000,
            ).consume()
        yield server


@pytest.fixture
def small(_small_server, monkeypatch):
    for pair in _small_server.environment().items():
        monkeypatch.setenv(*pair)
    return _small_server.uri


@pytest.fixture
def refused(monkeypatch):
    """For each query that ran out of memory, whether it was in a write."""
    in_a_write, send = [], Channel.send

    def noting(channel, query, parameters):
        try:
            return send(channel, query, parameters)
        except neo4j.exceptions.Neo4jError as error:
            in_a_write.extend([type(channel) is Channel] * (code_of(error) in MEMORY_LIMITS))
            raise

    monkeypatch.setattr(Channel, "send", noting)
    return in_a_write


@pytest.mark.stress
def test_an_audit_its_apply_and_its_undo_keep_within_a_memory_limit(small, refused):
    original = content(small)
    assert original.total() == 2 + 2 * ENTITIES + ORPHANS + SPOKES
    refused.clear()
    run = approved(small)
    assert set(refused) == {False}
    assert run.summary["examined"]["entities"] == ENTITIES + ORPHANS
    assert planned(run) == sorted(("delete", f"o{n + 1}") for n in range(ORPHANS))
    assert (skipped(apply(run, small)), True in refused) == ({}, True)
    assert (skipped(undo(run, small)), content(small)) == ({}, original)


@pytest.mark.stress
def test_the_relationships_of_one_node_are_read_in_parts(small, refused):
    with open_store(small) as store, store.read() as transaction:
        (hub,), (document,) = transaction.labelled("Hub"), transaction.labelled("Document")
        for read, others in (
            (lambda: transaction.relationships_at([hub, document]), ENTITIES),
            (lambda: transaction.relationships_from([hub], "SPOKE"), 0),
            (lambda: transaction.relationships_between([(hub, document)]), 0),
        ):
            refused.clear()
            numbers = sorted(relationship.properties.get("n", 0) for relationship in read())
            assert refused
            assert numbers == [0] * others + list(range(1, SPOKES + 1))
        keys = [f"e{n + 1}" for n in range(300_000)]
        assert len(transaction.find(Lookup("Entity", "id"), keys)) == ENTITIES


@pytest.mark.stress
def test_a_read_that_cannot_be_made_smaller_is_explained(small, monkeypatch):
    monkeypatch.setattr("kgwork._graph.neo4j.channels.RETRY_SECONDS", 0.2)
    with (
        open_store(small) as store,
        pytest.raises(kgwork.KgworkError, match=r"too little memory.*db\.memory\.transaction\.max"),
        store.read() as transaction,
    ):
        transaction.run("MATCH (x:Entity) RETURN collect([x.text, x.`[a]`])")


def failing(monkeypatch, code, message, when):
    """An error of a cluster, an Enterprise server or a newer one, as the driver raises it."""
    send = Channel.send

    def send_or_fail(channel, query, parameters):
        if when(query, parameters):
            raise neo4j.exceptions.Neo4jError._hydrate_neo4j(code=f"Neo.{code}", message=message)
        return send(channel, query, parameters)

    monkeypatch.setattr(Channel, "send", send_or_fail)


@pytest.mark.parametrize("code", ["General.DatabaseUnavailable", "General.MemoryPoolOutOfMemoryError"])
def test_each_read_is_sent_again_after_a_transient_error(neo4j_graph, monkeypatch, code):
    damaged(neo4j_graph)
    expected, seen = planned(audit(neo4j_graph)), []
    monkeypatch.setattr("kgwork._graph.neo4j.channels.pause", lambda seconds: None)

    def the_first_time(query, parameters):
        seen.append(repr((query, parameters)))
        return seen.count(seen[-1]) == 1

    failing(monkeypatch, f"TransientError.{code}", "Try again.", the_first_time)
    assert planned(audit(neo4j_graph)) == expected


def test_an_error_that_does_not_pass_ends_the_retries(neo4j_graph, monkeypatch):
    monkeypatch.setattr("kgwork._graph.neo4j.channels.pause", lambda seconds: None)
    failing(monkeypatch, "TransientError.General.DatabaseUnavailable", "It is offline.", lambda *_: True)
    with pytest.raises(kgwork.KgworkError, match="It is offline"):
        audit(neo4j_graph)


class _CuttingRelay(socketserver.BaseRequestHandler):
    """It drops the connection that first asks for a page of nodes, and the same for relationships."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as onward:
            back = threading.Thread(target=self.carry, args=[onward, self.request])
            back.start()
            self.carry(self.request, onward)
            back.join()

    def carry(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                if met := {sign for sign in self.server.cut_at if sign in data}:
                    self.server.cut_at = self.server.cut_at - met
                    break
                target.sendall(data)
        for connection in source, target:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def test_an_audit_outlasts_a_broken_connection(neo4j_graph):
    damaged(neo4j_graph)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _CuttingRelay) as relay:
        relay.target, relay.daemon_threads = int(neo4j_graph.rpartition(":")[2]), True
        relay.cut_at = {b"id(x) = i AND NOT", b"id(n) = i WITH"}
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            through_the_relay = planned(audit(f"bolt://127.0.0.1:{relay.server_address[1]}"))
        finally:
            relay.shutdown()
    assert (through_the_relay, relay.cut_at) == (planned(audit(neo4j_graph)), set())


def test_a_newer_servers_limit_on_one_transaction_halves_a_batch(neo4j_graph, monkeypatch):
    damaged(neo4j_graph)
    run, writes = approved(neo4j_graph), []

    def the_first_deletion(query, parameters):
        writes.extend([query] * ("DELETE" in query))
        return "DELETE" in query and len(writes) == 1

    failing(monkeypatch, "ClientError.General.TransactionOutOfMemoryError", "Too much.", the_first_deletion)
    assert (skipped(apply(run, neo4j_graph)), planned(audit(neo4j_graph))) == ({}, [])


def test_a_missing_privilege_is_named_and_the_apply_can_be_run_again(neo4j_graph, monkeypatch):
    damaged(neo4j_graph)
    original, run = content(neo4j_graph), approved(neo4j_graph)
    with monkeypatch.context() as as_editor:
        said = "Creating new node label on database 'neo4j' is not allowed for user 'ed'."
        failing(as_editor, "ClientError.Security.Forbidden", said, lambda query, _: "SET x:" in query)
        with pytest.raises(kgwork.KgworkError, match=r"(?s)for user 'ed'.*`publisher`.*NAME MANAGEMENT"):
            apply(run, neo4j_graph)
    assert content(neo4j_graph) == original
    assert (skipped(apply(run, neo4j_graph)), planned(audit(neo4j_graph))) == ({}, [])
