"""What `status` and the index call a run, which runs stay open, and what they suggest next."""

import html
import re
import shlex
from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._report.run_names import run_name
from kgwork._runs import history
from kgwork._runs.superseding import needing_attention, successors
from tests.helpers.graphs import add, apply, approved, audit, damaged, document, edit, entity, remove


@pytest.fixture
def graph(embedded_graph):
    damaged(embedded_graph)
    names = "Acme Robotics", "ACME Robotics", "Zed Quill"
    nodes = [document("memo"), *(entity(name, "doc://memo") for name in names)]
    add(embedded_graph, nodes, [(name, "SOURCE", "memo") for name in names])
    return embedded_graph


def name_of(run):
    later = successors(runs := history.list_runs())
    return next(run_name(one, later.get(one.path)) for one in runs if one.path == run.path)


def still_open():
    return {run.path for run in needing_attention(history.list_runs())}


def suggested(command):
    """By `status`, and by the index, which must agree."""
    Path("reports/index.html").touch()
    said, index = command("status")[1], html.unescape(Path("reports/index.html").read_text())
    commands = re.findall(r": kgwork (.*)", said)
    assert commands == re.findall("<pre>kgwork (.*)</pre>", index)
    return [shlex.split(line) for line in commands]


def test_a_run_is_superseded_only_by_one_that_looked_for_all_that_it_proposes(graph):
    for name in "ours", "theirs":
        Path(f"{name}.toml").write_text(f'[[edit]]\naction = "rename"\nentity = "Zed Quill"\nto = "{name}"')
    asked = [
        {"duplicates": True},
        {"edits": "ours.toml"},
        {"edits": "theirs.toml"},
        {"forget": "memo"},
        {"forget": ["memo", "docid-1"]},
        {"forget_entity": "Zed Quill"},
        {},
    ]
    first = [audit(graph, **options) for options in asked]
    assert still_open() == {run.path for run in first}
    assert [name_of(run).removesuffix(" (waiting for review)") for run in first] == [
        "Merge 1 duplicate, and 4 other repairs",
        "Make 1 edit, and 4 other repairs",
        "Make 1 edit, and 4 other repairs",
        "Forget memo",
        "Forget memo, letters.pdf",
        "Forget Zed Quill",
        "Audit: 1 link to move, 1 link to restore, 1 list of references to clean, and 1 other repair",
    ]
    second = [audit(graph, **options) for options in asked]
    assert still_open() == {run.path for run in second}
    assert "Forget memo (superseded by the run of 2" in name_of(first[3])
    kgwork.purge(second[0])
    assert first[0].path in still_open()


def test_no_list_names_a_forgotten_entity_or_a_purged_document(graph, command):
    stale, person = audit(graph, forget_entity="Zed Quill"), approved(graph, forget_entity="Zed Quill")
    kgwork.apply(person)
    assert name_of(person) == "Forget an entity (applied)"
    assert name_of(stale).startswith("Forget an entity (superseded")
    assert "Zed" not in command("status")[1] + Path("reports/index.html").read_text()
    memo = approved(graph, forget="memo")
    kgwork.apply(memo)
    assert name_of(memo) == "Forget memo (applied)"
    kgwork.purge(memo, yes=True)
    assert name_of(memo) == "Forget a document (applied and purged)"
    said = command("status")[1] + Path("reports/index.html").read_text()
    assert ("memo" in said, "It was purged, so it cannot be undone." in said) == (False, True)
    assert not [file for file in Path("reports").rglob("summary.json") if "memo" in file.read_text()]


def test_after_the_guard_against_mass_deletion_the_suggested_apply_lifts_it(graph, command):
    add(graph, [entity(f"orphan {n}", "doc://gone") for n in range(20)])
    run = approved(graph)
    (plain,) = suggested(command)
    assert command(*plain, "--no-report")[0] == 1
    assert "--allow-mass-delete</pre>" in run.write_report().read_text()
    assert suggested(command) == [[*plain, "--allow-mass-delete"]]
    assert "--allow-mass-delete" in command("approve", run.path, "--all", "--reviewer", "test")[1]
    assert command(*suggested(command)[0], "--no-report")[0] == 0
    (undo,) = suggested(command)
    assert (command(*undo)[0], run.state, suggested(command)) == (0, "undone", [])


