"""A graph under names that say nothing, and a comparison of its draft with the profile of the original."""

import hashlib
import shutil
from pathlib import Path

import kgwork
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node, Relationship
from tests.helpers.graphs import content, read, repair


def disguised(name, salt=""):
    digest = hashlib.sha256(f"{salt}{name}".encode()).digest()
    return "q" + "".join("bcdfghjklmnpqrstvwxz"[byte % 20] for byte in digest[:6])


def disguise(graph, into, salt="", rename=disguised):
    """A copy with other labels, types and property names, and without the tests' own `tag`."""

    def renamed(properties):
        return {rename(name, salt): value for name, value in properties.items() if name != "tag"}

    nodes, relationships = read(graph)
    with open_store(into, create=True) as store, store.write() as transaction:
        copies = [
            Node(0, tuple(rename(label, salt) for label in n.labels), renamed(n.properties)) for n in nodes
        ]
        new = dict(zip((node.id for node in nodes), transaction.create_nodes(copies), strict=True))
        transaction.create_relationships(
            [
                Relationship(0, rename(r.type, salt), new[r.start], new[r.end], renamed(r.properties))
                for r in relationships
            ]
        )
    return into


def drafted(graph, file="draft.toml"):
    Path(file).write_text(kgwork.draft_profile(graph), encoding="utf-8")
    return file


def repaired_both_ways(graph, salt="", **options):
    """Under the built-in profile and, in disguise, under the draft: each run, and what it leaves."""
    original, unknown = shutil.copy(graph, "original.db"), disguise(graph, "unknown.db", salt)
    built_in, draft = repair(original, **options), repair(unknown, profile=drafted(unknown), **options)
    return built_in, draft, content(disguise(original, "expected.db", salt)), content(unknown)
