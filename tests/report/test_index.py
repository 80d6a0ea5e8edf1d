"""The index of runs in a browser, at a phone's width."""

import shlex
from pathlib import Path

from playwright.sync_api import expect

import kgwork
from tests.helpers.graphs import content, damaged


def test_the_index_names_each_run_and_its_undo_works_as_it_stands(each_browser, embedded_graph, command):
    damaged(embedded_graph)
    original = content(embedded_graph)
    kgwork.audit(embedded_graph)
    run = kgwork.audit(embedded_graph, run="my run")
    kgwork.approve(run, reviewer="test", all=True)
    kgwork.apply(run)
    kgwork.audit(embedded_graph, forget="docid-1")
    with each_browser.new_context(viewport={"width": 360, "height": 800}) as context:
        page = context.new_page()
        page.goto(Path("reports/index.html").resolve().as_uri())
        expect(page.locator(".run .badge")).to_have_text(["waiting for review", "applied", "superseded"])
        page.get_by_text("How to undo it", exact=True).click()
        undo = page.locator("pre:visible").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name="Forget letters.pdf").click()
        expect(page.locator("h1")).to_contain_text("letters.pdf")
    assert (command(*shlex.split(undo)[1:])[0], content(embedded_graph)) == (0, original)
