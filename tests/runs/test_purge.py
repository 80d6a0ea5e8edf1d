"""The purge of a forget, judged by the bytes on disk."""

import base64
import contextlib
import gzip
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._runs.answers import answers_folder
from tests.frameworks.test_forget_by_export import with_a_pronoun
from tests.helpers import frameworks
from tests.helpers.extractions import commit, nodes, result
from tests.helpers.frameworks import person
from tests.helpers.graphs import (
    add,
    age_runs,
    apply,
    approved,
    audit,
    content,
    ids,
    node,
    planned,
    repair,
    settings,
    skipped,
    undo,
)
from tests.helpers.lightrag_folders import write_folder
from tests.helpers.lightrag_index import Folder

GRAPH = "graph.db"
SECRET = "She was treated for epilepsy last winter."
SHARED = {"name": "Harrow Mill", "description": "It grinds flour for the whole valley."}


def holding(*words):
    """The files below this folder with one of these words, also in a compressed part of a report."""
    found = []
    for path in filter(Path.is_file, Path().rglob("*")):
        raw = path.read_bytes()
        raw += b"".join(gzip.decompress(base64.b64decode(p)) for p in re.findall(rb"H4sI[\w+/]{20,}=*", raw))
        found += [str(path)] * any(word.encode() in raw.lower() for word in words)
    return sorted(found)


def files_of(run):
    return {file.name: file.read_bytes() for file in Path(run).iterdir()}


def committed(source, *entities, text="Nothing of note happened."):
    return commit(result(source, *entities, chunks=[{"text": text}]), GRAPH)["run"]


@pytest.fixture
def commits():
    minutes = committed("minutes", SHARED, "Piet Lom", text="Harrow Mill grinds flour for the whole valley.")
    return minutes, committed("complaint", SHARED, "Tamsin Okoro", text=SECRET)


@pytest.mark.parametrize("plan", ["whole", "missing"])
def test_no_file_has_the_text_and_a_run_without_it_keeps_its_undo(commits, command, monkeypatch, plan):
    minutes, complaint = commits
    before = kgwork.audit(GRAPH, forget="complaint", run="elsewhere/tried")
    forget, untouched = repair(GRAPH, forget="complaint"), files_of(minutes)
    if plan == "missing":  # as good as that of version 1
        (forget.path / "plan.json").unlink()
    (cache := answers_folder(GRAPH)).mkdir(parents=True)
    (cache / "answer.json").write_text(SECRET)
    audit(GRAPH)
    held = holding("epilepsy", "tamsin")

    status, said = command("purge", forget.path)
    assert (status, f"ends the undo of {Path(complaint).resolve()}" in said) == (1, True)
    assert holding("epilepsy", "tamsin") == held

    home = Path.cwd()
    monkeypatch.chdir("elsewhere")  # the run knows its reports folder
    status, said = command("purge", home / forget.path, "--yes")
    monkeypatch.chdir(home)
    assert (status, said.count("Also purged"), holding("epilepsy", "tamsin", "complaint")) == (0, 2, [])
    assert (before.state, files_of(minutes)) == ("purged", untouched)
    assert (skipped(undo(minutes, GRAPH)), ids(GRAPH)) == ({}, {})


def test_a_graph_that_has_moved_is_named(commits):
    forget = repair(GRAPH, forget="complaint")
    shutil.move(GRAPH, "moved.db")
    with pytest.raises(KgworkError, match="Name it with --graph"):
        kgwork.purge(forget)
    kgwork.purge(forget, "moved.db", yes=True)
    assert (holding("epilepsy", "tamsin"), skipped(undo(commits[0], "moved.db"))) == ([], {})


def test_a_terminal_is_asked(commits, command, monkeypatch):
    forget = repair(GRAPH, forget="complaint")
    monkeypatch.setattr(type(sys.stdin), "isatty", lambda _: True)
    for answer, state in ("n", "applied"), ("y", "purged"):
        monkeypatch.setattr("click.termui.visible_prompt_func", lambda _, answer=answer: answer)
        command("purge", forget.path)
        assert forget.state == state


@pytest.mark.parametrize("fate", ["approved", "undone"])
def test_a_forget_that_is_not_in_force_touches_no_other_run(commits, fate):
    forget, before = approved(GRAPH, forget="complaint"), list(map(files_of, commits))
    if fate == "undone":
        apply(forget, GRAPH)
        undo(forget, GRAPH)
    kgwork.purge(forget)
    assert (forget.state, list(map(files_of, commits))) == ("purged", before)


def test_a_purge_that_is_cut_off_after_each_file_is_finished_by_the_next(commits, monkeypatch):
    kgwork.audit(GRAPH)
    forget, unlink, tries = repair(GRAPH, forget="complaint"), Path.unlink, 0

    def dying(path, missing_ok=False):
        is_last = path.exists() and path.name != ".lock"
        unlink(path, missing_ok)
        if is_last:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "unlink", dying)
    while forget.state != "purged" and (tries := tries + 1) < 50:
        with contextlib.suppress(KeyboardInterrupt):
            kgwork.purge(forget, yes=True)
    assert (tries > 5, forget.state, holding("epilepsy", "tamsin")) == (True, "purged", [])
    assert json.loads(Path(commits[1], "state.json").read_text())["stage"] == "purged"


