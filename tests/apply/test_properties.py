"""The three promises, on random graphs, for both profiles and both stores."""

import json

import pytest
from hypothesis import assume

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
    settings,
    skipped,
    undo,
)
from tests.helpers.random_cases import on_random_cases
from tests.helpers.random_graphs import graphrag_graph, links_graph

pytestmark = pytest.mark.parametrize("make", [links_graph, graphrag_graph])


def fill(graph, chance, make):
    """Returns its documents, and its live references."""
    settings(f"batch_size = {chance.choice([7, 40, 5000])}")
    nodes, relationships, documents, live = make(chance)
    add(graph, nodes, relationships)
    return documents, live


@pytest.mark.long_on_neo4j
@on_random_cases(4)
def test_apply_then_undo_restores_the_graph_for_any_subset(graph, chance, make):
    documents, _ = fill(graph, chance, make)
    original = content(graph)
    run = audit(graph, forget=chance.sample(documents, chance.choice([0, 0, 1, 2])))
    repairs = run.repairs()
    forget = chance.random() < 0.8
    chosen = [
        row.repair
        for row in repairs.itertuples()
        if (forget if row.kind == "forget" else chance.random() < 0.7)
    ]
    assume(chosen)
    kgwork.approve(run, repairs=chosen, reviewer="test")
    if chance.random() < 0.5:
        renumber(graph)

    outcomes = apply(run, graph)
    assert sorted(outcomes["repair"]) == chosen
    assert all("needs repair" in reason for reason in skipped(outcomes).values())
    assert (content(graph) != original) == any(outcomes["outcome"] == "applied")
    if chance.random() < 0.5:
        renumber(graph)
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == original


@pytest.mark.long_on_neo4j
@on_random_cases(4)
def test_a_second_audit_proposes_nothing(graph, chance, make):
    documents, _ = fill(graph, chance, make)
    run = audit(graph, forget=chance.sample(documents, chance.choice([0, 1])))
    assume(planned(run))
    kgwork.approve(run, repairs=list(run.repairs()["repair"]), reviewer="test")  # joins too
    assert skipped(apply(run, graph)) == {}
    assert planned(audit(graph)) == []


@pytest.mark.long_on_neo4j
@on_random_cases(4)
def test_no_live_reference_is_removed(graph, chance, make):
    """It stays in the text or, where its entry lost its own sources, as a link."""
    _, live = fill(graph, chance, make)
    assume(live)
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
    for owner, cited, target in live:
        assert cited in text[owner] or (owner, "SOURCE", target) in links
