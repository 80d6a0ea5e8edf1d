"""What is PostgreSQL's own: the address, the login, workspaces, models and columns.

test_lightrag_in_place.py runs every repair against these tables too.
"""

from pathlib import Path
from urllib.parse import quote

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._frameworks.address import address_in, from_run
from kgwork._frameworks.connect import open_database
from tests.helpers.graphs import apply, audit, found, planned, skipped, undo
from tests.helpers.lightrag_index import assert_in_step, half_delete, insert, new_index, vector_key
from tests.helpers.lightrag_tables import InPostgres


@pytest.fixture
def place(embedded_graph, postgres):
    return InPostgres(embedded_graph, postgres).save(new_index())


def files_holding(text):
    return [path for path in Path().rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_the_commands_forget_beside_neo4j_and_store_no_password(neo4j_graph, postgres, command):
    place = InPostgres(neo4j_graph, postgres).save(new_index())
    before, graph = place.exactly(), ("--graph", neo4j_graph)
    results = [
        command("audit", *graph, "--sources", place.sources, "--forget", "weir.txt", "--run", "run"),
        command("approve", "run", "--all", "--reviewer", "Ann"),
        command("apply", "run", *graph, "--allow-mass-delete"),
    ]
    assert [status for status, _ in results] == [0, 0, 0], results
    assert_in_step(index := place.load())
    assert "weir.txt" not in str(index)
    assert kgwork.Run("run").summary["sources"] == f"{place.sources}?workspace=default&model=toy_32d"
    assert (files_holding(postgres.info.password), postgres.info.password in str(results)) == ([], False)
    assert command("undo", "run", *graph, "--no-report")[0] == 0
    assert place.exactly() == before


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://kgwork:hush@127.0.0.1:{}/postgres",
        "postgresql://kgwork:hu/hush@127.0.0.1:{}/postgres",
        "postgresql://kgwork@127.0.0.1:{}/postgres?password=hush",
        "postgresql://kgwork@127.0.0.1:{}/postgres?sslpassword=hush",
        "postgresql:/kgwork:hush@127.0.0.1:{}/postgres",
        "postgresql+asyncpg://kgwork:hush@127.0.0.1:{}/postgres",
        "host=127.0.0.1 port={} password=hush",
    ],
)
def test_an_address_with_a_password_is_refused_and_not_repeated(place, command, address):
    address = address.format(place.connection.info.port)
    status, printed = command("audit", "--graph", place.graph, "--sources", address)
    with pytest.raises(KgworkError, match="--sources") as refusal:
        kgwork.audit(place.graph, sources=address)
    assert (status, "hush" in printed + str(refusal.value), files_holding("hush")) == (1, False, [])


def test_a_wrong_password_is_a_plain_error_and_the_right_one_may_be_in_a_file(place, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "hush")
    with pytest.raises(KgworkError, match=r"authentication failed.*PGPASSWORD"):
        place.audit()
    assert files_holding("hush") == []
    monkeypatch.delenv("PGPASSWORD")
    Path(".env").write_text(f"PGPASSWORD={place.connection.info.password}")
    assert place.audit().summary["passed"]


def test_a_run_does_not_decide_where_the_login_goes(place, monkeypatch):
    """The server's socket stands for a host that is not loopback."""
    socket = place.sql("SHOW unix_socket_directories")[0]["unix_socket_directories"]
    place.sources = place.sources.replace("127.0.0.1", quote(socket, safe=""))
    run = place.approved(forget="weir.txt")
    for command in apply, undo:
        before = place.exactly()
        with pytest.raises(KgworkError, match="set PGHOST"):
            command(run, place.graph)
        assert place.exactly() == before
        with monkeypatch.context() as patch:
            patch.setenv("PGHOST", socket)
            assert skipped(command(run, place.graph)) == {}


def test_a_stored_address_cannot_name_a_second_host(monkeypatch):
    """Nothing here connects."""
    for host in "localhost", "127.0.0.1", "[::1]":
        assert from_run(address := f"postgresql://me@{host}:1/db") == str(address_in(address))
    for rest in "localhost,other/db", "localhost%2Cother/db", "localhost/db?host=other", "localhost.other/db":
        with pytest.raises(KgworkError):
            from_run(f"postgresql://me@{rest}")
    monkeypatch.setenv("PGHOST", "Other")
    assert from_run("postgresql://me@other/db")