def test_retention_waits_for_the_other_run(commits):
    forget = repair(GRAPH, forget="complaint")
    young = Path(commits[1], "state.json").read_bytes()
    age_runs(days=3)
    old = Path(commits[1], "state.json").read_bytes()
    Path(commits[1], "state.json").write_bytes(young)
    settings("retention_days = 2")
    audit(GRAPH)
    assert forget.state == "applied"
    Path(commits[1], "state.json").write_bytes(old)
    audit(GRAPH)
    assert (forget.state, holding("epilepsy", "tamsin")) == ("purged", [])


def test_another_forget_that_loses_its_journal_is_purged_in_full():
    committed("minutes", "Piet Lom")
    committed("memo", "Quill Forger", text="The books were forged in March.")
    committed("gossip", "Vera Teller", text=SECRET)
    committed("complaint", "Tamsin Okoro", text=SECRET)
    other = repair(GRAPH, forget=["memo", "gossip"])
    kgwork.purge(repair(GRAPH, forget="complaint"), yes=True)
    assert (other.state, holding("tamsin", "epilepsy", "forged", "teller")) == ("purged", [])


@pytest.fixture
def story(embedded_graph):
    add(embedded_graph, *frameworks.graphiti())
    return embedded_graph


def test_a_finding_goes_and_the_approval_stays(story):
    add(story, [person("Stray")])
    add(story, [person("Vectored", name_embedding=[0.5])], [("new", "MENTIONS", "Vectored")])
    waiting = kgwork.audit(story)
    kgwork.approve(waiting, all=True, reviewer="test", comments={1: "Byron asked for it"})
    assert "entity Byron" in set(waiting.findings()["subject"])
    forget = audit(story, forget="old.txt")
    kgwork.approve(forget, kinds="forget", reviewer="test")
    apply(forget, story)
    kgwork.purge(forget)
    assert (holding("byron"), waiting.state, (waiting.path / "report.html").exists()) == (
        [],
        "approved",
        True,
    )
    assert (skipped(apply(waiting, story)), "Stray" in ids(story)) == ({}, False)


def test_a_run_whose_plan_alone_has_the_text_keeps_its_undo(story):
    add(story, [person("Stray")])
    earlier = kgwork.audit(story, forget="old.txt")
    (other,) = earlier.repairs().query("kind != 'forget'")["repair"]
    kgwork.approve(earlier, repairs=[other], reviewer="test")
    apply(earlier, story)
    kgwork.purge(repair(story, forget="old.txt"))
    assert holding("byron") == []
    with pytest.raises(KgworkError, match="can only be undone"):
        apply(earlier, story)
    assert (skipped(kgwork.undo(earlier)), "Stray" in ids(story), earlier.state) == ({}, True, "undone")


@pytest.mark.parametrize("deleted", [False, True])
def test_an_older_undo_does_not_bring_the_text_back(story, caplog, deleted):
    add(story, [person("Stray"), person("Lover", summary="A friend of Byron.")])
    older, forget = repair(story), repair(story, forget="old.txt")
    if deleted:
        shutil.rmtree(forget.path)
        undo(older, story)
        assert "may bring back what" in caplog.text
        return
    assert list(skipped(undo(older, story))) == ["Lover"]
    assert ("Stray" in ids(story), "Byron" in str(content(story))) == (True, False)
    undo(forget, story)
    assert (skipped(undo(older, story)), "Lover" in ids(story)) == ({}, True)


@pytest.mark.parametrize("decision", ["rejected", "confirmed"])
def test_a_decision_holds_without_the_name(decision):
    committed("minutes", "Piet Lom")

    def proposed():
        commit(result("complaint", "Tamsin Okoro", "Tamsin Okorro"), GRAPH, match=False)
        return audit(GRAPH, duplicates=True)

    run = proposed()
    assert (len(planned(run)), run.summary["merges_to_review"]) == (1, 1)
    way = {"reject" if decision == "rejected" else "repairs": [1]}
    kgwork.approve(run, reviewer="test", comments={1: "I asked Tamsin Okoro"}, **way)
    kgwork.purge(repair(GRAPH, forget="complaint"), yes=True)
    assert holding("tamsin", "complaint") == []
    run = proposed()
    assert (len(planned(run)), run.summary["merges_to_review"]) == (decision == "confirmed", 0)


