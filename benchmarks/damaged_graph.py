"""A `links` graph of any size in which every third entity is damaged."""

import json
import random

from kgwork._graph.model import Node, Relationship, Subgraph

DAMAGE = ("chunk link", "missing link", "dead token", "dead entry and URI", "no source")


def damaged_graph(entities: int, every: int = 3, *, named: bool = False) -> Subgraph:
    """Each entity has two attributes, two facts, and one or two sources. One in `every` is damaged.

    No text has an entity's name, unless they are `named`: then a paragraph of its first source does.
    """
    chance = random.Random(1)
    documents = max(entities // 50, 2)
    graph = Subgraph([], [])

    def add(label: str, properties: dict[str, str]) -> int:
        graph.nodes.append(Node(len(graph.nodes), (label,), properties))
        return len(graph.nodes) - 1

    def relate(start: int, name: str, end: int) -> None:
        graph.relationships.append(Relationship(0, name, start, end, {}))

    for number in range(documents):
        add("Document", {"id": f"docid-{number}", "name": f"document {number}.pdf"})
    paragraphs = [
        [add("Paragraph", {"id": f"docid-{number}-c0-p{p}", "text": "text " * 100}) for p in range(5)]
        for number in range(documents)
    ]
    first = len(graph.nodes)
    for number in range(entities):
        damage = DAMAGE[number // every % len(DAMAGE)] if number % every == 0 else None
        own, other = chance.sample(range(documents), 2)
        other = other if chance.random() < 0.7 and damage != "no source" else own
        gone = f"doc://docid-{documents + chance.randrange(documents)}"
        source = gone if damage == "no source" else f"doc://docid-{own}?p=p-{number % 5}"
        description = [
            {"value": f"Entity {number}, as a model described it in a sentence.", "source_id": source}
        ]
        notes = [{"value": "A note.", "source_id": gone if damage == "no source" else f"doc://docid-{other}"}]
        if damage == "dead token":
            description[0]["source_id"] += f",{gone}"
        if damage == "dead entry and URI":
            description.append({"value": "From a document that is gone.", "source_id": gone})
            notes[0]["value"] = f"See {gone} for more."
        attributes = {"[description]": json.dumps(description), "[notes]": json.dumps(notes)}
        entity = add("Entity", {"id": f"entity-{number}", "name": f"Entity {number}", **attributes})
        if named:
            paragraph = graph.nodes[paragraphs[own][number % 5]].properties
            paragraph["text"] = f"Entity {number}. " + paragraph["text"].removesuffix("text text ")
        if damage == "chunk link":
            relate(entity, "SOURCE", paragraphs[own][number % 5])
        elif damage not in ("missing link", "no source"):
            relate(entity, "SOURCE", own)
        if other != own:
            relate(entity, "SOURCE", other)
        for _ in range(2):
            relate(entity, "RELATED_TO", first + chance.randrange(entities))
    return graph
