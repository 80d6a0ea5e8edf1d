import json
from pathlib import Path

import networkx as nx
import pytest

import kgwork
from kgwork._cli.main import main
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node, Relationship
from tests.helpers.graphs import content, read
from tests.helpers.lightrag_folders import (
    CACHE,
    GRAPHML,
    change_json,
    elements,
    forget_a,
    md5,
    parsed,
    repair,
    restore,
    vector_file,
    write_folder,
)


@pytest.fixture
def folder():
    return write_folder()


def exported(graph, path="out"):
    kgwork.export_graph(path, graph, format="lightrag")
    return parsed(path)


def shown(element):
    return {name: value for name, value in element.properties.items() if name != "__rows__"}


def add_vector_row(path, row):
    change_json(path, lambda file: file.update(vector_file([row, *file["data"]])))


def test_the_shape_of_the_graph(folder, graph):
    assert kgwork.import_graph(folder, graph) == {"nodes": 10, "relationships": 2}
    found = elements(graph)
    sources = {"source_id": "a0<SEP>b0", "file_path": "a.txt<SEP>b.txt", "__chunk_ids__": ["a0", "b0"]}
    assert [found[key].labels for key in ("Ada", "b0", "doc-a")] == [
        ("base",),
        ("__TextChunk__",),
        ("__FullDoc__",),
    ]
    assert shown(found["Ada"]) == {"entity_id": "Ada", "created_at": 17, "truncate": "", **sources}
    assert (found["Ada", "Carl"].type, shown(found["Ada", "Carl"])) == (
        "DIRECTED",
        {"weight": 1.0, **sources},
    )
    chunk = {"id": "b0", "content": "Engines.", "full_doc_id": "doc-b", "file_path": "b.txt", "tokens": 3}
    assert shown(found["b0"]) == chunk
    assert shown(found["doc-a"]) == {"id": "doc-a", "file_path": "a.txt", "chunks_list": ["a0", "both"]}
    assert "a cached answer" not in str(content(graph))


@pytest.mark.parametrize(
    ("name", "entities", "chunks"),
    [("lightrag-nano-carol", 406, 42), ("lightrag-nano-carol-empty-stores", 694, 0)],
)
def test_real_folders_come_back_whole(shared_data, graph, name, entities, chunks):
    kgwork.import_graph(shared_data / name, graph)
    labels = [node.labels[0] for node in read(graph)[0]]
    assert (labels.count("base"), labels.count("__TextChunk__")) == (entities, chunks)
    original, again = parsed(shared_data / name), exported(graph)
    assert again == original
    assert list(again["nodes"]) == list(original["nodes"])


def test_forget_export_undo_export(folder, graph):
    original = parsed(folder)
    kgwork.import_graph(folder, graph)
    before = read(graph)
    forget_a(graph)
    repaired = content(graph)
    assert "Marzipan" not in str(repaired)
    after = exported(graph, folder)
    assert content(graph) == repaired

    for gone in ("Marzipan", "Byron", "doc-a", "a.txt", "'a0'", "a0<SEP>"):
        assert gone not in str(after)
    for store in ("full_docs", "doc_status", "full_entities"):
        assert after[store] == {"doc-b": original[store]["doc-b"]}
    only_b = {"chunk_ids": ["b0"], "count": 1}
    assert after["entity_chunks"] == {"Ada": only_b, "Carl": only_b}
    assert after["relation_chunks"] == {"Ada<SEP>Carl": only_b}
    shared = {"content": "Ada wrote.", "full_doc_id": "doc-b", "file_path": "b.txt"}
    assert after["text_chunks"]["both"] == shared | {"tokens": 3}
    assert after["vdb_chunks"] == vector_file(
        [{"__id__": "both", **shared}, original["vdb_chunks"]["data"][2]]
    )
    for store in ("vdb_entities", "vdb_relationships"):
        rows = [row | {"source_id": "b0", "file_path": "b.txt"} for row in original[store]["data"][1:]]
        assert after[store] == vector_file(rows)

    restore(graph, before)
    again = exported(graph, folder)
    assert again == original
    assert (list(again["nodes"]), list(again["text_chunks"])) == (
        ["Byron", "Ada", "Carl"],
        ["a0", "both", "b0"],
    )


