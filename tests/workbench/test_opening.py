"""Finding graphs, and choosing one."""

import os
import shutil
from pathlib import Path

import pytest

import kgwork
from kgwork._base.option_names import CONTROLS, PARAMETERS, reworded
from kgwork._cli.sample_folder import write_sample_folder
from kgwork._graph.connect import open_store
from kgwork._planners.edit.file import read_edits
from kgwork._workbench import nearby_graphs as nearby
from tests.helpers.board import Board
from tests.helpers.graphs import add, audit, document, entity


@pytest.fixture(autouse=True)
def _in_a_project(_isolated, monkeypatch):
    """The folders beside a test's own are those of other tests."""
    Path("home/project").mkdir(parents=True)
    monkeypatch.chdir("home/project")


def graph_file(path):
    with open_store(path, create=True):
        pass
    add(path, [document("docid-1"), entity("a", "doc://docid-1")])
    return path


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(512))


def found():
    return [(nearby.short_name(one.location), one.kind) for one in nearby.nearby_graphs()]


def test_graphs_are_found_by_their_content_within_bounds_and_nothing_is_changed(tmp_path, monkeypatch):
    audit(far := graph_file(str(tmp_path / "far.db")))
    audit(graph_file("gone.db"))
    os.remove("gone.db")
    graph_file("data/mine")
    touch("../rag/graph_chunk_entity_relation.graphml", "index/output/entities.parquet")
    touch("other.db", "data/documents.parquet", ".hidden/entities.parquet", "a/b/c/d/e/entities.parquet")
    touch("index/update_output/1/delta/entities.parquet")
    os.symlink("..", "data/loop")
    os.mkfifo("pipe")
    monkeypatch.setenv("NEO4J_URI", "bolt://graph.invalid")
    before = {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert found() == [
        ("bolt://graph.invalid", "Neo4j, from NEO4J_URI"),
        (far, "graph file"),
        ("data/mine", "graph file"),
        ("index/output", "GraphRAG folder"),
        ("../rag", "LightRAG folder"),
    ]
    assert {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")} == before
    monkeypatch.setattr(nearby, "_MOST_FOLDERS", 1)
    monkeypatch.setenv("NEO4J_URI", "bolt://user:secret@graph.invalid")
    assert [name for name, _ in found()] == [far, "../rag"]


def test_a_graph_is_chosen_and_switched_without_code():
    board = Board(None)
    assert "No graph was found" in board.text
    graph_file("graph.db")
    write_sample_folder(Path("rag_storage"))
    board.click("Look again")
    board.field("A group").value = "sales"
    board.click("graph.db")
    assert "has no tenants. Leave out “Tenant”." in board.text
    board.field("A group").value = ""
    board.click("graph.db")
    assert ("Profile links" in board.text, "Choose a graph" in board.text) == (True, False)

    board.click("Switch graph")
    board.field("The path").value = "rag"
    board.click("Open")
    assert "There is no file or folder rag." in board.text
    board.click("Back to the dashboard")
    assert "Profile links" in board.text
    board.click("Switch graph")
    board.field("The path").value = ' "rag_storage" '
    board.click("Open")
    assert "Profile lightrag" in board.text

    audit("graph.db")
    board = Board(None)
    assert "Profile links" in board.text
    board.click("rag_storage")
    assert "Profile lightrag" in board.text


def test_each_graph_has_its_own_edits_file_and_a_single_one_has_the_default():
    def rename(board, name):
        board.tab("Entities")
        board.edit("Rename", {"New name": name})
        board.click("Save")

    graph_file("one.db")
    rename(board := Board(None), "First")
    graph_file("two.db")
    board.click("Switch graph")
    board.click("two.db")
    assert "has 1 edit" not in board.text
    rename(board, "Second")
    (own,) = Path().glob("edits-two-db-*.toml")
    assert [[row.to for row in read_edits(path).rows] for path in ("edits.toml", own)] == [
        ["First"],
        ["Second"],
    ]
    board.click("Switch graph")
    board.click("one.db")
    assert "edits.toml has 1 edit." in board.text

    audit("two.db")  # so it opens first
    assert f"{own} has 1 edit." in Board(None).text
    assert "edits.toml has 1 edit." in Board("one.db").text


def test_the_edits_of_the_settings_are_not_proposed_for_another_graph():
    graph_file("one.db")
    board = Board("one.db")
    board.tab("Entities")
    board.edit("Rename", {"New name": "First"})
    board.click("Save")
    Path("kgwork.toml").write_text('edits = "edits.toml"')

    def is_proposed():
        board.tab("Review")
        board.click("Audit now")
        return "edit" in set(kgwork.Run().repairs()["kind"])

    assert is_proposed()
    shutil.copy("one.db", "two.db")
    board.click("Switch graph")
    board.click("two.db")
    assert not is_proposed()


def test_an_option_is_named_as_its_reader_knows_it_and_a_command_stays():
    commands = "Run `kgwork search --graph g`, not a--graph or --graph-x. Or: kgwork undo r --reject"
    assert reworded(f"Use --forget-entity. {commands}", PARAMETERS) == f"Use `forget_entity`. {commands}"
    assert reworded(f"Give --sources. {commands}", CONTROLS) == f"Give “Sources”. {commands}"
