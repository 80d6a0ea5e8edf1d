"""What users stored with a release opens whole. Each folder in tests/formats/ was written by one."""

import shutil
from pathlib import Path

import pytest

import kgwork
from devtools.format_sample import VALUES
from tests.helpers.corpora import ingest, labelled, reasons
from tests.helpers.extractions import hits
from tests.helpers.graphs import apply, audit, content, skipped, undo
from tests.search.test_word_index import assert_as_scanned

GRAPH = "graph.db"


@pytest.fixture(
    autouse=True, params=sorted((Path(__file__).parent / "formats").iterdir()), ids=lambda p: p.name
)
def _sample(request, _isolated):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def assert_as_exported(name):
    """An export has dates and bytes as text, so those are compared apart."""
    kgwork.export_graph("now.jsonl", GRAPH)
    for stem in name, "now":
        kgwork.import_graph(f"{stem}.jsonl", f"{stem}.db")
    assert content("now.db") == content(f"{name}.db")
    assert labelled(GRAPH, "Values") == [VALUES]


def test_the_graph_file_and_its_search_index_open():
    assert_as_exported("after")
    assert hits(GRAPH, "Lovelace") == ["Ada Lovelace"]
    assert_as_scanned(GRAPH, "Lovelace")


def test_the_journals_of_an_apply_and_of_a_commit_undo():
    assert "applied" in kgwork.Run("reports/applied").write_report().read_text()
    assert [skipped(undo(run, GRAPH)) for run in ("reports/applied", "reports/commit")] == [{}, {}]
    assert_as_exported("before")


def test_a_waiting_plan_is_approved_and_applied(command):
    assert "reports/waiting: waiting" in command("status")[1]
    approved = kgwork.approve("reports/waiting", all=True, reviewer="test")
    outcomes = apply("reports/waiting", GRAPH)
    assert (len(outcomes), skipped(outcomes)) == (len(approved), {})
    assert "uranus.pdf" not in list(kgwork.sources(GRAPH)["name"])


def test_the_decisions_still_hold():
    repairs = audit(GRAPH, duplicates=True).repairs()
    assert list(repairs.loc[~repairs["rejected"], "subject"]) == []
    assert "Charon" in list(repairs["subject"])


def test_an_ingested_corpus_is_known(command):
    assert "Ingest of letters\n  1 document committed, 1 set aside." in command("status")[1]
    done = ingest("letters", GRAPH)
    assert (done["corpus"], done["unchanged"], list(reasons(done))) == ("letters", 1, ["empty.txt"])
