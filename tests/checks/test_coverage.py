"""Chunks without entities, labels used once, and embeddings of zeros."""

from pathlib import Path

import pytest

import kgwork
from kgwork._profiles.embedded import stand_in_mark
from tests.helpers import frameworks
from tests.helpers.graphs import add, audit, document, edit, entity, found, node


def details(run, check):
    findings = run.findings()
    return sorted(findings.loc[findings["check"] == check, ["subject", "detail"]].itertuples(False, None))


def test_a_chunk_is_listed_unless_its_whole_document_is(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    nodes = [node("Chunk", name) for name in ("passed over", "of a blank", "stray")]
    links = [("passed over", "PART_OF", "old"), ("of a blank", "PART_OF", "blank")]
    add(embedded_graph, [*nodes, node("Document", tag="blank", fileName="blank.txt")], links)
    run = audit(embedded_graph)
    assert details(run, "chunks_without_entities") == [
        ("passed over", "in old.txt"),
        ("stray", "in no document"),
    ]
    assert found(run, "documents_without_entities") == ["blank.txt"]


def test_without_documents_a_chunk_is_listed_once(embedded_graph):
    add(embedded_graph, *frameworks.langchain())
    add(embedded_graph, [node("Document", "blank", text="Nothing.")])
    run = audit(embedded_graph)
    assert (found(run, "documents_without_entities"), found(run, "chunks_without_entities")) == (
        ["blank"],
        [],
    )


@pytest.mark.parametrize(("cited", "listed"), [({"chunk_index": 0}, ["notes-c2"]), ({}, [])])
def test_a_committed_chunk_is_listed_if_all_name_other_chunks(embedded_graph, cited, listed):
    result = {
        "source": {"id": "notes"},
        "chunks": [{"text": text} for text in ("Ada and Carl.", "She met him.", "It rained.")],
        "entities": [{"name": "Ada", "chunk_index": 0}, {"name": "Carl", **cited}],
        "relationships": [{"from": "Ada", "type": "MET", "to": "Carl", "chunk_index": 1}],
    }
    kgwork.commit(result, embedded_graph)
    assert found(audit(embedded_graph), "chunks_without_entities") == listed


def test_a_paragraph_counts_for_its_chapter(embedded_graph):
    parts = [node("Chapter", f"docid-1-c{number}") for number in (0, 1)]
    parts += [node("Paragraph", f"docid-1-c0-p{number}") for number in (0, 1)]
    add(embedded_graph, [document("docid-1"), *parts, entity("Ada")], [("Ada", "SOURCE", "docid-1-c0-p1")])
    assert found(audit(embedded_graph), "chunks_without_entities") == ["docid-1-c0-p0", "docid-1-c1"]


def test_labels_used_once_are_those_that_no_other_check_lists(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    nodes = [node("__Entity__:Ship", "Ark"), node("Chunk:Draft", "odd"), node("__Forget__", "kept")]
    links = [("old", "FIRST_CHUNK", "old chunk"), ("Ada", "WROTE", "odd"), ("Ada", "SAILED", "Ark")]
    add(embedded_graph, [*nodes, node("__Community__", "only")], [*links, ("Ada", "IN_COMMUNITY", "only")])
    assert found(audit(embedded_graph), "labels_used_once") == []  # too small a graph
    names = [f"Thing {number}" for number in range(50)]
    add(
        embedded_graph,
        [node("__Entity__:Thing", name) for name in names],
        [("Ada", "KNOWS", n) for n in names],
    )
    run = audit(embedded_graph, profile="graph-builder")
    assert found(run, "rare_types") == ["entity Ark", "fact Ada → Ark"]
    assert details(run, "labels_used_once") == [
        ("chunk odd", "No other node has the label Draft."),
        ("entity Ada", "No other relationship has the type of its WROTE to odd."),
    ]


def test_embeddings_of_zeros_only_report_and_leave_out_stand_ins(embedded_graph):
    add(embedded_graph, *frameworks.graphiti())
    vectors = {"Ada": [0.0, 0.5], "Byron": [0.0, 0.0], "Carl": [0.5, {"float": "nan"}], "Engine": [0.0, 0.0]}
    for name, vector in vectors.items():
        edit(embedded_graph, name, name_embedding=vector)
    edit(embedded_graph, "Engine", **{stand_in_mark("name_embedding"): True})
    run = audit(embedded_graph)
    assert found(run, "zero_embeddings") == ["entity Byron", "entity Carl"]
    assert found(run, "stand_in_vectors") == ["entity Engine"]
    assert run.summary["passed"]


def test_chunks_beyond_the_citations_that_an_ingest_keeps_are_not_listed(embedded_graph):
    Path("docs").mkdir()
    days = (f"# Day {number}\n\nOn that day, Bert Lund met Anna Berg in Oslo.\n\n" for number in range(14))
    Path("docs/days.md").write_text("".join(days))
    Path("docs/short.md").write_text("# One\n\nThen Carl Moe left for Bergen.\n\n# Two\n\nit rained all day.")
    kgwork.ingest("docs", embedded_graph)
    assert [detail for _, detail in details(audit(embedded_graph), "chunks_without_entities")] == [
        "in short.md"
    ]


def test_the_type_of_a_graphs_only_fact_is_no_finding(embedded_graph):
    names = [f"Thing {number}" for number in range(50)]
    links = [("Thing 0", "RELATED_TO", "Thing 1"), *((name, "SOURCE", "docid-1") for name in names)]
    add(embedded_graph, [document("docid-1"), *map(entity, names)], links)
    assert found(audit(embedded_graph), "labels_used_once") == []
