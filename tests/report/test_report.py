"""The report in a real browser, with no network."""

import json
import random
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kgwork
from tests.helpers.graphs import (
    add,
    apply,
    damaged,
    document,
    edges,
    edit,
    entity,
    node,
    number,
    properties,
)
from tests.helpers.reports import download

HOSTILE = [
    '<script>document.title="run"</script><img src="//127.0.0.1:1/x">',
    "</script><!--notice--><h1>x</h1>",
    "{{7*7}} {% raw %}",
]


@pytest.fixture
def run(embedded_graph):
    damaged(embedded_graph)
    return kgwork.audit(embedded_graph)


def subjects(page):
    return page.locator("#cards .title strong")


def test_a_review_is_downloaded_approved_and_applied(show, command, graph):
    damaged(graph)
    run = kgwork.audit(graph)
    page, orphan = show(run), number(run, "delete", "orphan")
    card = page.locator(f"#repair-{orphan}")
    expect(card).to_contain_text("what it cites is gone: document gone.")
    expect(card.locator(".technical")).to_contain_text("No Document has the key gone.")
    expect(card.locator("figure title")).to_have_text(["stale", "orphan"])
    card.get_by_role("button", name="Reject").click()
    card.get_by_role("button", name="Comment").click()
    page.keyboard.type("a source is on its way")
    page.click("#approve-shown")
    page.fill("#reviewer", "Zoë")

    page.reload()
    expect(page.locator("#tally")).to_have_text("3 approved · 1 rejected · 0 undecided")
    expect(card.locator(".comment")).to_have_value("a source is on its way")
    expect(page.locator("#reviewer")).to_have_value("Zoë")
    status, printed = command("approve", run.path, "--from", download(page, "Zoë"))
    assert (status, printed.splitlines()[0]) == (0, "Zoë approved 3 of 4 repairs, and rejected 1.")

    edit(graph, "stale", **{"[a]": "[]"})
    kgwork.apply(run, graph)
    assert ("unlinked", "SOURCE", "docid-1") in edges(graph)
    assert "orphan" in properties(graph)
    page = show(run)
    assert page.inner_text("h1") == "2 repairs applied, 1 skipped, 1 rejected."
    text = page.inner_text("main")
    assert "Zoë approved 3 repairs: move link (1), add link (1), clean up (1)." in text
    assert f"kgwork undo {run.path} --graph " in text
    assert "clean up: stale\t[a] of stale has changed" in text.replace("The property ", "")
    assert "1 → 0" in page.inner_text("#missing_links")

    page = show(kgwork.audit(graph))
    expect(page.locator("#cards")).to_contain_text("Rejected by Zoë")
    expect(page.locator("#cards")).to_contain_text("a source is on its way")
    expect(page.locator("#approve-shown")).to_be_disabled()
    expect(page.locator("#tally")).to_have_text("0 approved · 0 rejected · 0 undecided · 1 rejected earlier")


def test_in_a_frame_that_blocks_downloads_the_approval_is_shown_as_text(browser, run):
    with browser.new_page() as page:
        # What JupyterLab allows a trusted page.
        page.set_content('<iframe sandbox="allow-same-origin allow-scripts allow-popups" height="600">')
        page.locator("iframe").evaluate(
            "(frame, html) => frame.srcdoc = html", run.write_report().read_text()
        )
        frame = page.frame_locator("iframe")
        frame.locator("#approve-shown").click()
        frame.locator("#reviewer").fill("Zoë")
        frame.locator("#reviewer").press("Enter")
        expect(frame.locator("#message")).to_contain_text("This viewer allows no download.")
        box = frame.locator("#message textarea")
        box.press("Shift+R")
        expect(box).not_to_be_editable()
        expect(frame.locator("#tally")).to_contain_text("4 approved")
        Path("approval.json").write_text(box.input_value())
        frame.locator("#reviewer").fill("Ann")
        expect(box).to_have_count(0)
    assert len(kgwork.approve(run, file="approval.json")) == 4


