"""Time the `audit` and `apply` of many edits against those of as many other repairs, on the same graph."""

import argparse
import csv
import json
import os
import random
import resource
import statistics
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.damaged_graph import damaged_graph
from benchmarks.folder_audit import hashed
from benchmarks.repair_speed import kgwork
from devtools import neo4j_server
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store

EVERY = 10  # one in so many entities is damaged, and there are as many edits
MIX = {
    "rename": 20,
    "retype": 20,
    "set": 20,
    "add": 10,
    "remove fact": 10,
    "remove": 9,
    "merge": 10,
    "split": 1,
}
COMMUNITY_SIZES = 2_000, 200, 10
ENTITIES_PER_CHUNK, CHUNKS_PER_DOCUMENT = 10, 5


class Entity(NamedTuple):
    """One that is sound, as is its neighbour."""

    name: str
    neighbour: str
    documents: list[str]


def edits_of(entities: list[Entity], count: int) -> Iterator[dict[str, str]]:
    """No two rows name the same entity, so that each is planned. Their entities may still be neighbours."""
    chance, taken = random.Random(1), set[str]()
    waiting = chance.sample(entities, len(entities))

    def free(*, with_neighbour: bool = False, documents: int = 1) -> Entity:
        while True:
            entity = waiting.pop()
            names = {entity.name, entity.neighbour} if with_neighbour else {entity.name}
            if taken.isdisjoint(names) and len(entity.documents) >= documents:
                taken.update(names)
                return entity

    for action in chance.choices(list(MIX), list(MIX.values()), k=count):
        name, neighbour, documents = free(
            with_neighbour=action == "remove fact", documents=2 if action == "split" else 1
        )
        yield {"action": action.split()[0]} | (
            {"fact": f"{name} | KNOWS | {free().name}"}
            if action == "add"
            else {"entities": free().name, "into": name}
            if action == "merge"
            else {"fact": f"{name} | {neighbour}"}
            if action == "remove fact"
            else {"entity": name}
            | {
                "rename": {"to": f"{name} RENAMED"},
                "retype": {"to": "Person"},
                "set": {"property": "description", "value": f"What a person wrote of {name}."},
                "split": {"to": f"{name} JUNIOR", "documents": documents[0]},
            }.get(action, {})
        )


