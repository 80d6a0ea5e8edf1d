"""What a large graph needs, pages and packing, changes no result."""

import contextlib
import json
import sqlite3
import tracemalloc

import pytest

import kgwork
from benchmarks.damaged_graph import damaged_graph
from kgwork._base import arrays
from kgwork._checks.text import sieve
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._plan import packing
from kgwork._runs import findings_file
from tests.helpers.graphs import add, apply, audit, content, damaged, edit, entity, stored_findings, undo


@pytest.fixture
def in_small_pages(monkeypatch):
    def shrink():
        monkeypatch.setattr(packing, "PAGE", 3)
        monkeypatch.setattr(packing, "UNPACKED_PAGES", 0)
        monkeypatch.setattr(sieve, "_AT_ONCE", 7)
        monkeypatch.setattr(findings_file, "_BYTES_AT_ONCE", 500)
        for function in arrays.pages, arrays.places_in_pages:
            monkeypatch.setattr(function, "__defaults__", (11,))

    return shrink


def stored(run):
    plan, findings = (json.loads((run.path / name).read_text()) for name in ("plan.json", "findings.json"))
    return plan, findings["findings"], findings["called"], run.summary["repairs"], run.summary["warnings"]


@pytest.mark.parametrize("options", [{}, {"duplicates": True}, {"forget": "document 1.pdf"}])
def test_a_plan_in_packed_pages_is_the_same_and_applies(embedded_graph, in_small_pages, options):
    with open_store(embedded_graph) as store:
        load(store, damaged_graph(150, named=not options))
    # Later steps mark the deletion of the first as unconfirmed, and merge the other two.
    others = [entity("a", "doc://gone"), *(entity(key, "doc://docid-0", name="Orla Venn") for key in "bc")]
    add(embedded_graph, [*others, (("User",), {"id": "user"})], [("user", "LIKES", "a")])
    before, whole = content(embedded_graph), stored(audit(embedded_graph, **options))
    assert any(repair.get("unconfirmed") for repair in whole[0]["repairs"])
    in_small_pages()
    run = audit(embedded_graph, **options)
    assert stored(run) == whole
    assert (run.summary["since"]["new"], run.summary["since"]["fixed"]) == ({}, {})
    kgwork.approve(run, all=True, reviewer="Ada")
    apply(run, embedded_graph)
    assert content(embedded_graph) != before
    undo(run, embedded_graph)
    assert content(embedded_graph) == before


def test_findings_are_compared_across_pages_and_each_of_several_alike_counts(embedded_graph, in_small_pages):
    in_small_pages()
    damaged(embedded_graph)
    edit(embedded_graph, "sound 3", **entity("sound 3", "doc://docid-1", "doc://lost")[1])
    audit(embedded_graph)
    edit(embedded_graph, "sound 3", **entity("sound 3", "doc://docid-1", "doc://lost", "doc://lost")[1])
    edit(embedded_graph, "stale", **entity("stale", "doc://docid-1")[1])
    run = audit(embedded_graph)
    assert run.summary["since"]["new"] == run.summary["since"]["fixed"] == {"dead_references": 1}
    assert list(run.findings().query("new")["subject"]) == ["sound 3"]
    assert [finding.subject for finding in stored_findings(run).fixed] == ["stale"]


@pytest.mark.parametrize("end", [b"\n]}", b"]}", b'"]]\n]}'])
def test_findings_that_were_cut_off_are_refused(embedded_graph, end):
    damaged(embedded_graph)
    run = audit(embedded_graph)
    path = run.path / "findings.json"
    path.write_bytes(path.read_bytes()[: -len(end)])
    with pytest.raises(kgwork.KgworkError, match=r"findings\.json cannot be read"):
        run.findings()


def test_findings_that_an_editor_has_saved_are_read(embedded_graph):
    damaged(embedded_graph)
    run = audit(embedded_graph)
    listed, path = run.findings(), run.path / "findings.json"
    for saved in path.read_bytes() + b"\n", path.read_bytes().replace(b"\n", b"\r\n"):
        path.write_bytes(saved)
        assert run.findings().equals(listed)


def spread_ids(graph, times):
    with contextlib.closing(sqlite3.connect(graph)) as db, db:
        db.execute("UPDATE nodes SET id = id * ?", [times])
        db.execute("UPDATE relationships SET start_id = start_id * ?1, end_id = end_id * ?1", [times])


def test_ids_that_lie_far_apart_change_no_finding_and_take_no_memory(embedded_graph):
    with open_store(embedded_graph) as store:
        load(store, damaged_graph(30))
    near = audit(embedded_graph)
    spread_ids(embedded_graph, 10_000_000)
    tracemalloc.start()
    far = audit(embedded_graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert far.findings().equals(near.findings())
    assert far.summary["repairs"] == near.summary["repairs"]
    assert peak < 50 * 2**20
    spread_ids(embedded_graph, 100)
    with pytest.raises(kgwork.KgworkError, match="kgwork reads those below 2,147,483,648"):
        audit(embedded_graph)
