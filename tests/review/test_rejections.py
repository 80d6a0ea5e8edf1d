"""A rejection stands until the repair's evidence changes."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import assume

import kgwork
from kgwork import KgworkError
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    attribute,
    audit,
    chunk,
    damaged,
    document,
    edit,
    entity,
    node,
    number,
    planned,
    renumber,
    settings,
    sha,
    skipped,
    titled,
)
from tests.helpers.random_cases import on_random_cases
from tests.helpers.random_graphs import graphrag_graph, links_graph

DECISIONS = Path("kgwork-decisions.jsonl")


def rejected(run):
    return sorted(run.repairs().query("rejected")[["subject", "comment"]].itertuples(index=False, name=None))


def reject_orphan(graph):
    damaged(graph)
    run = audit(graph)
    orphan = number(run, "delete", "orphan")
    kgwork.approve(run, reviewer="test", reject=orphan, comments={orphan: "keep it"})
    return run


def test_it_outlives_new_ids_new_neighbours_and_unrelated_edits(graph):
    reject_orphan(graph)
    renumber(graph)
    edit(graph, "orphan", views=7)
    add(graph, relationships=[("sound 1", "KNOWS", "orphan")])
    run = audit(graph)
    assert (rejected(run), run.summary["rejected_earlier"]) == ([("orphan", "keep it")], 1)
    for choice in {"all": True}, {"kinds": "delete"}:
        assert "orphan" not in set(kgwork.approve(run, reviewer="test", **choice)["subject"])

    edit(graph, "orphan", **{"[a]": attribute("doc://gone", "doc://gone-too")})
    assert rejected(audit(graph)) == []


def test_the_fingerprint_of_a_stored_rejection_never_changes(embedded_graph):
    damaged(embedded_graph)
    kgwork.approve(audit(embedded_graph), reviewer="test", reject=[1, 2, 3, 4])
    assert [json.loads(line)["repair"] for line in DECISIONS.read_text().splitlines()] == [
        "33c208b3e273e5ed9d12b53068c67221",
        "b2728c981e385386c84e44d4d49f9711",
        "72a3a4eeaf7c6cf4c5d87f16b440d428",
        "ca0a460f98a72efebcd9740c7e0318c9",
    ]


def test_approving_it_by_number_lifts_it(embedded_graph):
    run = reject_orphan(embedded_graph)
    kgwork.approve(run, reviewer="test", repairs=number(run, "delete", "orphan"))
    assert rejected(audit(embedded_graph)) == []


def test_a_rejection_made_after_the_audit_counts_and_takes_its_dependants_along(embedded_graph):
    add(embedded_graph, [document("docid-1"), document("docid-2"), entity("b", "doc://docid-2")])
    add(embedded_graph, [entity("a", ("see doc://docid-1", "doc://gone"))], [("b", "SOURCE", "docid-2")])
    waiting, other = audit(embedded_graph), audit(embedded_graph)
    assert list(waiting.repairs()["needs"]) == [[], [1]]
    kgwork.approve(other, reviewer="test", reject=1)
    assert kgwork.approve(waiting, reviewer="test", all=True).empty


def test_one_rejected_step_leaves_the_whole_forget_out(embedded_graph):
    damaged(embedded_graph)
    add(
        embedded_graph,
        [document("docid-2"), entity("only", "doc://docid-2")],
        [("only", "SOURCE", "docid-2")],
    )
    run = audit(embedded_graph, forget="docid-2")
    chosen = kgwork.approve(run, reviewer="test", all=True, reject=number(run, "forget", "only"))
    assert list(chosen["kind"]) == ["normalize", "link", "delete", "prune"]


@pytest.mark.slow
@pytest.mark.parametrize("make", [links_graph, graphrag_graph])
@on_random_cases(8)
def test_after_undo_with_reject_nothing_is_approved_again(embedded_graph, make, chance):
    add(embedded_graph, *make(chance)[:2])
    run = audit(embedded_graph)
    assume(planned(run))
    kgwork.approve(run, repairs=list(run.repairs()["repair"]), reviewer="test")  # joins too
    apply(run, embedded_graph)
    kgwork.undo(run, embedded_graph, reject=True, report=False)
    renumber(embedded_graph)
    again = audit(embedded_graph)
    assert len(rejected(again)) == len(run.repairs())
    assert kgwork.approve(again, reviewer="test", all=True).empty


def test_a_plain_undo_and_a_refused_one_reject_nothing(embedded_graph):
    damaged(embedded_graph)
    run = approved(embedded_graph)
    apply(run, embedded_graph)
    kgwork.export_graph("copy.json", embedded_graph)
    kgwork.import_graph("copy.json", "other.db")
    with pytest.raises(KgworkError, match="another graph"):
        kgwork.undo(run, "other.db", reject=True)
    kgwork.undo(run)
    assert not DECISIONS.exists()
    with pytest.raises(KgworkError, match="was undone"):
        kgwork.approve(run, reviewer="test", all=True)


def test_they_go_to_the_audit_s_file_from_any_folder(embedded_graph, monkeypatch):
    settings('decisions = "team.jsonl"')
    damaged(embedded_graph)
    run = audit(embedded_graph).path.resolve()
    Path("elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("elsewhere")
        kgwork.approve(run, reviewer="test", reject=1)
    assert rejected(audit(embedded_graph)) == [("deep", "")]


def test_an_edited_file_is_read_and_a_broken_one_stops_the_audit(embedded_graph):
    run = reject_orphan(embedded_graph)
    DECISIONS.write_bytes(b"\xef\xbb\xbf\r\n" + DECISIONS.read_bytes().strip())
    kgwork.approve(run, reviewer="test", reject=1)
    assert len(rejected(audit(embedded_graph))) == 2
    DECISIONS.write_text(DECISIONS.read_text() + "<<<<<<< HEAD\n")
    with pytest.raises(KgworkError, match=r"Line 4 of .*kgwork-decisions\.jsonl cannot be read"):
        audit(embedded_graph)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"approved": [1], "rejected": [1]}, "both approved and rejected"),
        ({"approved": [], "rejected": [99]}, "no repair 99"),
        ({"approved": [1], "reviewer": " "}, "needs the reviewer's name"),
        ({"approved": [1], "reviewer": "a\nb"}, "not one line"),
        ({"approved": "all"}, "Download it from the report again"),
    ],
)
def test_a_bad_approval_file_records_nothing(embedded_graph, content, message):
    damaged(embedded_graph)
    run = audit(embedded_graph)
    Path("file.json").write_text(
        json.dumps({"version": 1, "plan": run.summary["plan"], "reviewer": "A"} | content)
    )
    with pytest.raises(KgworkError, match=message):
        kgwork.approve(run, file="file.json")
    assert (run.state, DECISIONS.exists()) == ("waiting", False)


@pytest.mark.slow
@pytest.mark.parametrize("make", [links_graph, graphrag_graph])
@on_random_cases(8)
def test_applying_the_other_repairs_never_ends_a_rejection(embedded_graph, make, chance):
    add(embedded_graph, *make(chance)[:2])
    run = audit(embedded_graph)
    unique = run.repairs().drop_duplicates(["kind", "subject"], keep=False)
    refused = unique.loc[[chance.random() >= 0.7 for _ in unique.index]]
    assume(len(refused))
    kgwork.approve(run, reviewer="test", reject=refused["repair"])
    for _ in range(3):
        applied = apply(approved(embedded_graph), embedded_graph)
        assert applied.merge(refused, on=["kind", "subject"]).empty


def test_the_rejection_of_a_prune_outlives_a_new_item_in_its_list(embedded_graph):
    add(embedded_graph, [node("__Document__", "d"), chunk("c1", "d"), chunk("c2", "d"), titled("A", "c1")])

    def prune_of(*chunks):
        edit(embedded_graph, "A", text_unit_ids=list(map(sha, chunks)))
        run = audit(embedded_graph)
        return run, number(run, "prune", "A")

    run, prune = prune_of("c1", "gone")
    kgwork.approve(run, reviewer="test", reject=prune)
    assert rejected(prune_of("c1", "gone", "gone too")[0]) == []
    run, prune = prune_of("c1", "gone", "c2")
    assert rejected(run) == [("A", "")]
    kgwork.approve(run, reviewer="test", repairs=prune, overrule=prune)
    run, prune = prune_of("c1", "gone")
    assert rejected(run) == []

    kgwork.approve(run, reviewer="test", reject=prune)
    file = Path("kgwork-decisions.jsonl")
    by_hand = json.loads(file.read_text().splitlines()[-1]) | {"decision": "approved"}
    del by_hand["effect"]
    file.write_text(f"{file.read_text()}{json.dumps(by_hand)}\n")
    assert rejected(audit(embedded_graph)) == []


def test_a_node_without_a_key_is_known_by_its_name_and_its_twin_can_be_approved(embedded_graph):
    add(
        embedded_graph,
        [document("docid-1"), *(entity(None, "doc://gone", name="Smith", tag=tag) for tag in "ab")],
    )
    settings('profile = "links"')
    kgwork.approve(audit(embedded_graph), reviewer="test", reject=1)
    run = audit(embedded_graph)
    for _ in range(2):
        kgwork.approve(run, reviewer="test", reject=1, repairs=2)
    assert list(apply(run, embedded_graph)["outcome"]) == ["applied"]
    edit(embedded_graph, "a", about="new")
    assert rejected(audit(embedded_graph)) == [("Smith", "")]


@pytest.mark.parametrize(
    ("reviewer", "overrules", "approves"), [("other", [], False), ("other", [3], True), ("test", [], True)]
)
def test_a_file_lifts_only_a_rejection_that_its_reviewer_knew_of(
    embedded_graph, command, reviewer, overrules, approves
):
    run = reject_orphan(embedded_graph)
    file = {"version": 1, "plan": run.summary["plan"], "reviewer": reviewer, "approved": [1, 3]}
    Path("file.json").write_text(json.dumps(file | {"overrules": overrules}))
    assert ("Left out: 1" in command("approve", run.path, "--from", "file.json")[1]) != approves
    assert ("orphan" in set(apply(run, embedded_graph)["subject"]), not rejected(run)) == (approves, approves)


def test_apply_skips_what_was_rejected_after_the_approval(embedded_graph):
    damaged(embedded_graph)
    run = approved(embedded_graph)
    kgwork.approve(audit(embedded_graph), reviewer="other", reject=3)
    assert skipped(apply(run, embedded_graph)) == {"orphan": "It was rejected by other after this approval."}


def test_a_copied_run_records_its_rejections_where_it_is_and_beside_its_graph(embedded_graph, monkeypatch):
    damaged(embedded_graph)
    run = audit(embedded_graph)
    shutil.copytree("reports", "copy/reports")
    monkeypatch.chdir("copy")
    kgwork.approve(run.path, reviewer="test", reject=1)
    assert (DECISIONS.exists(), Path("..", DECISIONS).exists()) == (True, True)
