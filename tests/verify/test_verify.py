"""verify passes after a whole forget, and fails for each way in which the text can be left or come back."""

import base64
import bz2
import contextlib
import gzip
import json
import random
import shutil
import sqlite3
import zipfile
from pathlib import Path

import lancedb
import pandas as pd
import pytest

import kgwork
from kgwork import KgworkError
from kgwork._base.files import command_line
from kgwork._frameworks.graphrag.lance import LanceTables
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import lightrag_index as lightrag
from tests.helpers.extractions import commit, result
from tests.helpers.frameworks import episode, person
from tests.helpers.graphs import add, apply, approved, audit, edit, repair, undo
from tests.helpers.lightrag_tables import InPostgres

CASE = [
    ("Nia Holt", "lodged the grievance HERON5512 against", "Amber Weir"),
    ("Nia Holt", "was treated for narcolepsy at", "Quillfeather Hospice"),
    ("Amber Weir", "paid damages of 730,500 crowns to", "Nia Holt"),
]
TEXT = " ".join(f"{' '.join(fact)}." for fact in CASE)
SECRETS = "heron5512", "narcolepsy", "quillfeather", "730"


@pytest.fixture
def place():
    return lightrag.Folder().save(lightrag.new_index(lightrag.DOCUMENTS | {"case.txt": CASE}))


def found(receipt):
    return sorted(one.where for place in receipt.places for one in place.found)


def said_by(run):
    pages = (run.path / name for name in ("receipt.html", "receipt.json", "sought.json"))
    return "".join(page.read_text(encoding="utf-8") for page in pages).lower()


def describe(index, name, text):
    index["nodes"][name]["description"] = text


