import json
from pathlib import Path

import pytest

import kgwork
from kgwork._graph.values import same
from tests.helpers.extractions import letters
from tests.helpers.graphs import add, content, edges, node, properties, read

NODE = '{"type":"node","id":"0","labels":["A"],"properties":%s}'


def imported(text, graph="in.db", encoding="utf-8"):
    Path("in.json").write_text(text, encoding)
    kgwork.import_graph("in.json", graph)
    return graph


def test_the_layouts_give_one_graph_that_survives_a_round_trip(shared_data, graph):
    files = [shared_data / "apoc-movies" / f"{name}.json" for name in ("all", "arrayJson", "Json")]
    assert kgwork.import_graph(files[0], graph) == {"nodes": 174, "relationships": 258}
    kgwork.export_graph("out.json", graph)
    for number, file in enumerate([*files[1:], "out.json"]):
        kgwork.import_graph(file, f"{number}.db")
        assert content(f"{number}.db") == content(graph)


def test_the_layout_with_ids_as_keys_gives_what_its_elements_give_as_lines(shared_data):
    # This file is another snapshot of the movies, so it cannot be compared with the other three.
    file = shared_data / "apoc-movies" / "JsonIdKeys.json"
    parts = json.loads(file.read_text())
    lines = "\n".join(json.dumps(element) for part in parts.values() for element in part.values())
    assert kgwork.import_graph(file, "keys.db") == {"nodes": 172, "relationships": 254}
    assert content("keys.db") == content(imported(lines))


@pytest.mark.parametrize("name", ["all", "all_array", "all_fields", "all_id_as_keys"])
def test_the_export_is_what_apoc_itself_writes(shared_data, name):
    kgwork.import_graph(shared_data / "apoc-official" / f"{name}.json", "in.db")
    kgwork.export_graph("out.json", "in.db")
    expected = (shared_data / "apoc-official" / "all.json").read_text().splitlines()
    assert list(map(json.loads, Path("out.json").read_text().splitlines())) == list(map(json.loads, expected))


def test_a_file_as_an_editor_saves_it():
    plain = NODE % '{"id":"é","n":[1,2.5],"gone":null}'
    imported(
        f"\r\n{json.dumps(json.loads(plain), indent=2, ensure_ascii=False)}\r\n\r\n", encoding="utf-8-sig"
    )
    assert repr(properties("in.db")) == repr({"é": {"id": "é", "n": [1.0, 2.5]}})


def test_an_end_that_the_file_does_not_list_is_kept():
    relationship = (
        '{"type":"relationship","label":"R","start":{"id":0},"end":{"id":"7","properties":{"id":"b"}}}'
    )
    assert edges(imported(relationship + "\n" + NODE % '{"id":"a"}')) == [("a", "R", "b")]


def test_types_that_json_lacks_are_exported_as_apoc_does(embedded_graph):
    values = {"at": [{"date": "2020-01-02"}], "nan": {"float": "nan"}, "raw": {"bytes": "AAE="}}
    add(embedded_graph, [node("A", "a", **values)])
    assert kgwork.export_graph("out.json", embedded_graph) == [
        "This is not an exact backup. JSON holds these as text, and an import leaves them so: "
        "1 byte string (raw), 1 date or time (at), 1 non-finite number (nan)."
    ]
    exported = json.loads(Path("out.json").read_text())["properties"]
    assert exported == {"id": "a", "at": ["2020-01-02"], "nan": "NaN", "raw": "AAE="}


def test_import_reads_whatever_export_writes(graph):
    nan, far, near = ({"float": text} for text in ("nan", "inf", "-inf"))
    exact = {"vector": [nan, 0.5, far, near], "later": [1.0, nan], "words": ["NaN", "a"], "none": []}
    exact |= {"place": {"point": [7203, -0.0, 2.0]}, "route": [{"point": [4326, 1.0, 2.0]}], "big": 1e300}
    lossy = {"lost": [nan, far], "waits": [{"duration": "P1D"}, {"duration": "P2D"}]}
    add(graph, [node("A", "a", **exact)], [("a", "R", "a", lossy)])
    (note,) = kgwork.export_graph("out.json", graph)
    assert note.endswith(": 2 durations (waits), 2 non-finite numbers (lost).")
    kgwork.import_graph("out.json", "again.db")
    (again,), (fact,) = read("again.db")
    assert same(again.properties, exact | {"id": "a"})
    assert fact.properties == {"lost": ["NaN", "Infinity"], "waits": ["P1D", "P2D"]}


def test_a_point_with_no_finite_place_comes_back():
    graph = imported(NODE % '{"id":"a","at":{"crs":"cartesian","x":NaN,"y":1}}')
    assert kgwork.export_graph("out.json", graph) == []
    kgwork.import_graph("out.json", "again.db")
    assert content("again.db") == content(graph)


def test_the_indexes_and_constraints_that_an_export_lacks_are_counted(neo4j_graph, cypher):
    kgwork.commit(letters(), neo4j_graph, report=False)
    assert kgwork.export_graph("out.json", neo4j_graph) == []
    cypher("CREATE INDEX FOR (x:Mine) ON x.name")
    cypher("CREATE CONSTRAINT FOR (x:Mine) REQUIRE x.id IS UNIQUE")
    (note,) = kgwork.export_graph("out.json", neo4j_graph)
    assert "lacks the database's 2 indexes and constraints" in note


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no nodes"),
        (NODE % "{}" + '\n{"type":"no', "not valid JSON.*line 2"),
        ("[" * 100_000, "nested too deeply"),
        ('{"name":"a"}', 'element 1: its "type"'),
        ('{"type":"relationship","label":"R"}', "element 1: .*`start`"),
        (NODE % "{}" + NODE % "{}", "element 2: the node id 0 is used twice"),
        (NODE % '{"a":{"b":1}}', "a holds nested JSON"),
        (NODE % '{"a":[1,"b"]}', "a mixes types"),
        (NODE % '{"a":99999999999999999999}', "more than 64 bits"),
        (NODE % '{"a":"\\ud800"}', "element 1: .*surrogate"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_named_and_creates_no_graph(text, message):
    with pytest.raises(kgwork.KgworkError, match=f"in.json.*{message}"):
        imported(text)
    assert not Path("in.db").exists()


def test_importing_twice_does_not_double_the_graph(graph):
    before = content(imported(NODE % "{}", graph))
    with pytest.raises(kgwork.KgworkError, match="already has 1 node"):
        imported(NODE % "{}", graph)
    assert content(graph) == before


def test_half_an_import_is_never_audited(graph, store):
    with store.write() as transaction:
        transaction.set_mark("kgwork_import", 1)
    with pytest.raises(kgwork.KgworkError, match="cut short"):
        kgwork.audit(graph)


def test_swapped_paths_destroy_neither_file():
    graph = imported(NODE % "{}")
    before = content(graph), Path("in.json").read_text()
    with pytest.raises(kgwork.KgworkError, match="is not an earlier APOC export"):
        kgwork.export_graph(graph, graph)
    with pytest.raises(kgwork.KgworkError, match="not a kgwork graph file"):
        kgwork.import_graph("in.json", "in.json")
    assert (content(graph), Path("in.json").read_text()) == before
