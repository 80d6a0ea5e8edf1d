"""What only a real Neo4j can show."""

import threading
import time

import pytest

import kgwork
from devtools.neo4j_server import free_port
from kgwork._apply.batch import BatchRun
from kgwork._graph.connect import open_store
from kgwork._graph.model import Lookup
from kgwork._graph.neo4j.channels import Channel
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    attribute,
    audit,
    content,
    damaged,
    document,
    edges,
    entity,
    planned,
    properties,
    repair,
    settings,
    skipped,
    undo,
)

EVERY_TYPE = """{
    plain: datetime(), utc: datetime({timezone: 'UTC'}),
    offset: datetime('2020-01-02T03:04:05.123456789-09:30'),
    twice: datetime('2024-10-27T02:30+01:00[Europe/Berlin]'),
    old: datetime('1880-01-01T00:00[Europe/Berlin]'),
    many: [datetime(), datetime({timezone: 'Asia/Tokyo'})], local: localdatetime(),
    date: date('+12345-01-02'), time: time(), localtime: localtime(),
    duration: duration({months: -14, days: 3, seconds: -1, nanoseconds: 5}),
    point: point({x: 1, y: 2, z: 3}), places: [point({latitude: 52.5, longitude: 13.4})], bytes: $bytes,
    integer: 1, float: 1.0, zero: -0.0, nan: 0.0 / 0.0, infinity: 1.0 / 0.0, true: true, empty: [],
    embedding: [n IN range(1, 1536) | 1.0 / n]
}"""


@pytest.fixture
def graph(neo4j_graph):
    add(neo4j_graph, [document("docid-1"), entity("kept")], [("kept", "SOURCE", "docid-1")])
    return neo4j_graph


def test_undo_brings_back_every_value_type(graph, cypher):
    """Judged by the server alone, against a copy that kgwork never touches."""
    cypher(
        f"""WITH {EVERY_TYPE} AS values MATCH (kept {{id: 'kept'}})
        CREATE (copy:Copy), (e:Entity:`Odd label`)-[r:KNOWS]->(kept)
        SET copy = values, e = values, r = values""",
        bytes=b"\x00\xff",
    )
    run = repair(graph)
    assert cypher("MATCH (e:`Odd label`) RETURN e.integer") == []
    assert skipped(undo(run, graph)) == {}
    rows = cypher(
        """MATCH (copy:Copy), (e:Entity:`Odd label`)-[r:KNOWS]->({id: 'kept'}) UNWIND [e, r] AS back
        UNWIND keys(copy) AS k WITH k, copy[k] AS a, back[k] AS b
        RETURN k, valueType(a) = valueType(b) AND toStringList([] + a) = toStringList([] + b), a = b"""
    )
    assert len(rows) == 2 * 22
    assert [name for name, spelt_alike, equal in rows if not equal and name != "nan"] == []
    assert [name for name, spelt_alike, equal in rows if spelt_alike is False] == []


@pytest.mark.parametrize("key", ["orphan", None])
def test_a_reused_element_id_is_not_taken_for_the_planned_node(graph, cypher, key):
    add(graph, [entity(key, name="Orphan")])
    run = approved(graph)
    [[freed]] = cypher("MATCH (e {name: 'Orphan'}) WITH e, elementId(e) AS id DELETE e RETURN id")
    for attempt in range(600):
        cypher("UNWIND range(1, 200) AS n CREATE (:Entity {id: $a + '-' + n, name: 'New'})", a=str(attempt))
        if cypher("MATCH (e) WHERE elementId(e) = $id RETURN e.name", id=freed) == [["New"]]:
            break
        time.sleep(0.05)
    else:
        pytest.fail("Neo4j never used the id again")
    before = content(graph)
    assert "is gone" in skipped(apply(run, graph))["Orphan"]
    assert content(graph) == before


def test_a_writer_that_races_the_deletion_of_a_dense_node_loses_nothing_silently(graph, cypher, monkeypatch):
    add(graph, [entity("hub")], [("hub", "KNOWS", "kept")] * 60)
    run = approved(graph)
    answers = []

    def write_late():
        try:
            answers.extend(
                cypher("MATCH (h {id: 'hub'}), (k {id: 'kept'}) CREATE (k)-[:LATE]->(h) RETURN 'written'")
            )
        except Exception as error:
            answers.append(error)

    writer, write = threading.Thread(target=write_late), BatchRun.write

    def write_after_the_race(self):
        if writer.ident is None:
            writer.start()
            while writer.is_alive() and not cypher("SHOW TRANSACTIONS WHERE status STARTS WITH 'Blocked'"):
                time.sleep(0.05)
        return write(self)

    monkeypatch.setattr(BatchRun, "write", write_after_the_race)
    apply(run, graph)
    writer.join()
    assert (answers == [["written"]]) == (("kept", "LATE", "hub") in edges(graph))


def test_a_search_that_waits_for_its_own_batch_is_repeated_inside_it(graph, monkeypatch):
    monkeypatch.setattr("kgwork._graph.neo4j.queries._BESIDE_SECONDS", 0.1)
    with open_store(graph) as store, store.write() as transaction:
        (locked,) = transaction.nodes(transaction.labelled("Entity"))
        assert transaction.meanwhile(lambda other: other.nodes([locked.id]), list) == ([locked], [])


def test_an_error_of_the_server_in_a_search_is_not_taken_for_a_broken_connection(graph):
    with (
        open_store(graph) as store,
        pytest.raises(kgwork.KgworkError, match="by zero"),
        store.write() as ours,
    ):
        ours.meanwhile(lambda other: other.run("RETURN 1 / $zero", zero=0), list)