def test_a_surviving_document_loses_what_was_deleted(folder, graph):
    kgwork.import_graph(folder, graph)
    edits = {
        "doc-a": {"chunks_list": ["both"]},
        "doc-b": {"chunks_list": None},
        "Ada": {"truncate": "KEEP 1/2", "__chunk_ids__": []},
        "Carl": {"__chunk_ids__": None},
    }
    repair(graph, [("Ada", "Byron"), "Byron", "a0"], edits)
    after = exported(graph)
    assert after["full_entities"]["doc-a"] == {"entity_names": ["Ada"], "count": 1}
    assert after["full_relations"]["doc-a"] == {"relation_pairs": [["Ada", "Carl"]], "count": 1}
    lists = [(row["chunks_list"], row["chunks_count"]) for row in after["doc_status"].values()]
    assert lists == [(["both"], 1), ([], 0)]
    assert after["entity_chunks"] == {"Ada": {"chunk_ids": [], "count": 0}}
    assert after["nodes"]["Ada"]["truncate"] == "KEEP 1/2"


def test_odd_but_valid_content_comes_back(folder, graph):
    odd = {"id": 1, "entity_id": "x", "__rows__": 2, "": 3, "none": None, "nested": {"a": [1]}, "huge": 2**70}
    odd |= {"mixed": [1, "a"], "empty": [], "embedding": [0.5, 1], "far": float("inf"), "text": "\0\r😀"}
    change_json(folder / "kv_store_text_chunks.json", lambda rows: rows["a0"].update(odd))
    change_json(folder / "kv_store_text_chunks.json", lambda rows: rows["both"].pop("full_doc_id"))
    failed = {"chunks_list": None, "chunks_count": -1, "file_path": "unknown_source"}
    change_json(folder / "kv_store_doc_status.json", lambda rows: rows.update({"doc-c": failed}))
    change_json(folder / "kv_store_entity_chunks.json", lambda rows: rows.update(Carl={}))
    change_json(folder / "kv_store_entity_chunks.json", lambda rows: rows["Ada"].update(count=9))
    ownerless = {"doc-z": {"entity_names": ["Ada", "Renamed", 7], "count": 3}}
    change_json(folder / "kv_store_full_entities.json", lambda rows: rows.update(ownerless))
    add_vector_row(folder / "vdb_entities.json", {"__id__": f"ent-{md5('Ada')}", "source_id": "outdated"})
    add_vector_row(folder / "vdb_relationships.json", {"__id__": f"rel-{md5('CarlAda')}"})
    change_json(folder / "vdb_chunks.json", lambda file: file.update(additional_data={"model": "m"}))
    network = nx.read_graphml(folder / GRAPHML)
    network.add_node(
        ' <"é\n', entity_id="another", blank="  ", flag=True, far=float("inf"), created_at="RETURN"
    )
    network.add_edge("Ada", "Ada")
    network.add_edge("Carl", "bare")
    network.graph["name"] = "mine"
    (folder / GRAPHML).write_text("\n".join(nx.generate_graphml(network)).replace("RETURN", "a&#13;\nb"))

    kgwork.import_graph(folder, graph)
    assert exported(graph) == parsed(folder)
    assert shown(elements(graph)["doc-c"]) == {"id": "doc-c"}
    assert "entity_id" not in elements(graph)["a0"].properties
    repair(graph, edits={"Ada": {"source_id": "b0"}})
    assert exported(graph)["vdb_entities"]["data"][0]["source_id"] == "b0"


def lose_from_graphml(folder, *names):
    network = nx.read_graphml(folder / GRAPHML)
    network.remove_nodes_from(names)
    nx.write_graphml(network, folder / GRAPHML)


def test_rows_without_an_item_are_kept_and_counted(folder, capsys):
    lose_from_graphml(folder, "Carl")
    add_vector_row(folder / "vdb_chunks.json", {"__id__": "gone"})
    original = parsed(folder)
    assert main(["import", "in", "--graph", "g.db"]) == 0
    assert main(["export", "in", "--graph", "g.db", "--format", "lightrag"]) == 0
    assert parsed(folder) == original == exported("g.db")
    assert capsys.readouterr().out.splitlines()[1:] == [
        "Exported to in.",
        "Kept 5 rows whose item is not in the graph: 1 in kv_store_entity_chunks.json, "
        "1 in kv_store_relation_chunks.json, 1 in vdb_chunks.json, 1 in vdb_entities.json, "
        "1 in vdb_relationships.json.",
        "1 kept row may repeat removed text, since a source is gone or is not recorded: gone.",
        f"Unchanged, and may still hold removed items: {CACHE}. "
        "Keep the model's cache, which LightRAG's own delete needs.",
    ]


