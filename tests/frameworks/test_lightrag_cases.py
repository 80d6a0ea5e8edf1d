"""Less usual things that LightRAG writes, and the stores that kgwork cannot reach."""

from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from tests.helpers.graphs import audit, found, planned
from tests.helpers.lightrag_folders import md5
from tests.helpers.lightrag_index import (
    VECTOR_STORES,
    Apart,
    Folder,
    assert_in_step,
    document_id,
    extract,
    insert,
    new_index,
    vector_key,
)
from tests.helpers.lightrag_tables import InPostgres

FERRY = [("Ivo Marsh", "rows", "Reed Ferry"), ("Reed Ferry", "crosses", "Slate Canal")]
FERRY_TEXT = " ".join(["From a ferryman.", *(f"{' '.join(fact)}." for fact in FERRY)])


class Imported(Folder):
    """It is imported when it is saved, and exported when it is read."""

    def save(self, index):
        self.graph = "imported.db"
        kgwork.import_graph(super().save(index).folder, self.graph)
        return self

    def load(self):
        kgwork.export_graph(self.folder, self.graph, format="lightrag")
        return super().load()


@pytest.fixture(params=["folder", "imported", pytest.param("postgres", marks=pytest.mark.slow)])
def place(request):
    if request.param == "postgres":
        return InPostgres(request.getfixturevalue("embedded_graph"), request.getfixturevalue("postgres"))
    return Folder() if request.param == "folder" else Imported()


def add_custom(index, label="notes-1"):
    row = {
        "content": FERRY_TEXT,
        "source_id": "notes-1",
        "full_doc_id": label,
        "file_path": "notes.txt",
    }
    extract(index, f"chunk-{md5(row['content'])}", row, FERRY)
    return index


@pytest.mark.parametrize(("is_alone", "label"), [(False, "notes-1"), (True, "notes-1"), (False, "my-own-id")])
def test_a_custom_graph_needs_no_document(place, is_alone, label):
    index = add_custom(new_index({}) if is_alone else new_index(), label)
    summary = place.save({name: rows for name, rows in index.items() if rows}).audit().summary
    assert (summary["failures"], summary["health"]["share"]) == ([], 1)
    assert {name for name, count in summary["findings"].items() if count} == set()


@pytest.mark.parametrize("name", ["notes.txt", "notes-1"])
def test_a_custom_graph_is_forgotten_by_its_file_or_its_label(place, name):
    place.save(add_custom(new_index())).repair(forget=name)
    assert_in_step(index := place.load())
    assert ("Ivo Marsh" in index["nodes"], "notes.txt" in str(index)) == (False, False)


def test_a_custom_chunk_outlasts_other_documents_and_gets_a_missing_vector(place):
    index = add_custom(new_index())
    if not isinstance(place, Imported):
        del index["vdb_chunks"][f"chunk-{md5(FERRY_TEXT)}"]
    run = place.save(index).repair(forget=["weir.txt", "canal.txt", "port.txt"])
    assert_in_step(after := place.load())
    assert set(after["nodes"]) == {"Ivo Marsh", "Reed Ferry", "Slate Canal"}
    place.undo(run)
    assert place.load()["vdb_chunks"].keys() == index["vdb_chunks"].keys()


def test_a_chunk_whose_document_is_lost_is_still_reported(place):
    index = new_index()
    insert(index, "ferry.txt", FERRY, chunk=f"chunk-{md5('ferry')}")
    for store in "full_docs", "doc_status", "full_entities", "full_relations":
        del index[store][document_id("ferry.txt")]
    assert found(place.save(index).audit(), "chunks_without_document") == [f"chunk-{md5('ferry')}"]


MARKERS = {
    f"dup-{md5('same name')}": ("weir.txt", "weir.txt"),
    f"error-{md5('unreadable')}": ("weir.txt", None),
    f"dup-{md5('same text')}": ("copy.txt", "weir.txt"),
    document_id("parsed.txt"): ("parsed.txt", "weir.txt"),  # it was found out only after parsing
    f"dup-{md5('another')}": ("port.txt", "port.txt"),
    f"error-{md5('alone')}": ("broken.pdf", None),
}


def with_markers():
    index = new_index()
    for key, (file, original) in MARKERS.items():
        metadata = {"is_duplicate": True, "original_doc_id": document_id(original)} if original else {}
        row = {
            "status": "failed",
            "chunks_count": 0,
            "chunks_list": [],
            "file_path": file,
            "metadata": metadata,
        }
        index["doc_status"][key] = row
    return index


@pytest.mark.parametrize("name", ["weir.txt", document_id("weir.txt")])
def test_the_records_of_refused_uploads_are_no_documents_and_go_with_theirs(place, name):
    summary = place.save(with_markers()).audit().summary
    assert (summary["examined"]["documents"], sum(summary["findings"].values())) == (3, 0)
    assert place.repair(forget=name).summary["forget_removes"]["document"] == 1
    assert_in_step(index := place.load())
    assert index["doc_status"].keys() & MARKERS.keys() == set(list(MARKERS)[-2:])
    assert ("weir.txt" in str(index), document_id("weir.txt") in str(index)) == (False, False)


def test_a_file_that_was_refused_as_a_copy_is_not_said_to_be_forgotten(place):
    with pytest.raises(KgworkError, match=r"never indexed, since it repeats 'weir\.txt'"):
        place.save(with_markers()).audit(forget="copy.txt")
    place.repair(forget=["broken.pdf", f"dup-{md5('same text')}"])
    index = place.load()
    assert {row["file_path"] for row in index["doc_status"].values()}.isdisjoint(["broken.pdf", "copy.txt"])
    assert len(index["doc_status"]) == 3 + len(MARKERS) - 2


