"""The dashboard, in a real JupyterLab."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import kgwork
from kgwork._runs.history import list_runs
from tests.helpers.extractions import commit, letters, result
from tests.helpers.graphs import add, audit, content, damaged, document, edges, entity, properties
from tests.helpers.merges import linked

HOSTILE = '</script><img src=x onerror="document.title=1">{{7*7}} $x^2$'


def test_an_analyst_explores_forgets_applies_undoes_and_edits(lab, embedded_graph):
    damaged(embedded_graph)
    nodes = [document("docid-2", name="diary.pdf"), entity(HOSTILE, (HOSTILE, "doc://docid-2"))]
    add(embedded_graph, nodes, [(HOSTILE, "SOURCE", "docid-2"), (HOSTILE, HOSTILE, "stale")])
    original = content(embedded_graph)
    audit(embedded_graph)  # by which the notebook finds the graph
    board, click, shows = lab.open(), lab.click, lab.shows
    shows("references intact: they trace back to a live source")
    shows("found in their text")
    click("Save all findings as CSV")
    shows("findings as findings.csv")
    assert '"dead_references","orphan"' in Path("findings.csv").read_text()
    lab.turn_to("Charts")
    expect(board.locator(".line-chart circle")).to_have_count(2)  # the audit, and this reading
    click("1 fact: 4")
    shows("4 entities with 1 fact")
    click("Sort by name")
    listed = board.locator(".table:visible").first.locator(".link")
    expect(listed).to_have_text([HOSTILE, "orphan", "sound 0", "sound 19"])
    click("Show all")
    lab.turn_to("Health")
    click("Entities without a source")
    shows("Entities without a source: 1")
    click("orphan")
    expect(board.locator(".heading:visible")).to_have_text("orphan")
    expect(board.locator(".table .dead")).to_have_text("doc://gone")
    board.get_by_label("Select in the picture").locator("visible=true").select_option(label="stale")
    click("Open this entity")
    expect(board.locator(".table:visible").last).to_contain_text("letters.pdf")
    board.get_by_placeholder("Search entities").fill("ONERROR")
    expect(listed).to_have_text([HOSTILE])
    listed.click()
    expect(board.locator(".heading:visible")).to_have_text(HOSTILE)

    click("diary.pdf")
    shows("The forget removes 1 document, 1 entity, 1 fact.")
    assert content(embedded_graph) == original
    click("Plan this forget")
    shows("The forget is undecided.")
    click("1 entity")
    click(HOSTILE)
    expect(board.locator(".title strong", has_text="onerror")).to_have_text(HOSTILE)
    board.locator("select:visible").last.select_option("All kinds")
    orphan = board.locator(".repair", has_text="what it cites is gone")
    orphan.get_by_placeholder("Comment").fill("keep it")
    orphan.get_by_role("button", name="Reject").click()
    click("Approve all 5")
    click("Record approval")
    shows("An approval needs the reviewer's name.")
    board.get_by_placeholder("Your name").fill("Analyst")
    click("Record approval")
    shows("Approved the forget and 3 other repairs.")
    expect(board.locator("img, script, mjx-container")).to_have_count(0)

    page = lab.page
    page.set_viewport_size({"width": 1400, "height": 700})
    board.locator(".repair").last.get_by_placeholder("Comment").scroll_into_view_if_needed()
    expect(board.get_by_role("button", name="Apply")).to_be_in_viewport()
    page.set_viewport_size({"width": 1400, "height": 1800})
    board.get_by_role("button", name="Apply").dblclick()
    shows("5 repairs applied.")
    shows("Nothing that was forgotten can be retrieved.")
    assert {"orphan", "docid-2", HOSTILE} & properties(embedded_graph).keys() == {"orphan"}
    board.get_by_role("button", name="Undo").dblclick()
    expect(board.locator(".controls")).to_contain_text("5 repairs undone.")
    board.get_by_role("tab", name="Entities").click()
    board.get_by_placeholder("Search entities").fill("unlinked")
    expect(listed).to_have_text(["unlinked"])
    listed.click()
    expect(board.locator(".heading:visible")).to_have_text("unlinked")
    runs = len(list_runs())
    board.get_by_role("button", name="Plan to forget it").dblclick()
    shows("Forget unlinked")
    assert content(embedded_graph) == original
    assert list(kgwork.Run().repairs().query("rejected")["comment"]) == ["keep it"]

    board.get_by_role("tab", name="Entities").click()
    page.keyboard.type("rxm")  # JupyterLab's commands on a cell, each of which would remove the dashboard
    click("Rename")
    expect(board.get_by_placeholder("New name")).to_be_focused()
    board.get_by_placeholder("New name").fill(f"{HOSTILE}!")
    assert len(list_runs()) == runs + 1  # the kernel is past the second click
    click("Add to the list")
    expect(board.locator(".edits")).to_contain_text(f"Rename unlinked to {HOSTILE}!.")
    page.keyboard.type("rxm")  # the button that had the focus is gone
    board.get_by_role("tab", name="Types").click()
    board.get_by_role("checkbox", name=HOSTILE).check()
    shows("1 type ticked.")
    board.get_by_placeholder("The type to keep").last.fill("KNOWS")
    click("Join the ticked types")
    shows(f"Retype 1 fact from {HOSTILE} to KNOWS.")
    expect(board.locator("img, script, mjx-container")).to_have_count(0)
    click("Save and review")
    click("Approve all 2")
    board.get_by_placeholder("Your name").fill("Analyst")
    click("Record approval")
    shows("Approved 2 repairs.")
    click("Apply")
    shows("2 repairs applied")
    assert {"unlinked", f"{HOSTILE}!"} & properties(embedded_graph).keys() == {f"{HOSTILE}!"}
    assert (HOSTILE, "KNOWS", "stale") in edges(embedded_graph)

    lab.turn_to("Health")
    shows("checks fail")
    kgwork.undo(kgwork.Run().path, embedded_graph, report=False)
    lab.page.evaluate("dispatchEvent(new Event('focus'))")
    shows("The graph has changed since it was read.")
    click("Read again")
    expect(board.locator(".notice")).to_be_hidden()
    lab.turn_to("Review")
    shows("2 repairs undone")
    expect(board.locator(".controls")).not_to_contain_text("applied")


def test_an_analyst_searches_and_reads_the_sentence(lab, embedded_graph):
    commit([letters(), result("other", HOSTILE), result("hidden", "Byron Bay")], embedded_graph)
    kgwork.disable_source("hidden", embedded_graph)
    board = lab.open(graph="misspelt.db")
    lab.shows("There is no file or folder misspelt.db.")
    expect(lab.page.locator(".jp-Notebook").get_by_text("import kgwork")).to_be_hidden()
    board.get_by_placeholder("The path").fill("graph.db")
    board.get_by_placeholder("The path").press("Enter")
    expect(board).to_contain_text("Hidden: 1 disabled source.")
    board.get_by_role("tab", name="Search").click()
    box = board.get_by_placeholder("Search the graph")
    box.fill("onerror")
    box.press("Enter")
    expect(board.locator(".found .sentence")).to_have_text([f"{HOSTILE} is in other."] * 2)
    expect(board.locator("img, script, mjx-container")).to_have_count(0)
    box.fill("byron")
    box.press("Enter")
    expect(board.locator(".found .sentence")).to_have_text(["Ada was Byron's child."] * 5)
    first = board.locator(".found").first
    expect(first.locator("mark, cite")).to_have_text(["Byron", "letters.pdf"])
    expect(first.get_by_text("She wrote.")).to_be_hidden()
    first.locator(".sentence").click()
    expect(first.get_by_text("She wrote.")).to_be_visible()
    first.get_by_role("button", name="Byron").click()
    expect(board.locator(".heading:visible")).to_have_text("Byron")


@pytest.mark.parametrize("lab", ["firefox"], indirect=True)
def test_duplicates_are_decided_in_the_resolve_notebook(lab, embedded_graph):
    linked(embedded_graph, ("a", "Begada (29.1)", "d1", {"note": HOSTILE}), ("b", "Begada", "d2"))
    form = lab.open("resolve", graph="graph.db")
    lab.shows("If you approve: Begada is merged into Begada (29.1).")
    lab.click("Compare their values")
    expect(form.locator("tr", has_text="note").locator("td")).to_have_text(["", HOSTILE])
    expect(form.get_by_role("button", name="Approve all")).to_be_hidden()
    lab.click("Keep this name")
    expect(form.locator("th", has_text="survives")).to_have_text("Begada (survives)")
    form.get_by_role("button", name="Approve", exact=True).dblclick()
    form.get_by_placeholder("Your name").fill("Analyst")
    form.get_by_role("button", name="Record approval").click()
    expect(form).to_contain_text("Approved 1 repair.")
    form.get_by_role("button", name="Apply", exact=True).click()
    expect(form).to_contain_text("1 repair applied.")
    assert properties(embedded_graph)["b"]["aliases"] == ["Begada (29.1)"]
