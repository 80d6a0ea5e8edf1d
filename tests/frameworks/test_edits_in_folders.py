"""Edits in the frameworks' folders, in place and through an import, and after the framework has run again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import kgwork
from kgwork._planners.edit import division
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import lightrag_index as lightrag
from tests.helpers.edits import (
    add,
    make,
    merge,
    messages,
    proposed,
    remove,
    rename,
    retype,
    retype_all,
    setting,
    split,
)
from tests.helpers.graphs import apply, approved, audit, found, repair, skipped, undo
from tests.helpers.lightrag_index import Folder, assert_in_step, new_index, vector_key

ROWS = [
    rename("Nia Holt", "Nia Holt-Reyes"),
    merge("Sao Bento", into="São Bento"),
    split("Slate Canal", "Slate Cut", "canal.txt"),
    setting("Cork Bales", "description", "Bark, pressed."),
    add("Nia Holt-Reyes", "buys", "Cork Bales"),
    remove(["Cork Bales", "São Bento"]),
]


def assert_edited(index, before):
    assert_in_step(index)
    assert sorted(index["edges"]) == [
        ("Amber Weir", "Nia Holt-Reyes"),
        ("Amber Weir", "Slate Canal"),
        ("Amber Weir", "Slate Cut"),
        ("Cork Bales", "Nia Holt-Reyes"),
        ("Slate Canal", "São Bento"),
        ("Slate Cut", "São Bento"),
    ]
    assert index["nodes"]["Slate Cut"]["file_path"] == "canal.txt"
    assert "Slate Cut" in index["full_entities"][lightrag.document_id("canal.txt")]["entity_names"]
    assert "Nia Holt-Reyes" in index["full_entities"][lightrag.document_id("weir.txt")]["entity_names"]
    old, new = (
        own["vdb_entities"][vector_key(name)]
        for own, name in ((before, "Nia Holt"), (index, "Nia Holt-Reyes"))
    )
    assert np.allclose(old["vector"], new["vector"], atol=1e-3)


def test_lightrags_stores_follow_every_action(place):
    before, exactly = place.load(), place.exactly()
    run = make(place.graph, *ROWS, sources=place.sources)
    assert_edited(index := place.load(), before)
    assert "Slate Canal" not in index["full_entities"][lightrag.document_id("canal.txt")]["entity_names"]
    later = place.audit()
    assert later.summary["passed"]
    assert {"entity Nia Holt-Reyes", "entity Cork Bales"} <= {*found(later, "stand_in_vectors")}
    place.undo(run)
    assert place.exactly() == exactly


def test_the_export_of_an_edited_import_is_as_the_folder_would_be(embedded_graph):
    folder = Folder().save(before := new_index())
    kgwork.import_graph(folder.graph, embedded_graph)
    make(embedded_graph, *ROWS)
    kgwork.export_graph("out", embedded_graph, format="lightrag")
    assert_edited(Folder("out").load(), before)


def test_after_a_new_index_or_an_insert_just_what_was_lost_is_proposed():
    folder = Folder().save(new_index())
    make(folder.graph, *ROWS)
    folder.change(lightrag.insert, "more.txt", [("Nia Holt", "paints", "Amber Weir")])
    run = repair(folder.graph, edits=ROWS)
    assert run.repairs()["reason"].str.contains("Nia Holt has come back beside Nia Holt-Reyes").tolist() == [
        True
    ]
    assert_in_step(folder.load())
    folder.save(new_index())
    assert len(proposed(make(folder.graph, *ROWS))) == len(ROWS)


def test_graphrags_update_drops_the_record_and_the_earlier_runs_tell():
    project, rows = (
        graphrag.write_project(output=str(Path("project/output").resolve())),
        [rename("TEAL", "RIVER TEAL")],
    )
    make(project, *rows)
    tables = graphrag.rows_in()
    (teal,) = (row for row in graphrag.sound_rows()["entities"] if row["title"] == "TEAL")
    tables["entities"].append(teal | {"id": graphrag.id_of("again"), "human_readable_id": 9, "degree": 0})
    graphrag.write_tables({"entities": [{name: row[name] for name in teal} for row in tables["entities"]]})
    assert proposed(make(project, *rows)) == ["RIVER TEAL and TEAL"]


def test_a_value_that_graphrags_column_cannot_hold_is_refused_at_the_audit():
    project = graphrag.write_project(output=str(Path("project/output").resolve()))
    rows = [setting("TEAL", "rank_by_hand", 3), setting("IDA ROE", "rank_by_hand", "high")]
    rows += [setting("TEAL", "degree", 3), retype(["IDA ROE", "GULL FERRY"], "STEERS")]
    assert list(messages(audit(project, edits=rows))) == [2, 3, 4]


def test_curating_a_public_graphrag_index(shared_data):
    shutil.copytree(shared_data / "graphrag-verbs", "verbs")
    before = {path.stem: pd.read_parquet(path) for path in Path("verbs").glob("*.parquet")}
    rows = [
        retype("Scrooge's hand", "OBJECT"),
        rename("DESTIUTE", "DESTITUTE"),
        rename("MARLEY", "OLD MARLEY"),
    ]
    run = make(
        "verbs", *rows, {"action": "split", "entity": "GIRL", "chunks": ["61acc802"], "to": "GIRL (WANT)"}
    )
    after = {name: pd.read_parquet(f"verbs/{name}.parquet") for name in before}
    entities, facts = after["entities"].set_index("title"), after["relationships"]
    assert entities.loc["SCROOGE'S HAND", "type"] == "OBJECT"
    assert not {"DESTIUTE", "MARLEY"} & {
        *facts["source"],
        *facts["target"],
        *after["covariates"]["subject_id"],
    }
    assert "OLD MARLEY" in {*after["covariates"]["subject_id"]}
    assert facts.loc[facts["target"] == "GIRL", "source"].tolist() == ["SCROOGE"]
    assert (entities.loc["GIRL (WANT)", "degree"], entities["human_readable_id"].is_unique) == (3, True)
    girl, want = entities.loc[["GIRL", "GIRL (WANT)"], "description"]
    assert ("dining-room" in girl, "wolfish" in girl, "dining-room" in want, "wolfish" in want) == (
        1,
        0,
        0,
        1,
    )
    assert any(entities.loc["GIRL (WANT)", "id"] in members for members in after["communities"]["entity_ids"])
    assert skipped(undo(run, "verbs")) == {}
    for name, table in before.items():
        pd.testing.assert_frame_equal(pd.read_parquet(f"verbs/{name}.parquet"), table)


def test_the_levels_of_an_old_graphrag_index_follow(shared_data):
    shutil.copytree(shared_data / "graphrag-legacy", "old")
    (file,) = Path("old").rglob("create_final_nodes.parquet")
    before, entities = pd.read_parquet(file), pd.read_parquet(file.with_name("create_final_entities.parquet"))
    entity = entities[entities["text_unit_ids"].map(len) > 2].iloc[0]
    name, chunk = entity["name"], entity["text_unit_ids"][0]
    rows = [
        {"action": "split", "entity": name, "chunks": [chunk], "to": "OTHER"},
        rename(name, "NEW"),
        retype("NEW", "X"),
    ]
    run, levels = make(file.parent, *rows), pd.read_parquet(file)
    count = (before["title"] == name).sum()
    assert [(levels["title"] == title).sum() for title in (name, "NEW", "OTHER")] == [0, count, count]
    assert set(levels.loc[levels["title"] == "NEW", "type"]) == {"X"}
    assert levels.loc[levels["title"] == "OTHER", "id"].iloc[0] != entity["id"]
    assert skipped(undo(run, file.parent)) == {}
    pd.testing.assert_frame_equal(pd.read_parquet(file), before)


def test_one_row_joins_each_variant_to_its_type():
    index = new_index()
    variants = dict(zip(index["nodes"], ["person", "Person", "PERSON", "geo", '"place"', "Geo"], strict=True))
    for name, kind in variants.items():
        index["nodes"][name]["entity_type"] = kind
    folder = Folder().save(index)
    make(
        folder.graph,
        retype_all("Person", "person"),
        retype_all("geo", "place"),
        retype_all('"place"', "place"),
    )
    types = [node["entity_type"] for node in folder.load()["nodes"].values()]
    assert types == ["person", "person", "PERSON", "place", "place", "Geo"]


def test_no_row_brings_back_what_a_forget_removed():
    folder = Folder().save(new_index())
    rows = [
        setting("Slate Canal", "description", "It supplies Sao Bento, which ships Cork Bales."),
        remove("Nia Holt"),
    ]
    make(folder.graph, *rows)
    forget = approved(folder.graph, forget="port.txt", edits=rows)
    assert messages(forget) == {1: "It has something that is forgotten. Take it out of the file."}
    assert skipped(apply(forget, folder.graph)) == {}
    later = audit(folder.graph, edits=rows)
    assert (messages(later), proposed(later)) == (messages(forget), [])
    assert "Cork" not in json.dumps(folder.load()["nodes"])


def test_no_part_of_a_row_writes_a_forgotten_name_down():
    folder = Folder().save(new_index())
    repair(folder.graph, forget_entity="Nia Holt")
    rows = [
        add("Slate Canal", "is owned by Nia Holt and sold to", "Cork Bales"),
        setting("Slate Canal", "Nia Holt", "x"),
        setting("Slate Canal", "note", "x", reason="Nia Holt told us"),
        setting("Slate Canal", "depth", 3, by="Nia Holt"),
    ]
    run = audit(folder.graph, edits=rows)
    assert list(messages(run)) == [1, 2, 3, 4]
    assert not [file for file in run.path.iterdir() if b"Holt" in file.read_bytes()]


def test_the_edit_after_those_that_a_forget_refuses_is_applied():
    project = graphrag.write_project()
    rows = [
        merge("TEAL", "PIET LOM", "GULL FERRY", into="GULL FERRY"),
        merge("PIET LOM", "IDA ROE", into="IDA ROE"),
        remove("IDA ROE"),
    ]
    assert skipped(apply(approved(project, forget="bakery.txt", edits=rows), project)) == {}
    assert "IDA ROE" not in kgwork.snapshot(project).entities["name"].tolist()


def test_a_split_that_an_insert_has_taken_back_is_proposed_again():
    folder, rows = Folder().save(new_index()), [split("Slate Canal", "Slate Cut", "canal.txt")]
    make(folder.graph, *rows)
    edges = set(folder.load()["edges"])
    folder.change(lightrag.insert, "canal.txt", lightrag.DOCUMENTS["canal.txt"])
    assert set(folder.load()["edges"]) != edges
    run = audit(folder.graph, edits=rows)
    kgwork.approve(run, repairs=run.repairs()["repair"], reviewer="test")
    assert skipped(apply(run, folder.graph)) == {}
    assert (set(folder.load()["edges"]), proposed(audit(folder.graph, edits=rows))) == (edges, [])


def test_forgetting_a_renamed_entity_finds_its_old_name():
    folder = Folder().save(new_index())
    make(folder.graph, rename("Nia Holt", "The Keeper"))
    repair(folder.graph, forget_entity="The Keeper")
    assert not [
        path for path in folder.folder.rglob("*.*") if path.is_file() and b"Holt" in path.read_bytes()
    ]


def test_several_splits_read_the_cached_extractions_once(monkeypatch):
    folder, readings, read = Folder().save(new_index()), [], division.cached_extractions
    monkeypatch.setattr(division, "cached_extractions", lambda *given: readings.append(given) or read(*given))
    rows = [split("Slate Canal", "Slate Cut", "canal.txt"), split("Amber Weir", "Amber Sill", "canal.txt")]
    assert len(proposed(audit(folder.graph, edits=rows))) == 2
    assert len(readings) == 1


def test_long_lists_of_members_do_not_make_a_batch_of_each_edit():
    tables = graphrag.sound_rows()
    tables["communities"][0]["text_unit_ids"] *= 200
    project = graphrag.write_project(tables, output=str(Path("project/output").resolve()))
    Path("kgwork.toml").write_text("batch_size = 20")
    run = make(project, remove(["ORLA VENN", "HARROW MILL"]), remove(["PIET LOM", "CRUMB BAKERY"]))
    lines = (run.path / "journal.jsonl").read_text().splitlines()
    assert sum("entries" in json.loads(line)["record"] for line in lines) == 1
