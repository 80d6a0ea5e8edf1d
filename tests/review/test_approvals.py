"""Reviewers add up, and every way of deciding gives the same result."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kgwork
from kgwork import KgworkError
from tests.helpers.graphs import add, apply, audit, damaged, document, entity, number, properties
from tests.helpers.merges import duplicates, linked
from tests.helpers.reviewers import WAYS, InTheDashboard, InTheReport, approval_file, rejected_now

# A step is a reviewer, what they approve and what they reject. With the name alone, they open the run there,
# and decide later on what they saw. Then follow the repairs that are made, and those that stay rejected.
CASES = {
    "approvals add up": ([("Ann", [1], []), ("Bob", [2], [])], [1, 2], []),
    "a second reviewer keeps the first one's": ([("Ann", [1], [3]), ("Bob", [2], [])], [1, 2], [3]),
    "a later rejection wins": ([("Ann", [1, 3], []), ("Bob", [], [3])], [1], [3]),
    "an unseen rejection wins": (["Bob", ("Ann", [], [3]), ("Bob", [1, 3], [])], [1], [3]),
    "approving all overrules nothing": ([("Ann", [], [3]), ("Bob", "all", [])], [1, 2, 4], [3]),
    "nor one's own rejection": ([("Ann", [], [3]), ("Ann", "all", [])], [1, 2, 4], [3]),
    "a known rejection is overruled": ([("Ann", [1], [3]), ("Bob", [3], [])], [1, 3], []),
    "and can be made again": ([("Ann", [], [3]), ("Bob", [1, 3], []), ("Ann", [], [3])], [1], [3]),
    "newer decisions replace older": ([("Ann", [1, 2], [3]), ("ann", [2, 3], [])], [2, 3], []),
    "changing one's mind overrules nobody": (
        [("Ann", [], [3]), "Ann", ("Bob", [], [3]), ("Ann", [1, 3], [])],
        [1],
        [3],
    ),
    "a rejection is back once its overruling is withdrawn": (
        ["Cy", ("Ann", [], [3]), ("Cy", [3], []), ("Bob", [3], []), ("Bob", [1], [])],
        [1],
        [3],
    ),
    "an overruling outlasts further decisions": (
        [("Ann", [], [3]), ("Bob", [3], []), ("Bob", [1, 3], [])],
        [1, 3],
        [],
    ),
}


@pytest.fixture
def run(embedded_graph):
    damaged(embedded_graph)
    return audit(embedded_graph)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("steps", "made", "rejected"), CASES.values(), ids=CASES)
def test_the_same_decisions_give_the_same_result(run, embedded_graph, browser, way, steps, made, rejected):
    opened = {}
    for step in steps:
        if isinstance(step, str):
            opened[step] = way(run, step, browser)
        else:
            form = opened.pop(step[0], None) or way(run, step[0], browser)
            form.decide(*step[1:])
    if way is InTheReport and not any(isinstance(step, str) for step in steps):
        shown = [
            ("approved" if n in made else "rejected" if n in rejected else "undecided") for n in range(1, 5)
        ]
        assert form.states == shown
    assert sorted(rejected_now(run)) == rejected
    assert audit(embedded_graph).summary["rejected_earlier"] == len(rejected)
    assert list(apply(run, embedded_graph).query("outcome == 'applied'")["repair"]) == made


@pytest.mark.parametrize("way", WAYS)
def test_each_reviewer_is_credited_with_their_own_decisions(run, embedded_graph, browser, way):
    way(run, "Ann", browser).decide([1], [3])
    way(run, "Bob", browser).decide([2], [])
    reviews = json.loads((run.path / "approval.json").read_text())["reviews"]
    assert [(review["reviewer"], review["approved"], review["rejected"]) for review in reviews] == [
        ("Ann", [1], [3]),
        ("Bob", [2], []),
    ]
    apply(run, embedded_graph)
    kgwork.approve(run, reviewer="Ann", repairs=4)
    report = run.write_report().read_text()
    assert "Ann approved 2 repairs: move link (1), clean up (1)." in report
    assert "Bob approved 1 repair: add link (1)." in report


def test_the_next_reviewer_at_one_browser_starts_with_no_decision(run, browser, command):
    with browser.new_page() as page:
        for reviewer, button in ("Ann", "#repair-3 .reject"), ("Bob", "#repair-1 .approve"):
            page.goto(run.write_report().resolve().as_uri())
            page.click(button)
            page.fill("#reviewer", reviewer)
            with page.expect_download() as started:
                page.click("#download")
            printed = command("approve", run.path, "--from", started.value.path())[1]
        expect(page.locator("#tally")).to_have_text("1 approved · 1 rejected · 2 undecided")
    assert printed.splitlines()[:2] == [
        "Bob approved 1 of 4 repairs.",
        "With the decisions of Ann: 1 approved and 1 rejected.",
    ]


def test_an_overruling_does_not_reach_a_rejection_that_came_after_the_page(run, browser):
    kgwork.approve(run, reviewer="Ann", reject=3)
    report = InTheReport(run, "Bob", browser)
    kgwork.approve(run, reviewer="Cy", reject=3)
    report.decide([3], [])
    assert rejected_now(run) == {3}


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()


def test_an_older_file_is_refused_and_one_without_a_time_is_the_newest(run, embedded_graph):
    older = approval_file(run, "Ann", "older.json", approved=[3], overrules=[3], at=ago(20))
    kgwork.approve(run, file=approval_file(run, "Ann", rejected=[3], at=ago(10)))
    with pytest.raises(KgworkError, match="Ann has newer ones"):
        kgwork.approve(run, file=older)
    assert apply(run, embedded_graph).empty
    ahead = approval_file(run, "Ann", "ahead.json", rejected=[3], at=ago(-60))
    kgwork.approve(run, file=ahead)
    assert list(kgwork.approve(run, file=approval_file(run, "Ann", approved=[3], at=""))["repair"]) == [3]
    with pytest.raises(KgworkError, match="Ann has newer ones"):
        kgwork.approve(run, file=ahead)


@pytest.mark.parametrize("overrules", [None, [], [3]])
@pytest.mark.parametrize("rejecter", ["Ann", "Bob"])
def test_a_file_does_not_beat_a_newer_rejection_in_another_run(run, embedded_graph, rejecter, overrules):
    older = approval_file(run, "Ann", approved=[3], overrules=overrules)
    kgwork.approve(audit(embedded_graph), reviewer=rejecter, reject=3)
    assert kgwork.approve(run, file=older).empty
    assert apply(run, embedded_graph).empty


@pytest.mark.parametrize(("minutes", "approved"), [(5, [3]), (15, [])])
def test_a_written_file_overrules_what_was_decided_before_it(run, minutes, approved):
    kgwork.approve(run, file=approval_file(run, "Ann", rejected=[3], at=ago(10)))
    file = approval_file(run, "Bob", approved=[3], overrules=[3], at=ago(minutes))
    assert list(kgwork.approve(run, file=file)["repair"]) == approved


def test_a_number_overrules_only_what_the_audit_showed(run, embedded_graph, caplog):
    kgwork.approve(run, reviewer="Ann", reject=3)
    assert kgwork.approve(run, reviewer="Bob", repairs=3).empty
    assert "Left out: repair 3, which Ann rejected." in caplog.text
    assert list(kgwork.approve(audit(embedded_graph), reviewer="Bob", repairs=3)["repair"]) == [3]


def test_recording_in_the_dashboard_lifts_no_rejection_of_another_run(run, embedded_graph):
    kgwork.approve(run, reviewer="Ann", all=True)
    kgwork.approve(audit(embedded_graph), reviewer="Bob", reject=3)
    for reviewer in "Ann", "Cy":
        InTheDashboard(run, reviewer, None).widgets(description="Record approval")[0].click()
    apply(run, embedded_graph)
    assert (rejected_now(run), "orphan" in properties(embedded_graph)) == ({3}, True)


def test_an_open_form_does_not_replace_its_reviewer_s_newer_decisions_unseen(run):
    form = InTheDashboard(run, "Ann", None)
    kgwork.approve(run, reviewer="Ann", reject=3)
    form.decide([1, 3], [])
    assert form.widgets(value=".*Ann has decided elsewhere meanwhile.*")
    form.widgets(description="Record approval")[0].click()
    assert (json.loads((run.path / "approval.json").read_text())["approved"], rejected_now(run)) == ([1], {3})


def test_a_time_that_cannot_be_read_records_nothing(run):
    with pytest.raises(KgworkError, match="The time 'yesterday' of a decision cannot be read"):
        kgwork.approve(run, file=approval_file(run, "Ann", approved=[1], at="yesterday"))
    assert run.state == "waiting"


@pytest.mark.parametrize("way", [InTheReport, InTheDashboard])
def test_a_form_approves_nothing_for_having_been_tried(run, embedded_graph, browser, way):
    kgwork.approve(run, reviewer="Ann", repairs=3)
    kgwork.approve(audit(embedded_graph), reviewer="Bob", reject=3)
    assert list(apply(run, embedded_graph)["outcome"]) == ["skipped"]
    kgwork.approve(run, reviewer="Bob", reject=3)
    way(run, "Bob", browser).decide("all", [])
    assert audit(embedded_graph).summary["rejected_earlier"] == 1


@pytest.mark.parametrize("way", WAYS)
def test_only_a_merge_that_is_approved_singly_is_confirmed(embedded_graph, browser, way):
    linked(embedded_graph, ("a", "Kurt Gödel", "d1"), ("b", "Kurt Godel", "d1"))
    run = duplicates(embedded_graph)
    way(run, "Ann", browser).decide("all", [])
    assert (run.state, Path("kgwork-decisions.jsonl").exists()) == ("approved", False)
    way(run, "Bob", browser).decide([1], [])
    assert list(duplicates(embedded_graph).repairs()["score"]) == [100]


def test_each_reviewer_approves_a_forget_whole(embedded_graph):
    damaged(embedded_graph)
    add(
        embedded_graph,
        [document("docid-2"), entity("only", "doc://docid-2")],
        [("only", "SOURCE", "docid-2")],
    )
    run = audit(embedded_graph, forget="docid-2")
    kgwork.approve(run, reviewer="Ann", all=True)
    with pytest.raises(KgworkError, match="A forget is approved whole"):
        kgwork.approve(run, reviewer="Bob", repairs=number(run, "forget", "only"))


def test_approving_all_on_an_older_page_keeps_the_reviewer_s_own_rejection(run, browser):
    mailed = InTheReport(run, "Ann", browser)
    kgwork.approve(run, reviewer="Ann", reject=3)
    mailed.decide("all", [])
    assert rejected_now(run) == {3}