def test_a_row_without_an_item_goes_with_its_last_source_and_comes_back(folder, graph):
    lose_from_graphml(folder, "Byron", "Ada")
    lost_chunk = {"__id__": "a9", "content": "Nougat.", "full_doc_id": "doc-a"}
    add_vector_row(folder / "vdb_chunks.json", lost_chunk)
    original = parsed(folder)
    kgwork.import_graph(folder, graph)
    before = read(graph)
    repair(graph, ["a0", "doc-a"])
    notes = kgwork.export_graph(folder, graph, format="lightrag")
    for gone in ("Byron", "Nougat"):
        assert gone not in str(parsed(folder)) + str(content(graph))
    assert list(parsed(folder)["entity_chunks"]) == ["Ada", "Carl"]
    assert notes[1].startswith("4 kept rows may repeat removed text")
    assert notes[1].endswith(": Ada, Ada - Carl.")

    repair(graph, ["b0"])
    assert list(exported(graph, folder)["entity_chunks"]) == ["Carl"]
    restore(graph, before)
    assert exported(graph, folder) == original


def test_a_row_without_an_item_holds_its_list_of_chunks_once(folder):
    chunks = {f"chunk-{n}": {"content": "Text.", "full_doc_id": "doc-a"} for n in range(50)}
    row = {"chunk_ids": list(chunks), "count": 50}
    change_json(folder / "kv_store_text_chunks.json", lambda rows: rows.update(chunks))
    change_json(folder / "kv_store_entity_chunks.json", lambda rows: rows.update(Hub=row))
    add_vector_row(folder / "vdb_entities.json", {"__id__": "hub", "source_id": "<SEP>".join(chunks)})
    kgwork.import_graph(folder, "g.db")
    assert sum("chunk-49" in str(node.properties) for node in read("g.db")[0]) == 2  # itself, and the lists
    assert exported("g.db") == parsed(folder)


def test_rows_that_an_older_import_left_in_the_folder_stay_there(folder):
    lose_from_graphml(folder, "Carl")
    original = parsed(folder)
    kgwork.import_graph(folder, "g.db")
    # As release 0.1 imported it: without those rows, and with their counts.
    found, stores = elements("g.db"), ["kv_store_entity_chunks", "kv_store_relation_chunks"]
    counts = {f"{store}.json": 1 for store in [*stores, "vdb_entities", "vdb_relationships"]}
    whole = json.loads(found["__Stores__"].properties["__stores__"]) | {"stale_rows": counts}
    edits = {"__Stores__": {"__stores__": json.dumps(whole)}}
    for chunk in ("a0", "b0"):
        own = [row for row in json.loads(found[chunk].properties["__rows__"]) if "unowned" not in row]
        edits[chunk] = {"__rows__": json.dumps(own)}
    repair("g.db", edits=edits)

    assert exported("g.db", folder) == original == exported("g.db", folder)
    assert kgwork.export_graph("out", "g.db", format="lightrag")[0].startswith("Not exported: 4 rows")
    repair("g.db", ["b0", "doc-b"])
    assert kgwork.export_graph(folder, "g.db", format="lightrag")[1].startswith("4 kept rows may repeat")


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("{}")], ids=["missing", "empty"])
def test_nothing_is_dropped_because_the_chunk_store_is_lost(folder, lose):
    lose(folder / "kv_store_text_chunks.json")
    kgwork.import_graph(folder, "g.db")
    assert exported("g.db") == parsed(folder)
    repair("g.db", ["doc-a"])
    assert "Marzipan" not in str(content("g.db"))
    assert exported("g.db")["vdb_chunks"] == vector_file(parsed(folder)["vdb_chunks"]["data"][1:])


def test_nothing_is_dropped_because_the_graph_file_is_empty(folder):
    nx.write_graphml(nx.Graph(), folder / GRAPHML)
    kgwork.import_graph(folder, "g.db")
    assert exported("g.db") == parsed(folder)


def test_export_names_what_it_could_not_write(folder):
    (folder / "kv_store_community_reports.json").write_text("{}")
    kgwork.import_graph(folder, "g.db")
    with open_store("g.db") as store, store.write() as transaction:
        transaction.create_nodes([Node(0, ("base",), {"entity_id": "New"}), Node(0, ("Note",), {})])
    notes = kgwork.export_graph("out", "g.db", format="lightrag")
    assert [note.split(". ")[0] for note in notes] == [
        "Left out 1 node and 0 relationships of kinds that LightRAG does not have",
        "vdb_entities.json has no vector for 1 item of the graph",
        "Not part of the graph, so not copied from the imported folder: "
        f"kv_store_community_reports.json, {CACHE}.",
    ]
    assert parsed("out")["nodes"]["New"] == {"entity_id": "New"}
    assert parsed("out")["vdb_entities"] == parsed(folder)["vdb_entities"]
    assert "kv_store_community_reports.json" in kgwork.export_graph(folder, "g.db", format="lightrag")[-1]


def test_workspaces_are_named(folder):
    write_folder("all/red"), write_folder("all/blue")
    with pytest.raises(kgwork.KgworkError, match="workspaces as subfolders: blue, red"):
        kgwork.import_graph("all", "g.db")
    kgwork.import_graph("all/red", "g.db")
    with pytest.raises(kgwork.KgworkError, match="workspaces as subfolders: blue, red"):
        exported("g.db", "all")


