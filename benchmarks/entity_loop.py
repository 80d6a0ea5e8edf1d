"""The baseline: link maintenance one entity at a time, with no pause and with indexes on `id`.

For each entity it reads the attributes, checks what they cite with one query for each label, prunes,
and merges a link for each target. It keeps no journal and checks nothing twice.
"""

import json
from collections import defaultdict

import neo4j

from kgwork import EMBEDDED_REFERENCE_URI_RE, resolve_source_reference

Target = tuple[str, str]


def create_indexes(session: neo4j.Session) -> None:
    for label in ("Entity", "Document"):
        session.run(f"CREATE INDEX loop_{label} FOR (n:{label}) ON (n.id)").consume()
    session.run("CALL db.awaitIndexes(600)").consume()


def normalize(session: neo4j.Session) -> None:
    session.run(
        """MATCH (e:Entity)-[old:SOURCE]->(part:Chapter|Paragraph)
        MATCH (d:Document {id: split(part.id, '-c')[0]}) MERGE (e)-[:SOURCE]->(d) DELETE old"""
    ).consume()


def entity_ids(session: neo4j.Session) -> list[str]:
    return session.run("MATCH (e:Entity) WHERE NOT e:Innovator RETURN elementId(e)").value()


def delete_unsourced(session: neo4j.Session) -> None:
    session.run("MATCH (e:Entity) WHERE NOT e:Innovator AND NOT (e)-[:SOURCE]-() DETACH DELETE e").consume()


def maintain(session: neo4j.Session, entity: str) -> None:
    find = "MATCH (e) WHERE elementId(e) = $entity"
    (properties,) = session.run(f"{find} RETURN properties(e)", entity=entity).value()
    attributes = {name: json.loads(text) for name, text in properties.items() if name.startswith("[")}
    cited = {target for entries in attributes.values() for entry in entries for target in _targets(entry)}
    live = _existing(session, cited)
    if dead := cited - live:
        pruned = {name: _pruned(entries, dead) for name, entries in attributes.items()}
        session.run(f"{find} SET e += $pruned", entity=entity, pruned=pruned).consume()
    for label, key in live:
        merge = f"{find} MATCH (t:{label} {{id: $key}}) MERGE (e)-[:SOURCE]->(t)"
        session.run(merge, entity=entity, key=key).consume()


def _targets(entry: dict[str, str]) -> list[Target]:
    texts = [*entry["source_id"].split(","), *EMBEDDED_REFERENCE_URI_RE.findall(entry["value"])]
    return [target for text in texts if (target := resolve_source_reference(text))]


def _existing(session: neo4j.Session, targets: set[Target]) -> set[Target]:
    by_label = defaultdict(list)
    for label, key in targets:
        by_label[label].append(key)
    return {
        (label, key)
        for label, keys in by_label.items()
        for key in session.run(f"MATCH (n:{label}) WHERE n.id IN $keys RETURN n.id", keys=keys).value()
    }


def _pruned(entries: list[dict[str, str]], dead: set[Target]) -> str | None:
    kept = []
    for entry in entries:
        tokens = [
            token for token in entry["source_id"].split(",") if resolve_source_reference(token) not in dead
        ]
        value = EMBEDDED_REFERENCE_URI_RE.sub(
            lambda uri: "" if resolve_source_reference(uri[0]) in dead else uri[0], entry["value"]
        )
        if tokens:
            kept.append({"value": value, "source_id": ",".join(tokens)})
    return json.dumps(kept) if kept else None
