"""A forget on an imported graph: the graph loses every copy, and the export finishes it in the folder."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kgwork
from kgwork._frameworks.folders import folder_swap
from tests.frameworks.test_graphrag import write_old_folder
from tests.frameworks.test_lightrag_copies import WithFaiss
from tests.frameworks.test_lightrag_model_cache import CACHE, cached_index
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import lightrag_folders
from tests.helpers import lightrag_index as lightrag
from tests.helpers.graphrag_caches import THEIRS, write_whole_project
from tests.helpers.graphs import apply, audit, content, settings, skipped, undo

CLEAN = "Nothing that was forgotten can be retrieved"
WEIR = {"forget": "weir.txt"}
NIA = {"forget_entity": "Nia Holt"}


def forget(graph, kinds=("forget",), **what):
    run = audit(graph, **what)
    kgwork.approve(run, reviewer="test", repairs=run.repairs().query("kind in @kinds")["repair"])
    assert skipped(apply(run, graph)) == {}
    return run


def export(folder, graph="g.db", format="lightrag"):
    return "\n".join(kgwork.export_graph(folder, graph, format=format))


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    own = (path for path in paths if {".kgwork", "lancedb"}.isdisjoint(path.parts))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in own}


def holding(folder, word):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in paths if word in path.read_bytes().lower()}


def without_vectors(index):
    vectors = {
        store: {key: row | {"vector": None} for key, row in index[store].items()}
        for store in lightrag.VECTOR_STORES
    }
    return index | vectors


def imported(graph="g.db", kind=lightrag.Folder, index=None):
    place = kind("in").save(index or cached_index())
    kgwork.import_graph("in", graph)
    return place


def with_a_pronoun():
    index = cached_index()
    facts = [("Nia Holt", "fears", "Herons"), ("She", "hums", "Shanties"), ("Herons", "guard", "Amber Weir")]
    lightrag.insert(index, "herons.txt", facts)
    index["doc_status"][lightrag.document_id("herons.txt")]["content_summary"] = (
        "Nia Holt fears Herons. She hums Shanties. Herons gu..."
    )
    return index


@pytest.mark.parametrize(
    ("graph", "what"),
    [("embedded", WEIR), ("embedded", NIA), pytest.param("neo4j", NIA, marks=pytest.mark.slow)],
    indirect=["graph"],
)
def test_lightrag_ends_as_a_forget_in_place_leaves_it_and_comes_back(graph, what):
    place, in_place = imported(graph, index=with_a_pronoun()), lightrag.Folder("own").save(with_a_pronoun())
    before, index, whole = files_in("in"), place.load(), content(graph)
    own = kgwork.verify(forget("own", ("forget", "cut"), **what))
    assert own.clean
    run = forget(graph, ("forget", "cut"), **what)
    assert files_in("in") == before
    assert not kgwork.verify(run, graph).clean

    stored = str(content(graph))
    old = index["vdb_entities"][lightrag.vector_key("Amber Weir")]
    assert "tends" not in stored
    assert base64.b64encode(np.float32(old["vector"]).tobytes()).decode() not in stored
    assert what == WEIR or not ("holt" in stored.lower() or "hums" in stored)

    assert CLEAN in export("in", graph)
    lightrag.assert_in_step(after := place.load())
    assert without_vectors(after) == without_vectors(in_place.load())
    assert holding("in", b"tends") == set()
    exported = files_in("in")
    export("in", graph)
    assert files_in("in") == exported

    assert skipped(undo(run, graph)) == {}
    assert content(graph) == whole
    assert "is back in the folder" in export("in", graph)
    assert place.load() == index
    assert all(files_in("in")[name] == before[name] for name in before if name.endswith(".json"))


def test_the_reviewer_sees_a_documents_text_and_verify_reads_the_exported_folder():
    imported()
    run = forget("g.db", **NIA)
    shown = run.changes().query("property == 'content in kv_store_full_docs.json'")
    assert shown["after"].tolist() == ["Amber Weir feeds Slate Canal."]
    export("in")
    Path("in/notes.txt").write_text("Nia Holt tends Amber Weir.")
    assert "notes.txt" in str(kgwork.verify(run))


def test_a_name_that_a_vector_spells_in_base64_is_not_found():
    index = lightrag.new_index({"a.txt": [("Otto", "rows", "Punts")], "b.txt": [("Punts", "need", "Poles")]})
    spelt = np.frombuffer(base64.b64decode("AAA+Otto+AAAAAAA"), np.float32)
    index["vdb_entities"][lightrag.vector_key("Poles")]["vector"][:3] = spelt.tolist()
    imported(index=index)
    run = forget("g.db", forget_entity="Otto")
    assert b"+Otto+" in Path("g.db").read_bytes()
    assert not any(place.count for place in kgwork.verify(run).places)


def test_the_service_makes_each_vector_once_and_its_failure_changes_nothing(service):
    place, before = imported(), files_in("in")
    forget("g.db", **WEIR)
    settings(f'[embedding_service]\nurl = "{service.url}"\nmodel = "m"')
    service.answer = lambda _: (400, {}, {"error": "no"})
    with pytest.raises(kgwork.KgworkError):
        export("in")
    assert files_in("in") == before
    service.answer = lambda request: {
        "data": [
            {"index": n, "embedding": lightrag.embedding(text)}
            for n, text in enumerate(request.json["input"])
        ]
    }
    assert "stand-in" not in export("in")
    Path("kgwork.toml").unlink()
    assert "stand-in" not in export("in")
    for row in (row for store in lightrag.VECTOR_STORES for row in place.load()[store].values()):
        assert row["vector"] == pytest.approx(lightrag.embedding(row["content"]), abs=1e-6)


@pytest.mark.parametrize("what", [WEIR, NIA])
@pytest.mark.parametrize("lose", [kgwork.purge, lambda run: shutil.rmtree(run.path)], ids=["purged", "gone"])
def test_a_forget_is_finished_without_its_run(what, lose):
    place = imported()
    lose(forget("g.db", **what))
    assert "purged or gone" in export("in")
    assert holding("in", b"holt") == holding("in", b"keeper") == set()
    lightrag.assert_in_step(after := place.load())
    assert after[CACHE]["default:extract:port.txt"] == cached_index()[CACHE]["default:extract:port.txt"]


def test_a_renamed_run_is_found_from_another_directory_and_a_later_import_undoes_nothing(monkeypatch):
    place, index = imported(), cached_index()
    forget("g.db", run="runs/first", **WEIR)
    Path("runs/first").rename("runs/second")
    Path("elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("elsewhere")
        assert CLEAN in export("../in", "../g.db")
    shutil.copytree("in", "copy")
    kgwork.import_graph("copy", "later.db")
    export("copy", "later.db")
    assert holding("copy", b"holt") == set()
    kgwork.undo("runs/second", report=False)
    export("in")
    assert place.load()[CACHE] == index[CACHE]


def test_of_two_forgets_the_later_is_undone_alone():
    place = imported()
    forget("g.db", **WEIR)
    second = forget("g.db", forget="port.txt")
    assert export("in").count(CLEAN) == 2
    assert holding("in", b"holt") == holding("in", b"cork") == set()
    undo(second, "g.db")
    export("in")
    assert holding("in", b"holt") == holding("in", b"keeper") == set()
    assert "default:extract:port.txt" in place.load()[CACHE]


@pytest.mark.parametrize("kind", [lightrag.Folder, WithFaiss])
def test_a_new_folder_gets_clean_copies_and_the_old_one_is_named(kind):
    imported(kind=kind)
    before, run = files_in("in"), forget("g.db", **NIA)
    notes = export("new")
    assert f"The imported folder, {Path('in').resolve()}, still has the forgotten text" in notes
    receipt = kgwork.verify(run)
    assert (receipt.clean, str(Path("in").resolve()) in receipt.verdict) == (False, True)
    assert files_in("in") == before
    assert holding("new", b"holt") == set()
    lightrag.assert_in_step(kind("new").load())
    assert "still has" not in export("in")
    assert kind("new").load() == kind("in").load()
    undo(run, "g.db")
    export("new")
    assert kind("new").load() == kind("original").save(cached_index()).load()


@pytest.mark.parametrize("is_old", [False, True], ids=["carried", "left by 0.1"])
def test_the_rows_of_a_lost_entity_that_rest_on_the_text_alone_go_and_come_back(is_old):
    lightrag.lose(index := cached_index(), "Nia Holt")
    place = imported(index=index)
    before = place.load()
    if is_old:
        found = lightrag_folders.elements("g.db")
        stores = json.loads(found["__Stores__"].properties["__stores__"])
        stores |= {"stale_rows": {"vdb_entities.json": 1, "vdb_relationships.json": 1}, "source_lists": {}}
        origin = json.loads(found["__Folder__"].properties["__origin__"])
        del origin["folder"]
        edits = {
            "__Stores__": {"__stores__": json.dumps(stores)},
            "__Folder__": {"__origin__": json.dumps(origin)},
        }
        for chunk in index["text_chunks"]:
            own = [row for row in json.loads(found[chunk].properties["__rows__"]) if "unowned" not in row]
            edits[chunk] = {"__rows__": json.dumps(own)}
        lightrag_folders.repair("g.db", edits=edits)
    run = forget("g.db", **WEIR)
    assert b"tends" not in Path("g.db").read_bytes()
    export("in")
    assert holding("in", b"tends") == set()
    undo(run, "g.db")
    export("in")
    assert all(place.load()[store] == before[store] for store in (*lightrag.VECTOR_STORES, CACHE))


def test_the_last_copy_of_what_other_documents_say_too_stays_and_is_named():
    lightrag.lose(index := cached_index(), "Amber Weir")
    place, run = imported(index=index), forget("g.db", **WEIR)
    assert "Amber Weir" in set(run.findings().query("check == 'forget_leftovers'")["subject"])
    assert CLEAN not in export("in")
    assert lightrag.vector_key("Amber Weir") in place.load()["vdb_entities"]
    assert lightrag.vector_key("Amber Weir", "Nia Holt") not in place.load()["vdb_relationships"]


def whole_project():
    tables, vectors = graphrag.everything()
    others = {name: raw for name, raw in files_in("project").items() if not name.startswith("output/")}
    return tables, vectors, others


@pytest.mark.parametrize(
    "what", [{"forget": "mill.txt"}, pytest.param({"forget_entity": "Orla Venn"}, marks=pytest.mark.stress)]
)
def test_graphrag_is_cleaned_and_comes_back_also_after_kills(what, monkeypatch):
    kgwork.import_graph(write_whole_project(), "g.db")
    before, run = whole_project(), forget("g.db", **what)
    assert whole_project() == before
    assert b"orla" not in Path("g.db").read_bytes().lower()
    assert set(run.summary["elsewhere"]) <= {"The input folder"}

    def killed_and_repeated():
        with monkeypatch.context() as patch:  # the stores beside the tables are written, and they are not
            patch.setattr(folder_swap, "replace_path", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                export("project", format="graphrag")
        return export("project", format="graphrag")

    killed_and_repeated()
    graphrag.assert_in_step()
    assert holding("project", b"orla") == set(THEIRS)
    old, new = (vectors["entity_description"] for vectors in (before[1], graphrag.vectors_in()))
    assert {row["id"] for row in new if row not in old} == {graphrag.id_of("HARROW MILL")}
    undo(run, "g.db")
    killed_and_repeated()
    assert whole_project() == before


def test_graphrag_gets_vectors_in_a_new_folder_also_after_a_purge():
    kgwork.import_graph(write_whole_project(), "g.db")
    kgwork.purge(run := forget("g.db", forget="mill.txt"))
    notes = export("new", format="graphrag")
    assert "needs a project" in notes
    assert f"{audit('new').summary['findings']['stand_in_vectors']} new vectors" in notes
    assert not kgwork.verify(run).clean  # the imported project is as it was
    graphrag.assert_in_step("new")
    assert holding("new", b"orla") == set()
    shutil.rmtree("project")
    assert kgwork.verify(run).clean
    assert "has no vectors" in export("bare", format="graphrag")


def test_the_rows_of_an_entity_at_each_level_go_from_the_graph():
    write_old_folder()
    kgwork.import_graph("in", "g.db")
    whole, run = content("g.db"), forget("g.db", forget_entity="B")
    assert "'B'" not in str(content("g.db"))
    undo(run, "g.db")
    assert content("g.db") == whole


@pytest.mark.parametrize("what", [WEIR, NIA])
def test_a_forget_whose_record_was_deleted_by_hand_stays_in_force(what):
    imported()
    forget("g.db", **what)
    export("in")
    exported = files_in("in")
    (record,) = (key for key, own in lightrag_folders.elements("g.db").items() if "runs" in own.properties)
    lightrag_folders.repair("g.db", delete=[record])
    export("in")
    assert files_in("in") == exported


def test_a_purge_spares_whatever_has_taken_the_place_of_an_exported_folder():
    kgwork.import_graph(write_whole_project(), "g.db")
    run = forget("g.db", forget="mill.txt")
    for name in "emptied", "project":
        export(name, format="graphrag")
        shutil.rmtree(name)
    Path("emptied").mkdir()
    other = audit(write_whole_project(), forget="mill.txt")
    before = sorted(Path("project").rglob("*"))
    kgwork.purge(run)
    assert (run.state, other.state, sorted(Path("project").rglob("*"))) == ("purged", "waiting", before)
