"""Checks on what is there twice."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from kgwork._base.errors import listing
from kgwork._checks.check import Examined, check
from kgwork._graph.values import Properties, is_key
from kgwork._provenance.contributions import OWNER, VALUES, owner_of
from kgwork._rules.repeated_facts import Repeat, find_repeats, share_their_ends
from kgwork._snapshot.columns import ids, rows, values_of
from kgwork._snapshot.findings import Checked, Row, rows_about


@check(
    "Repeated keys",
    "Keys that several nodes or facts have. No such entity is deleted.",
    among="keys",
    fails=True,
)
def repeated_keys(graph: Examined) -> Checked:
    snapshot, name = graph.snapshot, graph.snapshot.profile.facts.key
    nodes = snapshot.nodes
    is_keyed = nodes["examined"] & nodes["key"].notna()
    repeated = rows(nodes[is_keyed & nodes["repeated"]], "key", "role")
    found = [(key, role, (role, node)) for node, key, role in repeated]
    keys = {fact: key for fact, key in values_of(snapshot.facts, name) if is_key(key)}
    uses = Counter(keys.values())
    found += [(str(key), "fact", ("fact", fact)) for fact, key in keys.items() if uses[key] > 1]
    return Checked(int(is_keyed.sum()) + len(keys), found)


@check("Repeated facts", "Facts with the same ends and type that say the same.", among="facts")
def repeated_facts(graph: Examined) -> Checked:
    found: list[Row] = []

    def note(repeat: Repeat) -> None:
        fact, times = repeat.facts[0], f"{len(repeat.facts):,} times"
        why = f", but they differ in {listing(repeat.differing)}, so no join is proposed"
        name = graph.snapshot.fact_name(fact.start, fact.end, fact.properties)
        found.append((name, times + why * bool(repeat.differing), ("fact", fact.id)))

    graph.ask(find_repeats(graph.snapshot, note))
    return Checked(len(graph.snapshot.facts), found)


@check("Repeated relationships", "Two nodes joined more than once in the same way.", among="relationships")
def repeated_relationships(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    spec, frame = snapshot.profile.facts, snapshot.relationships
    checked = (frame["examined"] & ~(frame["fact"] & spec.parallel)).to_numpy()
    frame = frame[checked & share_their_ends(frame["start"].to_numpy(), frame["end"].to_numpy())]
    turned = frame["fact"] & spec.undirected & (frame["start"] > frame["end"])
    ways = frame[["type"]].assign(
        start=np.where(turned, frame["end"], frame["start"]),
        end=np.where(turned, frame["start"], frame["end"]),
        predicate=[str(properties.get(spec.type)) for properties in frame["properties"]] if spec.type else "",
        source=[_statement(properties) for properties in frame["properties"]],
    )
    repeats = defaultdict(list)
    for relationship, *way in rows(ways[ways.duplicated(keep=False)], *ways.columns):
        repeats[tuple(way)].append(relationship)
    names, facts = snapshot.names, ids(frame[frame["fact"]])
    found = [
        (
            f"{names[start]} —{name}→ {names[end]}",
            f"{len(same):,} times",
            ("fact", same[0]) if same[0] in facts else snapshot.element(start),
        )
        for (name, start, end, *_), same in repeats.items()
    ]
    return Checked(int(checked.sum()), found)


@check(
    "Repeated short ids", "Numbers by which answers cite something, and that several have.", among="short ids"
)
def repeated_short_ids(graph: Examined) -> Checked:
    snapshot, name = graph.snapshot, graph.snapshot.profile.short_id
    holders = defaultdict(list)
    for role in ("chunk", "entity", "fact", "claim", "report") if name else ():
        for number, short_id in values_of(snapshot.of_role(role), name):
            if is_key(short_id):
                holders[role, short_id].append((role, number))
    found = [
        (snapshot.subject(element), f"{len(same):,} have the {name} {short_id}", element)
        for (_, short_id), same in holders.items()
        for element in same
        if len(same) > 1
    ]
    return Checked(sum(map(len, holders.values())), found)


@check("Self-loops", "Facts that relate an entity to itself.", among="facts")
def self_loops(graph: Examined) -> Checked:
    facts = graph.snapshot.facts
    loops = facts[facts["start"] == facts["end"]]
    return Checked(len(facts), rows_about(graph.snapshot, "fact", dict(rows(loops, "type"))))


def _statement(properties: Properties) -> str:
    """Each committed fact and citation is one source's word, however many say the same."""
    if OWNER in properties and owner_of(properties):
        return str(properties["id"])
    return str(properties["entity_id"]) if VALUES in properties and "entity_id" in properties else ""
