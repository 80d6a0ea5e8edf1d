"""The other places where LightRAG and its relatives keep a text: FAISS, older vectors, reports, files."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest

from kgwork import KgworkError
from kgwork._frameworks.lightrag.stores import faiss_files
from tests.helpers.graphs import apply
from tests.helpers.lightrag_index import (
    VECTOR_STORES,
    WIDTH,
    Folder,
    assert_in_step,
    document_id,
    new_index,
    vector_key,
)
from tests.helpers.lightrag_tables import InPostgres

WEIR, CANAL = document_id("weir.txt"), document_id("canal.txt")


class WithFaiss(Folder):
    def index_of(self, store):
        return self.folder / f"faiss_index_{store.removeprefix('vdb_')}.index"

    def save_stores(self, index):
        super().save_stores({name: rows for name, rows in index.items() if name not in VECTOR_STORES})
        for store in VECTOR_STORES:
            rows = [{"__id__": key, **row} for key, row in index[store].items()]
            matrix = np.float32([row.pop("vector") for row in rows])
            header = struct.pack("<4siqqq?iQ", b"IxFI", WIDTH, len(rows), 2**20, 2**20, True, 0, matrix.size)
            self.index_of(store).write_bytes(header + matrix.tobytes())
            Path(f"{self.index_of(store)}.meta.json").write_text(json.dumps(dict(enumerate(rows))))

    def load_stores(self):
        stored = super().load_stores()
        for store in VECTOR_STORES:
            matrix = np.frombuffer(self.index_of(store).read_bytes()[45:], np.float32).reshape(-1, WIDTH)
            rows = stored.pop(f"{self.index_of(store).name}.meta")
            assert list(rows) == list(map(str, range(len(matrix))))
            stored[store] = {
                row.pop("__id__"): row | {"vector": matrix[int(n)].tolist()} for n, row in rows.items()
            }
        return stored


def every_file():
    """But for the graph, whose layout an undo does not keep, and kgwork's own."""
    paths = (path for path in Path().rglob("*") if path.is_file() and path.suffix != ".graphml")
    return {
        str(path): path.read_bytes()
        for path in paths
        if not any("kgwork" in part or part == "reports" for part in path.parts)
    }


def holding(text):
    return sorted(name for name, content in every_file().items() if text.encode() in content)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_faiss_indexes_are_kept_in_step_also_after_a_kill_between_their_two_files(monkeypatch):
    place = WithFaiss().save(index := new_index())
    before, run = every_file(), place.approved("forget", "merge", forget="weir.txt", duplicates=True)
    assert "FAISS indexes" not in run.summary["elsewhere"]

    def replace(source, target):
        if target.name.endswith(".meta.json"):
            raise OSError("No power.")
        source.replace(target)

    with monkeypatch.context() as patch:
        patch.setattr(faiss_files, "replace_path", replace)
        with pytest.raises(KgworkError, match="No power"):
            apply(run, place.graph)
    apply(run, place.graph)
    assert_in_step(after := place.load())
    key = vector_key("Cork Bales")
    assert after["vdb_entities"][key]["vector"] == pytest.approx(index["vdb_entities"][key]["vector"])
    assert holding("Holt") == []
    place.undo(run)
    assert every_file() == before


def test_a_faiss_index_that_does_not_fit_its_rows_is_refused():
    place = WithFaiss().save(new_index())
    place.index_of("vdb_chunks").write_bytes(place.index_of("vdb_chunks").read_bytes()[:-4])
    with pytest.raises(KgworkError, match="not one vector for each of the 3 rows"):
        place.audit()


