"""What the engine may rely on, from either store."""

import json

import pytest

from kgwork._graph.connect import open_store
from kgwork._graph.model import Lookup, Node, Probe, Projection, Relationship
from kgwork._graph.store import WriteRejectedError
from kgwork._graph.values import UNREAD, same
from kgwork._graph.vectors import joined
from tests.helpers import graphs

EVERY_VALUE = {
    "text": "a\u0000b \U0001f600 \\ ' \"",
    "true": True,
    "one": 1,
    "one point zero": 1.0,
    "largest": 2**63 - 1,
    "minus zero": -0.0,
    "nan": {"float": "nan"},
    "floats": [0.1, {"float": "-inf"}, 1e300],
    "empty": [],
    "texts": ["a", ""],
    "bytes": {"bytes": "AAH/"},
    "no bytes": {"bytes": ""},
    "date": {"date": "+12345-01-02"},
    "dates": [{"date": "2020-01-02"}, {"date": "-0044-03-15"}],
    "time": {"time": "12:00:00.000000001+01:30:15"},
    "localtime": {"localtime": "23:59:59.999999999"},
    "offset": {"datetime": "2024-01-02T03:04:05Z"},
    "zone": {"datetime": "2024-01-02T03:04:05Z[UTC]"},
    "first half past two": {"datetime": "2024-10-27T02:30:00+02:00[Europe/Berlin]"},
    "second half past two": {"datetime": "2024-10-27T02:30:00+01:00[Europe/Berlin]"},
    "before standard time": {"datetime": "1880-01-01T00:00:00.5+00:53:28[Europe/Berlin]"},
    "far past": {"datetime": "-0044-03-15T12:00:00-05:00"},
    "localdatetime": {"localdatetime": "2024-01-02T03:04:05.123456789"},
    "durations": [{"duration": "P1Y2M-3DT4H0.000000005S"}, {"duration": "PT-0.5S"}],
    "point": {"point": [4979, 13.4, 52.5, 34.0]},
    "points": [{"point": [7203, 1.0, 2.0]}],
}
AWKWARD_NAMES = ["a`b", "C:\\users", "x\\u0060) DETACH DELETE (n", "it's", "a.b[0]", "ünï 名"]


def fill(store, nodes, relationships=()):
    with store.write() as transaction:
        ids = transaction.create_nodes([Node(0, labels, properties) for labels, properties in nodes])
        transaction.create_relationships(
            [
                Relationship(0, name, ids[start], ids[end], values)
                for start, name, end, values in relationships
            ]
        )
    return ids


def scan(store, on_nodes=None, on_relationships=None):
    with store.read() as transaction:
        pages = list(transaction.scan(on_nodes, on_relationships))
    return [n for page in pages for n in page.nodes], [r for page in pages for r in page.relationships]


def test_every_value_comes_back_as_it_went_in(store):
    fill(store, [(("A",), EVERY_VALUE)], [(0, "R", 0, EVERY_VALUE)])
    (node,), (relationship,) = scan(store)
    assert node.properties == EVERY_VALUE
    assert same(node.properties, EVERY_VALUE)
    assert same(relationship.properties, EVERY_VALUE)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_stay_names(store, name):
    (created,) = fill(store, [((name,), {name: name})], [(0, name, 0, {name: 1})])
    lookups = [Lookup(name, name), Lookup(name, name, relationships=True)]
    store.create_indexes("kgwork_test", lookups)
    (node,), (relationship,) = scan(store, Projection(frozenset([name])))
    assert (node.labels, node.properties, relationship.type) == ((name,), {name: name}, name)
    assert store.vocabulary() == ({name}, {name})
    with store.read() as transaction:
        assert transaction.find(lookups[0], [name]) == [(name, created)]
        assert transaction.find(lookups[1], [1]) == [(1, relationship.id)]
    store.drop_indexes("kgwork_test")


def test_a_scan_reads_only_the_wanted_properties(store):
    values = {"id": "a", "[note]": "n", "embedding": [0.5]}
    fill(store, [(("B", "A"), values), ((), {})], [(0, "WHOLE", 1, values), (1, "PART", 0, values)])
    nodes, relationships = scan(
        store,
        Projection(frozenset(["id"]), "["),
        Projection(frozenset(["id"]), whole_types=frozenset(["WHOLE"])),
    )
    assert {node.labels: node.properties for node in nodes} == {
        ("A", "B"): {"id": "a", "[note]": "n"},
        (): {},
    }
    assert {relationship.type: relationship.properties for relationship in relationships} == {
        "WHOLE": values,
        "PART": {"id": "a"},
    }


