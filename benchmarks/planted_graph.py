"""A graph in LLM Graph Builder's layout, which is GraphCheck's default, with known faults."""

import random
import string
from itertools import islice

from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import Properties

PLANTED = {
    "entities with no chunk": 500,
    "chunks with no document": 200,
    "entities on such chunks": 700,
    "chunks with no entity": 300,
    "embeddings missing": 100,
    "embeddings of another length": 110,
    "embeddings of zeros": 120,
    "labels used once": 50,
    "labels used once, on chunks": 20,
    "names that differ in case": 1_000,
}
_WIDTH = 384


def planted_graph(entities: int) -> Subgraph:
    """Ten entities to a chunk, ten chunks to a document, and two facts from each entity."""
    chance, graph = random.Random(1), Subgraph([], [])

    def add(properties: Properties, *labels: str) -> Node:
        graph.nodes.append(node := Node(len(graph.nodes), tuple(sorted(labels)), properties))
        return node

    def relate(start: Node, name: str, end: Node) -> None:
        graph.relationships.append(Relationship(0, name, start.id, end.id, {}))

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=8)).title()

    def chunk(document: Node | None) -> Node:
        embedding = [chance.uniform(-1, 1) for _ in range(_WIDTH)]
        node = add(
            {"id": f"chunk-{len(graph.nodes)}", "text": "text " * 100, "embedding": embedding}, "Chunk"
        )
        if document:
            relate(node, "PART_OF", document)
        return node

    documents = [add({"fileName": f"{number}.pdf"}, "Document") for number in range(entities // 100)]
    chunks = [chunk(document) for document in documents for _ in range(10)]
    lost = [chunk(None) for _ in range(PLANTED["chunks with no document"])]
    for document in documents[: PLANTED["chunks with no entity"]]:
        chunk(document)
    _spoil_embeddings(chunks)

    people = [add({"id": f"{word()} {word()}"}, "__Entity__", "Person") for _ in range(entities)]
    unused = iter(people)
    list(islice(unused, PLANTED["entities with no chunk"]))
    for number, entity in enumerate(islice(unused, PLANTED["entities on such chunks"])):
        relate(lost[number % len(lost)], "HAS_ENTITY", entity)
    sourced = list(unused)
    for number, entity in enumerate(sourced):
        relate(chunks[number % len(chunks)], "HAS_ENTITY", entity)
    for entity in people:
        for other in chance.sample(sourced, 2):
            relate(entity, "KNOWS", other)
    for entity in sourced[-PLANTED["labels used once"] :]:
        entity.labels = (word(), "__Entity__")
    for number in range(PLANTED["names that differ in case"]):
        sourced[2 * number].properties["id"] = sourced[2 * number + 1].properties["id"].upper()
    for node in chunks[-PLANTED["labels used once, on chunks"] :]:
        node.labels = tuple(sorted([word(), "Chunk"]))
    return graph


def _spoil_embeddings(chunks: list[Node]) -> None:
    unspoilt = iter(chunks)
    for node in islice(unspoilt, PLANTED["embeddings missing"]):
        del node.properties["embedding"]
    for entity in islice(unspoilt, PLANTED["embeddings of another length"]):
        entity.properties["embedding"].pop()
    for zeroed in islice(unspoilt, PLANTED["embeddings of zeros"]):
        zeroed.properties["embedding"] = [0.0] * _WIDTH
