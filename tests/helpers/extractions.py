"""Extraction results to commit, and ways to look at what they became."""

import json
from collections import Counter

import kgwork
from tests.helpers.graphs import audit, read


def letters(**changes):
    return {
        "source": {"id": "docid-7", "name": "letters.pdf", "type": "pdf"},
        "chunks": [
            {
                "text": "Ada was Byron's child. She wrote.",
                "sentences": ["Ada was Byron's child.", "She wrote."],
            }
        ],
        "entities": [
            {
                "name": "Ada",
                "type": "Person",
                "description": "A mathematician",
                "aliases": ["A. Lovelace"],
                "confidence": 0.9,
                "chunk_index": 0,
                "sent_ref": "S1-S2",
            },
            {"name": "Byron", "type": "Person"},
        ],
        "relationships": [
            {"source": 1, "target": 0, "type": "parent_of", "confidence": 0.8, "justification": "child"}
            | {"chunk_index": 0, "sent_ref": "S1"},
            {"from": "Ada", "to": "Byron", "type": "wrote_about"},
        ],
        "suggested_templates": [{"name": "Person", "description": "A human being"}],
        "suggested_edge_templates": [{"name": "parent_of", "description": "Has as a child"}],
        "inverse_relationships": {"parent_of": "child_of"},
    } | changes


def result(source, *entities, facts=(), **more):
    """An entity is a name or a dict, and has a sentence of its own. A fact is (from, type, to)."""
    entities = [{"name": entity} if isinstance(entity, str) else entity for entity in entities]
    sentences = [f"{entity['name']} is in {source}." for entity in entities]
    return {
        "source": {"id": source},
        "chunks": [{"sentences": sentences}],
        "entities": [{"sent_ref": f"S{n}", **entity} for n, entity in enumerate(entities, 1)],
        "relationships": [{"from": a, "type": name, "to": b} for a, name, b in facts],
    } | more


def gene(name, external_id=672, **more):
    return {"name": name, "type": "Gene", "external_id": external_id, **more}


def commit(results, graph, **options):
    return kgwork.commit(results, graph, report=False, **options)


def nodes(graph, label="Entity"):
    """By name, or else by id."""
    found = [node.properties for node in read(graph)[0] if label in node.labels]
    return {values.get("name", values["id"]): values for values in found}


def related(graph):
    """(start, type, end, properties), with nodes by name."""
    every, relationships = read(graph)
    names = {node.id: node.properties.get("name", node.properties["id"]) for node in every}
    return [
        (names[relationship.start], relationship.type, names[relationship.end], relationship.properties)
        for relationship in relationships
    ]


def facts(graph):
    return sorted(row[:3] for row in related(graph) if row[1] != "SOURCE")


def counters(outcome):
    return Counter(note["counter"] for note in outcome["notes"])


def hits(graph, text, kind="entity", **options):
    found = kgwork.search(text, graph, **options)
    return list(found.loc[found["kind"] == kind, "name"])


def undated(graph):
    """The whole graph but for its times."""

    def without_time(properties):
        own = {name: value for name, value in properties.items() if name != "ingested_at"}
        return own | ({"values": without_time(json.loads(own["values"]))} if "values" in own else {})

    every, relationships = read(graph)
    keys = {node.id: node.properties["id"] for node in every}
    rows = [[node.labels, without_time(node.properties)] for node in every]
    rows += [[keys[r.start], r.type, keys[r.end], without_time(r.properties)] for r in relationships]
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def assert_clean(graph):
    summary = audit(graph).summary
    assert (summary["failures"], summary["health"]["share"]) == ([], 1)
    assert summary["findings"]["repeated_relationships"] == 0
