"""Another writer keeps adding to the graph during an audit and its apply, and loses nothing."""

import contextlib
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile

from benchmarks.damaged_graph import damaged_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.model import Lookup, Node, Relationship
from kgwork._graph.store import WriteRejectedError
from tests.helpers.graphs import apply, approved, attribute, content, read, settings, skipped, undo
from tests.stress.scenes import FULL

ENTITIES = 3_000 if FULL else 300
SPOKES = 100_000 if FULL else 1_000


def filled(graph):
    """The hub `busy` has a dead reference, and the hub `doomed` no source."""
    sample = damaged_graph(ENTITIES)
    entities = [node.id for node in sample.nodes if "Entity" in node.labels]
    for name, sources in ("busy", ["doc://docid-0", "doc://gone"]), ("doomed", ["doc://gone"]):
        sample.nodes.append(
            hub := Node(len(sample.nodes), ("Entity",), {"id": name, "[notes]": attribute(*sources)})
        )
        spokes = (Relationship(0, "NEAR", hub.id, entities[n % ENTITIES], {"n": n}) for n in range(SPOKES))
        sample.relationships += spokes
    with open_store(graph) as store:
        load(store, sample)


def write_one(transaction, number, key, has_plan):
    """A new document with an entity, or for an old entity a new source or a new fact."""
    found = transaction.nodes([node for _, node in transaction.find(Lookup("Entity", "id"), [key])])
    if not found or found[0].properties["id"] != key:
        return False
    (old,), mark = found, {"written": number}
    # A fact that the plan shows may rightly go with an entity that has no source.
    if number % 3 == 0 and has_plan:
        transaction.create_relationships([Relationship(0, "LATE", old.id, old.id, mark)])
        return True
    (document,) = transaction.create_nodes([Node(0, ("Document",), {"id": f"new-{number}"})])
    entries = json.loads(attribute((f"written {number}.", f"doc://new-{number}")))
    if number % 3 == 1:
        (entity,) = transaction.create_nodes(
            [Node(0, ("Entity",), {"id": f"e{number}", "[notes]": json.dumps(entries)})]
        )
    else:
        entity = old.id
        transaction.update_nodes(
            {entity: {"[notes]": json.dumps(json.loads(old.properties.get("[notes]", "[]")) + entries)}}
        )
    transaction.create_relationships([Relationship(0, "SOURCE", entity, document, mark)])
    return True


def keep_writing(graph, has_plan, has_late_fact, stop):
    """Returns the numbers of the writes that committed. It aims at the damaged entities."""
    chance, written = random.Random(9), set()
    with open_store(graph) as store:
        for number in takewhile(lambda _: not stop.wait(0.002), count()):
            key = "busy" if number % 20 == 0 else f"entity-{3 * chance.randrange(ENTITIES // 3)}"
            is_late = has_plan.is_set()
            key = "doomed" if number % 9 == 0 and is_late else key
            with contextlib.suppress(WriteRejectedError):
                with store.write() as transaction:
                    is_written = write_one(transaction, number, key, is_late)
                written |= {number} if is_written else set()
                if is_written and is_late and number % 3 == 0:
                    has_late_fact.set()
    return written


def test_a_busy_writer_loses_nothing(graph):
    filled(graph)
    settings("batch_size = 50")
    has_plan, has_late_fact, stop = threading.Event(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        writer = thread.submit(keep_writing, graph, has_plan, has_late_fact, stop)
        try:
            run = approved(graph)
            has_plan.set()
            assert has_late_fact.wait(120)  # a short apply can end before the writer has a turn
            outcomes = apply(run, graph)
        finally:
            stop.set()
    written, (nodes, relationships) = writer.result(), read(graph)
    print(f" {len(written):,} writes beside {len(outcomes):,} repairs, {len(skipped(outcomes)):,} skipped")
    assert len(skipped(outcomes)) < len(outcomes)
    assert skipped(outcomes) or not FULL  # a short run may end before the writer gets in its way
    assert any(
        relationship.type == "LATE" for relationship in relationships
    )  # written once the plan was made
    assert {
        relationship.properties["written"]
        for relationship in relationships
        if "written" in relationship.properties
    } == written
    notes = {node.id: node.properties.get("[notes]", "") for node in nodes}
    links = [
        relationship
        for relationship in relationships
        if relationship.type == "SOURCE" and "written" in relationship.properties
    ]
    assert all(f"written {link.properties['written']}." in notes[link.start] for link in links)


def test_what_is_deleted_during_a_scan_comes_whole_or_not_at_all(neo4j_graph, cypher):
    size = 10_000 if FULL else 3_000
    values = "{n: n, list: [n], day: date(), spare: 1.5}"
    cypher(f"UNWIND range(1, {size}) AS n CREATE (x:Thing {values})-[:R {values}]->(x)")
    stop = threading.Event()

    def keep_deleting():
        for n in takewhile(lambda _: not stop.is_set(), range(size // 2)):
            change = "DETACH DELETE x" if n % 2 else "REMOVE x.spare"
            cypher(f"MATCH (x:Thing) WHERE x.spare IS NOT NULL WITH x LIMIT 1 {change}")

    with ThreadPoolExecutor(1) as thread:
        writer = thread.submit(keep_deleting)
        try:
            scans = [read(neo4j_graph) for _ in range(10)]
        finally:
            stop.set()
    writer.result()
    assert len(scans[-1][0]) < len(scans[0][0])
    # Neo4j itself gives no name at all for one that goes between its match and the reading of its names.
    names = {
        frozenset(element.properties) - {"spare"} for scan in scans for found in scan for element in found
    }
    assert names - {frozenset()} == {frozenset(["n", "list", "day"])}
    assert sum(not element.properties for scan in scans for found in scan for element in found) < 3


def test_a_hub_is_deleted_and_comes_back(graph):
    filled(graph)
    original, run = content(graph), approved(graph)
    assert skipped(apply(run, graph)) == {}
    assert sorted({"busy", "doomed"} & {stored.properties["id"] for stored in read(graph)[0]}) == ["busy"]
    assert (skipped(undo(run, graph)), content(graph) == original) == ({}, True)