def test_a_scan_of_several_pages_gives_each_element_once(store):
    count = 2_500
    ids = fill(
        store, [(("A",), {"n": n}) for n in range(count)], [(n, "R", n // 2, {}) for n in range(count)]
    )
    nodes, relationships = scan(store)
    assert sorted((node.properties["n"], node.id) for node in nodes) == list(enumerate(ids))
    assert sorted((r.start, r.end) for r in relationships) == sorted(
        (ids[n], ids[n // 2]) for n in range(count)
    )
    assert (store.info().nodes, store.info().relationships) == (count, count)


def test_a_property_may_have_another_type_on_each_element(store):
    every = [{"n": n, "value": value} for n, value in enumerate(EVERY_VALUE.values())]
    every += [dict(reversed(values.items())) | {"n": -1 - values["n"]} for values in every]
    fill(store, [(("A",), values) for values in every], [(0, "R", 0, values) for values in every])
    for elements in scan(store):
        assert len(elements) == len(every)
        by_number = {element.properties["n"]: element.properties for element in elements}
        assert same([by_number[values["n"]] for values in every], every)


def test_a_search_beside_a_transaction_does_not_wait_for_its_locks(store):
    ids = fill(store, [(("A",), {"id": "a"})])
    with store.write() as transaction:
        transaction.nodes(ids)
        (found, searcher), (node,) = transaction.meanwhile(
            lambda other: (other.find(Lookup("A", "id"), ["a"]), other), lambda: transaction.nodes(ids)
        )
    assert found == [("a", node.id)]
    assert (searcher is transaction) == (store.info().store == "embedded")


def test_find_respects_the_label_and_the_type_of_the_key(store):
    ids = fill(
        store, [(("A",), {"id": "1"}), (("A",), {"id": 1}), (("B",), {"id": "1"}), (("A",), {"id": "1"})]
    )
    with store.read() as transaction:
        assert sorted(transaction.find(Lookup("A", "id"), ["1", "2"])) == sorted(
            [("1", ids[0]), ("1", ids[3])]
        )
        assert transaction.find(Lookup("A", "id"), [1]) == [(1, ids[1])]
        assert len(transaction.find(Lookup(None, "id"), ["1"])) == 3


def test_relationships_are_found_by_node_and_by_pair(store):
    a, b, c = fill(
        store, [((), {})] * 3, [(0, "AB", 1, {}), (0, "AB", 1, {}), (1, "BA", 0, {}), (0, "AA", 0, {})]
    )
    with store.write() as transaction:
        assert sorted(r.type for r in transaction.relationships_at([a, b])) == ["AA", "AB", "AB", "BA"]
        assert transaction.relationships_at([c]) == []
        between = transaction.relationships_between([(a, b), (b, c)])
        assert [(r.type, r.start, r.end) for r in between] == [("AB", a, b)] * 2
        others = transaction.relationships_between([(b, a), (a, a), (b, b)])
        assert sorted(r.type for r in others) == ["AA", "BA"]
        assert transaction.relationships([between[0].id, 10**9]) == between[:1]


def test_an_update_sets_and_removes_only_what_it_names(store):
    values = {"keep": 1, "drop": 2, "change": 3}
    fill(store, [(("A",), values)], [(0, "R", 0, values)])
    (node,), (relationship,) = scan(store)
    edit = {"drop": None, "change": {"date": "2020-01-02"}, "add": 4.0}
    with store.write() as transaction:
        transaction.update_nodes({node.id: edit})
        transaction.update_relationships({relationship.id: edit})
    (node,), (relationship,) = scan(store)
    assert node.properties == relationship.properties == {"keep": 1, "change": edit["change"], "add": 4.0}


@pytest.mark.parametrize("name", AWKWARD_NAMES[:3])
def test_labels_are_set_and_all_else_stays(store, name):
    nodes = [(("A", "B"), {"id": 1}), ((), {"id": 2}), ((name,), {"id": 3}), (("A",), {"id": 4})]
    ids = fill(store, nodes, [(0, "R", 1, {"x": 1})])
    with store.write() as transaction:
        transaction.set_labels({ids[0]: [name, "B"], ids[1]: ["A"], ids[2]: []})
    with store.read() as transaction:
        assert {node.properties["id"]: node.labels for node in transaction.nodes(ids)} == {
            1: ("B", name),
            2: ("A",),
            3: (),
            4: ("A",),
        }
        assert sorted(transaction.find(Lookup("A", "id"), [1, 2, 3, 4])) == [(2, ids[1]), (4, ids[3])]
        assert [relationship.properties for relationship in transaction.relationships_at(ids)] == [{"x": 1}]


def test_deleting_a_node_never_detaches_it(store):
    a, _ = fill(store, [((), {})] * 2, [(0, "R", 1, {})])
    with pytest.raises(WriteRejectedError), store.write() as transaction:
        transaction.delete_nodes([a])
    nodes, (relationship,) = scan(store)
    assert len(nodes) == 2
    with store.write() as transaction:
        transaction.delete_relationships([relationship.id])
        transaction.delete_nodes([a])
    assert (store.info().nodes, store.info().relationships) == (1, 0)


def test_a_transaction_that_raises_leaves_nothing(store):
    def fail():
        with store.write() as transaction:
            transaction.create_nodes([Node(0, ("A",), {})])
            transaction.set_mark("run", 1)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    with store.read() as transaction:
        assert transaction.mark("run") is None
    assert store.info().nodes == 0


def test_marks_are_no_part_of_the_graph(store):
    with store.write() as transaction:
        transaction.set_mark("run", 1)
        transaction.set_mark("run", 2)
    assert (scan(store), store.info().nodes, store.vocabulary()) == (([], []), 0, (set(), set()))
    with store.write() as transaction:
        assert (transaction.mark("run"), transaction.mark("other")) == (2, None)
        transaction.set_mark("run", None)
        assert transaction.mark("run") is None


def test_locking_leaves_no_trace(store):
    ids = fill(store, [(("A",), {"n": 1})], [(0, "R", 0, {"n": 1})])
    before = scan(store)
    with store.write() as transaction:
        assert (transaction.nodes(ids), transaction.relationships_at(ids)) == before
    assert scan(store) == before


def test_a_noted_property_comes_without_its_value(store):
    values = {"id": "a", "embedding": [0.5, 0.25], "text": "long", "other": 1}
    fill(store, [(("A",), values)], [(0, "R", 0, values)])
    wanted = Projection(frozenset(["id"]), noted=frozenset(["id", "embedding", "text", "absent"]))
    (node,), (relationship,) = scan(store, wanted, wanted)
    expected = {"id": "a", "embedding": UNREAD, "text": UNREAD}
    assert node.properties == relationship.properties == wanted.view(values) == expected
    with store.read() as transaction:
        assert [element for page in transaction.scan_nodes(wanted) for element in page] == [node]


@pytest.mark.parametrize("relationships", [False, True])
@pytest.mark.parametrize(("name", "times"), [("a`b", 1), ("vector", 500)])
def test_lists_are_measured_by_the_store(store, relationships, name, times):
    nan, infinite = {"float": "nan"}, {"float": "-inf"}
    usable = [[0.5] * 3, [0.0, 0.0, 1e-300], [0, -2], [1e300, 0.0], [infinite, 0.5, 1.0]]
    unusable = [[0.0, -0.0], [0], [0.5, nan], ["x,y"], [True], [False, False]]
    expected = [(value * times, len(value) * times, value in unusable) for value in (*usable, *unusable)]
    expected += [([], 0, False), ("[1, 2]", 0, False), (0.0, 0, False)]
    other = {"other": [1] * times, "text": json.dumps({name: [0] * times}, separators=",:"), "z": ":[0]"}
    every = [*({"a": "é", name: value} | other for value, _, _ in expected), other]
    fill(store, [(("A",), values) for values in every], [(0, "R", 0, values) for values in every])
    whole = {element.id: element.properties for element in scan(store)[relationships]}
    for wanted in None, Projection(frozenset(["a", *other]), noted=frozenset([name])):
        for element in scan(store, wanted, wanted)[relationships] if wanted else ():
            assert element.properties == wanted.view(whole[element.id])
        ids, *results = joined(store.measure_vectors(name, [*whole, 10**9], relationships=relationships))
        found = zip(
            (whole[element][name] for element in ids), *(own.tolist() for own in results), strict=True
        )
        assert sorted(map(str, found)) == sorted(map(str, expected))


def test_a_probe_needs_one_node_to_fit_it_whole(store):
    fill(store, [(("A",), {"x": 1}), (("B",), {"y": 1})], [(0, "R", 1, {})])
    fitting = [Probe(), Probe("A", ("x",), "R"), Probe(has=("y",))]
    others = [Probe("C"), Probe("A", ("x", "y")), Probe("B", starts="R")]
    with store.read() as transaction:
        assert [value for value in (*fitting, *others) if transaction.exists(value)] == fitting


def test_the_revision_tells_of_another_programs_write(graph):
    def revision():
        with open_store(graph) as store:
            return store.revision()

    graphs.add(graph, [graphs.node("Entity", "a", name="Ada")])
    before = revision()
    assert revision() == before
    graphs.edit(graph, "a", type="Person")
    assert revision() != before
