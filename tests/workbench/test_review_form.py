"""The review form, by its widgets. tests/review holds it to the same results as the report."""

import json
from pathlib import Path

import ipywidgets as widgets

import kgwork
from kgwork._cli.sample_folder import write_sample_folder
from tests.helpers import frameworks
from tests.helpers.board import Board
from tests.helpers.graphs import add, audit, damaged, edges, node, properties
from tests.helpers.merges import decide, linked
from tests.workbench.test_parts import click_at


def reviewing(graph, button="Audit now"):
    board = Board(graph)
    board.tab("Review")
    board.click(button)
    return board


def record(board):
    board.field("Your name").value = "Ann"
    board.click("Record approval")


def choose_run(board, run):
    next(board.shown(widgets.Dropdown)).value = run.path.resolve()


def tick(board, label):
    next(box for box in board.shown(widgets.Checkbox) if box.description == label).value = True


def test_decisions_and_comments_outlast_another_run_a_new_reading_and_another_dashboard(embedded_graph):
    damaged(embedded_graph)
    other, board = audit(embedded_graph), reviewing(embedded_graph)
    run = kgwork.Run()
    board.click("Approve", 0)
    board.click("Reject", 1)
    board.field("Comment").value = "checked"
    choose_run(board, other)
    assert "0 approved, 0 rejected" in board.text
    choose_run(board, run)
    kgwork.approve(run, reviewer="Bob", repairs=3)
    board.click("Read again")
    assert "2 approved, 1 rejected, 1 undecided. Not recorded yet." in board.text

    board = Board(embedded_graph)
    board.tab("Review")
    choose_run(board, run)
    record(board)
    review = json.loads((run.path / "approval.json").read_text())["reviews"][-1]
    assert (review["approved"], review["rejected"], review["comments"]) == ([1], [2], {"1": "checked"})
    assert "Not recorded yet" not in board.text


def test_a_double_click_decides_once_and_uncertain_matches_have_no_approve_all(embedded_graph):
    linked(embedded_graph, ("a", "Begada (29.1)", "d1"), ("b", "Begada", "d2"))
    board = reviewing(embedded_graph, "Find duplicates")
    assert "These can only be approved one by one" in board.text
    assert not [one for one in board.shown(widgets.Button) if one.description.startswith("Approve all")]
    for label, tally in ("Approve", "1 approved, 0 rejected"), ("Reject", "0 approved, 1 rejected"):
        click_at(board.buttons(label)[0], 0, 0.2)
        assert tally in board.text
    click_at(board.buttons("Reject")[0], 2)
    assert "0 approved, 0 rejected" in board.text


def test_an_approval_that_the_form_has_not_shown_is_not_applied(embedded_graph):
    damaged(embedded_graph)
    board, before = reviewing(embedded_graph), edges(embedded_graph)
    board.click("Approve")
    record(board)
    kgwork.approve(kgwork.Run(), all=True, reviewer="Bob")
    board.click("Apply")
    assert ("changed elsewhere" in board.text, edges(embedded_graph)) == (True, before)


def test_apply_and_undo_say_what_the_commands_say_and_a_refusal_names_the_checkbox(command):
    write_sample_folder(Path("rag_storage"))
    kgwork.import_graph("rag_storage", "graph.db")
    documents = list(kgwork.sources("graph.db")["id"])[1:]
    runs = [audit("graph.db", forget=documents) for _ in "ab"]
    kgwork.approve(runs[0], reviewer="Ann", kinds="forget")
    printed = command("apply", runs[0].path, "--graph", "graph.db", "--no-report", "--allow-mass-delete")[1]
    left = [
        line for line in printed.splitlines() if line.startswith(("Stand-ins", "Not updated", "To bring"))
    ]
    assert left[-1] in command("undo", runs[0].path, "--graph", "graph.db", "--no-report")[1]

    board = Board("graph.db")
    board.tab("Review")
    choose_run(board, runs[1])
    board.click("Approve")
    record(board)
    board.click("Apply")
    assert ("apply with a tick at “Allow mass delete”" in board.text, "--allow" in board.text) == (
        True,
        False,
    )
    tick(board, "Allow mass delete")
    board.click("Apply")
    assert [line for line in left if line not in board.text] == []
    (runs[1].path / "changed.json").unlink()
    (runs[1].path / "changed.json").mkdir()
    board.click("Undo")
    assert "changed.json was not updated." in board.text
    assert ("undone." in board.text, left[-1] in board.text) == (True, True)


