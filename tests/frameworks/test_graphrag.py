import datetime
import decimal
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kgwork
from kgwork._graph.connect import open_store
from tests.helpers.graphs import audit, planned, read, repair, skipped, undo


def tables(folder):
    return {path.stem: pq.read_table(path) for path in Path(folder).glob("*.parquet")}


def exported(graph):
    kgwork.export_graph("out", graph, format="graphrag")
    return tables("out")


def dangling(written):
    titles = set(written["entities"]["title"].to_pylist())
    return [
        row for row in written["relationships"].to_pylist() if not {row["source"], row["target"]} <= titles
    ]


def write_folder(**extra_columns):
    Path("in").mkdir()
    entities = {"title": ["A", "A", None], "text_unit_ids": [["t"], None, []], **extra_columns}
    pq.write_table(pa.table(entities), "in/entities.parquet")
    relationships = {"source": ["A", None], "target": ["MISSING", "A"], "text_unit_ids": [["t", None], []]}
    pq.write_table(pa.table(relationships), "in/relationships.parquet")
    pq.write_table(pa.table({"id": pa.array([], pa.string())}), "in/documents.parquet")


def write_old_folder(title="name"):
    """Entities have a `name` before GraphRAG 1, and a `title` in it."""
    Path("in").mkdir()
    entities = {"id": ["a", "b"], title: ["A", "B"], "text_unit_ids": [["t", "u"], ["t"]]}
    levels = {
        "id": ["a", "b", "other", "z"],
        "title": ["A", "B", "B", "Z"],
        "source_id": ["u,t", "t", "t", "t"],
    }
    relationships = {"source": ["A", "A"], "target": ["B", "MISSING"], "text_unit_ids": [["t"], ["u"]]}
    pd.DataFrame(entities, index=[3, 7]).to_parquet("in/create_final_entities.parquet", index=True)
    pq.write_table(pa.table(levels), "in/create_final_nodes.parquet")
    pq.write_table(pa.table(relationships), "in/create_final_relationships.parquet")


def entity_nodes(graph):
    nodes = [node for node in read(graph)[0] if "__Entity__" in node.labels]
    return {node.properties.get("name", node.properties.get("title")): node for node in nodes}


def delete_entity(graph, name):
    node = entity_nodes(graph)[name].id
    with open_store(graph) as store, store.write() as transaction:
        transaction.delete_relationships(
            [relationship.id for relationship in transaction.relationships_at([node])]
        )
        transaction.delete_nodes([node])


@pytest.mark.parametrize(
    ("name", "missing", "stubs", "in_no_text"), [("graphrag-verbs", 84, 17, 40), ("graphrag-dulce", 2, 2, 0)]
)
def test_the_main_job_on_real_output(shared_data, graph, name, missing, stubs, in_no_text):
    original = tables(shared_data / name)
    kgwork.import_graph(shared_data / name, graph)
    assert exported(graph) == original
    assert len(dangling(original)) == missing

    run = kgwork.audit(graph)
    assert (run.summary["findings"]["facts_with_missing_end"], run.summary["repairs"]["link"]) == (
        missing,
        stubs,
    )
    assert (run.path / "report.html").read_text().count("<td>missing: ") == missing
    kgwork.approve(run, all=True, reviewer="test")
    assert skipped(kgwork.apply(run, graph)) == {}
    repaired = exported(graph)
    assert len(dangling(repaired)) == in_no_text
    assert repaired["relationships"] == original["relationships"]
    entities = pd.read_parquet("out/entities.parquet")
    assert len(entities) == len(original["entities"]) + stubs
    assert entities.notna().all(axis=None)
    assert entities["id"].is_unique
    assert entities["human_readable_id"].is_unique
    again = audit(graph)
    assert (planned(again), again.summary["passed"]) == ([], not in_no_text)

    assert skipped(undo(run, graph)) == {}
    assert exported(graph) == original


@pytest.mark.long_on_neo4j
def test_forgetting_the_only_document_leaves_no_row(shared_data, graph):
    kgwork.import_graph(shared_data / "graphrag-verbs", graph)
    run = repair(graph, forget="a-christmas-carol.txt")
    left = {name: len(table) for name, table in exported(graph).items() if len(table)}
    assert left == {}
    assert planned(audit(graph)) == []
    undo(run, graph)
    assert exported(graph) == tables(shared_data / "graphrag-verbs")


