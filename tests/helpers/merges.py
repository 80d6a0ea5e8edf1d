"""Find, decide and make merges."""

import json
import re

import kgwork
from tests.helpers.graphs import add, apply, audit, content, document, entity, skipped, undo


def duplicates(graph, **options):
    return audit(graph, duplicates=True, **options)


def merges(run):
    """The number of each, by its two names in order."""
    rows = run.repairs().query("kind == 'merge'")
    return {
        tuple(sorted(re.sub(r" \((d\d|no source)\)", "", row.subject).split(" and "))): row.repair
        for row in rows.itertuples()
    }


def merge_all(graph, swap=False, **options):
    """Approve every repair by its number, as a person would, and apply."""
    run = duplicates(graph, **options)
    rows = run.repairs()
    assert (rows["kind"] == "merge").any()
    swapped = rows.query("kind == 'merge'")["repair"] if swap else ()
    kgwork.approve(run, repairs=rows["repair"], swap=swapped, reviewer="test")
    assert skipped(apply(run, graph)) == {}
    return run


def assert_undone(run, graph, original):
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def decide(one, other, decision="approved", **both):
    """As a person would write it into the file. A side is a name, or a name and its documents."""
    pair = [
        both | ({"name": side} if isinstance(side, str) else {"name": side[0], "documents": side[1:]})
        for side in (one, other)
    ]
    line = {
        "version": 1,
        "decision": decision,
        "repair": "",
        "kind": "merge",
        "subject": "",
        "reviewer": "Ann",
    }
    with open("kgwork-decisions.jsonl", "a") as file:
        print(
            json.dumps(line | {"at": "2026-01-05T09:30:00+00:00", "pair": pair}),
            file=file,
        )


def linked(graph, *entities, facts=(), documents=("d1", "d2", "d3")):
    """An entity is (id, name, document) or (id, name, document, properties)."""
    nodes = [
        entity(key, f"doc://{source}", name=name, **dict(*more)) for key, name, source, *more in entities
    ]
    links = [(key, "SOURCE", source) for key, _, source, *_ in entities]
    add(graph, [*map(document, documents), *nodes], [*links, *facts])
    return content(graph)