def test_an_audit_needs_only_to_read_and_an_apply_that_cannot_write_changes_nothing(place, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c default_transaction_read_only=on")
    before, run = place.exactly(), place.approved(forget="weir.txt")
    with pytest.raises(KgworkError, match="needs INSERT, UPDATE and DELETE"):
        apply(run, place.graph)
    assert place.exactly() == before


def test_one_workspace_is_repaired_and_the_others_are_left(place, postgres):
    other = InPostgres("unused.db", postgres, workspace="other")
    other.save_stores(new_index())
    theirs = other.load_stores()
    with pytest.raises(KgworkError, match=r"has the workspaces 'default', 'other'\. Give --tenant"):
        place.audit()
    place.repair(tenant="base", forget="weir.txt")
    assert_in_step(index := place.load())
    assert (len(index["full_docs"]), other.load_stores()) == (2, theirs)


def test_a_workspace_of_another_name_is_taken_only_if_the_address_names_it(embedded_graph, postgres):
    place = InPostgres(embedded_graph, postgres, label="ours", workspace="theirs").save(new_index())
    for options in {}, {"tenant": "ours"}:
        with pytest.raises(KgworkError, match=r"\?workspace="):
            place.audit(**options)
    place.sources += "?workspace=theirs"
    assert place.audit().summary["passed"]


def test_of_several_models_the_address_names_one(place, postgres):
    InPostgres("unused.db", postgres, model="_old_32d").save_stores(new_index())
    with pytest.raises(KgworkError, match="model=old_32d or model=toy_32d"):
        place.audit()
    with pytest.raises(KgworkError, match="no vector table of that model"):
        audit(place.graph, sources=f"{place.sources}?model=toy")
    place.sources += "?model=toy_32d"
    place.repair(forget="weir.txt")
    assert_in_step(place.load())


@pytest.mark.parametrize(("model", "kind"), [("", "vector"), ("_toy_32d", "halfvec")])
def test_undo_brings_back_every_column_as_it_was(embedded_graph, postgres, monkeypatch, model, kind):
    monkeypatch.setenv("PGOPTIONS", "-c DateStyle=German -c TimeZone=UTC+9")
    place = InPostgres(embedded_graph, postgres, model=model, kind=kind).save(new_index())
    place.sql("""UPDATE lightrag_doc_full SET meta = 'null', chunk_options = NULL, create_time = NULL""")
    place.sql("""UPDATE lightrag_doc_status SET metadata = '{"a": [1.5, null, 12345678901234567890, "é"]}'""")
    place.sql(f"UPDATE lightrag_vdb_entity{model} SET chunk_ids = '{{}}' WHERE entity_name = 'Nia Holt'")
    place.sql(
        f"UPDATE lightrag_vdb_chunks{model} SET content_vector = %s", str([-0.0, 1e-7, 3.0, -1 / 3] * 8)
    )
    before, run = place.exactly(), place.repair("forget", "merge", forget="weir.txt", duplicates=True)
    place.undo(run)
    assert place.exactly() == before


def test_lightrags_next_write_of_a_row_clears_the_mark_of_a_stand_in(place):
    place.sql("DELETE FROM lightrag_vdb_entity_toy_32d WHERE id = %s", vector_key("Nia Holt"))
    place.repair()
    assert found(place.audit(), "stand_in_vectors") == ["entity Nia Holt"]
    place.sql("UPDATE lightrag_vdb_entity_toy_32d SET update_time = now()")
    assert found(place.audit(), "stand_in_vectors") == []


def test_a_repair_whose_row_would_not_fit_its_column_is_skipped(place):
    place.sql("DELETE FROM lightrag_vdb_entity_toy_32d WHERE entity_name IN ('Nia Holt', 'Slate Canal')")
    place.sql("ALTER TABLE lightrag_vdb_entity_toy_32d ALTER entity_name TYPE varchar(10)")
    assert skipped(apply(place.approved(), place.graph)) == {
        "Slate Canal": "The column entity_name of lightrag_vdb_entity_toy_32d cannot hold the new value."
    }
    assert found(place.audit(), "missing_embeddings") == ["entity Slate Canal"]


def test_a_row_that_changes_between_its_reading_and_its_writing_is_not_overwritten(place):
    tables, store = open_database(address_in(place.sources)), "kv_store_entity_chunks.json"
    tables.read(store, ["Nia Holt"])
    place.sql("UPDATE lightrag_entity_chunks SET count = 7")
    with pytest.raises(KgworkError, match="changed while it was being written"):
        tables.write(store, {"Nia Holt": None})
    assert place.load()["entity_chunks"]["Nia Holt"]["count"] == 7


def test_a_snapshot_reads_its_texts_after_the_server_has_dropped_its_connection(place):
    snapshot = kgwork.snapshot(place.graph, sources=place.sources)
    place.sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'kgwork'"
    )
    assert len(list(snapshot.source_texts(entities=snapshot.entities.index))) == 3


def test_maintain_repairs_the_tables(place):
    place.change(half_delete, "canal.txt")
    for number in range(9):
        place.change(insert, f"{number}.txt", [(f"Barge {number}", "passes", f"Lock {number}")])
    Path("kgwork.toml").write_text('[maintain]\ngrace = 0\nkinds = ["prune", "delete", "drop"]')
    assert planned(kgwork.maintain(place.graph, sources=place.sources, once=True, report=False))
    assert_in_step(place.load())
