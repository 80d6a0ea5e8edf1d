"""What GraphRAG keeps of a forgotten text outside its tables."""

import json
import shutil
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lancedb.index import IvfFlat

import kgwork
from kgwork._frameworks.companions.files import FileTable, content_in
from kgwork._frameworks.companions.forgotten import Extracted, Forgotten, ForgottenSource
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.caches import cleaning as caches
from kgwork._frameworks.graphrag.stores import ProjectStores
from tests.helpers.graphrag_caches import (
    REWORDED,
    SHAPES,
    THEIRS,
    cached_rows,
    entity,
    extraction,
    fact,
    key_of,
    write_database,
    write_files,
    write_whole_project,
)
from tests.helpers.graphrag_folders import (
    ENTITIES,
    FACTS,
    TEXTS,
    embedded,
    everything,
    hashed,
    sound_rows,
    texts_to_embed,
    unit,
    write_project,
    write_tables,
)
from tests.helpers.graphs import apply, approved, audit, repair, skipped, undo

OF_THE_MILL = [(name,) for name, cited in ENTITIES.items() if "mill.txt" in cited]
OF_THE_MILL += [tuple(sorted(own[:2])) for own in FACTS if own[2] == "mill.txt"]
MILL = Forgotten(
    [
        ForgottenSource("document", hashed("mill.txt"), TEXTS["mill.txt"], files=["mill.txt"]),
        ForgottenSource("chunk", unit("mill.txt"), TEXTS["mill.txt"], stated=OF_THE_MILL),
    ],
    touched=OF_THE_MILL,
    old_texts=[
        row["full_content"] for row in sound_rows()["community_reports"] if row["community"] in (0, 2)
    ],
)


def stores():
    return ProjectStores(Path("project/output").resolve())


def leftovers(forgotten=MILL, table="cache"):
    return dict(caches.leftovers(stores(), table, forgotten))


def files(root="project"):
    """All but the live tables and vectors."""
    paths = (path for path in Path(root).rglob("*") if {".kgwork", "lancedb"}.isdisjoint(path.parts))
    live = tables.table_paths(Path(root, "output")).values()
    return {path: path.is_file() and path.read_bytes() for path in paths if path not in live}


