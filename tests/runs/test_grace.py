"""`maintain` removes only what has been dead for a grace period."""

import json
from pathlib import Path

import kgwork
from tests.api.test_maintain import REMOVALS, Rounds
from tests.helpers.graphs import add, age_runs, attribute, audit, damaged, edit, entity, planned, repair


def left_by_a_round(graph):
    run = kgwork.maintain(graph, once=True, report=False)
    made = {(row.kind, row.subject) for row in run.repairs().itertuples() if row.repair in applied_by(run)}
    return sorted(set(planned(run)) - made)


def applied_by(run):
    changed = run.path / "changed.json"
    keys = json.loads(changed.read_text()) if changed.exists() else {"nodes": [], "relationships": []}
    return {key["repair"] for key in keys["nodes"] + keys["relationships"]}


def test_one_round_removes_nothing_at_first_sight_and_says_what_waits(graph, command):
    damaged(graph)
    status, printed = command("maintain", "--graph", graph, "--once")
    assert (status, "2 repairs applied, 2 in their grace period." in printed) == (0, True)
    assert "Waiting: delete orphan, prune stale. A round after 20" in printed
    age_runs(seconds=500)
    assert left_by_a_round(graph) == REMOVALS
    age_runs(seconds=101)
    assert left_by_a_round(graph) == []


def test_the_period_counts_from_any_audit_of_that_graph_and_of_no_other(embedded_graph):
    damaged(embedded_graph)
    kgwork.export_graph("copy.json", embedded_graph)
    kgwork.import_graph("copy.json", "other.db")
    audit(embedded_graph, run="elsewhere")
    Path("elsewhere").rename("reports/moved")
    age_runs(hours=1)
    add(embedded_graph, [entity("just written", "doc://not-yet")])
    assert left_by_a_round("other.db") == REMOVALS
    assert left_by_a_round(embedded_graph) == [("delete", "just written")]


def test_a_loop_waits_in_the_same_way(embedded_graph):
    damaged(embedded_graph)
    left = []

    def wait(seconds, *late):
        def step():
            left.append(planned(audit(embedded_graph)))
            add(embedded_graph, late)
            age_runs(seconds=seconds)

        return step

    steps = wait(500), wait(101, entity("just written", "doc://not-yet")), wait(0)
    kgwork.maintain(embedded_graph, stop=Rounds(*steps), report=False)
    assert left == [REMOVALS, REMOVALS, [("delete", "just written")]]


def test_what_came_back_in_between_starts_its_grace_period_anew(embedded_graph):
    damaged(embedded_graph)
    for source in "doc://gone", "doc://docid-1":
        edit(embedded_graph, "stale", **{"[a]": attribute("doc://docid-1", source)})
        audit(embedded_graph)
        age_runs(hours=1)
    edit(embedded_graph, "stale", **{"[a]": attribute("doc://docid-1", "doc://gone")})
    assert left_by_a_round(embedded_graph) == [("prune", "stale")]


def test_what_is_written_again_after_its_removal_gets_a_new_grace_period(embedded_graph):
    damaged(embedded_graph)
    repair(embedded_graph)
    age_runs(hours=1)
    add(embedded_graph, [entity("orphan", "doc://gone")])
    assert left_by_a_round(embedded_graph) == [("delete", "orphan")]


def test_a_purged_audit_shows_nothing(embedded_graph):
    damaged(embedded_graph)
    kgwork.purge(audit(embedded_graph))
    age_runs(hours=1)
    assert left_by_a_round(embedded_graph) == REMOVALS
