"""What apply refuses. Each refusal leaves the graph as it was."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._graph.connect import open_store
from kgwork._profiles import schema
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    audit,
    content,
    document,
    entity,
    properties,
    settings,
    undo,
)
from tests.helpers.reviewers import approval_file

D1, GONE = "doc://docid-1", "doc://docid-9"


@pytest.fixture
def graph(embedded_graph):
    names = [f"e{n}" for n in range(8)]
    nodes = [
        document("docid-1"),
        *(entity(name, D1) for name in names),
        entity("orphan 1"),
        entity("orphan 2"),
    ]
    add(embedded_graph, nodes, [(name, "SOURCE", "docid-1") for name in names])
    return embedded_graph


def refused(run, graph, message):
    before = content(graph)
    with pytest.raises(KgworkError, match=message):
        kgwork.apply(run, graph, report=False)
    assert content(graph) == before


def test_no_approval(graph):
    refused(audit(graph), graph, "has no approval")


def test_undecided_means_not_approved(graph):
    run = audit(graph)
    Path("mine.json").write_text(
        json.dumps({"version": 1, "plan": run.summary["plan"], "approved": [2]}), "utf-8-sig"
    )
    kgwork.approve(run, file="mine.json", reviewer="test")
    apply(run, graph)
    assert [name for name in properties(graph) if "orphan" in name] == ["orphan 1"]


def test_an_approval_of_another_plan(graph):
    first = approved(graph)
    add(graph, [entity("orphan 3")])
    second = audit(graph)
    with pytest.raises(KgworkError, match="approves another plan"):
        kgwork.approve(second, file=approval_file(first, "test"), reviewer="test")
    shutil.copy(first.path / "approval.json", second.path)
    refused(second, graph, "approves another plan")


def test_an_edited_plan(graph):
    run = approved(graph)
    plan = run.path / "plan.json"
    plan.write_text(plan.read_text().replace("orphan 1", "e1"))
    refused(run, graph, "was edited")
    with pytest.raises(KgworkError, match="was edited"):
        kgwork.approve(run, all=True, reviewer="test")


def test_a_plan_for_another_graph(graph):
    run = approved(graph)
    kgwork.export_graph("same.json", graph)
    kgwork.import_graph("same.json", "other.db")
    refused(run, "other.db", "belongs to another graph")
    apply(run, graph)
    with pytest.raises(KgworkError, match="belongs to another graph"):
        undo(run, "other.db")


def test_a_run_applied_to_a_copy_does_not_pass_for_applied_to_the_original(graph):
    run = approved(graph)
    apply(run, shutil.copy(graph, "copy.db"))
    refused(run, graph, "was applied to .*copy.db")


def test_undo_on_a_copy_does_not_use_up_the_undo(graph):
    original, run = content(graph), approved(graph)
    apply(run, graph)
    with pytest.raises(KgworkError, match="another copy"):
        undo(run, shutil.copy(graph, "copy.db"))
    undo(shutil.copytree(run.path, "copied run"), "copy.db")
    undo(run, moved := shutil.move(graph, "moved.db"))
    assert content("copy.db") == content(moved) == original


def test_a_selector_that_protects_nothing_is_pointed_out(graph):
    add(graph, [entity("tagged", tags=["a", "keep"])])
    settings('[[protect]]\nlabel = "Entty"\n[[protect]]\nproperties = {tags = "keep"}')
    run = audit(graph)
    assert run.summary["warnings"] == ["The `protect` selector Entty matches no node."]
    assert "tagged" not in set(run.repairs()["subject"])


def test_odd_arguments_get_a_message(graph):
    run = audit(graph)
    assert list(kgwork.approve(run, repairs=1, reviewer="test")["repair"]) == [1]
    with pytest.raises(KgworkError, match="whole numbers"):
        kgwork.approve(run, repairs=["1"], reviewer="test")
    with pytest.raises(KgworkError, match="reviewer is not valid UTF-8"):
        kgwork.approve(run, all=True, reviewer="Jos\udce9")
    with pytest.raises(KgworkError, match="no graph file"):
        audit("~nobody-by-this-name/graph.db")
    Path(".env").write_text("NEO4J_URI=graph.db", "utf-16")
    with pytest.raises(KgworkError, match="not UTF-8"):
        audit(None)


def test_a_graph_file_with_damaged_content(graph):
    with contextlib.closing(sqlite3.connect(graph)) as db, db:
        db.execute("UPDATE nodes SET properties = '{' WHERE id = 3")
    with pytest.raises(KgworkError, match="Restore it from a copy"):
        audit(graph, profile="links")


def test_exactly_a_fifth_is_allowed(graph):
    assert len(kgwork.apply(approved(graph), graph, report=False)) == 2


@pytest.mark.parametrize(
    ("nodes", "facts", "message"),
    [
        ([entity("orphan 3")], [], "3 of 11 entities"),
        ([], [("orphan 1", "KNOWS", "orphan 2"), *[("e1", "KNOWS", "e2")] * 3], "1 of 4 facts"),
        ([entity("stale", D1, GONE, GONE, GONE)], [], "3 of 12 references"),
    ],
)
def test_more_than_a_fifth(graph, nodes, facts, message):
    add(graph, nodes, facts)
    run = approved(graph)
    refused(run, graph, f"removes {message}.*--allow-mass-delete")
    assert set(apply(run, graph)["outcome"]) == {"applied"}


def test_more_than_a_fifth_of_one_tenant(graph):
    built_in = Path(schema.__file__).with_name("builtin") / "links.toml"
    Path("tenants.toml").write_text('tenant = "team"\n' + built_in.read_text())
    add(graph, [entity("small", team="red"), *(entity(f"more {n}", D1) for n in range(10))])
    refused(approved(graph, profile="tenants.toml"), graph, "removes 1 of 1 entities in red")


def test_a_mass_deletion_cannot_be_approved_piece_by_piece(graph):
    add(graph, [entity("orphan 3")])
    run = audit(graph)
    kgwork.approve(run, repairs=[1, 2], reviewer="test")
    kgwork.apply(run, graph, report=False)
    kgwork.approve(run, repairs=[3], reviewer="test")
    refused(run, graph, "3 of 11 entities")


def test_a_flag_given_as_text_is_not_taken_for_true(graph):
    with pytest.raises(KgworkError, match="must be True or False"):
        kgwork.apply(approved(graph), graph, allow_mass_delete="false")


def test_repeating_changes_nothing_and_an_undone_run_stays_undone(graph):
    run = approved(graph)
    assert undo(run, graph).empty
    apply(run, graph)
    after = content(graph)
    assert apply(run, graph).empty
    assert content(graph) == after
    assert len(undo(run, graph)) == 2
    assert undo(run, graph).empty
    refused(run, graph, "was undone")


def test_undo_needs_only_the_journal(graph, caplog):
    original = content(graph)
    run = approved(graph)
    apply(run, graph)
    for file in run.path.glob("*.json"):
        file.unlink()
    kgwork.undo(run, graph)
    assert "report was not updated" in caplog.text
    assert content(graph) == original


def test_a_run_is_never_overwritten(graph):
    with pytest.raises(KgworkError, match="already holds a run"):
        audit(graph, run=audit(graph).path)


def test_a_scan_that_fails_gives_no_plan(graph, monkeypatch):
    with open_store(graph) as store, store.read() as transaction:
        kind = type(transaction)
    whole = kind.scan

    def cut_short(*arguments):
        yield next(whole(*arguments))
        raise KgworkError("the connection broke")

    monkeypatch.setattr(kind, "scan", cut_short)
    with pytest.raises(KgworkError, match="broke"):
        audit(graph, run="run")
    assert {path.name for path in Path("run").iterdir()} == {".lock", "state.json"}