@pytest.mark.parametrize("kind", ["faiss", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_second_set_of_vectors_loses_what_was_touched(kind, request):
    if kind == "faiss":
        other, place, exactly = WithFaiss(), Folder(), every_file
    else:
        graph, postgres = map(request.getfixturevalue, ("embedded_graph", "postgres"))
        other, place = InPostgres(graph, postgres, model=""), InPostgres(graph, postgres)
        exactly = place.exactly
    other.save_stores(new_index())
    place.save(new_index())
    before, run = exactly(), place.repair(forget="weir.txt")
    left = other.load_stores()
    assert set(left["vdb_entities"]) == {
        vector_key(name) for name in ("São Bento", "Sao Bento", "Cork Bales")
    }
    assert (len(left["vdb_chunks"]), "Holt" in str(left)) == (2, False)
    place.undo(run)
    assert exactly() == before


def test_what_the_server_parsed_and_logged_goes_and_the_user_s_file_stays():
    place = Folder().save(new_index())
    for name, document, text in ("weir.txt", WEIR, "Nia Holt"), ("canal.txt", CANAL, "Slate Canal"):
        write(f"inputs/__parsed__/{name}", text)
        write(f"inputs/__parsed__/{name}.parsed/a.blocks.jsonl", f'{{"doc_id": "{document}"}}\n"{text}"')
        write(f"inputs/__parsed__/{name}.mineru_raw/images/1.png", text)
    write("rag_storage/kv_store_full_docs.json.tmp.1.2.3", "Nia Holt")
    parsed = {
        "1": (WEIR, "A picture"),
        "2": (CANAL, "Amber Weir feeds Slate Canal."),
        "3": ("doc-0", "Nia Holt tends Amber Weir."),
    }
    rows = {
        key: {"doc_id": document, "content_list": [{"text": text}]}
        for key, (document, text) in parsed.items()
    }
    write(parse_cache := "rag_storage/kv_store_parse_cache.json", json.dumps(rows, indent=2))
    entries = [
        "Merged: `Nia Holt` | 1+1",
        "Bad record:\nNia Holt",
        "Query nodes: keeper",
        "Merged: `Cork Bales` | 1+1",
    ]
    log = "".join(f"2026-03-01 10:00:00,000 - lightrag - INFO - {entry}\n" for entry in entries)
    write("lightrag.log", log)

    before, run = every_file(), place.repair(forget="weir.txt")
    assert (holding("Holt"), holding("keeper")) == ([str(Path("inputs/__parsed__/weir.txt"))], [])
    assert len([name for name in every_file() if "canal.txt" in name]) == 3
    assert list(json.loads(Path(parse_cache).read_text())) == ["2"]
    assert "lightrag.log" in holding("INFO - Merged: `Cork Bales`")
    Path("lightrag.log").rename("lightrag.log.1")
    write("lightrag.log", later := "2026-03-02 10:00:00,000 - lightrag - INFO - Started\n")
    place.undo(run)
    assert every_file() == before | {"lightrag.log": later.encode(), "lightrag.log.1": before["lightrag.log"]}


def test_a_preview_that_is_cut_off_inside_the_name_loses_that_part():
    index = new_index(
        {"lock.txt": [("Amber Weir", "feeds", "Slate Canal"), ("Nia Holt", "tends", "Amber Weir")]}
    )
    index["doc_status"][document_id("lock.txt")]["content_summary"] = (
        "Amber Weir feeds Slate Canal. Nia Ho..."
    )
    (place := Folder().save(index)).repair(forget_entity="Nia Holt")
    assert (
        place.load()["doc_status"][document_id("lock.txt")]["content_summary"]
        == "Amber Weir feeds Slate Canal."
    )


def test_the_forget_of_a_copy_leaves_the_server_s_files():
    write(parsed := "inputs/__parsed__/weir.txt.parsed/a.blocks.jsonl", "Nia Holt")
    write("lightrag.log", "Nia Holt")
    Folder("copy").save(new_index()).repair(forget="weir.txt")
    assert holding("Holt") == [str(Path(parsed)), "lightrag.log"]


@pytest.mark.parametrize("forget", [{"forget": "weir.txt"}, {"forget_entity": "Nia Holt"}])
def test_a_touched_report_of_nano_graphrag_is_made_of_surviving_sentences(forget):
    def report(text, names, *chunks):
        written = {"report_string": text, "report_json": {"title": text, "rating": 7}}
        return written | {
            "nodes": names,
            "edges": [names],
            "chunk_ids": [f"{one}-chunk-000" for one in chunks],
        }

    place, path = Folder().save(new_index()), Path("rag_storage/kv_store_community_reports.json")
    reports = {
        "0": report("It has a keeper.", ["Nia Holt", "Amber Weir"], WEIR, CANAL),
        "1": report("A trade.", ["Sao Bento", "Cork Bales"], document_id("port.txt")),
    }
    path.write_text(json.dumps(reports, indent=2))
    before, run = every_file(), place.repair(**forget)
    after = json.loads(path.read_text())
    assert (holding("Holt"), holding("keeper"), after["1"]) == ([], [], reports["1"])
    assert after["0"]["report_string"].endswith("## Amber Weir\n\nAmber Weir feeds Slate Canal.")
    assert (after["0"]["nodes"], after["0"]["report_json"]["rating"]) == (["Amber Weir"], 7)
    place.undo(run)
    assert every_file() == before


@pytest.mark.parametrize("is_linked", [False, True])
def test_an_input_folder_that_another_graph_shares_keeps_what_that_has_parsed(is_linked):
    home = Path("shared" if is_linked else "")
    write(home / "inputs/__parsed__/memo.txt.parsed/a.blocks.jsonl", '{"doc_id": "doc-9"}\n"Nia Holt"')
    own = home / "inputs/__parsed__/weir.txt.parsed/a.blocks.jsonl"
    write(own, f'{{"doc_id": "{WEIR}"}}\n"Nia Holt"')
    write(home / "lightrag.log", "Nia Holt")
    for name in ("inputs", "lightrag.log") if is_linked else ():
        Path(name).symlink_to((home / name).resolve())
    Folder().save(new_index()).repair(forget_entity="Nia Holt")
    assert (home / "inputs/__parsed__/memo.txt.parsed").exists()
    assert own.exists() == ("Holt" in (home / "lightrag.log").read_text()) == is_linked
