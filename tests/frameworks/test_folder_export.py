"""What every export to a folder promises, whatever its format."""

import errno
import itertools
import os
import shutil
import stat
from pathlib import Path

import filelock
import pytest

import kgwork
from kgwork._frameworks.folders import folder_swap
from kgwork._frameworks.folders import transfer as folders
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node
from tests.frameworks import test_graphrag
from tests.helpers import lightrag_folders

KILLED = 9


class Case:
    """A folder `in`, imported into `g.db` and then repaired, so that an export changes several files."""

    def __init__(self, format):
        self.format, self.folder, self.graph = format, Path("in"), Path("g.db").absolute()
        (lightrag_folders.write_folder if format == "lightrag" else test_graphrag.write_old_folder)()
        (self.folder / "lancedb").mkdir()
        (self.folder / "lancedb" / "vectors").write_text("not ours")
        self.old = stores("in")
        kgwork.import_graph("in", "g.db")
        if format == "lightrag":
            lightrag_folders.forget_a("g.db")
        else:
            test_graphrag.delete_entity("g.db", "B")
        self.export("expected")
        self.new = stores("expected")
        self.store = min(name for name in self.old if self.old[name] != self.new[name])

    def export(self, path="in", graph=None):
        return kgwork.export_graph(path, graph or self.graph, format=self.format)


@pytest.fixture(params=["graphrag", "lightrag"])
def case(request):
    return Case(request.param)


def stores(folder):
    return {
        path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name in folders.STORE_FILES
    }


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def refused(case, message, *arguments):
    before = everything("in")
    with pytest.raises(kgwork.KgworkError, match=message):
        case.export(*arguments)
    assert everything("in") == before


