"""What an audit proposes under the `links` profile, and what the graph is afterwards."""

import pytest

import kgwork
from tests.helpers.graphs import (
    add,
    apply,
    attribute,
    audit,
    content,
    document,
    edges,
    entity,
    found,
    node,
    planned,
    properties,
    read,
    repair,
    settings,
    skipped,
)

D1, D2, GONE = "doc://docid-1", "doc://docid-2", "doc://docid-9"


@pytest.fixture
def graph(embedded_graph):
    """Planning is the same on both stores. test_properties.py runs these rules on Neo4j too."""
    add(embedded_graph, [document("docid-1", name="one.pdf"), document("docid-2", name="two.pdf")])
    return embedded_graph


def test_normalize_moves_links_with_their_properties_and_doubles_none(graph):
    chunks = [
        node("Chapter", "docid-1-c0"),
        node("Paragraph", "docid-1-c0-p1"),
        node("Paragraph", "docid-1-c0-p2"),
    ]
    add(
        graph,
        [*chunks, entity("a", labels="Entity:Innovator")],
        [
            ("a", "SOURCE", "docid-1", {"w": 1}),
            ("a", "SOURCE", "docid-1-c0", {"w": 1}),
            ("a", "SOURCE", "docid-1-c0-p1", {"w": 1.0}),
            ("a", "SOURCE", "docid-1-c0-p2", {"w": 1.0}),
        ],
    )
    assert planned(repair(graph)) == [("normalize", "a")]
    assert edges(graph) == [("a", "SOURCE", "docid-1")] * 2
    assert sorted(repr(relationship.properties["w"]) for relationship in read(graph)[1]) == ["1", "1.0"]


def test_a_link_to_a_chunk_without_a_document_stays_and_is_reported(graph):
    add(graph, [node("Chapter", "docid-9-c0"), entity("a")], [("a", "SOURCE", "docid-9-c0")])
    run = audit(graph)
    assert (planned(run), found(run, "links_to_chunks"), run.summary["passed"]) == ([], ["a"], False)


def test_link_covers_every_live_reference_and_removes_no_link(graph):
    add(
        graph,
        [
            entity("a", ("kg://a and kg://b, doc://docid-1-c3", None)),
            entity("b"),
            entity("c", "kg://42"),
            entity(42),
        ],
        [("a", "SOURCE", "docid-2")],
    )
    repair(graph)
    assert {(start, end) for start, _, end in edges(graph)} == {
        ("a", "a"),
        ("a", "b"),
        ("a", "docid-1"),
        ("a", "docid-2"),
        ("c", 42),
    }


def test_a_dropped_entry_still_gives_its_links_and_its_prune_waits_for_them(graph):
    add(graph, [entity("a", (f"see {D1}", GONE)), entity("b", f"{D1},{GONE}")])
    run = audit(graph)
    kgwork.approve(run, kinds=["prune"], reviewer="test")
    assert list(skipped(apply(run, graph))) == ["a"]
    assert properties(graph)["b"]["[a]"] == attribute(D1)

    kgwork.approve(run, all=True, reviewer="test")
    assert skipped(apply(run, graph)) == {}
    assert properties(graph)["a"] == {"id": "a"}
    assert edges(graph) == [("a", "SOURCE", "docid-1"), ("b", "SOURCE", "docid-1")]


def test_a_property_that_needs_no_repair_stays_byte_for_byte(graph):
    odd = '[ {"source_id" :"doc://docid-1",\n"value":1.50} ]'
    add(graph, [entity("a", GONE, **{"[odd]": odd, "plain": GONE})])
    repair(graph)
    assert properties(graph)["a"] == {"id": "a", "[odd]": odd, "plain": GONE}


def test_delete_takes_entities_with_no_source_in_either_direction(graph):
    add(
        graph,
        [entity("dead", GONE), entity("bare"), entity("foreign", "https://a.org"), entity("target")],
        [("dead", "KNOWS", "target"), ("dead", "KNOWS", "bare"), ("docid-1", "SOURCE", "target")],
    )
    run = repair(graph)
    assert planned(run) == [("delete", "bare"), ("delete", "dead"), ("delete", "foreign")]
    assert "All its sources are outside" in run.repairs().set_index("subject").loc["foreign", "notes"]
    assert edges(graph) == [("docid-1", "SOURCE", "target")]


def test_what_is_unclear_is_reported_and_left_alone(graph):
    add(
        graph,
        [
            entity("unreadable", **{"[a]": "not JSON"}),
            entity("unknown", ("kg://O'Neil", GONE)),
            entity("twin", tag="first"),
            entity("twin", tag="second"),
            entity("cites a twin", "kg://twin"),
        ],
    )
    run = audit(graph)
    assert planned(run) == []
    assert found(run, "unreadable_attributes") == ["unreadable"]
    assert found(run, "unknown_references") == ["unknown"]
    assert found(run, "repeated_keys") == ["twin", "twin"]


def test_protected_entities_are_never_linked_from_pruned_or_deleted(graph):
    settings('protect = [{label = "Ontology"}, {properties = {id = ["kept"], curated = true}}]')
    cites = [D1, GONE]
    add(
        graph,
        [
            entity("inno-1", *cites, labels="Entity:Innovator"),
            entity("class", *cites, labels="Entity:Ontology"),
            entity("kept", curated=True),
            entity("other", curated=True),
        ],
    )
    assert planned(audit(graph)) == [("delete", "other")]


