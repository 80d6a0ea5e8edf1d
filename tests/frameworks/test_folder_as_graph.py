"""Each way of looking at a graph, on copies of real folders."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kgwork
from kgwork._workbench.notebooks import NOTEBOOKS
from tests.helpers.graphs import audit, content

ENTITIES = {"graphrag-dulce": "Alex Mercer", "lightrag-nano-carol": "Scrooge"}


@pytest.fixture(params=ENTITIES)
def name(request, shared_data):
    """Of an entity in the folder `index`."""
    shutil.copytree(shared_data / request.param, "index", copy_function=shutil.copyfile)
    Path("index").chmod(0o755)
    return ENTITIES[request.param]


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_looking_changes_nothing_and_leaves_nothing(name, command, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    before = files(".")
    hits = kgwork.search(name, "index", limit=1000)
    seen, (document,) = kgwork.snapshot("index"), kgwork.sources("index").to_dict("records")
    assert (hits["kind"][0], hits["name"][0].strip('"')) == ("entity", name.upper())
    assert set(hits["kind"]) == {"entity", "fact", "chunk"}
    assert {*map(tuple, hits["sources"])} == {(document["name"],)}
    (quoted,) = (s for s in seen.source_texts(entities=seen.entities.index) if s.name == hits["chunk_id"][0])
    assert name.lower() in hits["sentence"][0].lower()
    assert hits["sentence"][0] in " ".join(quoted.text.split())
    sizes = [document[f"{what}_created"] for what in ("nodes", "edges", "chunks")]
    assert sizes == [len(seen.entities), len(seen.facts), len(seen.chunks)]
    for arguments in ("search", name), ("source", "list"), ("profile",):
        assert command(*arguments, "--graph", "index")[0] == 0
    assert files(".") == before


def test_an_export_is_that_of_an_import(name):
    kgwork.import_graph("index", "imported.db")
    format = audit("imported.db").summary["imported_as"]
    for graph in "index", "imported.db":
        kgwork.export_graph(f"from {graph}", graph, format=format)
        kgwork.export_graph(f"{graph}.json", graph)
        kgwork.import_graph(f"{graph}.json", f"{graph}.again")
    ours, theirs = (
        {path.name: data for path, data in files(f"from {graph}").items() if ".kgwork" not in path.parts}
        for graph in ("index", "imported.db")
    )
    assert ours == theirs
    assert (content("index.again") - content("imported.db.again")).total() == 1  # the import's own id
    with pytest.raises(kgwork.KgworkError, match="the graph itself"):
        kgwork.export_graph("index", "index", format=format)


def test_nothing_is_built_in_a_folder(name, command, shared_data):
    Path("note.txt").write_text("Orla Venn runs the mill.")
    Path("result.json").write_text('{"source": {"id": "note"}}')
    before = files(".")
    for arguments in (
        ("commit", "result.json"),
        ("ingest", "note.txt"),
        ("import", shared_data / "graphrag-legacy"),
    ):
        status, said = command(*arguments, "--graph", "index")
        assert (status, "builds a graph only in a file or on Neo4j" in said) == (1, True)
    assert command("search", "--rebuild", "--graph", "index")[0] == 1
    assert files(".") == before


def papermill(notebook, **parameters):
    options = [
        w for key, value in parameters.items() for w in ("-p" if value is True else "-r", key, str(value))
    ]
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / f"{notebook}.ipynb", f"{notebook}.ipynb"]
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.stress
@pytest.mark.parametrize("name", ["graphrag-dulce"], indirect=True)
def test_the_notebooks_work_on_the_folder_and_status_names_it(name, command):
    before, (document,) = files("index"), kgwork.sources("index")["id"]
    papermill("explore", graph="index")
    papermill("resolve", graph="index", run="merges")
    papermill("audit", graph="index", run="run", forget=document)
    papermill("preview", run="run")
    assert files("index") == before
    kgwork.approve("run", kinds=["forget"], reviewer="Ann")
    assert f"--graph {Path('index').resolve()}" in command("status")[1]
    papermill("apply", run="run", graph="index", allow_mass_delete=True)
    assert kgwork.search(name, "index").empty


@pytest.mark.parametrize("name", ["lightrag-nano-carol"], indirect=True)
def test_the_dashboard_searches_the_folder_and_applies_and_undoes_in_it(name, lab):
    hits, size = kgwork.search(name, "index"), len(kgwork.snapshot("index").entities)
    (document,) = kgwork.sources("index")["name"]
    board, click, shows = lab.open(graph="index"), lab.click, lab.shows
    board.get_by_role("tab", name="Search").click()
    board.get_by_placeholder("Search the graph").fill(name)
    board.get_by_placeholder("Search the graph").press("Enter")
    shows(hits["sentence"][0])
    click(hits["name"][0])
    expect(board.locator(".heading:visible")).to_have_text(hits["name"][0])
    board.get_by_role("tab", name="What if").click()
    click(document)
    click("Plan this forget")
    board.get_by_role("button", name="Approve all").click()
    board.get_by_placeholder("Your name").fill("Analyst")
    click("Record approval")
    board.get_by_label("Allow mass delete").check()
    click("Apply")
    shows("The report is")
    assert kgwork.snapshot("index").entities.empty
    click("Undo")
    shows("ndone")
    assert len(kgwork.snapshot("index").entities) == size
    assert kgwork.search(name, "index").equals(hits)
