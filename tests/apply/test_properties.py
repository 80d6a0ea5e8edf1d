"""The three promises, on random graphs, for both profiles and both stores."""

import json
import os
import random

import pytest

import kgwork
from tests.helpers.graphs import (
    add,
    apply,
    audit,
    content,
    edges,
    handle,
    planned,
    read,
    renumber,
    repair,
    settings,
    skipped,
    undo,
)
from tests.helpers.random_graphs import graphrag_graph, links_graph

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "4")))


@pytest.fixture(params=SEEDS)
def chance(request):
    chance = random.Random(request.param)
    settings(f"batch_size = {chance.choice([7, 40, 5000])}")
    return chance


@pytest.fixture(params=[links_graph, graphrag_graph])
def made(request, graph, chance):
    nodes, relationships, documents, live = request.param(chance)
    add(graph, nodes, relationships)
    return documents, live


def test_apply_then_undo_restores_the_graph_for_any_subset(graph, chance, made):
    original = content(graph)
    run = audit(graph, forget=chance.sample(made[0], chance.choice([0, 0, 1, 2])))
    repairs = run.repairs()
    forget = chance.random() < 0.8
    chosen = [
        row.repair
        for row in repairs.itertuples()
        if (forget if row.kind == "forget" else chance.random() < 0.7)
    ]
    kgwork.approve(run, repairs=chosen, reviewer="test")
    if chance.random() < 0.5:
        renumber(graph)

    outcomes = apply(run, graph)
    assert sorted(outcomes["repair"]) == chosen
    assert all("needs repair" in reason for reason in skipped(outcomes).values())
    assert content(graph) != original
    if chance.random() < 0.5:
        renumber(graph)
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == original


def test_a_second_audit_proposes_nothing(graph, chance, made):
    assert planned(repair(graph, forget=chance.sample(made[0], chance.choice([0, 1]))))
    assert planned(audit(graph)) == []


def test_no_live_reference_is_removed(graph, chance, made):
    """It stays in the text or, where its entry lost its own sources, as a link."""
    run = audit(graph)
    chosen = [number for number in run.repairs()["repair"] if chance.random() < 0.8]
    kgwork.approve(run, repairs=chosen, reviewer="test")
    apply(run, graph)
    nodes, relationships = read(graph)
    owners = [
        element.properties
        for element in (*nodes, *relationships)
        if "tag" in element.properties or element in nodes
    ]
    text = {handle(values): json.dumps(values) for values in owners}
    links = edges(graph)
    assert made[1]
    for owner, cited, target in made[1]:
        assert cited in text[owner] or (owner, "SOURCE", target) in links