def test_a_graph_without_any_source_is_not_emptied(embedded_graph):
    add(embedded_graph, [entity("a", GONE), entity("b", GONE, "kg://b")])
    run = audit(embedded_graph)
    assert planned(run) == [("link", "b")]
    assert run.summary["verdict"].startswith("The graph has 2 entities but no source at all.")


def test_an_audit_never_writes(graph):
    add(graph, [entity("a", D1, GONE), entity("b")])
    before = content(graph)
    assert len(planned(audit(graph, forget="one.pdf"))) == 3
    assert content(graph) == before


def test_forget_removes_what_rests_on_the_document_alone(graph):
    add(
        graph,
        [
            node("Paragraph", "docid-1-c0-p0"),
            entity("alone", ("like kg://shared", D1)),
            entity("shared", ("secret", D1), (f"both, see {D1}-c0 or kg://alone", f"{D1},{D2}")),
            entity("ring 1", D1, "kg://ring 2"),
            entity("ring 2", "kg://ring 1", "kg://ring 2"),
            entity("near inno", D1, "inno://inno-1"),
            entity("inno-1", D1, labels="Entity:Innovator"),
        ],
        [
            ("alone", "SOURCE", "docid-1-c0-p0"),
            ("shared", "SOURCE", "docid-1"),
            ("ring 1", "KNOWS", "shared"),
        ],
    )
    run = repair(graph, forget="one.pdf")
    assert set(run.repairs()["kind"]) == {"forget"}
    assert run.repairs()["subject"].iloc[-1] == "one.pdf"
    # The surviving entry of `shared` still cites `alone`, so it stays, with nothing that the document said.
    assert properties(graph) == {
        "docid-2": {"id": "docid-2", "name": "two.pdf"},
        "alone": {"id": "alone"},
        "shared": {"id": "shared", "[a]": attribute(("both, see  or kg://alone", D2))},
        "near inno": {"id": "near inno", "[a]": attribute("inno://inno-1")},
        "inno-1": {"id": "inno-1", "[a]": attribute(D1)},
    }
    assert edges(graph) == [
        ("near inno", "SOURCE", "inno-1"),
        ("shared", "SOURCE", "alone"),
        ("shared", "SOURCE", "docid-2"),
    ]
    assert found(run, "forget_survivors") == ["alone", "near inno", "shared"]
    assert found(run, "forget_leftovers") == ["inno-1"]
    assert planned(audit(graph)) == []


def test_a_link_drawn_from_a_forgotten_entry_keeps_nothing_alive(graph):
    add(graph, [entity("secret", D1), entity("public", ("knows kg://secret", D1), D2)])
    repair(graph)
    repair(graph, forget="docid-1")
    assert edges(graph) == [("public", "SOURCE", "docid-2")]
    assert set(properties(graph)) == {"public", "docid-2"}


def test_the_last_document_can_be_forgotten(graph):
    add(graph, [entity("a", D1), entity("b", D2)])
    repair(graph, forget=["docid-1", "two.pdf"])
    assert not content(graph)


def test_a_forget_is_approved_whole_and_apart_from_other_repairs(graph):
    add(graph, [entity("a", D1), entity("unrelated", GONE)])
    run = audit(graph, forget="docid-1")
    with pytest.raises(kgwork.KgworkError, match="approved whole"):
        kgwork.approve(run, repairs=[1], reviewer="test")
    kgwork.approve(run, kinds="forget", reviewer="test")
    assert skipped(apply(run, graph)) == {}
    assert set(properties(graph)) == {"unrelated", "docid-2"}


@pytest.mark.parametrize(
    ("name", "message"), [("one.pdf", "keys docid-1, docid-3"), ("One.pdf", "No document")]
)
def test_forget_needs_exactly_one_document(graph, name, message):
    add(graph, [document("docid-3", name="one.pdf"), entity("a", D1)])
    with pytest.raises(kgwork.KgworkError, match=message):
        audit(graph, forget=name)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{D1};{D2}", D2),
        (f"{D2}; {D1}", D2),
        (f"{D1}/{D2}", D2),
        (f"{D1}#p3, {D2}", D2),
        (f"{D2}#p1, {D1}#p3", f"{D2}#p1"),
        (f"{D1} https://a.org, {D2}", f"https://a.org, {D2}"),
    ],
)
def test_forget_leaves_the_other_sources_of_an_entry_readable(graph, before, after):
    add(graph, [entity("a", before)])
    repair(graph, forget="docid-1")
    assert properties(graph)["a"]["[a]"] == attribute(after)


def test_forget_leaves_the_next_reference_in_a_text_whole(graph):
    add(graph, [entity("a", (f"{D1}/{D2}", D2))])
    repair(graph, forget="docid-1")
    assert properties(graph)["a"]["[a]"] == attribute((f"/{D2}", D2))


def test_a_dead_source_joined_to_a_foreign_one_is_left_alone(graph):
    add(graph, [entity("a", f"{GONE}; https://a.org")])
    run = audit(graph)
    assert (planned(run), found(run, "unknown_references")) == ([], ["a"])


def test_only_a_document_has_chapters(graph):
    add(graph, [entity("vitamin", D1), entity("a", ("see kg://vitamin-c1", D1))])
    repair(graph)
    assert properties(graph)["a"]["[a]"] == attribute(("see ", D1))


def test_an_entity_can_share_its_id_with_a_document_that_is_an_entity_too(graph):
    add(graph, [entity("x", labels="Document:Entity", tag="both"), entity("x", D1, GONE)])
    assert ("prune", "x") in planned(repair(graph))
