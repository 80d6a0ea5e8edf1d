"""Time `kgwork.commit` against bare batched inserts of the same rows, and as the graph grows tenfold."""

import contextlib
import json
import os
import random
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import count, islice
from pathlib import Path
from typing import Any

import neo4j

import kgwork
from devtools import neo4j_server
from kgwork._base.text import as_json
from kgwork._graph.connect import open_store
from kgwork._graph.model import Subgraph
from kgwork._graph.sqlite.search import stems_of
from kgwork._graph.store import BODY, NAMES, text_of

ROUNDS = 7
TYPES = ("Person", "Place", "Gene", "Company", "Work")
VERBS = ("knows", "located_in", "binds", "owns", "wrote", "cites")
_words = random.Random(0)
WORDS = ["".join(_words.choices("etaoinshrdlucm", k=_words.randint(3, 9))) for _ in range(20_000)]


def extraction(key: str, entities: int, *, shared: int = 0, draw: int = 0) -> dict[str, Any]:
    """Twice as many relationships, a chunk to ten entities. The first `shared` are in every source."""
    rng = random.Random(f"{key} {draw}")

    def words(size: int) -> str:
        return " ".join(rng.choices(WORDS, k=size))

    def cited() -> dict[str, Any]:
        return {
            "confidence": 0.9,
            "chunk_index": rng.randrange(len(chunks)),
            "sent_ref": f"S{rng.randint(1, 8)}",
        }

    chunks = [[f"{words(14)}." for _ in range(8)] for _ in range(entities // 10)]
    return {
        "source": {"id": key, "name": f"{key}.pdf", "type": "pdf"},
        "chunks": [{"text": " ".join(chunk), "sentences": chunk} for chunk in chunks],
        "entities": [
            {"name": f"{words(2)} {n}", "type": TYPES[n % 5], "description": words(12), **cited()}
            | ({"name": f"hub {n}", "external_id": n} if n < shared else {})
            for n in range(entities)
        ],
        "relationships": [
            {
                "source": n // 2,
                "target": rng.randrange(entities),
                "type": VERBS[n % 6],
                "justification": words(8),
            }
            | cited()
            for n in range(2 * entities)
        ],
        "suggested_templates": [{"name": name, "description": words(8)} for name in TYPES],
    }


def timed(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def commit(results: Any, graph: str, match: bool = True) -> None:
    assert kgwork.commit(results, graph, match=match, report=False)["indexed"]


def rows_of(graph: str) -> Subgraph:
    with open_store(graph) as store, store.read() as transaction:
        pages = list(transaction.scan(None, None))
    return Subgraph([n for p in pages for n in p.nodes], [r for p in pages for r in p.relationships])


def bare_sqlite(graph: str, nodes: list[Any], relationships: list[Any], texts: list[Any]) -> None:
    with contextlib.closing(sqlite3.connect(graph)) as db, db:
        db.execute("PRAGMA synchronous = FULL")
        db.executemany("INSERT INTO nodes VALUES (?, ?, ?)", nodes)
        db.executemany("INSERT INTO relationships VALUES (NULL, ?, ?, ?, ?)", relationships)
        db.executemany("INSERT INTO search_text (rowid, names, body, stems) VALUES (?, ?, ?, ?)", texts)


def bare_neo4j(rows: Subgraph, driver: neo4j.Driver) -> None:
    """A query for each label and each type. The full-text index follows by itself."""
    nodes, edges, new = defaultdict(list), defaultdict(list), {}
    for node in rows.nodes:
        nodes[node.labels[0]].append(node)
    with driver.session(database="neo4j") as session, session.begin_transaction() as transaction:
        for label, some in nodes.items():
            query = f"UNWIND $rows AS row CREATE (x:{label}) SET x = row RETURN collect(elementId(x))"
            ids = transaction.run(query, rows=[node.properties for node in some]).single(strict=True)[0]
            new |= dict(zip((node.id for node in some), ids, strict=True))
        for relationship in rows.relationships:
            edges[relationship.type].append(
                [new[relationship.start], new[relationship.end], relationship.properties]
            )
        for name, triples in edges.items():
            ends = "MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1]"
            query = f"UNWIND $rows AS row {ends} CREATE (a)-[x:{name}]->(b) SET x = row[2]"
            transaction.run(query, rows=triples).consume()


def compare(empty: Callable[[], str], bare: Callable[[Subgraph, str], float]) -> None:
    """Both start on an empty graph that has the indexes. The first rounds warm the server up."""
    Path("large.json").write_text(json.dumps(extraction("large", 5_000)))
    ours, theirs = [], []
    for _ in range(2 + ROUNDS):
        ours.append(timed(commit, "large.json", graph := empty()))
        theirs.append(bare(rows := rows_of(graph), empty()))
    own, base = statistics.median(ours[2:]), statistics.median(theirs[2:])
    print(f"  {len(rows.nodes):,} nodes, {len(rows.relationships):,} relationships")
    print(f"  commit {own:.2f} s, bare inserts {base:.2f} s: {own / base:.1f} times")


def grow(empty: Callable[[], str], *, side_by_side: bool) -> None:
    """Sources of 100 entities, of which 5 are in every source. A Neo4j holds one graph at a time."""
    keys = (f"{random.Random(number).random()}" for number in count())

    def filled(graph: str, sources: int) -> str:
        commit((extraction(next(keys), 100, shared=5) for _ in range(sources)), graph, match=False)
        return graph

    def times(graphs: list[str], sources: int) -> list[list[float]]:
        """To commit a source, another version of it, and a source without looking for matches."""
        some = list(islice(keys, sources))
        medians = []
        for chosen, draw, match in (some, 0, True), (some, 1, True), (list(islice(keys, sources)), 0, False):
            results = (extraction(key, 100, shared=5, draw=draw) for key in chosen)
            rounds = [[timed(commit, result, graph, match) for graph in graphs] for result in results]
            medians.append([statistics.median(column) for column in zip(*rounds, strict=True)])
        return list(map(list, zip(*medians, strict=True)))

    times([empty()], 100)  # Neo4j needs this many to compile the queries fully
    graph = filled(empty(), 85)
    if side_by_side:
        small, large = times([graph, graph := filled(empty(), 985)], 15)
    else:
        (small,), (large,) = times([graph], 15), times([filled(graph, 870)], 15)
    for what, few, many in zip(("new", "changed", "new, --no-match"), small, large, strict=True):
        print(
            f"  {what}: {few * 1000:.0f} ms among 100, {many * 1000:.0f} among 1,000: {many / few:.2f} times"
        )
    for match in (True, False):
        seconds = timed(commit, extraction(next(keys), 5_000), graph, match)
        print(f"  5,000 entities among those 1,000 sources{'' if match else ', --no-match'}: {seconds:.1f} s")


def indexed_but_empty(graph: str) -> str:
    kgwork.undo(kgwork.commit({"source": {"id": "first"}}, graph, report=False)["run"], graph, report=False)
    return graph


def embedded() -> None:
    files = (indexed_but_empty(f"graph{n}.db") for n in count())

    def bare(rows: Subgraph, graph: str) -> float:
        with contextlib.closing(sqlite3.connect(graph)) as db:
            db.execute("DROP TRIGGER search_insert")  # the queue is kgwork's cost
        searched = (node for node in rows.nodes if "Document" not in node.labels)
        texts = [(n.id, text_of(n.properties, NAMES), text_of(n.properties, BODY)) for n in searched]
        nodes = [(n.id, as_json(n.labels), as_json(n.properties)) for n in rows.nodes]
        relationships = [(r.type, r.start, r.end, as_json(r.properties)) for r in rows.relationships]
        entries = [(*text, stems_of(text[1])) for text in texts]
        return timed(bare_sqlite, graph, nodes, relationships, entries)

    print(f"Embedded, SQLite {sqlite3.sqlite_version}")
    compare(lambda: next(files), bare)
    grow(lambda: next(files), side_by_side=True)


def on_neo4j() -> None:
    with neo4j_server.running(heap="2g") as server, server.driver() as driver:
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j")

        def empty() -> str:
            driver.execute_query("MATCH (x) DETACH DELETE x", database_="neo4j")
            return server.uri

        print(f"Neo4j {neo4j_server.VERSION}")
        indexed_but_empty(server.uri)
        compare(empty, lambda rows, _: timed(bare_neo4j, rows, driver))
        grow(empty, side_by_side=False)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        os.environ["KGWORK_NOTIFY_URL"] = ""
        embedded()
        on_neo4j()


if __name__ == "__main__":
    main()