def plant_everything(folder):
    """Returns the names of the files."""
    files = {
        "copy.txt": TEXT.encode(),
        "word.md": b"She suffers from NARCOLEPSY.",
        "sum.csv": b"year,amount\n2020,730500\n",
        "escaped.json": rb'{"note": "first\nQuillf\u0065ather"}',
        "entities.xml": b"<note>HERON&#53;512</note>",
        "wide.txt": "heron5512 is closed".encode("utf-16"),
        "bare.txt": "heron5512 is closed".encode("utf-16-be"),
        "packed.gz": gzip.compress(TEXT.encode()),
        "mail.json": json.dumps([base64.b64encode(TEXT.encode()).decode()]).encode(),
        "cut.json": json.dumps([base64.b64encode(TEXT.encode()).decode()[:-7]]).encode(),
        "signed.json": json.dumps([f"{'Ab1' * 50}。HERON5512", f"{'QUJD' * 20}…"]).encode(),
        "fast.bz2": bz2.compress(b"HERON5512", 1),
        "binary.pkl": b"\x80\x04\x00\x01" + TEXT.encode() + b"\x00",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with zipfile.ZipFile(folder / "letter.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<w:p><w:t>Quill</w:t><w:t>feather</w:t></w:p>")
    pd.DataFrame({"notes": [[{"text": "About narcolepsy"}]]}).to_parquet(folder / "table.parquet")
    with contextlib.closing(sqlite3.connect(folder / "other.db")) as database, database:
        database.execute("CREATE TABLE sums AS SELECT 730500")
    (folder / "HERON5512.txt").touch()
    (folder / "harmless.txt").write_text("Nia Holt was paid at the weir, against the odds. 0.730500")
    return [*files, "letter.docx", "table.parquet", "other.db", "the name of (withheld).txt"]


def test_a_copy_in_any_form_fails_the_check_and_every_audit_until_it_is_gone(place, command, monkeypatch):
    run = place.approved(forget="case.txt")
    status, said = command("apply", run.path, "--no-report", "--allow-mass-delete")
    assert (status, "Nothing that was forgotten can be retrieved" in said) == (0, True)
    kgwork.purge(run)
    assert (command("verify", run.path)[0], kgwork.verify(run).kept) == (0, [])

    (old := place.folder / "old").mkdir()
    planted = plant_everything(old)
    status, said = command("verify", run.path)
    assert (status, "HERON5512.txt" in said, found(kgwork.verify(run))) == (3, True, sorted(planted))
    later = place.audit()
    findings = later.findings().query("check == 'forgotten_text'")
    assert (later.summary["passed"], len(findings)) == (False, len(planted))
    assert all(run.path.name in detail for detail in findings["detail"])
    assert [word for word in SECRETS[:3] if word in said_by(run) + findings.to_csv().lower()] == []

    shutil.rmtree(old)
    assert place.audit().summary["passed"]
    (place.folder / "scan.png").write_bytes(random.Random(0).randbytes(2_000))
    (place.folder / "odd.json").write_text(json.dumps([f"&#{'9' * 5_000};", [0.5, 1, 2, 10**400]]))
    (place.folder / "video.raw").write_bytes(bytes(100_001))
    monkeypatch.setattr("kgwork._verify.folders.LARGEST", 100_000)
    receipt = kgwork.verify(run)
    assert (receipt.outcome, len(receipt.unreadable)) == ("incomplete", 2)
    assert place.audit().summary["passed"]


def test_the_report_tells_of_a_failed_check_until_one_passes(place, command):
    run = place.approved(forget="case.txt")
    (copy := place.folder / "copy.txt").write_text(TEXT)
    command("apply", run.path, "--allow-mass-delete")
    assert "did not pass. Forgotten text can still be retrieved" in (run.path / "report.html").read_text()
    copy.unlink()
    assert kgwork.verify(run).clean
    assert "did not pass" not in (run.path / "report.html").read_text()


def test_what_is_put_back_is_found_and_what_a_later_source_says_is_not(place):
    before = place.load()
    run = place.repair(forget="case.txt")
    after, weir = place.load(), lightrag.vector_key("Amber Weir")
    place.change(describe, "Amber Weir", before["nodes"]["Amber Weir"]["description"])
    place.change(describe, "Cork Bales", "Someone here has narcolepsy.")
    place.change(
        lambda index: index["vdb_entities"][weir].update(vector=before["vdb_entities"][weir]["vector"])
    )
    assert found(kgwork.verify(run)) == ["entity Amber Weir", "entity Cork Bales", f"row {weir}"]

    place.save(after)
    place.change(lightrag.insert, "news.txt", [("Quillfeather Hospice", "studies", "narcolepsy")])
    assert kgwork.verify(run).clean
    place.change(lightrag.insert, "renamed.txt", CASE)
    assert "the forgotten text is a source" in str(kgwork.verify(run))


def test_a_forget_that_is_not_in_force_fails_and_leaves_no_finding(place, command):
    with pytest.raises(KgworkError, match="it forgets nothing"):
        kgwork.verify(place.audit())
    run = place.approved(forget="case.txt")
    assert "has not been applied. Forgotten text can still" in kgwork.verify(run).verdict
    (place.folder / "case.txt").write_text(TEXT)
    assert command("apply", run.path, "--no-report", "--allow-mass-delete")[1].count("can still be") == 1
    assert "can still be retrieved" in apply(run, place.graph).attrs["verified"]
    with pytest.raises(KgworkError, match="is not this run's graph"):
        kgwork.verify(run, lightrag.Folder("other").save(lightrag.new_index()).graph)
    undo(run, place.graph)
    assert not (run.path / "receipt.html").exists()
    assert "was undone. Forgotten text can still" in kgwork.verify(run).verdict
    assert place.audit().summary["findings"]["forgotten_text"] == 0


def test_an_entity_is_sought_by_its_name_which_no_receipt_shows():
    others = [("Nia Holt Trust", "funds", "Amber Weir")]
    place = lightrag.Folder("holt_files").save(lightrag.new_index(lightrag.DOCUMENTS | {"trust.txt": others}))
    run = place.repair("forget", forget_entity="Nia Holt", run="erase-niaholt")
    assert kgwork.verify(run).clean
    place.change(describe, "Cork Bales", "Counted by NIA\n     HOLT™.")
    (place.folder / "nia_holt.txt").touch()
    assert found(kgwork.verify(run)) == ["entity Cork Bales", "the name of (withheld).txt"]
    assert "holt" not in said_by(run)
    kgwork.purge(run, yes=True)
    assert "the run or the graph is named after it" in str(kgwork.verify(run))


def test_a_name_that_a_later_source_brings_back_is_found_until_that_is_accepted(place):
    run = place.repair("forget", forget_entity="Nia Holt")
    kgwork.purge(run)
    place.change(lightrag.insert, "news.txt", [("Nia Holt", "opened", "Cork Bales")])
    receipt = kgwork.verify(run)
    assert (receipt.clean, "name is back in the graph" in receipt.verdict) == (False, True)
    assert not place.audit().summary["passed"]
    (run.path / "sought.json").unlink()
    assert place.audit().summary["passed"]


def test_an_ingests_input_and_the_sentences_that_were_not_cut_are_told_also_after_the_purge(command):
    (docs := Path("holt_papers")).mkdir()
    (docs / "staff.txt").write_text(
        "Nia Holt joined Amber Weir. She takes lithium. Amber Weir feeds Slate Canal."
    )
    (docs / "canal.txt").write_text("Slate Canal runs past Cork Bales.")
    kgwork.ingest(docs, "graph.db", report=False)
    _, said = command(
        "audit", "--graph", "graph.db", "--forget-entity", "Nia Holt", "--run", "r", "--no-report"
    )
    assert said.index("First: decide in the report on 1 sentence") < said.index("Next:")
    kgwork.approve("r", kinds=["forget"], reviewer="test")
    for words in (
        ["apply", "r", "--no-report", "--allow-mass-delete"],
        ["purge", "r", "--yes"],
        ["verify", "r"],
    ):
        status, said = command(*words)
        assert (status, said.count("1 sentence that may mean it was offered for review")) == (0, 1)
        assert "holt_papers/staff.txt. kgwork leaves input files. Take the sentences" in said
        assert not any(word in said for word in ("withheld", "canal.txt", "Nothing that was forgotten"))
    receipt = kgwork.verify("r")
    assert (receipt.sentences_left, receipt.removed["sentence"], receipt.removed["entity"]) == (1, 1, 1)
    assert "holt" not in said_by(kgwork.Run("r"))
    (docs / "staff.txt").write_text("Amber Weir feeds Slate Canal.")
    assert kgwork.verify("r").kept == []


def test_the_receipt_counts_what_cuts_remove_and_no_sentence_twice():
    text = "Nia Holt joined Amber Weir. She sees Doctor Quill. She pays Doctor Quill. Amber Weir is old."
    commit(result("staff", "Nia Holt", "Amber Weir", "Doctor Quill", chunks=[{"text": text}]), "graph.db")
    run = audit("graph.db", forget_entity="Nia Holt")
    kgwork.approve(run, kinds=["forget"], reviewer="test")
    apply(run, "graph.db")
    assert (run.summary["repairs"]["cut"], kgwork.verify(run).sentences_left) == (3, 2)
    kgwork.approve(run, repairs=run.repairs()["repair"].tolist(), reviewer="test")
    apply(run, "graph.db")
    receipt = kgwork.verify(run)
    assert receipt.verdict == "Nothing that was forgotten can be retrieved."
    assert (receipt.removed["sentence"], receipt.removed["entity"]) == (3, 2)


def test_an_imported_folder_is_named_until_the_forget_is_exported(place, command):
    kgwork.import_graph(place.folder, "graph.db")
    run = approved("graph.db", forget="case.txt")
    _, said = command("apply", run.path, "--no-report", "--allow-mass-delete")
    assert f"{command_line('kgwork', 'export', place.folder.resolve())} --graph" in said
    (place.folder / "HERON5512.txt").touch()
    _, said = command("export", place.folder, "--graph", "graph.db", "--format", "lightrag")
    assert ("the name of HERON5512.txt" in said, "heron" in said_by(run)) == (True, False)


def test_a_store_that_the_index_does_not_have_is_not_called_out_of_reach():
    index = {name: rows for name, rows in lightrag.new_index().items() if not name.startswith("vdb_")}
    receipt = kgwork.verify(lightrag.Folder().save(index).repair(forget="weir.txt"))
    assert (receipt.clean, receipt.out_of_reach, receipt.absent[0].place) == (True, [], "vdb_chunks")
    assert "If your index has none, there is nothing to do" in str(receipt)


def test_graphrags_input_and_old_versions_are_listed_and_a_vector_that_was_not_replaced_is_found(monkeypatch):
    project = Path(graphrag.write_project(old=True))
    for folder, text in ("input", graphrag.TEXTS["mill.txt"]), ("prompts", "Name people such as Venn."):
        (project / folder).mkdir()
        (project / folder / "mill.txt").write_text(text)
    shutil.copytree(project, "faulty")
    with monkeypatch.context() as patch:
        patch.setattr(LanceTables, "drop_old_versions", lambda _: None)
        run = repair(project, forget="mill.txt")
    receipt = kgwork.verify(run)
    kept = " ".join(one.place for one in receipt.kept)
    assert (receipt.clean, "input/" in kept, "older versions" in kept) == (True, True, True)
    kgwork.purge(run)
    assert [one.place for one in kgwork.verify(run).kept] == ["input/(withheld).txt"]
    rows = [{"id": "1", "text": graphrag.TEXTS["mill.txt"]}]
    lancedb.connect(project / "output/lancedb").create_table("backup", rows)
    assert "row 1" in found(kgwork.verify(run))

    run = audit("faulty", forget="mill.txt")
    kgwork.approve(run, kinds=["forget"], reviewer="test")
    monkeypatch.setattr("kgwork._frameworks.graphrag.companions.vector_place", lambda _: None)
    apply(run, "faulty")
    rows = {one.where: one.what for place in kgwork.verify(run).places for one in place.found}
    assert "1 old vector" in rows[f"row {graphrag.id_of('HARROW MILL')}"]


def test_the_bytes_of_a_graph_file_are_read():
    commit(result("minutes", "Amber Weir", chunks=[{"text": "Amber Weir feeds the canal."}]), "graph.db")
    commit(result("case", "Amber Weir", "Nia Holt", chunks=[{"text": TEXT}]), "graph.db")
    run = approved("graph.db", forget="case")
    assert apply(run, "graph.db").attrs["verified"].startswith("Nothing that was forgotten")
    with contextlib.closing(sqlite3.connect("graph.db", isolation_level=None)) as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("CREATE TABLE old AS SELECT ?", [TEXT])
        database.execute("DROP TABLE old")
    assert found(kgwork.verify(run)) == ["graph.db"]
    assert audit("graph.db").summary["findings"]["forgotten_text"] == 0  # no search returns it


@pytest.mark.slow
def test_neo4j_and_a_table_that_no_repair_writes_are_read(neo4j_graph, postgres, cypher):
    place = InPostgres(neo4j_graph, postgres).save(
        lightrag.new_index(lightrag.DOCUMENTS | {"case.txt": CASE})
    )
    run = place.repair(forget="case.txt")
    receipt = kgwork.verify(run, neo4j_graph)
    assert (receipt.outcome, receipt.out_of_reach[0].place) == ("clean where read", "Neo4j's own files")
    cypher("MATCH (n {entity_id: 'Cork Bales'})-[r]-() SET r.tags = ['HERON5512']")
    postgres.execute("CREATE TABLE lightrag_notes (workspace text, body jsonb)")
    for workspace in "default", "another":
        postgres.execute("INSERT INTO lightrag_notes VALUES (%s, %s)", [workspace, json.dumps([TEXT])])
    assert found(kgwork.verify(run, neo4j_graph)) == ["Cork Bales - Sao Bento", "row 0"]


def test_two_words_that_the_sources_keep_apart_are_no_forgotten_name(embedded_graph):
    text = "Nia Holt met Orrin Vashti. Orrin rows. Vashti sings. The weir is old."
    nodes = [
        episode("a", content=text),
        person("Nia Holt"),
        person("Boat", summary="It carried Orrin. Vashti saw it."),
    ]
    add(
        embedded_graph,
        [*nodes, episode("b", content="A Boat.")],
        [("a", "MENTIONS", "Nia Holt"), ("b", "MENTIONS", "Boat")],
    )
    run = repair(embedded_graph, forget_entity="Nia Holt")
    assert kgwork.verify(run).clean
    edit(embedded_graph, "Boat", summary="Nia Holt")
    assert not kgwork.verify(run).clean


def test_a_name_beside_the_entitys_is_no_leak_where_a_model_wrote_of_another_source(embedded_graph):
    nodes = [
        episode("a", content="Nia Holt left before one could say Jack Robinson. The weir is old."),
        episode("b", content="He read of Crusoe."),
        person("Nia Holt"),
        person("Crusoe", summary="The castaway Robinson Crusoe."),
    ]
    add(embedded_graph, nodes, [("a", "MENTIONS", "Nia Holt"), ("b", "MENTIONS", "Crusoe")])
    assert kgwork.verify(repair(embedded_graph, forget_entity="Nia Holt")).clean
