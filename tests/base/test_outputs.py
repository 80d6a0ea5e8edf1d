"""A path that the user names for output replaces nothing but an earlier output of its kind."""

from pathlib import Path

import pytest

import kgwork
from kgwork._graph.connect import open_store
from tests.helpers.extractions import commit, letters
from tests.helpers.graphs import repair


def contents():
    return {
        path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and "-shm" not in path.name
    }


def test_an_export_replaces_no_other_file():
    commit(letters(), "graph.db")
    run = repair("graph.db", forget=["docid-7"])
    commit(letters(), "graph.db")
    Path("kgwork-decisions.jsonl").write_text('{"version": 1, "decision": "rejected"}\n')
    Path("kgwork.toml").write_text("batch_size = 5\n")
    Path(".env").write_text("NAME=value\n")
    Path("link").symlink_to(".env")
    (run.path / "gone.txt").touch()
    with open_store("graph.db"):  # so that its write-ahead log is there
        before = contents()
        assert {Path("graph.db-wal"), run.path / "journal.jsonl"} <= before.keys()
        for path in [*before, "graph.db-shm", "graph.db-journal"]:
            with pytest.raises(kgwork.KgworkError, match="Name another file"):
                kgwork.export_graph(path, "graph.db")
        assert contents() == before


def test_an_export_replaces_an_empty_file_and_an_earlier_export():
    commit(letters(), "graph.db")
    Path("out.json").touch()
    kgwork.export_graph("out.json", "graph.db")
    commit(letters(source={"id": "docid-8"}), "graph.db")
    kgwork.export_graph("out.json", "graph.db")
    assert "docid-8" in Path("out.json").read_text()