def test_an_apply_that_was_or_would_be_refused_is_not_suggested(graph, command):
    run = approved(graph)
    (command_to_apply,) = suggested(command)
    assert command("apply", run.path, "--graph", "absent.db", "--no-report")[0] == 1
    assert suggested(command) == [command_to_apply]
    for name in "plan.json", "approval.json":
        whole = (run.path / name).read_bytes()
        (run.path / name).write_bytes(whole[:-2])
        assert (suggested(command), name in command("status")[1]) == ([], True)
        (run.path / name).write_bytes(whole)
    Path(graph).rename("away.db")
    assert (command(*command_to_apply, "--no-report")[0], suggested(command)) == (1, [])
    assert "There is no graph file" in command("status")[1]
    assert "kgwork apply" not in run.write_report().read_text()
    Path("away.db").rename(graph)
    assert command(*command_to_apply, "--no-report")[0] == 0


def test_a_skipped_forget_stays_open_and_a_refused_undo_is_not_suggested(graph, command):
    skipped = approved(graph, forget="memo")
    edit(graph, "Zed Quill", born=1900)
    apply(skipped, graph)
    assert (name_of(skipped), still_open()) == ("Forget memo (partly applied)", {skipped.path})
    assert "The forget was skipped" in command("status")[1]
    run = approved(graph, forget="memo")
    apply(run, graph)
    assert still_open() == set()
    add(graph, [entity("Zed Quill", "doc://docid-1")])
    with pytest.raises(KgworkError, match="Nothing was undone"):
        kgwork.undo(run)
    assert str(run.path) not in [words[1] for words in suggested(command)]
    assert "kgwork undo" not in (run.path / "report.html").read_text()


def test_a_forget_is_called_applied_only_if_it_is_and_its_other_repairs_are_superseded(graph):
    run = audit(graph, forget="memo")
    kgwork.approve(run, reviewer="test", kinds="normalize")
    apply(run, graph)
    plain = audit(graph)
    assert (name_of(run), still_open()) == ("Forget memo (not applied)", {run.path, plain.path})
    kgwork.approve(run, reviewer="test", kinds="forget")
    apply(run, graph)
    assert (name_of(run), still_open()) == ("Forget memo (applied)", {plain.path})


def test_approving_an_empty_plan_rejects_nothing(embedded_graph):
    add(embedded_graph, [document("memo"), entity("Ada", "doc://memo")], [("Ada", "SOURCE", "memo")])
    assert name_of(approved(embedded_graph)) == "Audit (nothing to repair)"


def test_the_report_tells_what_is_mended_and_what_an_undo_has_left_in_force(graph, command):
    run = approved(graph)
    before = run.write_report().read_text()
    kgwork.apply(run)
    page = (run.path / "report.html").read_text()
    assert (">fails<" in page, page.count(">mended<")) == (False, before.count(">fails<"))
    remove(graph, "stale")
    kgwork.undo(run)
    page = (run.path / "report.html").read_text()
    assert ("Still in force" in page, "nothing of them was changed" in page) == (True, False)
    assert (name_of(run).endswith("(partly undone)"), suggested(command)) == (True, [])


def test_no_page_is_marked_sound_while_a_check_fails(graph):
    run = kgwork.audit(graph)
    kgwork.approve(run, reviewer="test", repairs=1, reject=[2, 3, 4])
    kgwork.apply(run)
    page, index = (run.path / "report.html").read_text(), Path("reports/index.html").read_text()
    assert (">fails<" in page, 'card sound"' in page + index, "checks failed" in index) == (True, False, True)