def holding(text, root="project"):
    def content(path):
        return (
            str(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()
        )

    found = (
        path for path in Path(root).rglob("*") if path.is_file() and text.lower() in content(path).lower()
    )
    return {path.relative_to(root).as_posix() for path in found}


def test_a_forget_leaves_the_text_only_in_the_users_files_and_undo_brings_all_back(monkeypatch):
    write_whole_project()
    before, live = files(), everything()
    run = approved("project", forget="mill.txt")
    assert files() == before
    write_tables(sound_rows(), late := "project/update_output/20200103-000000/previous")
    before, write = files(), FileTable.write
    with monkeypatch.context() as cut_off:
        cut_off.setattr(
            FileTable, "write", lambda table, rows: write(table, dict([*rows.items()][:3])) or 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            apply(run, "project")
    assert skipped(apply(run, "project")) == {}
    assert holding(b"Orla") == holding(b"Teal") == {*THEIRS}
    assert holding(b"manages") == holding(np.float32(embedded(TEXTS["mill.txt"])).tobytes()) == set()
    assert not Path(late).parent.exists()
    assert Path("project/update_output/20200102-030405/delta/documents.parquet").exists()
    assert Path("project/output/context.json").exists()
    assert not Path("project/output/embeddings.text_unit_text.parquet").exists()
    assert Path("project/logs/indexing-engine.log").read_text().count("(removed by kgwork)") == 1
    assert everything()[0]["entities"]["description"][0].as_py() == REWORDED["bakery.txt"]
    assert set(run.findings().query("check == 'not_updated'")["detail"]) == {"The input folder"}
    assert skipped(undo(run, "project")) == {}
    assert files() == before
    assert everything() == live


@pytest.mark.parametrize("version", SHAPES)
def test_only_the_rows_of_what_was_touched_go_before_and_after_the_tables_change(version):
    write_project(rows := sound_rows())
    write_files(cached_rows(rows, version) | {key_of("extract_graph", "cut short"): '{"result": {"resp'})
    touched = "ORLA VENN", "HARROW MILL", "TEAL"
    texts = [text for _, text in texts_to_embed(rows)["entity_description"] if text.split(":")[0] in touched]
    going = {
        "extract_graph": ["mill.txt", "prose", "cut short"],
        "extract_claims": ["mill.txt"],
        "summarize_descriptions": [*touched, "earlier"],
        "community_reporting": ["Community 0", "Community 2"],
        "text_embedding": [*texts, TEXTS["mill.txt"], *MILL.old_texts],
    }
    expected = {key_of(step, name): None for step, names in going.items() for name in names}
    assert leftovers() == expected
    found = caches.extractions(stores(), [unit("bakery.txt"), unit("mill.txt")], MILL)
    assert found.keys() == {unit("bakery.txt")}
    assert (
        Extracted(("CRUMB BAKERY", "HARROW MILL"), REWORDED["bakery.txt"], weight=7)
        in found[unit("bakery.txt")]
    )
    write_tables(
        {name: [row for row in own if unit("mill.txt") not in str(row)] for name, own in rows.items()}
    )
    assert leftovers() == expected


def twice(description):
    """Two lines that the mill's text and the bakery's could both have given."""
    return [entity("HARROW", "A place"), entity("HARROW MILL", description)]


@pytest.mark.parametrize(
    ("lines", "goes"),
    [
        pytest.param(twice("Crumb buys its flour"), False, id="by the other's words"),
        pytest.param(twice("It stands by a river"), True, id="by its own words"),
        pytest.param(twice("An old building"), True, id="no word tells"),
        pytest.param(twice("Piet Lom buys flour from where it stands"), True, id="one word of its own"),
        pytest.param([entity("HARROW MILL", "Crumb buys its flour")], True, id="too short to tell"),
        pytest.param([entity("MRS VENN", "A miller")], True, id="a line that GraphRAG lost"),
        pytest.param(
            [entity("PIET", "A baker"), entity("HARROW MILL", "Sells")], False, id="the other's lost line"
        ),
        pytest.param(
            [entity("PIET LOM", "A"), entity("TEAL", "B"), *(fact("X", end, "C") for end in "YZW")],
            True,
            id="from another prompt",
        ),
    ],
)
def test_a_row_that_might_be_the_forgotten_chunks_goes_and_is_never_rebuilt_from(lines, goes):
    write_tables(sound_rows())
    write_files({"settings.yaml": "extract_graph: {model_instance_name: renamed}"}, "project")
    write_files({(key := key_of("renamed", "row")): json.dumps(SHAPES["3"]("##".join(lines), ""))})
    assert leftovers() == ({key: None} if goes else {})
    assert not (goes and caches.extractions(stores(), list(map(unit, TEXTS)), MILL))


def test_the_row_of_a_text_that_another_document_has_too_stays():
    rows = sound_rows()
    rows["text_units"].append(rows["text_units"][0] | {"document_id": hashed("ferry.txt")})
    write_tables(rows)
    write_files({key_of("extract_graph", "mill"): json.dumps(SHAPES["3"](extraction("mill.txt"), ""))})
    assert leftovers() == {}


@pytest.mark.parametrize("version", SHAPES)
def test_an_entitys_lines_go_with_those_that_its_sentences_stated(version):
    write_project(rows := sound_rows())
    lines = [entity(name, "Unnamed") for name in ("HARROW MILL", "CRUMB BAKERY", "PIET LOM")]
    lines += [fact("CRUMB BAKERY", "HARROW MILL", "Buys"), fact("PIET LOM", "CRUMB BAKERY", "Owns")]
    cached = cached_rows(rows, version)
    cached[key := key_of("extract_graph", "bakery.txt")] = json.dumps(
        SHAPES[version]("##".join(lines), TEXTS["bakery.txt"])
    )
    write_files(cached)
    stated = [("CRUMB BAKERY",), ("PIET LOM",), ("CRUMB BAKERY", "PIET LOM")]
    source = ForgottenSource(
        "chunk", unit("bakery.txt"), TEXTS["bakery.txt"], ["Piet Lom owns Crumb Bakery."], stated=stated
    )
    found = leftovers(forgotten := Forgotten([source], ["Piet Lom"], touched=stated))
    left = {
        key: content_in(found[key]).decode() if found.get(key) else text
        for key, text in cached.items()
        if found.get(key, True)
    }
    assert "piet" not in str(left).lower()
    assert json.loads(left[key])["result"] == SHAPES[version](f"{lines[0]}\n##\n{lines[3]}", "")["result"]
    assert left[key_of("extract_graph", "mill.txt")] == cached[key_of("extract_graph", "mill.txt")]
    kept = caches.extractions(stores(), [source.key], forgotten)[source.key]
    assert [line.description for line in kept] == ["Unnamed", "Buys"]


def test_a_cache_in_sqlite_keeps_no_byte_and_gets_its_rows_back():
    write_project(rows := sound_rows())
    write_files(
        {"settings.yaml": "cache: {type: sqlite, database_name: a.db, storage: {base_dir: kept}}"}, "project"
    )
    write_database(cached_rows(rows), "project/kept/a.db")
    before, going = files(), leftovers(table="cache_database")
    assert files() == before
    removed, whole = stores().read("cache_database", going), stores().scan("cache_database")
    stores().write("cache_database", going)
    assert holding(b"manages", "project/kept") == set()
    assert holding(b"purchases", "project/kept") == {"a.db"}
    stores().write("cache_database", removed)
    assert (stores().read("cache_database", going), stores().scan("cache_database")) == (removed, whole)


def test_a_cache_outside_the_project_is_left_alone_and_named():
    write_tables(rows := sound_rows())
    write_files(cached_rows(rows), "original")
    write_files({"settings.yaml": "cache: {storage: {base_dir: ../original}}"}, "project")
    run = audit("project", forget="mill.txt")
    assert "The model's cache" in set(run.findings().query("check == 'not_updated'")["detail"])
    assert "The model's cache" not in set(run.repairs()["subject"])


def test_a_cache_belongs_to_the_tables_only_if_the_settings_or_its_steps_say_so():
    write_files({key_of("theirs", "row"): '{"result": "Of another program"}'})
    assert stores().project.cache is None
    write_tables(sound_rows(), run := Path("project/output/20200102-030405/artifacts").resolve())
    write_files({"settings.yaml": 'storage: {base_dir: "output/${timestamp}/artifacts"}'}, "project")
    assert ProjectStores(run).project.cache == Path("project/cache").resolve()


def test_one_removed_vector_among_many_leaves_the_files_and_the_index():
    write_tables(sound_rows())
    vectors = np.random.default_rng(0).normal(size=(300, 8)).astype("float32")
    data = {"id": list(map(str, range(300))), "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 8)}
    database = lancedb.connect(store := "project/output/lancedb")
    database.create_table("text_unit_text", pa.table(data)).create_index("vector", config=IvfFlat())
    stores().write("text_unit_text", {"7": None})
    assert holding(vectors[7].tobytes(), store)
    stores().drop_old_versions()
    assert not holding(vectors[7].tobytes(), store)
    table = database.open_table("text_unit_text")
    assert (table.count_rows(), len(table.list_indices())) == (299, 1)
    assert table.search(vectors[8]).limit(1).to_list()[0]["id"] == "8"


def test_the_vector_tables_of_an_earlier_version_go_once_no_search_reads_them():
    write_project(old=True)
    assert "unused_vectors" not in caches.caches(stores())
    shutil.copytree(
        "project/output/lancedb/default-text_unit-text.lance", "project/output/lancedb/text_unit_text.lance"
    )
    assert {key.split("/")[0] for key in leftovers(table="unused_vectors")} == {
        "default-text_unit-text.lance"
    }


def test_the_levels_of_an_entity_follow_its_description():
    rows = {f"create_final_{name}": own for name, own in sound_rows().items()}
    levels = [
        {name: row[name] for name in ("id", "title", "description")} for row in rows["create_final_entities"]
    ]
    write_tables(rows | {"create_final_nodes": [*levels, levels[3] | {"description": "Its own."}]})
    graph = tables.read_graphrag(Path("project/output"))
    assert str(graph).count("All about Harrow Mill.") == 1
    next(node for node in graph.nodes if node.properties.get("title") == "HARROW MILL").properties[
        "description"
    ] = "New."
    written = pq.read_table(
        pa.BufferReader(dict(tables.graphrag_export(graph)[0])["create_final_nodes.parquet"])
    )
    expected = [level["description"] for level in levels]
    assert written["description"].to_pylist() == [expected[0], "New.", *expected[2:], "Its own."]


def test_an_updates_copy_of_a_report_that_is_rebuilt_goes():
    write_tables(rows := sound_rows())
    for day, report in enumerate(rows["community_reports"][:2], 1):
        write_tables({"community_reports": [report]}, f"project/update_output/2020010{day}-000000/delta")
    assert list(leftovers(table="updates")) == ["20200101-000000/delta/community_reports.parquet"]


def test_the_forget_of_a_copy_follows_no_link_to_the_originals_stores():
    shutil.copytree(write_whole_project(), "original")
    for name in "logs", "update_output", "cache", "output/lancedb":
        shutil.rmtree(Path("project", name))
        Path("project", name).symlink_to(Path("original", name).resolve())
    before = {path: path.read_bytes() for path in Path("original").rglob("*") if path.is_file()}
    run = repair("project", forget="mill.txt")
    assert not kgwork.verify(run).clean
    kgwork.purge(run)
    assert {path: path.read_bytes() for path in Path("original").rglob("*") if path.is_file()} == before


def test_undo_keeps_what_graphrag_has_written_since():
    log = Path(write_whole_project(), "logs/indexing-engine.log")
    entries = ({"type": "error", "details": {"text": text}} for text in (TEXTS["mill.txt"], "No route"))
    log.with_name("logs.json").write_text("".join(json.dumps(entry, indent=4) + "\n" for entry in entries))
    before, run = files(), repair("project", forget="mill.txt")
    assert holding(b"Orla", "project/logs") == {"logs.txt"}
    assert holding(b"No route", "project/logs") == {log.name, "logs.json"}
    with log.open("ab") as file:
        file.write(later := b"2020-01-03 03:04:05.0006 - INFO - graphrag.run - Started\n")
    (snapshot := Path("project/output/graph.graphml")).write_bytes(b"<graphml />")
    assert skipped(undo(run, "project")) == {}
    assert files() == before | {log: before[log] + later, snapshot: b"<graphml />"}
