"""Build small graphs, edit them as another writer would, and read them back without their element ids."""

import hashlib
import json
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import msgspec

import kgwork
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node, Relationship
from kgwork._runs import folder


def attribute(*entries):
    """Each entry is a source_id, or (value, source_id)."""
    pairs = [entry if isinstance(entry, tuple) else ("text", entry) for entry in entries]
    return json.dumps([{"value": value, "source_id": source} for value, source in pairs])


def node(labels, key=None, **properties):
    return tuple(sorted(labels.split(":"))), ({} if key is None else {"id": key}) | properties


def document(key, **properties):
    return node("Document", key, **properties)


def entity(key, *entries, labels="Entity", **properties):
    return node(labels, key, **({"[a]": attribute(*entries)} if entries else {}), **properties)


def sha(name):
    return hashlib.sha512(name.encode()).hexdigest()


def chunk(name, *documents, **properties):
    return node("__Chunk__", sha(name), tag=name, document_ids=list(documents), **properties)


def titled(title, *chunks, **properties):
    return node(
        "__Entity__", sha(title)[:32], title=title, text_unit_ids=list(map(sha, chunks)), **properties
    )


def related(start, end, *chunks):
    return start, "RELATED", end, {"id": sha(start + end)[:32], "text_unit_ids": list(map(sha, chunks))}


def handle(properties):
    """What tests call a node."""
    return next(properties[name] for name in ("tag", "title", "id", "name") if name in properties)


def read(graph):
    with open_store(graph) as store, store.read() as transaction:
        pages = list(transaction.scan(None, None))
    return [n for page in pages for n in page.nodes], [r for page in pages for r in page.relationships]


def ids(graph):
    return {handle(stored.properties): stored.id for stored in read(graph)[0]}


def add(graph, nodes=(), relationships=()):
    """A relationship is (start, type, end) or (start, type, end, properties)."""
    known = ids(graph)
    with open_store(graph) as store, store.write() as transaction:
        created = transaction.create_nodes([Node(0, *node) for node in nodes])
        known |= {handle(properties): new for (_, properties), new in zip(nodes, created, strict=True)}
        transaction.create_relationships(
            [
                Relationship(0, name, known[a], known[b], dict(*values))
                for a, name, b, *values in relationships
            ]
        )


def edit(graph, name, **edits):
    target = ids(graph)[name]
    with open_store(graph) as store, store.write() as transaction:
        transaction.update_nodes({target: edits})


def remove(graph, *names):
    targets = [stored.id for stored in read(graph)[0] if handle(stored.properties) in names]
    with open_store(graph) as store, store.write() as transaction:
        transaction.delete_relationships(
            [relationship.id for relationship in transaction.relationships_at(targets)]
        )
        transaction.delete_nodes(targets)


def empty(graph):
    nodes, relationships = read(graph)
    with open_store(graph) as store, store.write() as transaction:
        transaction.delete_relationships([relationship.id for relationship in relationships])
        transaction.delete_nodes([stored.id for stored in nodes])


def renumber(graph):
    """The same graph under other element ids, as after a dump and a restore."""
    nodes, relationships = read(graph)
    with open_store(graph) as store, store.write() as transaction:
        transaction.delete_relationships([relationship.id for relationship in relationships])
        transaction.delete_nodes([node.id for node in nodes])
        new = dict(zip([node.id for node in nodes[::-1]], transaction.create_nodes(nodes[::-1]), strict=True))
        transaction.create_relationships(
            [Relationship(0, r.type, new[r.start], new[r.end], r.properties) for r in relationships[::-1]]
        )


def content(graph):
    """Every label, property, value type and relationship."""
    nodes, relationships = read(graph)
    text = {node.id: json.dumps([node.labels, node.properties], sort_keys=True) for node in nodes}
    edges = [
        (text[r.start], r.type, json.dumps(r.properties, sort_keys=True), text[r.end]) for r in relationships
    ]
    return Counter([*text.values(), *edges])


def properties(graph):
    return {handle(stored.properties): stored.properties for stored in read(graph)[0]}


def edges(graph):
    nodes, relationships = read(graph)
    names = {node.id: handle(node.properties) for node in nodes}
    return sorted(
        (
            (names[relationship.start], relationship.type, names[relationship.end])
            for relationship in relationships
        ),
        key=str,
    )


def audit(graph, **options):
    return kgwork.audit(graph, report=False, **options)


def planned(run):
    return sorted(run.repairs()[["kind", "subject"]].itertuples(index=False, name=None))


def found(run, check):
    findings = run.findings()
    return sorted(findings.loc[findings["check"] == check, "subject"])


def approved(graph, **options):
    run = audit(graph, **options)
    kgwork.approve(run, all=True, reviewer="test")
    return run


def apply(run, graph):
    return kgwork.apply(run, graph, allow_mass_delete=True, report=False)


def undo(run, graph):
    return kgwork.undo(run, graph, report=False)


def skipped(outcomes):
    rows = outcomes[outcomes["outcome"] == "skipped"]
    return dict(zip(rows["subject"], rows["reason"], strict=True))


def repair(graph, **options):
    run = approved(graph, **options)
    assert skipped(apply(run, graph)) == {}
    return run


def settings(text):
    Path("kgwork.toml").write_text(text)


def damaged(graph, sound=20):
    """One repair of each kind but forget, among enough sound entities to be no mass deletion."""
    names = [f"sound {n}" for n in range(sound)]
    nodes = [document("docid-1", name="letters.pdf"), node("Chapter", "docid-1-c0")]
    nodes += [entity(name, "doc://docid-1") for name in (*names, "unlinked", "deep")]
    nodes += [entity("stale", "doc://docid-1", "doc://gone"), entity("orphan", "doc://gone")]
    links = [(name, "SOURCE", "docid-1") for name in (*names, "stale")]
    add(graph, nodes, [*links, ("deep", "SOURCE", "docid-1-c0"), ("orphan", "KNOWS", "stale")])
    facts = [(a, "KNOWS", b) for a, b in pairwise(names)]
    add(graph, relationships=facts)


def number(run, kind, subject):
    (found,) = run.repairs().query("kind == @kind and subject == @subject")["repair"]
    return int(found)


def age_runs(**time):
    """As if this much time had passed since each run under reports/."""
    for file in [*Path("reports").glob("*/state.json"), *Path("reports").glob("*/summary.json")]:
        stored = json.loads(file.read_text())
        for key in stored.keys() & {"started", "changed", "created"}:
            stored[key] = (datetime.fromisoformat(stored[key]) - timedelta(**time)).isoformat()
        file.write_text(json.dumps(stored))


def stored_findings(run):
    """With their elements, and with those that are `fixed`."""
    head, pages = folder.findings_in_pages(run.path)
    return msgspec.structs.replace(head, findings=[finding for page in pages for finding in page])
