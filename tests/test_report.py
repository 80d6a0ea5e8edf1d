"""The report in a real browser, with no network."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import kgwork
from tests.conftest import unavailable
from tests.graphs import add, apply, document, edit, entity

HOSTILE = '<script>document.title="run"</script><img src="//127.0.0.1:1/x">{{7*7}}'


@pytest.fixture
def show():
    if not (chromium := shutil.which("chromium")):
        unavailable("the report's tests need chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, requests = browser.new_page(offline=True, viewport={"width": 400, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))

        def open_report(run):
            page.goto(run.write_report().resolve().as_uri())
            return page

        yield open_report
        browser.close()
    assert all(url.endswith("report.html") for url in requests)


def test_a_reviewer_sees_the_verdict_the_graph_and_each_change(show, embedded_graph):
    stale = entity("stale", ("kept", "doc://docid-1"), (HOSTILE, "doc://gone"))
    links = [("stale", "SOURCE", "docid-1"), (HOSTILE, HOSTILE, "stale", {HOSTILE: HOSTILE})]
    add(embedded_graph, [document("docid-1"), stale, entity(HOSTILE, HOSTILE)], links)
    run = kgwork.audit(embedded_graph)
    page = show(run)
    assert page.inner_text("main").startswith("2 repairs proposed.")
    assert "3 nodes, 2 relationships" in page.inner_text("main")
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.locator("#repair-1 del").all_text_contents() == [
        f"{HOSTILE} (Entity)",
        f"{HOSTILE} —{HOSTILE}→ stale",
    ]
    (dropped,) = page.locator("#repair-2 del").all_text_contents()
    assert dropped.endswith('"source_id": "doc://gone"}')

    kgwork.approve(run, all=True, reviewer=HOSTILE)
    edit(embedded_graph, HOSTILE, note="new")
    apply(run, embedded_graph)
    page = show(run)
    assert page.inner_text("h1") == "1 repair applied, 1 skipped."
    assert f"{HOSTILE} approved 2 repairs" in page.inner_text("header")
    assert "have changed" in page.text_content("#repair-1")


def test_no_repair_is_left_off_a_long_report(show, embedded_graph):
    add(embedded_graph, [document("docid-1"), *(entity(f"orphan {n}") for n in range(250))])
    page = show(kgwork.audit(embedded_graph))
    assert page.locator("article").count() == 250
    assert "--allow-mass-delete" in page.inner_text("header")
    page.get_by_text("201 to 250 of 250").first.click()
    assert page.locator("#repair-250").is_visible()
