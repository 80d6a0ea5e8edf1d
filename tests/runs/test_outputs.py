"""A file that the user names for an output never takes a name that kgwork reads."""

from pathlib import Path

import pytest

import kgwork
from tests.helpers.graphs import audit, damaged, settings
from tests.helpers.lightrag_folders import write_folder

RESERVED = [
    "kgwork.toml",
    "KGWORK.toml",
    "kgwork-decisions.jsonl",
    "sub/kgwork-decisions.jsonl",
    ".env",
    "link",
    "run/journal.jsonl",
    "run/approval.json",
    "reports/index.html",
]


def refusals(name, graph, run, command):
    Path("names.csv").write_text("name\nAda\n")
    with pytest.raises(kgwork.KgworkError) as refused:
        run.export_findings(name)
    export, match = command("export", name, "--graph", graph), command("match", "names.csv", "--out", name)
    assert (export[0], match[0], Path(name).exists()) == (1, 1, False)
    return ["kgwork keeps" in said for said in (str(refused.value), export[1])]


@pytest.mark.parametrize("name", RESERVED)
def test_no_output_takes_a_name_that_kgwork_reads(embedded_graph, command, name):
    damaged(embedded_graph)
    run = audit(embedded_graph, run="run")
    Path("sub").mkdir()
    Path("link").symlink_to("kgwork.toml")
    assert refusals(name, embedded_graph, run, command) == [True] * 2


def test_nor_the_decisions_file_that_the_settings_name(embedded_graph, command):
    damaged(embedded_graph)
    settings('decisions = "ours.jsonl"')
    run = audit(embedded_graph)
    assert refusals("ours.jsonl", embedded_graph, run, command) == [True] * 2
    run.export_findings(run.path / "findings.csv")
    assert (run.path / "findings.csv").exists()


@pytest.mark.parametrize(("name", "format"), [("kgwork.toml", "lightrag"), ("kgwork.toml/a.json", "apoc")])
def test_nor_does_a_folder_that_an_export_makes(name, format):
    kgwork.import_graph(write_folder(), "graph.db")
    with pytest.raises(kgwork.KgworkError, match="kgwork keeps"):
        kgwork.export_graph(name, "graph.db", format=format)
    assert not Path("kgwork.toml").exists()
