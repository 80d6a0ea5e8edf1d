"""A finding knows its element."""

import json
from pathlib import Path

import pytest

from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from tests.helpers.frameworks import STORIES, lightrag_sources
from tests.helpers.graphs import add, audit, damaged, document, entity, ids, node, settings, stored_findings


@pytest.fixture
def namesakes(embedded_graph):
    nodes = [
        document("docid-1"),
        entity("sound", "doc://docid-1", name="Ada"),
        entity("stale", "doc://docid-1,doc://gone", name="Ada"),
        entity("arrow", "doc://docid-1", name="entity Ada → Ada"),
    ]
    links = [(key, "SOURCE", "docid-1") for key in ("sound", "stale", "arrow")]
    add(embedded_graph, nodes, [*links, ("sound", "KNOWS", "stale"), ("arrow", "KNOWS", "arrow")])
    return embedded_graph


def test_the_dashboard_tells_namesakes_apart(namesakes):
    seen, number = Exploration(namesakes, Scope()), ids(namesakes)
    (dead,) = seen.findings_about(number["stale"])
    assert (dead.check, seen.entity_in(dead)) == ("dead_references", number["stale"])
    assert seen.findings_about(number["sound"]) == []
    (loop,) = (finding for finding in seen.findings if finding.check == "self_loops")
    assert seen.entity_in(loop) == number["arrow"]


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("rows", "stale"),
        ("rows['name']", "stale"),
        ("rows.reset_index()", None),
        ("['Ada']", None),
        ("['entity Ada → Ada']", "arrow"),
    ],
)
def test_an_own_check_s_row_is_about_its_entity_and_a_shared_name_about_none(namesakes, returned, expected):
    Path("mine.py").write_text(
        "def check(snapshot):\n"
        "    rows = snapshot.entities[snapshot.entities['key'] == 'stale']\n"
        f"    return {returned}\n",
        encoding="utf-8",
    )
    settings('[checks]\nmine = "mine.py:check"')
    finding = Exploration(namesakes, Scope()).findings[-1]
    assert (finding.check, finding.element) == ("mine", expected and ("entity", ids(namesakes)[expected]))


@pytest.mark.parametrize("story", [*STORIES, "links"])
def test_each_stored_finding_has_the_element_that_its_subject_names(embedded_graph, story):
    damaged(embedded_graph) if story == "links" else add(embedded_graph, *STORIES[story]())
    add(embedded_graph, [node("Unknown", "beside")])
    scope = Scope(sources=lightrag_sources() if story == "lightrag" else None)
    seen = Exploration(embedded_graph, scope)
    run = audit(embedded_graph, sources=scope.sources, forget=list(seen.documents)[-1])
    findings, snapshot = stored_findings(run).findings, seen.snapshot
    assert findings
    for finding in findings:
        name, key = snapshot.name(finding.element), snapshot.keys.get(finding.element[1])
        assert finding.subject in (name, f"{finding.element[0]} {name}", f"{finding.element[0]} {key}")


def test_an_audit_is_compared_with_one_whose_findings_have_no_element(embedded_graph):
    damaged(embedded_graph)
    first = audit(embedded_graph)
    listed, path = first.findings(), first.path / "findings.json"
    assert list(listed.columns) == ["check", "subject", "detail", "new"]
    rows = [finding[:3] for finding in json.loads(path.read_text())["findings"]]
    path.write_text(json.dumps({"findings": rows[1:], "version": 1}))
    assert len(first.findings()) == len(listed) - 1
    assert audit(embedded_graph).summary["since"]["new"] == {rows[0][0]: 1}
