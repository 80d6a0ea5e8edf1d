import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import lancedb
import pytest

import kgwork
from kgwork._frameworks.folders import folder_swap
from kgwork._frameworks.graphrag.lance import LanceTables
from tests.helpers.graphrag_folders import (
    FACTS,
    assert_in_step,
    everything,
    id_of,
    rows_in,
    sound_rows,
    vectors_in,
    write_project,
    write_tables,
)
from tests.helpers.graphs import apply, approved, audit, found, planned, repair, skipped, undo
from tests.stress.scenes import FULL


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def tables_in(folder):
    return everything(folder, "no vectors")[0]


def column(table, name):
    return [row[name] for row in rows_in()[table]]


@pytest.mark.parametrize("named", ["project", "project/output"])
def test_an_audit_changes_no_byte_and_sees_the_present_content(named):
    before = files_in(write_project())
    run = audit(named)
    assert (planned(run), run.summary["passed"]) == ([], True)
    assert files_in("project") == before
    rows = sound_rows()
    write_tables(rows | {"text_units": rows["text_units"][1:]})
    assert ("delete", "ORLA VENN") in planned(audit(named))


@pytest.mark.slow
@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(("forgotten", "left"), [("bakery.txt", [0, 1, 2]), ("ferry.txt", [0, 2, 3])])
def test_a_forget_keeps_all_in_step_and_undo_is_exact(old, forgotten, left):
    project = write_project(old=old)
    before = everything()
    run = repair(project, forget=forgotten)
    assert_in_step()
    assert column("communities", "community") == left
    assert planned(audit(project)) == []
    assert skipped(undo(run, project)) == {}
    assert everything() == before


def merged(project):
    run = audit(project, duplicates=True)
    assert [kind for kind, _ in planned(run)] == ["merge"]
    assert "gets a stand-in" in (run.path / "plan.json").read_text()
    kgwork.approve(run, repairs=[1], reviewer="test")
    assert skipped(apply(run, project)) == {}
    return run


@pytest.mark.parametrize("old", [False, True])
def test_a_merge_leaves_a_stand_in_until_graphrag_embeds_again(old):
    project = write_project(old=old)
    before = everything()
    run = merged(project)
    assert_in_step()
    assert found(audit(project), "stand_in_vectors") == ["entity HARROW MILL"]
    assert skipped(undo(run, project)) == {}
    assert everything() == before
    assert found(audit(project), "stand_in_vectors") == []

    merged(project)
    shutil.rmtree("project/output/lancedb")
    write_project(rows_in(), old=old)
    assert found(audit(project), "stand_in_vectors") == []


@pytest.mark.parametrize("made_again", [False, True])
def test_an_undo_goes_on_without_the_vectors_of_a_table_that_is_gone_or_of_another_length(made_again):
    run = repair(write_project(), forget="bakery.txt")
    shutil.rmtree("project/output/lancedb/entity_description.lance")
    if made_again:
        cells = [{"id": key, "vector": [1.0, 0.0]} for key in column("entities", "id")]
        lancedb.connect("project/output/lancedb").create_table("entity_description", cells)
    assert skipped(undo(run, "project")) == {}
    assert rows_in() == sound_rows()
    assert len(found(audit("project"), "missing_embeddings")) == 2 * made_again