def test_two_versions_of_a_file_are_reported_with_their_dates_and_forgotten_one_by_one(place):
    index, newer = with_markers(), document_id("newer")
    insert(index, "weir.txt", [("Ivo Marsh", "tends", "Amber Weir")], document=newer, day=9)
    findings = place.save(index).audit().findings().query("check == 'document_versions'")
    assert list(findings["subject"]) == ["weir.txt"] * 2
    assert all(date in detail for date in ("2026-03-01", "2026-03-09") for detail in findings["detail"])
    with pytest.raises(KgworkError, match=rf"names 2 documents.*2026-03-01.*{newer} \(2026-03-09"):
        place.audit(forget="weir.txt")
    place.repair(forget=document_id("weir.txt"))
    assert_in_step(index := place.load())
    assert ("Nia Holt" in index["nodes"], index["nodes"]["Ivo Marsh"]["file_path"]) == (False, "weir.txt")
    assert f"error-{md5('unreadable')}" in index["doc_status"]


ENDINGS = "mm-table-000", "mm-drawing-012-s01", "chunk-003-s02", "chunk-1003-s100-s01"


@pytest.mark.parametrize(
    ("document", "ending"), [*(("my-report", ending) for ending in ENDINGS), (document_id("a"), "page-7")]
)
@pytest.mark.parametrize("status", ["processed", "failed", None])
def test_the_ids_of_pictures_and_of_parts_are_those_of_chunks(document, ending, status):
    index = new_index()
    insert(index, "ferry.txt", FERRY, document=document, chunk=f"{document}-{ending}")
    del index["text_chunks"][f"{document}-{ending}"]
    index["doc_status"][document] |= {"status": status, "chunks_list": []}
    if status is None:
        del index["doc_status"][document], index["full_docs"][document]
    run = Folder().save(index).audit()
    assert (("delete", "Ivo Marsh") in planned(run)) == (status != "failed")
    assert ("entity Ivo Marsh" in found(run, "unknown_references")) == (status == "failed")


def not_updated(run):
    rows = run.findings().query("check == 'not_updated'")
    assert set(rows["detail"]) == set(run.summary["elsewhere"])
    return {store: set(own["subject"]) for store, own in rows.groupby("detail")}


ALWAYS = {"The model's cache", "The input files"}
REWRITTEN = {"entity Amber Weir", "fact Amber Weir → Slate Canal"}
FORGOTTEN = {"entity Nia Holt", "fact Amber Weir → Nia Holt", *REWRITTEN}
MOVED = {"entity São Bento", "fact Slate Canal → São Bento"}
CHUNK = f"chunk {document_id('weir.txt')}-chunk-000"


def test_no_store_that_is_kept_in_step_is_named(place):
    assert not_updated(place.save(new_index()).audit(forget="weir.txt", duplicates=True)).keys() == ALWAYS


def without_vectors():
    return {name: rows for name, rows in new_index().items() if name not in VECTOR_STORES}


def test_a_vector_database_is_named_with_the_keys_and_the_facts_that_a_merge_moves(place):
    named = not_updated(place.save(without_vectors()).audit(forget="weir.txt", duplicates=True))
    assert named.keys() - ALWAYS == {"vdb_chunks", "vdb_entities, vdb_relationships"}
    assert named["vdb_chunks"] == {CHUNK}
    assert unordered(named["vdb_entities, vdb_relationships"]) == unordered(FORGOTTEN | MOVED)


def test_the_forget_of_an_entity_names_the_input_file_and_the_chunk_in_a_vector_database():
    named = not_updated(Folder().save(without_vectors()).audit(forget_entity="Nia Holt"))
    assert (named["vdb_chunks"], named["The input files"]) == (
        {CHUNK},
        {f"document {document_id('weir.txt')}"},
    )


def unordered(subjects):
    return {frozenset(subject.split(" ", 1)[1].split(" → ")) for subject in subjects}


@pytest.mark.parametrize("kind", [Folder, Imported])
def test_faiss_files_that_cannot_be_read_are_named_and_left(kind):
    place = kind()
    (place.folder / "faiss_index_entities.index.meta.json").write_text(vector_key("Nia Holt"))
    named = not_updated(
        place.save(without_vectors()).repair("forget", "merge", forget="weir.txt", duplicates=True)
    )
    assert named.keys() - ALWAYS == {"FAISS indexes"}
    assert unordered(named["FAISS indexes"]) == unordered(FORGOTTEN | MOVED | {CHUNK})
    assert Path(place.folder, "faiss_index_entities.index.meta.json").read_text() == vector_key("Nia Holt")


def test_a_merge_without_the_sources_names_all_that_it_leaves(embedded_graph):
    Apart(embedded_graph).save(new_index())
    named = not_updated(audit(embedded_graph, duplicates=True))
    assert named.keys() - ALWAYS == {"LightRAG's key-value stores", "vdb_entities, vdb_relationships"}


def test_tables_that_postgresql_has_besides_or_lacks_are_named(embedded_graph, postgres):
    InPostgres("unused.db", postgres, model="").save_stores(new_index())
    place = InPostgres(embedded_graph, postgres).save(new_index() | {"doc_status": {}})
    assert "Vector tables of another model" in not_updated(place.audit(duplicates=True))
    assert not_updated(place.repair(forget="weir.txt")).keys() - ALWAYS == {"doc_status"}
    assert_in_step(place.load())