def test_a_constraint_skips_only_the_repair_that_breaks_it(graph, cypher):
    add(graph, [entity(f"orphan {n}", code=n) for n in range(5)])
    cypher("CREATE CONSTRAINT code FOR (e:Entity) REQUIRE e.code IS UNIQUE")
    run = repair(graph)
    add(graph, [entity("newcomer", code=3)])
    reasons = skipped(undo(run, graph))
    assert list(reasons) == ["orphan 3"]
    assert "already exists" in reasons["orphan 3"]
    assert len([name for name in properties(graph) if "orphan" in name]) == 4


@pytest.mark.parametrize("key", ["short", "too long to index " * 600], ids=["short", "long"])
def test_nothing_of_kgwork_stays_in_the_graph(graph, cypher, key):
    settings("batch_size = 1")
    add(graph, [entity(key), *(entity(f"orphan {n}") for n in range(13))])
    cypher("CREATE INDEX own FOR (d:Document) ON (d.id)")
    original = content(graph)

    def schema():
        return cypher("SHOW RANGE INDEXES YIELD name"), sorted(cypher("CALL db.labels()"))

    run = repair(graph)
    assert schema() == ([["own"]], [["Document"], ["Entity"]])
    undo(run, graph)
    assert schema() == ([["own"]], [["Document"], ["Entity"]])
    assert content(graph) == original


def test_a_failed_import_leaves_the_database_empty(neo4j_graph, cypher, tmp_path):
    cypher("CREATE CONSTRAINT key FOR (a:A) REQUIRE a.n IS UNIQUE")
    lines = [
        f'{{"type":"node","id":"{n}","labels":["A"],"properties":{{"n":{n % 1500}}}}}' for n in range(1501)
    ]
    (tmp_path / "in.json").write_text("\n".join(lines))
    with pytest.raises(kgwork.KgworkError, match="already exists"):
        kgwork.import_graph("in.json", neo4j_graph)
    assert cypher("MATCH (n) RETURN count(n)") == [[0]]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("NEO4J_PASSWORD", "wrong", "refused the login"), ("NEO4J_DATABASE", "absent", "Check NEO4J_DATABASE")],
)
def test_a_wrong_login_is_explained(graph, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(kgwork.KgworkError, match=message):
        kgwork.audit(graph)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_server_that_is_down_is_explained(scheme):
    with pytest.raises(kgwork.KgworkError, match="cannot be reached"):
        kgwork.audit(f"{scheme}://127.0.0.1:{free_port()}")


def test_an_index_that_the_server_refuses_is_named(neo4j_graph, caplog):
    with open_store(neo4j_graph) as store:
        store.create_indexes("kgwork_test", [Lookup("Entity", "id")])
        assert caplog.text == ""
        # Community has no account without the right, but it refuses an empty name.
        store.create_indexes("kgwork_test", [Lookup("Entity", "")])
        store.drop_indexes("kgwork_test")
    assert "can run: CREATE INDEX IF NOT EXISTS FOR (x:`Entity`) ON (x.``)" in caplog.text


def test_awkward_labels_types_and_keys_stay_names(graph):
    damaged(graph)
    for number, name in enumerate(["a`b", "C:\\users", "x\\u0060) y"]):
        orphan, kept, other = (f"{name}-{number}" for name in ("orphan", "kept", "other"))
        nodes = [
            (("Entity", name), {"id": orphan, name: 1, f"[{name}]": attribute("doc://gone")}),
            (("Entity", name), {"id": kept, f"[{name}]": attribute("doc://gone", "doc://docid-1")}),
            ((name,), {"id": other, name: 2}),
        ]
        add(graph, nodes, [(orphan, name, kept, {name: 1}), (other, name, orphan, {name: 1})])
    original, run = content(graph), approved(graph)
    assert {("delete", "orphan-2"), ("prune", "kept-2")} <= set(planned(run))
    assert (skipped(apply(run, graph)), planned(audit(graph))) == ({}, [])
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def scans_for_each_row(plan, repeated=False):
    """An Apply runs its second child once for each row of its first."""
    operator = plan["operatorType"]
    return (repeated and "All" in operator and "Scan" in operator) or any(
        scans_for_each_row(child, repeated or (place == 1 and "Apply" in operator))
        for place, child in enumerate(plan.get("children", []))
    )


def test_a_graph_without_relationships_is_not_scanned_for_each_row(neo4j_graph, cypher, driver, monkeypatch):
    add(neo4j_graph, [document("d"), entity("a", ("doc://d", "doc://gone")), entity("b", "doc://gone")])
    queries, run_query = {}, Channel.send

    def noted(channel, query, parameters):
        queries[query] = parameters
        return run_query(channel, query, parameters)

    monkeypatch.setattr(Channel, "send", noted)
    run = approved(neo4j_graph)
    assert skipped(apply(run, neo4j_graph)) == skipped(undo(run, neo4j_graph)) == {}
    assert (edges(neo4j_graph), any("$given.pairs" in query for query in queries)) == ([], True)
    cypher("CALL db.clearQueryCaches()")
    plans = {
        query: driver.execute_query(f"CYPHER 5 EXPLAIN {query}", queries[query]).summary.plan
        for query in queries
    }
    assert [query for query, plan in plans.items() if scans_for_each_row(plan)] == []
    # One plan serves any number of ids, also after the graph has grown.
    by_id = [str(plan) for query, plan in plans.items() if "$given" in query]
    assert {("ByIdSeek" in plan, "Scan" in plan) for plan in by_id} == {(True, False)}