@pytest.mark.slow
@pytest.mark.parametrize("made_again", [False, True])
@pytest.mark.parametrize("cut_off", [apply, undo])
def test_a_run_that_was_cut_off_is_settled_without_such_a_table(cut_off, made_again, monkeypatch):
    run = approved(write_project(), forget="bakery.txt")
    if cut_off is undo:
        apply(run, "project")
    with monkeypatch.context() as patch:
        patch.setattr(LanceTables, "write", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            cut_off(run, "project")
    shutil.rmtree("project/output/lancedb/entity_description.lance")
    if made_again:
        cells = [{"id": id_of("TEAL"), "vector": [1.0, 0.0]}]
        lancedb.connect("project/output/lancedb").create_table("entity_description", cells)
    assert skipped(undo(run, "project")) == {}
    assert rows_in() == sound_rows()
    assert len(vectors_in()["text_unit_text"]) == 3


def test_a_new_entity_gets_a_vector():
    project = write_project(sound_rows([*FACTS, ("IDA ROE", "PILOT BOAT", "ferry.txt")]))
    before = everything()
    run = repair(project)
    assert "PILOT BOAT" in column("entities", "title")
    assert_in_step()
    assert skipped(undo(run, project)) == {}
    assert everything() == before


def test_missing_and_stale_vectors_are_found_and_mended_and_fail_no_check():
    rows = sound_rows()
    embedded = {name: own[1:] for name, own in rows.items()}
    embedded["entities"].append({"id": id_of("gone"), "title": "GONE", "description": ""})
    project = write_project(rows, embedded)
    before, run = everything(), approved(project)
    assert (len(found(run, "missing_embeddings")), found(run, "stale_vectors")) == (3, [id_of("gone")])
    assert run.summary["passed"]
    assert skipped(apply(run, project)) == {}
    assert_in_step()
    assert skipped(undo(run, project)) == {}
    assert everything() == before


def test_two_equal_reports_share_a_vector_until_both_are_gone():
    rows = sound_rows()
    reports = rows["community_reports"]
    reports[3] |= {name: reports[1][name] for name in ("id", "full_content")}
    project = write_project(rows)
    before = everything()
    first = repair(project, forget="bakery.txt")
    assert_in_step()
    second = repair(project, forget="ferry.txt")
    assert_in_step()
    assert skipped(undo(second, project)) == skipped(undo(first, project)) == {}
    assert everything() == before


def test_a_member_with_a_dead_id_is_put_back_from_the_communitys_facts():
    rows = sound_rows()
    members = rows["communities"][2]["entity_ids"]
    members[members.index(id_of("HARROW MILL"))] = id_of("an id from the update")
    repair(write_project(rows))
    assert sorted(column("communities", "entity_ids")[2]) == sorted(
        sound_rows()["communities"][2]["entity_ids"]
    )
    assert_in_step()


def test_a_forget_waits_for_no_other_repair_of_a_community():
    rows = sound_rows()
    members = rows["communities"][0]["entity_ids"]
    members[members.index(id_of("HARROW MILL"))] = id_of("an id from the update")
    rows["communities"][2] |= {"entity_ids": [], "relationship_ids": []}
    run = audit(write_project(rows), forget="bakery.txt")
    kgwork.approve(run, kinds="forget", reviewer="test")
    assert skipped(apply(run, "project")) == {}
    kgwork.approve(run, all=True, reviewer="test")
    assert skipped(apply(run, "project")) == {}
    assert_in_step()


def test_an_empty_community_and_a_report_without_one_are_left_to_a_person():
    rows = sound_rows()
    rows["communities"][3] |= {"entity_ids": [], "relationship_ids": []}
    del rows["communities"][1]
    project = write_project(rows)
    before = everything()
    Path("kgwork.toml").write_text("[maintain]\ngrace = 0\n")
    kgwork.maintain(project, once=True, report=False)
    assert everything() == before
    run = repair(project)
    assert found(run, "empty_communities") == ["Community 3"]
    assert column("community_reports", "community") == [0, 1, 2]
    kgwork.approve(run, repairs=run.repairs()["repair"].tolist(), reviewer="test")
    assert skipped(apply(run, project)) == {}
    assert_in_step()
    assert skipped(undo(run, project)) == {}
    assert everything() == before


def test_a_repeated_short_id_is_reported():
    rows = sound_rows()
    rows["text_units"][2]["human_readable_id"] = 0
    run = audit(write_project(rows))
    assert (len(found(run, "repeated_short_ids")), run.summary["passed"]) == (2, True)


def test_only_the_counts_that_a_repair_changes_are_made_true_and_undo_brings_back_the_false():
    rows = sound_rows()
    for row in rows["entities"]:
        row["degree"] = 9
    project = write_project(rows)
    before = everything()
    Path("kgwork.toml").write_text("batch_size = 1\n")
    run = repair(project, forget="mill.txt")
    degrees = dict(zip(column("entities", "title"), column("entities", "degree"), strict=True))
    assert (degrees["HARROW MILL"], degrees["PIET LOM"]) == (1, 9)
    assert skipped(undo(run, project)) == {}
    assert everything() == before


def test_a_folder_is_known_again_after_a_move_and_another_is_refused():
    run = approved(write_project(), forget="bakery.txt")
    write_tables(sound_rows([("IDA ROE", "TEAL", "ferry.txt"), *FACTS]), "other")
    with pytest.raises(kgwork.KgworkError, match="another graph"):
        apply(run, "other")
    assert skipped(apply(run, shutil.move("project", "moved"))) == {}
    assert apply(run, "moved").empty
    assert skipped(undo(run, shutil.move("moved", "project"))) == {}
    assert rows_in() == sound_rows()


def test_apply_says_what_it_leaves_unfinished(command):
    rows = sound_rows()
    run = approved(write_project(rows, rows | {"entities": rows["entities"][1:]}), forget="bakery.txt")
    _, printed = command("apply", str(run.path), "--allow-mass-delete", "--no-report")
    assert "Stand-ins: 4 vectors," in printed
    assert "The input folder" in printed
    assert "The vectors of entities" not in printed


def test_an_approval_outlasts_an_update():
    run = approved(write_project(), forget="bakery.txt")
    rows = sound_rows([("IDA ROE", "HARROW MILL", "ferry.txt"), *FACTS])
    write_tables(rows)
    assert skipped(apply(run, "project")) == {}
    assert_in_step()
    assert skipped(undo(run, "project")) == {}
    assert rows_in() == rows


@pytest.mark.parametrize("place", ["output", "update_output/20200102-030405/delta"])
def test_apply_refuses_while_an_index_or_an_update_runs(place):
    run = approved(write_project(), forget="bakery.txt")
    before, stats = everything(), Path("project", place, "stats.json")
    stats.parent.mkdir(parents=True, exist_ok=True)
    stats.write_text(json.dumps({"total_runtime": 0}))
    with pytest.raises(kgwork.KgworkError, match="GraphRAG is at work"):
        apply(run, "project")
    assert everything() == before
    stats.write_text(json.dumps({"total_runtime": 1.5}))
    assert skipped(apply(run, "project")) == {}


def test_the_settings_say_where_the_stores_are_but_never_lead_out_of_the_project():
    write_project(output="project/index/tables", store="project/vectors")
    text = "output_storage:\n  base_dir: index/tables\nvector_store:\n  db_uri: {}\n  api_key: ${{KEY}}\n"
    Path("project/settings.yaml").write_text(text.format(Path("project/vectors").resolve()))
    shutil.copytree("project", "copy")
    shutil.copytree("project/index/tables", "project/index/backup")
    before = files_in("project/vectors")
    for copy in "copy", "project/index/backup":
        run = repair(copy, forget="bakery.txt")
        assert "entity PIET LOM" in found(run, "not_updated")
    assert files_in("project/vectors") == before
    repair("project/index/tables", forget="bakery.txt")
    assert_in_step("project/index/tables", "project/vectors")


def killed_at(step, action, run):
    """In a process of its own: die before the n-th write of a file or a table."""
    left = iter(range(step, -1, -1))

    def dying(write):
        def then(*arguments):
            if next(left) == 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return write(*arguments)

        return then

    folder_swap.replace_path, LanceTables.write = dying(folder_swap.replace_path), dying(LanceTables.write)
    {"apply": apply, "undo": undo}[action](run, "project")


@pytest.mark.slow
@pytest.mark.parametrize(
    "step", [0, 3, 9, 10, 11] if FULL else [3, 11]
)  # the commit, between two files, before each vector table
def test_a_killed_apply_or_undo_is_finished_by_the_next(step):
    run = approved(write_project(), forget="bakery.txt")
    before = everything()
    for action, again in ("apply", apply), ("undo", undo):
        process = multiprocessing.get_context("spawn").Process(
            target=killed_at, args=(step, action, run.path)
        )
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert skipped(again(run, "project")) == {}
        assert_in_step()
        assert len(vectors_in()["entity_description"]) == (6 if action == "apply" else 8)
    assert everything() == before


@pytest.mark.parametrize("name", ["graphrag-verbs", "graphrag-legacy"])
def test_real_output_is_repaired_and_restored_in_place(shared_data, name):
    folder = shutil.copytree(shared_data / name, "copy")
    before, run = tables_in(folder), audit(folder, duplicates=True)
    repairs = run.repairs()
    kgwork.approve(run, repairs=repairs["repair"].head(25).tolist(), reviewer="test")
    outcomes = apply(run, folder)
    assert (skipped(outcomes), "merge" in set(outcomes["kind"])) == ({}, True)
    assert tables_in(folder) != before
    assert skipped(undo(run, folder)) == {}
    assert tables_in(folder) == before
