"""A report that is brought up to date, and findings that come in pages."""

import csv
import json
import re

import pytest

import kgwork
from kgwork._report import content, lists
from kgwork._report.packing import unpack
from kgwork._runs import findings_file
from tests.helpers.graphs import add, audit, damaged, document, entity


def data_of(run):
    page = (run.path / "report.html").read_text()
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def without_its_time(run):
    return (run.path / "report.html").read_text().replace(data_of(run)["seen"], "")


def test_an_update_words_nothing_again_and_gives_the_page_that_a_new_one_would(embedded_graph, monkeypatch):
    damaged(embedded_graph)
    run = kgwork.audit(embedded_graph)
    first, *others = run.repairs()["repair"]
    for step in (
        lambda: kgwork.approve(run, repairs=others, reject=[first], comments={first: "No."}, reviewer="Bo"),
        lambda: kgwork.apply(run, embedded_graph, allow_mass_delete=True),
        lambda: kgwork.undo(run, embedded_graph),
    ):
        before = without_its_time(run)
        with monkeypatch.context() as patch:
            patch.delattr(content, "pack_repairs")
            step()
        updated = without_its_time(run)
        run.write_report()
        assert before != updated == without_its_time(run)


@pytest.mark.parametrize("changed", ["report.html", "findings.json"])
def test_an_update_takes_nothing_over_from_a_page_that_no_longer_fits(embedded_graph, changed):
    add(embedded_graph, [document("docid-1"), entity("a", "doc://docid-1"), entity("Orphan")])
    run = kgwork.audit(embedded_graph)
    (piece,) = data_of(run)["details"]
    old, new = (piece, data_of(run)["rows"][0]) if changed == "report.html" else ("Orphan", "Renamed")
    (run.path / changed).write_text((run.path / changed).read_text().replace(old, new))
    kgwork.approve(run, all=True, reviewer="Bo")
    assert data_of(run)["details"] == [piece]
    assert ("<td>Renamed</td>" in without_its_time(run)) == (changed == "findings.json")


def test_new_findings_of_any_page_come_first_and_the_csv_has_those_that_find_no_room(
    embedded_graph, monkeypatch
):
    monkeypatch.setattr(findings_file, "_BYTES_AT_ONCE", 300)
    for name, value in ("_LINES_AS_HTML", 2), ("_LINES_TO_A_PIECE", 3), ("_PACKED_FINDINGS", 3):
        monkeypatch.setattr(lists, name, value)
    names = [*(f"e{number}" for number in range(8)), ' =1+"2"', "-3"]
    add(embedded_graph, [document("docid-1"), *(entity(name, "doc://docid-1") for name in names[:8])])
    audit(embedded_graph)
    add(embedded_graph, [entity(name, "doc://docid-1") for name in names[8:]])
    run = kgwork.audit(embedded_graph)

    total, shown = unpack(data_of(run)["first_lines"], dict)["missing_links"]
    (piece,) = data_of(run)["lines"]["missing_links"]
    listed = [(subject, is_new) for subject, _, is_new, _ in [*shown, *unpack(piece, list)]]
    assert (total, listed) == (10, [(name, name in names[8:]) for name in [*names[8:], *names[:3]]])
    with (run.path / "findings.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (row["subject"], row["new"]) for row in csv.DictReader(file) if row["check"] == "missing_links"
        ]
    assert rows == [*((name, "False") for name in names[:8]), ('\' =1+"2"', "True"), ("-3", "True")]
    assert list(run.findings().query("check == 'missing_links' and new")["subject"]) == names[8:]