def test_a_search_for_duplicates_lists_nothing_else_and_an_undone_merge_can_be_rejected(embedded_graph):
    damaged(embedded_graph)
    board = reviewing(embedded_graph, "Find duplicates")
    assert ("Not shown: 4 other repairs." in board.text, board.buttons("Approve all")[0].disabled) == (
        True,
        True,
    )

    linked(embedded_graph, ("a", "Kurt Gödel", "d1"), ("b", "Kurt Godel", "d1"))
    board.click("Find duplicates")
    board.click("Approve all 1")
    record(board)
    board.click("Apply")
    board.click("Undo")
    assert "undo again with a tick at “Remember them as rejected”" in board.text
    tick(board, "Remember them as rejected")
    assert not board.buttons("Undo")[0].disabled
    board.click("Undo")
    assert not audit(embedded_graph, duplicates=True).summary["repairs"]["merge"]


def test_a_forget_is_one_decision_that_takes_the_repairs_that_it_needs(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    add(embedded_graph, [node("Chunk", "loose", text="x")], [("loose", "HAS_ENTITY", "Byron")])
    Path("strict.toml").write_text('extends = "graph-builder"\nevery_chunk_has_document = true')
    by_command, run = (audit(embedded_graph, profile="strict.toml", forget="old.txt") for _ in "ab")
    kgwork.approve(by_command, reviewer="Ann", kinds="forget")
    board = Board(embedded_graph)
    board.tab("Review")
    choose_run(board, run)
    board.field("Search repairs").value = "byron"
    assert (len(board.buttons("Approve")), "What goes" in board.text) == (1, True)
    board.click("Approve")
    assert "The forget is approved. Other repairs: 1 approved" in board.text
    board.click("Reject")
    assert "The forget is rejected. Other repairs: 0 approved" in board.text
    board.click("Approve")
    record(board)
    assert "Approved the forget and 1 other repair." in board.text
    ours, theirs = (json.loads((one.path / "approval.json").read_text()) for one in (run, by_command))
    assert ours["approved"] == theirs["approved"]


def test_a_group_is_one_card_whose_choices_mean_what_they_do_in_the_report(embedded_graph):
    names = ["Alphabetical", "Borneo Isle", "Cedar Oak", "Dune", "Elm"]
    linked(embedded_graph, *((name, name, "d1") for name in names))
    for place in range(4):
        decide(*((name, "d1") for name in names[place : place + 2]))
    board = reviewing(embedded_graph, "Find duplicates")
    members = dict(zip(names, board.shown(widgets.Checkbox), strict=True))
    members["Cedar Oak"].value = False
    board.click("Keep this name", 4)
    two = "Borneo Isle is merged into Alphabetical. Dune is merged into Elm. Cedar Oak stays apart."
    assert f"If you approve: {two}" in board.text
    board.click("Approve")
    members["Alphabetical"].value = False
    assert not members["Borneo Isle"].value
    members["Cedar Oak"].value = True
    board.click("Keep this name", 2)
    assert "Dune and Elm are merged into Cedar Oak. Alphabetical and Borneo Isle stay apart." in board.text
    record(board)
    assert list(kgwork.Run().repairs()["rejected"]) == [True, True, False, False]
    board.click("Apply")
    assert "Dune and Elm were merged into Cedar Oak." in board.text
    assert properties(embedded_graph).keys() & set(names) == set(names[:3])


def test_a_dashboard_on_one_tenant_offers_only_its_runs(embedded_graph):
    people = [frameworks.person("Ann"), frameworks.person("Cy", "other")]
    add(embedded_graph, [*people, frameworks.episode("one")], [("one", "MENTIONS", "Ann")])
    own, _, _ = (audit(embedded_graph, profile="graphiti", tenant=name) for name in ("g", "other", None))
    board = Board(embedded_graph, profile="graphiti", tenant="g")
    board.tab("Review")
    assert [path for _, path in next(board.shown(widgets.Dropdown)).options] == ["", own.path.resolve()]
