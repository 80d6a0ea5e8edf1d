"""LightRAG's graph is repaired where it lives, and the stores beside it stay in step."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import kgwork
from kgwork import KgworkError
from kgwork._frameworks.companions import changes
from kgwork._graph.connect import open_store
from kgwork._graph.model import Relationship
from tests.helpers.graphs import apply, found, planned, read, settings, skipped, undo
from tests.helpers.lightrag_index import (
    DOCUMENTS,
    ROW_STORES,
    VECTOR_STORES,
    Apart,
    Folder,
    assert_in_step,
    document_id,
    embedding,
    half_delete,
    insert,
    lose,
    new_index,
    vector_key,
)
from tests.stress.children import begun
from tests.stress.scenes import FULL

STORES = *ROW_STORES, *VECTOR_STORES
TOKEN = "a-token-of-the-tests"


@pytest.fixture
def folder():
    return Folder().save(new_index())


@pytest.fixture
def embedding_service(service, monkeypatch):
    def answer(request):
        vectors = [embedding(text, request.json["model"]) for text in request.json["input"]]
        rows = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return 200, {"Content-Type": "application/json"}, {"data": rows}

    service.answer = answer
    service.use = lambda model: settings(f'[embedding_service]\nurl = "{service.url}/v1"\nmodel = "{model}"')
    monkeypatch.setenv("KGWORK_EMBEDDING_TOKEN", TOKEN)
    return service


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def without_vectors(index):
    del index["vdb_entities"][vector_key("Nia Holt")]
    del index["vdb_relationships"][vector_key("Amber Weir", "Slate Canal")]
    del index["vdb_relationships"][vector_key("Slate Canal", "São Bento")]


def with_stale_rows(index):
    half_delete(index, "port.txt")
    lose(index, "Sao Bento")
    lose(index, "Cork Bales")


def test_an_audit_changes_no_byte_and_sees_the_present_content(place):
    place.change(half_delete, "weir.txt")
    before, files = place.exactly(), every_file()
    assert ("delete", "Nia Holt") in planned(place.audit(forget="port.txt", duplicates=True))
    assert place.exactly() == before
    assert {path: content for path, content in every_file().items() if path.parts[0] != "reports"} == files
    place.save(new_index())
    assert place.audit().summary["passed"]


CASES = {
    "delete": (lambda index: half_delete(index, "weir.txt"), (), {}, {"delete", "prune", "drop"}),
    "forget": (lambda index: None, (), {"forget": "weir.txt"}, {"forget"}),
    "merge": (lambda index: None, ("merge",), {"duplicates": True}, {"merge"}),
    "restore": (lambda index: lose(index, "Amber Weir"), (), {}, {"restore"}),
    "discard": (lambda index: lose(index, "Amber Weir"), ("discard",), {}, {"discard"}),
    "drop": (with_stale_rows, (), {}, {"drop", "prune"}),
    "embed": (without_vectors, (), {}, {"embed"}),
}


@pytest.mark.parametrize("batch_size", [1, 1000])
@pytest.mark.parametrize("case", CASES)
def test_a_repair_leaves_the_stores_in_step_and_its_undo_is_exact(place, case, batch_size):
    damage, kinds, options, expected = CASES[case]
    settings(f"batch_size = {batch_size}")
    place.change(damage)
    before = place.exactly()
    run = place.approved(*kinds, **options)
    outcomes = apply(run, place.graph)
    assert (set(outcomes["kind"]), skipped(outcomes)) == (expected, {})
    assert_in_step(place.load())
    after = place.audit()
    assert (planned(after), after.summary["failures"]) == ([], [])
    place.undo(run)
    assert place.exactly() == before


def test_a_forget_leaves_no_row_of_the_document(place):
    run = place.repair(forget="weir.txt")
    index = place.load()
    assert set(index["nodes"]) == {"Amber Weir", "Slate Canal", "São Bento", "Sao Bento", "Cork Bales"}
    assert [name for name in (document_id("weir.txt"), "weir.txt") if name in str(index)] == []
    assert run.summary["forget_removes"] == {"entity": 1, "fact": 1, "chunk": 1, "document": 1}


def test_the_report_shows_the_rows_that_go_with_the_maps_in_them(folder):
    run = kgwork.audit(folder.graph, forget="weir.txt")
    shown = run.changes().query("element == 'row'")["before"].tolist()
    assert [row["chunk_options"] for row in shown if "chunk_options" in row] == ['{"size":9,"gap":1}']
    assert (run.path / "report.html").exists()


def test_every_document_can_be_forgotten_and_brought_back(place):
    before, run = place.exactly(), place.repair(forget=list(DOCUMENTS))
    assert not any(place.load().values())
    place.undo(run)
    assert place.exactly() == before


def test_a_chunk_of_several_documents_passes_to_the_one_that_stays(place):
    def share(index):
        for file in "first.txt", "second.txt", "third.txt":
            insert(index, file, [("Ivo Marsh", "rows", "Reed Ferry")], chunk=chunk)

    chunk = f"chunk-{'a' * 32}"
    place.change(share)
    before, run = place.exactly(), place.repair(forget=["first.txt", "third.txt"])
    assert_in_step(index := place.load())
    for store in "text_chunks", "vdb_chunks":
        row = index[store][chunk]
        assert (row["full_doc_id"], row["file_path"]) == (document_id("second.txt"), "second.txt")
    place.undo(run)
    assert place.exactly() == before


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("has_the_row", [False, True])
def test_a_fact_keeps_its_rows_when_a_parallel_one_goes(embedded_graph, turned, has_the_row):
    index, pair = new_index(), ("Amber Weir", "Nia Holt")
    del index["entity_chunks"], index["relation_chunks"]  # as before LightRAG kept full lists
    row = dict(index["vdb_relationships"][vector_key(*pair)])
    dead = index["edges"][pair] | {"description": "Dead.", "source_id": f"chunk-{'d' * 32}"}
    if has_the_row:
        index["vdb_relationships"][vector_key(*pair)]["content"] = "tends\tAmber Weir\nNia Holt\nDead."
    place = Apart(embedded_graph).save(index)
    ids = {node.properties["entity_id"]: node.id for node in read(place.graph)[0]}
    start, end = map(ids.get, pair[::-1] if turned else pair)
    with open_store(place.graph) as store, store.write() as transaction:
        transaction.create_relationships([Relationship(0, "DIRECTED", start, end, dead)])
    before, run = place.load_stores(), place.repair()
    assert [kind for kind, _ in planned(run)] == ["delete"]
    after = place.load_stores()
    assert after["vdb_relationships"][vector_key(*pair)]["content"] == row["content"]
    assert after["full_relations"] == before["full_relations"]
    assert len(found(place.audit(), "stand_in_vectors")) == has_the_row
    place.undo(run)
    assert place.load_stores() == before


def test_what_the_graph_has_lost_is_reported_and_comes_back_with_its_text(place):
    whole = place.load()
    place.change(lose, "Nia Holt")
    place.change(lose, "Cork Bales")
    run = place.repair()
    assert found(run, "lost_from_graph") == [
        *("entity Cork Bales", "entity Nia Holt"),
        *("fact Amber Weir → Nia Holt", "fact Cork Bales → Sao Bento"),
    ]
    assert not run.summary["passed"]
    index = place.load()
    assert index["edges"] == whole["edges"]
    assert index["nodes"]["Nia Holt"] == whole["nodes"]["Nia Holt"] | {"entity_type": "UNKNOWN"}


def test_maintain_neither_restores_nor_discards_what_the_graph_has_lost(folder):
    folder.change(lose, "Nia Holt")
    settings('[maintain]\ngrace = 0\nunconfirmed = true\nkinds = ["delete", "prune", "drop", "embed"]')
    before = folder.exactly()
    assert {kind for kind, _ in planned(kgwork.maintain(folder.graph, once=True, report=False))} == {
        "restore",
        "discard",
    }
    assert folder.exactly() == before


@pytest.mark.parametrize("emptied", [["text_chunks"], ["text_chunks", "full_docs", "doc_status"]])
def test_an_emptied_store_does_not_make_a_last_copy_a_stale_row(folder, emptied):
    folder.change(lose, "Nia Holt")
    folder.save_stores({store: {} for store in emptied})
    assert {kind for kind, _ in planned(folder.audit())} == {"restore", "discard"}


def test_a_folder_is_not_repaired_under_a_profile_that_leaves_out_its_stores(folder):
    builtin = Path(kgwork.__file__).parent / "_profiles/builtin/lightrag.toml"
    Path("own.toml").write_text(builtin.read_text().replace('companions = "lightrag"', ""))
    folder.change(half_delete, "weir.txt")
    before, run = folder.exactly(), folder.approved(profile="own.toml")
    with pytest.raises(KgworkError, match="would fall out of step"):
        apply(run, folder.graph)
    assert folder.exactly() == before


@pytest.mark.parametrize("order", [("restore", "discard"), ("discard", "restore")])
def test_of_a_restore_and_a_discard_only_the_first_is_made(folder, order):
    folder.change(lose, "Nia Holt")
    first, second = map(folder.approved, order)
    assert skipped(apply(first, folder.graph)) == {}
    assert set(apply(second, folder.graph)["outcome"]) == {"skipped"}
    assert_in_step(folder.load())


def test_missing_vectors_are_listed_and_get_stand_ins_until_a_service_computes_them(place, embedding_service):
    whole = place.load()
    place.change(without_vectors)
    missing = ["entity Nia Holt", "fact Amber Weir → Slate Canal", "fact Slate Canal → São Bento"]
    run = place.repair()
    assert (found(run, "missing_embeddings"), run.summary["passed"]) == (missing, True)
    assert found(place.audit(), "stand_in_vectors") == missing
    stand_in = place.load()["vdb_entities"][vector_key("Nia Holt")]["vector"]
    assert np.allclose(stand_in, whole["vdb_relationships"][vector_key("Amber Weir", "Nia Holt")]["vector"])

    embedding_service.use("right")
    before, run = place.exactly(), place.approved()
    assert embedding_service.received == []
    assert skipped(apply(run, place.graph)) == {}
    assert_computed(place.load())
    assert found(place.audit(), "stand_in_vectors") == []
    place.undo(run)
    assert place.exactly() == before


def assert_computed(index):
    assert_in_step(index)
    for row in (*index["vdb_entities"].values(), *index["vdb_relationships"].values()):
        assert np.allclose(row["vector"], embedding(row["content"]), atol=1e-6)


def test_a_merge_has_its_new_texts_embedded_and_the_token_is_never_written(place, embedding_service):
    embedding_service.use("right")
    place.repair("merge", duplicates=True)
    assert_computed(place.load())
    assert {request.headers["Authorization"] for request in embedding_service.received} == {f"Bearer {TOKEN}"}
    assert [path for path, content in every_file().items() if TOKEN.encode() in content] == []


def test_the_service_gets_nothing_that_is_set_for_openai(folder, embedding_service, monkeypatch):
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: for-openai\nauthorization: Bearer for-openai")
    embedding_service.use("right")
    folder.repair("merge", duplicates=True)
    sent = {header for request in embedding_service.received for header in request.headers.items()}
    assert [name for name, value in sent if "for-openai" in value] == []
    assert f"Bearer {TOKEN}" in dict(sent).values()


def test_a_service_that_has_another_model_or_refuses_changes_nothing(place, embedding_service):
    before, run = place.exactly(), place.approved("merge", duplicates=True)
    embedding_service.use("another")
    with pytest.raises(KgworkError, match="it has another model"):
        apply(run, place.graph)
    embedding_service.use("right")
    answer, embedding_service.answer = (
        embedding_service.answer,
        lambda _: (401, {}, {"error": f"bad {TOKEN}"}),
    )
    with pytest.raises(KgworkError, match="refused the request"):
        apply(run, place.graph)
    assert place.exactly() == before
    assert [path for path, content in every_file().items() if TOKEN.encode() in content] == []
    embedding_service.answer = answer
    assert skipped(apply(run, place.graph)) == {}
    assert_computed(place.load())


def test_an_approval_and_its_undo_outlast_later_inserts(place):
    run = place.approved(forget="weir.txt")
    place.change(insert, "later.txt", [("Ivo Marsh", "ships", "Cork Bales")])
    assert skipped(apply(run, place.graph)) == {}
    assert_in_step(index := place.load())
    assert ("Nia Holt" in index["nodes"], "Ivo Marsh" in index["nodes"]) == (False, True)
    place.change(insert, "last.txt", [("Ivo Marsh", "rows", "Reed Ferry")])
    place.undo(run)
    assert_in_step(index := place.load())
    assert {"Nia Holt", "Reed Ferry"} <= set(index["nodes"])
    assert planned(place.audit()) == []


def test_an_entity_that_a_later_insert_names_is_not_deleted(place):
    place.change(half_delete, "weir.txt")
    run = place.approved()
    place.change(insert, "later.txt", [("Nia Holt", "ships", "Cork Bales")])
    assert list(skipped(apply(run, place.graph))) == ["Nia Holt"]
    place.repair()
    assert_in_step(index := place.load())
    assert index["nodes"]["Nia Holt"]["source_id"] == f"{document_id('later.txt')}-chunk-000"


def test_apply_and_undo_refuse_while_lightrag_is_at_work(place):
    def set_status(index, status):
        index["doc_status"][document_id("port.txt")]["status"] = status

    run = place.approved(forget="weir.txt")
    for command in apply, undo:
        place.change(set_status, "processing")
        before = place.exactly()
        assert "apply would refuse" in " ".join(place.audit().summary["warnings"])
        with pytest.raises(KgworkError, match=r"LightRAG is at work .* stop it"):
            command(run, place.graph)
        assert place.exactly() == before
        place.change(set_status, "processed")
        assert skipped(command(run, place.graph)) == {}
    assert "Nia Holt" in place.load()["nodes"]


def killed_before_table(number, command, run, graph):
    """In a process of its own. The graph has committed, and so many tables have been written."""
    write_rows, written = changes.write_rows, []

    def until_killed(companion, rows):
        write = companion.write

        def counted(table, rows):
            if len(written) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            written.append(write(table, rows))

        companion.write = counted
        write_rows(companion, rows)
        del companion.write

    kgwork._apply.writer.write_rows = until_killed
    command(run, graph)


def is_killed(command, run, place, tables):
    process = begun((killed_before_table, tables, command, run.path, place.graph))
    process.join(120)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


@pytest.mark.slow
@pytest.mark.long_on_neo4j
def test_a_kill_between_the_graph_and_each_table_is_mended_by_the_same_command(place):
    before = place.exactly()
    for tables in range(0, len(STORES) + 1, 1 if FULL else 3):
        run = place.approved("forget", "merge", forget="weir.txt", duplicates=True)
        assert is_killed(apply, run, place, tables) == (tables < len(STORES))
        apply(run, place.graph)
        assert_in_step(index := place.load())
        assert (len(index["nodes"]), len(index["full_docs"])) == (4, 2)
        assert is_killed(undo, run, place, tables) == (tables < len(STORES))
        place.undo(run)
        assert place.exactly() == before


@pytest.mark.slow
@pytest.mark.parametrize("tables", [0, 5])
def test_a_killed_apply_is_named_by_an_audit_and_can_be_undone_at_once(place, tables):
    before, run = place.exactly(), place.approved("forget", "merge", forget="weir.txt", duplicates=True)
    assert is_killed(apply, run, place, tables)
    meanwhile = place.audit()
    assert "was cut off" in " ".join(meanwhile.summary["warnings"])
    assert meanwhile.summary["repairs"]["restore"] == 0
    place.undo(run)
    assert place.exactly() == before