def killed_at_rename(case, number):
    """Export in a process that dies, with no clean-up, before that rename. False if it needed fewer."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, KILLED)
        return status == KILLED
    try:
        renames, replace = itertools.count(), os.replace
        os.replace = lambda *paths: os._exit(KILLED) if next(renames) == number else replace(*paths)
        case.export()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.slow
def test_a_kill_at_any_rename_leaves_the_old_folder_or_one_that_export_finishes(case):
    shutil.copytree("in", "fresh")
    mixed = 0
    for number in itertools.count():
        if not killed_at_rename(case, number):
            break
        mixed += stores("in") not in (case.old, case.new)
        if Path("in/.kgwork/ready").exists():
            with pytest.raises(kgwork.KgworkError, match="was cut short"):
                kgwork.import_graph("in", "other.db")
        else:
            assert stores("in") == case.old
        case.export()
        assert stores("in") == case.new
        assert Path("in/lancedb/vectors").read_text() == "not ours"
        assert set(os.listdir("in/.kgwork")) <= {"export.json", "lock"}
        shutil.rmtree("in")
        shutil.copytree("fresh", "in")
    assert mixed


def cut_short(case, monkeypatch):
    def interrupt(folder):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(folder_swap, "_move_into_place", interrupt)
        with pytest.raises(KeyboardInterrupt):
            case.export()


def test_an_unfinished_export_is_not_finished_over_a_later_change(case, monkeypatch):
    cut_short(case, monkeypatch)
    (case.folder / case.store).write_bytes(b"later")
    refused(case, "was cut short, and the folder has changed since")


def test_an_unfinished_export_can_be_finished_by_hand(case, monkeypatch):
    kgwork.import_graph("in", "other.db")
    cut_short(case, monkeypatch)
    refused(case, "move the store files of", "in", "other.db")
    for name in stores("in/.kgwork/ready"):
        Path("in/.kgwork/ready", name).replace(case.folder / name)
    shutil.rmtree("in/.kgwork/ready")
    assert stores("in") == case.new
    kgwork.import_graph("in", "third.db")


def test_a_full_disk_leaves_the_folder_as_it_was(case, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folder_swap, "write_readable_json", full)
    refused(case, "No space left")


@pytest.mark.parametrize("exported_before", [False, True])
@pytest.mark.parametrize("change", ["edited", "added", "removed"])
def test_a_changed_folder_is_refused(case, change, exported_before):
    if exported_before:
        case.export()
    path = case.folder / ("covariates.parquet" if change == "added" else case.store)
    if change == "removed":
        path.unlink()
    else:
        path.write_bytes(b"{}")
    refused(case, f"{path.name} was {change}")


def test_a_change_while_the_files_are_staged_is_noticed(case, monkeypatch):
    monkeypatch.setattr(folder_swap, "sync_folder", lambda _: (case.folder / case.store).write_bytes(b"late"))
    with pytest.raises(kgwork.KgworkError, match=f"{case.store} was edited"):
        case.export()
    assert stores("in") == case.old | {case.store: b"late"}


def test_a_change_while_the_folder_is_read_is_noticed(monkeypatch):
    folder, read = lightrag_folders.write_folder(), folders.read_lightrag
    monkeypatch.setattr(
        folders, "read_lightrag", lambda _: [read(folder), (folder / "vdb_chunks.json").unlink()][0]
    )
    with pytest.raises(kgwork.KgworkError, match="changed while it was being read"):
        kgwork.import_graph(folder, "g.db")


def test_one_import_does_not_overwrite_the_export_of_another(case):
    kgwork.import_graph("in", "other.db")
    case.export()
    refused(case, "changed since", "in", "other.db")


def test_a_folder_with_another_graph_is_refused(case):
    shutil.rmtree("in")
    (test_graphrag.write_old_folder if case.format == "lightrag" else lightrag_folders.write_folder)()
    refused(case, "holds another graph")


def test_two_exports_do_not_run_at_once(case):
    case.export()
    with filelock.FileLock("in/.kgwork/lock"):
        refused(case, "Another export, apply or undo is writing in")


def test_other_files_may_change_and_stay(case):
    (case.folder / lightrag_folders.CACHE).write_text("a later answer")
    (case.folder / case.store).chmod(0o664)
    case.export()
    assert stores("in") == case.new
    assert (case.folder / lightrag_folders.CACHE).read_text() == "a later answer"
    assert stat.S_IMODE((case.folder / case.store).stat().st_mode) == 0o664


def test_the_current_directory_stays_usable(case, monkeypatch):
    monkeypatch.chdir("in")
    case.export(".")
    assert stores(".") == case.new


@pytest.mark.parametrize("target", ["in", "not-yet"])
def test_a_link_stays_a_link(case, target):
    Path("link").symlink_to(target)
    case.export("link")
    assert Path("link").is_symlink()
    assert stores(target) == case.new


def test_the_wrong_format_or_target_is_refused(case):
    other = "graphrag" if case.format == "lightrag" else "lightrag"
    with pytest.raises(kgwork.KgworkError, match=f"Export it with --format {case.format}"):
        kgwork.export_graph("out", "g.db", format=other)
    with pytest.raises(kgwork.KgworkError, match="is not an earlier APOC export"):
        kgwork.export_graph(case.folder / case.store, "g.db")
    refused(case, "is a file", case.folder / case.store)
    kgwork.export_graph("out.json", "g.db")
    assert Path("out.json").read_text().startswith('{"type":"node"')


def test_a_graphrag_export_names_what_it_leaves_out_and_what_it_leaves_alone(shared_data):
    folder = shutil.copytree(shared_data / "graphrag-dulce", Path("dulce"), copy_function=shutil.copyfile)
    folder.chmod(0o700)
    shutil.copy(folder / "entities.parquet", folder / "create_final_entities.parquet")
    kgwork.import_graph(folder, "dulce.db")
    with open_store("dulce.db") as store, store.write() as transaction:
        transaction.create_nodes([Node(0, ("Note",), {})])
    left_out, unchanged = kgwork.export_graph(folder, "dulce.db", format="graphrag")
    assert left_out.startswith("Left out 1 node and 0 relationships of kinds that GraphRAG does not have")
    assert unchanged == "Unchanged, and may still hold removed items: create_final_entities.parquet."
    assert "create_final_entities.parquet" in kgwork.export_graph("new", "dulce.db", format="graphrag")[1]


def test_a_link_that_was_replaced_is_named(case):
    (case.folder / case.store).rename("elsewhere")
    (case.folder / case.store).symlink_to(Path("elsewhere").resolve())
    notes = kgwork.export_graph(case.folder, "g.db", format=case.format)
    assert f"Ordinary files replaced these links, whose targets keep the old content: {case.store}." in notes