@pytest.mark.parametrize("audited_between", [False, True])
def test_a_forget_whose_run_was_deleted_is_counted_and_not_named(story, command, audited_between):
    audit(story)
    forget = approved(story, forget="old.txt")
    if audited_between:
        audit(story)
    apply(forget, story)
    shutil.rmtree(forget.path)
    said = command("audit", "--graph", story, "--no-report")[1]
    assert "Lost: nothing. Forgotten: 1 entity and 1 fact." in said
    assert [file for file in holding("byron") if Path(file).parent.samefile(kgwork.Run().path)] == []


def test_an_entity_leaves_an_ingest_and_the_error_of_an_audit():
    Path("notes").mkdir()
    Path("notes/Tamsin Okoro.txt").write_text("Harrow Mill hired Tamsin Okoro. It grinds flour.")
    Path("notes/empty.txt").write_text("")
    kgwork.ingest("notes", GRAPH)
    with pytest.raises(KgworkError, match="The nearest: 'Tamsin Okoro'"):
        kgwork.audit(GRAPH, forget_entity="Tamsin Okoroo")
    kgwork.purge(repair(GRAPH, forget_entity="Tamsin Okoro"), yes=True)
    assert holding("tamsin") == ["notes/Tamsin Okoro.txt"]
    Path("notes/Tamsin Okoro.txt").unlink()
    assert [aside["id"] for aside in kgwork.ingest("notes", GRAPH)["set_aside"]] == ["empty.txt"]


def test_the_runs_of_a_folder_that_the_forget_was_exported_to():
    folder = write_folder()
    earlier = audit(folder, forget="a.txt")
    kgwork.import_graph(folder, GRAPH)
    forget = repair(GRAPH, forget="a.txt")
    kgwork.export_graph(folder, GRAPH, format="lightrag")
    assert holding("marzipan")
    kgwork.purge(forget)
    assert (earlier.state, holding("marzipan")) == ("purged", [])


def test_a_forget_of_version_1_goes_by_its_journal():
    shutil.copytree(Path(__file__).parents[1] / "formats/version-1/reports", "reports")
    assert "reports/waiting/findings.json" in holding("phobos")
    kgwork.purge("reports/applied")
    assert (holding("phobos", "mars.pdf"), kgwork.Run("reports/waiting").state) == ([], "waiting")


@pytest.mark.parametrize("name", ["lightrag", "graphiti"])
def test_a_graph_without_its_last_document_keeps_its_profile_and_its_undo(embedded_graph, name):
    add(embedded_graph, *frameworks.STORIES[name]())
    if name == "graphiti":
        add(embedded_graph, [node("Saga", name="all", uuid="all")], [("all", "HAS_EPISODE", "old")])
    scope, before = {"sources": frameworks.lightrag_sources()} if name == "lightrag" else {}, content(GRAPH)
    forget = repair(GRAPH, forget=["old.txt", "new.txt"], **scope)
    later = audit(GRAPH, **scope).summary
    assert (ids(GRAPH), later["profile"], later["since"]["entities"]["forgotten"]) == ({}, name, 4)
    assert (kgwork.search("Ada", GRAPH, **scope).empty, kgwork.verify(forget).clean) == (True, True)
    assert (skipped(undo(forget, GRAPH)), content(GRAPH)) == ({}, before)


def test_a_name_that_a_forget_takes_from_an_entity_is_no_loss(command):
    commit(result("complaint", {"name": "Tamsin Okoro", "external_id": "7"}), GRAPH)
    known = {"name": "Tam", "external_id": "7"}
    commit(result("minutes", known, "Piet Lom", facts=[("Tam", "knows", "Piet Lom")]), GRAPH)
    assert set(nodes(GRAPH)) == {"Tamsin Okoro", "Piet Lom"}
    forget = repair(GRAPH, forget="complaint")
    said = command("audit", "--graph", GRAPH, "--no-report")[1]
    assert ("Gained: nothing. Lost: nothing." in said, set(nodes(GRAPH))) == (True, {"Tam", "Piet Lom"})
    kgwork.purge(forget, yes=True)
    assert holding("okoro") == []


def test_the_purge_of_a_forget_says_what_the_graph_keeps(caplog):
    place = Folder().save(with_a_pronoun())
    kgwork.purge(place.audit(forget_entity="Nia Holt"))
    assert "was never applied, so the graph still has everything" in caplog.text
    caplog.clear()

    run = place.audit(forget_entity="Nia Holt")
    kgwork.approve(run, kinds="forget", reviewer="test")
    with pytest.raises(KgworkError, match=r"cut is never approved in bulk.*report.html"):
        kgwork.approve(run, kinds="cut", reviewer="test")
    assert set(apply(run, place.graph)["outcome"]) == {"applied"}
    with pytest.raises(KgworkError, match=r"Nothing was purged. The graph keeps 1 sentence.*--yes"):
        kgwork.purge(run)
    kgwork.approve(run, reject=run.repairs().query("kind == 'cut'")["repair"], reviewer="other")
    kgwork.purge(run)
    kgwork.purge(run)
    assert (run.state, "still has everything" in caplog.text) == ("purged", False)