def test_filter_search_and_sort(show, run):
    page = show(run)
    expect(subjects(page)).to_have_text(["deep", "unlinked", "orphan", "stale"])
    page.select_option("#sort", "name")
    expect(subjects(page)).to_have_text(["deep", "orphan", "stale", "unlinked"])
    page.fill("#search", "KNOWS")  # only among the relationships that go with it
    expect(subjects(page)).to_have_text(["orphan"])
    page.fill("#search", "doc://gone")
    page.select_option("#kind", "prune")
    expect(subjects(page)).to_have_text(["stale"])
    expect(page.locator("#cards del")).to_have_text(["text (from document gone)"])
    page.click("#approve-shown")
    assert json.loads(download(page).read_text())["approved"] == [number(run, "prune", "stale")]
    page.fill("#search", "")
    page.select_option("#kind", "")
    page.select_option("#decision", "undecided")
    expect(subjects(page)).to_have_text(["deep", "orphan", "unlinked"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_download_needs_a_decision_and_a_name(show, run):
    page = show(run)
    page.click("#download")
    expect(page.locator("#message")).to_have_text("Approve or reject a repair first.")
    page.click("#approve-shown")
    page.click("#download")
    expect(page.locator("#message")).to_have_text("Enter your name first.")


@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(show, embedded_graph, name, scripts):
    stale = entity("stale", ("kept", "doc://docid-1"), (name, "doc://gone"))
    links = [("stale", "SOURCE", "docid-1"), (name, name, "stale", {name: name})]
    add(embedded_graph, [document("docid-1"), stale, entity(name, name)], links)
    run = kgwork.audit(embedded_graph, run=name.replace("/", ""))
    kgwork.approve(run, reviewer=name, repairs=2, reject=1, comments={1: name})
    page = show(run, java_script_enabled=scripts)
    expect(page.locator("article .title strong")).to_have_text([name, "stale"])
    assert name in page.locator("article del").all_text_contents()
    assert f"{name} approved 1 repair" in page.inner_text("header")
    assert page.locator("#entities_without_source td").first.text_content() == name
    assert [page.locator(tag).count() for tag in ("script", "img", "h1")] == [2, 0, 1]
    assert page.title() == f"{page.inner_text('h1')} · kgwork"
    index = show("reports/index.html")
    assert [index.locator(tag).count() for tag in ("script", "img", "h1")] == [0, 0, 1]
    assert name.replace("/", "") in index.inner_text(".runs")


@pytest.mark.stress
def test_50_000_repairs_are_all_on_a_page_of_under_15_mb(show, embedded_graph):
    chance = random.Random(0)
    # Random text does not compress, so the page has to abridge it.
    orphans = [node("Entity", f"e{n}", note=chance.randbytes(250).hex(" ", 4)) for n in range(50_000)]
    add(embedded_graph, [document("docid-1"), *orphans])
    run = kgwork.audit(embedded_graph)
    assert (run.path / "report.html").stat().st_size < 15_000_000
    page = show(run)
    expect(page.locator("#shown")).to_have_text("50,000 of 50,000 repairs, on 1,000 pages", timeout=60_000)
    assert "Every repair is on this page" in page.inner_text("main")
    page.click("#next")
    expect(page.locator("#repair-51")).to_be_visible()
    page.click("#approve-shown")
    page.fill("#search", "e49999")
    expect(page.locator("#repair-50000")).to_contain_text(orphans[-1][1]["note"][:50], timeout=60_000)
    page.click("#repair-50000 .reject")
    page.reload()
    expect(page.locator("#tally")).to_have_text("49,999 approved · 1 rejected · 0 undecided", timeout=60_000)
    assert json.loads(download(page).read_text())["approved"] == list(range(1, 50_000))

    page.click("#untraced_entities summary")
    page.click("#untraced_entities button")
    expect(page.locator("#untraced_entities tr")).to_have_count(2_500)


def test_a_change_deep_in_a_long_value_is_shown(show, embedded_graph):
    long = entity("long", (f"{'before ' * 900}doc://gone{' after' * 900}", "doc://docid-1"))
    add(embedded_graph, [document("docid-1"), long], [("long", "SOURCE", "docid-1")])
    page = show(kgwork.audit(embedded_graph))
    expect(page.locator("#cards del")).to_contain_text("before document gone after")
    expect(page.locator("#cards ins")).to_contain_text("before after")


def test_the_report_says_who_approved_each_round(show, run, embedded_graph):
    for reviewer, kind in ("first", "link"), ("second", "delete"):
        kgwork.approve(run, kinds=kind, reviewer=reviewer)
        apply(run, embedded_graph)
    run.write_report()
    page = show(run)
    assert (
        "first approved 1 repair: add link (1).\n\nsecond approved 1 repair: delete (1)."
        in page.inner_text("header")
    )
    expect(page.locator("#approve-shown")).to_have_text("Approve all 2")
    kgwork.undo(run)
    page = show(run)
    expect(page.locator("#cards .state")).to_have_text(["not approved", "undone", "undone", "not approved"])
    expect(page.locator("#review button:visible")).to_have_count(0)


def test_a_rejection_that_arrives_during_a_review_is_not_overruled_unseen(show, run):
    page = show(run)
    page.click("#approve-shown")
    kgwork.approve(run, reviewer="other", reject=3, comments={3: "keep it"})
    assert list(kgwork.approve(run, file=download(page))["repair"]) == [1, 2, 4]
    shutil.copy(run.path / "report.html", "mail")
    page.reload()
    expect(page.locator("#approve-shown")).to_be_disabled()
    expect(page.locator("#repair-3 .state")).to_have_text("rejected")
    page.click("#repair-3 .approve")
    assert list(kgwork.approve(run, file=download(page))["repair"]) == [1, 2, 3, 4]