def replaced(old, new):
    return lambda text: text.replace(old, new, 1)


def with_field(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        (GRAPHML, lambda text: text[:-30], "cannot be read as GraphML"),
        (GRAPHML, lambda text: "", "cannot be read as GraphML: no element found"),
        (GRAPHML, lambda text: "<html/>", "line 1 has an unexpected <html>"),
        (GRAPHML, replaced("a.txt", "a\x0b"), "not well-formed"),
        (
            GRAPHML,
            replaced("<graphml", '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml'),
            "DOCTYPE",
        ),
        (GRAPHML, replaced("<graphml", '<!DOCTYPE g [<!ENTITY a SYSTEM "local.txt">]><graphml'), "DOCTYPE"),
        (GRAPHML, replaced('<node id="Carl"', '<node id="Ada"'), "a second node Ada"),
        (GRAPHML, replaced('<node id="Carl"', "<node"), "<node> without id"),
        (GRAPHML, replaced("</graphml>", "<graph/></graphml>"), "a second graph"),
        (GRAPHML, replaced("</node>", '<data key="d0"/></node>'), "a second value for the key d0"),
        (GRAPHML, replaced("</graph>", '<edge source="Carl" target="Ada"/></graph>'), "two edges between"),
        (GRAPHML, replaced('<data key="d0"', '<data key="d99"'), "no key d99"),
        (GRAPHML, replaced(">17<", ">soon<"), "'soon'"),
        (GRAPHML, replaced(">17<", f">{2**64}<"), "more than 64 bits"),
        (GRAPHML, replaced('"truncate"', '"__rows__"'), "reserved"),
        ("kv_store_full_docs.json", lambda text: text[:-5], "not valid JSON"),
        ("kv_store_full_docs.json", lambda text: "[" * 100_000, "not valid JSON"),
        ("kv_store_full_docs.json", lambda text: "[]", "not a JSON object"),
        ("kv_store_full_docs.json", replaced("doc-b", "doc-a"), "'doc-a' is used twice"),
        ("kv_store_text_chunks.json", with_field(a0=1), "the row 'a0' is not a JSON object"),
        ("kv_store_text_chunks.json", replaced("Engines", r"\ud800"), "half of a surrogate pair"),
        ("vdb_chunks.json", with_field(embedding_dim=3), "3 rows, but a matrix of 2 vectors"),
        ("vdb_chunks.json", with_field(embedding_dim=0), "embedding_dim"),
        ("vdb_chunks.json", with_field(matrix="?"), "not base64"),
        ("vdb_chunks.json", with_field(data=[1]), "not a list of rows"),
    ],
)
def test_a_broken_file_is_named_and_creates_no_graph(folder, file, damage, message):
    (folder / file).write_text(damage((folder / file).read_text()))
    with pytest.raises(kgwork.KgworkError, match=f"{file}.*{message}"):
        kgwork.import_graph(folder, "g.db")
    assert not Path("g.db").exists()


def test_a_folder_without_its_graph_is_refused(folder):
    (folder / GRAPHML).unlink()
    with pytest.raises(kgwork.KgworkError, match=f"has no {GRAPHML}"):
        kgwork.import_graph(folder, "g.db")


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"description": "bell\x07"}, r"'Ada' has the character U\+0007 in description"),
        ({"aliases": ["A"]}, "'Ada' has a value other than text, a number or a boolean in aliases"),
        ({"entity_id": "Carl"}, "Two base nodes have the entity_id 'Carl'"),
        ({"entity_id": None}, "A base node has no entity_id"),
        ({"__rows__": "{"}, "A __rows__ value, which export needs, was edited"),
    ],
)
def test_what_the_folder_cannot_hold_is_refused(folder, edits, message):
    original = parsed(folder)
    kgwork.import_graph(folder, "g.db")
    repair("g.db", edits={"Ada": edits})
    for path in (folder, "out"):
        with pytest.raises(kgwork.KgworkError, match=message):
            exported("g.db", path)
    assert parsed(folder) == original
    assert not Path("out").exists()
    assert not (folder / ".kgwork").exists()


def test_a_second_fact_for_one_pair_is_refused(folder):
    kgwork.import_graph(folder, "g.db")
    fact = elements("g.db")["Ada", "Carl"]
    with open_store("g.db") as store, store.write() as transaction:
        transaction.create_relationships([Relationship(0, "DIRECTED", fact.end, fact.start, {})])
    with pytest.raises(kgwork.KgworkError, match="two facts between 'Carl' and 'Ada'"):
        exported("g.db")
