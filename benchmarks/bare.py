"""The least that the same reading and writing can cost: the plain driver, and plain `sqlite3`."""

import contextlib
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import neo4j

from kgwork._apply.journal import Journal
from kgwork._graph.connect import open_store
from kgwork._graph.model import Projection
from kgwork._graph.recorded import NodeDeleted, NodeUpdated, RelationshipCreated, RelationshipDeleted

# The rows of one transaction, by the statement that takes them.
Rows: TypeAlias = dict[str, list[Any]]

# In the order in which they run.
_CYPHER = {
    "create": "MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1] CREATE (a)-[:SOURCE]->(b)",
    "update": "MATCH (x) WHERE id(x) = row[1] SET x += row[0]",
    "unlink": "MATCH ()-[x]->() WHERE id(x) = row[0] DELETE x",
    "delete": "MATCH (x) WHERE id(x) = row[0] DELETE x",
}
_SQL = {
    "create": "INSERT INTO relationships VALUES (NULL, 'SOURCE', ?, ?, '{}')",
    "update": "UPDATE nodes SET properties = json_patch(properties, ?) WHERE id = ?",
    "unlink": "DELETE FROM relationships WHERE id = ?",
    "delete": "DELETE FROM nodes WHERE id = ?",
}


def stream(graph: str, driver: neo4j.Driver | None) -> float:
    """Every node and relationship, one record each. Nothing is kept."""
    started = time.perf_counter()
    if driver:
        with driver.session(database="neo4j") as session:
            for query in ("MATCH (x) RETURN x", "MATCH ()-[x]->() RETURN x"):
                sum(1 for _ in session.run(query))
    else:
        with contextlib.closing(sqlite3.connect(graph)) as db:
            for table in ("nodes", "relationships"):
                sum(len(json.loads(row[-1])) for row in db.execute(f"SELECT * FROM {table}"))
    return time.perf_counter() - started


def write(graph: str, driver: neo4j.Driver | None, journal: Path) -> float:
    """The changes of an apply, in its batches, by element id, with no lock, no check and no journal."""
    batches = list(_batches(graph, Journal(journal)))
    started = time.perf_counter()
    if driver:
        with driver.session(database="neo4j") as session:
            for rows in batches:
                with session.begin_transaction() as transaction:
                    for kind in filter(rows.get, _CYPHER):
                        transaction.run(f"UNWIND $rows AS row {_CYPHER[kind]}", rows=rows[kind]).consume()
    else:
        with contextlib.closing(sqlite3.connect(graph)) as db:
            db.execute("PRAGMA synchronous = FULL")
            for rows in batches:
                rows["update"] = [(json.dumps(edit), node) for edit, node in rows["update"]]
                with db:
                    for kind, statement in _SQL.items():
                        db.executemany(statement, rows[kind])
    return time.perf_counter() - started


def _batches(graph: str, journal: Journal) -> Iterator[Rows]:
    by_key, between = {}, defaultdict(list)
    with open_store(graph) as store, store.read() as transaction:
        for page in transaction.scan(Projection(frozenset(["id"])), Projection()):
            by_key |= {node.properties["id"]: node.id for node in page.nodes}
            for relationship in page.relationships:
                between[relationship.start, relationship.type, relationship.end].append(relationship.id)
    node = {name: by_key[identity.key] for name, identity in journal.nodes.items()}
    for batch in list(journal.applied_batches_last_first())[::-1]:
        rows: Rows = defaultdict(list)
        for change in (change for entry in batch.entries for change in entry.changes):
            match change:
                case RelationshipCreated(edge):
                    rows["create"].append([node[edge.start], node[edge.end]])
                case NodeUpdated():
                    rows["update"].append([change.after, node[change.node]])
                case RelationshipDeleted(edge):
                    rows["unlink"].append([between[node[edge.start], edge.type, node[edge.end]].pop()])
                case NodeDeleted():
                    rows["delete"].append([node[change.node]])
        yield rows