def write_edits(entities: list[Entity], count: int) -> None:
    rows = list(edits_of(entities, count))
    with Path("edits.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, sorted({key for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)


def fill(graph: str, size: int) -> list[Entity]:
    made = damaged_graph(size, EVERY)
    with open_store(graph, create=True) as store:
        load(store, made)
    names = {node.id: node.properties.get("name") for node in made.nodes}
    sound = {node.id for n, node in enumerate(made.nodes[-size:]) if n % EVERY}
    neighbours, documents = {}, defaultdict(list)
    for found in made.relationships:
        if found.type == "SOURCE":
            documents[found.start].append(names[found.end])
        elif {found.start, found.end} <= sound:
            neighbours[found.start] = names[found.end]
    return [Entity(names[node], neighbour, documents[node]) for node, neighbour in neighbours.items()]


def write_graphrag(folder: Path, size: int) -> list[Entity]:
    """Chunks and three levels of communities list their entities and facts. It has no vectors."""
    chance, chunks = random.Random(1), size // ENTITIES_PER_CHUNK

    def new_id() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128)))

    def document(chunk: int) -> str:
        return f"{chunk // CHUNKS_PER_DOCUMENT}.txt"

    units: list[dict[str, Any]] = [
        {"id": hashed(n), "text": "text " * 100, "document_id": hashed(document(n))}
        | {"entity_ids": [], "relationship_ids": []}
        for n in range(chunks)
    ]
    entities, facts, sound, communities = [], [], [], list[dict[str, Any]]()
    for n in range(size):
        own = n // ENTITIES_PER_CHUNK
        cited = own, (own + 97) % chunks
        dead = [hashed("gone", own)] * (n % EVERY == 0)
        title, other = f"ENTITY {n}", f"ENTITY {max(n - chance.randint(1, 30), 0) if n else size - 1}"
        entities.append(
            {"id": new_id(), "title": title, "type": "THING", "description": f"What a model wrote of {n}."}
            | {"text_unit_ids": [*map(hashed, cited), *dead], "frequency": 2, "degree": 2}
        )
        facts.append(
            {"id": new_id(), "source": title, "target": other, "description": f"{title} knows {other}."}
            | {"weight": 1.0, "combined_degree": 4, "text_unit_ids": [hashed(own)]}
        )
        units[own]["relationship_ids"].append(facts[-1]["id"])
        for chunk in cited:
            units[chunk]["entity_ids"].append(entities[-1]["id"])
        if not dead and int(other.split()[1]) % EVERY:
            sound.append(Entity(title, other, list(map(document, cited))))
    parents: dict[int, int] = {}
    for level, members in enumerate(COMMUNITY_SIZES):
        for first in range(0, size, members):
            own_units = units[first // ENTITIES_PER_CHUNK : (first + members) // ENTITIES_PER_CHUNK]
            listed = {"entity_ids": entities, "relationship_ids": facts}
            communities.append(
                {
                    "id": new_id(),
                    "community": len(communities),
                    "level": level,
                    "parent": parents.get(first, -1),
                }
                | {
                    name: [row["id"] for row in rows[first : first + members]]
                    for name, rows in listed.items()
                }
                | {"text_unit_ids": [unit["id"] for unit in own_units], "size": members}
            )
            parents |= dict.fromkeys(range(first, first + members), communities[-1]["community"])
    titles = dict.fromkeys(map(document, range(chunks)))
    documents = [{"id": hashed(title), "title": title, "text": "text"} for title in titles]
    tables = {"documents": documents, "text_units": units, "entities": entities, "relationships": facts}
    folder.mkdir()
    for name, rows in (tables | {"communities": communities}).items():
        numbered = [row | {"human_readable_id": n} for n, row in enumerate(rows)]
        pq.write_table(pa.Table.from_pylist(numbered), folder / f"{name}.parquet")
    return sound


def timed(*arguments: str) -> dict[str, float]:
    """The CPU time is the command's own, without that of a server."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, _ = kgwork(*arguments)
    return {"elapsed": seconds, "CPU": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before}


def one_round(graph: str, *, undoes: bool) -> dict[tuple[str, str, str], float]:
    """The edits are made on the repaired graph, so that they are all that their run has."""
    folder, flags, figures = tempfile.mkdtemp(dir="."), ["--graph", graph, "--no-report"], {}
    for what, options in ("repairs", []), ("edits", ["--edits", "edits.csv"]):
        run = f"{folder}/{what}"
        plan = timed("audit", "--run", run, *options, *flags)
        kgwork("approve", run, "--all", "--reviewer", "benchmark")
        apply = timed("apply", run, "--allow-mass-delete", *flags)
        summary = json.loads(Path(run, "summary.json").read_text())
        assert not summary["findings"].get("edits_not_planned")
        print(
            f"  {what}: { ({kind: count for kind, count in summary['repairs'].items() if count}) }",
            flush=True,
        )
        for clock in plan:
            steps = {"plan": plan[clock], "apply": apply[clock], "both": plan[clock] + apply[clock]}
            figures |= {(what, step, clock): seconds for step, seconds in steps.items()}
    for what in ("edits", "repairs") if undoes else ():
        kgwork("undo", f"{folder}/{what}", *flags)
    return figures


def compare(graph: str, entities: list[Entity], size: int, rounds: int) -> None:
    write_edits(entities, size // EVERY)
    every = [one_round(graph, undoes=left > 0) for left in reversed(range(rounds))]
    for clock in "elapsed", "CPU":
        for step in "plan", "apply", "both":
            repairs, edits = ([own[what, step, clock] for own in every] for what in ("repairs", "edits"))
            ratio = statistics.median(ours / theirs for ours, theirs in zip(edits, repairs, strict=True))
            seconds = f"repairs {statistics.median(repairs):.1f} s, edits {statistics.median(edits):.1f} s"
            print(f"  {step}, {clock}: {seconds}, {ratio:.2f} times", flush=True)


def embedded(size: int, rounds: int) -> None:
    compare("graph.db", fill("graph.db", size), size, rounds)


def on_neo4j(size: int, rounds: int) -> None:
    with neo4j_server.running(heap="4g", page_cache="3g") as server:
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j")
        compare(server.uri, fill(server.uri, size), size, rounds)


def graphrag(size: int, rounds: int) -> None:
    compare("output", write_graphrag(Path("output"), size), size, rounds)


def main() -> None:
    stores = {"embedded": embedded, "neo4j": on_neo4j, "graphrag": graphrag}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=100_000)
    parser.add_argument("--stores", choices=stores, nargs="+", default=list(stores))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ.update(KGWORK_NOTIFY_URL="")
    for store in options.stores:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)  # away from any .env or kgwork.toml
            print(store, flush=True)
            stores[store](options.entities, options.rounds)


if __name__ == "__main__":
    main()