@pytest.mark.parametrize("through_apoc", [False, True])
def test_no_row_column_or_type_is_lost(graph, through_apoc):
    moment = datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)
    write_folder(
        nothing=pa.nulls(3),
        small=pa.array([1, None, -1], pa.int8()),
        huge=pa.array([2**64 - 1, 0, None], pa.uint64()),
        embedding=pa.array([[0.1, float("inf")], [], None], pa.list_(pa.float32())),
        nested=[{"a": [1], "b": "é"}, None, {"a": None, "b": None}],
        times=pa.array([1, None, 3], pa.timestamp("ns", "Asia/Tokyo")),
        nested_times=[[{"at": moment}], [], None],
        money=[decimal.Decimal("1.10"), None, None],
        raw=[b"\xff", b"", None],
        category=pa.array(["x", None, "x"]).dictionary_encode(),
        endless=[float("inf"), 1.5, None],
        all_endless=[[float("-inf")], None, []],
    )
    if through_apoc:
        kgwork.import_graph("in", "first.db")
        kgwork.export_graph("between.jsonl", "first.db")
    kgwork.import_graph("between.jsonl" if through_apoc else "in", graph)
    assert exported(graph) == tables("in")


def test_an_export_replaces_only_the_imported_files_or_its_own():
    write_folder()
    kgwork.import_graph("in", "graph.db")
    kgwork.export_graph(shutil.copytree("in", "out"), "graph.db", format="graphrag")
    pq.write_table(exported("graph.db")["entities"].slice(1), "out/entities.parquet")
    before = tables("out")
    with pytest.raises(kgwork.KgworkError, match=r"entities\.parquet was edited"):
        exported("graph.db")
    assert tables("out") == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "has no entities.parquet"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:-9]),
            "entities.parquet is not a readable parquet file",
        ),
        (
            lambda path: pq.write_table(pa.table({"text_unit_ids": [["t"]]}), path),
            "entities.parquet has no column title",
        ),
    ],
)
def test_a_broken_folder_is_named_and_creates_no_graph(damage, message):
    write_folder()
    damage(Path("in/entities.parquet"))
    with pytest.raises(kgwork.KgworkError, match=message):
        kgwork.import_graph("in", "graph.db")
    assert not Path("graph.db").exists()


def test_the_real_legacy_layout_comes_back_whole(shared_data, graph):
    original = tables(shared_data / "graphrag-legacy")
    kgwork.import_graph(shared_data / "graphrag-legacy", graph)
    assert len(entity_nodes(graph)) == 89
    assert exported(graph) == original

    delete_entity(graph, "ALEX MERCER")
    exported(graph)
    before = original["create_final_nodes"].to_pandas()
    after = pd.read_parquet("out/create_final_nodes.parquet")
    assert len(after) == 176
    counts, kept = ["degree", "size"], before[before["title"] != "ALEX MERCER"]
    assert after.drop(columns=counts).equals(kept.drop(columns=counts))
    assert set(kept["degree"] - after["degree"]) == {0, 1}


@pytest.mark.parametrize("title", ["name", "title"])
def test_older_layouts_keep_their_names_and_follow_repairs(graph, title):
    write_old_folder(title)
    kgwork.import_graph("in", graph)
    found = entity_nodes(graph)
    assert found["MISSING"].properties == {title: "MISSING"}
    assert exported(graph) == tables("in")

    with open_store(graph) as store, store.write() as transaction:
        transaction.update_nodes({found[name].id: {"text_unit_ids": ["u"]} for name in ("A", "MISSING")})
    delete_entity(graph, "B")
    written = exported(graph)
    assert written["create_final_nodes"].to_pydict() == {
        "id": ["a", "z"],
        "title": ["A", "Z"],
        "source_id": ["u", "t"],
    }
    assert written["create_final_relationships"]["target"].to_pylist() == ["MISSING"]
    assert pd.read_parquet("out/create_final_entities.parquet")[title].to_dict() == {3: "A", 4: "MISSING"}


def test_the_newer_layout_wins_in_an_upgraded_folder():
    write_old_folder()
    old = Path("in").rename("old")
    write_folder()
    shutil.copytree(old, "in", dirs_exist_ok=True)
    before = tables("in")
    kgwork.import_graph("in", "graph.db")
    assert sorted(exported("graph.db")) == ["documents", "entities", "relationships"]
    kgwork.export_graph("in", "graph.db", format="graphrag")
    assert tables("in") == before
