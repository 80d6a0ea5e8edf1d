"""What the report says to someone who has never heard of kgwork."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kgwork
from kgwork._profiles.detect import load_profile
from kgwork._report.plain import Wording
from tests.helpers import extractions, frameworks, graphrag_folders, lightrag_index
from tests.helpers.graphs import add, apply, audit, damaged, document, entity, node
from tests.helpers.reports import download, in_each_browser

PHONE = {"width": 390, "height": 700}
JARGON = re.compile(
    r'[0-9a-f]{12}|<SEP>|[{\[]"|(?:doc|kg)://|__[A-Z]|_ids?\b|\bSOURCE\b|\[[a-z]+\]|docid-\d+-c'
)


def open_all(page, within="main"):
    """But for what is meant for an engineer. A forget draws each list, and each step, once that is opened."""
    closed = f"{within} details:not([open], .technical, #keeper ~ *, #keeper ~ * *)"
    while page.evaluate(
        "closed => [...document.querySelectorAll(closed)].map(details => details.open = true).length", closed
    ):
        page.evaluate("() => new Promise(done => setTimeout(done)).then(() => queue)")


def assert_plain(show, run, title, asked):
    page = show(run if isinstance(run, Path) else run.write_report())
    page.set_viewport_size(PHONE)
    expect(page.locator("h1")).to_have_text(re.compile(title))
    expect(page.locator(".opening > div")).to_contain_text(["What", asked, "What to do with this file"])
    assert page.evaluate("document.querySelector('.opening').getBoundingClientRect().bottom") < 640
    if page.locator("#review").count():
        expect(page.locator("#cards article").first).to_be_visible()
    open_all(page)
    page.evaluate("document.querySelectorAll('pre, #keeper ~ *').forEach(technical => technical.remove())")
    text = page.inner_text("main")
    assert [line for line in text.splitlines() if JARGON.search(line)] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.close()
    return text


def test_every_kind_of_run_opens_with_what_is_asked_and_shows_no_id_or_json(show, embedded_graph):
    damaged(embedded_graph)
    run = audit(embedded_graph)
    text = assert_plain(show, run, "4 repairs to review", "Approve or reject each of the 4")
    assert "It is linked to 1 passage of letters.pdf" in text
    kgwork.approve(run, all=True, reviewer="Ann")
    apply(run, embedded_graph)
    assert_plain(show, run, "4 repairs applied", "Nothing")
    assert_plain(show, audit(embedded_graph), "Nothing to repair", "nothing to approve")
    kgwork.undo(run)
    assert_plain(show, run, "4 repairs undone", "Nothing")
    commit = Path(kgwork.commit(extractions.result("d", "Ada"), embedded_graph)["run"])
    assert_plain(show, commit, "Commit of 1 document", "Nothing")
    assert_plain(show, audit(embedded_graph, forget_entity="Ada"), "Forget Ada", "the forget, as a whole")
    kgwork.undo(commit)
    assert "and then taken back" in assert_plain(show, commit, "Commit", "Nothing")

    rows = graphrag_folders.sound_rows()
    claim = {"id": "0" * 32, "subject_id": "TEAL", "description": "Teal is a cat."}
    rows["covariates"] = [claim | {"text_unit_id": rows["text_units"].pop(0)["id"]}]
    graphrag_folders.write_project(rows)
    edits = [{"action": "remove", "entity": "PIET LOM"}]
    text = assert_plain(show, audit("project", edits=edits), "Make 1 edit", "Approve or reject")
    assert ("a claim about" in text, "a passage of bakery.txt" in text) == (True, True)
    assert_plain(show, audit("project", duplicates=True), "Merge", "Approve or reject")
    assert_plain(show, audit("project", forget="ferry.txt"), "Forget ferry.txt", "the forget, as a whole")

    folder, file = (
        lightrag_index.Folder().save(lightrag_index.new_index()),
        next(iter(lightrag_index.DOCUMENTS)),
    )
    assert "The forget was made." in assert_plain(show, folder.repair("forget", forget=file), file, "Nothing")


@in_each_browser
def test_a_forget_is_one_decision(show, embedded_graph):
    damaged(embedded_graph)
    only = [entity(f"only {n}", "doc://docid-2") for n in range(60)]
    both = entity("both", ("old", "doc://docid-2"), ("new", "doc://docid-1"))
    links = [(f"only {n}", "SOURCE", "docid-2") for n in range(60)] + [("both", "SOURCE", "docid-2")]
    add(embedded_graph, [document("docid-2", name="memo.txt"), both, *only], links)
    run = kgwork.audit(embedded_graph, forget="docid-2")
    page, steps = show(run), list(run.repairs().query("kind == 'forget'")["repair"])
    card = page.locator("#forget")
    expect(page.locator("#cards .title strong")).to_have_text(
        ["memo.txt", "deep", "unlinked", "orphan", "stale"]
    )
    expect(card.locator("h3")).to_have_text(["What goes", "What is rewritten", "What stays"])
    card.get_by_text("60 entities").click()
    expect(card.locator("li")).to_have_count(50)
    card.get_by_text("Show more (10 left)").click()
    expect(card.locator("li")).to_have_count(60)
    card.locator("section", has_text="What is rewritten").locator("summary").click()
    card.locator("li summary", has_text="both").click()
    expect(card.locator("del")).to_have_text(["old (from memo.txt)"])

    page.fill("#search", "only 59")  # what finds one step decides them all
    expect(card.locator("li")).to_have_text(["memo.txt", "only 59"])
    page.click("#approve-shown")
    expect(page.locator("#tally")).to_have_text("1 approved · 0 rejected · 4 undecided")
    assert list(kgwork.approve(run, file=download(page))["repair"]) == steps
    card.locator(".reject").click()
    card.get_by_role("button", name="Comment").click()
    page.keyboard.type("keep it")
    assert len(kgwork.approve(run, file=download(page))) == 0
    assert "Reviewer rejected the forget." in show(run).inner_text("header")


def test_to_approve_a_forget_approves_the_repair_that_it_needs(show, embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    add(embedded_graph, [node("Chunk", "loose", text="x")], [("loose", "HAS_ENTITY", "Byron")])
    Path("strict.toml").write_text('extends = "graph-builder"\nevery_chunk_has_document = true')
    run = kgwork.audit(embedded_graph, profile="strict.toml", forget="old.txt")
    page = show(run)
    page.click("#repair-1 .reject")
    page.click("#forget .approve")
    page.click("#download")
    expect(page.locator("#message")).to_contain_text("The forget cannot be made without 1 more repair.")
    page.click("#clear-shown")
    page.click("#forget .approve")
    expect(page.locator("#repair-1 .state")).to_have_text("approved")
    page.click("#forget .reject")
    expect(page.locator("#repair-1 .state")).to_have_text("undecided")  # nobody approved it for itself
    page.click("#forget .approve")
    assert set(kgwork.approve(run, file=download(page))["kind"]) == {"delete", "forget"}


def test_a_link_that_creates_an_entity_is_headed_as_a_missing_entity():
    rows = graphrag_folders.sound_rows()
    rows["entities"] = [row for row in rows["entities"] if row["title"] != "PIET LOM"]
    graphrag_folders.write_project(rows)
    page = audit("project").write_report().read_text()
    assert "1 entity that a fact names is missing from the graph, and can be added." in page
    assert "to its source is missing" not in page


def test_a_passage_is_named_by_its_own_document_where_each_has_a_chunk_0(embedded_graph):
    add(embedded_graph, *frameworks.neo4j_graphrag())
    page = kgwork.audit(embedded_graph, forget="old.txt").write_report().read_text()
    assert set(re.findall(r"a passage of \S+\.txt", page)) == {"a passage of texts/old.txt"}


@pytest.mark.parametrize("scripts", [True, False])
def test_a_forget_marks_each_sentence_that_goes_and_offers_the_doubtful_one(show, scripts):
    filler = [("Slate Canal", f"<i>passes</i> lock {n} on its long way to", "Sao Bento") for n in range(60)]
    said = [("Nia Holt", "rows on", "Slate Canal"), ("She", "hates", "Eels")]
    index = lightrag_index.new_index()
    lightrag_index.insert(index, "log.txt", [*filler[:50], *said, *filler[50:], ("Nia Holt", "left", "Cork")])
    run = lightrag_index.Folder().save(index).audit(forget_entity="Nia Holt")
    page = show(run.write_report(), java_script_enabled=scripts)
    assert page.inner_text("h1") == "Forget Nia Holt"
    assert "Decide on 1 sentence that may" in page.inner_text("header")
    expect(page.locator("article")).to_have_count(2)
    forget, cut = page.locator("article").all()
    expect(forget).to_contain_text("a passage of log.txt")
    expect(cut.locator(".prose")).to_have_text(["She hates Eels."])
    assert "Nia Holt rows on Slate Canal." in cut.inner_text()
    if scripts:
        open_all(page, "#forget")
        chunk = forget.locator("li", has=page.locator("summary", has_text="a passage of log.txt"))
        expect(chunk.locator("del")).to_have_text(["Nia Holt rows on Slate Canal.", "Nia Holt left Cork."])
        expect(chunk.locator("li.quiet")).to_have_text(
            ["… 49 unchanged sentences", "… 9 unchanged sentences"]
        )
        expect(chunk).to_contain_text("<i>passes</i> lock 49")


def test_a_rebuilt_report_is_shown_once(show):
    rows = graphrag_folders.sound_rows()
    for report in rows["community_reports"]:
        report["summary"] = report["full_content"]
    graphrag_folders.write_project(rows)
    page = show(audit("project", forget="mill.txt").write_report())
    expect(page.locator("#forget")).to_be_visible()
    open_all(page, "#forget")
    report = page.locator("#forget .body", has_text="rebuilt from the same text").first
    expect(report.locator(".property")).to_contain_text(["full text"])
    assert "summary" not in report.locator(".property").all_text_contents()


def test_a_purge_takes_a_document_s_name_out_of_what_an_older_run_calls_its_ids():
    index = lightrag_index.new_index()
    lightrag_index.insert(index, "copy.txt", lightrag_index.DOCUMENTS["port.txt"])
    folder = lightrag_index.Folder().save(index)
    findings = folder.audit().path / "findings.json"
    assert "copy.txt" in json.loads(findings.read_text())["called"].values()
    kgwork.purge(folder.repair("forget", forget="copy.txt"), yes=True)
    assert set(json.loads(findings.read_text())["called"].values()) == {"port.txt"}


def test_the_imported_folder_is_among_the_copies_of_a_forget():
    graphrag_folders.write_project()
    kgwork.import_graph("project/output", "imported.db")
    page = kgwork.audit("imported.db", forget="ferry.txt").write_report().read_text()
    assert re.search(r"<b>Caches and copies</b></summary><ul>\s*<li>The imported folder", page)
    assert "<b>1 item</b>" not in page


@pytest.mark.parametrize("count", ["5", "10", "1,200"])
def test_any_number_of_chunks_are_called_passages(count):
    said = Wording(load_profile("links"), {}).line(f"It is not in the {count} chunks that it cites.")
    assert said == f"It is not in the {count} passages that it cites."
