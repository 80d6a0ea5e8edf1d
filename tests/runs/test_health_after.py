"""What is measured again after an apply, and what the pages say of the rest."""

import pytest

import kgwork
from kgwork._runs import folder
from tests.helpers.graphs import add, damaged, entity, settings


@pytest.fixture
def large_graph(embedded_graph, monkeypatch):
    monkeypatch.setattr("kgwork._api.remeasuring._LARGE", 0)
    damaged(embedded_graph)
    return embedded_graph


def applied(graph, meanwhile=(), **options):
    run = kgwork.audit(graph, **options)
    kgwork.approve(run, all=True, reviewer="Bo")
    add(graph, meanwhile)
    kgwork.apply(run, graph)
    return folder.read_state(run.path).after, (run.path / "report.html").read_text()


def test_the_references_of_a_large_graph_are_measured_and_the_rest_is_dated(large_graph):
    after, page = applied(large_graph, meanwhile=[entity("late", "doc://gone")])
    now = kgwork.audit(large_graph, report=False).summary
    assert (after.findings["dead_references"], after.in_text, "hubs" in after.findings) == (1, None, False)
    assert after.findings.items() <= now["findings"].items()
    assert after.health.share == now["health"]["share"] < 1
    assert "The other checks are as of the audit" in page
    assert "are found in the text that they cite, at the audit" in page


def test_no_graph_is_marked_sound_on_its_references_alone(large_graph):
    after, page = applied(large_graph)
    assert (after.health.share, 'class="card sound"' in page) == (1, False)


@pytest.mark.parametrize("cause", ["small", "threshold", "edit"])
def test_every_check_is_made_again_where_that_is_cheap_or_matters(large_graph, monkeypatch, cause):
    if cause == "small":
        monkeypatch.setattr("kgwork._api.remeasuring._LARGE", 1_000)
    settings("[thresholds]\nhubs = 5" * (cause == "threshold"))
    edits = (
        [{"action": "set", "entity": "sound 0", "property": "age", "value": 3}] if cause == "edit" else None
    )
    after, page = applied(large_graph, edits=edits)
    assert (after.findings["hubs"], bool(after.in_text), "as of the audit" in page) == (0, True, False)
